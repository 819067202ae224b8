"""The splits of published recommender papers, with default settings and the public interface alone.

Every item is a possible answer. Each set has train.csv.gz and test.csv.gz, and codex_m also
valid.csv.gz.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.harness import Bench

ENDS = ["source", "target"]
_JUDGED_TYPES = 5
_DEEPEST_RANK = 100


class Record(NamedTuple):
    metric: str
    k: int
    target: float
    published: str
    repeats: bool = False  # whether an item that was bought before is an answer


RECORDS = {
    "amazon_beauty": Record("NDCG", 10, 0.073, "SASRec with a sampled softmax 0.053"),
    "tafeng": Record("Recall", 10, 0.170, "DNNTSP 0.1526", repeats=True),
    "taobao": Record("NDCG", 10, 0.212, "CascadingRank 0.1626"),
    "yelp2018_lightgcn": Record("Recall", 20, 0.073, "BSPM 0.0720"),
    "gowalla_lightgcn": Record("Recall", 20, 0.198, "BSPM 0.1920"),
}


def run(bench: Bench) -> None:
    for dataset in filter(bench.wants, RECORDS):
        next_items(bench, dataset, RECORDS[dataset])
    if bench.wants("codex_m"):
        typed_links(bench, "codex_m")


def next_items(bench: Bench, dataset: str, record: Record) -> None:
    train, test = (_part(bench, dataset, name) for name in ("train", "test"))
    roles = {name: name for name in ("time", "type") if name in train}
    graph = nl.Graph.from_edges(
        train, bipartite=True, rel="buy" if "type" in train else None, **roles
    )
    model = nl.LinkPredictor(include_linked=record.repeats, n_jobs=bench.threads).fit(graph)
    answers = test[ENDS].drop_duplicates()
    hits, wanted = model.suggest(graph, record.k).merge(answers), answers.source.value_counts()
    if record.metric == "Recall":
        gain, ideal = np.ones(len(hits)), hits.source.map(wanted)
    else:
        discounts = 1 / np.log2(np.arange(record.k) + 2)
        gain = discounts[hits["rank"] - 1]
        ideal = np.cumsum(discounts)[hits.source.map(wanted).clip(upper=record.k) - 1]
    value, note = np.sum(gain / ideal) / len(wanted), f"published: {record.published}"
    bench.figure(f"{record.metric}@{record.k}", dataset, value, record.target, note=note)


def typed_links(bench: Bench, dataset: str) -> None:
    """Each of the commonest types is predicted from all. Other true targets do not lower a rank."""
    train, valid, test = (_part(bench, dataset, name, str) for name in ("train", "valid", "test"))
    held_out, by_type = pd.concat([valid, test]), {}
    for rel in train.type.value_counts().index[:_JUDGED_TYPES]:
        graph = nl.Graph.from_edges(train, directed=True, type="type", rel=rel)
        model = nl.LinkPredictor(n_jobs=bench.threads).fit(graph)
        answers = test.loc[test.type == rel, ENDS]
        lists = model.suggest(graph, _DEEPEST_RANK, sources=answers.source.unique())[ENDS]
        wrong = lists.merge(held_out[held_out.type == rel], how="left").type.isna()
        lists["rank"] = 1 + wrong.groupby(lists.source).cumsum()
        by_type[rel] = (1 / answers.merge(lists)["rank"]).sum() / len(answers)
    note = ", ".join(f"{rel} {mrr:.3f}" for rel, mrr in by_type.items())
    bench.figure("filtered MRR", dataset, np.mean([*by_type.values()]), 0.70, note=note)


def _part(bench: Bench, dataset: str, name: str, dtype: type | None = None) -> pd.DataFrame:
    return pd.read_csv(bench.data / dataset / f"{name}.csv.gz", dtype=dtype)
