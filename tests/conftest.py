"""Real Neo4j servers for the tests, and a wall between the tests and the user's own servers."""

import os
import secrets
import signal
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import hypothesis
import pytest

from neolink.neo4j.local import VERSIONS, LocalServer
from neolink.neo4j.local.launch_commands import HOST, release_settings
from neolink.neo4j.local.server_folder import cache_folder

HEAP = "512m"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, modes or pipes")

hypothesis.settings.register_profile(
    "neolink",
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("neolink")


def pytest_configure():
    """Servers outlive Python, so a run that is told to end must still reach its teardown."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n`, one process gets all the tests of a server, or else of a file, and so sets up
    their fixtures once."""
    for item in items:
        version = getattr(item, "callspec", None) and item.callspec.params.get("server")
        item.add_marker(pytest.mark.xdist_group(version or item.path.stem))


def versions_to_test():
    """Both releases, unless NEOLINK_TEST_VERSIONS lists some, separated by commas."""
    return os.environ.get("NEOLINK_TEST_VERSIONS", "").replace(",", " ").split() or VERSIONS


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_servers(tmp_path_factory):
    """Session-wide, so that it also covers the fixtures that outlive a test. Jars stay shared."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        # The tests' servers live too briefly for Java's optimising compiler to pay.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        patch.setenv("NEOLINK_CACHE", str(cache_folder()))
        patch.setenv("NEOLINK_HOME", str(tmp_path_factory.mktemp("neolink-home")))
        yield


@dataclass(frozen=True)
class Server:
    uri: str
    user: str
    password: str = field(repr=False)
    version: str
    home: Path | None = None  # of a local server


@cache
def docker_answers():
    """Whether an engine runs Linux containers whose loopback ports this process can reach."""
    import docker
    from testcontainers.core.config import ConnectionMode
    from testcontainers.core.docker_client import DockerClient

    try:
        engine = DockerClient(timeout=5)
        with closing(engine.client) as client:
            return (
                engine.host() in ("localhost", HOST)
                and client.version()["Os"] == "linux"
                and engine.get_connection_mode() == ConnectionMode.docker_host
            )
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container_server(version):
    from testcontainers.community.neo4j import Neo4jContainer
    from testcontainers.core.config import testcontainers_config

    # Ryuk, which removes containers that a killed run leaves, would listen on every interface.
    testcontainers_config.ryuk_disabled = True
    password = secrets.token_hex(16)
    container = Neo4jContainer(f"neo4j:{version}", username="neo4j", password=password)
    # with_bind_ports takes no address, but Docker gets `ports` as it is.
    container.ports = {f"{container.port}/tcp": (HOST, None)}
    for name, value in {**release_settings(version), "server.memory.heap.max_size": HEAP}.items():
        container.with_env("NEO4J_" + name.replace("_", "__").replace(".", "_"), value)
    with container:
        port = container.get_exposed_port(container.port)
        yield Server(f"bolt://{HOST}:{port}", "neo4j", password, version)


@pytest.fixture(scope="session", params=versions_to_test())
def server(request, tmp_path_factory):
    """A real Neo4j of each version. pytest orders the tests so that each starts once."""
    version = request.param
    if docker_answers():
        with container_server(version) as running:
            yield running
    else:
        local = LocalServer(tmp_path_factory.mktemp("neo4j"), version=version, heap=HEAP)
        try:
            local.start()
            yield Server(local.uri, local.user, local.password, version, local.home)
        finally:
            local.stop(force=True)  # The data is thrown away, so skip the checkpoint.


def empty_database(driver, keep=()):
    """Remove all data and schema, but for `keep` and the lookup indexes of a new database."""
    with driver.session() as session:
        for kind, which in (("CONSTRAINT", ""), ("INDEX", "WHERE type <> 'LOOKUP'")):
            for name in set(session.run(f"SHOW {kind} {which}").value("name")) - set(keep):
                session.run(f"DROP {kind} `{name.replace('`', '``')}`").consume()
        for pattern in ("()-[x]->()", "(x)"):
            delete = f"MATCH {pattern} CALL (x) {{ DELETE x }} IN TRANSACTIONS OF 20000 ROWS"
            session.run(delete).consume()


@pytest.fixture
def kept_schema():
    """Names of constraints that may stay from the test before. A folder or a test overrides it."""
    return ()


@pytest.fixture
def driver(server, kept_schema):
    """A neo4j.Driver on a database with no nodes, constraints or indexes."""
    import neo4j

    with neo4j.GraphDatabase.driver(server.uri, auth=(server.user, server.password)) as driver:
        empty_database(driver, kept_schema)
        yield driver


@pytest.fixture
def cypher(driver):
    """`cypher(query, **params)` runs a statement, and returns its rows as dicts."""

    def run(query, /, **params):
        with driver.session() as session:
            return session.run(query, params).data()

    return run


@pytest.fixture
def neo4j_env(server, monkeypatch):
    """Point NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD at the server."""
    monkeypatch.setenv("NEO4J_URI", server.uri)
    monkeypatch.setenv("NEO4J_USERNAME", server.user)
    monkeypatch.setenv("NEO4J_PASSWORD", server.password)
