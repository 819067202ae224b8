"""The default calls for the same node measures in igraph, NetworKit and rustworkx.

Each peer builds its graph untimed, with weights and costs. It maps each measure to the call that is
timed, and to what turns the answer into neolink's convention, which is not timed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import igraph
import networkit as nk
import numpy as np
import rustworkx as rx
import scipy.sparse as sp
from scipy.sparse.linalg import eigs, eigsh

from neolink.graph.links import Links
from neolink.measures.group_numbers import number_by_size


class Call(NamedTuple):
    compute: Callable[..., Any]
    convert: Callable[[Any], Any] = np.asarray
    fresh: Callable[[], Any] | None = None  # an unused graph, where one remembers what it found
    iterative: bool = False  # `compute` takes the keyword `tol`


def _unit(values: Any) -> np.ndarray:
    return np.abs(values) / np.linalg.norm(values)


def _shares(values: Any) -> np.ndarray:
    return np.asarray(values) / np.sum(values)


def _groups(labels: Any) -> np.ndarray:
    return number_by_size(np.asarray(labels, np.int64))


def _katz_alpha(matrix: sp.csr_array, directed: bool) -> float:
    """neolink's default. No peer offers it, so its user would ask scipy, inside the timed call."""
    search = eigs if directed else eigsh
    return 0.5 / abs(search(matrix, 1, return_eigenvectors=False)[0])


def igraph_of(n: int, source: np.ndarray, target: np.ndarray, directed: bool) -> igraph.Graph:
    return igraph.Graph(n, np.column_stack([source, target]), directed)


def networkit_of(
    n: int, source: np.ndarray, target: np.ndarray, directed: bool, values: np.ndarray | None = None
) -> nk.Graph:
    graph = nk.Graph(n, values is not None, directed)
    ends = source.astype(np.uint64), target.astype(np.uint64)
    graph.addEdges(ends if values is None else (values, ends))
    return graph


def igraph_calls(links: Links) -> dict[str, Call]:
    graph = igraph_of(links.n, links.source, links.target, links.directed)
    cost, weight = (None if each is None else each.tolist() for each in (links.cost, links.weight))

    def scale_by_reach(values: list[float]) -> np.ndarray:
        parts = graph.copy().connected_components()
        joined, sizes = parts.cluster_graph(), np.array(parts.sizes())
        reach = np.array([sizes[joined.subcomponent(p, "in")].sum() for p in range(len(sizes))])
        return np.nan_to_num(values) * (reach[parts.membership] - 1) / (links.n - 1)

    calls = {
        "degree": Call(lambda new: new.degree()),
        "closeness": Call(lambda new: new.closeness(mode="in", weights=cost), scale_by_reach),
        "betweenness": Call(lambda new: new.betweenness(weights=cost)),
        "pagerank": Call(lambda new: new.pagerank(weights=weight)),
        "eigenvector": Call(lambda new: new.eigenvector_centrality(weights=weight), _unit),
        "core_number": Call(lambda new: new.coreness()),
        "components": Call(lambda new: new.connected_components("weak").membership, _groups),
    }
    if links.directed:
        calls["hits"] = Call(
            lambda new: (new.hub_score(weight), new.authority_score(weight)),
            lambda both: np.column_stack([_shares(side) for side in both]),
        )
    else:
        calls["clustering"] = Call(lambda new: new.transitivity_local_undirected(mode="zero"))
    return {measure: call._replace(fresh=graph.copy) for measure, call in calls.items()}


