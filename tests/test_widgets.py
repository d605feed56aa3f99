import io
import subprocess
import sys
import time
from functools import partial

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image
from tqdm import tqdm

import mammolab as ml
from mammolab.course.stills import WIDGET
from mammolab.parallel import parallel_map


def settings_to_try(control):
    if isinstance(control, ipywidgets.FloatLogSlider):
        return [control.base**control.min, control.base**control.max]
    if isinstance(control, ipywidgets.SelectionSlider):
        return [control.options[0], control.options[-1]]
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
    for n_trees in range(1, 8):
        view.controls["n_trees"].value = n_trees
        view.pin()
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
    assert {"image/png", WIDGET} < set(view._repr_mimebundle_()[0])
    assert not view.controls["n"].continuous_update
    view.status.observe(lambda change: statuses.append(change.new), "value")
    view.controls["n"].value = 0
    view.controls["n"].value = 2
    assert "Working" in statuses[0] and "ZeroDivisionError" in statuses[1]
    assert statuses[-1] == "&lt;2&gt;"
    with pytest.raises(ZeroDivisionError):
        ml.live(lambda n=0: draw(n), n=(0, 3))


def test_new_shuffles_and_their_spread(rois):
    view, aucs = ml.explore(rois), []
    for _ in range(3):
        view.new_shuffle()
        aucs.append(view.result.metrics["auc"])
    assert len(set(aucs)) == 3 and f"from {min(aucs):.2f} to {max(aucs):.2f}" in view.text
    exec(view.code, names := {"samples": rois})
    assert names["result"].metrics["auc"] == aucs[-1]


def test_the_explorer_starts_at_the_given_values_or_lists_the_choices(rois):
    settings = ml.explore(rois, alpha=0.5, n_trees=500).result.model.get_params()
    assert (settings["welchselector__alpha"], settings["adaboostforest__n_trees"]) == (0.5, 500)
    assert ml.explore(rois, alpha=1.234e-9).result.model[1].alpha == 1.234e-9
    for start, cause in [
        ({"classifier": "SVN"}, "knn, svm"),
        ({"alpha": 2}, "between"),
        ({"n_trees": 0}, "from 1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ml.explore(rois, **start)


def test_the_explorer_says_which_windows_the_lesion_model_needs(phantoms, rois):
    for samples, warned in [(phantoms.rois(32), True), (rois, False)]:
        assert ('window="lesion"' in ml.explore(samples, features="lesion_model").text) == warned


def ink(view):
    return (np.asarray(Image.open(io.BytesIO(view.picture.value)).convert("L")) < 200).sum()


@pytest.mark.parametrize(
    "ending", [lambda ax: plt.show(), lambda ax: ax, lambda ax: ax.figure, lambda ax: [ax]]
)
def test_a_users_function_may_end_as_it_likes(ending):
    def draw(n=1, *, label):
        print(label)
        plt.plot([0, n])
        return ending(plt.gca())

    theirs = plt.figure()
    view = ml.live(draw, n=(1, 3), label=ipywidgets.fixed("mine"))
    assert ink(view) > 500 and view.text == "mine" and list(view.controls) == ["n"]
    assert plt.gcf() is theirs and not theirs.axes


def test_slow_work_fades_the_picture_and_shows_its_progress(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    monkeypatch.setattr("mammolab.progress.tqdm", partial(tqdm, disable=False))
    seen = []

    def draw(n=0):
        parallel_map(time.sleep, [0.3] * n, "Naps", 1)

    view = ml.live(draw, n=(0, 3))
    view.status.observe(lambda change: seen.append((change.new, view._dom_classes)), "value")
    view.controls["n"].value = 3
    assert any("Naps" in text and "mammolab-stale" in classes for text, classes in seen)
    assert not view._dom_classes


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
