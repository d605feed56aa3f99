"""The explorer's picture: ROC curve, confusion matrix and measures."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from .. import plots
from ..evaluation.result import Result
from ..plots.style import apply_style


class Dashboard:
    """Draws its axes once, and after that only the data, which takes a third of the time."""

    def __init__(self) -> None:
        self.figure = Figure((9.6, 3.5), dpi=100)
        self.canvas = FigureCanvasAgg(self.figure)
        places = (0.055, 0.265), (0.44, 0.2), (0.795, 0.19)
        self.axes = [self.figure.add_axes((left, 0.14, width, 0.72)) for left, width in places]
        for ax in self.axes:
            apply_style(ax)
        self.title = self.figure.suptitle("", fontsize=11, parse_math=False)
        self.background = None

    def draw(self, result: Result, curves: Mapping[str, Result]) -> bytes:
        """The PNG picture of a result, with the ROC curves of ``curves``."""
        legend = plots.roc(curves, self.axes[0], "").get_legend()
        plots.confusion(result, self.axes[1], "")
        plots.measures(result, self.axes[2], "")
        data: list[Artist] = [
            artist
            for ax in self.axes
            for artist in (*ax.images, *ax.collections, *ax.lines, *ax.texts)
        ]
        data += [legend] if legend else []
        if self.background is None:
            for artist in data:
                artist.set_animated(True)
            self.canvas.draw()
            self.background = self.canvas.copy_from_bbox(self.figure.bbox)
        self.canvas.restore_region(self.background)
        self.title.set_text(result.caption)
        self.figure.draw_artist(self.title)
        for artist in data:
            self.figure.draw_artist(artist)
            artist.remove()
        picture = io.BytesIO()
        Image.fromarray(np.asarray(self.canvas.buffer_rgba())).save(
            picture, "png", compress_level=1
        )
        return picture.getvalue()
