"""The command demo."""

from argparse import Namespace

from neolink.cli.console import Console, table_lines
from neolink.cli.local_command import how_to_connect
from neolink.jobs.demo_job import QUESTIONS, run_demo
from neolink.jobs.report_job import check_report_path


def demo(args: Namespace, console: Console) -> None:
    check_report_path(args.out)
    console.say("Starting a Neo4j for the demo. The first start downloads it.")
    with console.announcing_compilation():
        server, loaded, summary, answers = run_demo(args.out, bool(args.keep), console.progress)
    lines = [f"Loaded a generated network of friends into Neo4j {server.version}.", ""]
    lines += ["$ neolink run --label Person --rel KNOWS --key id --write", *summary.lines(), ""]
    for name, (heading, values) in QUESTIONS.items():
        typed = " ".join(f"{parameter}={value}" for parameter, value in values.items())
        lines += [f"$ neolink query {name} {typed}    # {heading}", *table_lines(answers[name]), ""]
    lines += how_to_connect(server) if args.keep else ["The demo's server and data are gone."]
    lines.append(f"Open the report in a browser: {args.out}")
    data = {"loaded": loaded.to_dict(), "queries": answers, "report": args.out}
    data["uri"] = server.uri if args.keep else None
    console.summary(lines, summary.to_dict() | data)
