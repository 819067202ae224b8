"""A shop's plain rules: a source's own targets first, and then popular ones.

    carted_then_viewed   the targets of its other events: by type, then the latest or most frequent
    bought_most          the targets of its links: the most repeated, then the latest

Types go by the share of their pairs that became links, so none is known by name. Ties go to the
popular target. With all sources' own pairs in that one order, the i-th of m scores m / i, and any
other target scores 0.1 times its popularity over the highest: scores compare between sources, and
their logarithms can be calibrated.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from neolink.graph.context import REJECTED, Context
from neolink.graph.links import Adjacency, Links, pair_ids, split_pair_ids
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.popularity import ProductFinder, ProductScore
from neolink.pairs.top_targets_by_walk import WalkFinder
from neolink.pairs.walk_sums import Scratch, Walk

_MOST_POPULAR_SCORE = 0.1


class PlainRule(NamedTuple):
    """A pair's score is the larger of these two."""

    own: Walk  # of one step
    popular: ProductScore


class PlainRuleFinder(NamedTuple):
    """Finds the best allowed targets by a plain rule."""

    scorer: PlainRule
    own: WalkFinder
    popular: ProductFinder

    def lists(self, k: int, sources: np.ndarray, scratch: Scratch | None = None) -> ScoredPairs:
        """The best `k` targets of each of these ascending sources."""
        rows = filled(self.own.lists(k, sources, scratch), self.popular.lists(k, sources))
        kept = ranks(rows[0]) <= k
        return tuple(column[kept] for column in rows)


def filled(lists: ScoredPairs, filler: ScoredPairs) -> ScoredPairs:
    """Each source's list, followed by its other targets in the filler."""
    rows = join([lists, filler])
    firsts = np.unique(pair_ids(*rows[:2]), return_index=True)[1]
    order = firsts[np.lexsort((firsts, rows[0][firsts]))]
    return tuple(column[order] for column in rows)


def own_events(links: Links, context: Mapping[str, Context]) -> Iterator[Context]:
    """Each type's events between possible links' ends, if it has any, from the source's side.

    Beside dated links an undated event is left out: it may have followed its link.
    """
    for name in sorted(context.keys() - {REJECTED}):
        events = context[name]
        usable = events.joins_pair(links)
        if links.time is not None:
            usable &= ~events.undated
        if not usable.any():
            continue
        source, target, time = events.take(usable)
        time = None if links.time is None else time
        if links.bipartite:
            source, target = np.minimum(source, target), np.maximum(source, target)
        elif not links.directed:
            source, target = np.r_[source, target], np.r_[target, source]
            time = None if time is None else np.tile(time, 2)
        yield Context(source, target, time)


def carted_then_viewed(
    links: Links, context: Mapping[str, Context], popularity: np.ndarray
) -> PlainRule:
    by_type, last_linked = [], _last_times(links)
    for source, target, time in own_events(links, context):
        ids, pair, counts = np.unique(
            pair_ids(source, target), return_inverse=True, return_counts=True
        )
        link = links.find(source, target)
        led_to_link, merit = link >= 0, counts.astype(np.float64)
        if time is not None:
            led_to_link[led_to_link] = time[led_to_link] <= last_linked[link[led_to_link]]
            merit[:] = -np.inf
            np.maximum.at(merit, pair, time)
        # The added pair keeps a type of one lucky event from coming first.
        rate = np.count_nonzero(np.bincount(pair[led_to_link])) / (len(ids) + 1)
        by_type.append((rate, ids, merit))
    by_type.sort(key=lambda each: (each[0], -len(each[1])))  # Of equal types, the rarer says more.
    ids, merit = join((ids, merit) for _, ids, merit in by_type)
    standing = np.repeat(np.arange(len(by_type)), [len(ids) for _, ids, _ in by_type])
    return _own_first(ids, (standing, merit), popularity)


def bought_most(links: Links, popularity: np.ndarray) -> PlainRule:
    source, target = links.out.pairs()
    link = links.find(source, target)
    merits = links.repeats[link], _last_times(links)[link]
    return _own_first(pair_ids(source, target), merits, popularity)


def _last_times(links: Links) -> np.ndarray:
    """When each link was last repeated, or zeros."""
    time = links.events.time
    return np.zeros(len(links)) if time is None else time[links.first_event + links.repeats - 1]


def _own_first(
    ids: np.ndarray, merits: tuple[np.ndarray, np.ndarray], popularity: np.ndarray
) -> PlainRule:
    """The pairs with the highest first merit lead, then the second. A pair keeps its best place."""
    n, ones = len(popularity), np.ones(len(popularity))
    keys = np.array([popularity[split_pair_ids(ids)[1]], *merits[::-1]])
    order = np.lexsort(-keys)
    # Equal pairs share a place, or node numbers would decide between sources.
    differs = np.r_[True, np.diff(keys[:, order]).any(axis=0)][: len(order)]
    place = np.maximum.accumulate(differs * np.arange(1, len(order) + 1))
    ids, best = np.unique(ids[order], return_index=True)
    adjacency = Adjacency.from_pairs(*split_pair_ids(ids), n)
    own = Walk(adjacency, np.ones(1), ones, ones, strengths=len(order) / place[best])
    scale = _MOST_POPULAR_SCORE / (popularity.max(initial=0) or 1)
    return PlainRule(own, ProductScore(ones, scale * popularity))
