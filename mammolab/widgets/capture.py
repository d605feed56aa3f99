"""Run a user's drawing function, and keep what it draws and says."""

import io
from collections import OrderedDict
from collections.abc import Callable
from contextlib import redirect_stdout
from numbers import Number
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
from matplotlib._pylab_helpers import Gcf
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image


def _png(figures: list[Figure]) -> bytes:
    """The figures, one below the other."""
    parts = []
    for figure in figures:
        figure.set_dpi(96)
        (canvas := FigureCanvasAgg(figure)).draw()
        parts.append(Image.fromarray(np.asarray(canvas.buffer_rgba())))
    size = max((part.width for part in parts), default=1), sum(part.height for part in parts) or 1
    sheet, top = Image.new("RGB", size, "white"), 0
    for part in parts:
        sheet.paste(part, (0, top), part)
        top += part.height
    sheet.save(picture := io.BytesIO(), "png", compress_level=2)
    return picture.getvalue()


def capture(draw: Callable[..., Any], /, **values: Any) -> tuple[bytes, str]:
    """Call ``draw``. Give its figures as one PNG, and the text that it prints or returns."""
    # Choosing the back end also turns on the display of figures, which ioff() would then undo.
    backend, figures = plt._get_backend_mod(), []

    def new_manager(number: int, *sizes: Any, FigureClass: Any = Figure, **options: Any) -> Any:
        figures.append(FigureClass(*sizes, **options))
        return FigureCanvasAgg.new_manager(figures[-1], number)

    # Whatever the back end is, the figures are plain ones that it never hears of or shows.
    with (
        plt.ioff(),
        patch.object(Gcf, "figs", OrderedDict()),
        patch.object(backend, "new_figure_manager", new_manager),
        patch.object(backend, "show", lambda *arguments, **options: None),
        redirect_stdout(printed := io.StringIO()),
    ):
        returned = draw(**values)
    for each in np.ravel(returned) if isinstance(returned, np.ndarray) else [returned]:
        if isinstance(each, Artist) and each.get_figure(root=True) not in figures:
            figures.append(each.get_figure(root=True))
    said = str(returned) if isinstance(returned, (str, Number)) else ""
    return _png(figures), (printed.getvalue() + said).strip()
