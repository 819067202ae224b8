"""An edge table into Neo4j. What is already there is not added again."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_frame
from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.keys import ENDS
from neolink.graph.links import pair_ids
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import QueryError, ReadOnlyError
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.link_reader import relationships
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.value_conversion import differs, objects, parameter
from neolink.neo4j.write.batch_writer import EACH_ROW, Change, Writer
from neolink.neo4j.write.checked_tables import Table
from neolink.neo4j.write.stored_suggestions import creation
from neolink.neo4j.write.stored_values import assignments, value_columns, value_parameters
from neolink.neo4j.write.write_counts import WriteCounts
from neolink.runtime import progress

_BATCH_ROWS = 5000


def load(
    connection: Connection,
    definition: Definition,
    edges: pd.DataFrame,
    attributes: pd.DataFrame | None,
    dry_run: bool,
    show_progress: bool,
) -> WriteCounts:
    definition = _whole_labels(definition)
    table = Table.of_pairs(edges, "edges", "")
    # A graph checks the keys, and gives every node once with its attributes.
    graph = Graph.from_edges(
        edges[list(ENDS)],
        nodes=_by_side(attributes, definition),
        bipartite=len(definition.key_of) > 1,
    )
    scanner = Scanner(connection)
    before = Nodes.read(scanner, definition)
    sides = {}
    for label, (side, keys) in zip(definition.key_of, graph.keys.kinds.items(), strict=True):
        _check_keys(keys, before.keys.kinds[label], label)
        rows = graph.nodes.xs(side) if graph.bipartite else graph.nodes
        rows = rows.drop(columns=definition.key_of[label], errors="ignore")
        sides[label] = Table.of_nodes(rows.set_axis(keys), "")
    del graph

    writer = Writer(connection, None, dry_run)
    total = len(table) + sum(map(len, sides.values()))
    with writer.reporting(), progress.bar("Loading", total, show_progress) as writer.advance:
        missing = np.flatnonzero(~_already_stored(scanner, before, table))
        for label, side_table in sides.items():
            _load_nodes(writer, scanner, before, label, side_table)
        writer.count("relationships", "unchanged", len(table) - len(missing))
        writer.batch_rows = _BATCH_ROWS
        nodes = before if dry_run else Nodes.read(scanner, definition, strict=False)
        _create_edges(writer, nodes, table, missing)
    return writer.counts


def _whole_labels(definition: Definition) -> Definition:
    definition.require_key("Loading")
    several = any(len(names) > 1 for names in (definition.label, definition.target_label))
    if several or len(definition.rel) != 1 or not definition.stores_links:
        raise InputError("Loading takes one label, one rel and perhaps one target_label.")
    options = ("label", "rel", "key", "target_label", "target_key", "suggested_type")
    return Definition(**{option: getattr(definition, option) for option in options})


def _by_side(attributes: Any, definition: Definition) -> Any:
    """A table by (label, key) may use the labels in Neo4j, or a file's "source" and "target"."""
    if attributes is None or check_frame("nodes", attributes).index.nlevels == 1:
        return attributes
    return attributes.rename(index=dict(zip(definition.key_of, ENDS, strict=False)), level=0)


def _check_keys(keys: pd.Index, held: pd.Index, label: str) -> None:
    if not len(keys):
        raise InputError("There is nothing to load: the table has no rows.")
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


def _already_stored(scanner: Scanner, nodes: Nodes, table: Table) -> np.ndarray:
    """For each row, whether it has a relationship of its own with the same ends and values."""
    pairs, held = [], {name: [] for name in table.values}  # type: ignore[var-annotated]
    for source, target, chunk in relationships(scanner, nodes, value_columns("r", table.values)):
        pairs.append(pair_ids(source[target >= 0], target[target >= 0]))
        for parts, values in zip(held.values(), chunk.values(), strict=True):
            parts.append(_comparable(objects(values)[target >= 0]))
    if not pairs:
        return np.zeros(len(table), bool)
    source, target = table.ends(nodes)
    codes = pd.factorize(np.concatenate([pair_ids(source, target), *pairs]))[0]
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


def _create_edges(writer: Writer, nodes: Nodes, table: Table, rows: np.ndarray) -> None:
    source, target = table.ends(nodes)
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

    statement = creation(nodes, list(nodes.definition.rel), assignments("r", table.values))
    groups = np.arange(len(rows))
    writer.apply(Change("relationships", "created", statement, groups, parameters, adds=1))
