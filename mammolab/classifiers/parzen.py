"""The Parzen classifier (eq. 12 of Ganesan et al.). Taught in notebook 10."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches

from ..validation import query_data, training_data

BATCH = 500


def _log_gaussian_sum(squared_distances: np.ndarray, width: float, n_features: int) -> np.ndarray:
    # Factoring out the nearest sample keeps the sum from underflowing.
    nearest = squared_distances.min(axis=1)
    rest = np.exp((nearest[:, None] - squared_distances) / (2 * width**2)).sum(axis=1)
    return np.log(rest) - nearest / (2 * width**2) - n_features * np.log(2 * np.pi * width**2) / 2


def _leave_one_out_width(groups: list[np.ndarray]) -> float:
    """The Gaussian width under which each sample is likeliest, given the rest of its class."""
    n_features = groups[0].shape[1]
    tables = []
    for group in groups:
        distances = cdist(group[:: -(-len(group) // BATCH)], group, "sqeuclidean")
        distances[distances == 0] = np.inf  # Itself, and copies that would drive the width to 0.
        tables.append(distances[np.isfinite(distances).any(axis=1)])
    nearest = np.concatenate([table.min(axis=1) for table in tables])
    if len(nearest) == 0:
        return 1.0

    def cost(log_width: float) -> float:
        width = np.exp(log_width)
        return -sum(_log_gaussian_sum(table, width, n_features).sum() for table in tables)

    # The best squared width is a weighted mean of squared distances, over the dimension.
    farthest = max(table[np.isfinite(table)].max(initial=0) for table in tables)
    bounds = np.log(np.array([nearest.mean() / 2, farthest * 2]) / n_features) / 2
    return float(np.exp(minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-3}).x))


class ParzenClassifier(ClassifierMixin, BaseEstimator):
    """Bayes' rule on a kernel density estimate of each class.

    Parameters
    ----------
    kernel : "gaussian" or "hypercube"
        Where no hypercube holds a sample, the class priors decide.
    width : float or None
        The Gaussian's standard deviation, or the hypercube's side. By default the Gaussian's is
        chosen by leave-one-out likelihood (on up to 500 samples a class), and the hypercube gets
        the same variance.

    Examples
    --------
    >>> ParzenClassifier().fit([[0], [1], [8], [9]], list("aabb")).predict([[2], [1000]]).tolist()
    ['a', 'b']
    """

    def __init__(self, kernel: str = "gaussian", width: float | None = None) -> None:
        self.kernel = kernel
        self.width = width

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the samples, and choose ``width_``."""
        if self.kernel not in ("gaussian", "hypercube"):
            raise ValueError(f"kernel must be 'gaussian' or 'hypercube', not {self.kernel!r}.")
        if self.width is not None and not self.width > 0:
            raise ValueError(f"width must be above 0, or None to choose it, not {self.width!r}.")
        features, labels = training_data(self, X, y)
        self.samples_ = [features[labels == c] for c in range(len(self.classes_))]
        self.priors_ = np.bincount(labels) / len(labels)
        per_deviation = 1 if self.kernel == "gaussian" else 12**0.5
        self.width_ = self.width or per_deviation * _leave_one_out_width(self.samples_)
        return self

    def _log_density(self, X: np.ndarray, group: np.ndarray) -> np.ndarray:
        if self.kernel == "gaussian":
            total = _log_gaussian_sum(cdist(X, group, "sqeuclidean"), self.width_, X.shape[1])
        else:
            inside = (cdist(X, group, "chebyshev") < self.width_ / 2).sum(axis=1)
            with np.errstate(divide="ignore"):
                total = np.log(inside) - X.shape[1] * np.log(self.width_)
        return total - np.log(len(group))

    def log_densities(self, X: ArrayLike) -> np.ndarray:
        """The log density of each sample under each class.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The samples to score.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``, without the priors.
        """
        features = query_data(self, X)
        batches = [features[batch] for batch in gen_batches(len(features), BATCH)]
        return np.block(
            [[self._log_density(x, group)[:, None] for group in self.samples_] for x in batches]
        )

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior probability of each class."""
        densities = self.log_densities(X)
        densities[np.isneginf(densities).all(axis=1)] = 0
        return softmax(densities + np.log(self.priors_), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
