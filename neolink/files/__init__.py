"""Edge and node tables in, result tables out."""

from neolink.files.edge_file import EdgeFile, read_edges, read_tables
from neolink.files.input_file import FileWarning
from neolink.files.key_columns import parse_keys
from neolink.files.pair_file import read_pairs
from neolink.files.table_writer import Written, check_output, write_table

__all__ = [
    "EdgeFile",
    "FileWarning",
    "Written",
    "check_output",
    "parse_keys",
    "read_edges",
    "read_pairs",
    "read_tables",
    "write_table",
]
