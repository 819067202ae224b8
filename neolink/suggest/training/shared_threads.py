"""A runner for stages that overlap in time, and must keep to `n_jobs` between them."""

from collections.abc import Callable, Generator, Sequence
from threading import Semaphore
from typing import Any, Self, TypeVar

from neolink.runtime.runner import Runner

R = TypeVar("R")


class SharedThreads(Runner):
    """All its maps together run at most `threads` chunks at once. No chunk may start a map."""

    def __init__(self, runner: Runner):
        super().__init__(runner.threads, runner.progress)
        self._free = Semaphore(self.threads)

    def without_cluster(self) -> Self:
        return self

    def map(
        self, function: Callable[..., R], shared: tuple[Any, ...], chunks: Sequence[Any], label: str
    ) -> Generator[R, None, None]:
        def in_turn(chunk: Any) -> R:
            with self._free:
                return function(*shared, chunk)

        return super().map(in_turn, (), chunks, label)
