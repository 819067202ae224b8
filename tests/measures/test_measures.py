"""Cases that can be checked on paper, and the behaviour that all measures share."""

import random
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import neolink as nl
from neolink.measures import MEASURES, measure_columns


def graph_of(edges, nodes=None, **options):
    """From tuples, or from text like "ab bc". A third value is the column `w`."""
    rows = [tuple(edge) for edge in (edges.split() if isinstance(edges, str) else edges)]
    frame = pd.DataFrame(rows, columns=["source", "target", "w"][: max(map(len, rows), default=2)])
    listed = None if nodes is None else pd.DataFrame(index=list(nodes))
    return nl.Graph.from_edges(frame, nodes=listed, **options)


def diamonds(count):
    """Node 3i is a joint, with 3i + 1 and 3i + 2 between it and the next."""
    ways = ((0, 1), (0, 2), (1, 3), (2, 3))
    return [(3 * i + u, 3 * i + v) for i in range(count) for u, v in ways]


def test_betweenness_of_a_triangle_with_a_tail():
    assert nl.betweenness(graph_of("14 24 34 23")).tolist() == [0, 0, 0, 2]


def test_a_four_cycle():
    cycle = graph_of("ab bc cd da")
    assert nl.betweenness(cycle).tolist() == [0.5] * 4
    assert nl.closeness(cycle, normalized=False).tolist() == [1 / 4] * 4


def test_more_paths_than_an_integer_holds():
    scores = nl.betweenness(graph_of(diamonds(64)))
    assert scores[96] == pytest.approx(9217)
    assert scores.min() >= 0


@pytest.mark.parametrize("cost", [None, "w"])
def test_more_paths_than_a_float_holds(cost):
    scores = nl.betweenness(graph_of([(*edge, 0.1) for edge in diamonds(1100)], cost=cost))
    assert scores[1650] == pytest.approx(1650**2 + 1, rel=1e-9)
    assert scores.min() > 0


def test_a_large_star():
    star = graph_of([(0, leaf) for leaf in range(1, 50_001)])
    scores = nl.betweenness(star, normalized=True)
    assert scores.tolist() == [1] + [0] * 50_000
    assert scores.attrs["approximated"] == {}


def test_costs_that_tie_but_for_rounding():
    triangle = graph_of([("a", "b", 0.1), ("b", "c", 0.2), ("a", "c", 0.3)], cost="w")
    assert nl.betweenness(triangle).tolist() == [0, 0.5, 0]


def test_a_cost_too_small_to_change_a_sum_keeps_the_scores_finite():
    edges = [("a", "b", 1), ("a", "c", 1), ("b", "c", 1e-30), ("b", "d", 1), ("c", "d", 1)]
    assert nl.betweenness(graph_of(edges, cost="w")).between(0, 3).all()


def test_the_user_says_whether_numbers_are_costs_or_strengths():
    edges = [("a", "b", 10), ("b", "d", 10), ("a", "c", 1), ("c", "d", 1)]
    assert nl.betweenness(graph_of(edges, cost="w"))[["b", "c"]].tolist() == [0, 1]
    assert nl.betweenness(graph_of(edges, weight="w"))[["b", "c"]].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("role", "value", "shown"),
    [
        ("weight", -1, "-1"),
        ("weight", "heavy", "heavy"),
        ("cost", 0, "0"),
    ],
)
def test_a_bad_weight_is_named_counted_and_shown(role, value, shown):
    with pytest.raises(nl.NeolinkError, match=f"'w'.* 1 of 2 .*example.*{shown}"):
        graph_of([("a", "b", 1), ("b", "c", value)], **{role: "w"})


def test_closeness_of_a_disconnected_graph():
    scores = nl.closeness(graph_of("ab ac de"))
    assert scores.tolist() == pytest.approx([0.5, 1 / 3, 1 / 3, 0.25, 0.25])


def test_closeness_follows_incoming_paths():
    scores = nl.closeness(graph_of("01 12 21", directed=True))
    assert scores.tolist() == pytest.approx([0, 1, 2 / 3])


def test_pagerank_keeps_the_mass_of_a_dead_end():
    arrow = graph_of("ab", directed=True)
    assert nl.pagerank(arrow).tolist() == pytest.approx([0.3509, 0.6491], abs=1e-4)
    for restarts in ("b", ["b"], {"b"}, {"a": 0, "b": 3}, pd.Series({"b": 0.5})):
        assert nl.pagerank(arrow, personalization=restarts).tolist() == [0, 1]


def test_pagerank_with_damping_near_one_keeps_each_components_share():
    paths = nx.disjoint_union(nx.path_graph(2), nx.path_graph(7))
    scores = nl.pagerank(nl.Graph.from_networkx(paths), damping=1 - 1e-9)
    assert scores.iloc[:2].sum() == pytest.approx(2 / 9, abs=1e-4)


def test_pagerank_personalised_on_an_item_whose_key_a_user_shares():
    shop = graph_of([(1, 1), (2, 2)], bipartite=True)
    for restarts in ([("target", 1)], {("target", 1): 1}, ("target", 1)):
        scores = nl.pagerank(shop, personalization=restarts)
        assert scores.idxmax() == ("target", 1)
        assert scores["source", 2] == 0


@pytest.mark.parametrize("directed", [False, True])
def test_eigenvector_of_two_separate_edges(directed):
    scores = nl.eigenvector(graph_of("ab ba cd dc", directed=directed))
    assert scores.tolist() == pytest.approx([0.5] * 4)


