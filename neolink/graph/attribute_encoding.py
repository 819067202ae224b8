"""Node attributes of any type as blocks of numbers, with one row for each node.

Tags and words weigh log(1 + count) * (1 + log((1 + nodes) / (1 + nodes that have the term))). This
TF-IDF damps repeats, and rows of length 1 make the product of two rows their cosine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

Kind = Literal["number", "category", "tags", "text", "embedding"]

_LISTS = (list, tuple, set, frozenset, np.ndarray)
_WORDS_IN_TEXT = 3  # Shorter strings are categories or names.
_FEW_VALUES = 32  # So few repeated strings are categories, however long they are.
_UNIQUE_SHARE = 0.95  # Past this share of values that occur once, a column is an id.
_SAMPLE = 1000
# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}])"


@dataclass(frozen=True, eq=False)
class Block:
    """One attribute. `values` is float32, and by `kind`:

    - number: a dense column, NaN where missing. If `dated`, it is days since 1970.
    - category: sparse and one-hot.
    - tags, text: sparse TF-IDF with rows of unit length.
    - embedding: dense with rows of unit length.

    Except in a number, a missing value is a row of zeros. `terms` names a sparse block's columns.
    """

    name: str
    kind: Kind
    values: Any
    terms: Sequence[str] = ()
    dated: bool = False


def encode(nodes: pd.DataFrame, wide: int = 32) -> list[Block]:
    """The blocks of a table's columns, in order of name.

    More than `wide` numeric columns become one block: tags if they are mostly zeros (a bag of
    words), else an embedding. What cannot relate two nodes is left out: ids, constant columns,
    and any category, tag or word that only one node has.

    >>> nodes = pd.DataFrame({"age": [31, 45, None], "city": ["Oslo", "Oslo", "Rome"]})
    >>> [(block.name, block.kind) for block in encode(nodes)]
    [('age', 'number'), ('city', 'category')]
    """
    numeric: list[pd.Series] = []
    blocks: list[Block | None] = []
    for _, column in sorted(nodes.items(), key=lambda item: str(item[0])):
        if column.dtype.kind in "biuf":
            numeric.append(column)
        else:
            blocks.append(_encode_column(column))
    blocks += _encode_numeric(numeric, wide)
    kept = [block for block in blocks if block is not None and block.values.shape[1]]
    return sorted(kept, key=lambda block: block.name)


def unit_rows(matrix: Any) -> Any:
    """A dense or CSR matrix with each row scaled to length 1. Rows of zeros stay."""
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    scale = (1 / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    if not sp.issparse(matrix):
        return matrix * scale[:, None]
    data = matrix.data * np.repeat(scale, np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _encode_numeric(columns: list[pd.Series], wide: int) -> Iterator[Block | None]:
    if len(columns) > wide:
        entries = [_sparse_entries(column) for column in columns]
        counts = {place: found for place, found in enumerate(entries) if found is not None}
        if len(counts) > wide:
            yield _bag([columns[place] for place in counts], list(counts.values()))
            columns = [column for place, column in enumerate(columns) if place not in counts]
    if len(columns) > wide:
        yield Block(_span(columns), "embedding", unit_rows(_standardized(columns)))
    else:
        yield from map(_encode_column, columns)


def _encode_column(column: pd.Series) -> Block | None:
    if column.dtype.kind in "iuf":
        return _number(column.name, _floats(column))
    if column.dtype.kind == "m":
        return _number(column.name, _floats(column / pd.Timedelta(days=1)))
    if column.dtype.kind == "M":
        return _dates(column)
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
        cells = column.to_numpy(object)
        if any(issubclass(kind, _LISTS) for kind in set(map(type, cells))):
            return _encode_lists(str(column.name), cells)
        kinds = set(map(type, column.dropna())) if column.dtype == object else {str}
        if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in kinds):
            return _number(column.name, _floats(column))
    return _encode_strings(column)


def _floats(column: Any) -> np.ndarray:
    """A copy in float32, with NaN for whatever is missing or infinite."""
    with np.errstate(over="ignore"):
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            values = np.array(column, np.float32)
        else:
            values = column.astype(object).where(column.notna(), np.nan).to_numpy(np.float32)
    return np.where(np.isinf(values), np.float32(np.nan), values)


def _dates(column: pd.Series) -> Block | None:
    instants = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    days = (instants - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return _number(column.name, days.astype(np.float32), dated=True)


def _number(name: object, values: np.ndarray, dated: bool = False) -> Block | None:
    if np.isnan(values).all() or (values == values[0]).all():
        return None
    return Block(str(name), "number", values[:, None], dated=dated)


def _sparse_entries(column: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows and values of a column's nonzeros, if it is stored sparse or looks like counts."""
    array = column.array
    if isinstance(array, pd.arrays.SparseArray) and (
        pd.isna(array.fill_value) or not array.fill_value
    ):
        values = _floats(array.sp_values)
        nonzero = np.abs(values) > 0
        return array.sp_index.indices[nonzero], values[nonzero]
    values = _floats(column)
    rows = np.flatnonzero(values > 0)
    return None if 2 * len(rows) > len(values) or (values < 0).any() else (rows, values[rows])


