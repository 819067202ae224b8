"""Every feature through Python, files and Neo4j, on a generated graph and on ten times its size.

This finds work that grows faster than the graph. Each call is timed once, from a new Graph or a new
process. --only chooses among python, files and neo4j here.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.generated import social_edges
from benchmarks.harness import Bench
from benchmarks.servers import database, run_command
from neolink.measures import MEASURES
from neolink.pairs import SCORES
from neolink.pairs.ranking_heuristics import CLASSIC

NODES = 20_000
QUICK_NODES = 2_000
EDGES_PER_NODE = 10
_WARM_UP_NODES = 6_000
_PAIRS_PER_NODE = 0.1

Timings = Iterator[tuple[str, float]]


def run(bench: Bench) -> None:
    small = QUICK_NODES if bench.quick else NODES
    interfaces = {"python": _in_python, "files": _on_files, "neo4j": _in_neo4j}
    for name, timings in interfaces.items():
        if bench.only and name not in bench.only:
            continue
        if name == "python":  # The commands then find their kernels compiled too.
            dict(timings(bench, _WARM_UP_NODES))
        before = dict(timings(bench, small))
        for work, seconds in timings(bench, 10 * small):
            note = f"{before[work]:.3g} s, then {seconds:.3g} s"
            bench.figure(work, name, seconds / before[work], unit="x", note=note)


def _tables(n: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Edges, and nodes with a class and a number, half of them unknown."""
    edges, rng = social_edges(n, EDGES_PER_NODE * n), np.random.default_rng(0)
    degrees = np.bincount(edges.to_numpy().ravel(), minlength=n)
    amount = np.log1p(degrees) + rng.normal(0, 0.2, n)
    nodes = pd.DataFrame({"kind": pd.qcut(amount, 4, list("abcd")).astype(str), "amount": amount})
    return edges, nodes.mask(pd.Series(rng.random(n) < 0.5), axis=0).rename_axis("id")


def _in_python(bench: Bench, n: int) -> Timings:
    edges, nodes = _tables(n)
    threads = {"n_jobs": bench.threads}
    ends = np.random.default_rng(0).permutation(n)[: 2 * int(n * _PAIRS_PER_NODE)]
    pairs = pd.DataFrame(ends.reshape(-1, 2), columns=["source", "target"])
    model = nl.LinkPredictor(**threads)
    calls: dict[str, Callable[[nl.Graph], Any]] = {
        "Graph.from_edges": lambda _: nl.Graph.from_edges(edges),
        **{name: partial(nl.centralities, measures=name, **threads) for name in MEASURES},
        **{f"{name} of edges": partial(nl.pair_scores, scores=name, **threads) for name in SCORES},
        "all scores of pairs": partial(nl.pair_scores, pairs=pairs, scores=SCORES, **threads),
        **{
            f"top {name}": partial(nl.top_pairs, score=name, **threads)
            for name in (*CLASSIC, "preferential_attachment")
        },
        "best n pairs": partial(nl.top_pairs, score="adamic_adar", n=n, **threads),
        "fit": model.fit,
        "suggest": model.suggest,
        "predict": partial(model.predict, pairs=pairs),
        "explain": partial(model.explain, pairs=pairs),
        "evaluate": partial(nl.evaluate, **threads),
    }
    bare = partial(nl.Graph.from_edges, edges, nodes=nodes[[]])
    for work, call in calls.items():
        yield work, bench.time(call, bare, patience=0).seconds
    described = partial(nl.Graph.from_edges, edges, nodes=nodes)
    for work, call in {
        "classify_nodes": partial(nl.classify_nodes, target="kind", **threads),
        "regress_nodes": partial(nl.regress_nodes, target="amount", **threads),
        "cluster_nodes": partial(nl.cluster_nodes, **threads),
    }.items():
        yield work, bench.time(call, described, patience=0).seconds


def _on_files(bench: Bench, n: int) -> Timings:
    with tempfile.TemporaryDirectory() as folder:
        edges, nodes = _save_tables(n, Path(folder))
        for command, out, *options in (
            ("enrich", "measures.parquet", "--out-relationships", Path(folder, "scores.csv")),
            ("suggest", "lists.csv"),
            ("classify", "classes.csv", "--nodes", nodes, "--target", "kind"),
            ("report", "report.html"),
        ):
            options += ["--out", Path(folder, out), "--n-jobs", bench.threads, "--quiet"]
            yield command, run_command(command, edges, *options).seconds


def _in_neo4j(bench: Bench, n: int) -> Timings:
    with tempfile.TemporaryDirectory() as folder, database("2g") as db:
        edges, nodes = _save_tables(n, Path(folder))
        threads = ("--n-jobs", bench.threads)

        def command(*arguments: object) -> float:
            return db.run_on("Person", *arguments).seconds

        yield "load", command("load", edges, "--nodes", nodes, "--write")
        yield "run", command("run", *threads, "--write")
        yield "run, unchanged", command("run", *threads, "--write")
        yield "classify", command("classify", "--target", "kind", *threads, "--write")
        yield "query", command("query", "suggestions", "key=1")
        yield "clean", command("clean", "--write")


def _save_tables(n: int, folder: Path) -> tuple[Path, Path]:
    edges, nodes = _tables(n)
    edges.to_csv(folder / "edges.csv", index=False)
    nodes.to_csv(folder / "nodes.csv")
    return folder / "edges.csv", folder / "nodes.csv"
