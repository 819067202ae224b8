"""Retrieve, screen, then describe: from a batch of sources to their shortlists."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency
from neolink.runtime.runner import split_by_work
from neolink.suggest.features.pair_features import Features, dear_scores, quick_features
from neolink.suggest.features.retrieval import Pairs, Walks
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.features.sparse_walks import Vectors, scratch, strongest
from neolink.suggest.scorers import Scorer

# A batch's walks should fit the processor's cache, and a chunk should last about 0.2 s.
_PLACES_PER_BATCH = 4096
_PLACES_PER_CHUNK = 32_768


class Described(NamedTuple):
    pairs: Pairs
    features: Features


def source_chunks(sources: np.ndarray, places: np.ndarray | int) -> list[np.ndarray]:
    return split_by_work(sources.astype(np.int32), places, _PLACES_PER_CHUNK)


def batches(
    snapshot: Snapshot,
    sources: np.ndarray,
    places: np.ndarray | int,
    unseen: Adjacency | None = None,
) -> Iterator[Walks]:
    slots = scratch(snapshot.size)
    for batch in split_by_work(sources, places, _PLACES_PER_BATCH):
        yield Walks(snapshot, batch, slots, unseen)


def pool(walks: Walks, rows: np.ndarray | None = None) -> Described:
    """All the candidates, with the quick features."""
    pairs = walks.candidates(walks.snapshot.recipe.depth, rows)
    return Described(pairs, quick_features(walks, pairs))


def shortlist(walks: Walks, screen: Scorer, rows: np.ndarray | None = None) -> Described:
    """The most promising candidates of each source, or of `rows`, with every feature."""
    found = pool(walks, rows)
    margins = screen.margins(found.features)
    gaps = margins - found.pairs.for_each(found.pairs.maxima(margins))
    odds = Vectors(*found.pairs.lists, np.exp(np.maximum(gaps, -80))[:, None])
    snapshot, depth = walks.snapshot, walks.snapshot.recipe.depth
    kept = strongest(odds, 0, snapshot.ones, depth, snapshot.anyone, walks.sources, walks.slots)
    pairs = walks.pairs(found.pairs.ids[kept])
    return Described(pairs, found.features.at(kept).joined(dear_scores(walks, pairs)))
