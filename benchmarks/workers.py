"""Suggestions on one Dask worker and on two, each a single-threaded process on loopback.

The time is that of `suggest` with a fitted model, from a new Graph: it includes preparing the
graph on the client and sending it. With --quick the graph is small, and the ratio has no target.
"""

import os
from unittest.mock import patch

import pandas as pd
from distributed import Client, LocalCluster

import neolink as nl
from benchmarks.generated import social_edges
from benchmarks.harness import Bench, DisagreementError

TARGET = 1.6
_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}


def run(bench: Bench) -> None:
    dataset = "ca_grqc" if bench.quick else "ego_twitter"
    if not bench.wants(dataset):
        return
    model = nl.LinkPredictor(n_jobs=bench.threads).fit(bench.graph(dataset))

    def suggest(client: Client | None) -> tuple[float, pd.DataFrame]:
        model.set_params(client=client)
        # Every worker loads its kernels, on a graph that shares no array with the timed one.
        model.suggest(nl.Graph.from_edges(social_edges(10_000, 50_000)))
        return bench.time(model.suggest, lambda: bench.graph(dataset), patience=20)

    local_seconds, expected = suggest(None)
    seconds = {}
    for workers in (1, 2):
        with (
            patch.dict(os.environ),  # Dask sets thread counts in this process too.
            LocalCluster(n_workers=workers, threads_per_worker=1, **_LOOPBACK) as cluster,
            Client(cluster) as client,
        ):
            seconds[workers], lists = suggest(client)
        if not lists.equals(expected):
            raise DisagreementError(f"The lists of {workers} workers differ from the local ones.")
    note = (
        f"one {seconds[1]:.3g} s; two {seconds[2]:.3g} s; "
        f"{bench.threads} local threads {local_seconds:.3g} s"
    )
    target = None if bench.quick else TARGET
    ratio = seconds[1] / seconds[2]
    bench.figure("two workers against one", dataset, ratio, target, unit="x", note=note)
