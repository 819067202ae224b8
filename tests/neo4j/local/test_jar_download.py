"""Downloads, against a small Maven repository that the tests serve on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from neolink.neo4j.local import VERSIONS, LocalServerError, jar_download
from neolink.neo4j.local.jar_download import Jar, fetch, jars_of

CONTENT = {"a-1.jar": b"a" * 50_000, "b-2-linux.jar": b"b" * 70_000}
JARS = [
    Jar(coordinate, len(content), hashlib.sha256(content).hexdigest())
    for coordinate, content in zip(["x.y:a:1", "x.y:b:2:linux"], CONTENT.values(), strict=True)
]
COMPLETE = {"x.y-a-1.jar": CONTENT["a-1.jar"], "x.y-b-2-linux.jar": CONTENT["b-2-linux.jar"]}


class Repository(BaseHTTPRequestHandler):
    """`server.faults` lists what goes wrong with the next requests for a-1.jar."""

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        fault = self.server.faults.pop(0) if name == "a-1.jar" and self.server.faults else None
        if name not in CONTENT or fault == "missing":
            self.send_error(404)
            return
        self.server.served[name] += 1
        content = b"z" * len(CONTENT[name]) if fault == "wrong" else CONTENT[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:20_000])
        if fault == "stall":
            self.server.stalled.set()
            self.server.resume.wait(60)
        if fault != "cut":
            self.wfile.write(content[20_000:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def repository(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as server:
        server.faults, server.served = [], Counter()
        server.stalled, server.resume = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("NEOLINK_MAVEN_URL", f"http://me:secret@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(jar_download, "_RETRY_PAUSE", 0)
        yield server
        server.resume.set()
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.jar")}


def fetch_in_another_process(folder):
    call = f"fetch({JARS!r}, Path({os.fspath(folder)!r}))"
    code = f"from neolink.neo4j.local.jar_download import *; {call}"
    return subprocess.Popen([sys.executable, "-c", code])


def test_a_jar_is_fetched_once_and_again_when_damaged(repository, tmp_path):
    fetch(JARS, tmp_path)
    fetch(JARS, tmp_path)
    assert repository.served == {"a-1.jar": 1, "b-2-linux.jar": 1}
    (tmp_path / JARS[0].name).write_bytes(b"q" * JARS[0].size)
    fetch(JARS, tmp_path)
    assert repository.served == {"a-1.jar": 2, "b-2-linux.jar": 1}
    assert contents(tmp_path) == COMPLETE


def test_a_cut_or_garbled_download_is_tried_again(repository, tmp_path):
    repository.faults = ["cut", "wrong"]
    fetch(JARS, tmp_path)
    assert contents(tmp_path) == COMPLETE


@pytest.mark.parametrize(("fault", "cause"), [("wrong", "SHA-256"), ("missing", "did not serve")])
def test_a_lasting_fault_is_named_and_leaves_no_bad_jar(repository, tmp_path, fault, cause):
    repository.faults = [fault] * 3
    with pytest.raises(LocalServerError, match=f"x.y:a:1: .*{cause}") as raised:
        fetch(JARS, tmp_path)
    assert "secret" not in str(raised.value)
    assert contents(tmp_path).items() <= COMPLETE.items()


def test_a_killed_download_is_completed_by_the_next(repository, tmp_path):
    repository.faults = ["stall"]
    with fetch_in_another_process(tmp_path) as first:
        assert repository.stalled.wait(60)
        first.kill()
    assert not (tmp_path / JARS[0].name).exists()
    fetch(JARS, tmp_path)
    assert contents(tmp_path) == COMPLETE


def test_two_processes_share_one_download(repository, tmp_path):
    repository.faults = ["stall"]
    with fetch_in_another_process(tmp_path) as first:
        assert repository.stalled.wait(60)
        threading.Timer(0.3, repository.resume.set).start()
        fetch(JARS, tmp_path)
    assert first.returncode == 0
    assert repository.served == {"a-1.jar": 1, "b-2-linux.jar": 1}
    assert contents(tmp_path) == COMPLETE


@pytest.mark.parametrize("version", VERSIONS)
def test_each_release_lists_its_jars_under_distinct_names(version):
    listed = jars_of(version)
    assert f"org.neo4j:neo4j:{version}" in {jar.coordinate for jar in listed}
    assert len({jar.name.lower() for jar in listed}) == len(listed)
