"""Where the server is and how to log in: from arguments, a file, the environment or `local`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

from neolink.errors import InputError
from neolink.neo4j.errors import ConnectError
from neolink.neo4j.local import LocalServer

_HOST = re.compile(r"(?:\[[\w:.%]+\]|[\w.-]*)(?::(?P<port>[0-9]{1,5}))?(?=[/?#;]|$)")
_LOGIN_OPTION = re.compile("user|pass|pw|secret|token|auth|credential", re.IGNORECASE)
_PASSWORD_OPTION = re.compile(r"[?&;#]\w*(pass|pw)\w*=", re.IGNORECASE)
_LOGIN_ADVICE = "Give the login as NEO4J_USERNAME and NEO4J_PASSWORD"


@dataclass(frozen=True)
class Login:
    uri: str = field(repr=False)  # may end in a routing context, which no message shows
    auth: Any = field(repr=False)
    database: str | None  # None is the user's home database, which need not be called neo4j
    ca_file: Path | None = None  # certificates to trust, beside the system's

    @property
    def address(self) -> str:
        return self.uri.partition("?")[0]


def find_login(
    uri: str | None = None,
    user: str | None = None,
    password: str | None = None,
    auth: Any = None,
    database: str | None = None,
    env_file: str | os.PathLike[str] | None = None,
) -> Login:
    """Arguments come first. `env_file` stands in for the environment: the two never mix."""
    settings = os.environ if env_file is None else _read_env_file(Path(env_file), uri)
    uri = uri or settings.get("NEO4J_URI")
    if not uri:
        local = _local_server()
        uri, user, password = local.uri, user or local.user, password or local.password
    uri, uri_user, uri_password = _split_credentials(uri)
    user = user or uri_user or settings.get("NEO4J_USERNAME") or settings.get("NEO4J_USER")
    password = password or uri_password or settings.get("NEO4J_PASSWORD")
    if auth is None and password:
        auth = (user or "neo4j", password)
    ca_file = None
    if name := settings.get("SSL_CERT_FILE"):
        ca_file = Path(env_file or ".").parent / Path(name).expanduser()
    return Login(uri, auth, database or settings.get("NEO4J_DATABASE") or None, ca_file)


def _read_env_file(path: Path, uri: str | None) -> Mapping[str, str | None]:
    from dotenv import dotenv_values

    try:
        with path.open(encoding="utf-8-sig") as stream:
            settings = dotenv_values(stream=stream, interpolate=False)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "It is not UTF-8 text"
        raise InputError(f"Cannot read the credentials file {str(path)!r}: {cause}.") from None
    if not (uri or settings.get("NEO4J_URI")):
        raise InputError(f"The credentials file {str(path)!r} has no line NEO4J_URI=...")
    return settings


def _local_server() -> LocalServer:
    local = LocalServer()
    if not local.status().running:
        raise ConnectError(
            "No Neo4j server is named. Give --uri (or the address in Python), set NEO4J_URI, "
            "or start one with: neolink local start"
        )
    return local


def _split_credentials(uri: str) -> tuple[str, str, str]:
    """The address without `user:password@`, and those two. A password may hold any character.

    Any part of a malformed address may be a password, so errors repeat at most its host.
    """
    scheme, separator, rest = uri.strip().partition("://")
    if not separator or not scheme.replace("+", "").isalnum():
        scheme, rest = "neo4j", uri.strip()
    credentials, _, location = rest.rpartition("@")
    host = _HOST.match(location)
    # In `host?password=a@b`, what follows the @ is no host.
    unclear = credentials and (_HOST.match(rest) or _PASSWORD_OPTION.search(credentials))
    if not host or unclear or int(host["port"] or 0) > 65535:
        raise ConnectError(
            "Cannot tell the host and the port in the address. Write it like "
            f"neo4j://localhost:7687. {_LOGIN_ADVICE}."
        )
    address, options = f"{scheme}://{host[0]}", location[host.end() :].removeprefix("/")
    if scheme.partition("+")[0] not in ("neo4j", "bolt"):
        raise ConnectError(
            f"Cannot use the address {address}. Give the Bolt address, like neo4j://localhost:7687."
        )
    if options and not (scheme.startswith("neo4j") and _is_routing_context(options)):
        raise ConnectError(
            f"Cannot use what follows {address} in the address. {_LOGIN_ADVICE}, and the database "
            "as NEO4J_DATABASE."
        )
    user, _, password = credentials.partition(":")
    return address + options, unquote(user), unquote(password)


def _is_routing_context(options: str) -> bool:
    """Such as `?policy=europe`. The driver would quote anything else in its error."""
    if not re.fullmatch(r"\?[\w.-]+=[^&#;=\s]+(&[\w.-]+=[^&#;=\s]+)*", options):
        return False
    names = [name for name, _ in parse_qsl(options[1:])]
    return len(set(names)) == len(names) and not any(map(_LOGIN_OPTION.search, names))
