"""Streams of scored pairs: joining, batching and ranking them, and keeping a graph's best n."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from neolink.graph.links import pair_ids

# Source, target and score, then any further columns. Within a source, the best come first.
ScoredPairs: TypeAlias = tuple[np.ndarray, ...]

_LEAST_BUFFER = 100_000  # rows that may pile up before the best are picked
_FIRST_LIST_LENGTH = 16
_ROWS_PER_BATCH = 50_000


def join(chunks: Iterable[ScoredPairs]) -> ScoredPairs:
    """The chunks end to end."""
    columns = tuple(map(np.concatenate, zip(*chunks, strict=True)))
    return columns or (np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))


def in_batches(
    chunks: Iterable[ScoredPairs], sources: np.ndarray, n_nodes: int
) -> Iterator[tuple[np.ndarray, list[ScoredPairs]]]:
    """The lists of ascending sources, a table's worth at a time, with the sources that each covers.

    There is at least one batch. The first are small, so that a writer can start. A table costs a
    pass over the nodes, so its least size follows theirs.
    """
    held: list[ScoredPairs] = []
    rows = given = done = 0
    for chunk in chunks:
        held.append(chunk)
        rows += len(chunk[0])
        if rows > max(min(given, _ROWS_PER_BATCH), n_nodes // 8):
            end = int(np.searchsorted(sources, chunk[0][-1], side="right"))
            yield sources[done:end], held
            held, rows, given, done = [], 0, given + rows, end
    yield sources[done:], held


def ranks(source: np.ndarray) -> np.ndarray:
    """Each row's place in its list, from 1. A source's rows are consecutive."""
    starts = np.flatnonzero(np.diff(source, prepend=-1))
    return np.arange(1, len(source) + 1) - np.repeat(starts, np.diff(starts, append=len(source)))


def keep_best(chunks: Iterable[ScoredPairs], n: int, symmetric: bool) -> ScoredPairs:
    """The `n` best rows of a stream, best first; ties go by source, then target.

    A pair appears once. With `symmetric`, so do (u, v) and (v, u): the better of the two stays.
    """
    held: list[ScoredPairs] = []
    size, floor = 0, -np.inf
    for chunk in chunks:
        contenders = chunk[2] >= floor
        held.append(tuple(column[contenders] for column in chunk))
        size += len(held[-1][0])
        if size > 2 * n + _LEAST_BUFFER:
            held = [_best_rows(join(held), n, symmetric)]
            size = len(held[0][0])
            floor = held[0][2][-1] if size == n else floor
    return _best_rows(join(held), n, symmetric)


def best_pairs(
    lists: Callable[[np.ndarray, int], Iterable[ScoredPairs]],
    sources: np.ndarray,
    n: int,
    symmetric: bool,
) -> ScoredPairs:
    """The `n` best pairs, however many of them one source holds.

    `lists(sources, k)` streams each source's best k. Sources whose whole list made the cut are
    asked again for a longer one.
    """
    best = join([])
    k = min(n, max(_FIRST_LIST_LENGTH, 4 * n // max(len(sources), 1)))
    while len(sources):
        ends: list[ScoredPairs] = []
        best = keep_best(_noting_ends(best, lists(sources, k), k, ends), n, symmetric)
        if k == n:
            break
        source, target, score = join(ends)
        if len(best[0]) == n:  # Only a list whose last row beats the n-th best can add more.
            earlier = pair_ids(source, target) < pair_ids(best[0][-1:], best[1][-1:])
            source = source[(score > best[2][-1]) | (score == best[2][-1]) & earlier]
        sources, k = source, min(n, 8 * k)
    return best


def _noting_ends(
    best: ScoredPairs, chunks: Iterable[ScoredPairs], k: int, ends: list[ScoredPairs]
) -> Iterable[ScoredPairs]:
    """`best`, then the chunks. The last row of each full list goes to `ends`."""
    if len(best[0]):
        yield best
    for chunk in chunks:
        last = ranks(chunk[0]) == k
        ends.append(tuple(column[last] for column in chunk[:3]))
        yield chunk


def _best_rows(rows: ScoredPairs, n: int, symmetric: bool) -> ScoredPairs:
    source, target, score = rows[:3]
    order = np.lexsort((pair_ids(source, target), -score))
    if symmetric:
        source, target = np.minimum(source, target), np.maximum(source, target)
    firsts = np.unique(pair_ids(source, target)[order], return_index=True)[1]
    kept = order[np.sort(firsts)[:n]]
    return tuple(column[kept] for column in rows)
