"""Models side by side on the same folds. Taught in notebooks 11 and 12."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier

from ..datasets.samples import Samples
from ..progress import progress
from . import intervals, metrics
from .cache import precompute
from .cohort import Cohort, check_samples
from .display import Captioned, Summarised
from .protocols import check_options, cross_validate, evaluate
from .result import Result
from .rivals import column, direction, ranked_by, regression, shortcuts, with_scores, without_blanks
from .steps import check_model

REPEATS = 5


def mean_estimate(runs: Sequence[Result], metric: str, draws: np.ndarray) -> intervals.Estimate:
    """A measure's mean over repeats, from a row of bootstrap draws for each.

    Repeats steady the mean, but they use the same patients again. So it keeps the variance of one.
    """
    each = [run.estimate(metric, row) for run, row in zip(runs, draws)]
    value, variance = np.mean([estimate[:2] for estimate in each], axis=0)
    return each[0]._replace(value=value, variance=variance)


def resample_each(runs: Sequence[Result], metric: str) -> np.ndarray:
    """A row of bootstrap draws for each repeat, all of the same patients."""
    unique = {id(run): run for run in runs}
    draws = {key: run.resample([metric], runs[0].random_state)[:, 0] for key, run in unique.items()}
    return np.array([draws[id(run)] for run in runs])


@dataclass(eq=False, repr=False)
class Comparison(Summarised):
    """The outcome of :func:`compare`.

    Attributes
    ----------
    table : DataFrame
        For each model: its mean score and its paired difference from the first model, with their
        95% intervals, and the difference's ``p_value``.
    results : dict of Result
        For each name, the first repeat.
    runs : dict of lists of Result
        For each name, a result for each repeat.
    metric : str
        The measure that is compared.
    remarks : list of str
        Caveats shown with the table, such as how many rows were dropped.
    """

    runs: dict[Any, list[Result]]
    metric: str
    remarks: list[str]

    @property
    def results(self) -> dict[Any, Result]:
        """For each name, the first repeat, which is what :func:`evaluate` gives."""
        return {name: runs[0] for name, runs in self.runs.items()}

    @property
    def _reference(self) -> list[Result]:
        return next(iter(self.runs.values()))

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return self._reference[0].caption

    @property
    def settings(self) -> dict[str, object]:
        """What it takes to repeat the run, beside the models."""
        return self._reference[0].settings | {
            "repeats": len(self._reference),
            "metric": self.metric,
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each mean score and its paired difference from the first, with intervals and p-values."""
        draws = {name: resample_each(runs, self.metric) for name, runs in self.runs.items()}
        means = {name: mean_estimate(self.runs[name], self.metric, draws[name]) for name in draws}
        first, rows = next(iter(means)), []
        for name, mean in means.items():
            rows.append([mean.value, *intervals.interval(self.metric, mean), *[np.nan] * 4])
            if name != first:
                n_fits = max(self.runs[key][0].n_fits(self.metric) for key in (first, name))
                gaps = draws[name] - draws[first]
                variance = float(np.mean([intervals.variance(gap, n_fits) for gap in gaps]))
                rows[-1][3:] = intervals.difference(self.metric, mean, means[first], variance)
                same_scores = np.array_equal(self.runs[name][0].scores, self._reference[0].scores)
                if same_scores and mean.value == means[first].value:
                    rows[-1][3:] = 0, 0, 0, 1
        paired = ["difference", "difference_low", "difference_high", "p_value"]
        index = pd.Index(list(means), name="model", tupleize_cols=False)
        return pd.DataFrame(rows, index, [self.metric, "low", "high", *paired])

    def summary(self) -> Captioned:
        """The table under its caption."""
        repeats = [f"means of {len(self._reference)} repeats"] if len(self._reference) > 1 else []
        method = [*repeats, "95% intervals", f"differences are from {next(iter(self.runs))}"]
        caption = "\n".join([self.caption, "; ".join(method), *self.remarks])
        p = self.table["p_value"]
        return Captioned(
            self.table.assign(p_value=p.astype(object).mask(p < 1e-4, "< 0.0001")), caption
        )


