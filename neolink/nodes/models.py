"""The models that compete to predict a target, and the loss that judges them."""

from typing import Any, Protocol

import numpy as np

from neolink.nodes.evidence import Features, Known
from neolink.nodes.inputs import Inputs
from neolink.nodes.softmax import SharedSoftmax

_FEWEST_ROWS_FOR_TREES = 40
_MOST_CLASSES_FOR_TREES = 20  # Boosting grows a tree for each class in every round.
_TREES = {
    "max_iter": 60,
    "learning_rate": 0.15,
    "max_leaf_nodes": 12,
    "l2_regularization": 1.0,
    "max_features": 0.5,
    "max_bins": 127,
    "early_stopping": False,
}


class Model(Protocol):
    """`predict` gives a column for each class, or one for a number."""

    def fit(self, features: Features, target: np.ndarray) -> "Model": ...

    def predict(self, features: Features) -> np.ndarray: ...


class Average:
    """The share of each class, or the mean: what is left with no features."""

    def fit(self, features: Features, target: np.ndarray) -> "Average":
        if (classes := features.votes.shape[2]) == 1:
            self._answer = target.mean(keepdims=True)
        else:
            self._answer = np.bincount(target, minlength=classes) / len(target)
        return self

    def predict(self, features: Features) -> np.ndarray:
        return np.tile(self._answer, (len(features.plain), 1))


class Scikit:
    """A scikit-learn estimator on the flattened features."""

    def __init__(self, estimator: Any):
        self.estimator = estimator

    def fit(self, features: Features, target: np.ndarray) -> Model:
        from neolink.runtime import sklearn_estimators

        table = features.flat()
        self._filled = ~np.isnan(table).all(axis=0)
        if np.ptp(target) == 0 or not self._filled.any():
            return Average().fit(features, target)
        with sklearn_estimators.one_thread():
            sklearn_estimators.fit(
                self.estimator, table[:, self._filled].astype(np.float64), target
            )
        return self

    def predict(self, features: Features) -> np.ndarray:
        from neolink.runtime import sklearn_estimators

        table = features.flat()[:, self._filled].astype(np.float64)
        with sklearn_estimators.one_thread():
            if (classes := features.votes.shape[2]) == 1:
                return self.estimator.predict(table).reshape(-1, 1)
            chances = np.zeros((len(table), classes))
            chances[:, self.estimator.classes_] = sklearn_estimators.probabilities(
                self.estimator, table
            )
        return chances


def given_model(estimator: Any, task: str, random_state: int | None) -> dict[str, Model]:
    """The user's estimator, under its name."""
    from neolink.runtime.sklearn_estimators import prepared

    pipeline = prepared(estimator, task, random_state)
    return {type(pipeline[-1]).__name__: Scikit(pipeline)}


def default_models(inputs: Inputs, known: Known, random_state: int | None) -> dict[str, Model]:
    """A linear model, and boosted trees where they may do better, by name.

    Trees find thresholds and interactions in a table's columns. On votes alone they gain nothing
    and take far longer.
    """
    rows, classes = known.values.shape
    models: dict[str, Model] = {"logistic regression": SharedSoftmax()}
    if known.is_number:
        (linear,) = given_model("linear", "regress", random_state).values()
        models = {"ridge regression": linear}
    has_table = inputs.narrow and inputs.groups & {"attributes", "neighbors"}
    fits = rows >= _FEWEST_ROWS_FOR_TREES and classes <= _MOST_CLASSES_FOR_TREES
    if fits and (has_table or known.is_number):
        from neolink.runtime.sklearn_estimators import resolve

        trees = resolve("boosting", "regress" if known.is_number else "classify", random_state)
        leaf = int(np.clip(rows // 20, 4, 20))
        models["boosted trees"] = Scikit(trees.set_params(min_samples_leaf=leaf, **_TREES))
    return models


def loss(predicted: np.ndarray, target: np.ndarray) -> float:
    """Log loss for classes, and squared error for a number."""
    if predicted.shape[1] == 1:
        return float(np.mean((predicted[:, 0] - target) ** 2))
    return float(-np.log(np.maximum(predicted[np.arange(len(target)), target], 1e-9)).mean())
