"""Columns of keys: integers if all are written as canonical integers, else text as written."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files.column_types import as_text, canonical_integers, missing_to_null
from neolink.files.input_file import Dialect, Sheet, quoted, warn
from neolink.graph import Graph
from neolink.graph.keys import ENDS, WHOLE_NUMBER, exact_keys

_ROUNDED = r"^-?\d([.,]\d+)?[eE]\+0?[1-9]\d$"  # as spreadsheets and floats show long numbers
_LEAST_NULLS = 20  # In fewer rows, `null` is likelier a name, and makes no hub if it is not.
_SKIP = "--suspect-keys skip (suspect_keys='skip' in Python)"
_INTEGER = "0|-?[1-9][0-9]{0,17}"


def as_keys(values: pa.ChunkedArray, typed: bool = True) -> pa.ChunkedArray:
    """Values of any type, as int64 or text. If `typed`, as in Parquet, text is meant as text."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind = values.type
    is_exact = pa.types.is_floating(kind) and (pc.max(pc.abs(values)).as_py() or 0) <= 2**53
    if is_exact or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or len(values) == 0:
        with suppress(pa.ArrowException):  # Fractions and numbers past 64 bits are kept as text.
            return values.cast(pa.int64())
    try:
        text = as_text(values)
    except pa.ArrowException as error:
        raise InputError(f"Keys must be integers or text, not {kind}.") from error
    return text if typed else canonical_integers(text) or text


def key_column(sheet: Sheet, place: int) -> pa.ChunkedArray:
    """A column that must have a key in every row."""
    table, empty = sheet.table, _is_empty(sheet, place)
    if count := pc.sum(empty).as_py():
        row = pc.index(empty, True).as_py()
        raise InputError(
            f"The column {table.column_names[place]!r} has no key in {count:,} of {len(empty):,} "
            f"rows, first in data row {row + 1:,}: {quoted([str(c[row]) for c in table.columns])}. "
            f"Fill them in, or leave them out with {_SKIP}."
        )
    # Graph formats write their keys as text, whatever the types of their attributes.
    return as_keys(table[place], sheet.typed and sheet.nodes is None)


def _is_empty(sheet: Sheet, place: int) -> pa.ChunkedArray:
    cells = sheet.table[place]
    return pc.is_null(cells, nan_is_null=True) if sheet.typed else pc.equal(cells, "")


def with_sound_keys(sheet: Sheet, places: Sequence[int], dialect: Dialect) -> Sheet:
    """Ask about keys that would merge nodes, such as `null` and `1.29E+18`, or skip their rows."""
    if dialect.suspect_keys == "keep" or sheet.nodes is not None:
        return sheet
    skipped = [_is_empty(sheet, place) for place in places]
    for place in places:
        keys = as_keys(sheet.table[place])
        for rows, least, cause in _suspects(keys):
            skipped.append(rows)
            if not dialect.suspect_keys and len(found := keys.filter(rows)) >= least:
                raise InputError(
                    f"In {len(found):,} rows, {sheet.table.column_names[place]!r} has a key like "
                    f"{found[0].as_py()!r}, which {cause}. Export the keys again, leave those rows "
                    f"out with {_SKIP}, or take the keys as written with 'keep'."
                )
    if not dialect.suspect_keys:
        return sheet
    table = sheet.table.filter(pc.invert(functools.reduce(pc.or_, skipped)))
    if count := len(sheet.table) - len(table):
        warn(f"Skipped {count:,} of {len(sheet.table):,} rows for a missing or rounded key.")
    return replace(sheet, table=table)


def _suspects(keys: pa.ChunkedArray) -> Iterator[tuple[pa.ChunkedArray, int, str]]:
    """The rows with each kind of suspect key, how many of them raise a question, and why."""
    if keys.type == pa.int64():
        return
    nulls = pc.is_null(missing_to_null(keys, ("None", "undefined")))
    yield pc.and_(nulls, pc.not_equal(keys, "")), _LEAST_NULLS, "usually stands for no value"
    if pc.any(pc.match_substring(keys, "+")).as_py():  # Far quicker than the pattern.
        yield pc.match_substring_regex(keys, _ROUNDED), 1, "was rounded, as by a spreadsheet"


def in_one_type(columns: Sequence[pa.ChunkedArray]) -> list[pd.Series]:
    """The columns of keys as integers if all of them are, else as text."""
    are_integers = all(keys.type == pa.int64() for keys in columns)
    return [(keys if are_integers else as_text(keys)).to_pandas() for keys in columns]


