"""Learning on nodes: classes, numbers and clusters, from attributes and the graph."""

from neolink.runtime.lazy_names import lazy_names

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "classify_and_regress": ["Predictions", "classify_nodes", "regress_nodes"],
        "clusters": ["Clusters", "cluster_nodes"],
        "graph_features": ["GraphFeatures"],
    },
)
