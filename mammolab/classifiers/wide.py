"""scikit-learn's SVM and QDC, with the same predictions, made quick on thousands of features.

They keep scikit-learn's names, so that a pipeline's parameters do too, as in ``svc__gamma``.
"""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn import discriminant_analysis, svm

from ..validation import checked_training_data, query_data

MANY_FEATURES = 100
MOST_SAMPLES = 10_000  # The kernel matrix then takes 0.8 GB.


def _is_wide(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] >= MANY_FEATURES


def _squared_distances(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """In the precision of the known rows. About their mean, single precision loses little."""
    centred = known - (mean := known.mean(axis=0))
    others = centred if rows is known else (rows - mean).astype(known.dtype)
    across, down = (np.einsum("ij,ij->i", each, each).astype(float) for each in (centred, others))
    return (down[:, None] + across - 2 * (others @ centred.T)).clip(0)


class SVC(svm.SVC):
    """On wide data, the Gaussian kernel comes from one matrix product, and not pair by pair."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit as scikit-learn's SVC does."""
        self.__dict__.pop("gamma_", None)
        if not (self.kernel == "rbf" and _is_wide(X) and len(X) <= MOST_SAMPLES):
            return super().fit(X, y, sample_weight)
        self._validate_params()
        rows, labels = checked_training_data(self, X, y)
        width = rows.shape[1]
        squares = _squared_distances(rows, rows)
        named = {"scale": 1 / (width * (float(rows.var()) or 1 / width)), "auto": 1 / width}
        gamma = named[self.gamma] if isinstance(self.gamma, str) else self.gamma
        solver = svm.SVC(**self.get_params() | {"kernel": "precomputed", "gamma": gamma})
        solver.fit(np.exp(-gamma * squares), labels, sample_weight)
        fitted = {k: v for k, v in vars(solver).items() if k not in self.get_params()}
        self.__dict__.update(fitted, n_features_in_=width, shape_fit_=rows.shape, gamma_=gamma)
        self.support_vectors_, self._gamma = rows[solver.support_], gamma
        return self

    def _dense_decision_function(self, X: np.ndarray) -> np.ndarray:
        if not hasattr(self, "gamma_"):
            return super()._dense_decision_function(X)
        kernel = np.exp(-self.gamma_ * _squared_distances(X, self.support_vectors_))
        ends = self._n_support.cumsum()
        own = [slice(end - count, end) for end, count in zip(ends, self._n_support)]
        margins = [
            kernel[:, own[a]] @ self._dual_coef_[b - 1, own[a]]
            + kernel[:, own[b]] @ self._dual_coef_[a, own[b]]
            for a, b in zip(*np.triu_indices(len(own), 1))
        ]
        return np.column_stack(margins) + self._intercept_

    def _dense_predict(self, X: np.ndarray) -> np.ndarray:
        if not hasattr(self, "gamma_"):
            return super()._dense_predict(X)
        winners = np.where(
            self._dense_decision_function(X) > 0, *np.triu_indices(len(self.classes_), 1)
        )
        return np.eye(len(self.classes_))[winners].sum(axis=1).argmax(axis=1)


class QuadraticDiscriminantAnalysis(discriminant_analysis.QuadraticDiscriminantAnalysis):
    """With more features than samples, a shrunk covariance is a ball but for a few directions."""

    def _solve_eigen(self, X: np.ndarray) -> tuple[Any, ...]:
        n, p = X.shape
        plain = not (self.store_covariance or self.covariance_estimator)
        if not (
            plain and isinstance(self.shrinkage, Real) and self.shrinkage and _is_wide(X) and n < p
        ):
            return super()._solve_eigen(X)
        centred = X - X.mean(axis=0, dtype=float)
        shrinkage = float(self.shrinkage)
        squares, mixes = linalg.eigh(centred @ centred.T)
        kept = squares > 1e-10 * squares.max()
        variances = np.zeros(p)
        variances[: kept.sum()] = squares[kept] / n
        directions = centred.T @ mixes[:, kept] / np.sqrt(squares[kept])
        return (1 - shrinkage) * variances + shrinkage * variances.mean(), directions, None

    def _decision_function(self, X: Any) -> np.ndarray:
        rows, scores = query_data(self, X), []
        for mean, variances, directions in zip(self.means_, self.scalings_, self.rotations_):
            along, count = ((rows - mean) @ directions) ** 2, directions.shape[1]
            distances = along @ (1 / variances[:count])
            if count < len(variances):
                distances += (((rows - mean) ** 2).sum(axis=1) - along.sum(axis=1)) / variances[-1]
            scores.append(-(distances + np.log(variances).sum()) / 2)
        return np.column_stack(scores) + np.log(self.priors_)
