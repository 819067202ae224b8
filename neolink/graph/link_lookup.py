"""Whether pairs are links, by binary search: nothing as large as the graph is allocated."""

import numpy as np

from neolink.graph.links import Adjacency
from neolink.runtime.kernels import inlined, kernel


def are_linked(source: np.ndarray, target: np.ndarray, rows: Adjacency) -> np.ndarray:
    """Whether each target is in its source's row."""
    source, target = (np.require(end, np.int32, ["C", "W"]) for end in (source, target))
    return _are_linked(source, target, rows)


@inlined
def is_linked(source: int, target: int, rows: Adjacency) -> bool:
    first, length = rows.indptr[source], rows.indptr[source + 1] - rows.indptr[source]
    while length > 1:
        half = length // 2
        first += half * (rows.indices[np.uint64(first + half)] <= target)
        length -= half
    return length == 1 and rows.indices[first] == target


@kernel
def _are_linked(source: np.ndarray, target: np.ndarray, rows: Adjacency) -> np.ndarray:
    found = np.empty(len(source), np.bool_)
    for pair in range(len(source)):
        found[pair] = is_linked(source[pair], target[pair], rows)
    return found
