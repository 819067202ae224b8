"""Marking the values of a job whose node is in format 1.

That format has no proof beside the values: only their ids, the job's labels and types, and one
byte of each node's key. A value is taken over where all of these agree, and else is left.
"""

import base64
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from neolink.ids import among, as_ids, distinct, joined_ids, without
from neolink.jobs.definition import JOB_LABEL
from neolink.neo4j import hints
from neolink.neo4j.marked import Left, Marked
from neolink.neo4j.marks import Held
from neolink.neo4j.names import any_of, quote
from neolink.neo4j.record import Record
from neolink.neo4j.scan import RELATIONSHIP, Scanner
from neolink.neo4j.writer import Writer

_OLD_FIELDS = ("node_keys", "node_marks", "relationship_types")


def is_due(record: Record) -> bool:
    return any(field in record.fields for field in _OLD_FIELDS)


def take_over(
    old: Record,
    others: Sequence[Record],
    marked: Mapping[str, Marked],
    selected: Callable[[str], np.ndarray] | None,
) -> dict[str, Any]:
    """Returns the fields that it changed. `selected` gives the ids in the old selection, if this
    run has the same. The old fields go last, so after an interruption the next run carries on."""
    scanner, writer, mark = marked["node"].scanner, marked["node"].writer, marked["node"].mark
    changes: dict[str, Any] = {"mark": mark}
    _store(writer, old, changes)
    nodes = _same_nodes(scanner, old)
    for kind, things in marked.items():
        if not (names := old.names(kind)):
            continue
        ids = hints.hinted(old, kind)
        if ids is not None:
            sure = nodes if kind == "node" else _same_relationships(scanner, old, ids, nodes)
        elif selected and hints.is_copied(old, kind):
            ids = sure = np.sort(selected(kind))  # In format 1, all of these were the job's.
        else:
            writer.counts.notes.append(
                f"{' or '.join(map(repr, names))} was left on the {kind}s: the job's node no "
                "longer says where an earlier neolink wrote it. Remove it if it is the job's."
            )
            continue
        sure = without(sure, hints.of_rivals(others, kind, names))
        changes[f"{kind}_ids"] = hints.packed(old, _mark(things, names, ids, sure))
    changes |= dict.fromkeys(_OLD_FIELDS)
    _store(writer, old, changes)
    return changes


def _mark(things: Marked, names: Sequence[str], ids: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """Mark the values on the `sure` ids, and report the others. Returns the ids to keep."""
    left, kept = Left(things.kind), []

    def unmarked() -> Iterator[Held]:
        for held in things.look_up(ids, names):
            ours = among(held.ids, sure)
            kept.append(held.ids[ours | held.marks.present])
            for name in names:
                left.add(name, held.ids[held.foreign(name) & ~ours])
            yield held[ours & np.any([held.foreign(name) for name in names], axis=0)]

    things.adopt(unmarked())
    left.report(
        things.writer, "was left on {}, where it may not be the job's. If it is, remove it."
    )
    return distinct(*kept)


def _same_nodes(scanner: Scanner, old: Record) -> np.ndarray:
    """The ids on record whose nodes have one of the labels, and a key with the byte on record."""
    ids, labels = hints.hinted(old, "node"), hints.texts(old, "labels")
    try:
        key_bytes = np.frombuffer(base64.b64decode(old.fields.get("node_marks", "")), np.uint8)
    except (TypeError, ValueError):
        return distinct()
    if ids is None or len(ids) != len(key_bytes) or not labels:
        return distinct()
    same = []
    for key in hints.texts(old, "node_keys"):
        columns = {"id": "id(n)", "key": f"n.{quote(key)}"}
        condition = f"n:{any_of(labels)} AND {columns['key']} IS NOT NULL"
        for chunk in scanner.look_up(ids, columns, condition):
            found = as_ids(chunk["id"])
            now = [zlib.crc32(str(value).encode()) & 0xFF for value in chunk["key"]]
            same.append(found[key_bytes[np.searchsorted(ids, found)] == now])
    return distinct(*same)


def _same_relationships(
    scanner: Scanner, old: Record, ids: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """The ids whose relationships have one of the types, and join nodes that were the job's."""
    labels, types = hints.texts(old, "labels"), hints.texts(old, "relationship_types")
    if not (labels and types):
        return distinct()
    # Only a job that wrote on all of its nodes has them all on record.
    on_record, size = hints.hinted(old, "node"), old.fields.get("nodes")
    if on_record is None or not isinstance(size, int) or len(on_record) < size:
        nodes = scanner.ids(labels)
    columns = {"id": "id(n)", "a": "id(startNode(n))", "b": "id(endNode(n))"}
    same = []
    for chunk in scanner.look_up(ids, columns, f"n:{any_of(types)}", RELATIONSHIP):
        found, a, b = (as_ids(chunk[column]) for column in columns)
        same.append(found[among(a, nodes) & among(b, nodes)])
    return np.sort(joined_ids(same))


def _store(writer: Writer, old: Record, changes: Mapping[str, Any]) -> None:
    """Unlike `Ownership.note`, this keeps the old labels, which a second attempt needs."""
    if not writer.dry_run:
        statement = f"MATCH (j:{JOB_LABEL} {{name: $name}}) SET j += $changes"
        params = {"name": old.name, "changes": dict(changes)}
        writer.commit(lambda transaction: transaction.run(statement, params).consume())
