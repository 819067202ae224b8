"""Betweenness: how many of the shortest paths between other nodes pass through each node.

    betweenness[v] = the sum, over pairs s and t, of shortest paths s..v..t / shortest paths s..t

An undirected pair counts once. This is Brandes' algorithm, after the trees that hang from the graph
are folded into their roots. A node's `mass` is the number of nodes that it then stands for.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph import Graph, links_of
from neolink.graph.links import Links
from neolink.measures.components import component_numbers
from neolink.measures.measure_series import measure_series
from neolink.measures.paths.brandes import hop_dependencies
from neolink.measures.paths.dijkstra import cost_dependencies
from neolink.measures.paths.search_order import Layout, passable
from neolink.measures.paths.source_sampling import Method, Planner, Sources, source_limit
from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner
from neolink.runtime.simd import FLOAT_LANES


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
    given_limit, runner = source_limit(exact, samples), Runner(n_jobs, progress, client)
    links = passable(links_of(graph), weighted)
    component = component_numbers(links)
    links, mass, values = _fold_trees(links, component)
    method = _BY_COST if weighted and links.cost is not None else _BY_HOPS
    layout = Layout.of(links, component, weighted, method.lanes)
    planner, mass = Planner(layout, method, runner), mass[layout.nodes]
    limit = given_limit or planner.affordable()

    def search(layout: Layout, sources: Sources, scaled: bool) -> np.ndarray:
        scores, shared = np.zeros(len(layout)), (layout, mass, scaled)
        for span, part in runner.map(_sum_chunk, shared, planner.chunks(sources), "Betweenness"):
            scores[span] += part
        return scores

    directions = 1 if links.directed else 2
    scores = search(layout, planner.every_node(limit, mass), scaled=False) / directions
    # A sampled source would inflate its own neighbours. So each end of a path gives a node credit
    # in proportion to its distance (Geisberger, Sanders and Schultes, 2008).
    views = [layout, layout.reversed()] if links.directed else [layout]
    for seed, view in enumerate(views):
        scores += search(view, planner.sample(limit, mass, -(-limit // len(views)), seed), True)
    values[layout.nodes] += scores
    if normalized and links.n > 2:
        values /= (links.n - 1) * (links.n - 2) / directions
    return measure_series(graph, "betweenness", values, planner.sampling_note(limit, links.n))


def _fold_trees(links: Links, component: np.ndarray) -> tuple[Links, np.ndarray, np.ndarray]:
    """Cut off the trees that hang from an undirected graph: their paths need no search.

    Returns the other links, each node's mass, and the scores from paths that start in its trees.
    """
    mass, scores = np.ones(links.n), np.zeros(links.n)
    if links.directed:
        return links, mass, scores
    degrees = links.both.degrees
    _fold_leaves(*links.both, degrees, np.bincount(component)[component], mass, scores)
    in_core = degrees > 0
    kept = in_core[links.events.source] & in_core[links.events.target]
    return (links if kept.all() else links.keep(kept)), mass, scores


@kernel
def _fold_leaves(
    indptr: np.ndarray,
    indices: np.ndarray,
    degrees: np.ndarray,
    component_size: np.ndarray,
    mass: np.ndarray,
    scores: np.ndarray,
) -> None:
    for start in range(len(degrees)):
        leaf = start
        while degrees[leaf] == 1:
            entry = indptr[leaf]
            while degrees[indices[entry]] == 0:
                entry += 1
            parent = indices[entry]
            mass[parent] += mass[leaf]
            scores[parent] += mass[leaf] * (component_size[leaf] - mass[parent])
            degrees[leaf] = 0
            degrees[parent] -= 1
            leaf = parent


def _sum_chunk(
    layout: Layout, mass: np.ndarray, scaled: bool, chunk: Sources
) -> tuple[slice, np.ndarray]:
    whole = layout.span(chunk.places)
    scores = np.zeros(whole.stop - whole.start)
    for span, batch in chunk.batches(layout, FLOAT_LANES):
        for search in _searches(layout, scaled):
            part = search(layout.out.part(span), *batch, mass[span], scaled)[0]
            if np.isfinite(part).all():
                break
        scores[span.start - whole.start : span.stop - whole.start] += part
    return whole, scores


def _searches(layout: Layout, sampled: bool) -> list[Callable[..., tuple[np.ndarray, int]]]:
    """The fastest first. Each can count more paths than the one before, the last in logarithms.

    Memory sets the pace on a large graph, and a sample's error dwarfs that of float32.
    """
    if layout.weighted:
        return [cost_dependencies]
    float32 = [partial(hop_dependencies, real=np.float32)] if sampled else []
    return [*float32, hop_dependencies, cost_dependencies]


def _probe(layout: Layout, places: np.ndarray) -> int:
    span = layout.span(places)
    search = cost_dependencies if layout.weighted else hop_dependencies
    ones = np.ones(span.stop - span.start)
    return search(layout.out.part(span), places - span.start, ones[: len(places)], ones, False)[1]


_BY_HOPS = Method(FLOAT_LANES, 20, _probe)
_BY_COST = Method(4, 16, _probe)
