"""The checks for notebooks 08 to 15. Each gives a hint, or None if the answer is right."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from ..classifiers.named import make_classifier
from ..datasets.dataset import Dataset
from ..datasets.samples import Samples
from ..evaluation.comparison import compare
from ..evaluation.fitted import predict
from ..evaluation.froc import Froc
from ..evaluation.protocols import evaluate
from ..evaluation.result import Result
from ..features import DOSTFeatures, DWTFeatures, SphericalFeatures
from ..models import dost_model, lesion_model
from ..papers import ganesan
from ..transforms.dwt import dwt_bands
from ..transforms.sphere import row_areas
from .checking import close


def _judge_pair(answer: ArrayLike, right: Sequence[float], hint: str) -> str | None:
    if close(answer, right):
        return None
    if np.shape(answer) != (2,):
        return "Give a list of two numbers."
    return "The two numbers are the wrong way round." if close(answer, right[::-1]) else hint


def _judge_metric(answer: float, result: Result, metric: str, hint: str) -> str | None:
    if close(answer, result.metrics[metric]):
        return None
    if close(answer, result.metrics["accuracy"]):
        return f"That is the plain accuracy. Look for {metric!r} in the result's metrics."
    return hint


def exercise_08_1(answer: Sequence[str]) -> str | None:
    stripes = np.indices((32, 32))[0] % 2.0
    both = [dwt_bands(image, level=1) for image in (stripes, stripes.T)]
    right = ["HVD"[np.argmax([abs(bands[f"{k}1"]).mean() for k in "HVD"])] for bands in both]
    letters = [name.strip().upper()[0] for name in answer]
    if letters == right:
        return None
    if letters == right[::-1]:
        return "Look at your image with plt.imshow. In horizontal stripes, each row has one value."
    return "Name two of H1, V1 and D1: for each image, the one with the largest mean."


def exercise_08_2(answer: ArrayLike, window: np.ndarray) -> str | None:
    images = np.array([window, np.roll(window, 3, axis=1)])
    pairs = [each.transform(images) for each in (DWTFeatures(), DOSTFeatures())]
    right = [np.median(abs(after - before) / (before + 1e-12)) for before, after in pairs]
    hint = "Roll along axis 1, and take the median: a few tiny features would swamp a mean."
    return _judge_pair(answer, right, hint)


def exercise_09_1(answer: ArrayLike, breast: np.ndarray) -> str | None:
    images = np.array([breast, np.roll(breast, 40, axis=1), np.roll(breast, 40, axis=0)])
    before, *moved = SphericalFeatures().transform(images)
    right = [(abs(after - before) / before).max() for after in moved]
    hint = "Divide each change by the feature's first value, and take the largest. Axis 0 is down."
    return _judge_pair(answer, right, hint)


def exercise_09_2(answer: float, breast: np.ndarray) -> str | None:
    quarter = len(breast) // 4
    if close(answer, row_areas(len(breast))[quarter:-quarter].sum()):
        return None
    return "Leave out the top and the bottom quarter of the rows, and add up the others' areas."


def exercise_10_1(answer: ArrayLike, known: np.ndarray, new: np.ndarray) -> str | None:
    nearest = [cdist(new[:, :d], known[:, :d], "chebyshev").min(axis=1) for d in (2, None)]
    hint = "Fit on the known windows alone. A new one counts if all its log densities are -inf."
    return _judge_pair(answer, [np.mean(each >= 0.5) for each in nearest], hint)


def exercise_10_2(answer: BaseEstimator, rois: Samples) -> str | None:
    parts = [answer, *answer.get_params().values()]
    grids = [ParameterGrid(part.param_grid) for part in parts if hasattr(part, "param_grid")]
    if not grids:
        return (
            "The model holds no search. A gamma that was chosen beforehand has seen the test "
            "folds, so make the GridSearchCV itself a step."
        )
    settings = [item for grid in grids for setting in grid for item in setting.items()]
    if len({value for name, value in settings if name.endswith("gamma")}) < 2:
        return "Give the search at least two values of gamma."
    if not any(isinstance(part, DWTFeatures) for part in parts):
        return "The model will be given images, so it must start with ml.DWTFeatures()."
    clone(answer).fit(rois.images, rois.labels)  # A misnamed parameter shows only now.
    return None


def exercise_11_1(answer: ArrayLike, windows: Samples) -> str | None:
    normal = windows.labels == "normal"
    labels = np.where(normal, "normal", "lesion")
    merged = Samples(windows.images, labels, windows.patients, classes=["normal", "lesion"])
    model = ganesan.model("dwt", "ldc")
    right = [evaluate(model, each).metrics["auc"] for each in (merged, windows[~normal])]
    hint = "The first question uses every window, benign ones too. The second has no normal ones."
    return _judge_pair(answer, right, hint)


def exercise_11_2(answer: float, windows: Samples) -> str | None:
    result = evaluate(dost_model(), windows, n_folds=3)
    hint = "Evaluate ml.dost_model() as it comes, on all the windows, with n_folds=3."
    return _judge_metric(answer, result, "balanced_accuracy", hint)


def exercise_11_3(answer: ArrayLike, breasts: Samples) -> str | None:
    auc = compare({"dwt": ganesan.model("dwt", "svm")}, breasts, repeats=1).table["auc"]
    hint = "Compare on the whole breasts, not the windows, with repeats=1. Read the column 'auc'."
    return _judge_pair(answer, [auc["dwt"], auc["mean brightness"]], hint)


def exercise_12_1(answer: float, profiles: np.ndarray, lesions: Samples) -> str | None:
    result = evaluate(
        make_classifier("ldc"), Samples(pd.DataFrame(profiles), lesions.labels, lesions.patients)
    )
    hint = "Use all six columns, and name the patients, so that the folds keep each one whole."
    return _judge_metric(answer, result, "auc", hint)


def exercise_12_2(answer: Result, views: Samples) -> str | None:
    right = evaluate(make_classifier("ldc"), views, pool="breast")
    if len(answer.predictions) != len(right.predictions):
        return "This result does not have one row for each breast. Pass pool='breast'."
    return None if close(answer.metrics["auc"], right.metrics["auc"]) else "Use the LDC."


def exercise_13_1(answer: float, upside_down: Dataset) -> str | None:
    result = evaluate(lesion_model(), upside_down.rois(window="lesion"))
    hint = "Cut the windows from flipped(data), not from data, and with window='lesion'."
    return _judge_metric(answer, result, "auc", hint)


def exercise_13_2(answer: ArrayLike, model: BaseEstimator, films: Dataset) -> str | None:
    right = predict(model, films).filter(like="score_").iloc[:, -1]
    if close(answer, right):
        return None
    if np.shape(answer) != right.shape:
        return "Give one number for each lesion: the last column of predict_proba."
    if close(answer, 1 - right):
        return "Those are the probabilities of the other class. Take the last column."
    return "Cut the windows as in training. A plain array cannot say how it was cut."


def exercise_14_1(answer: float, result: Froc) -> str | None:
    enough = result.curve["sensitivity"] >= 0.5
    if close(answer, result.curve["false_marks"][enough].min()):
        return None
    return "Of the rows with a sensitivity of 0.5 or more, take the fewest false marks."


def exercise_14_2(answer: float, result: Froc, data: Dataset) -> str | None:
    false = result.false_marks
    marked = false["path"][false["score"] >= result.at(1)["threshold"]]
    normal = pd.Series(data.table["path"][data.table["label"] == "normal"].unique())
    if close(answer, normal.isin(marked).mean()):
        return None
    return "Count films, not marks, and only the normal ones. result.at(1) has the threshold."


def exercise_15_1(answer: float, data: Dataset) -> str | None:
    result = evaluate(lesion_model(), data.rois(window="lesion"))
    hint = "The lesion model needs windows that follow the lesion's size: window='lesion'."
    return _judge_metric(answer, result, "auc", hint)


def exercise_15_2(answer: ArrayLike, result: Result) -> str | None:
    chosen = result.at(sensitivity=0.9)
    hint = "The share of cancers found is the sensitivity. Give that to result.at, by name."
    return _judge_pair(
        answer, np.r_[chosen.threshold, chosen.metrics["specificity"]].tolist(), hint
    )
