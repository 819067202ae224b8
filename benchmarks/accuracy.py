"""How good the suggestions are with default settings: against heuristics, and published results.

The data folder's suite.json names the graphs for the lift, and says of what kind each is.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import neolink as nl
from benchmarks.harness import Bench
from benchmarks.rivals import CLASSIC, rival_lists
from neolink.graph.link_lookup import are_linked
from neolink.pairs.best_pairs import ScoredPairs, join
from neolink.suggest.evaluation import ranking_metrics
from neolink.suggest.evaluation.split_choice import choose_split
from neolink.suggest.evaluation.splits import Split, time_cut
from neolink.suggest.training.folds import HIDDEN_SHARE

K = 10
JUDGED_SOURCES = 3000
SEAL = {
    "usair": 96.62,
    "ns": 98.85,
    "yeast": 97.91,
    "celegans": 90.3,
    "power": 87.61,
    "router": 96.38,
}
SEAL_SPLITS = range(1, 11)


def run(bench: Bench) -> None:
    suite = json.loads((bench.data / "suite.json").read_text(encoding="utf-8"))
    lifts = [accuracy(bench, name, suite[name]) for name in filter(bench.wants, suite)]
    if len(lifts) == len(suite):
        strongest, classic = np.exp(np.log(lifts).mean(axis=0))
        bench.figure("lift", "geometric mean", strongest, 1.21)
        bench.figure("lift, classic scores", "geometric mean", classic, 1.32)
    areas = [seal(bench, name) for name in SEAL if bench.wants(f"seal_{name}")]
    if len(areas) == len(SEAL):
        bench.figure("AUC by predict", "mean", np.mean(areas), 96.8)
    if bench.wants("citeseer"):
        hard_negatives(bench, "citeseer")


def fitted(bench: Bench, graph: nl.Graph) -> nl.LinkPredictor:
    return nl.LinkPredictor(n_jobs=bench.threads).fit(graph)


def accuracy(bench: Bench, dataset: str, kind: list[str]) -> tuple[float, float]:
    """A graph's rows, on `evaluate`'s default split. Returns its two lifts."""
    time = "time" if "temporal" in kind else None
    graph = bench.graph(
        dataset, directed="directed" in kind, bipartite="bipartite" in kind, time=time
    )
    split = choose_split(graph, None, None, False, 0)[0]
    visible = split.visible
    model = fitted(bench, visible)
    lists = model.rank_rows(visible, np.arange(visible.n_nodes), K)
    found = lifts(bench, dataset, split, lists)
    if time:  # A score is the chance of a link while the graph grows by its next ninth.
        split = choose_split(graph, time_cut(graph, HIDDEN_SHARE), None, False, 0)[0]
        model = fitted(bench, split.visible)
    else:
        calibration(bench, dataset, split, lists)
    calibration_under_rules(bench, dataset, split, model)
    return found


def lifts(bench: Bench, dataset: str, split: Split, lists: ScoredPairs) -> tuple[float, float]:
    """The model's NDCG over that of the best heuristic, and of the best classic one."""
    judged = np.flatnonzero(split.hidden.degrees)
    if len(judged) > JUDGED_SOURCES:
        judged = np.sort(np.random.default_rng(0).choice(judged, JUDGED_SOURCES, replace=False))

    def ndcg(lists: tuple[np.ndarray, ...]) -> float:
        return ranking_metrics.list_metrics(*lists[:2], split.hidden, judged, K)["ndcg"].mean()

    every = {name: ndcg(each) for name, each in rival_lists(split.visible, judged, K).items()}
    classic = {name: every[name] for name in CLASSIC}

    def lift(work: str, rivals: dict[str, float], target: float) -> float:
        best = max(rivals, key=rivals.__getitem__)
        note = f"NDCG@{K} {ndcg(lists):.4f}; {best} {rivals[best]:.4f}"
        bench.figure(work, dataset, ndcg(lists) / rivals[best], target, note=note)
        return ndcg(lists) / rivals[best]

    return lift("lift", every, 1.04), lift("lift, classic scores", classic, 1.03)


