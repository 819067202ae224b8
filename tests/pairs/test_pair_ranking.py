import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neolink as nl
from neolink.pairs import SCORES, ranking_heuristics
from tests.pairs.graphs import graph_of, networks, ordered_pairs, quick, scores_of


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


@pytest.mark.parametrize("score", [*ranking_heuristics.CLASSIC, "preferential_attachment"])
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
    monkeypatch.setattr(ranking_heuristics, "WALK_BUDGET", 1e5)
    assert "heaviest" in nl.top_pairs(graph, "jaccard").attrs["approximated"]["jaccard"]
    assert nl.top_pairs(graph, "jaccard", exact=True).attrs["approximated"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "distance"}, "Use 'katz'"),
        ({"score": "pagerank"}, "rooted_pagerank"),
        ({"score": "katz", "beta": 1e200, "max_length": 3}, "overflow"),
        ({"score": "katz", "k": 0}, "k must be"),
        ({"score": "katz", "n": 1.5}, "n must be"),
        ({"score": "katz", "sources": ["0"]}, "not in the graph"),
    ],
)
def test_bad_arguments_of_top_pairs(options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.top_pairs(graph_of([(0, 1), (1, 2)]), **options)


def test_short_lists_are_the_start_of_long_ones():
    graph = nl.Graph.from_networkx(nx.barabasi_albert_graph(300, 3, seed=0))
    whole = nl.top_pairs(graph, "jaccard", k=300)
    ordered = whole.sort_values(["source", "score", "target"], ascending=[True, False, True])
    assert ordered.index.is_monotonic_increasing
    for k in (7, 70):
        assert nl.top_pairs(graph, "jaccard", k).equals(
            whole[whole["rank"] <= k].reset_index(drop=True)
        )


@pytest.mark.parametrize("score", ["common_neighbors", "jaccard", "adamic_adar"])
def test_lists_of_any_length_from_sources_that_reach_few_nodes_or_most(score):
    graph = nl.Graph.from_networkx(nx.barabasi_albert_graph(400, 2, seed=1))
    source, target = np.nonzero(1 - np.eye(400))
    pairs = np.column_stack([source, target])[graph.links.find(source, target) < 0]
    table = nl.pair_scores(graph, pairs, score)
    table = table[table[score] > 0].sort_values(
        ["source", score, "target"], ascending=[True, False, True]
    )
    for k in (1, 10, 24, 25, 32, 33, 100):
        expected = table.groupby("source").head(k).to_numpy()
        assert np.array_equal(nl.top_pairs(graph, score, k).iloc[:, :3], expected)
