"""The column that gives each row's type, and the columns that a condition on the rows names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files.column_names import matching, of_kind, words
from neolink.files.column_types import as_text
from neolink.files.input_file import Sheet, option, quoted, warn

_TYPE_WORDS = {"type", "kind", "event", "action", "behavior", "behaviour", "interaction"}
_TYPE_WORDS |= {"rel", "relation", "relationship"}
_MOST_TYPES = 100


def find_type_column(sheet: Sheet, needed: bool) -> int | None:
    """neo4j-admin's `:TYPE` or APOC's `_type`, or else, if one is `needed`, the column `type`."""
    headings = sheet.table.column_names
    found = of_kind(headings, "type") + matching(headings, "_type")
    found += matching(headings, "type") if needed else []
    return found[0] if found else None


def types_at(sheet: Sheet, place: int) -> pa.ChunkedArray:
    """Each row's type as text, or null."""
    cells = as_text(sheet.table.column(place))
    return pc.if_else(pc.equal(cells, ""), None, cells)


def types_present(sheet: Sheet, place: int) -> list[str]:
    return types_at(sheet, place).unique().drop_null().to_pylist()


def are_directions(types: Sequence[str]) -> bool:
    """As in Gephi's column Type."""
    return bool({"directed", "undirected"} & set(map(str.lower, types)))


def of_types(sheet: Sheet, place: int, types: Sequence[str]) -> Sheet:
    wanted = pc.is_in(types_at(sheet, place), pa.array(types, pa.large_string()))
    return replace(sheet, table=sheet.table.filter(wanted))


def refuse_several_types(sheet: Sheet, place: int) -> None:
    if len(present := types_present(sheet, place)) > 1:
        raise InputError(
            f"Its rows are of the types {quoted(present)}. Name those that are links with "
            f"{option('rel')}, which keeps the others as context, or with --types, which leaves "
            "them out. To load each row as its own type, name this column with --type."
        )


def warn_of_types(sheet: Sheet, taken: Collection[int]) -> None:
    """Point out a column that may tell views from purchases, and that nothing heeds."""
    for place, heading in enumerate(sheet.table.column_names):
        name, cells = words(heading) - {"edge", "link", "name"}, sheet.table.column(place)
        if place in taken or not (name and name <= _TYPE_WORDS) or pa.types.is_nested(cells.type):
            continue
        present = types_present(sheet, place)
        if 1 < len(present) <= _MOST_TYPES and not are_directions(present):
            warn(
                f"Every row counts as the same kind of link, though the column {heading!r} holds "
                f"{quoted(present)}. To tell them apart, name it with {option('type')}, and the "
                "types to predict with --rel."
            )


def named_in(condition: str | None, names: dict[int, str]) -> dict[int, str]:
    """Those of the columns that occur in a condition, as it spells them, in any letter case."""
    named = {}
    for place, name in names.items() if isinstance(condition, str) else ():
        found = re.findall(rf"(?<!\w){re.escape(name)}(?!\w)", str(condition), re.IGNORECASE)
        if spellings := [each for each in found if each == name or each not in names.values()]:
            named[place] = name if name in spellings else spellings[0]
    return named
