"""Predicting a class or a number for the nodes that lack one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.arguments import links_of
from neolink.graph.keys import column
from neolink.nodes.evidence import Evidence, Known
from neolink.nodes.inputs import PREFIX, SUPERVISED_GROUPS, Inputs, chosen_columns, chosen_groups
from neolink.nodes.models import Model, default_models, given_model
from neolink.nodes.prediction_metrics import class_scores, number_scores
from neolink.nodes.results import Predictions
from neolink.nodes.targets import Classes, is_known, quantities
from neolink.nodes.validation import Validation
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner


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
    runner = Runner(n_jobs, progress, client)
    task = _Task.of(graph, target, fewest=2)
    classes = Classes.of(task.given, graph.n_nodes)
    models = None if estimator is None else given_model(estimator, "classify", random_state)
    inputs = task.inputs(features, columns, measures, prefix, runner)

    def tabulate(chances: np.ndarray) -> dict[str, Any]:
        chances = chances / chances.sum(axis=1, keepdims=True, dtype=np.float64)
        names = classes.names
        return {
            "prediction": classes.labels.array.take(chances.argmax(axis=1)),
            "probability": chances.max(axis=1),
            **{f"probability_{names[c]}": chances[:, c] for c in classes.order},
        }

    return task.solve(inputs, classes.one_hot, models, tabulate, class_scores, random_state, runner)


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
    runner = Runner(n_jobs, progress, client)
    task = _Task.of(graph, target, fewest=3)
    numbers = quantities(task.given)
    models = None if estimator is None else given_model(estimator, "regress", random_state)
    inputs = task.inputs(features, columns, measures, prefix, runner)

    def tabulate(predicted: np.ndarray) -> dict[str, Any]:
        return {"prediction": predicted[:, 0]}

    return task.solve(
        inputs, numbers[:, None], models, tabulate, number_scores, random_state, runner
    )


@dataclass(frozen=True, eq=False)
class _Task:
    graph: Graph
    has_label: np.ndarray
    given: pd.Series

    @classmethod
    def of(cls, graph: Graph, target: Any, fewest: int) -> "_Task":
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
        return cls(graph, has_label, labels[has_label])

    def inputs(
        self, features: Any, columns: Any, measures: Any, prefix: str, runner: Runner
    ) -> Inputs:
        groups = chosen_groups(features, SUPERVISED_GROUPS)
        columns = chosen_columns(self.graph, columns, prefix, self.given.name)
        return Inputs.of(self.graph, groups, columns, measures, runner)

    def solve(
        self,
        inputs: Inputs,
        values: np.ndarray,
        models: dict[str, Model] | None,
        tabulate: Callable[[np.ndarray], dict[str, Any]],
        score: Callable[[np.ndarray, np.ndarray], dict[str, float]],
        random_state: int | None,
        runner: Runner,
    ) -> Predictions:
        rng = np.random.default_rng(random_state)
        known = Known.in_folds(np.flatnonzero(self.has_label), values, rng)
        validation = Validation.of(known, rng, runner)
        models = models or default_models(inputs, known, random_state)
        nodes = self._nodes_of_labelled_kinds()
        # Folds run side by side already, and the last digits would vary with BLAS's threads.
        with one_blas_thread:
            evidence = Evidence(inputs, known)
            if not evidence.names():
                raise InputError("The chosen features are empty: no column tells nodes apart.")
            trial = validation.try_models(inputs, models)
            held_out = {"with_graph": trial.predicted}
            held_out |= _without_graph(validation, inputs.only("attributes"), models)
            predicted = validation.predict(trial, evidence, nodes)
        truth = validation.target[validation.scored]
        metrics = pd.DataFrame({name: score(found, truth) for name, found in held_out.items()}).T
        table = tabulate(predicted) | {"known": self.has_label[nodes]}
        return Predictions(
            pd.DataFrame(table, index=self.graph.keys.index[nodes]),
            metrics.assign(nodes=len(truth)),
            " and ".join(trial.models),
            evidence.names(),
        )

    def _nodes_of_labelled_kinds(self) -> np.ndarray:
        """A target that only users have is not predicted for items."""
        sizes = [len(keys) for keys in self.graph.keys.kinds.values()]
        kind = np.repeat(np.arange(len(sizes)), sizes)
        return np.flatnonzero(np.isin(kind, kind[self.has_label]))


def _without_graph(
    validation: Validation, own: Inputs, models: dict[str, Model]
) -> dict[str, np.ndarray]:
    baseline = validation.baseline()
    has_attributes = own.groups and own.blocks
    return {
        "without_graph": validation.try_models(own, models).predicted
        if has_attributes
        else baseline,
        "baseline": baseline,
    }
