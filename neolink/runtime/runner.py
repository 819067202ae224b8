"""The one runner that spreads chunks of work over threads or Dask."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from neolink.checks import require
from neolink.errors import import_extra
from neolink.runtime.progress import bar

R = TypeVar("R")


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
        n_jobs = -1 if n_jobs is None else n_jobs
        is_whole = isinstance(n_jobs, int | np.integer)
        require(is_whole and n_jobs != 0, "n_jobs", "a whole number other than 0", n_jobs)
        self.threads = int(n_jobs) if n_jobs > 0 else max(1, _available_cores() + 1 + int(n_jobs))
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
        if self.client is None:
            results = self._on_threads(function, shared, chunks)
        else:
            results = _dask_runner().map_chunks(self.client, function, shared, chunks)
        shown = self.progress and len(chunks) > 1
        with bar(label, len(chunks), shown) as advance, closing(results):
            for result in results:
                advance(1)
                yield result

    def _on_threads(
        self, function: Callable[..., R], shared: tuple[Any, ...], chunks: Sequence[Any]
    ) -> Generator[R, None, None]:
        if self.threads == 1 or len(chunks) <= 1:
            yield from (function(*shared, chunk) for chunk in chunks)
            return
        pool = ThreadPoolExecutor(self.threads)
        pending: deque[Future[R]] = deque()
        try:
            for chunk in chunks:
                pending.append(pool.submit(function, *shared, chunk))
                if len(pending) > 3 * self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
