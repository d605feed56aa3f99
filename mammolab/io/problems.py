"""Errors that name the first few bad rows or files, and keep the whole list."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..parallel import parallel_map

Output = TypeVar("Output")
SHOWN = 5


class InputError(ValueError):
    """Rows or files that cannot be used. ``problems`` lists them all."""

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


def first_few(problems: Sequence[str], separator: str = ", ") -> str:
    """The start of a list, and where the rest is."""
    shown = list(problems[:SHOWN])
    if len(problems) > SHOWN:
        shown.append(f"and {len(problems) - SHOWN} more (all are in this error's .problems)")
    return separator.join(shown)


def each_file(
    work: Callable[[str], Output], paths: Sequence[str], n_jobs: int = -1
) -> list[Output]:
    """Do ``work`` on each file, in threads, and report all that fail in one error."""
    problems = []

    def attempt(path: str) -> Any:
        try:
            return work(path)
        except (OSError, ValueError) as error:
            problems.append(f"{path}: {error.__cause__ or error}")

    results = parallel_map(attempt, paths, "Reading images", n_jobs)
    if problems:
        listed = first_few(problems := sorted(problems), "\n  ")
        message = f"{len(problems)} of {len(paths)} files cannot be used:\n  {listed}"
        raise InputError(message, problems)
    return results
