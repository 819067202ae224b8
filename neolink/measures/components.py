"""Connected components: the groups of nodes that paths join.

Strong ones come from scipy. Weak ones come from union-find, because on ten million links scipy's
search takes over ten times as long.
"""

import numpy as np

from neolink.graph.links import Links
from neolink.measures.group_numbers import number_by_size
from neolink.runtime.kernels import kernel


def components(links: Links, strong: bool = False) -> np.ndarray:
    """Each node's component. With `strong`, paths must follow the links' direction."""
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
