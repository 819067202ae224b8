"""Lists in which a score belongs to its pair: it depends neither on `k` nor on the rules.

A source's candidates come in tiers, which are found without the rules:

1. The shortlist. Its margins are the ranker's, normalised over the whole shortlist.
2. Where the lists follow a fallback, the other targets that it reaches, on the same scale.
3. Ever wider pools of the source's walks. Their margins, against the same normaliser, are
   compressed into one band for each pool, just below the tier before.
4. Everyone else, by popularity.

A list takes the allowed pairs of one tier after another, until it is full. Under `max_per` it skips
those that do not fit, and the later tiers hold only targets that still do.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import TypeAlias

import numpy as np

from neolink.graph.id_sets import among, distinct, without
from neolink.graph.links import Links, pair_ids
from neolink.graph.quotas import Quotas
from neolink.graph.rules import Rules
from neolink.pairs import ranking_heuristics
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.popularity import targets_by_popularity
from neolink.pairs.quota_lists import Queue, QuotaFinder, within_quotas
from neolink.suggest.features.candidate_retrieval import (
    BatchPairs,
    Walks,
    walk_batches,
)
from neolink.suggest.features.pair_features import all_features
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.ranker import Candidates, Ranker, best_first
from neolink.suggest.serving.guest_view import GuestView
from neolink.suggest.serving.reasons import basis_and_paths
from neolink.suggest.training.calibration import HEAD
from neolink.suggest.training.folds import HIDDEN_SHARE
from neolink.suggest.training.unlisted_pairs import UnlistedModel

_POOLS = (3, 24)  # as multiples of the shortlist's size
_BAND = 2.5  # in log-odds
_BAND_EDGE = 0.05  # the share of a band, at each end, that takes the margins beyond it
_ABOVE_CUT = 0.5  # how far the best pairs that the screen cut may lie above the cut
_BELOW_CUT = 0.2  # how far the end of a shortlist may fall below the cut
_FALLBACK_RANGE = 15.0  # how far the fallback's logarithm may fall below the shortlist's

_Tier: TypeAlias = tuple[Candidates, np.ndarray, np.ndarray]  # with margins, and `best_first`


class ListBuilder:
    """A ranker joined to one graph and its rules."""

    def __init__(self, links: Links, rules: Rules, prepared: PreparedGraph, ranker: Ranker):
        # `predict` also needs the list of a source that the rules give none.
        self.rules = rules._replace(sources=prepared.rules.sources)
        self.allow: Callable[[np.ndarray, np.ndarray], np.ndarray] = self.rules.allow
        self.prepared, self.origins, self.ranker = prepared, prepared, ranker
        self.fallback = ranker.fallback(links, prepared)
        self.ruled_fallback = self.fallback and ranking_heuristics.target_finder(
            self.fallback.scorer, rules, prepared.linked
        )
        self.most_popular = targets_by_popularity(1.0 + prepared.popularity, rules)
        unruled = prepared.most_popular.indices
        self.popularity_rank = np.zeros(links.n, np.int32)
        self.popularity_rank[unruled] = ranks(prepared.rules.tenant[unruled])
        self.queue: Queue | None = None  # of `most_popular`, if there are quotas
        self.limited_fallback: QuotaFinder | None = None

    def under(self, quotas: Quotas | None) -> "ListBuilder":
        if quotas is None:
            return self
        builder, prepared = copy(self), self.prepared
        builder.queue = Queue.of(quotas, self.rules, prepared.linked, 1.0 + prepared.popularity)
        builder.limited_fallback = self.ruled_fallback and QuotaFinder.of(
            self.ruled_fallback, quotas
        )
        return builder

    def for_guests(self, view: GuestView) -> "ListBuilder":
        """Its sources are the view's rows. The fallback's finders know none of those."""
        builder = copy(self)
        builder.rules, builder.allow, builder.origins = view.rules, view.allow, view.whole_origins
        builder.ruled_fallback = builder.limited_fallback = None
        builder.queue = self.queue and self.queue._replace(
            rules=view.rules, linked=builder.origins.linked, node=view.nodes
        )
        return builder

    def lists(self, k: int, sources: np.ndarray) -> ScoredPairs:
        """Source, target, probability, basis and paths of each source's best `k`, best first."""
        origins, more_pairs, parts = (
            self.origins,
            max(k - self.prepared.config.shortlist_size, 0),
            [],
        )
        for walks in walk_batches(self.prepared, sources, more_pairs, origins=origins):
            for (pairs, features), best, scores in _Tiers(self, walks).take(k):
                reasons = basis_and_paths(origins, pairs.source[best], features.at(best))
                parts.append((pairs.source[best], pairs.target[best], scores, *reasons))
        rows = join(parts)
        order = np.argsort(rows[0], kind="stable")
        return tuple(column[order] for column in rows)

    def probabilities(self, unlisted: UnlistedModel, walks: Walks, asked: BatchPairs) -> np.ndarray:
        """The lists' score for a pair on a shortlist or in a list as long, or else `unlisted`'s."""
        tiers = _Tiers(self, walks)
        listed = [(tiers.pairs.ids, tiers.probabilities(tiers.pairs.row, tiers.margins))]
        for found, best, scores in tiers.take(walks.config.shortlist_size):
            listed.append((found.pairs.ids[best], scores))
        ids, scores = join(listed)
        wanted, result = among(ids, asked.ids), np.full(len(asked.row), np.nan)
        result[np.searchsorted(asked.ids, ids[wanted])] = scores[wanted]
        others = np.isnan(result)
        log_odds = unlisted.log_odds(all_features(walks, walks.pairs(asked.ids[others])))
        result[others] = self.ranker.calibration.probabilities(log_odds, HIDDEN_SHARE)
        return result


