"""Reading an edge file: into tables, into a graph, or into pairs of another graph's nodes."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neolink.checks import check_size
from neolink.errors import InputError
from neolink.files.columns import detail_names, details, key_column
from neolink.files.ends import Column, edge_sheet, find_ends, states_direction, states_two_sides
from neolink.files.names import find_column, matching
from neolink.files.nodes import NodeTable, read_nodes
from neolink.files.source import Dialect, Sheet, Source, naming
from neolink.files.spelling import KeyColumn, in_graph_type, settle, warn_of_slips
from neolink.graph import Graph, edge_values
from neolink.graph.keys import ENDS
from neolink.runtime.atomic_files import FilePath

_CHECKED = ("weight", "cost", "time")


@dataclass(frozen=True, eq=False)
class EdgeFile:
    """All that an edge file and its node table hold."""

    edges: pd.DataFrame  # `source`, `target` and the other columns; every row, in the file's order
    nodes: pd.DataFrame | None  # indexed by key, or by (label, key) if bipartite
    directed: bool
    bipartite: bool
    roles: dict[str, str]  # the column of `edges` for each of weight, cost, time, group asked for
    node_text: dict[str, pd.Series]  # as in `Graph`, indexed by key

    def graph(self) -> Graph:
        # As categories, each text key is looked up once, and not once for every row.
        text = [end for end in ENDS if self.edges[end].dtype.kind != "i"]
        coded = {end: pd.Categorical.from_codes(*pd.factorize(self.edges[end])) for end in text}
        graph = Graph.from_edges(
            self.edges.assign(**coded),
            nodes=self.nodes,
            directed=self.directed,
            bipartite=self.bipartite,
            **self.roles,
        )
        for keys in graph.keys.kinds.values():
            warn_of_slips(keys)
        return replace(graph, node_text=self.node_text)


def read_edges(path: FilePath, **options: Any) -> Graph:
    """The graph in an edge file, or on standard input for "-".

    Reads CSV, TSV and other delimited text (SNAP, KONECT and neo4j-admin too), Parquet, Matrix
    Market, GraphML, GML and Pajek, gzipped or not. Every option is a keyword:

    source, target: the columns of the two ends, by name or by number from 1.
    weight, cost, time, group: other columns, as for `Graph.from_edges`.
    directed, bipartite: by default what the file states, else False.
    nodes: attributes and nodes with no edges, as a file or as a DataFrame indexed by key.
    key: the column of the keys in that file.
    header, node_header, separator, decimal, dayfirst: for text that leaves them ambiguous.
    encoding: of text that is not UTF-8.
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
    header: bool | None = None,
    node_header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str = "utf-8",
    all_columns: bool = True,
) -> EdgeFile:
    """Like `read_edges`, but gives the typed tables, with repeats and self-loops.

    Without `all_columns`, the edges have only the columns that were asked for.
    """
    dialect = Dialect(separator, decimal, dayfirst, encoding)
    asked = {"weight": weight, "cost": cost, "time": time, "group": group}
    with naming(path):
        sheet = edge_sheet(Source.open(path, dialect), header, [source, target, *asked.values()])
        check_size(0, sheet.table.num_rows)
        if sheet.table.num_rows == 0 and sheet.nodes is None:
            raise InputError("It has a header and no edges.")
        places = _role_places(sheet, asked)
        ends = find_ends(sheet, source, target, list(places.values()))
        end_keys = [key_column(sheet, place) for place in ends]
        columns, roles = _edge_details(sheet, ends, places, dialect, all_columns)
    tables = _own_nodes(sheet, dialect)
    if isinstance(nodes, pd.DataFrame):
        tables.append(NodeTable.of_frame(nodes, key))
    elif nodes is not None:
        with naming(nodes):
            node_source = Source.open(nodes, replace(dialect, separator=None))
            tables.append(read_nodes(node_source, key, node_header, end_keys))
    sources, targets, *node_keys = settle([*end_keys, *(table.keys for table in tables)])
    edges = pd.DataFrame({"source": sources, "target": targets, **columns}, copy=False)
    with naming(path):
        bipartite = states_two_sides(sheet, ends) if bipartite is None else bipartite
        if directed is None:
            directed = not bipartite and states_direction(sheet, edges)
        edges = _orient(edges, directed, bipartite) if sheet.symmetric else edges
    frames = [t.indexed(keys, edges, bipartite) for t, keys in zip(tables, node_keys, strict=True)]
    text = tables[-1].text if tables else {}
    text = {name: cells.set_axis(frames[-1].index) for name, cells in text.items()}
    return EdgeFile(edges, _joined(frames), directed and not bipartite, bipartite, roles, text)


