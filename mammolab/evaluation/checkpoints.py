"""Long lists of runs that can go on after an interruption, if the code is surely the same."""

import pickle
import shutil
import sys
import sysconfig
import time
import types
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import xxhash
from joblib.hashing import NumpyHasher

from ..files import cache_folder, staged
from ..parallel import parallel_map

STARTED = time.time()
PACKAGE = str(Path(__file__).parents[1])
INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib"))


def _file_of(module: object) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__") or "")


def _is_library(file: str) -> bool:
    return file.startswith((*INSTALLED, PACKAGE)) or "site-packages" in file


class _Fingerprint(NumpyHasher):
    """Hashes models by their values. ``with_code`` takes in the code that is in no file too."""

    def __init__(self, with_code: bool) -> None:
        super().__init__()
        self.with_code = with_code
        self.has_own_code = False
        self.seen = set[int]()

    def save(self, value: Any) -> None:
        if isinstance(value, types.CodeType):
            value = value.co_code, value.co_consts, value.co_names
        elif isinstance(value, types.ModuleType):
            value = value.__name__
        elif isinstance(value, (staticmethod, classmethod, property)):
            value = value.fget if isinstance(value, property) else value.__func__
        if isinstance(value, (type, types.FunctionType)) and not self._is_library(value):
            self.has_own_code, name = True, f"{value.__module__}.{value.__qualname__}"
            in_no_file = value.__module__ == "__main__" or "<" in name
            wanted = self.with_code and in_no_file and id(value) not in self.seen
            self.seen.add(id(value))
            value = [name, self._contents(value) if wanted else None]
        super().save(value)

    @staticmethod
    def _is_library(value: Any) -> bool:
        module = value.__module__ or ""
        built_in = module in sys.builtin_module_names
        return built_in or (module != "__main__" and _is_library(_file_of(sys.modules.get(module))))

    @staticmethod
    def _contents(value: Any) -> list[Any]:
        if isinstance(value, type):
            hidden = "__dict__", "__weakref__", "__slotnames__", "_abc_impl"
            return [value.__bases__, {k: v for k, v in vars(value).items() if k not in hidden}]
        codes = [value.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
        names = {name for code in codes for name in code.co_names} & set(value.__globals__)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        used = {name: value.__globals__[name] for name in names}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]


def _version(file: str) -> str | None:
    """A source file's fingerprint, or None if it may differ from the code that is running."""
    with suppress(OSError):
        if Path(file).stat().st_mtime < STARTED:
            return xxhash.xxh3_64_hexdigest(Path(file).read_bytes())
    return None


class Checkpoints:
    """The finished runs of one call, in the cache. Trouble with them never costs the result.

    Parameters
    ----------
    models : list of pipelines
    facts : object
        All else that the runs depend on.
    """

    def __init__(self, models: Sequence[Any], facts: object) -> None:
        self.folder: Path | None = None
        self.versions: dict[str, str | None] = {}
        self.n_modules = 0
        try:
            self.code = (hasher := _Fingerprint(with_code=True)).hash(models)
            self.has_own_code = hasher.has_own_code
            key = _Fingerprint(with_code=False).hash([models, facts])
            self.folder = cache_folder() / "unfinished" / key
        except Exception as error:  # A model can hold anything.
            self._disable(error)

    def _disable(self, error: Exception) -> None:
        self.folder = None
        message = f"If this sweep is interrupted it must start again: it cannot be saved ({error})."
        warnings.warn(message, stacklevel=4)

    def _sources(self) -> dict[str, str | None]:
        """Our own files, each library's top file, and all of the user's if the model has any."""
        if self.n_modules != len(sys.modules):
            self.n_modules = len(sys.modules)
            for name, module in list(sys.modules.items()):
                file = _file_of(module)
                top = "." not in name or file.startswith(PACKAGE)
                wanted = top if _is_library(file) else self.has_own_code
                if wanted and file not in self.versions and Path(file).is_file():
                    self.versions[file] = _version(file)
        return self.versions

    def _load(self) -> dict[int, Any]:
        finished = {}
        stale = False
        checked = dict[str, str | None]()
        for file in self.folder.glob("*.pickle") if self.folder else ():
            with suppress(Exception):  # A damaged file can raise anything, and its run is redone.
                code, sources, output = pickle.loads(file.read_bytes())
                checked |= {source: _version(source) for source in sources.keys() - checked}
                stale |= code != self.code or any(
                    not v or v != checked[s] for s, v in sources.items()
                )
                finished[int(file.stem)] = output
        return self._start_again() if stale else finished

    def _start_again(self) -> dict[int, Any]:
        warnings.warn("The code may have changed, so this sweep starts again.", stacklevel=5)
        self._remove()
        return {}

    def _remove(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _save(self, job: tuple[int, Any], output: Any) -> None:
        if self.folder:
            try:
                with staged(self.folder / f"{job[0]}.pickle") as draft:
                    draft.write_bytes(pickle.dumps((self.code, self._sources(), output)))
            except (FileNotFoundError, FileExistsError):
                pass  # Another process has just finished the same sweep, and removed the folder.
            except Exception as error:
                self._disable(error)

    def run(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Any],
        same: Callable[[Any, Any], bool],
        n_jobs: int,
    ) -> list[Any]:
        """Return ``function(job)`` for each job, taking those that an earlier call finished."""
        finished = self._load()
        if finished and self.has_own_code:
            # Such code may read files or settings that we cannot see, so one run is done again.
            number = max(finished)
            if not same(function(jobs[number]), finished[number]):
                finished = self._start_again()
        to_do = [(number, job) for number, job in enumerate(jobs) if number not in finished]
        outputs = parallel_map(
            partial(_run_numbered_job, function),
            to_do,
            "Sweep",
            n_jobs,
            distributed=True,
            callback=self._save,
        )
        finished |= {number: output for (number, _), output in zip(to_do, outputs)}
        self._remove()
        return [finished[number] for number in range(len(jobs))]


def _run_numbered_job(function: Callable[[Any], Any], job: tuple[int, Any]) -> Any:
    return function(job[1])
