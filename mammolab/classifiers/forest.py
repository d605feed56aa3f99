"""AdaBoost over random forests (Algorithm 3 of Beura et al.). Taught in notebook 04."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from ..validation import query_data, training_data
from .forest_kernel import boost, weigh_votes

MAX_DEPTH = 10


class AdaBoostForest(ClassifierMixin, BaseEstimator):
    """AdaBoost whose weak learner is a forest of shallow trees.

    Each tree sees a bootstrap drawn with the boosting weights, and tries the square root of the
    number of features at each split. More than two classes follow the SAMME rule. As in
    scikit-learn's trees, features are rounded to single precision.

    Parameters
    ----------
    n_trees : int, default=20
        Trees in each forest.
    n_rounds : int, default=10
        The most forests to grow. Boosting stops at a forest that is perfect or no better than
        chance, and keeps that forest only if it is the first.
    max_depth : int, default=2
        The most splits from a tree's root to a leaf, from 1 to 10.
    random_state : int, RandomState or None, default=None
        Seeds the bootstraps and the choice of features. An integer gives the same fit each time.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels, sorted.
    n_rounds_ : int
        The rounds used.
    errors_, says_ : arrays of shape (n_rounds_,)
        Each forest's weighted error, and its weight in the final vote (the paper's c).

    Examples
    --------
    >>> X, y = np.arange(20.0).reshape(-1, 1), ["benign"] * 10 + ["malignant"] * 10
    >>> AdaBoostForest(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['benign', 'malignant']
    """

    def __init__(
        self, n_trees: int = 20, n_rounds: int = 10, max_depth: int = 2, random_state: Any = None
    ) -> None:
        self.n_trees = n_trees
        self.n_rounds = n_rounds
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the forests.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The training features, all finite.
        y : array of shape (n_samples,)
            Each sample's class.

        Returns
        -------
        AdaBoostForest
            This classifier, fitted.
        """
        for name in ("n_trees", "n_rounds", "max_depth"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
        if self.max_depth > MAX_DEPTH:
            raise ValueError(f"max_depth must be at most {MAX_DEPTH}: boosting wants weak trees.")
        features, labels = training_data(self, X, y)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        shape = int(self.n_rounds), int(self.n_trees), 2 ** (int(self.max_depth) + 1) - 1
        self.features_, self.thresholds_, self.leaves_, self.errors_, self.says_ = boost(
            np.ascontiguousarray(features, np.float32), labels, len(self.classes_), shape, int(seed)
        )
        self.n_rounds_ = len(self.says_)
        return self

    @property
    def notes_(self) -> dict[str, int]:
        """What a result should say of this fit."""
        return {"rounds_used": self.n_rounds_}

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the weighted vote. It ranks samples, but is not calibrated.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The features of the samples to score.

        Returns
        -------
        array of shape (n_samples, n_classes)
            Rows that sum to 1, with columns in the order of ``classes_``.
        """
        rows = np.ascontiguousarray(query_data(self, X), np.float32)
        trees = self.features_, self.thresholds_, self.leaves_
        return weigh_votes(rows, *trees, self.says_, len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest share of the vote.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The features of the samples to classify.

        Returns
        -------
        array of shape (n_samples,)
            One of ``classes_`` for each sample.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]
