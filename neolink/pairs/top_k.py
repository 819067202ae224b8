"""The best k of a stream of scored nodes, for use inside kernels. Ties go by node number.

`targets` and `scores` are one binary heap with its worst entry on top, so a node that cannot make
the list is turned away by a single comparison.
"""

import numpy as np

from neolink.runtime.kernels import inlined


@inlined
def start_heap(targets: np.ndarray, scores: np.ndarray) -> None:
    """Fill the heap with blanks, which only a score above 0 beats."""
    targets[:], scores[:] = -1, 0.0


@inlined
def is_worse(node: int, score: float, rival: int, rival_score: float) -> bool:
    return (score < rival_score) | ((score == rival_score) & (node > rival))


@inlined
def replace_worst(
    targets: np.ndarray, scores: np.ndarray, size: int, node: int, score: float
) -> None:
    """Put a node into the heap's first `size` places, instead of the entry on top."""
    place = 0
    while 2 * place + 1 < size:
        child, other = 2 * place + 1, min(2 * place + 2, size - 1)
        if is_worse(targets[other], scores[other], targets[child], scores[child]):
            child = other
        if is_worse(node, score, targets[child], scores[child]):
            break
        targets[place], scores[place] = targets[child], scores[child]
        place = child
    targets[place], scores[place] = node, score


@inlined
def sort_heap(targets: np.ndarray, scores: np.ndarray) -> int:
    """Turn the heap into a list, best first. Returns its length without the blanks."""
    length = 0
    for end in range(len(targets) - 1, -1, -1):
        length += targets[0] >= 0
        node, score = targets[end], scores[end]
        targets[end], scores[end] = targets[0], scores[0]
        if end > 0:
            replace_worst(targets, scores, end, node, score)
    return length
