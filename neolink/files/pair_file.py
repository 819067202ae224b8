"""Files of pairs that refer to a graph's nodes: exclusions, context, or links to find."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from neolink.files.column_names import Column, matching
from neolink.files.column_types import as_text
from neolink.files.edge_file import of_types
from neolink.files.header_row import read_sheet
from neolink.files.input_file import Dialect, InputFile, naming
from neolink.files.key_columns import in_graph_type, key_column, with_sound_keys
from neolink.files.source_target_columns import find_ends
from neolink.graph import Graph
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
    types: str | Sequence[str] | None = None,
    context: bool = False,
    edge_columns: Sequence[Column] = (None, None),
    **dialect: Any,
) -> pd.DataFrame:
    """A file's `source` and `target`, as keys of the type that `graph` has.

    For a later snapshot, exclusions, or pairs to score. Keys that the graph lacks are kept. With
    `context`, the targets are things and not nodes. `edge_columns` are the edge file's ends, which
    are taken if this file has both by name. The other options are those of `read_edges`.
    """
    known = {str(key).casefold() for key in graph.keys.index.get_level_values(-1).tolist()}

    def is_node(cell: object) -> bool:
        return str(cell).casefold() in known

    with naming(path):
        file = InputFile.open(path, Dialect(**dialect))
        sheet = read_sheet(
            file, header, [source, target], key_columns=2, keyword=None, is_node=is_node
        )
        headings = sheet.table.column_names
        sheet = of_types(sheet, types, strict=False) if types else sheet
        has_both = all(isinstance(end, str) and matching(headings, end) for end in edge_columns)
        if has_both and source is None and target is None:
            source, target = edge_columns
        further = () if context else range(2, len(headings))
        keyless = [at for at in further if not any(map(is_node, sheet.table[at].to_pylist()))]
        ends = find_ends(sheet, source, target, keyless, _ADVICE)
        sheet = with_sound_keys(sheet, ends, file.dialect)
        pairs = {
            end: in_graph_type(graph, as_text(key_column(sheet, place)).to_pandas(), end)
            for end, place in zip(ENDS, ends, strict=True)
        }
    for label in ("source_label", "target_label"):
        if label in headings:
            pairs[label] = sheet.table[label].to_pandas()
    return pd.DataFrame(pairs)
