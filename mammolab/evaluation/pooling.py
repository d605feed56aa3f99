"""One prediction for each breast, from those of its views."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from .result import Result


def check_pool(pool: str | None) -> None:
    """Refuse an unknown value of ``pool``."""
    if pool not in (None, "breast"):
        raise ValueError(f"pool must be 'breast' or None, not {pool!r}.")


def _classes_from_scores(result: "Result") -> np.ndarray:
    """The classes that follow from the scores: by the threshold for two, else the highest."""
    if len(result.classes) == 2:
        return (result.scores[:, 1] >= result.thresholds).astype(int)
    return result.scores.argmax(axis=1)


def follows_its_scores(result: "Result") -> bool:
    """Tell whether the scores and thresholds give the model's own predictions, ties apart."""
    if result.predicted is None:
        return False
    if len(result.classes) == 2:
        tied = np.isclose(result.scores[:, 1], result.thresholds)
    else:  # An SVM breaks a tie of votes by the order of the classes, whatever the margins.
        own = result.scores[np.arange(len(result.scores)), result.predicted]
        tied = np.isclose(own, result.scores.max(axis=1)) | (result.probabilities is None)
    return bool((tied | (_classes_from_scores(result) == result.predicted)).all())


def _breasts(result: "Result") -> np.ndarray:
    table = result.cohort.table
    sides = table.get("side")
    if sides is None or result.cohort.by_image or (sides.isna() | sides.eq("")).any():
        raise ValueError("Pooling by breast needs a 'patient' and a 'side' in every table row.")
    if sides.nunique() > 2:
        raise ValueError(f"The 'side' column holds {sides.unique().tolist()}. Use left or right.")
    if result.protocol != "strict":
        raise ValueError("Pooling by breast needs protocol='strict', to keep its views together.")
    return table.groupby([result.cohort.patients, sides], sort=False).ngroup().to_numpy()


def by_breast(result: "Result") -> "Result":
    """Average each breast's scores, and predict the class that the model gives that score."""
    breast = _breasts(result)
    pooled = result.take(np.unique(breast, return_index=True)[1])

    def combined(values: np.ndarray, how: str) -> np.ndarray:
        rows = pd.DataFrame(values).groupby(breast).agg(how).to_numpy()
        return rows if values.ndim == 2 else rows[:, 0]

    labels = np.array(result.classes)[combined(result.truth, "max")]
    agreed = result.cohort.table.groupby(breast).nunique(dropna=False).max() == 1
    table = pooled.cohort.table.loc[:, agreed.reindex(pooled.cohort.table.columns, fill_value=True)]
    pooled = replace(
        pooled,
        design=f"{result.design}, pooled by breast",
        cohort=replace(pooled.cohort, labels=labels, table=table.assign(label=labels)),
        scores=combined(result.scores, "mean"),
    )
    if result.probabilities is not None:
        pooled.probabilities = combined(result.probabilities, "mean")
    if result.predicted is not None:
        disagree = combined(result.predicted, "nunique") > 1
        if disagree.any() and not follows_its_scores(result):
            raise ValueError(
                "This model's predictions do not follow from a known threshold on its scores, so "
                "views that disagree cannot be pooled. Choose one, as in "
                "result.at(threshold=0.5).by_breast()."
            )
        pooled.predicted = np.where(
            disagree, _classes_from_scores(pooled), combined(result.predicted, "first")
        )
    return pooled
