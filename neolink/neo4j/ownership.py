"""Which properties on which nodes and relationships are a job's, and removing them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neolink.ids import among, as_ids, distinct, joined_ids, without
from neolink.jobs.definition import JOB_LABEL
from neolink.neo4j import catalog, scan
from neolink.neo4j.errors import ConflictError
from neolink.neo4j.names import any_of, quote
from neolink.neo4j.nodes import selected_ids
from neolink.neo4j.record import FORMAT, Record, marks_of, own_and_others
from neolink.neo4j.scan import Scanner
from neolink.neo4j.selection import Selection
from neolink.neo4j.writer import EACH_ROW, Change, Writer

KINDS = ("node", "relationship")
_SEEK = {"node": scan.NODE, "relationship": scan.RELATIONSHIP}


@dataclass
class Ownership:
    """A job claims names and ids on its node before it writes there, and lets go of them after
    it has removed the values. So wherever a run stops, the next knows what to repair."""

    scanner: Scanner
    selection: Selection
    writer: Writer

    def __post_init__(self) -> None:
        self.record, self.others = own_and_others(self.scanner.connection, self.selection.name)
        self.record.check_format()
        self._redefined = True
        self._checked: set[tuple[str, str]] = set()

    def note(self, **fields: Any) -> None:
        """Put fields on the job's node, along with the selection. None removes one."""
        known = self.record.fields
        fields = {"format": FORMAT, **fields}
        if changes := {name: value for name, value in fields.items() if known.get(name) != value}:
            if not self.writer.dry_run:
                statement = f"MATCH (j:{JOB_LABEL} {{name: $name}}) SET j += $changes"
                params = {"name": self.selection.name, "changes": changes}
                self.writer.commit(lambda transaction: transaction.run(statement, params).consume())
            known.update(changes)

    def check_free(self, kind: str, names: Iterable[str]) -> None:
        """Refuse names that hold somebody else's values somewhere in the selection."""
        names = [name for name in names if (kind, name) not in self._checked]
        new = [name for name in names if name not in self.record.names(kind)]
        if new:
            self._refuse_holders(kind, new, self._selected(kind, new))
        old, held = [name for name in names if name not in new], self.record.ids(kind)
        if old and self._redefined and held is not None:
            self._refuse_holders(kind, old, without(self._selected(kind, old), held))
        self._checked.update((kind, name) for name in names)

    def taken(self, kind: str, names: Sequence[str]) -> np.ndarray:
        """Ids whose values, if they have any, are still another job's: they moved over from its
        selection, and it has not run since."""
        held, rivals = self.record.ids(kind), self._rival_ids(kind, names)
        return rivals if held is None else without(rivals, held)

    def claim(
        self, kind: str, names: Sequence[str], ids: np.ndarray, marks: pd.Series | None = None
    ) -> None:
        """`marks` are those of the selected nodes, by id."""
        new = [name for name in names if name not in self.record.names(kind)]
        if new:  # Another new job may have started since this one was checked.
            self.others = own_and_others(self.scanner.connection, self.selection.name)[1]
            for other in self.others:
                if set(other.fields.get("labels", ())) & set(self.selection.key_of):
                    self._refuse_overlap(other, kind, new, ids)
        held = self.record.ids(kind)
        ids = distinct(ids) if held is None else distinct(ids, held)
        self._note_claim(kind, [*self.record.names(kind), *new], ids, marks)

    def release(
        self, kind: str, dropped: Sequence[str], selected: np.ndarray | None = None
    ) -> None:
        """Remove the `dropped` names everywhere, and all names from what left the selection."""
        names = self.record.names(kind)
        if not names:
            return
        selected = np.sort(self._selected(kind) if selected is None else selected)
        held = self.record.ids(kind)
        if held is None:
            held = without(selected, self._rival_ids(kind, names))
        stays = among(held, selected)
        # An id that a rival holds too was deleted, and has been reused for something of its own.
        left = without(held[~stays], self._rival_ids(kind, names))
        self._strip(kind, names, self._not_reused(kind, left))
        if dropped:
            self._strip(kind, dropped, held[stays])
        kept = [name for name in names if name not in dropped]
        self._note_claim(kind, kept, held[stays] if kept else held[:0])

    def _note_claim(
        self, kind: str, names: list[str], ids: np.ndarray, marks: pd.Series | None = None
    ) -> None:
        record, selection = self.record, self.selection
        fields = {f"{kind}_properties": names, f"{kind}_ids": record.packed_ids(ids)}
        if kind == "node":
            fields["node_marks"] = record.packed_marks(ids, marks)
            field, used = "node_keys", set(filter(None, selection.key_of.values()))
        else:
            field, used = "relationship_types", set(selection.rel)
        self.note(**fields, **{field: sorted(used.union(record.fields.get(field, ())))})

    def _not_reused(self, kind: str, ids: np.ndarray) -> np.ndarray:
        """Those ids that still stand for what the job wrote on. After a delete, an id may go to
        something whose property of the same name is the user's."""
        if kind == "relationship":
            typed = f"n:{any_of(self.record.fields['relationship_types'])}"
            chunks = self.scanner.look_up(ids, {"id": "id(n)"}, typed, scan.RELATIONSHIP)
            return joined_ids(as_ids(chunk["id"]) for chunk in chunks)
        marks, same = self.record.marks(), []
        for key in self.record.fields["node_keys"]:
            columns = {"id": "id(n)", "key": f"n.{quote(key)}"}
            for chunk in self.scanner.look_up(ids, columns, _has_any("n", [key])):
                found = as_ids(chunk["id"])
                same.append(found[marks.loc[found].to_numpy() == marks_of(chunk["key"])])
        return distinct(*same)

    def _strip(self, kind: str, names: Sequence[str], ids: np.ndarray) -> None:
        holders = self._holders(kind, names, ids)
        removals = ", ".join(f"n.{quote(name)}" for name in names)
        statement = (
            f"{EACH_ROW} WITH $id[i] AS neolink_id {_SEEK[kind]} REMOVE {removals} RETURN count(*)"
        )
        groups = np.arange(len(holders))
        self.writer.apply(
            Change(f"{kind}s", "removed", statement, groups, lambda s: {"id": holders[s].tolist()})
        )

    def _holders(self, kind: str, names: Sequence[str], ids: np.ndarray) -> np.ndarray:
        chunks = self.scanner.look_up(ids, {"id": "id(n)"}, _has_any("n", names), _SEEK[kind])
        return joined_ids(as_ids(chunk["id"]) for chunk in chunks)

    def _selected(self, kind: str, having: Sequence[str] = ()) -> np.ndarray:
        """The ids in the selection; with `having`, of those that have one of these properties."""
        selection = self.selection
        if having and not set(having) & set(catalog.names_in_use(self.scanner, "propertyKeys")):
            return joined_ids([])
        nodes = selected_ids(self.scanner, selection)
        if kind == "node":
            return self._holders(kind, having, nodes) if having else nodes
        if not selection.stores_links:
            return joined_ids([])
        columns, condition = {"r": "id(r)", "b": "id(b)"}, _has_any("r", having) or "true"
        chunks = self.scanner.expand(nodes, selection.rel, "->", columns, condition)
        found = [(as_ids(chunk["r"]), as_ids(chunk["b"])) for chunk in chunks]
        ids, ends = (joined_ids(pair[side] for pair in found) for side in (0, 1))
        return ids[among(ends, nodes)]

    def _rival_ids(self, kind: str, names: Sequence[str]) -> np.ndarray:
        held = (other.ids(kind) for other in self.others if set(names) & set(other.names(kind)))
        return distinct(*(ids for ids in held if ids is not None))

    def _refuse_holders(self, kind: str, names: Sequence[str], holders: np.ndarray) -> None:
        if not len(holders):
            return
        for other in self.others:
            self._refuse_overlap(other, kind, names, holders)
        name = next((n for n in names if len(self._holders(kind, [n], holders[:1]))), names[0])
        raise ConflictError(
            f"Some of the selected {kind}s already have a property {name!r} that this job did not "
            "write. Choose another --prefix (prefix= in Python), or remove that property."
        )

    def _refuse_overlap(
        self, other: Record, kind: str, names: Sequence[str], ids: np.ndarray
    ) -> None:
        shared = [name for name in names if name in other.names(kind)]
        if shared and (theirs := other.ids(kind)) is not None and among(ids, theirs).any():
            raise ConflictError(
                f"The job {other.name!r} already writes {shared[0]!r} on some of these {kind}s. "
                "Give this one another --prefix (prefix= in Python), or clean the other."
            )


def _has_any(holder: str, names: Sequence[str]) -> str:
    tests = " OR ".join(f"{holder}.{quote(name)} IS NOT NULL" for name in names)
    return f"({tests})" if tests else ""
