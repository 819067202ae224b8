"""The manual's examples, run as a reader would: page by page, in order, in an empty folder.

A shell example is checked for its effect on the database, on files and on the output. What to
expect follows from its command and its flags, so a new example needs no entry here.
"""

import json
import re
import shlex
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import pandas as pd
import pytest

import neolink as nl
from neolink.cli import main
from neolink.cli.commands import parse
from tests.cli.helpers import on_one_version, pairs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PEOPLE = 60
_BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\]\((?!\w+:)([^)#]+)")
# These are only parsed: they start a server, or name a host or a secret that is the reader's own.
_NOT_RUN = re.compile(r"^neolink (demo|local)\b|--(uri|scheduler|env-file)\b")
_SHOWN_OUTPUT = re.compile(r"\s*```text\n(.*?)^```", re.MULTILINE | re.DOTALL)
_SHOWN_FIELDS = re.compile(r"^\| Field \|.*?\n\n", re.MULTILINE | re.DOTALL)
# By command: the columns of its --out file, and the properties that its --write sets on each node.
_LIST_COLUMNS = {"source", "target", "score", "rank"}
_COLUMNS = {
    "run": _LIST_COLUMNS,
    "suggest": _LIST_COLUMNS,
    "enrich": {"degree", "pagerank"},
    "classify": {"prediction", "probability", "known"},
    "regress": {"prediction", "known"},
    "cluster": {"cluster"},
    "evaluate": {"ndcg", "recall"},
}
_PROPERTY = {
    "run": "pagerank",
    "enrich": "pagerank",
    "classify": "prediction",
    "regress": "prediction",
    "cluster": "cluster",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def friends():
    edges = nx.to_pandas_edgelist(nx.powerlaw_cluster_graph(PEOPLE, 3, 0.6, seed=0))
    edges["since"] = [2000 + row * 7 % 24 for row in range(len(edges))]
    return edges, pd.DataFrame({"name": [f"user {key}" for key in range(PEOPLE)]})


class Example(NamedTuple):
    """A neolink command: its line, and its words without what the shell would handle."""

    line: str
    words: list[str]

    @property
    def command(self):
        return self.words[0]

    def values(self, *flags):
        return [self.words[at + 1] for at, word in enumerate(self.words) if word in flags]

    def value(self, flag, default=None):
        return next(iter(self.values(flag)), default)

    @property
    def runs_here(self):
        """Whether it is about a file, or about the graph that the server holds."""
        named = set(self.values("--label", "--rel"))
        return named <= {"Person", "KNOWS"} and not _NOT_RUN.search(self.line)


def examples_in(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("neolink "):
            words = shlex.split(line, comments=True)[1:]
            ends = [at for at, word in enumerate(words) if word in ("|", "||", "&&", ">", ">>")]
            yield Example(line, words[: min(ends, default=len(words))])


class Stored(NamedTuple):
    """All that the database holds."""

    nodes: list[dict]
    relationships: list[dict]

    @classmethod
    def now(cls, cypher):
        return cls(
            cypher(
                "MATCH (n) RETURN labels(n) AS labels, properties(n) AS properties "
                "ORDER BY elementId(n)"
            ),
            cypher(
                "MATCH (a)-[r]->(b) RETURN a.id AS source, type(r) AS type, b.id AS target, "
                "properties(r) AS properties ORDER BY elementId(r)"
            ),
        )

    @property
    def people(self):
        return [node["properties"] for node in self.nodes if "Person" in node["labels"]]

    def pairs(self, rel):
        return {(r["source"], r["target"]) for r in self.relationships if r["type"] == rel}


@on_one_version
@each_page
def test_examples(page, driver, cypher, neo4j_env, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    edges, nodes = friends()
    # The file has one edge more, which leaves `load` something to do.
    nl.Neo4j(driver, label="Person", rel="KNOWS", key="id").load(edges.iloc[:-1], nodes)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in _BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":  # Blank lines in front, so that a traceback gives the page's line.
            lines_before = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_before + code, str(page), "exec"), namespace)
            continue
        if language == "toml":
            Path("neolink.toml").write_text(code, "utf-8")
        for example in examples_in(code):
            if not example.runs_here:
                parse(example.words)
                continue
            write_missing_files(edges, nodes)
            remove_earlier_results(example, cypher)
            before = Stored.now(cypher)
            capsys.readouterr()
            assert main(example.words) == 0, example.line
            output, after = capsys.readouterr().out, Stored.now(cypher)
            check_database(example, before, after)
            check_files(example, output)
            check_output(example, output, after)
            if example == list(examples_in(code))[-1]:
                check_against_manual(example, output, text[block.end() :])


def remove_earlier_results(example, cypher):
    """Or a command that did nothing would pass."""
    for name in example.values("--out", "--save-model"):
        Path(name).unlink(missing_ok=True)
    if "--write" in example.words and (sources := example.value("--sources")):
        delete = "MATCH (n)-[r:SUGGESTED]->() WHERE toString(n.id) IN $keys DELETE r"
        cypher(delete, keys=sources.split(","))


def check_database(example, before, after):
    if "--write" not in example.words:
        assert after == before, example.line
        return
    assert after != before, example.line
    if example.command == "load":
        assert after.pairs("KNOWS") == pairs(pd.read_csv(example.words[1])), example.line
    else:
        assert after.pairs("KNOWS") == before.pairs("KNOWS"), example.line
    if example.command in _PROPERTY:
        name = "nl_" + example.value("--name", _PROPERTY[example.command])
        values = [person.get(name) for person in after.people]
        assert None not in values and len(set(values)) > 1, example.line
        if example.command == "cluster" and (k := example.value("--k")):
            assert set(values) == set(range(int(k))), example.line
    if example.command in ("run", "suggest"):
        check_lists(example, after.pairs("SUGGESTED"), after.pairs("KNOWS"))
        if sources := example.value("--sources"):
            changed = after.pairs("SUGGESTED") ^ before.pairs("SUGGESTED")
            assert {str(source) for source, _ in changed} <= set(sources.split(",")), example.line
    if example.command == "clean":
        assert len(after.nodes) == PEOPLE and not after.pairs("SUGGESTED"), example.line
        names = {name for each in after.nodes + after.relationships for name in each["properties"]}
        assert names == {"id", "name", "since"}, example.line


def check_lists(example, suggested, linked):
    """Each source has as many new links as were asked for."""
    lengths = Counter(str(source) for source, _ in suggested)
    sources = example.value("--sources", ",".join(map(str, range(PEOPLE)))).split(",")
    assert {lengths[source] for source in sources} == {int(example.value("--k", 10))}, example.line
    assert not suggested & (linked | {pair[::-1] for pair in linked}), example.line


def check_files(example, output):
    if saved := re.search(r" > (\S+)", example.line):
        Path(saved[1]).write_text(output, "utf-8")
    if model := example.value("--save-model"):
        assert nl.LinkPredictor.load(model).feature_importances_.sum() > 0, example.line
    if not (name := example.value("--out")):
        return
    if example.command == "report":
        assert f"{PEOPLE} nodes" in Path(name).read_text("utf-8"), example.line
        return
    table = pd.read_parquet(name) if name.endswith(".parquet") else pd.read_csv(name)
    columns = _COLUMNS.get(example.command, set())
    assert len(table) and columns <= set(table), example.line
    if columns == _LIST_COLUMNS:
        check_lists(example, pairs(table), pairs(friends()[0].iloc[:-1]))
    elif example.command in _PROPERTY:
        assert len(table) == PEOPLE and table[list(columns)].notna().all(axis=None), example.line


def check_output(example, output, stored):
    if "--json" in example.words:
        assert json.loads(output), example.line
    else:
        assert bool(output) != ("--quiet" in example.words), example.line
    if example.command == "init":
        assert [job["rel"] for job in tomllib.loads(output)["jobs"].values()] == ["KNOWS"]
    if example.command == "jobs":
        jobs = [node["properties"] for node in stored.nodes if "NeolinkJob" in node["labels"]]
        assert jobs and all(job["name"] in output for job in jobs), example.line
    if example.command == "query" and "=" in "".join(example.words):
        heading, *rows = output.splitlines()
        assert rows, example.line
        if example.words[1] == "suggestions":
            key = int(re.search(r"key=(\d+)", example.line)[1])
            shown = {(key, int(row.split()[0])) for row in rows}
            assert shown <= stored.pairs("SUGGESTED") and "score" in heading, example.line


def check_against_manual(example, output, rest_of_page):
    """What the page shows of the output: a text block right after it, or a table of JSON fields."""
    if shown := _SHOWN_OUTPUT.match(rest_of_page):
        assert set(form_of(shown[1])) - {"..."} <= set(form_of(output)), example.line
    section = rest_of_page.partition("\n#")[0]
    if "--json" in example.words and (table := _SHOWN_FIELDS.search(section)):
        first_cells = " ".join(re.findall(r"^\|([^|]*)\|", table[0], re.MULTILINE))
        document = json.loads(output)
        record = document[0] if isinstance(document, list) else document
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(record), example.line


def form_of(text):
    """Its lines, without their numbers and their alignment."""
    return [" ".join(re.sub(r"\d[\d.,]*", "0", line).split()) for line in text.splitlines()]


def write_missing_files(edges, nodes):
    """What the shell examples take for the reader's own files."""
    nodes = nodes.assign(team=[f"team {key % 3}" if key % 4 else None for key in nodes.index])
    for name, table in (("edges.csv", edges), ("nodes.csv", nodes.reset_index(names="id"))):
        if not Path(name).exists():
            table.to_csv(name, index=False)


@each_page
def test_links_lead_somewhere(page):
    targets = _LINK.findall(_BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
