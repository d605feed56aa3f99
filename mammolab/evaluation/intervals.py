"""95% intervals from a bootstrap over patients. docs/results.md has their measured coverage."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

from ..progress import progress

N_RESAMPLES = 1000
BLOCK = 2**18  # Weights at a time: few enough for the processor's cache.


class Estimate(NamedTuple):
    """A measure's value and variance, and how many patients it rests on in all and at the least."""

    value: float
    variance: float
    n_patients: int
    n_fewest: int


def resampled_weights(patients: np.ndarray, seed: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of bootstrap draws: their numbers, and how often each sample's patient is drawn."""
    names, patient_of = np.unique(patients, return_inverse=True)
    random = np.random.default_rng(seed)
    n = len(names)
    step = max(1, BLOCK // len(patients))
    starts = range(0, N_RESAMPLES, step)
    for start in progress(starts, len(starts), "Intervals"):
        rows = min(step, N_RESAMPLES - start)
        draws = (random.random((rows, n)) * n).astype(int) + n * np.arange(rows)[:, None]
        counts = np.bincount(draws.ravel(), minlength=rows * n).reshape(rows, n)
        yield slice(start, start + rows), counts.astype(float).take(patient_of, axis=1)


def variance(draws: np.ndarray, n_folds: int = 1) -> float:
    """The variance of the draws that are defined, widened for cross-validation.

    Folds share their training data, so their errors go together. Nadeau and Bengio (2003) allow for
    that by a factor of 1 + folds x test size / training size.
    """
    defined = draws[np.isfinite(draws)]
    factor = 1 + n_folds / (n_folds - 1) if n_folds > 1 else 1
    return factor * defined.var(ddof=1) if len(defined) > 1 else np.nan


def _t(n_patients: int) -> float:
    return stdtrit(n_patients - 1, 0.975)


def share_interval(share: float, variance: float, n_patients: int, n_fewest: int) -> np.ndarray:
    """Clopper and Pearson's interval at the effective sample size (Korn and Graubard 1998)."""
    if min(share, 1 - share) < 1e-12:  # Every draw agrees, so the patients are counted instead.
        limit = 0.025 ** (1 / n_fewest) if n_fewest else 0
        return np.array([0, 1 - limit] if share < 0.5 else [limit, 1], float)
    if n_patients > 1 and variance < 1e-20:  # As for a model that always gives one answer.
        return np.array([share, share])
    n = share * (1 - share) / max(variance, 1e-20) * (ndtri(0.975) / _t(n_patients)) ** 2
    hits, misses = n * share, n * (1 - share)
    return betaincinv([hits, hits + 1], [misses + 1, misses], [0.025, 0.975])


def interval(metric: str, estimate: Estimate) -> np.ndarray:
    """The low and the high end of a measure's interval."""
    value, spread, n_patients, n_fewest = estimate
    if metric in ("brier", "rrse"):
        relative = _t(n_patients) * np.sqrt(spread) / (value or 1)
        return value * np.exp([-relative, relative])
    if metric == "mcc":
        return 2 * share_interval((value + 1) / 2, spread / 4, n_patients, n_fewest) - 1
    return share_interval(value, spread, n_patients, n_fewest)


def difference(metric: str, one: Estimate, other: Estimate, variance: float) -> list[float]:
    """One less the other, with its interval and two-sided p-value, from the paired variance."""
    gap, t = one.value - other.value, _t(one.n_patients)
    below = above = t * np.sqrt(variance)
    if min(one.variance, other.variance) < 1e-20:
        # A constant or a perfect score is the same in every draw, so there is nothing to pair.
        # The two intervals are combined instead (Newcombe 1998), and so they agree with this one.
        reaches = [abs(interval(metric, each) - each.value) for each in (one, other)]
        below, above = np.hypot(reaches[0], reaches[1][::-1])
    statistic = t * abs(gap) / max(below if gap > 0 else above, 1e-12)
    return [gap, gap - below, gap + above, 2 * stdtr(one.n_patients - 1, -statistic)]
