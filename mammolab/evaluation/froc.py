"""Masses found against false marks a film: the free-response ROC curve. Taught in notebook 14."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..datasets.dataset import Dataset
from ..datasets.places import masses_of, on_mass
from . import intervals
from .display import Captioned, Summarised

RATES = (0.25, 0.5, 1, 2, 4)


@dataclass(eq=False, repr=False, kw_only=True)
class Froc(Summarised):
    """The outcome of :func:`froc`.

    Attributes
    ----------
    masses : DataFrame
        Each mass, with the ``score`` of the best mark on it, or minus infinity.
    false_marks : DataFrame
        The marks on no mass, best first.
    patients : Series
        Each film's patient, by its path.
    """

    name: str
    masses: pd.DataFrame
    false_marks: pd.DataFrame
    patients: pd.Series
    n_folds: int

    @property
    def caption(self) -> str:
        """The data set and its size."""
        folds = f", {self.n_folds} folds by patient" if self.n_folds > 1 else ""
        return f"{self.name}, {len(self.masses)} masses on {len(self.patients)} films{folds}"

    @cached_property
    def curve(self) -> pd.DataFrame:
        """For each ``threshold`` from the top down: ``false_marks`` a film, and ``sensitivity``."""
        true, false = (np.sort(each["score"]) for each in (self.masses, self.false_marks))
        thresholds = np.unique(np.r_[true[true > -np.inf], false, np.inf])[::-1]
        rates = (len(false) - false.searchsorted(thresholds)) / len(self.patients)
        found = 1 - true.searchsorted(thresholds) / len(true)
        return pd.DataFrame({"threshold": thresholds, "false_marks": rates, "sensitivity": found})

    def at(self, false_marks: float = 1) -> pd.Series:
        """The ``sensitivity`` at so many false marks a film, its interval, and the ``threshold``.

        Each bootstrap draw of the patients chooses its own threshold.
        """
        if not false_marks >= 0:
            raise ValueError(f"false_marks must be 0 or more, not {false_marks!r}.")
        point = self.curve[self.curve["false_marks"] <= false_marks].iloc[-1]
        film_of_mass, film_of_false = (
            self.patients.index.get_indexer(each["path"])
            for each in (self.masses, self.false_marks)
        )
        false, draws = np.r_[self.false_marks["score"], -np.inf], []
        for _, weights in intervals.resampled_weights(self.patients.to_numpy(str), 0):
            allowed = false_marks * weights.sum(axis=1, keepdims=True)
            first_too_many = false[
                (weights[:, film_of_false].cumsum(axis=1) <= allowed).sum(axis=1)
            ]
            found = self.masses["score"].to_numpy() > first_too_many[:, None]
            with np.errstate(invalid="ignore"):
                draws += [
                    (weights[:, film_of_mass] * found).sum(1) / weights[:, film_of_mass].sum(1)
                ]
        variance = intervals.variance(np.concatenate(draws), self.n_folds)
        counts = self.patients.nunique(), self.patients.iloc[film_of_mass].nunique()
        low, high = intervals.share_interval(point["sensitivity"], variance, *counts)
        figures = point["sensitivity"], low, high, point["threshold"]
        return pd.Series(figures, ["sensitivity", "low", "high", "threshold"], name=self.caption)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The sensitivity and its 95% interval at a quarter to four false marks a film."""
        rates = pd.Index(RATES, name="false marks a film")
        return pd.DataFrame([self.at(rate).to_dict() for rate in rates], rates)

    def summary(self) -> Captioned:
        """The table under its caption."""
        return Captioned(self.table, f"{self.caption}\n95% intervals by patient")


def froc(marks: pd.DataFrame, dataset: Dataset, n_folds: int = 1) -> Froc:
    """Measure marks against a data set's masses, with one threshold for all films.

    A mass is found if a mark's centre lies in its box or circle. Further marks on a found mass are
    not false. All others are, on every film of the data set, normal ones too.

    Parameters
    ----------
    marks : DataFrame
        ``path``, ``x``, ``y`` and ``score``, as from :func:`find_masses`.
    dataset : Dataset
        The films that were searched. Each row with a place counts as a mass.
    n_folds : int
        If the marks come from cross-validation, its number of folds, which widens the intervals.

    Returns
    -------
    Froc
        With a ``table``, a ``curve``, and ``at(false_marks)``.

    Examples
    --------
    >>> import mammolab as ml
    >>> data = ml.make_phantoms(4)
    >>> float(froc(data.table.dropna().assign(score=1), data).at(1)["sensitivity"])
    1.0
    """
    needed = ["path", "x", "y", "score"]
    if not set(needed) <= set(marks.columns) or marks[needed].isna().any(axis=None):
        raise ValueError("Each mark needs a path, x, y and score, as from find_masses(dataset).")
    films = dataset.table.drop_duplicates("path").set_index("path")
    masses = masses_of(dataset)
    if strays := marks["path"][~marks["path"].isin(films.index)].unique().tolist():
        raise ValueError(f"Some marks are on films that {dataset.name} lacks, such as {strays[0]}.")
    points = marks[["x", "y"]].to_numpy(float)
    scores = marks["score"].to_numpy(float)
    best = np.full(len(masses), -np.inf)
    is_false = np.ones(len(marks), bool)
    marks_of = marks.groupby("path").indices
    for path, here in masses.groupby("path"):
        if (rows := marks_of.get(path)) is not None:
            hits = on_mass(points[rows], here)
            best[here.index] = np.where(hits, scores[rows, None], -np.inf).max(axis=0)
            is_false[rows] = ~hits.any(axis=1)
    return Froc(
        name=dataset.name,
        masses=masses.dropna(axis=1, how="all").assign(score=best),
        false_marks=marks[is_false].sort_values("score", ascending=False),
        patients=films.get("patient", films.index.to_series()),
        n_folds=n_folds,
    )
