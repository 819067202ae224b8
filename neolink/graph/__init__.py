"""The graph in memory: the user's keys outside, and arrays over node numbers inside."""

from neolink.graph.graph import Graph, links_of, source_rows

__all__ = ["Graph", "links_of", "source_rows"]
