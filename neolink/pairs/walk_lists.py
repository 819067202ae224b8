"""Each source's best targets by a `Walk`, one source at a time: no matrix product is stored.

Only the places that a source reached are read and reset, unless that is much of the graph.
"""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency, pair_ids, split_pair_ids
from neolink.graph.rules import Rules
from neolink.pairs import top_k, walk_sums
from neolink.pairs.best_pairs import ScoredPairs
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.top_k import SPARE_ROWS, take_best
from neolink.pairs.walk_sums import EVERYWHERE, Trail, Walk, sum_from
from neolink.runtime import simd
from neolink.runtime.kernels import inlined, kernel, kernel_using
from neolink.runtime.runner import Runner
from neolink.runtime.simd import FLOAT_LANES

WORK_PER_PLACE = 100


class _Scratch(NamedTuple):
    trail: Trail
    gathered: np.ndarray  # by place in `reached`: the score
    tables: tuple[np.ndarray, np.ndarray, np.ndarray]  # `total` and `gathered` in rows, and spares
    everyone: np.ndarray

    @classmethod
    def of(cls, n: int) -> "_Scratch":
        by_node, by_visit = (simd.float_rows(n // FLOAT_LANES + 1) for _ in range(2))
        tables = by_node, by_visit, simd.float_rows(SPARE_ROWS)
        trail = Trail.of(n, by_node.ravel())
        return cls(trail, by_visit.ravel(), tables, np.arange(n, dtype=np.int32))


class Walker:
    """A walk with the rules of its lists, which leave out `linked`.

    Scratch is as large as the graph, so what one call has used and cleared waits for the next.
    """

    def __init__(self, walk: Walk, rules: Rules, linked: Adjacency, asked: Adjacency):
        self.scorer, self._given = walk, (walk, rules, linked, asked)
        self._restricted = bool(rules.tenant.any() or not rules.targets.all())
        self._idle: list[_Scratch] = []

    def __reduce__(self) -> tuple[type, tuple[Walk, Rules, Adjacency, Adjacency]]:
        return Walker, self._given

    def lists(self, k: int, sources: np.ndarray) -> ScoredPairs:
        """Each source's best `k` targets."""
        lengths, target, score = self._run(sources, k, np.empty(0))
        return np.repeat(sources, lengths), target, score

    def answers(self, sources: np.ndarray) -> np.ndarray:
        """The scores of the sources' rows of `asked`."""
        indptr = self._given[3].indptr
        answers = np.empty((indptr[sources + 1] - indptr[sources]).sum())
        self._run(sources, 0, answers)
        return answers

    def _run(self, sources: np.ndarray, k: int, answers: np.ndarray) -> tuple[np.ndarray, ...]:
        walk, rules, linked, asked = self._given
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = _Scratch.of(len(walk.start))
        lengths = np.zeros(len(sources), np.int64)
        targets, scores = np.empty(len(sources) * k, np.int32), np.empty(len(sources) * k)
        results = lengths, targets, scores, answers
        filled = _fill(walk, rules, self._restricted, linked, asked, sources, k, scratch, results)
        self._idle.append(scratch)
        if 2 * filled < len(targets):  # A view would keep the unused part alive.
            return lengths, targets[:filled].copy(), scores[:filled].copy()
        return lengths, targets[:filled], scores[:filled]


def walk_scores(walk: Walk, source: np.ndarray, target: np.ndarray, runner: Runner) -> np.ndarray:
    """The score of each pair, at the cost of one walk from each different source."""
    n = len(walk.start)
    ids, place = np.unique(pair_ids(source, target), return_inverse=True)
    asked = Adjacency.from_pairs(*split_pair_ids(ids), n)
    none = np.zeros(n, bool)
    no_lists = Rules(none, none, np.zeros(n, np.int32), nobody(n), nobody(n), none)
    chunks = walk_chunks(walk, np.flatnonzero(asked.degrees).astype(np.int32), 0)
    answers = runner.map(Walker(walk, no_lists, nobody(n), asked).answers, (), chunks, "Scoring")
    return np.concatenate([np.zeros(0), *answers])[place]


def nobody(n: int) -> Adjacency:
    return Adjacency(np.zeros(n + 1, np.int64), np.zeros(0, np.int32))


def walk_work(walk: Walk) -> np.ndarray:
    """For each source, an upper bound on the links that its walk follows."""
    most = min(len(walk.adjacency.indices), 2 * walk.visits)
    paths = work = walk.adjacency.degrees
    for _ in walk.steps[1:]:
        paths = np.minimum(_row_sums(*walk.adjacency, paths), most)
        work = work + paths
    return work.astype(np.float64)


def walk_chunks(walk: Walk, sources: np.ndarray, k: int) -> list[np.ndarray]:
    if len(sources) == 1:  # One node's list should not pay for a pass over the graph.
        return [sources]
    return split_nodes(sources, walk_work(walk)[sources] + WORK_PER_PLACE * k)


@kernel
def _row_sums(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.empty(len(values), np.int64)
    for node in range(len(values)):
        total = 0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            total += values[np.uint32(indices[entry])]
        sums[node] = total
    return sums


@kernel_using(top_k, simd, walk_sums)
def _fill(
    walk: Walk,
    rules: Rules,
    restricted: bool,
    linked: Adjacency,
    asked: Adjacency,
    sources: np.ndarray,
    k: int,
    scratch: _Scratch,
    results: tuple[np.ndarray, ...],
) -> int:
    lengths, targets, scores, answers = results
    total = scratch.trail.total
    filled, answered = 0, 0
    for row, source in enumerate(sources):
        count = sum_from(walk, source, scratch.trail)
        if len(answers):
            answered += _answer(walk, source, asked, total, answers[answered:])
        total[source] = 0
        _clear_row(linked, source, total)
        _clear_row(rules.banned, source, total)
        span = slice(filled, filled + k)
        lengths[row] = _collect(
            walk, rules, restricted, source, count, scratch, targets[span], scores[span]
        )
        filled += lengths[row]
    return filled


@inlined
def _clear_row(barred: Adjacency, source: int, total: np.ndarray) -> None:
    for entry in range(np.uint64(barred.indptr[source]), np.uint64(barred.indptr[source + 1])):
        total[np.uint32(barred.indices[entry])] = 0


@inlined
def _answer(
    walk: Walk, source: int, asked: Adjacency, total: np.ndarray, answers: np.ndarray
) -> int:
    wanted = asked.indices[asked.indptr[source] : asked.indptr[source + 1]]
    for place, target in enumerate(wanted):
        answers[place] = total[target]
    _finish(walk, source, wanted, answers, len(wanted))
    return len(wanted)


@inlined
def _collect(
    walk: Walk,
    rules: Rules,
    restricted: bool,
    source: int,
    count: int,
    scratch: _Scratch,
    targets: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Fill `targets` and `scores`, best first, and reset `total`. Returns how many there are."""
    total, (by_node, by_visit, spare) = scratch.trail.total, scratch.tables
    everywhere = count == EVERYWHERE
    if everywhere:
        table, values, nodes, count = by_node, total, scratch.everyone, len(scratch.everyone)
    else:
        table, values, nodes = by_visit, scratch.gathered, scratch.trail.reached
        simd.store(table, count // FLOAT_LANES, simd.repeat(0.0))
        for place in range(np.uint64(count)):
            node = np.uint32(nodes[place])
            values[place] = total[node]
            total[node] = 0  # So a repeat finds nothing.
    size = 0
    if len(targets) and count:
        _finish(walk, source, nodes, values, count)
        if restricted:
            _apply_rules(rules, source, nodes, values, count)
        size = take_best(table, (count - 1) // FLOAT_LANES + 1, nodes, spare, targets, scores)
    if everywhere:
        total[:] = 0
    return size


@inlined
def _finish(walk: Walk, source: int, nodes: np.ndarray, values: np.ndarray, count: int) -> None:
    """Apply what depends on the target."""
    indptr = walk.adjacency.indptr
    if walk.over_union:
        degree = indptr[source + 1] - indptr[source]
        for place in range(np.uint64(count)):
            node = np.uint64(nodes[place])
            either = degree + indptr[node + np.uint64(1)] - indptr[node] - values[place]
            values[place] /= max(either, 1.0)
    if len(walk.end):
        for place in range(np.uint64(count)):
            values[place] *= walk.end[np.uint32(nodes[place])]


@inlined
def _apply_rules(
    rules: Rules, source: int, nodes: np.ndarray, values: np.ndarray, count: int
) -> None:
    tenant = rules.tenant[source]
    for place in range(np.uint64(count)):
        node = np.uint32(nodes[place])
        allowed = rules.targets[node] & (rules.tenant[node] == tenant)
        values[place] = values[place] if allowed else 0.0
