"""The sum of damped walks into each node: the linear system behind PageRank and Katz centrality.

    x[v] = start[v] + the sum, over links u -> v, of weight(u, v) * damping[u] * x[u]

Gauss-Seidel sweeps, each from a mix of the last few results (Anderson acceleration). That takes
half as many passes over the links as conjugate gradients, or fewer, and works with directions too,
where scipy's BiCGSTAB can break down.
"""

import numpy as np
import scipy.sparse as sp

from neolink.errors import InputError
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.kernels import kernel

_SWEEPS_REMEMBERED = 5
_ACCELERATED_SWEEPS = 300  # After these come unmixed sweeps, which are slower but always converge.
_LARGEST_SUM = 1e150  # Its square must fit in a float.


class DivergenceError(InputError):
    """The walks add up to more than a float holds, or did not converge."""


def sum_walks(
    matrix: sp.csr_array,
    damping: np.ndarray | float,
    start: np.ndarray,
    *,
    order: np.ndarray | None = None,
    tolerance: float = 1e-10,
    most_sweeps: int = 100_000,
) -> np.ndarray:
    """x, as soon as a sweep changes it by less than `tolerance` of its sum.

    A sweep visits the nodes in `order`, by default all. It may leave out those whose x is 0.
    """
    order = (np.arange(len(start)) if order is None else order).astype(np.uint32)
    results, changes = np.zeros((2, _SWEEPS_REMEMBERED, len(start)))
    gram = np.zeros((_SWEEPS_REMEMBERED, _SWEEPS_REMEMBERED))  # the changes' dot products
    damping, guess = np.broadcast_to(damping, len(start)).copy(), start
    # Unsigned indices spare numba a test for negative ones, and weights of 1 need not be read.
    indptr, indices = (each.view(f"u{each.itemsize}") for each in (matrix.indptr, matrix.indices))
    rows = indptr, indices, None if (matrix.data == 1).all() else matrix.data
    with one_blas_thread:
        for sweep in range(most_sweeps):
            row, known = sweep % _SWEEPS_REMEMBERED, min(sweep + 1, _SWEEPS_REMEMBERED)
            result, change = results[row], changes[row]
            moved, total = _sweep(*rows, order, damping, start, guess, result, change)
            if not total < _LARGEST_SUM:
                break
            if moved <= tolerance * total:
                return np.maximum(result, 0)
            if sweep < _ACCELERATED_SWEEPS:
                gram[row, :known] = gram[:known, row] = changes[:known] @ change
                guess = _best_mix(gram[:known, :known]) @ results[:known]
            else:
                guess = result
    raise DivergenceError("The scores overflow or do not settle. Use a smaller damping or alpha.")


def _best_mix(gram: np.ndarray) -> np.ndarray:
    """The shares, adding up to 1, in which the past changes mix to the shortest vector."""
    ridge = np.diag(1e-10 * gram.diagonal() + 1e-300)  # The changes may be linearly dependent.
    shares = np.linalg.solve(gram + ridge, np.ones(len(gram)))
    return shares / shares.sum()


@kernel
def _sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    order: np.ndarray,
    damping: np.ndarray,
    start: np.ndarray,
    guess: np.ndarray,
    result: np.ndarray,
    change: np.ndarray,
) -> tuple[float, float]:
    """One sweep from `guess`. Returns the absolute sums of `change` and of `result`."""
    sent = guess * damping  # what each node passes on: from the guess until the sweep has met it
    moved = total = 0.0
    for node in order:
        inflow = 0.0
        for entry in range(indptr[node], indptr[np.uint32(node + 1)]):
            inflow += sent[indices[entry]] * (1.0 if weights is None else weights[entry])
        value = start[node] + inflow
        result[node], change[node], sent[node] = value, value - guess[node], value * damping[node]
        moved += abs(change[node])
        total += abs(value)
    return moved, total
