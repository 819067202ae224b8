"""The commands, the flags that each takes, and the parsing of a command line."""

import argparse
import sys
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from neolink.cli import file_flags, flag_kinds, flags
from neolink.cli.flag_kinds import Flag, flag, whole
from neolink.errors import InputError, unknown_name

Groups = dict[str, Sequence[Flag]]


class Command(NamedTuple):
    handler: str  # module.function, within this package
    purpose: str
    groups: Groups


def _on_a_graph(*own: Flag, files: Sequence[Flag] = file_flags.FILES) -> Groups:
    return {
        "this command": (flags.FILE, *own),
        "the graph": (flags.REL, *flags.GRAPH),
        "in Neo4j": flags.IN_NEO4J,
        "in files": files,
        "rules": flags.RULES,
        "connection": flags.CONNECTION,
        "running": flags.RUNNING,
    }


def _predicting(estimators: str) -> Groups:
    """Here --target is what to predict, as in Python, so the edges' column has a longer name."""
    column = flag("--target-column COLUMN", "likewise")
    return _on_a_graph(
        flag("--target NAME", "the attribute to predict, missing where unknown", required=True),
        *flags.node_learning(f"{estimators}; default: the best of several", "labels"),
        flags.WRITE,
        *flags.out("the predictions"),
        files=[column if each is file_flags.TARGET_COLUMN else each for each in file_flags.FILES],
    )


