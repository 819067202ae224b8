"""The one runner that spreads chunks of work over threads or Dask."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import pairwise
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from neolink.checks import check_count, require
from neolink.errors import import_extra
from neolink.runtime.progress import bar

R = TypeVar("R")
_MOST_JOBS = 10_000


def split_by_work(
    items: np.ndarray, work: np.ndarray | float, per_chunk: float
) -> list[np.ndarray]:
    """Consecutive slices of `items` that hold about `per_chunk` work each.

    The slices never depend on the number of threads, so results repeat exactly.
    """
    if len(items) == 0:
        return []
    chunk = np.floor(np.cumsum(np.broadcast_to(work, len(items))) / per_chunk)
    ends = [0, *(np.flatnonzero(chunk[1:] != chunk[:-1]) + 1).tolist(), len(items)]
    return [items[start:stop] for start, stop in pairwise(ends)]


def map_in_order(
    function: Callable[[Any], R], items: Iterable[Any], threads: int, ahead: int, wait: bool = True
) -> Generator[R, None, None]:
    """Each item's result, with at most `ahead` more under way while the caller takes one.

    If the caller stops early, the calls that have begun are waited for only with `wait`.
    """
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait, cancel_futures=True)


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _dask_runner() -> ModuleType:
    import_extra("distributed", "dask")
    from neolink.runtime import dask_runner

    return dask_runner


class Runner:
    """Runs `function(*shared, chunk)` for each chunk, and gives the results in order.

    `n_jobs` is the number of threads: every core by default, and counted back from that when
    negative, as in scikit-learn. With a Dask `client`, the chunks run on its workers instead.
    """

    def __init__(self, n_jobs: int | None = None, progress: bool = False, client: Any = None):
        n_jobs = -1 if n_jobs is None else check_count("n_jobs", n_jobs, _MOST_JOBS, -_MOST_JOBS)
        require(n_jobs, "n_jobs", "a whole number other than 0", n_jobs)
        self.threads = n_jobs if n_jobs > 0 else max(1, _available_cores() + 1 + n_jobs)
        self.progress = progress
        self.client = client
        if client is not None:
            _dask_runner().check_client(client)

    def without_cluster(self) -> "Runner":
        return Runner(self.threads, self.progress)

    def map(
        self, function: Callable[..., R], shared: tuple[Any, ...], chunks: Sequence[Any], label: str
    ) -> Generator[R, None, None]:
        """Lazy: only a few results wait for the caller, so a slow consumer bounds the memory.

        `function` can be pickled, and changes nothing in `shared`.
        """
        if self.client is not None:
            results = _dask_runner().map_chunks(self.client, function, shared, chunks)
        elif self.threads == 1 or len(chunks) <= 1:
            results = (function(*shared, chunk) for chunk in chunks)
        else:
            task = partial(function, *shared)
            results = map_in_order(task, chunks, self.threads, ahead=3 * self.threads)
        shown = self.progress and len(chunks) > 1
        with bar(label, len(chunks), shown) as advance, closing(results):
            for result in results:
                advance(1)
                yield result
