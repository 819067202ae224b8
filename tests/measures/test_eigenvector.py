import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.measures.solvers import leading_eigenpair
from neolink.measures.spectral_radius import spectral_radius


def converged_eigenvector(graph, **options):
    scores = nl.eigenvector(nl.Graph.from_networkx(graph, **options))
    assert scores.attrs["approximated"] == {}
    return scores.to_numpy()


@pytest.mark.parametrize("n", [2, 7, 33])
@pytest.mark.parametrize("seed", range(12))
def test_a_directed_ring_with_weights_of_many_sizes(n, seed):
    weights = 10.0 ** np.random.default_rng(seed).integers(0, 7 if n > 2 else 20, n)
    ring = nx.DiGraph((u, (u + 1) % n, {"w": weight}) for u, weight in enumerate(weights))
    radius = np.exp(np.log(weights).mean())
    expected = np.cumprod([1, *weights[:-1] / radius])
    vector = converged_eigenvector(ring, weight="w")
    assert spectral_radius(nl.Graph.from_networkx(ring, weight="w").links) == pytest.approx(
        radius, rel=1e-5
    )
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


def test_the_eigenvector_of_a_long_path_is_a_sine():
    sine = np.sin(np.pi * np.arange(1, 3001) / 3001)
    vector = converged_eigenvector(nx.path_graph(3000))
    assert vector == pytest.approx(sine / np.linalg.norm(sine), abs=1e-7)


def test_scores_flow_down_a_long_tail_and_not_up():
    graph = nx.DiGraph([(1000, 1001), (1001, 1000), (1002, 1000)])
    nx.add_path(graph, range(1000, -1, -1))
    assert converged_eigenvector(graph) == pytest.approx([1002**-0.5] * 1002 + [0])


def test_of_two_equal_cycles_in_a_row_the_later_takes_all():
    graph = nx.DiGraph([(0, 1), (1, 0), (1, 2), (2, 3), (3, 4), (4, 3)])
    assert converged_eigenvector(graph) == pytest.approx([0, 0, 0, 0.5**0.5, 0.5**0.5])


def test_a_tail_that_multiplies_scores_beyond_a_float():
    graph = nx.DiGraph([(0, 1, {"w": 1}), (1, 0, {"w": 1})])
    nx.add_path(graph, range(1, 400), w=100)
    table = nl.centralities(
        nl.Graph.from_networkx(graph, weight="w"), ["eigenvector", "katz_centrality"]
    )
    assert np.linalg.norm(table, axis=0) == pytest.approx([1, 1])
    assert table["eigenvector"].idxmax() == 399 or "eigenvector" in table.attrs["approximated"]


def test_an_iteration_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(leading_eigenpair, "_MOST_FACTORING_WORK", 0)
    monkeypatch.setattr(leading_eigenpair, "_ROUNDS_BEFORE_FACTORING", 1)
    monkeypatch.setattr(leading_eigenpair, "_FURTHER_ROUNDS", 1)
    table = nl.centralities(nl.Graph.from_networkx(nx.path_graph(500)), ["eigenvector", "hits"])
    assert set(table.attrs["approximated"]) == {"eigenvector", "hits"}
