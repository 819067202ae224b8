"""Result tables on their way to files, and the rows of them that a summary keeps."""

import os
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager

import pandas as pd

from neolink.errors import InputError
from neolink.jobs.summary import Saved, Summary
from neolink.runtime.atomic_files import FilePath

_POLL_SECONDS = 0.1
_CLEAN_UP_SECONDS = 2.0


class Outputs:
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
        if len(set(map(os.path.realpath, self.paths.values()))) < len(self.paths):
            raise InputError("Two results cannot go to one file. Give each a file of its own.")
        for path in self.paths.values():
            from neolink.files import check_output

            check_output(path, format)

    def save(self, name: str, table: pd.DataFrame) -> None:
        self._summary.approximated |= table.attrs.get("approximated", {})
        with self.stream(name) as add:
            add(table)

    @contextmanager
    def stream(self, name: str) -> Iterator[Callable[[pd.DataFrame], None]]:
        """Yield a function that takes the result's next rows."""
        kept: list[pd.DataFrame] = []
        file = _FileWriter(self.paths[name], self._format) if name in self.paths else None

        def add(table: pd.DataFrame) -> None:
            if self._keep is None:
                kept.append(table)
            elif (room := self._keep - sum(map(len, kept))) > 0:
                kept.append(table.head(room).copy())
            if file:
                file.put(table)

        try:
            yield add
            if file:
                self._summary.files.append(Saved(name, self.paths[name], *file.finish()))
        finally:
            if file:
                file.abandon()
        if kept:
            self._summary.tables[name] = pd.concat(kept, ignore_index=len(kept) > 1)


class _FileWriter:
    """`write_table` draws on its tables, and so does the database. Here they are handed to it."""

    def __init__(self, path: str, format: str | None):
        self._tables: queue.Queue[pd.DataFrame | None] = queue.Queue(1)
        self._outcome: Future[tuple[int, int]] = Future()
        self._abandoned = threading.Event()
        # A daemon, because a reader of standard output may never take the next row.
        threading.Thread(target=self._write, args=(path, format), daemon=True).start()

    def put(self, table: pd.DataFrame | None) -> None:
        while not self._outcome.done():
            try:
                return self._tables.put(table, timeout=_POLL_SECONDS)
            except queue.Full:
                continue
        self._outcome.result()
        return None

    def finish(self) -> tuple[int, int]:
        self.put(None)
        return self._outcome.result()

    def abandon(self) -> None:
        """Unless it is finished, leave the old file as it was."""
        self._abandoned.set()
        wait([self._outcome], _CLEAN_UP_SECONDS)

    def _write(self, path: str, format: str | None) -> None:
        from neolink.files import write_table

        try:
            self._outcome.set_result(write_table(path, self._drawn(), format))
        except Exception as error:
            self._outcome.set_exception(error)

    def _drawn(self) -> Iterator[pd.DataFrame]:
        while not self._abandoned.is_set():
            try:
                table = self._tables.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if table is None:
                return
            yield table
        raise InputError("The job stopped before its last row.")
