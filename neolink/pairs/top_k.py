"""The best k of many scores, for use inside kernels. Ties go by node number.

Inserting into a sorted list mispredicts a branch or two for each node. So short lists are found
with vectors: the k-th largest of the lanes' maxima is a floor that few scores reach, and each of
those gets its place by counting the ones that beat it.
"""

import numpy as np

from neolink.runtime import simd
from neolink.runtime.kernels import inlined
from neolink.runtime.simd import FLOAT_LANES

SPARE_ROWS = 4
_SCORES, _NODES, _UNSORTED_SCORES, _UNSORTED_NODES = range(SPARE_ROWS)
_LONGEST_COUNTED_LIST = 24
_LONGEST_SORTED_LIST = 64  # Longer lists are kept as heaps.
_ABOVE_ZERO = 5e-324
_NO_NODE = (1 << 31) - 1
_ALL_LANES = np.uint64((1 << FLOAT_LANES) - 1)


@inlined
def take_best(
    table: np.ndarray,
    n_rows: int,
    nodes: np.ndarray,
    spare: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Fill `targets` and `scores`, best first, from the scores above 0 in the table's first rows.

    `nodes` says whose each score is. `spare` has `SPARE_ROWS` rows. Returns the list's length.
    """
    k = len(targets)
    counted, heap = k <= _LONGEST_COUNTED_LIST, k > _LONGEST_SORTED_LIST
    worst = 0 if heap else k - 1
    floor, last, size = _floor(table, n_rows, spare, k), _NO_NODE, 0
    if not counted:
        targets[:], scores[:] = -1, 0.0  # Blanks, which any score above 0 beats.
    for row in range(n_rows):
        lanes = simd.below(simd.load(table, row), simd.repeat(floor)) ^ _ALL_LANES
        while lanes:
            lane = simd.first_lane(lanes)
            lanes &= lanes - np.uint64(1)
            node, score = nodes[np.uint64(row * FLOAT_LANES + lane)], table[row, np.uint64(lane)]
            score = np.inf if np.isnan(score) else score  # Either way, a sum overflowed.
            if _worse(node, score, last, floor):
                continue
            if not counted:
                size = min(size + 1, k)
                if heap:
                    _replace_worst(targets, scores, k, node, score)
                else:
                    _insert(targets, scores, size, node, score)
                if size == k:
                    floor, last = scores[worst], targets[worst]
                continue
            spare[_SCORES, np.uint64(size)], spare[_NODES, np.uint64(size)] = score, node
            size += 1
            if size == FLOAT_LANES:
                size = _keep_best(spare, size, k)
                floor, last = spare[_SCORES, k - 1], int(spare[_NODES, k - 1])
    if heap:
        _sort_heap(targets, scores)
    if not counted:
        return size
    size = _keep_best(spare, size, k)
    for place in range(size):
        targets[place], scores[place] = spare[_NODES, place], spare[_SCORES, place]
    return size


@inlined
def _floor(table: np.ndarray, n_rows: int, spare: np.ndarray, k: int) -> float:
    """A score above 0 that the k-th best reaches, if there are that many."""
    maxima = simd.repeat(_ABOVE_ZERO)
    for row in range(n_rows):
        maxima = simd.maximum(simd.load(table, row), maxima)
    simd.store(spare, _SCORES, maxima)
    among_best = np.uint64(0)
    for lane in range(FLOAT_LANES):
        beaten_by = simd.count_lanes(simd.below(simd.repeat(spare[_SCORES, lane]), maxima))
        among_best |= np.uint64(beaten_by < k) << np.uint64(lane)
    floor = simd.least(simd.where(among_best, maxima, simd.repeat(np.inf)))
    return floor if k <= FLOAT_LANES else _ABOVE_ZERO


@inlined
def _keep_best(held: np.ndarray, size: int, k: int) -> int:
    """Sort the `size` nodes that are held, best first. Returns how many of them to keep."""
    scores, nodes = simd.load(held, _SCORES), simd.load(held, _NODES)
    simd.store(held, _UNSORTED_SCORES, scores)
    simd.store(held, _UNSORTED_NODES, nodes)
    in_use = (np.uint64(1) << np.uint64(size)) - np.uint64(1)
    for lane in range(size):
        score, node = held[_UNSORTED_SCORES, lane], held[_UNSORTED_NODES, lane]
        tie_won = ~simd.below(scores, simd.repeat(score)) & simd.below(nodes, simd.repeat(node))
        better = simd.below(simd.repeat(score), scores) | tie_won
        place = np.uint64(simd.count_lanes(better & in_use))
        held[_SCORES, place], held[_NODES, place] = score, node
    return min(size, k)


@inlined
def _insert(targets: np.ndarray, scores: np.ndarray, size: int, node: int, score: float) -> None:
    """Put a node into a sorted list, in place of its last entry."""
    place, one = np.uint64(size - 1), np.uint64(1)
    while place > 0 and _worse(targets[place - one], scores[place - one], node, score):
        targets[place], scores[place] = targets[place - one], scores[place - one]
        place -= one
    targets[place], scores[place] = node, score


@inlined
def _sort_heap(targets: np.ndarray, scores: np.ndarray) -> None:
    for end in range(len(targets) - 1, 0, -1):
        node, score = targets[end], scores[end]
        targets[end], scores[end] = targets[0], scores[0]
        _replace_worst(targets, scores, end, node, score)


@inlined
def _replace_worst(
    targets: np.ndarray, scores: np.ndarray, size: int, node: int, score: float
) -> None:
    """Put a node into a heap, in place of the worst entry, which is on top."""
    place = 0
    while 2 * place + 1 < size:
        child, other = 2 * place + 1, min(2 * place + 2, size - 1)
        if _worse(targets[other], scores[other], targets[child], scores[child]):
            child = other
        if _worse(node, score, targets[child], scores[child]):
            break
        targets[place], scores[place] = targets[child], scores[child]
        place = child
    targets[place], scores[place] = node, score


@inlined
def _worse(node: int, score: float, rival: int, rival_score: float) -> bool:
    return (score < rival_score) | ((score == rival_score) & (node > rival))
