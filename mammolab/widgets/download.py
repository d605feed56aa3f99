"""The download of mini-MIAS, as a button."""

from html import escape
from typing import Any

import ipywidgets as widgets

from ..datasets.fetch import LICENCE, fetch_mias
from .view import WithStill


class FetchButton(WithStill):
    """See :func:`fetch_button`."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.accept = widgets.Checkbox(description="I accept the licence", indent=False)
        self.button = widgets.Button(
            description="Download mini-MIAS", disabled=True, layout={"width": "14em"}
        )
        self.bar, self.status = widgets.Output(), widgets.HTML()
        widgets.dlink((self.accept, "value"), (self.button, "disabled"), lambda ticked: not ticked)
        self.button.on_click(self._download)
        licence = widgets.HTML(f'<pre style="line-height: 1.4">{escape(LICENCE)}</pre>')
        super().__init__([licence, self.accept, self.button, self.bar, self.status])

    def _download(self, button: widgets.Button) -> None:
        button.disabled, self.status.value = True, "<i>Working…</i>"
        outcome = "Interrupted. Nothing was saved."
        with self.bar:
            try:
                fetch_mias(accept_licence=self.accept.value, **self.options)
                outcome = "mini-MIAS is installed. Run the notebook again from the top to use it."
            except (OSError, ValueError) as error:
                outcome = str(error)
        self.bar.clear_output()
        button.disabled = not self.accept.value
        self.status.value = escape(outcome)

    def still(self) -> dict[str, str]:
        return {"text/plain": f"{LICENCE}\n\nRun this cell to get the download button."}


def fetch_button(**options: Any) -> FetchButton:
    """The licence of mini-MIAS, and a button that downloads it once that is accepted.

    Parameters
    ----------
    **options
        Passed to :func:`fetch_mias`: ``path``, ``url`` or ``sha256``.

    Returns
    -------
    widget
        Show it as the last line of a cell.

    Examples
    --------
    >>> button = fetch_button()
    """
    return FetchButton(**options)
