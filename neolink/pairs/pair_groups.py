"""Run a kernel over pairs grouped by one end, the anchor, so that work on that end is done once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.runtime.runner import Runner, split_by_work

# Work is counted in links followed.
_LEAST_CHUNK_WORK = 1e6
_MOST_CHUNK_WORK = 1.5e7
_CHUNK_WORK_PER_NODE = 30  # A chunk must outweigh allocating its scratch, as long as the graph.
_CHUNKS = 8
_WORK_PER_PAIR = 20


class Groups(NamedTuple):
    """The other ends of an anchor's pairs are `others[indptr[anchor]:indptr[anchor + 1]]`."""

    indptr: np.ndarray
    others: np.ndarray


def split_nodes(nodes: np.ndarray, work: np.ndarray, n_nodes: int) -> list[np.ndarray]:
    """Chunks that are short enough for a progress bar, and enough for small jobs to use threads."""
    most = max(_MOST_CHUNK_WORK, _CHUNK_WORK_PER_NODE * n_nodes)
    return split_by_work(nodes, work, np.clip(work.sum() / _CHUNKS, _LEAST_CHUNK_WORK, most))


def busier_first(
    degrees: np.ndarray, source: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's end of higher degree, then its other end, whichever way round it was given."""
    low, high = np.minimum(source, target), np.maximum(source, target)
    swap = degrees.take(low) <= degrees.take(high)
    return np.where(swap, high, low), np.where(swap, low, high)


def map_pairs(
    function: Callable[..., np.ndarray],
    shared: tuple[Any, ...],
    pairs: tuple[np.ndarray, np.ndarray],
    work: tuple[np.ndarray, np.ndarray],
    runner: Runner,
    label: str,
    n_scores: int = 1,
) -> np.ndarray:
    """A row for each score and a column for each of `pairs`, whose first ends are the anchors.

    `function(*shared, groups, anchors)` gives the columns of a chunk of anchors, in group order.
    `work` is by node: what it costs once as an anchor, and each time as another end.
    """
    (anchor, other), (anchor_work, other_work) = pairs, work
    n, numbers = len(anchor_work), np.arange(len(anchor), dtype=np.int32)
    by_anchor = sp.csr_array((other, (anchor, numbers)), shape=(n, len(anchor)))  # A counting sort.
    groups = Groups(by_anchor.indptr.astype(np.int64), by_anchor.data.astype(np.int32, copy=False))
    anchors = np.flatnonzero(np.diff(groups.indptr)).astype(np.int32)
    total_work = anchor_work + np.bincount(anchor, (other_work + _WORK_PER_PAIR).take(other), n)
    chunks = split_nodes(anchors, total_work[anchors], n)
    scores, done = np.empty((n_scores, len(anchor))), 0
    for part in runner.map(function, (*shared, groups), chunks, label):
        scores[:, by_anchor.indices[done : done + part.shape[-1]]] = part
        done += part.shape[-1]
    return scores
