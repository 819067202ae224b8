"""Connected components: the groups of nodes that paths join.

Strong ones come from scipy. Weak ones come from union-find, because on ten million links scipy's
search takes over ten times as long.
"""

import numpy as np
import pandas as pd

from neolink.graph import Graph, links_of
from neolink.graph.links import Links
from neolink.measures.group_numbers import number_by_size
from neolink.measures.measure_series import measure_series
from neolink.runtime.kernels import kernel


def components(graph: Graph, *, strong: bool = False) -> pd.Series:
    """Each node's connected component, numbered from 0, largest first.

    With `strong`, the nodes of a component reach each other along the links' direction.
    """
    return measure_series(graph, "component", component_numbers(links_of(graph), strong))


def component_numbers(links: Links, strong: bool = False) -> np.ndarray:
    """`components` by node number."""
    if strong and links.directed:
        from scipy.sparse.csgraph import connected_components

        return number_by_size(connected_components(links.out.matrix(), connection="strong")[1])
    return number_by_size(
        _union_find(links.source, links.target, np.arange(links.n, dtype=np.int32))
    )


@kernel
def _union_find(source: np.ndarray, target: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Each node's lowest connected node, by Rem's algorithm: a parent is never above its child."""
    for link in range(len(source)):
        u, v = source[link], target[link]
        while parent[u] != parent[v]:
            if parent[u] < parent[v]:
                u, v = v, u
            above = parent[u]
            parent[u] = parent[v]
            u = above
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent
