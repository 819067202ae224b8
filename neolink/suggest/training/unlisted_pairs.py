"""The second model, for pairs that are in no list: hidden links against pairs drawn at random.

log-odds = margin + ln(the share of each source's targets that was drawn)
"""

from typing import NamedTuple

import numpy as np

from neolink.graph.id_sets import distinct, without
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids
from neolink.runtime.runner import Runner
from neolink.suggest.features.candidate_retrieval import source_chunks, walk_batches
from neolink.suggest.features.pair_features import Features, all_features
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.neural_network import Examples, Hyperparameters
from neolink.suggest.scorers import Scorer, UntrainedScorer
from neolink.suggest.training.folds import make_folds, sample
from neolink.suggest.training.model_fitting import TrainingTask
from neolink.suggest.training.training_examples import fit_scorer, joined

_SOURCES = 16_000
_MISSES = 100_000
_LEAST_HITS = 30
_UNTRAINED_OFFSET = -5.0
_ROWS_PER_GROUP = 16
_NETWORK = Hyperparameters(units=64, penalty=20, epochs=16, least_steps=200, listwise=False)


class UnlistedModel(NamedTuple):
    scorer: Scorer
    offset: float  # undoes the sampling of misses

    def log_odds(self, features: Features) -> np.ndarray:
        return self.scorer.margins(features).astype(np.float64) + self.offset


def fit_unlisted(task: TrainingTask, runner: Runner) -> UnlistedModel:
    rng = np.random.default_rng(task.seed)
    splits = [fold.split for fold in make_folds(task.graph, task.config, rng, most_held_out=0)]
    rules = splits[0].visible.rules
    sources, targets = np.flatnonzero(rules.sources), np.flatnonzero(rules.targets)
    count = min(len(sources), _SOURCES // len(splits))
    draws = int(np.clip(_MISSES // max(count * len(splits), 1), 1, len(targets) // 8 + 1))
    parts: list[Examples] = []
    for split in splits:
        chunks = source_chunks(sample(sources, count, rng), task.config.shortlist_size)
        seed = int(rng.integers(1 << 62))
        shared = (task.prepare(split, runner), split.hidden, targets, draws, seed)
        for found in runner.map(_example_chunk, shared, chunks, "Making examples"):
            parts += found
    if sum(part.hits.sum() for part in parts) < _LEAST_HITS:
        return UnlistedModel(UntrainedScorer(), _UNTRAINED_OFFSET)
    features, hits, *_ = joined(parts)
    # Pairs of different sources must be comparable, so the rows are mixed and judged one by one.
    order = rng.permutation(len(hits))
    lengths = np.bincount(np.arange(len(order)) // _ROWS_PER_GROUP)
    mixed = Examples(features.at(order), hits[order], lengths, np.ones(len(lengths)))
    scorer = fit_scorer([mixed], task.estimator, _NETWORK, task.seed)
    return UnlistedModel(scorer, float(np.log(draws / len(targets))))


def _example_chunk(
    prepared: PreparedGraph,
    hidden: Adjacency,
    targets: np.ndarray,
    draws: int,
    seed: int,
    sources: np.ndarray,
) -> list[Examples]:
    rng, parts = np.random.default_rng([seed, sources[0]]), []
    for walks in walk_batches(prepared, sources):
        rows = np.arange(len(walks.sources))
        drawn = pair_ids(np.repeat(rows, draws), rng.choice(targets, len(rows) * draws))
        barred = distinct(walks.ids_in(prepared.linked), pair_ids(rows, walks.sources))
        pairs = walks.pairs(distinct(without(drawn, barred), walks.ids_in(hidden)))
        hits, lengths = are_linked(pairs.source, pairs.target, hidden), pairs.lists.degrees
        parts.append(Examples(all_features(walks, pairs), hits, lengths, np.ones(len(rows))))
    return parts
