"""Figures of the mass finder's marks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from ..evaluation.froc import Froc
from ..finder.notice import NOTICE
from ..preprocessing.windows import resize
from .images import image
from .style import SERIES_COLOURS, escape_math, titled

MARK, TRUTH = SERIES_COLOURS[1], SERIES_COLOURS[3]
BACKING = {"facecolor": "black", "alpha": 0.7, "pad": 1, "linewidth": 0}


def marks(
    film: np.ndarray,
    found: pd.DataFrame,
    truth: pd.DataFrame | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A film with its marks and their scores in orange, and any true places dashed in blue.

    Parameters
    ----------
    film : array of shape (height, width)
        The film that was searched.
    found : DataFrame
        ``x``, ``y``, ``radius`` and ``score``, as from :func:`mammolab.find_masses`.
    truth : DataFrame, optional
        The true ``x``, ``y`` and ``radius``, such as the film's rows of ``data.table``.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> found = pd.DataFrame({"x": [60], "y": [40], "radius": [12], "score": [0.8]})
    >>> ax = marks(np.zeros((128, 128)), found)
    """
    height, width = film.shape
    small = resize(film, *np.multiply(film.shape, min(512 / height, 1)).astype(int).clip(1))
    ax = image(small, title, ax, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    for mark in found.itertuples():
        ax.add_patch(Circle((mark.x, mark.y), mark.radius, fill=False, color=MARK, lw=1.6))
        place = mark.x, mark.y - mark.radius - height / 50
        ax.text(*place, f"{mark.score:.2f}", color=MARK, fontsize=9, ha="center", bbox=BACKING)
    places = pd.DataFrame(truth).reindex(columns=["x", "y", "radius"]).dropna(subset="x")
    for x, y, radius in places.fillna(height / 40).to_numpy(float):
        square = (x - radius, y - radius), 2 * radius, 2 * radius  # A ring would hide under a mark.
        ax.add_patch(Rectangle(*square, fill=False, color=TRUTH, lw=1.4, linestyle="--"))
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    ax.text(
        0.5, 0.012, NOTICE, color="w", fontsize=7, ha="center", transform=ax.transAxes, bbox=BACKING
    )
    return ax


def froc(
    results: Froc | Mapping[str, Froc], ax: Axes | None = None, title: str | None = None
) -> Axes:
    """Sensitivity against false marks a film, with 95% intervals, for one result or several.

    Parameters
    ----------
    results : Froc or dict of Froc
        From :func:`mammolab.froc`: one, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    title : str, optional
        By default, the data set and its size.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> data = ml.make_phantoms(4, size=128)
    >>> ax = froc(ml.froc(data.table.dropna().assign(score=1), data))
    """
    named = {"": results} if isinstance(results, Froc) else results
    captions = "\n".join(dict.fromkeys(result.caption for result in named.values()))
    ax = titled(ax, captions if title is None else title)
    for name, result in named.items():
        curve, table = result.curve, result.table
        (line,) = ax.step(
            curve["false_marks"], curve["sensitivity"], where="post", label=escape_math(name)
        )
        ax.vlines(table.index, table["low"], table["high"], line.get_color(), alpha=0.4, lw=3)
    if len(named) > 1:
        ax.legend(loc="lower right", fontsize=8.5, frameon=False)
    ax.set(
        xlabel="false marks a film",
        ylabel="share of masses found",
        xlim=(-0.05, 4.1),
        ylim=(0, 1.02),
    )
    return ax
