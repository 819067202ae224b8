"""Each source's best targets by a `Walk`, and its score at given pairs.

Only the nodes that a source reached are read and reset, so its cost does not follow the graph's
size.
"""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency
from neolink.graph.rules import Rules
from neolink.pairs import walk_sums
from neolink.pairs.best_pairs import ScoredPairs
from neolink.pairs.pair_groups import Groups, map_pairs
from neolink.pairs.walk_sums import Scratch, Walk, finish_scores, sum_from, walk_work
from neolink.runtime import simd
from neolink.runtime.kernels import inlined, kernel_using
from neolink.runtime.runner import Runner


class WalkFinder(NamedTuple):
    """Finds the best allowed targets by a walk, apart from those `linked`."""

    scorer: Walk
    rules: Rules
    linked: Adjacency
    restricted: bool  # whether `rules.targets` or the tenants bar anyone

    def lists(self, k: int, sources: np.ndarray, scratch: Scratch | None = None) -> ScoredPairs:
        """Each source's best `k` targets. Calls for a few sources each should share a `scratch`."""
        scratch = scratch or Scratch.of(len(self.scorer.start))
        lengths, target, score = _best_targets(self, k, sources, scratch)
        return np.repeat(sources, lengths), target, score


def walk_scores(walk: Walk, source: np.ndarray, target: np.ndarray, runner: Runner) -> np.ndarray:
    """The score of each pair, at the cost of one walk from each different source."""
    work = walk_work(walk), np.zeros(len(walk.start))
    return map_pairs(_score_chunk, (walk,), (source, target), work, runner, "Scoring")[0]


def _score_chunk(walk: Walk, groups: Groups, sources: np.ndarray) -> np.ndarray:
    return _score_groups(walk, groups, sources, Scratch.of(len(walk.start)))


@kernel_using(walk_sums, simd)
def _score_groups(walk: Walk, groups: Groups, sources: np.ndarray, scratch: Scratch) -> np.ndarray:
    scores, done = np.empty(groups.indptr[sources[-1] + 1] - groups.indptr[sources[0]]), 0
    for source in sources:
        count = sum_from(walk, source, scratch)
        targets = groups.others[groups.indptr[source] : groups.indptr[source + 1]]
        for place, target in enumerate(targets):
            scores[done + place] = scratch.total[target]
        finish_scores(walk, source, targets, scores[done:])
        done += len(targets)
        for node in scratch.reached[:count]:
            scratch.total[node] = 0
    return scores


@kernel_using(walk_sums, simd)
def _best_targets(
    finder: WalkFinder, k: int, sources: np.ndarray, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lists' lengths, then their targets and their scores end to end."""
    walk, rules, linked, _ = finder
    lengths, filled = np.empty(len(sources), np.int64), 0
    targets, scores = np.empty(len(sources) * k, np.int32), np.empty(len(sources) * k)
    for row, source in enumerate(sources):
        count = sum_from(walk, source, scratch)
        scratch.total[source] = 0
        _clear_row(linked, source, scratch.total)
        _clear_row(rules.banned, source, scratch.total)
        span = slice(filled, filled + k)
        lengths[row] = _take_best(finder, source, count, scratch, targets[span], scores[span])
        filled += lengths[row]
    return lengths, targets[:filled].copy(), scores[:filled].copy()


@inlined
def _clear_row(barred: Adjacency, source: int, total: np.ndarray) -> None:
    for entry in range(barred.indptr[source], barred.indptr[source + 1]):
        total[barred.indices[entry]] = 0


@inlined
def _take_best(
    finder: WalkFinder,
    source: int,
    count: int,
    scratch: Scratch,
    targets: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Fill `targets` and `scores`, best first, and reset `total`. Returns the list's length.

    Meanwhile the two are a binary heap with its worst entry on top. Ties go by node number.
    """
    walk, rules, _, restricted = finder
    total, reached, gathered = scratch.total, scratch.reached, scratch.gathered
    for place in range(np.uint64(count)):  # A loop without branches overlaps its cache misses.
        node = np.uint32(reached[place])
        gathered[place], total[node] = total[node], 0
    finish_scores(walk, source, reached[:count], gathered)
    targets[:], scores[:] = -1, 0.0  # blanks, which only a score above 0 beats
    worst, worst_score = targets[0], scores[0]
    for place in range(np.uint64(count)):
        node, score = reached[place], gathered[place]
        if score < worst_score or _is_worse(node, score, worst, worst_score):  # The first is cheap.
            continue
        if restricted and not (rules.targets[node] and rules.tenant[node] == rules.tenant[source]):
            continue
        score = np.inf if np.isnan(score) else score  # Either way, a sum overflowed.
        _replace_worst(targets, scores, len(targets), node, score)
        worst, worst_score = targets[0], scores[0]
    return _sort_heap(targets, scores)


@inlined
def _is_worse(node: int, score: float, rival: int, rival_score: float) -> bool:
    return (score < rival_score) | ((score == rival_score) & (node > rival))


@inlined
def _replace_worst(
    targets: np.ndarray, scores: np.ndarray, size: int, node: int, score: float
) -> None:
    """Put a node into the heap's first `size` places, instead of the entry on top."""
    place = 0
    while 2 * place + 1 < size:
        child, other = 2 * place + 1, min(2 * place + 2, size - 1)
        if _is_worse(targets[other], scores[other], targets[child], scores[child]):
            child = other
        if _is_worse(node, score, targets[child], scores[child]):
            break
        targets[place], scores[place] = targets[child], scores[child]
        place = child
    targets[place], scores[place] = node, score


@inlined
def _sort_heap(targets: np.ndarray, scores: np.ndarray) -> int:
    """Turn the heap into a list, best first. Returns its length without the blanks."""
    length = 0
    for end in range(len(targets) - 1, -1, -1):
        length += targets[0] >= 0
        node, score = targets[end], scores[end]
        targets[end], scores[end] = targets[0], scores[0]
        if end > 0:
            _replace_worst(targets, scores, end, node, score)
    return length
