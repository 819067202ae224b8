"""Result tables on their way to files, and the rows of them that a summary keeps."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

import pandas as pd

from neolink.files.table_writer import check_output, table_writer
from neolink.jobs.run_summary import Saved, Summary
from neolink.runtime.atomic_files import FilePath


class FileSink:
    """`paths` maps a result's name to its file. They are checked now, before any work."""

    def __init__(
        self,
        summary: Summary,
        paths: Mapping[str, FilePath | None],
        format: str | None,
        keep: int | None,
    ):
        self._summary, self._format, self._keep = summary, format, keep
        self.paths = {name: os.fspath(path) for name, path in paths.items() if path is not None}
        for path in self.paths.values():
            check_output(path, format)

    def put(self, name: str, table: pd.DataFrame) -> None:
        with self.stream(name) as put:
            put(table)

    @contextmanager
    def stream(self, name: str) -> Iterator[Callable[[pd.DataFrame], None]]:
        """Yield a function that takes the result's next rows. A failure leaves the old file."""
        kept: list[pd.DataFrame] = []
        path = self.paths.get(name)

        def put(table: pd.DataFrame) -> None:
            self._summary.approximated |= table.attrs.get("approximated", {})
            if self._keep is None:
                kept.append(table)
            elif (room := self._keep - sum(map(len, kept))) > 0:
                kept.append(table.head(room).copy())
            if file:
                file.add(table)

        with table_writer(path, self._format) if path else nullcontext() as file:
            yield put
        if path and file:
            self._summary.files.append(Saved(name, path, file.rows, file.escaped))
        if kept:
            self._summary.tables[name] = pd.concat(kept, ignore_index=len(kept) > 1)
