"""A fitted model at work on one graph: lists, scores of given pairs, and reasons."""
