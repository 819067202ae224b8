"""Which two columns hold the ends of an edge. Where others could as well, the user is asked."""

from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
import pyarrow as pa

from neolink.errors import InputError
from neolink.files import column_names as names
from neolink.files.column_types import DATE, NUMBER_OR_DATE
from neolink.files.input_file import Sheet, quoted
from neolink.graph.keys import ENDS

_FIRST_ROWS = 1_000
_SAMPLE_ROWS = 20_000
_FRACTION_OR_DATE = rf"-?\d*[.,]\d*[1-9]\d*|{DATE.pattern}"
_FEW = 10  # So few rows may be distinct by chance, and so few values are a scale of ratings.


def find_ends(
    sheet: Sheet, source: names.Column, target: names.Column, taken: Collection[int], advice: str
) -> list[int]:
    """The places of the source and target columns. `taken` are known to be something else."""
    headings = sheet.table.column_names
    given = [None if end is None else names.find_column(headings, end) for end in (source, target)]
    if given[0] is not None and given[1] is not None:
        if given[0] == given[1]:
            raise InputError(f"The column {source!r} cannot be both source and target.")
        return [given[0], given[1]]
    if any(len(names.of_kind(headings, kind)) > 1 for kind in ("start_id", "end_id")):
        raise InputError(f"A key is in several columns. Join them, or choose one. {advice}")
    free = [place for place in range(len(headings)) if place not in taken]
    pairs = _named_ends(headings, free) if sheet.named else [free[:2]]
    if given != [None, None]:  # The other end is its partner, in either order.
        pairs = [*pairs, *(pair[::-1] for pair in pairs)]
        pairs = [pair for pair in pairs if given[0] in pair[:1] or given[1] in pair[1:]]
    elif not sheet.named and len(free) > 2 and (doubt := _doubt_without_header(sheet, free)):
        raise InputError(f"It has no header, and {doubt}. Which columns are the ends? {advice}")
    elif len(pairs) == 1 and len(pairs[0]) == 2 and _has_users_second(headings, pairs[0]):
        raise InputError(f"Of {quoted(headings)}, which gets suggestions, as the source? {advice}")
    if len(pairs) != 1 or len(pairs[0]) != 2:
        raise InputError(f"Which of {quoted(headings)} are the ends of an edge? {advice}")
    return list(pairs[0])


def _named_ends(headings: list[str], free: list[int]) -> Sequence[Sequence[int]]:
    """Every pair of columns that the header offers as the ends."""
    for starts, ends in (
        (names.of_kind(headings, "start_id"), names.of_kind(headings, "end_id")),
        (names.matching(headings, ENDS[0]), names.matching(headings, ENDS[1])),
    ):
        if starts and ends:
            return list(product(starts, ends))
    if len(headings) > 2:
        free = [place for place in free if not names.is_detail(headings[place])]
    left = [headings[place] for place in free]
    pairs = names.paired(left, names.ROLES)
    # With a third of their kind, as in `node1,node2,node3`, they may head a matrix.
    if not pairs and not names.paired(left, [("2", "3"), ("b", "c"), ("y", "z")]):
        pairs = names.paired(left, names.MARKS)
    bare = [pair for pair in pairs if len(names.words(left[pair[0]])) == 1]
    pairs = bare or pairs  # `from,to` beside `from_name,to_name`
    # After two other columns, as in `person,firm,from,to`, a pair may describe their edge.
    if pairs and min(map(min, pairs)) < 2:
        return [(free[first], free[second]) for first, second in pairs]
    return [free]


def _has_users_second(headings: list[str], ends: Sequence[int]) -> bool:
    """As in `film,user`: the order of the columns would give the lists to the films."""
    first, second = (headings[end].lower().startswith(("user", "customer")) for end in ends)
    return second and not first


def _doubt_without_header(sheet: Sheet, free: list[int]) -> str | None:
    """Why this may not be the usual list: the two ends, and then numbers or dates."""
    table = sheet.table.select(free)
    first_rows = table[:_FIRST_ROWS].to_pandas()
    numbers = first_rows.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    columns = [column for _, column in first_rows.items()]
    is_measure = [column.str.fullmatch(_FRACTION_OR_DATE).any() for column in columns]
    # From all over the file, since the first rows of a sorted one hold few of its sources.
    values = [set(cells[:: len(table) // _SAMPLE_ROWS + 1].to_pylist()) for cells in table.columns]

    def overlap(one: int, other: int) -> float:
        return len(values[one] & values[other]) / len(values[one] | values[other])

    if _is_matrix(numbers) or _is_matrix(numbers[:, 1:]):
        return "looks like an adjacency matrix, which must be saved with one row for each edge"
    if not is_measure[2] and _is_row_numbers(table[0], numbers[:, 0], overlap(1, 2) > 0):
        return "its first column looks like row numbers"
    if any(is_measure[:2]):
        return "one of its first two columns holds dates or fractions"
    for place, column in zip(free[2:], columns[2:], strict=True):
        if 2 * (column.str.fullmatch(NUMBER_OR_DATE.pattern) | (column == "")).sum() < len(column):
            return f"column {place + 1} holds text, which could be keys or types of link"
    keylike = [at for at, distinct in enumerate(values) if len(distinct) > _FEW]
    for one, other in combinations(keylike, 2):
        if overlap(one, other) > max(2 * overlap(0, 1), 0.2) and not is_measure[other]:
            return f"columns {free[one] + 1} and {free[other] + 1} share the most keys"
    return None


def _is_matrix(numbers: np.ndarray) -> bool:
    rows, columns = numbers.shape
    if columns < 3 or np.isnan(numbers).any():
        return False
    if rows == columns and (np.array_equal(numbers, numbers.T) or not numbers.diagonal().any()):
        return True
    return bool(columns > 4 or np.isin(numbers, (0, 1)).all() or (numbers == 0).mean() > 0.4)


def _is_row_numbers(cells: pa.ChunkedArray, first: np.ndarray, others_share_keys: bool) -> bool:
    """Whether they count up from 0, or have no repeats, like a filtered or sorted index."""
    if len(first) < 2 or np.isnan(first).any():
        return False
    counts_up = first[0] == 0 and (np.diff(first) == 1).mean() > 0.8
    return counts_up or (len(cells.unique()) == len(cells) > (1 if others_share_keys else _FEW))
