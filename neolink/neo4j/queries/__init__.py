"""The Cypher library: list its queries, render one for a job, and run it."""

from neolink.neo4j.queries.query import EXAMPLE, Query
from neolink.neo4j.queries.query_library import get, library

__all__ = ["EXAMPLE", "Query", "get", "library"]
