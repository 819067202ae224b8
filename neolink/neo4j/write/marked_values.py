"""Reading what a job's marks vouch for, and changing it only if it is still as it was read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from neo4j.time import DateTime

from neolink.graph.id_sets import as_ids, distinct, joined_ids, without
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import SEEK, Chunk, Scanner
from neolink.neo4j.write.batch_writer import EACH_ROW, Change, Writer
from neolink.neo4j.write.ownership_marks import StoredValues
from neolink.neo4j.write.write_counts import WriteCounts

_ATTEMPTS = 3  # at removing values that the application changes meanwhile


@dataclass
class MarkedEntities:
    """A job's nodes, or its relationships. `mark` is the name of its mark."""

    scanner: Scanner
    writer: Writer
    kind: str
    mark: str
    # By id, the marks that a dry run has not stored.
    unstored: pd.Series | None = None

    @property
    def lock(self) -> str:
        """Neo4j reads without a lock, so take one on `n` before checking its values."""
        return f"SET n.{quote(self.mark)} = n.{quote(self.mark)} WITH n, i"

    def search(self, labels: Sequence[str] = ()) -> np.ndarray:
        """The ids of all that have the mark, on or from nodes with these labels or with any."""
        labelled = f":{any_of(labels)}" if labels else ""
        pattern = f"(n{labelled})" if self.kind == "node" else f"({labelled})-[n]->()"
        found = self.scanner.ids_with(pattern, self.mark)
        return found if self.unstored is None else distinct(found, self.unstored.index.to_numpy())

    def look_up(self, ids: np.ndarray, names: Sequence[str]) -> Iterator[StoredValues]:
        """Those of the ids that have the mark or one of the names."""
        columns = StoredValues.columns("n", self.mark, names)
        condition = has_any("n", [self.mark, *names])
        for chunk in self.scanner.look_up(ids, columns, condition, self.kind):
            yield self.held(chunk, names)

    def held(self, chunk: Chunk, names: Sequence[str]) -> StoredValues:
        if self.unstored is not None:
            marks = self.unstored.reindex(as_ids(chunk["id"]))
            chunk["mark"] = np.where(marks.isna(), np.array(chunk["mark"], object), marks).tolist()
        return StoredValues.of(chunk, names)

    def adopt(self, parts: Iterable[StoredValues]) -> None:
        """Mark these values as the job's."""
        unstored = []
        for held in parts:
            values = {
                name: _only(column, held.has(name) & pd.notna(column))
                for name, column in held.values.items()
            }
            marks = held.marks.texts(values)
            self._apply(held.ids, values, marks, remove=False)
            if self.writer.dry_run:
                unstored.append(pd.Series(marks, held.ids, object))
        self.unstored = pd.concat(unstored) if unstored else None

    def strip(self, ids: np.ndarray, names: Sequence[str], whole: bool) -> None:
        """Remove the values that the mark vouches for, and with `whole` all of the mark."""
        left, stripped = ForeignValues(self.kind), []
        for _ in range(_ATTEMPTS):
            missed = []
            for held in self.look_up(ids, names):
                ours = {name: held.marks.vouch(name, held.values[name]) for name in names}
                for name in names:
                    left.add(name, held.ids[held.has(name) & ~ours[name]])
                stripped.append(held.ids[np.any([*ours.values()], axis=0)])
                if self._remove(held, ours, whole):
                    missed.append(held.ids)
            ids = joined_ids(missed)
        for held in self.look_up(ids, names):
            for name in names:
                left.add(name, held.ids[held.has(name)])
        untouched = without(left.holders, distinct(*stripped))
        self.writer.count(f"{self.kind}s", "skipped", len(untouched))
        left.report(self.writer, "was left on {}, where this job did not write its value.")

    def _remove(self, held: StoredValues, ours: Mapping[str, np.ndarray], whole: bool) -> bool:
        loses = np.any([*ours.values()], axis=0)
        named = np.any([held.marks.name(name) for name in ours], axis=0)
        outdated = held.marks.present if whole else named
        marks = [None] * len(loses) if whole else held.marks.texts({}, dropped=ours)
        missed = False
        for remove, rows in ((True, loses), (False, outdated & ~loses)):
            at = np.flatnonzero(rows)
            values = {name: _only(held.values[name][at], ours[name][at]) for name in ours}
            missed |= self._apply(held.ids[at], values, [marks[row] for row in at], remove)
        return missed

    def _apply(
        self, ids: np.ndarray, values: Mapping[str, np.ndarray], marks: Sequence[Any], remove: bool
    ) -> bool:
        """Set the marks where the values that are not None still hold, and `remove` those.
        Returns whether any row had changed."""
        pairs = [(f"n.{quote(name)}", f"$value{place}[i]") for place, name in enumerate(values)]
        same = " AND ".join(
            f"({value} IS NULL OR {_equal(held, value, column)})"
            for (held, value), column in zip(pairs, values.values(), strict=True)
        )
        settings = [f"n.{quote(self.mark)} = $mark[i]"]
        if remove:
            same += f" AND n.{quote(self.mark)} IS NOT NULL"
            settings += [f"{held} = CASE WHEN {v} IS NULL THEN {held} END" for held, v in pairs]
        statement = (
            f"{EACH_ROW} WITH i, $id[i] AS neolink_id {SEEK[self.kind]} {self.lock} "
            f"WHERE {same} SET {', '.join(settings)} RETURN count(*)"
        )

        def parameters(span: slice) -> dict[str, Any]:
            given = {f"value{place}": v[span].tolist() for place, v in enumerate(values.values())}
            return {"id": ids[span].tolist(), "mark": marks[span], **given}

        writer, part = self.writer, f"{self.kind}s"
        if not remove:  # The counts are of values, so a mark alone stays out of them.
            writer = copy(writer)
            writer.counts = WriteCounts()
        counts = getattr(writer.counts, part)
        skipped = counts.skipped
        writer.apply(Change(part, "removed", statement, np.arange(len(ids)), parameters))
        return counts.skipped > skipped


