import networkx as nx
import numpy as np
import pytest

import neolink as nl
from neolink.graph.links import Adjacency
from neolink.pairs.common_neighbor_scores import OVERLAPS, degrees_without, overlaps_without


def test_scores_without_unseen_nodes_are_those_of_the_graph_that_lacks_their_links():
    network = nx.gnp_random_graph(20, 0.35, seed=0)
    both, target = nl.Graph.from_networkx(network).links.both, np.arange(1, 20)
    for hidden in ([3], range(2, 20, 2)):  # Fewer than a node's neighbours, and more.
        unseen = Adjacency.from_pairs(np.zeros(len(hidden), int), np.array(hidden), 20)
        seen = nx.restricted_view(network, [], list(network.edges(hidden)))
        pairs, viewer = [(0, node) for node in target], np.zeros(19, int)
        expected = nl.pair_scores(nl.Graph.from_networkx(seen), pairs, OVERLAPS)
        for name, scores in overlaps_without(both, unseen, viewer, target).items():
            assert scores == pytest.approx(expected[name].to_numpy())
        visible = np.setdiff1d(target, hidden)
        degrees = degrees_without(both, unseen, 0 * visible, visible)
        assert degrees.tolist() == [seen.degree(node) for node in visible]
