"""Each source's suggestions: compare with the stored list, then commit the difference whole.

A job has two kinds of list, its parts: "suggestions", and "similar", which start from its items.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph.id_sets import among, as_ids, distinct, without
from neolink.graph.links import pair_ids
from neolink.neo4j.errors import ConflictError
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Scanner, joined
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.read.selection_checks import names_in_use
from neolink.neo4j.value_conversion import differs, stored
from neolink.neo4j.write.batch_writer import EACH_ROW, Change
from neolink.neo4j.write.checked_tables import Located
from neolink.neo4j.write.ownership import LISTS, Ownership
from neolink.neo4j.write.stored_values import assignments, value_columns, value_parameters

_ROWS_COMPARED_AT_ONCE = 200_000
_OURS = "r.job = $neolink_job"
# Ids are reused, so a suggestion is recognised by its job and both ends as well.
_SEEK = (
    f"{EACH_ROW} MATCH (a)-[r]->(b) WHERE id(r) = $r[i] WITH a, r, b, i SKIP 0 "
    "WHERE r.job = $job AND id(a) = $a[i] AND id(b) = $b[i]"
)


class StoredLists:
    """Replaces lists, and remembers whose, so that `remove_others` can end a full run."""

    def __init__(self, owner: Ownership):
        self._owner, self._writer = owner, owner.writer
        self._job, self._type = owner.definition.name, owner.definition.suggested_type
        self._scanner = Scanner(owner.scanner.connection, {"neolink_job": self._job})
        self._replaced: list[np.ndarray] = []
        # By part, the names in this run's tables, in order.
        self._written: dict[str, dict[str, None]] = {part: {} for part in LISTS}

    def replace(self, part: str, nodes: Nodes, table: Located, sources: np.ndarray) -> None:
        """Make the table the lists of these node numbers."""
        source, target, listed = table.source, table.target, distinct(sources)
        listed = listed[listed >= 0]
        rows = np.flatnonzero((target >= 0) & among(source, listed))
        self._writer.count(part, "skipped", len(table) - len(rows))

        known = self._known(part)
        if own := {name for each in LISTS for name in self._known(each)}:
            self._check_free([name for name in table.values if name not in own])
        self._written[part] |= dict.fromkeys(table.values)
        # A reason that an earlier run stored and this table lacks is stale.
        stale = known if len(table) else []
        values = {name: np.full(len(table), np.nan) for name in stale} | table.values
        self._owner.note(
            suggested_types=sorted({*self._types, self._type}),
            **{LISTS[part]: list(dict.fromkeys([*known, *values]))},
        )
        rows = rows[np.argsort(source[rows], kind="stable")]
        self._replaced.append(nodes.ids[listed])
        n_batches = max(len(rows), len(listed)) // _ROWS_COMPARED_AT_ONCE + 1
        for batch in np.array_split(listed, n_batches):
            if len(batch):
                at = rows[slice(*np.searchsorted(source[rows], [batch[0], batch[-1] + 1]))]
                self._replace(part, nodes, batch, (source[at], target[at]), values, at)

    def remove_others(self, parts: Collection[str]) -> None:
        """Remove every list of these parts that was not replaced, and any of an earlier type."""
        if "suggestions" not in parts and not self._known("similar"):
            return
        in_use = names_in_use(self._scanner, "relationshipTypes")
        items = self._items()
        for name in sorted({*self._types, self._type}.intersection(in_use)):
            holders = self._scanner.start_ids(name)
            if name == self._type:
                holders = without(holders, distinct(*self._replaced))
            is_item = among(holders, items)
            for part, ids in {
                "suggestions": holders[~is_item],
                "similar": holders[is_item],
            }.items():
                if part in parts or name != self._type:
                    self._remove(part, name, ids)
        if self._types:
            # No list has a stale reason now, so the application is free to use those names.
            written = {LISTS[part]: list(self._written[part]) or None for part in parts}
            self._owner.note(suggested_types=[self._type], **written)

    def _items(self) -> np.ndarray:
        """The ids of the nodes whose lists are of the part "similar"."""
        given = self._owner.definition  # `clean` may know the job by its name alone.
        job = given if given.label else self._owner.job_node.sound_definition()
        if job and job.target_label and self._known("similar"):
            return self._scanner.ids(job.target_label)
        return distinct()

    def _remove(self, part: str, type: str, holders: np.ndarray) -> None:
        columns = {"r": "id(r)", "a": "id(a)", "b": "id(b)"}
        for chunk in self._scanner.expand(holders, [type], "->", columns, _OURS):
            found = {column: as_ids(ids) for column, ids in chunk.items()}
            self._writer.apply(self._removal(part, found, np.arange(len(found["a"])), found["a"]))

    def _known(self, part: str) -> list[str]:
        return [name for name in self._owner.job_node.names_in(LISTS[part]) if name != "job"]

    @property
    def _types(self) -> list[str]:
        return self._owner.job_node.names_in("suggested_types")

    def _check_free(self, names: list[str]) -> None:
        """Refuse new reasons under names that the application has put on the job's suggestions."""
        in_use = names_in_use(self._scanner, "propertyKeys") if names else []
        for name in (name for name in names if name in in_use):
            holders = f"()-[r:{any_of([self._type])}]->() WHERE {_OURS}"
            query = f"MATCH {holders} AND r.{quote(name)} IS NOT NULL RETURN 1 LIMIT 1"
            if self._scanner.read(query):
                raise ConflictError(
                    f"Some of the job's suggestions have a property {name!r} that it did not "
                    "write. Rename that property, or the column."
                )

    def _replace(
        self,
        part: str,
        nodes: Nodes,
        listed: np.ndarray,
        pairs: tuple[np.ndarray, np.ndarray],
        values: dict[str, np.ndarray],
        rows: np.ndarray,
    ) -> None:
        source, target = pairs
        columns = {"r": "id(r)", "a": "id(a)", "b": "id(b)", **value_columns("r", values)}
        ids = np.sort(nodes.ids[listed])
        old = joined(self._scanner.expand(ids, [self._type], "->", columns, _OURS), columns)
        found = {column: as_ids(old[column]) for column in "rab"}
        a, b = nodes.numbers(found["a"]), nodes.numbers(found["b"])
        place = pd.Index(pair_ids(source, target)).get_indexer(pair_ids(a, b))
        place[(b < 0) | pd.Index(place).duplicated()] = -1
        # A scan that overlaps a commit may return one suggestion twice, which is no duplicate.
        unwanted = np.flatnonzero((place < 0) & ~pd.Index(found["r"]).duplicated())

        kept = np.flatnonzero(place >= 0)
        kept = kept[np.argsort(a[kept], kind="stable")]
        changed, updates = np.zeros(len(kept), bool), {}
        for number, (name, column) in enumerate(values.items()):
            held = stored(old[f"value{number}"], column)
            unequal = differs(held[kept], column[rows[place[kept]]])
            if unequal.any():
                changed, updates[name] = changed | unequal, column
        self._writer.count(part, "unchanged", (~changed).sum())
        updated = kept[changed]
        new = without(np.arange(len(rows)), np.sort(place[kept]))

        def update(span: slice) -> dict[str, Any]:
            at = updated[span]
            return self._identify(found, at) | value_parameters(updates.values(), rows[place[at]])

        def create(span: slice) -> dict[str, Any]:
            at = new[span]
            ends = nodes.identify("a", source[at]) | nodes.identify("b", target[at])
            return {"job": self._job} | ends | value_parameters(values.values(), rows[at])

        setting = f"{_SEEK} SET {assignments('r', updates)} RETURN count(*)"
        creating = creation(nodes, [self._type], f"r.job = $job, {assignments('r', values)}")
        self._writer.apply(
            self._removal(part, found, unwanted, a),
            Change(part, "updated", setting, a[updated], update),
            Change(part, "created", creating, source[new], create, adds=1),
        )

    def _removal(
        self, part: str, found: dict[str, np.ndarray], at: np.ndarray, groups: np.ndarray
    ) -> Change:
        at = at[np.argsort(groups[at], kind="stable")]
        return Change(
            part,
            "removed",
            f"{_SEEK} DELETE r RETURN count(*)",
            groups[at],
            lambda span: self._identify(found, at[span]),
            adds=-1,
        )

    def _identify(self, found: dict[str, np.ndarray], at: np.ndarray) -> dict[str, Any]:
        return {"job": self._job} | {column: ids[at].tolist() for column, ids in found.items()}


def creation(nodes: Nodes, types: list[str], settings: str) -> str:
    """The statement that creates a relationship `r` between the nodes identified as a and b."""
    return (
        f"{EACH_ROW} MATCH (a) WHERE id(a) = $a[i] MATCH (b) WHERE id(b) = $b[i] "
        f"WITH a, b, i SKIP 0 WHERE {nodes.guard('a')} AND {nodes.guard('b')} "
        f"CREATE (a)-[r:{any_of(types)}]->(b) {'SET ' + settings if settings else ''} "
        "RETURN count(*)"
    )
