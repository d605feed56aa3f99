"""The checks that our estimators make of their input.

scikit-learn's validation of an array that needs none takes longer than growing 200 trees, so plain
float matrices skip it.
"""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

FLOATS = [np.float64, np.float32]


def _is_plain(X: ArrayLike, finite: bool = True) -> bool:
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOATS
    return plain and (not finite or bool(np.isfinite(X).all()))


def checked_training_data(
    model: BaseEstimator, X: ArrayLike, y: ArrayLike, finite: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Give features and labels as arrays. Without ``finite``, the caller looks for NaN."""
    named_labels = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "Uib"
    if named_labels and _is_plain(X, finite) and np.shape(X)[:1] == np.shape(y):
        model.n_features_in_ = np.shape(X)[1]
        vars(model).pop("feature_names_in_", None)
        return np.asarray(X), np.asarray(y)
    features, labels = validate_data(model, X, y, dtype=FLOATS)
    check_classification_targets(labels)
    return features, labels


def training_data(model: BaseEstimator, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, ...]:
    """Set ``classes_`` on the model, and give the features and each sample's class number."""
    features, labels = checked_training_data(model, X, y)
    model.classes_, numbers = np.unique(labels, return_inverse=True)
    if len(model.classes_) < 2:
        raise ValueError("The labels hold only one class. Give samples of two or more.")
    return features, numbers


def is_plain_query(model: BaseEstimator, X: ArrayLike, finite: bool = True) -> bool:
    """Tell whether ``X`` is a finite float matrix of the width that the model was fitted on."""
    return _is_plain(X, finite) and np.shape(X)[1] == getattr(model, "n_features_in_", None)


def query_data(model: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Give the features that a fitted model is asked about."""
    if is_plain_query(model, X):
        return np.asarray(X)
    check_is_fitted(model)
    return validate_data(model, X, dtype=FLOATS, reset=False)
