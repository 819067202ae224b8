"""Telling a file's format, and reading Parquet and Matrix Market."""

import io
import re

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from neolink.checks import check_size
from neolink.errors import InputError
from neolink.files.graph_formats import read_graphml, read_with_igraph
from neolink.files.input_file import InputFile, Sheet, unreadable

_GRAPH_SUFFIXES = {".graphml": "GraphML", ".gml": "GML", ".paj": "Pajek", ".pajek": "Pajek"}
# For standard input, and for suffixes that several formats use (.xml, .net, .txt).
_GRAPH_OPENINGS = {
    "GraphML": rb"\s*<(\?xml|graphml|!--)",
    "GML": rb"(?>(Creator|Version|#).*\s+)*graph\s+\[",
    "Pajek": rb"(?i)(?>%.*\s+)*\*(vertices|network)\s",
}
_LEAST_ONE_WAY = 0.05  # of the edges of a graph that is plainly directed


def read_format(file: InputFile) -> Sheet | None:
    """The file's table, or None if it is delimited text."""
    opening = file.data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if file.suffix in (".parquet", ".pq") or file.data[:4] == file.data[-4:] == b"PAR1":
        return _parquet(file)
    if file.suffix == ".mtx" or opening.startswith(b"%%MatrixMarket"):
        return _matrix_market(file)
    recognised = (kind for kind, start in _GRAPH_OPENINGS.items() if re.match(start, opening))
    kind = _GRAPH_SUFFIXES.get(file.suffix) or next(recognised, None)
    if kind is None:
        return None
    return read_graphml(file) if kind == "GraphML" else read_with_igraph(file, kind)


def direction_of_mirrored(one_way: int, edges: int) -> bool | str:
    """For SNAP and Matrix Market, which may store an undirected graph as each edge both ways."""
    if 0 < one_way < _LEAST_ONE_WAY * edges:
        return f"All but {one_way:,} of its {edges:,} edges are listed both ways"
    return bool(one_way)


def _parquet(file: InputFile) -> Sheet:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data)).read()
    except (pa.ArrowException, OSError) as error:
        raise unreadable("Parquet", error) from error
    # pandas' name for an index that had none.
    names = ["" if name == "__index_level_0__" else name for name in table.column_names]
    return Sheet(table.rename_columns(names))


def _matrix_market(file: InputFile) -> Sheet:
    import scipy.io

    data = file.text().encode() + b"\n"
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
    one_way = (matrix != matrix.T).nnz // 2 if square and symmetry == "general" else 0
    symmetric = square and not one_way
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
        directed=direction_of_mirrored(one_way, entries),
        bipartite=not square,
        unordered=symmetric,
        nodes=nodes,
    )
