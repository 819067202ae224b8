"""From arguments to what a job works on: a database or files, a cluster, and its outputs."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neolink.checks import listed
from neolink.cli import file_flags, flags
from neolink.cli.console import Console
from neolink.cli.flag_kinds import Flag, given
from neolink.errors import InputError, import_extra, unknown_name
from neolink.jobs.definition.config_file import ConfiguredJob, read_config
from neolink.jobs.definition.job_options import OPTIONS
from neolink.neo4j.errors import ConnectError
from neolink.runtime.atomic_files import check_distinct

if TYPE_CHECKING:
    from neolink.neo4j.connection import Connection
    from neolink.neo4j.store import Neo4j

_SCHEDULER_SECONDS = 5
_INPUTS = (
    "file",
    "config",
    "nodes",
    "hidden",
    "sources_file",
    "env_file",
    "exclude",
    "dismissed",
    "context",
    "model",
)
_OUTPUTS = ("out", "out_similar", "out_nodes", "out_relationships", "save_model")


def selection_options(args: Namespace) -> dict[str, Any]:
    options = given(args, flags.KEY, *flags.SELECTION, *flags.RULES)
    options.pop("config", None)
    return options


def configured_jobs(args: Namespace) -> dict[str, ConfiguredJob]:
    """The jobs of --config, or the one that --job names."""
    jobs = read_config(args.config)
    if args.job is None:
        return jobs
    if args.job not in jobs:
        raise unknown_name(f"job in {args.config!r} called", args.job, jobs)
    return {args.job: jobs[args.job]}


def configured_job(args: Namespace) -> ConfiguredJob | None:
    if getattr(args, "config", None) is None:
        return None
    first, *others = (jobs := configured_jobs(args)).values()
    if others:
        raise InputError(f"Name one of the file's jobs with --job: {', '.join(map(repr, jobs))}.")
    return first


def database(args: Namespace, console: Console) -> "Neo4j":
    """The job of the file or of the flags. With a file, the flags are left for `beside_file`."""
    configured = configured_job(args)
    if not (configured or args.label or args.job):
        either = "Give an edge file, or select" if getattr(args, "file", "") is None else "Name"
        raise InputError(
            f"{either} the graph in Neo4j: --label Person --rel KNOWS --key id, or --job NAME"
        )
    from neolink.neo4j.store import Neo4j

    options = configured.options if configured else selection_options(args)
    login = given(args, *flags.CONNECTION)
    if configured and "database" in configured.local:
        login.setdefault("database", configured.local["database"])
    return Neo4j(login.pop("uri", None), **options, **login, progress=console.progress)


def beside_file(args: Namespace) -> dict[str, Any]:
    """The selection's flags, where --config states the job: they hold for this call alone."""
    return selection_options(args) if args.config else {}


@contextmanager
def connection(args: Namespace) -> Iterator["Connection"]:
    from neolink.neo4j.connection import Connection
    from neolink.neo4j.login import find_login

    with closing(Connection(find_login(**given(args, *flags.CONNECTION)))) as opened:
        yield opened


def file_options(args: Namespace) -> dict[str, Any]:
    """Those of `read_tables` that concern the file alone."""
    if "://" in args.file:
        raise InputError("That is an address, not a file. For a Neo4j server, give it as --uri.")
    return format_options(args, *file_flags.FILE_FORMAT, file_flags.GROUP, flags.BIPARTITE)


def format_options(args: Namespace, *wanted: Flag) -> dict[str, Any]:
    options = given(args, *wanted)
    options["target"] = options.pop("target_column", None)
    return options


@contextmanager
def job_options(
    args: Namespace, console: Console, **own: Any
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield the graph's source, and `own` with the options that all jobs share."""
    check_outputs(args)
    options = own | given(args, *flags.GRAPH, *flags.WRITING, flags.FORMAT, *flags.RUNNING)
    options = {name: it for name, it in options.items() if name not in ("key", "bipartite")}
    options["progress"] = console.progress
    with ExitStack() as stack:
        if args.file is None:
            _refuse_file_flags(args)
            if args.bipartite and args.label and not args.target_label:
                raise InputError("In Neo4j, name the items' label with --target-label.")
            source = stack.enter_context(database(args, console))
            if args.config and not options.get("redefine"):
                once = {name: options.pop(name) for name in options.keys() & OPTIONS.keys()}
                options["once"] = once | beside_file(args)
            elif args.config:
                options |= beside_file(args)
        else:
            source = _file_source(args)
        if address := options.pop("scheduler", None):
            options["client"] = stack.enter_context(_cluster(address))
        stack.enter_context(console.announcing_compilation())
        yield source, options


def main_output(args: Namespace) -> str | None:
    """Where a command's table goes: from a file, to standard output unless --json has that."""
    return "-" if args.out is None and args.file is not None and not args.json else args.out


def with_sources(args: Namespace, *wanted: Flag) -> dict[str, Any]:
    """The given flags, with the keys of --sources-file among the `sources`."""
    options = given(args, *wanted)
    if options.pop("sources_file", None) is None:
        return options
    try:
        lines = Path(args.sources_file).read_text(args.encoding or "utf-8-sig").splitlines()
    except (OSError, UnicodeError, LookupError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {args.sources_file!r}: {cause}.") from None
    return options | {"sources": [*(args.sources or ()), *filter(None, map(str.strip, lines))]}


def _file_source(args: Namespace) -> Any:
    options, rules = file_options(args), given(args, *flags.RULES, file_flags.DISMISSED)
    options |= given(args, flags.KEY, flags.REL) | {"rel_where": rules.pop("rel_where", None)}
    _refuse(
        args,
        (*flags.IN_NEO4J, *flags.CONNECTION, flags.REDEFINE),
        "is for Neo4j, but an edge file is given",
    )
    from neolink.files.file_source import FileSource

    return FileSource(args.file, options, **rules)


def _refuse_file_flags(args: Namespace) -> None:
    """But for those that the files beside a graph in Neo4j follow."""
    followed = [each.name for each in file_flags.PAIR_FORMAT if getattr(args, "hidden", None)]
    followed += ["encoding"] if getattr(args, "sources_file", None) else []
    misplaced = tuple(each for each in file_flags.FILES if each.name not in followed)
    _refuse(args, misplaced, "is for an edge file, and none is given")


def _refuse(args: Namespace, misplaced: tuple[Flag, ...], reason: str) -> None:
    for name in given(args, *misplaced):
        raise InputError(f"--{name.replace('_', '-')} {reason}.")


def check_outputs(args: Namespace) -> None:
    if args.json and "-" in (getattr(args, name, None) for name in _OUTPUTS):
        raise InputError("--json takes standard output. Give the table a file.")

    outputs, inputs = (
        [path for name in names for path in listed(getattr(args, name, None))]
        for names in (_OUTPUTS, _INPUTS)
    )
    check_distinct(outputs, inputs)


def _cluster(address: str) -> Any:
    distributed = import_extra("distributed", "dask")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs with tracebacks.
    try:
        return distributed.Client(address, timeout=_SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
