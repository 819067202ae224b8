"""A real Neo4j Community server on this machine, from pip alone."""

from neolink.neo4j.local.launch_commands import DEFAULT_VERSION, VERSIONS
from neolink.neo4j.local.local_server import LocalServer, Status
from neolink.neo4j.local.server_folder import LocalServerError

__all__ = ["DEFAULT_VERSION", "VERSIONS", "LocalServer", "LocalServerError", "Status"]
