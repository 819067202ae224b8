"""Shortest-path searches from many sources, for closeness and betweenness."""
