"""Figures of features."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from sklearn.base import BaseEstimator

from .style import CLASS_COLOURS, SERIES_COLOURS, titled

MARKERS = {"normal": "s", "benign": "o", "malignant": "^"}


def pvalues(values: np.ndarray, title: str = "", ax: Axes | None = None) -> Axes:
    """A histogram of p-values, against the flat one that noise gives."""
    ax = titled(ax, title)
    ax.hist(values, bins=20, range=(0, 1), color=SERIES_COLOURS[3], edgecolor="white")
    ax.axhline(len(values) / 20, color="black", linestyle=":", label="expected of noise")
    ax.set(xlabel="p-value", ylabel="features")
    ax.margins(y=0.2)
    ax.legend(fontsize=8.5, frameon=False)
    return ax


def ecdf(feature: pd.Series, labels: np.ndarray, title: str = "", ax: Axes | None = None) -> Axes:
    """For each class, the share of samples at or below each value of a feature."""
    import seaborn

    ax = titled(ax, title)
    for label, colour in CLASS_COLOURS.items():
        if label in labels:
            seaborn.ecdfplot(x=feature[labels == label], color=colour, label=label, ax=ax)
    ax.set_ylabel("share of the class")
    ax.locator_params(axis="x", nbins=4)
    ax.legend(fontsize=8.5, frameon=False, loc="lower right")
    return ax


def decision_regions(
    classifier: BaseEstimator,
    features: pd.DataFrame,
    labels: np.ndarray,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """What a classifier, fitted on an array of two features, answers all over their plane."""
    ax, points = titled(ax, title), features.to_numpy()
    margin = 0.05 * np.ptp(points, axis=0)
    x, y = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, 120).T
    answers = classifier.predict(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    numbers = (answers[:, None] == np.array(list(CLASS_COLOURS))).argmax(axis=1).reshape(120, 120)
    colours = ListedColormap(list(CLASS_COLOURS.values()))
    ax.pcolormesh(x, y, numbers, cmap=colours, vmin=0, vmax=2, alpha=0.2)
    for label, colour in CLASS_COLOURS.items():
        if label in labels:
            across, up = points[labels == label].T
            ax.scatter(across, up, 12, colour, marker=MARKERS[label], label=label)
    ax.set(xlabel=features.columns[0], ylabel=features.columns[1])
    ax.locator_params(nbins=4)
    ax.legend(fontsize=8, loc="upper left")
    return ax
