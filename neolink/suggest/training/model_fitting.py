"""Fitting the model: make folds, train the screen and then the scorer, validate and calibrate."""

from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency
from neolink.pairs.heuristics import HEURISTICS
from neolink.runtime.runner import Runner
from neolink.suggest.features.candidate_retrieval import source_chunks, walk_batches
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.neural_network import Examples, Hyperparameters
from neolink.suggest.ranker import Ranker
from neolink.suggest.recipe import Recipe
from neolink.suggest.scorers import Scorer, UntrainedScorer
from neolink.suggest.shortlists import candidate_pool, shortlist
from neolink.suggest.training import holdout_validation
from neolink.suggest.training.calibration import Calibration
from neolink.suggest.training.feature_importance import importances
from neolink.suggest.training.folds import Fold, make_folds
from neolink.suggest.training.training_examples import can_learn_from, fit_scorer, labelled
from neolink.suggest.training.training_task import TrainingTask

_SCREEN_SOURCES = 2_500
_SCREEN_MISSES = 0.25
_SCREEN = Hyperparameters(units=0, penalty=300, epochs=4, least_steps=100)
_SCORER = Hyperparameters(units=48, penalty=50, epochs=6, least_steps=300)
# Windows in time overlap, and habits drift, so their examples are trusted less.
_DATED_SCORER = _SCORER._replace(penalty=200, epochs=8, least_steps=1500, hidden_penalty=0.7)


class FittedModel(NamedTuple):
    config: Recipe
    ranker: Ranker
    quality: holdout_validation.Quality
    importances: dict[str, float]
    seed: int


def fit_model(task: TrainingTask, runner: Runner) -> FittedModel:
    """The scorer is trained twice: briefly without the held-out links, to be validated on them,
    and for good on all the folds."""
    rng = np.random.default_rng(task.seed)
    folds = make_folds(task.graph, task.config, rng)
    prepared = [(fold, task.prepare(fold.split, runner)) for fold in folds]
    screen = _fit_screen([each for each in prepared if each[0].before_holdout], task.seed, runner)
    examples: list[Examples] = []
    earlier: list[Examples] = []
    for fold, graph in prepared:
        examples += (parts := _examples(fold, graph, screen, 1, runner))
        earlier += parts if fold.before_holdout else []
    holdouts = holdout_validation.holdouts([each for each in prepared if each[0].held_out], rng)

    scorer: Scorer = UntrainedScorer()
    tested, baselines = scorer, {}
    if can_learn_from(earlier):
        full = _DATED_SCORER if folds[0].over_time else _SCORER
        brief = full._replace(epochs=full.epochs / 2, least_steps=full.least_steps // 2)
        # The heuristics need no model, so they fill the threads that the longest job leaves idle.
        jobs = [
            partial(fit_scorer, examples, task.estimator, full, task.seed),
            partial(fit_scorer, earlier, task.estimator, brief, task.seed),
            *(partial(holdout_validation.heuristic_ndcg, holdouts, name) for name in HEURISTICS),
        ]
        scorer, tested, *ndcgs = runner.without_cluster().map(call, (), jobs, "Training")
        baselines = dict(zip(HEURISTICS, ndcgs, strict=True))
    ranker = Ranker(screen, tested, Calibration())
    ranker, quality = holdout_validation.validate(ranker, holdouts, baselines, runner)
    shares = importances(scorer, examples, rng)
    return FittedModel(task.config, replace(ranker, scorer=scorer), quality, shares, task.seed)


def _fit_screen(folds: list[tuple[Fold, PreparedGraph]], seed: int, runner: Runner) -> Scorer:
    stride = sum(len(fold.sources) for fold, _ in folds) // _SCREEN_SOURCES + 1
    pools = [part for fold, graph in folds for part in _examples(fold, graph, None, stride, runner)]
    return fit_scorer(pools, None, _SCREEN, seed)


def _examples(
    fold: Fold, prepared: PreparedGraph, screen: Scorer | None, stride: int, runner: Runner
) -> list[Examples]:
    chunks = source_chunks(fold.sources[::stride], 2 * prepared.config.shortlist_size)
    shared = (prepared, screen, fold.split.hidden)
    results = runner.map(_example_chunk, shared, chunks, "Making examples")
    return [part for parts in results for part in parts]


def _example_chunk(
    prepared: PreparedGraph, screen: Scorer | None, hidden: Adjacency, sources: np.ndarray
) -> list[Examples]:
    """Shortlists or, to fit the screen itself, thinned pools."""
    batches = walk_batches(prepared, sources)
    if screen is None:
        return [labelled(candidate_pool(walks), hidden, _SCREEN_MISSES) for walks in batches]
    return [labelled(shortlist(walks, screen), hidden) for walks in batches]
