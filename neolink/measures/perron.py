"""The largest eigenvalue of a nonnegative matrix, and the all-ones vector's part in its eigenspace.

A Krylov search from the all-ones vector finds exactly that part. ARPACK would not do: it turns to
random vectors when eigenvalues tie. Long, thin graphs, where every such search crawls, are
finished by inverse iteration.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh_tridiagonal

from neolink.measures import vectors
from neolink.measures.matrix import LinkMatrix, Slices
from neolink.runtime import simd
from neolink.runtime.kernels import kernel_using

# Of the residual, relative to the eigenvalue.
_SEARCH_TOLERANCE = 1e-10
_FACTORING_TOLERANCE = 1e-12
_NOISE = 1e-12
_BASIS = {True: 60, False: 24}  # vectors kept, by symmetry
_ROUNDS_BEFORE_FACTORING = 6
_FURTHER_ROUNDS = 34
_LEAST_OVERLAP = 1e-4
_MOST_FACTORINGS = 200
_MOST_FACTORING_WORK = 2e10


class Eigenpair(NamedTuple):
    value: float
    vector: np.ndarray  # nonnegative, of unit length
    converged: bool = True


def perron_pair(matrix: LinkMatrix) -> Eigenpair:
    """For a matrix in which no link joins two strong components."""
    pair, rounds = _search(matrix, _ROUNDS_BEFORE_FACTORING)
    if not pair.converged and not _factors_cheaply(matrix.sparse()):
        pair = _search(matrix, _FURTHER_ROUNDS, pair.vector)[0]
    plain = matrix.symmetric or (matrix.weights is None and rounds == 1)
    if not (pair.converged and (plain or _is_well_conditioned(matrix, pair))):
        cheap = _factors_cheaply(rows := matrix.sparse())
        pair = _inverse_iteration(rows) if cheap else pair._replace(converged=False)
    return pair._replace(vector=unit(np.where(pair.vector > _NOISE, pair.vector, 0)))


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (_length(vector) or 1)


def _length(vector: np.ndarray) -> float:
    # einsum, unlike BLAS, rounds alike on any number of threads.
    return float(np.sqrt(np.einsum("i,i", vector, vector)))


def _search(
    matrix: LinkMatrix, most_rounds: int, start: np.ndarray | None = None
) -> tuple[Eigenpair, int]:
    """Krylov searches, each from the last one's result; and how many were made."""
    slices, rounds = matrix.sliced(), 0
    pair = Eigenpair(0.0, unit(np.ones(matrix.n)) if start is None else start, False)
    while not pair.converged and rounds < most_rounds:
        pair, rounds = _krylov_search(slices, matrix.symmetric, pair.vector), rounds + 1
    return pair, rounds


def _is_well_conditioned(matrix: LinkMatrix, pair: Eigenpair) -> bool:
    """With directions, the error is the residual divided by the overlap with the eigenvector of
    the reversed links. That is tiny where scores shrink and grow again around a cycle."""
    backward = matrix._replace(source=matrix.target, target=matrix.source)
    left = _search(backward, _ROUNDS_BEFORE_FACTORING)[0]
    return bool(abs(np.einsum("i,i", left.vector, pair.vector)) > _LEAST_OVERLAP)


def _krylov_search(slices: Slices, symmetric: bool, start: np.ndarray) -> Eigenpair:
    """Arnoldi's method, which for a symmetric matrix needs only the last two vectors (Lanczos)."""
    size = _BASIS[symmetric]
    basis, projected = np.empty((size + 1, slices.size)), np.zeros((size + 1, size))
    basis[0] = slices.by_slot(start)
    for steps in range(1, size + 1):
        slices.multiply(basis[steps - 1], basis[steps])
        first = max(steps - 2, 0) if symmetric else 0
        remainder, largest = _orthogonalize(basis[first : steps + 1], projected[first:, steps - 1])
        if steps % 3 == 0 or steps == size or remainder <= 1e-6 * largest:
            value, mix = _leading_dense(projected[:steps, :steps], symmetric)
            if converged := bool(remainder * abs(mix[-1]) <= _SEARCH_TOLERANCE * value):
                break
    vector = slices.by_node(np.einsum("i,ij->j", mix.real, basis[:steps]))
    return Eigenpair(value, unit(vector if vector.sum() > 0 else -vector), converged)


@kernel_using(simd, vectors)
def _orthogonalize(rows: np.ndarray, column: np.ndarray) -> tuple[float, float]:
    """Turn the last row into a unit vector at right angles to the others.

    `column` gets what it was made of. Returns the length that remained, and the largest overlap.
    """
    last = len(rows) - 1
    image, shares, largest = rows[last], np.ones(len(rows)), 0.0
    for _ in range(2):
        for row in range(last):
            shares[row] = -vectors.dot(rows[row], image)
            column[row] -= shares[row]
            largest = max(largest, abs(shares[row]))
        vectors.mix(shares, rows, image)
        column[last] = remainder = np.sqrt(vectors.dot(image, image))
        if remainder > 0.01 * largest:  # Little cancelled, so once is enough.
            break
    scale = 1 / remainder
    for slot in range(len(image)):
        image[slot] *= scale
    return remainder, largest


def _leading_dense(matrix: np.ndarray, symmetric: bool) -> tuple[float, np.ndarray]:
    if symmetric:  # A dense solver would wake the BLAS threads.
        last = (len(matrix) - 1,) * 2
        values, mixes = eigh_tridiagonal(matrix.diagonal(), matrix.diagonal(-1), False, "i", last)
    else:
        values, mixes = np.linalg.eig(matrix)
    best = np.argmax(values.real)
    return float(values[best].real), mixes[:, best]


def _factors_cheaply(matrix: sp.csr_array) -> bool:
    """Judged by the band that holds the factors once the nodes are in breadth-first order."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    pattern = (matrix + matrix.T + sp.eye_array(matrix.shape[0])).tocsr()
    place = np.argsort(reverse_cuthill_mckee(pattern, symmetric_mode=True))
    widths = place - np.minimum.reduceat(place[pattern.indices], pattern.indptr[:-1])
    return bool(np.square(widths, dtype=np.float64).sum() < _MOST_FACTORING_WORK)


def _inverse_iteration(matrix: sp.csr_array) -> Eigenpair:
    """Noda's iteration: the shift is an upper bound on the eigenvalue, which falls quickly."""
    from scipy.sparse.linalg import splu

    identity = sp.eye_array(matrix.shape[0], format="csc")
    vector, bound = unit(np.ones(matrix.shape[0])), np.inf
    for _ in range(_MOST_FACTORINGS):
        image = matrix @ vector
        earlier, bound = bound, float((image / vector).max())
        settled = bound >= (1 - 1e-9) * earlier  # Tiny entries do not show in the residual.
        if converged := settled and _length(image - bound * vector) <= _FACTORING_TOLERANCE * bound:
            break
        shifted = (bound * (1 + _FACTORING_TOLERANCE / 4) * identity - matrix).tocsc()
        # Without pivoting nothing cancels, so even the smallest entries stay accurate.
        factors = splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        vector = np.maximum(unit(np.abs(factors.solve(vector))), 1e-300)
    return Eigenpair(bound, vector, converged)
