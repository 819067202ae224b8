"""Which nodes to search from, within a work budget, and in what chunks.

Past the budget, a sum over all sources is estimated from c of them, drawn in proportion to mass:

    Σ mass[s] f(s)  ≈  (the component's mass / c) * the sum of f(s) over the draws

One draw comes from each of c equal stretches of the layout (stratified sampling), which is unbiased
and varies less than independent draws.

Work is counted by the kernels, in steps as cheap as reading one link, and never timed: the same
graph gets the same plan on any machine.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from neolink.checks import MAX_NODES, check_count
from neolink.errors import InputError
from neolink.graph.links import scramble
from neolink.measures.paths.search_order import Layout
from neolink.runtime.runner import Runner, split_by_work

BUDGET = 6e9
_LEAST_SAMPLES = 128
_WORK_PER_CHUNK = 6e7
_LARGEST_UNPROBED = 5000  # nodes in a component


def source_limit(exact: bool, samples: int | None) -> int | None:
    """The most sources in a component, by the user's options. None leaves it to the budget."""
    if samples is None:
        return MAX_NODES if exact else None
    if exact:
        raise InputError("Give exact=True or samples, not both.")
    return check_count("samples", samples, MAX_NODES)


class Method(NamedTuple):
    """A kind of search, as far as planning needs to know it."""

    lanes: int  # sources in one batch
    usual_work: float  # of a batch, for each link and node
    probe: Callable[[Layout, np.ndarray], int]  # the work of one batch


class Sources(NamedTuple):
    places: np.ndarray  # ascending
    shares: np.ndarray  # how many nodes each stands for

    def take(self, rows: np.ndarray | slice) -> "Sources":
        return Sources(self.places[rows], self.shares[rows])

    def batches(self, layout: Layout, lanes: int) -> Iterator[tuple[slice, "Sources"]]:
        """Each batch's components, and its sources numbered within them."""
        for first in range(0, len(self.places), lanes):
            places, shares = self.take(slice(first, first + lanes))
            span = layout.span(places)
            yield span, Sources(places - span.start, shares)


class Planner:
    """Components of up to `limit` nodes are searched from every node, others from a sample."""

    def __init__(self, layout: Layout, method: Method, runner: Runner):
        self.layout, self.lanes = layout, method.lanes
        links = np.diff(layout.out.indptr[layout.starts])
        # For each component, the work of a batch of neighbouring sources and of scattered ones.
        work = np.outer(method.usual_work * (links + 4.0 * layout.sizes), [1, 1])
        large, trials = np.flatnonzero(layout.sizes > _LARGEST_UNPROBED), []
        for start, stop in zip(layout.starts[large], layout.starts[large + 1], strict=True):
            middle = (start + stop) // 2 // self.lanes * self.lanes
            scattered = start + _spread(stop - start, self.lanes).astype(np.int64)
            trials += [np.arange(middle, middle + self.lanes), scattered]
        work[large] = np.reshape(
            list(runner.map(method.probe, (layout,), trials, "Planning")), (-1, 2)
        )
        self._work_near, self._work_scattered = work.T

    def affordable(self, sampled_share: float = 1) -> int:
        """No limit if the budget covers every node; else the largest that a share of it covers."""
        needed = np.ceil(self.layout.sizes / self.lanes)
        low, high = -(-_LEAST_SAMPLES // self.lanes), int(needed.max(initial=0))
        whole = needed * self._work_near
        if whole.sum() <= BUDGET:
            return max(low, high) * self.lanes
        while low < high:
            middle = (low + high + 1) // 2
            work = np.where(needed <= middle, whole, middle * self._work_scattered).sum()
            low, high = (middle, high) if work <= sampled_share * BUDGET else (low, middle - 1)
        return low * self.lanes

    def every_node(self, limit: int, mass: np.ndarray) -> Sources:
        """The nodes of the components of up to `limit` nodes."""
        places = np.flatnonzero(np.repeat(self.layout.sizes <= limit, self.layout.sizes))
        return Sources(places, mass[places])

    def sample(self, limit: int, mass: np.ndarray, count: int, seed: int = 0) -> Sources:
        """`count` draws from each larger component, in proportion to mass.

        There is one draw from each stretch of the layout, so every region gets its share.
        """
        shares, starts = np.zeros(len(mass)), self.layout.starts
        for component in np.flatnonzero(self.layout.sizes > limit):
            start, stop = starts[component : component + 2]
            running = np.cumsum(mass[start:stop])
            drawn = np.searchsorted(running, _spread(running[-1], count, seed))
            np.add.at(shares, start + drawn, running[-1] / count)
        places = np.flatnonzero(shares)
        return Sources(places, shares[places])

    def sampling_note(self, limit: int, n: int) -> str:
        """For the result's `approximated`: nothing if every component is searched in full."""
        is_sampled = (self.layout.sizes > limit).any()
        return f"Estimated from {limit:,} sampled sources, of {n:,} nodes." if is_sampled else ""

    def chunks(self, sources: Sources) -> list[Sources]:
        """Whole batches, to about the same work in each chunk."""
        component = np.searchsorted(self.layout.starts, sources.places, side="right") - 1
        is_whole = np.bincount(component, minlength=len(self._work_near)) == self.layout.sizes
        work = np.where(is_whole, self._work_near, self._work_scattered)
        work = (work / np.minimum(self.layout.sizes, self.lanes))[component]
        firsts = np.arange(0, len(work), self.lanes)
        batch_work = np.add.reduceat(work, firsts)
        # Small jobs are cut finer, or one thread would do it all.
        per_chunk = np.clip(batch_work.sum() / 8, _WORK_PER_CHUNK / 32, _WORK_PER_CHUNK)
        groups = split_by_work(firsts, batch_work, per_chunk)
        return [sources.take(slice(group[0], group[-1] + self.lanes)) for group in groups]


def _spread(length: float, count: int, seed: int = 0) -> np.ndarray:
    """One point in each of `count` equal stretches. A hash, unlike numpy's generators, is fixed."""
    jitter = (scramble(np.arange(count) + (seed << 32)) >> np.uint64(40)) / 2**24
    return (np.arange(count) + jitter) * (length / count)
