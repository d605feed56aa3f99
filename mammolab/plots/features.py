"""Figures of features."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from sklearn.base import BaseEstimator

from .style import CLASS_COLOURS, SERIES_COLOURS, class_colours, escape_math, titled

MARKERS = {"normal": "s", "benign": "o", "malignant": "^"}


def _colours(labels: np.ndarray) -> dict[str, Any]:
    names = np.unique(labels).tolist()
    return class_colours(
        [n for n in CLASS_COLOURS if n in names] if set(names) <= set(MARKERS) else names
    )


def pvalues(values: np.ndarray, title: str = "", ax: Axes | None = None) -> Axes:
    """A histogram of p-values, against the flat one that noise gives.

    Parameters
    ----------
    values : array
        One p-value for each feature.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = pvalues(np.random.default_rng(0).random(500))
    """
    ax = titled(ax, title)
    ax.hist(values, bins=20, range=(0, 1), color=SERIES_COLOURS[3], edgecolor="white")
    ax.axhline(len(values) / 20, color="black", linestyle=":", label="expected of noise")
    ax.set(xlabel="p-value", ylabel="features")
    ax.margins(y=0.2)
    ax.legend(fontsize=8.5, frameon=False)
    return ax


def ecdf(feature: pd.Series, labels: np.ndarray, title: str = "", ax: Axes | None = None) -> Axes:
    """For each class, the share of samples at or below each value of a feature.

    Parameters
    ----------
    feature : Series
        One value for each sample. Its name labels the x axis.
    labels : array
        Each sample's class.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> labels = np.array(["benign", "benign", "malignant", "malignant"])
    >>> ax = ecdf(pd.Series([4, 9, 7, 12], name="radius"), labels)
    """
    import seaborn

    ax = titled(ax, title)
    for label, colour in _colours(labels).items():
        seaborn.ecdfplot(x=feature[labels == label], color=colour, label=escape_math(label), ax=ax)
    ax.set(xlabel=escape_math(feature.name or ""), ylabel="share of the class")
    ax.locator_params(axis="x", nbins=4)
    ax.legend(fontsize=8.5, frameon=False, loc="best")
    return ax


def decision_regions(
    classifier: BaseEstimator,
    features: pd.DataFrame,
    labels: np.ndarray,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """The class that a classifier predicts at each point of the plane of two features.

    Parameters
    ----------
    classifier : estimator
        Fitted on an array of the two features.
    features : DataFrame
        Two columns, drawn as points. Their names label the axes.
    labels : array
        Each sample's class.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> X, y = pd.DataFrame({"a": [0, 1, 4, 5], "b": [1, 0, 5, 3]}), np.array(list("ppqq"))
    >>> ax = decision_regions(ml.ParzenClassifier().fit(X.to_numpy(), y), X, y)
    """
    ax, points = titled(ax, title), features.to_numpy()
    margin = 0.05 * np.ptp(points, axis=0)
    x, y = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, 120).T
    predicted = classifier.predict(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    colours = _colours(labels)
    numbers = (predicted[:, None] == np.array(list(colours))).argmax(axis=1).reshape(120, 120)
    tints = ListedColormap(list(colours.values()))
    ax.pcolormesh(x, y, numbers, cmap=tints, vmin=0, vmax=len(colours) - 1, alpha=0.2)
    for label, colour in colours.items():
        across, up = points[labels == label].T
        ax.scatter(
            across, up, 12, color=colour, marker=MARKERS.get(label, "o"), label=escape_math(label)
        )
    ax.set(xlabel=escape_math(features.columns[0]), ylabel=escape_math(features.columns[1]))
    ax.locator_params(nbins=4)
    ax.legend(fontsize=8, loc="upper left")
    return ax
