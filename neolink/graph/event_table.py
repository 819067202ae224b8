"""Reading a table of events that a graph lacks, as the graph's own edges were read."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.checks import check_frame, check_names, listed
from neolink.errors import InputError
from neolink.graph import edge_values
from neolink.graph.conditions import evaluate_condition
from neolink.graph.context import REJECTED, Context
from neolink.graph.edge_types import EdgeSchema, type_codes
from neolink.graph.event_index import EventIndex
from neolink.graph.graph import Graph
from neolink.graph.id_sets import among, distinct
from neolink.graph.keys import ENDS, WHOLE_NUMBER, column, exact_keys
from neolink.graph.links import Events, Links

_ROLES = (*ENDS, "type", "time", "weight", "cost")
_SAMPLED_TIMES = 32


def columns_by_role(schema: EdgeSchema, table: pd.DataFrame) -> dict[str, Any]:
    """A table's columns are named as when the graph was built, or after their roles."""
    return {
        role: name
        for role in _ROLES
        for name in (role, schema.columns.get(role))
        if name is not None and name in table.columns
    }


def meets_rel_where(schema: EdgeSchema, table: pd.DataFrame) -> np.ndarray:
    """For each row. All do in a table that lacks the condition's columns, such as bare pairs."""
    if condition := schema.rel_where:

        def is_used(name: Any) -> bool:
            return name is not None and bool(re.search(rf"\b{re.escape(str(name))}\b", condition))

        found = columns_by_role(schema, table)
        own_names = {name: schema.columns.get(role) for role, name in found.items()}
        table = table.rename(columns={name: own for name, own in own_names.items() if is_used(own)})
        if any(map(is_used, table)):
            return evaluate_condition(table, "rel_where", condition).to_numpy()
    return np.ones(len(table), bool)


class NewEvents(NamedTuple):
    """A source that the graph lacks is a stranger. Those have the numbers up to -1."""

    sources: np.ndarray  # int32, ascending: those that were asked about
    strangers: pd.Index  # their keys, or (label, key) where the table has labels
    links: Events
    context: Mapping[str, Context]
    left_out: Mapping[str, int]  # rows, by cause


class _TypeEnds(NamedTuple):
    """What the events of one type of context join."""

    from_sources: bool
    side: str | None  # the end of a link that its targets are at, if any are nodes
    things: pd.Index
    numbers: np.ndarray  # of the `things`, and then -1


