"""Writing result tables as CSV, TSV, Parquet or JSON lines, a chunk at a time."""

import gzip
import itertools
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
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
_FORMULA_START = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]|@[\pL\pM\pN_.@-]*)$"
_TERMINAL_CODES = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")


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
    format = _format_of(path, format)
    with ExitStack() as stack:
        out: Any
        if path == "-":
            sys.stdout.flush()
            out = sys.stdout.buffer
            stack.callback(out.flush)
        else:
            out = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
            if os.fspath(path).lower().endswith(".gz"):
                out = stack.enter_context(gzip.GzipFile("", "wb", 4, out, mtime=0))
        chunks = _chunks([tables] if isinstance(tables, pd.DataFrame) else tables)
        if format == "parquet":
            return _write_parquet(out, chunks)
        if format == "jsonl":
            return _write_json_lines(out, chunks)
        return _write_delimited(out, chunks, "," if format == "csv" else "\t")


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


def _chunks(frames: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    """At least one table. Empty frames may lack their types, so they count only if all are."""
    empty, any_rows = pd.DataFrame(), False
    for frame in frames:
        if len(frame) == 0:
            empty = frame
        for start in range(0, len(frame), _CHUNK_ROWS):
            any_rows = True
            yield _to_arrow(frame.iloc[start : start + _CHUNK_ROWS], frame)
    if not any_rows:
        yield _to_arrow(empty, empty)


def _to_arrow(part: pd.DataFrame, whole: pd.DataFrame) -> pa.Table:
    levels = [level for level, name in enumerate(part.index.names) if name is not None]
    names = [str(name) for name in [*(part.index.names[level] for level in levels), *part.columns]]
    columns = [part.index.get_level_values(level) for level in levels]
    columns += [column for _, column in part.items()]
    if levels and part.index.nlevels > 1 and whole.index.levels[-1].inferred_type.startswith("mix"):
        columns[len(levels) - 1] = columns[len(levels) - 1].astype(str)
    return pa.table([_column(column) for column in columns], names=names)


def _column(values: pd.Series | pd.Index) -> pa.Array:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types, such as two labels' keys.
        column = pa.array(values.map(str, na_action="ignore"), from_pandas=True)
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _write_parquet(out: IO[bytes], chunks: Iterator[pa.Table]) -> Written:
    import pyarrow.parquet

    first, rows = next(chunks), 0
    with pyarrow.parquet.ParquetWriter(out, first.schema) as writer:
        for chunk in itertools.chain([first], chunks):
            writer.write_table(chunk.cast(first.schema))
            rows += len(chunk)
    return Written(rows, 0)


def _write_json_lines(out: IO[bytes], chunks: Iterator[pa.Table]) -> Written:
    rows = 0
    encode = json.JSONEncoder(ensure_ascii=False, default=_json_text).encode
    for chunk in chunks:
        finite = [  # JSON has no infinity.
            pc.if_else(pc.is_finite(cells), cells, None)
            if pa.types.is_floating(cells.type)
            else cells
            for cells in chunk.columns
        ]
        records = pa.table(finite, names=chunk.column_names).to_pylist()
        _emit(out, "".join(f"{encode(record)}\n" for record in records).encode())
        rows += len(chunk)
    return Written(rows, 0)


def _json_text(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def _write_delimited(out: IO[bytes], chunks: Iterator[pa.Table], separator: str) -> Written:
    first = next(chunks)
    heading = pa.table([[name] for name in first.column_names], names=first.column_names)
    rows, escaped = -len(heading), 0
    for chunk in itertools.chain([heading, first], chunks):
        columns, quoting = [], "none"
        for cells in chunk.columns:
            if pa.types.is_nested(cells.type):
                cells = _as_json(cells)
            if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
                cells, count = _escape_formulas(cells)
                escaped += count
                # Semicolons too: some spreadsheets split at them, and would run what follows.
                if pc.any(pc.match_substring_regex(cells, '[,;"\t\r\n]')).as_py():
                    quoting = "needed"
            columns.append(cells)
        text = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        pyarrow.csv.write_csv(pa.table(columns, names=chunk.column_names), text, options)
        _emit(out, text.getvalue().to_pybytes())
        rows += len(chunk)
    return Written(rows, escaped)


def _as_json(cells: pa.ChunkedArray) -> pa.Array:
    encode = json.JSONEncoder(ensure_ascii=False, default=_json_text).encode
    return pa.array([None if v is None else encode(v) for v in cells.to_pylist()], pa.string())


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
