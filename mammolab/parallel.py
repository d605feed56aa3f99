"""The one way to run work side by side, with a progress bar."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, TypeVar

from joblib import effective_n_jobs
from numba.core.compiler_lock import global_compiler_lock
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .progress import progress

Item = TypeVar("Item")
Output = TypeVar("Output")

HINTS: dict[str, dict[str, Any]] = {
    "threads": {"require": "sharedmem"},
    "processes": {"prefer": "processes", "max_nbytes": None},
    "anywhere": {"prefer": "threads"},
}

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


def _as_worker(function: Callable[[Item], Output], item: Item) -> Output:
    was_worker, _this_thread.is_worker = getattr(_this_thread, "is_worker", False), True
    try:
        with one_blas_thread():
            return function(item)
    finally:
        _this_thread.is_worker = was_worker


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    label: str,
    n_jobs: int | None = -1,
    on: Literal["threads", "processes", "anywhere"] = "threads",
    each: Callable[[Item, Output], object] | None = None,
) -> list[Output]:
    """Return ``function(item)`` for each item, in order. A call from within another is serial.

    Parameters
    ----------
    label : str
        Names the progress bar, which shows after half a second unless ``TQDM_DISABLE`` is set.
    n_jobs : int or None
        The number of workers (-1: one for each core).
    on : "threads", "processes" or "anywhere"
        Anywhere means threads, unless ``joblib.parallel_config`` names a back end such as Dask.
    each : function, optional
        Called here with each item and its output, as they arrive.
    """
    nested, outputs = getattr(_this_thread, "is_worker", False), []
    # Our workers fill the cores already, and BLAS's own threads would change the rounding.
    with one_blas_thread():
        if nested or (len(items) < 2 and on != "anywhere"):
            arriving = map(function, items)
        elif effective_n_jobs(n_jobs or 1) == 1:
            arriving = (_as_worker(function, item) for item in items)  # type: ignore[assignment]
        else:
            pool = Parallel(n_jobs, return_as="generator", **HINTS[on])
            arriving = pool(delayed(_as_worker)(function, item) for item in items)
        for number, output in enumerate(
            arriving if nested else progress(arriving, len(items), label)
        ):
            outputs.append(output)
            if each:
                each(items[number], output)
    return outputs