class EventReader:
    """What it needs of the whole graph it finds once, on first use."""

    def __init__(self, graph: Graph):
        self._graph = graph
        self._ends: dict[str, _TypeEnds] = {}
        self._indexes: dict[str | None, EventIndex] = {}

    def read(self, table: pd.DataFrame, sources: Any = None) -> NewEvents:
        """`sources` are keys of the graph or of the table; by default, the table's sources."""
        check_frame("events", table)
        found = columns_by_role(self._graph.schema, table)
        if not len(table):
            table, found = pd.DataFrame(columns=ENDS), {}
        source_keys, target_keys = (self._keys(table, found.get(end, end)) for end in ENDS)
        source_labels, target_labels = (self._labels(table, end) for end in ENDS)
        source = self._find(source_keys, "source", source_labels)
        target, usable = np.full(len(table), -1, np.int32), np.ones(len(table), bool)
        by_type, to_node = self._rows_by_type(table, found), np.ones(len(table), bool)
        for name, rows in by_type.items():
            labels = None if target_labels is None else target_labels[rows]
            target[rows] = self._targets(name, target_keys[rows], labels)
            if name is not None and name != REJECTED:
                ends = self._ends_of(name)
                usable[rows], to_node[rows] = ends.from_sources, ends.side is not None
        sources = None if sources is None else listed(sources)
        unknown = target < 0
        # A member's row may lead to a stranger who gets a list: a new friend, or someone followed.
        received = unknown & to_node & (source >= 0) & (not self._graph.bipartite)
        if received.any():
            named = [key[-1] if isinstance(key, tuple) else key for key in sources or ()]
            received &= target_keys.isin([*source_keys[source < 0], *named])
            unknown &= ~received
        strangers = _number_strangers(
            (source, usable & (source < 0), source_keys, source_labels),
            (target, received, target_keys, target_labels),
        )
        faults = {
            "rows of a type that no source makes": ~usable,
            "rows with an unknown target": usable & unknown,
            "self-loops": usable & ~unknown & (source == target),
        }
        kept = usable & ~unknown & (source != target)
        events = Events(source, target, **self._details(table, found, by_type[None]))
        taken = {name: events.take(rows[kept[rows]]) for name, rows in by_type.items()}
        context = {
            name: Context(each.source, each.target, each.time)
            for name, each in taken.items()
            if name is not None
        }
        asked = source[usable] if sources is None else self._asked(sources, strangers)
        left_out = {cause: count for cause, rows in faults.items() if (count := int(rows.sum()))}
        return NewEvents(
            distinct(asked).astype(np.int32), strangers, taken[None], context, left_out
        )

    def with_earlier(self, new: NewEvents, types: set[str]) -> NewEvents:
        """With the graph's own events of the sources: their links, and those of these types."""
        graph, context, members = self._graph, dict(new.context), new.sources[new.sources >= 0]
        if not len(members):
            return new

        def earlier(name: str | None, events: Any) -> Any:
            if name not in self._indexes:
                self._indexes[name] = EventIndex(events.source, events.target)
            return events.take(self._indexes[name].of(members))

        for name in types & graph.context.keys():
            if len((old := earlier(name, graph.context[name])).source):
                context[name] = _joined(old, context[name], False) if name in context else old
        old = earlier(None, graph.links.events._replace(group=None))
        return new._replace(links=_joined(old, new.links, not graph.directed), context=context)

    def _keys(self, table: pd.DataFrame, name: Any) -> pd.Index:
        keys = exact_keys(column(table, name))
        if keys.dtype == object and not all(map(pd.api.types.is_hashable, keys)):
            raise InputError(f"A cell of the events' column {name!r} must hold a single key.")
        if keys.hasnans:
            raise InputError(f"{keys.isna().sum():,} events have no key in the column {name!r}.")
        return keys

    def _labels(self, table: pd.DataFrame, end: str) -> np.ndarray | None:
        """Only where an end has several labels to choose from."""
        if len(self._graph.keys.kinds) <= 1 + self._graph.bipartite:
            return None
        name = f"{end}_label"
        return column(table, name).to_numpy(object, na_value="") if name in table else None

    def _find(self, keys: pd.Index, end: str, labels: np.ndarray | None) -> np.ndarray:
        """Node numbers at that end of a link, or -1."""
        known = self._graph.keys
        if labels is None:
            nodes = known.find(keys, end)
        else:
            nodes = known.find(keys, end, labels)
            nodes[labels == ""] = known.find(keys[labels == ""], end)
            if self._graph.bipartite:
                nodes[(nodes < known.n_users) != (end == "source")] = -1
        if all(keys.dtype == each.dtype for each in known.kinds.values()) or (nodes >= 0).all():
            return nodes
        # Taken for a stranger, a member would lose its blocks.
        whole = [key for key in keys[nodes < 0].tolist() if WHOLE_NUMBER.fullmatch(str(key))]
        respelt = [int(key.split(".")[0]) if isinstance(key, str) else str(key) for key in whole]
        if respelt and (meant := known.find(respelt, end) >= 0).any():
            raise InputError(
                f"The events have the {end} {whole[meant.argmax()]!r}, which the graph spells "
                f"{respelt[meant.argmax()]!r}. Give the keys the graph's type."
            )
        return nodes

    def _rows_by_type(
        self, table: pd.DataFrame, found: dict[str, Any]
    ) -> dict[str | None, np.ndarray]:
        """The links are under None."""
        schema, context = self._graph.schema, self._graph.context
        is_link, by_type = np.ones(len(table), bool), dict[str | None, np.ndarray]()
        if "type" in found:
            types = column(table, found["type"])
            typed = np.flatnonzero(types.notna().to_numpy())
            codes, names = type_codes(types if len(typed) == len(types) else types.iloc[typed])
            if schema.rel or context.keys() - {REJECTED}:  # Or else, the graph ignored types too.
                given = [name for name in names if name != REJECTED]
                check_names("type", given, {*schema.rel, *context} - {REJECTED})
            for code, name in enumerate(names):
                if name == REJECTED or (name in context and name not in schema.rel):
                    by_type[name] = typed[codes == code]
                    is_link[by_type[name]] = False
        links = np.flatnonzero(is_link)
        if schema.rel_where and len(links):
            met = meets_rel_where(schema, table.iloc[links])
            by_type[REJECTED] = distinct(by_type.get(REJECTED, links[:0]), links[~met])
            links = links[met]
        return {None: links} | {name: rows for name, rows in by_type.items() if len(rows)}

    def _targets(self, type: str | None, keys: pd.Index, labels: np.ndarray | None) -> np.ndarray:
        if type is None or type == REJECTED:
            return self._find(keys, "target", labels)
        _, side, things, numbers = self._ends_of(type)
        target = numbers[things.get_indexer(keys)] if len(things) else numbers.repeat(len(keys))
        if side and (rest := target < 0).any():
            target[rest] = self._find(keys[rest], side, None if labels is None else labels[rest])
        return target

    def _ends_of(self, type: str) -> _TypeEnds:
        if type not in self._ends:
            graph, n = self._graph, self._graph.n_nodes
            source, target, _ = graph.context[type]
            numbers, nodes = distinct(target[target >= n]), target[target < n]
            things = exact_keys(graph.things[numbers - n])
            once = ~things.duplicated()
            side = ENDS[int(2 * np.sum(nodes >= graph.links.n_users) >= len(nodes))]
            self._ends[type] = _TypeEnds(
                not len(source) or bool(source.min() < (graph.links.n_users or n)),
                side if len(nodes) or not len(target) else None,
                things[once],
                np.r_[numbers[once], -1],
            )
        return self._ends[type]

    def _details(
        self, table: pd.DataFrame, found: dict[str, Any], links: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For each row, those of time, weight and cost that the graph's links have."""
        details = {}
        for role, usual in self._usual.items():
            values = np.full(len(table), np.nan)
            if role in found and role == "time":
                values[:] = edge_values.of_context(
                    column(table, found[role]), self._some_times, "the events"
                )
            elif role in found:
                values[links] = edge_values.with_gaps(role, column(table, found[role]).iloc[links])
            details[role] = np.where(np.isnan(values), usual, values)
        return details

    @cached_property
    def _usual(self) -> dict[str, float]:
        """What fills a gap. No time means now, after everything else."""
        events = self._graph.links.events
        usual = {} if events.time is None else {"time": np.inf}
        for role in ("weight", "cost"):
            if (values := getattr(events, role)) is not None:
                usual[role] = float(np.median(values)) if len(values) else 1
        return usual

    @cached_property
    def _some_times(self) -> Links:
        """Enough of the links to tell the unit of their times."""
        links = self._graph.links
        order = np.argsort(np.zeros(0) if links.events.time is None else links.events.time)
        places = np.linspace(0, len(order) - 1, min(len(order), _SAMPLED_TIMES)).astype(int)
        return links.keep(order[places])

    def _asked(self, given: list[Any], strangers: pd.Index) -> np.ndarray:
        keys = self._graph.keys
        nodes = keys.find(given)
        unknown = [given[place] for place in np.flatnonzero(nodes < 0)]
        number = {key: place - len(strangers) for place, key in enumerate(strangers)}
        if strangers.nlevels > 1:
            number |= {key: place for (_, key), place in number.items()}
        plain = [
            key[-1] if isinstance(key, tuple) and key not in number else key for key in unknown
        ]
        keys.rows([key for key in plain if key not in number])  # It refuses any that are left.
        nodes[nodes < 0] = [number[key] for key in plain]
        return nodes


def _number_strangers(
    *ends: tuple[np.ndarray, np.ndarray, pd.Index, np.ndarray | None],
) -> pd.Index:
    """Each end has numbers, the rows in which to replace those, keys and labels. Gives the
    strangers' keys in their order."""
    ends = tuple(end for end in ends if end[1].any()) or ends[:1]
    parts = [keys[rows] for _, rows, keys, _ in ends]
    given = parts[0] if len(parts) == 1 else exact_keys([key for part in parts for key in part])
    if any(labels is not None for *_, labels in ends):
        named = [[""] * rows.sum() if each is None else each[rows] for _, rows, _, each in ends]
        given = pd.MultiIndex.from_arrays([np.concatenate(named), given])
    codes, strangers = given.factorize(sort=True)
    for (numbers, rows, *_), own in zip(ends, np.split(codes, [len(parts[0])]), strict=False):
        numbers[rows] = own - len(strangers)
    return strangers


def _joined(old: Any, new: Any, undirected: bool) -> Any:
    """Two `Events`, or two `Context`s, end to end. Only the old may lack their times.

    The last clicks may reach back into the graph, so a row with an old pair and time is dropped.
    """
    if old.time is not None and (then := among(old.time, np.sort(new.time))).any():
        fields = (each[then].tolist() for each in (old.source, old.target, old.time))
        known = set(zip(*fields, strict=True))
        ends = np.sort(new[:2], axis=0) if undirected else np.array(new[:2])
        rows = zip(*ends.tolist(), new.time.tolist(), strict=True)
        new = new.take(np.array([row not in known for row in rows], bool))
    columns = [
        None
        if later is None
        else np.concatenate([np.full(len(old.source), np.nan) if first is None else first, later])
        for first, later in zip(old, new, strict=True)
    ]
    return new._make(columns)
