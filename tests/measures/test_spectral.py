import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.measures import perron
from neolink.measures.spectral import eigenpair, spectral_radius


def links_of(graph, **options):
    return nl.Graph.from_networkx(graph, **options).links


def ring_with_a_chord(n):
    ring = nx.cycle_graph(n, nx.DiGraph)
    ring.add_edge(0, n // 2 + 1)
    return ring


@pytest.mark.parametrize(
    ("graph", "radius"),
    [
        (nx.empty_graph(3), 0),
        (nx.complete_graph(4), 3),
        (nx.complete_bipartite_graph(4, 9), 6),
        (nx.path_graph(5000), 2 * np.cos(np.pi / 5001)),
        (nx.cycle_graph(5000), 2),
        (nx.path_graph(5000, nx.DiGraph), 0),
        (nx.cycle_graph(5000, nx.DiGraph), 1),
        # Cycles of n and n / 2 links through one node: r^(n / 2) is the golden ratio.
        (ring_with_a_chord(2000), ((1 + 5**0.5) / 2) ** (1 / 1000)),
    ],
)
def test_spectral_radius(graph, radius):
    assert spectral_radius(links_of(graph)) == pytest.approx(radius, abs=1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_unit_of_the_weights_changes_only_the_radius(scale):
    star = nx.star_graph(4)
    nx.set_edge_attributes(star, scale, "w")
    graph = nl.Graph.from_networkx(star, weight="w")
    assert spectral_radius(graph.links) / scale == pytest.approx(2)
    assert spectral_radius(graph.links, weighted=False) == pytest.approx(2)
    measures = ["eigenvector", "pagerank", "katz_centrality", "hits"]
    plain = nl.centralities(nl.Graph.from_networkx(star), measures)
    assert nl.centralities(graph, measures).to_numpy() == pytest.approx(plain.to_numpy())


@pytest.mark.parametrize("spread", [0.1, 0.5, 2])
@pytest.mark.parametrize("n", [40, 400])
def test_a_directed_ring_with_uneven_weights(n, spread):
    weights = np.random.default_rng(0).lognormal(0, spread, n)
    ring = nx.DiGraph((u, (u + 1) % n, {"w": weight}) for u, weight in enumerate(weights))
    expected = np.exp(np.log(weights).mean())
    assert spectral_radius(links_of(ring, weight="w")) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("n", [2, 7, 33])
@pytest.mark.parametrize("seed", range(12))
def test_a_directed_ring_with_weights_of_many_sizes(n, seed):
    weights = 10.0 ** np.random.default_rng(seed).integers(0, 7 if n > 2 else 20, n)
    ring = nx.DiGraph((u, (u + 1) % n, {"w": weight}) for u, weight in enumerate(weights))
    radius = np.exp(np.log(weights).mean())
    expected = np.cumprod([1, *weights[:-1] / radius])
    value, vector, converged = eigenpair(links_of(ring, weight="w"))
    assert converged
    assert value == pytest.approx(radius, rel=1e-5)
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


def test_two_opposite_links_of_very_unlike_weights():
    pair = nx.DiGraph([(0, 1, {"w": 1e12}), (1, 0, {"w": 4e-12})])
    assert spectral_radius(links_of(pair, weight="w")) == pytest.approx(2)


def test_pagerank_with_damping_near_one_keeps_each_components_share():
    paths = nx.disjoint_union(nx.path_graph(2), nx.path_graph(7))
    scores = nl.pagerank(nl.Graph.from_networkx(paths), damping=1 - 1e-9)
    assert scores.iloc[:2].sum() == pytest.approx(2 / 9, abs=1e-4)


def test_the_eigenvector_of_a_long_path_is_a_sine():
    sine = np.sin(np.pi * np.arange(1, 3001) / 3001)
    _, vector, converged = eigenpair(links_of(nx.path_graph(3000)))
    assert converged
    assert vector == pytest.approx(sine / np.linalg.norm(sine), abs=1e-7)


def test_scores_flow_down_a_long_tail_and_not_up():
    graph = nx.DiGraph([(1000, 1001), (1001, 1000), (1002, 1000)])
    nx.add_path(graph, range(1000, -1, -1))
    assert eigenpair(links_of(graph)).vector == pytest.approx([1002**-0.5] * 1002 + [0])


def test_of_two_equal_cycles_in_a_row_the_later_takes_all():
    graph = nx.DiGraph([(0, 1), (1, 0), (1, 2), (2, 3), (3, 4), (4, 3)])
    assert eigenpair(links_of(graph)).vector == pytest.approx([0, 0, 0, 0.5**0.5, 0.5**0.5])


def test_a_tail_that_multiplies_scores_beyond_a_float():
    graph = nx.DiGraph([(0, 1, {"w": 1}), (1, 0, {"w": 1})])
    nx.add_path(graph, range(1, 400), w=100)
    table = nl.centralities(
        nl.Graph.from_networkx(graph, weight="w"), ["eigenvector", "katz_centrality"]
    )
    assert np.linalg.norm(table, axis=0) == pytest.approx([1, 1])
    assert table["eigenvector"].idxmax() == 399 or "eigenvector" in table.attrs["approximated"]


def test_an_iteration_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(perron, "_MOST_FACTORING_WORK", 0)
    monkeypatch.setattr(perron, "_ROUNDS_BEFORE_FACTORING", 1)
    monkeypatch.setattr(perron, "_FURTHER_ROUNDS", 1)
    table = nl.centralities(nl.Graph.from_networkx(nx.path_graph(500)), ["eigenvector", "hits"])
    assert set(table.attrs["approximated"]) == {"eigenvector", "hits"}
