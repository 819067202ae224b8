"""Writing result tables as CSV, TSV, Parquet or JSON lines, a chunk at a time."""

import gzip
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from neolink.errors import InputError, unknown_name
from neolink.runtime.atomic_files import FilePath, check_writable, replacing

_FORMATS = {"csv": "csv", "tsv": "tsv", "parquet": "parquet", "jsonl": "jsonl", "ndjson": "jsonl"}
_CHUNK_ROWS = 100_000
_TEXT = (pa.string(), pa.large_string())
_FORMULA_START = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]|@[\pL\pM\pN_.@-]*)$"
_JSON_ESCAPED = r'[\x00-\x1f"\\]'
_TERMINAL_CODES = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")
_as_json = json.JSONEncoder(
    ensure_ascii=False, default=lambda it: it.isoformat() if hasattr(it, "isoformat") else str(it)
).encode


class Written(NamedTuple):
    rows: int
    escaped: int  # cells that a spreadsheet would have run, and that now begin with an apostrophe


def check_output(path: FilePath, format: str | None = None) -> None:
    """Refuse, before any work, a path or format that `write_table` could not write."""
    _format_of(path, format)
    if path != "-":
        check_writable(path)


def write_table(
    path: FilePath, tables: pd.DataFrame | Iterable[pd.DataFrame], format: str | None = None
) -> Written:
    """Write a table, or chunks with the same columns, whole or not at all.

    The suffix gives the format: .csv, .tsv, .jsonl (each also with .gz) or .parquet. "-" is
    standard output, as CSV unless `format` says otherwise. A named index, such as a node table's
    key or (label, key), becomes the first columns.
    """
    with table_writer(path, format) as writer:
        for table in [tables] if isinstance(tables, pd.DataFrame) else tables:
            writer.add(table)
    return Written(writer.rows, writer.escaped)


@contextmanager
def table_writer(path: FilePath, format: str | None = None) -> Iterator["TableWriter"]:
    """`write_table`, for a caller that hands over the chunks."""
    format = _format_of(path, format)
    with ExitStack() as stack:
        out: Any
        if path == "-":
            sys.stdout.flush()
            out = sys.stdout.buffer
        else:
            out = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
            if os.fspath(path).lower().endswith(".gz"):
                out = stack.enter_context(gzip.GzipFile("", "wb", 4, out, mtime=0))
        writer = TableWriter(out, format, stack)
        yield writer
        writer.finish()
    if path == "-":
        out.flush()


class TableWriter:
    def __init__(self, out: IO[bytes], format: str, closing: ExitStack):
        self._out, self._format, self._closing = out, format, closing
        self._empty = pd.DataFrame()
        self.rows = self.escaped = 0

    def add(self, frame: pd.DataFrame) -> None:
        if len(frame) == 0:  # It may lack its types, so it counts only if no rows come.
            self._empty = frame
        table = _to_arrow(frame)
        for start in range(0, len(table), _CHUNK_ROWS):
            self._write(table.slice(start, _CHUNK_ROWS))

    def finish(self) -> None:
        if not self.rows:
            self._write(_to_arrow(self._empty))

    def _write(self, chunk: pa.Table) -> None:
        if self._format == "parquet":
            if not self.rows:
                from pyarrow.parquet import ParquetWriter

                self._parquet = self._closing.enter_context(ParquetWriter(self._out, chunk.schema))
            self._parquet.write_table(chunk.cast(self._parquet.schema))
        elif self._format == "jsonl":
            _emit(self._out, _json_lines(chunk))
        else:
            heading = pa.table([[name] for name in chunk.column_names], names=chunk.column_names)
            for part in [chunk] if self.rows else [heading, chunk]:
                text, escaped = _delimited(part, "," if self._format == "csv" else "\t")
                _emit(self._out, text)
                self.escaped += escaped
        self.rows += len(chunk)


