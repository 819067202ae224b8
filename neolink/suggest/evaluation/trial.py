"""What an evaluation asks of every method: the hidden links, and the sources and pairs judged."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph, edge_values
from neolink.graph.keys import Pairs
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency
from neolink.pairs.popularity import queues
from neolink.suggest.evaluation.splits import (
    Split,
    hide_after,
    hide_at_random,
    hide_given,
    time_cut,
)

NEWEST_FRACTION = 0.15
RANDOM_FRACTION = 0.1
MAX_SOURCES = 5_000  # with hidden links, and as many without
SAMPLED_PAIRS = 200_000
_DATE_LIKE_SECONDS = (1e8, 1e11)  # A graph does not know whether its times were dates.


class Sample(NamedTuple):
    """Pairs, each of which stands for `weight` pairs."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample._make(column[rows] for column in self)


@dataclass(frozen=True)
class Trial:
    split: Split
    include_linked: bool
    asked: np.ndarray  # for each node, whether the result speaks for its list
    weight: np.ndarray  # for each node, how many sources it stands for: 0 unless it is judged
    seed: int

    @classmethod
    def of(cls, split: Split, sources: Any, include_linked: bool, seed: int) -> "Trial":
        """Judge the given sources, or all, or on a large graph a sample."""
        graph, rng = split.visible, np.random.default_rng([seed, 1])
        asked = graph.rules.sources
        if sources is not None:
            asked = asked & np.isin(np.arange(graph.n_nodes), graph.keys.rows(sources))
        weight, gains = np.zeros(graph.n_nodes), split.hidden.degrees > 0
        # Sources that gain nothing count too: their confident suggestions are all wrong.
        for stratum in (np.flatnonzero(asked & gains), np.flatnonzero(asked & ~gains)):
            judged = rng.permutation(stratum)[: MAX_SOURCES if sources is None else None]
            weight[judged] = len(stratum) / max(len(judged), 1)
        return cls(split, include_linked, asked, weight, seed)

    @property
    def graph(self) -> Graph:
        return self.split.visible

    @cached_property
    def sources(self) -> np.ndarray:
        return np.flatnonzero(self.weight).astype(np.int32)

    @cached_property
    def gainers(self) -> np.ndarray:
        """The judged sources that have a hidden link."""
        return self.sources[self.split.hidden.degrees[self.sources] > 0]

    @property
    def sampled(self) -> bool:
        return len(self.sources) < self.asked.sum()

    @cached_property
    def n_hidden(self) -> int:
        """The hidden links of all the asked sources, each undirected one once."""
        source, target = _pairs_of(self.split.hidden)
        return round((self.asked[source] * self.share(source, target)).sum())

    @cached_property
    def links(self) -> Sample:
        """The judged sources' hidden links."""
        source, target = _pairs_of(self.split.hidden)
        return Sample(source, target, self.weight[source]).take(self.weight[source] > 0)

    @cached_property
    def non_links(self) -> Sample:
        """The judged sources' wrong answers: all, or else every so many from a random start."""
        rules, sources, rng = self.graph.rules, self.sources, np.random.default_rng([self.seed, 2])
        shuffled = queues(1 + rng.random(self.graph.n_nodes), rules)
        tenant = rules.tenant[sources]
        choices = shuffled.degrees[tenant]
        stride = max(1, int(np.ceil(choices.sum() / SAMPLED_PAIRS)))
        start = rng.integers(stride, size=len(sources))
        counts = (choices - start + stride - 1) // stride
        step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        target = shuffled.indices[
            np.repeat(shuffled.indptr[tenant] + start, counts) + step * stride
        ]
        source = np.repeat(sources, counts)
        wrong = rules.allow(source, target) & ~self.hits(source, target)
        if not self.include_linked:
            wrong &= self.graph.links.find(source, target) < 0
        return Sample(source, target, self.weight[source] * stride).take(wrong)

    def hits(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return are_linked(source, target, self.split.hidden)

    def share(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A half for a pair that may also be suggested the other way round as the same link."""
        twice = self.graph.rules.allow(target, source) & self.asked[target]
        return np.where(twice & (not self.graph.directed), 0.5, 1.0)


def choose_split(
    graph: Graph, split_at: Any, hidden: Pairs | Graph | None, include_linked: bool, seed: int
) -> tuple[Split, dict[str, int]]:
    """The split, and how many later links it leaves out, by cause."""
    if hidden is not None:
        if split_at is not None:
            raise InputError("Give split_at or hidden, not both.")
        return _given(graph, hidden, include_linked)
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


def _given(
    graph: Graph, later: Pairs | Graph, include_linked: bool
) -> tuple[Split, dict[str, int]]:
    if isinstance(later, Graph):
        if (later.directed, later.bipartite) != (graph.directed, graph.bipartite):
            raise InputError(f"The later graph must be of the same kind: {later!r}, {graph!r}.")
        later = later.edges
    if isinstance(later, str) or not isinstance(later, Iterable):
        raise InputError("hidden is a later Graph, a DataFrame of links, or a list of key pairs.")
    pairs = later if isinstance(later, pd.DataFrame | np.ndarray) else list(later)
    source, target = graph.keys.find_pairs(pairs)
    if len(pairs) and not len(source):
        graph.keys.pair_rows(pairs)  # Its error shows a key of each, which may differ in type.
    split = hide_given(graph, source, target, include_linked=include_linked)
    kept = are_linked(source, target, split.hidden)
    if not graph.directed:
        kept |= are_linked(target, source, split.hidden)
    known = (graph.links.find(source, target) >= 0) & (not include_linked)
    return split, {
        "with an unknown node, or loops": len(pairs) - len(source),
        "already linked": int(known.sum()),
        "against the rules": int((~kept & ~known).sum()),
    }


def _without_newcomers(graph: Graph, split: Split) -> tuple[Split, dict[str, int]]:
    """Leave out nodes whose links are all hidden: that they exist gives those links away."""
    visible = split.visible
    present = (visible.links.both.degrees > 0) | (graph.links.both.degrees == 0)
    rules = visible.rules
    rules = rules._replace(sources=rules.sources & present, targets=rules.targets & present)
    source, target = _pairs_of(split.hidden)
    kept = present[source] & present[target]
    hidden = Adjacency.from_pairs(source[kept], target[kept], graph.n_nodes)
    lost = np.unique(graph.links.find(source[~kept], target[~kept]))
    narrowed = replace(split, visible=replace(visible, rules=rules), hidden=hidden)
    return narrowed, {"of a node with no visible link": len(lost)}


def _pairs_of(adjacency: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    nodes = np.arange(len(adjacency.degrees), dtype=np.int32)
    return np.repeat(nodes, adjacency.degrees), adjacency.indices
