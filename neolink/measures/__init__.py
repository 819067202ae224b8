"""Measures of each node's place in the graph, as Series and DataFrames indexed by key.

A result's `attrs["approximated"]` maps each measure that is not exact to what was done instead.
With `weighted=False`, a measure ignores the graph's weights or costs.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import MAX_NODES, check_count, check_names, check_number, check_seed
from neolink.errors import InputError, import_extra, unknown_name
from neolink.graph import Graph
from neolink.graph.arguments import links_of
from neolink.graph.edge_values import strengths
from neolink.measures import betweenness as _betweenness
from neolink.measures import closeness as _closeness
from neolink.measures import cohesion, spectral
from neolink.measures import communities as _communities
from neolink.measures import components as _components
from neolink.measures import degree as _degree
from neolink.measures import pagerank as _pagerank
from neolink.measures.paths.source_sampling import Scores
from neolink.runtime.runner import Runner

DEFAULT_MEASURES = ("degree", "closeness", "betweenness", "eigenvector", "pagerank")
_UNSETTLED = "The iteration did not converge; these are its last values."


def degree(graph: Graph, *, direction: str = "both", weighted: bool = False) -> pd.Series:
    """The number of a node's links, or with `weighted` the sum of their weights.

    In a directed graph, `direction` is "in", "out", or "both" for their sum.
    """
    names = {"both": "degree", "in": "in_degree", "out": "out_degree"}
    if not isinstance(direction, str) or direction not in names:
        raise unknown_name("direction", direction, names)
    return _series(graph, names[direction], _degree.degree(links_of(graph), direction, weighted))


def in_degree(graph: Graph, *, weighted: bool = False) -> pd.Series:
    """`degree` over the links that come in."""
    return degree(graph, direction="in", weighted=weighted)


def out_degree(graph: Graph, *, weighted: bool = False) -> pd.Series:
    """`degree` over the links that go out."""
    return degree(graph, direction="out", weighted=weighted)


def closeness(
    graph: Graph,
    *,
    normalized: bool = True,
    weighted: bool = True,
    exact: bool = False,
    samples: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.Series:
    """(r / (n - 1)) * (r / D), where r other nodes reach the node, over a total distance D.

    With `normalized=False` it is 1 / D. Past the work budget it is estimated from a sample of
    sources, unless `exact`. `samples` sets that sample's size in place of the budget.
    """
    options = normalized, weighted, exact, samples, Runner(n_jobs, progress, client)
    return _by_paths(graph, _closeness.closeness, *options)


def harmonic(
    graph: Graph,
    *,
    normalized: bool = False,
    weighted: bool = True,
    exact: bool = False,
    samples: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.Series:
    """The sum of 1 / distance from the other nodes; `normalized` divides it by n - 1.

    `exact` and `samples` work as in `closeness`.
    """
    options = normalized, weighted, exact, samples, Runner(n_jobs, progress, client)
    return _by_paths(graph, _closeness.harmonic, *options)


def betweenness(
    graph: Graph,
    *,
    normalized: bool = False,
    weighted: bool = True,
    exact: bool = False,
    samples: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.Series:
    """The sum, over pairs of other nodes, of the share of their shortest paths through the node.

    `normalized` divides by the number of such pairs. `exact` and `samples` work as in `closeness`.
    """
    options = normalized, weighted, exact, samples, Runner(n_jobs, progress, client)
    return _by_paths(graph, _betweenness.betweenness, *options)


def eigenvector(graph: Graph, *, weighted: bool = True) -> pd.Series:
    """The x of length 1 with λ x[v] = the sum of x[u] over links u -> v, for the largest λ.

    Where several fit, it is the one nearest to all ones. A directed graph with links but no cycle
    has none, and gets zeros.
    """
    _, vector, converged = spectral.eigenpair(links_of(graph), weighted)
    return _series(graph, "eigenvector", vector, "" if converged else _UNSETTLED)


def pagerank(
    graph: Graph, *, damping: float = 0.85, personalization: Any = None, weighted: bool = True
) -> pd.Series:
    """The share of its time that a random walk spends at each node. The scores add up to 1.

    The walk follows a link with probability `damping`. Otherwise, and at a dead end, it restarts:
    anywhere, or at `personalization`, which is a key, a list of keys, or weights by key.
    """
    links = links_of(graph)
    damping = check_number("damping", damping, most=1, below=True)
    restarts = None if personalization is None else _restart_weights(graph, personalization)
    values = _pagerank.pagerank(links, damping=damping, personalization=restarts, weighted=weighted)
    return _series(graph, "pagerank", values)


def katz_centrality(
    graph: Graph, *, alpha: float | None = None, weighted: bool = True
) -> pd.Series:
    """x[v] = 1 + alpha * the sum of x[u] over links u -> v, scaled to length 1.

    `alpha` must be below 1 / the spectral radius, and is half of that by default.
    """
    alpha = None if alpha is None else check_number("alpha", alpha, positive=True)
    return _series(
        graph, "katz_centrality", spectral.katz_centrality(links_of(graph), alpha, weighted)
    )


def hits(graph: Graph, *, weighted: bool = True) -> pd.DataFrame:
    """`hub` and `authority`, each adding up to 1: good hubs link to good authorities."""
    hub, authority, converged = spectral.hits(links_of(graph), weighted)
    table = pd.DataFrame({"hub": hub, "authority": authority}, index=graph.keys.index)
    table.attrs["approximated"] = {} if converged else {"hits": _UNSETTLED}
    return table


def clustering(
    graph: Graph, *, n_jobs: int | None = None, progress: bool = False, client: Any = None
) -> pd.Series:
    """The share of a node's pairs of neighbours that are linked, in any direction."""
    runner = Runner(n_jobs, progress, client)
    return _series(graph, "clustering", cohesion.clustering(links_of(graph), runner))


