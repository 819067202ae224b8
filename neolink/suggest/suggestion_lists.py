"""Lists in which a score belongs to its pair: it depends neither on `k` nor on the rules.

A source's candidates come in tiers, which are found without the rules:

1. The shortlist. Its margins are the ranker's, normalised over the whole shortlist.
2. Where a plain score is followed, the other targets that it reaches, on the same scale.
3. Ever wider pools of the source's walks. Their margins, against the same normaliser, are pressed
   into one band for each pool, just below the tier before.
4. Everyone else, by popularity.

A list takes the allowed pairs of one tier after another, until it is full.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np

from neolink.graph.id_sets import among, distinct, without
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Links, pair_ids
from neolink.graph.rules import Rules
from neolink.pairs import heuristics
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.popularity import first_allowed, queues
from neolink.suggest import shortlists
from neolink.suggest.features.pair_features import all_features
from neolink.suggest.features.retrieval import Pairs, Walks
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.ranker import Ranker, best_first, knees
from neolink.suggest.reasons import basis_and_paths
from neolink.suggest.shortlists import Described
from neolink.suggest.training.calibration import HEAD

_POOLS = (3, 24)  # as multiples of the shortlist's depth
_BAND = 2.5  # in log-odds
_EDGE = 0.05  # the share of a band, at each end, that takes the margins beyond it
_LEAD = 0.5  # how far the best pairs that the screen cut may lie above the cut
_SAG = 0.2  # how far the end of a shortlist may fall below the cut
_PLAIN_RANGE = 15.0  # how far a plain score's logarithm may fall below the shortlist's

_Tier: TypeAlias = tuple[Described, np.ndarray, np.ndarray]  # pairs, margins, and `best_first`


class Lister:
    """A ranker joined to one graph and its rules."""

    def __init__(self, links: Links, rules: Rules, snapshot: Snapshot, ranker: Ranker):
        self.rules, self.snapshot, self.ranker = rules, snapshot, ranker
        self.plain = ranker.plain(links, snapshot)
        self.ruled_plain = self.plain and heuristics.lister(
            self.plain.scorer, rules, snapshot.linked
        )
        self.queues = queues(1.0 + snapshot.popularity, rules)
        unruled = snapshot.queues.indices
        self.popularity_rank = np.zeros(links.n, np.int32)
        self.popularity_rank[unruled] = ranks(snapshot.rules.tenant[unruled])

    def lists(self, k: int, sources: np.ndarray) -> ScoredPairs:
        """Source, target, probability, basis and paths of each source's best `k`, best first."""
        parts = []
        for walks in shortlists.batches(self.snapshot, sources, max(self.snapshot.recipe.depth, k)):
            for (pairs, features), best, chances in _Tiers(self, walks).take(k):
                reasons = basis_and_paths(self.snapshot, pairs.source[best], features.at(best))
                parts.append((pairs.source[best], pairs.target[best], chances, *reasons))
        rows = join(parts)
        order = np.argsort(rows[0], kind="stable")
        return tuple(column[order] for column in rows)

    def chances(self, walks: Walks, asked: np.ndarray) -> np.ndarray:
        """For sorted pair ids, the score of those on a shortlist or in a list as long; else NaN."""
        tiers, chances = _Tiers(self, walks), np.full(len(asked), np.nan)
        listed = [(tiers.pairs.ids, tiers.chances(tiers.pairs.row, tiers.margins))]
        for found, best, scores in tiers.take(self.snapshot.recipe.depth):
            listed.append((found.pairs.ids[best], scores))
        ids, scores = join(listed)
        wanted = among(ids, asked)
        chances[np.searchsorted(asked, ids[wanted])] = scores[wanted]
        return chances


