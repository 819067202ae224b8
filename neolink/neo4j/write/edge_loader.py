"""An edge table into Neo4j. What is already there is not added again."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.checks import check_frame, check_names
from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.edge_types import THING, TypedEdges, leading_types, type_codes
from neolink.graph.id_sets import distinct
from neolink.graph.keys import ENDS, column, distinct_keys, exact_keys, find_sides
from neolink.graph.links import pair_ids
from neolink.jobs.definition.job_options import Definition
from neolink.jobs.definition.option_kinds import check_name
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import QueryError, ReadOnlyError
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.value_conversion import differs, objects, parameter
from neolink.neo4j.write.batch_writer import EACH_ROW, Change, Writer
from neolink.neo4j.write.checked_tables import Table
from neolink.neo4j.write.stored_suggestions import creation
from neolink.neo4j.write.stored_values import assignments, value_columns, value_parameters
from neolink.neo4j.write.write_counts import WriteCounts
from neolink.runtime import progress

THING_LABEL = "NeolinkThing"  # of the ends that are no nodes of the graph, such as categories
UNNAMED = "*"  # A selection needs a `rel`, which rows that have their own types can do without.
_BATCH_ROWS = 5000


class _Rows(NamedTuple):
    """Rows that become relationships of one type."""

    type: str
    labels: tuple[str, ...]  # of the sources, and of the targets
    table: Table

    def ends(self, nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
        """The node numbers of each row's pair, or -1."""
        source, target = (
            nodes.keys.find(self.table.frame[end], labels=np.full(len(self.table), label, object))
            for end, label in zip(ENDS, self.labels, strict=True)
        )
        return source, target


def load(
    connection: Connection,
    definition: Definition,
    edges: pd.DataFrame,
    attributes: pd.DataFrame | None,
    type: str | None,
    dry_run: bool,
    show_progress: bool,
) -> WriteCounts:
    definition = _whole_labels(definition, typed=type is not None)
    attributes = _by_side(attributes, definition)
    scanner = Scanner(connection)
    before = Nodes.read(scanner, definition)
    notes: tuple[str, ...] = ()
    if type is None:
        labels = (*definition.label, *(definition.target_label or definition.label))
        parts = [_Rows(definition.rel[0], labels, Table.of_pairs(edges, "edges", ""))]
        sides = _node_tables(definition, edges, attributes)
    else:
        parts, sides, notes = _by_type(before, edges, attributes, type)
    if not any(map(len, sides.values())):
        raise InputError("There is nothing to load: the table has no rows.")
    if THING_LABEL in sides:
        definition = replace(definition, label=(*definition.label, THING_LABEL))
        before = Nodes.read(scanner, definition)
    tables = {label: Table.of_nodes(rows, "") for label, rows in sides.items() if len(rows)}
    for label, table in tables.items():
        _check_keys(table.frame.index, before.keys.kinds[label], label)

    writer = Writer(connection, None, dry_run)
    writer.counts.notes += notes
    total = len(edges) + sum(map(len, tables.values()))
    with writer.reporting(), progress.bar("Loading", total, show_progress) as writer.advance:
        missing = [np.flatnonzero(~_already_stored(scanner, before, part)) for part in parts]
        for label, table in tables.items():
            _load_nodes(writer, scanner, before, label, table)
        writer.count("relationships", "unchanged", len(edges) - sum(map(len, missing)))
        writer.batch_rows = _BATCH_ROWS
        nodes = before if dry_run else Nodes.read(scanner, definition, strict=False)
        for part, rows in zip(parts, missing, strict=True):
            _create_edges(writer, nodes, part, rows)
    return writer.counts


