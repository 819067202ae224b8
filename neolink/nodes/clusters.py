"""Grouping nodes that are alike in their attributes and their place in the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import silhouette_score

from neolink.checks import MAX_K, check_count
from neolink.errors import InputError, unknown_name
from neolink.graph import Graph, links_of
from neolink.measures.group_numbers import number_by_size
from neolink.nodes.cluster_descriptions import describe
from neolink.nodes.cluster_space import MISSING_RULE, node_points
from neolink.nodes.feature_groups import CLUSTER_GROUPS, PREFIX, FeatureChoice, Inputs, seeded
from neolink.runtime import sklearn_estimators
from neolink.runtime.runner import Runner

_MOST_CLUSTERS_TRIED = 12
_ROWS_TO_SCORE = 2000
_ROWS_TO_FIT = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """The result of `cluster_nodes`.

    `table` is indexed by key. `metrics` holds `k`, `silhouette`, `missing_values` and
    `missing_rule`. `clusters` gives each cluster's `size` and `description`.
    """

    table: pd.DataFrame
    metrics: pd.Series
    clusters: pd.DataFrame

    def __repr__(self) -> str:
        lines = [f"{self.metrics['k']} clusters, silhouette {self.metrics['silhouette']:.2f}."]
        lines += [
            f"{cluster} ({size:,} nodes): {description}"
            for cluster, size, description in self.clusters.itertuples()
        ]
        if self.metrics["missing_values"]:
            lines.append(self.metrics["missing_rule"])
        return "\n".join(lines)


def cluster_nodes(
    graph: Graph,
    k: int | None = None,
    *,
    estimator: Any = "kmeans",
    features: str | Sequence[str] | None = None,
    columns: Sequence[Any] | None = None,
    measures: Sequence[str] | None = None,
    label: str | None = None,
    prefix: str = PREFIX,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> Clusters:
    """Put the nodes into `k` clusters, numbered from the largest.

    By default `k` is the number from 2 to 12 with the best silhouette. `estimator` is "kmeans",
    "gaussian", or any scikit-learn clusterer, which keeps its own number of clusters unless `k` is
    given. `features` chooses among "attributes", "centralities", "neighbors" and "position", and
    `label` one kind of node. The other options are those of `classify_nodes`.

    >>> edges = pd.DataFrame({"source": list("abcdef"), "target": list("bcaefd")})
    >>> cluster_nodes(Graph.from_edges(edges)).table["cluster"].tolist()
    [0, 0, 0, 1, 1, 1]
    """
    links_of(graph)
    runner, rng = Runner(n_jobs, progress, client), seeded(random_state)
    nodes = _nodes_of(graph, label)
    estimator = "kmeans" if estimator is None else estimator
    model = sklearn_estimators.resolve(estimator, "cluster", random_state)
    if k is not None:
        model = _with_k(model, check_count("k", k, min(len(nodes), MAX_K)))
    choice = FeatureChoice(features, columns, measures, prefix)
    inputs = Inputs.of(graph, choice, CLUSTER_GROUPS, runner)
    with sklearn_estimators.one_thread():  # The last digits would vary with the number of threads.
        points = node_points(inputs, nodes, rng)
        if points.shape[1] == 0:
            raise InputError("The nodes are alike in every chosen feature: nothing to cluster.")
        shuffled = rng.permutation(len(points))
        sample = shuffled[:_ROWS_TO_SCORE]
        if k is None and isinstance(estimator, str):
            model = _with_best_k(model, points[sample], runner)
        cluster = _assign(model, points, shuffled[:_ROWS_TO_FIT]).astype(np.int64)
        cluster[cluster >= 0] = number_by_size(cluster[cluster >= 0])  # Noise stays -1.
        silhouette = _silhouette(points[sample], cluster[sample])
    clusters = {
        "size": np.bincount(cluster[cluster >= 0]),
        "description": describe(inputs, nodes, cluster),
    }
    used = graph.nodes.loc[:, choice.attributes(graph) if inputs.blocks else []]
    metrics = {
        "k": int(cluster.max()) + 1,
        "silhouette": silhouette,
        "missing_values": _count_missing(used, nodes),
        "missing_rule": MISSING_RULE,
    }
    return Clusters(
        pd.DataFrame({"cluster": cluster}, index=graph.keys.index[nodes]),
        pd.Series(metrics),
        pd.DataFrame(clusters).rename_axis("cluster"),
    )


def _nodes_of(graph: Graph, label: str | None) -> np.ndarray:
    nodes = np.arange(graph.n_nodes)
    if label is not None:
        if label not in graph.keys.kinds:
            raise unknown_name("label", label, graph.keys.kinds)
        keys = graph.keys.kinds[label]
        nodes = graph.keys.find(keys, labels=np.full(len(keys), label, object))
    if len(nodes) < 2:
        raise InputError(f"Clustering needs at least 2 nodes, not {len(nodes)}.")
    return nodes


def _count_missing(table: pd.DataFrame, nodes: np.ndarray) -> int:
    """The gaps of a sparse column are zeros, not missing values."""
    stored = [not isinstance(dtype, pd.SparseDtype) for dtype in table.dtypes]
    return int(table.loc[:, stored].isna().to_numpy()[nodes].sum())


def _with_k(model: Any, k: int) -> Any:
    for name in ("n_clusters", "n_components"):
        if name in model.get_params():
            return clone(model).set_params(**{name: k})
    raise InputError(f"{type(model).__name__} finds its own number of clusters; leave out k.")


def _with_best_k(model: Any, points: np.ndarray, runner: Runner) -> Any:
    distinct = len(np.unique(points.round(4), axis=0))
    most = min(_MOST_CLUSTERS_TRIED, len(points) // 2, distinct)
    models = [_with_k(model, k) for k in range(2, max(most, 2) + 1)]
    scores = list(runner.map(_fit_and_score, (points,), models, "Choosing k"))
    return models[np.argmax(np.nan_to_num(scores, nan=-1))]


def _fit_and_score(points: np.ndarray, model: Any) -> float:
    with sklearn_estimators.one_thread():
        return _silhouette(points, clone(model).fit_predict(points.astype(np.float64)))


def _silhouette(points: np.ndarray, cluster: np.ndarray) -> float:
    defined = 1 < len(np.unique(cluster)) < len(points)
    return float(silhouette_score(points, cluster)) if defined else np.nan


def _assign(model: Any, points: np.ndarray, sample: np.ndarray) -> np.ndarray:
    if len(sample) == len(points) or not hasattr(model, "predict"):
        return model.fit_predict(points.astype(np.float64))
    model.fit(points[sample].astype(np.float64))
    chunks = np.array_split(points, len(points) // _ROWS_TO_FIT)
    return np.concatenate([model.predict(chunk.astype(np.float64)) for chunk in chunks])
