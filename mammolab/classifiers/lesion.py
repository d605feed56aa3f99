"""The classifier of the lesion model: kernel ridge regression with calibrated probabilities."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
    clone,
)
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..compiled import compiled

N_FOLDS = 5
N_QUANTILES = 200


class KernelRidgeClassifier(ClassifierMixin, BaseEstimator):
    """Ridge regression on the class indicators with a Gaussian kernel, then a fitted softmax.

    The softmax's slope is fitted to scores from inner folds. Those folds are runs of neighbouring
    rows of each class, so the views of one patient stay together if their rows are together.
    With shuffled rows the ranking is the same, but the probabilities are a little too sure.

    Parameters
    ----------
    alpha : float
        The ridge penalty.
    gamma : float
        The kernel is ``exp(-gamma * distance**2)``.
    max_centres : int
        Beyond this many samples, evenly spaced ones serve as the kernel's centres (the Nyström
        method), so that time and memory grow only linearly. Every sample is still fitted.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    centres_ : ndarray of shape (n_centres, n_features)
    weights_ : ndarray of shape (n_centres, n_classes)
    slope_ : float
        Turns scores into log odds.
    """

    def __init__(self, alpha: float = 0.7, gamma: float = 0.5, max_centres: int = 2000) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.max_centres = max_centres

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to all samples, and the slope to held-out scores."""
        if min(self.alpha, self.gamma, self.max_centres) <= 0:
            raise ValueError("alpha, gamma and max_centres must be positive.")
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, members = class_members(labels)
        self.priors_ = members.mean(axis=0)

        n_centres = min(len(rows), self.max_centres)
        self.centres_ = rows[np.arange(n_centres) * len(rows) // n_centres]
        kernel = self._kernel(self.centres_)
        if n_centres == len(rows):
            self.weights_, self.slope_ = _fit_kernel_ridge(kernel, members, self.alpha)
            return self

        # The small diagonal keeps the factorisation possible when samples repeat.
        root = linalg.cholesky(kernel + 1e-6 * np.eye(n_centres), lower=True)
        basis = linalg.solve_triangular(root, self._kernel(rows).T, lower=True).T
        weights, self.slope_ = fit_ridge(basis, members, self.alpha * np.eye(n_centres))
        self.weights_ = linalg.solve_triangular(root.T, weights)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the probability of each class, in the order of ``classes_``."""
        check_is_fitted(self)
        scores = self._kernel(validate_data(self, X, dtype=np.float64, reset=False)) @ self.weights_
        return special.softmax(np.log(self.priors_) + self.slope_ * scores, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        return rbf_kernel(rows, self.centres_, gamma=self.gamma)


def class_members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and a column of zeros and ones for each."""
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("Expected at least two classes, but the labels hold one class.")
    return classes, np.eye(len(classes))[codes]


def fit_ridge(
    basis: np.ndarray, members: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, float]:
    """Ridge weights for the class indicators, and the slope from held-out scores to log odds."""
    targets = members - members.mean(axis=0)
    gram = basis.T @ basis + penalty
    moments = basis.T @ targets
    scores = np.empty_like(targets)
    for out in _inner_folds(members):
        held = basis[out]
        scores[out] = held @ _solve(gram - held.T @ held, moments - held.T @ targets[out])
    return _solve(gram, moments), _fit_slope(scores, members)


def _fit_kernel_ridge(
    kernel: np.ndarray, members: np.ndarray, alpha: float
) -> tuple[np.ndarray, float]:
    """As `fit_ridge`, with a weight for each sample. The kernel then needs no basis."""
    targets = members - members.mean(axis=0)
    gram = kernel + np.diag(np.full(len(kernel), alpha))
    root = linalg.cholesky(gram.T, lower=True, overwrite_a=True)
    inverse_root, _ = linalg.lapack.dtrtri(root, lower=True, overwrite_c=True)
    weights = inverse_root.T @ (inverse_root @ targets)
    scores = np.empty_like(targets)
    # A fold's held-out errors follow from its block of the inverse, with no refit.
    for out in _inner_folds(members):
        rows = inverse_root.T[out]
        scores[out] = targets[out] - _solve(rows @ rows.T, weights[out])
    return weights, _fit_slope(scores, members)


def _inner_folds(members: np.ndarray) -> Iterator[np.ndarray]:
    """Mark the rows that each fold holds out: a run of neighbours from each class."""
    place = (members.cumsum(axis=0) - 0.5) / members.sum(axis=0)
    folds = (N_FOLDS * place[members == 1]).astype(int)
    return (folds == fold for fold in np.unique(folds))


def _fit_slope(scores: np.ndarray, members: np.ndarray) -> float:
    # As in Platt's method, softened targets keep a small, separable set from giving certainty.
    counts = members @ members.sum(axis=0, keepdims=True).T
    targets = (counts * members + 1) / (counts + members.shape[1])
    prior = np.log(members.mean(axis=0))

    def loss(slope: float) -> float:
        return -np.sum(targets * special.log_softmax(prior + slope * scores, axis=1))

    # A positive slope keeps the ranking even when the inner folds find no signal.
    return float(optimize.minimize_scalar(loss, bounds=(0.5, 50), method="bounded").x)


def _solve(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    # The matrix is symmetric, and its transpose lies in memory as LAPACK wants it.
    return linalg.cho_solve(linalg.cho_factor(gram.T), moments, check_finite=False)


class NormalScores(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replace each value by the standard normal score of its rank among the training values.

    Skewed features become symmetric, and no score passes 2.81, so one odd feature cannot rule a
    distance. Unlike scikit-learn's ``QuantileTransformer``, it suits any number of samples, and
    does not send a value just outside the training range far beyond the rest.

    Attributes
    ----------
    quantiles_ : ndarray of shape (n_quantiles, n_features)

    Examples
    --------
    >>> NormalScores().fit_transform([[1], [10], [1000]]).round(2).ravel().tolist()
    [-0.97, 0.0, 0.97]
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keep evenly spaced quantiles of each feature."""
        rows = validate_data(self, X, dtype=np.float64)
        levels = quantile_levels(min(len(rows), N_QUANTILES))
        self.quantiles_ = np.sort(rows, axis=0)[(levels * len(rows)).astype(int)]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Give the scores, interpolated between the quantiles."""
        check_is_fitted(self)
        return normal_scores(validate_data(self, X, dtype=np.float64, reset=False), self.quantiles_)


def normal_scores(rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The standard normal score of each value, given evenly spaced quantiles of its column."""
    if len(quantiles) == 0 or quantiles.shape[1:] != rows.shape[1:]:
        raise ValueError(f"Quantiles of shape {quantiles.shape} do not fit rows of {rows.shape}.")
    scores = special.ndtri(quantile_levels(len(quantiles)))
    columns, knots = (np.array(table.T, float, order="C") for table in (rows, quantiles))
    return _interpolate(columns, knots, scores).T


@compiled()
def _interpolate(columns: np.ndarray, quantiles: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Replace the values of each column by scores, in place."""
    for column in range(len(columns)):
        knots = quantiles[column]
        for row in range(columns.shape[1]):
            value, first = columns[column, row], 0
            # Counting compares many knots at once, and so is quicker than a binary search.
            for k in range(len(knots)):
                first += knots[k] < value
            last = first - 1
            while last + 1 < len(knots) and knots[last + 1] == value:
                last += 1
            if np.isnan(value):
                continue
            if first <= last:  # Tied values get a middle score, and so a constant feature zero.
                score = (scores[first] + scores[last]) / 2
            elif first == 0 or first == len(knots):
                score = scores[-1] if first else scores[0]
            else:
                share = (value - knots[last]) / (knots[first] - knots[last])
                score = scores[last] + share * (scores[first] - scores[last])
            columns[column, row] = score
    return columns


def quantile_levels(count: int) -> np.ndarray:
    """The middles of ``count`` equal shares of the range from 0 to 1."""
    return (np.arange(count) + 0.5) / count


def lesion_classifier() -> Pipeline:
    """Give the unfitted pipeline from lesion features to probabilities. Taught in notebook 12.

    Each row is scaled to unit length, so that a window unlike any in training, from another
    scanner say, is still within the kernel's reach.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> labels = np.where(features[:, 0] > 0, "malignant", "benign")
    >>> lesion_classifier().fit(features, labels).predict([[2, 0, 0, 0, 0]]).tolist()
    ['malignant']
    """
    return make_pipeline(NormalScores(), Normalizer(), KernelRidgeClassifier())


class TwoViewClassifier(ClassifierMixin, BaseEstimator):
    """Fit a classifier to each of two descriptions that lie side by side, and average the log odds.

    One classifier on all columns would be ruled by the description that has more of them.

    Parameters
    ----------
    estimator : classifier
        It must give probabilities.
    split : int
        The first column of the second description.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of two fitted classifiers
    """

    def __init__(self, estimator: BaseEstimator, split: int) -> None:
        self.estimator = estimator
        self.split = split

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a copy of the classifier to each description."""
        rows, labels = validate_data(self, X, y)
        views = np.hsplit(rows, [self.split])
        self.estimators_ = [clone(self.estimator).fit(view, labels) for view in views]
        self.classes_ = self.estimators_[0].classes_
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the probability of each class, in the order of ``classes_``."""
        check_is_fitted(self)
        views = np.hsplit(validate_data(self, X, reset=False), [self.split])
        first, second = (each.predict_proba(view) for each, view in zip(self.estimators_, views))
        geometric_mean = np.sqrt(first * second)
        return geometric_mean / geometric_mean.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