def _bag(columns: list[pd.Series], entries: list[tuple[np.ndarray, np.ndarray]]) -> Block:
    rows, values = map(np.concatenate, zip(*entries, strict=True))
    term = np.repeat(np.arange(len(columns)), [len(found) for found, _ in entries])
    names = [str(column.name) for column in columns]
    # A negative value is a tag of its own, so that a signed table stays sparse too.
    term += len(names) * (values < 0)
    names += [f"{name} < 0" for name in names]
    counts = sp.csr_array((np.abs(values), (rows, term)), shape=(len(columns[0]), len(names)))
    return _tf_idf(_span(columns), "tags", counts, np.array(names, object))


def _span(columns: list[pd.Series]) -> str:
    return f"{columns[0].name}..{columns[-1].name}"


def _standardized(columns: list[pd.Series]) -> np.ndarray:
    table = np.zeros((len(columns), len(columns[0])), np.float32)
    for scaled, column in zip(table, columns, strict=True):
        values = _floats(column).astype(np.float64)
        present = values[known := ~np.isnan(values)]
        if len(present) and (spread := present.std()) > 0:
            scaled[known] = (present - present.mean()) / spread
    return np.ascontiguousarray(table.T)


def _encode_lists(name: str, cells: np.ndarray) -> Block:
    lists = [
        cell if isinstance(cell, _LISTS) else () if pd.isna(cell) else (cell,) for cell in cells
    ]
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    if (vectors := _vectors([cell for cell in lists if len(cell)])) is not None:
        values = np.zeros((len(lists), vectors.shape[1]), np.float32)
        values[lengths > 0] = unit_rows(np.nan_to_num(vectors, copy=False, posinf=0, neginf=0))
        return Block(name, "embedding", values)
    tags = pd.Series(list(chain.from_iterable(lists)), dtype=object).dropna()
    rows = np.repeat(np.arange(len(lists)), lengths)[tags.index]
    return _tf_idf(name, "tags", *_count(rows, tags.astype(str), len(lists)))


def _vectors(lists: list[Any]) -> np.ndarray | None:
    """The lists as the rows of a matrix, if they are numbers and of one length."""
    if not lists or len(lists[0]) < 2 or any(isinstance(item, str) for item in lists[0]):
        return None
    try:
        return np.array(lists, np.float32).reshape(len(lists), -1)
    except (TypeError, ValueError):
        return None


def _encode_strings(column: pd.Series) -> Block | None:
    name = str(column.name)
    present = column.reset_index(drop=True).dropna().astype(str).str.strip()
    present = present[present != ""]
    rows, sample = present.index.to_numpy(), present.iloc[:: len(present) // _SAMPLE + 1]
    if present.empty:
        return None
    if sample.str.match(r"\d{4}-\d\d-\d\d").mean() > 0.9:
        dates = pd.to_datetime(present, format="ISO8601", utc=True, errors="coerce")
        if dates.notna().mean() > 0.9:
            return _dates(dates.reindex(range(len(column))).rename(name))
    words = pc.list_value_length(pc.utf8_split_whitespace(_spaced(sample)))
    few = sample.nunique() <= min(_FEW_VALUES, len(sample) / 2)
    if np.mean(words.to_numpy()) >= _WORDS_IN_TEXT and not few:
        return _text(name, rows, present, len(column))
    one_hot, values = _count(rows, present, len(column))
    holders = np.bincount(one_hot.indices)
    if (holders == 1).sum() > _UNIQUE_SHARE * len(rows) or holders[0] == len(column):
        return None
    return Block(name, "category", one_hot[:, holders > 1], values[holders > 1].tolist())


def _spaced(strings: pd.Series) -> Any:
    text = pc.utf8_lower(pc.utf8_normalize(pa.array(strings, pa.large_string()), "NFKC"))
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _UNSPACED, r" \1 "))


def _text(name: str, rows: np.ndarray, strings: pd.Series, n: int) -> Block:
    # Patterns are slow, so split at spaces first, and only the distinct chunks at punctuation.
    split = pc.utf8_split_whitespace(_spaced(strings))
    rows = np.repeat(rows, pc.list_value_length(split).to_numpy())
    counts, chunks = _count(rows, pd.arrays.ArrowExtensionArray(pc.list_flatten(split)), n)
    words = pc.split_pattern_regex(pa.array(chunks, pa.large_string()), r"[^\pL\pN\pM]+")
    chunk = pc.list_parent_indices(words).to_numpy()
    flat = pc.list_flatten(words).to_numpy(zero_copy_only=False)
    words_in_chunks, terms = _count(chunk[flat != ""], flat[flat != ""], len(chunks))
    return _tf_idf(name, "text", (counts @ words_in_chunks).sorted_indices(), terms)


def _count(rows: np.ndarray, terms: Any, n: int) -> tuple[sp.csr_array, np.ndarray]:
    """How often each row holds each term, and the distinct terms in order."""
    codes, distinct = pd.factorize(terms, sort=True)
    counts = sp.csr_array((np.ones(len(rows), np.float32), (rows, codes)), (n, len(distinct)))
    return counts, np.asarray(distinct, object)


def _tf_idf(name: str, kind: Kind, counts: sp.csr_array, terms: np.ndarray) -> Block:
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = holders > 1
    weights = counts[:, shared]
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + holders[shared]), dtype=np.float32)
    weights.data = np.log1p(weights.data) * rarity[weights.indices]
    return Block(name, kind, unit_rows(weights), terms[shared].tolist())
