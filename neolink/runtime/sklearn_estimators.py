"""Any scikit-learn estimator, made ready for features with gaps and of any scale."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import ThreadpoolController

from neolink.errors import InputError, unknown_name
from neolink.runtime.blas_threads import one_blas_thread

# For each task and name: the class within scikit-learn, and its settings.
NAMED: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "classify": {
        "boosting": ("ensemble.HistGradientBoostingClassifier", {}),
        "forest": ("ensemble.RandomForestClassifier", {"min_samples_leaf": 2}),
        "knn": ("neighbors.KNeighborsClassifier", {"n_neighbors": 15, "weights": "distance"}),
        "logistic": ("linear_model.LogisticRegression", {"max_iter": 1000}),
    },
    "regress": {
        "boosting": ("ensemble.HistGradientBoostingRegressor", {}),
        "forest": ("ensemble.RandomForestRegressor", {"min_samples_leaf": 2}),
        "knn": ("neighbors.KNeighborsRegressor", {"n_neighbors": 15, "weights": "distance"}),
        "linear": ("linear_model.RidgeCV", {"alphas": (0.01, 0.1, 1, 10, 100, 1000, 10_000)}),
    },
    "cluster": {
        "gaussian": ("mixture.GaussianMixture", {"covariance_type": "diag"}),
        "kmeans": ("cluster.KMeans", {"n_init": 4}),
    },
}


def resolve(estimator: Any, task: str = "classify", random_state: int | None = 0) -> Any:
    """An unfitted copy of an estimator, or a new one by its name in `NAMED[task]`.

    Every seed that it leaves open is set to `random_state`, so that results repeat.
    """
    if isinstance(estimator, str):
        if estimator not in NAMED[task]:
            raise unknown_name("estimator", estimator, NAMED[task])
        path, settings = NAMED[task][estimator]
        module, name = path.split(".")
        estimator = getattr(importlib.import_module(f"sklearn.{module}"), name)(**settings)
    try:
        copy = clone(estimator)
    except TypeError as error:
        raise InputError(
            f"The estimator must be a scikit-learn estimator or one of "
            f"{', '.join(NAMED[task])}, not {estimator!r}."
        ) from error
    suits = {"classify": is_classifier, "regress": is_regressor}
    if not (suits[task](copy) if task in suits else hasattr(copy, "fit_predict")):
        raise InputError(f"{type(copy).__name__} is not an estimator that can {task}.")
    open_seeds = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(open_seeds, random_state))


def prepared(estimator: Any, task: str = "classify", random_state: int | None = 0) -> Pipeline:
    """`resolve(estimator)` behind steps that fill gaps in dense features and scale them.

    A gap takes the column's median, and is marked in an extra column. For a classifier,
    `arcsinh` then draws in the long tails that degrees and path counts have.
    """
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return Pipeline(
        [
            ("fill", fill),
            ("scale", StandardScaler()),
            ("tame", FunctionTransformer(np.arcsinh if task == "classify" else None)),
            ("model", resolve(estimator, task, random_state)),
        ]
    )


def fit(model: Any, features: np.ndarray, target: np.ndarray) -> Any:
    """Fit an estimator or a pipeline. It asks for no more neighbours than there are rows."""
    last = model
    while isinstance(last, Pipeline):
        last = last[-1]
    if getattr(last, "n_neighbors", None) and last.n_neighbors > len(target):
        last.set_params(n_neighbors=len(target))
    return model.fit(features, target)


def probabilities(model: Any, features: np.ndarray) -> np.ndarray:
    """A column for each of a fitted classifier's `classes_`; each row sums to 1.

    Without `predict_proba`, margins are squashed: they keep their order but are not calibrated.
    """
    if hasattr(model, "predict_proba"):
        return model.predict_proba(features)
    if not hasattr(model, "decision_function"):
        return (model.predict(features)[:, None] == model.classes_).astype(np.float64)
    margins = model.decision_function(features).astype(np.float64)
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    return softmax(margins, axis=1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep scikit-learn to the calling thread, which is one of a `Runner`'s.

    OpenMP's limit is the thread's own. Some estimators set and restore BLAS's, which is safe
    between threads only while it is 1 already.
    """
    with one_blas_thread, _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
