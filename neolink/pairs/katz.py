"""The Katz score of pairs: Σ β^l A^l over l >= 1, where A holds the strengths or ones.

The whole sum is (I - βA)^-1 - I. It comes from that inverse on a small graph, and from adding up
the series for each source on a larger one. Where even that is past the budget, the sum stops at
length 3, the longest for which a pair costs only its neighbourhood. It converges when β is below
1 / the spectral radius, so no fixed β suits every graph: the default is half of that limit.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.checks import MAX_LENGTH, check_count, check_number
from neolink.errors import InputError
from neolink.graph.links import Adjacency, Links
from neolink.measures.degree import node_degrees
from neolink.measures.solvers.link_matrix import link_matrix
from neolink.measures.spectral_radius import spectral_radius
from neolink.pairs.short_katz import short_katz
from neolink.pairs.top_targets_by_walk import walk_scores
from neolink.pairs.walk_sums import Walk
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner

MAX_INVERTED_NODES = 3_000
SERIES_BUDGET = 2e9  # links followed, over all sources

_SHORT_LENGTH = 3
_SHARE_OF_LIMIT = 0.5
_TOLERANCE = 1e-13


class KatzPlan(NamedTuple):
    """How to compute the score."""

    beta: float
    length: int | None  # None: by the inverse
    note: str = ""  # what was approximated


def check_katz_options(beta: object, max_length: object) -> None:
    if beta is not None:
        check_number("beta", beta, positive=True)
    if max_length is not None:
        check_count("max_length", max_length, MAX_LENGTH)


def plan_katz(
    links: Links,
    n_sources: int,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
) -> KatzPlan:
    """Choose β and the method, for pairs that have `n_sources` different sources."""
    if beta is None:
        beta = _default_beta(links)
    elif max_length is None:
        _check_convergence(links, beta)
    if max_length is not None:
        return KatzPlan(beta, max_length)
    if exact is not False:
        if np.count_nonzero(links.both.degrees) <= MAX_INVERTED_NODES:
            return KatzPlan(beta, None)
        affordable = np.inf if exact else SERIES_BUDGET / max(n_sources * len(links.out.indices), 1)
        if length := _converged_length(links, beta, int(min(affordable, MAX_LENGTH))):
            return KatzPlan(beta, length)
        if exact:
            raise InputError(
                f"With beta {beta:.6g}, Katz needs walks of over {MAX_LENGTH:,} steps. "
                "Give a smaller beta."
            )
    note = f"only walks of up to {_SHORT_LENGTH} steps were counted"
    return KatzPlan(beta, _SHORT_LENGTH, note)


def katz_scores(
    links: Links, katz: KatzPlan, source: np.ndarray, target: np.ndarray, runner: Runner
) -> np.ndarray:
    """The score of each pair."""
    if len(source) == 0 or len(links) == 0:
        return np.zeros(len(source))
    if katz.length is None:
        return _inverse(links, katz.beta)[source, target]
    if katz.length <= _SHORT_LENGTH:
        scores = short_katz(links, katz.beta, katz.length, source, target, runner)
    else:
        scores = walk_scores(katz_walk(links, katz), source, target, runner)
    return check_finite(scores, katz.beta)


def katz_walk(links: Links, katz: KatzPlan) -> Walk:
    """The score in the form that ranks targets."""
    ones = np.ones(links.n)
    if katz.length is None:  # One step in the graph whose strengths are the scores.
        scores = _inverse(links, katz.beta)
        return Walk(Adjacency.of(scores), np.ones(1), ones, ones, strengths=scores.data)
    weights = np.zeros(0) if links.weight is None else links.along_out(links.weight)
    damping = katz.beta * ones
    return Walk(links.out, np.ones(katz.length), damping, damping, strengths=weights)


def check_finite(scores: np.ndarray, beta: float) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise InputError(f"Katz scores overflow with beta {beta:.6g}. Give a smaller beta.")
    return scores


def _default_beta(links: Links) -> float:
    """From the graph without directions: with few cycles, its own radius is far too lenient."""
    undirected = Links.build(links.n, links.events) if links.directed else links
    return _SHARE_OF_LIMIT / (spectral_radius(undirected) or 1)


def _check_convergence(links: Links, beta: float) -> None:
    if beta * node_degrees(links, "out", weighted=True).max(initial=0) < 1 - 1e-9:
        return  # No eigenvalue exceeds the largest degree.
    radius = spectral_radius(links)
    if beta * radius >= 1 - 1e-9:
        raise InputError(
            f"Katz needs a beta below 1/{radius:.6g} = {1 / radius:.6g}, one over the spectral "
            f"radius, not {beta:g}. Leave beta out, or give max_length."
        )


def _converged_length(links: Links, beta: float, longest: int) -> int | None:
    """The length at which all the walks from any node add less than the tolerance."""
    matrix, weight = link_matrix(links, weighted=True).T, np.ones(links.n)
    for length in range(1, longest + 1):
        weight = beta * (matrix @ weight)
        if weight.max() < _TOLERANCE:
            return length
    return None


def _inverse(links: Links, beta: float) -> sp.csr_array:
    """(I - βA)^-1 off the diagonal, worked out among the nodes that have links."""
    nodes = np.flatnonzero(links.both.degrees)
    system = (link_matrix(links, weighted=True).T[nodes][:, nodes] * -beta).toarray()
    np.fill_diagonal(system, 1)
    with one_blas_thread:
        scores = check_finite(np.linalg.inv(system), beta)
    np.fill_diagonal(scores, 0)
    if not links.directed:
        scores = np.minimum(scores, scores.T)  # They differ by rounding.
    reached = scores > 0
    indptr = np.zeros(links.n + 1, np.int32)
    indptr[nodes + 1] = reached.sum(axis=1)
    indices = np.broadcast_to(nodes.astype(np.int32), scores.shape)[reached]
    return sp.csr_array((scores[reached], indices, indptr.cumsum()), shape=(links.n, links.n))
