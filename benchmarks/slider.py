"""From releasing a slider to the new picture, in Chromium, on mini-MIAS."""

import statistics
import tempfile
from pathlib import Path

import nbformat

from scripts.browser import drag, lab, run_all

from .timing import header, ratio_row

START = "import mammolab as ml\nrois = ml.load_mias().rois()\n"
OURS = "ml.explore(rois)"
INTERACT = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import ipywidgets as w, matplotlib.pyplot as plt, numpy as np
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay
from benchmarks import baselines

X = baselines.dost_features(rois.images)

@w.interact(
    alpha=w.FloatLogSlider(7e-4, min=-5, max=-1, step=0.05, continuous_update=False),
    trees=w.IntSlider(20, min=1, max=100, continuous_update=False),
)
def show(alpha, trees):
    scores = baselines.strict_scores(X, rois.labels, rois.patients, alpha, trees)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5))
    RocCurveDisplay.from_predictions(rois.labels == "malignant", scores, ax=left)
    ConfusionMatrixDisplay.from_predictions(rois.labels == "malignant", scores > 0.5, ax=right)
    plt.show()
"""
MOVES = {"alpha": [0.55, 0.7, 0.6, 0.5, 0.65], "trees": [0.1, 0.3, 0.15, 0.25, 0.2]}


def main():
    medians = {}
    with tempfile.TemporaryDirectory() as folder, lab(Path(folder)) as page:
        for name, code in {"interact": INTERACT, "ours": OURS}.items():
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            notebook = nbformat.v4.new_notebook(
                cells=[nbformat.v4.new_code_cell(START + code)], metadata=kernel
            )
            nbformat.write(notebook, Path(folder) / f"{name}.ipynb")
            panel = run_all(page, f"{name}.ipynb")
            panel.locator(".jp-OutputArea img").wait_for()
            for control, shares in MOVES.items():
                slider = panel.locator(".widget-slider", has_text=control)
                medians[name, control] = statistics.median(
                    drag(page, slider, share) for share in shares
                )
    header("Release to picture", "`interact`", "`explore`", "Ratio", "Target")
    for control in MOVES:
        ratio_row(
            f"The {control} slider", medians["interact", control], medians["ours", control], "20x"
        )
