"""Cross-validation: clone the model, fit it on the training rows, and predict the test rows.

Taught in notebook 06.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from ..parallel import parallel_map
from .steps import unwrapped

ABOVE_HALF = float(np.nextafter(0.5, 1))


class Predictions(NamedTuple):
    """One fitted model's predictions for some rows. Classes are numbered from the mildest."""

    predicted: np.ndarray
    scores: np.ndarray
    are_probabilities: bool
    threshold: float
    notes: dict[str, Any]


def take(X: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, a sparse matrix or a DataFrame."""
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def predict_folds(
    model: Pipeline,
    X: Any,
    y: np.ndarray,
    folds: np.ndarray,
    classes: list[str],
    n_jobs: int | None = None,
) -> list[Predictions]:
    """Predict each fold from a copy of the model that was fitted on all other folds."""

    def one_fold(fold: int) -> Predictions:
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero(folds == fold)
        steps = [clone(step) for _, step in model.steps]
        fit_steps(steps, take(X, train), y[train])
        return predict_steps(steps, take(X, test), classes)

    return parallel_map(one_fold, np.unique(folds).tolist(), "Folds", n_jobs)


def fit_steps(steps: Sequence[BaseEstimator], X: Any, y: np.ndarray) -> None:
    """Fit the steps in place, as a pipeline does."""
    for step in steps[:-1]:
        X = fit_transform(step, X, y)
    steps[-1].fit(X, y)


def fit_transform(step: BaseEstimator, X: Any, y: np.ndarray) -> Any:
    """Fit a transformer in place, and give its output."""
    return (
        step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)
    )


def predict_steps(steps: Sequence[BaseEstimator], X: Any, classes: list[str]) -> Predictions:
    """Predict some rows with fitted steps."""
    *transformers, classifier = steps
    for step in transformers:
        X = step.transform(X)
    predicted = np.asarray(classifier.predict(X)).astype(str)[:, None] == np.array(classes)
    columns = [list(map(str, classifier.classes_)).index(name) for name in classes]
    if are_probabilities := hasattr(classifier, "predict_proba"):
        scores = np.asarray(classifier.predict_proba(X))[:, columns]
    elif hasattr(classifier, "decision_function"):
        scores = _to_unit_interval(_margins(classifier, X))[:, columns]
    else:
        scores = predicted.astype(float)
    if not np.isfinite(scores).all():
        raise ValueError(f"{type(classifier).__name__} gave scores that are NaN or infinite.")
    threshold = _threshold(classifier, classes[-1], are_probabilities)
    return Predictions(predicted.argmax(axis=1), scores, are_probabilities, threshold, notes(steps))


def notes(steps: Sequence[BaseEstimator]) -> dict[str, Any]:
    """What fitted steps report of themselves, each in a dict called ``notes_``."""
    reports = [getattr(part, "notes_", {}) for step in steps for part in unwrapped(step)]
    return {name: value for report in reports for name, value in report.items()}


def _margins(classifier: BaseEstimator, X: Any) -> np.ndarray:
    """A column for each class. One-against-one margins belong to pairs, so they are combined."""

    def pairwise(model: BaseEstimator) -> list[BaseEstimator]:
        return [p for p in unwrapped(model) if vars(p).get("decision_function_shape") == "ovo"]

    if pairwise(classifier):
        for part in pairwise(classifier := deepcopy(classifier)):
            part.decision_function_shape = "ovr"
    margins = np.asarray(classifier.decision_function(X), float)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def _to_unit_interval(margins: Any) -> Any:
    """Margins in the same order, between 0 and 1."""
    return (1 + margins / (1 + abs(margins))) / 2


def _threshold(classifier: BaseEstimator, positive: str, on_probabilities: bool) -> float:
    """The score from which a binary classifier predicts the positive class."""
    for part in unwrapped(classifier):
        if isinstance(part, TunedThresholdClassifierCV):
            cut = part.best_threshold_
            label = part._curve_scorer._get_pos_label()
        elif isinstance(part, FixedThresholdClassifier) and part.threshold != "auto":
            cut, label = part.threshold, part.pos_label
        else:
            continue
        cut = cut if on_probabilities else _to_unit_interval(cut)
        return cut if str(part.classes_[-1] if label is None else label) == positive else 1 - cut
    return ABOVE_HALF
