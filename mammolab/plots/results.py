"""Figures of results. Each names its data set and protocol, unless you give a ``title``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from ..evaluation.comparison import Comparison
from ..evaluation.metrics import SHOWN, check_metric
from ..evaluation.permutation import PermutationTest
from ..evaluation.result import Result
from ..evaluation.sweeps import Sweep
from .style import SERIES_COLOURS, class_colours, escape_math, titled

Results = Result | Comparison | Mapping[Any, Result]
NAMES = {name: name.upper() for name in ("auc", "tpr", "fpr", "mcc", "rrse", "ppv", "npv")}
NAMES |= {"f_measure": "F-measure", "balanced_accuracy": "balanced accuracy", "brier": "Brier"}


def _named(results: Results, ax: Axes | None, title: str | None) -> tuple[dict[str, Result], Axes]:
    results = results.results if isinstance(results, Comparison) else results
    named = {"": results} if isinstance(results, Result) else {str(k): results[k] for k in results}
    captions = "\n".join(dict.fromkeys(result.caption for result in named.values()))
    return named, titled(ax, captions if title is None else title)


def _diagonal(ax: Axes, across: str, up: str) -> Axes:
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def roc(results: Results, ax: Axes | None = None, title: str | None = None) -> Axes:
    """ROC curves of one result or of several by name. More classes give a curve for each.

    A curve takes one threshold for all folds. The AUC beside it is the result's, which compares
    scores within folds, so it can differ a little from the area that is drawn.

    Parameters
    ----------
    results : Result, Comparison or dict of Result
        One result, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = roc(result)
    """
    named, ax = _named(results, ax, title)
    for number, (name, result) in enumerate(named.items()):
        binary = len(result.classes) == 2
        style = "-" if binary and number < 6 else ["-", "--", ":", "-."][number % 4]
        for c in [1] if binary else range(len(result.classes)):
            if np.isnan(auc := result.class_auc(c)):
                ax.plot([], [], " ", label=escape_math(f"no curve for {result.classes[c]}"))
                continue
            x, y, _ = roc_curve(result.truth == c, result.scores[:, c])
            words = [name, "" if binary else result.classes[c], f"AUC {auc:.2f}"]
            colour = (
                SERIES_COLOURS[number % 6]
                if binary
                else class_colours(result.classes)[result.classes[c]]
            )
            label = escape_math(", ".join(filter(None, words))) if binary or number == 0 else None
            ax.plot(x, y, style, color=colour, label=label)
    ax.legend(loc="lower right", fontsize=8.5, frameon=False)
    return _diagonal(
        ax, "1 − specificity (false positive rate)", "sensitivity (true positive rate)"
    )


def _cells(ax: Axes, table: pd.DataFrame, form: str, low: float, high: float) -> None:
    ax.imshow(table, cmap="Purples", vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    for (row, column), value in np.ndenumerate(table):
        if not np.isnan(value):
            colour = "white" if value > low + 0.6 * (high - low) else "black"
            ax.text(column, row, format(value, form), ha="center", va="center", color=colour)
    for axis, labels in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        axis.set_ticks(range(len(labels)), [escape_math(label) for label in labels])
        axis.set_label_text(escape_math(labels.name or ""))


def confusion(result: Result, ax: Axes | None = None, title: str | None = None) -> Axes:
    """The confusion matrix.

    Parameters
    ----------
    result : Result
        From :func:`mammolab.evaluate` or :func:`mammolab.validate`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = confusion(result)
    """
    _, ax = _named(result, ax, title)
    counts = result.confusion.rename_axis(index="true label")
    _cells(ax, counts, "d", 0, counts.sum(axis=1).max())
    return ax


def measures(result: Result, ax: Axes | None = None, title: str | None = None) -> Axes:
    """Each measure with its 95% interval, and a grey tick for the majority class.

    Parameters
    ----------
    result : Result
        From :func:`mammolab.evaluate` or :func:`mammolab.validate`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = measures(result)
    """
    _, ax = _named(result, ax, title)
    names = [name for name in SHOWN if name != "balanced_accuracy" or len(result.classes) == 2]
    rows, values = np.arange(len(names)), result.metrics[names]
    ax.plot(result.baseline[names].to_numpy(), rows, "|", color="grey", markersize=12)
    ax.hlines(rows, *result.intervals.loc[names].to_numpy().T, color=SERIES_COLOURS[1], linewidth=3)
    ax.plot(values.to_numpy(), rows, "o", color="black", markersize=5)
    for row, value in enumerate(values):
        ax.text(1.6, row, "–" if np.isnan(value) else f"{value:.2f}", ha="right", va="center")
    ax.set_yticks(rows, [NAMES.get(name, name) for name in names])
    ax.set(xlim=(-0.4, 1.6), ylim=(len(rows) - 0.4, -0.6), xticks=[0, 0.5, 1])
    ax.set_xlabel("bar: 95%; tick: majority")
    return ax


def folds(
    results: Results, metric: str = "accuracy", ax: Axes | None = None, title: str | None = None
) -> Axes:
    """One measure, fold by fold.

    Parameters
    ----------
    results : Result, Comparison or dict of Result
        One result, or several by name.
    metric : str
        One of the measures in ``Result.metrics``.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = folds(result, "auc")
    """
    check_metric(metric)
    named, ax = _named(results, ax, title)
    for marker, (name, result) in zip("osD^vP" * len(named), named.items()):
        numbers = np.unique(result.fold)
        values = [result.take(np.flatnonzero(result.fold == n)).score(metric) for n in numbers]
        ax.plot(numbers, values, marker=marker, markersize=4, label=escape_math(name))
    ax.axhline(result.baseline[metric], color="grey", linestyle=":", label="majority class")
    ax.set(xlabel="fold", ylabel=NAMES.get(metric, metric), xticks=numbers)
    ax.set_ylim(min(0, ax.get_ylim()[0]), max(1.02, ax.get_ylim()[1]))
    ax.legend(fontsize=8, ncols=3, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return ax


def calibration(results: Results, ax: Axes | None = None, title: str | None = None) -> Axes:
    """How often the worst class occurs, against the probability given to it, in five bins.

    Parameters
    ----------
    results : Result, Comparison or dict of Result
        One result, or several by name. They must have probabilities.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = calibration(result)
    """
    named, ax = _named(results, ax, title)
    for name, result in named.items():
        worst, probabilities = result.risks()
        observed, predicted = calibration_curve(
            worst, probabilities.clip(0, 1), pos_label=True, strategy="quantile"
        )
        ax.plot(predicted, observed, "o-", label=escape_math(name) or "model")
    ax.legend(fontsize=8.5, frameon=False)
    return _diagonal(
        ax, "predicted probability", escape_math(f"share that is {result.classes[-1]}")
    )


def decision_curve(results: Results, ax: Axes | None = None, title: str | None = None) -> Axes:
    """The net benefit of acting on a prediction, at each threshold probability.

    Parameters
    ----------
    results : Result, Comparison or dict of Result
        One result, or several by name. They must have probabilities.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> ax = decision_curve(result)
    """
    named, ax = _named(results, ax, title)
    for name, result in named.items():
        ax.plot((curves := result.net_benefit())["model"], label=escape_math(name) or "model")
    ax.plot(curves["all"], "--", color="grey", label="act on all")
    ax.axhline(0, color="grey", linestyle=":", label="act on none")
    top = max(result.prevalence, 0.01)
    ax.set(xlabel="risk at which one would act", ylabel="net benefit", xlim=(0, 1))
    ax.set_ylim(-0.15 * top, 1.5 * top)
    ax.legend(fontsize=8.5, frameon=False, loc="upper right")
    return ax


def heat_map(sweep: Sweep, ax: Axes | None = None, title: str | None = None) -> Axes:
    """A sweep's mean score: the first parameter across, and all others down.

    Parameters
    ----------
    sweep : Sweep
        From :func:`mammolab.sweep`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set, the protocol, and the best and the nested score.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> grid = {"alpha": [0.01, 0.1]}
    >>> ax = heat_map(ml.sweep(ml.dost_model("nmc"), rois, grid, nested=False, n_folds=2))
    """
    means = sweep.means[sweep.metric].reset_index()
    labels = means[sweep.parameters].map(
        lambda value: (
            "–" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)
        )
    )
    across, *down = sweep.parameters
    rows = labels[down].agg(", ".join, axis=1) if down else pd.Series("", labels.index)
    table = (
        means[sweep.metric].groupby([rows.rename(", ".join(down)), labels[across]]).mean().unstack()
    )
    table = table.reindex(index=rows.unique(), columns=labels[across].unique())
    size = max(6.0, 2 + 0.75 * table.shape[1]), 1.8 + 0.4 * len(table)
    ax = titled(ax, sweep.summary().caption if title is None else title, size)
    _cells(ax, table, ".2f", table.min(axis=None) - 0.05, table.max(axis=None) + 0.05)
    inches = 0.7 * ax.get_position().width * ax.get_figure(root=True).get_figwidth()  # type: ignore[union-attr]
    if max(map(len, table.columns)) * 0.085 > inches / table.shape[1]:
        ax.tick_params(axis="x", labelrotation=35, labelrotation_mode="xtick")
    return ax


def null(test: PermutationTest, ax: Axes | None = None, title: str | None = None) -> Axes:
    """A histogram of the scores on shuffled labels, and a line at the score on the true ones.

    Parameters
    ----------
    test : PermutationTest
        From :func:`mammolab.permutation_test`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> ax = null(ml.permutation_test(ml.dost_model("nmc"), rois, 3, n_folds=2, n_jobs=1))
    """
    _, ax = _named(test.result, ax, title)
    ax.hist(test.table[test.metric], bins=15, color=SERIES_COLOURS[4], label="shuffled labels")
    ax.axvline(
        test.result.metrics[test.metric], label=f"true labels, p = {test.pvalue:.2g}", color="black"
    )
    ax.set(xlabel=NAMES.get(test.metric, test.metric), ylabel="shuffles")
    ax.margins(y=0.35)
    ax.legend(fontsize=8.5, loc="upper left", framealpha=1)
    return ax


def differences(comparison: Comparison, ax: Axes | None = None, title: str | None = None) -> Axes:
    """Each model's paired difference from the first, with its 95% interval.

    Parameters
    ----------
    comparison : Comparison
        From :func:`mammolab.compare`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and the protocol.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> ax = differences(ml.compare([ml.dost_model("nmc")], rois, repeats=1, n_folds=2))
    """
    _, ax = _named(comparison.results, ax, title)
    table = comparison.table
    names = [escape_math(name) for name in table.index]
    others = table.iloc[1:]
    ax.hlines(
        names[1:], others["difference_low"], others["difference_high"], SERIES_COLOURS[1], lw=3
    )
    ax.plot(others["difference"].to_numpy(), names[1:], "o", color="black")
    ax.axvline(0, color="grey", linestyle=":")
    ax.set_xlabel(f"{NAMES.get(comparison.metric, comparison.metric)} minus that of {names[0]}")
    ax.locator_params(axis="x", nbins=5)
    ax.set_ylim(max(len(others), 1) - 0.5, -0.5)
    return ax
