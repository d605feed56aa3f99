"""The one loop that fits a model on training rows and predicts test rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..classifiers.forest import AdaBoostForest
from ..parallel import thread_map
from ..selection import WelchSelector
from .folds import Split


class Answers(NamedTuple):
    """A model's output on test rows, with the classes in the order asked for."""

    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray
    fits: list[dict[str, int]]


def seeded(step: BaseEstimator, seed: int) -> BaseEstimator:
    """A copy of the step, in which each ``random_state`` that was None is ``seed``."""
    unseeded = [k for k, v in step.get_params().items() if k.endswith("random_state") and v is None]
    return clone(step).set_params(**dict.fromkeys(unseeded, seed))


def steps_of(model: BaseEstimator) -> list[BaseEstimator]:
    """The model's transformers, however they are nested, and then its classifier."""
    if type(model) is not Pipeline:
        return [] if model in (None, "passthrough") else [model]
    *transformers, (_, last) = model.steps
    opened = [step for _, part in transformers for step in steps_of(part)]
    return [*opened, last] if hasattr(last, "predict") else [*opened, *steps_of(last)]


def _answer(classifier: BaseEstimator, X: np.ndarray, classes: list[str]) -> tuple[np.ndarray, ...]:
    predicted = np.asarray(classifier.predict(X))[:, None] == np.array(classes)
    columns = [list(classifier.classes_).index(name) for name in classes]
    if hasattr(classifier, "predict_proba"):
        scores = probabilities = classifier.predict_proba(X)[:, columns]
    else:
        scores = probabilities = predicted.astype(float)
        if hasattr(classifier, "decision_function"):
            margins = classifier.decision_function(X)
            margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            scores = (1 + margins / (1 + abs(margins)))[:, columns] / 2  # Same order, in 0 to 1.
    return predicted.argmax(axis=1), scores, probabilities


def _transform(
    steps: Sequence[BaseEstimator], X: np.ndarray, y: np.ndarray, split: Split
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """Fit the transformers on the training rows. Give both sides' features, and what was kept."""
    train, fitted = split[0], [clone(step) for step in steps]
    selectors = [step for step in fitted if isinstance(step, WelchSelector)]
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype in (np.float32, np.float64)
    if is_matrix and fitted and type(fitted[0]) is WelchSelector:
        kept = np.flatnonzero(fitted.pop(0).fit_rows(X, y, train).support_)
        X = X.take(kept, axis=1)  # X[:, kept] takes ten times as long.
    seen, unseen = (X[rows] if is_matrix else _safe_indexing(X, rows) for rows in split)
    for step in fitted:
        seen = step.fit_transform(seen, y[train])
        unseen = step.transform(unseen)
    facts: dict[str, int] = {}
    for selector in selectors:
        facts = {
            "features_kept": int(selector.support_.sum()),
            "none_passed": selector.none_passed_,
        }
    return seen, unseen, facts


def fit_and_predict(
    steps: Sequence[BaseEstimator],
    X: np.ndarray,
    y: np.ndarray,
    splits: Sequence[Split],
    classes: list[str],
    protocol: str,
    n_jobs: int | None,
) -> Answers:
    """Answers for all test rows of the splits, in the order of those rows."""
    *transformers, classifier = steps
    shared_facts: dict[str, int] = {}
    if protocol == "published":  # The leak: these steps see the labels of the test rows too.
        everyone = np.arange(len(y))
        X, _, shared_facts = _transform(transformers, X, y, (everyone, everyone[:1]))
        X = np.ascontiguousarray(X) if type(X) is np.ndarray else X
        transformers = []

    def run(split: Split) -> tuple[tuple[np.ndarray, ...], dict[str, int]]:
        seen, unseen, facts = _transform(transformers, X, y, split)
        fitted = clone(classifier).fit(seen, y[split[0]])
        if isinstance(fitted, AdaBoostForest):
            facts["rounds_used"] = fitted.n_rounds_
        return _answer(fitted, unseen, classes), shared_facts | facts

    answers, fits = zip(*thread_map(run, splits, "Folds", n_jobs))
    order = np.concatenate([test for _, test in splits]).argsort()
    predicted, scores, probabilities = (np.concatenate(each)[order] for each in zip(*answers))
    return Answers(predicted, scores, probabilities, list(fits))
