"""Every flag, once. A flag's name is the Python keyword that it stands for.

Those of a job's definition are made from its options.
"""

import argparse
import csv
import json
from dataclasses import dataclass, field
from typing import Any

from neolink.jobs.definition import OPTIONS, READING, with_role
from neolink.jobs.options import Role


@dataclass(frozen=True)
class Flag:
    """`spelling` is as in the help: "--k N" takes a value, "--write" does not, "FILE" is bare."""

    spelling: str
    help: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def option(self) -> str:
        return self.spelling.split()[0]

    @property
    def name(self) -> str:
        return self.settings.get("dest") or self.option.lstrip("-").replace("-", "_").lower()

    def add_to(self, group: Any) -> argparse.Action:
        *options, last = self.spelling.split()
        if last.startswith("-"):
            options, kind = [*options, last], {"action": "store_true", "default": None}
        else:
            options, kind = options or [self.name], {"metavar": last}
        return group.add_argument(*options, help=self.help, **kind | self.settings)


def flag(spelling: str, help: str, **settings: Any) -> Flag:
    return Flag(spelling, help, settings)


def names(spelling: str, help: str) -> Flag:
    """Takes a list with commas, and may be repeated. A name with a comma goes in double quotes."""
    return flag(spelling, help, action="extend", type=_split)


def either(spelling: str, help: str) -> Flag:
    return flag(spelling, help, action=argparse.BooleanOptionalAction)


def whole(spelling: str, help: str) -> Flag:
    return flag(spelling, help, type=int)


def of_options(*options: str) -> tuple[Flag, ...]:
    return tuple(map(of_option, options))


def of_option(name: str, help: str | None = None) -> Flag:
    option = OPTIONS[name]
    kind, help = option.kind, help or option.help
    short = f" -{name}" if len(name) == 1 else ""
    spelling = f"--{name.replace('_', '-')}{short} {option.placeholder}".strip()
    if kind.typed is bool:
        return either(spelling, help)
    if kind.typed is dict:
        return flag(spelling, help, action="extend", type=_parameters)
    return names(spelling, help) if kind.several else flag(spelling, help, type=kind.typed)


def _split(text: str) -> list[str]:
    try:
        return [name for name in next(csv.reader([text], skipinitialspace=True)) if name] or [text]
    except csv.Error:
        return [text]


def _parameters(text: str) -> list[tuple[str, Any]]:
    """NAME=VALUE, where a value that is not JSON is text; or a JSON object."""
    name, equals, value = text.partition("=")
    try:
        return list(json.loads(text).items()) if text[:1] == "{" else [(name, json.loads(value))]
    except ValueError:
        if equals and text[:1] != "{":
            return [(name, value)]
    raise argparse.ArgumentTypeError("give NAME=VALUE, or a JSON object")


def _moment(text: str) -> float | str:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


FILE = flag("FILE", "an edge file, or - for standard input; without one, Neo4j", nargs="?")

CONNECTION = (
    flag("--uri ADDRESS", "default: NEO4J_URI, else the local server"),
    flag("--user --username NAME", "default: NEO4J_USERNAME, else neo4j"),
    flag("--password TEXT", "default: NEO4J_PASSWORD, which other users cannot see"),
    flag("--database NAME", "default: NEO4J_DATABASE, else the user's home database"),
    flag("--env-file FILE", "NEO4J_...= lines, such as Aura's credentials"),
)
KEY, JOB, DIRECTED, PROPERTIES = of_options("key", "job", "directed", "properties")
STORED_AS = of_options("label", "rel", "target_label", "target_key")
ROLES = of_options("weight", "cost", "time")
BIPARTITE = either("--bipartite", "sources are users and targets are items")
GRAPH = (KEY, *of_options(*READING), BIPARTITE)
# With an edge file, these name files and columns.
_IN_FILES_TOO = ("source_where", "target_where", "exclude", "within", "context")
RULES = of_options(*_IN_FILES_TOO)
_ELSEWHERE = {*_IN_FILES_TOO, *READING, "key", "include_linked", *with_role(Role.STAGE)}
CONFIG = flag("--config FILE", "a neolink.toml that states the job")
SELECTION = (CONFIG, *of_options(*(name for name in OPTIONS if name not in _ELSEWHERE)))

