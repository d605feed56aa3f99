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
from .evaluation.comparison import Comparison
from .evaluation.display import Captioned
from .evaluation.permutation import PermutationTest
from .evaluation.result import Result
from .evaluation.sweeps import Sweep
from .files import PathLike, staged
from .plots.style import dress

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


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if is_formula else cell


def _runs(outcome: Outcome) -> dict[str, Result]:
    if isinstance(outcome, Comparison):
        return outcome.results
    if isinstance(outcome, Sweep):
        return {"first setting": outcome.results[0]}
    return {"model": outcome if isinstance(outcome, Result) else outcome.result}


def export_csv(outcome: Outcome | pd.DataFrame, path: PathLike) -> None:
    """Write a result's predictions, another outcome's table, or any DataFrame."""
    if isinstance(outcome, pd.DataFrame):
        table = outcome
    else:
        run = next(iter(_runs(outcome).values()))
        table = outcome.predictions if isinstance(outcome, Result) else outcome.table
        table = table.assign(dataset=run.dataset, protocol=run.protocol)
    numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    table = table.reset_index(drop=numbered).map(_as_text).rename(columns=_as_text)
    with staged(path) as draft:
        table.to_csv(draft, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig")


def _picture(plot: Callable[..., Any], outcome: Outcome) -> str:
    figure, picture = (
        Figure((9 if plot is plots.heat_map else 4.8, 4), layout="constrained"),
        io.BytesIO(),
    )
    dress(ax := figure.add_subplot())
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
    """Write one self-contained page: figures, measures, parameters, seed and versions."""
    figures: dict[type, list[Callable[..., Any]]] = {
        Result: [plots.roc, plots.confusion, plots.measures],
        Comparison: [lambda each, ax: plots.roc(each.results, ax), plots.differences],
        Sweep: [plots.heat_map],
        PermutationTest: [plots.null],
    }
    runs = _runs(outcome)
    run = next(iter(runs.values()))
    facts = {"data set": run.dataset, "protocol": f"{run.protocol}, {run.design}"}
    facts |= {"seed": str(run.random_state), "predictions": str(len(run.truth))}
    facts |= {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    listings = {f"Parameters: {name}": _parameters(each.model) for name, each in runs.items()}
    parts = [outcome._repr_html_(), *(_picture(plot, outcome) for plot in figures[type(outcome)])]
    for caption, listing in ({"Run": facts} | listings).items():
        parts.append(Captioned(pd.Series(listing).to_frame("value"), caption)._repr_html_())
    with staged(path) as draft:
        draft.write_text(PAGE.format(title=escape(title), body="\n".join(parts)), encoding="utf-8")
