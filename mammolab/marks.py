"""From bare films to marked and scored masses. Taught in notebook 14."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .datasets.dataset import Dataset
from .finder.model import MassFinder, Scan
from .finder.notice import Marks
from .io.problems import each_file
from .shipped import pretrained

_shipped = cache(pretrained)


def malignancy(features: np.ndarray) -> np.ndarray:
    """The shipped lesion model's score for rows of lesion features."""
    return _shipped("lesion")[1:].predict_proba(features)[:, 1]


def find_masses(
    films: ArrayLike | Dataset, finder: MassFinder | None = None, n_jobs: int = -1
) -> pd.DataFrame:
    """Mark the places that look most like masses. For teaching and research, not for diagnosis.

    Every film gets marks, a normal one too, so set a threshold on ``score``. It finds no
    calcifications, and its scores are not calibrated for your clinic.

    Parameters
    ----------
    films : array or Dataset
        One upright film, as from :func:`read_image`, or a data set of them.
    finder : MassFinder, optional
        By default ``pretrained("finder")``.
    n_jobs : int
        How many films are searched at a time (-1: one for each core).

    Returns
    -------
    DataFrame
        The marks, best first in each film: ``x``, ``y`` and ``radius`` in the film's own pixels,
        and for a Dataset ``path``. ``score`` says how like a mass the place is, and is comparable
        across films. ``score_malignant`` is the shipped lesion model's score, given that it is one.

    Examples
    --------
    >>> import mammolab as ml
    >>> find_masses(ml.make_phantoms(1).read("phantom0-000-left")).columns.tolist()
    ['x', 'y', 'radius', 'score', 'score_malignant']
    """
    chosen = _shipped("finder") if finder is None else finder

    def search(film: ArrayLike) -> pd.DataFrame:
        marks, features = chosen.marks_and_features(Scan.of(film))
        return marks.assign(score_malignant=malignancy(features))

    if not isinstance(films, Dataset):
        return search(films)
    if not (paths := films.table["path"].unique().tolist()):
        raise ValueError(f"{films.name} has no films.")
    found = each_file(lambda path: search(films.read(path)), paths, n_jobs)
    return Marks(pd.concat(found, keys=paths, names=["path"]).reset_index(0).reset_index(drop=True))
