"""What a model scores on labels that mean nothing. Taught in notebook 06."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..datasets.samples import Samples, shuffle_labels
from .display import Captioned
from .jobs import run_jobs
from .metrics import check_metric, merit
from .protocols import Trial, prepare_each
from .result import Result


@dataclass(eq=False, repr=False)
class PermutationTest:
    """The ``result`` on the true labels, and in ``table`` the measures of each shuffle."""

    result: Result
    table: pd.DataFrame
    metric: str

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return self.result.caption

    @property
    def pvalue(self) -> float:
        """The share of labellings, the true one included, that score as well as the true one."""
        as_good = merit(self.table, self.metric) >= merit(self.result.metrics, self.metric)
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

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _shuffled_run(trial: Trial, shuffle: int, protocol: str, n_folds: int, seed: int) -> pd.Series:
    labels = shuffle_labels(trial.labels, trial.patients, shuffle)
    return replace(trial, labels=labels).cross_validate(protocol, n_folds, seed).metrics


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

    The parameters are those of :func:`evaluate`. It runs on joblib's current back end.
    """
    if n_permutations < 1:
        raise ValueError(f"n_permutations must be at least 1, not {n_permutations}.")
    check_metric(metric)
    (trial,) = prepare_each([model], samples, n_jobs)
    result = trial.cross_validate(protocol, n_folds, random_state, n_jobs)
    shuffles = np.random.default_rng(random_state).integers(2**62, size=n_permutations)
    jobs = [(trial, shuffle, protocol, n_folds, random_state) for shuffle in shuffles]
    table = pd.DataFrame(run_jobs(_shuffled_run, jobs, "Shuffles", n_jobs))
    return PermutationTest(result, table.reset_index(drop=True), metric)
