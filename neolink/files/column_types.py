"""Giving the columns beside the keys their names and types: numbers, dates, flags or lists."""

import json
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from neolink.errors import InputError
from neolink.files.column_names import Field
from neolink.files.input_file import Dialect, Sheet, option, warn, yes_or_no
from neolink.graph.edge_values import plain_iso

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", r"\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
)
_SPACES = " '\u2019\u00a0\u202f"
NUMBER_OR_DATE = re.compile(r"[+-]?[.,]?\d[\d.,:/ TZ+-]*(?:[eE][+-]?\d+)?")
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?[-/. ]+(\d\d?|[A-Za-z]{3,9})|[A-Za-z]{3,9} \d\d?,?)[-/. ]+"
    r"\d{4})([T ,].*)?"
)


class _AmbiguousError(InputError):
    """A column can be read in two ways that give different values."""


def detail_names(
    sheet: Sheet, keys: Collection[int], taken: Collection[str] = ()
) -> dict[int, str]:
    """A name of its own for each other column. Row numbers without a heading are left out."""
    names: dict[int, str] = {}
    used = set(taken)
    for place, heading in enumerate(sheet.table.column_names):
        field = Field(heading) if sheet.typed else Field.of(heading)
        if place in keys or field.kind == "ignore" or (not heading and (sheet.typed or place == 0)):
            continue
        name = field.name or f"column{place + 1}"
        while name in used:
            name = f"{name}_{place + 1}"
        used.add(name)
        names[place] = name
    return names


def details(
    sheet: Sheet, names: dict[int, str], dialect: Dialect, needed: Collection[int] = ()
) -> dict[str, pd.Series]:
    """Those columns, typed. One that is ambiguous stays text, unless it is `needed`."""
    headings, columns = sheet.table.column_names, {}
    for place, name in names.items():
        try:
            columns[name] = _typed(sheet.table[place], Field.of(headings[place]), sheet, dialect)
        except _AmbiguousError as error:
            if place in needed:
                raise
            warn(f"{error} Until then it is read as text.")
            columns[name] = _to_series(_blank_to_null(sheet.table[place]))
    return columns


def _typed(cells: pa.ChunkedArray, field: Field, sheet: Sheet, dialect: Dialect) -> pd.Series:
    """The column as the type that all of its values have, or that neo4j-admin's header states."""
    if sheet.typed:
        return _to_series(cells)
    if field.array:
        return _arrays(cells, field)
    if field.kind in ("string", "char", "type", "id"):
        return _to_series(_blank_to_null(cells))
    cells = missing_to_null(cells)
    present = cells.drop_null()
    if len(present) == 0:
        return _to_series(cells.cast(pa.float64()))
    first = present[0].as_py()
    if DATE.fullmatch(first):
        values = _dates(cells, first, field.name, dialect.dayfirst)
    elif first.lower() in ("true", "false"):
        values = _cast(cells, pa.bool_())
    elif first.startswith("["):
        values = _json_lists(cells)
    else:
        values = _numbers(cells, field.name, dialect.decimal, sheet.separator)
    return values if isinstance(values, pd.Series) else _to_series(values or cells)


def _to_series(values: pa.ChunkedArray) -> pd.Series:
    """Whole numbers and flags stay what they are beside missing values; lists are Python's."""
    if pa.types.is_nested(values.type):
        return pd.Series(values.to_pylist(), dtype=object)
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.float64())
    if values.null_count and pa.types.is_integer(values.type):
        values = values.cast(pa.int64(), safe=False)
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return values.to_pandas(
        types_mapper=nullable.get if values.null_count else None, date_as_object=False
    )


def _blank_to_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells)


def text_if_merged(cells: pa.ChunkedArray, typed: pd.Series) -> pd.Series | None:
    """The cells as text, if their type merges some (1.1 and 1.10) or takes one for a gap (NA)."""
    is_text = pa.types.is_large_string(cells.type) or pa.types.is_string(cells.type)
    if not (is_text or pa.types.is_decimal(cells.type)):
        return None
    if typed.dtype == object and pd.api.types.infer_dtype(typed) != "string":  # Lists.
        return None
    text = _blank_to_null(as_text(cells))
    return _to_series(text) if pc.count_distinct(text).as_py() > typed.nunique() else None


def missing_to_null(cells: pa.ChunkedArray, also: Collection[str] = ()) -> pa.ChunkedArray:
    missing = pc.is_in(cells, pa.array([*MISSING, *also], cells.type))
    if not pc.any(missing).as_py():
        return cells
    if all_match(cells.filter(pc.invert(missing)), "[A-Z]{2}"):
        missing = pc.and_(missing, pc.not_equal(cells, "NA"))  # Namibia, or North America
    return pc.if_else(missing, None, cells)


