"""The sparse matrices that carry values from nodes to their neighbours.

    P[u, v] = w[u, v] / (d[u] ** (1 - s) * d[v] ** s)

w is a link's weight and d a node's total weight. s = 0 gives the mean over neighbours. Labels use
s = 0.75, because a hub says less about each of its neighbours than a node with few links does.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency, Links

_SENDER_DAMPING = 0.75  # s
_FAINTEST = 1e-15  # Two hops along fainter links would round to nothing in 32 bits.
_POSITION_DIMENSIONS = 32
_POSITION_HOPS = 24


class Propagation:
    """`matrix @ values` gives each node what its neighbours hold, in proportion to link weights."""

    def __init__(self, links: Links):
        self.links = links

    @cached_property
    def mean(self) -> sp.csr_array:
        """The mean over neighbours, whatever the direction."""
        return _normalized(self._both, 0)

    @cached_property
    def step(self) -> sp.csr_array:
        """A sum over neighbours, damped so that repeating it keeps values bounded."""
        return _normalized(self._both, _SENDER_DAMPING)

    @cached_property
    def directed_steps(self) -> dict[str, sp.csr_array]:
        """Like `step`, over successors and over predecessors. Empty on an undirected graph."""
        if not self.links.directed:
            return {}
        forward = _matrix(self.links.out, self.links.weight)
        sides = {"out": forward, "in": forward.T.tocsr()}
        return {side: _normalized(matrix, _SENDER_DAMPING) for side, matrix in sides.items()}

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean one and two hops away, over the nodes that have a value; else NaN."""
        missing = np.isnan(values)
        near = self.mean @ np.hstack([np.where(missing, 0, values), ~missing])
        with np.errstate(invalid="ignore"):
            one, two = (np.divide(*np.hsplit(sums, 2)) for sums in (near, self.mean @ near))
        return one, two

    def positions(self, rng: np.random.Generator) -> np.ndarray:
        """Coordinates that are close for nodes of one community: noise, smoothed along links."""
        strength = self._both.sum(axis=1)
        share = strength / (strength.sum() or 1)
        points = rng.standard_normal((self.links.n, _POSITION_DIMENSIONS), np.float32)
        points[strength == 0] = 0
        for _ in range(_POSITION_HOPS):
            points += self.mean @ points
            # What all nodes share would soon drown the rest.
            points -= np.outer(strength > 0, share @ points)
        return points

    @cached_property
    def _both(self) -> sp.csr_array:
        weight = self.links.weight
        return _matrix(self.links.both, None if weight is None else self.links.along_both(weight))


def _matrix(adjacency: Adjacency, weight: np.ndarray | None) -> sp.csr_array:
    if weight is None:
        return adjacency.matrix(np.ones(len(adjacency.indices), np.float32))
    relative = np.maximum(weight / (weight.max(initial=0) or 1), _FAINTEST)
    return adjacency.matrix(np.where(weight > 0, relative, 0).astype(np.float32))


def _normalized(matrix: sp.csr_array, sender: float) -> sp.csr_array:
    """Each entry divided by its column's sum to the power `sender`, and its row's to the rest."""
    rows, columns = (np.maximum(matrix.sum(axis=axis), np.float32(1e-30)) for axis in (1, 0))
    data = matrix.data * np.repeat(rows ** (sender - 1), np.diff(matrix.indptr))
    data *= (columns**-sender)[matrix.indices]
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
