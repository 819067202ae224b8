"""The commands run, enrich and suggest."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from neolink.cli import flag_kinds, flags, job_arguments
from neolink.cli.console import Console
from neolink.cli.exit_codes import Reported, exit_code
from neolink.cli.summary_text import rows_to_keep, show
from neolink.errors import InputError, NeolinkError
from neolink.jobs import nightly_run
from neolink.jobs.definition.config_file import PATHS, ConfiguredJob
from neolink.jobs.definition.job_options import Definition
from neolink.jobs.stage_choices import check_choices


def run(args: Namespace, console: Console) -> None:
    if args.config is None or args.file is not None:
        return _run_one(args, console)
    jobs = job_arguments.configured_jobs(args)
    for name, job in jobs.items():
        try:
            check_choices(Definition(**job.options))
        except InputError as error:
            raise InputError(f"In {args.config!r}, job {name!r}: {error}") from None
    calls = {name: _as_flags(args, job) for name, job in jobs.items()}
    for call in calls.values():
        job_arguments.check_outputs(call)
    if len(calls) == 1:
        (only,) = calls.values()
        return _run_one(only, console)
    for name in {*PATHS, "sources", "sources_file"}:
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for one job. Name it with --job.")
    return _run_several(calls, console)


def _as_flags(args: Namespace, job: ConfiguredJob) -> Namespace:
    """The call for one job of a file, whose paths stand in for flags that are not given."""
    local = {name: it for name, it in job.local.items() if getattr(args, name) is None}
    return Namespace(**vars(args) | local | {"job": job.options["job"]})


def _run_several(calls: dict[str, Namespace], console: Console) -> None:
    """One tenant's failure must not leave the others without their night's run."""
    codes, documents = [], []
    for name, call in calls.items():
        own = _OneOfSeveral(console)
        try:
            _run_one(call, own)
        except NeolinkError as error:
            code = exit_code(error)
            own.fail(code, f"The job {name!r} failed. {error}", getattr(error, "committed", None))
            codes.append(code)
        documents.append(own.document | {"job": name})
    if console.json:
        console.result((), {"jobs": documents})
    if codes:
        raise Reported(codes[0])


class _OneOfSeveral(Console):
    """Keeps a job's JSON back, so that the command prints one document."""

    def __init__(self, console: Console):
        super().__init__(console.quiet, console.json)
        self.warnings = console.warnings
        self.document: dict[str, Any] = {}

    def result(self, lines: Iterable[str], data: Any) -> None:
        self.document = data


def _run_one(args: Namespace, console: Console) -> None:
    outputs = {"out": job_arguments.main_output(args), "out_nodes": args.out_nodes}
    options = outputs | _enriching(args, args.out_nodes)
    options |= job_arguments.with_sources(args, *flags.SUGGESTING)
    _run(args, console, is_run=True, **options)


def enrich(args: Namespace, console: Console) -> None:
    out = job_arguments.main_output(args)
    if out == "-" and args.scores and not (args.measures or args.out_relationships or args.write):
        args.measures = ["none"]  # Standard output holds one table: the one that was named.
    if args.measures == ["none"] and args.out_relationships is None:
        args.out_relationships, out = out, None  # The scores are then the only table.
    elif args.measures == ["none"]:
        out = args.out
    # Unlike run, which stands for the whole job, enrich leaves a stage that it skips as it is.
    stages = {name: None if it == ["none"] else it for name, it in _enriching(args, out).items()}
    _run(args, console, k=None, out_nodes=out, **stages)


def suggest(args: Namespace, console: Console) -> None:
    options = job_arguments.with_sources(args, *flags.SUGGESTING)
    _run(args, console, measures=None, scores=None, out=job_arguments.main_output(args), **options)


def _enriching(args: Namespace, out_nodes: str | None) -> dict[str, Any]:
    """From a file, a table that has nowhere to go is not computed."""
    options = flag_kinds.given(args, *flags.ENRICHING)
    places = {
        "measures": ("--out-nodes", out_nodes),
        "scores": ("--out-relationships", args.out_relationships),
    }
    for stage, (flag, path) in places.items():
        if args.file is None or path is not None or (args.json and args.out is None):
            continue
        if options.setdefault(stage, ["none"]) != ["none"]:
            raise InputError(f"The {stage} are a table of their own. Name its file with {flag}.")
    return options


def _run(args: Namespace, console: Console, **options: Any) -> None:
    stored = bool(args.write or args.out or (args.file and not args.json))
    if stored and args.file and options.get("similar") and not options.get("out_similar"):
        raise InputError(
            "The items' lists are a table of their own. Name its file with --out-similar."
        )
    keep = rows_to_keep(stored, everything=bool(args.file or {"sources", "n"} & options.keys()))
    options |= flag_kinds.given(args, *flags.EXACTNESS)
    with job_arguments.job_options(args, console, **options) as (source, options):
        summary = nightly_run.run_stages(source, keep=keep, **options)
    show(console, summary)
