"""Products of long vectors inside kernels. Unlike BLAS, they round alike on any number of threads.

A vector's length is a multiple of `FLOAT_LANES`, and a table has one vector in each row.
"""

import numpy as np

from neolink.runtime import simd
from neolink.runtime.kernels import inlined
from neolink.runtime.simd import FLOAT_LANES


@inlined
def dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = simd.repeat(0.0)
    for part in range(len(left) // FLOAT_LANES):
        sums = simd.add(sums, simd.multiply(simd.load(left, part), simd.load(right, part)))
    return simd.total(sums)


@inlined
def mix(shares: np.ndarray, table: np.ndarray, mixed: np.ndarray) -> None:
    """Set `mixed`, which may be one of them, to the sum of the first rows times their `shares`."""
    parts = len(mixed) // FLOAT_LANES
    for part in range(parts):
        sums = simd.repeat(0.0)
        for row in range(len(shares)):
            term = simd.multiply(simd.repeat(shares[row]), simd.load(table, row * parts + part))
            sums = simd.add(sums, term)
        simd.store(mixed, part, sums)
