"""Scores that are sums over walks from a source, spread into dense arrays inside kernels."""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency
from neolink.runtime import simd
from neolink.runtime.kernels import inlined

UNBOUNDED = 1 << 62
_BUCKETS = 256
_BUCKET_SHIFT = 50  # A float's exponent and two more bits: four buckets to each doubling.
_SCANNED_PER_VISIT = 2  # Scanning this many nodes costs about as much as noting one visit.
EVERYWHERE = -1


class Walk(NamedTuple):
    """score(u, v) = `end[v]` times the sum over walks from u to v of `start[u]`, times `through`
    of each inner node, times each link's strength, times `steps[length - 1]`.
    """

    adjacency: Adjacency
    steps: np.ndarray
    start: np.ndarray
    through: np.ndarray
    end: np.ndarray = np.zeros(0)  # empty for all ones
    strengths: np.ndarray = np.zeros(0)  # like `adjacency.indices`, or empty for all ones
    over_union: bool = False  # Jaccard: divide by the number of neighbours of either end
    visits: int = UNBOUNDED  # A step past the first follows only this many links, heaviest first.


class Trail(NamedTuple):
    """The arrays that one source after another spreads into."""

    total: np.ndarray  # by node: the score so far
    reached: np.ndarray  # where `total` is not 0, with repeats
    mass: np.ndarray  # by node: what arrives in this step
    frontiers: tuple[np.ndarray, np.ndarray]  # this step's nodes, and the next's
    shares: np.ndarray  # by place in the frontier: what leaves along each link
    buckets: np.ndarray

    @classmethod
    def of(cls, n: int, total: np.ndarray) -> "Trail":
        reached, frontier, following = np.empty((3, n + 1), np.int32)
        buckets = np.empty(_BUCKETS, np.int64)
        return cls(total, reached, np.zeros(n), (frontier, following), np.empty(n), buckets)


@inlined
def sum_from(walk: Walk, source: int, trail: Trail) -> int:
    """Sum the walks from `source` into `total`.

    Returns the number of places `reached`, or `EVERYWHERE` if they were too many to list.
    """
    total, reached, mass, (frontier, following), shares, buckets = trail
    frontier[0], shares[0] = source, walk.start[source]
    size, count = 1, 0
    last = len(walk.steps) - 1
    for step, factor in enumerate(walk.steps):
        visits = UNBOUNDED
        if step > 0 and walk.visits < len(walk.adjacency.indices):
            visits = _prune(walk, frontier[:size], shares[:size], buckets)
        if step == last:
            return _arrive(walk, frontier[:size], shares, factor, visits, total, reached, count)
        if step == 0 and factor == 0 and len(walk.strengths) == 0:  # The usual start, made short.
            size = _first_step(walk, source, frontier, shares)
            continue
        size = _push(walk, frontier[:size], shares, visits, mass, following)
        frontier, following = following, frontier
        for place in range(size):
            node = np.uint32(frontier[place])
            shares[place] = mass[node] * walk.through[node]
            gain = factor * mass[node]
            mass[node] = 0
            if gain > 0:
                reached[count] = node
                count += total[node] == 0
                total[node] += gain
    return count


@inlined
def _first_step(walk: Walk, source: int, frontier: np.ndarray, shares: np.ndarray) -> int:
    indptr, indices = walk.adjacency
    first, degree = np.uint64(indptr[source]), indptr[source + 1] - indptr[source]
    share = walk.start[source]
    for place in range(np.uint64(degree)):
        frontier[place] = node = np.uint32(indices[first + place])
        shares[place] = share * walk.through[node]
        simd.prefetch(indices, indptr[node])
    return degree


@inlined
def _push(
    walk: Walk,
    frontier: np.ndarray,
    shares: np.ndarray,
    visits: int,
    sums: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add each frontier node's share to its neighbours' `sums`, and list those in `touched`."""
    indptr, indices = walk.adjacency
    # Unsigned indices spare numba's test for negative ones, and the loops have no branch.
    end = np.uint64(0)
    for place, node in enumerate(frontier):
        share = shares[place]
        if share == 0:
            continue
        degree = min(indptr[node + 1] - indptr[node], visits)
        visits -= degree
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node] + degree)):
            other = np.uint32(indices[entry])
            gain = share * walk.strengths[entry] if len(walk.strengths) else share
            touched[end] = other
            end += np.uint64((sums[other] == 0) & (gain > 0))
            sums[other] += gain
    return np.int64(end)  # type: ignore[return-value]


@inlined
def _arrive(
    walk: Walk,
    frontier: np.ndarray,
    shares: np.ndarray,
    factor: float,
    visits: int,
    total: np.ndarray,
    reached: np.ndarray,
    count: int,
) -> int:
    """The last step, which is most of the work. A long one does not list where it arrives."""
    indptr, indices = walk.adjacency
    ahead = 0
    for place, node in enumerate(frontier):
        ahead += (indptr[np.uint32(node + 1)] - indptr[np.uint32(node)]) * (shares[place] != 0)
    listing = count + min(ahead, visits) <= len(walk.start) // _SCANNED_PER_VISIT
    end = np.uint64(count)
    for place, node in enumerate(frontier):
        share, first = shares[place] * factor, indptr[np.uint32(node)]
        if share == 0:
            continue
        degree = min(indptr[np.uint32(node + 1)] - first, visits)
        visits -= degree
        entries = range(np.uint64(first), np.uint64(first + degree))
        if len(walk.strengths):
            for entry in entries:
                reached[end] = other = np.uint32(indices[entry])
                end += np.uint64(listing & (total[other] == 0))
                total[other] += share * walk.strengths[entry]
        elif listing:
            for entry in entries:
                reached[end] = other = np.uint32(indices[entry])
                end += np.uint64(total[other] == 0)
                total[other] += share
        else:
            for entry in entries:
                total[np.uint32(indices[entry])] += share
    return int(np.int64(end)) if listing else EVERYWHERE


@inlined
def _prune(walk: Walk, frontier: np.ndarray, shares: np.ndarray, work: np.ndarray) -> int:
    """Zero the smallest shares until about `walk.visits` links are left to follow.

    Returns a hard limit for the step, which only hubs and ties meet.
    """
    indptr = walk.adjacency.indptr
    levels = shares.view(np.int64)  # Positive floats sort as their bits do.
    top = 0
    for level in levels:
        top = max(top, level >> _BUCKET_SHIFT)
    work[:] = 0
    for place, node in enumerate(frontier):
        bucket = min(top - (levels[place] >> _BUCKET_SHIFT), _BUCKETS - 1)
        work[bucket] += indptr[node + 1] - indptr[node]
    kept = 0
    for bucket in range(_BUCKETS):
        kept += work[bucket]
        if kept > walk.visits:
            lowest = top - bucket + (kept > 2 * walk.visits and kept > work[bucket])
            for place in range(len(frontier)):
                if levels[place] >> _BUCKET_SHIFT < lowest:
                    shares[place] = 0
            return 2 * walk.visits
    return UNBOUNDED
