import multiprocessing
import threading

import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import mammolab as ml
from mammolab.parallel import one_blas_thread, parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back_in_whatever_order_the_work_ends():
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda n: 1 / n, [1, 0, 2], "Failing", 2)
        assert blas_threads() == {2}


def test_work_within_work_starts_no_more_threads():
    def inner(_):
        threads = parallel_map(lambda _: threading.get_ident(), range(4), "Inner", 2)
        return set(threads) == {threading.get_ident()}

    assert all(parallel_map(inner, range(3), "Outer", 2))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork here.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_in_the_midst_of_another_threads_work_does_not_hang(rois):
    busy = threading.Event()

    def work():
        with one_blas_thread(), global_compiler_lock:
            busy.set()
            threading.Event().wait(0.3)
        ml.evaluate(ml.lesion_model(), rois)

    def in_child():
        with global_compiler_lock:
            model = ml.dost_model()
        ml.evaluate(model, rois)

    (thread := threading.Thread(target=work)).start()
    busy.wait()
    (child := multiprocessing.get_context("fork").Process(target=in_child)).start()
    thread.join()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
