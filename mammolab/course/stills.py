"""A Jupyter server extension that saves our live views as their still pictures.

A widget lives in the kernel. Saved as one, it would show an error when the notebook is reopened.
"""

from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"
STILL = "mammolab_still"  # In an output's metadata. Other outputs are left as they are.
NO_TEXT = "A live view"  # The saved text of a view that says nothing.


def keep_stills(notebook: dict[str, Any]) -> None:
    """Take the widget out of each output that has a still form too."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            if output.get("metadata", {}).get(STILL):
                output["data"].pop(WIDGET, None)


def _before_saving(model: dict[str, Any], **others: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        keep_stills(model["content"])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)
