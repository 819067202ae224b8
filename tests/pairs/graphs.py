"""Small graphs for the tests of pair scores."""

import networkx as nx
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st

import neolink as nl
from neolink.pairs import SCORES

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