def nodes_as_integers(
    edges: pd.DataFrame, type: str, leading: Sequence[str], node_keys: list[pd.Series]
) -> tuple[pd.DataFrame, list[pd.Series]]:
    """The edges and the node tables' keys with integers, if only things have words as keys."""
    if edges["source"].dtype.kind == "i" or not all(
        keys.str.fullmatch(_INTEGER).all() for keys in node_keys
    ):
        return edges, node_keys
    is_link, ends = edges[type].isin(leading).to_numpy(), {}
    for end in ENDS:
        codes, distinct = pd.factorize(edges[end])
        is_whole = np.asarray(distinct.str.fullmatch(_INTEGER), bool)
        if not is_whole[codes[is_link]].all():
            return edges, node_keys
        share = pd.Series(is_whole[codes]).groupby(edges[type].to_numpy()).transform("mean")
        if share.between(0.5, 1, "neither").any():  # Nodes, of which a few have words.
            return edges, node_keys
        values = distinct.to_numpy(object, copy=True)
        values[is_whole] = distinct[is_whole].astype(np.int64).tolist()
        keys = np.where(share == 1, values[codes], edges[end].to_numpy(object))
        ends[end] = pd.Series(keys, edges.index, object).infer_objects()
    return edges.assign(**ends), [keys.astype(np.int64) for keys in node_keys]


def parse_keys(graph: Graph, keys: Iterable[Any], end: str = "source") -> list[Any]:
    """Keys that were typed as text, in the type that the graph has at that `end` of its links.

    Text that matches no key stays text, so that looking it up names it.
    """
    return in_graph_type(graph, pd.Series([str(key) for key in keys], dtype=str), end).tolist()


def in_graph_type(graph: Graph, text: pd.Series, end: str) -> pd.Series:
    codes, distinct = pd.factorize(text)
    nodes = graph.keys.index.get_level_values(-1)
    if graph.bipartite:
        nodes = nodes[: graph.keys.n_users] if end == "source" else nodes[graph.keys.n_users :]
    known = nodes.tolist()
    # A file's text is trimmed and normalised, which a database's keys need not be.
    spelt = {unicodedata.normalize("NFC", str(key)).strip(): key for key in known}
    spelt |= {str(key): key for key in known}
    numbers = {key for key in known if isinstance(key, int | float)}

    def key_of(cell: str) -> Any:
        if cell in spelt:
            return spelt[cell]
        whole = WHOLE_NUMBER.fullmatch(cell) if numbers else None
        return int(whole[1]) if whole and (not whole[2] or int(whole[1]) in numbers) else cell

    return pd.Series(exact_keys(list(map(key_of, distinct.tolist()))).take(codes))


def warn_of_lookalikes(distinct: pd.Index, what: str) -> None:
    """Point out texts that may be one thing spelt in two ways."""
    text = pa.array(distinct, pa.large_string())
    loose = text if pc.all(pc.string_is_ascii(text)).as_py() else pc.utf8_normalize(text, "NFKC")
    loose = pc.replace_substring_regex(pc.utf8_lower(loose), "\\.0*$|[ \"'\u2018\u2019\u200b]", "")
    if pc.count_distinct(loose).as_py() < len(distinct):
        folded = loose.to_pandas()
        alike = folded[folded.duplicated(keep=False)]
        first, second = distinct[alike.index[alike == alike.iloc[0]][:2]]
        warn(
            f"{len(alike):,} {what} differ from another only in letter case, spaces or "
            f"punctuation, such as {first[:60]!r} and {second[:60]!r}. They are kept apart."
        )


def warn_of_slips(keys: pd.Index) -> None:
    """Point out distinct text keys that look like mistakes."""
    if len(keys) == 0 or pd.api.types.is_integer_dtype(keys):
        return
    warn_of_lookalikes(keys, "keys")
    text = pa.array(keys, pa.large_string())
    if broken := text.filter(pc.match_substring(text, "\n")):
        warn(f"A key spans several lines. Is a quotation mark astray? {broken[0].as_py()[:80]!r}")
    strays = text.filter(pc.invert(pc.match_substring_regex(text, "^-?[0-9]+$")))
    if 0 < 20 * len(strays) <= len(keys):
        warn(f"All keys are read as text, because a few are not numbers: {strays[0].as_py()!r}.")
