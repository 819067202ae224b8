"""Imports point one way, and file names are telling: docs/architecture.md gives the rules."""

import ast
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "neolink"

BASE = {"errors", "checks", "runtime"}
GRAPH = BASE | {"graph"}
STORES = {"neo4j", "files", "report"}
MAY_IMPORT = {
    **dict.fromkeys([*GRAPH, "jobs.definition"], BASE),
    "measures": GRAPH,
    "pairs": GRAPH | {"measures"},
    "suggest": GRAPH | {"measures", "pairs"},
    "nodes": GRAPH | {"measures"},
    **dict.fromkeys(STORES, GRAPH),
    "neo4j": GRAPH | {"jobs.definition"},
    "jobs": GRAPH | STORES | {"measures", "pairs", "suggest", "nodes", "jobs.definition"},
    "cli": BASE | {"jobs", "jobs.definition", "neo4j", "files"},
}


def part_of(module):
    """The part that a dotted name inside neolink belongs to."""
    return "jobs.definition" if module.startswith("jobs.definition") else module.partition(".")[0]


FILES = [path for path in sorted(PACKAGE.rglob("*.py")) if not path.name.startswith("__")]
PART_OF_FILE = {
    path: part_of(".".join(path.relative_to(PACKAGE).with_suffix("").parts))
    for path in [*FILES, *PACKAGE.glob("*/**/__init__.py")]
}


def parts_imported(path):
    """Imports inside functions count too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            start = [node.module] if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                package, _, inner = ".".join([*start, alias.name]).partition(".")
                if package == "neolink":
                    yield part_of(inner)


@pytest.mark.parametrize("part", sorted(set(PART_OF_FILE.values())))
def test_a_part_imports_only_what_lies_below_it(part):
    paths = [path for path, owner in PART_OF_FILE.items() if owner == part]
    allowed = MAY_IMPORT[part] | {part}
    imports = [(path.name, other) for path in paths for other in parts_imported(path)]
    assert [(name, other) for name, other in imports if other not in allowed] == []


def test_file_names_do_not_recur():
    repeated = {name for name, count in Counter(path.name for path in FILES).items() if count > 1}
    assert repeated <= {"errors.py"}  # The manual shows neolink.neo4j.errors.
