"""Which links `evaluate` hides: those given, those after a time, the newest, or a random share."""

from dataclasses import replace
from typing import Any

import numpy as np

from neolink.errors import InputError
from neolink.graph import Graph, edge_values
from neolink.graph.keys import Pairs
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, Events, Links
from neolink.suggest.evaluation.later_links import LaterLinks
from neolink.suggest.evaluation.splits import (
    Split,
    hide_after,
    hide_at_random,
    hide_given,
    time_cut,
)
from neolink.suggest.evaluation.visible_context import visible_context

NEWEST_FRACTION = 0.15
RANDOM_FRACTION = 0.1
_DATE_LIKE_SECONDS = (1e8, 1e11)  # A graph does not know whether its times were dates.


def choose_split(
    graph: Graph, split_at: Any, hidden: Pairs | Graph | None, include_linked: bool, seed: int
) -> tuple[Split, dict[str, int]]:
    """The split, and how many later links it leaves out, by cause."""
    if hidden is not None:
        if split_at is not None:
            raise InputError("Give split_at or hidden, not both.")
        return _given(graph, LaterLinks.of(graph, hidden), include_linked)
    time = graph.links.events.time
    if split_at is not None:
        split = hide_after(graph, _cut(split_at, time), include_linked=include_linked)
    elif time is not None and len(time) and time.min() < time.max():
        split = hide_after(graph, time_cut(graph, NEWEST_FRACTION), include_linked=include_linked)
    else:
        split = hide_at_random(graph, RANDOM_FRACTION, seed, include_linked=include_linked)
    return _without_newcomers(graph, split)


def _cut(split_at: Any, time: np.ndarray | None) -> float:
    """A year given for dates, or a date for years, falls outside the times."""
    cut = edge_values.instant(split_at, "split_at")
    if time is not None and len(time) and not time.min() <= cut < time.max():
        ends = np.array([time.min(), time.max()])
        span = "{:.15g} to {:.15g}".format(*ends)
        if _DATE_LIKE_SECONDS[0] < np.abs(ends).max() < _DATE_LIKE_SECONDS[1]:
            span += " (as dates, {} to {})".format(*ends.astype("M8[s]").astype("M8[D]"))
        side = "before" if cut < ends[0] else "after"
        raise InputError(
            f"No edge is {side} split_at={split_at!r}: the times run from {span}. "
            "Split dates at a whole date, and numbers at a number."
        )
    return cut


def _given(graph: Graph, later: LaterLinks, include_linked: bool) -> tuple[Split, dict[str, int]]:
    source, target = graph.keys.find_pairs(later.links)
    if len(later.links) and not len(source):
        graph.keys.pair_rows(
            later.links
        )  # Its error shows a key of each, which may differ in type.
    hidden = _as_links(graph, source, target)
    rejected = _as_links(graph, *graph.keys.find_pairs(later.rejected))
    wanted = rejected.find(source, target) < 0
    split = hide_given(graph, source[wanted], target[wanted], include_linked=include_linked)
    if (time := graph.links.events.time) is not None and graph.context:
        cut = _last_moment_before(later.times, time)
        context = visible_context(graph, graph.links, hidden, cut, include_linked)
        split = replace(split, visible=graph.with_history(graph.links, context))
        if any(
            each.time is not None and (each.time > cut).any() for each in graph.context.values()
        ):
            split = replace(split, description=f"{split.description} and later context hidden")
    kept = are_linked(source, target, split.hidden)
    if not graph.directed:
        kept |= are_linked(target, source, split.hidden)
    known = (graph.links.find(source, target) >= 0) & (not include_linked)
    return split, {
        "with an unknown node, or loops": len(later.links) - len(source),
        "already linked": int(known.sum()),
        "against the rules": int((~kept & ~known).sum()),
    }


def _as_links(graph: Graph, source: np.ndarray, target: np.ndarray) -> Links:
    return Links.build(graph.n_nodes, Events(source, target), graph.directed, graph.links.n_users)


def _last_moment_before(later: np.ndarray, visible: np.ndarray) -> float:
    """Just before the first of the later links or, if they have no times, the graph's last."""
    last = visible.max(initial=-np.inf)
    later = later[later > last]
    return float(np.nextafter(later.min(), -np.inf) if len(later) else last)


def _without_newcomers(graph: Graph, split: Split) -> tuple[Split, dict[str, int]]:
    """Leave out nodes whose activity is all hidden: that they exist tells of the future."""
    visible = split.visible
    present = _active(visible) | ~_active(graph)
    rules = visible.rules
    rules = rules._replace(sources=rules.sources & present, targets=rules.targets & present)
    source, target = split.hidden_pairs()
    kept = present[source] & present[target]
    hidden = Adjacency.from_pairs(source[kept], target[kept], graph.n_nodes)
    lost = np.unique(graph.links.find(source[~kept], target[~kept]))
    narrowed = replace(split, visible=replace(visible, rules=rules), hidden=hidden)
    return narrowed, {"of a node with no visible link": len(lost)}


def _active(graph: Graph) -> np.ndarray:
    """Whether each node has a link, or another event, such as a view, that a split can place."""
    active = graph.links.both.degrees > 0
    for events in graph.context.values():
        placed = events.joins_pair(graph.links) & (~events.undated | (graph.links.time is None))
        active[events.source[placed]] = active[events.target[placed]] = True
    return active