def all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    parts = (cells.drop_null()[:100], cells)  # Patterns are slow, so let them fail on a few.
    return all(pc.all(pc.match_substring_regex(part, f"^(?:{pattern})$")).as_py() for part in parts)


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        cells[:100].cast(kind)  # A cast that fails is slow, so let it fail on a few.
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(pa.large_string())


def canonical_integers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The cells as int64, unless one is spelt otherwise, like the postcode 01234."""
    whole = _cast(cells, pa.int64())
    return whole if whole and whole.cast(cells.type).equals(cells) else None


def _standard_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if whole := canonical_integers(cells):
        return whole
    # Other whole numbers are codes: they have leading zeros, or a float would round them.
    return None if all_match(cells, r"-?\d+") else _cast(cells, pa.float64())


def _numbers(
    cells: pa.ChunkedArray, name: str, decimal: str | None, separator: str | None
) -> pa.ChunkedArray | None:
    """Numbers with either decimal mark, and with thousands grouped or not."""
    # Files with semicolons come from places where 1.234 may be a thousand and more.
    point_is_sure = decimal == "." or (decimal is None and separator != ";")
    if point_is_sure and (numbers := _standard_numbers(cells)):
        return numbers
    readings = []
    for mark in decimal or ".,":
        grouping = f"[{'.,'.replace(mark, '')}{_SPACES}]"
        whole = rf"\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+"
        pattern = rf"[+-]?(?:{whole})(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
        if all_match(cells, pattern):
            bare = pc.replace_substring_regex(cells, grouping, "")
            if numbers := _standard_numbers(pc.replace_substring(bare, ",", ".")):
                readings.append(numbers)
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        example = cells.filter(pc.match_substring_regex(cells, "[.,]"))[0].as_py()
        raise _AmbiguousError(
            f"In the column {name!r}, the mark in {example!r} could be decimal or group "
            f"thousands. Name the decimal mark, '.' or ',', with {option('decimal')}."
        )
    return readings[0] if readings else None


def _dates(
    cells: pa.ChunkedArray, first: str, name: str, dayfirst: bool | None
) -> pa.ChunkedArray | pd.Series | None:
    if iso := _iso_dates(cells) or _iso_dates(cells := plain_iso(cells)):
        return iso
    codes, distinct = pd.factorize(cells.to_pandas())
    readings = []
    for layout in _date_layouts(first, dayfirst):
        with suppress(ValueError):
            zoned = bool(distinct.str.contains(r":.*[Z+-]").any())
            readings.append(pd.to_datetime(distinct, format=layout, utc=zoned))
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        example = distinct[readings[0] != readings[1]][0]
        raise _AmbiguousError(
            f"In the column {name!r}, {example!r} could have the day or the month first. "
            f"{yes_or_no('dayfirst')}"
        )
    return pd.Series(readings[0].array.take(codes, allow_fill=True)) if readings else None


def _iso_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return _cast(cells, pa.timestamp("us")) or _cast(cells, pa.timestamp("us", "UTC"))


def _date_layouts(example: str, dayfirst: bool | None) -> set[str]:
    if example[:4].isdigit():
        return {"ISO8601"}
    example = example.replace("PM", "AM")  # pandas finds the layout only of a morning.
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order fits.
        orders = (True, False) if dayfirst is None else (dayfirst,)
        layouts = {guess_datetime_format(example, dayfirst=order) or "" for order in orders}
    if "May" in example:  # Both a full and a short name.
        layouts |= {layout.replace("%B", "%b") for layout in layouts}
    return layouts - {""}


def _json_lists(cells: pa.ChunkedArray) -> pd.Series | None:
    if all_match(cells, r"(?s)\[.*\]"):
        with suppress(ValueError, RecursionError):
            return pd.Series(
                [cell and json.loads(cell) for cell in cells.to_pylist()], dtype=object
            )
    return None


def _arrays(cells: pa.ChunkedArray, field: Field) -> pd.Series:
    """neo4j-admin's lists, whose items are separated by semicolons."""
    kinds: dict[Any, pa.DataType] = {"float": pa.float64(), "double": pa.float64()}
    kinds |= dict.fromkeys(("int", "long", "short", "byte"), pa.int64()) | {"boolean": pa.bool_()}
    lists = pc.split_pattern_regex(_blank_to_null(cells), r"\s*;\s*")
    try:
        return _to_series(lists.cast(pa.list_(kinds.get(field.kind, cells.type))))
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The column {field.name!r} is no list of {field.kind}: {error}"
        ) from error
