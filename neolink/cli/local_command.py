"""The command local."""

import shlex
from argparse import Namespace
from dataclasses import asdict

from neolink.cli.console import Console
from neolink.errors import unknown_name
from neolink.neo4j.local import LocalServer

_ACTIONS = ("start", "stop", "status")


def local(args: Namespace, console: Console) -> None:
    if args.action not in _ACTIONS:
        raise unknown_name("action", args.action, _ACTIONS)
    server = LocalServer(args.home, version=args.version, port=args.port, heap=args.heap)
    stopped = args.action == "stop" and server.stop(bool(args.force))
    if args.action == "start":
        server.start(console.progress)
    status = server.status()
    lines = ["Stopped the local server." if stopped else "The local server is not running."]
    data = asdict(status) | {"user": server.user, "password_file": server.password_file}
    report = console.result if args.action == "status" else console.summary
    report(how_to_connect(server) if status.running else lines, data)


def how_to_connect(server: LocalServer) -> list[str]:
    """The password is named by its file, so that no log or screen holds it."""
    is_default = server.home == LocalServer().home
    home = "" if is_default else f" --home {shlex.quote(str(server.home))}"
    found = "neolink uses it whenever no other server is named. For other programs:"
    return [
        f"Neo4j {server.version} is running at {server.uri}, with its data in {server.home}",
        found if is_default else "To connect:",
        f"  export NEO4J_URI={server.uri} NEO4J_USERNAME={server.user}",
        f'  export NEO4J_PASSWORD="$(cat {shlex.quote(str(server.password_file))})"',
        f"To stop it: neolink local stop{home}",
    ]
