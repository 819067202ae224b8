"""The same node measures in igraph, NetworKit and rustworkx, set to agree with neolink.

Each peer builds its graph once, untimed, and maps each measure to the call that is timed and to
what turns the answer into neolink's convention, which is not timed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import igraph
import networkit as nk
import numpy as np
import rustworkx as rx

from neolink.graph.links import Links
from neolink.measures.components import number_by_size

TOLERANCE = 1e-10  # where neolink's iterations stop too


class Call(NamedTuple):
    compute: Callable[..., Any]
    convert: Callable[[Any], Any] = np.asarray
    fresh: Callable[[], Any] | None = None  # builds the graph anew, where one remembers the answer


def _unit(values: Any) -> np.ndarray:
    return np.abs(values) / np.linalg.norm(values)


def _shares(values: Any) -> np.ndarray:
    return np.asarray(values) / np.sum(values)


def _groups(labels: Any) -> np.ndarray:
    return number_by_size(np.asarray(labels, np.int64))


def igraph_of(n: int, source: np.ndarray, target: np.ndarray, directed: bool) -> igraph.Graph:
    return igraph.Graph(n, np.column_stack([source, target]), directed)


def networkit_of(
    n: int, source: np.ndarray, target: np.ndarray, directed: bool, values: np.ndarray | None = None
) -> nk.Graph:
    graph = nk.Graph(n, values is not None, directed)
    ends = source.astype(np.uint64), target.astype(np.uint64)
    graph.addEdges(ends if values is None else (values, ends))
    return graph


def igraph_calls(links: Links, alpha: float) -> dict[str, Call]:
    build = partial(igraph_of, links.n, links.source, links.target, links.directed)
    graph = build()
    cost, weight = (None if each is None else each.tolist() for each in (links.cost, links.weight))

    def scale_by_reach(values: list[float]) -> np.ndarray:
        parts = graph.connected_components()
        joined, sizes = parts.cluster_graph(), np.array(parts.sizes())
        reach = np.array([sizes[joined.subcomponent(p, "in")].sum() for p in range(len(sizes))])
        return np.nan_to_num(values) * (reach[parts.membership] - 1) / (links.n - 1)

    calls = {
        "degree": Call(graph.degree),
        "closeness": Call(lambda: graph.closeness(mode="in", weights=cost), scale_by_reach),
        "harmonic": Call(lambda: graph.harmonic_centrality(None, "in", None, cost, False)),
        "betweenness": Call(lambda: graph.betweenness(weights=cost)),
        "pagerank": Call(lambda: graph.pagerank(weights=weight)),
        "eigenvector": Call(lambda: graph.eigenvector_centrality(weights=weight), _unit),
        "core_number": Call(graph.coreness),
        "components": Call(lambda new: new.connected_components("weak").membership, _groups, build),
    }
    if links.directed:
        calls["hits"] = Call(
            lambda: (graph.hub_score(weight), graph.authority_score(weight)),
            lambda both: np.column_stack([_shares(side) for side in both]),
        )
    else:
        calls["clustering"] = Call(lambda: graph.transitivity_local_undirected(mode="zero"))
    return calls


def networkit_calls(links: Links, alpha: float) -> dict[str, Call]:
    def build(values: np.ndarray | None, ends: tuple[np.ndarray, np.ndarray]) -> nk.Graph:
        return networkit_of(links.n, *ends, links.directed, values)

    def scores(measure: Any, *arguments: Any, **options: Any) -> Callable[[], list[float]]:
        return lambda: measure(*arguments, **options).run().scores()

    def rank() -> list[float]:
        ranking = of.PageRank(strong, 0.85, TOLERANCE, False, of.SinkHandling.DistributeSinks)
        return ranking.run().scores()

    def add_empty_walk(values: list[float]) -> np.ndarray:
        """Its Katz scores are a multiple of neolink's less 1."""
        walks, step = np.array(values), alpha * links.into.matrix()
        return _unit(1 + walks * step.sum() / (walks - step @ walks).sum())

    of, ends = nk.centrality, (links.source, links.target)
    strong, costly = build(links.weight, ends), build(links.cost, ends)
    backward = build(links.cost, ends[::-1])  # Its closeness is over outgoing paths.
    find = nk.components
    parts = find.WeaklyConnectedComponents if links.directed else find.ParallelConnectedComponents
    calls = {
        "closeness": Call(scores(of.Closeness, backward, True, of.ClosenessVariant.GENERALIZED)),
        "harmonic": Call(scores(of.HarmonicCloseness, backward, False)),
        "betweenness": Call(
            scores(of.Betweenness, costly),
            lambda values: np.array(values) / (1 if links.directed else 2),
        ),
        "pagerank": Call(rank, _shares),
        "eigenvector": Call(scores(of.EigenvectorCentrality, strong, TOLERANCE), _unit),
        "core_number": Call(scores(of.CoreDecomposition, strong)),
        "components": Call(lambda: parts(strong).run().getPartition().getVector(), _groups),
    }
    if links.weight is None:
        calls["katz_centrality"] = Call(
            scores(of.KatzCentrality, strong, alpha, 0, TOLERANCE), add_empty_walk
        )
    if not links.directed:
        calls["degree"] = Call(scores(of.DegreeCentrality, strong))
        calls["clustering"] = Call(scores(of.LocalClusteringCoefficient, strong, True))
    return calls


def rustworkx_calls(links: Links, alpha: float) -> dict[str, Call]:
    def listed(values: Any) -> np.ndarray:
        return np.array([values[node] for node in range(links.n)])

    def label(parts: list[set[int]]) -> np.ndarray:
        return _groups(listed({node: number for number, part in enumerate(parts) for node in part}))

    graph = rx.PyDiGraph() if links.directed else rx.PyGraph()
    graph.add_nodes_from(range(links.n))
    weights = np.ones(len(links)) if links.weight is None else links.weight
    graph.add_edges_from(
        list(zip(links.source.tolist(), links.target.tolist(), weights.tolist(), strict=True))
    )
    arcs = graph if links.directed else graph.to_directed()
    parts = rx.weakly_connected_components if links.directed else rx.connected_components
    # It stops at a change of n * tol.
    settings = {"tol": TOLERANCE / links.n, "max_iter": 5000}
    if links.weight is not None:
        settings["weight_fn"] = float
    calls = {
        "pagerank": Call(lambda: rx.pagerank(arcs, **settings), listed),
        "katz_centrality": Call(lambda: rx.katz_centrality(graph, alpha, **settings), listed),
        "components": Call(lambda: parts(graph), label),
    }
    if links.directed:
        calls["hits"] = Call(
            lambda: rx.hits(graph, **settings),
            lambda both: np.column_stack([listed(side) for side in both]),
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
    calls["eigenvector"] = Call(lambda: rx.eigenvector_centrality(graph, **settings), listed)
    return calls


PEERS = {"igraph": igraph_calls, "NetworKit": networkit_calls, "rustworkx": rustworkx_calls}