def _node_tables(
    definition: Definition, edges: pd.DataFrame, attributes: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """By label. A graph checks the keys, and gives every node once with its attributes."""
    graph = Graph.from_edges(
        edges[list(ENDS)], nodes=attributes, bipartite=len(definition.key_of) > 1
    )
    tables, start = {}, 0
    for label, keys in zip(definition.key_of, graph.keys.kinds.values(), strict=True):
        rows = graph.nodes.iloc[start : start + len(keys)].set_axis(keys)
        tables[label] = rows.drop(columns=definition.key_of[label], errors="ignore")
        start += len(keys)
    return tables


def _by_type(
    stored: Nodes, edges: pd.DataFrame, attributes: pd.DataFrame | None, type: str
) -> tuple[list[_Rows], dict[str, pd.DataFrame], tuple[str, ...]]:
    """The rows of each type, the nodes by label, and notes."""
    definition = stored.definition
    codes, names = type_codes(column(check_frame("edges", edges), type))
    if definition.suggested_type in map(check_name, names):
        raise InputError(
            f"{definition.suggested_type!r} is the type of the suggestions. Leave its rows out."
        )
    typed = _typed_edges(stored, edges, attributes, type, names)
    items = definition.target_label or definition.label
    label_of = {"source": definition.label[0], "target": items[0], THING: THING_LABEL}
    parts = []
    for code, name in enumerate(names):
        rows, sides = edges[codes == code].drop(columns=type), typed.sides.get(name, ENDS)
        # Things of several kinds share a label, so their keys are all text.
        as_text = [end for end, side in zip(ENDS, sides, strict=True) if side == THING]
        rows = rows.assign(**{end: exact_keys(rows[end]).astype(str) for end in as_text})
        labels = tuple(label_of[side] for side in sides)
        parts.append(_Rows(name, labels, Table.of_pairs(rows, "edges", "")))

    keys = typed.node_keys()
    if attributes is not None and definition.target_label and attributes.index.nlevels == 1:
        labelled = find_sides(attributes.index, keys, "Index nodes by (label, key).")
        attributes = attributes.set_index([labelled, attributes.index])
    tables = _node_tables(definition, edges[:0], attributes)
    for side, its_keys in keys.items():
        table = tables[label_of[side]].astype(object)  # So that integers stay whole beside gaps.
        every = np.r_[table.index.astype(object), its_keys.astype(object)]
        tables[label_of[side]] = table.reindex(distinct_keys(every, "nodes"))
    notes = typed.notes()
    if len(things := typed.thing_keys()):
        tables[THING_LABEL] = pd.DataFrame(index=things.astype(str).unique())
        notes += (f"The {len(things):,} things get the label {THING_LABEL}.",)
    return parts, tables, notes


def _typed_edges(
    stored: Nodes, edges: pd.DataFrame, attributes: pd.DataFrame | None, type: str, names: list[str]
) -> TypedEdges:
    """An end is a user, an item or a thing as in `Graph.from_edges`. Stored nodes help to tell."""
    definition = stored.definition
    rel = [name for name in definition.rel if name != UNNAMED]
    if names and not len(stored):
        check_names("type", rel, names)
    known = _by_side(pd.DataFrame(index=stored.keys.index), definition).index
    if attributes is not None and attributes.index.nlevels == known.nlevels:
        known = known.append(attributes.index)
    leading = leading_types(edges[type], rel)
    typed = TypedEdges.of(edges, type, leading, bool(definition.target_label), known)
    if not rel and typed.notes():
        raise InputError(
            "The types do not all join the same kinds of node. Name one that joins "
            f"{' to '.join(definition.key_of)} nodes with --rel."
        )
    return typed


def _whole_labels(definition: Definition, typed: bool) -> Definition:
    definition.require_key("Loading")
    several = any(len(names) > 1 for names in (definition.label, definition.target_label))
    if several or not (typed or len(definition.rel) == 1) or not definition.stores_links:
        raise InputError("Loading takes one label, one rel and perhaps one target_label.")
    options = ("label", "rel", "key", "target_label", "target_key", "suggested_type")
    return Definition(**{option: getattr(definition, option) for option in options})


def _by_side(attributes: Any, definition: Definition) -> Any:
    """A table by (label, key) may use the labels in Neo4j, or a file's "source" and "target"."""
    if attributes is None or check_frame("nodes", attributes).index.nlevels == 1:
        return attributes
    return attributes.rename(index=dict(zip(definition.key_of, ENDS, strict=False)), level=0)


def _check_keys(keys: pd.Index, held: pd.Index, label: str) -> None:
    for example in keys[[0, -1]].tolist():
        if not isinstance(example, str | int | float) or (
            isinstance(example, int) and not -(2**63) <= example < 2**63
        ):
            raise InputError(f"A key must be text or a 64-bit number, not {example!r}.")
        stored = held[:1].tolist()[0] if len(held) else example
        if isinstance(example, str) != isinstance(stored, str):
            raise InputError(
                f"The {label} nodes have keys like {stored!r}, but these are of another type, "
                f"like {example!r}. Convert them, or load under another label."
            )


def _load_nodes(writer: Writer, scanner: Scanner, before: Nodes, label: str, table: Table) -> None:
    key, keys = quote(before.definition.key_of[label]), table.frame.index
    if not (writer.dry_run or len(before.keys.kinds[label])):
        # Only on a new label: on the user's nodes it would restrict their application.
        constraint = (
            f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{quote(label)}) REQUIRE n.{key} IS UNIQUE"
        )
        with contextlib.suppress(QueryError, ReadOnlyError):  # An index is there, or no right.
            writer.connection.write(constraint)
    numbers = before.keys.find(keys, labels=np.full(len(keys), label, object))
    new, known = np.flatnonzero(numbers < 0), np.flatnonzero(numbers >= 0)
    changed = np.zeros(len(known), bool)
    for name, held in before.properties(scanner, list(table.values), as_stored=True).items():
        given = table.values[name][known]
        changed |= differs(held[numbers[known]], given) & pd.notna(given)
    writer.count("nodes", "unchanged", (~changed).sum())
    updated = known[changed]

    def maps(rows: np.ndarray) -> list[dict[str, Any]]:
        columns = {name: parameter(values[rows]) for name, values in table.values.items()}
        return [
            {name: values[row] for name, values in columns.items() if values[row] is not None}
            for row in range(len(rows))
        ]

    writer.batch_rows = max(min(writer.batch_rows, 100_000 // (len(table.values) + 1)), 1)
    create = f"{EACH_ROW} CREATE (n:{quote(label)} {{{key}: $key[i]}})"
    update = f"{EACH_ROW} MATCH (n) WHERE id(n) = $n[i] WITH n, i SKIP 0 WHERE {before.guard('n')}"
    setting = "SET n += $values[i] RETURN count(*)"

    def of_new(span: slice) -> dict[str, Any]:
        return {"key": keys[new[span]].tolist(), "values": maps(new[span])}

    def of_updated(span: slice) -> dict[str, Any]:
        return before.identify("n", numbers[updated[span]]) | {"values": maps(updated[span])}

    writer.apply(
        Change("nodes", "created", f"{create} {setting}", new, of_new),
        Change("nodes", "updated", f"{update} {setting}", updated, of_updated),
    )


def _already_stored(scanner: Scanner, nodes: Nodes, part: _Rows) -> np.ndarray:
    """For each row, whether it has a relationship of its own with the same ends and values."""
    table, ends = part.table, part.ends(nodes)
    # A link between a user and an item may be stored either way.
    way = "-" if part.labels[0] != part.labels[1] and THING_LABEL not in part.labels else "->"
    starts = np.sort(nodes.ids[distinct(ends[0][ends[0] >= 0])])
    columns = {"a": "id(a)", "b": "id(b)", **value_columns("r", table.values)}
    pairs, held = [], {name: [] for name in table.values}  # type: ignore[var-annotated]
    for chunk in scanner.expand(starts, [part.type], way, columns):
        source, target = nodes.numbers(chunk.pop("a")), nodes.numbers(chunk.pop("b"))
        pairs.append(pair_ids(source[target >= 0], target[target >= 0]))
        for parts, values in zip(held.values(), chunk.values(), strict=True):
            parts.append(_comparable(objects(values)[target >= 0]))
    if not pairs:
        return np.zeros(len(table), bool)
    codes = pd.factorize(np.concatenate([pair_ids(*ends), *pairs]))[0]
    for name, parts in held.items():
        values = pd.concat([_comparable(table.values[name]), *parts], ignore_index=True)
        codes = pd.factorize(pair_ids(codes, pd.factorize(values)[0] + 1))[0]
    given, stored = codes[: len(table)], codes[len(table) :]
    occurrence = pd.Series(given).groupby(given, sort=False).cumcount().to_numpy()
    return occurrence < np.bincount(stored, minlength=len(codes))[given]


def _comparable(values: np.ndarray) -> pd.Series:
    """Values that hash alike if Neo4j stores them alike."""
    if values.dtype != object:
        return pd.Series(values)
    if set(map(type, values)) in ({int}, {float}, {str}):
        return pd.Series(values).infer_objects()
    return pd.Series(objects(list(map(_hashable, values))), dtype=object)


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return value.to_native() if hasattr(value, "to_native") else value


def _create_edges(writer: Writer, nodes: Nodes, part: _Rows, rows: np.ndarray) -> None:
    table, (source, target) = part.table, part.ends(nodes)
    if not writer.dry_run:  # In a dry run, the new nodes are not there to be found.
        found = (source[rows] >= 0) & (target[rows] >= 0)
        writer.count("relationships", "skipped", (~found).sum())
        rows = rows[found]
    # A node's relationships then lie together in the store, which makes every later read faster.
    rows = rows[np.argsort(source[rows], kind="stable")]

    def parameters(span: slice) -> Mapping[str, Any]:
        at = rows[span]
        ends = nodes.identify("a", source[at]) | nodes.identify("b", target[at])
        return ends | value_parameters(table.values.values(), at)

    statement = creation(nodes, [part.type], assignments("r", table.values))
    groups = np.arange(len(rows))
    writer.apply(Change("relationships", "created", statement, groups, parameters, adds=1))
