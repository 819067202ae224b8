"""The manual's examples, run as a reader would: page by page, in order, in an empty folder."""

import re
import shlex
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import neolink as nl
from neolink.cli import main
from neolink.cli.commands import parse
from tests.cli.helpers import on_one_version

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\]\((?!\w+:)([^)#]+)")
# These are only parsed: they start a server, or name a host or a secret that is the reader's own.
_NOT_RUN = re.compile(r"^neolink (demo|local)\b|--(uri|scheduler|env-file)\b")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def friends():
    edges = nx.to_pandas_edgelist(nx.powerlaw_cluster_graph(60, 3, 0.6, seed=0))
    edges["since"] = [2000 + row * 7 % 24 for row in range(len(edges))]
    return edges, pd.DataFrame({"name": [f"user {key}" for key in range(60)]})


def commands_in(script):
    """The words of each neolink command, without what the shell would handle."""
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("neolink "):
            words = shlex.split(line, comments=True)[1:]
            ends = [at for at, word in enumerate(words) if word in ("|", "||", "&&", ">", ">>")]
            yield line, words[: min(ends, default=len(words))]


def stores_friends(words):
    """Whether the command is about a file, or about the graph that the server holds."""
    named = [words[at + 1] for at, word in enumerate(words) if word in ("--label", "--rel")]
    return set(named) <= {"Person", "KNOWS"}


@on_one_version
@each_page
def test_examples(page, driver, neo4j_env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = friends()
    nl.Neo4j(driver, label="Person", rel="KNOWS", key="id").load(edges, nodes)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in _BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":  # Blank lines in front, so that a traceback gives the page's line.
            lines_before = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_before + code, str(page), "exec"), namespace)
            continue
        if language == "toml":
            Path("neolink.toml").write_text(code, "utf-8")
        for line, words in commands_in(code):
            if _NOT_RUN.search(line) or not stores_friends(words):
                parse(words)
                continue
            write_missing_files(edges, nodes)
            with ExitStack() as stack:
                if saved := re.search(r" > (\S+)", line):
                    file = stack.enter_context(Path(saved[1]).open("w", encoding="utf-8"))
                    stack.enter_context(redirect_stdout(file))
                assert main(words) == 0, line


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
