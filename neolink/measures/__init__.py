"""Measures of each node's place in the graph, as Series and DataFrames indexed by key.

A result's `attrs["approximated"]` maps each measure that is not exact to what was done instead.
With `weighted=False`, a measure ignores the graph's weights or costs.

A new measure is a function of a Graph in a file of its own. List it in `MEASURES`, and among the
names in `neolink/__init__.py`.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from neolink.checks import check_names
from neolink.errors import import_extra
from neolink.graph import Graph, links_of
from neolink.measures.betweenness import betweenness
from neolink.measures.closeness import closeness, harmonic
from neolink.measures.clustering_coefficient import clustering
from neolink.measures.communities import communities
from neolink.measures.components import components
from neolink.measures.core_number import core_number
from neolink.measures.degree import degree, in_degree, out_degree
from neolink.measures.eigenvector import eigenvector
from neolink.measures.hits import hits
from neolink.measures.katz_centrality import katz_centrality
from neolink.measures.pagerank import pagerank

MEASURES: dict[str, Callable[..., Any]] = {
    "degree": degree,
    "in_degree": in_degree,
    "out_degree": out_degree,
    "closeness": closeness,
    "harmonic": harmonic,
    "betweenness": betweenness,
    "eigenvector": eigenvector,
    "pagerank": pagerank,
    "katz_centrality": katz_centrality,
    "hits": hits,
    "clustering": clustering,
    "core_number": core_number,
    "components": components,
    "communities": communities,
}
DEFAULT_MEASURES = ("degree", "closeness", "betweenness", "eigenvector", "pagerank")
# Every other measure gives one column, under its own name.
_COLUMNS = {"hits": ["hub", "authority"], "components": ["component"], "communities": ["community"]}


def centralities(
    graph: Graph,
    measures: str | Iterable[str] = DEFAULT_MEASURES,
    *,
    exact: bool = False,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """The named measures with their default settings, in the columns of `measure_columns`.

    >>> path = Graph.from_edges(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> centralities(path, ["degree", "betweenness"]).loc["b"].tolist()
    [2.0, 1.0]
    """
    links_of(graph)
    names = check_measures(measures)
    offered = {"exact": exact, "n_jobs": n_jobs, "progress": progress, "client": client}
    table = pd.DataFrame(index=graph.keys.index)
    approximated: dict[str, str] = {}
    for name in names:
        accepted = offered.keys() & inspect.signature(MEASURES[name]).parameters
        result = MEASURES[name](graph, **{option: offered[option] for option in accepted})
        approximated |= result.attrs["approximated"]
        for column, values in pd.DataFrame(result).items():
            table[column] = values.to_numpy()
    table.attrs["approximated"] = approximated
    return table


def check_measures(measures: str | Iterable[str] | None) -> list[str]:
    """The distinct names, in order. An unknown name or a missing package is an error."""
    if measures is None:
        return list(DEFAULT_MEASURES)
    names = check_names("measure", measures, MEASURES)
    if "communities" in names:
        import_extra("igraph", "communities")
    return names


def measure_columns(measures: str | Iterable[str] = DEFAULT_MEASURES) -> list[str]:
    """The columns that `centralities` gives for these measures, without computing them."""
    return [column for name in check_measures(measures) for column in _COLUMNS.get(name, [name])]
