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
from matplotlib.text import Text
from PIL import Image

Layouts = dict[tuple[Any, ...], list[Any]]


def _margins(figure: Figure) -> tuple[Any, ...]:
    """All that the room round a figure's axes depends on."""

    def size(text: Text) -> tuple[int, int]:
        return len(lines := text.get_text().split("\n")), max(map(len, lines)) // 8

    facts: list[Any] = [tuple(figure.get_size_inches()), *map(size, figure.texts)]
    for ax in figure.axes:
        facts += [ax.axison, ax.get_aspect(), bool(ax.legend_), size(ax.title)]
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            ticks = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
            facts += [size(axis.label), max((len(str(tick)) for tick in ticks), default=0)]
    return tuple(facts)


def _draw(figure: Figure, layouts: Layouts) -> Image.Image:
    """Laying a figure out takes longer than drawing it, so a like figure reuses the layout."""
    figure.set_dpi(96)
    canvas, key = FigureCanvasAgg(figure), _margins(figure)
    if figure.get_constrained_layout() and key in layouts:
        figure.set_layout_engine("none")
        for part, place in zip([*figure.axes, *figure.texts], layouts[key]):
            part.set_position(place)  # type: ignore[attr-defined]
    canvas.draw()
    if figure.get_constrained_layout():
        places = [ax.get_position(original=True) for ax in figure.axes]
        layouts[key] = [*places, *(text.get_position() for text in figure.texts)]
    return Image.fromarray(np.asarray(canvas.buffer_rgba()))


def _png(figures: list[Figure], layouts: Layouts) -> bytes:
    """The figures, one below the other."""
    parts = [_draw(figure, layouts) for figure in figures]
    size = max((part.width for part in parts), default=1), sum(part.height for part in parts) or 1
    sheet, top = Image.new("RGB", size, "white"), 0
    for part in parts:
        sheet.paste(part, (0, top), part)
        top += part.height
    sheet.save(picture := io.BytesIO(), "png", compress_level=1)
    return picture.getvalue()


def capture(draw: Callable[..., Any], layouts: Layouts, /, **values: Any) -> tuple[bytes, str]:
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
    return _png(figures, layouts), (printed.getvalue() + said).strip()
