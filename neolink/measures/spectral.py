"""The spectral radius, and the measures built on it: eigenvector, HITS and Katz centrality."""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from neolink.errors import InputError
from neolink.graph.links import Links
from neolink.measures.degree import degree
from neolink.measures.linear import DivergenceError, sum_walks
from neolink.measures.matrix import LinkMatrix
from neolink.measures.perron import Eigenpair, perron_pair, unit
from neolink.runtime.kernels import kernel

_KATZ_SHARE_OF_LIMIT = 0.5
_KATZ_NEAREST_TO_LIMIT = 1 - 1e-9
_KATZ_TRIAL_SWEEPS = 60
_FLOW_TOLERANCE = 1e-12


def spectral_radius(links: Links, weighted: bool = True) -> float:
    """The largest eigenvalue of the adjacency matrix: 0 without links, or without a cycle."""
    matrix, scale = _matrix(links, weighted)
    if links.directed:
        matrix = _within_strong_components(matrix)[0]
    return perron_pair(matrix).value * scale if len(matrix.source) else 0.0


def eigenvector(links: Links, weighted: bool = True) -> np.ndarray:
    """The all-ones vector projected on the leading eigenspace, over incoming links, at length 1.

    A directed graph that has links but no cycle has no such space, and gets zeros.
    """
    return eigenpair(links, weighted).vector


def eigenpair(links: Links, weighted: bool = True) -> Eigenpair:
    """The spectral radius and `eigenvector`, and whether they converged."""
    matrix, scale = _matrix(links, weighted)
    if len(matrix.source) == 0:
        return Eigenpair(0.0, unit(np.ones(links.n)))
    pair = _directed_pair(matrix) if links.directed else perron_pair(matrix)
    return pair._replace(value=pair.value * scale)


def hits(links: Links, weighted: bool = True) -> tuple[np.ndarray, np.ndarray, bool]:
    """Hub and authority scores, each adding up to 1, and whether they converged."""
    matrix = _matrix(links, weighted)[0]
    if len(matrix.source) == 0:
        return np.ones(links.n) / links.n, np.ones(links.n) / links.n, True
    if links.directed:  # Each node appears twice: as a hub, then as an authority.
        matrix = matrix._replace(n=2 * links.n, target=matrix.target + links.n, symmetric=True)
    _, vector, converged = perron_pair(matrix)
    hub, authority = vector[: links.n], vector[-links.n :]
    return hub / hub.sum(), authority / authority.sum(), converged


def katz_centrality(links: Links, alpha: float | None = None, weighted: bool = True) -> np.ndarray:
    """The walks that end at each node, one of length l counting alpha^l, at unit length."""

    def walks(factor: float, **options: Any) -> np.ndarray:
        passed_on = np.full(links.n, factor)
        return unit(sum_walks(slices, passed_on, np.ones(links.n), **options))

    slices = LinkMatrix.of(links, weighted).sliced()
    if alpha is not None:
        # Scores that each exceed what flows into them prove alpha valid, without the radius.
        with suppress(DivergenceError):
            scores, inflow = walks(alpha, most_sweeps=_KATZ_TRIAL_SWEEPS), np.empty(slices.size)
            slices.multiply(slices.by_slot(scores), inflow)
            if (alpha * slices.by_node(inflow) < _KATZ_NEAREST_TO_LIMIT * scores).all():
                return scores
    radius = spectral_radius(links, weighted)
    if alpha is None:
        with suppress(DivergenceError):
            if radius:
                return walks(_KATZ_SHARE_OF_LIMIT / radius)
        return walks(_KATZ_SHARE_OF_LIMIT / (degree(links, "in", weighted).max(initial=0) or 1))
    if alpha * radius >= _KATZ_NEAREST_TO_LIMIT:
        raise InputError(
            f"alpha must be below {1 / radius:.6g}, which is 1 / the spectral radius, not {alpha}."
        )
    return walks(alpha)


def _matrix(links: Links, weighted: bool) -> tuple[LinkMatrix, float]:
    """The links that have any weight, divided by the largest; and that weight."""
    matrix = LinkMatrix.of(links, weighted)
    if matrix.weights is None:
        return matrix, 1.0
    scale = float(matrix.weights.max(initial=0)) or 1.0
    weights = matrix.weights / scale
    matrix = matrix._replace(weights=weights)
    return (matrix if weights.all() else matrix.keep(weights > 0)), scale


