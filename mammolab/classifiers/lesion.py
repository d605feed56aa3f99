"""The classifier of the lesion model: kernel ridge regression with calibrated probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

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
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Expected at least two classes, but the labels hold one class.")
        members = np.eye(len(self.classes_))[codes]
        self.priors_ = members.mean(axis=0)
        targets = members - self.priors_

        n_centres = min(len(rows), self.max_centres)
        self.centres_ = rows[np.arange(n_centres) * len(rows) // n_centres]
        # The small diagonal keeps the factorisation possible when samples repeat.
        root = linalg.cholesky(self._kernel(self.centres_) + 1e-6 * np.eye(n_centres), lower=True)
        basis = linalg.solve_triangular(root, self._kernel(rows).T, lower=True).T
        gram = basis.T @ basis + self.alpha * np.eye(n_centres)
        moments = basis.T @ targets
        self.weights_ = linalg.solve_triangular(root.T, _solve(gram, moments))

        place = (members.cumsum(axis=0) - 0.5) / members.sum(axis=0)
        folds = (N_FOLDS * place[members == 1]).astype(int)
        scores = np.empty_like(targets)
        for fold in np.unique(folds):
            out = folds == fold
            held = basis[out]
            scores[out] = held @ _solve(gram - held.T @ held, moments - held.T @ targets[out])
        self.slope_ = self._fit_slope(scores, members)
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

    def _fit_slope(self, scores: np.ndarray, members: np.ndarray) -> float:
        # As in Platt's method, softened targets keep a small, separable set from giving certainty.
        counts = members @ members.sum(axis=0, keepdims=True).T
        targets = (counts * members + 1) / (counts + len(self.classes_))

        def loss(slope: float) -> float:
            logits = np.log(self.priors_) + slope * scores
            return -np.sum(targets * special.log_softmax(logits, axis=1))

        # A positive slope keeps the ranking even when the inner folds find no signal.
        return float(optimize.minimize_scalar(loss, bounds=(0.5, 50), method="bounded").x)


def _solve(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(gram), moments)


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
        levels = _levels(min(len(rows), N_QUANTILES))
        self.quantiles_ = np.sort(rows, axis=0)[(levels * len(rows)).astype(int)]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Give the scores, interpolated between the quantiles."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        scores = special.ndtri(_levels(len(self.quantiles_)))
        # Reading from both ends gives tied values a middle score, and a constant feature zero.
        columns = [
            np.interp(values, knots, scores) - np.interp(-values, -knots[::-1], scores)
            for values, knots in zip(rows.T, self.quantiles_.T)
        ]
        return np.column_stack(columns) / 2


def _levels(count: int) -> np.ndarray:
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
