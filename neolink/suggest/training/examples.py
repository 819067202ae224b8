"""Labelled lists from the rehearsals, and the fitting of a scorer to them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids, scramble
from neolink.suggest import neural_network
from neolink.suggest.features.pair_features import Features
from neolink.suggest.features.retrieval import Pairs
from neolink.suggest.scorers import Learned, Scorer, Untrained, UsersOwn

_LEAST_LISTS = 30
_MOST_ROWS_FOR_AN_ESTIMATOR = 30_000


class Lists(NamedTuple):
    """The rows of one list follow one another. Every list has a hit."""

    features: Features
    hits: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray  # one for each list

    @classmethod
    def of(cls, pairs: Pairs, features: Features, hidden: Adjacency, misses: float = 1) -> "Lists":
        """The lists that hold a hidden link, with a share of their `misses`."""
        hits = are_linked(pairs.source, pairs.target, hidden)
        kept = (np.bincount(pairs.row, hits) > 0)[pairs.row]
        if misses < 1:
            kept &= hits | (scramble(pair_ids(pairs.source, pairs.target)) < misses * 2.0**64)
        kept = np.flatnonzero(kept)
        sources, lengths = np.unique(pairs.source[kept], return_counts=True)
        # NDCG averages over sources, so a hit counts for less where there are many to find.
        wanted = hidden.indptr[sources + 1] - hidden.indptr[sources]
        return cls(features.at(kept), hits[kept], lengths, np.minimum(wanted, 10) ** -0.5)

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> "Lists":
        values = np.concatenate([part.features.values for part in parts], axis=1)
        columns = map(np.concatenate, zip(*(part[1:] for part in parts), strict=True))
        return cls(Features(parts[0].features.names, values), *columns)


def ids_from(links: Adjacency, rows: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The pair ids (row, target) of all the links from each row's source."""
    starts = links.indptr[sources]
    counts = links.indptr[sources + 1] - starts
    entries = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return pair_ids(np.repeat(rows, counts), links.indices[entries])


def fit_scorer(
    parts: Sequence[Lists], estimator: Any, training: neural_network.Training, seed: int
) -> Scorer:
    """The user's estimator if there is one, or else a network."""
    if sum(len(part.lengths) for part in parts) < _LEAST_LISTS:
        return Untrained()
    lists = Lists.joined(parts)
    if lists.hits.all():
        return Untrained()
    if estimator is not None:
        return _fit_estimator(lists, estimator, seed)
    indptr = np.cumsum([0, *lists.lengths])
    examples = neural_network.Examples(lists.features.values, lists.hits, indptr, lists.weights)
    return Learned(lists.features.names, neural_network.train(examples, training, seed))


def _fit_estimator(lists: Lists, estimator: Any, seed: int) -> UsersOwn:
    """On a sample with up to three misses for each hit. Calibration undoes the bias."""
    from neolink.runtime import sklearn_estimators

    rng = np.random.default_rng(seed)
    hits = rng.permutation(np.flatnonzero(lists.hits))[: _MOST_ROWS_FOR_AN_ESTIMATOR // 4]
    misses = rng.permutation(np.flatnonzero(~lists.hits))[: 3 * len(hits)]
    rows = rng.permutation(np.concatenate([hits, misses]))
    pipeline = sklearn_estimators.prepared(estimator, "classify", seed)
    with sklearn_estimators.one_thread():
        sklearn_estimators.fit(
            pipeline, lists.features.at(rows).values.T, lists.hits[rows].astype(int)
        )
    return UsersOwn(lists.features.names, pipeline)