def _format_of(path: FilePath, format: str | None) -> str:
    name = os.fspath(path)
    if format is not None and format not in _FORMATS:
        raise unknown_name("format", format, _FORMATS)
    format = format or ("csv" if name == "-" else Path(name.lower().removesuffix(".gz")).suffix[1:])
    if format not in _FORMATS:
        raise InputError(f"Cannot write {name!r}: end its name in .csv, .tsv, .jsonl or .parquet.")
    if format == "parquet" and name == "-" and sys.stdout.isatty():
        raise InputError("Parquet is not for a terminal. Give a file, or redirect the output.")
    return _FORMATS[format]


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    index = frame.index
    levels = [index.get_level_values(at) for at, name in enumerate(index.names) if name is not None]
    # Where labels have keys of different types, all are text, even in a chunk of one label.
    if levels and index.nlevels > 1 and index.levels[-1].inferred_type.startswith("mix"):
        levels[-1] = levels[-1].astype(str)
    columns = [*levels, *(column for _, column in frame.items())]
    arrays, names = list(map(_column, columns)), [str(column.name) for column in columns]
    if "because" in names and "target" in names:
        place = names.index("because")
        arrays[place] = _typed_like(arrays[place], arrays[names.index("target")].type)
    return pa.table(arrays, names=names)


def _typed_like(lists: pa.Array, keys: pa.DataType) -> pa.Array:
    """Every chunk needs one type, though its lists may all be empty, or hold only the numbers
    among keys of mixed types."""
    as_text = keys in _TEXT and lists.type == pa.list_(pa.int64())
    return lists.cast(pa.list_(keys)) if as_text or lists.type == pa.list_(pa.null()) else lists


def _column(values: pd.Series | pd.Index) -> pa.Array:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types, such as two labels' keys.
        column = pa.array(values.map(_as_text, na_action="ignore"), from_pandas=True)
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _as_text(value: Any) -> str | list[str]:
    return list(map(str, value)) if isinstance(value, list) else str(value)


def _json_lines(chunk: pa.Table) -> bytes:
    finite = [  # JSON has no infinity.
        pc.if_else(pc.is_finite(cells), cells, None) if pa.types.is_floating(cells.type) else cells
        for cells in chunk.columns
    ]
    records = pa.table(finite, names=chunk.column_names).to_pylist()
    return "".join(f"{_as_json(record)}\n" for record in records).encode()


def _delimited(chunk: pa.Table, separator: str) -> tuple[bytes, int]:
    """The rows as text, and the number of cells that were escaped."""
    columns, quoting, escaped = [], "none", 0
    for cells in chunk.columns:
        if pa.types.is_nested(cells.type):
            cells = _json_cells(cells.combine_chunks())
        if cells.type in _TEXT:
            cells, count = _escape_formulas(cells)
            escaped += count
            # Semicolons too: some spreadsheets split at them, and would run what follows.
            if _any_match(cells, '[,;"\t\r\n]'):
                quoting = "needed"
        columns.append(cells)
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=quoting
    )
    pyarrow.csv.write_csv(pa.table(columns, names=chunk.column_names), text, options)
    return text.getvalue().to_pybytes(), escaped


def _json_cells(cells: pa.Array) -> pa.Array:
    """Each cell as JSON. Lists of plain keys are joined in bulk, which is many times faster."""
    items = cells.values if pa.types.is_list(cells.type) and not cells.null_count else None
    if items is not None and not items.null_count:
        is_text = items.type in _TEXT
        if pa.types.is_integer(items.type) or (is_text and not _any_match(items, _JSON_ESCAPED)):
            quote = '"' if is_text else ""
            texts = pc.binary_join_element_wise(quote, items.cast(pa.string()), quote, "")
            joined = pc.binary_join(pa.ListArray.from_arrays(cells.offsets, texts), ", ")
            return pc.binary_join_element_wise("[", joined, "]", "")
    texts = [None if value is None else _as_json(value) for value in cells.to_pylist()]
    return pa.array(texts, pa.string())


def _any_match(cells: pa.Array | pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _escape_formulas(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    suspect = pc.match_substring_regex(cells, _FORMULA_START)
    if not pc.any(suspect).as_py():
        return cells, 0
    runs = pc.and_not(suspect, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(runs, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), pc.sum(runs).as_py()


def _emit(out: IO[bytes], text: bytes) -> None:
    """A terminal would obey the control codes in a key, so there they are spelt out."""
    if out.isatty():
        text = _TERMINAL_CODES.sub(lambda code: b"\\u%04x" % ord(code[0].decode()), text)
    out.write(text)
