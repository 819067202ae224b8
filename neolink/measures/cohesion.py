"""How tightly knit a node's surroundings are: its clustering coefficient and its core number."""

import numpy as np

from neolink.graph.links import Adjacency, Links
from neolink.measures.degree import degree
from neolink.runtime.kernels import inlined, kernel
from neolink.runtime.runner import Runner, split_by_work

_LOOKUPS_PER_CHUNK = 1e7
_BLOCK = 4  # Rows are read in blocks, so that the processor foresees where most of them end.


def clustering(links: Links, runner: Runner) -> np.ndarray:
    """The share of a node's pairs of neighbours that are linked, in any direction."""
    if links.bipartite:
        return np.zeros(links.n)
    degrees = links.both.degrees
    rows = _point_at_hubs(*_unsigned(links.both), degrees)
    lengths = rows[2]
    # Taking rows of one length together spares more mispredicted ends.
    nodes = np.argsort(np.minimum(lengths, 32).astype(np.uint8), kind="stable")
    nodes = nodes[np.count_nonzero(lengths < 2) :].astype(np.uint32)
    lookups = (lengths.take(nodes) + _BLOCK) ** 2  # roughly, as neighbours' rows are alike
    per_chunk = max(min(lookups.sum() / 4, _LOOKUPS_PER_CHUNK), 20 * links.n, 1e6)
    chunks = split_by_work(nodes, lookups, per_chunk)
    triangles = sum(runner.map(_count_triangles, rows, chunks, "Clustering"))
    return 2 * triangles / np.maximum(degrees * (degrees - 1), 1)


def core_number(links: Links) -> np.ndarray:
    """The largest k that puts the node in a subgraph of degrees (in plus out) k or more."""
    sides = _unsigned(links.out), _unsigned(links.into)
    return _peel(*sides, links.directed, degree(links).astype(np.int32))


def _unsigned(rows: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """Unsigned indices spare numba a test for negative ones."""
    return rows.indptr.view(np.uint64), rows.indices.view(np.uint32)


@kernel
def _point_at_hubs(
    indptr: np.ndarray, indices: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each link in the row of its end of lower degree, so that no row is long.

    Returns the rows' starts, entries and lengths. Numbers from n up fill a row's last block.
    """
    n, block = len(degrees), np.uint64(_BLOCK)
    starts, lengths = np.zeros(n + 1, np.uint64), np.empty(n, np.int64)
    higher, end = np.empty(len(indices) // 2 + _BLOCK * n, np.uint32), np.uint64(0)
    for node in range(n):
        own = degrees[node] << 32 | node
        for entry in range(indptr[node], indptr[node + 1]):
            higher[end] = other = indices[entry]
            end += np.uint64((degrees[other] << 32 | other) > own)
        for filler in range(_BLOCK - 1):
            higher[end + np.uint64(filler)] = n + filler
        lengths[node] = end - starts[node]
        starts[node + 1] = end = (end + block - np.uint64(1)) // block * block
    return starts, higher[: np.int64(end)], lengths


@kernel
def _count_triangles(
    indptr: np.ndarray, indices: np.ndarray, lengths: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Each node's number of the triangles whose corner of lowest degree is among `nodes`."""
    n, one = len(lengths), np.uint64(1)
    triangles, is_neighbor = np.zeros(n + _BLOCK, np.int64), np.zeros(n + _BLOCK, np.uint8)
    for node in nodes:
        row = range(indptr[node], indptr[node] + np.uint64(lengths[node]))
        for entry in row:
            is_neighbor[indices[entry]] = 1
        for entry in row:
            second = indices[entry]
            found = 0
            for block in range(indptr[second], indptr[second + one], np.uint64(_BLOCK)):
                for place in range(_BLOCK):
                    third = indices[block + np.uint64(place)]
                    closes = int(is_neighbor[third])  # Adding zeros beats a branch.
                    triangles[third] += closes
                    found += closes
            triangles[second] += found
            triangles[node] += found
        for entry in row:
            is_neighbor[indices[entry]] = 0
    return triangles[:n]


@kernel
def _peel(
    out: tuple[np.ndarray, np.ndarray],
    into: tuple[np.ndarray, np.ndarray],
    directed: bool,
    degrees: np.ndarray,
) -> np.ndarray:
    """Remove the nodes of degree 0, then of degree 1 or less, and so on."""
    n = len(degrees)
    core = np.empty(n, np.int64)
    left, queue = np.empty(n, np.uint32), np.empty(n + 1, np.uint32)
    for node in range(n):
        left[node] = node
    n_left, level = n, 0
    while n_left:
        queued = kept = 0
        for place in range(n_left):
            node = left[place]
            queue[np.uint64(queued)] = left[np.uint64(kept)] = node
            queued += degrees[node] == level
            kept += degrees[node] > level
        done = 0
        while done < queued:
            node = queue[done]
            core[node] = level
            done += 1
            queued = _leave(out, node, level, degrees, queue, queued)
            if directed:
                queued = _leave(into, node, level, degrees, queue, queued)
        n_left, level = kept, level + 1
    return core


@inlined
def _leave(
    rows: tuple[np.ndarray, np.ndarray],
    node: int,
    level: int,
    degrees: np.ndarray,
    queue: np.ndarray,
    queued: int,
) -> int:
    """Take a link from each neighbour, and queue those that fall to `level`."""
    indptr, indices = rows
    for entry in range(indptr[node], indptr[np.uint64(node + 1)]):
        neighbor = indices[entry]
        remaining = degrees[neighbor] - 1
        degrees[neighbor], queue[np.uint64(queued)] = remaining, neighbor
        queued += remaining == level
    return queued
