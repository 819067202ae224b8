"""How good the suggestions are with default settings: against plain scores, and published results.

The data folder's suite.json names the graphs for the lift, and says of what kind each is.
"""

import json

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import neolink as nl
from benchmarks.harness import Bench
from neolink.algorithms.lookup import are_linked
from neolink.algorithms.ranking import HEURISTICS, Scorer, best_targets, heuristic, within_budget
from neolink.learn import metrics
from neolink.learn.link.folds import gainers, sample
from neolink.learn.trial import choose_split
from neolink.parallel import Runner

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
    lifts = [lift(bench, name, suite[name]) for name in filter(bench.wants, suite)]
    if len(lifts) == len(suite):
        bench.figure("lift", "geometric mean", np.exp(np.log(lifts).mean()), 1.32)
    areas = [seal(bench, name) for name in SEAL if bench.wants(f"seal_{name}")]
    if len(areas) == len(SEAL):
        bench.figure("AUC by predict", "mean", np.mean(areas), 96.8)
    if bench.wants("citeseer"):
        hard_negatives(bench, "citeseer")
    if bench.wants("gowalla_lightgcn"):
        recall_at_20(bench, "gowalla_lightgcn")


def fitted(bench: Bench, graph: nl.Graph) -> nl.LinkPredictor:
    return nl.LinkPredictor(n_jobs=bench.threads).fit(graph)


def lift(bench: Bench, dataset: str, kind: list[str]) -> float:
    """The model's NDCG over that of the best plain score, on `evaluate`'s default split."""
    time = "time" if "temporal" in kind else None
    graph = bench.graph(
        dataset, directed="directed" in kind, bipartite="bipartite" in kind, time=time
    )
    split = choose_split(graph, None, None, False, 0)[0]
    visible, runner = split.visible, Runner(bench.threads)
    judged = sample(gainers(split), JUDGED_SOURCES, np.random.default_rng(0))

    def ndcg(lists: tuple[np.ndarray, ...]) -> float:
        return metrics.list_metrics(*lists[:2], split.hidden, judged, K)["ndcg"].mean()

    def exact(name: str) -> Scorer:
        return within_budget(heuristic(visible.links, name), judged, np.inf)[0]

    plain = {
        name: ndcg(best_targets(visible.links, visible.rules, exact(name), judged, K, runner))
        for name in HEURISTICS
    }
    lists = fitted(bench, visible).rank_rows(
        visible, judged if time else np.arange(visible.n_nodes), K
    )
    best = max(plain, key=plain.__getitem__)
    note = f"NDCG@{K} {ndcg(lists):.4f}; {best} {plain[best]:.4f}"
    bench.figure("lift", dataset, ndcg(lists) / plain[best], 1.03, note=note)
    if not time:
        hits = are_linked(*lists[:2], split.hidden)
        fifths = metrics.calibration(lists[2], hits, np.ones(len(hits)))
        errors = [
            100 * abs(row["score"] / row["hit_rate"] - 1) for row in fifths if row["hits"] >= 100
        ]
        note = f"the worst of {len(errors)} fifths with 100 hits or more"
        bench.figure(
            "calibration error", dataset, max(errors), 25, at_most=True, unit="%", note=note
        )
    return ndcg(lists) / plain[best]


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


def recall_at_20(bench: Bench, dataset: str) -> None:
    train, test = (
        pd.read_csv(bench.data / dataset / f"{part}.csv.gz") for part in ("train", "test")
    )
    graph = nl.Graph.from_edges(train, bipartite=True)
    hits = fitted(bench, graph).suggest(graph, k=20).merge(test).groupby("source").size()
    recall = hits.div(test.groupby("source").size(), fill_value=0).mean()
    bench.figure("Recall@20", dataset, recall, 0.195)
