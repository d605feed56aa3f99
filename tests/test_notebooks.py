"""What nbval does not do: move the controls, try the exercises, and look for warnings."""

import os
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from test_widgets import move_every_control
from wrong_answers import first_half, second_half

import mammolab as ml
from mammolab.course.checking import Verdict
from mammolab.widgets.view import View

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
# For each exercise, the change to its solution that makes a plausible mistake.
MISTAKES = first_half.MISTAKES | second_half.MISTAKES


def read(path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    solutions = [cell.source for cell in cells if "solution" in cell.metadata.get("tags", ())]
    code = [re.search(r"```python\n(.*?)```", text, re.DOTALL)[1] for text in solutions]
    return [cell for cell in cells if cell.cell_type == "code"], prose, code


def exercises_in(source):
    return re.findall(r'ml\.check\(\s*"([\d.]+)"', source)


@each_notebook
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_controls_and_exercises(path, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw() or plt.close("all"))
    shell, (cells, _, solutions) = InteractiveShell.instance(), read(path)
    shell.reset()

    def run(source):
        outcome = shell.run_cell(source)
        outcome.raise_error()
        return outcome.result

    shown = [run(cell.source) for cell in cells]
    starters = [each for each in shown if isinstance(each, Verdict)]
    assert len(starters) == len(solutions) and not any(starters)
    for solution in solutions:
        (name,) = exercises_in(solution)
        wrong = run(solution.replace(*MISTAKES[name]))
        assert isinstance(wrong, Verdict) and not wrong and "form" not in wrong.hint, name
        assert repr(run(solution)) == "Right.", name
    views = [each for each in shown if isinstance(each, View)]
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
    assert len(solutions) in (2, 3) and prose.count("<summary>Solution") == len(solutions)
    names = [f"{path.name[:2]}.{number + 1}" for number in range(len(solutions))]
    assert exercises_in("".join(cell.source for cell in cells)) == names
    assert exercises_in("".join(solutions)) == names
    place = NOTEBOOKS.index(path)
    neighbours = NOTEBOOKS[max(place - 1, 0) : place] + NOTEBOOKS[place + 1 : place + 2]
    assert re.findall(r"\]\((\S+\.ipynb)\)", prose) == [each.name for each in neighbours]
    outputs = str([cell.outputs for cell in cells])
    assert all(cell.execution_count for cell in cells) and "phantoms" in outputs
    assert not re.search(r"mini-MIAS[:,]|widget-view|'stderr'", outputs)
