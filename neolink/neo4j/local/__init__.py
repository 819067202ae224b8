"""A real Neo4j Community server on this machine, from pip alone."""

from neolink.neo4j.local.home import LocalServerError
from neolink.neo4j.local.launch import DEFAULT_VERSION, VERSIONS
from neolink.neo4j.local.local_server import LocalServer, Status

__all__ = ["DEFAULT_VERSION", "VERSIONS", "LocalServer", "LocalServerError", "Status"]
