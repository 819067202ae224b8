"""Holding BLAS at one thread while neolink computes."""

import sys
import threading
from contextlib import ExitStack
from functools import lru_cache
from typing import Any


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
