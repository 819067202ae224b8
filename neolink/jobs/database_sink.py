"""Result tables on their way to the database, under the job's lease."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from neolink.jobs.graph_source import GraphSource
from neolink.neo4j.errors import RefusedError


@contextmanager
def database_sink(
    source: GraphSource,
    columns: Mapping[str, Sequence[str]],
    *,
    replace: bool = False,
    all_sources: bool = False,
    has_files: bool = False,
) -> Iterator[Callable[..., None]]:
    """Yield `put`, which takes the tables of `Neo4j.write` and writes them in the background.
    Without a database that could be written to, it drops them.

    `columns` holds what will go on each "node" or "relationship", and `replace` is as in
    `Neo4j.job`. A dry run that `has_files` to write goes on though a write would be refused.
    """
    db, call, summary, job = source.db, source.call, source.summary, None
    with ExitStack() as stack:
        if db and source.definition.key is None:
            summary.notes.append("With no key, nodes go by element id and cannot be written.")
        elif db:
            declared = {f"{kind}_properties": names for kind, names in columns.items()}
            run = db.job(**declared, replace=replace, write=call.write, force=call.force)
            try:
                with summary.timing("check"):
                    job = stack.enter_context(run)
            except RefusedError as refusal:
                if call.write or not has_files:
                    raise
                summary.notes.append(f"Writing to the database would be refused. {refusal}")

        @cache
        def writing() -> Callable[..., None]:
            """Opened by the first table, since it needs the nodes as they were read."""
            return stack.enter_context(db.writing(all_sources)) if db and job else lambda **_: None

        yield lambda **tables: writing()(**tables)
        if job and summary.quality:
            job.quality = str(summary.quality)
    if job:
        summary.job = source.definition.name
        summary.written, summary.dry_run = job.counts, job.dry_run
        summary.notes += job.counts.notes
        summary.seconds["write" if call.write else "compare"] = job.counts.seconds