def compare(
    models: Mapping[Any, BaseEstimator | str] | Sequence[BaseEstimator | str],
    samples: Samples,
    metric: str = "auc",
    baselines: bool = True,
    repeats: int | None = None,
    protocol: str = "strict",
    test: Samples | None = None,
    random_state: int = 0,
    n_folds: int = 10,
    pool: str | None = None,
    n_jobs: int = -1,
) -> Comparison:
    """Evaluate several models on the same folds, and pair each with the first.

    Parameters
    ----------
    models : dict by name, or list
        Each is a pipeline, or the name of a table column such as ``"birads"``. In a column, higher
        means worse, and rows where it is blank are dropped for all. It needs two classes and AUC.
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    metric : str
        One of the measures in ``Result.metrics``.
    baselines : bool
        Add the shortcuts that any claim must beat: the majority class, mean brightness, and lesion
        size where each row has a ``radius`` or ``diameter_px``. With two classes their AUC is that
        of the number itself. All else comes from a logistic regression on it.
    repeats : int, optional
        Runs to average, with the seeds ``random_state``, ``random_state + 1``, ... By default five,
        or one with ``test``.
    protocol : "strict" or "published"
        As in :func:`evaluate`.
    random_state, n_folds, n_jobs : int
        As in :func:`evaluate`.
    test : Samples, optional
        Fit on ``samples`` and score on these, which must be of other patients.
    pool : "breast", optional
        Average the views of each breast into one prediction.

    Returns
    -------
    Comparison
        With a ``table``, and the first repeat's ``results`` by name.

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> models = {"dost": ml.dost_model(), "size": "radius"}
    >>> compare(models, rois, baselines=False, repeats=1, n_folds=2).table.index.tolist()
    ['dost', 'size']
    """
    metrics.check_metric(metric)
    check_options(protocol, test, pool)
    check_samples(samples)
    if not isinstance(models, Mapping):
        models = {m if isinstance(m, str) else f"model {n}": m for n, m in enumerate(models, 1)}
    repeats = (REPEATS if test is None else 1) if repeats is None else repeats
    if not models or repeats < 1:
        raise ValueError("Give repeats of 1 or more, and models, as in {'ours': lesion_model()}.")
    seeds = range(random_state, random_state + repeats)
    remarks = list[str]()
    columns = {name: entry for name, entry in models.items() if isinstance(entry, str)}
    pipelines = {name: entry for name, entry in models.items() if name not in columns}
    for model in pipelines.values():
        check_model(model)
    if columns and (metric != "auc" or len(samples.classes) != 2):
        raise ValueError("A column can be compared only by metric='auc', and on two classes.")
    if columns and test is None:
        samples = without_blanks(samples, list(columns.values()), remarks)
    elif columns and test is not None:
        test = without_blanks(test, list(columns.values()), remarks)
    cohort = Cohort.of(samples)
    scored = samples if test is None else test

    def run(model: BaseEstimator) -> list[Result]:
        if test is not None:
            return [evaluate(model, samples, "strict", test, s, n_jobs=n_jobs) for s in seeds]
        rest, X = precompute(clone(model), samples.images, n_jobs)
        counted = progress(seeds, repeats, "Repeats")
        runs = [cross_validate(rest, X, cohort, protocol, n_folds, s, n_jobs) for s in counted]
        return [replace(each, model=clone(model)) for each in runs]

    def pooled(results: list[Result]) -> list[Result]:
        return [each.by_breast() if pool else each for each in results] * (repeats // len(results))

    runs = {name: run(model) for name, model in pipelines.items()}
    majority = next(iter(runs.values()))[0] if runs else run(DummyClassifier())[0]
    majority = majority.constant(np.bincount(cohort.truth))
    runs |= {name: [ranked_by(column(scored, key), majority)] for name, key in columns.items()}
    runs = {name: pooled(runs[name]) for name in models}
    if baselines:
        runs.setdefault("majority class", pooled([majority]))
        binary = len(cohort.classes) == 2
        on_train = shortcuts(samples)
        on_test = shortcuts(scored)
        for name in [name for name in on_train if name in on_test and name not in runs]:
            needed = seeds[:1] if test is not None or (binary and metric == "auc") else seeds
            fits = [regression(on_train[name], on_test[name], cohort, majority, s) for s in needed]
            runs[name] = pooled(fits)
            if binary:  # Refitted in each fold, a number that says nothing would rank below chance.
                numbers = direction(on_train[name], cohort) * on_test[name]
                own = pooled([ranked_by(numbers, majority)])[0].scores
                runs[name] = [with_scores(each, own) for each in runs[name]]
        if binary and metric == "auc" and test is None:
            remarks.append("each shortcut's direction is chosen on all rows, which favours it")
    for results in runs.values():
        results[0].score(metric)
    return Comparison(runs, metric, remarks)
