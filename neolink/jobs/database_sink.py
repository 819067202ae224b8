"""Result tables on their way to the database, under the job's lease."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from neolink.jobs.job_input import JobInput
from neolink.neo4j.errors import RefusedError


@contextmanager
def database_sink(
    job_input: JobInput,
    columns: Mapping[str, Sequence[str]],
    *,
    replace: bool = False,
    whole: Collection[str] = (),
    has_files: bool = False,
) -> Iterator[Callable[..., None]]:
    """Yield `put`, which takes the tables of `Neo4j.write` and writes them in the background.
    Without a database that could be written to, it drops them.

    `columns` holds what will go on each "node" or "relationship", `replace` is as in `Neo4j.job`,
    and `whole` as in `JobRun.writing`. A dry run that `has_files` to write goes on though a write
    would be refused.
    """
    db, call, summary, run = job_input.db, job_input.call, job_input.summary, None
    with ExitStack() as stack:
        if db and job_input.definition.key is None:
            summary.notes.append("With no key, nodes go by element id and cannot be written.")
        elif db:
            declared = {f"{kind}_properties": names for kind, names in columns.items()}
            opening = db.job(**declared, replace=replace, write=call.write, force=call.force)
            try:
                with summary.timing("check"):
                    run = stack.enter_context(opening)
            except RefusedError as refusal:
                if call.write or not has_files:
                    raise
                summary.notes.append(f"Writing to the database would be refused. {refusal}")

        @cache
        def writing() -> Callable[..., None]:
            """Opened by the first table, since it needs the nodes as they were read."""
            return stack.enter_context(db.writing(whole)) if db and run else lambda **_: None

        yield lambda **tables: writing()(**tables)
        if run and summary.quality:
            run.quality = str(summary.quality)
    if run:
        summary.job = job_input.definition.name
        summary.written, summary.dry_run = run.counts, run.dry_run
        summary.notes += run.counts.notes
        summary.seconds["write" if call.write else "compare"] = run.counts.seconds
