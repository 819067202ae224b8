"""The command demo."""

from argparse import Namespace
from typing import Any

from neolink.cli.console import Console, table_lines
from neolink.cli.local_command import how_to_connect
from neolink.jobs import nightly_run, report_job
from neolink.jobs.demo_graph import connect, friendships, own_server
from neolink.neo4j import queries
from neolink.neo4j.store import Neo4j

_QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "suggestions": ("People whom user 17 may know", {"key": 17, "limit": 5}),
    "influencers": ("The most influential people", {"limit": 3}),
    "strongest_ties": ("The strongest ties", {"limit": 3}),
}


def demo(args: Namespace, console: Console) -> None:
    report_job.check_report_path(args.out)
    progress = console.progress
    console.say("Starting a Neo4j for the demo. The first start downloads it.")
    with (
        own_server(bool(args.keep), progress) as server,
        connect(server, progress) as db,
        console.announcing_compilation(),
    ):
        loaded = db.load(*friendships())
        _tell(console, f"Loaded a generated network of friends into Neo4j {server.version}.")
        _tell(console, "", "$ neolink run --label Person --rel KNOWS --key id --write")
        summary = nightly_run.run(db, write=True, progress=progress)
        _tell(console, *summary.lines())
        answers = {name: _ask(console, db, name) for name in _QUESTIONS}
        report_job.report(
            db, args.out, caption="name", clusters="club", title="neolink demo", progress=progress
        )
        closing = how_to_connect(server) if args.keep else ["The demo's server and data are gone."]
        data = {"loaded": loaded.to_dict(), "queries": answers, "report": args.out}
        data["uri"] = server.uri if args.keep else None
    lines = ["", *closing, f"Open the report in a browser: {args.out}"]
    console.summary(lines, summary.to_dict() | data)


def _ask(console: Console, db: Neo4j, name: str) -> list[dict[str, Any]]:
    heading, values = _QUESTIONS[name]
    rows = queries.get(name).run(db, values)
    typed = " ".join(f"{parameter}={value}" for parameter, value in values.items())
    _tell(console, "", f"$ neolink query {name} {typed}    # {heading}", *table_lines(rows))
    return rows


def _tell(console: Console, *lines: str) -> None:
    if not console.json:
        console.summary(lines, {})
