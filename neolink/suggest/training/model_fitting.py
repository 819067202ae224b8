"""Fitting the model: make folds, train the screen and then the scorer, validate and calibrate."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Semaphore
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from neolink.graph import Graph
from neolink.graph.links import Adjacency
from neolink.runtime.runner import Runner
from neolink.suggest.evaluation.splits import Split
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.candidate_retrieval import Walks, source_chunks, walk_batches
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.model_config import ModelConfig
from neolink.suggest.neural_network import Examples, Hyperparameters
from neolink.suggest.ranker import Candidates, Ranker, candidate_pool, screened
from neolink.suggest.scorers import Scorer
from neolink.suggest.training.calibration import Calibration
from neolink.suggest.training.feature_importance import importances
from neolink.suggest.training.folds import Fold, make_folds
from neolink.suggest.training.holdout_validation import Quality, validate
from neolink.suggest.training.training_examples import (
    can_learn_from,
    fit_scorer,
    labelled,
    worth_learning,
)
from neolink.suggest.training.walk_search import find_walks

R = TypeVar("R")

_SCREEN_SOURCES = 2_500
_SCREEN_MISSES = 0.25
_PAIRS_PER_LIST = 50  # A softmax learns the same from a sample of a longer list's misses.
_SCREEN = Hyperparameters(units=0, penalty=300, epochs=4, least_steps=100)
_SCORER = Hyperparameters(units=48, penalty=50, epochs=6, least_steps=300)
# Windows in time overlap, and habits drift, so their examples are trusted less.
_DATED_SCORER = _SCORER._replace(penalty=200, epochs=8, least_steps=700, hidden_penalty=0.7)


class TrainingTask(NamedTuple):
    """Everything that one fit starts from."""

    graph: Graph
    content: Content
    config: ModelConfig
    estimator: Any  # the user's, or None for the network
    seed: int

    def prepare(self, split: Split, runner: Runner) -> PreparedGraph:
        content = self.content.visible_in(split.visible, self.config)
        return PreparedGraph(split.visible, content, self.config, runner)


class FittedModel(NamedTuple):
    config: ModelConfig
    ranker: Ranker
    quality: Quality
    importances: dict[str, float]
    seed: int


def fit_model(task: TrainingTask, runner: Runner) -> FittedModel:
    """The scorer is trained twice: briefly without the held-out links, to be validated on them,
    and for good on all the folds. A scorer that cannot be validated is left untrained."""
    rng = np.random.default_rng(task.seed)
    folds = make_folds(task.graph, task.config, rng)
    walks = find_walks(folds, task.config, rng)
    task = task._replace(config=replace(task.config, typed_walks=walks))
    prepared = [(fold, task.prepare(fold.split, runner)) for fold in folds]
    screen = _fit_screen([each for each in prepared if each[0].before_holdout], task.seed, runner)
    examples: list[Examples] = []
    earlier: list[Examples] = []
    for fold, graph in prepared:
        examples += (parts := _examples(fold, graph, screen, 1, runner))
        earlier += parts if fold.before_holdout else []

    full = _settings(folds, task.graph.bipartite)
    brief = full._replace(epochs=full.epochs / 2, least_steps=full.least_steps // 2)
    jobs = [(earlier, brief), (examples if can_learn_from(earlier) else [], full)]
    held_out, threads = [each for each in prepared if each[0].held_out], _SharedThreads(runner)
    with closing(threads.map(_train, (task,), jobs, "Training")) as scorers:
        # The first is validated while the second, which takes longer, trains on.
        ranker = Ranker(screen, next(scorers), Calibration())
        ranker, quality = validate(
            ranker, held_out, rng, threads if runner.client is None else runner
        )
        scorer = next(scorers)
    shares = importances(scorer, examples, rng)
    return FittedModel(task.config, replace(ranker, scorer=scorer), quality, shares, task.seed)


def _settings(folds: list[Fold], bipartite: bool) -> Hyperparameters:
    if not folds[0].over_time:
        return _SCORER
    settings = _DATED_SCORER
    if all(fold.held_out or fold.before_holdout for fold in folds):  # These do not overlap.
        settings = settings._replace(penalty=70, least_steps=1000)
    if bipartite:  # What a customer does next follows from strong signs, which few lists show.
        settings = settings._replace(most_penalty_per_list=0.1, hidden_penalty=0.2)
    return settings


class _SharedThreads(Runner):
    """For stages that overlap in time: all its maps together run at most `threads` chunks at once.
    No chunk may start a map."""

    def __init__(self, runner: Runner):
        super().__init__(runner.threads, runner.progress)
        self._free = Semaphore(self.threads)

    def without_cluster(self) -> Self:
        return self

    def map(
        self, function: Callable[..., R], shared: tuple[Any, ...], chunks: Sequence[Any], label: str
    ) -> Generator[R, None, None]:
        def in_turn(chunk: Any) -> R:
            with self._free:
                return function(*shared, chunk)

        return super().map(in_turn, (), chunks, label)


def _train(task: TrainingTask, job: tuple[list[Examples], Hyperparameters]) -> Scorer:
    examples, settings = job
    return fit_scorer(examples, task.estimator, settings, task.seed)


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
    """Shortlists or, to fit the screen itself, pools. Both are thinned before their features."""
    misses = _SCREEN_MISSES if screen is None else _PAIRS_PER_LIST / prepared.config.shortlist_size
    thinned, whole = (partial(worth_learning, hidden, share) for share in (misses, 1))

    def candidates(walks: Walks) -> Candidates:
        if screen is None:
            return candidate_pool(walks, choose=thinned)
        return screened(walks, screen, candidate_pool(walks, choose=whole), thinned)

    return [labelled(candidates(walks), hidden) for walks in walk_batches(prepared, sources)]
