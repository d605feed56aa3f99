"""Grid search, with nested cross-validation of the best setting. Taught in notebook 13."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from ..datasets.samples import Samples, digest
from .cache import precompute
from .checkpoints import Checkpoints
from .cohort import Cohort
from .comparison import mean_estimate, resample_each
from .display import Captioned, Summarised
from .intervals import interval
from .loop import take
from .metrics import MEASURES, check_metric, higher_is_better
from .protocols import cross_validate
from .result import BY_ROW, Result
from .settings import configured
from .steps import check_model

INNER_FOLDS = 5


@dataclass(eq=False, repr=False, kw_only=True)
class Sweep(Summarised):
    """The outcome of :func:`sweep`.

    Attributes
    ----------
    table, means : DataFrame
        All measures: for each setting and repeat, and for each setting over the repeats.
    best_params : dict
        The setting with the best mean ``metric``.
    best_model : pipeline
        The model at that setting, unfitted.
    best : Series
        That setting and its measures, which are optimistic.
    nested : Series
        The measures of nested cross-validation: the ones to report.
    nested_interval : (float, float)
        The 95% interval of the nested estimate of ``metric``.
    results : list of Result
        One for each row of ``table``.
    nested_results : list of Result
        For each repeat, the predictions of the setting that each fold's training patients chose.
    metric : str
        The measure by which the best setting is picked.
    """

    table: pd.DataFrame
    results: list[Result]
    nested_results: list[Result]
    model: Pipeline
    parameters: list[str]
    candidates: list[dict[str, Any]]
    metric: str

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return self.results[0].caption

    @property
    def settings(self) -> dict[str, object]:
        """What it takes to repeat the run, beside the model, and the figure to report."""
        own: dict[str, object] = {"repeats": len(self.table) // len(self.candidates)}
        own["metric"] = self.metric
        if self.nested_results:
            figures = self.nested[self.metric], *self.nested_interval
            own |= dict(zip(["nested_estimate", "nested_low", "nested_high"], figures))
        return self.results[0].settings | own

    @property
    def means(self) -> pd.DataFrame:
        """The measures of each setting, averaged over the repeats."""
        numbers = self.table.drop(columns=[*self.parameters, "repeat", "dataset", "protocol"])
        means = numbers.groupby(numbers.index % len(self.candidates)).mean(skipna=False)
        return self.table[self.parameters].join(means, how="inner").set_index(self.parameters)

    @property
    def _best_index(self) -> int:
        return int(higher_is_better(self.means[self.metric], self.metric).argmax())

    @property
    def best_params(self) -> dict[str, Any]:
        """The best setting, with its values as the grid gave them."""
        return dict(self.candidates[self._best_index])

    @property
    def best_model(self) -> Pipeline:
        """The model at the best setting, unfitted."""
        return clone(self.results[self._best_index].model)

    @property
    def best(self) -> pd.Series:
        """The best setting and its measures. They are optimistic: report ``nested``."""
        setting = {name: self.best_params.get(name) for name in self.parameters}
        figures = self.means.iloc[self._best_index].to_dict()
        return pd.Series(setting | figures, dtype=object, name=self.caption)

    @property
    def nested(self) -> pd.Series:
        """The measures of "pick the best on the training patients, then test"."""
        runs = pd.DataFrame([result.metrics for result in self._nested_runs])
        return runs.mean(skipna=False).rename(self.caption)

    @property
    def nested_interval(self) -> tuple[float, float]:
        """The 95% interval of the nested estimate of ``metric``."""
        draws = resample_each(self._nested_runs, self.metric)
        low, high = interval(self.metric, mean_estimate(self._nested_runs, self.metric, draws))
        return float(low), float(high)

    @property
    def _nested_runs(self) -> list[Result]:
        if not self.nested_results:
            raise ValueError("This sweep has no nested estimate. Run it with nested=True.")
        return self.nested_results

    def summary(self) -> Captioned:
        """The mean measures of each setting, under the best and the nested figure."""
        verdict = f"{self.metric}: best setting (optimistic) {self.best[self.metric]:.3f}"
        if self.nested_results:
            verdict += f", nested estimate {self.nested[self.metric]:.3f}"
            verdict += " (95%: {:.2f} to {:.2f})".format(*self.nested_interval)
        shown = list(dict.fromkeys([self.metric, *MEASURES[:3]]))
        return Captioned(self.means[shown], f"{self.caption}\n{verdict}")


def _run_cell(
    cohort: Cohort, protocol: str, n_folds: int, metric: str | None, job: tuple[Pipeline, Any, int]
) -> tuple[dict[str, Any], list[float]]:
    """A setting's cross-validation, and its score within the training patients of each fold."""
    model, X, seed = job
    result = cross_validate(model, X, cohort, protocol, n_folds, seed)
    inner_scores = []
    for fold in range(1, n_folds + 1) if metric else ():
        train = cohort.take(rows := np.flatnonzero(result.fold != fold))
        inner_folds = min(INNER_FOLDS, len(np.unique(train.patients)))
        inner = cross_validate(model, take(X, rows), train, protocol, inner_folds, seed)
        inner_scores.append(inner.score(str(metric)))
    # A checkpoint holds nothing of the user's table.
    kept = {field.name: getattr(result, field.name) for field in fields(result)}
    return kept | {"cohort": None}, inner_scores


