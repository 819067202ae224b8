"""The local clustering coefficient: the share of a node's pairs of neighbours that are linked.

    clustering[v] = triangles through v / (degree(v) * (degree(v) - 1) / 2)

Directions and weights are ignored. Each triangle is found once, from its corner of lowest degree,
so a hub's neighbours are never compared in pairs.
"""

from typing import Any

import numpy as np
import pandas as pd

from neolink.graph import Graph, links_of
from neolink.graph.links import Adjacency, Links, pair_ids
from neolink.measures.measure_series import measure_series
from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner, split_by_work

_LOOKUPS_PER_CHUNK = 1e7


def clustering(
    graph: Graph, *, n_jobs: int | None = None, progress: bool = False, client: Any = None
) -> pd.Series:
    """The share of a node's pairs of neighbours that are linked, in any direction."""
    values = clustering_coefficients(links_of(graph), Runner(n_jobs, progress, client))
    return measure_series(graph, "clustering", values)


def clustering_coefficients(links: Links, runner: Runner) -> np.ndarray:
    """`clustering` by node number."""
    if links.bipartite:
        return np.zeros(links.n)
    degrees = links.both.degrees
    indptr, indices = _orient_by_degree(links.both)
    lookups = np.diff(indptr) ** 2.0  # roughly, as neighbours' rows are about as long
    # Each chunk also fills and returns arrays over all the nodes, which its lookups must outweigh.
    chunks = split_by_work(np.arange(links.n), lookups, max(_LOOKUPS_PER_CHUNK, 20 * links.n))
    triangles = sum(runner.map(_count_triangles, (indptr, indices), chunks, "Clustering"))
    return 2 * triangles / np.maximum(degrees * (degrees - 1), 1)


def _orient_by_degree(both: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """Compressed rows that hold each link only at its end of lower (degree, number).

    They are unsigned, which spares numba a test for negative indices.
    """
    rank = pair_ids(both.degrees, np.arange(len(both.degrees)))
    kept = np.flatnonzero(rank.take(both.indices) > rank.repeat(both.degrees))
    return np.searchsorted(kept, both.indptr).astype(np.uint64), both.indices[kept].view(np.uint32)


@kernel
def _count_triangles(indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Each node's number of the triangles whose corner of lowest degree is among `nodes`."""
    n = len(indptr) - 1
    triangles, is_neighbor = np.zeros(n, np.int64), np.zeros(n, np.uint8)
    for node in nodes:
        row = range(indptr[node], indptr[node + 1])
        for entry in row:
            is_neighbor[indices[entry]] = 1
        for entry in row:
            second, found = indices[entry], 0
            for onward in range(indptr[second], indptr[second + 1]):
                third = indices[onward]
                closes = int(is_neighbor[third])  # Adding zeros beats a branch.
                triangles[third] += closes
                found += closes
            triangles[second] += found
            triangles[node] += found
        for entry in row:
            is_neighbor[indices[entry]] = 0
    return triangles
