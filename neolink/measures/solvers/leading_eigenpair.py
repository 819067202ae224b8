"""The largest eigenvalue λ of a nonnegative matrix M, and its eigenvector: M x = λ x.

Where λ has several eigenvectors, as on two equal components, x is the all-ones vector's part in
their span. A Krylov search from the all-ones vector finds exactly that part. ARPACK would not do:
it turns to random vectors when eigenvalues tie. Long, thin graphs, where every such search crawls,
are finished by inverse iteration.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.runtime.blas_threads import one_blas_thread

# Of the residual |M x - λ x|, relative to λ.
_KRYLOV_TOLERANCE = 1e-10
_FACTORING_TOLERANCE = 1e-12
_NOISE = 1e-12  # Smaller entries of x become 0.
_LANCZOS_STEPS, _ARNOLDI_STEPS = 60, 24  # in a round, each of which keeps one more vector
_ROUNDS_BEFORE_FACTORING = 6
_FURTHER_ROUNDS = 34
_LEAST_OVERLAP = 1e-4
_MOST_FACTORINGS = 200
_MOST_FACTORING_WORK = 2e10


class Eigenpair(NamedTuple):
    value: float
    vector: np.ndarray  # nonnegative, of unit length
    converged: bool = True


def leading_eigenpair(matrix: sp.csr_array, symmetric: bool) -> Eigenpair:
    """For a matrix that has links, none of which joins two strong components."""
    with one_blas_thread:
        pair, rounds = _restarted_search(matrix, symmetric, _ROUNDS_BEFORE_FACTORING)
        if not pair.converged and not _factors_cheaply(matrix):
            pair = _restarted_search(matrix, symmetric, _FURTHER_ROUNDS, pair.vector)[0]
        trusted = symmetric or (rounds == 1 and (matrix.data == 1).all())
        if not (pair.converged and (trusted or _is_well_conditioned(matrix, pair.vector))):
            cheap = _factors_cheaply(matrix)
            pair = _inverse_iteration(matrix) if cheap else pair._replace(converged=False)
    return pair._replace(vector=unit(np.where(pair.vector > _NOISE, pair.vector, 0)))


def unit(vector: np.ndarray) -> np.ndarray:
    """At length 1, unless it is all zeros."""
    # einsum, unlike BLAS, rounds alike on any number of threads.
    return vector / (np.sqrt(np.einsum("i,i", vector, vector)) or 1)


def _restarted_search(
    matrix: sp.csr_array, symmetric: bool, most_rounds: int, start: np.ndarray | None = None
) -> tuple[Eigenpair, int]:
    """Rounds of Krylov search, each from the last one's result; and how many were made."""
    pair = Eigenpair(0.0, unit(np.ones(matrix.shape[0])) if start is None else start, False)
    rounds = 0
    while not pair.converged and rounds < most_rounds:
        pair, rounds = _krylov_search(matrix, symmetric, pair.vector), rounds + 1
    return pair, rounds


def _is_well_conditioned(matrix: sp.csr_array, vector: np.ndarray) -> bool:
    """With directions, the error is the residual divided by the overlap with the eigenvector of
    the reversed links. That is tiny where scores shrink and grow again around a cycle."""
    left = _restarted_search(matrix.T.tocsr(), False, _ROUNDS_BEFORE_FACTORING)[0]
    return bool(abs(left.vector @ vector) > _LEAST_OVERLAP)


def _krylov_search(matrix: sp.csr_array, symmetric: bool, start: np.ndarray) -> Eigenpair:
    """Arnoldi's method, which for a symmetric matrix needs only the last two vectors (Lanczos)."""
    size = _LANCZOS_STEPS if symmetric else _ARNOLDI_STEPS
    basis, projected = np.empty((size + 1, len(start))), np.zeros((size + 1, size))
    basis[0] = start
    for steps in range(1, size + 1):
        first = max(steps - 2, 0) if symmetric else 0
        image = matrix @ basis[steps - 1]
        overlaps, remainder = _orthogonalize(image, basis[first:steps])
        projected[first : steps + 1, steps - 1] = *overlaps, remainder
        solve = np.linalg.eigh if symmetric else np.linalg.eig
        values, mixes = solve(projected[:steps, :steps])
        best = np.argmax(values.real)
        value, mix = float(values[best].real), mixes[:, best]
        if converged := bool(remainder * abs(mix[-1]) <= _KRYLOV_TOLERANCE * value):
            break
        np.divide(image, remainder, out=basis[steps])
    vector = mix.real @ basis[:steps]
    return Eigenpair(value, unit(vector if vector.sum() > 0 else -vector), converged)


def _orthogonalize(vector: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, float]:
    """Take the rows of `basis` out of `vector`. Returns how much of each, and the length left."""
    overlaps = np.zeros(len(basis))
    for _ in range(2):
        found = basis @ vector
        vector -= found @ basis
        overlaps += found
        remainder = float(np.linalg.norm(vector))
        if remainder > 0.01 * np.abs(found).max():  # Little cancelled, so once is enough.
            break
    return overlaps, remainder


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
        residual = float(np.linalg.norm(image - bound * vector))
        if converged := settled and residual <= _FACTORING_TOLERANCE * bound:
            break
        shifted = (bound * (1 + _FACTORING_TOLERANCE / 4) * identity - matrix).tocsc()
        # Without pivoting nothing cancels, so even the smallest entries stay accurate.
        factors = splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        vector = np.maximum(unit(np.abs(factors.solve(vector))), 1e-300)
    return Eigenpair(bound, vector, converged)
