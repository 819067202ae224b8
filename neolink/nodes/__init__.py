"""Learning on nodes: classes, numbers and clusters, from attributes and the graph."""

from neolink.runtime.lazy_names import lazy_names

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "clusters": ["cluster_nodes"],
        "results": ["Clusters", "Predictions"],
        "supervised": ["classify_nodes", "regress_nodes"],
        "transformer": ["GraphFeatures"],
    },
)