class _Tiers:
    """The tiers of one batch of sources."""

    def __init__(self, lister: Lister, walks: Walks):
        self.lister, self.walks, self.calibration = lister, walks, lister.ranker.calibration
        self.scored = lister.ranker.score(walks, lister.plain)
        self.levels = self.calibration.levels(self.scored.descriptors)
        self.pairs = self.scored.found.pairs  # of the shortlists
        self.order = best_first(self.pairs, self.scored.margins)
        self.knees = knees(self.pairs, self.scored.margins, self.order)
        self.seen = self.pairs.ids
        self.unit = 1 / (self.calibration.slope * self.calibration.stretch)  # of log-odds
        self.band = _BAND * self.unit

    def take(self, k: int) -> Iterator[tuple[Described, np.ndarray, np.ndarray]]:
        """Tier by tier: its pairs, the places of those that lists of `k` take, and their scores."""
        room = np.full(len(self.walks.sources), k)
        found, later = self.scored.found, self._later(k, room)
        order = self.order[self._allow(self.pairs)[self.order]]
        only_heads = k <= HEAD and len(order) == len(self.order)  # Those are never lifted.
        margins = self.scored.margins if only_heads else self.margins
        while True:
            rows = found.pairs.row
            best = order[ranks(rows[order]) <= room[rows[order]]]
            room -= np.bincount(rows[best], minlength=len(room))
            yield found, best, self.chances(rows[best], margins[best])
            if not room.any() or (tier := next(later, None)) is None:
                return
            found, margins, order = tier

    def chances(self, rows: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return self.calibration.chances(margins, self.knees[rows], self.levels[rows])

    @cached_property
    def margins(self) -> np.ndarray:
        """Of the shortlists. They end with the screen's mistakes, which would hold down all later
        tiers, so what lies below the screen's cut is drawn up toward it in the same order."""
        margins = self.scored.margins
        if self.lister.plain or not self.walks.snapshot.recipe.lifted:
            return margins
        cut = self.screen_offset - self.pairs.maxima(-self.screened)
        floor = self.pairs.for_each(np.minimum(cut + _LEAD, self.knees))
        return np.where(margins < floor, floor + _squeezed(margins - floor, _SAG), margins)

    @cached_property
    def screened(self) -> np.ndarray:
        return self.lister.ranker.screen.margins(self.scored.found.features)

    @cached_property
    def screen_offset(self) -> np.ndarray:
        """For each source, what brings the screen's margins to the scorer's level."""
        gaps = np.bincount(self.pairs.row, self.scored.margins - self.screened, len(self.knees))
        return gaps / np.maximum(self.pairs.lists.degrees, 1)

    @cached_property
    def lowest(self) -> np.ndarray:
        return -self.pairs.maxima(-self.margins)

    @cached_property
    def ceiling(self) -> np.ndarray:
        """For each source, the top of the first pool's band."""
        return self.lowest - _PLAIN_RANGE * self.scored.only_plain

    def _later(self, k: int, room: np.ndarray) -> Iterator[_Tier]:
        """Allowed pairs only, and only of the sources that still have `room` at each turn."""
        if self.lister.ruled_plain:
            yield self._plain(self.lister.ruled_plain, k, np.flatnonzero(room))
        for number in range(len(_POOLS)):
            yield self._pool(number, np.flatnonzero(room))
        yield self._popular(k, np.flatnonzero(room))

    def _plain(self, plain: heuristics.Lister, k: int, rows: np.ndarray) -> _Tier:
        source, target, value = plain.lists(k, self.walks.sources[rows])
        ids = pair_ids(np.searchsorted(self.walks.sources, source), target)
        order = np.argsort(ids)
        found = self._new(ids[order])
        row, values = found.pairs.row, value[order[among(ids[order], found.pairs.ids)]]
        margins = np.log(values) - self.scored.normaliser[row]
        margins = np.clip(margins, self.ceiling[row], self.lowest[row])
        return found, margins, best_first(found.pairs, values)  # Margins tie where values do not.

    def _pool(self, number: int, rows: np.ndarray) -> _Tier:
        pool = self.walks.candidates(_POOLS[number] * self.walks.snapshot.recipe.depth, rows)
        found, ranker = self._new(pool.ids[self._allow(pool)]), self.lister.ranker
        row = found.pairs.row
        # The scorer has seen only shortlists and the screen whole pools: their mean beats either.
        scorer = ranker.margins(found.features) - self.scored.normaliser[row]
        screen = ranker.screen.margins(found.features) + self.screen_offset[row]
        top = self.ceiling[row] - self.band * number
        margins = top - self.band * _pressed((top - (scorer + screen) / 2) / self.band)
        return found, margins, best_first(found.pairs, margins)

    def _popular(self, k: int, rows: np.ndarray) -> _Tier:
        lister, sources, snapshot = self.lister, self.walks.sources[rows], self.walks.snapshot
        lengths, target = first_allowed(lister.queues, lister.rules, snapshot.linked, sources, k)
        found = self._new(np.sort(pair_ids(np.repeat(rows, lengths), target)))
        rank = lister.popularity_rank[found.pairs.target]
        fall = np.log1p(rank / (_POOLS[-1] * snapshot.recipe.depth)) * self.unit
        margins = self.ceiling[found.pairs.row] - self.band * len(_POOLS) - fall
        return found, margins, best_first(found.pairs, margins)

    def _new(self, ids: np.ndarray) -> Described:
        """Those of the sorted pair ids that no earlier tier holds, with their features."""
        pairs = self.walks.pairs(without(ids, self.seen))
        self.seen = distinct(self.seen, ids)
        return Described(pairs, all_features(self.walks, pairs))

    def _allow(self, pairs: Pairs) -> np.ndarray:
        """Unlike `Rules.allow`, this allocates nothing as large as the graph."""
        rules, source, target = self.lister.rules, pairs.source, pairs.target
        allowed = rules.targets[target] & (rules.tenant[source] == rules.tenant[target])
        return allowed & ~are_linked(source, target, rules.banned)


def _pressed(depth: np.ndarray) -> np.ndarray:
    """A rising map into (0, 1) that changes only what is near those ends, or beyond."""
    inside = np.clip(depth, _EDGE, 1 - _EDGE)
    return inside + _squeezed(depth - inside, _EDGE)


def _squeezed(values: np.ndarray, limit: float) -> np.ndarray:
    """A rising map into (-limit, limit), with slope 1 at 0."""
    return limit * values / (limit + np.abs(values))
