"""Closeness and harmonic centrality, from the lengths of the shortest paths into each node."""

from collections.abc import Callable

import numpy as np

from neolink.graph.links import Links
from neolink.measures.components import components
from neolink.measures.paths.bit_search import sum_hops
from neolink.measures.paths.dijkstra import sum_costs
from neolink.measures.paths.search_order import Layout, passable
from neolink.measures.paths.source_sampling import Method, Planner, Scores, Sources
from neolink.runtime.runner import Runner
from neolink.runtime.simd import BIT_LANES, FLOAT_LANES

_SAMPLED_SHARE_OF_BUDGET = 1 / 3  # A mean distance settles after few sources.
_LEADERS_PER_SAMPLE = 0.25


def closeness(
    links: Links,
    runner: Runner,
    *,
    normalized: bool = True,
    weighted: bool = True,
    exact: bool = False,
    samples: int | None = None,
) -> Scores:
    """1 / the total distance from the r nodes that reach a node; normalised, times r² / (n - 1)."""

    def score(sums: np.ndarray) -> np.ndarray:
        reach, total = sums[:, 0], sums[:, 1]
        top = reach**2 / max(links.n - 1, 1) if normalized else 1.0
        return np.divide(top, total, out=np.zeros(len(total)), where=total > 0)

    return _score_paths(links, runner, score, weighted, exact, samples)


def harmonic(
    links: Links,
    runner: Runner,
    *,
    normalized: bool = False,
    weighted: bool = True,
    exact: bool = False,
    samples: int | None = None,
) -> Scores:
    """The sum of 1 / distance from every other node; normalised, divided by n - 1."""
    others = max(links.n - 1, 1) if normalized else 1
    return _score_paths(links, runner, lambda sums: sums[:, 2] / others, weighted, exact, samples)


def _score_paths(
    links: Links,
    runner: Runner,
    score: Callable[[np.ndarray], np.ndarray],
    weighted: bool,
    exact: bool,
    samples: int | None,
) -> Scores:
    """`score` takes, for each node, the paths' count, total length and total 1 / length."""
    links = passable(links, weighted)
    method = _method(weighted and links.cost is not None)
    layout = Layout.of(links, components(links), weighted, method.lanes)
    planner = Planner(layout, method, runner)
    limit = links.n if exact else samples or planner.affordable(_SAMPLED_SHARE_OF_BUDGET)
    ones = np.ones(len(layout))
    sums = _sum_into_targets(planner, planner.every_node(limit, ones), runner)
    sampled = int(layout.sizes[layout.sizes > limit].sum())  # They come first.
    if sampled:
        sums[:sampled] = _estimate(planner, planner.sample(limit, ones, limit), runner)[:sampled]
        # The top of the ranking is what people read, and one search back makes a node exact.
        count = int(np.ceil(limit * _LEADERS_PER_SAMPLE / method.lanes)) * method.lanes
        leaders = np.sort(np.argsort(-score(sums[:sampled]), kind="stable")[:count])
        chunks = planner.chunks(Sources(leaders, ones[leaders]))
        parts = runner.map(_sum_by_source, (layout.reversed(),), chunks, "Closeness of the leaders")
        sums[leaders] = np.concatenate(list(parts))
    values = np.zeros(links.n)
    values[layout.nodes] = score(sums)
    return Scores(values, limit if sampled else 0)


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
    missed = sums[:, 0] == 0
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
