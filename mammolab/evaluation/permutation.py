"""The permutation test: a model's scores on shuffled labels. Taught in notebook 06."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..datasets.samples import Samples, check_shuffle, shuffle_labels
from ..parallel import parallel_map
from .cache import precompute
from .cohort import Cohort
from .display import Captioned, Summarised
from .metrics import check_metric, higher_is_better
from .protocols import cross_validate
from .result import Result
from .steps import check_model


@dataclass(eq=False, repr=False)
class PermutationTest(Summarised):
    """The outcome of :func:`permutation_test`.

    Attributes
    ----------
    pvalue : float
        The share of labellings, the true one included, that score as well as the true one.
    result : Result
        On the true labels.
    table : DataFrame
        The measures of each shuffle.
    metric : str
        The measure that is tested.
    """

    result: Result
    table: pd.DataFrame
    metric: str

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return self.result.caption

    @property
    def settings(self) -> dict[str, object]:
        """What it takes to repeat the run, beside the model."""
        own = {"shuffles": len(self.table), "metric": self.metric, "p_value": self.pvalue}
        return self.result.settings | own

    @property
    def pvalue(self) -> float:
        """The share of labellings, the true one included, that score as well as the true one."""
        true = higher_is_better(self.result.metrics[self.metric], self.metric)
        as_good = higher_is_better(self.table[self.metric], self.metric) >= true - 1e-9
        return float((as_good.sum() + 1) / (len(as_good) + 1))

    def summary(self) -> Captioned:
        """The true score beside the shuffled ones."""
        null = self.table[self.metric]
        figures = {
            "true labels": self.result.metrics[self.metric],
            "shuffled, mean": null.mean(),
            "shuffled, SD": null.std(),
            "p-value": self.pvalue,
        }
        caption = f"{self.caption}\n{len(null)} shuffles by patient"
        return Captioned(pd.DataFrame(figures, index=[self.metric]), caption)


def _shuffled_run(
    model: Pipeline, X: Any, cohort: Cohort, options: tuple[str, int, int], shuffle: int
) -> pd.Series:
    labels = shuffle_labels(cohort.labels, cohort.patients, shuffle)
    return cross_validate(model, X, replace(cohort, labels=labels), *options).metrics


def permutation_test(
    model: BaseEstimator,
    samples: Samples,
    n_permutations: int = 200,
    metric: str = "auc",
    protocol: str = "strict",
    random_state: int = 0,
    n_folds: int = 10,
    n_jobs: int = -1,
) -> PermutationTest:
    """Repeat the whole evaluation with the labels shuffled between patients.

    Labels move only between patients with as many windows, which keeps the class shares. It runs on
    joblib's current back end.

    Parameters
    ----------
    model : pipeline
        From images to classes. It is copied, and stays unfitted.
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    n_permutations : int
        The p-value cannot fall below 1 / (n_permutations + 1).
    metric : str
        One of the measures in ``Result.metrics``.
    protocol : "strict" or "published"
        As in :func:`evaluate`.
    random_state, n_folds, n_jobs : int
        As in :func:`evaluate`.

    Returns
    -------
    PermutationTest
        With a ``pvalue``, the true labels' ``result``, and a ``table`` of the shuffles.

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> len(permutation_test(ml.dost_model(), rois, 9, n_folds=2, n_jobs=1).table)
    9
    """
    if n_permutations < 1:
        raise ValueError(f"n_permutations must be at least 1, not {n_permutations}.")
    check_metric(metric)
    check_model(model)
    cohort = Cohort.of(samples)
    options = (protocol, n_folds, random_state)
    check_shuffle(cohort.labels, cohort.patients)
    rest, X = precompute(clone(model), samples.images, n_jobs)
    result = replace(cross_validate(rest, X, cohort, *options, n_jobs), model=clone(model))
    result.score(metric)
    shuffles = np.random.default_rng(random_state).integers(2**62, size=n_permutations).tolist()
    run = partial(_shuffled_run, rest, X, cohort, options)
    table = pd.DataFrame(parallel_map(run, shuffles, "Shuffles", n_jobs, distributed=True))
    return PermutationTest(result, table.reset_index(drop=True), metric)