COMMANDS = {
    "demo": Command(
        "demo_command.demo",
        "Run the whole job on a generated graph, in a Neo4j of its own.",
        {
            "this command": (
                flag("--out -o FILE", "default: neolink-demo.html", default="neolink-demo.html"),
                flag("--keep", "leave the demo's server running"),
            )
        },
    ),
    "init": Command(
        "database_commands.init",
        "Read the database's schema, and print a neolink.toml to start from.",
        {"this command": (), "connection": flags.CONNECTION},
    ),
    "run": Command(
        "job_commands.run",
        "The nightly job: enrich and suggest, from one read.",
        _on_a_graph(
            *flags.WRITING,
            *flags.out("the suggestions"),
            flag("--out-nodes FILE", "a file for the nodes' measures"),
            *flags.ENRICHING,
            *flags.SUGGESTING,
            *flags.EXACTNESS,
        ),
    ),
    "enrich": Command(
        "job_commands.enrich",
        "Compute the nodes' centralities and the links' pair scores.",
        _on_a_graph(
            *flags.WRITING, *flags.out("the nodes' measures"), *flags.ENRICHING, *flags.EXACTNESS
        ),
    ),
    "suggest": Command(
        "job_commands.suggest",
        "Suggest new links for each node.",
        _on_a_graph(
            *flags.WRITING, *flags.out("the suggestions"), *flags.SUGGESTING, *flags.EXACTNESS
        ),
    ),
    "evaluate": Command(
        "analysis_commands.evaluate",
        "Hide links, and compare the model with the heuristics at finding them.",
        _on_a_graph(*flags.LINK_MODEL, *flags.EVALUATING, *flags.out("all the figures")),
    ),
    "classify": Command(
        "analysis_commands.classify",
        "Predict a class for the nodes that lack one.",
        _predicting("logistic, knn, forest or boosting"),
    ),
    "regress": Command(
        "analysis_commands.regress",
        "Predict a number for the nodes that lack one.",
        _predicting("linear, knn, forest or boosting"),
    ),
    "cluster": Command(
        "analysis_commands.cluster",
        "Group the nodes, and describe each group.",
        _on_a_graph(
            whole("--k -k N", "the number of clusters; default: the best from 2 to 12"),
            flag("--only LABEL", "cluster one kind of node; in a file, source or target"),
            *flags.node_learning("kmeans or gaussian; default: kmeans", "position"),
            flags.WRITE,
            *flags.out("the clusters"),
        ),
    ),
    "report": Command(
        "analysis_commands.report",
        "Draw the graph and its suggestions in one HTML file.",
        _on_a_graph(*flags.REPORTING, *flags.LINK_MODEL, *flags.RANKING),
    ),
    "query": Command(
        "database_commands.query",
        "List the Cypher library, print a query for your job, or run it.",
        {
            "this command": (
                flag("NAME", "the query to print; without one, the list", nargs="?"),
                flag("VALUES", "run it with these, such as key=42 limit=5", nargs="*"),
                flag("--run", "run it, though no values are given"),
                flag("--write", "run it, though it changes the database"),
                *flags.out("the rows"),
                *flag_kinds.of_options("directed", "time", "include_linked"),
            ),
            "in Neo4j (default: Person, KNOWS and id)": (flags.KEY, *flags.SELECTION),
            "rules": flags.RULES,
            "connection": flags.CONNECTION,
        },
    ),
    "jobs": Command(
        "database_commands.jobs",
        "List the database's jobs: their definitions, last runs and errors.",
        {"this command": (flag("--job NAME", "only this one"),), "connection": flags.CONNECTION},
    ),
    "load": Command(
        "database_commands.load",
        "Put an edge file into Neo4j. Loading it again adds nothing.",
        {
            "this command": (flag("FILE", "an edge file, or - for standard input"), flags.WRITE),
            "in Neo4j": (flags.KEY, *flags.STORED_AS, flags.JOB),
            "in files": (
                *file_flags.FILE_FORMAT,
                flag("--node-key COLUMN", "the node table's keys; default: found from the edges"),
                flags.DIRECTED,
                flags.BIPARTITE,
                *flags.ROLES,
            ),
            "connection": flags.CONNECTION,
        },
    ),
    "clean": Command(
        "database_commands.clean",
        "Remove all that a job wrote, and nothing else.",
        {
            "this command": (flags.WRITE,),
            "in Neo4j": (flags.KEY, *flags.SELECTION),
            "rules": flags.RULES,
            "connection": flags.CONNECTION,
        },
    ),
    "local": Command(
        "local_command.local",
        "Start, stop or inspect a Neo4j on this machine.",
        {
            "this command": (
                flag("ACTION", "start, stop or status"),
                flag("--home FOLDER", "the server's data; default: ~/.neolink/server"),
                flag("--version VERSION", "of Neo4j, for a new home"),
                whole("--port N", "default: the last one, else any free one"),
                flag("--heap SIZE", "such as 512m or 4g"),
                flag("--force", "stop it by killing it"),
            )
        },
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")


def parse(argv: Sequence[str]) -> tuple[Command, argparse.Namespace] | None:
    """The command and its arguments, or None if all that was asked for has been printed."""
    name, *rest = argv or ["--help"]
    if name == "--version":
        from importlib.metadata import version

        print(f"neolink {version('neolink')}")
        return None
    if name == "help" and rest:
        return parse([rest[0], "--help"])
    if name in ("--help", "-h", "help"):
        _print_overview()
        return None
    if name.startswith("-"):
        raise InputError("The command comes first, as in: neolink run --label Person ...")
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    parser, options = _parser(name)
    if {"--help", "-h"} & set(rest):
        sys.stdout.write(parser.format_help())
        return None
    _refuse_unknown_flags(rest, options)
    args, extra = parser.parse_known_intermixed_args(rest)
    if extra:  # They are not quoted: one could be the rest of a password.
        parser.error("There are too many arguments. Put commas in lists, and quotes around spaces")
    return COMMANDS[name], args


def _parser(name: str) -> tuple[_Parser, set[str]]:
    command = COMMANDS[name]
    own = command.groups["this command"]
    bare = [
        f"[{each.option}]" if "nargs" in each.settings else each.option
        for each in own
        if not each.option.startswith("-")
    ]
    parser = _Parser(
        prog=f"neolink {name}",
        usage=" ".join(["%(prog)s", *bare, "[flags]"]),
        description=command.purpose,
        add_help=False,
        allow_abbrev=False,
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=32),
    )
    options: set[str] = set()
    for title, members in {**command.groups, "printing": flags.PRINTING}.items():
        group = parser.add_argument_group(title)
        for each in members:
            options.update(each.add_to(group).option_strings)
    return parser, options


def _refuse_unknown_flags(words: Sequence[str], options: set[str]) -> None:
    for word in words:
        name = word.partition("=")[0]
        if name.startswith("--") and " " not in name and name not in (*options, "--"):
            raise unknown_name("flag", name, options)


def _print_overview() -> None:
    listing = "\n".join(f"  {name:10}{command.purpose}" for name, command in COMMANDS.items())
    print(
        "usage: neolink COMMAND [FILE] [flags]\n\n"
        "Link suggestions, centralities and node learning for Neo4j, with no server plugin.\n\n"
        f"commands:\n{listing}\n\n"
        "examples:\n"
        "  neolink demo\n"
        "  neolink suggest edges.csv --out suggestions.csv\n"
        "  neolink run --label Person --rel KNOWS --key id --write\n"
        "  neolink init > neolink.toml && neolink run --config neolink.toml\n\n"
        "A command works on an edge file if given one, else on Neo4j: at --uri, NEO4J_URI or the\n"
        "local server. Nothing in a database changes without --write.\n"
        "For a command's flags: neolink COMMAND --help. For the version: neolink --version."
    )
