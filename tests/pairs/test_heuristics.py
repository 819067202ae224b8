import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.pairs.best_pairs import best_pairs, keep_best, ranks
from neolink.pairs.heuristics import best_targets, heuristic, scores_at, stream_targets
from neolink.runtime.runner import Runner


def everyone(graph):
    return np.arange(graph.n_nodes)


@pytest.mark.parametrize("name", ["katz", "rooted_pagerank", "rp3beta", "popularity"])
def test_heuristics_agree_with_dense_matrices(name):
    network = nx.gnp_random_graph(40, 0.1, seed=2, directed=True)
    graph = nl.Graph.from_networkx(network)
    adjacency, power = nx.to_numpy_array(network.to_undirected()), np.linalg.matrix_power
    degrees = adjacency.sum(axis=1)
    step, beta = adjacency / degrees[:, None], 0.5 / np.linalg.eigvalsh(adjacency)[-1]
    expected = {
        "katz": np.linalg.inv(np.eye(40) - beta * nx.to_numpy_array(network)),
        "rooted_pagerank": sum(0.25 * power(0.75 * step, length) for length in range(1, 7)),
        "rp3beta": power(step, 3) / degrees**0.4,
        "popularity": np.tile(nx.to_numpy_array(network).sum(axis=0), (40, 1)),
    }[name]
    source, target = np.nonzero(1 - np.eye(40))
    found = scores_at(heuristic(graph.links, name), source, target, Runner(1))
    assert found == pytest.approx(expected[source, target])

    expected[(nx.to_numpy_array(network) + np.eye(40)) > 0] = 0
    source, target, score = best_targets(
        graph.links, graph.rules, name, everyone(graph), 5, Runner(1)
    )
    assert score == pytest.approx(expected[source, target])
    best = -np.sort(-expected)[:, :5]
    assert score == pytest.approx(best[best > 1e-15])


def test_a_bounded_walk_keeps_most_of_the_best():
    graph = nl.Graph.from_networkx(nx.powerlaw_cluster_graph(1000, 5, 0.5, seed=0))

    def best(visits):
        walk = heuristic(graph.links, "rooted_pagerank", visits)
        found = best_targets(graph.links, graph.rules, walk, np.arange(500, 600), 10, Runner(1))
        return set(zip(*found[:2], strict=True)), found[2].sum()

    (bounded, bounded_mass), (whole, whole_mass) = best(2000), best(10**9)
    assert bounded_mass < whole_mass
    assert len(bounded & whole) > 0.8 * len(whole)


def test_ranks_restart_with_each_source():
    assert ranks(np.array([4, 4, 0, 7, 7, 7])).tolist() == [1, 2, 1, 1, 2, 3]


def test_keep_best_holds_the_better_direction_and_further_columns():
    chunks = [
        (np.array([0, 0]), np.array([1, 2]), np.array([0.5, 0.4]), np.array(["a", "b"])),
        (np.array([1, 2]), np.array([0, 3]), np.array([0.9, 0.4]), np.array(["c", "d"])),
    ]
    assert keep_best(chunks, 2, symmetric=True)[3].tolist() == ["c", "b"]
    assert keep_best(chunks, 2, symmetric=False)[3].tolist() == ["c", "a"]


def test_keep_best_of_a_long_stream():
    scores = np.random.default_rng(0).integers(1000, size=(300, 1000)).astype(float)
    chunks = ((np.full(1000, row), np.arange(1000), scores[row]) for row in range(300))
    source, target, _ = keep_best(chunks, 500, symmetric=False)
    expected = np.argsort(-scores.ravel(), kind="stable")[:500]
    assert (source * 1000 + target).tolist() == expected.tolist()


def test_one_source_may_hold_all_the_best_pairs():
    graph = nl.Graph.from_networkx(nx.star_graph(1000))

    def lists(sources, k):
        return stream_targets(graph.links, graph.rules, "jaccard", sources, k, Runner(1))

    source, target, _ = best_pairs(lists, everyone(graph), 1200, symmetric=True)
    assert source.tolist() == [1] * 999 + [2] * 201
    assert target.tolist() == [*range(2, 1001), *range(3, 204)]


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
