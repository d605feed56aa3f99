"""The film explorer. Notebook 00 introduces it."""

import io
from functools import lru_cache
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from ipyevents import Event
from matplotlib.figure import Figure

from .. import plots
from ..datasets.dataset import Dataset
from ..features import LesionFeatures
from ..finder.model import MassFinder, window_at
from ..finder.notice import NOTICE
from ..marks import find_masses, malignancy
from .view import View

SIZE = 760, 440  # Of the picture, in pixels.


class FilmExplorer(View):
    """See :func:`explore_film`. ``marks`` are the current film's, and ``place`` the one clicked."""

    def __init__(self, data: Dataset, finder: MassFinder | None, threshold: float) -> None:
        self.data, self.place = data, (np.nan, np.nan)
        self.search = lru_cache(8)(lambda path: self._search(path, finder))
        paths = data.table["path"].unique().tolist()
        controls = {
            "film": widgets.SelectionSlider(options=paths, layout={"width": "34em"}),
            "threshold": widgets.FloatSlider(threshold, min=0, max=1, step=0.01),
            "size": widgets.FloatLogSlider(1, base=2, min=-1.5, max=1.5, readout_format=".1f"),
            "truth": widgets.Checkbox(
                True, description="show the truth", disabled="x" not in data.table
            ),
        }
        controls["size"].description = "window size"
        controls["film"].observe(self._forget_place, "value")
        super().__init__(self._render, controls)
        self.clicks = Event(source=self.picture, watched_events=["click"])
        self.clicks.on_dom_event(self._clicked)

    def _search(self, path: str, finder: MassFinder | None) -> tuple[np.ndarray, pd.DataFrame]:
        film = self.data.read(path)
        return film, find_masses(film, finder)

    def _forget_place(self, change: object) -> None:
        self.place = np.nan, np.nan

    def _clicked(self, event: dict[str, Any]) -> None:
        across = event["relativeX"] / event["boundingRectWidth"]
        up = 1 - event["relativeY"] / event["boundingRectHeight"]
        point = np.multiply([across, up], SIZE)
        if self.film_axes.bbox.contains(*point):
            self.score_place(*self.film_axes.transData.inverted().transform(point))

    def score_place(self, x: float, y: float) -> None:
        """Score the place at column ``x`` and row ``y`` of the film, as a click does."""
        self.place = x, y
        self.update()

    def _render(self, film: str, threshold: float, size: float, truth: bool) -> tuple[bytes, str]:
        image, self.marks = self.search(film)
        rows = self.data.table[self.data.table["path"] == film]
        shown = self.marks[self.marks["score"] >= threshold]
        figure = Figure((*SIZE, "px"), dpi=100)
        self.film_axes = figure.add_axes((0, 0, 0.58, 0.93))
        labels = f": {', '.join(rows['label'].unique())}" if truth and "label" in rows else ""
        title = f"{self.data.name}, {film}{labels}"
        plots.marks(image, shown, rows if truth else None, title, self.film_axes)

        x, y, radius, score = self.marks.iloc[0, :4]
        what = f"the best mark: score {score:.2f}"
        if not np.isnan(self.place[0]):
            x, y = np.clip(self.place, 0, np.subtract(image.shape[::-1], 1))
            near = self.marks[
                np.hypot(self.marks["x"] - x, self.marks["y"] - y) < self.marks["radius"]
            ]
            radius = near["radius"].iloc[0] if len(near) else len(image) / 32
            what = (
                f"your place: score {near['score'].iloc[0]:.2f}"
                if len(near)
                else "your place: no mark"
            )
        window = window_at(image, x, y, size * radius)
        risk = malignancy(LesionFeatures(n_jobs=None).transform(window[None]))[0]
        self.film_axes.plot(x, y, "+", color="white", markersize=9)
        caption = f"{what}\nif it is a mass, malignant: {risk:.2f}"
        plots.image(window, caption, figure.add_axes((0.62, 0.2, 0.35, 0.6)))
        figure.savefig(picture := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
        count = f"Marks at this threshold: {len(shown)}."
        return picture.getvalue(), f"{count} Click any place on the film to score it. {NOTICE}"


def explore_film(
    data: Dataset | np.ndarray, finder: MassFinder | None = None, threshold: float = 0.1
) -> FilmExplorer:
    """Step through films, see the marks beside the truth, and click any place to score it.

    Parameters
    ----------
    data : Dataset or array
        Whole films, or one of them. They need no labels or places.
    finder : MassFinder, optional
        By default ``pretrained("finder")``.
    threshold : float from 0 to 1
        Marks with a lower score are hidden at first.

    Returns
    -------
    widget
        Show it as the last line of a cell.

    Examples
    --------
    >>> import mammolab as ml
    >>> explorer = explore_film(ml.make_phantoms(1, size=128))
    """
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold!r}.")
    if not isinstance(data, Dataset):
        film = np.asarray(data)
        data = Dataset(pd.DataFrame({"path": ["film"]}), lambda path: film, "your image")
    return FilmExplorer(data, finder, threshold)
