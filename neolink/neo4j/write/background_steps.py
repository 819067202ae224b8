"""One thread that takes a write's steps in order, while the caller computes the next."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from neolink.neo4j.write.batch_writer import Writer

Step = Callable[[], None]
_MOST_WAITING_ROWS = 2_000_000  # suggestions that may be computed ahead of the writer


@contextmanager
def background_steps(writer: Writer) -> Iterator[Callable[[Step, int], None]]:
    """Yield a function that queues a step of so many rows. Leaving the block waits for them all.

    The first failure, of a step or of the block, ends the rest.
    """
    pending: deque[tuple[Future[None], int]] = deque()

    def run(step: Step) -> None:
        writer.check_stop()
        started = time.perf_counter()
        try:
            step()
        except BaseException:
            writer.stop.set()
            raise
        finally:
            writer.counts.seconds += time.perf_counter() - started

    def submit(step: Step, rows: int) -> None:
        while pending and (
            pending[0][0].done() or sum(size for _, size in pending) > _MOST_WAITING_ROWS
        ):
            pending.popleft()[0].result()
        pending.append((pool.submit(run, step), rows))

    # Leaving the pool waits for the transaction in flight, so the counts are then final.
    try:
        with ThreadPoolExecutor(1, "neolink-write") as pool:
            try:
                yield submit
                for future, _ in pending:
                    future.result()
            except BaseException:
                writer.stop.set()
                raise
    finally:
        writer.stop.clear()
