"""Small generated graphs whose missing links are known."""

import networkx as nx
import numpy as np
import pandas as pd

import neolink as nl


def frame(rows, *columns):
    return pd.DataFrame(list(rows), columns=["source", "target", *columns])


def graph_of(rows, *columns, **options):
    return nl.Graph.from_edges(frame(rows, *columns), **options)


def social(n=300, seed=0):
    return frame(nx.powerlaw_cluster_graph(n, 4, 0.8, seed=seed).edges)


def within_groups(group, per_node, rng):
    """Random pairs inside groups that are too large for shared neighbours to give them away."""
    members = [np.flatnonzero(group == number) for number in range(group.max() + 1)]
    source = np.repeat(np.arange(len(group)), per_node)
    target = [rng.choice(members[number]) for number in group[source]]
    return frame(
        {tuple(sorted(pair)) for pair in zip(source, target, strict=True) if pair[0] != pair[1]}
    )


def pairs_of(table):
    return list(zip(table.source, table.target, strict=True))


def recall(suggestions, hidden):
    return len(set(pairs_of(suggestions)) & set(pairs_of(hidden))) / len(hidden)
