"""What only a process of its own can show: imports, signals, pipes, terminals and servers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import networkx as nx
import psutil
import pytest

from tests.cli.helpers import PEOPLE, on_one_version, start
from tests.conftest import posix_only, versions_to_test
from tests.neo4j.helpers import snapshot, wait_until_blocked


def write_ring(nodes):
    nx.to_pandas_edgelist(nx.cycle_graph(nodes)).to_csv("ring.csv", index=False)


def read_until(terminal, wanted):
    seen = b""
    with suppress(OSError):  # The other end has closed.
        while wanted not in seen and (more := os.read(terminal, 4096)):
            seen += more
    return seen


@pytest.mark.parametrize("line", ["--help", "run --help", "query", "local status"])
def test_quick_commands_load_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "neolink", *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {each.split("|")[-1].strip() for each in imports.splitlines()}
    assert "neolink.cli" in loaded and not loaded & {"numba", "numpy", "pandas", "sklearn", "neo4j"}


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    notes = []
    for _ in range(2):
        process = start("enrich - --measures core_number", stdin=subprocess.PIPE, env=environment)
        out, err = process.communicate(Path("edges.csv").read_text())
        assert out.startswith("key,core_number") and "\x1b" not in err
        notes.append(err.count("Compiling"))
    assert notes == [1, 0]


@posix_only
def test_a_closed_pipe():
    write_ring(50_000)
    with start("suggest ring.csv --score jaccard --quiet") as process:
        assert process.stdout.readline() == "source,target,score,rank,reason,because\n"
        process.stdout.close()
        assert process.stderr.read() == "neolink: Stopped, because the output was closed.\n"
        assert process.wait() == 141


@posix_only
def test_ctrl_c_under_a_progress_bar_keeps_the_old_file():
    write_ring(200_000)
    Path("old.csv").write_text("old")
    files = set(Path().iterdir())
    terminal, its_end = os.openpty()
    line = "enrich ring.csv --measures betweenness --exact --out old.csv"
    with start(line, stderr=its_end, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(its_end)
        assert b"%" in read_until(terminal, b"%")
        process.send_signal(signal.SIGINT)
        rest = read_until(terminal, b"never")
        os.close(terminal)
        assert process.wait() == 130
    assert rest.endswith(b"neolink: Interrupted.\r\n") and b"Traceback" not in rest
    assert b"\x1b[?25h" in rest  # The cursor is back.
    assert Path("old.csv").read_text() == "old" and set(Path().iterdir()) == files


@posix_only
@on_one_version
def test_sigterm_during_a_write_says_what_was_committed(cli, driver, cypher, neo4j_env):
    cli(f"load edges.csv {PEOPLE} --write")
    line = f"run {PEOPLE} --score jaccard --write --out lists.csv --quiet --json"
    with driver.session() as session, session.begin_transaction() as application:
        application.run("MATCH (n:Person) SET n.seen = true").consume()
        process = start(line)
        wait_until_blocked(driver)
        process.terminate()
        time.sleep(0.2)
        application.rollback()
    out, err = process.communicate()
    assert process.returncode == 143 and err.count("\n") == 1 and "Committed so far" in err
    assert json.loads(out)["committed"]["relationships"]["created"] > 0
    assert not list(Path().glob(".neolink-*"))
    assert cli(line).json["written"]["relationships"]["created"] == 0  # The lease is free.


@on_one_version
def test_the_demo_keeps_to_its_own_server(cypher, neo4j_env, tmp_path):
    cypher("CREATE (:Person {id: 1})-[:KNOWS]->(:Person {id: 2})")
    before, scratch = snapshot(cypher, jobs=True), tmp_path / "scratch"
    scratch.mkdir()
    places = {"NEOLINK_HOME": str(tmp_path / "home"), "TMPDIR": str(scratch)}
    process = start("demo", env=os.environ | places | {"NEO4J_DATABASE": "another"})
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "suggestions: 6,000 created" in out and "adamic_adar" in out
    assert "user 17" in Path("neolink-demo.html").read_text()
    assert snapshot(cypher, jobs=True) == before
    assert not list(scratch.iterdir()) and not (tmp_path / "home").exists()
    commands = [each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"])]
    assert not any(str(scratch) in word for command in commands for word in command)


def test_a_kept_demo_can_be_queried_until_it_is_stopped(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NEOLINK_HOME", str(tmp_path / "home"))
    home = f"--home '{tmp_path / 'home' / 'demo'}'"
    try:
        demo = cli("demo --keep --json").json
        status = cli(f"local status {home} --json").json
        monkeypatch.setenv("NEO4J_PASSWORD", Path(status["password_file"]).read_text())
        line = f"query suggestions key=17 limit=5 --job Person-KNOWS --uri {demo['uri']} --json"
        assert cli(line).json == demo["queries"]["suggestions"] != []
    finally:
        assert "Stopped" in cli(f"local stop {home} --force").out


def test_commands_use_the_local_server_when_no_other_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NEOLINK_HOME", str(tmp_path / "home"))
    assert "neolink local start" in cli(f"load edges.csv {PEOPLE}", code=3).err
    try:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port, version = probe.getsockname()[1], versions_to_test()[0]
        started = cli(f"local start --heap 512m --port {port} --version {version}").out
        status = cli("local status --json").json
        assert status["uri"].endswith(f":{port}") and status["version"] == version
        assert status["uri"] in started and Path(status["password_file"]).read_text() not in started
        assert "60 created" in cli(f"load edges.csv {PEOPLE}").out
    finally:
        assert "Stopped" in cli("local stop --force").out
    assert "not running" in cli("local status").out
