"""From walks to ranked shortlists: retrieve candidates, screen them, and order what is left.

With z the scorer's output, a pair's margin is a log-softmax over its source's shortlist:

    margin(u, v) = z(u, v) - ln Σ exp z(u, w)

A cheap screen goes first, so that the expensive features are computed for the shortlist alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.links import Links, pair_ids
from neolink.pairs import ranking_heuristics
from neolink.pairs.best_pairs import ScoredPairs, ranks
from neolink.pairs.plain_rules import PlainRuleFinder
from neolink.pairs.popularity import ProductFinder
from neolink.pairs.walk_sums import Walk
from neolink.suggest.features.candidate_retrieval import BatchPairs, Walks
from neolink.suggest.features.heuristic_features import heuristic_scores
from neolink.suggest.features.pair_features import (
    Features,
    all_features,
    cheap_features,
    expensive_features,
)
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.features.sparse_walks import Vectors, strongest
from neolink.suggest.scorers import EstimatorScorer, Scorer
from neolink.suggest.training.calibration import HEAD, LIST_FEATURES, Calibration

PairChoice: TypeAlias = Callable[[BatchPairs], np.ndarray]  # a mask


class Candidates(NamedTuple):
    pairs: BatchPairs
    features: Features


class Ranked(NamedTuple):
    """A batch's shortlists. The margins are a log-softmax over each list."""

    candidates: Candidates
    margins: np.ndarray
    order: np.ndarray  # `best_first`
    # These have a value, or a column, for each source.
    list_features: np.ndarray  # for calibration
    head_minimum: np.ndarray  # the least margin in the first `HEAD` places
    normaliser: np.ndarray  # what the softmax took off the margins
    only_fallback: np.ndarray  # whether the fallback filled the whole shortlist


@dataclass(frozen=True)
class Ranker:
    """`screen` picks the shortlist and `scorer` orders it. If `heuristic` did better, it is the
    fallback: its list comes first, and they only fill it up."""

    screen: Scorer
    scorer: Scorer
    calibration: Calibration
    heuristic: str | None = None

    def fallback(
        self, links: Links, prepared: PreparedGraph
    ) -> ranking_heuristics.TargetFinder | None:
        if self.heuristic is None:
            return None
        heuristics = ranking_heuristics.Heuristics(links, prepared.context)
        return bounded_heuristic(prepared, heuristics.scorer(self.heuristic))

    def rank(self, walks: Walks, fallback: ranking_heuristics.TargetFinder | None) -> Ranked:
        if fallback is None:
            found = shortlist(walks, self.screen)
            margins, full = self.margins(found.features), np.zeros(len(walks.sources), bool)
        else:
            found, margins, full = self._fallback_first(walks, fallback)
        pairs, best = found.pairs, found.pairs.maxima(margins)
        margins = margins - pairs.for_each(best)
        log_sum = np.log(np.maximum(np.bincount(pairs.row, np.exp(margins), len(best)), 1))
        margins -= pairs.for_each(log_sum)
        maxima = pairs.maxima(found.features.named(LIST_FEATURES))
        list_features = np.vstack([maxima, log_sum], dtype=np.float32)
        order = best_first(pairs, margins)
        head, head_minimum = order[ranks(pairs.row) <= HEAD], np.zeros(len(best))
        np.minimum.at(head_minimum, pairs.row[head], margins[head])
        return Ranked(found, margins, order, list_features, head_minimum, best + log_sum, full)

    def margins(self, features: Features) -> np.ndarray:
        margins = self.scorer.margins(features).astype(np.float64)
        if isinstance(self.scorer, EstimatorScorer):  # Neighbours and trees tie a lot.
            margins += 0.02 * self.screen.margins(features)
        return margins

    def _fallback_first(
        self, walks: Walks, fallback: ranking_heuristics.TargetFinder
    ) -> tuple[Candidates, np.ndarray, np.ndarray]:
        """The fallback's best and, where those are too few, the scorer's order below them."""
        size, count = walks.config.shortlist_size, len(walks.sources)
        if walks.origins is walks.prepared:
            source, target, value = fallback.lists(size, walks.sources, walks.fallback_scratch())
        else:
            source, target, value = self._lists_of_guests(walks, fallback)
        row = np.searchsorted(walks.sources, source)
        listed, lengths = pair_ids(row, target), np.bincount(row, minlength=count)
        short = np.flatnonzero(lengths < size)
        filling = [shortlist(walks, self.screen, short).pairs.ids] if len(short) else []
        pairs = walks.pairs(distinct(listed, *filling))
        features = all_features(walks, pairs)
        lowest = np.where(lengths, np.inf, 0)
        np.minimum.at(lowest, row, np.log(value))
        margins = self.margins(features) if filling else np.zeros(len(pairs.row))
        margins += pairs.for_each(lowest - 1 - pairs.maxima(margins))
        margins[np.searchsorted(pairs.ids, listed)] = np.log(value)
        return Candidates(pairs, features), margins, lengths == size

    def _lists_of_guests(
        self, walks: Walks, fallback: ranking_heuristics.TargetFinder
    ) -> ScoredPairs:
        """The fallback's, by the features that stand for it: its finder knows no guest."""
        size, origins = walks.config.shortlist_size, walks.origins
        pool = walks.candidates(size)
        popular = fallback.popular if isinstance(fallback, PlainRuleFinder) else fallback
        if isinstance(popular, ProductFinder):  # The model's popular candidates may be others.
            lengths, target = origins.first_allowed(
                popular.by_popularity, origins.rules, walks.sources, size
            )
            rows = np.repeat(np.arange(len(lengths)), lengths)
            pool = walks.pairs(distinct(pool.ids, pair_ids(rows, target)))
        values = heuristic_scores(str(self.heuristic), all_features(walks, pool))
        best = best_first(pool, values)[ranks(pool.row) <= size]
        best = best[values[best] > 0]
        return pool.source[best], pool.target[best], values[best]


