"""Scores that heed direction and time: what an engineer would try first on such a graph.

A holds the links, from source to target. An event's age is the share of all events that came after
it, which is a clock that needs no unit. N and L hold each link's sum of 0.5^(age / half-life), with
half-lives of 0.03 (now) and 0.1 (lately), and B = L + L'. In walk(X, Y, ...) = X Y ..., each row of
every factor but the first is divided by its sum, if that is above 1.

    onward              walk(A, A)
    same_taste          walk(A, A', A)
    reciprocal          ln(1 + 10^6 A' + same_taste)
    trending            the target's column sum of N, or of N + N' without direction
    recent_two_hops     walk(B, B)
    recent_three_hops   walk(B, B, B)
    peers_lately        walk(A, A', N)
    recent_reciprocal   ln(1 + 10^6 N' + peers_lately)

The factor puts a link that waits for its answer ahead of any walk. The logarithm keeps that order,
and narrows the gap to one that a single slope can calibrate.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from neolink.graph.clock import Clock
from neolink.graph.links import Adjacency, Links
from neolink.pairs.walk_sums import Walk

_NOW, _LATELY = 0.03, 0.1
_MOST_HALVINGS = 30  # Older events still count for a little, and all alike.
_ONWARD, _BACK, _ONWARD_NOW, _BACK_NOW = range(4)  # the layers A, A', N and N'


class DirectedAndRecent:
    """Makes these scores for one graph. They share its matrices, each built when first needed."""

    def __init__(self, links: Links):
        self.links, self._ones = links, np.ones(links.n)

    def onward(self) -> Walk:
        out = self.links.out
        return Walk(out, _last_of(2), self._ones, 1 / np.maximum(out.degrees, 1))

    def by_peers(self, recent: bool, answers_first: bool) -> Walk:
        """To the source's targets, back to the others that chose them, and on to their targets."""
        matrices, walk = self._layers
        steps = [_ONWARD, _BACK, _ONWARD_NOW if recent else _ONWARD]
        onward, back = matrices[:2]
        degrees = np.diff(onward.indptr).astype(np.float64)
        second = onward @ np.diff(back.indptr).astype(np.float64)
        work = degrees + second + np.minimum(onward @ (back @ degrees), onward.nnz)
        walk = walk._replace(layers=np.array(steps, np.int64) * self.links.n, work=work)
        answers = _BACK_NOW if recent else _BACK
        return walk._replace(head_start=answers * self.links.n) if answers_first else walk

    def recent_hops(self, hops: int) -> Walk:
        return self._lately._replace(steps=_last_of(hops))

    @cached_property
    def trending(self) -> np.ndarray:
        links = self.links
        received = np.bincount(links.target, self._now, links.n)
        one_way = links.directed or links.bipartite
        return received if one_way else received + np.bincount(links.source, self._now, links.n)

    @cached_property
    def _lately(self) -> Walk:
        both, strengths = self.links.both, self.links.along_both(self._faded(_LATELY))
        through = _per_unit(both.matrix(strengths))
        return Walk(both, _last_of(2), self._ones, through, strengths=strengths)

    @cached_property
    def _layers(self) -> tuple[list[sp.csr_array], Walk]:
        """The layers, and a walk of three steps on all of them, one below the other."""
        links, matrices = self.links, []
        dated = links.time is not None
        for values in [np.ones(len(links)), *([self._now] if dated else [])]:
            forward = sp.csr_array((values, (links.source, links.target)), shape=(links.n, links.n))
            matrices += [forward, forward.T.tocsr()]
        stack = sp.vstack(matrices, format="csr")
        walk = Walk(Adjacency.of(stack), _last_of(3), self._ones, _per_unit(stack))
        return matrices[:2], walk._replace(strengths=stack.data) if dated else walk

    @cached_property
    def _now(self) -> np.ndarray:
        return self._faded(_NOW)

    @cached_property
    def _ages(self) -> np.ndarray:
        time = self.links.events.time
        assert time is not None
        return Clock.of(time).ages(time)

    def _faded(self, half_life: float) -> np.ndarray:
        return self.links.sum_events(0.5 ** np.minimum(self._ages / half_life, _MOST_HALVINGS))


def _last_of(steps: int) -> np.ndarray:
    """Only walks of exactly that length count."""
    return np.eye(steps)[-1].copy()


def _per_unit(matrix: sp.csr_array) -> np.ndarray:
    return 1 / np.maximum(matrix.sum(axis=1), 1)
