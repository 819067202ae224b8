"""The spectral radius: the adjacency matrix's largest eigenvalue, which bounds Katz's damping.

In a directed graph only the links on cycles decide it, so the others are left out of the search.
"""

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.measures.solvers.leading_eigenpair import leading_eigenpair
from neolink.measures.solvers.link_matrix import scaled_link_matrix


def spectral_radius(links: Links, weighted: bool = True) -> float:
    """0 without links, or without a cycle."""
    matrix, scale = scaled_link_matrix(links, weighted)
    if links.directed:
        matrix = links_on_cycles(matrix)[0]
    return leading_eigenpair(matrix, not links.directed).value * scale if matrix.nnz else 0.0


def links_on_cycles(matrix: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """The matrix of the links within strong components, and each node's component."""
    from scipy.sparse.csgraph import connected_components

    component = connected_components(matrix, connection="strong")[1]
    cyclic = matrix.copy()
    cyclic.data *= component.take(matrix.indices) == component.repeat(np.diff(matrix.indptr))
    cyclic.eliminate_zeros()
    return cyclic, component
