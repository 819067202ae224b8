"""Run chunks on a Dask cluster: in order, with a bounded look-ahead, and again if a worker dies.

Each chunk is pinned to the least busy worker, which holds its own copy of the shared arguments.
Left to itself, Dask would crowd the chunks on whichever worker got the graph first.
"""

import ctypes
import pickle
import platform
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from neolink.errors import InputError, NeolinkError
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.dask_arguments import PackedArgument, is_thread, unpack

_RELEASE = version("neolink")
_CHUNKS_AHEAD_PER_THREAD = 4
_MOST_ATTEMPTS = 6
_SECONDS_BETWEEN_POLLS = 1.0
_SECONDS_WITHOUT_WORKERS = 300
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


class ClusterError(NeolinkError):
    """The Dask cluster cannot finish the work."""


def check_client(client: Any) -> None:
    if not isinstance(client, Client) or client.asynchronous:
        raise InputError(
            f"client must be a synchronous distributed.Client, not this {type(client).__name__}."
        )


def map_chunks(
    client: Client, function: Callable[..., Any], shared: tuple[Any, ...], chunks: Sequence[Any]
) -> Generator[Any, None, None]:
    """`function(*shared, chunk)` for each chunk. Closing the generator cancels the rest."""
    if len(chunks) == 0:
        return
    dispatcher = _Dispatcher(client, PackedArgument(partial(function, *shared)))
    try:
        for chunk in chunks:
            dispatcher.add(PackedArgument(chunk))
            while dispatcher.is_full():
                yield dispatcher.take()
        while dispatcher.pending:
            yield dispatcher.take()
    finally:
        dispatcher.release()


@dataclass
class _Task:
    chunk: PackedArgument
    attempts: int = 0
    worker: str = ""
    future: Future | None = None  # None until a worker has taken the chunk

    @property
    def is_lost(self) -> bool:
        if self.future is None or self.future.status in ("cancelled", "lost"):
            return True
        return self.future.status == "error" and isinstance(self.future.exception(), KilledWorker)


class _Dispatcher:
    """The chunks under way. `function` takes a chunk, and holds the shared arguments."""

    def __init__(self, client: Client, function: PackedArgument):
        self.pending: deque[_Task] = deque()
        self._client, self._function = client, function
        self._unpacked: dict[str, Future] = {}  # `function`, by worker
        self._poll_workers()

    def add(self, chunk: PackedArgument) -> None:
        self.pending.append(task := _Task(chunk))
        self._start(task)

    def is_full(self) -> bool:
        return len(self.pending) > _CHUNKS_AHEAD_PER_THREAD * sum(self._threads.values())

    def take(self) -> Any:
        """The oldest chunk's result. An error that the chunk raised is raised here."""
        task = self.pending[0]
        while True:
            if time.monotonic() - self._polled > _SECONDS_BETWEEN_POLLS:
                self._poll_workers()
                self._restart_lost()
            if task.future is None or task.is_lost:
                time.sleep(_SECONDS_BETWEEN_POLLS / 10)
                continue
            try:
                result = task.future.result(_SECONDS_BETWEEN_POLLS)
            except (TimeoutError, CancelledError, KilledWorker):
                if task.future.status == "error" and not task.is_lost:
                    raise
            else:
                self.pending.popleft()
                return pickle.loads(result)

    def release(self) -> None:
        """A traceback may keep these futures alive, and with them the workers' memory."""
        for future in (*(task.future for task in self.pending), *self._unpacked.values()):
            if future is not None:
                future.release()

    def _poll_workers(self) -> None:
        """Learn which workers there are, and wait for one if there is none."""
        if self._client.status != "running":
            raise ClusterError("The Dask client is closed, or has lost its scheduler.")
        try:
            while not (threads := self._client.nthreads()):
                # A task, unlike a wait, also makes an adaptive cluster grow.
                self._client.submit(int, pure=False).result(_SECONDS_WITHOUT_WORKERS)
        except TimeoutError as error:
            raise ClusterError(
                f"The Dask cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} s. Start one."
            ) from error
        except (OSError, CancelledError) as error:
            raise ClusterError("The Dask scheduler no longer answers.") from error
        self._threads: dict[str, int] = threads
        self._polled = time.monotonic()

    def _restart_lost(self) -> None:
        lost = [task for task in self.pending if task.is_lost or task.worker not in self._threads]
        for task in lost:
            self._unpacked.pop(task.worker, None)
            task.future = None
        for task in lost:
            self._start(task)

    def _start(self, task: _Task) -> None:
        task.attempts += 1
        if task.attempts > _MOST_ATTEMPTS:
            raise ClusterError(
                f"Dask workers died or refused the same work {_MOST_ATTEMPTS} times. "
                "Each needs memory for the whole graph; see their logs."
            )
        busy = Counter(t.worker for t in self.pending if t.future and not t.future.done())
        # A worker that has just failed this chunk is idle, but comes last.
        worker = min(self._threads, key=lambda w: (w == task.worker, busy[w] / self._threads[w]))
        task.worker = worker
        submit = partial(self._client.submit, workers=[worker], pure=False)
        try:
            if worker not in self._unpacked:
                parts = self._function.send(self._client, worker, _SECONDS_BETWEEN_POLLS)
                self._unpacked[worker] = submit(
                    _unpack_function, _RELEASE, is_thread(worker), *parts
                )
            parts = task.chunk.send(self._client, worker, _SECONDS_BETWEEN_POLLS)
            task.future = submit(run_chunk, self._unpacked[worker], *parts)
        except (OSError, KeyError, CancelledError):  # The worker has gone, or is out of memory.
            self._poll_workers()


def _unpack_function(release: str, in_client: bool, *parts: Any) -> Callable[[Any], Any]:
    if release != _RELEASE:
        raise ClusterError(f"A worker has neolink {_RELEASE}. Install {release} there, as here.")
    if not in_client:
        _reuse_freed_memory()
    return unpack(*parts)


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc hand every freed array back to the system, and faulting the next one in takes
    a third of a worker's time. These are the limits that glibc reaches when left alone."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def run_chunk(function: Callable[[Any], Any], *parts: Any) -> bytes:
    """The result is pickled here, because Dask's own transport may make its arrays read-only."""
    import_module("scipy.linalg")  # It brings a second BLAS, which the limit must cover.
    with one_blas_thread:  # Not for the worker's life: it may be a thread of the user's process.
        return cloudpickle.dumps(function(unpack(*parts)), pickle.HIGHEST_PROTOCOL)
