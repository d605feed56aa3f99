"""One picture under some controls, redrawn in place."""

import base64
import inspect
import io
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt


class View(widgets.VBox):
    """Controls, a picture and a line of text.

    ``render`` takes the controls' values, and gives a PNG picture and the text. It runs when a
    slider is released, and the browser sends only the latest value, so no stale work queues up.
    """

    def __init__(
        self, render: Callable[..., tuple[bytes, str]], controls: Mapping[str, widgets.Widget]
    ) -> None:
        self.render, self.controls, self.text = render, dict(controls), ""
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
        self.panel = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([self.panel, self.picture, self.status])
        self.update()
        if self.error:  # At the first drawing it fails the cell, where a test can see it.
            raise self.error

    def update(self, change: object = None) -> None:
        """Draw again. An error appears in the view, under the last good picture."""
        self.status.value, self.error = "<i>Working…</i>", None
        try:
            values = {name: control.value for name, control in self.controls.items()}
            self.picture.value, self.text = self.render(**values)
            self.status.value = escape(self.text)
        except (Exception, KeyboardInterrupt) as error:
            self.error = error if isinstance(error, Exception) else RuntimeError("Interrupted.")
            message = f"The picture is out of date. {type(error).__name__}: {self.error}"
            self.status.value = f'<b style="color: #D55E00">{escape(message)}</b>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {"image/png": base64.b64encode(self.picture.value).decode()}
        return (
            super()._repr_mimebundle_(**options)
            | still
            | {"text/plain": self.text or "A live view"}
        )


def live(draw: Callable[..., str | None], **controls: Any) -> View:
    """Put controls on a function that draws one Matplotlib figure, and may return a line of text.

    Parameters
    ----------
    **controls
        For each argument of ``draw``: a widget, ``(low, high)`` or ``(low, high, step)`` for a
        slider, a list for a menu, or a bool. The argument's default is the first value.
    """

    def render(**values: Any) -> tuple[bytes, str]:
        before, picture = set(plt.get_fignums()), io.BytesIO()
        try:
            with plt.ioff():
                text = draw(**values)
                plt.savefig(picture, format="png", dpi=96, pil_kwargs={"compress_level": 3})
        finally:
            for number in set(plt.get_fignums()) - before:
                plt.close(number)
        return picture.getvalue(), text or ""

    arguments = inspect.signature(draw).parameters
    made = {
        name: widgets.interactive.widget_from_abbrev(control, arguments[name].default)
        for name, control in controls.items()
    }
    return View(render, made)


def alpha_slider(value: float = 7e-4) -> widgets.FloatLogSlider:
    """A log slider for the significance level, from 1e-5 to 0.1."""
    return widgets.FloatLogSlider(value, min=-5, max=-1, step=0.05, readout_format=".1e")