def read_pairs(
    path: FilePath,
    graph: Graph,
    *,
    source: Column = None,
    target: Column = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """A file's `source` and `target`, as keys of the type that `graph` has.

    For a later snapshot, exclusions, or pairs to score. Keys that the graph lacks are kept.
    """
    with naming(path):
        dialect = Dialect(separator, encoding=encoding)
        sheet = edge_sheet(Source.open(path, dialect), header, [source, target], graph.keys)
        keys: list[KeyColumn] = [
            key_column(sheet, at) for at in find_ends(sheet, source, target, [])
        ]
    pairs = {
        end: in_graph_type(graph, column.text().to_pandas(), end)
        for end, column in zip(ENDS, keys, strict=True)
    }
    for label in ("source_label", "target_label"):
        if label in sheet.table.column_names:
            pairs[label] = sheet.table[label].to_pandas()
    return pd.DataFrame(pairs)


def _role_places(sheet: Sheet, asked: dict[str, Column]) -> dict[str, int]:
    headings = sheet.table.column_names
    given = {role: name for role, name in asked.items() if name is not None}
    if not sheet.named and len(headings) == 3 and len(given) == 1:
        [(role, name)] = given.items()
        if name == role and not matching(headings, role):
            return {role: 2}  # The only column that it can be.
    return {role: find_column(headings, name) for role, name in given.items()}


def _edge_details(
    sheet: Sheet, ends: list[int], places: dict[str, int], dialect: Dialect, all_columns: bool
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The typed columns beside the ends, and the name of each role's column."""
    names = detail_names(sheet, ends, ENDS)
    names |= dict(zip(ends, ENDS, strict=True))
    roles = {role: names.get(place, role) for role, place in places.items()}
    wanted = dict(names) if all_columns else {}
    wanted |= {place: roles[role] for role, place in places.items()}
    wanted = {place: name for place, name in wanted.items() if place not in ends}
    columns = details(sheet, wanted, dialect, [places[role] for role in _CHECKED if role in places])
    if "group" in places and places["group"] not in ends:
        [columns[roles["group"]]] = settle([key_column(sheet, places["group"])])
    for role in _CHECKED:
        if role in roles and roles[role] in ENDS:
            raise InputError(f"The column of the {roles[role]} cannot also be the {role}.")
        if role in roles and all_columns:  # Else building the graph checks it.
            edge_values.of_edges(role, columns[roles[role]].rename(roles[role]))
    return columns, roles


def _own_nodes(sheet: Sheet, dialect: Dialect) -> list[NodeTable]:
    if sheet.nodes is None:
        return []
    return [NodeTable.of_sheet(replace(sheet, table=sheet.nodes), 0, dialect)]


def _orient(edges: pd.DataFrame, directed: bool, bipartite: bool) -> pd.DataFrame:
    """For a format that does not keep the order of an undirected edge's ends."""
    if bipartite and edges["source"].isin(edges["target"].unique()).any():
        raise InputError(
            "It is undirected, and does not tell users from items. "
            "Give its nodes an attribute 'bipartite': 0 for users, 1 for items."
        )
    if bipartite or not directed:
        return edges
    reverse = edges.rename(columns={"source": "target", "target": "source"})
    return pd.concat([edges, reverse[edges["source"] != edges["target"]]], ignore_index=True)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The graph file's own node attributes and the user's, which win where both have a name."""
    if len(frames) < 2:
        return frames[0] if frames else None
    own, given = frames
    return own.drop(columns=given.columns, errors="ignore").join(given, how="outer")
