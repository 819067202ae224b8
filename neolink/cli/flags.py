"""The flags, each declared once. Those of a job's definition are made from its options."""

from neolink.cli.flag_kinds import Flag, either, flag, names, of_option, of_options, whole
from neolink.jobs.definition.job_options import OPTIONS, PRECISION, READING, with_role
from neolink.jobs.definition.option_kinds import Role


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
KEY, JOB, DIRECTED = of_options("key", "job", "directed")
STORED_AS = of_options("label", "rel", "target_label", "target_key")
ROLES = of_options("weight", "cost", "time")
BIPARTITE = either("--bipartite", "sources are users and targets are items")
GRAPH = (KEY, *of_options(*READING), BIPARTITE)
_IN_NEO4J_ONLY = ("where", "params", "dismissed_type")
# With an edge file, these name files and columns.
_IN_FILES_TOO = [name for name in (*with_role(Role.RULE), "context") if name not in _IN_NEO4J_ONLY]
RULES = of_options(*_IN_FILES_TOO)
_ELSEWHERE = {*_IN_FILES_TOO, *READING, "key", "include_linked", *with_role(Role.STAGE)}
CONFIG = flag("--config FILE", "a neolink.toml that states the job")
SELECTION = (CONFIG, *of_options(*(name for name in OPTIONS if name not in _ELSEWHERE)))
REL = of_option("rel", "the type of the links to predict: of relationships, or of a file's rows")
IN_NEO4J = tuple(each for each in SELECTION if each.name != REL.name)

ENRICHING = (
    *of_options("measures", "scores"),
    flag("--out-relationships FILE", "a file for the links' scores"),
)
EXACTNESS = of_options(*PRECISION)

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
    *of_options("n", "similar"),
    flag("--out-similar FILE", "a file for the items' lists"),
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
