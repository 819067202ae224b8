"""Lists under `max_per`: go down the unlimited list, and skip each target that has a value whose
quota is used up. So scores stay, and a longer list still starts with the shorter one.

A list that its head does not fill would have to be read to its end, and for popularity that is the
whole graph. `Queue` avoids that. It chains the targets that have the same common values (those of
over √n nodes), and a search leaves a chain as soon as one of them is used up.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from neolink.graph import Graph, link_lookup
from neolink.graph.id_sets import among
from neolink.graph.link_lookup import is_linked
from neolink.graph.links import Adjacency, scramble
from neolink.graph.quotas import Quotas
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.plain_rules import PlainRuleFinder, filled
from neolink.pairs.popularity import ProductFinder, ProductScore, targets_by_popularity
from neolink.pairs.ranking_heuristics import Scorer, TargetFinder, stream_targets, target_finder
from neolink.pairs.top_targets_by_walk import WalkFinder
from neolink.pairs.walk_sums import Scratch, walk_work
from neolink.runtime.kernels import inlined, kernel, kernel_using
from neolink.runtime.runner import Runner, split_by_work

# Given ascending sources and k, it streams each source's best k.
ListMaker: TypeAlias = Callable[[np.ndarray, int], Iterable[ScoredPairs]]

_FIRST_DEPTH = 4  # as a multiple of k
_DEEPER = 16
_ROWS_AT_ONCE = 200_000
_WORK_PER_PLACE = 400  # of a list, in links followed


class Queue(NamedTuple):
    """The allowed targets in one order for all sources. Its arrays are by place in that order."""

    quotas: Quotas
    rules: Rules
    linked: Adjacency  # the links that are no candidates
    node: np.ndarray  # int32: each source's own number
    order: Adjacency  # a row for each tenant
    common: np.ndarray  # bool, by value
    next_in_chain: np.ndarray  # or -1
    next_chain: np.ndarray  # at a chain's start, the start of the tenant's next; else -1

    @classmethod
    def of(cls, quotas: Quotas, rules: Rules, linked: Adjacency, worth: np.ndarray) -> "Queue":
        """Of the targets whose `worth` is above 0, best first."""
        order = targets_by_popularity(worth, rules)
        node, value = quotas.values.pairs()
        common = np.bincount(value, minlength=len(quotas.most)) ** 2 > len(worth)
        chain = scramble(-1 - rules.tenant.astype(np.int64))
        np.add.at(chain, node[common[value]], scramble(value[common[value]].astype(np.int64)))
        chain, tenant = chain[order.indices], rules.tenant[order.indices]
        starts = np.sort(np.unique(chain, return_index=True)[1])
        next_in_chain = _successors(np.argsort(chain, kind="stable"), chain)
        chains, itself = (next_in_chain, _successors(starts, tenant)), np.arange(len(worth))
        return cls(quotas, rules, linked, itself.astype(np.int32), order, common, *chains)

    def following(self, sources: np.ndarray, taken: ScoredPairs, k: int) -> ScoredPairs:
        """The sources and targets that bring the lists in `taken` up to `k`, where any can."""
        sources = sources.astype(np.int32)
        lengths, target = _following(self, sources, _lists_of(sources, taken), k)
        return np.repeat(sources, lengths), target

    def can_grow(self, sources: np.ndarray, taken: ScoredPairs) -> np.ndarray:
        """Whether any target at all would fit into each source's list in `taken`."""
        sources = sources.astype(np.int32)
        return _following(self, sources, _lists_of(sources, taken), 0)[0] > 0


