"""Reading an edge file, with its node table, into tables or into a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neolink.checks import check_names, check_size, listed
from neolink.errors import InputError
from neolink.files import graph_kind, type_column
from neolink.files.column_names import Column, find_column
from neolink.files.column_types import detail_names, details
from neolink.files.header_row import read_sheet
from neolink.files.input_file import Dialect, InputFile, Sheet, naming, option
from neolink.files.key_columns import (
    in_one_type,
    key_column,
    nodes_as_integers,
    warn_of_lookalikes,
    warn_of_slips,
    with_sound_keys,
)
from neolink.files.node_file import NodeTable, read_nodes
from neolink.files.source_target_columns import find_ends
from neolink.graph import Graph, edge_values
from neolink.graph.edge_types import TypedEdges, leading_types, type_names
from neolink.graph.keys import ENDS
from neolink.runtime.atomic_files import FilePath

_CHECKED = ("weight", "cost", "time")
_SIDES = ("source_label", "target_label")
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
    roles: dict[str, str]  # the column of `edges` for each of weight, cost, time, group and type
    node_text: dict[str, pd.Series]  # as in `Graph`, indexed by key
    notes: tuple[str, ...] = ()  # what reading assumed, as sentences for a summary
    rel: tuple[str, ...] = ()
    rel_where: str | None = None

    def graph(self) -> Graph:
        graph = Graph.from_edges(
            self.edges,
            nodes=self.nodes,
            directed=self.directed,
            bipartite=self.bipartite,
            rel=self.rel,
            rel_where=self.rel_where,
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
    type: the column of the rows' types. By default `:TYPE`, `_type` or `type`, if one is needed.
    rel: the types that are links. The rows of the other types are context.
    types: read only the rows of these types, and those of `rel`. Without `rel`, they are links.
    rel_where: a condition on a row's columns that a link must meet, such as "rating >= 4".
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
    type: Column = None,
    rel: str | Sequence[str] | None = None,
    types: str | Sequence[str] | None = None,
    rel_where: str | None = None,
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
    given = {"weight": weight, "cost": cost, "time": time, "group": group, "type": type}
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
        rel, types = type_names(rel), type_names(types)
        sheet, place = _typed_rows(sheet, places.get("type"), rel, types)
        if place is not None and (rel or type is not None):
            places["type"] = place
        taken = [*places.values(), *listed(place)]
        ends = find_ends(sheet, source, target, taken, _NAME_THE_ENDS)
        sheet = with_sound_keys(sheet, ends, dialect)
        end_keys = [key_column(sheet, place) for place in ends]
        columns, roles = _edge_details(sheet, ends, places, dialect, all_columns, rel_where)
        if place is None:
            used = type_column.named_in(rel_where, detail_names(sheet, ends))
            type_column.warn_of_types(sheet, [*taken, *ends, *used])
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
        rel = (rel or types) if "type" in roles else ()
        links, leading = edges, []  # The links alone say what the keys and the graph are like.
        if "type" in roles:
            leading = leading_types(edges[roles["type"]], rel)
            if not all_columns and len(leading) < len(rel):  # A file to load may lack them.
                check_names("type", rel, edges[roles["type"]].unique().tolist())
            edges, node_keys = nodes_as_integers(edges, roles["type"], leading, node_keys)
            links = edges[edges[roles["type"]].isin(leading)].infer_objects()
        if bipartite is None:
            bipartite, notes = graph_kind.is_bipartite(sheet, ends, links, directed)
        if directed is None or bipartite:
            directed = not bipartite and graph_kind.is_directed(sheet, edges)
        edges = graph_kind.oriented(edges, directed, bipartite) if sheet.unordered else edges
        sides: Any = edges
        if leading and bipartite and tables:  # An item may be a source, of its category.
            sides = TypedEdges.of(edges, roles["type"], leading, True, pd.Index([])).node_keys()
    frames = [t.indexed(keys, sides, bipartite) for t, keys in zip(tables, node_keys, strict=True)]
    text = tables[-1].text if tables else {}
    text = {name: cells.set_axis(frames[-1].index) for name, cells in text.items()}
    return EdgeFile(edges, _joined(frames), directed, bipartite, roles, text, notes, rel, rel_where)


def _typed_rows(
    sheet: Sheet, named: int | None, rel: Sequence[str], types: Sequence[str]
) -> tuple[Sheet, int | None]:
    """The rows of the `types` and of `rel`, or all, and the place of the column of types."""
    chosen = [*rel, *types]
    place = type_column.find_type_column(sheet, bool(chosen)) if named is None else named
    if place is None:
        if chosen:
            raise InputError(f"Which column holds the types? Name it with {option('type')}.")
    elif types:
        check_names("type", types, type_column.types_present(sheet, place))
        sheet = type_column.of_types(sheet, place, chosen)
    elif named is None and not rel:
        type_column.refuse_several_types(sheet, place)
    return sheet, place


def _role_places(sheet: Sheet, asked: dict[str, str | int]) -> dict[str, int]:
    headings = sheet.table.column_names
    if not sheet.named and len(headings) == 3 and len(asked) == 1 and [*asked] == [*asked.values()]:
        return dict.fromkeys(asked, 2)  # As in weight="weight": the only column that it can be.
    return {role: find_column(headings, name) for role, name in asked.items()}


def _edge_details(
    sheet: Sheet,
    ends: list[int],
    places: dict[str, int],
    dialect: Dialect,
    all_columns: bool,
    rel_where: str | None,
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The typed columns beside the ends, and the name of each role's column."""
    names = detail_names(sheet, ends, ENDS)
    headings = {at: sheet.table.column_names[at] for at in ends}
    tested = type_column.named_in(rel_where, headings | names)
    names |= dict(zip(ends, ENDS, strict=True))
    roles = {role: names.setdefault(place, role) for role, place in places.items()}
    for role, name in roles.items():
        if name in ENDS and role != "group":
            raise InputError(f"The column of the {name} cannot also be the {role}.")
    if all_columns or (rel_where and not tested):  # The error about it then lists them all.
        chosen = list(names)
    else:
        chosen = [*places.values(), *tested, *(at for at in names if names[at] in _SIDES)]
    wanted = {at: names[at] for at in chosen if at not in (*ends, places.get("type"))}
    needed = [*tested, *(places[role] for role in _CHECKED if role in places)]
    columns = details(sheet, wanted, dialect, needed)
    if "type" in places:
        columns[roles["type"]] = type_column.types_at(sheet, places["type"]).to_pandas()
        warn_of_lookalikes(pd.Index(columns[roles["type"]].dropna().unique()), "types")
    if "group" in places and places["group"] not in ends:
        columns[roles["group"]] = key_column(sheet, places["group"]).to_pandas()
    for at, name in tested.items():  # Also under the names that the condition knows them by.
        if name not in ENDS:
            columns[name] = key_column(sheet, at).to_pandas() if at in ends else columns[names[at]]
    if all_columns and not rel_where:  # Else building the graph checks them.
        check = edge_values.with_gaps if "type" in roles else edge_values.of_edges
        for role in filter(roles.__contains__, _CHECKED):
            check(role, columns[roles[role]].rename(roles[role]))
    return columns, roles


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The graph file's own node attributes and the user's, which win where both have a name."""
    if len(frames) < 2:
        return frames[0] if frames else None
    own, given = frames
    return own.drop(columns=given.columns, errors="ignore").join(given, how="outer")
