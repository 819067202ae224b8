import networkx as nx
import numpy as np

import neolink as nl
from neolink.pairs.best_pairs import best_pairs, keep_best, ranks
from neolink.pairs.ranking_heuristics import Heuristics, stream_targets
from neolink.runtime.runner import Runner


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
        return stream_targets(
            graph.links,
            graph.rules,
            Heuristics(graph.links, {}).scorer("jaccard"),
            sources,
            k,
            Runner(1),
        )

    source, target, _ = best_pairs(lists, np.arange(graph.n_nodes), 1200, symmetric=True)
    assert source.tolist() == [1] * 999 + [2] * 201
    assert target.tolist() == [*range(2, 1001), *range(3, 204)]
