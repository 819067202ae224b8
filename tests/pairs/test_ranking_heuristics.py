import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.pairs.best_pairs import join
from neolink.pairs.ranking_heuristics import Heuristics, scores_at, stream_targets, target_finder
from neolink.pairs.walk_sums import Scratch
from neolink.runtime.runner import Runner


def best_targets(*arguments):
    return join(stream_targets(*arguments))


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
    found = scores_at(Heuristics(graph.links, {}).scorer(name), source, target, Runner(1))
    assert found == pytest.approx(expected[source, target])

    expected[(nx.to_numpy_array(network) + np.eye(40)) > 0] = 0
    source, target, score = best_targets(
        graph.links,
        graph.rules,
        Heuristics(graph.links, {}).scorer(name),
        np.arange(40),
        5,
        Runner(1),
    )
    assert score == pytest.approx(expected[source, target])
    best = -np.sort(-expected)[:, :5]
    assert score == pytest.approx(best[best > 1e-15])


def test_a_bounded_walk_keeps_most_of_the_best():
    graph = nl.Graph.from_networkx(nx.powerlaw_cluster_graph(1000, 5, 0.5, seed=0))

    def best(visits):
        walk = Heuristics(graph.links, {}).scorer("rooted_pagerank")._replace(visits=visits)
        found = best_targets(graph.links, graph.rules, walk, np.arange(500, 600), 10, Runner(1))
        return set(zip(*found[:2], strict=True)), found[2].sum()

    (bounded, bounded_mass), (whole, whole_mass) = best(2000), best(10**9)
    assert bounded_mass < whole_mass
    assert len(bounded & whole) > 0.8 * len(whole)


@pytest.mark.parametrize("name", ["jaccard", "rooted_pagerank", "popularity"])
def test_batches_that_share_scratch_get_the_lists_of_one_call(name):
    graph = nl.Graph.from_networkx(nx.barabasi_albert_graph(60, 2, seed=0))
    finder = target_finder(Heuristics(graph.links, {}).scorer(name), graph.rules, graph.links.out)
    sources, scratch = np.arange(60, dtype=np.int32), Scratch.of(60)
    batches = join(finder.lists(5, batch, scratch) for batch in np.split(sources, 6))
    assert np.array_equal(batches, finder.lists(5, sources))
