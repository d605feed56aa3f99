"""Long lists of runs, on joblib's current back end, that can go on after an interruption."""

import pickle
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import xxhash
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

from ..files import cache_folder, staged
from ..parallel import one_blas_thread, progress


def checkpoint_folder(models: Sequence[BaseEstimator], *facts: object) -> Path:
    """A folder in the cache whose name changes with the models, their code, and the facts."""
    parts = [part for model in models for part in (model, *model.get_params().values())]
    modules = {sys.modules.get(getattr(part, "__module__", "")) for part in parts}
    sources = {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
    sources |= set(Path(__file__).parents[1].rglob("*.py"))
    edits = sorted((str(file), file.stat().st_mtime_ns) for file in sources if file.exists())
    # cloudpickle takes in the code of whatever was defined in a notebook.
    key = xxhash.xxh3_128_hexdigest(cloudpickle.dumps(models) + repr((edits, facts)).encode())
    return cache_folder() / "unfinished" / key


def _numbered(number: int, function: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    return number, function(*arguments)


def run_jobs(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    label: str,
    n_jobs: int,
    checkpoints: Path | None = None,
) -> list[Any]:
    """Call ``function(*job)`` for each job. Answers wait in ``checkpoints`` until all are in."""
    answers = {}
    for file in checkpoints.glob("*.pickle") if checkpoints else ():
        answers[int(file.stem)] = pickle.loads(file.read_bytes())
    to_do = [
        delayed(_numbered)(n, function, *job) for n, job in enumerate(jobs) if n not in answers
    ]
    with one_blas_thread():
        finished = Parallel(n_jobs, prefer="threads", return_as="generator_unordered")(to_do)
        for number, answer in progress(finished, len(to_do), label):
            answers[number] = answer
            if checkpoints:
                with staged(checkpoints / f"{number}.pickle") as draft:
                    draft.write_bytes(pickle.dumps(answer))
    if checkpoints:
        shutil.rmtree(checkpoints, ignore_errors=True)
    return [answers[number] for number in range(len(jobs))]
