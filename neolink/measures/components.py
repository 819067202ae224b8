"""Connected components, and the numbering of groups of nodes."""

import numpy as np

from neolink.graph.links import Links
from neolink.runtime.kernels import kernel


def components(links: Links, strong: bool = False) -> np.ndarray:
    """Each node's component. With `strong`, paths must follow the links' direction."""
    if strong and links.directed:
        from scipy.sparse.csgraph import connected_components

        return number_by_size(connected_components(links.out.matrix(), connection="strong")[1])
    ends = links.source.view(np.uint32), links.target.view(np.uint32)
    return number_by_size(_join(*ends, np.arange(links.n, dtype=np.uint32)))


def number_by_size(group: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, largest first; among equals, the one with the first node first."""
    met, sizes = _number_as_met(group.astype(np.uint32, copy=False), int(group.max(initial=0)) + 1)
    number = np.empty(len(sizes), np.int64)
    number[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    return number.take(met)


@kernel
def _number_as_met(group: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's group, numbered in the order of their first nodes; and the groups' sizes."""
    numbers, sizes = np.zeros(limit, np.int64), np.zeros(limit, np.int64)  # numbers: from 1
    met, count = np.empty(len(group), np.int64), 0
    for node in range(len(group)):
        if numbers[group[node]] == 0:
            numbers[group[node]] = count = count + 1
        met[node] = numbers[group[node]] - 1
        sizes[np.uint64(met[node])] += 1
    return met, sizes[:count]


@kernel
def _join(source: np.ndarray, target: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Each node's lowest connected node, by Rem's union-find: a parent is never above its child."""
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
