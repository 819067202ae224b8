"""Files of pairs that refer to a graph's nodes: exclusions, context, or links to find."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from neolink.checks import listed
from neolink.errors import InputError
from neolink.files import type_column
from neolink.files.column_names import Column, find_column, matching
from neolink.files.column_types import as_text, detail_names, details
from neolink.files.header_row import read_sheet
from neolink.files.input_file import Dialect, InputFile, Sheet, naming, option, quoted, warn
from neolink.files.key_columns import in_graph_type, key_column, with_sound_keys
from neolink.files.source_target_columns import find_ends
from neolink.graph import Graph
from neolink.graph.conditions import evaluate_condition
from neolink.graph.edge_types import type_names
from neolink.graph.keys import ENDS
from neolink.runtime.atomic_files import FilePath

# No flag could say this for each of several files.
_ADVICE = "Give the file a header that calls them 'source' and 'target'."


def read_pairs(
    path: FilePath,
    graph: Graph,
    *,
    source: Column = None,
    target: Column = None,
    header: bool | None = None,
    type: Column = None,
    types: str | Sequence[str] | None = None,
    rel_where: str | None = None,
    time: str | None = None,
    context: bool = False,
    edge_columns: Sequence[Column] = (None, None),
    **dialect: Any,
) -> pd.DataFrame:
    """A file's `source` and `target`, as keys of the type that `graph` has.

    For a later snapshot, exclusions, or pairs to score. Keys that the graph lacks are kept. With
    `context`, the targets are things and not nodes. `edge_columns` are the edge file's ends, which
    are taken if this file has both by name. The other options are those of `read_edges`. Of those,
    `types`, `rel_where` and `time` hold if the file has their columns.
    """
    known = {str(key).casefold() for key in graph.keys.index.get_level_values(-1).tolist()}

    def is_node(cell: object) -> bool:
        return str(cell).casefold() in known

    with naming(path):
        file = InputFile.open(path, Dialect(**dialect))
        sheet = read_sheet(
            file, header, [source, target, time], key_columns=2, keyword=None, is_node=is_node
        )
        headings = sheet.table.column_names
        sheet = _of_types(sheet, type, type_names(types)) if types else sheet
        dated = [at for name in listed(time and [time, "time"]) for at in matching(headings, name)]
        has_both = all(isinstance(end, str) and matching(headings, end) for end in edge_columns)
        if has_both and source is None and target is None:
            source, target = edge_columns
        further = () if context else range(2, len(headings))
        keyless = [at for at in further if not any(map(is_node, sheet.table[at].to_pylist()))]
        ends = find_ends(sheet, source, target, [*keyless, *dated[:1]], _ADVICE)
        sheet = with_sound_keys(sheet, ends, file.dialect)
        pairs = {
            end: in_graph_type(graph, as_text(key_column(sheet, place)).to_pandas(), end)
            for end, place in zip(ENDS, ends, strict=True)
        }
        for label in ("source_label", "target_label"):
            if label in headings:
                pairs[label] = sheet.table[label].to_pandas()
        if dated:
            pairs |= details(sheet, {dated[0]: "time"}, file.dialect, dated)
        frame = pd.DataFrame(pairs)
        tested = type_column.named_in(rel_where, detail_names(sheet, ()))
        if rel_where is None or tested.keys() <= set(ends):
            return frame
        columns = frame.assign(**details(sheet, tested, file.dialect, tested))
        return frame[evaluate_condition(columns, "rel_where", rel_where)].reset_index(drop=True)


def _of_types(sheet: Sheet, type: Column, types: Sequence[str]) -> Sheet:
    """The rows of these types. It may lack some of them, or a column for them."""
    try:
        place = None if type is None else find_column(sheet.table.column_names, type)
    except InputError:
        place = None
    if place is None and (place := type_column.find_type_column(sheet, needed=True)) is None:
        return sheet
    present = type_column.types_present(sheet, place)
    if present and not set(present) & set(types):
        fault = f"None of its rows is of the type {quoted(types)}: they are {quoted(present)}."
        if type is not None:
            raise InputError(f"{fault} Name the types that are links with {option('types')}.")
        if not type_column.are_directions(present):  # The column may be about something else.
            warn(f"{fault} All count as links, unless {option('types')} names some.")
        return sheet
    return type_column.of_types(sheet, place, types)
