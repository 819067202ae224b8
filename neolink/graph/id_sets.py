"""Sets of whole numbers as arrays. Sorting is many times faster here than numpy's set routines."""

from collections.abc import Iterable, Sequence

import numpy as np


def as_ids(values: Sequence[int]) -> np.ndarray:
    return np.fromiter(values, np.int64, len(values))


def joined_ids(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *parts])


def distinct(*parts: np.ndarray) -> np.ndarray:
    """The ids in any of the parts, sorted."""
    ids = np.sort(joined_ids(parts))
    return ids[np.diff(ids, prepend=ids[:1] - 1) != 0]


def among(ids: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Whether each id is one of the sorted ones."""
    if not len(ordered):
        return np.zeros(len(ids), bool)
    return ordered.take(np.searchsorted(ordered, ids), mode="clip") == ids


def without(ids: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return ids[~among(ids, ordered)]
