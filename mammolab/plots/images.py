"""Figures of films and windows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from ..datasets.dataset import Dataset
from ..datasets.samples import Samples
from .style import SERIES_COLOURS, class_colours, panels, titled


def image(
    array: np.ndarray, title: str = "", ax: Axes | None = None, signed: bool = False, **options: Any
) -> Axes:
    """An image in grey or, if ``signed``, from purple (negative) to brown (positive).

    Parameters
    ----------
    array : array of shape (height, width)
        The pixels.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    signed : bool
        Use a colour scale that is centred on zero.
    **options
        Passed to Matplotlib's ``imshow``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = image(np.eye(8) - 0.5, "A diagonal", signed=True)
    """
    ax = titled(ax, title)
    if signed:
        limit = np.percentile(abs(array), 99.8) or abs(array).max() or 1
        options = {"cmap": "PuOr_r", "vmin": -limit, "vmax": limit} | options
    ax.imshow(array, cmap=options.pop("cmap", "gray"), **options)
    ax.set_axis_off()
    return ax


def outline(mask: np.ndarray, ax: Axes, colour: str = SERIES_COLOURS[1]) -> Axes:
    """Draw the edge of a mask on an image.

    Parameters
    ----------
    mask : array of bool
        Of the image's shape. An empty or a full mask draws nothing.
    ax : Axes
        The axes that show the image.
    colour : str
        Any Matplotlib colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> square = np.pad(np.ones((4, 4)), 4)
    >>> ax = outline(square > 0, image(square))
    """
    if mask.any() and not mask.all():
        ax.contour(mask, [0.5], colors=colour, linewidths=1.2)
    return ax


def gallery(
    samples: Samples,
    per_class: int = 4,
    titles: Sequence[str] | None = None,
    ax: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """A row of images for each class or, given ``titles``, the first images in one row.

    Parameters
    ----------
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    per_class : int
        The most images in a row. Ignored with ``titles``.
    titles : list of str, optional
        One for each image to show.
    ax : sequence of Axes, optional
        One for each panel, row by row. By default, a new figure.

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> axes = gallery(ml.make_phantoms(10, size=128).rois(16), per_class=2)
    """
    labels = samples.labels if samples.has_labels else np.full(len(samples), "")
    colours = class_colours(samples.all_classes)
    if titles is None:
        present = samples.classes if samples.has_labels else [""]
        rows = [np.flatnonzero(labels == label)[:per_class] for label in present]
    else:
        rows, per_class = [np.arange(len(titles))], len(titles)
    axes = np.array(
        panels(per_class, len(rows), samples.name, (1.9, 2.1)) if ax is None else ax
    ).ravel()
    for panel in axes:
        panel.set_axis_off()
    for row, chosen in zip(axes.reshape(len(rows), -1), rows):
        for panel, n in zip(row, chosen):
            image(samples.images[n], titles[n] if titles else labels[n], panel)
            panel.title.set_color(colours.get(labels[n], "black"))
    return list(axes)


def overlay(data: Dataset, path: str, ax: Axes | None = None) -> Axes:
    """A film with a circle on each of its lesions, to show whether the coordinates are right.

    Parameters
    ----------
    data : Dataset
        Films and their lesions.
    path : str
        The film, as in ``data.table["path"]``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> data = ml.make_phantoms(1, size=128)
    >>> ax = overlay(data, data.table["path"][0])
    """
    rows = data.table[data.table["path"] == path]
    labels = ": " + ", ".join(rows["label"].unique()) if "label" in rows else ""
    ax = image(data.read(path), f"{data.name}\n{path}{labels}", ax)
    colours = class_colours(data.classes)
    for row in rows.reindex(columns=["label", "x", "y", "radius"]).dropna(subset="x").itertuples():
        radius = 20 if np.isnan(row.radius) else row.radius
        colour = colours.get(row.label, "yellow")
        ax.add_patch(Circle((row.x, row.y), radius, fill=False, color=colour, lw=1.8))
    return ax
