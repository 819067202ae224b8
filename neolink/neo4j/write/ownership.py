"""Which properties on which nodes and relationships are a job's, and letting go of them."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from neolink.errors import InputError
from neolink.graph.id_sets import among, as_ids, distinct, joined_ids
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.errors import ConflictError
from neolink.neo4j.job_node import FORMAT, own_and_others
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.node_reader import selected_ids
from neolink.neo4j.read.selection_checks import names_in_use
from neolink.neo4j.write import format_1_migration, mark_hints
from neolink.neo4j.write.batch_writer import Writer
from neolink.neo4j.write.marked_values import ForeignValues, MarkedEntities, has_any
from neolink.neo4j.write.ownership_marks import is_mark, mark_name

KINDS = ("node", "relationship")
# Each kind of list, by its name among the counts, and the field that names its properties.
LISTS = {"suggestions": "suggestion_properties", "similar": "similar_properties"}
_NAME_LISTS = (*(f"{kind}_properties" for kind in KINDS), *LISTS.values(), "suggested_types")


class Ownership:
    """A value is the job's if the mark beside it says so. The job's node only says where to look:
    names and ids go there before the values are written, and leave after they are removed. So
    wherever a run stops, the next knows what to repair."""

    def __init__(self, scanner: Scanner, definition: Definition, writer: Writer):
        self.scanner, self.definition, self.writer = scanner, definition, writer
        self.job_node, self.others = own_and_others(scanner.connection, definition.name)
        self.job_node.check_format()
        for field in _NAME_LISTS:  # Damage is refused now, and not part way through a write.
            self.job_node.names_in(field)
        self._redefined = self.job_node.exists and not self.job_node.selects_as(definition)
        self._labels = mark_hints.texts(self.job_node, "labels")
        self._checked: set[tuple[str, str]] = set()
        is_format_1 = format_1_migration.is_due(self.job_node)
        self._format_1 = deepcopy(self.job_node) if is_format_1 else None
        self.mark = self._find_mark()
        self.marked = {kind: MarkedEntities(scanner, writer, kind, self.mark) for kind in KINDS}

    def note(self, **fields: Any) -> None:
        """Put fields on the job's node. None removes one."""
        self.take_over()
        known = self.job_node.fields
        fields = {"format": FORMAT, **fields}
        if changes := {name: value for name, value in fields.items() if known.get(name) != value}:
            self.writer.set_job_fields(self.definition.name, changes)
            known.update(changes)

    def take_over(self) -> None:
        """Mark the values of a format-1 job. This precedes any other change to it."""
        if self._format_1:
            selected = None if self._redefined else self._selected
            self.job_node.fields |= format_1_migration.take_over(
                self._format_1, self.others, self.marked, selected
            )
            self._format_1 = None

    def check_free(self, kind: str, names: Iterable[str]) -> None:
        """Refuse new names that hold somebody else's values somewhere in the selection, and a new
        selection that reaches into another job's."""
        names = [name for name in names if (kind, name) not in self._checked]
        for name in filter(is_mark, names):
            raise InputError(
                f"The name {name!r} is of the kind that marks a job's values. Rename it."
            )
        new = [name for name in names if name not in self.job_node.names(kind)]
        foreign = self._foreign(kind, names if self._redefined else new)
        self._refuse_other_jobs(foreign, names)
        for name in (name for name in new if name in foreign.ids):
            raise ConflictError(
                f"Some of the selected {kind}s already have a property {name!r} that this job did "
                "not write. Choose another --prefix (prefix= in Python), or remove that property."
            )
        self._checked.update((kind, name) for name in names)

    def claim(
        self, kind: str, names: Sequence[str], ids: np.ndarray, foreign: ForeignValues
    ) -> None:
        """Put on record where these names are about to be written, and where they cannot be."""
        new = [name for name in names if name not in self.job_node.names(kind)]
        if new and foreign.ids:  # Another new job may have written since this one was checked.
            self.others = own_and_others(self.scanner.connection, self.definition.name)[1]
            self._refuse_other_jobs(foreign, new)
        ids = distinct(ids, self._hinted(kind))
        self._note_claim(kind, [*self.job_node.names(kind), *new], ids)

    def release(
        self, kind: str, dropped: Sequence[str], selected: np.ndarray | None = None
    ) -> None:
        """Remove the `dropped` names everywhere, and all names from what is not `selected`."""
        self.take_over()
        if not (names := self.job_node.names(kind)):
            return
        marked, held = self.marked[kind], self._hinted(kind)
        kept = [name for name in names if name not in dropped]
        if dropped and self._labels:
            # Merging two nodes moves values to ids that are not on record.
            held = distinct(held, marked.search(self._labels))
        if selected is not None:
            stays = among(held, np.sort(selected))
            marked.strip(held[~stays], names, whole=True)
            held = held[stays]
        if dropped:
            marked.strip(held, dropped, whole=not kept)
        self._note_claim(kind, kept, held if kept else held[:0])

    def _note_claim(self, kind: str, names: list[str], ids: np.ndarray) -> None:
        claim = {f"{kind}_properties": names, f"{kind}_ids": mark_hints.packed(self.job_node, ids)}
        self.note(mark=self.mark, **claim)

    def _hinted(self, kind: str) -> np.ndarray:
        ids = mark_hints.hinted(self.job_node, kind)
        return self.marked[kind].search() if ids is None else ids

    def _find_mark(self) -> str:
        """A job keeps its first mark, whatever its prefix becomes."""
        ending, known = mark_name(self.definition.name), self.job_node.fields.get("mark")
        if isinstance(known, str) and known.endswith(ending):
            return known
        if not self._format_1 and any(map(self.job_node.names, KINDS)):  # The field was damaged.
            for name in names_in_use(self.scanner, "propertyKeys"):
                searches = (
                    MarkedEntities(self.scanner, self.writer, k, name).search() for k in KINDS
                )
                if name.endswith(ending) and any(map(len, searches)):
                    return name
        return mark_name(self.definition.name, self.definition.prefix)

    def _foreign(self, kind: str, names: Sequence[str]) -> ForeignValues:
        """The selection's values under these names that the job did not write."""
        foreign = ForeignValues(kind)
        if names and set(names) & set(names_in_use(self.scanner, "propertyKeys")):
            for held in self.marked[kind].look_up(self._selected(kind, names), names):
                for name in names:
                    foreign.add(name, held.ids[held.foreign(name)])
        return foreign

    def _selected(self, kind: str, having: Sequence[str] = ()) -> np.ndarray:
        """The ids in the selection; with `having`, of those that have one of these properties."""
        definition = self.definition
        if kind == "node":
            return selected_ids(self.scanner, definition, has_any("n", having) if having else None)
        if not definition.stores_links:
            return joined_ids([])
        nodes = selected_ids(self.scanner, definition)
        columns = {"r": "id(r)", "b": "id(b)"}
        condition = has_any("r", having) if having else "true"
        chunks = self.scanner.expand(nodes, definition.rel, "->", columns, condition)
        found = [(as_ids(chunk["r"]), as_ids(chunk["b"])) for chunk in chunks]
        ids, ends = (joined_ids(pair[side] for pair in found) for side in (0, 1))
        return ids[among(ends, nodes)]

    def _refuse_other_jobs(self, foreign: ForeignValues, names: Sequence[str]) -> None:
        kind = foreign.kind
        for name, other in product((name for name in names if name in foreign.ids), self.others):
            theirs = mark_hints.of_other_jobs([other], kind, [name])
            if among(joined_ids(foreign.ids[name]), theirs).any():
                raise ConflictError(
                    f"The job {other.name!r} already writes {name!r} on some of these {kind}s. "
                    "Give this one another --prefix (prefix= in Python), or clean the other."
                )
