"""An edge table's header, its two ends, and the direction that its format states."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files import names
from neolink.files.delimited import first_row, read_cells
from neolink.files.formats import read_format
from neolink.files.header import looks_like_header, recurs, with_header
from neolink.files.names import Field
from neolink.files.source import Sheet, Source
from neolink.graph.keys import ENDS, Keys
from neolink.graph.links import pair_ids

Column = str | int | None

_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
_SNAP_DIRECTED = re.compile(r"#\s*Directed\b")


def edge_sheet(
    source: Source, header: bool | None, given: Sequence[Column], keys: Keys | None = None
) -> Sheet:
    """The file's rows under column names. `given` are the columns that the user asked for, and
    `keys` those of the graph that the rows refer to, if it has been read."""
    if sheet := read_format(source):
        return sheet
    asked = [str(name) for name in given if name is not None and not str(name).isdecimal()]

    def is_header(row: list[str]) -> bool:
        if header is False:
            return False
        return bool(names.named_ends(row)) or any(names.matching(row, name) for name in asked)

    sheet = read_cells(source, is_header, least_width=2)
    if sheet.table.num_columns < 2:
        raise InputError(
            f"It has one column, starting with {first_row(sheet.table)[0][:60]!r}, but an edge "
            "needs a source and a target. If the separator is unusual, give it."
        )
    if header is None and keys is not None and _is_only_a_header(sheet, keys):
        header = True
    sheet = with_header(sheet, _has_header(sheet, bool(asked)) if header is None else header)
    if konect := _KONECT.match(sheet.comments):
        headings = [*ENDS, "weight", "time", *sheet.table.column_names[4:]]
        table = sheet.table.rename_columns(headings[: sheet.table.num_columns])
        kind = konect[1]
        return replace(sheet, table=table, directed=kind == "asym", bipartite=kind == "bip")
    return sheet


def _is_only_a_header(sheet: Sheet, keys: Keys) -> bool:
    """Whether the file is one row of words, none of which is a key in any letter case."""
    row = first_row(sheet.table)
    if sheet.table.num_rows > 1 or (
        re.search(r"\d", "".join(row)) and not names.numbered_ends(row)
    ):
        return False
    known = {str(key).casefold() for key in keys.index.get_level_values(-1).tolist()}
    return known.isdisjoint(cell.casefold() for cell in row)


def _has_header(sheet: Sheet, asked_by_name: bool) -> bool:
    row = first_row(sheet.table)
    if not sheet.named:
        for place, cells in enumerate(sheet.table.slice(1, 3).to_pylist(), 2):
            if {*ENDS} <= {cell.lower() for cell in cells.values()}:
                raise InputError(
                    f"Row {place} looks like the header. Remove what is above it, or say "
                    "header=False."
                )
        return looks_like_header(sheet.table, (0, 1), "header")
    ends = next(iter(names.named_ends(row)), None)
    if ends and not asked_by_name and "source" not in row and recurs(sheet.table, ends):
        raise InputError(
            f"The first row looks like a header, but its names are also keys: {names.listed(row)}. "
            "Say which it is with header=True or header=False."
        )
    return True


def find_ends(sheet: Sheet, source: Column, target: Column, others: Sequence[int]) -> list[int]:
    """The places of the source and target columns. `others` have another role."""
    headings = sheet.table.column_names
    given = [
        None if name is None else names.find_column(headings, name) for name in (source, target)
    ]
    if given[0] is not None and given[0] == given[1]:
        raise InputError(f"The column {source!r} cannot be both source and target.")
    if None not in given:
        return [place for place in given if place is not None]
    free = [place for place in range(len(headings)) if place not in others]
    plain = [place for place in free if not names.is_detail(headings[place])]
    pairs: Sequence[Sequence[int]] = names.named_ends(headings) or names.numbered_ends(headings)
    if not pairs:
        pairs = [free[:2] if not sheet.named or len(headings) == 2 else plain]
    if given != [None, None]:  # One end is given: the other is its partner, in either order.
        pairs = [*pairs, *(pair[::-1] for pair in pairs)]
    fitting = [
        list(pair)
        for pair in pairs
        if len(pair) == 2 and all(end in (None, at) for end, at in zip(given, pair, strict=True))
    ]
    if len(fitting) != 1:
        raise InputError(
            "Which columns are the ends of an edge? Give source and target from: "
            f"{names.listed(headings)}."
        )
    return fitting[0]


def states_two_sides(sheet: Sheet, ends: Sequence[int]) -> bool:
    """Whether the file says that sources and targets are different kinds of node."""
    source, target = (sheet.table.column_names[place] for place in ends)
    spaces = Field.of(source).space != Field.of(target).space
    return sheet.bipartite or spaces or names.are_user_and_item(source, target)


def states_direction(sheet: Sheet, edges: pd.DataFrame) -> bool:
    """Whether the file says that its edges are directed."""
    if sheet.directed is not None:
        return sheet.directed
    headings = sheet.table.column_names
    if _SNAP_DIRECTED.match(sheet.comments):
        # SNAP also calls a graph directed when it lists each undirected edge both ways.
        return not _listed_both_ways(edges).all()
    if any(Field.of(heading).kind == "start_id" for heading in headings):
        # Neo4j gives a mutual tie a direction too, and stores it once or twice throughout.
        both_ways = _listed_both_ways(edges)
        return bool(both_ways.any() and not both_ways.all())
    for place in [] if sheet.typed else names.matching(headings, "type"):  # Gephi
        kinds = set(pc.utf8_lower(sheet.table.column(place).unique()).to_pylist())
        if kinds == {"directed", "undirected"}:
            raise InputError("It mixes directed and undirected edges. Say directed=True or False.")
        return kinds == {"directed"}
    return False


def _listed_both_ways(edges: pd.DataFrame) -> np.ndarray:
    """For each edge between two different nodes, whether its reverse is there too."""
    source, target = pd.factorize(pd.concat([edges[end] for end in ENDS]))[0].reshape(2, -1)
    source, target = source[source != target], target[source != target]
    forward, backward = np.sort(pair_ids(source, target)), np.sort(pair_ids(target, source))
    return backward[np.searchsorted(backward, forward).clip(max=len(forward) - 1)] == forward
