import subprocess
import sys

import ipywidgets
import matplotlib.pyplot as plt
import pytest

import mammolab as ml


def settings_to_try(control):
    if isinstance(control, ipywidgets.FloatLogSlider):
        return [control.base**control.min, control.base**control.max]
    if hasattr(control, "options"):
        return [option[1] if isinstance(option, tuple) else option for option in control.options]
    return [control.min, control.max] if hasattr(control, "min") else [not control.value]


def move_every_control(view):
    """Take each control to its ends and back. Each must change the picture, and none may fail."""
    figures, children = plt.get_fignums(), view.children
    for name, control in view.controls.items():
        first, pictures = control.value, {bytes(view.picture.value)}
        for value in [*settings_to_try(control), first]:
            control.value = value
            assert view.error is None, (name, value, view.error)
            pictures.add(bytes(view.picture.value))
        assert len(pictures) > 1 or control.layout.visibility == "hidden", name
    assert (plt.get_fignums(), view.children) == (figures, children)


@pytest.mark.parametrize("samples", ["rois", "three_classes"])
def test_the_explorers_controls(samples, request):
    move_every_control(ml.explore(request.getfixturevalue(samples)))


def test_redrawing_leaves_no_trace_of_the_last_picture(rois):
    view = ml.explore(rois)
    view.controls["protocol"].value = "published"
    assert view.picture.value == ml.explore(rois, protocol="published").picture.value


@pytest.mark.parametrize(
    ("start", "hidden"),
    [
        ({"alpha": 0.0123456, "n_trees": 7, "kind": "real", "shuffle": True}, set()),
        ({"classifier": "qdc", "protocol": "published"}, {"n_trees"}),
        ({"features": "haar"}, {"alpha", "kind"}),
        ({"features": "lesion_model"}, {"alpha", "kind", "n_trees", "classifier"}),
    ],
)
def test_the_code_reproduces_the_view_and_idle_controls_hide(start, hidden, rois):
    view = ml.explore(rois, **start)
    exec(view.code, names := {"samples": rois})
    assert names["result"].predictions.equals(view.result.predictions)
    assert {
        k for k, control in view.controls.items() if control.layout.visibility == "hidden"
    } == hidden


def test_pins(rois):
    view = ml.explore(rois)
    for _ in range(7):
        view.pin()
    view.controls["classifier"].value = "svm"
    assert list(view.pins) == [f"pin {n}" for n in range(3, 8)]
    assert "adaboost-rf" in view.pin_table.value and "svm" not in view.pin_table.value
    view.clear_pins()
    assert view.pin_table.value == ""


def test_a_view_says_busy_shows_errors_and_has_a_still_picture():
    def draw(n=1):
        plt.plot([0, 1 / n])
        return f"<{n}>"

    view, statuses = ml.live(draw, n=(0, 3)), []
    assert {"image/png", "application/vnd.jupyter.widget-view+json"} < set(view._repr_mimebundle_())
    assert not view.controls["n"].continuous_update
    view.status.observe(lambda change: statuses.append(change.new), "value")
    view.controls["n"].value = 0
    view.controls["n"].value = 2
    assert "Working" in statuses[0] and "ZeroDivisionError" in statuses[1]
    assert statuses[-1] == "&lt;2&gt;"
    with pytest.raises(ZeroDivisionError):
        ml.live(lambda n=0: draw(n), n=(0, 3))


def test_importing_compiles_nothing_and_starts_no_threads():
    code = """
import sys, threading, mammolab
assert "numpy" not in sys.modules
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    [getattr(mammolab, name) for name in mammolab.__all__]
assert not compiled.buffer and threading.active_count() == 1
"""
    subprocess.run([sys.executable, "-c", code], check=True)
