"""Baselines that are one number a row: a column of the table, or a shortcut such as lesion size."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..datasets.samples import Samples
from .cohort import Cohort
from .loop import fit_steps, predict_steps
from .metrics import auc
from .protocols import cross_validate
from .result import Result


def column(samples: Samples, name: str) -> np.ndarray:
    """A column of the table as numbers, with NaN where it is blank."""
    if name not in samples.table:
        raise ValueError(f"There is no column {name!r}. Choose from {list(samples.table.columns)}.")
    cells = samples.table[name]
    blank = cells.isna() | cells.astype(str).str.strip().eq("")
    numbers = pd.to_numeric(cells.mask(blank), errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~np.isfinite(numbers) & ~blank).any():
        raise ValueError(
            f"Column {name!r} holds {cells[bad].unique()[:5].tolist()}. A rival must be a number, "
            "with higher for worse."
        )
    return numbers


def without_blanks(samples: Samples, columns: list[str], remarks: list[str]) -> Samples:
    """The rows in which all those columns are filled. A remark counts the others."""
    blank = np.isnan(sum(column(samples, name) for name in columns))
    if not blank.any():
        return samples
    reason = f"{' or '.join(dict.fromkeys(columns))} is blank"
    if blank.all():
        raise ValueError(f"In every row, {reason}.")
    remarks.append(f"{blank.sum()} of {len(samples)} rows are dropped for all, as {reason}")
    return samples.leave_out(blank, reason)


def shortcuts(samples: Samples) -> dict[str, np.ndarray]:
    """Numbers that need no texture, by name."""
    numbers = {}
    if samples.images.ndim == 3:
        numbers["mean brightness"] = samples.images.mean(axis=(1, 2), dtype=float)
    sizes = samples.table.reindex(columns=["radius", "diameter_px"])
    sizes = sizes.apply(pd.to_numeric, errors="coerce")
    diameters = sizes["diameter_px"].fillna(2 * sizes["radius"]).to_numpy(float)
    return numbers | ({"lesion size": np.log(diameters)} if (diameters > 0).all() else {})


def direction(numbers: np.ndarray, cohort: Cohort) -> int:
    """1 if the number tends to be higher in the worse of two classes, else -1."""
    return 1 if auc(cohort.truth == 1, numbers)[0] >= 0.5 else -1


def with_scores(result: Result, scores: np.ndarray) -> Result:
    """The same predictions, ranked by scores that no model has learnt."""
    no_thresholds = np.full(len(scores), np.nan)
    return replace(result, scores=scores, thresholds=no_thresholds, scores_are_learnt=False)


def ranked_by(numbers: np.ndarray, like: Result) -> Result:
    """The result of ranking the rows of another by a number, with nothing fitted."""
    bare = replace(like, predicted=None, probabilities=None, n_folds=1)
    return with_scores(bare, np.column_stack([-numbers, numbers]))


def regression(
    train: np.ndarray, test: np.ndarray, cohort: Cohort, like: Result, seed: int
) -> Result:
    """The result of a logistic regression on a number, under the design of another result."""
    steps = [StandardScaler(), LogisticRegression()]
    if like.n_folds > 1:
        model = make_pipeline(*steps)
        return cross_validate(model, train[:, None], cohort, like.protocol, like.n_folds, seed)
    fit_steps(steps, train[:, None], cohort.labels)
    found = predict_steps(steps, test[:, None], cohort.classes)
    return replace(like, predicted=found.predicted, scores=found.scores, probabilities=found.scores)
