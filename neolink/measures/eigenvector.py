"""Eigenvector centrality: a node counts as much as the nodes that link to it, taken together.

    λ x[v] = the sum, over links u -> v, of weight(u, v) * x[u], for the largest λ

Where several x fit, this is the one that power iteration from all ones tends to, so a disconnected
graph has one repeatable answer. A directed graph is solved in its strong components first, because
a search over the acyclic parts would be slow and ill-conditioned.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph import Graph, links_of
from neolink.measures.measure_series import NOT_CONVERGED, measure_series
from neolink.measures.solvers.gauss_seidel import DivergenceError, sum_walks
from neolink.measures.solvers.leading_eigenpair import Eigenpair, leading_eigenpair, unit
from neolink.measures.solvers.link_matrix import scaled_link_matrix
from neolink.measures.spectral_radius import links_on_cycles

_FLOW_TOLERANCE = 1e-12


def eigenvector(graph: Graph, *, weighted: bool = True) -> pd.Series:
    """The x of length 1 with λ x[v] = the sum of x[u] over links u -> v, for the largest λ.

    Where several fit, it is the one nearest to all ones. A directed graph with links but no cycle
    has none, and gets zeros.
    """
    links = links_of(graph)
    matrix = scaled_link_matrix(links, weighted)[0]
    if matrix.nnz == 0:
        return measure_series(graph, "eigenvector", unit(np.ones(links.n)))
    pair = _directed_eigenpair(matrix) if links.directed else leading_eigenpair(matrix, True)
    note = "" if pair.converged else NOT_CONVERGED
    return measure_series(graph, "eigenvector", pair.vector, note)


def _directed_eigenpair(matrix: sp.csr_array) -> Eigenpair:
    """Solve the leading strong components, then let their scores flow to what they point at."""
    cyclic, component = links_on_cycles(matrix)
    if cyclic.nnz == 0:
        return Eigenpair(0.0, np.zeros(len(component)))
    radius, vector, converged = pair = leading_eigenpair(cyclic, symmetric=False)
    if cyclic.nnz == matrix.nnz:
        return pair
    held, grown = (np.bincount(component, each) for each in (vector, cyclic @ vector))
    # The other components hold a trace of rounding, which grows more slowly.
    leading = (held > 1e-7) & (grown >= (1 - 1e-6) * radius * held)
    leading[np.argmax(held)] = True
    if leading.sum() > 1:
        leading &= ~_reaches_another(matrix, component, leading)
    is_leading = leading[component]
    vector[~is_leading] = 0
    inflow = np.where(is_leading, 0, matrix @ vector / radius)
    # scipy numbers the components in topological order, so one sweep crosses the acyclic parts.
    order = np.flatnonzero(~is_leading)
    order = order[np.argsort(component[order], kind="stable")]
    try:
        vector += sum_walks(matrix, 1 / radius, inflow, order=order, tolerance=_FLOW_TOLERANCE)
    except DivergenceError:
        converged = False
    return Eigenpair(radius, unit(vector), converged)


def _reaches_another(
    matrix: sp.csr_array, component: np.ndarray, leading: np.ndarray
) -> np.ndarray:
    """Which components have a path into another leading one. Their share tends to 0."""
    from scipy.sparse.csgraph import dijkstra

    target, source = matrix.nonzero()
    enters = leading[component[target]] & (component[source] != component[target])
    upstream = np.isfinite(dijkstra(matrix, indices=np.unique(source[enters]), min_only=True))
    return np.bincount(component, upstream) > 0
