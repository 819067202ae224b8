"""Values on the selected nodes and relationships: compare, then write what differs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.graph.id_sets import as_ids, joined_ids
from neolink.graph.links import pair_ids
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Chunk
from neolink.neo4j.read.link_reader import relationships
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.selection import arrow
from neolink.neo4j.value_conversion import differs, parameter
from neolink.neo4j.write.batch_writer import EACH_ROW, Change
from neolink.neo4j.write.checked_tables import Located
from neolink.neo4j.write.marked_values import ForeignValues
from neolink.neo4j.write.ownership import Ownership
from neolink.neo4j.write.ownership_marks import Marks, StoredValues, name_tag


class Found(NamedTuple):
    """Stored entities, each with its row in the table or -1, and the values that it holds."""

    rows: np.ndarray
    ends: np.ndarray  # node numbers: one column for a node, two for a relationship
    old: Chunk


class Step(NamedTuple):
    """Entities that get the same names."""

    outcome: str
    names: list[str]
    ids: np.ndarray
    rows: np.ndarray
    ends: np.ndarray
    marks: Marks


class Comparison(NamedTuple):
    """Each has a row for each name, and a column for each stored entity."""

    foreign: np.ndarray  # It holds a value that is not the job's.
    had: np.ndarray  # It holds a value of the job's.
    wanted: np.ndarray  # The table has a value for it.
    changed: np.ndarray


def value_columns(holder: str, names: Iterable[str]) -> dict[str, str]:
    return {f"value{place}": f"{holder}.{quote(name)}" for place, name in enumerate(names)}


def assignments(holder: str, names: Iterable[str]) -> str:
    return ", ".join(
        f"{holder}.{quote(name)} = $value{place}[i]" for place, name in enumerate(names)
    )


def value_parameters(columns: Iterable[np.ndarray], rows: Any) -> dict[str, list[Any]]:
    return {f"value{place}": parameter(column[rows]) for place, column in enumerate(columns)}


def write_node_values(owner: Ownership, nodes: Nodes, table: Located) -> np.ndarray:
    """Returns the ids of the selected nodes."""
    numbers = table.source
    row_of = np.full(len(nodes), -1)
    row_of[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    columns = StoredValues.columns("n", owner.mark, table.values)

    def found() -> Iterator[Found]:
        for chunk in owner.scanner.look_up(np.sort(nodes.ids[row_of >= 0]), columns):
            number = nodes.numbers(chunk["id"])
            yield Found(row_of[number], number[:, None], chunk)

    match = f"MATCH (n) WHERE id(n) = $n[i] WITH n, i SKIP 0 WHERE {nodes.guard('n')}"

    def identify(ids: np.ndarray, ends: np.ndarray) -> dict[str, Any]:
        return nodes.identify("n", ends[:, 0])

    _write(owner, "node", table, found(), match, identify)
    return nodes.ids


def write_relationship_values(
    owner: Ownership, nodes: Nodes, table: Located, directed: bool
) -> np.ndarray:
    """Every stored copy of a link gets its row's values. Returns the selected ids."""
    source, target = table.source, table.target
    known = np.flatnonzero((source >= 0) & (target >= 0))
    pairs = pd.Index(pair_ids(source[known], target[known]))
    row_of = np.append(known, -1)
    selected = []

    def found() -> Iterator[Found]:
        columns = StoredValues.columns("r", owner.mark, table.values)
        for a, b, chunk in relationships(owner.scanner, nodes, columns):
            ids = as_ids(chunk["id"])
            place = np.where(b >= 0, pairs.get_indexer(pair_ids(a, b)), -1)
            if not directed and (loose := (place < 0) & (b >= 0)).any():
                place[loose] = pairs.get_indexer(pair_ids(b[loose], a[loose]))
            selected.append(ids[b >= 0])
            yield Found(row_of[place], np.column_stack([a, b]), chunk)

    def identify(ids: np.ndarray, ends: np.ndarray) -> dict[str, Any]:
        given = nodes.identify("a", ends[:, 0]) | nodes.identify("b", ends[:, 1])
        return {"n": ids.tolist()} | {name: v for name, v in given.items() if name not in "ab"}

    definition = nodes.definition
    match = (
        f"MATCH (a)-[n]{arrow(definition)}(b) WHERE id(n) = $n[i] WITH a, n, b, i SKIP 0 "
        f"WHERE n:{any_of(definition.rel)} AND {nodes.guard('a')} AND {nodes.guard('b')}"
    )
    _write(owner, "relationship", table, found(), match, identify)
    return joined_ids(selected)


