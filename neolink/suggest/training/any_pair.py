"""The model of pairs that are on no shortlist, trained against pairs drawn at random."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neolink.graph import Graph
from neolink.graph.id_sets import among, distinct
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids
from neolink.runtime.runner import Runner
from neolink.suggest import shortlists
from neolink.suggest.features.affinities import Affinities
from neolink.suggest.features.pair_features import all_features
from neolink.suggest.features.retrieval import Pairs, Walks
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.neural_network import Training
from neolink.suggest.recipe import Recipe
from neolink.suggest.scorers import Scorer, Untrained
from neolink.suggest.training.examples import Lists, fit_scorer, ids_from
from neolink.suggest.training.folds import far_splits, sample

_SOURCES = 16_000
_MISSES = 100_000
_LEAST_HITS = 30
_UNTRAINED_OFFSET = -5.0
_ROWS_PER_GROUP = 16
_TRAINING = Training(units=64, penalty=20, epochs=16, least_steps=200, listwise=False)


@dataclass(frozen=True)
class AnyPair:
    scorer: Scorer
    offset: float  # undoes the sampling of misses

    def log_odds(self, walks: Walks, pairs: Pairs) -> np.ndarray:
        return self.scorer.margins(all_features(walks, pairs)).astype(np.float64) + self.offset


def fit_any_pair(
    graph: Graph, affinities: Affinities, recipe: Recipe, estimator: Any, seed: int, runner: Runner
) -> AnyPair:
    rng = np.random.default_rng(seed)
    splits = far_splits(graph, recipe, rng)
    parts: list[Lists] = []
    everyone, targets = (np.flatnonzero(mask) for mask in splits[0].visible.rules[:2])
    count = min(len(everyone), _SOURCES // len(splits))
    draws = int(np.clip(_MISSES // max(count * len(splits), 1), 1, len(targets) // 8 + 1))
    for split in splits:
        visible = split.visible
        snapshot = Snapshot(visible.links, visible.rules, affinities, recipe, runner)
        chunks = shortlists.source_chunks(sample(everyone, count, rng), recipe.depth)
        shared = (snapshot, split.hidden, targets, draws, int(rng.integers(1 << 62)))
        for found in runner.map(_example_chunk, shared, chunks, "Rehearsing far pairs"):
            parts += found
    if sum(part.hits.sum() for part in parts) < _LEAST_HITS:
        return AnyPair(Untrained(), _UNTRAINED_OFFSET)
    lists = Lists.joined(parts)
    # Pairs of different sources must be comparable, so the rows are mixed and judged one by one.
    order = rng.permutation(len(lists.hits))
    lengths = np.bincount(np.arange(len(order)) // _ROWS_PER_GROUP)
    mixed = Lists(lists.features.at(order), lists.hits[order], lengths, np.ones(len(lengths)))
    scorer = fit_scorer([mixed], estimator, _TRAINING, seed)
    return AnyPair(scorer, float(np.log(draws / len(targets))))


def _example_chunk(
    snapshot: Snapshot,
    hidden: Adjacency,
    targets: np.ndarray,
    draws: int,
    seed: int,
    sources: np.ndarray,
) -> list[Lists]:
    rng, parts = np.random.default_rng([seed, sources[0]]), []
    for walks in shortlists.batches(snapshot, sources, snapshot.recipe.depth):
        rows = np.arange(len(walks.sources))
        drawn = pair_ids(np.repeat(rows, draws), rng.choice(targets, len(rows) * draws))
        barred = ids_from(snapshot.linked, rows, walks.sources), pair_ids(rows, walks.sources)
        drawn = drawn[~among(drawn, distinct(*barred))]
        pairs = walks.pairs(distinct(drawn, ids_from(hidden, rows, walks.sources)))
        hits, lengths = are_linked(pairs.source, pairs.target, hidden), pairs.lists.degrees
        parts.append(Lists(all_features(walks, pairs), hits, lengths, np.ones(len(rows))))
    return parts
