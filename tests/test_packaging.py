"""What ships: the wheel, and the Docker files as far as they can be checked with no engine."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from neolink.neo4j.local import DEFAULT_VERSION, VERSIONS
from tests.programs import lacks

CHECKOUT = Path(__file__).parents[1]


def test_a_wheel_built_from_what_the_image_copies_is_whole(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for line in (CHECKOUT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            path = CHECKOUT / line[1:]
            assert f" {path.name} " in (CHECKOUT / "docker" / "Dockerfile").read_text()
            (shutil.copytree if path.is_dir() else shutil.copy)(path, source / path.name)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    code = f"""
from neolink.neo4j import queries
from neolink.neo4j.local.jar_download import jars_of
assert all(map(jars_of, {VERSIONS}))
print(queries.__file__, *queries.library(), sep="\\n")
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path / "installed", text=True
    )
    module, *names = output.splitlines()
    assert Path(module).is_relative_to(tmp_path.resolve() / "installed")
    assert names == sorted(path.stem for path in CHECKOUT.glob("cypher/*.cypher"))
    assert (tmp_path / "installed" / "neolink" / "py.typed").exists()


@pytest.fixture(scope="module")
def compose_config():
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]):
            version = subprocess.run([*program, "version", "--short"], capture_output=True)
            if version.returncode == 0 and not version.stdout.startswith(b"1."):
                file = CHECKOUT / "docker" / "compose.yaml"
                return [*program, "-f", file, "--env-file", os.devnull, "config", "--format=json"]
    return lacks("Docker Compose 2 or later")


def test_compose_runs_the_job_beside_a_private_server(compose_config, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "chosen-by-the-user")
    services = json.loads(subprocess.check_output(compose_config))["services"]
    server, job = services["neo4j"], services["neolink"]
    assert server["image"] == f"neo4j:{DEFAULT_VERSION}"
    assert {port["host_ip"] for port in server["ports"]} == {"127.0.0.1"}
    assert server["environment"] == {
        "NEO4J_AUTH": "neo4j/chosen-by-the-user",
        "NEO4J_dbms_usage__report_enabled": "false",
        "NEO4J_client_allow__telemetry": "false",
    }
    assert job["environment"]["NEO4J_PASSWORD"] == "chosen-by-the-user"
    assert job["depends_on"]["neo4j"]["condition"] == "service_healthy"
    assert Path(job["build"]["context"], job["build"]["dockerfile"]).is_file()


def test_compose_has_no_default_password(compose_config):
    result = subprocess.run(compose_config, capture_output=True, text=True)
    assert result.returncode != 0
    assert "set NEO4J_PASSWORD" in result.stderr
