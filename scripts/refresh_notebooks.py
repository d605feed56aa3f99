"""Run the notebooks on phantoms, and store their outputs. Give paths to do only those."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from mammolab.course.stills import keep_stills


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
    client.execute(cwd=path.parent)
    notebook.metadata.language_info = {"name": "python"}
    keep_stills(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    course = Path(__file__).parents[1] / "notebooks"
    with tempfile.TemporaryDirectory() as no_data:
        os.environ.update(MAMMOLAB_DATA=no_data, TQDM_DISABLE="1")
        for path in [Path(name) for name in sys.argv[1:]] or sorted(course.glob("*.ipynb")):
            print(path.name, flush=True)
            refresh(path)
