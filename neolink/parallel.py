"""The kernel decorator, and the one runner that spreads chunks of work over threads or Dask."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import pairwise
from types import ModuleType
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from neolink.errors import InputError, import_extra
from neolink.progress import bar

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a serial function on first use. It releases the GIL and is cached on disk.

    The cache notices changes to the kernel's own file only, so keep its helpers there.
    """
    import numba

    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable.
        compiled = numba.njit(**options)(function)
    return cast(Callable[P, R], compiled)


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


class _BlasLimit:
    """BLAS has one thread count for the whole process, so callers share one limit: the last to
    leave restores what the first found."""

    def __init__(self) -> None:
        self._lock, self._callers, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            pools = _blas_pools(len(sys.modules))
            if any(pool["num_threads"] != 1 for pool in pools.info()):
                self._limits.enter_context(pools.limit(limits=1))
            self._callers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limits.close()


@lru_cache(1)
def _blas_pools(modules: int) -> Any:
    """Looking for them is slow, and needed again only after an import, which may bring another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


# The last digits of a matrix product depend on the number of threads.
one_blas_thread = _BlasLimit()


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cluster() -> ModuleType:
    import_extra("distributed", "dask")
    from neolink import cluster

    return cluster


class Runner:
    """Runs `function(*shared, chunk)` for each chunk, and gives the results in order.

    `n_jobs` is the number of threads: every core by default, and counted back from that when
    negative, as in scikit-learn. With a Dask `client`, the chunks run on its workers instead.
    """

    def __init__(self, n_jobs: int | None = None, progress: bool = False, client: Any = None):
        if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
        n_jobs = -1 if n_jobs is None else int(n_jobs)
        self.threads = n_jobs if n_jobs > 0 else max(1, _available_cores() + 1 + n_jobs)
        self.progress = progress
        self.client = client
        if client is not None:
            _cluster().check_client(client)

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
            results = _cluster().map_chunks(self.client, function, shared, chunks)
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
