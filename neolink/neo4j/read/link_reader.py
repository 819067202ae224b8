"""A selection's links as node numbers: relationships, groups around a middle node, or a query."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from neolink.checks import check_names, check_size
from neolink.errors import InputError
from neolink.graph.context import REJECTED, REJECTED_CAUSE
from neolink.graph.edge_types import type_codes
from neolink.graph.id_sets import among, as_ids, distinct, joined_ids
from neolink.graph.links import pair_ids, split_pair_ids
from neolink.neo4j.errors import ServerMemoryError
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Chunk, Scanner, joined, returned
from neolink.neo4j.read.node_reader import Nodes, property_names
from neolink.neo4j.read.selection_checks import unknown_property
from neolink.neo4j.read.user_cypher_checks import explain_query
from neolink.neo4j.selection import arrow, as_subquery, group_links, has_one_side, is_small_group
from neolink.neo4j.value_conversion import objects, time_expression

Advance = Callable[[float], None]
_MOST_COLLECTED = 1_000_000  # values of the user's query that the server is asked to hold


@dataclass
class Edges:
    source: np.ndarray
    target: np.ndarray
    details: dict[str, pd.Series]  # weight, cost, time and group, as `Graph.from_rows` takes them
    dropped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for `Graph.notes`
    others: dict[str, "Edges"] = field(default_factory=dict)  # the rows that are no links, by type

    def take(self, rows: np.ndarray) -> "Edges":
        details = {role: values[rows] for role, values in self.details.items()}
        return replace(self, source=self.source[rows], target=self.target[rows], details=details)


def read_edges(scanner: Scanner, nodes: Nodes, advance: Advance) -> Edges:
    definition = nodes.definition
    named = definition.options(["weight", "cost", "time"])  # and the properties that hold them
    if definition.cypher:
        return _from_query(scanner, nodes, named)
    if definition.via:
        edges = _from_groups(scanner, nodes, named)
        holders = f"MATCH (n:{quote(definition.via)})"
    else:
        edges = _from_relationships(scanner, nodes, named, advance)
        holders = f"MATCH ()-[n:{any_of(definition.rel)}]->()"
    for role, name in named.items():
        if len(edges.source) and edges.details[role].isna().all():
            what = f"{definition.via or 'relationship'} property"
            check_names(what, name, property_names(scanner, holders))
    return (
        _without_rejected(scanner, edges, definition.rel_where) if definition.rel_where else edges
    )


def _without_rejected(scanner: Scanner, edges: Edges, condition: str) -> Edges:
    met = edges.details.pop("met").to_numpy(float)
    if len(met) and not (met == 1).any():
        raise unknown_property(scanner, "r", condition) or InputError(
            f"None of the {len(met):,} edges meets rel_where={' '.join(condition.split())!r}."
        )
    links, rejected = edges.take(met == 1), edges.take(met != 1)
    links.others = {REJECTED: rejected}
    links.dropped = {**edges.dropped, REJECTED_CAUSE: len(rejected.source)}
    if unknown := np.isnan(met).sum():
        links.notes += (
            f"rel_where is null for {unknown:,} edges, as when they lack a property, so they fail "
            "it. To keep them as links, use coalesce().",
        )
    return links


def relationships(
    scanner: Scanner, nodes: Nodes, columns: Mapping[str, str]
) -> Iterator[tuple[np.ndarray, np.ndarray, Chunk]]:
    """Chunks of relationships from selected nodes, with their ends' numbers.

    The target is -1 where the relationship leads out of the selection, or fails `rel_where`.
    """
    definition = nodes.definition
    wanted = {"source": "id(a)", "target": "id(b)", **columns}
    way, test = arrow(definition), definition.rel_where
    for chunk in scanner.expand(nodes.sources, definition.rel, way, wanted, test=test):
        source, target = nodes.numbers(chunk.pop("source")), nodes.numbers(chunk.pop("target"))
        target[target < nodes.keys.n_users] = -1
        if test:
            target[np.array(chunk.pop("met"), float) != 1] = -1
        yield source, target, chunk


def neighbors(
    scanner: Scanner, nodes: Nodes, ids: np.ndarray, types: Iterable[str], way: str
) -> tuple[np.ndarray, np.ndarray]:
    """For each relationship from one of `ids`: that node's number, and the other end's id."""
    starts, ends = [np.zeros(0, np.int32)], []
    for chunk in scanner.expand(ids, types, way, {"a": "id(a)", "b": "id(b)"}):
        starts.append(nodes.numbers(chunk["a"]))
        ends.append(as_ids(chunk["b"]))
    return np.concatenate(starts), joined_ids(ends)


def _detail_columns(named: Mapping[str, str], holder: str) -> dict[str, str]:
    columns = {role: holder + quote(name) for role, name in named.items()}
    if "time" in columns:
        columns["time"] = time_expression(columns["time"])
    return columns


def _gather(
    chunks: Iterable[tuple[np.ndarray, np.ndarray, Chunk]], named: Mapping[str, str]
) -> Edges:
    """Join the chunks, each turned into arrays as it comes, without rows that have a loose end."""
    sources, targets = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
    parts: dict[str, list[pd.Series]] = {role: [] for role in named}
    outside = 0
    for source, target, chunk in chunks:
        inside = (source >= 0) & (target >= 0)
        outside += int((~inside).sum())
        sources.append(source[inside])
        targets.append(target[inside])
        for role in named if inside.any() else ():
            parts[role].append(pd.Series(chunk[role])[inside])
    details = {
        role: pd.concat(parts[role] or [pd.Series()], ignore_index=True).rename(name)
        for role, name in named.items()
    }
    dropped = {"links out of the selection": outside}
    return Edges(np.concatenate(sources), np.concatenate(targets), details, dropped)


def _from_relationships(
    scanner: Scanner, nodes: Nodes, named: Mapping[str, str], advance: Advance
) -> Edges:
    definition, n_users, starts = nodes.definition, nodes.keys.n_users, nodes.sources
    if definition.target_label:  # An item may have a user's label too, and links that are left out.
        items = nodes.ids[n_users:]
        starts = distinct(starts, items[among(items, scanner.ids(definition.label))])
    columns = {"source": "id(a)", "target": "id(b)", **_detail_columns(named, "r.")}
    share = len(nodes.sources) / max(len(starts) * len(definition.rel), 1)
    way, unused, test = arrow(definition), set(definition.rel), definition.rel_where
    named = {**named, "met": "rel_where"} if test else named

    def rows(name: str) -> Iterator[tuple[np.ndarray, np.ndarray, Chunk]]:
        for chunk in scanner.expand(
            starts, [name], way, columns, advance=lambda count: advance(count * share), test=test
        ):
            a, b = as_ids(chunk.pop("source")), as_ids(chunk.pop("target"))
            source, target = nodes.numbers(a), nodes.numbers(b)
            if definition.target_label:
                # A relationship between two starts comes from both. Keep the user's, or the first.
                once = (source <= target) | ~among(b, starts)
                target[(source >= n_users) | (target < n_users)] = -1
                if not once.all():
                    source, target = source[once], target[once]
                    chunk = {role: list(compress(chunk[role], once)) for role in named}
            if (target >= 0).any():
                unused.discard(name)
            yield source, target, chunk

    edges = _gather(chain.from_iterable(map(rows, definition.rel)), named)
    if len(edges.source):
        others = definition.target_label or definition.label
        edges.notes = _note_unused(scanner, nodes, "rel", unused, definition.label, others)
    return edges


def _note_unused(
    scanner: Scanner,
    nodes: Nodes,
    option: str,
    types: Iterable[str],
    labels: Sequence[str],
    others: Sequence[str],
) -> tuple[str, ...]:
    """A named type that gave no link is an error, unless it joins these labels outside `where`:
    a small tenant may just have none yet."""
    notes = []
    for name in sorted(types):
        anywhere = (
            f"MATCH (:{any_of(labels)})-[:{quote(name)}]-(:{any_of(others)}) RETURN 1 LIMIT 1"
        )
        if not (nodes.definition.where and scanner.read(anywhere)):
            raise InputError(
                f"The type {name!r} gives no link: it joins no {' or '.join(labels)} node to a "
                f"{' or '.join(others)} node. Leave it out of {option}, or check the labels."
            )
        notes.append(f"The type {name!r} gives no link among the selected nodes.")
    return tuple(notes)


def _from_query(scanner: Scanner, nodes: Nodes, named: Mapping[str, str]) -> Edges:
    offered = explain_query(scanner, nodes.definition)[0]
    check_names("column of the cypher", named.values(), offered)
    implied = {"time", "cost", "weight"} - set(named) - set(named.values())
    if {"weight", "cost"} & set(named):
        implied -= {"weight", "cost"}
    named = {**{role: role for role in sorted(implied) if role in offered}, **named}
    columns = {"source": "source", "target": "target", **_detail_columns(named, "")}
    labels = [f"{end}_label" for end in ("source", "target")]
    columns |= {label: label for label in labels if label in offered}

    def numbers(chunk: Chunk, end: str) -> np.ndarray:
        keys = objects(chunk[end])
        if len(keys) and not isinstance(keys[0], int | float | str):
            raise InputError(
                f"The cypher must return a key as {end}, like n.{nodes.definition.key}."
            )
        return nodes.find(keys, end, chunk.get(f"{end}_label"))

    if "type" in offered and nodes.definition.rel:
        columns["type"], named = "toStringOrNull(type)", {**named, "type": "type"}
    chunks = _query_chunks(scanner, as_subquery(nodes.definition), columns)
    edges = _gather(((numbers(c, "source"), numbers(c, "target"), c) for c in chunks), named)
    return _by_type(edges, nodes.definition.rel) if "type" in named else edges


def _by_type(edges: Edges, rel: Sequence[str]) -> Edges:
    """The rows of `rel` as links. A column that holds none of those is not about their types."""
    types = edges.details.pop("type")
    if not (is_link := types.isin(rel).to_numpy()).any():
        return edges
    codes, names = type_codes(types)
    others = {name: edges.take(codes == at) for at, name in enumerate(names) if name not in rel}
    return replace(edges.take(is_link), others=others)


def _query_chunks(scanner: Scanner, subquery: str, columns: Mapping[str, str]) -> list[Chunk]:
    """A query cannot be cut into batches from outside: collect it if it is small, else stream."""
    most = _MOST_COLLECTED // len(columns)
    try:
        record = scanner.read(f"{subquery} WITH * LIMIT {most} RETURN {returned(columns)}")[0]
        if len(record[0]) < most:
            return [dict(zip(columns, record, strict=True))]
    except ServerMemoryError:
        pass
    return scanner.stream(subquery, columns)


class _Members(NamedTuple):
    """One side of the middle nodes: each distinct membership, sorted by group and node."""

    group: np.ndarray
    node: np.ndarray
    passes: np.ndarray  # whether one of its relationships meets `rel_where`
    fails: np.ndarray  # and whether one does not
    unused: set[str]  # the types that gave none


def _from_groups(scanner: Scanner, nodes: Nodes, named: Mapping[str, str]) -> Edges:
    definition = nodes.definition
    middles = pd.Index(scanner.ids([definition.via or ""]))

    def members(ids: np.ndarray, types: Sequence[str], test: str | None) -> _Members:
        unused, passed, failed = set(types), [], []
        for name in types:
            for chunk in scanner.expand(ids, [name], "-", {"a": "id(a)", "b": "id(b)"}, test=test):
                group = middles.get_indexer(as_ids(chunk["b"]))
                pairs = pair_ids(group, nodes.numbers(chunk["a"]))
                met = np.array(chunk["met"], float) == 1 if test else np.ones(len(group), bool)
                passed.append(pairs[(group >= 0) & met])
                failed.append(pairs[(group >= 0) & ~met])
                if (group >= 0).any():
                    unused.discard(name)
        pairs = distinct(*passed, *failed)
        passes, fails = (among(pairs, distinct(*each)) for each in (passed, failed))
        return _Members(*split_pair_ids(pairs), passes, fails, unused)

    one_type, test = definition.target_rel in ((), definition.rel), definition.rel_where
    first = members(nodes.sources, definition.rel, test if one_type else None)
    one_sided = has_one_side(definition)
    targets = np.sort(nodes.ids[nodes.keys.n_users :])
    second = first if one_sided else members(targets, definition.target_rel, test)
    group, other_group = first.group, second.group
    sizes, other_sizes = (np.bincount(g, minlength=len(middles)) for g in (group, other_group))
    groups = pd.DataFrame({"members": sizes, "others": other_sizes})
    links = np.asarray(groups.eval(group_links(definition, "members", "others")))
    small = np.asarray(groups.eval(is_small_group(definition, "members", "others")))
    too_large = ~small & (links > 0)
    check_size(len(nodes), int(links[~too_large].sum()))

    # Each member meets a run of `second`: the rest of its own group, or the whole other side.
    ends = np.cumsum(other_sizes)[group]
    firsts = np.arange(len(group)) + 1 if one_sided else ends - other_sizes[group]
    met = np.where(too_large[group], 0, ends - firsts)
    places = np.arange(met.sum()) + np.repeat(firsts - (np.cumsum(met) - met), met)
    own = np.repeat(np.arange(len(group)), met)
    if one_sided and definition.directed:
        own, places = np.r_[own, places], np.r_[places, own]
    if test:  # An order may both buy and return a product, which is then a row of each kind.
        linked = np.flatnonzero(first.passes[own] & second.passes[places])
        rows = np.r_[linked, np.flatnonzero(first.fails[own] | second.fails[places])]
        own, places = own[rows], places[rows]
    source, target, group = first.node[own], second.node[places], group[own]

    there, details = _group_details(scanner, middles.to_numpy()[group], named)
    dropped = {"groups past max_group": int(too_large.sum())}
    details["group"] = pd.Series(group[there])
    if test:
        details["met"] = pd.Series(np.flatnonzero(there) < len(linked))
    edges = Edges(source[there], target[there], details, dropped)
    unused, other_unused = first.unused, second.unused
    items = definition.target_label or definition.label
    if one_type:  # Each type need serve only one of the sides.
        sides = [("rel", unused & other_unused, [*definition.key_of])]
    else:
        sides = [("rel", unused, [*definition.label]), ("target_rel", other_unused, [*items])]
    for side in sides if len(edges.source) else ():
        edges.notes += _note_unused(scanner, nodes, *side, [definition.via or ""])
    return edges


def _group_details(
    scanner: Scanner, middle_ids: np.ndarray, named: Mapping[str, str]
) -> tuple[np.ndarray, dict[str, pd.Series]]:
    """Whether each of these middle nodes is still there, and the values of those that are."""
    if not named:
        return np.ones(len(middle_ids), bool), {}
    columns = {"id": "id(n)", **_detail_columns(named, "n.")}
    found = joined(scanner.look_up(distinct(middle_ids), columns), columns)
    place = pd.Index(as_ids(found["id"])).get_indexer(middle_ids)
    rows = place[place >= 0]
    return place >= 0, {
        role: pd.Series(found[role], name=name).take(rows) for role, name in named.items()
    }