def candidate_pool(
    walks: Walks, rows: np.ndarray | None = None, choose: PairChoice | None = None
) -> Candidates:
    """All the candidates, or those chosen, with the cheap features."""
    pairs = walks.candidates(walks.config.shortlist_size, rows)
    pairs = pairs if choose is None else walks.pairs(pairs.ids[choose(pairs)])
    return Candidates(pairs, cheap_features(walks, pairs))


def shortlist(walks: Walks, screen: Scorer, rows: np.ndarray | None = None) -> Candidates:
    """The most promising candidates of each source, or of `rows`, with every feature."""
    return screened(walks, screen, candidate_pool(walks, rows))


def screened(
    walks: Walks, screen: Scorer, candidates: Candidates, choose: PairChoice | None = None
) -> Candidates:
    """The shortlists within these pools, or the pairs chosen from them, with every feature."""
    pool, features = candidates
    margins = screen.margins(features)
    gaps = margins - pool.for_each(pool.maxima(margins))
    odds = Vectors(*pool.lists, np.exp(np.maximum(gaps, -80))[:, None])
    origins, size = walks.origins, walks.config.shortlist_size
    kept = strongest(odds, 0, origins.ones, size, origins.anyone, walks.sources, walks.scratch)
    kept = kept if choose is None else kept[choose(walks.pairs(pool.ids[kept]))]
    pairs, cheap = walks.pairs(pool.ids[kept]), features.at(kept)
    return Candidates(pairs, cheap.joined(expensive_features(walks, pairs, cheap)))


def bounded_heuristic(
    prepared: PreparedGraph, scorer: ranking_heuristics.Scorer
) -> ranking_heuristics.TargetFinder:
    """A heuristic's lists that, like the model's, cost bounded work for each source."""
    if isinstance(scorer, Walk):
        later_steps = max(len(scorer.steps) - 1, 1)
        scorer = scorer._replace(visits=2 * prepared.config.visits // later_steps)
    return ranking_heuristics.target_finder(scorer, prepared.rules, prepared.linked)


def best_first(pairs: BatchPairs, margins: np.ndarray) -> np.ndarray:
    """The places of the pairs, by source and then best first. Ties go to the lower target."""
    return np.lexsort((-margins, pairs.row))
