"""The tests' own way to a server where Docker answers: real testcontainers, and no engine."""

import secrets
from urllib.parse import urlsplit

import docker
import neo4j
import pytest
from testcontainers.core import docker_client, utils
from testcontainers.core.config import testcontainers_config

from neolink.neo4j.local.launch_commands import release_settings
from tests.conftest import HEAP, container_server, docker_answers
from tests.neo4j.proxy import Proxy


class Engine(docker.APIClient):
    """Answers in place of Docker. The published port leads to a server that already runs."""

    def __init__(self, url="unix:///no/such/socket", system="linux", port=None):
        super().__init__(url, version="1.45")
        self.system, self.published = system, port
        self.created, self.running = [], False

    def send(self, request, **options):
        raise AssertionError(f"The stand-in has no answer to {request.method} {request.url}")

    def version(self):
        return {"Os": self.system}

    def networks(self, **filters):
        return []

    def inspect_image(self, image):
        return {"Id": image}

    def create_container_from_config(self, config, *name_and_platform):
        self.created.append(config)
        return {"Id": "container"}

    def start(self, container):
        self.running = True

    def inspect_container(self, container):
        return {"Id": container, "State": {"Status": "running" if self.running else "created"}}

    def port(self, container, private_port):
        assert f"{private_port}/tcp" in self.created[0]["HostConfig"]["PortBindings"]
        return [{"HostIp": "127.0.0.1", "HostPort": str(self.published)}]

    def logs(self, container, **streams):
        return b"INFO  Remote interface available at http://localhost:7474/\n"

    def remove_container(self, container, **options):
        self.running = False


@pytest.fixture
def use(monkeypatch):
    """`use(engine)` makes it the only Docker that there is, whatever this machine has."""
    monkeypatch.setattr(docker_client, "get_docker_host", lambda: None)
    monkeypatch.setattr(docker_client, "get_docker_auth_config", lambda: None)
    monkeypatch.setattr(utils, "get_running_in_container_id", lambda: None)
    monkeypatch.setattr(testcontainers_config, "tc_host_override", None)
    monkeypatch.setattr(testcontainers_config, "connection_mode_override", None)
    monkeypatch.setattr(testcontainers_config, "ryuk_disabled", False)

    def use(engine, inside_container=False):
        client = docker.DockerClient("unix:///no/such/socket", version="1.45")
        client.api = engine
        monkeypatch.setattr(docker, "from_env", lambda **options: client)
        monkeypatch.setattr(utils, "inside_container", lambda: inside_container)
        return engine

    return use


def test_one_quiet_container_on_loopback_serves_and_is_removed(server, use, monkeypatch):
    monkeypatch.setattr(secrets, "token_hex", lambda size: server.password)
    with Proxy(server.uri) as published:
        engine = use(Engine(port=urlsplit(published.uri).port))
        with container_server(server.version) as running:
            assert running.uri == published.uri and engine.running
            # Routing, too, must lead to the published port, and not to the server's own.
            routed = running.uri.replace("bolt", "neo4j")
            with neo4j.GraphDatabase.driver(routed, auth=(running.user, running.password)) as db:
                assert db.execute_query("RETURN 1").summary.server.address.port == engine.published
    assert not engine.running
    (config,) = engine.created
    assert config["Image"].endswith(f"neo4j:{server.version}")
    assert config["HostConfig"]["PortBindings"] == {
        "7687/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]
    }
    variables = dict(line.removeprefix("NEO4J_").split("=") for line in config["Env"])
    assert variables.pop("AUTH") == f"neo4j/{server.password}"
    settings = {name.replace("_", ".").replace("..", "_"): v for name, v in variables.items()}
    assert settings == release_settings(server.version) | {"server.memory.heap.max_size": HEAP}


@pytest.mark.parametrize(
    ("options", "inside_container", "used"),
    [
        ({}, False, True),
        ({}, True, False),
        ({"system": "windows"}, False, False),
        ({"url": "tcp://elsewhere.invalid:2375"}, False, False),
    ],
)
def test_only_an_engine_that_shares_our_loopback_is_used(use, options, inside_container, used):
    use(Engine(**options), inside_container)
    assert docker_answers.__wrapped__() is used
