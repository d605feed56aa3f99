"""One look for all figures, in Okabe and Ito's colour-blind-safe palette."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

CLASS_COLOURS = {"normal": "#009E73", "benign": "#0072B2", "malignant": "#D55E00"}
# Whatever is not a class takes the palette's other colours.
SERIES_COLOURS = ["#000000", "#E69F00", "#CC79A7", "#56B4E9", "#999999", "#F0E442"]


def class_colours(classes: Sequence[str]) -> dict[str, Any]:
    """A colour for each class, mildest first. Your own go from blue to vermilion."""
    if set(classes) <= set(CLASS_COLOURS):
        return {name: CLASS_COLOURS[name] for name in classes}
    palette = ["#0072B2", "#56B4E9", "#009E73", "#999999", "#E69F00", "#CC79A7", "#D55E00"]
    if len(classes) > len(palette):
        return dict(zip(classes, plt.get_cmap("turbo")(np.linspace(0, 1, len(classes)))))
    places = np.linspace(0, len(palette) - 1, len(classes)).round().astype(int)
    return {name: palette[place] for name, place in zip(classes, places)}


def panels(
    columns: int = 1, rows: int = 1, title: str = "", size: tuple[float, float] = (3.3, 3.1)
) -> Any:
    """A new figure with a grid of axes, in the style of the other plots.

    Parameters
    ----------
    columns, rows : int
        The shape of the grid.
    title : str
        Shown above the whole figure.
    size : (float, float)
        The width and height of one panel, in inches.

    Returns
    -------
    Axes or array of Axes
        The only one, or all in a flat array, row by row.

    Examples
    --------
    >>> left, right = panels(2, title="Before and after")
    """
    inches = max(columns * size[0], 5.2), rows * size[1] + 0.3 * bool(title)
    figure, axes = plt.subplots(rows, columns, figsize=inches, layout="constrained", squeeze=False)
    if title:
        lines = [textwrap.fill(line, int(11.5 * inches[0])) for line in title.split("\n")]
        figure.suptitle("\n".join(lines), fontsize=11, parse_math=False)
    for ax in axes.flat:
        apply_style(ax)
    return axes.ravel() if axes.size > 1 else axes.item()


def apply_style(ax: Axes) -> None:
    """Give axes our colours and a light frame."""
    ax.set_prop_cycle(color=SERIES_COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)


def titled(ax: Axes | None, title: str, size: tuple[float, float] = (5.6, 3.8)) -> Axes:
    """The axes, or new ones, under a title that is wrapped to fit and never read as a formula."""
    axes: Any = ax or panels(size=size)
    inches = axes.get_position(original=True).width * axes.get_figure(root=True).get_figwidth()
    lines = [textwrap.fill(line, max(24, int(15 * inches))) for line in title.split("\n")]
    axes.set_title("\n".join(lines), fontsize=9.5, parse_math=False)
    return axes


def escape_math(label: object) -> str:
    """A label that Matplotlib shows as it is."""
    return str(label).replace("$", r"\$")
