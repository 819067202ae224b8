"""The graph in memory: the user's keys outside, and arrays over node numbers inside."""

from neolink.graph.graph import Graph

__all__ = ["Graph"]
