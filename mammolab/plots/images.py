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
    """An image in grey or, if ``signed``, from purple (negative) to brown (positive)."""
    ax = titled(ax, title)
    if signed:
        limit = np.percentile(abs(array), 99.8) or abs(array).max() or 1
        options = {"cmap": "PuOr_r", "vmin": -limit, "vmax": limit} | options
    ax.imshow(array, cmap=options.pop("cmap", "gray"), **options)
    ax.set_axis_off()
    return ax


def outline(mask: np.ndarray, ax: Axes, colour: str = SERIES_COLOURS[1]) -> Axes:
    """Draw the edge of a mask on an image."""
    if mask.any() and not mask.all():
        ax.contour(mask, [0.5], colors=colour, linewidths=1.2)
    return ax


def gallery(
    samples: Samples,
    per_class: int = 4,
    titles: Sequence[str] | None = None,
    ax: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """A row of images for each class or, given ``titles``, the first images in one row."""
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
    """A film with a circle on each of its lesions, to show whether the coordinates are right."""
    rows = data.table[data.table["path"] == path]
    labels = ": " + ", ".join(rows["label"].unique()) if "label" in rows else ""
    ax, colours = (
        image(data.read(path), f"{data.name}\n{path}{labels}", ax),
        class_colours(data.classes),
    )
    for row in rows.reindex(columns=["label", "x", "y", "radius"]).dropna(subset="x").itertuples():
        radius, colour = (
            20 if np.isnan(row.radius) else row.radius,
            colours.get(row.label, "yellow"),
        )
        ax.add_patch(Circle((row.x, row.y), radius, fill=False, color=colour, lw=1.8))
    return ax
