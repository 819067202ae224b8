"""The adjacency matrix as the solvers take it.

Scores flow along the links, so the matrix is Aᵀ: entry (v, u) is the weight of the link u -> v.
"""

import scipy.sparse as sp

from neolink.graph.links import Links


def link_matrix(links: Links, weighted: bool) -> sp.csr_array:
    """It shares its indices with `links`, so copy it before changing it."""
    if weighted and links.weight is not None:
        return links.into.matrix(links.along_into(links.weight))
    return links.into.matrix()


def scaled_link_matrix(links: Links, weighted: bool) -> tuple[sp.csr_array, float]:
    """The weights above 0, divided by the largest so that their squares fit; and the largest."""
    matrix = link_matrix(links, weighted)
    if (matrix.data == 1).all():
        return matrix, 1.0
    largest = float(matrix.data.max()) or 1.0
    matrix = matrix.copy()
    matrix.data /= largest
    matrix.eliminate_zeros()
    return matrix, largest
