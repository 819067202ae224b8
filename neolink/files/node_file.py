"""Node tables: which column is the key, and which side of a user-item graph a node is on."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files import column_names as names
from neolink.files.column_types import as_text, detail_names, details, text_if_merged
from neolink.files.header_row import read_sheet
from neolink.files.input_file import Dialect, InputFile, Sheet, quoted, warn
from neolink.files.key_columns import as_keys, key_column, warn_of_lookalikes, with_sound_keys
from neolink.graph.keys import ENDS, column, exact_keys, find_sides

_MOST_CATEGORIES = 1_000
_NAME_THE_KEY = "Name the column of keys with --key, or in load --node-key (key= in Python)."
_TYPE_COLUMNS = ("type", "kind", "label", "labels", "side", "bipartite")
_NAME_THE_SIDES = (
    "Give the nodes a column 'label' that says 'source' or 'target'. If all nodes are of one "
    "kind, give --no-bipartite (bipartite=False in Python)."
)


class NodeTable(NamedTuple):
    """Attributes beside keys whose type is not settled yet."""

    keys: pa.ChunkedArray
    attributes: pd.DataFrame
    sides: np.ndarray | None = None
    text: Mapping[str, pd.Series] = MappingProxyType({})  # as `Graph.node_text`, row by row

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, key: names.Column) -> "NodeTable":
        if key is not None and key not in frame.index.names:
            frame = frame.set_index(column(frame, key)).drop(columns=key)
        index = frame.index
        keys = exact_keys(index.get_level_values(-1))
        if keys.hasnans:
            raise InputError(f"{keys.isna().sum():,} of the nodes have no key.")
        values = pa.chunked_array([pa.array(keys.astype(str) if keys.dtype == object else keys)])
        typed = keys.inferred_type == "string"
        sides = index.get_level_values(0).to_numpy() if index.nlevels > 1 else None
        return cls(as_keys(values, typed), frame, sides)

    @classmethod
    def of_sheet(cls, sheet: Sheet, key: int, dialect: Dialect) -> "NodeTable":
        keys = key_column(sheet, key)
        headings = detail_names(sheet, [key])
        columns = details(sheet, headings, dialect)
        text = {
            name: cells
            for place, name in headings.items()
            if names.Field.of(sheet.table.column_names[place]).kind is None
            and (cells := text_if_merged(sheet.table.column(place), columns[name])) is not None
        }
        return cls(keys, pd.DataFrame(columns, pd.RangeIndex(len(keys))), text=text)

    def indexed(self, keys: pd.Series, edges: pd.DataFrame, bipartite: bool) -> pd.DataFrame:
        """The attributes by key, or by (label, key) where the sides can be told."""
        attributes, sides = self.attributes, self.sides
        if bipartite and sides is None:
            if "label" in attributes and attributes["label"].isin(ENDS).all():
                attributes, sides = attributes.drop(columns="label"), attributes["label"].to_numpy()
            else:
                named = (name for name in attributes if str(name).lower() in _TYPE_COLUMNS)
                types = (attributes[name].astype(str).to_numpy(object) for name in named)
                sides = find_sides(keys, edges, _NAME_THE_SIDES, types)
        if sides is None:
            return attributes.set_axis(pd.Index(keys, name="key"))
        return attributes.set_axis(pd.MultiIndex.from_arrays([sides, keys], names=["label", "key"]))


def read_nodes(
    file: InputFile, key: names.Column, header: bool | None, ends: Sequence[pa.ChunkedArray]
) -> NodeTable:
    """A file with one row for each node. The edges' keys tell which column holds the keys."""
    known = pa.concat_arrays([as_text(end.unique()) for end in ends]).unique()
    sheet = read_sheet(
        file,
        header,
        [key],
        key_columns=1,
        keyword="node_header",
        is_node=lambda cell: pc.index(known, cell).as_py() >= 0,
    )
    if sheet.nodes is not None:
        raise InputError("It is a whole graph. A node table is CSV, TSV or Parquet.")
    headings = sheet.table.column_names
    place = _find_key(sheet, known) if key is None else names.find_column(headings, key)
    nodes = NodeTable.of_sheet(with_sound_keys(sheet, [place], file.dialect), place, file.dialect)
    _check_keys(as_text(nodes.keys), headings[place], known)
    for name, values in () if sheet.typed else nodes.attributes.items():
        if pd.api.types.infer_dtype(values) == "string":
            _warn_if_nearly_numbers(str(name), values.dropna())
            if len(distinct := pd.Index(values.dropna().unique())) <= _MOST_CATEGORIES:
                warn_of_lookalikes(distinct, f"values of {name!r}")
    return nodes


def _warn_if_nearly_numbers(name: str, text: pd.Series) -> None:
    is_amount = text.str.fullmatch(r"[-+($€£¥ ]*[0-9][0-9., ]*[%)$€£¥]?")
    if 2 * is_amount.sum() > len(text):
        odd = text[pd.to_numeric(text, errors="coerce").isna() if is_amount.all() else ~is_amount]
        for value in odd.head(1):
            warn(f"The column {name!r} is read as text, because {value[:40]!r} is not a number.")


def _find_key(sheet: Sheet, known: pa.Array) -> int:
    """The column that holds the most keys of the edges; a name like `id` settles a tie."""
    headings = sheet.table.column_names

    def shared(place: int) -> int:
        cells = sheet.table.column(place)
        if pa.types.is_nested(cells.type) or pa.types.is_floating(cells.type):
            return 0
        return pc.sum(pc.is_in(as_text(as_keys(cells).unique()), known)).as_py() or 0

    ids = names.of_kind(headings, "id")
    if len(ids) > 1:
        raise InputError(f"Its key is in several columns. Join them into one. Or: {_NAME_THE_KEY}")
    named = ids or [at for at, name in enumerate(headings) if name.lower() in ("id", "key")]
    if named and shared(named[0]) == min(len(known), sheet.table.num_rows):
        return named[0]
    # A column with no heading holds row numbers, unless no other holds keys.
    counts = {place: shared(place) for place, name in enumerate(headings) if name}
    most = max(counts.values(), default=0)
    best = [place for place, count in counts.items() if count == most]
    if not most or (named and named[0] in best):
        return (named or names.matching(headings, "") or [0])[0]
    rivals = [place for place, count in counts.items() if 2 * count > most]
    if len(rivals) > 1 and best != [min(counts)]:
        raise InputError(f"Several of {quoted(headings)} hold the edges' keys. {_NAME_THE_KEY}")
    return best[0]


def _check_keys(keys: pa.ChunkedArray, heading: str, known: pa.Array) -> None:
    if len(keys) == 0:
        raise InputError("It has a header and no nodes.")
    linked = pc.is_in(keys, known)
    if len(known) and not pc.any(linked).as_py():
        raise InputError(
            f"No key in the column {heading!r} is in the edges: it has {keys[0].as_py()!r}, and "
            f"they have {known[0].as_py()!r}. {_NAME_THE_KEY}"
        )
    last = keys[-1].as_py()
    if not linked[-1].as_py() and last.lower().rstrip(":s") in ("total", "grand total", "sum"):
        raise InputError(f"The last row, {last!r}, looks like a total and not a node. Remove it.")
    if not pc.all(linked).as_py() and (absent := len(known) - pc.sum(linked).as_py()) > 0:
        stranger = keys.filter(pc.invert(linked))[0].as_py()
        undescribed = known.filter(pc.invert(pc.is_in(known, keys.combine_chunks())))[0].as_py()
        warn(
            f"The node table lacks {absent:,} keys of the edges, such as {undescribed!r}, "
            f"and has others, such as {stranger!r}."
        )
