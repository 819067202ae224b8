import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import neolink as nl
from neolink.pairs import SCORES, pair_groups, ranking_heuristics
from tests.pairs.graphs import graph_of, networks, ordered_pairs, quick, scores_of


def test_repeated_edges_count_once():
    row = scores_of(graph_of([("u", "w")] * 3 + [("v", "w")]), ("u", "v"))
    assert (row.common_neighbors, row.jaccard) == (1, 1)
    assert row.adamic_adar == pytest.approx(1.4427, abs=1e-4)


def test_a_loop_is_no_neighbor():
    table = nl.pair_scores(graph_of([(0, 1), (1, 1), (1, 2)]), [(0, 1), (0, 2)])
    assert table.adamic_adar.tolist() == pytest.approx([0, 1.4427], abs=1e-4)


def test_adamic_adar_counts_links_in_either_direction():
    graph = graph_of([("u", "w"), ("v", "w"), ("w", "x")], directed=True)
    assert scores_of(graph, ("u", "v")).adamic_adar == pytest.approx(1 / math.log(3))


def test_distance_follows_direction():
    graph = graph_of([("u", "w"), ("w", "v")], directed=True)
    table = nl.pair_scores(graph, [("u", "v"), ("v", "u")], "distance")
    assert table.distance.tolist() == [2, math.inf]


def test_a_link_of_weight_zero_is_a_neighbor_but_no_path():
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "w": [0, 2]})
    row = scores_of(nl.Graph.from_edges(edges, weight="w"), (0, 2))
    assert (row.common_neighbors, row.katz, row.distance) == (1, 0, math.inf)


def test_default_is_every_link():
    table = nl.pair_scores(graph_of([("b", "a"), ("b", "c"), ("a", "c"), ("c", "d")]))
    assert list(table) == ["source", "target", "common_neighbors", "jaccard", "adamic_adar", "katz"]
    assert (table.source + table.target).tolist() == ["ab", "ac", "bc", "cd"]
    assert table.common_neighbors.tolist() == [1, 1, 1, 0]
    assert table.common_neighbors.dtype == np.int64
    assert table.attrs["approximated"] == {}


def test_nothing_to_score():
    lonely = nl.Graph.from_networkx(nx.empty_graph(3))
    assert nl.pair_scores(lonely, scores=SCORES).shape == (0, 2 + len(SCORES))
    assert nl.pair_scores(graph_of([(0, 1)]), [], SCORES).empty
    assert scores_of(lonely, (0, 1))[list(SCORES)].tolist() == [0, 0, 0, 0, 0, math.inf, 0]
    for score in [*ranking_heuristics.CLASSIC, "preferential_attachment"]:
        assert nl.top_pairs(lonely, score).empty
        assert nl.top_pairs(graph_of([]), score, n=3).empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [(0, 0)]}, "two different nodes"),
        ({"pairs": [(0, 9)]}, "not in the graph"),
        ({"scores": ["jacard"]}, "Did you mean 'jaccard'"),
        ({"beta": 0}, "beta must be"),
        ({"beta": math.nan}, "beta must be"),
        ({"max_length": 0}, "max_length must be"),
        ({"beta": 1e200, "max_length": 3}, "overflow"),
        ({"beta": 1e200, "max_length": 5}, "overflow"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.pair_scores(graph_of([(0, 1), (1, 2)]), **options)


@quick
@given(networks())
def test_scores_agree_with_networkx(case):
    network, graph = case
    pairs, undirected = ordered_pairs(len(network)), nx.Graph(network)
    table = nl.pair_scores(graph, pairs, SCORES)
    for name, oracle in {
        "jaccard": nx.jaccard_coefficient,
        "adamic_adar": nx.adamic_adar_index,
        "resource_allocation": nx.resource_allocation_index,
        "preferential_attachment": nx.preferential_attachment,
    }.items():
        assert table[name].tolist() == pytest.approx([row[2] for row in oracle(undirected, pairs)])
    assert table.common_neighbors.tolist() == [
        len(nx.common_neighbors(undirected, *p)) for p in pairs
    ]
    paths = dict(nx.all_pairs_dijkstra_path_length(network, weight=lambda u, v, d: 1 / d["weight"]))
    assert table.distance.tolist() == pytest.approx([paths[u].get(v, math.inf) for u, v in pairs])


def test_a_wheel_with_a_huge_hub():
    n = 300_000  # Reading the hub's list for each rim node would take minutes.
    rim = np.arange(1, n + 1)
    graph = graph_of(np.column_stack([np.r_[0 * rim, rim], np.r_[rim, rim % n + 1]]))
    table = nl.pair_scores(graph, beta=0.001)
    assert table.common_neighbors.value_counts().to_dict() == {1: n, 2: n}
    assert table.katz.iloc[0] == pytest.approx(1e-3 + 2e-6 + (n + 4) * 1e-9)
    apart = nl.pair_scores(graph, np.column_stack([rim[:-5], rim[5:]]), ["katz", "distance"])
    assert (apart.distance == 2).all()
    assert apart.katz.nunique() == 1


def test_values_do_not_depend_on_threads_or_load_order(monkeypatch):
    monkeypatch.setattr(pair_groups, "_LEAST_CHUNK_WORK", 1)
    edges = pd.DataFrame(
        nx.barabasi_albert_graph(200, 4, seed=0).edges, columns=["source", "target"]
    )
    edges["w"] = np.random.default_rng(0).random(len(edges))
    one, two = (nl.Graph.from_edges(rows, weight="w") for rows in (edges, edges[::-1]))
    for call in (
        lambda graph, n_jobs: nl.pair_scores(graph, scores=SCORES, exact=False, n_jobs=n_jobs),
        lambda graph, n_jobs: nl.top_pairs(graph, "rooted_pagerank", n_jobs=n_jobs),
    ):
        pd.testing.assert_frame_equal(call(one, 1), call(two, 2), check_exact=True)


@pytest.mark.parametrize("call", [nl.pair_scores, lambda graph: nl.top_pairs(graph, "jaccard")])
def test_a_networkx_graph_is_refused_with_the_way_to_convert_it(call):
    with pytest.raises(nl.NeolinkError, match="from_networkx"):
        call(nx.path_graph(3))


@pytest.mark.parametrize("names", [3, [["degree"]], [nl.degree]])
def test_names_that_are_not_text(names):
    graph = nl.Graph.from_networkx(nx.path_graph(3))
    with pytest.raises(nl.NeolinkError, match="pair score"):
        nl.pair_scores(graph, scores=names)
    with pytest.raises(nl.NeolinkError, match="measure"):
        nl.centralities(graph, names)
