"""A progress bar that leaves nothing behind, in a terminal or in a saved notebook."""

import os
import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

# A live view sets this, to show progress in its own line of text.
show_progress: ContextVar[Callable[[str], None] | None] = ContextVar("show_progress", default=None)


class _InPlace:
    """A file for tqdm that is one line of a cell's output, or of a live view."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.show, self.handle = show_progress.get(), None

    def write(self, text: str) -> None:
        from IPython.display import display

        if text == "\r" or not (text.strip() or self.handle):
            return
        if self.show:
            self.show(text.strip())
        elif self.handle:
            self.handle.update({"text/plain": text.strip()}, raw=True)
        else:
            self.handle = display({"text/plain": text.strip()}, raw=True, display_id=True)

    def flush(self) -> None:
        pass


def progress(items: Iterable[Any], total: int | None, label: str) -> Iterable[Any]:
    """Show a bar once the work has taken half a second, unless ``TQDM_DISABLE`` is set."""
    if os.environ.get("TQDM_DISABLE"):
        return items
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    in_place = show_progress.get() or hasattr(shell, "kernel")
    place: dict[str, Any] = {"file": _InPlace(), "ncols": 80, "position": 0} if in_place else {}
    return tqdm(items, total=total, desc=label, delay=0.5, leave=False, **place)
