"""A job's summary and the first rows of its results, for people or as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from neolink.cli.console import Console, table_lines
from neolink.jobs.run_summary import Summary, records

_SHOWN_ROWS = 10
_MAIN_FIRST = ("suggestions", "similar", "nodes", "relationships")


def rows_to_keep(stored: bool, everything: bool) -> int | None:
    """A result with nowhere else to go is shown: its first rows, or `everything`."""
    return 0 if stored else None if everything else _SHOWN_ROWS


def show(
    console: Console,
    summary: Summary,
    findings: Sequence[str] = (),
    data: Mapping[str, Any] | None = None,
) -> None:
    """`findings` come before the summary, and `data` joins it in JSON."""
    saved = {file.what for file in summary.files}
    tables = {name: records(rows) for name, rows in summary.tables.items() if name not in saved}
    lines = []
    main = next((name for name in _MAIN_FIRST if name in tables), "")
    if tables.get(main) and not console.json:
        cut = len(tables[main]) == _SHOWN_ROWS
        lines += [f"The first {main} (--out saves all):"] if cut else []
        lines += [*table_lines(tables[main]), ""]
    lines += [*findings, ""] if findings else []
    lines += summary.lines()
    if summary.dry_run:
        lines.append("Nothing was changed. Add --write to change the database.")
    aside = any(file.path == "-" for file in summary.files)
    console.summary(lines, {**summary.to_dict(), **(data or {}), "tables": tables}, aside)
