"""Fitting the link model on links hidden from the graph."""
