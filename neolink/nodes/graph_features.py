"""Graph features as a step of a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neolink.errors import InputError, unknown_name
from neolink.graph import Graph, links_of
from neolink.graph.keys import column
from neolink.nodes.cluster_space import condensed
from neolink.nodes.feature_groups import PREFIX, SUPERVISED_GROUPS, FeatureChoice, Inputs, seeded
from neolink.nodes.label_features import KnownLabels, LabelFeatures, out_of_fold
from neolink.nodes.target_values import Classes, is_known, quantities
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner

_TASKS = ("auto", "classify", "regress")
_MOST_WHOLE_CLASSES = 30


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Replaces each row's key by its node's graph features, and keeps the other columns.

    `key` names the column that holds the keys. By default they are the index, or the rows
    themselves when there is nothing else. `label` is the kind of node that the rows stand for.

    Labels come from the `y` of `fit` alone, and a fitted node gets the features that the other
    folds' labels give it. `task` says whether `y` holds classes or a quantity. `columns` are the
    graph's attributes to average over neighbours: by default those that the rows have too, so
    that a copy of the target in the graph stays out. The other options are as in `classify_nodes`.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        key: Any = None,
        label: str | None = None,
        features: str | Sequence[str] = ("centralities", "neighbors", "labels"),
        columns: Sequence[Any] | None = None,
        measures: Sequence[str] | None = None,
        task: str = "auto",
        prefix: str = PREFIX,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ):
        self.graph = graph
        self.key = key
        self.label = label
        self.features = features
        self.columns = columns
        self.measures = measures
        self.task = task
        self.prefix = prefix
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_clone__(self) -> "GraphFeatures":
        """A graph is immutable, so clones share it, and with it the centralities."""
        copy = type(self)(**self.get_params(deep=False))
        output = getattr(self, "_sklearn_output_config", {})
        return copy.set_output(**output)

    def fit(self, X: Any, y: Any = None) -> "GraphFeatures":
        links_of(self.graph)
        if self.task not in _TASKS:
            raise unknown_name("task", self.task, _TASKS)
        runner, rng = Runner(self.n_jobs), seeded(self.random_state)
        nodes, rest = self._split(X)
        inputs = self._inputs(rest, getattr(y, "name", None), runner)
        with one_blas_thread:
            if y is None:
                names, self.values_ = _unlabelled(inputs, rng)
            else:
                names, self.values_ = _labelled(inputs, *self._known(nodes, y, rng), runner)
        self.kept_columns_ = list(rest.columns)
        self.added_columns_ = [PREFIX + name.removeprefix(PREFIX) for name in names]
        # Most estimators refuse gaps, so a node whose neighbours have no value gets the mean.
        means = np.ma.filled(np.ma.masked_invalid(self.values_).mean(axis=0), 0)
        np.copyto(self.values_, means, where=np.isnan(self.values_))
        return self

    def transform(self, X: Any) -> Any:
        """A DataFrame for a DataFrame, and otherwise an array."""
        check_is_fitted(self)
        nodes, rest = self._split(X)
        if list(rest.columns) != self.kept_columns_:
            raise InputError("The rows must have the columns that they had in fit, in that order.")
        added = pd.DataFrame(self.values_[nodes], index=rest.index)
        table = pd.concat([rest, added], axis=1).set_axis(self.get_feature_names_out(), axis=1)
        return table if isinstance(X, pd.DataFrame) else table.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([*map(str, self.kept_columns_), *self.added_columns_], object)

    def _split(self, X: Any) -> tuple[np.ndarray, pd.DataFrame]:
        """Each row's node number, and the rows without their key."""
        rows = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
        unnamed = rows.index.names == [None]
        keys: Any = rows.index
        if self.key is not None and rows.index.names != [self.key]:
            keys, rows = column(rows, self.key), rows.drop(columns=self.key)
        elif not isinstance(X, pd.DataFrame) and rows.shape[1] == 1:
            keys, rows = rows.iloc[:, 0], rows.iloc[:, :0]
        elif unnamed and rows.index.dtype.kind == "i":
            raise InputError(
                "An unnamed index of integers may be row numbers. "
                "Name the column of keys with key=, or give the index a name."
            )
        if self.label is not None and self.label not in self.graph.keys.kinds:
            raise unknown_name("label", self.label, self.graph.keys.kinds)
        labels = None if self.label is None else np.full(len(keys), self.label, object)
        return self.graph.keys.rows(keys, labels=labels), rows

    def _inputs(self, rows: pd.DataFrame, target: Any, runner: Runner) -> Inputs:
        choice = FeatureChoice(self.features, self.columns, self.measures, self.prefix)
        if self.columns is None:
            shared = [
                name for name in choice.attributes(self.graph, target) if name in rows.columns
            ]
            choice = choice._replace(columns=shared)
        return Inputs.of(self.graph, choice, SUPERVISED_GROUPS, runner, target)

    def _known(
        self, nodes: np.ndarray, y: Any, rng: np.random.Generator
    ) -> tuple[KnownLabels, list[str]]:
        if np.ndim(y) != 1 or len(y) != len(nodes):
            raise InputError(f"y must hold one value for each of the {len(nodes):,} rows.")
        given = pd.Series(y).rename("y")
        nodes, given = nodes[known := is_known(given)], given[known]
        if given.empty:
            raise InputError("Every value of y is missing.")
        if self.task == "regress" or (self.task == "auto" and _looks_like_quantity(given)):
            values, names = quantities(given)[:, None], []
        else:
            classes = Classes.of(given, self.graph.n_nodes)
            order = classes.order
            values, names = classes.one_hot[:, order], np.array(classes.names)[order].tolist()
        # The rows of one node share a fold, or each would see the others' labels.
        by_node = pd.DataFrame(values).groupby(nodes).mean()
        return KnownLabels.in_folds(by_node.index.to_numpy(), by_node.to_numpy(), rng), names


def _looks_like_quantity(given: pd.Series) -> bool:
    if given.dtype.kind not in "iuf":
        return False
    return bool((given % 1 != 0).any() or given.nunique() > _MOST_WHOLE_CLASSES)


def _labelled(
    inputs: Inputs, known: KnownLabels, classes: list[str], runner: Runner
) -> tuple[list[str], np.ndarray]:
    label_features = LabelFeatures(inputs, known)
    values = label_features.at(np.arange(inputs.propagation.links.n)).flat()
    values[known.nodes] = out_of_fold(inputs, known, known, [], runner)[None].flat()
    return label_features.names(classes), values


def _unlabelled(inputs: Inputs, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    found = dict(inputs.columns)
    for block in inputs.wide:
        axes = condensed(block, rng)
        views = {"": axes} if "attributes" in inputs.groups else {}
        if "neighbors" in inputs.groups:
            views["_hop1"], views["_hop2"] = inputs.propagation.means(axes)
        for ending, values in views.items():
            found |= {f"{block.name}_axis{i}{ending}": axis for i, axis in enumerate(values.T)}
    table = pd.DataFrame(found, index=range(inputs.propagation.links.n))
    return list(found), table.to_numpy(np.float32, copy=True)
