"""What the node models return."""

from dataclasses import dataclass

import pandas as pd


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
