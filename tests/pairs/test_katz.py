import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neolink as nl
from neolink.pairs import katz
from tests.pairs.graphs import graph_of, networks, ordered_pairs, quick, scores_of


def dense_katz(network, beta, max_length=None):
    step = beta * nx.to_numpy_array(network)
    if max_length is None:
        return np.linalg.inv(np.eye(len(step)) - step) - np.eye(len(step))
    return sum(np.linalg.matrix_power(step, length) for length in range(1, max_length + 1))


def test_katz_of_a_clique_and_its_limit():
    graph = nl.Graph.from_networkx(nx.complete_graph(4))
    assert nl.pair_scores(graph, beta=0.1).katz.tolist() == pytest.approx([0.129870] * 6, abs=1e-6)
    for beta in (0.5, 1 / 3):
        with pytest.raises(nl.NeolinkError, match=r"1/3 = 0\.3333"):
            nl.pair_scores(graph, beta=beta)
    assert scores_of(graph, (0, 1), beta=0.5, max_length=2).katz == 1


def test_katz_counts_every_walk():
    graph = graph_of([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (4, 5), (4, 6)])
    assert scores_of(graph, (0, 4), beta=0.1, max_length=3).katz == pytest.approx(0.002)


@quick
@given(networks(), st.sampled_from([None, 1, 2, 3, 3, 6]), st.booleans())
def test_katz_agrees_with_dense_matrices(case, max_length, invert):
    network, graph = case
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(katz, "MAX_INVERTED_NODES", 100 * invert)
        for pairs in (None, ordered_pairs(len(network))):
            table = nl.pair_scores(graph, pairs, "katz", max_length=max_length)
            expected = dense_katz(network, table.attrs["beta"], max_length)
            assert table.katz.to_numpy() == pytest.approx(expected[table.source, table.target])
            assert table.attrs["approximated"] == {}


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("directed", [False, True])
def test_short_katz_around_a_hub(directed, weight):
    network = nx.gnp_random_graph(300, 0.005, seed=1, directed=directed)
    network.add_edges_from([(7, v) for v in range(8, 300)] + [(v, 7) for v in range(8, 300, 2)])
    if weight:
        nx.set_edge_attributes(network, {edge: sum(edge) % 3 for edge in network.edges}, weight)
    graph, expected = nl.Graph.from_networkx(network, weight=weight), dense_katz(network, 0.01, 3)
    for pairs in (None, [(u, u + 1) for u in range(299)]):
        table = nl.pair_scores(graph, pairs, "katz", beta=0.01, max_length=3)
        assert table.katz.to_numpy() == pytest.approx(expected[table.source, table.target])


def test_katz_past_the_budget_says_so(monkeypatch):
    monkeypatch.setattr(katz, "MAX_INVERTED_NODES", 0)
    monkeypatch.setattr(katz, "SERIES_BUDGET", 1000)
    network = nx.gnp_random_graph(30, 0.2, seed=0)
    graph = nl.Graph.from_networkx(network)
    for exact, length in ((None, 3), (True, None)):
        table = nl.pair_scores(graph, beta=0.05, exact=exact)
        expected = dense_katz(network, 0.05, length)[table.source, table.target]
        assert table.katz.to_numpy() == pytest.approx(expected)
        assert ("katz" in table.attrs["approximated"]) == (length == 3)
