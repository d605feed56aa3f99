"""Feature selection by Welch's test (Algorithm 2 of Beura et al.). Taught in notebook 03."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, fdtrc
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .compiled import compiled
from .validation import checked_training_data, is_plain_query


@compiled(error_model="numpy")
def _mean_and_weight(
    X: np.ndarray, members: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> None:
    """Turn zeros into each column's mean over some rows, and their number over its variance."""
    n, first = len(members), members[0]
    # Sums about one member lose no digits, and give a constant feature a variance of exactly 0.
    for i in range(1, n, 4):
        # Four rows at a time spare memory traffic. Past the end, the first row adds nothing.
        rows = (
            members[i],
            members[i + 1] if i + 1 < n else first,
            members[i + 2] if i + 2 < n else first,
            members[i + 3] if i + 3 < n else first,
        )
        for j in range(len(means)):
            total, squares = means[j], weights[j]
            for row in rows:
                offset = np.float64(X[row, j]) - np.float64(X[first, j])
                total += offset
                squares += offset * offset
            means[j], weights[j] = total, squares
    for j in range(len(means)):
        total = means[j]
        means[j] = X[first, j] + total / n
        weights[j] = n * (n - 1) / (weights[j] - total * total / n + 1e-140)


@np.errstate(all="ignore")  # The caller looks for NaN.
def _welch(X: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Welch's F and its degrees of freedom. For two classes, F is the square of eq. 2's t."""
    counts = np.bincount(classes)
    k = len(counts)
    means, weights = np.zeros((2, k, X.shape[1]))
    for c in range(k):
        _mean_and_weight(X, np.flatnonzero(classes == c).astype(np.uint64), means[c], weights[c])
    weight_sum = weights.sum(axis=0)
    imbalance = ((1 - weights / weight_sum) ** 2 / (counts[:, None] - 1.0)).sum(axis=0)
    between = sum(
        weights[c] * weights[d] * (means[c] - means[d]) ** 2 for c in range(k) for d in range(c)
    )
    statistic = between / weight_sum / (k - 1) / (1 + 2 * (k - 2) / (k * k - 1) * imbalance)
    return statistic, (k * k - 1) / (3 * imbalance)


class WelchSelector(SelectorMixin, BaseEstimator):
    """Keep the features whose class means differ at significance level ``alpha``.

    Two classes get the two-sided Welch t-test, and more get Welch's analysis of variance.

    Parameters
    ----------
    alpha : float, default=7e-4
        Between 0 and 1. A feature passes if its p-value is at most this. A constant feature never
        passes.

    Attributes
    ----------
    pvalues_ : array of shape (n_features,)
        Each feature's p-value.
    none_passed_ : bool
        True if no feature passed, so that the single best one was kept.

    Examples
    --------
    >>> X = [[0.0, 1], [0.1, 5], [0.2, 3], [5.0, 2], [5.1, 4], [5.2, 3]]
    >>> WelchSelector().fit(X, [0, 0, 0, 1, 1, 1]).get_support().tolist()
    [True, False]
    """

    statistics_: np.ndarray
    degrees_of_freedom_: np.ndarray

    def __init__(self, alpha: float = 7e-4) -> None:
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Test every column of ``X`` against the labels ``y``.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The training features, all finite.
        y : array of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        WelchSelector
            This selector, fitted.
        """
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise ValueError(f"alpha must lie between 0 and 1, not {self.alpha!r}. Try 7e-4.")
        features, labels = checked_training_data(self, X, y, finite=False)
        _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise ValueError("The labels hold only one class. Give samples of two or more.")
        if counts.min() < 2:
            raise ValueError("A class has only 1 sample, and so no variance. Give two or more.")
        self.n_classes_: int = len(counts)
        self.statistics_, self.degrees_of_freedom_ = _welch(np.ascontiguousarray(features), classes)
        if np.isnan(self.statistics_).any():
            raise ValueError("The features hold NaN or infinity. Fill or drop those values.")

        # P-values are slow. Up to three classes, a feature that fails the large-sample
        # (chi-squared) test fails the exact one too, so only the others need theirs.
        level = max(self.alpha, self._pvalues(np.array([self.statistics_.argmax()]))[0])
        floor = chdtri(len(counts) - 1, level) / (len(counts) - 1) if len(counts) <= 3 else 0
        candidates = np.flatnonzero(self.statistics_ >= min(floor, self.statistics_.max()))
        pvalues = self._pvalues(candidates)
        passed = candidates[pvalues <= self.alpha]
        self.none_passed_: bool = len(passed) == 0
        self.support_: np.ndarray = np.zeros(features.shape[1], bool)
        self.support_[candidates[pvalues.argmin()] if self.none_passed_ else passed] = True
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Give the columns that passed.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The same features as in ``fit``.

        Returns
        -------
        array of shape (n_samples, n_kept)
            The kept columns, in their order in ``X``.
        """
        return self._kept_columns(X, check_finite=True)

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Test every column, and give those that passed.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The training features, all finite.
        y : array of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        array of shape (n_samples, n_kept)
            The kept columns, in their order in ``X``.
        """
        return self.fit(X, y)._kept_columns(X, check_finite=False)  # The fit has looked for NaN.

    def _kept_columns(self, X: ArrayLike, check_finite: bool) -> np.ndarray:
        if is_plain_query(self, X, check_finite):
            # X[:, mask], as in scikit-learn, takes ten times as long.
            return np.asarray(X).take(np.flatnonzero(self.support_), axis=1)
        return super().transform(X)

    @property
    def notes_(self) -> dict[str, int]:
        """What a result should say of this fit."""
        kept = int(self.get_support().sum())
        return {"features_kept": kept, "no_feature_passed": self.none_passed_}

    def _pvalues(self, columns: np.ndarray | slice) -> np.ndarray:
        freedom = self.degrees_of_freedom_[columns]
        return fdtrc(self.n_classes_ - 1, freedom, self.statistics_[columns])

    @property
    def pvalues_(self) -> np.ndarray:
        """Each feature's p-value."""
        check_is_fitted(self)
        return self._pvalues(slice(None))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