def networkit_calls(links: Links) -> dict[str, Call]:
    def build(values: np.ndarray | None, ends: tuple[np.ndarray, np.ndarray]) -> nk.Graph:
        return networkit_of(links.n, *ends, links.directed, values)

    def scores(measure: Any, *arguments: Any) -> Callable[..., list[float]]:
        return lambda **options: measure(*arguments, **options).run().scores()

    def katz(**options: float) -> tuple[float, list[float]]:
        alpha = _katz_alpha(matrix, links.directed)
        return alpha, of.KatzCentrality(strong, alpha, **options).run().scores()

    def add_empty_walk(answer: tuple[float, list[float]]) -> np.ndarray:
        """Its Katz scores are a multiple of neolink's less a constant, which a fit recovers."""
        walks, step = np.array(answer[1]), answer[0] * matrix
        terms = np.column_stack([np.ones(links.n), step.sum(axis=1)])
        return _unit(walks + np.linalg.lstsq(terms, walks - step @ walks)[0][1])

    of, ends, matrix = nk.centrality, (links.source, links.target), links.into.matrix()
    strong, costly = build(links.weight, ends), build(links.cost, ends)
    backward = build(links.cost, ends[::-1])  # Its closeness is over outgoing paths.
    find = nk.components
    parts = find.WeaklyConnectedComponents if links.directed else find.ParallelConnectedComponents
    calls = {
        "closeness": Call(scores(of.Closeness, backward, True, of.ClosenessVariant.GENERALIZED)),
        "betweenness": Call(
            scores(of.Betweenness, costly),
            lambda values: np.array(values) / (1 if links.directed else 2),
        ),
        "pagerank": Call(scores(of.PageRank, strong), _shares, iterative=True),
        "eigenvector": Call(scores(of.EigenvectorCentrality, strong), _unit, iterative=True),
        "core_number": Call(scores(of.CoreDecomposition, strong)),
        "components": Call(lambda: parts(strong).run().getPartition().getVector(), _groups),
    }
    if links.weight is None:
        calls["katz_centrality"] = Call(katz, add_empty_walk, iterative=True)
    if not links.directed:
        calls["degree"] = Call(scores(of.DegreeCentrality, strong))
        calls["clustering"] = Call(scores(of.LocalClusteringCoefficient, strong, True))
    return calls


def rustworkx_calls(links: Links) -> dict[str, Call]:
    def listed(values: Any) -> np.ndarray:
        return np.array([values[node] for node in range(links.n)])

    def label(parts: list[set[int]]) -> np.ndarray:
        return _groups(listed({node: number for number, part in enumerate(parts) for node in part}))

    def iterate(measure: Any, on: Any, convert: Callable[[Any], Any] = listed) -> Call:
        # By default it gives up after 100 rounds, with no answer.
        options = {"max_iter": 5000} | ({} if links.weight is None else {"weight_fn": float})
        return Call(lambda **tol: measure(on, **options, **tol), convert, iterative=True)

    def katz(on: Any, **options: Any) -> Any:
        return rx.katz_centrality(on, _katz_alpha(matrix, links.directed), **options)

    graph = rx.PyDiGraph() if links.directed else rx.PyGraph()
    graph.add_nodes_from(range(links.n))
    weights = np.ones(len(links)) if links.weight is None else links.weight
    graph.add_edges_from(
        list(zip(links.source.tolist(), links.target.tolist(), weights.tolist(), strict=True))
    )
    matrix = links.into.matrix(links.along_into(weights))
    parts = rx.weakly_connected_components if links.directed else rx.connected_components
    calls = {
        "pagerank": iterate(rx.pagerank, graph if links.directed else graph.to_directed()),
        "eigenvector": iterate(rx.eigenvector_centrality, graph),
        "katz_centrality": iterate(katz, graph),
        "components": Call(lambda: parts(graph), label),
    }
    if links.directed:
        calls["hits"] = iterate(
            rx.hits, graph, lambda both: np.column_stack([listed(side) for side in both])
        )
    else:
        calls["core_number"] = Call(lambda: rx.core_number(graph), listed)
    if links.weight is None:
        calls["closeness"] = Call(lambda: rx.closeness_centrality(graph), listed)
        calls["betweenness"] = Call(lambda: rx.betweenness_centrality(graph, False), listed)
    else:
        calls["closeness"] = Call(
            lambda: rx.newman_weighted_closeness_centrality(graph, float), listed
        )
    return calls


PEERS = {"igraph": igraph_calls, "NetworKit": networkit_calls, "rustworkx": rustworkx_calls}
