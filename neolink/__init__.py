"""Link suggestions, centralities and node learning for Neo4j, with no server plugin."""

from neolink.runtime.lazy_names import lazy_names

# Names load on first use, so that the command line starts without numba or scikit-learn.
_NAMES_BY_MODULE = {
    "errors": ["NeolinkError"],
    "graph": ["Graph"],
    "files": ["read_edges"],
    "neo4j": ["Neo4j"],
    "jobs": ["run"],
    "report": ["Report"],
    "measures": [
        "betweenness",
        "centralities",
        "closeness",
        "clustering",
        "communities",
        "components",
        "core_number",
        "degree",
        "eigenvector",
        "harmonic",
        "hits",
        "in_degree",
        "katz_centrality",
        "out_degree",
        "pagerank",
    ],
    "pairs": ["pair_scores", "top_pairs"],
    "suggest": ["LinkPredictor", "evaluate"],
    "nodes": ["GraphFeatures", "classify_nodes", "cluster_nodes", "regress_nodes"],
}
__all__, __getattr__ = lazy_names(__name__, _NAMES_BY_MODULE)


def __dir__() -> list[str]:
    return __all__
