"""Sweeps that are interrupted."""

import os
import subprocess
import sys

import pytest
from sklearn.base import clone

import mammolab as ml
from mammolab.evaluation import sweeps

GRID = {"alpha": [1e-3, 0.05], "n_trees": [3, 9]}


@pytest.fixture
def calls(rois, monkeypatch, tmp_path):
    """Interrupts a sweep after three of its four cells, and counts the cells that run later."""
    monkeypatch.setenv("MAMMOLAB_CACHE", str(tmp_path / "cache"))
    calls, run_cell = [], sweeps._run_cell

    def failing_once(*job):
        calls.append(job)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return run_cell(*job)

    monkeypatch.setattr(sweeps, "_run_cell", failing_once)
    with pytest.raises(KeyboardInterrupt):
        table(rois)
    return lambda: len(calls) - 4


def table(samples, model=None):
    return ml.sweep(model or ml.dost_model(), samples, GRID, n_folds=3, n_jobs=1).table


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_interrupted_sweep_goes_on(calls, rois, tmp_path):
    table(ml.Samples(rois.images[:, ::-1], rois.labels, rois.patients))
    assert calls() == 4  # Other pixels take nothing from the checkpoint.
    ml.save_model(ml.dost_model().fit(rois.images, rois.labels), tmp_path / "model.skops")
    resumed = table(rois, clone(ml.load_model(tmp_path / "model.skops")))
    assert calls() == 5
    assert resumed.equals(table(rois)) and calls() == 9


def test_damaged_checkpoints_are_run_again(calls, rois, tmp_path):
    first, second, _ = sorted(tmp_path.glob("cache/unfinished/*/*"))
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:300])
    resumed = table(rois)
    assert calls() == 3 and resumed.equals(table(rois))


def test_a_cache_that_cannot_be_written_costs_no_result(rois, tmp_path, monkeypatch):
    expected = table(rois)
    (tmp_path / "file").touch()
    monkeypatch.setenv("MAMMOLAB_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="cannot be saved"):
        assert table(rois).equals(expected)


STUDY = """
import os, numpy as np, mammolab as ml
from sklearn.linear_model import LogisticRegression
class Model(LogisticRegression):
    def fit(self, X, y):
        if self.C == 3 and "STOP" in os.environ:
            raise KeyboardInterrupt
        print("fit", self.C)
        return super().fit(self.pick(X), y)
    def decision_function(self, X):
        return super().decision_function(self.pick(X))
    def pick(self, X):
        import helper
        in_a_file = int(open("row.txt").read())
        return X[:, max(in_a_file, (ROW + helper.ROW) * (self.C == 1))]
X = np.random.default_rng(0).normal(size=(40, 2, 1))
X[::2, 0] += 9
samples = ml.Samples(X, ["benign", "malignant"] * 20)
swept = ml.sweep(Model(), samples, {"C": [1, 2, 3]}, nested=False, n_folds=2, n_jobs=1)
print((swept.table["auc"] == 1).tolist())
"""


@pytest.mark.parametrize(
    ("edited", "perfect"),
    [
        (None, [True, True, True]),
        ("notebook", [False, True, True]),
        ("module", [False, True, True]),
        ("data", [False, False, False]),
    ],
)
def test_a_sweep_starts_again_after_any_edit(edited, perfect, tmp_path):
    def run(edit, **environment):
        (tmp_path / "helper.py").write_text(f"ROW = {int(edit == 'module')}", encoding="utf-8")
        (tmp_path / "row.txt").write_text(str(int(edit == "data")), encoding="utf-8")
        command = [sys.executable, "-B", "-c", f"ROW = {int(edit == 'notebook')}{STUDY}"]
        environment = os.environ | environment | {"MAMMOLAB_CACHE": str(tmp_path)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "KeyboardInterrupt" in run(None, STOP="1").stderr
    resumed = run(edited)
    assert resumed.stdout.splitlines()[-1] == str(perfect)
    assert ("starts again" in resumed.stderr) == ("fit 1" in resumed.stdout) == bool(edited)