def _within_strong_components(matrix: LinkMatrix) -> tuple[LinkMatrix, np.ndarray]:
    """The links that lie on a cycle, which alone decide the eigenvalues; and the components."""
    from scipy.sparse.csgraph import connected_components

    ones, indptr = np.broadcast_to(1.0, len(matrix.source)), _row_starts(matrix.source, matrix.n)
    successors = sp.csr_array((ones, matrix.target, indptr), shape=(matrix.n, matrix.n))
    count, component = connected_components(successors, connection="strong")
    if count == 1:
        return matrix, component
    return matrix.keep(_ends_alike(matrix.source, matrix.target, component)), component


def _directed_pair(matrix: LinkMatrix) -> Eigenpair:
    """Solve the leading strong components, then let their scores flow to what they point at."""
    cyclic, component = _within_strong_components(matrix)
    if len(cyclic.source) == 0:
        return Eigenpair(0.0, np.zeros(matrix.n))
    radius, vector, converged = pair = _pair_among_linked(cyclic)
    if len(cyclic.source) == len(matrix.source):
        return pair
    held = np.bincount(component, vector)
    leading = held > 1e-7
    if leading.sum() > 1:  # The other components hold a trace of rounding, which grows more slowly.
        leading &= np.bincount(component, cyclic.times(vector)) >= (1 - 1e-6) * radius * held
    leading[np.argmax(held)] = True
    if leading.sum() > 1:
        leading &= ~_reaches_another(matrix, component, leading)
    is_rest = ~leading.take(component)
    vector[is_rest] = 0
    into_rest = matrix.into(is_rest)
    is_rest[:] = False
    is_rest[into_rest.target] = True  # What no link reaches stays at 0.
    inflow = into_rest.times(vector)[is_rest] / radius
    among = into_rest.keep(is_rest.take(into_rest.source)).renumbered(is_rest)
    # scipy numbers components against the links, so in this order one sweep crosses acyclic parts.
    slices = among.sliced(np.argsort(-component[is_rest], kind="stable"))
    try:
        vector[is_rest] = sum_walks(slices, np.full(among.n, 1 / radius), inflow, _FLOW_TOLERANCE)
    except DivergenceError:
        converged = False
    return Eigenpair(radius, unit(vector), converged)


def _pair_among_linked(cyclic: LinkMatrix) -> Eigenpair:
    """`perron_pair` with shorter vectors: most nodes of a directed graph may lie on no cycle."""
    linked = np.diff(_row_starts(cyclic.source, cyclic.n)) > 0
    pair = perron_pair(cyclic.renumbered(linked))
    vector = np.zeros(cyclic.n)
    vector[linked] = pair.vector
    return pair._replace(vector=vector)


def _reaches_another(matrix: LinkMatrix, component: np.ndarray, leading: np.ndarray) -> np.ndarray:
    """Which components have a path into another leading one. Their share tends to 0."""
    from scipy.sparse.csgraph import dijkstra

    origin, destination = component[matrix.source], component[matrix.target]
    feeders = np.unique(matrix.source[leading[destination] & (origin != destination)])
    upstream = np.isfinite(dijkstra(matrix.sparse(), indices=feeders, min_only=True))
    return np.bincount(component, upstream) > 0


@kernel
def _row_starts(source: np.ndarray, n: int) -> np.ndarray:
    """Where each node's run starts among sorted sources."""
    starts = np.zeros(n + 1, np.int32)
    for link in range(len(source)):
        starts[np.uint32(source[link] + 1)] = link + 1
    for node in range(n):
        starts[node + 1] = max(starts[node + 1], starts[node])
    return starts


@kernel
def _ends_alike(source: np.ndarray, target: np.ndarray, group: np.ndarray) -> np.ndarray:
    alike = np.empty(len(source), np.bool_)
    for link in range(len(source)):
        alike[link] = group[np.uint32(source[link])] == group[np.uint32(target[link])]
    return alike
