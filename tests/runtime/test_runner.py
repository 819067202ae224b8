import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from neolink.errors import InputError
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner, split_by_work


def test_chunks_cover_the_items_in_order_with_about_equal_work():
    work = np.random.default_rng(0).integers(1, 10, 1000)
    chunks = split_by_work(np.arange(1000), work, 100)
    assert np.array_equal(np.concatenate(chunks), np.arange(1000))
    assert all(90 < work[chunk].sum() < 110 for chunk in chunks[:-1])
    assert split_by_work(np.arange(0), 1, 100) == []


@pytest.mark.parametrize("n_jobs", [1, 3, -1, -1000])
def test_results_keep_the_order_of_the_chunks(n_jobs):
    def later_ones_first(offset, chunk):
        time.sleep((20 - chunk) / 5000)
        return offset + chunk

    results = Runner(n_jobs).map(later_ones_first, (100,), range(20), "")
    assert list(results) == list(range(100, 120))


def test_a_slow_consumer_holds_the_work_back_and_closing_ends_the_threads():
    started, before = [], set(threading.enumerate())
    results = Runner(2).map(started.append, (), range(1000), "")
    next(results)
    time.sleep(0.05)
    results.close()
    assert len(started) < 10
    assert set(threading.enumerate()) <= before


def test_an_error_in_a_chunk_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(Runner(2).map(divmod, (1,), [3, 2, 0, 1], ""))


@pytest.mark.parametrize("options", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"client": "an address"}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Runner(**options)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_blas_threads_return_when_the_last_of_overlapping_callers_leaves():
    with threadpool_limits(3, "blas"):
        before, first, second = blas_threads(), ExitStack(), ExitStack()
        first.enter_context(one_blas_thread)
        second.enter_context(one_blas_thread)
        first.close()
        assert set(blas_threads()) == {1}
        second.close()
        assert blas_threads() == before == [3] * len(before)