@dataclass
class ForeignValues:
    """Values that a job leaves alone, gathered into one sentence."""

    kind: str
    ids: dict[str, list[np.ndarray]] = field(default_factory=dict)  # by name

    def add(self, name: str, ids: np.ndarray) -> None:
        if len(ids):
            self.ids.setdefault(name, []).append(ids)

    @property
    def holders(self) -> np.ndarray:
        return distinct(*(ids for parts in self.ids.values() for ids in parts))

    def report(self, writer: Writer, predicate: str) -> None:
        """`predicate` has a {} for the holders."""
        if len(ids := self.holders):
            plural, example = ("s", "such as ") if len(ids) > 1 else ("", "")
            holders = f"{len(ids):,} {self.kind}{plural} ({example}id {ids[0]})"
            names = " or ".join(map(repr, self.ids))
            writer.counts.notes.append(f"{names} {predicate.format(holders)}")


def has_any(holder: str, names: Iterable[str]) -> str:
    return f"({' OR '.join(f'{holder}.{quote(name)} IS NOT NULL' for name in names)})"


def _equal(held: str, value: str, column: np.ndarray) -> str:
    if column.dtype == object and DateTime in map(type, column):
        # The driver sends the offset Z back as the zone UTC, which Neo4j takes for another value.
        zoned = f"{held} IS :: ZONED DATETIME AND {value} IS :: ZONED DATETIME"
        instants = (f"[{each}.epochSeconds, {each}.nanosecond]" for each in (held, value))
        return f"CASE WHEN {zoned} THEN {' = '.join(instants)} ELSE {held} = {value} END"
    return f"{held} = {value}"


def _only(column: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return column if chosen.all() else np.where(chosen, column, np.array(None))
