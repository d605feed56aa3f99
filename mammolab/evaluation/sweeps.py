"""Grids of settings, and what picking the best of them is really worth. Taught in notebook 13."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from ..datasets.samples import Samples, digest
from .display import Captioned
from .fitting import Answers
from .folds import assign_folds, splits_of
from .jobs import checkpoint_folder, run_jobs
from .metrics import MEASURES, check_metric, merit
from .protocols import Trial, prepare_each
from .result import Result
from .settings import configured

INNER_FOLDS = 5


@dataclass(eq=False, repr=False)
class Sweep:
    """The outcome of :func:`sweep`.

    Attributes
    ----------
    table : DataFrame
        A row for each setting and repeat, with all measures.
    results : list of Result
        One for each row of ``table``.
    nested_results : list of Result
        For each repeat, the predictions of the setting that each fold's training patients chose.
    """

    table: pd.DataFrame
    results: list[Result]
    nested_results: list[Result]
    parameters: list[str]
    metric: str

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return self.results[0].caption

    @property
    def means(self) -> pd.DataFrame:
        """The measures of each setting, averaged over the repeats."""
        numbers = self.table.drop(columns=["repeat", "dataset", "protocol"])
        return numbers.groupby(self.parameters, sort=False, dropna=False).mean()

    @property
    def best(self) -> pd.Series:
        """The best setting and its measures. They are optimistic: report ``nested``."""
        means = self.means.reset_index()
        return means.iloc[merit(means, self.metric).argmax()].rename(self.caption)

    @property
    def nested(self) -> pd.Series:
        """The measures of "pick the best on the training patients, then test"."""
        if not self.nested_results:
            raise ValueError("This sweep has no nested estimate. Run it with nested=True.")
        return pd.DataFrame([r.metrics for r in self.nested_results]).mean().rename(self.caption)

    def summary(self) -> Captioned:
        """The mean measures of each setting, under the best and the nested figure."""
        verdict = f"{self.metric}: best setting (optimistic) {self.best[self.metric]:.3f}"
        if self.nested_results:
            verdict += f", nested estimate {self.nested[self.metric]:.3f}"
        shown = list(dict.fromkeys([self.metric, *MEASURES[:3]]))
        return Captioned(self.means[shown], f"{self.caption}\n{verdict}")

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _run_cell(
    trial: Trial, protocol: str, n_folds: int, seed: int, metric: str | None
) -> tuple[Result, list[float]]:
    """A setting's cross-validation, and its merit within the training patients of each fold."""
    result, merits = trial.cross_validate(protocol, n_folds, seed), []
    for fold in range(1, n_folds + 1) if metric else ():
        rows = np.flatnonzero(result.fold != fold)
        labels, patients = trial.labels[rows], trial.patients[rows]
        inner = assign_folds(labels, patients, min(INNER_FOLDS, len(set(patients))), seed)
        splits = [(rows[train], rows[test]) for train, test in splits_of(inner, labels)]
        merits.append(merit(trial.run(splits, protocol, "", seed, None).metrics, str(metric)))
    # A checkpoint holds no users' table, and no model, which plain pickle may not manage.
    return replace(result, table=pd.DataFrame(), model=None), merits


def _nested(results: list[Result], merits: np.ndarray) -> Result:
    first, winners = results[0], np.nan_to_num(merits, nan=-np.inf).argmax(axis=0)
    winner_of_row, rows = winners[first.fold - 1], np.arange(len(first.fold))
    answers = {
        name: np.array([getattr(result, name) for result in results])[winner_of_row, rows]
        for name in Answers._fields[:3]
    }
    fits = [results[winner].fits[fold] | {"setting": winner} for fold, winner in enumerate(winners)]
    return replace(first, design=f"{first.design}, nested", fits=fits, **answers)


def _shown(value: Any) -> Any:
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

    Called again after an interruption, it goes on from where it stopped. It runs on joblib's
    current back end, so ``with joblib.parallel_config("dask")`` sends it to a cluster.

    Parameters
    ----------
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

    The other parameters are those of :func:`evaluate`.
    """
    check_metric(metric)
    lists = [isinstance(v, Sized) and not isinstance(v, str) and len(v) for v in grid.values()]
    if repeats < 1 or not grid or not all(lists):
        raise ValueError("Give repeats of 1 or more, and a grid of lists, as in {'alpha': [0.01]}.")
    cells, used = {}, set()
    for places in product(*(range(len(values)) for values in grid.values())):
        settings = {key: list(grid[key])[place] for key, place in zip(grid, places)}
        pipeline, applied = configured(model, settings)
        row = {key: _shown(value) if key in applied else None for key, value in settings.items()}
        cells[tuple(p if key in applied else None for key, p in zip(grid, places))] = row, pipeline
        used |= applied
    if unused := set(grid) - used:
        raise ValueError(
            f"No step of the model has a parameter called {', '.join(sorted(unused))}."
        )
    rows, pipelines = zip(*cells.values())
    trials = prepare_each(pipelines, samples, n_jobs)
    picked_by = metric if nested and protocol == "strict" else None
    seeds = range(random_state, random_state + repeats)
    jobs = [(trial, protocol, n_folds, seed, picked_by) for seed in seeds for trial in trials]
    data = digest(samples.images), samples.images.shape, samples.name, samples.by_image
    people = samples.labels.tolist(), trials[0].patients.tolist()
    folder = checkpoint_folder(pipelines, data, people, [job[1:] for job in jobs])
    bare, merits = zip(*run_jobs(_run_cell, jobs, "Sweep", n_jobs, folder))
    results = [replace(r, table=job[0].table, model=job[0].model) for r, job in zip(bare, jobs)]

    table = pd.DataFrame(
        row
        | {"repeat": result.random_state - random_state, **result.metrics}
        | {"features_kept": np.mean([fit.get("features_kept", np.nan) for fit in result.fits])}
        | {"dataset": result.dataset, "protocol": protocol}
        for row, result in zip(rows * repeats, results)
    )
    each_repeat = gen_batches(len(jobs), len(trials)) if picked_by else ()
    nested_results = [_nested(results[part], np.array(merits[part])) for part in each_repeat]
    return Sweep(table, results, nested_results, list(grid), metric)
