"""Scores that are sums over the walks from a source, spread one step at a time inside kernels.

    score(u, v) = start[u] end[v] Σ steps[l - 1] (A T A T ... A)[u, v]

The term for length l has l factors A, the links' strengths, and T is the diagonal matrix of
`through`. Common neighbours, Adamic-Adar, Katz, rooted PageRank and RP3β all have this form. Only
one source's row exists at a time, since the matrix products would be nearly dense.

Each step may have an A and a T of its own. These layers then lie one below the other, and share
their columns, so that a walk needs no more room than on one matrix.
"""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency
from neolink.runtime import simd
from neolink.runtime.kernels import inlined

UNBOUNDED = 1 << 62
_HEAD_START = 1e6
_BUCKETS = 256
_BUCKET_SHIFT = 50  # A float's exponent and two more bits: four buckets to each doubling.


class Walk(NamedTuple):
    """The factors of one such score."""

    adjacency: Adjacency
    steps: np.ndarray
    start: np.ndarray
    through: np.ndarray
    end: np.ndarray = np.zeros(0)  # empty for all ones
    strengths: np.ndarray = np.zeros(0)  # like `adjacency.indices`, or empty for all ones
    over_union: bool = False  # Jaccard: divide by the number of neighbours of either end
    visits: int = UNBOUNDED  # A step past the first follows only this many links, heaviest first.
    work: np.ndarray = np.zeros(0)  # `walk_work` without that limit, if it is known already
    layers: np.ndarray = np.zeros(0, np.int64)  # each step's first row, if any; then give `work`
    head_start: int = -1  # the first row of a layer H: the score becomes ln(1 + 10^6 H + score)


class Scratch(NamedTuple):
    """The arrays that one source after another spreads into. One thread may use them at a time."""

    total: np.ndarray  # by node: the sum so far
    reached: np.ndarray  # the nodes whose `total` is not 0
    mass: np.ndarray  # by node: what arrives in this step
    frontiers: tuple[np.ndarray, np.ndarray]  # this step's nodes, and the next's
    shares: np.ndarray  # by place in the frontier: what leaves along each link
    gathered: np.ndarray  # by place in `reached`: the score
    buckets: np.ndarray  # for `_prune`: the links that leave, by the size of their share

    @classmethod
    def of(cls, n: int) -> "Scratch":
        reached, frontier, following = np.empty((3, n + 1), np.int32)
        (total, mass), (shares, gathered) = np.zeros((2, n)), np.empty((2, n))
        buckets = np.empty(_BUCKETS, np.int64)
        return cls(total, reached, mass, (frontier, following), shares, gathered, buckets)


def walk_work(walk: Walk) -> np.ndarray:
    """For each source, an upper bound on the links that its walk follows."""
    work, degrees = walk.work, walk.adjacency.degrees[: len(walk.start)].astype(np.float64)
    if len(work) == 0:
        matrix, paths, work = walk.adjacency.matrix(), degrees, degrees
        for _ in walk.steps[1:]:
            paths = np.minimum(matrix @ paths, matrix.nnz)
            work = work + paths
    return np.minimum(work, degrees + 2.0 * walk.visits * (len(walk.steps) - 1))


@inlined
def sum_from(walk: Walk, source: int, scratch: Scratch) -> int:
    """Sum the walks from `source` into `total`. Returns the number of nodes `reached`.

    The caller passes the sums through `finish_scores`, and sets `total` back to 0.
    """
    total, reached, mass, (frontier, following), shares, _, buckets = scratch
    frontier[0], shares[0] = source, walk.start[source]
    size, count = 1, 0
    if walk.head_start >= 0:
        rows = walk.adjacency.indptr[walk.head_start :]
        count = _push(walk, rows, frontier[:1], shares, _HEAD_START, UNBOUNDED, total, reached, 0)
    rows = walk.adjacency.indptr[_first_row(walk, 0) :]
    for step, factor in enumerate(walk.steps):
        visits = UNBOUNDED
        if step > 0 and walk.visits < len(walk.adjacency.indices):
            visits = _prune(walk, rows, frontier[:size], shares[:size], buckets)
        if step == len(walk.steps) - 1:
            return _push(walk, rows, frontier[:size], shares, factor, visits, total, reached, count)
        size = _push(walk, rows, frontier[:size], shares, 1.0, visits, mass, following, 0)
        frontier, following = following, frontier
        first = _first_row(walk, step + 1)
        rows, through = walk.adjacency.indptr[first:], walk.through[first:]
        for place in range(size):
            node = np.uint32(frontier[place])
            simd.prefetch(walk.adjacency.indices, rows[node])
            shares[place] = mass[node] * through[node]
            gain = factor * mass[node]
            mass[node] = 0
            if gain != 0:
                reached[count] = node
                count += total[node] == 0
                total[node] += gain
    return count


@inlined
def finish_scores(walk: Walk, source: int, targets: np.ndarray, sums: np.ndarray) -> None:
    """Turn sums of walks into scores, by the factors that depend on their targets."""
    indptr = walk.adjacency.indptr
    if walk.over_union:
        for place, target in enumerate(targets):
            degrees = indptr[source + 1] - indptr[source] + indptr[target + 1] - indptr[target]
            sums[place] /= max(degrees - sums[place], 1.0)
    if len(walk.end):
        for place, target in enumerate(targets):
            sums[place] *= walk.end[target]
    if walk.head_start >= 0:
        for place in range(len(targets)):
            sums[place] = np.log1p(sums[place])


@inlined
def _first_row(walk: Walk, step: int) -> int:
    return walk.layers[step] if len(walk.layers) else 0


@inlined
def _push(
    walk: Walk,
    indptr: np.ndarray,
    frontier: np.ndarray,
    shares: np.ndarray,
    factor: float,
    visits: int,
    sums: np.ndarray,
    touched: np.ndarray,
    count: int,
) -> int:
    """Add `factor` times each frontier node's share to its neighbours' `sums`.

    Those that were 0 join the `count` nodes in `touched`. Returns the new count.
    """
    indices = walk.adjacency.indices
    # Unsigned indices spare numba's test for negative ones, and the inner loops have no branch.
    end = np.uint64(count)
    for place, node in enumerate(frontier):
        share = shares[place] * factor
        if share == 0:
            continue
        degree = min(indptr[node + 1] - indptr[node], visits)
        visits -= degree
        entries = range(np.uint64(indptr[node]), np.uint64(indptr[node] + degree))
        if len(walk.strengths):
            for entry in entries:
                touched[end] = other = np.uint32(indices[entry])
                gain = share * walk.strengths[entry]
                end += np.uint64((sums[other] == 0) & (gain != 0))
                sums[other] += gain
        else:
            for entry in entries:
                touched[end] = other = np.uint32(indices[entry])
                end += np.uint64(sums[other] == 0)
                sums[other] += share
    return np.int64(end)  # type: ignore[return-value]


@inlined
def _prune(
    walk: Walk, indptr: np.ndarray, frontier: np.ndarray, shares: np.ndarray, work: np.ndarray
) -> int:
    """Zero the smallest shares until about `walk.visits` links are left to follow.

    Returns a hard limit for the step, which only hubs and ties meet.
    """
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