class _Tiers:
    """The tiers of one batch of sources."""

    def __init__(self, builder: ListBuilder, walks: Walks):
        self.builder, self.walks, self.ranker = builder, walks, builder.ranker
        self.ranked = builder.ranker.rank(walks, builder.fallback)
        self.calibration = builder.ranker.calibration
        self.levels = self.calibration.levels(self.ranked.list_features)
        self.pairs = self.ranked.candidates.pairs  # of the shortlists
        self.seen = self.pairs.ids
        self.taken = join([])[:2]  # under quotas, the sources and targets in the lists so far
        # The margin that makes one unit of log-odds, below a list's head.
        self.unit = 1 / (self.calibration.slope * self.calibration.stretch)
        self.band = _BAND * self.unit

    def take(self, k: int) -> Iterator[tuple[Candidates, np.ndarray, np.ndarray]]:
        """Tier by tier: its pairs, the places of those that lists of `k` take, and their scores."""
        room = np.full(len(self.walks.sources), k)
        found, later = self.ranked.candidates, self._later(k, room)
        queue = self.builder.queue
        allowed = self.builder.allow(self.pairs.source, self.pairs.target)
        order = self.ranked.order[allowed[self.ranked.order]]
        only_heads = k <= HEAD and allowed.all() and not queue  # Those are never lifted.
        margins = self.ranked.margins if only_heads else self.margins
        while True:
            rows, source, target, _ = found.pairs
            if queue:
                order = order[
                    within_quotas(queue.quotas, (source[order], target[order]), k, self.taken)
                ]
            best = order[ranks(rows[order]) <= room[rows[order]]]
            room -= np.bincount(rows[best], minlength=len(room))
            if queue:
                self.taken = join([self.taken, (source[best], target[best])])
                short = np.flatnonzero(room)
                room[short] *= queue.can_grow(self.walks.sources[short], self.taken)
            yield found, best, self.probabilities(rows[best], margins[best])
            if not room.any() or (tier := next(later, None)) is None:
                return
            found, margins, order = tier

    def probabilities(self, rows: np.ndarray, margins: np.ndarray) -> np.ndarray:
        head_minimum, levels = self.ranked.head_minimum[rows], self.levels[rows]
        log_odds = self.calibration.fold_log_odds(margins, head_minimum, levels)
        return self.calibration.probabilities(log_odds)

    @cached_property
    def margins(self) -> np.ndarray:
        """Of the shortlists. They end with the screen's mistakes, which would hold down all later
        tiers, so what lies below the screen's cut is lifted toward it in the same order."""
        margins = self.ranked.margins
        if self.builder.fallback or not self.walks.config.lift_tail:
            return margins
        cut = self.screen_offset - self.pairs.maxima(-self.screened)
        floor = self.pairs.for_each(np.minimum(cut + _ABOVE_CUT, self.ranked.head_minimum))
        return np.where(margins < floor, floor + _softsign(margins - floor, _BELOW_CUT), margins)

    @cached_property
    def screened(self) -> np.ndarray:
        return self.ranker.screen.margins(self.ranked.candidates.features)

    @cached_property
    def screen_offset(self) -> np.ndarray:
        """For each source, what brings the screen's margins to the scorer's level."""
        gaps = np.bincount(self.pairs.row, self.ranked.margins - self.screened, len(self.levels))
        return gaps / np.maximum(self.pairs.lists.degrees, 1)

    def _later(self, k: int, room: np.ndarray) -> Iterator[_Tier]:
        """Allowed pairs only, and only of the sources that still have `room` at each turn."""
        lowest = -self.pairs.maxima(-self.margins)
        top = lowest - _FALLBACK_RANGE * self.ranked.only_fallback
        if fallback := self.builder.limited_fallback or self.builder.ruled_fallback:
            yield self._fallback(fallback, k, np.flatnonzero(room), top, lowest)
        for number, multiple in enumerate(_POOLS):
            yield self._pool(multiple, k, np.flatnonzero(room), top - self.band * number)
        yield self._popular(k, np.flatnonzero(room), top - self.band * len(_POOLS))

    # Each of these gives margins below `top`, which has a value for each source.

    def _fallback(
        self,
        fallback: ranking_heuristics.TargetFinder | QuotaFinder,
        k: int,
        rows: np.ndarray,
        bottom: np.ndarray,
        top: np.ndarray,
    ) -> _Tier:
        scratch = self.walks.fallback_scratch()
        source, target, value = fallback.lists(k, self.walks.sources[rows], scratch)
        ids = pair_ids(np.searchsorted(self.walks.sources, source), target)
        order = np.argsort(ids)
        found = self._new(ids[order])
        row, values = found.pairs.row, value[order[among(ids[order], found.pairs.ids)]]
        margins = np.clip(np.log(values) - self.ranked.normaliser[row], bottom[row], top[row])
        return found, margins, best_first(found.pairs, values)  # Margins tie where values do not.

    def _pool(self, multiple: int, k: int, rows: np.ndarray, top: np.ndarray) -> _Tier:
        pool = self.walks.candidates(multiple * self.walks.config.shortlist_size, rows)
        allowed = self.builder.allow(pool.source, pool.target)
        if queue := self.builder.queue:
            allowed &= within_quotas(
                queue.quotas, (pool.source, pool.target), k, self.taken, each=True
            )
        found = self._new(pool.ids[allowed])
        row = found.pairs.row
        # The scorer has seen only shortlists and the screen whole pools: their mean beats either.
        scorer = self.ranker.margins(found.features) - self.ranked.normaliser[row]
        screen = self.ranker.screen.margins(found.features) + self.screen_offset[row]
        margins = top[row] - self.band * _soft_clip((top[row] - (scorer + screen) / 2) / self.band)
        return found, margins, best_first(found.pairs, margins)

    def _popular(self, k: int, rows: np.ndarray, top: np.ndarray) -> _Tier:
        builder, sources = self.builder, self.walks.sources
        if builder.queue:
            source, target = builder.queue.following(sources[rows], self.taken, k)
            rows = np.searchsorted(sources, source)
        else:
            lengths, target = builder.origins.first_allowed(
                builder.most_popular, builder.rules, sources[rows], k
            )
            rows = np.repeat(rows, lengths)
        found = self._new(np.sort(pair_ids(rows, target)))
        rank = builder.popularity_rank[found.pairs.target]
        fall = np.log1p(rank / (_POOLS[-1] * self.walks.config.shortlist_size)) * self.unit
        margins = top[found.pairs.row] - fall
        return found, margins, best_first(found.pairs, margins)

    def _new(self, ids: np.ndarray) -> Candidates:
        """Those of the sorted pair ids that no earlier tier holds, with their features."""
        pairs = self.walks.pairs(without(ids, self.seen))
        self.seen = distinct(self.seen, ids)
        return Candidates(pairs, all_features(self.walks, pairs))


def _soft_clip(values: np.ndarray) -> np.ndarray:
    """A rising map into (0, 1) that changes only what is near those ends, or beyond."""
    inside = np.clip(values, _BAND_EDGE, 1 - _BAND_EDGE)
    return inside + _softsign(values - inside, _BAND_EDGE)


def _softsign(values: np.ndarray, limit: float) -> np.ndarray:
    """A rising map into (-limit, limit), with slope 1 at 0."""
    return limit * values / (limit + np.abs(values))