class QuotaFinder(NamedTuple):
    """A `TargetFinder` under quotas. Its lists go by a walk, by a product, or by both in turn."""

    walk: WalkFinder | None
    product: ProductScore | None
    everyone: Queue
    by_product: Queue

    @classmethod
    def of(cls, finder: TargetFinder, quotas: Quotas) -> "QuotaFinder":
        walk, rest = finder[1:] if isinstance(finder, PlainRuleFinder) else (finder, finder)
        shared = quotas, rest.rules, rest.linked
        everyone = Queue.of(*shared, np.ones(len(rest.rules.targets)))
        product = rest.scorer if isinstance(rest, ProductFinder) else None
        by_product = Queue.of(*shared, product.end) if product else everyone
        return cls(walk if isinstance(walk, WalkFinder) else None, product, everyone, by_product)

    def lists(self, k: int, sources: np.ndarray, scratch: Scratch | None = None) -> ScoredPairs:
        """The best `k` targets of each of these ascending sources."""
        rows = join([])
        if walk := self.walk:
            scratch = scratch or Scratch.of(len(walk.scorer.start))

            def by_walk(sources: np.ndarray, depth: int) -> Iterator[ScoredPairs]:
                parts = split_by_work(sources, depth, _ROWS_AT_ONCE)
                return (walk.lists(depth, part, scratch) for part in parts)

            rows = join(deepened_lists(self.everyone, by_walk, sources, k))
        if self.product is None:
            return rows
        start, end = self.product
        source, target = self.by_product.following(sources[start[sources] > 0], rows, k)
        return filled(rows, (source, target, start[source] * end[target]))


def ranked_lists(graph: Graph, scorer: Scorer, runner: Runner, include_linked: bool) -> ListMaker:
    """`stream_targets` under all of a graph's rules."""
    links, rules = graph.links, graph.rules
    if graph.quotas is None:
        return partial(
            stream_targets, links, rules, scorer, runner=runner, include_linked=include_linked
        )
    linked = Adjacency.empty(links.n) if include_linked else links.out
    finder = QuotaFinder.of(target_finder(scorer, rules, linked), graph.quotas)
    work = walk_work(finder.walk.scorer) if finder.walk else np.zeros(links.n)

    def lists(sources: np.ndarray, k: int) -> Iterable[ScoredPairs]:
        sources, k = sources[rules.sources[sources]].astype(np.int32), min(k, links.n)
        chunks = split_nodes(sources, work[sources] + _WORK_PER_PLACE * k, links.n)
        return runner.map(QuotaFinder.lists, (finder, k), chunks, "Ranking")

    return lists


def deepened_lists(
    queue: Queue, lists: ListMaker, sources: np.ndarray, k: int, depth: int = 0
) -> Iterator[ScoredPairs]:
    """Any `lists` under the queue's quotas. A source is asked again, for a much longer list, only
    while its own is short, has more to give, and some target would still fit."""
    depth = depth or _FIRST_DEPTH * k
    for rows in lists(sources, depth):
        cut_off = rows[0][ranks(rows[0]) == depth]
        kept = within_quotas(queue.quotas, rows, k)
        rows = tuple(column[kept] for column in rows)
        short = cut_off[~among(cut_off, rows[0][ranks(rows[0]) == k])]
        if len(short := short[queue.can_grow(short, rows)]):
            others = tuple(column[~among(rows[0], short)] for column in rows)
            rows = join([others, *deepened_lists(queue, lists, short, k, _DEEPER * depth)])
            order = np.argsort(rows[0], kind="stable")
            rows = tuple(column[order] for column in rows)
        yield rows


def within_quotas(
    quotas: Quotas, rows: ScoredPairs, k: int, taken: ScoredPairs | None = None, each: bool = False
) -> np.ndarray:
    """Which `rows`, sorted by source and best first, lists of `k` take after those `taken`.

    With `each`, which of them would fit if it came next.
    """
    source, target = (np.require(end, np.int32, ["C", "W"]) for end in rows[:2])
    starts = np.flatnonzero(np.diff(source, prepend=-1))
    earlier = _lists_of(source[starts], taken or join([]))
    return _within(quotas, Adjacency(np.r_[starts, len(source)], target), earlier, k, each)


