"""The commands init, jobs, load, clean and query."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from neolink.cli import flag_kinds, flags, job_arguments
from neolink.cli.console import Console, table_lines
from neolink.errors import InputError, unknown_name
from neolink.jobs.definition import option_changes
from neolink.jobs.definition.job_options import Definition, checked
from neolink.neo4j import queries
from neolink.neo4j.errors import ConnectError


def init(args: Namespace, console: Console) -> None:
    from neolink.jobs.proposal import propose

    with job_arguments.connection(args) as connection:
        text = propose(connection)
    console.result(text.splitlines(), {"toml": text})
    console.say("Save this as neolink.toml, and try it with: neolink run --config neolink.toml")


def jobs(args: Namespace, console: Console) -> None:
    from neolink.neo4j.job_status import list_jobs

    with job_arguments.connection(args) as connection:
        found = {job["name"]: job for job in list_jobs(connection)}
    if args.job is not None and args.job not in found:
        raise unknown_name("job", args.job, found)
    shown = [job for name, job in found.items() if args.job in (None, name)]
    console.result([line for job in shown for line in ("", *_job_lines(job))][1:], shown)
    if not shown:
        console.say("There are no jobs in this database. To propose one, run: neolink init")


def _job_lines(job: dict[str, Any]) -> list[str]:
    from neolink.jobs.run_summary import headed_lines

    options = [
        option_changes.describe({name: it}) for name, it in (job["definition"] or {}).items()
    ]
    ago = job["finished_at"] and f"{job['finished_at']} ({job['hours_ago']:g} hours ago)"
    sections = {
        "Job": [f"{job['name']}: {job['status']}"],
        "Definition": options or ["not recorded: state it with a full run"],
        "Last run": [ago or "no full run has finished"],
        "Last error": [job["error"] and " ".join(filter(None, [job["failed_at"], job["error"]]))],
        "Quality": [job["quality"]],
    }
    return headed_lines(sections)


def load(args: Namespace, console: Console) -> None:
    from neolink.cli import summary_text
    from neolink.jobs import load_and_clean
    from neolink.neo4j.write.edge_loader import UNNAMED

    if args.type and args.label and not args.rel:
        args.rel = [UNNAMED]
    options = job_arguments.file_options(args) | flag_kinds.given(
        args, flags.DIRECTED, *flags.ROLES
    )
    with job_arguments.database(args, console) as db:
        summary = load_and_clean.load(
            db, args.file, write=bool(args.write), key=args.node_key, **options
        )
    summary_text.show(console, summary)


def clean(args: Namespace, console: Console) -> None:
    from neolink.cli import summary_text
    from neolink.jobs import load_and_clean

    for name in job_arguments.beside_file(args).keys() - {"job"}:
        raise InputError(
            f"clean removes all that a job wrote. Leave out {flag_kinds.of_option(name).option}."
        )
    with job_arguments.database(args, console) as db:
        summary_text.show(console, load_and_clean.clean(db, write=bool(args.write)))


def query(args: Namespace, console: Console) -> None:
    if args.name is None:
        return _list_queries(console)
    chosen = queries.get(args.name)
    if not (args.label or args.job or args.config):
        for name, value in chosen.example.items():
            setattr(args, name, getattr(args, name) or value)
    options = flag_kinds.given(args, *flag_kinds.of_options("directed", "time", "include_linked"))
    options |= job_arguments.beside_file(args)
    if not (args.values or args.run or args.write or args.out):
        text = chosen.render(_job_to_print(args, console, chosen, options))
        console.result(text.splitlines(), {"name": chosen.name, "cypher": text})
        return console.say("To run it, add its parameters as NAME=VALUE, or --run.")
    if not all("=" in value for value in args.values):
        raise InputError("Give a query's parameters as NAME=VALUE, such as key=42.")
    values = dict(value.split("=", 1) for value in args.values)
    return _run_query(args, console, partial(chosen.run, params=values, **options))


def _job_to_print(
    args: Namespace, console: Console, query: queries.Query, options: dict[str, Any]
) -> Definition:
    """The job as the database remembers it. With no server named, as the flags or the file say."""
    try:
        db = job_arguments.database(args, console)
    except ConnectError:
        configured = job_arguments.configured_job(args)
        stated = configured.options if configured else job_arguments.selection_options(args)
        if not stated.get("label") or args.uri:
            raise
        console.say("No server is named, so this query has only the rules that are given here.")
        return option_changes.for_call(Definition(**stated), checked(options))
    with db:
        return query.job_of(db, **options)


def _run_query(args: Namespace, console: Console, run: Callable[..., list[dict[str, Any]]]) -> None:
    import pandas as pd

    from neolink.cli import summary_text
    from neolink.jobs.file_sink import FileSink
    from neolink.jobs.run_summary import Summary

    job_arguments.check_outputs(args)
    summary = Summary()
    outputs = FileSink(summary, {"answer": args.out}, args.format, keep=0)
    with job_arguments.database(args, console) as db:
        rows = run(db, write=bool(args.write))
    if args.out:
        outputs.put("answer", pd.DataFrame(rows))
        summary_text.show(console, summary)
    else:
        console.result(table_lines(rows), rows)
    if not rows:
        console.say("No rows.")


def _list_queries(console: Console) -> None:
    rows = [
        {
            "query": each.name,
            "parameters": " ".join(parameter.name for parameter in each.parameters),
            "description": each.description + (" Needs --write." if each.writes else ""),
        }
        for each in queries.library().values()
    ]
    console.result(table_lines(rows), rows)
