"""The fitted ranker: each source's shortlist, and its share of the chance for each entry."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.links import Links, pair_ids
from neolink.pairs import heuristics
from neolink.pairs.best_pairs import ranks
from neolink.pairs.popularity import Product
from neolink.suggest import shortlists
from neolink.suggest.features.pair_features import Features, all_features
from neolink.suggest.features.retrieval import Pairs, Walks
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.scorers import Scorer, UsersOwn
from neolink.suggest.shortlists import Described
from neolink.suggest.training.calibration import HEAD, Calibration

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
    normaliser: np.ndarray  # of each source: what was taken off its margins
    only_plain: np.ndarray  # of each source: whether the plain score filled its shortlist


@dataclass(frozen=True)
class Ranker:
    """`screen` picks the shortlist and `scorer` orders it, unless the plain score named by
    `heuristic` did better: then that one's list comes first, and they only fill it up."""

    screen: Scorer
    scorer: Scorer
    calibration: Calibration
    heuristic: str | None = None

    def plain(self, links: Links, snapshot: Snapshot) -> heuristics.Lister | None:
        if self.heuristic is None:
            return None
        return plain_lister(snapshot, heuristics.heuristic(links, self.heuristic))

    def score(self, walks: Walks, plain: heuristics.Lister | None) -> Scored:
        if plain is None:
            found = shortlists.shortlist(walks, self.screen)
            margins, only_plain = self.margins(found.features), np.zeros(len(walks.sources), bool)
        else:
            found, margins, only_plain = self._plain_first(walks, plain)
        pairs = found.pairs
        margins = margins - pairs.for_each(best := pairs.maxima(margins))
        spread = np.log(np.maximum(np.bincount(pairs.row, np.exp(margins), len(best)), 1))
        descriptors = _descriptors(found.features, pairs, spread)
        return Scored(
            found, margins - pairs.for_each(spread), descriptors, best + spread, only_plain
        )

    def margins(self, features: Features) -> np.ndarray:
        margins = self.scorer.margins(features).astype(np.float64)
        if isinstance(self.scorer, UsersOwn):  # Neighbours and trees tie a lot.
            margins += 0.02 * self.screen.margins(features)
        return margins

    def _plain_first(
        self, walks: Walks, plain: heuristics.Lister
    ) -> tuple[Described, np.ndarray, np.ndarray]:
        """The plain score's best and, where those are too few, the scorer's order below them."""
        depth, count = walks.snapshot.recipe.depth, len(walks.sources)
        source, target, value = plain.lists(depth, walks.sources)
        row = np.searchsorted(walks.sources, source)
        listed, full = pair_ids(row, target), np.bincount(row, minlength=count) == depth
        short = np.flatnonzero(~full)
        filling = [shortlists.shortlist(walks, self.screen, short).pairs.ids] if len(short) else []
        pairs = walks.pairs(distinct(listed, *filling))
        features = all_features(walks, pairs)
        lowest = np.where(np.bincount(row, minlength=count), np.inf, 0)
        np.minimum.at(lowest, row, np.log(value))
        margins = self.margins(features) if filling else np.zeros(len(pairs.row))
        margins += pairs.for_each(lowest - 1 - pairs.maxima(margins))
        margins[np.searchsorted(pairs.ids, listed)] = np.log(value)
        return Described(pairs, features), margins, full


def plain_lister(snapshot: Snapshot, scorer: heuristics.Scorer) -> heuristics.Lister:
    """A plain score that, like the model, spends bounded work on each source."""
    if not isinstance(scorer, Product):
        later_steps = max(len(scorer.steps) - 1, 1)
        scorer = scorer._replace(visits=2 * snapshot.recipe.visits // later_steps)
    return heuristics.lister(scorer, snapshot.rules, snapshot.linked)


def best_first(pairs: Pairs, margins: np.ndarray) -> np.ndarray:
    """The places of the pairs, by source and then best first. Ties go to the lower target."""
    return np.lexsort((-margins, pairs.row))


def knees(pairs: Pairs, margins: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each source, the least margin in the head of its list. `order` is `best_first`."""
    least, head = np.zeros(len(pairs.lists.degrees)), order[ranks(pairs.row) <= HEAD]
    np.minimum.at(least, pairs.row[head], margins[head])
    return least


def _descriptors(features: Features, pairs: Pairs, spread: np.ndarray) -> np.ndarray:
    names = (*(f"source {trait}" for trait in _SOURCE_TRAITS), *_BEST_SCORES)
    return np.vstack([pairs.maxima(features.named(names)), spread], dtype=np.float32)
