"""The adjacency matrix as the solvers take it, and its product with a vector.

Scores flow along the links, so the matrix is Aᵀ: entry (v, u) is the weight of the link u -> v.
Without weights it is boolean. scipy's product would read a 1.0 for each link, and take half as
long again on a large graph.
"""

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.runtime.kernels import inlined, kernel


def link_matrix(links: Links, weighted: bool) -> sp.csr_array:
    """It shares its indices with `links`, so copy it before changing it."""
    if weighted and links.weight is not None:
        return links.into.matrix(links.along_into(links.weight))
    return links.into.matrix(np.ones(len(links.into.indices), bool))


def scaled_link_matrix(links: Links, weighted: bool) -> tuple[sp.csr_array, float]:
    """The weights above 0, divided by the largest so that their squares fit; and the largest."""
    matrix = link_matrix(links, weighted)
    if matrix.dtype == bool:
        return matrix, 1.0
    largest = float(matrix.data.max(initial=0)) or 1.0
    matrix = matrix.copy()
    matrix.data /= largest
    matrix.eliminate_zeros()
    return matrix, largest


def multiply(matrix: sp.csr_array, vector: np.ndarray) -> np.ndarray:
    product = np.empty(len(vector))
    _multiply(*kernel_arrays(matrix), vector, product)
    return product


def kernel_arrays(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Row starts, columns and weights. Unsigned indices spare numba a test for negative ones."""
    indptr, indices = (each.view(f"u{each.itemsize}") for each in (matrix.indptr, matrix.indices))
    return indptr, indices, None if matrix.dtype == bool else matrix.data


@inlined
def row_product(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    vector: np.ndarray,
    row: np.uint32,
) -> float:
    total = 0.0
    for entry in range(indptr[row], indptr[np.uint32(row + 1)]):
        value = vector[indices[entry]]
        total += value if weights is None else value * weights[entry]
    return total


@kernel
def _multiply(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    vector: np.ndarray,
    product: np.ndarray,
) -> None:
    for row in range(len(product)):
        product[row] = row_product(indptr, indices, weights, vector, np.uint32(row))
