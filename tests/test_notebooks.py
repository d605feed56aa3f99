"""What nbval does not do: move the controls, run the solutions, and look for warnings."""

import os
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from test_widgets import move_every_control

import mammolab as ml
from mammolab.widgets.view import View

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    solutions = re.findall(r"<summary>Solution</summary>\s+```python\n(.*?)```", prose, re.DOTALL)
    return [cell for cell in cells if cell.cell_type == "code"], prose, solutions


@each_notebook
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_controls_and_solutions(path, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw() or plt.close("all"))
    shell, (cells, _, solutions), views = InteractiveShell.instance(), read(path), []
    shell.reset()
    for source in [*(cell.source for cell in cells), *solutions]:
        outcome = shell.run_cell(source)
        outcome.raise_error()
        views += [outcome.result] if isinstance(outcome.result, View) else []
    assert views
    for view in views:  # Last, as a learner does after "Run All": later cells must not break them.
        move_every_control(view)
    if "scratch" in shell.user_ns:
        shell.user_ns["scratch"].cleanup()


def test_the_notebooks_get_the_data_that_was_asked_for():
    assert ml.load().name == ("mini-MIAS" if "MAMMOLAB_NOTEBOOK_DATA" in os.environ else "phantoms")


@each_notebook
def test_each_lesson_is_whole(path):
    cells, prose, solutions = read(path)
    assert all(part in prose for part in ("**Aims.**", "**Time.**", "$$", "## Take-aways"))
    assert len(solutions) in (2, 3)
    place = NOTEBOOKS.index(path)
    neighbours = NOTEBOOKS[max(place - 1, 0) : place] + NOTEBOOKS[place + 1 : place + 2]
    assert re.findall(r"\]\((\S+\.ipynb)\)", prose) == [each.name for each in neighbours]
    outputs = str([cell.outputs for cell in cells])
    assert all(cell.execution_count for cell in cells) and "phantoms" in outputs
    assert not re.search(r"mini-MIAS[:,]|widget-view|'stderr'", outputs)
