"""Exercises that check themselves."""

from dataclasses import dataclass
from html import escape
from importlib import import_module
from typing import Any

import numpy as np

# Notebooks 00 to 07, and 08 to 15. Exercise "03.2" is the function exercise_03_2 of its module.
MODULES = "first_half", "second_half"


@dataclass(frozen=True, repr=False)
class Verdict:
    """What :func:`check` says. It is true if the answer is right."""

    hint: str | None

    def __bool__(self) -> bool:
        return self.hint is None

    def __repr__(self) -> str:
        return "Right." if self else f"Not yet. {self.hint}"

    def _repr_html_(self) -> str:
        colour = "#009E73" if self else "#E69F00"
        style = f"border-left: 4px solid {colour}; padding-left: 0.6em"
        return f'<p style="{style}">{escape(repr(self))}</p>'


def check(exercise: str, answer: Any, *given: Any) -> Verdict:
    """Say whether the answer to an exercise is right, or give a hint.

    Parameters
    ----------
    exercise : str
        The notebook's number and the exercise's, such as ``"03.2"``.
    answer : object
        Yours. The starter cell has ``...`` where it goes.
    *given : object
        The data that the exercise is about. The starter cell passes it.

    Returns
    -------
    Verdict
        Shown as the last line of a cell. It is true if the answer is right.

    Examples
    --------
    >>> check("00.1", ...)
    Not yet. Put your answer in place of the three dots.
    """
    name = f"exercise_{exercise.replace('.', '_')}"
    modules = [import_module(f"{__package__}.{module}") for module in MODULES]
    judge = next((getattr(module, name) for module in modules if hasattr(module, name)), None)
    if judge is None:
        raise ValueError(f"There is no exercise {exercise!r}. They have names such as '03.2'.")
    parts = answer.values() if isinstance(answer, dict) else answer
    if answer is ... or (isinstance(answer, (dict, list, tuple)) and any(p is ... for p in parts)):
        return Verdict("Put your answer in place of the three dots.")
    try:
        return Verdict(judge(answer, *given))
    except (TypeError, ValueError, KeyError, IndexError, AttributeError) as error:
        return Verdict(f"The answer is not of the form that the starter cell asks for ({error}).")


def close(answer: Any, right: Any, tolerance: float = 0.006) -> bool:
    """Whether numbers have the right shape and values. Two decimals are enough by default."""
    ours, theirs = np.asarray(right, float), np.asarray(answer, float)
    return ours.shape == theirs.shape and bool(np.allclose(theirs, ours, rtol=0, atol=tolerance))
