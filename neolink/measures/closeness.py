"""Closeness and harmonic centrality, from the lengths of the shortest paths into each node.

With d(u, v) the distance from each of the r other nodes u that reach v, among n nodes:

    closeness[v] = r / (n - 1) * r / the sum of d(u, v)
    harmonic[v] = the sum of 1 / d(u, v)

This closeness is Wasserman and Faust's, whose first factor keeps the nodes of a small component
from coming out on top. One search gives all three sums: of 1, of d and of 1 / d.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph import Graph, links_of
from neolink.measures.components import component_numbers
from neolink.measures.measure_series import measure_series
from neolink.measures.paths.bit_search import sum_hops
from neolink.measures.paths.dijkstra import sum_costs
from neolink.measures.paths.search_order import Layout, passable
from neolink.measures.paths.source_sampling import Method, Planner, Sources, source_limit
from neolink.runtime.runner import Runner
from neolink.runtime.simd import BIT_LANES, FLOAT_LANES

_SAMPLED_SHARE_OF_BUDGET = 1 / 3  # A mean distance settles after few sources.
_EXACT_NODES_PER_SAMPLE = 0.25
_REACH, _DISTANCE, _INVERSE_DISTANCE = range(3)  # the columns of the sums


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

    def score(sums: np.ndarray) -> np.ndarray:
        reach, distance = sums[:, _REACH], sums[:, _DISTANCE]
        numerator = reach**2 / max(graph.n_nodes - 1, 1) if normalized else 1.0
        return np.divide(numerator, distance, out=np.zeros(len(sums)), where=distance > 0)

    limit, runner = source_limit(exact, samples), Runner(n_jobs, progress, client)
    return measure_series(graph, "closeness", *_score_paths(graph, score, weighted, limit, runner))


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

    def score(sums: np.ndarray) -> np.ndarray:
        return sums[:, _INVERSE_DISTANCE] / (max(graph.n_nodes - 1, 1) if normalized else 1)

    limit, runner = source_limit(exact, samples), Runner(n_jobs, progress, client)
    return measure_series(graph, "harmonic", *_score_paths(graph, score, weighted, limit, runner))


def _score_paths(
    graph: Graph,
    score: Callable[[np.ndarray], np.ndarray],
    weighted: bool,
    limit: int | None,
    runner: Runner,
) -> tuple[np.ndarray, str]:
    """Each node's `score` of its three sums, and a note if they come from a sample."""
    links = passable(links_of(graph), weighted)
    method = _method(weighted and links.cost is not None)
    layout = Layout.of(links, component_numbers(links), weighted, method.lanes)
    planner = Planner(layout, method, runner)
    limit = limit or planner.affordable(_SAMPLED_SHARE_OF_BUDGET)
    ones = np.ones(len(layout))
    sums = _sum_into_targets(planner, planner.every_node(limit, ones), runner)
    sampled = int(layout.sizes[layout.sizes > limit].sum())  # They come first.
    if sampled:
        sums[:sampled] = _estimate(planner, planner.sample(limit, ones, limit), runner)[:sampled]
        # The top of the ranking is what people read, and one search back makes a node exact.
        count = int(np.ceil(limit * _EXACT_NODES_PER_SAMPLE / method.lanes)) * method.lanes
        top = np.sort(np.argsort(-score(sums[:sampled]), kind="stable")[:count])
        chunks = planner.chunks(Sources(top, ones[top]))
        parts = runner.map(
            _sum_by_source, (layout.reversed(),), chunks, "Closeness of the top nodes"
        )
        sums[top] = np.concatenate(list(parts))
    values = np.zeros(links.n)
    values[layout.nodes] = score(sums)
    return values, planner.sampling_note(limit, links.n)


def _estimate(planner: Planner, sources: Sources, runner: Runner) -> np.ndarray:
    """The sums over a sample, rescaled to all the other nodes of each component."""
    layout = planner.layout
    drawn = np.bincount(sources.places, minlength=len(layout))
    others = np.repeat(np.add.reduceat(drawn, layout.starts[:-1]), layout.sizes) - drawn
    scale = np.repeat(layout.sizes - 1, layout.sizes) / np.maximum(others, 1)
    sums = _sum_into_targets(planner, sources, runner) * scale[:, None]
    # A node that no source reached has few ancestors. Its own links are the ones we know of.
    costs = layout.into.costs
    target = np.repeat(np.arange(len(layout)), layout.into.degrees)
    missed = sums[:, _REACH] == 0
    entries = np.flatnonzero(missed[target])
    lengths = np.ones(len(entries)) if costs is None else costs[entries]
    for column, values in enumerate((None, lengths, 1 / lengths)):
        sums[:, column] += np.bincount(target[entries], values, len(layout))
    return sums


def _sum_into_targets(planner: Planner, sources: Sources, runner: Runner) -> np.ndarray:
    sums, chunks = np.zeros((len(planner.layout), 3)), planner.chunks(sources)
    for span, part in runner.map(_sum_by_target, (planner.layout,), chunks, "Closeness"):
        sums[span] += part
    return sums


def _sum_by_target(layout: Layout, chunk: Sources) -> tuple[slice, np.ndarray]:
    whole = layout.span(chunk.places)
    sums = np.zeros((whole.stop - whole.start, 3))
    for span, batch in chunk.batches(layout, _method(layout.weighted).lanes):
        within = slice(span.start - whole.start, span.stop - whole.start)
        sums[within] += _search(layout, span, batch.places, by_source=False)[0]
    return whole, sums


def _sum_by_source(layout: Layout, chunk: Sources) -> np.ndarray:
    batches = chunk.batches(layout, _method(layout.weighted).lanes)
    return np.concatenate([_search(layout, span, batch.places, True)[0] for span, batch in batches])


def _search(
    layout: Layout, span: slice, sources: np.ndarray, by_source: bool
) -> tuple[np.ndarray, int]:
    search = sum_costs if layout.weighted else sum_hops
    return search(layout.out.part(span), layout.into.part(span), sources, by_source)


def _probe(layout: Layout, places: np.ndarray) -> int:
    span = layout.span(places)
    return _search(layout, span, places - span.start, by_source=False)[1]


def _method(weighted: bool) -> Method:
    return Method(FLOAT_LANES, 50, _probe) if weighted else Method(BIT_LANES, 4, _probe)
