"""Models side by side on the same folds. Taught in notebooks 11 and 12."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..datasets.samples import Samples
from .display import Captioned
from .metrics import MEASURES, check_metric, interval
from .protocols import plan, prepare_each
from .result import Result


@dataclass(eq=False, repr=False)
class Comparison:
    """The ``results`` of :func:`compare`, by name."""

    results: dict[str, Result]
    metric: str

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        return next(iter(self.results.values())).caption

    @property
    def table(self) -> pd.DataFrame:
        """Each model's score, and its paired difference from the first, with 95% intervals."""
        column, reference = [MEASURES.index(self.metric)], next(iter(self.results.values()))
        rows = {}
        for name, result in self.results.items():
            score = result.metrics[self.metric]
            paired = [np.nan] * 3
            if result is not reference:  # One seed draws the same patients for every model.
                low, high = interval((result.resamples - reference.resamples)[:, column]).ravel()
                paired = [score - reference.metrics[self.metric], low, high]
            rows[name] = [score, *result.intervals.loc[self.metric], *paired]
        names = [self.metric, "low", "high", "difference", "difference_low", "difference_high"]
        return pd.DataFrame(rows.values(), pd.Index(rows, name="model"), names)

    def summary(self) -> Captioned:
        """The table under its caption."""
        first = next(iter(self.results))
        return Captioned(self.table, f"{self.caption}\n95% intervals; differences are from {first}")

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _shortcuts(samples: Samples, majority: str) -> dict[str, tuple[BaseEstimator, np.ndarray]]:
    """Models that need no texture, each with the single number that it sees."""
    regression = make_pipeline(StandardScaler(), LogisticRegression())
    shortcuts = {
        "majority class": (
            DummyClassifier(strategy="constant", constant=majority),
            np.zeros(len(samples)),
        ),
        "mean brightness": (regression, samples.images.mean(axis=(1, 2), dtype=float)),
    }
    sizes = samples.table.reindex(columns=["radius", "diameter_px"])
    sizes = sizes.apply(pd.to_numeric, errors="coerce")
    diameters = sizes["diameter_px"].fillna(2 * sizes["radius"]).to_numpy(float)
    if (diameters > 0).all():
        shortcuts["lesion size"] = regression, np.log(diameters)
    return shortcuts


def compare(
    models: Mapping[str, BaseEstimator] | Sequence[BaseEstimator],
    samples: Samples,
    metric: str = "auc",
    baselines: bool = True,
    **options: Any,
) -> Comparison:
    """Evaluate several models on the same folds, and pair each with the first.

    Parameters
    ----------
    models : dict of pipelines by name, or list of pipelines
    samples : Samples
    metric : str
        One of the measures in ``Result.metrics``.
    baselines : bool
        Add the shortcuts that any claim must beat: the majority class, and a logistic regression
        on mean brightness, and on lesion size where each row has a ``radius`` or ``diameter_px``.
    **options
        Passed to :func:`evaluate`.
    """
    check_metric(metric)
    if not isinstance(models, Mapping):
        models = {f"model {number}": model for number, model in enumerate(models, start=1)}
    if not models:
        raise ValueError("Give at least one model, as in {'ours': lesion_model()}.")
    everything, run = plan(samples, **options)
    trials = dict(
        zip(models, prepare_each(list(models.values()), everything, options.get("n_jobs", -1)))
    )
    if baselines:
        first = next(iter(trials.values()))
        majority = max(samples.classes, key=samples.labels.tolist().count)
        for name, (model, numbers) in _shortcuts(everything, majority).items():
            trials.setdefault(name, replace(first, steps=[model], X=numbers[:, None], model=model))
    return Comparison({name: run(trial) for name, trial in trials.items()}, metric)
