"""Katz centrality: the walks that end at a node, where one of length l counts alpha^l.

    x[v] = 1 + alpha * the sum, over links u -> v, of weight(u, v) * x[u]

The sum is finite only for an alpha below 1 / the spectral radius. No fixed alpha suits every graph,
so the default is half of that limit.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from neolink.checks import check_number
from neolink.errors import InputError
from neolink.graph import Graph, links_of
from neolink.graph.links import Links
from neolink.measures.degree import node_degrees
from neolink.measures.measure_series import measure_series
from neolink.measures.solvers.gauss_seidel import DivergenceError, sum_walks
from neolink.measures.solvers.leading_eigenpair import unit
from neolink.measures.solvers.link_matrix import link_matrix
from neolink.measures.spectral_radius import spectral_radius

_DEFAULT_SHARE_OF_LIMIT = 0.5
_LARGEST_SHARE_OF_LIMIT = 1 - 1e-9
_TRIAL_SWEEPS = 60


def katz_centrality(
    graph: Graph, *, alpha: float | None = None, weighted: bool = True
) -> pd.Series:
    """x[v] = 1 + alpha * the sum of x[u] over links u -> v, scaled to length 1.

    `alpha` must be below 1 / the spectral radius, and is half of that by default.
    """
    links = links_of(graph)
    if alpha is None:
        walks = _walks_by_default(links, weighted)
    else:
        walks = _walks_by_alpha(links, weighted, check_number("alpha", alpha, positive=True))
    return measure_series(graph, "katz_centrality", unit(walks))


def _walks_by_default(links: Links, weighted: bool) -> np.ndarray:
    matrix, ones = link_matrix(links, weighted), np.ones(links.n)
    if radius := spectral_radius(links, weighted):
        with suppress(DivergenceError):
            return sum_walks(matrix, _DEFAULT_SHARE_OF_LIMIT / radius, ones)
    # There is no cycle, or heavy links off the cycles overflow. Under this bound no score passes 2.
    bound = node_degrees(links, "in", weighted).max(initial=0) or 1
    return sum_walks(matrix, _DEFAULT_SHARE_OF_LIMIT / bound, ones)


def _walks_by_alpha(links: Links, weighted: bool, alpha: float) -> np.ndarray:
    matrix, ones = link_matrix(links, weighted), np.ones(links.n)
    # Scores that each exceed what flows into them prove alpha valid, sooner than the radius would.
    with suppress(DivergenceError):
        walks = sum_walks(matrix, alpha, ones, most_sweeps=_TRIAL_SWEEPS)
        if (alpha * (matrix @ walks) < _LARGEST_SHARE_OF_LIMIT * walks).all():
            return walks
    radius = spectral_radius(links, weighted)
    if alpha * radius >= _LARGEST_SHARE_OF_LIMIT:
        raise InputError(
            f"alpha must be below {1 / radius:.6g}, which is 1 / the spectral radius, not {alpha}."
        )
    return sum_walks(matrix, alpha, ones)