def core_number(graph: Graph) -> pd.Series:
    """The largest k for which the node is in a subgraph where every `degree` is k or more."""
    return _series(graph, "core_number", cohesion.core_number(links_of(graph)))


def components(graph: Graph, *, strong: bool = False) -> pd.Series:
    """Each node's connected component, numbered from 0, largest first.

    With `strong`, the nodes of a component reach each other along the links' direction.
    """
    return _series(graph, "component", _components.components(links_of(graph), strong))


def communities(
    graph: Graph, *, resolution: float = 1.0, weighted: bool = True, random_state: int = 0
) -> pd.Series:
    """Each node's Leiden community, numbered from 0, largest first. Needs igraph.

    A higher `resolution` gives smaller communities.
    """
    resolution = check_number("resolution", resolution, positive=True)
    found = _communities.communities(
        links_of(graph), resolution=resolution, weighted=weighted, seed=check_seed(random_state)
    )
    return _series(graph, "community", found)


_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    *(degree, in_degree, out_degree, closeness, harmonic, betweenness, eigenvector, pagerank),
    *(katz_centrality, hits, clustering, core_number, components, communities),
)
MEASURES = {function.__name__: function for function in _FUNCTIONS}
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


def _series(graph: Graph, name: str, values: np.ndarray, note: str = "") -> pd.Series:
    series = pd.Series(values, index=graph.keys.index, name=name, copy=False)
    series.attrs["approximated"] = {name: note} if note else {}
    return series


def _by_paths(
    graph: Graph,
    measure: Callable[..., Scores],
    normalized: bool,
    weighted: bool,
    exact: bool,
    samples: int | None,
    runner: Runner,
) -> pd.Series:
    if samples is not None:
        samples = check_count("samples", samples, MAX_NODES)
        if exact:
            raise InputError("Give exact=True or samples, not both.")
    values, used = measure(
        links_of(graph),
        runner,
        normalized=normalized,
        weighted=weighted,
        exact=exact,
        samples=samples,
    )
    note = f"Estimated from {used:,} sampled sources, of {graph.n_nodes:,} nodes." if used else ""
    return _series(graph, measure.__name__, values, note)


def _restart_weights(graph: Graph, personalization: Any) -> np.ndarray:
    if isinstance(personalization, Mapping | pd.Series):
        given = pd.Series(personalization, name="personalization")
        nodes, weights = graph.keys.rows(given.index), strengths(given)
    else:
        is_one_key = isinstance(personalization, tuple) and personalization in graph.keys.index
        keys = [personalization] if is_one_key else personalization
        nodes, weights = np.unique(graph.keys.rows(keys)), None
    restarts = np.bincount(nodes, weights, graph.n_nodes).astype(np.float64)
    if not restarts.any():
        raise InputError("personalization must give at least one node a weight above 0.")
    return restarts
