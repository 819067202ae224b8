"""The time and memory of the link model on a large graph: all the lists, and one.

Also the lists of strangers, whose events come with the call: how good and how quick they are.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.harness import Bench
from benchmarks.servers import run_command

DATASET = "ego_twitter"
SHOP = "amazon_beauty"
CALLS = 200


def run(bench: Bench) -> None:
    if bench.wants(DATASET):
        members(bench)
    if bench.wants(SHOP):
        strangers(bench)


def members(bench: Bench) -> None:
    graph = bench.graph(DATASET)
    model = nl.LinkPredictor(n_jobs=bench.threads).fit(graph)
    keys = np.random.default_rng(0).choice(graph.nodes.index, CALLS)
    median, note = _milliseconds(lambda key: model.suggest(graph, sources=[key]), keys)
    bench.figure("one node's list", DATASET, median, 20, at_most=True, unit=" ms", note=note)

    with tempfile.TemporaryDirectory() as folder:
        options = ("--out", Path(folder, "lists.parquet"), "--n-jobs", bench.threads, "--quiet")
        job = run_command("suggest", bench.data / DATASET / "edges.csv.gz", *options)
    work = "fit and all lists, file to file"
    bench.figure(work, DATASET, job.seconds, 60, at_most=True, unit=" s")
    bench.figure("its peak memory", DATASET, job.peak_bytes / 1e9, 3, at_most=True, unit=" GB")


def strangers(bench: Bench) -> None:
    """A tenth of the users are left out of the graph and of the fit, and then given as events."""
    train, test = (pd.read_csv(bench.data / SHOP / f"{part}.csv.gz") for part in ("train", "test"))
    users, answers = train.source.unique(), test[["source", "target"]]
    chosen = np.random.default_rng(0).choice(users, len(users) // 10, replace=False)
    theirs = train.source.isin(chosen)

    def fitted(rows: pd.DataFrame) -> tuple[nl.Graph, nl.LinkPredictor]:
        graph = nl.Graph.from_edges(rows, bipartite=True, time="time")
        return graph, nl.LinkPredictor(n_jobs=bench.threads).fit(graph)

    graph, model = fitted(train)
    as_members = len(model.suggest(graph, sources=chosen).merge(answers))
    graph, model = fitted(train[~theirs])
    baskets = [rows for _, rows in train[theirs].groupby("source")][:CALLS]
    median, note = _milliseconds(lambda rows: model.suggest(graph, events=rows), baskets)
    bench.figure("one stranger's list", SHOP, median, 5, at_most=True, unit=" ms", note=note)
    hits = len(model.suggest(graph, events=train[theirs]).merge(answers))
    note = f"{hits:,} hits in their first ten, against {as_members:,}"
    bench.figure("strangers' hits over members'", SHOP, hits / as_members, 0.95, note=note)


def _milliseconds(call: Callable[[Any], Any], arguments: Iterable[Any]) -> tuple[float, str]:
    """The median of the calls, and a note on it."""
    seconds = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - started)
    note = f"median of {len(seconds)}; the first, which prepares the graph, took {seconds[0]:.1f} s"
    return 1000 * statistics.median(seconds), note
