"""The decorators that compile a function with numba."""

import inspect
import zlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# For helpers that allocate nothing: counting references to their arrays would double a small walk.
inlined = register_jitable(_nrt=False, forceinline=True, error_model="numpy")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a serial function on first use. It releases the GIL and is cached on disk.

    The cache notices changes to the kernel's own file only, so keep its helpers there.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable.
        compiled = numba.njit(**options)(function)
    return cast(Callable[P, R], compiled)


def kernel_using(*modules: ModuleType) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """`kernel`, for one that calls helpers in `modules`: a change there renews the cache."""
    version = zlib.crc32("".join(map(inspect.getsource, modules)).encode())

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        name = function.__qualname__
        function.__qualname__ = f"{name}_{version:08x}"  # numba names the cache's files by this.
        compiled = kernel(function)
        function.__qualname__ = compiled.__qualname__ = name
        return compiled

    return decorate
