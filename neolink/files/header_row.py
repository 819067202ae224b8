"""Opening a table under its column names. Where the first row may be either, the user is asked."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files import column_names as names
from neolink.files.column_types import MISSING, NUMBER_OR_DATE
from neolink.files.delimited_text import first_row, read_delimited
from neolink.files.file_formats import read_format
from neolink.files.input_file import InputFile, Sheet, quoted, yes_or_no
from neolink.graph.keys import ENDS

_SAMPLE_ROWS = 200
_UNDERLINE = re.compile(r"[-:]*---[-:]*")  # as in Markdown, and from SQL shells
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")


def read_sheet(
    file: InputFile,
    header: bool | None,
    asked: Sequence[names.Column],
    *,
    key_columns: int,
    keyword: str | None,
    is_node: Callable[[str], bool] | None = None,
) -> Sheet:
    """The file's rows. Without a header, the columns are `column1`, `column2`, ...

    `asked` are the columns that the user named, and `keyword` is the option behind `header`. A file
    beside the edge file comes with `is_node`, which knows the graph's keys.
    """
    if sheet := read_format(file):
        return sheet
    by_name = [str(name) for name in asked if name is not None and not str(name).isdecimal()]

    def is_stated(row: list[str]) -> bool:
        has_ends = all(names.matching(row, end) for end in ENDS)
        return has_ends or any(names.matching(row, name) for name in by_name)

    def is_header(row: list[str]) -> bool:
        if header is False:
            return False
        return is_stated(row) or (names.has_usual_names(row) and not (is_node and is_node(row[0])))

    sheet = read_delimited(file, is_header, key_columns, is_edge_file=is_node is None)
    row = first_row(sheet.table)
    starts_with_node = is_node is not None and is_node(row[0])
    pandas_names = ["", *map(str, range(len(row) - 1))]
    if header is None and (is_stated(row) or row == pandas_names):
        header = True
    elif header is None and starts_with_node:
        header = None if names.name_both_ends(row) else False
    elif header is None:
        header = _first_row_is_header(sheet.table, is_header(row), key_columns)
    # Files of pairs have no such option. There, a row that starts with no node is ignored anyway.
    if header is None and (keyword or starts_with_node):
        advice = yes_or_no(keyword) if keyword else "Give it a header with 'source' and 'target'."
        raise InputError(f"The first row could be a header or data: {quoted(row)}. {advice}")
    return _under_names(sheet, header is not False)


def _first_row_is_header(table: pa.Table, has_usual_names: bool, key_columns: int) -> bool | None:
    """None if the row shows the signs of both a header and data, or of neither."""
    row, body = first_row(table), _below_header(table)
    sample = [column.to_pylist() for column in body.slice(0, _SAMPLE_ROWS).columns]
    for place, cells in enumerate(list(zip(*sample, strict=True))[:3], 2):
        if set(ENDS) <= {cell.lower() for cell in cells} and not has_usual_names:
            raise InputError(f"Row {place} looks like the header. Remove what is above it.")
    below = [[cell for cell in cells if cell not in MISSING] for cells in sample]
    columns = list(zip(row, below, strict=True))
    keys = pa.array([cell for cell in row[:key_columns] if cell], pa.large_string())
    recurs = any(cell in cells for cell, cells in columns) or any(
        pc.any(pc.is_in(cells, keys)).as_py() for cells in body.columns[:key_columns]
    )
    if has_usual_names:
        return None if recurs or any(map(NUMBER_OR_DATE.fullmatch, row[:key_columns])) else True
    like_data = recurs or any(map(NUMBER_OR_DATE.fullmatch, row))
    like_header = any(_is_word_above_values(cell, cells) for cell, cells in columns)
    if like_header or like_data:
        return None if like_header and like_data else like_header
    if all(_is_code_like(cell, cells) for cell, cells in columns[:key_columns]):
        return False
    return True if names.paired(row, names.MARKS) else None


def _is_word_above_values(cell: str, below: list[str]) -> bool:
    """Whether it stands above numbers or dates, or has no digit and stands above codes."""
    if not below or cell in MISSING or NUMBER_OR_DATE.fullmatch(cell):
        return False
    above_codes = len(below) > 1 and all(_pattern(code) == _pattern(below[0]) for code in below)
    above_codes = above_codes and bool(re.search(r"\d", below[0])) and not re.search(r"\d", cell)
    return above_codes or all(map(NUMBER_OR_DATE.fullmatch, below))


def _is_code_like(cell: str, below: list[str]) -> bool:
    """Whether it is a code like those below it: `u17` above `u4`, or one hash above another."""
    return "\0" in _pattern(cell) and _pattern(cell) in map(_pattern, below)


def _pattern(text: str) -> str:
    return re.sub(r"[0-9a-fA-F-]{16,}|\d+|^.$|.+@.+", "\0", text)


def _under_names(sheet: Sheet, has_header: bool) -> Sheet:
    table = sheet.table
    headings = [f"column{place + 1}" for place in range(table.num_columns)]
    if has_header:
        table, headings = _below_header(table), first_row(table)
    if konect := _KONECT.match(sheet.comments):
        headings[:4] = [*ENDS, "weight", "time"][: len(headings)]
        sheet = replace(sheet, directed=konect[1] == "asym", bipartite=konect[1] == "bip")
    return replace(sheet, table=table.rename_columns(headings), named=has_header or bool(konect))


def _below_header(table: pa.Table) -> pa.Table:
    """The other rows, without an underline or the copies of the header that joining files makes."""
    row, body = first_row(table), table.slice(1)
    if len(body) and _UNDERLINE.fullmatch("".join(first_row(body))):
        body = body.slice(1)
    if len(row) == 1 or not pc.any(pc.equal(body.column(0), row[0])).as_py():
        return body
    differs = (pc.not_equal(cells, name) for cells, name in zip(body.columns, row, strict=True))
    return body.filter(functools.reduce(pc.or_, differs))
