"""Real worker processes on loopback. Chunk functions are local, so that they travel by value."""

import gc
import os
import time

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import neolink as nl
from neolink.errors import InputError
from neolink.runtime import dask_runner
from neolink.runtime.runner import Runner


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    environment = dict(os.environ)  # A nanny sets thread counts in its own process too.
    with local_cluster(2) as workers, Client(workers) as client:
        yield client
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture(scope="module")
def graph():
    edges = nx.to_pandas_edgelist(nx.powerlaw_cluster_graph(1200, 4, 0.5, seed=0))
    side = pd.Series(np.arange(1200) % 3).where(np.arange(1200) % 2 == 0)
    return nl.Graph.from_edges(edges, nodes=side.to_frame("side"))


@pytest.fixture(autouse=True)
def _few_folds(monkeypatch):
    """As on a large graph. Each fold costs several round trips, and all take the same path."""
    monkeypatch.setattr("neolink.suggest.training.folds._EVENTS_IN_ALL_FOLDS", 0)


def held_arrays(client):
    """For each worker, the keys of the arrays that were sent to it."""
    return [{key for key in keys if "ndarray" in key} for keys in client.has_what().values()]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        gc.collect()
        time.sleep(0.05)


def test_nothing_listens_off_loopback(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_both_workers_work_and_results_keep_their_order(client):
    def slow(chunk):
        time.sleep(0.03 * (chunk % 3))
        return chunk, os.getpid()

    chunks, pids = zip(*Runner(client=client).map(slow, (), range(30), ""), strict=True)
    assert chunks == tuple(range(30))
    assert set(pids) == set(client.run(os.getpid).values())


def test_an_array_is_sent_once_and_freed_when_it_dies(client):
    def pick(holder, chunk):
        time.sleep(0.05)
        return holder["values"][chunk]

    def run(array):
        return list(Runner(client=client).map(pick, ({"values": array},), range(6), ""))

    wait_until(lambda: not any(held_arrays(client)))
    values = np.arange(100_000)
    assert run(values) == [0, 1, 2, 3, 4, 5]
    first = held_arrays(client)
    assert [len(keys) for keys in first] == [1, 1]
    client.amm.run_once()  # This drops replicas that no task is waiting for.
    assert run(values) == run(values.copy())
    assert held_arrays(client) == first

    values[0] = 7
    assert run(values)[0] == 7
    del values
    wait_until(lambda: not any(held_arrays(client)))


def test_arrays_keep_their_type_and_layout_and_are_writable(client):
    frozen = np.zeros((100, 100))
    frozen.flags.writeable = False
    counted = np.arange(10_000.0).reshape(100, 100)
    arrays = [frozen, frozen.view(np.int64), frozen.ravel(), counted, counted.T, counted[::-1, ::2]]

    def echo(arrays, place):
        return arrays[place], arrays[place].flags.writeable

    results = Runner(client=client).map(echo, (arrays,), range(len(arrays)), "")
    for array, (copy, writable) in zip(arrays, results, strict=True):
        np.testing.assert_array_equal(copy, array, strict=True)
        assert writable and copy.flags.writeable
        assert copy.flags.f_contiguous == array.flags.f_contiguous


def test_equal_chunks_each_run_and_are_never_read_as_tasks(client):
    runner = Runner(client=client)
    assert len(set(runner.map(os.urandom, (), [16] * 4, ""))) == 4
    assert list(runner.map(len, (), [(abs, -1), np.zeros(50_000)], "")) == [2, 50_000]


@pytest.mark.parametrize("kind", [InputError, TimeoutError])
def test_an_error_comes_back_as_itself(client, kind):
    def fail(chunk):
        raise kind(f"Chunk {chunk} is bad.")

    with pytest.raises(kind, match="Chunk 0 is bad"):
        list(Runner(client=client).map(fail, (), range(3), ""))


def test_a_slow_consumer_holds_the_work_back(client, tmp_path):
    results = Runner(client=client).map(lambda n: (tmp_path / str(n)).touch(), (), range(500), "")
    next(results)
    time.sleep(0.3)
    assert len(list(tmp_path.iterdir())) < 12
    results.close()
    wait_until(lambda: not any(client.has_what().values()))


def test_a_worker_with_another_release_is_refused(client, monkeypatch):
    monkeypatch.setattr(dask_runner, "_RELEASE", "0.0.0")
    with pytest.raises(dask_runner.ClusterError, match=r"Install 0\.0\.0"):
        list(Runner(client=client).map(abs, (), [1], ""))


JOBS = {
    "centralities": nl.centralities,
    "pair_scores": nl.pair_scores,
    "top_pairs": lambda graph, **options: nl.top_pairs(graph, "adamic_adar", **options),
    "evaluate": nl.evaluate,
    "classify": lambda graph, **options: nl.classify_nodes(graph, "side", **options).table,
}


def chunks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("name", JOBS)
def test_results_equal_the_local_ones(client, graph, name):
    expected, before = JOBS[name](graph), chunks_run(client)
    assert_frame_equal(JOBS[name](graph, client=client), expected, check_exact=True)
    assert chunks_run(client) > before


def test_the_link_model_equals_the_local_one(client, graph):
    local, remote = nl.LinkPredictor().fit(graph), nl.LinkPredictor(client=client).fit(graph)
    before = chunks_run(client)
    assert_frame_equal(remote.suggest(graph), local.suggest(graph), check_exact=True)
    assert chunks_run(client) > before
    pairs = [(node, node + 600) for node in range(100)]
    np.testing.assert_array_equal(remote.predict(graph, pairs), local.predict(graph, pairs))


@pytest.mark.parametrize("victims", [1, 2])
def test_killing_one_worker_or_all_loses_nothing(client, victims):
    def pick(values, chunk):
        time.sleep(0.02)
        return values[chunk]

    client.wait_for_workers(2, timeout=60)
    pids = list(client.run(os.getpid).values())
    results = Runner(client=client).map(pick, (np.arange(100_000),), range(40), "")
    found = [next(results) for _ in range(5)]
    for pid in pids[:victims]:
        psutil.Process(pid).kill()
    assert [*found, *results] == list(range(40))


def test_a_chunk_that_kills_every_worker_ends_in_an_error(client, monkeypatch):
    monkeypatch.setattr(dask_runner, "_MOST_ATTEMPTS", 1)
    client.wait_for_workers(2, timeout=60)
    with pytest.raises(dask_runner.ClusterError, match="died"):
        list(Runner(client=client).map(os._exit, (), [1], ""))


def test_no_workers_and_a_closed_client_are_errors(monkeypatch):
    monkeypatch.setattr(dask_runner, "_SECONDS_WITHOUT_WORKERS", 0.2)
    with (
        local_cluster(0) as empty,
        Client(empty, set_as_default=False) as client,
        pytest.raises(dask_runner.ClusterError, match="no worker"),
    ):
        list(Runner(client=client).map(abs, (), [1], ""))
    with pytest.raises(dask_runner.ClusterError, match="closed"):
        list(Runner(client=client).map(abs, (), [1], ""))
