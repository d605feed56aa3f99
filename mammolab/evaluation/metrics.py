"""The measures. Taught in notebooks 04 and 11.

Classes are numbered from the mildest. Of two, the worse is the positive one. With more, each is
taken against the rest, and the figures are averaged. Rows of sample weights let one piece of code
give a measure and its bootstrap. A measure that is undefined is NaN.
"""

from typing import Any

import numpy as np

# Each figure once, as displays show them.
SHOWN = (
    "accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity", "ppv", "npv",
    "f_measure", "mcc", "brier", "rrse",
)  # fmt: skip
# The first paper's names come first.
MEASURES = (
    "accuracy", "balanced_accuracy", "auc", "tpr", "fpr", "precision", "f_measure", "mcc", "rrse",
    "sensitivity", "specificity", "ppv", "npv", "brier",
)  # fmt: skip
LOSSES = ("fpr", "rrse", "brier")


def check_metric(metric: str) -> None:
    """Refuse a name that is not one of ``MEASURES``."""
    if metric not in MEASURES:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {', '.join(MEASURES)}.")


def higher_is_better(values: Any, metric: str) -> np.ndarray:
    """The values with the sign that makes higher better, and with undefined ones the worst."""
    signed = np.asarray(values, float) * (-1 if metric in LOSSES else 1)
    return np.where(np.isnan(signed), -np.inf, signed)


def positive_classes(truth: np.ndarray, n_classes: int) -> list[int]:
    """The classes that are each scored against the rest."""
    return [1] if n_classes == 2 else np.unique(truth).tolist()


def auc(
    positive: np.ndarray, scores: np.ndarray, folds: np.ndarray | int = 0
) -> tuple[float, np.ndarray]:
    """How often a positive outscores a negative of the same fold, with a tie as a half.

    Also gives each row's influence: how far counting it twice would move the AUC, to first order.
    """
    first = folds * np.full(len(scores), len(scores))  # Each fold has its own range of keys.
    keys = first + np.unique(scores, return_inverse=True)[1]
    won, pairs = np.empty((2, len(scores)))
    for side in (positive, ~positive):
        others = np.sort(keys[~side])
        start, end = others.searchsorted([first[side], first[side] + len(scores)])
        place = others.searchsorted([keys[side], keys[side] + 1]).mean(axis=0)
        won[side] = place - start if side is positive else end - place
        pairs[side] = end - start
    value = won.sum() / pairs.sum() if pairs.any() else np.nan
    return value, 2 * (won - value * pairs) / pairs.sum()


def confusion_counts(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray
) -> np.ndarray:
    """Counts of shape (rows of weights, true class, predicted class).

    ``predicted`` may have a row for each row of weights.
    """
    members = np.eye(n_classes)[truth]
    return np.stack([(weights * (predicted == c)) @ members for c in range(n_classes)], axis=2)


def count_measures(counts: np.ndarray, positives: list[int]) -> dict[str, np.ndarray]:
    """The measures that follow from confusion counts."""
    tp = counts.diagonal(axis1=1, axis2=2)
    actual = counts.sum(axis=2)
    predicted = counts.sum(axis=1)
    n = actual.sum(axis=1)
    others, fp = n[:, None] - actual, predicted - tp

    def average(values: np.ndarray) -> np.ndarray:
        return values[:, positives].mean(axis=1)

    with np.errstate(invalid="ignore", divide="ignore"):
        recalls = tp / actual
        covariance = tp.sum(axis=1) * n - (actual * predicted).sum(axis=1)
        true_spread, predicted_spread = (
            n**2 - (each**2).sum(axis=1) for each in (actual, predicted)
        )
        mcc = np.nan_to_num(covariance / np.sqrt(true_spread * predicted_spread))
        balanced = recalls.mean(axis=1) if counts.shape[1] == 2 else average(recalls)
        return {
            "accuracy": tp.sum(axis=1) / n,
            "balanced_accuracy": np.where(true_spread > 0, balanced, np.nan),
            "tpr": average(recalls),
            "fpr": average(fp / others),
            "precision": average(np.nan_to_num(tp / predicted)),  # 0 if undefined.
            "f_measure": average(np.where(actual > 0, 2 * tp / (actual + predicted), np.nan)),
            "mcc": np.where(true_spread > 0, mcc, np.nan),
            "sensitivity": average(recalls),
            "specificity": average((others - fp) / others),
            "ppv": average(tp / predicted),
            "npv": average((others - fp) / (n[:, None] - predicted)),
        }


def squared_errors(
    truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """The Brier score, as in scikit-learn, and the root relative squared error."""
    members = np.eye(k := probabilities.shape[1])[truth]
    total = weights @ ((probabilities - members) ** 2).sum(axis=1)
    n = weights.sum(axis=1)
    of_shares = n - ((weights @ members) ** 2).sum(axis=1) / n
    return {
        "brier": total / n / (2 if k == 2 else 1),
        "rrse": np.sqrt(total / np.where(of_shares > 0, of_shares, np.nan)),
    }
