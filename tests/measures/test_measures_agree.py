"""Every measure against networkx or igraph, on small graphs of every kind."""

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neolink as nl

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)


@st.composite
def graphs(draw):
    """Directed or not, often disconnected, maybe weighted. The weights tie often, and exactly."""
    n = draw(st.integers(2, 24))
    density = draw(st.sampled_from([0, 0.6, 1, 1.3, 2, 4])) / n
    seed = draw(st.integers(0, 10**6))
    graph = nx.gnp_random_graph(n, density, seed, directed=draw(st.booleans()))
    weighted, random = draw(st.booleans()), np.random.default_rng(seed)
    for *_, data in graph.edges(data=True):
        data["weight"] = random.choice([0, 0.5, 1, 1, 2, 4]) if weighted else 1
    return graph, nl.Graph.from_networkx(
        graph, weight="weight" if weighted and graph.edges else None
    )


def with_costs(graph):
    passable = nx.create_empty_copy(graph)
    costs = [(u, v, 1 / weight) for u, v, weight in graph.edges(data="weight") if weight]
    passable.add_weighted_edges_from(costs, "cost")
    return passable


def assert_agree(ours, theirs):
    assert ours.to_dict() == pytest.approx(dict(theirs), abs=1e-8)


@quick
@given(graphs())
def test_degree(pair):
    theirs, ours = pair
    assert_agree(nl.degree(ours), theirs.degree)
    assert_agree(nl.degree(ours, weighted=True), theirs.degree(weight="weight"))
    assert_agree(nl.in_degree(ours), theirs.to_directed().in_degree)
    assert_agree(nl.out_degree(ours), theirs.to_directed().out_degree)


@quick
@given(graphs())
def test_closeness_and_harmonic(pair):
    theirs, ours = pair
    assert_agree(nl.closeness(ours), nx.closeness_centrality(with_costs(theirs), distance="cost"))
    assert_agree(nl.closeness(ours, weighted=False), nx.closeness_centrality(theirs))
    assert_agree(nl.harmonic(ours), nx.harmonic_centrality(with_costs(theirs), distance="cost"))
    assert_agree(nl.harmonic(ours, weighted=False), nx.harmonic_centrality(theirs))


@quick
@given(graphs(), st.booleans())
def test_betweenness(pair, normalized):
    theirs, ours = pair
    by_cost = nx.betweenness_centrality(with_costs(theirs), normalized=normalized, weight="cost")
    by_hops = nx.betweenness_centrality(theirs, normalized=normalized)
    assert_agree(nl.betweenness(ours, normalized=normalized), by_cost)
    assert_agree(nl.betweenness(ours, normalized=normalized, weighted=False), by_hops)


@quick
@given(graphs(), st.sampled_from([0, 0.5, 0.85, 0.99]), st.sampled_from([None, {0: 2}]))
def test_pagerank(pair, damping, restarts):
    theirs, ours = pair
    expected = nx.pagerank(theirs, damping, restarts, max_iter=10_000, tol=1e-13)
    assert_agree(nl.pagerank(ours, damping=damping, personalization=restarts), expected)


@settings(quick, max_examples=200)
@given(graphs())
def test_eigenvector(pair):
    theirs, ours = pair
    matrix, vector = nx.to_numpy_array(theirs), nl.eigenvector(ours).to_numpy()
    if matrix.any() and nx.is_directed_acyclic_graph(with_costs(theirs)):
        assert not vector.any()
        return
    parts = [
        sorted(part) for part in nx.strongly_connected_components(with_costs(theirs).to_directed())
    ]
    radii = np.array([np.abs(np.linalg.eigvals(matrix[np.ix_(p, p)])).max() for p in parts])
    assert vector.min() >= 0
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert vector @ matrix == pytest.approx(radii.max() * vector, abs=1e-8)
    if not theirs.is_directed():
        values, vectors = np.linalg.eigh(matrix)
        leading = vectors[:, values > values[-1] - 1e-9]
        projected = leading @ leading.sum(axis=0)
        assert vector == pytest.approx(projected / np.linalg.norm(projected), abs=1e-7)


@quick
@given(graphs())
def test_katz_centrality(pair):
    theirs, ours = pair
    radius = np.abs(np.linalg.eigvals(nx.to_numpy_array(theirs))).max()
    alpha = 0.8 / max(radius, 1)
    expected = nx.katz_centrality_numpy(theirs, alpha, weight="weight")
    assert_agree(nl.katz_centrality(ours, alpha=alpha), expected)
    if radius > 0.1:
        expected = nx.katz_centrality_numpy(theirs, 0.5 / radius, weight="weight")
        assert nl.katz_centrality(ours).to_dict() == pytest.approx(expected, abs=1e-4)


@quick
@given(graphs())
def test_hits(pair):
    theirs, ours = pair
    matrix, scores = nx.to_numpy_array(theirs), nl.hits(ours)
    hub, authority = scores["hub"].to_numpy(), scores["authority"].to_numpy()
    largest = np.linalg.norm(matrix, 2) ** 2
    assert scores.min().min() >= 0
    assert scores.sum().tolist() == pytest.approx([1, 1])
    assert matrix @ matrix.T @ hub == pytest.approx(largest * hub, abs=1e-8)
    assert hub @ matrix == pytest.approx((hub @ matrix).sum() * authority, abs=1e-8)


@quick
@given(graphs())
def test_cohesion_and_components(pair):
    theirs, ours = pair
    assert_agree(nl.clustering(ours), nx.clustering(theirs.to_undirected()))
    assert_agree(nl.core_number(ours), nx.core_number(theirs))
    for strong, view in ((True, theirs), (False, theirs.to_undirected())):
        parts = nx.strongly_connected_components(view.to_directed())
        ranked = sorted(parts, key=lambda part: (-len(part), min(part)))
        expected = {node: number for number, part in enumerate(ranked) for node in part}
        assert nl.components(ours, strong=strong).to_dict() == expected


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("cost", [None, "cost"])
def test_paths_over_many_batches_and_components(directed, cost):
    parts = [nx.gnm_random_graph(n, m, 1, directed) for n, m in ((700, 6000), (600, 750), (90, 50))]
    graph = nx.disjoint_union_all(parts)
    costs = np.random.default_rng(0).integers(1, 5, len(graph.edges))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, costs.tolist(), strict=True)), "cost")
    ours, theirs = nl.Graph.from_networkx(graph, cost=cost), igraph.Graph.from_networkx(graph)
    harmonic = theirs.harmonic_centrality(mode="in", weights=cost)
    assert nl.betweenness(ours).tolist() == pytest.approx(theirs.betweenness(weights=cost))
    assert nl.harmonic(ours, normalized=True).tolist() == pytest.approx(harmonic)
