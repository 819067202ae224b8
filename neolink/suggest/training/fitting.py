"""Fitting the ranker: rehearse, learn, test on links held out, calibrate, and learn from all."""

from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from neolink.graph import Graph
from neolink.graph.links import Adjacency
from neolink.runtime.runner import Runner
from neolink.suggest import shortlists
from neolink.suggest.features.affinities import Affinities
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.neural_network import Training
from neolink.suggest.ranker import DESCRIPTORS, Ranker
from neolink.suggest.recipe import Recipe
from neolink.suggest.scorers import Scorer, Untrained
from neolink.suggest.training.calibration import Calibration
from neolink.suggest.training.examples import Lists, fit_scorer
from neolink.suggest.training.folds import Fold, rehearsals
from neolink.suggest.training.holdout_check import Quality, check
from neolink.suggest.training.importance import importances

_SCREEN_SOURCES = 2_500
_SCREEN_MISSES = 0.25
_SCREEN = Training(units=0, penalty=300, epochs=4, least_steps=100)
_SCORER = Training(units=48, penalty=50, epochs=6, least_steps=300)
# Windows in time overlap, and habits drift, so their examples are trusted less.
_DATED_SCORER = Training(units=48, penalty=200, epochs=8, least_steps=1500, hidden_penalty=0.7)


class Fitted(NamedTuple):
    ranker: Ranker
    quality: Quality
    importances: dict[str, float]


def fit_ranker(
    graph: Graph, affinities: Affinities, recipe: Recipe, estimator: Any, seed: int, runner: Runner
) -> Fitted:
    rng = np.random.default_rng(seed)
    folds = rehearsals(graph, recipe, rng)
    visible = [fold.split.visible for fold in folds]
    snapshots = [Snapshot(each.links, each.rules, affinities, recipe, runner) for each in visible]
    staged = list(zip(folds, snapshots, strict=True))
    earlier = [(fold, snapshot) for fold, snapshot in staged if fold.before_checks]
    stride = sum(len(fold.sources) for fold, _ in earlier) // _SCREEN_SOURCES + 1
    pools = [_examples(snapshot, fold, None, stride, runner) for fold, snapshot in earlier]
    screen = fit_scorer(_flat(pools), None, _SCREEN, seed)

    lists = [_examples(snapshot, fold, screen, 1, runner) for fold, snapshot in staged]
    unseen = [parts for parts, fold in zip(lists, folds, strict=True) if fold.before_checks]
    training = _DATED_SCORER if folds[0].over_time else _SCORER
    brief = training._replace(epochs=training.epochs / 2, least_steps=training.least_steps // 2)
    jobs = [(_flat(unseen), brief), (_flat(lists), training)]
    checks = [(fold, snapshot) for fold, snapshot in staged if fold.check]
    with closing(runner.without_cluster().map(_fit, (estimator, seed), jobs, "Training")) as fits:
        trial = next(fits)  # It is checked while the final scorer, which takes longer, trains on.
        untested = Ranker(screen, trial, Calibration.guess(DESCRIPTORS))
        ranker, quality = check(untested, checks, rng, runner)
        final = next(fits)
    if isinstance(trial, Untrained):
        final = trial
    return Fitted(replace(ranker, scorer=final), quality, importances(final, _flat(lists), rng))


def _fit(estimator: Any, seed: int, job: tuple[list[Lists], Training]) -> Scorer:
    return fit_scorer(job[0], estimator, job[1], seed)


def _flat(nested: list[list[Lists]]) -> list[Lists]:
    return [part for parts in nested for part in parts]


def _examples(
    snapshot: Snapshot, fold: Fold, screen: Scorer | None, stride: int, runner: Runner
) -> list[Lists]:
    chunks = shortlists.source_chunks(fold.sources[::stride], 2 * snapshot.recipe.depth)
    shared = (snapshot, screen, fold.split.hidden)
    return _flat(list(runner.map(_example_chunk, shared, chunks, "Rehearsing")))


def _example_chunk(
    snapshot: Snapshot, screen: Scorer | None, hidden: Adjacency, sources: np.ndarray
) -> list[Lists]:
    """Shortlists or, to fit the screen itself, thinned pools."""
    depth, parts = snapshot.recipe.depth, []
    for walks in shortlists.batches(snapshot, sources, depth):
        if screen is None:
            parts.append(Lists.of(*shortlists.pool(walks), hidden, _SCREEN_MISSES))
        else:
            parts.append(Lists.of(*shortlists.shortlist(walks, screen), hidden))
    return parts
