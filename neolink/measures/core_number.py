"""Core number: the largest k for which a node lies in the k-core.

The k-core is what remains when nodes of a degree below k are removed, again and again. In a
directed graph the degree is in plus out. The cores are peeled one k at a time, from a queue: that
reads each link once, and needs no sorting by degree.
"""

import numpy as np
import pandas as pd

from neolink.graph import Graph, links_of
from neolink.graph.links import Links
from neolink.measures.degree import node_degrees
from neolink.measures.measure_series import measure_series
from neolink.runtime.kernels import kernel


def core_number(graph: Graph) -> pd.Series:
    """The largest k for which the node is in a subgraph where every `degree` is k or more."""
    return measure_series(graph, "core_number", core_numbers(links_of(graph)))


def core_numbers(links: Links) -> np.ndarray:
    """`core_number` by node number."""
    directions = (links.out, links.into) if links.directed else (links.both,)
    # Unsigned indices spare numba a test for negative ones.
    rows = tuple((each.indptr.view(np.uint64), each.indices.view(np.uint32)) for each in directions)
    return _peel(rows, node_degrees(links).astype(np.int32))


@kernel
def _peel(rows: tuple[tuple[np.ndarray, ...], ...], degrees: np.ndarray) -> np.ndarray:
    """Remove the nodes of degree 0, then those of degree 1 or less, and so on."""
    n = len(degrees)
    core, left, queue = np.empty(n, np.int64), np.empty(n, np.uint32), np.empty(n + 1, np.uint32)
    for node in range(n):
        left[node] = node
    n_left, k = n, 0
    while n_left:
        queued = kept = done = 0
        # Here and below a node is listed without a branch: one that does not count is overwritten.
        for node in left[:n_left]:
            queue[queued] = left[kept] = node
            queued += degrees[node] == k
            kept += degrees[node] > k
        while done < queued:
            node = queue[done]
            core[node] = k
            done += 1
            for indptr, indices in rows:
                for entry in range(indptr[node], indptr[node + 1]):
                    neighbor = indices[entry]
                    degrees[neighbor] = remaining = degrees[neighbor] - 1
                    queue[np.uint64(queued)] = neighbor
                    queued += remaining == k
        n_left, k = kept, k + 1
    return core