def _lists_of(sources: np.ndarray, rows: ScoredPairs) -> Adjacency:
    """A row of targets for each of the ascending sources."""
    wanted = among(rows[0], sources)
    row = np.searchsorted(sources, rows[0][wanted])
    order = np.lexsort((rows[1][wanted], row))
    indptr = np.searchsorted(row[order], np.arange(len(sources) + 1))
    return Adjacency(indptr, rows[1][wanted][order].astype(np.int32))


def _successors(places: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each place, the one that follows it among `places`, if that is in its group; else -1."""
    successors = np.full(len(group), -1)
    same = group[places[:-1]] == group[places[1:]]
    successors[places[:-1][same]] = places[1:][same]
    return successors


@inlined
def _count(quotas: Quotas, targets: np.ndarray, step: int, used: np.ndarray) -> None:
    indptr, values = quotas.values
    for target in targets:
        for entry in range(indptr[target], indptr[target + 1]):
            used[values[entry]] += step


@inlined
def _fits(quotas: Quotas, target: int, used: np.ndarray, only: np.ndarray | None = None) -> bool:
    """Whether all of the target's values, or `only` some, have room."""
    indptr, values = quotas.values
    for value in values[indptr[target] : indptr[target + 1]]:
        if used[value] >= quotas.most[value] and (only is None or only[value]):
            return False
    return True


@kernel
def _within(quotas: Quotas, lists: Adjacency, taken: Adjacency, k: int, each: bool) -> np.ndarray:
    kept, used = np.zeros(len(lists.indices), np.bool_), np.zeros(len(quotas.most), np.int32)
    for row in range(len(lists.indptr) - 1):
        earlier = taken.indices[taken.indptr[row] : taken.indptr[row + 1]]
        room, span = k - len(earlier), slice(lists.indptr[row], lists.indptr[row + 1])
        _count(quotas, earlier, 1, used)
        for entry in range(span.start, span.stop):
            kept[entry] = room > 0 and _fits(quotas, lists.indices[entry], used)
            if kept[entry] and not each:
                _count(quotas, lists.indices[entry : entry + 1], 1, used)
                room -= 1
        _count(quotas, earlier, -1, used)
        if not each:
            _count(quotas, lists.indices[span][kept[span]], -1, used)
    return kept


@kernel_using(link_lookup)
def _following(
    queue: Queue, sources: np.ndarray, taken: Adjacency, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The number of further targets of each source, and those. With a `k` of 0, one each."""
    quotas, rules, linked, node, order, common, next_in_chain, next_chain = queue
    lengths, used = np.zeros(len(sources), np.int64), np.zeros(len(quotas.most), np.int32)
    targets, count = np.empty(len(sources) * max(k, 1), np.int32), 0
    for row, source in enumerate(sources):
        earlier = taken.indices[taken.indptr[row] : taken.indptr[row + 1]]
        room, tenant = k - len(earlier) if k else 1, rules.tenant[source]
        if order.indptr[tenant] == order.indptr[tenant + 1]:
            continue
        _count(quotas, earlier, 1, used)
        heap = [order.indptr[tenant]]  # the next place in each chain that has been opened
        while heap and lengths[row] < room:
            place = heapq.heappop(heap)
            target = order.indices[place]
            if next_chain[place] >= 0:
                heapq.heappush(heap, next_chain[place])
            if next_in_chain[place] >= 0 and _fits(quotas, target, used, common):
                heapq.heappush(heap, next_in_chain[place])
            listed = is_linked(row, target, taken)
            if target == node[source] or listed or not _fits(quotas, target, used):
                continue
            if not (is_linked(source, target, linked) or is_linked(source, target, rules.banned)):
                targets[count] = target
                _count(quotas, targets[count : count + 1], 1, used)
                count += 1
                lengths[row] += 1
        _count(quotas, earlier, -1, used)
        _count(quotas, targets[count - lengths[row] : count], -1, used)
    return lengths, targets[:count].copy()
