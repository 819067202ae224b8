import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.measures.spectral_radius import spectral_radius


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
    unweighted = nl.centralities(nl.Graph.from_networkx(star), measures)
    assert nl.centralities(graph, measures).to_numpy() == pytest.approx(unweighted.to_numpy())


@pytest.mark.parametrize("spread", [0.1, 0.5, 2])
@pytest.mark.parametrize("n", [40, 400])
def test_a_directed_ring_with_uneven_weights(n, spread):
    weights = np.random.default_rng(0).lognormal(0, spread, n)
    ring = nx.DiGraph((u, (u + 1) % n, {"w": weight}) for u, weight in enumerate(weights))
    expected = np.exp(np.log(weights).mean())
    assert spectral_radius(links_of(ring, weight="w")) == pytest.approx(expected, rel=1e-8)


def test_two_opposite_links_of_very_unlike_weights():
    pair = nx.DiGraph([(0, 1, {"w": 1e12}), (1, 0, {"w": 4e-12})])
    assert spectral_radius(links_of(pair, weight="w")) == pytest.approx(2)
