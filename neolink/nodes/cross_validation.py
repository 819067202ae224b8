"""Cross-validation in which a held-out label reaches neither the model nor any feature."""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neolink.nodes.feature_groups import Inputs
from neolink.nodes.label_features import Features, KnownLabels, LabelFeatures, out_of_fold
from neolink.nodes.node_models import Model
from neolink.nodes.prediction_metrics import loss
from neolink.runtime.runner import Runner, split_by_work

# Every known label is spread over the graph, but a model this small needs no more rows.
_MOST_TRAINING_ROWS = 50_000
_MOST_TRAINING_CELLS = 2_000_000  # rows x classes
_ENOUGH_SCORED = 10_000
_ENOUGH_TO_CHOOSE = 200
_CELLS_PER_CHUNK = 200_000

ByModel = dict[str, list[np.ndarray]]  # each model's predictions, fold by fold


class Winners(NamedTuple):
    """The models that did best when averaged, and what they said of the held-out nodes."""

    models: dict[str, Model]
    predicted: np.ndarray
    features: Features  # of the training nodes, for the final fit


@dataclass(frozen=True, eq=False)
class CrossValidation:
    known: KnownLabels
    training: KnownLabels
    held_out: list[int]
    runner: Runner

    @classmethod
    def of(cls, known: KnownLabels, rng: np.random.Generator, runner: Runner) -> "CrossValidation":
        count, classes = known.values.shape
        size = min(count, _MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS // classes)
        training = known.take(np.sort(rng.choice(count, size, replace=False)))
        folds, sizes = np.unique(training.fold, return_counts=True)
        needed = np.cumsum(sizes) - sizes < _ENOUGH_SCORED * 0.9
        return cls(known, training, folds[needed].tolist(), runner)

    @property
    def target(self) -> np.ndarray:
        """The training nodes' class numbers, or their values."""
        values = self.training.values
        return values[:, 0] if self.known.is_number else values.argmax(axis=1)

    @property
    def scored(self) -> np.ndarray:
        """The training rows that are held out in turn, in the order of `Winners.predicted`."""
        return np.concatenate([np.flatnonzero(self.training.fold == f) for f in self.held_out])

    def compare(self, inputs: Inputs, models: dict[str, Model]) -> Winners:
        views = out_of_fold(inputs, self.known, self.training, self.held_out, self.runner)

        def predict_folds(names: Collection[str], folds: list[int]) -> ByModel:
            jobs = [(models[n], views[f], self.training.fold == f) for n in names for f in folds]
            parts = list(self.runner.map(_predict_fold, (self.target,), jobs, "Cross-validation"))
            return {name: [parts.pop(0) for _ in folds] for name in names}

        # A large first fold settles the contest, which spares fitting the loser again.
        decisive = (self.training.fold == self.held_out[0]).sum() >= _ENOUGH_TO_CHOOSE
        cut = 1 if decisive and len(models) > 1 else len(self.held_out)
        best = _best_ensemble(predict_folds(models, self.held_out[:cut]), self.target[self.scored])
        if later := self.held_out[cut:]:
            best = {name: best[name] + parts for name, parts in predict_folds(best, later).items()}
        return Winners({name: models[name] for name in best}, _averaged(best), views[None])

    def baseline(self) -> np.ndarray:
        """The same guess for each held-out node: the classes' shares, or the mean."""
        average = self.training.values.mean(axis=0, dtype=np.float64)
        return np.tile(average, (len(self.scored), 1))

    def predict(self, winners: Winners, features: LabelFeatures, nodes: np.ndarray) -> np.ndarray:
        """Fit the winners on every training node, and apply them to `nodes`."""
        shared = (winners.features, self.target)
        fitted = list(self.runner.map(_fitted, shared, list(winners.models.values()), "Training"))
        chunks = split_by_work(nodes, self.known.values.shape[1], _CELLS_PER_CHUNK)
        parts = self.runner.map(_predict_nodes, (fitted, features), chunks, "Predictions")
        return np.concatenate(list(parts))


def _best_ensemble(each: ByModel, truth: np.ndarray) -> ByModel:
    """The one model, or all of them averaged, with the least loss on the folds so far."""
    ensembles = [*({name: parts} for name, parts in each.items()), each]
    losses = [loss(found, truth[: len(found)]) for found in map(_averaged, ensembles)]
    return ensembles[np.argmin(losses)]


def _averaged(ensemble: ByModel) -> np.ndarray:
    return np.mean([np.concatenate(parts) for parts in ensemble.values()], axis=0)


def _fitted(features: Features, target: np.ndarray, model: Model) -> Model:
    return copy.deepcopy(model).fit(features, target)


def _predict_fold(target: np.ndarray, job: tuple[Model, Features, np.ndarray]) -> np.ndarray:
    model, features, held = job
    return _fitted(features.take(~held), target[~held], model).predict(features.take(held))


def _predict_nodes(
    models: list[Model], label_features: LabelFeatures, nodes: np.ndarray
) -> np.ndarray:
    features = label_features.at(nodes)
    return np.mean([model.predict(features) for model in models], axis=0)