def _same_predictions(
    first: tuple[dict[str, Any], list[float]], second: tuple[dict[str, Any], Any]
) -> bool:
    return all(np.array_equal(first[0][name], second[0][name]) for name in ("scores", "predicted"))


def _nested(results: list[Result], inner_scores: np.ndarray, metric: str) -> Result:
    first = results[0]
    winners = higher_is_better(inner_scores, metric).argmax(axis=0)
    chosen = [results[winner] for winner in winners]
    arrays: dict[str, Any] = dict.fromkeys(BY_ROW)
    for name in BY_ROW:
        if all(getattr(result, name) is not None for result in chosen):
            by_fold = np.array([getattr(result, name) for result in chosen])
            arrays[name] = by_fold[first.fold - 1, np.arange(len(first.fold))]
    fits = [chosen[fold].fits[fold] | {"setting": int(n)} for fold, n in enumerate(winners)]
    return replace(first, design=f"{first.design}, nested", fits=fits, model=None, **arrays)


def _table_value(value: Any) -> Any:
    return value if np.isscalar(value) else repr(value)


def sweep(
    model: Pipeline,
    samples: Samples,
    grid: Mapping[str, Sequence[Any]],
    repeats: int = 1,
    metric: str = "auc",
    nested: bool = True,
    protocol: str = "strict",
    random_state: int = 0,
    n_folds: int = 10,
    n_jobs: int = -1,
) -> Sweep:
    """Evaluate every combination of settings on the same folds.

    Called again after an interruption, it goes on from where it stopped, or starts again and says
    so if the code may have changed. It runs on joblib's current back end, so
    ``with joblib.parallel_config("dask")`` sends it to a cluster.

    Parameters
    ----------
    model : pipeline
        From images to classes. It is copied, and stays unfitted.
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    grid : dict of lists
        Values for ``"features"``, ``"classifier"``, or any parameter, such as ``"alpha"`` and
        ``"n_trees"``. A parameter that a step lacks is left blank in that step's rows.
    repeats : int
        Runs of each setting, with the seeds ``random_state``, ``random_state + 1``, ...
    metric : str
        The measure by which the best setting is picked.
    nested : bool
        Also pick the best setting inside each training fold, by five inner folds, and test that
        choice. It takes about six times as long, and needs the strict protocol.
    protocol : "strict" or "published"
        As in :func:`evaluate`.
    random_state, n_folds, n_jobs : int
        As in :func:`evaluate`.

    Returns
    -------
    Sweep
        With a ``table``, ``best_params``, ``best_model`` and the ``nested`` estimate.

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(20, size=128).rois(32)
    >>> list(sweep(ml.dost_model(), rois, {"n_trees": [2, 5]}, n_folds=3).best_params)
    ['n_trees']
    """
    check_metric(metric)
    check_model(model)
    lists = [isinstance(v, Sized) and not isinstance(v, str) and len(v) for v in grid.values()]
    if repeats < 1 or not grid or not all(lists):
        raise ValueError("Give repeats of 1 or more, and a grid of lists, as in {'alpha': [0.01]}.")
    cells = {}
    for places in product(*(range(len(values)) for values in grid.values())):
        settings = {key: list(grid[key])[place] for key, place in zip(grid, places)}
        for step in filter(lambda value: hasattr(value, "predict"), settings.values()):
            check_model(step)
        pipeline, applied = configured(model, settings)
        cell = tuple(place if key in applied else None for key, place in zip(grid, places))
        cells[cell] = {key: settings[key] for key in grid if key in applied}, pipeline
    candidates, pipelines = map(list, zip(*cells.values()))
    if unused := ", ".join(sorted(set(grid).difference(*candidates))):
        raise ValueError(f"No step of the model has a parameter called {unused}.")

    cohort = Cohort.of(samples)
    picked_by = metric if nested and protocol == "strict" else None
    prepared = [precompute(clone(pipeline), samples.images, n_jobs) for pipeline in pipelines]
    seeds = range(random_state, random_state + repeats)
    jobs = [(rest, X, seed) for seed in seeds for rest, X in prepared]
    values = np.asarray(samples.images)
    names = list(getattr(samples.images, "columns", []))
    data = digest(values), values.shape, names, cohort.by_image, cohort.classes
    people = cohort.labels.tolist(), cohort.patients.tolist()
    facts = repr([data, people, protocol, n_folds, picked_by, seeds, get_config()])
    run = partial(_run_cell, cohort, protocol, n_folds, picked_by)
    kept, inner_scores = zip(
        *Checkpoints(pipelines, facts).run(run, jobs, _same_predictions, n_jobs)
    )
    results = [
        Result(**each | {"cohort": cohort, "model": pipeline})
        for each, pipeline in zip(kept, pipelines * repeats)
    ]
    for result in results:
        result.score(metric)

    table = pd.DataFrame(
        {key: _table_value(candidate[key]) if key in candidate else None for key in grid}
        | {"repeat": result.random_state - random_state, **result.metrics}
        | {"features_kept": np.mean([fit.get("features_kept", np.nan) for fit in result.fits])}
        | {"dataset": result.dataset, "protocol": protocol}
        for candidate, result in zip(candidates * repeats, results)
    )
    each_repeat = gen_batches(len(jobs), len(candidates)) if picked_by else ()
    return Sweep(
        table=table,
        results=results,
        nested_results=[
            _nested(results[r], np.array(inner_scores[r]), metric) for r in each_repeat
        ],
        model=clone(model),
        parameters=list(grid),
        candidates=candidates,
        metric=metric,
    )
