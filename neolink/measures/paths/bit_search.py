"""Hop distances from 512 sources in one pass: each node holds one bit for each source.

    seen[v] at the next level = seen[v] | the union of seen[u] over links u -> v

The bits that a node gains at level d are the sources at distance d. This is the multi-source
breadth-first search of Then et al., "The More the Merrier" (2014). A level pushes from the nodes
that changed, or pulls into those that still miss a source, whichever reads fewer links.
"""

import numpy as np

from neolink.measures.paths.search_order import Rows
from neolink.runtime import simd
from neolink.runtime.kernels import kernel_using

_PULLS_BETWEEN_CHECKS = 8


def sum_hops(out: Rows, into: Rows, sources: np.ndarray, by_source: bool) -> tuple[np.ndarray, int]:
    """The paths' count, total length and total 1 / length, for each target or each source.

    Also returns the number of links and nodes visited.
    """
    n, lanes = len(out.indptr) - 1, np.arange(len(sources), dtype=np.uint64)
    seen, arriving, moving = simd.bit_rows(n), simd.bit_rows(n), simd.bit_rows(1)
    seen[sources, lanes // 64] = arriving[sources, lanes // 64] = np.uint64(1) << lanes % 64
    moving[0] = np.bitwise_or.reduce(seen[sources])
    sums = np.zeros((len(sources) if by_source else n, 3))
    active, waiting = np.empty(n, np.uint32), np.arange(n, dtype=np.uint32)
    active[: len(sources)] = sources
    tables = seen, arriving, moving, active, waiting
    return sums, _search(*out[:2], *into[:2], *tables, len(sources), sums, by_source)


@kernel_using(simd)
def _search(
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
    in_indptr: np.ndarray,
    in_indices: np.ndarray,
    seen: np.ndarray,  # the sources that have reached each node
    arriving: np.ndarray,  # the same, one level later
    moving: np.ndarray,  # the sources whose search has not ended
    active: np.ndarray,  # the nodes that the last level changed
    waiting: np.ndarray,  # the nodes that may still miss a moving source
    n_active: int,
    sums: np.ndarray,
    by_source: bool,
) -> int:
    touched, is_touched = np.empty(len(seen) + 1, np.uint32), np.zeros(len(seen), np.uint8)
    arrivals = np.zeros(simd.BIT_LANES, np.uint32)
    n_waiting, pull_work = len(seen), len(in_indices) + len(seen)
    level = work = 0
    while n_active:
        level += 1
        push_work = 0
        for node in active[:n_active]:
            push_work += int(np.int64(out_indptr[node + 1] - out_indptr[node]))
        if 3 * push_work < pull_work:
            work += push_work
            senders = active[:n_active]
            n_touched = _push(out_indptr, out_indices, seen, arriving, senders, touched, is_touched)
            changed = touched[:n_touched]
        else:
            n_waiting, pull_work = _pull(
                in_indptr, in_indices, seen, arriving, moving, waiting[:n_waiting]
            )
            work += pull_work
            changed = waiting[:n_waiting]
        work += 4 * len(changed)
        n_active, inverse, moved = 0, 1 / level, simd.repeat(np.uint64(0))
        for node in changed:
            is_touched[node] = 0
            new = simd.without(simd.load(arriving, node), simd.load(seen, node))
            count = simd.count_bits(new)
            if by_source:
                _tally_lanes(arriving, seen, node, arrivals)
            else:
                sums[node, 0] += count
                sums[node, 1] += count * level
                sums[node, 2] += count * inverse
            simd.store(seen, node, simd.load(arriving, node))
            moved = simd.union(moved, new)
            active[n_active] = node
            n_active += count > 0
        simd.store(moving, 0, moved)
        if by_source:
            for lane in range(len(sums)):
                sums[lane, 0] += arrivals[lane]
                sums[lane, 1] += arrivals[lane] * level
                sums[lane, 2] += arrivals[lane] * inverse
                arrivals[lane] = 0
    return work


@kernel_using(simd)
def _push(
    indptr: np.ndarray,
    indices: np.ndarray,
    seen: np.ndarray,
    arriving: np.ndarray,
    active: np.ndarray,
    touched: np.ndarray,
    is_touched: np.ndarray,
) -> int:
    """Returns how many nodes it listed in `touched`."""
    count = 0
    for node in active:
        sent = simd.load(seen, node)
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            simd.store(arriving, neighbor, simd.union(simd.load(arriving, neighbor), sent))
            touched[count] = neighbor
            count += is_touched[neighbor] == 0
            is_touched[neighbor] = 1
    return count


@kernel_using(simd)
def _pull(
    indptr: np.ndarray,
    indices: np.ndarray,
    seen: np.ndarray,
    arriving: np.ndarray,
    moving: np.ndarray,
    waiting: np.ndarray,
) -> tuple[int, int]:
    """Drops the finished nodes from `waiting`. Returns how many are left, and the links read."""
    wanted = simd.load(moving, 0)
    count = work = 0
    for node in waiting:
        bits = simd.load(seen, node)
        if not simd.any_bit(simd.without(wanted, bits)):
            continue
        waiting[count] = node
        count += 1
        entry, end = np.int64(indptr[node]), np.int64(indptr[node + 1])
        while entry + _PULLS_BETWEEN_CHECKS <= end:
            for step in range(_PULLS_BETWEEN_CHECKS):
                bits = simd.union(bits, simd.load(seen, indices[np.uint64(entry + step)]))
            entry += _PULLS_BETWEEN_CHECKS
            if not simd.any_bit(simd.without(wanted, bits)):
                end = entry
        for rest in range(np.uint64(entry), np.uint64(end)):
            bits = simd.union(bits, simd.load(seen, indices[rest]))
        simd.store(arriving, node, bits)
        work += int(end - np.int64(indptr[node]))
    return count, work + count


@kernel_using(simd)
def _tally_lanes(arriving: np.ndarray, seen: np.ndarray, node: int, arrivals: np.ndarray) -> None:
    for word in range(simd.BIT_LANES // 64):
        new = arriving[node, word] & ~seen[node, word]
        if new:
            for bit in range(64):
                arrivals[np.uint64(64 * word + bit)] += new >> np.uint64(bit) & np.uint64(1)
