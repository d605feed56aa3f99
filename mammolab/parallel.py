"""Threads and progress bars for long work."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Item = TypeVar("Item")
Output = TypeVar("Output")

_thread_pools = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """Our threads fill the cores already, and BLAS's own would only get in their way."""
    return _thread_pools().limit(limits=1, user_api="blas")


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a bar once the work has taken half a second, unless ``TQDM_DISABLE`` is set."""
    if os.environ.get("TQDM_DISABLE"):
        return items
    return tqdm(items, total=total, desc=label, delay=0.5, leave=False)


def thread_map(
    function: Callable[[Item], Output], items: Sequence[Item], label: str, n_jobs: int | None = -1
) -> list[Output]:
    """Apply ``function`` to each item, in order, on ``n_jobs`` threads (-1: one for each core).

    None is for work within a larger job, and shows no progress bar.
    This avoids joblib, which polls every 10 ms: a third of a whole cross-validation.
    """
    if n_jobs is None or len(items) < 2 or threading.current_thread().name.startswith("mammolab"):
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(effective_n_jobs(n_jobs), thread_name_prefix="mammolab")
    with one_blas_thread():
        try:
            outputs = map(function, items) if n_jobs == 1 else pool.map(function, items)
            return list(progress(outputs, len(items), label))
        finally:
            pool.shutdown(cancel_futures=True)
