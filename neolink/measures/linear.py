"""The sum of damped walks into each node: the linear system behind PageRank and Katz centrality.

Gauss-Seidel sweeps, with Anderson's extrapolation from the last few of them.
"""

import numpy as np

from neolink.errors import InputError
from neolink.measures import matrix, vectors
from neolink.measures.matrix import WIDTH, Slices, slice_sums
from neolink.runtime import simd
from neolink.runtime.kernels import kernel, kernel_using
from neolink.runtime.simd import FLOAT_LANES

_SWEEPS_REMEMBERED = 5
_EXTRAPOLATED_SWEEPS = 300


class DivergenceError(InputError):
    """The walks add up to more than a float holds, or did not settle."""


def sum_walks(
    slices: Slices,
    passed_on: np.ndarray,
    start: np.ndarray,
    tolerance: float = 1e-10,
    most_sweeps: int = 100_000,
) -> np.ndarray:
    """The x with x[v] = start[v] + the sum over u -> v of weight(u, v) * passed_on[u] * x[u].

    It stops when a sweep changes x by less than `tolerance` of its sum.
    """
    passed_on, start = slices.by_slot(passed_on), slices.by_slot(start)
    guess = start.copy()
    results, changes = np.empty((2, _SWEEPS_REMEMBERED, len(start)))
    products = np.zeros((_SWEEPS_REMEMBERED, _SWEEPS_REMEMBERED))
    for sweep in range(most_sweeps):
        row, known = sweep % _SWEEPS_REMEMBERED, min(sweep + 1, _SWEEPS_REMEMBERED)
        result = results[row]
        moved, total = _sweep(*slices[1:], passed_on, start, guess, result, changes[row])
        if not total < 1e150:  # Squares must fit too.
            break
        if moved <= tolerance * total:
            return np.maximum(slices.by_node(result), 0)
        if sweep >= _EXTRAPOLATED_SWEEPS:  # Plain sweeps are slower, but always converge.
            guess[:] = result
            continue
        _extrapolate(results, changes, products, row, known, guess)
    raise DivergenceError("The scores overflow or do not settle. Use a smaller damping or alpha.")


@kernel_using(simd, vectors)
def _extrapolate(
    results: np.ndarray,
    changes: np.ndarray,
    products: np.ndarray,
    newest: int,
    known: int,
    guess: np.ndarray,
) -> None:
    """Set `guess` to the mix of the `known` past results whose mixed change is least."""
    for past in range(known):
        products[newest, past] = vectors.dot(changes[past], changes[newest])
        products[past, newest] = products[newest, past]
    vectors.mix(_best_mix(products, known), results, guess)


@kernel
def _best_mix(products: np.ndarray, known: int) -> np.ndarray:
    """Shares that add up to 1. The system is positive definite, so elimination needs no pivots."""
    system, shares = products.copy(), np.zeros(known)
    for row in range(known):
        system[row, row] += 1e-10 * system[row, row] + 1e-300
        shares[row] = 1.0
    for pivot in range(known):
        for row in range(known):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                shares[row] -= factor * shares[pivot]
                for column in range(pivot, known):
                    system[row, column] -= factor * system[pivot, column]
    total = 0.0
    for row in range(known):
        shares[row] /= system[row, row]
        total += shares[row]
    for row in range(known):
        shares[row] /= total
    return shares


@kernel_using(matrix, simd)
def _sweep(
    starts: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray | None,
    passed_on: np.ndarray,
    start: np.ndarray,
    guess: np.ndarray,
    result: np.ndarray,
    change: np.ndarray,
) -> tuple[float, float]:
    """One sweep from `guess`. Returns the absolute sums of `change` and of `result`."""
    sent = change  # It is free until the end.
    for part in range(len(guess) // FLOAT_LANES):
        simd.store(sent, part, simd.multiply(simd.load(guess, part), simd.load(passed_on, part)))
    for at in range(len(starts) - 1):
        sums = slice_sums(starts, senders, weights, sent, at)
        for lane in range(WIDTH):
            slot = np.uint64(WIDTH * at + lane)
            result[slot] = value = start[slot] + sums[lane]
            sent[slot] = value * passed_on[slot]
    moved = total = simd.repeat(0.0)
    for part in range(len(guess) // FLOAT_LANES):
        values = simd.load(result, part)
        steps = simd.subtract(values, simd.load(guess, part))
        simd.store(change, part, steps)
        moved, total = simd.add(moved, simd.absolute(steps)), simd.add(total, simd.absolute(values))
    return simd.total(moved), simd.total(total)
