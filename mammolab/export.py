"""Results as CSV files and HTML reports. Taught in notebook 13."""

import base64
import csv
import io
import platform
from collections.abc import Callable
from html import escape
from importlib.metadata import version
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator

from . import plots
from .evaluation.cohort import Cohort
from .evaluation.comparison import Comparison
from .evaluation.display import Captioned
from .evaluation.permutation import PermutationTest
from .evaluation.result import Result
from .evaluation.steps import steps_of
from .evaluation.sweeps import Sweep
from .files import PathLike, staged
from .plots.style import apply_style

Outcome = Result | Comparison | Sweep | PermutationTest
LIBRARIES = ["mammolab", "numpy", "scipy", "scikit-learn", "numba", "PyWavelets", "ducc0", "pandas"]
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title><style>
body {{ font: 15px sans-serif; max-width: 62em; margin: 2em auto; }} img {{ max-width: 100%; }}
td, th {{ padding: 0.2em 0.7em; text-align: left; }} tr:nth-child(even) {{ background: #f4f4f4; }}
</style></head><body><h1>{title}</h1>
{body}
<p>Made with mammolab, which is for teaching and research. It is not a medical device.</p>
</body></html>
"""


def _escape_formula(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if is_formula else cell


def _models(outcome: Outcome) -> dict[Any, BaseEstimator]:
    """The pipelines by name. Columns and shortcuts have none."""
    if isinstance(outcome, Comparison):
        return {name: run.model for name, run in outcome.results.items() if run.model is not None}
    model = outcome.result.model if isinstance(outcome, PermutationTest) else outcome.model
    return {} if model is None else {"model": model}


def _cohort(outcome: Outcome) -> Cohort:
    if isinstance(outcome, Comparison):
        return next(iter(outcome.results.values())).cohort
    if isinstance(outcome, Sweep):
        return outcome.results[0].cohort
    return (outcome if isinstance(outcome, Result) else outcome.result).cohort


def _pipeline_repr(model: BaseEstimator) -> str:
    """A model's steps and their settings, on one line."""
    steps = [step.__repr__(N_CHAR_MAX=10**6) for step in steps_of(model)]
    return " ".join(", ".join(steps).split())


def export_csv(outcome: Outcome | pd.DataFrame, path: PathLike) -> None:
    """Write a result's predictions, another outcome's table, or any DataFrame.

    Parameters
    ----------
    outcome : Result, Comparison, Sweep, PermutationTest or DataFrame
        Each row of an outcome also says all that it takes to repeat the run.
    path : file
        If it is there already, it keeps its permissions and links.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> with TemporaryDirectory() as folder:
    ...     export_csv(result, f"{folder}/predictions.csv")
    """
    if isinstance(outcome, pd.DataFrame):
        table = outcome
    else:
        table = outcome.predictions if isinstance(outcome, Result) else outcome.table
        pipelines = {name: _pipeline_repr(model) for name, model in _models(outcome).items()}
        names = table.index if isinstance(outcome, Comparison) else ["model"] * len(table)
        about = outcome.settings | {"pipeline": [pipelines.get(name) for name in names]}
        about["mammolab"] = version("mammolab")
        taken = outcome.parameters if isinstance(outcome, Sweep) else []
        table = table.assign(**{f"sweep_{k}" if k in taken else k: v for k, v in about.items()})
    numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    table = table.reset_index(drop=numbered).map(_escape_formula).rename(columns=_escape_formula)
    with staged(path) as draft:
        table.to_csv(draft, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig")


def _picture(plot: Callable[..., Any], outcome: Outcome) -> str:
    figure = Figure((9 if plot is plots.heat_map else 4.8, 4), layout="constrained")
    picture = io.BytesIO()
    apply_style(ax := figure.add_subplot())
    plot(outcome, ax=ax)
    figure.savefig(picture, format="png", metadata={"Software": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{plot.__name__}" src="data:image/png;base64,{encoded}">'


def _parameters(model: BaseEstimator) -> dict[str, str]:
    settings = {"": model} | model.get_params()
    return {
        name or "type": type(value).__name__ if isinstance(value, BaseEstimator) else repr(value)
        for name, value in settings.items()
        if not name.endswith(("steps", "memory", "verbose", "transform_input"))
    }


def export_html(outcome: Outcome, path: PathLike, title: str = "mammolab report") -> None:
    """Write one self-contained page: cohort, measures, figures, settings and versions.

    Parameters
    ----------
    outcome : Result, Comparison, Sweep or PermutationTest
        What to report.
    path : file
        If it is there already, it keeps its permissions and links.
    title : str
        The page's heading.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> test = ml.permutation_test(ml.dost_model("nmc"), rois, 3, n_folds=2, n_jobs=1)
    >>> with TemporaryDirectory() as folder:
    ...     export_html(test, f"{folder}/report.html", title="Our study")
    """
    figures: list[Callable[..., Any]] = {
        Result: [plots.roc, plots.confusion, plots.measures],
        Comparison: [plots.roc, plots.differences],
        Sweep: [plots.heat_map],
        PermutationTest: [plots.null],
    }[type(outcome)]  # type: ignore[assignment]
    cohort, listings = _cohort(outcome), {}
    if isinstance(outcome, Result) and outcome.predicted is None:
        figures = [plots.roc]
    if isinstance(outcome, Result) and outcome.probabilities is not None:
        figures += [plots.calibration, plots.decision_curve]
        listings["Calibration"] = outcome.calibration.round(3).to_dict()
    facts = {"data set" if k == "dataset" else k: str(v) for k, v in outcome.settings.items()}
    facts |= {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    listings["Run"] = facts
    listings |= {f"Parameters: {name}": _parameters(m) for name, m in _models(outcome).items()}
    parts = [Captioned(cohort.counts(), f"Cohort: {cohort.name}")._repr_html_()]
    parts += [outcome._repr_html_(), *(_picture(plot, outcome) for plot in figures)]
    for caption, listing in listings.items():
        parts.append(Captioned(pd.Series(listing).to_frame("value"), caption)._repr_html_())
    with staged(path) as draft:
        draft.write_text(PAGE.format(title=escape(title), body="\n".join(parts)), encoding="utf-8")
