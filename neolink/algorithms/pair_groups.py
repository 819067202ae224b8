"""Running a kernel over pairs grouped by one end, the anchor, so that work on it is done once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neolink.parallel import Runner, kernel, split_by_work

_LEAST_CHUNK_WORK = 1e6
_MOST_CHUNK_WORK = 1.5e7
_CHUNKS = 8
_WORK_PER_PAIR = 20


class Groups(NamedTuple):
    """The other ends of an anchor's pairs are `others[indptr[anchor]:indptr[anchor + 1]]`."""

    indptr: np.ndarray
    others: np.ndarray


def split_nodes(nodes: np.ndarray, work: np.ndarray) -> list[np.ndarray]:
    """Chunks that are short enough for a progress bar, and enough for small jobs to use threads."""
    return split_by_work(
        nodes, work, np.clip(work.sum() / _CHUNKS, _LEAST_CHUNK_WORK, _MOST_CHUNK_WORK)
    )


def map_pairs(
    function: Callable[..., np.ndarray],
    shared: tuple[Any, ...],
    pairs: tuple[np.ndarray, np.ndarray],
    priority: np.ndarray | None,
    anchor_work: np.ndarray,
    other_work: np.ndarray,
    runner: Runner,
    label: str,
) -> np.ndarray:
    """Run `function(*shared, groups, anchors)` on ranges of anchors. It gives one column for each
    of their pairs, and the columns come back in the order of `pairs`.

    The anchor is the end of higher `priority`, whichever way round a pair is given, or else the
    first. The works are by node: once for an anchor, and for each pair at its other end.
    """
    first, second = (np.require(end, np.int32, ["C", "W"]) for end in pairs)
    order = np.zeros(0, np.int64) if priority is None else priority
    groups, place, work = _group(first, second, order, other_work.astype(np.int64, copy=False))
    work = np.where(work > 0, work + anchor_work, 0)
    anchors = np.arange(len(work), dtype=np.int32)
    parts = runner.map(function, (*shared, groups), split_nodes(anchors, work), label)
    return np.concatenate(list(parts), axis=-1).take(place, axis=-1)


@kernel
def _group(
    first: np.ndarray, second: np.ndarray, priority: np.ndarray, other_work: np.ndarray
) -> tuple[Groups, np.ndarray, np.ndarray]:
    """A counting sort: the groups, each pair's place in them, and each anchor's work."""
    n = len(other_work)
    indptr, work = np.zeros(n + 2, np.int64), np.zeros(n, np.int64)
    others, place = np.empty(len(first), np.int32), np.empty(len(first), np.int64)
    for pair in range(len(first)):
        anchor = first[pair]
        if len(priority):
            low, high = min(anchor, second[pair]), max(anchor, second[pair])
            anchor = low if priority[low] > priority[high] else high
        place[pair] = anchor
        indptr[anchor + 2] += 1
        work[anchor] += other_work[first[pair] ^ second[pair] ^ anchor] + _WORK_PER_PAIR
    for node in range(n):
        indptr[node + 2] += indptr[node + 1]
    for pair in range(len(first)):
        anchor = place[pair]
        place[pair] = indptr[anchor + 1]
        others[place[pair]] = first[pair] ^ second[pair] ^ anchor
        indptr[anchor + 1] += 1
    return Groups(indptr[:-1], others), place, work
