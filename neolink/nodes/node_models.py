"""The models that compete to predict a target.

Each predicts a column for each class, or one for a number. scikit-learn is imported only when it is
needed, since that takes longer than classifying a small graph by its links.
"""

from typing import Any, TypeAlias

import numpy as np

from neolink.nodes.feature_groups import Inputs
from neolink.nodes.label_features import Features, KnownLabels
from neolink.nodes.softmax_regression import SharedSoftmax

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


class SklearnModel:
    """A scikit-learn estimator on the flattened features."""

    def __init__(self, estimator: Any):
        self.estimator = estimator

    def fit(self, features: Features, target: np.ndarray) -> "SklearnModel":
        from sklearn.dummy import DummyClassifier, DummyRegressor

        from neolink.runtime.sklearn_estimators import fit, one_thread

        table, self._classes = features.flat(), features.votes.shape[2]
        self._filled = ~np.isnan(table).all(axis=0)
        if np.ptp(target) == 0 or not self._filled.any():  # Most estimators refuse such a fold.
            self.estimator = DummyRegressor() if self._classes == 1 else DummyClassifier()
        with one_thread():
            fit(self.estimator, table[:, self._filled].astype(np.float64), target)
        return self

    def predict(self, features: Features) -> np.ndarray:
        from neolink.runtime.sklearn_estimators import one_thread, probabilities

        table = features.flat()[:, self._filled].astype(np.float64)
        with one_thread():
            if self._classes == 1:
                return self.estimator.predict(table).reshape(-1, 1)
            predicted = np.zeros((len(table), self._classes))
            predicted[:, self.estimator.classes_] = probabilities(self.estimator, table)
        return predicted


Model: TypeAlias = SharedSoftmax | SklearnModel


def given_model(estimator: Any, task: str, random_state: int | None) -> dict[str, Model]:
    """The user's estimator, under its name."""
    from neolink.runtime.sklearn_estimators import prepared

    pipeline = prepared(estimator, task, random_state)
    return {type(pipeline[-1]).__name__: SklearnModel(pipeline)}


def default_models(
    inputs: Inputs, known: KnownLabels, random_state: int | None
) -> dict[str, Model]:
    """A linear model, and boosted trees where they may do better, by name.

    Trees find thresholds and interactions in a table's columns. On votes alone they gain nothing
    and take far longer.
    """
    rows, classes = known.values.shape
    models: dict[str, Model] = {"logistic regression": SharedSoftmax()}
    if known.is_number:
        models = {"ridge regression": given_model("linear", "regress", random_state)["RidgeCV"]}
    has_table = inputs.narrow and inputs.groups & {"attributes", "neighbors"}
    fits = rows >= _FEWEST_ROWS_FOR_TREES and classes <= _MOST_CLASSES_FOR_TREES
    if fits and (has_table or known.is_number):
        from neolink.runtime.sklearn_estimators import resolve

        trees = resolve("boosting", "regress" if known.is_number else "classify", random_state)
        leaf = int(np.clip(rows // 20, 4, 20))
        models["boosted trees"] = SklearnModel(trees.set_params(min_samples_leaf=leaf, **_TREES))
    return models
