"""From the walks of a batch of sources to their shortlists: retrieve candidates, screen them."""

from typing import NamedTuple

import numpy as np

from neolink.suggest.features.candidate_retrieval import BatchPairs, Walks
from neolink.suggest.features.pair_features import Features, cheap_features, expensive_features
from neolink.suggest.features.sparse_walks import Vectors, strongest
from neolink.suggest.scorers import Scorer


class Candidates(NamedTuple):
    pairs: BatchPairs
    features: Features


def candidate_pool(walks: Walks, rows: np.ndarray | None = None) -> Candidates:
    """All the candidates, with the cheap features."""
    pairs = walks.candidates(walks.config.shortlist_size, rows)
    return Candidates(pairs, cheap_features(walks, pairs))


def shortlist(walks: Walks, screen: Scorer, rows: np.ndarray | None = None) -> Candidates:
    """The most promising candidates of each source, or of `rows`, with every feature."""
    pool, features = candidate_pool(walks, rows)
    margins = screen.margins(features)
    gaps = margins - pool.for_each(pool.maxima(margins))
    odds = Vectors(*pool.lists, np.exp(np.maximum(gaps, -80))[:, None])
    prepared, size = walks.prepared, walks.config.shortlist_size
    kept = strongest(odds, 0, prepared.ones, size, prepared.anyone, walks.sources, walks.scratch)
    pairs = walks.pairs(pool.ids[kept])
    return Candidates(pairs, features.at(kept).joined(expensive_features(walks, pairs)))
