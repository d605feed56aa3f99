"""One picture under some controls, redrawn in place."""

import base64
import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any

import ipywidgets as widgets

from ..course.stills import NO_TEXT, STILL
from ..progress import show_progress
from .capture import capture

# A picture that is out of date fades, but only after a moment, so that quick views do not flicker.
STYLE = """<style>.mammolab-stale img { opacity: 0.25; transition: opacity 0.2s 0.3s; }</style>"""


class WithStill(widgets.VBox):
    """A widget that a saved notebook keeps as a still picture, or as text."""

    def still(self) -> dict[str, str]:
        """What is saved, by its media type."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return super()._repr_mimebundle_(**options) | self.still(), {STILL: True}


class View(WithStill):
    """Controls, a picture and a line of text.

    ``render`` takes the controls' values, and gives a PNG picture and the text. It runs when a
    slider is released, and the browser sends only the latest value, so no stale work queues up.
    """

    def __init__(
        self, render: Callable[..., tuple[bytes, str]], controls: Mapping[str, widgets.Widget]
    ) -> None:
        self.render = render
        self.controls = dict(controls)
        self.text = ""
        self.error: Exception | None = None
        self.picture = widgets.Image(
            format="png", layout={"object_fit": "contain", "align_self": "flex-start"}
        )
        self.status = widgets.HTML(layout={"min_height": "2em"})
        for name, control in self.controls.items():
            control.description = control.description or name.replace("_", " ")
            control.style.description_width = "90px"
            if control.has_trait("continuous_update"):
                control.continuous_update = False
            control.observe(self.update, "value")
        shown = [*self.controls.values(), widgets.HTML(STYLE, layout={"display": "none"})]
        self.panel = widgets.Box(shown, layout={"flex_flow": "row wrap"})
        super().__init__([self.panel, self.picture, self.status])
        self.update()
        if self.error:  # At the first drawing it fails the cell, where a test can see it.
            raise self.error

    def _working(self, progress: str = "") -> None:
        self.status.value = f"<i>Working… {escape(progress)}</i>"

    def update(self, change: object = None) -> None:
        """Draw again. An error appears in the view, under the last good picture."""
        self.error, token = None, show_progress.set(self._working)
        self.add_class("mammolab-stale")
        self._working()
        try:
            values = {name: control.value for name, control in self.controls.items()}
            self.picture.value, self.text = self.render(**values)
            self.remove_class("mammolab-stale")
            self.status.value = escape(self.text).replace("\n", "<br>")
        except (Exception, KeyboardInterrupt) as error:
            self.error = error if isinstance(error, Exception) else RuntimeError("Interrupted.")
            message = f"The picture is out of date. {type(error).__name__}: {self.error}"
            self.status.value = f'<b style="color: #D55E00">{escape(message)}</b>'
        finally:
            show_progress.reset(token)

    def still(self) -> dict[str, str]:
        picture = base64.b64encode(self.picture.value).decode()
        return {"image/png": picture, "text/plain": self.text or NO_TEXT}


def live(draw: Callable[..., Any], **controls: Any) -> View:
    """Put controls on a function that draws with Matplotlib.

    Parameters
    ----------
    draw : function
        It may end in ``plt.show()``, or return its axes. Text that it prints or returns is shown
        under the picture.
    **controls
        For each argument of ``draw``: a widget, ``(low, high)`` or ``(low, high, step)`` for a
        slider, a list for a menu, a bool, or ``ipywidgets.fixed(value)``. The argument's default is
        the first value.

    Returns
    -------
    widget
        Show it as the last line of a cell.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> view = live(lambda slope=2: plt.plot([0, slope]), slope=(1, 9))
    >>> view.controls["slope"].value
    2
    """
    signature, made = inspect.signature(draw), {}
    signature.bind_partial(**controls)
    fixed = {k: v.get_interact_value() for k, v in controls.items() if isinstance(v, widgets.fixed)}
    for name in [name for name in controls if name not in fixed]:
        default = getattr(signature.parameters.get(name), "default", inspect.Parameter.empty)
        made[name] = widgets.interactive.widget_from_abbrev(controls[name], default)
        if made[name] is None:
            raise ValueError(
                f"{name}= makes no control. To pass it as it is, use ipywidgets.fixed."
            )
    return View(partial(capture, partial(draw, **fixed), {}), made)


def alpha_slider(value: float = 7e-4) -> widgets.FloatLogSlider:
    """A log slider for the significance level, from 1e-5 to 0.1, or as far as the value needs."""
    if not 0 < value < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {value!r}.")
    low = min(-5, math.floor(math.log10(value)))
    high = max(-1, math.log10(value) + 1e-12)
    return widgets.FloatLogSlider(value, min=low, max=high, step=0.05, readout_format=".1e")
