"""The one way to run work side by side, with a progress bar."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from numba.core.compiler_lock import global_compiler_lock
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from .progress import progress

Item = TypeVar("Item")
Output = TypeVar("Output")

_thread_pools = cache(ThreadpoolController)
_this_thread = threading.local()
_lock = threading.RLock()
_limits: list[Any] = []  # One for each block that is running. The first knows the old counts.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread until the last such block ends, in whatever order they do."""
    with _lock:
        _limits.append(_limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if len(_limits) == 1:
                _limits[0].restore_original_limits()
            del _limits[-1:]


def _before_fork() -> None:
    # A child has only the thread that forked it, and would wait for ever on another's lock.
    global_compiler_lock.acquire()
    _lock.acquire()


def _after_fork() -> None:
    _lock.release()
    global_compiler_lock.release()


def _in_child() -> None:
    if _limits:
        _limits[0].restore_original_limits()
        _limits.clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)


def _as_worker(function: Callable[[Item], Output], config: dict[str, Any], item: Item) -> Output:
    was_worker = getattr(_this_thread, "is_worker", False)
    _this_thread.is_worker = True
    try:
        with one_blas_thread(), config_context(**config):
            return function(item)
    finally:
        _this_thread.is_worker = was_worker


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    label: str,
    n_jobs: int | None = -1,
    distributed: bool = False,
    callback: Callable[[Item, Output], object] | None = None,
) -> list[Output]:
    """Return ``function(item)`` for each item, in order. A call from within another is serial.

    Parameters
    ----------
    label : str
        Names the progress bar, which shows after half a second unless ``TQDM_DISABLE`` is set.
    n_jobs : int or None
        The number of workers (-1: one for each core).
    distributed : bool
        Let ``joblib.parallel_config`` send the work to Dask. Otherwise it runs in threads.
    callback : function, optional
        Called here with each item and its output, as they arrive.
    """
    nested = getattr(_this_thread, "is_worker", False)
    outputs = []
    work = partial(_as_worker, function, get_config())
    n_workers = 1 if nested else min(effective_n_jobs(n_jobs or 1), len(items))
    # Our workers fill the cores already, and BLAS's own threads would change the rounding.
    with one_blas_thread(), ExitStack() as stack:
        if distributed and not nested and n_jobs not in (None, 1):
            arriving = Parallel(n_jobs, return_as="generator", prefer="threads")(
                map(delayed(work), items)
            )
        elif n_workers > 1:  # joblib looks for results every 10 ms, too seldom for a short job.
            stack.callback((pool := ThreadPoolExecutor(n_workers)).shutdown, cancel_futures=True)
            arriving = pool.map(work, items)
        else:
            arriving = map(function if nested or len(items) < 2 else work, items)
        counted = arriving if nested else progress(arriving, len(items), label)
        for number, output in enumerate(counted):
            outputs.append(output)
            if callback:
                callback(items[number], output)
    return outputs
