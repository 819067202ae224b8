"""Predicting a class or a number for the nodes that lack one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph, links_of
from neolink.graph.keys import column
from neolink.nodes.cross_validation import CrossValidation
from neolink.nodes.feature_groups import PREFIX, SUPERVISED_GROUPS, FeatureChoice, Inputs, seeded
from neolink.nodes.label_features import KnownLabels, LabelFeatures
from neolink.nodes.node_models import default_models, given_model
from neolink.nodes.prediction_metrics import class_scores, number_scores
from neolink.nodes.target_values import Classes, is_known, quantities
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner

_FEWEST_LABELS = {"classify": 2, "regress": 3}


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """The result of `classify_nodes` or `regress_nodes`.

    `table` is indexed by key. `metrics` is cross-validated, with the rows `with_graph`,
    `without_graph` (the node's own attributes alone) and `baseline` (no features at all).
    """

    table: pd.DataFrame
    metrics: pd.DataFrame
    model: str
    features: list[str]

    def __repr__(self) -> str:
        return (
            f"{len(self.table):,} predictions by {self.model}. Cross-validated:\n"
            f"{self.metrics.round(3).to_string()}"
        )


def classify_nodes(
    graph: Graph,
    target: Any,
    *,
    estimator: Any = None,
    features: str | Sequence[str] | None = None,
    columns: Sequence[Any] | None = None,
    measures: Sequence[str] | None = None,
    prefix: str = PREFIX,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> Predictions:
    """Predict the column `target` of the graph's nodes, which is missing where unknown.

    The result's `table` has `prediction`, its `probability`, `probability_<class>` for each
    class, and `known`. `estimator` is any scikit-learn classifier, or "logistic", "knn", "forest"
    or "boosting". `features` chooses among "attributes", "centralities", "neighbors" and "labels";
    `columns` among the attributes; `measures` among the centralities. Columns that start with
    `prefix` or "nl_" are never features.

    >>> edges = pd.DataFrame({"source": list("abcde"), "target": list("bcdef")})
    >>> nodes = pd.DataFrame({"side": {"a": "left", "f": "right"}})
    >>> result = classify_nodes(Graph.from_edges(edges, nodes=nodes), "side")
    >>> result.table.loc[["b", "e"], "prediction"].tolist()
    ['left', 'right']
    """
    choice = FeatureChoice(features, columns, measures, prefix)
    runner = Runner(n_jobs, progress, client)
    return _predict("classify", graph, target, estimator, choice, random_state, runner)


def regress_nodes(
    graph: Graph,
    target: Any,
    *,
    estimator: Any = None,
    features: str | Sequence[str] | None = None,
    columns: Sequence[Any] | None = None,
    measures: Sequence[str] | None = None,
    prefix: str = PREFIX,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> Predictions:
    """Like `classify_nodes`, for a number. The result's `table` has `prediction` and `known`.

    `estimator` is any scikit-learn regressor, or "linear", "knn", "forest" or "boosting".
    """
    choice = FeatureChoice(features, columns, measures, prefix)
    runner = Runner(n_jobs, progress, client)
    return _predict("regress", graph, target, estimator, choice, random_state, runner)


def _predict(
    task: str,
    graph: Graph,
    target: Any,
    estimator: Any,
    choice: FeatureChoice,
    seed: int | None,
    runner: Runner,
) -> Predictions:
    rng = seeded(seed)
    given, has_label = _known_values(graph, target, _FEWEST_LABELS[task])
    classes = Classes.of(given, graph.n_nodes) if task == "classify" else None
    values = classes.one_hot if classes else quantities(given)[:, None]
    models = None if estimator is None else given_model(estimator, task, seed)
    inputs = Inputs.of(graph, choice, SUPERVISED_GROUPS, runner, target)
    known = KnownLabels.in_folds(np.flatnonzero(has_label), values, rng)
    models = models or default_models(inputs, known, seed)

    folds, nodes = CrossValidation.of(known, rng, runner), _nodes_of_same_kinds(graph, has_label)
    # Folds run side by side already, and the last digits would vary with BLAS's threads.
    with one_blas_thread:
        label_features = LabelFeatures(inputs, known)
        if not label_features.names():
            raise InputError("The chosen features are empty: no column tells nodes apart.")
        winners = folds.compare(inputs, models)
        without_graph = baseline = folds.baseline()
        if "attributes" in inputs.groups and inputs.blocks:
            own = replace(inputs, groups=frozenset(["attributes"]))
            without_graph = folds.compare(own, models).predicted
        predicted = folds.predict(winners, label_features, nodes)

    score, truth = class_scores if classes else number_scores, folds.target[folds.scored]
    metrics = {
        "with_graph": score(winners.predicted, truth),
        "without_graph": score(without_graph, truth),
        "baseline": score(baseline, truth),
    }
    table = classes.table(predicted) if classes else {"prediction": predicted[:, 0]}
    return Predictions(
        pd.DataFrame(table | {"known": has_label[nodes]}, index=graph.keys.index[nodes]),
        pd.DataFrame(metrics).T.assign(nodes=len(truth)),
        " and ".join(winners.models),
        label_features.names(),
    )


def _known_values(graph: Graph, target: Any, fewest: int) -> tuple[pd.Series, np.ndarray]:
    """The target's values where it is known, and a mask of those nodes."""
    links_of(graph)
    if not pd.api.types.is_hashable(target):
        raise InputError("The target is the name of a column of the graph's nodes.")
    labels = column(graph.nodes, target)
    if isinstance(labels.dtype, pd.SparseDtype):
        labels = labels.sparse.to_dense()
    has_label = is_known(labels)
    if has_label.sum() < fewest:
        raise InputError(
            f"The target {target!r} is known for {has_label.sum()} of the nodes; "
            f"learning needs at least {fewest}."
        )
    return labels[has_label], has_label


def _nodes_of_same_kinds(graph: Graph, has_label: np.ndarray) -> np.ndarray:
    """A target that only users have is not predicted for items."""
    sizes = [len(keys) for keys in graph.keys.kinds.values()]
    kind = np.repeat(np.arange(len(sizes)), sizes)
    return np.flatnonzero(np.isin(kind, kind[has_label]))
