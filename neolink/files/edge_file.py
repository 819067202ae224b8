"""Reading an edge file, with its node table, into tables or into a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neolink.checks import check_names, check_size, listed
from neolink.errors import InputError
from neolink.files import graph_kind
from neolink.files.column_names import Column, find_column, matching, of_kind
from neolink.files.column_types import detail_names, details
from neolink.files.header_row import read_sheet
from neolink.files.input_file import Dialect, InputFile, Sheet, naming, option, quoted
from neolink.files.key_columns import in_one_type, key_column, warn_of_slips, with_sound_keys
from neolink.files.node_file import NodeTable, read_nodes
from neolink.files.source_target_columns import find_ends
from neolink.graph import Graph, edge_values
from neolink.graph.keys import ENDS
from neolink.runtime.atomic_files import FilePath

_CHECKED = ("weight", "cost", "time")
_NAME_THE_ENDS = (
    "Give --source-column and --target-column (source= and target= in Python), by name or by "
    "number from 1."
)


@dataclass(frozen=True, eq=False)
class EdgeFile:
    """All that an edge file and its node table hold."""

    edges: pd.DataFrame  # `source`, `target` and the other columns; every row, in the file's order
    nodes: pd.DataFrame | None  # indexed by key, or by (label, key) if bipartite
    directed: bool
    bipartite: bool
    roles: dict[str, str]  # the column of `edges` for each of weight, cost, time, group asked for
    node_text: dict[str, pd.Series]  # as in `Graph`, indexed by key
    notes: tuple[str, ...] = ()  # what reading assumed, as sentences for a summary

    def graph(self) -> Graph:
        graph = Graph.from_edges(
            self.edges,
            nodes=self.nodes,
            directed=self.directed,
            bipartite=self.bipartite,
            **self.roles,
        )
        for keys in graph.keys.kinds.values():
            warn_of_slips(keys)
        return replace(graph, node_text=self.node_text, notes=(*self.notes, *graph.notes))


def read_edges(path: FilePath, **options: Any) -> Graph:
    """The graph in an edge file, or on standard input for "-".

    Reads CSV, TSV and other delimited text (SNAP, KONECT and neo4j-admin too), Parquet, Matrix
    Market, GraphML, GML and Pajek, gzipped or not. Every option is a keyword:

    source, target: the columns of the two ends, by name or by number from 1.
    weight, cost, time, group: other columns, as for `Graph.from_edges`.
    directed, bipartite: by default what the file states. If it leaves that open, an error asks.
    types: the values of the column of types, such as `:TYPE`, whose rows are links.
    nodes: attributes and nodes with no edges, as a file or as a DataFrame indexed by key.
    key: the column of the keys in that file.
    header, node_header, separator, decimal, dayfirst: for text that leaves them ambiguous.
    encoding: of text that is not UTF-8.
    suspect_keys: "skip" the rows with a key like `null` or `1.29E+18`, or "keep" such keys.
    """
    return read_tables(path, all_columns=False, **options).graph()


def read_tables(
    path: FilePath,
    *,
    source: Column = None,
    target: Column = None,
    nodes: FilePath | pd.DataFrame | None = None,
    key: Column = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: Column = None,
    cost: Column = None,
    time: Column = None,
    group: Column = None,
    types: str | Sequence[str] | None = None,
    header: bool | None = None,
    node_header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str = "utf-8",
    suspect_keys: str | None = None,
    all_columns: bool = True,
) -> EdgeFile:
    """Like `read_edges`, but gives the typed tables, with repeats and self-loops.

    Without `all_columns`, the edges have only the columns that were asked for.
    """
    dialect = Dialect(separator, decimal, dayfirst, encoding, suspect_keys)
    given = {"weight": weight, "cost": cost, "time": time, "group": group}
    asked = {role: name for role, name in given.items() if name is not None}
    with naming(path):
        file, named = InputFile.open(path, dialect), [source, target, *asked.values()]
        sheet = read_sheet(file, header, named, key_columns=2, keyword="header")
        check_size(0, sheet.table.num_rows)
        if sheet.table.num_rows == 0 and sheet.nodes is None:
            raise InputError(
                "It has a header and no edges. If they are in another file, join both."
            )
        places = _role_places(sheet, asked)
        ends = find_ends(sheet, source, target, places.values(), _NAME_THE_ENDS)
        sheet = with_sound_keys(of_types(sheet, types), ends, dialect)
        end_keys = [key_column(sheet, place) for place in ends]
        columns, roles = _edge_details(sheet, ends, places, dialect, all_columns)
        tables = []
        if sheet.nodes is not None:
            tables.append(NodeTable.of_sheet(replace(sheet, table=sheet.nodes), 0, dialect))
    if isinstance(nodes, pd.DataFrame):
        tables.append(NodeTable.of_frame(nodes, key))
    elif nodes is not None:
        with naming(nodes):
            tables.append(read_nodes(InputFile.open(nodes, dialect), key, node_header, end_keys))
    sources, targets, *node_keys = in_one_type([*end_keys, *(table.keys for table in tables)])
    edges = pd.DataFrame({"source": sources, "target": targets, **columns}, copy=False)
    notes: tuple[str, ...] = ()
    with naming(path):
        if bipartite is None:
            bipartite, notes = graph_kind.is_bipartite(sheet, ends, edges, directed)
        if directed is None or bipartite:
            directed = not bipartite and graph_kind.is_directed(sheet, edges)
        edges = graph_kind.oriented(edges, directed, bipartite) if sheet.unordered else edges
    frames = [t.indexed(keys, edges, bipartite) for t, keys in zip(tables, node_keys, strict=True)]
    text = tables[-1].text if tables else {}
    text = {name: cells.set_axis(frames[-1].index) for name, cells in text.items()}
    return EdgeFile(edges, _joined(frames), directed, bipartite, roles, text, notes)


def of_types(sheet: Sheet, types: str | Sequence[str] | None, strict: bool = True) -> Sheet:
    """The rows of those types. If neo4j-admin's `:TYPE` or APOC's `_type` has several, ask.

    Unless `strict`, the file may lack some of the types, or a column for them.
    """
    headings = sheet.table.column_names
    stated = of_kind(headings, "type") + matching(headings, "_type")
    if not (stated or (types and (strict or matching(headings, "type")))):
        return sheet
    cells = sheet.table[stated[0] if stated else find_column(headings, "type")].cast(pa.string())
    present = cells.unique().drop_null().to_pylist()
    if types:
        wanted = check_names("type", types, present) if strict else listed(types)
        return replace(sheet, table=sheet.table.filter(pc.is_in(cells, pa.array(wanted))))
    if len(present) > 1:
        raise InputError(
            f"Its rows are of the types {quoted(present)}. Name those that are links with "
            f"{option('types')}."
        )
    return sheet


def _role_places(sheet: Sheet, asked: dict[str, str | int]) -> dict[str, int]:
    headings = sheet.table.column_names
    if not sheet.named and len(headings) == 3 and len(asked) == 1 and [*asked] == [*asked.values()]:
        return dict.fromkeys(asked, 2)  # As in weight="weight": the only column that it can be.
    return {role: find_column(headings, name) for role, name in asked.items()}


def _edge_details(
    sheet: Sheet, ends: list[int], places: dict[str, int], dialect: Dialect, all_columns: bool
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The typed columns beside the ends, and the name of each role's column."""
    names = detail_names(sheet, ends, ENDS) | dict(zip(ends, ENDS, strict=True))
    roles = {role: names.setdefault(place, role) for role, place in places.items()}
    wanted = {at: names[at] for at in (names if all_columns else places.values()) if at not in ends}
    columns = details(sheet, wanted, dialect, [places[role] for role in _CHECKED if role in places])
    if "group" in places and places["group"] not in ends:
        columns[roles["group"]] = key_column(sheet, places["group"]).to_pandas()
    for role in _CHECKED:
        if role in roles and roles[role] in ENDS:
            raise InputError(f"The column of the {roles[role]} cannot also be the {role}.")
        if role in roles and all_columns:  # Else building the graph checks it.
            edge_values.of_edges(role, columns[roles[role]].rename(roles[role]))
    return columns, roles


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The graph file's own node attributes and the user's, which win where both have a name."""
    if len(frames) < 2:
        return frames[0] if frames else None
    own, given = frames
    return own.drop(columns=given.columns, errors="ignore").join(given, how="outer")
