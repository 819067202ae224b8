"""Running a kernel over pairs grouped by one end, the anchor, so that work on it is done once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner, split_by_work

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
    """Run `function(*shared, groups, anchors)` on ranges of anchors. It gives one column (or one
    value) for each of their pairs, and the columns come back in the order of `pairs`.

    The anchor is the end of higher `priority`, whichever way round a pair is given, or else the
    first. The works are by node: once for an anchor, and for each pair at its other end.
    """
    first, second = (np.require(end, np.int32, ["C", "W"]) for end in pairs)
    order = np.zeros(0, np.int64) if priority is None else priority
    groups, origins, work = _group(first, second, order, other_work.astype(np.int64, copy=False))
    work = np.where(work > 0, work + anchor_work, 0)
    anchors = np.arange(len(work), dtype=np.int32)
    parts = runner.map(function, (*shared, groups), split_nodes(anchors, work), label)
    columns, done = np.empty((0, 0)), 0
    for part in map(np.atleast_2d, parts):  # Each is placed while the threads work on the next.
        columns = columns if done else np.empty((len(part), len(first)))
        _put(part, origins[done:], columns)
        done += part.shape[1]
    return columns


@kernel
def _put(part: np.ndarray, origins: np.ndarray, columns: np.ndarray) -> None:
    for row in range(len(part)):
        for place in range(part.shape[1]):
            columns[row, origins[place]] = part[row, place]


@kernel
def _group(
    first: np.ndarray, second: np.ndarray, priority: np.ndarray, other_work: np.ndarray
) -> tuple[Groups, np.ndarray, np.ndarray]:
    """A counting sort: the groups, the number of the pair at each place, and each anchor's work."""
    n = len(other_work)
    indptr, work = np.zeros(n + 2, np.int64), np.zeros(n, np.int64)
    others, origins = np.empty(len(first), np.int32), np.empty(len(first), np.uint32)
    anchors = first.copy()
    for pair in range(len(first)):
        if len(priority):
            low, high = min(first[pair], second[pair]), max(first[pair], second[pair])
            anchors[pair] = low if priority[np.uint32(low)] > priority[np.uint32(high)] else high
        anchor, other = np.uint32(anchors[pair]), first[pair] ^ second[pair] ^ anchors[pair]
        indptr[np.uint64(anchor + 2)] += 1
        work[anchor] += other_work[np.uint32(other)] + _WORK_PER_PAIR
    for node in range(n):
        indptr[node + 2] += indptr[node + 1]
    for pair in range(len(first)):
        end = np.uint64(anchors[pair] + 1)
        place = np.uint64(indptr[end])
        others[place], origins[place] = first[pair] ^ second[pair] ^ anchors[pair], pair
        indptr[end] += 1
    return Groups(indptr[:-1], others), origins, work