def _write(
    owner: Ownership,
    kind: str,
    table: Located,
    entities: Iterable[Found],
    match: str,
    identify: Callable[[np.ndarray, np.ndarray], dict[str, Any]],
) -> None:
    owner.take_over()
    writer, marked, part, names = owner.writer, owner.marked[kind], f"{kind}s", list(table.values)
    used, left = np.zeros(len(table), bool), ForeignValues(kind)
    claimed, steps = [], []
    for rows, ends, old in entities:
        at = np.flatnonzero(rows >= 0)
        held, rows, ends = marked.held(old, names)[at], rows[at], ends[at]
        foreign, had, wanted, changed = _compare(held, table.values, rows)
        for name, blocked in zip(names, foreign & wanted, strict=True):
            left.add(name, held.ids[blocked])
        # An entity is skipped only if others' values leave the job nothing there.
        ours = ~(foreign & wanted).any(0) | (had | wanted & ~foreign).any(0)
        used[rows[ours]] = True
        differing, had_values = np.any(changed, axis=0), np.any(had, axis=0)
        claimed.append(held.ids[ours | differing])
        writer.count(part, "unchanged", (ours & ~differing).sum())
        for outcome, chosen in (("created", ~had_values), ("updated", had_values)):
            for at in _alike(foreign, chosen & differing):
                written = [
                    name for name, where in zip(names, changed, strict=True) if where[at].any()
                ]
                steps.append(
                    Step(outcome, written, held.ids[at], rows[at], ends[at], held.marks[at])
                )
    writer.count(part, "skipped", (~used).sum())
    owner.claim(kind, names, joined_ids(claimed), left)
    left.report(
        writer,
        "was not written on {}, where the application or another job has a value of that name.",
    )

    def change(step: Step) -> Change:
        mark = f"n.{quote(owner.mark)}"
        # A value may have appeared since the comparison.
        free = " AND ".join(
            f"(n.{quote(name)} IS NULL OR {mark} CONTAINS '{name_tag(name)}')"
            for name in step.names
        )
        settings = f"{assignments('n', step.names)}, {mark} = $mark[i]"
        statement = f"{EACH_ROW} {match} {marked.lock} WHERE {free} SET {settings} RETURN count(*)"

        def parameters(span: slice) -> dict[str, Any]:
            values = {name: table.values[name][step.rows[span]] for name in step.names}
            given = value_parameters(values.values(), slice(None))
            marks = step.marks[span].texts(values)
            return identify(step.ids[span], step.ends[span]) | given | {"mark": marks}

        return Change(part, step.outcome, statement, np.arange(len(step.ids)), parameters)

    for step in steps:
        writer.apply(change(step))


def _compare(held: StoredValues, values: Mapping[str, np.ndarray], rows: np.ndarray) -> Comparison:
    result = Comparison(*np.zeros((4, len(values), len(rows)), bool))
    for (name, column), foreign, had, wanted, changed in zip(values.items(), *result, strict=True):
        new, named = column[rows], held.marks.name(name)
        foreign[:], wanted[:] = held.foreign(name), pd.notna(new)
        had[:] = held.has(name) & named
        same = np.flatnonzero(had & wanted)
        same = same[~differs(held.values[name][same], new[same])]
        changed[:] = (named | wanted) & ~foreign
        changed[same] = ~held.marks[same].vouch(name, new[same])
    return result


def _alike(foreign: np.ndarray, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """The chosen places, in groups that have foreign values under the same names."""
    while chosen.any():
        alike = chosen & (foreign == foreign[:, [chosen.argmax()]]).all(0)
        yield np.flatnonzero(alike)
        chosen = chosen & ~alike
