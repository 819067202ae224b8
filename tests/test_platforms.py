"""macOS and Windows, as far as they can be checked from another system."""

import ast
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[1]
POSIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}


@pytest.mark.parametrize(
    ("system", "machine", "newest"),
    [("darwin", "x86_64", "0.62.1"), ("darwin", "arm64", "0.68.1"), ("linux", "x86_64", "0.68.1")],
)
def test_pip_takes_the_newest_numba_that_has_a_wheel(system, machine, newest):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    platform = {"sys_platform": system, "platform_machine": machine}
    releases = ["0.62.1", "0.63.0", "0.68.1"]
    for need in map(Requirement, project["dependencies"]):
        if need.name == "numba" and (not need.marker or need.marker.evaluate(platform)):
            releases = list(need.specifier.filter(releases))
    assert releases[-1] == newest


def test_every_file_can_be_imported_on_windows():
    for path in [*CHECKOUT.glob("tests/**/*.py"), *CHECKOUT.glob("neolink/**/*.py")]:
        body = ast.parse(path.read_text("utf-8")).body
        names = {name.name for node in body if isinstance(node, ast.Import) for name in node.names}
        names |= {node.module for node in body if isinstance(node, ast.ImportFrom)}
        assert not names & POSIX_MODULES, path
