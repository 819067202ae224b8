"""The formats that have a reader of their own: Parquet, Matrix Market, GraphML, GML and Pajek."""

import io
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from neolink.checks import check_size
from neolink.errors import InputError, import_extra
from neolink.files.source import Sheet, Source, unreadable

_GRAPH_SUFFIXES = {".graphml": "GraphML", ".gml": "GML", ".paj": "Pajek", ".pajek": "Pajek"}
# For standard input, and for suffixes that several formats use (.xml, .net, .txt).
_GRAPH_OPENINGS = {
    "GraphML": rb"\s*<(\?xml|graphml|!--)",
    "GML": rb"(?>(Creator|Version|#).*\s+)*graph\s+\[",
    "Pajek": rb"(?i)(?>%.*\s+)*\*(vertices|network)\s",
}
_PAJEK_SECTION = r"(?im)^\*(arcs|edges)\b.*\n"


def read_format(source: Source) -> Sheet | None:
    """The file's table, or None if it is delimited text."""
    opening = source.data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if source.suffix in (".parquet", ".pq") or source.data[:4] == source.data[-4:] == b"PAR1":
        return _parquet(source)
    if source.suffix == ".mtx" or opening.startswith(b"%%MatrixMarket"):
        return _matrix_market(source)
    recognised = (kind for kind, start in _GRAPH_OPENINGS.items() if re.match(start, opening))
    kind = _GRAPH_SUFFIXES.get(source.suffix) or next(recognised, None)
    return None if kind is None else _graph_file(source, kind)


def _parquet(source: Source) -> Sheet:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(source.data)).read()
    except (pa.ArrowException, OSError) as error:
        raise unreadable("Parquet", error) from error
    # pandas' name for an index that had none.
    names = ["" if name == "__index_level_0__" else name for name in table.column_names]
    return Sheet(table.rename_columns(names))


def _matrix_market(source: Source) -> Sheet:
    import scipy.io
    import scipy.sparse as sp

    data = source.text().encode() + b"\n"
    try:
        rows, columns, entries, _, field, symmetry = scipy.io.mminfo(io.BytesIO(data))
        check_size(max(rows, columns), entries)
        if field == "complex" or 2 * entries > len(data) * (1 if symmetry == "general" else 2):
            raise ValueError(f"it does not hold the {entries:,} real entries that it announces.")
        matrix = sp.coo_array(scipy.io.mmread(io.BytesIO(data)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise unreadable("Matrix Market", error) from error
    square = rows == columns
    symmetric = square and (symmetry != "general" or (matrix != matrix.T).nnz == 0)
    kept = (matrix.data != 0) & (matrix.row >= matrix.col if symmetric else True)
    edges = {"source": matrix.row[kept] + 1, "target": matrix.col[kept] + 1}
    if field != "pattern":
        edges["weight"] = matrix.data[kept]
    nodes = pa.table({"key": np.arange(1, rows + 1)})
    if not square:
        sides = np.repeat(["source", "target"], [rows, columns])
        nodes = pa.table({"key": np.r_[1 : rows + 1, 1 : columns + 1], "label": sides})
    return Sheet(
        pa.table(edges),
        directed=square and not symmetric,
        bipartite=not square,
        symmetric=symmetric,
        nodes=nodes,
    )


def _graph_file(source: Source, kind: str) -> Sheet:
    graph = _parse_graph(source, kind)
    attributes = {name: _attribute(graph.vs[name]) for name in graph.vs.attributes()}
    keys = _node_keys(attributes, kind, graph.vcount())
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    two_mode = kind == "Pajek" and "type" in attributes
    if two_mode:
        attributes["bipartite"] = attributes.pop("type")
    side = attributes.get("bipartite")  # networkx's mark on the items
    if side is not None and side.null_count == 0 and not graph.is_directed():
        is_item = np.array([value not in (0, "0") for value in side.to_pylist()])
        ends = np.where(is_item[ends[:, :1]], ends[:, ::-1], ends)
    details = {name: _attribute(graph.es[name]) for name in graph.es.attributes()}
    edges = pa.table(
        [keys.take(ends[:, 0]), keys.take(ends[:, 1]), *details.values()],
        names=["source", "target", *details],
    )
    return Sheet(
        edges,
        directed=graph.is_directed(),
        bipartite=two_mode,
        symmetric=not graph.is_directed(),
        nodes=pa.table([keys, *attributes.values()], names=["key", *attributes]),
    )


def _parse_graph(source: Source, kind: str) -> Any:
    igraph = import_extra("igraph", "formats")
    if kind == "GraphML":  # XML names its own encoding.
        data = source.data
    else:
        data = (_one_kind_of_line(source.text()) if kind == "Pajek" else source.text()).encode()
    # igraph reads only real files, and warns of drawing attributes that it leaves out.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "graph")
        path.write_bytes(data)
        try:
            return igraph.Graph.Read(str(path), format=kind.lower())
        except (igraph.InternalError, NotImplementedError, ValueError) as error:
            raise unreadable(kind, error) from error


def _one_kind_of_line(pajek: str) -> str:
    """Drop empty sections, because igraph takes the whole graph's direction from the last one."""
    pajek = re.sub(rf"{_PAJEK_SECTION}\s*(?=\*|\Z)", "", pajek + "\n")
    if len({kind.lower() for kind in re.findall(_PAJEK_SECTION, pajek)}) > 1:
        raise InputError("It mixes *Arcs with *Edges. Put all lines under one of the two.")
    if size := re.search(r"(?im)^\*vertices\s+(\d+)", pajek):
        check_size(int(size[1]), 0)
    return pajek


def _attribute(values: list[Any]) -> pa.Array:
    """igraph gives every number as a float, and a missing value as NaN or empty text."""
    column = pa.array([None if value == "" else value for value in values], from_pandas=True)
    try:
        return column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
    except pa.ArrowInvalid:
        return column


def _node_keys(attributes: dict[str, pa.Array], kind: str, count: int) -> pa.Array:
    """Take the first attribute that names every node once; Pajek's numbers are the last resort."""
    for name in {"GraphML": ["id"], "GML": ["label", "id"], "Pajek": ["name", "id"]}[kind]:
        values = attributes.get(name)
        if values is not None and values.null_count == 0 and len(values.unique()) == count:
            return attributes.pop(name)
    if kind != "Pajek" and count:
        raise InputError("Its nodes do not each have an id of their own.")
    return pa.array(np.arange(1, count + 1))
