import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.measures.paths import source_sampling

BY_PATHS = [nl.closeness, nl.harmonic, nl.betweenness]


@pytest.fixture(scope="module", params=[{}, {"directed": True}, {"cost": "w"}], ids=str)
def graph(request):
    """1,200 nodes with hubs and leaves, then a ring of 20."""
    social = nx.dual_barabasi_albert_graph(1200, 1, 4, 0.2, seed=0)
    edges = nx.to_pandas_edgelist(nx.disjoint_union(social, nx.cycle_graph(20)))
    back = edges.sample(frac=0.6, random_state=0).set_axis(["target", "source"], axis=1)
    edges = pd.concat([edges, back])
    edges["w"] = 2 + (edges["source"] + edges["target"]) % 3
    return nl.Graph.from_edges(edges, **request.param)


@pytest.mark.parametrize("measure", BY_PATHS)
def test_a_sample_is_rescaled_close_and_declared(graph, measure):
    exact, sampled = measure(graph, exact=True), measure(graph, samples=200)
    assert exact.attrs["approximated"] == {}
    assert "200 sampled sources" in sampled.attrs["approximated"][measure.__name__]
    assert not sampled.equals(exact)
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.05)
    assert sampled.corr(exact) > 0.98
    assert sampled.iloc[-20:].tolist() == pytest.approx(exact.iloc[-20:].tolist())  # the ring


@pytest.mark.parametrize("measure", BY_PATHS)
def test_a_sample_repeats_exactly(graph, measure):
    assert measure(graph, samples=200, n_jobs=1).equals(measure(graph, samples=200, n_jobs=3))


@pytest.mark.parametrize("measure", BY_PATHS)
def test_a_sample_of_one_or_of_all(graph, measure):
    assert np.isfinite(measure(graph, samples=1)).all()
    assert measure(graph, samples=5000).equals(measure(graph, exact=True))


@pytest.mark.parametrize("diamonds", [60, 125, 200, 1100])
def test_a_sample_counts_more_paths_than_a_float_holds(diamonds):
    chain = nx.Graph()
    for joint in range(0, 3 * diamonds, 3):
        nx.add_cycle(chain, [joint, joint + 1, joint + 3, joint + 2])
    graph = nl.Graph.from_networkx(chain)
    middle = 3 * (diamonds // 2)
    exact = nl.betweenness(graph, exact=True)[middle]
    assert nl.betweenness(graph, samples=128)[middle] == pytest.approx(exact, rel=0.03)


def test_the_top_nodes_by_closeness_are_exact(graph):
    top = nl.closeness(graph, samples=200).nlargest(10)
    assert top.to_dict() == pytest.approx(nl.closeness(graph).nlargest(10).to_dict())


def test_a_node_that_no_source_reaches_still_counts_its_own_links():
    fan = nx.DiGraph(edge for i in range(1, 1500) for edge in ((i, 0), (i, -i)))
    graph = nl.Graph.from_networkx(fan)
    assert (nl.closeness(graph, samples=10)[nl.in_degree(graph) > 0] > 0).all()


def test_past_the_budget_the_table_is_sampled_unless_exact(graph, monkeypatch):
    expected = nl.centralities(graph)
    monkeypatch.setattr(source_sampling, "BUDGET", 1)
    assert set(nl.centralities(graph).attrs["approximated"]) == {"closeness", "betweenness"}
    assert nl.centralities(graph, exact=True).equals(expected)


def test_the_budget_sees_that_long_paths_are_expensive(monkeypatch):
    monkeypatch.setattr(source_sampling, "_LARGEST_UNPROBED", 1000)
    monkeypatch.setattr(source_sampling, "BUDGET", 2e6)
    ring, star = (nl.Graph.from_networkx(make(2000)) for make in (nx.cycle_graph, nx.star_graph))
    assert nl.closeness(ring).attrs["approximated"]
    assert not nl.closeness(star).attrs["approximated"]
