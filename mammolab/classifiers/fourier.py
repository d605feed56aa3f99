"""The classifier of the shipped lesion models, which keeps no row of its training data."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted, validate_data

from .lesion import class_members, fit_ridge, normal_scores, quantile_levels

N_QUANTILES = 25


@lru_cache(maxsize=2)
def _frequencies(n_features: int, n_waves: int) -> np.ndarray:
    """Random signs from a standard hash, as NumPy's random streams may change between releases."""
    count = n_features * n_waves
    stream = np.frombuffer(hashlib.shake_128(b"mammolab").digest(count // 8 + 1), np.uint8)
    return 2 * np.unpackbits(stream)[:count].reshape(n_features, n_waves).astype(np.float32) - 1


class FourierRidgeClassifier(ClassifierMixin, BaseEstimator):
    """The lesion classifier, with random Fourier features in place of the kernel's centres.

    The sines and cosines of random projections approximate the Gaussian kernel (Rahimi and Recht
    2007), so a weight for each wave replaces a weight for each training sample.

    Parameters
    ----------
    alpha : float
        The ridge penalty.
    n_waves : int
        The number of projections. With 0 the model is linear in the normal scores.
    steadiness : float
        The penalty on the variance of a sample's score over its altered copies, if ``fit`` is
        given any. 1 is the same as training on the copies.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    quantiles_ : ndarray of shape (n_quantiles, n_features)
    weights_ : ndarray of shape (2 * n_waves, n_classes), or (n_features, n_classes) if linear
        From the waves to log odds.
    """

    def __init__(self, alpha: float = 0.5, n_waves: int = 2048, steadiness: float = 3) -> None:
        self.alpha = alpha
        self.n_waves = n_waves
        self.steadiness = steadiness

    def fit(self, X: ArrayLike, y: ArrayLike, altered: Sequence[np.ndarray] = ()) -> Self:
        """Fit the quantiles and the weights.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        altered : list of arrays like X
            The same samples described again, from windows that were cut a little differently.
        """
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, members = class_members(labels)
        self.priors_ = members.mean(axis=0)
        copies = np.stack([rows, *altered])
        self.quantiles_ = np.quantile(copies, quantile_levels(N_QUANTILES), axis=(0, 1))
        waves = np.stack([self._waves(copy) for copy in copies])
        basis = waves.mean(axis=0)
        changes = (waves - basis).reshape(-1, basis.shape[1])
        penalty = changes.T @ changes * (self.steadiness / len(copies))
        weights, slope = fit_ridge(basis, members, penalty + self.alpha * np.eye(len(penalty)))
        self.weights_ = slope * weights
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the probability of each class, in the order of ``classes_``."""
        check_is_fitted(self)
        waves = self._waves(validate_data(self, X, dtype=np.float64, reset=False))
        return special.softmax(np.log(self.priors_) + waves @ self.weights_, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _waves(self, rows: np.ndarray) -> np.ndarray:
        scores = normalize(normal_scores(rows, self.quantiles_))
        if not self.n_waves:
            return scores
        phases = scores @ _frequencies(rows.shape[1], self.n_waves)
        return np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(self.n_waves)
