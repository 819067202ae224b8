"""What a job read, wrote and approximated, and how long each stage took."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from neolink.neo4j.write.write_counts import PARTS, WriteCounts

T = TypeVar("T")


class Read(NamedTuple):
    source: str
    kind: str
    nodes: int
    edges: int
    dropped: dict[str, int]

    def __str__(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items())
        size = f"{self.nodes:,} nodes and {self.edges:,} edges ({self.kind})"
        return f"{size} from {self.source}" + (f"; left out: {causes}" if causes else "")


class Saved(NamedTuple):
    """A file that was written. Only a table has `rows`."""

    what: str
    path: str
    rows: int | None = None
    escaped: int = 0

    def __str__(self) -> str:
        place = "standard output" if self.path == "-" else self.path
        rows = "" if self.rows is None else f" ({self.rows:,} row{'' if self.rows == 1 else 's'})"
        escaped = f"; {self.escaped:,} cells that a spreadsheet would run are escaped with '"
        return f"{self.what}{rows} to {place}{escaped if self.escaped else ''}"


@dataclass(repr=False)
class Summary:
    """What `run` returns. `print` it, or take `to_dict()` for JSON.

    `written` counts what changed in the database or, if `dry_run`, what would. `tables` holds the
    rows that were kept of each result. Writing overlaps the other stages in `seconds`.
    """

    read: Read | None = None
    job: str | None = None
    dry_run: bool = False
    written: WriteCounts | None = None
    files: list[Saved] = field(default_factory=list)
    quality: Any = None  # the model's `quality_`
    approximated: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    estimated_bytes: int | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started

    def timed(self, stage: str, items: Iterator[T]) -> Iterator[T]:
        """The items, with the time that making them takes, and not that of using them."""
        while True:
            with self.timing(stage):
                item = next(items, None)
            if item is None:
                return
            yield item

    def to_dict(self) -> dict[str, Any]:
        """All but `tables`, as plain data."""
        return {
            "job": self.job,
            "read": self.read and self.read._asdict(),
            "dry_run": self.dry_run,
            "written": self.written and self.written.to_dict(),
            "files": [saved._asdict() for saved in self.files],
            "quality": self.quality and asdict(self.quality),
            "approximated": self.approximated,
            "notes": self.notes,
            "seconds": {stage: round(seconds, 3) for stage, seconds in self.seconds.items()},
            "estimated_bytes": self.estimated_bytes,
        }

    def lines(self) -> list[str]:
        times = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.seconds.items())
        sections: dict[str, list[Any]] = {
            "Job": [self.job],
            "Read": [self.read],
            "Quality": [self.quality],
            "Would write" if self.dry_run else "Wrote": self._changes(),
            "Saved": self.files,
            "Approximated": [f"{name}: {how}" for name, how in self.approximated.items()],
            "Note": self.notes,
            "Seconds": [times],
        }
        return headed_lines(sections)

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _changes(self) -> list[str]:
        if self.written is None:
            return []
        # A job sets and removes properties. Only loading creates nodes and links.
        names = {part: f"properties of {part}" for part in PARTS[:2]} if self.job else {}
        counts = {names.get(part, part): str(getattr(self.written, part)) for part in PARTS}
        lines = [f"{name}: {text}" for name, text in counts.items() if text]
        if added := self.written.relationships_added:
            verb = ("gain" if added > 0 else "lose") + ("" if self.dry_run else "s")
            would = "would " if self.dry_run else ""
            lines.append(f"the database {would}{verb} {abs(added):,} relationships")
        return lines or ["nothing"]


def headed_lines(sections: Mapping[str, Iterable[Any]]) -> list[str]:
    """A line for each entry that is not empty, with its section's heading before the first."""
    return [
        f"{'' if place else heading:13}{entry}"
        for heading, entries in sections.items()
        for place, entry in enumerate(filter(None, entries))
    ]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as plain data for JSON, with a named index as columns."""
    table = table.reset_index(drop=table.index.names == [None])
    options = {"date_format": "iso", "double_precision": 15, "default_handler": str}
    return json.loads(table.to_json(orient="records", **options))
