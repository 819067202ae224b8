"""GraphML, GML and Pajek, which hold a whole graph: its edges, its nodes and their attributes."""

import re
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neolink.checks import check_size
from neolink.errors import InputError, import_extra
from neolink.files.input_file import InputFile, Sheet, unreadable

Columns = dict[str, pa.Array]
Element = dict[str, str]  # XML attributes, with each <data key="k"> as "#k", and <default> as "#"

_PAJEK_SECTION = r"(?im)^\*(arcs|edges)\b.*\n"


def read_graphml(file: InputFile) -> Sheet:
    """All as text, which keeps every id exact. The attributes are typed later, like CSV's."""
    elements = _xml_elements(file.data)
    if not elements["graph"] or elements["hyperedge"]:
        raise InputError("It is not valid GraphML of a graph with no hyperedges.")
    nodes, attributes = _graphml_columns(elements, "node")
    edges, details = _graphml_columns(elements, "edge")
    if "label" in edges:  # APOC's mark of a relationship's type
        details.pop("label", details.pop("label:string", None))
        details["label:TYPE"] = edges["label"]
    if "id" in edges:
        name = "edge_id" if details.keys() & {"id", "id:string"} else "id"
        details[f"{name}:string"] = edges["id"]
    default = "false" if elements["graph"][-1].get("edgedefault") == "undirected" else "true"
    kinds = {edge.get("directed", default) in ("true", "1") for edge in elements["edge"] or [{}]}
    directed = kinds.pop() if len(kinds) == 1 else "It mixes directed and undirected edges"
    ends = edges["source"], edges["target"]
    return _sheet(nodes["id"], attributes, ends, details, directed=directed, typed=False)


def _xml_elements(data: bytes) -> dict[str, list[Element]]:
    """The elements by tag. Building a whole tree would take twice as long."""
    elements: dict[str, list[Element]] = defaultdict(list)
    parents: list[Element] = [{}]
    text: list[str] = []

    def start(tag: str, element: Element) -> None:
        parents.append(element)
        text.clear()

    def end(tag: str) -> None:
        element = parents.pop()
        if tag in ("data", "default"):
            parents[-1]["#" + element.get("key", "")] = "".join(text)
        else:
            elements[tag].append(element)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise unreadable("GraphML", error) from error
    return elements


def _graphml_columns(elements: dict[str, list[Element]], tag: str) -> tuple[Columns, Columns]:
    """The XML attributes of the nodes or the edges, and their data, headed as in neo4j-admin."""
    owners = elements[tag]

    def column(name: str, default: str = "") -> pa.Array:
        return pa.array([owner.get(name, default) for owner in owners], pa.large_string())

    present = set().union(*owners)
    declared = {f"#{key.get('id')}": key for key in elements["key"]}
    data = {}
    for name in dict.fromkeys([*declared, *sorted(present)]):
        key = declared.get(name, {})
        has_default = "#" in key and key.get("for", "all") in (tag, "all")
        if name[0] == "#" and (name in present or has_default) and "yfiles.type" not in key:
            heading, cells = key.get("attr.name", name[1:]), column(name, key.get("#", ""))
            if key.get("attr.type") == "string":
                data[f"{heading}:string"] = cells
            else:
                data[heading] = pc.utf8_trim_whitespace(cells)
    required = {"id"} if tag == "node" else {"source", "target"}
    return {name: column(name) for name in required | (present & {"id", "label"})}, data


def read_with_igraph(file: InputFile, kind: str) -> Sheet:
    """GML or Pajek."""
    igraph = import_extra("igraph", "formats")
    text = _one_kind_of_line(file.text()) if kind == "Pajek" else file.text()
    # igraph reads only real files, and warns of drawing attributes that it leaves out.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "graph")).write_bytes(text.encode())
        try:
            graph = igraph.Graph.Read(str(path), format=kind.lower())
        except (igraph.InternalError, NotImplementedError, ValueError) as error:
            raise unreadable(kind, error) from error
    attributes = {name: _igraph_attribute(graph.vs[name]) for name in graph.vs.attributes()}
    keys = _node_keys(attributes, kind, graph.vcount())
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    if two_mode := kind == "Pajek" and "type" in attributes:
        attributes["bipartite"] = attributes.pop("type")
    return _sheet(
        keys,
        attributes,
        (keys.take(ends[:, 0]), keys.take(ends[:, 1])),
        {name: _igraph_attribute(graph.es[name]) for name in graph.es.attributes()},
        directed=graph.is_directed(),
        bipartite=two_mode,
    )


def _one_kind_of_line(pajek: str) -> str:
    """Drop empty sections, because igraph takes the whole graph's direction from the last one."""
    pajek = re.sub(rf"{_PAJEK_SECTION}\s*(?=\*|\Z)", "", pajek + "\n")
    if len({kind.lower() for kind in re.findall(_PAJEK_SECTION, pajek)}) > 1:
        raise InputError("It mixes *Arcs with *Edges. Put all lines under one of the two.")
    if size := re.search(r"(?im)^\*vertices\s+(\d+)", pajek):
        check_size(int(size[1]), 0)
    return pajek


def _igraph_attribute(values: list[Any]) -> pa.Array:
    """igraph gives every number as a float, and a missing value as NaN or empty text."""
    column = pa.array([None if value == "" else value for value in values], from_pandas=True)
    try:
        return column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
    except pa.ArrowInvalid:
        return column


def _node_keys(attributes: Columns, kind: str, count: int) -> pa.Array:
    """Take the first attribute that names every node once; Pajek's numbers are the last resort."""
    for name in ("name" if kind == "Pajek" else "label", "id"):
        values = attributes.get(name)
        if values is not None and values.null_count == 0 and len(values.unique()) == count:
            return attributes.pop(name)
    if kind != "Pajek" and count:
        raise InputError("Its nodes do not each have an id of their own.")
    return pa.array(np.arange(1, count + 1))


def _sheet(
    keys: pa.Array, attributes: Columns, ends: tuple[Any, Any], details: Columns, **stated: Any
) -> Sheet:
    unordered = stated["directed"] is False
    side = attributes.get("bipartite", attributes.get("bipartite:string"))  # networkx's mark
    if side is not None and unordered:
        is_item = pc.match_substring_regex(side.cast(pa.string()), "(?i)^(1|1.0|true)$")
        swapped = pc.is_in(ends[0], keys.filter(is_item))
        ends = pc.if_else(swapped, ends[1], ends[0]), pc.if_else(swapped, *ends)
    edges = pa.table([*ends, *details.values()], names=["source", "target", *details])
    nodes = pa.table([keys, *attributes.values()], names=["key", *attributes])
    return Sheet(edges, nodes=nodes, unordered=unordered, **stated)
