"""Brandes' dependencies over hop counts, for 32 sources in one pass.

For one source, and over the links u -> v that lie on its shortest paths:

    paths[v] = the sum of paths[u]
    dependency[u] = the sum of paths[u] / paths[v] * (mass[v] + dependency[v])

Each source has a lane: one float of each node's row, so that one read of a link serves them all.
It holds first `paths`, and on the way back (mass + dependency) / paths. Bit masks say in which
lanes a link is on a shortest path.
"""

import numpy as np

from neolink.measures.paths.search_order import Rows
from neolink.runtime import simd
from neolink.runtime.kernels import inlined, kernel_using

# Steps are listed a block at a time, so that rows can be fetched from memory some steps ahead.
_BLOCK = 512
_AHEAD = 12
_VISITS_AHEAD = 4
_FROM, _TO, _LANES = range(3)
_DEEPEST_IN_FLOAT32 = 40  # On a grid or a road map the counts would overflow, so give up early.


def hop_dependencies(
    out: Rows,
    sources: np.ndarray,
    shares: np.ndarray,
    mass: np.ndarray,
    scaled: bool,
    real: type = np.float64,
) -> tuple[np.ndarray, int]:
    """For each node, the paths through it: s to t counts shares[s] * mass[t].

    With `scaled`, it counts in proportion to how far along it the node lies. The scores are not
    finite if a path count does not fit the type `real`. Also returns the number of links and nodes
    visited.
    """
    n, lanes = len(mass), np.arange(len(sources), dtype=np.uint32)
    paths, lane_shares = simd.float_rows(n, real), simd.float_rows(1, real)
    paths[sources, lanes], lane_shares[0, lanes] = 1, shares
    # A visit is a node and the lanes that reach it at one level. Most of this is never touched.
    visits = np.empty((n * len(sources) + 1, 2), np.uint32)
    visits[lanes, 0], visits[lanes, 1] = sources, np.uint32(1) << lanes
    level_starts, steps = np.empty(n + 2, np.int64), np.zeros((3, n + _BLOCK + _AHEAD), np.uint32)
    level_starts[:2] = 0, len(sources)
    deepest = _DEEPEST_IN_FLOAT32 if real is np.float32 else n
    depth, work = _count_paths(*out[:2], paths, visits, level_starts, steps, deepest)
    if depth > deepest:
        return np.full(n, np.nan), work
    levels = level_starts[: depth + 1]
    return _carry_back(*out[:2], paths, visits, levels, steps, lane_shares, mass, scaled), work


@kernel_using(simd)
def _count_paths(
    indptr: np.ndarray,
    indices: np.ndarray,
    paths: np.ndarray,
    visits: np.ndarray,
    level_starts: np.ndarray,
    steps: np.ndarray,
    deepest: int,
) -> tuple[int, int]:
    """Fills `paths`, `visits` and `level_starts`. Returns the number of levels, and the work."""
    unseen, arriving = np.empty(len(paths), np.uint32), np.zeros(len(paths), np.uint32)
    unseen[:] = 0xFFFFFFFF
    level = work = 0
    while level_starts[level] < level_starts[level + 1] and level <= deepest:
        first, end = level_starts[level], level_starts[level + 1]
        for visit in range(first, end):
            unseen[visits[visit, 0]] &= ~visits[visit, 1]
        count = end
        while first < end:
            first, n_steps, read = _list_steps(indptr, indices, visits, first, end, unseen, steps)
            for step in range(np.uint64(n_steps)):
                _fetch_ahead(paths, steps, step)
                neighbor, onward = steps[_TO, step], steps[_LANES, step]
                held, sent = simd.load(paths, neighbor), simd.load(paths, steps[_FROM, step])
                simd.store(paths, neighbor, simd.where(onward, simd.add(held, sent), held))
                visits[np.uint64(count), 0] = neighbor
                count += arriving[neighbor] == 0
                arriving[neighbor] |= onward
            work += read + 8 * n_steps
        for visit in range(end, count):
            visits[visit, 1] = arriving[visits[visit, 0]]
            arriving[visits[visit, 0]] = 0
        level += 1
        level_starts[level + 1] = count
    return level, work


@kernel_using(simd)
def _carry_back(
    indptr: np.ndarray,
    indices: np.ndarray,
    paths: np.ndarray,
    visits: np.ndarray,
    level_starts: np.ndarray,
    steps: np.ndarray,
    lane_shares: np.ndarray,
    mass: np.ndarray,
    scaled: bool,
) -> np.ndarray:
    scores = np.zeros(len(paths))
    deeper = np.zeros(len(paths), np.uint32)  # the lanes that reach each node at a later level
    real = paths.dtype.type
    shares, nothing = simd.load(lane_shares, 0), simd.repeat(real(0))
    for level in range(len(level_starts) - 2, 0, -1):
        distance = level if scaled else 1
        first, end = level_starts[level], level_starts[level + 1]
        while first < end:
            stop, n_steps, _ = _list_steps(indptr, indices, visits, first, end, deeper, steps)
            steps[_FROM, n_steps] = len(paths)  # No node has this number, so the last run ends.
            step = np.uint64(0)
            for visit in range(first, stop):
                node, lanes, carried = visits[visit, 0], visits[visit, 1], nothing
                simd.prefetch(paths, visits[min(visit + _VISITS_AHEAD, end - 1), 0])
                while steps[_FROM, step] == node:
                    _fetch_ahead(paths, steps, step)
                    more = simd.add(carried, simd.load(paths, steps[_TO, step]))
                    carried = simd.where(steps[_LANES, step], more, carried)
                    step += np.uint64(1)
                counts = simd.load(paths, node)
                through = simd.multiply(simd.multiply(counts, carried), shares)
                scores[node] += distance * simd.total(simd.where(lanes, through, nothing))
                own = simd.divide(simd.repeat(real(mass[node] / distance)), counts)
                simd.store(paths, node, simd.where(lanes, simd.add(own, carried), counts))
            first = stop
        for visit in range(level_starts[level], level_starts[level + 1]):
            deeper[visits[visit, 0]] |= visits[visit, 1]
    return scores


@inlined
def _list_steps(
    indptr: np.ndarray,
    indices: np.ndarray,
    visits: np.ndarray,
    visit: int,
    end: int,
    open_lanes: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int, int]:
    """List a block of the links from these visits on which a lane is open at the other end.

    Returns the next visit, the number of steps, and the work of reading.
    """
    count, work = np.uint64(0), 0
    while visit < end and count < _BLOCK:
        node, lanes = visits[visit, 0], visits[visit, 1]
        for entry in range(indptr[node], indptr[node + 1]):  # No branch: a miss is overwritten.
            neighbor = indices[entry]
            onward = lanes & open_lanes[neighbor]
            steps[_FROM, count], steps[_TO, count], steps[_LANES, count] = node, neighbor, onward
            count += np.uint64(onward != 0)
        work += int(np.int64(indptr[node + 1] - indptr[node])) + 32
        visit += 1
    return visit, int(np.int64(count)), work


@inlined
def _fetch_ahead(paths: np.ndarray, steps: np.ndarray, step: int | np.uint64) -> None:
    simd.prefetch(paths, steps[_TO, step + np.uint64(_AHEAD)])
