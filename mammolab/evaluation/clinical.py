"""Operating points, calibration and net benefit, on plain arrays. Taught in notebook 12."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit


def thresholds_for(
    measure: str, target: float, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each row of weights, the threshold that just reaches a sensitivity or a specificity.

    A score at or above the threshold counts as positive.
    """
    for_sensitivity = measure == "sensitivity"
    rows = np.flatnonzero(positive == for_sensitivity)
    rows = rows[np.argsort(-scores[rows] if for_sensitivity else scores[rows])]
    passed = weights[:, rows].cumsum(axis=1)
    last = scores[rows[(passed >= target * passed[:, -1:] - 1e-9).argmax(axis=1)]]
    if for_sensitivity:
        return last
    higher = np.append(np.sort(scores), np.inf)
    return higher[np.searchsorted(higher, last, side="right")]


def calibration_line(positive: np.ndarray, probabilities: np.ndarray) -> tuple[float, float]:
    """The calibration slope, and the intercept with the slope held at 1 (Cox 1958)."""
    if positive.all() or not positive.any():
        return np.nan, np.nan
    log_odds = logit(probabilities.clip(1e-6, 1 - 1e-6))

    def intercept(slope: float) -> float:
        reach = 30 + abs(slope * log_odds).max()
        return brentq(lambda a: (positive - expit(a + slope * log_odds)).sum(), -reach, reach)

    def gradient(slope: float) -> float:
        return (positive - expit(intercept(slope) + slope * log_odds)) @ log_odds

    high, low = log_odds[positive], log_odds[~positive]
    overlap = high.min() < low.max() and low.min() < high.max()  # Or the slope has no best value.
    has_slope = overlap and gradient(-1e4) > 0 > gradient(1e4)
    return brentq(gradient, -1e4, 1e4) if has_slope else np.nan, intercept(1)


def net_benefit(positive: np.ndarray, probabilities: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """True positives less weighted false ones, for each sample (Vickers and Elkin 2006)."""
    acted_on = probabilities >= risks[:, None]
    true = acted_on[:, positive].sum(axis=1)
    false = acted_on[:, ~positive].sum(axis=1)
    return (true - false * risks / (1 - risks)) / len(positive)
