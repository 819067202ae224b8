"""Putting an edge file into Neo4j, and taking a job's results out again."""

from typing import Any

from neolink.errors import InputError
from neolink.files import EdgeFile, read_tables
from neolink.files.file_source import FileSource
from neolink.jobs.run_summary import Read, Summary
from neolink.neo4j.job_node import read_definitions
from neolink.neo4j.store import Neo4j
from neolink.neo4j.write.edge_loader import UNNAMED
from neolink.runtime.atomic_files import FilePath


def load(db: Neo4j, path: FilePath, *, write: bool = False, **options: Any) -> Summary:
    """Store every row and column of an edge file. `options` are those of `read_tables`."""
    summary, two_labels = Summary(dry_run=not write), bool(db.selection.target_label)
    db.selection.require_key("Loading")
    if options.get("bipartite") and not two_labels:
        raise InputError("Users and items need a label each. Name the items' with --target-label.")
    if two_labels:
        options["bipartite"] = True
    if options.get("type") is not None and db.selection.rel != (UNNAMED,):
        options["rel"] = db.selection.rel
    with summary.timing("check"):
        db.connection.read("RETURN 1")
    with summary.timing("read"):
        tables = read_tables(path, **options)
    if tables.bipartite and not two_labels:
        raise InputError(
            "The file links two kinds of node, whose keys may overlap. Name the second with "
            "--target-label, or give --no-bipartite if they are one kind."
        )
    _refuse_merged_identifiers(tables)
    with summary.timing("write" if write else "compare"):
        type = tables.roles.get("type")
        summary.written = counts = db.load(tables.edges, tables.nodes, type=type, dry_run=not write)
    summary.notes += counts.notes
    kind = "user-item" if two_labels else "directed" if tables.directed else "undirected"
    nodes = counts.nodes.written + counts.nodes.unchanged + counts.nodes.skipped
    summary.read = Read(str(FileSource(path)), kind, nodes, len(tables.edges), {})
    if type is not None:
        rows = tables.edges[type].value_counts().sort_index()
        listing = ", ".join(f"{count:,} {name!r}" for name, count in rows.items())
        summary.notes.append(f"By type, the relationships are {listing}.")
    if names := [name for name in tables.edges.columns[2:] if name != type]:
        summary.notes.append(f"The relationships' properties are {', '.join(map(repr, names))}.")
    if tables.directed:
        summary.notes.append("The graph is directed: give --directed to the other commands.")
    return summary


def _refuse_merged_identifiers(tables: EdgeFile) -> None:
    """As numbers, the tenants 1.1 and 1.10 would be one."""
    for name, text in tables.node_text.items():
        numbers = tables.nodes[name].dropna() if tables.nodes is not None else None
        if numbers is None or numbers.dtype.kind not in "if":
            continue
        spellings = text[numbers.index].groupby(numbers).unique()
        for one, other, *_ in spellings[spellings.map(len) > 1]:
            raise InputError(
                f"The nodes' column {name!r} has both {one!r} and {other!r}. Head it "
                f"'{name}:string' if those differ, or '{name}:float' if they are one number."
            )


def clean(db: Neo4j, *, write: bool = False) -> Summary:
    """Remove all that the job wrote."""
    summary = Summary(job=db.name, dry_run=not write)
    with summary.timing("write" if write else "compare"):
        jobs = read_definitions(db.connection)
        summary.written = db.clean(dry_run=not write)
    summary.notes += summary.written.notes
    if summary.job not in jobs:
        others = f" The jobs are {', '.join(map(repr, sorted(jobs)))}." if jobs else ""
        summary.notes.append(f"There is no job {summary.job!r} in this database.{others}")
    return summary
