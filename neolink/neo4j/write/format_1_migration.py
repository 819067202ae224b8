"""Marking the values of a job whose node is in format 1.

That format has no proof beside the values: only their ids, the job's labels and types, and one
byte of each node's key. A value is taken over where all of these agree, and else is left. Where
ids have been reused, or the nodes are not on record, a node must also be known to be the job's.
"""

import base64
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from neolink.graph.id_sets import among, as_ids, distinct, without
from neolink.neo4j.job_node import JobNode
from neolink.neo4j.parameters import literal
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.write import mark_hints
from neolink.neo4j.write.marked_values import ForeignValues, MarkedEntities
from neolink.neo4j.write.ownership_marks import StoredValues

_OLD_FIELDS = ("node_keys", "node_marks", "relationship_types")


def is_due(job_node: JobNode) -> bool:
    return any(field in job_node.fields for field in _OLD_FIELDS)


def take_over(
    old: JobNode,
    others: Sequence[JobNode],
    marked: Mapping[str, MarkedEntities],
    selected: Callable[[str], np.ndarray] | None,
) -> dict[str, Any]:
    """Returns the fields that it changed. `selected` gives the ids in the old selection, if this
    run has the same. The old fields go last, so after an interruption the next run carries on."""
    scanner, writer, mark = marked["node"].scanner, marked["node"].writer, marked["node"].mark
    changes: dict[str, Any] = {"mark": mark}
    writer.set_job_fields(old.name, changes)
    known = cache(partial(_known_nodes, scanner, old, selected))
    nodes = _same_nodes(scanner, old, known)
    for kind, entities in marked.items():
        if not (names := old.names(kind)):
            continue
        ids = mark_hints.hinted(old, kind)
        if ids is not None:
            ends = nodes if kind == "node" or _has_all_nodes(old) else known()
            sure = nodes if kind == "node" else _same_relationships(scanner, old, ids, ends)
        elif selected and mark_hints.is_copied(old, kind):
            ids = sure = np.sort(selected(kind))  # In format 1, all of these were the job's.
        else:
            writer.counts.notes.append(
                f"{' or '.join(map(repr, names))} was left on the {kind}s: the job's node no "
                "longer says where an earlier neolink wrote it. Remove it if it is the job's."
            )
            continue
        sure = without(sure, mark_hints.of_other_jobs(others, kind, names))
        recurring = mark_hints.texts(old, f"recurring_{kind}_properties")
        sure = _with_numbers(scanner, kind, sure, recurring)
        changes[f"{kind}_ids"] = mark_hints.packed(old, _mark(entities, names, ids, sure))
    changes |= dict.fromkeys(_OLD_FIELDS)
    writer.set_job_fields(old.name, changes)
    return changes


def _mark(
    entities: MarkedEntities, names: Sequence[str], ids: np.ndarray, sure: np.ndarray
) -> np.ndarray:
    """Mark the values on the `sure` ids, and report the others. Returns the ids to keep."""
    left, kept = ForeignValues(entities.kind), []

    def unmarked() -> Iterator[StoredValues]:
        for held in entities.look_up(ids, names):
            ours = among(held.ids, sure)
            kept.append(held.ids[ours | held.marks.present])
            for name in names:
                left.add(name, held.ids[held.foreign(name) & ~ours])
            yield held[ours & np.any([held.foreign(name) for name in names], axis=0)]

    entities.adopt(unmarked())
    left.report(
        entities.writer, "was left on {}, where it may not be the job's. If it is, remove it."
    )
    return distinct(*kept)


def _with_numbers(scanner: Scanner, kind: str, ids: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Measures and pair scores are numbers, so what has another value there is not the job's."""
    if not names:
        return ids
    numeric = " AND ".join(f"n.{quote(name)} IS :: INTEGER | FLOAT" for name in names)
    return scanner.ids_meeting(ids, numeric, kind)


def _known_nodes(
    scanner: Scanner, old: JobNode, selected: Callable[[str], np.ndarray] | None
) -> np.ndarray:
    """Those in the selection, as far as that can be told, and the ends of the job's suggestions."""
    labels, types = mark_hints.texts(old, "labels"), mark_hints.texts(old, "suggested_types")
    if not labels:
        return distinct()
    labelled = scanner.ids(labels)
    if "where" not in old.identity():
        return labelled
    known = [selected("node")] if selected else []
    if types:
        listed = f"EXISTS {{ (n)-[:{any_of(types)} {{job: {literal(old.name)}}}]-() }}"
        known.append(scanner.ids_meeting(labelled, listed))
    return distinct(*known)


def _has_all_nodes(old: JobNode) -> bool:
    """Only a job that wrote on all of its nodes has them all on record."""
    on_record = mark_hints.hinted(old, "node")
    return on_record is not None and len(on_record) >= max(old.number("nodes"), 1)


def _same_nodes(scanner: Scanner, old: JobNode, known: Callable[[], np.ndarray]) -> np.ndarray:
    """The ids on record whose nodes have one of the labels, and a key with the byte on record."""
    ids, labels = mark_hints.hinted(old, "node"), mark_hints.texts(old, "labels")
    try:
        key_bytes = np.frombuffer(base64.b64decode(old.fields.get("node_marks", "")), np.uint8)
    except (TypeError, ValueError):
        return distinct()
    if ids is None or len(ids) != len(key_bytes) or not labels:
        return distinct()
    same, seen = [], []
    for key in mark_hints.texts(old, "node_keys"):
        columns = {"id": "id(n)", "key": f"n.{quote(key)}"}
        condition = f"n:{any_of(labels)} AND {columns['key']} IS NOT NULL"
        for chunk in scanner.look_up(ids, columns, condition):
            found = as_ids(chunk["id"])
            now = [zlib.crc32(str(value).encode()) & 0xFF for value in chunk["key"]]
            same.append(found[key_bytes[np.searchsorted(ids, found)] == now])
            seen.append(found)
    alike = distinct(*same)
    # Where some keys differ, ids have been reused, and one in 256 of those has the same byte.
    return alike[among(alike, known())] if len(alike) < len(distinct(*seen)) else alike


def _same_relationships(
    scanner: Scanner, old: JobNode, ids: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """The ids whose relationships have one of the types, and join nodes that were the job's."""
    if not (types := mark_hints.texts(old, "relationship_types")):
        return distinct()
    columns = {"id": "id(n)", "a": "id(startNode(n))", "b": "id(endNode(n))"}
    same = []
    for chunk in scanner.look_up(ids, columns, f"n:{any_of(types)}", "relationship"):
        found, a, b = (as_ids(chunk[column]) for column in columns)
        same.append(found[among(a, nodes) & among(b, nodes)])
    return distinct(*same)
