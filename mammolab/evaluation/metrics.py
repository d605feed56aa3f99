"""The measures of both papers. Taught in notebooks 04 and 11.

Classes are numbered from the mildest. Of two, the worse is the positive one. With three, each is
taken against the rest, and the figures are averaged. Every function takes rows of sample weights,
so that one piece of code gives a measure and its bootstrap.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

MEASURES = (
    "accuracy", "balanced_accuracy", "auc", "tpr", "fpr", "precision", "f_measure", "mcc", "rrse",
)  # fmt: skip
N_RESAMPLES = 1000


def check_metric(metric: str) -> None:
    """Refuse a name that is not one of ``MEASURES``."""
    if metric not in MEASURES:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {', '.join(MEASURES)}.")


def merit(figures: Any, metric: str) -> Any:
    """``figures[metric]``, with the sign that makes higher better."""
    return -figures[metric] if metric in ("fpr", "rrse") else figures[metric]


def confusion_counts(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray
) -> np.ndarray:
    """Counts of shape (rows of weights, true class, predicted class)."""
    cells = np.eye(n_classes**2)[truth * n_classes + predicted]
    return (weights @ cells).reshape(-1, n_classes, n_classes)


def _auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How often a positive outscores a negative, with a tie as a half."""
    negatives = np.flatnonzero(~positive)[scores[~positive].argsort()]
    below = np.zeros((len(weights), len(negatives) + 1))
    np.cumsum(weights[:, negatives], axis=1, out=below[:, 1:])
    beaten = below[:, np.searchsorted(scores[negatives], scores[positive], "left")]
    beaten += below[:, np.searchsorted(scores[negatives], scores[positive], "right")]
    pairs = weights[:, positive].sum(axis=1) * below[:, -1]
    return (weights[:, positive] * beaten).sum(axis=1) / (2 * pairs)


def measures(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """All of ``MEASURES``, for each row of weights. A measure that is undefined is NaN."""
    k = scores.shape[1]
    positives = [1] if k == 2 else list(range(k))
    counts = confusion_counts(truth, predicted, k, weights)
    hits, actual, called = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2), counts.sum(axis=1)
    n = actual.sum(axis=1)

    def average(values: np.ndarray) -> np.ndarray:
        return values[:, positives].mean(axis=1)

    with np.errstate(invalid="ignore", divide="ignore"):
        covariance = hits.sum(axis=1) * n - (actual * called).sum(axis=1)
        true_spread, called_spread = (n**2 - (each**2).sum(axis=1) for each in (actual, called))
        squared_error = weights @ ((probabilities - np.eye(k)[truth]) ** 2).sum(axis=1)
        columns = [
            hits.sum(axis=1) / n,
            (hits / actual).mean(axis=1),
            np.mean([_auc(truth == c, scores[:, c], weights) for c in positives], axis=0),
            average(hits / actual),
            average((called - hits) / (n[:, None] - actual)),
            average(np.nan_to_num(hits / called)),
            average(np.nan_to_num(2 * hits / (actual + called))),
            np.nan_to_num(covariance / np.sqrt(true_spread * called_spread)),
            np.sqrt(squared_error * n / true_spread),
        ]
    return np.column_stack(columns)


def resampled_weights(patients: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Blocks of bootstrap weights: how often each sample's patient is drawn."""
    names, patient_of = np.unique(patients, return_inverse=True)
    random, n, rows = np.random.default_rng(seed), len(names), N_RESAMPLES // 4
    for _ in range(4):
        draws = random.integers(n, size=(rows, n)) + n * np.arange(rows)[:, None]
        counts = np.bincount(draws.ravel(), minlength=rows * n).reshape(rows, n)
        yield counts.astype(float)[:, patient_of]


def interval(resamples: np.ndarray) -> np.ndarray:
    """The middle 95% of the resamples in which every measure is defined."""
    defined = resamples[np.isfinite(resamples).all(axis=1)]
    if len(defined) == 0:
        return np.full((2, resamples.shape[1]), np.nan)
    return np.percentile(defined, [2.5, 97.5], axis=0)