def calibration(bench: Bench, dataset: str, split: Split, lists: ScoredPairs) -> None:
    hits = are_linked(*lists[:2], split.hidden)
    fifths = ranking_metrics.calibration(lists[2], hits, np.ones(len(hits)))
    errors = [100 * abs(row["score"] / row["hit_rate"] - 1) for row in fifths if row["hits"] >= 100]
    note = f"the worst of {len(errors)} fifths with 100 hits or more"
    bench.figure("calibration error", dataset, max(errors), 25, at_most=True, unit="%", note=note)


def calibration_under_rules(
    bench: Bench, dataset: str, split: Split, model: nl.LinkPredictor
) -> None:
    """The mean score against the hit rate. Each tenth of the targets is allowed in turn, since one
    alone gives too few hits to judge by."""
    graph = split.visible
    nodes, keys = np.arange(graph.n_nodes), graph.keys.index
    lot = np.random.default_rng(0).integers(10, size=graph.n_nodes)
    community = nl.communities(graph)
    by_size = community.value_counts().rank(method="first", ascending=False)

    def tenth(number: int) -> ScoredPairs:
        rules = graph.rules._replace(targets=graph.rules.targets & (lot == number))
        return model.rank_rows(replace(graph, rules=rules), nodes, K)

    def within(tenant: pd.Series) -> ScoredPairs:
        ruled = graph.with_rules(within=tenant)
        return fitted(bench, ruled).rank_rows(ruled, nodes, K)

    for rule, (source, target, score) in {
        "no rule": model.rank_rows(graph, nodes, K),
        "a tenth of the targets": join(map(tenth, range(10))),
        "ten random tenants": within(pd.Series(lot, keys)),
        "ten tenants of communities": within(community.map(by_size) % 10),
    }.items():
        hits = are_linked(source, target, split.hidden).sum()
        error, note = (
            100 * abs(score.sum() / hits - 1),
            f"{score.sum():.0f} hits expected, {hits} found",
        )
        bench.figure(f"calibration, {rule}", dataset, error, 25, at_most=True, unit="%", note=note)


def seal(bench: Bench, name: str) -> float:
    folder, areas = bench.data / f"seal_{name}", []
    splits, nodes = (
        np.load(folder / "splits.npz"),
        pd.read_csv(folder / "nodes.csv.gz", index_col="id"),
    )
    for number in SEAL_SPLITS[: 2 if bench.quick else None]:
        train, links, others = (
            splits[f"{part}_{number}"] for part in ("train_pos", "test_pos", "test_neg")
        )
        graph = nl.Graph.from_edges(pd.DataFrame(train, columns=["source", "target"]), nodes=nodes)
        scores = fitted(bench, graph).predict(graph, np.vstack([links, others]))
        areas.append(100 * roc_auc_score(np.arange(len(scores)) < len(links), scores))
    bench.figure(
        "AUC by predict", folder.name, np.mean(areas), SEAL[name], note=f"{len(areas)} splits"
    )
    return np.mean(areas)


def hard_negatives(bench: Bench, dataset: str) -> None:
    """HeaRT's protocol: each link is ranked among 500 hard pairs of its own, ties counting half."""
    folder = bench.data / dataset
    words = pd.DataFrame.sparse.from_spmatrix(sp.load_npz(folder / "features.npz"))
    graph = nl.Graph.from_edges(pd.read_csv(folder / "heart/train_pos.csv.gz"), nodes=words)
    model, hard = fitted(bench, graph), np.load(folder / "heart/hard_negatives.npz")["test"]
    links = model.predict(graph, pd.read_csv(folder / "heart/test_pos.csv.gz"))[:, None]
    others = model.predict(graph, hard.reshape(-1, 2)).reshape(len(links), -1)
    rank = 1 + ((others > links).sum(axis=1) + (others >= links).sum(axis=1)) / 2
    bench.figure("MRR, hard negatives", dataset, 100 * np.mean(1 / rank), 32)