def test_eigenvector_of_a_path():
    path = nl.Graph.from_networkx(nx.path_graph(50))
    assert nl.eigenvector(path).max() == pytest.approx(0.19794, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"weight": "w"}])
def test_a_graph_without_links(options):
    table = nl.centralities(graph_of([("a", "a", 1)], nodes="abcd", **options), MEASURES)
    expected = dict.fromkeys(table, 0) | {"eigenvector": 0.5, "katz_centrality": 0.5}
    expected |= dict.fromkeys(["pagerank", "hub", "authority"], 0.25)
    expected |= dict.fromkeys(["component", "community"], range(4))
    assert table.to_dict("list") == pd.DataFrame(expected).to_dict("list")


@pytest.mark.parametrize("nodes", ["", "a"])
def test_a_graph_of_no_nodes_or_one(nodes):
    table = nl.centralities(graph_of([], nodes=nodes), MEASURES)
    assert table.shape == (len(nodes), len(measure_columns(MEASURES)))
    assert table.notna().all().all()


def test_an_acyclic_graph_has_every_measure():
    table = nl.centralities(graph_of("ab bc", directed=True), MEASURES)
    assert table.notna().all().all()
    assert table["eigenvector"].tolist() == [0, 0, 0]
    assert table["betweenness"].tolist() == [0, 1, 0]
    katz = table["katz_centrality"]
    assert (katz / katz["a"]).tolist() == pytest.approx([1, 1.5, 1.75])


def test_degree_counts_links_unless_weighted():
    graph = graph_of([("a", "b", 2), ("a", "b", 3), ("b", "a", 0)], directed=True, weight="w")
    assert nl.degree(graph).dtype == np.int64
    assert nl.degree(graph).tolist() == [2, 2]
    assert nl.out_degree(graph, weighted=True).tolist() == [5, 0]


def test_the_table_has_the_announced_columns_and_the_functions_values():
    graph = nl.Graph.from_networkx(nx.les_miserables_graph(), weight="weight")
    table = nl.centralities(graph, MEASURES)
    assert list(table) == measure_columns(MEASURES)
    assert table.index.equals(graph.keys.index)
    assert table.attrs["approximated"] == {}
    for name in MEASURES:
        assert table[measure_columns(name)].equals(pd.DataFrame(getattr(nl, name)(graph)))
    defaults = ["degree", "closeness", "betweenness", "eigenvector", "pagerank"]
    assert list(nl.centralities(graph)) == defaults
    assert nl.centralities(graph, []).shape == (77, 0)


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"cost": "w"}])
def test_values_repeat_exactly_for_any_load_order_and_thread_count(options):
    edges = [(u, v, 1 + (u + v) % 7) for u, v in nx.gnm_random_graph(700, 3000, 0, True).edges]
    first = nl.centralities(graph_of(edges, **options), MEASURES, n_jobs=1)
    second = nl.centralities(graph_of(edges[::-1], **options), MEASURES, n_jobs=3)
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_values_repeat_exactly_for_any_number_of_blas_threads():
    ends = np.random.default_rng(0).integers(0, 12_000, (50_000, 2))  # BLAS splits long vectors.
    graph = nl.Graph.from_edges(pd.DataFrame(ends, columns=["source", "target"]), directed=True)
    tables = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            tables.append(nl.centralities(graph, ["pagerank", "eigenvector"]))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_communities_are_numbered_by_size_and_leave_the_random_state_alone():
    cliques = nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(8))
    cliques.add_edge(0, 12)
    before = random.getstate()
    assert nl.communities(nl.Graph.from_networkx(cliques)).tolist() == [1] * 5 + [0] * 8
    assert random.getstate() == before


def test_communities_follow_weights_and_resolution():
    square = graph_of([("a", "b", 1), ("b", "c", 9), ("c", "d", 1), ("d", "a", 9)], weight="w")
    assert nl.communities(square).tolist() == [0, 1, 1, 0]
    assert nl.communities(square, resolution=50).tolist() == [0, 1, 2, 3]


def test_a_missing_igraph_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(nl.NeolinkError, match=r"pip install '\.\[communities\]'"):
        measure_columns(["communities"])


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("centralities", {"measures": ["page_rank"]}, "Did you mean 'pagerank'"),
        ("centralities", {"n_jobs": 0}, "n_jobs"),
        ("degree", {"direction": "up"}, "direction 'up'"),
        ("pagerank", {"damping": 1}, "damping must be"),
        ("pagerank", {"damping": "high"}, "damping must be"),
        ("pagerank", {"personalization": "z"}, "not in the graph.*'z'"),
        ("pagerank", {"personalization": {"a": -1}}, "personalization.*-1"),
        ("pagerank", {"personalization": {"a": 0}}, "above 0"),
        ("pagerank", {"personalization": []}, "at least one node"),
        ("katz_centrality", {"alpha": 0.5}, r"below 0\.5,"),
        ("katz_centrality", {"alpha": 0.7}, r"below 0\.5,"),
        ("katz_centrality", {"alpha": -1}, "alpha must be"),
        ("closeness", {"samples": 0}, "samples must be"),
        ("betweenness", {"samples": 2, "exact": True}, "not both"),
        ("communities", {"resolution": np.nan}, "resolution must be"),
    ],
)
def test_a_bad_argument_is_named(measure, options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        getattr(nl, measure)(graph_of("ab bc ca"), **options)


@pytest.mark.parametrize("measure", [*MEASURES, "centralities"])
def test_a_networkx_graph_is_refused_with_the_way_to_convert_it(measure):
    with pytest.raises(nl.NeolinkError, match="from_networkx"):
        getattr(nl, measure)(nx.path_graph(3))