TARGET_COLUMN = flag("--target --target-column COLUMN", "likewise", dest="target_column")
FILE_FORMAT = (
    flag("--source --source-column COLUMN", "by name, or by number from 1"),
    TARGET_COLUMN,
    flag("--nodes FILE", "a node table: attributes, and nodes with no edges"),
    either("--header", "whether the first row names the columns"),
    either("--node-header", "the same for the node table"),
    flag("--separator CHARACTER", "if it is unusual"),
    flag("--decimal MARK", "'.' or ','"),
    either("--dayfirst", "whether 01/02/2024 is in February"),
    flag("--encoding NAME", "default: utf-8"),
)
GROUP = flag("--group COLUMN", "rows that are hidden together, such as a paper's")
DISMISSED = names("--dismissed FILES", "pairs not to suggest from source to target")
FILES = (*FILE_FORMAT, GROUP, DISMISSED)

ENRICHING = (
    *of_options("measures", "scores"),
    flag("--out-relationships FILE", "a file for the links' scores"),
)
PRECISION = of_options("exact", "beta", "max_length")

LINK_MODEL = of_options("k", "include_linked", "estimator", "random_state")
SOURCES = (
    names("--sources KEYS", "only these nodes' lists"),
    flag("--sources-file FILE", "the same, with one key on each line"),
)
RANKING = (
    *of_options("min_score", "score"),
    flag("--model FILE", "use a saved model, and train none"),
)
SUGGESTING = (
    *LINK_MODEL,
    of_option("n"),
    *SOURCES,
    *RANKING,
    flag("--save-model FILE", "save the model"),
)
EVALUATING = (
    of_option("n", "count the hits among the best n pairs; default: as many as are hidden"),
    *SOURCES,
    flag("--split-at TIME", "find the links after this date or number", type=_moment),
    flag("--hidden FILE", "find these links, such as a later snapshot's"),
)
REPORTING = (
    flag("--out -o FILE", "default: report.html", default="report.html"),
    flag("--caption NAME", "the attribute that names a node"),
    flag("--size MEASURE", "the centrality that sizes nodes; default: pagerank"),
    flag("--clusters NAME", "the attribute that colours nodes; default: their communities"),
    flag("--title TEXT", "the page's heading"),
    names("--measures LIST", "default: degree,closeness,betweenness,eigenvector,pagerank"),
    either("--evaluation", "compare the model with the heuristics; default: yes"),
)


def node_learning(estimators: str, last_group: str) -> tuple[Flag, ...]:
    return (
        flag("--estimator NAME", estimators),
        names("--features GROUPS", f"default: attributes,centralities,neighbors,{last_group}"),
        names(
            "--columns NAMES", "the same as --properties; default: all that neolink did not write"
        ),
        names("--measures LIST", "the centralities among the features"),
        flag("--name NAME", "write nl_NAME, to keep several answers apart"),
        of_option("random_state"),
    )


FORMAT = flag("--format NAME", "csv, tsv, jsonl or parquet; default: by the file's name")
WRITE = flag("--write", "change the database; without it, only count what would change")
REDEFINE = flag("--redefine", "change the remembered job, even if that drops a rule")
WRITING = (WRITE, REDEFINE)
FORCE = flag("--force", "go on though the graph has halved, or seems too large for the memory")
RUNNING = (
    whole("--n-jobs N", "threads; default: every core"),
    flag("--scheduler ADDRESS", "compute on this Dask cluster"),
    FORCE,
)
PRINTING = (
    flag("--quiet -q", "no summary and no progress", default=False),
    flag("--json", "print one JSON document", default=False),
)


def out(what: str) -> tuple[Flag, Flag]:
    return flag("--out -o FILE", f"a file for {what}, or - for standard output"), FORMAT


def given(args: argparse.Namespace, *flags: Flag) -> dict[str, Any]:
    """The flags that the user gave, by keyword. The rest keep Python's defaults."""
    values = {each.name: getattr(args, each.name, None) for each in flags}
    if pairs := values.get("params"):
        values["params"] = dict(pairs)
    return {name: value for name, value in values.items() if value is not None}
