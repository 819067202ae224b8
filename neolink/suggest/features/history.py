"""What each source has done: its links and other events, in rows of its own.

All that is computed from a history looks at one row at a time. So the same code serves a whole
graph, and a few sources whose latest events are not in it.

Two clocks need no unit. An event's age is the share of the graph's links that came later. Its step
is the number of later moments at which its own source acted; equal times are one step, a basket.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neolink.graph.clock import Clock
from neolink.graph.context import Context
from neolink.graph.id_sets import among, distinct
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, Events, Links, pair_ids, split_pair_ids
from neolink.suggest.features.sparse_walks import row_sums


class Steps(NamedTuple):
    """Steps are numbered row by row, and from old to new within a row."""

    of_event: np.ndarray
    row: np.ndarray  # of each step
    back: np.ndarray  # for each step, how many of its row's came later


class EventRows:
    """Events by row. All those of a row with one `other` node make one entry of `adjacency`."""

    def __init__(
        self,
        n_rows: int,
        row: np.ndarray,
        other: np.ndarray,
        time: np.ndarray,
        age: np.ndarray,
    ):
        """Without times, `time` and `age` are empty."""
        self.n_rows, self.row, self.other, self.time, self.age = n_rows, row, other, time, age

    @classmethod
    def joined(cls, parts: list["EventRows"]) -> "EventRows":
        columns = zip(*((part.row, part.other, part.time, part.age) for part in parts), strict=True)
        return cls(parts[0].n_rows, *map(np.concatenate, columns))

    @cached_property
    def adjacency(self) -> Adjacency:
        row, other = split_pair_ids(distinct(pair_ids(self.row, self.other)))
        return Adjacency(np.searchsorted(row, np.arange(self.n_rows + 1)), other)

    @cached_property
    def entry(self) -> np.ndarray:
        """Of each event."""
        return _numbered(pair_ids(self.row, self.other))[0]

    @cached_property
    def repeats(self) -> np.ndarray:
        """The number of events of each entry."""
        return np.bincount(self.entry, minlength=len(self.adjacency.indices))

    @cached_property
    def steps(self) -> Steps:
        of_event, ids = _numbered(pair_ids(self.row, _numbered(self.time)[0]))
        row = split_pair_ids(ids)[0]
        return Steps(of_event, row, np.searchsorted(row, row, "right") - 1 - np.arange(len(row)))

    @cached_property
    def steps_back(self) -> np.ndarray:
        """Of each event."""
        return self.steps.back[self.steps.of_event]

    def by_entry(self, of_events: np.ndarray) -> np.ndarray:
        """Sums."""
        return np.bincount(self.entry, of_events, len(self.adjacency.indices))

    def by_row(self, of_events: np.ndarray) -> np.ndarray:
        """Sums."""
        return np.bincount(self.row, of_events, self.n_rows)

    def extreme(self, pick: np.ufunc, of_events: np.ndarray) -> np.ndarray:
        """For each entry, the `np.minimum` or `np.maximum` of its events' values."""
        found = np.empty(len(self.adjacency.indices), of_events.dtype)
        found[self.entry] = of_events
        pick.at(found, self.entry, of_events)
        return found

    def entry_sums(self, of_entries: np.ndarray) -> np.ndarray:
        """For each row."""
        return row_sums(self.adjacency.indptr, of_entries)

    def entries_in(self, other: "EventRows") -> np.ndarray:
        """Whether each entry is also one of `other`."""
        return are_linked(*self.adjacency.pairs(), other.adjacency)

    def shared_out(self, of_entries: np.ndarray) -> np.ndarray:
        """Each entry's value, divided among its events."""
        return (of_entries / self.repeats)[self.entry]


class History:
    """The events of a whole graph, with a row for each node and thing, or those of some ascending
    `nodes`, with a row for each. There, a negative number is a source that the graph lacks."""

    def __init__(
        self,
        events: Events,
        context: Mapping[str, Context],
        like: Links,
        clock: Clock | None,
        n_rows: int,
        nodes: np.ndarray | None = None,
    ):
        self.context, self.clock, self.n_rows, self._nodes = context, clock, n_rows, nodes
        self.directed, self.bipartite = like.directed, like.bipartite
        self._typed: dict[str, tuple[EventRows, EventRows]] = {}
        self.out, self.into = self._both_ways(events.source, events.target, events.time)
        self.both = EventRows.joined([self.out, self.into])
        if nodes is None:  # The graph has these already.
            self.both.adjacency = _padded(like.both, n_rows)
            if like.directed:
                self.out.adjacency = _padded(like.out, n_rows)
                self.into.adjacency = _padded(like.into, n_rows)
        # A link each way counts as two.
        self.sides = [self.out, self.into] if like.directed else [self.both]
        self.own = self.out if like.directed or like.bipartite else self.both
        self._events = events
        self._joined: dict[tuple[str, ...], EventRows] = {(): self.own}

    def strengths(self) -> list[np.ndarray]:
        """For each of the `sides`, that of each link, as `Links.weight` has it."""
        events = self._events
        values = events.cost if events.weight is None else events.weight
        assert values is not None
        parts = [values[self._kept(*ends)] for ends in (events[:2], events[1::-1])]
        parts = parts if self.directed else [np.concatenate(parts)]
        return [
            side.by_entry(each) if events.cost is None else 1 / side.extreme(np.minimum, each)
            for side, each in zip(self.sides, parts, strict=True)
        ]

    def typed(self, name: str) -> tuple[EventRows, EventRows]:
        """The events of a type, by their sources and by their targets."""
        if name not in self._typed:
            self._typed[name] = self._both_ways(*self.context.get(name, _NO_EVENTS))
        return self._typed[name]

    def of_types(self, names: tuple[str, ...]) -> EventRows:
        """What each source did itself: its links, and its events of these types."""
        if names not in self._joined:
            sides = 1 if self.directed or self.bipartite else 2
            typed = [side for name in names for side in self.typed(name)[:sides]]
            self._joined[names] = EventRows.joined([self.own, *typed])
        return self._joined[names]

    def _both_ways(
        self, source: np.ndarray, target: np.ndarray, time: np.ndarray | None
    ) -> tuple[EventRows, EventRows]:
        details = [np.zeros(0)] * 2
        if self.clock is not None:  # An event with no time counts as the oldest.
            time = np.full(len(source), -np.inf) if time is None else np.fmax(time, -np.inf)
            details = [time, self.clock.ages(time)]

        def rows(end: np.ndarray, other: np.ndarray) -> EventRows:
            kept = self._kept(end, other)
            row = end if self._nodes is None else np.searchsorted(self._nodes, end[kept])
            its = details if self.clock is None else [each[kept] for each in details]
            return EventRows(self.n_rows, row, other[kept], *its)

        return rows(source, target), rows(target, source)

    def _kept(self, end: np.ndarray, other: np.ndarray) -> slice | np.ndarray:
        return slice(None) if self._nodes is None else among(end, self._nodes) & (other >= 0)


_NO_EVENTS = Context(np.zeros(0, np.int32), np.zeros(0, np.int32))


def _padded(adjacency: Adjacency, n_rows: int) -> Adjacency:
    more = n_rows + 1 - len(adjacency.indptr)
    return adjacency._replace(indptr=np.pad(adjacency.indptr, (0, more), "edge"))


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's place among the distinct ones, and those."""
    order = values.argsort()
    ordered, first = values[order], np.ones(len(values), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    places = np.empty(len(values), np.int32)
    places[order] = first.cumsum() - 1
    return places, ordered[first]
