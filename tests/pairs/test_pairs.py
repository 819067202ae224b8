import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neolink as nl
from neolink.pairs import SCORES, cycles, heuristics, katz, pair_groups

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def graph_of(edges, **options):
    return nl.Graph.from_edges(pd.DataFrame(edges, columns=["source", "target"]), **options)


def scores_of(graph, pair, scores=SCORES, **options):
    return nl.pair_scores(graph, [pair], scores, **options).iloc[0]


def ordered_pairs(n):
    return [(u, v) for u in range(n) for v in range(n) if u != v]


@st.composite
def networks(draw):
    """A networkx graph, perhaps directed, weighted or disconnected, and the same as a Graph."""
    n = draw(st.integers(2, 12))
    network = nx.empty_graph(n, nx.DiGraph if draw(st.booleans()) else nx.Graph)
    weighted = draw(st.booleans())
    size = draw(st.integers(1, 40))
    for u, v in draw(st.lists(st.sampled_from(ordered_pairs(n)), min_size=size, max_size=size)):
        network.add_edge(u, v, weight=draw(st.sampled_from([0.3, 1, 2.5, 7])) if weighted else 1)
    return network, nl.Graph.from_networkx(network, weight="weight" if weighted else None)


def dense_katz(network, beta, max_length=None):
    step = beta * nx.to_numpy_array(network)
    if max_length is None:
        return np.linalg.inv(np.eye(len(step)) - step) - np.eye(len(step))
    return sum(np.linalg.matrix_power(step, length) for length in range(1, max_length + 1))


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
    for score in heuristics.RANKINGS:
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
    pairs, plain = ordered_pairs(len(network)), nx.Graph(network)
    table = nl.pair_scores(graph, pairs, SCORES)
    for name, oracle in {
        "jaccard": nx.jaccard_coefficient,
        "adamic_adar": nx.adamic_adar_index,
        "resource_allocation": nx.resource_allocation_index,
        "preferential_attachment": nx.preferential_attachment,
    }.items():
        assert table[name].tolist() == pytest.approx([row[2] for row in oracle(plain, pairs)])
    assert table.common_neighbors.tolist() == [len(nx.common_neighbors(plain, *p)) for p in pairs]
    paths = dict(nx.all_pairs_dijkstra_path_length(network, weight=lambda u, v, d: 1 / d["weight"]))
    assert table.distance.tolist() == pytest.approx([paths[u].get(v, math.inf) for u, v in pairs])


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


@pytest.mark.parametrize("directed", [False, True])
def test_short_katz_around_a_hub(directed):
    network = nx.gnp_random_graph(300, 0.005, seed=1, directed=directed)
    network.add_edges_from([(7, v) for v in range(8, 300)] + [(v, 7) for v in range(8, 300, 2)])
    graph, expected = nl.Graph.from_networkx(network), dense_katz(network, 0.01, 3)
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
    monkeypatch.setattr(cycles, "_LEAST_CHUNK_WORK", 1)
    monkeypatch.setattr(cycles, "_CHUNK_WORK_PER_ENTRY", 0.5)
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


@quick
@given(
    networks(),
    st.sampled_from([name for name in SCORES if name != "distance"]),
    st.integers(1, 6),
    st.booleans(),
)
def test_top_pairs_are_the_best_of_all_pairs(case, score, count, include_linked):
    network, graph = case
    table = nl.pair_scores(graph, ordered_pairs(len(network)), score)
    table = table.rename(columns={score: "score"}).astype({"score": float})
    unlinked = [not network.has_edge(*pair) for pair in ordered_pairs(len(network))]
    table = table[(table.score > 0) & (np.array(unlinked) | include_linked)]
    table = table.sort_values("score", ascending=False, kind="stable")
    by_source = table.groupby("source").head(count).sort_values("source", kind="stable")
    overall = (table if graph.directed else table[table.source < table.target]).head(count)
    by_source = by_source.assign(rank=by_source.groupby("source").cumcount() + 1)
    overall = overall.assign(rank=np.arange(len(overall)) + 1)
    for expected, size in ((by_source, {"k": count}), (overall, {"n": count})):
        found = nl.top_pairs(graph, score, include_linked=include_linked, **size)
        pd.testing.assert_frame_equal(found, expected.reset_index(drop=True))


def test_top_pairs_of_users_and_items():
    graph = graph_of([(1, 1), (2, 1), (2, 2), (3, 3)], bipartite=True)
    for score in ("katz", "rp3beta", "rooted_pagerank"):
        assert nl.top_pairs(graph, score)[["source", "target"]].to_numpy().tolist() == [[1, 2]]
    assert nl.top_pairs(graph, "popularity", sources=[3]).target.tolist() == [1, 2]
    assert nl.top_pairs(graph, "adamic_adar").empty
    assert scores_of(graph, (1, 2))[["common_neighbors", "jaccard", "adamic_adar"]].sum() == 0


@pytest.mark.parametrize("score", heuristics.RANKINGS)
def test_top_pairs_keep_to_the_rules(score):
    edges = [(0, 9)] + [(hub, leaf) for hub in (0, 9) for leaf in range(1, 9)]
    graph = graph_of(edges).with_rules(
        sources=[1, 2, 3],
        targets=range(8),
        exclude=[(3, 1)],
        dismissed=[(2, 4)],
        within=pd.Series(np.arange(9) % 2),
    )
    table = nl.top_pairs(graph, score)
    assert table.groupby("source").target.agg(list).to_dict() == {1: [5, 7], 2: [6], 3: [5, 7]}


def test_top_pairs_past_the_budget_says_so(monkeypatch):
    graph = nl.Graph.from_networkx(nx.star_graph(3000))
    monkeypatch.setattr(heuristics, "WALK_BUDGET", 1e5)
    assert "heaviest" in nl.top_pairs(graph, "jaccard").attrs["approximated"]["jaccard"]
    assert nl.top_pairs(graph, "jaccard", exact=True).attrs["approximated"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "distance"}, "Use 'katz'"),
        ({"score": "pagerank"}, "rooted_pagerank"),
        ({"score": "katz", "k": 0}, "k must be"),
        ({"score": "katz", "n": 1.5}, "n must be"),
        ({"score": "katz", "sources": ["0"]}, "not in the graph"),
    ],
)
def test_bad_arguments_of_top_pairs(options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.top_pairs(graph_of([(0, 1), (1, 2)]), **options)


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
