"""Labelled lists from the folds, and the fitting of a scorer to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids, scramble
from neolink.suggest.features.candidate_retrieval import BatchPairs
from neolink.suggest.features.pair_features import Features
from neolink.suggest.neural_network import Examples, Hyperparameters, train
from neolink.suggest.ranker import Candidates
from neolink.suggest.scorers import EstimatorScorer, NetworkScorer, Scorer, UntrainedScorer

_LEAST_LISTS = 30
_MOST_ROWS_FOR_AN_ESTIMATOR = 30_000


def worth_learning(hidden: Adjacency, misses: float, pairs: BatchPairs) -> np.ndarray:
    """The pairs of the lists that hold a hidden link: the hits, and a share of the `misses`."""
    hits = are_linked(pairs.source, pairs.target, hidden)
    sampled = hits | (scramble(pair_ids(pairs.source, pairs.target)) / 2.0**64 <= misses)
    return sampled & (np.bincount(pairs.row, hits) > 0)[pairs.row]


def labelled(candidates: Candidates, hidden: Adjacency) -> Examples:
    pairs, features = candidates
    hits = are_linked(pairs.source, pairs.target, hidden)
    sources, lengths = np.unique(pairs.source, return_counts=True)
    # NDCG averages over sources, so a hit counts for less where there are many to find.
    wanted = hidden.indptr[sources + 1] - hidden.indptr[sources]
    return Examples(features, hits, lengths, np.minimum(wanted, 10) ** -0.5)


def joined(parts: Sequence[Examples]) -> Examples:
    values = np.concatenate([part.features.values for part in parts], axis=1)
    columns = map(np.concatenate, zip(*(part[1:] for part in parts), strict=True))
    return Examples(Features(parts[0].features.names, values), *columns)


def can_learn_from(parts: Sequence[Examples]) -> bool:
    enough = sum(len(part.lengths) for part in parts) >= _LEAST_LISTS
    return enough and not all(part.hits.all() for part in parts)


def fit_scorer(
    parts: Sequence[Examples], estimator: Any, settings: Hyperparameters, seed: int
) -> Scorer:
    """The user's estimator if there is one, or else a network."""
    if not can_learn_from(parts):
        return UntrainedScorer()
    examples = joined(parts)
    if estimator is not None:
        return _fit_estimator(examples, estimator, seed)
    return NetworkScorer(examples.features.names, train(examples, settings, seed))


def _fit_estimator(examples: Examples, estimator: Any, seed: int) -> EstimatorScorer:
    """On a sample with up to three misses for each hit. Calibration undoes the bias."""
    from neolink.runtime import sklearn_estimators

    features, labels, rng = examples.features, examples.hits, np.random.default_rng(seed)
    hits = rng.permutation(np.flatnonzero(labels))[: _MOST_ROWS_FOR_AN_ESTIMATOR // 4]
    misses = rng.permutation(np.flatnonzero(~labels))[: 3 * len(hits)]
    rows = rng.permutation(np.concatenate([hits, misses]))
    pipeline = sklearn_estimators.prepared(estimator, "classify", seed)
    with sklearn_estimators.one_thread():
        sklearn_estimators.fit(pipeline, features.at(rows).values.T, labels[rows].astype(int))
    return EstimatorScorer(features.names, pipeline)
