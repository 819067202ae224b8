"""Hiding links. A split holds a whole new graph, so code that learns cannot reach the future."""

from dataclasses import dataclass, replace

import numpy as np

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.graph import rejected_ids
from neolink.graph.id_sets import among
from neolink.graph.links import Adjacency, Links, pair_ids
from neolink.suggest.evaluation.visible_context import visible_context


@dataclass(frozen=True)
class Split:
    """`hidden` holds, by source, the links to find: those that the rules allow and, unless
    `include_linked`, that `visible` lacks. An undirected link is there in both directions."""

    visible: Graph
    hidden: Adjacency
    description: str
    include_linked: bool

    def hidden_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.hidden.pairs()


def may_suggest(
    graph: Graph, source: np.ndarray, target: np.ndarray, include_linked: bool
) -> np.ndarray:
    allowed = graph.rules.allow(source, target)
    return allowed if include_linked else allowed & (graph.links.find(source, target) < 0)


def hide_at_random(
    graph: Graph, fraction: float, seed: int, *, include_linked: bool = False
) -> Split:
    """Hide a share of the links, each with all its repeats, or a share of the groups."""
    units = hiding_units(graph.links, include_linked)
    chosen = np.random.default_rng(seed).random(units.max(initial=-1) + 1) < fraction
    description = random_description(graph.links, fraction)
    return hide_events(graph, ~chosen[units], chosen[units], description, include_linked)


def random_description(links: Links, fraction: float) -> str:
    what = "links" if links.events.group is None else "groups"
    return f"{fraction:.0%} of the {what} hidden at random"


def hide_after(
    graph: Graph, cut: float, until: float = np.inf, *, include_linked: bool = False
) -> Split:
    """Show what happened up to and at `cut`, and look for the links that followed up to `until`."""
    time = event_times(graph.links)
    earlier = time <= cut
    description = f"the newest {1 - earlier.sum() / max(len(time), 1):.0%} of the edges hidden"
    hidden = ~earlier & (time <= until)
    return hide_events(graph, earlier, hidden, description, include_linked, cut)


def hide_given(
    graph: Graph, source: np.ndarray, target: np.ndarray, *, include_linked: bool = False
) -> Split:
    """Show the whole graph, and look for the given later links."""
    if not graph.directed:
        source, target = np.concatenate([source, target]), np.concatenate([target, source])
    wanted = may_suggest(graph, source, target, include_linked)
    hidden = Adjacency.from_pairs(source[wanted], target[wanted], graph.n_nodes)
    return Split(graph, hidden, "the later links given", include_linked)


def hide_events(
    graph: Graph,
    shown: np.ndarray,
    hidden: np.ndarray,
    description: str,
    include_linked: bool,
    cut: float | None = None,
) -> Split:
    """Split by two masks over the links' events. An event in neither is left out altogether.

    A pair that is ever rejected is no answer, though it may not be banned yet.
    """
    links, context = graph.links.keep(shown), graph.context
    if context:
        context = visible_context(graph, links, graph.links.keep(~shown), cut, include_linked)
    source, target = graph.links.events.source[hidden], graph.links.events.target[hidden]
    wanted = ~among(pair_ids(source, target), rejected_ids(graph.context, links))
    visible = graph.with_history(links, context)
    split = hide_given(visible, source[wanted], target[wanted], include_linked=include_linked)
    return replace(split, description=description)


def time_cut(graph: Graph, newest_fraction: float) -> float:
    """The time after which about that share of the edges came. Equal times stay together, and
    the newest time is always after the cut unless it is the only one."""
    time = event_times(graph.links)
    if len(time) == 0:
        return 0.0
    cut = np.quantile(time, 1 - newest_fraction, method="lower")
    return float(min(cut, time[time < time.max()].max(initial=time.min())))


def hiding_units(links: Links, include_linked: bool) -> np.ndarray:
    """For each event, the number of the thing that is hidden as a whole."""
    if links.events.group is not None:
        return links.events.group
    if include_linked and links.bipartite | links.directed:
        return np.arange(len(links.events.source))
    # An undirected link's repeat may only be its copy in the other direction.
    return np.repeat(np.arange(len(links)), links.repeats)


def event_times(links: Links) -> np.ndarray:
    if links.events.time is None:
        raise InputError("The graph has no times to split at. Read it with time=NAME (--time).")
    return links.events.time
