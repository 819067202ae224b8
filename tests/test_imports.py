"""Imports point one way: docs/architecture.md gives the rule."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "neolink"

BASE = {"errors", "limits", "ids", "output", "progress", "parallel", "cluster", "parcels"}
BASE |= {"passwords"}
ARRAYS = BASE | {"links", "rules"}
GRAPH = ARRAYS | {"keys", "values", "graph", "arguments"}
COMPUTING = GRAPH | {"algorithms", "measures", "pairs"}
STORES = {"neo4j", "files", "report"}
MAY_IMPORT = {
    **dict.fromkeys(COMPUTING, COMPUTING),
    **dict.fromkeys(GRAPH | STORES, GRAPH),
    **dict.fromkeys(ARRAYS | {"algorithms"}, ARRAYS),
    **dict.fromkeys(BASE, BASE),
    "learn": COMPUTING,
    "jobs": BASE,
    "neo4j": GRAPH | {"jobs"},
    "pipeline": COMPUTING | STORES | {"learn", "jobs"},
    "cli": BASE | {"jobs", "pipeline", "neo4j"},
}
PARTS = sorted(
    {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    - {"__init__", "__main__"}
)


def parts_imported(path):
    """Imports inside functions count too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            start = [node.module] if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                package, *inner = ".".join([*start, alias.name]).split(".")
                if package == "neolink":
                    yield inner[0] if inner else package


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_what_lies_below_it(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    allowed = MAY_IMPORT[part] | {part}
    imports = [(path.name, other) for path in paths for other in parts_imported(path)]
    assert [(name, other) for name, other in imports if other not in allowed] == []
