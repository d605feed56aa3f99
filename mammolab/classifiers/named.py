"""The seven classifiers of the two papers, by name. Taught in notebooks 04 and 10."""

from functools import partial
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .forest import AdaBoostForest
from .parzen import ParzenClassifier
from .wide import SVC, QuadraticDiscriminantAnalysis

CLASSIFIERS: dict[str, Any] = {
    "adaboost-rf": AdaBoostForest,
    "knn": KNeighborsClassifier,
    "svm": SVC,
    "ldc": LinearDiscriminantAnalysis,
    # A fixed shrinkage keeps each covariance invertible however few samples a class has.
    "qdc": partial(QuadraticDiscriminantAnalysis, solver="eigen", shrinkage=0.1, tol=0.0),
    "nmc": NearestCentroid,
    "parzen": ParzenClassifier,
}


def make_classifier(name: str, **parameters: Any) -> BaseEstimator:
    """Make an unfitted classifier. All but the forest standardise their features first.

    Parameters
    ----------
    name : "adaboost-rf", "knn", "svm", "ldc", "qdc", "nmc" or "parzen"
        Boosted forests, nearest neighbours, a support vector machine, the linear, quadratic and
        nearest-mean classifiers, or Parzen's.
    **parameters
        Passed to the classifier.

    Returns
    -------
    estimator
        It takes a matrix of features.

    Examples
    --------
    >>> make_classifier("knn", n_neighbors=3)[-1]
    KNeighborsClassifier(n_neighbors=3)
    """
    if name not in CLASSIFIERS:
        raise ValueError(f"Unknown classifier {name!r}. Choose from {', '.join(CLASSIFIERS)}.")
    classifier = CLASSIFIERS[name](**parameters)
    return classifier if name == "adaboost-rf" else make_pipeline(StandardScaler(), classifier)
