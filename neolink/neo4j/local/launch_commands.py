"""The settings and command lines of each supported Neo4j release."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from neolink.errors import InputError
from neolink.neo4j.local.server_folder import Home

HOST = "127.0.0.1"


class _Release(NamedTuple):
    main_class: str
    silence: dict[str, str]  # What turns off this release's reports and broadcasts.
    defaults: dict[str, str]


_NO_REPORTS = {"dbms.usage_report.enabled": "false", "client.allow_telemetry": "false"}
_NO_FLEET = {"dbms.fleet_manager.enabled": "false", "server.fleet_discovery.enabled": "false"}
# By default a shutdown waits ten seconds for the network threads to fall quiet.
_QUIET_PERIOD = "internal.dbms.bolt.netty_server_shutdown_quiet_period"
_RELEASES = {
    "5.26.30": _Release("org.neo4j.server.CommunityEntryPoint", _NO_REPORTS, {_QUIET_PERIOD: "0"}),
    "2026.08.1": _Release(
        "org.neo4j.server.Neo4jCommunity",
        _NO_REPORTS | _NO_FLEET,
        {"db.query.default_language": "CYPHER_25", f"{_QUIET_PERIOD}_duration": "0s"},
    ),
}
VERSIONS = tuple(_RELEASES)
DEFAULT_VERSION = "5.26.30"

_JVM_FLAGS = [
    "-XX:+UseParallelGC",  # On few cores, a concurrent collector takes time from the queries.
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dfile.encoding=UTF-8",
    "--enable-native-access=ALL-UNNAMED",
    *(
        f"--add-opens=java.base/{package}=ALL-UNNAMED"
        for package in ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")
    ),
]


def release_settings(version: str) -> dict[str, str]:
    """What any server of this release needs, local or in a container: no reports, no broadcasts."""
    return _RELEASES[version].silence | _RELEASES[version].defaults


def config_text(version: str, port: int, settings: Mapping[str, str]) -> str:
    """neo4j.conf. The user's settings cannot open the server to the network."""
    fixed = {
        "server.default_listen_address": HOST,
        "server.bolt.listen_address": f"{HOST}:{port}",
        "server.bolt.advertised_address": f"{HOST}:{port}",
        "server.http.enabled": "false",
        "server.https.enabled": "false",
        "server.directories.data": "data",
        "server.directories.plugins": "run/plugins",
        "dbms.security.auth_enabled": "true",
        **_RELEASES[version].silence,
    }
    for name, value in settings.items():
        if fixed.get(name, value) != value:
            raise InputError(f"The local server's setting {name} cannot be changed.")
        if not f"{name}={value}".isprintable():
            raise InputError(f"The setting {name!r} must be one line of text.")
    defaults = {
        "server.directories.import": "import",
        "db.tx_log.preallocate": "false",  # Else an empty server takes 512 MB of disk.
        **_RELEASES[version].defaults,
    }
    lines = (f"{name}={value}\n" for name, value in {**defaults, **settings, **fixed}.items())
    return "".join(lines).replace("\\", "\\\\")


def home_argument(home: Home) -> str:
    return f"--home-dir={home.path}"


def server_command(java: Path, jars: Path, home: Home, version: str, heap: str | None) -> list[str]:
    return [
        str(java),
        *_JVM_FLAGS,
        *([f"-Xms{heap}", f"-Xmx{heap}"] if heap else []),
        "-cp",
        os.pathsep.join(str(folder / "*") for folder in (home.plugins, jars)),
        _RELEASES[version].main_class,
        home_argument(home),
        f"--config-dir={home.run}",
        "--console-mode",
    ]


def password_command(java: Path, jars: Path, home: Home) -> list[str]:
    """The tool reads the password from its file, so that no list of processes shows it."""
    return [
        str(java),
        *_JVM_FLAGS,
        "-XX:TieredStopAtLevel=1",
        "-cp",
        str(jars / "*"),
        "org.neo4j.cli.AdminTool",
        "dbms",
        "set-initial-password",
        f"@{home.password}",
    ]


def environment(home: Home) -> dict[str, str]:
    """The caller's environment, less what it holds about other Neo4j servers."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
    return {**kept, "NEO4J_HOME": str(home.path), "NEO4J_CONF": str(home.run)}
