"""The fitted ranker: each source's list, with probabilities and the basis of each entry."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neolink.algorithms import ranking
from neolink.algorithms.best_pairs import join, ranks
from neolink.algorithms.popularity import Product
from neolink.ids import distinct
from neolink.learn.link import search
from neolink.learn.link.calibration import Calibration
from neolink.learn.link.features import Features, all_features
from neolink.learn.link.reasons import basis_and_paths
from neolink.learn.link.scorers import Scorer, UsersOwn
from neolink.learn.link.search import Described
from neolink.learn.link.snapshot import Snapshot
from neolink.learn.link.walks import Pairs, Walks
from neolink.links import Links, pair_ids

_SOURCE_TRAITS = (
    "degree",
    "neighbour degree",
    "clustering",
    "out-degree",
    "new links lately",
    "new links this era",
    "idle",
)
_BEST_SCORES = (
    "links: resource allocation",
    "links: jaccard",
    "links: normalised walk of 3",
    "links: mean peer",
)
DESCRIPTORS = len(_SOURCE_TRAITS) + len(_BEST_SCORES) + 1


class Scored(NamedTuple):
    """A batch's shortlists. `margins` are the logarithms of shares that add up to 1 in a list."""

    found: Described
    margins: np.ndarray
    descriptors: np.ndarray  # of each source, for calibration


@dataclass(frozen=True)
class Ranker:
    """`screen` picks the shortlist and `scorer` orders it, unless the plain score named by
    `heuristic` did better: then that one's list comes first, and they only fill it up."""

    screen: Scorer
    scorer: Scorer
    calibration: Calibration
    heuristic: str | None = None

    def plain(self, links: Links, snapshot: Snapshot) -> ranking.Lister | None:
        return None if self.heuristic is None else plain_lister(links, snapshot, self.heuristic)

    def score(self, walks: Walks, plain: ranking.Lister | None, depth: int) -> Scored:
        found = search.shortlist(walks, self.screen, depth)
        if plain is None:
            margins = self._margins(found)
        else:
            source, target, value = plain.lists(depth, walks.sources)
            listed = pair_ids(np.searchsorted(walks.sources, source), target)
            pairs = walks.pairs(distinct(listed, found.pairs.ids))
            found = Described(pairs, all_features(walks, pairs))
            margins = self._below(found, listed, np.log(value))
        pairs = found.pairs
        margins = margins - pairs.for_each(best := pairs.maxima(margins))
        spread = np.log(np.maximum(np.bincount(pairs.row, np.exp(margins), len(best)), 1))
        descriptors = _descriptors(found.features, pairs, spread)
        return Scored(found, margins - pairs.for_each(spread), descriptors)

    def _margins(self, found: Described) -> np.ndarray:
        margins = self.scorer.margins(found.features).astype(np.float64)
        if isinstance(self.scorer, UsersOwn):  # Neighbours and trees tie a lot.
            margins += 0.02 * self.screen.margins(found.features)
        return margins

    def _below(self, found: Described, listed: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The heuristic's values where it has them, and the scorer's order below those."""
        pairs, places = found.pairs, np.searchsorted(found.pairs.ids, listed)
        lowest = np.full(len(pairs.lists.degrees), values.max(initial=0))
        np.minimum.at(lowest, pairs.row[places], values)
        margins = self._margins(found)
        margins += pairs.for_each(lowest - 1 - pairs.maxima(margins))
        margins[places] = values
        return margins


def plain_lister(links: Links, snapshot: Snapshot, name: str) -> ranking.Lister:
    """A plain score that, like the model, spends bounded work on each source."""
    scorer = ranking.heuristic(links, name)
    if not isinstance(scorer, Product):
        scorer = scorer._replace(visits=2 * snapshot.recipe.visits // (len(scorer.steps) - 1))
    return ranking.lister(scorer, snapshot.rules, snapshot.linked)


def rank_chunk(
    snapshot: Snapshot, ranker: Ranker, plain: ranking.Lister | None, k: int, sources: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Source, target, probability, basis and paths of each source's best `k`, best first."""
    depth, parts = depth_for(snapshot, k), []
    for walks in search.batches(snapshot, sources, depth):
        found, margins, descriptors = ranker.score(walks, plain, depth)
        pairs, calibration = found.pairs, ranker.calibration
        best = best_first(pairs, margins, k)
        chances = calibration.chances(
            margins[best], calibration.levels(descriptors)[pairs.row[best]]
        )
        reasons = basis_and_paths(found.features.at(best))
        parts.append((pairs.source[best], pairs.target[best], chances, *reasons))
    return join(parts)


def depth_for(snapshot: Snapshot, k: int) -> int:
    return max(snapshot.recipe.depth, min(k, snapshot.n))


def best_first(pairs: Pairs, margins: np.ndarray, k: int) -> np.ndarray:
    """The places of each source's best `k` pairs. Ties go to the lower target."""
    order = np.lexsort((-margins, pairs.row))
    return order[ranks(pairs.row) <= k]


def _descriptors(features: Features, pairs: Pairs, spread: np.ndarray) -> np.ndarray:
    names = (*(f"source {trait}" for trait in _SOURCE_TRAITS), *_BEST_SCORES)
    return np.vstack([pairs.maxima(features.named(names)), spread], dtype=np.float32)
