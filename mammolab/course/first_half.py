"""The checks for notebooks 00 to 07. Each gives a hint, or None if the answer is right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..datasets.dataset import Dataset
from ..datasets.phantom_films import PhantomFilm
from ..datasets.samples import Samples
from ..evaluation.protocols import evaluate
from ..models import dost_model
from ..preprocessing.breast import breast_mask, isolate_breast
from ..preprocessing.pectoral import pectoral_mask
from ..selection import WelchSelector
from ..transforms.dost import idost2
from .checking import close


def _first_wrong(answer: Any, parts: dict[str, tuple[float, str]]) -> str | None:
    """The hint for the first wrong entry of a dict. Each part is (right value, hint)."""
    for key, (right, hint) in parts.items():
        if not close(answer[key], right):
            return f'Look again at "{key}". {hint}'
    return None


def _passing(features: np.ndarray, labels: np.ndarray, alpha: float) -> np.ndarray:
    return WelchSelector(alpha).fit(features, labels).pvalues_ <= alpha


def _dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def exercise_00_1(answer: Any, data: Dataset) -> str | None:
    counts = dict(answer)
    right = dict(data.table["label"].value_counts())
    if missing := sorted(right.keys() - counts.keys()):
        return f"There is no count for {missing[0]!r}. Use data.table: rois holds only lesions."
    return None if counts == right else 'Count every row of data.table, by its "label" column.'


def exercise_00_2(answer: Any, rois: Samples) -> str | None:
    metrics = evaluate(dost_model("svm"), rois).metrics
    if close(answer, metrics["auc"]):
        return None
    if close(answer, metrics["accuracy"]):
        return 'That is the accuracy. Take .metrics["auc"].'
    return "Change only the last step, and evaluate the new pipeline, not the old one."


def exercise_01_1(answer: Any, rois: Samples) -> str | None:
    windows = pd.Series(rois.patients).value_counts()
    if close(answer, (windows > 1).sum()):
        return None
    if close(answer, windows[windows > 1].sum()):
        return "That counts their windows. Count each patient once."
    return "Count the windows of each patient in rois.table, and then the counts above 1."


def exercise_01_2(answer: Any, rois: Samples) -> str | None:
    brightness = rois.images.mean(axis=(1, 2))
    gap = brightness[rois.labels == "malignant"].mean() - brightness[rois.labels == "benign"].mean()
    if close(answer, gap / brightness.std(), 0.01):
        return None
    if close(answer, gap):
        return "That is the gap itself. Divide it by the standard deviation."
    return "Take malignant minus benign, and the spread of the windows' means, not of the pixels."


def exercise_02_1(answer: Any, matrix: np.ndarray, signal: np.ndarray) -> str | None:
    if np.iscomplexobj(answer):
        return "These are complex numbers. Take their magnitudes with abs."
    if close(answer, abs(matrix @ signal)[len(signal) // 2 :][16:32]):
        return None
    return "Take 16 magnitudes of D @ signal. The negative bands come first, and fill N // 2 rows."


def exercise_02_2(answer: Any, features: np.ndarray) -> str | None:
    if close(answer, len({column.tobytes() for column in features.T})):
        return None
    return "Compare whole columns, not rows or single values. np.unique takes an axis."


def exercise_02_3(answer: Any, coefficients: np.ndarray) -> str | None:
    size = abs(coefficients)
    right = idost2(np.where(size >= np.percentile(size, 98), coefficients, 0)).real
    if np.shape(answer) != right.shape:
        return "Keep the shape of S: set the other coefficients to zero, and then invert."
    # A few coefficients more or fewer at the cut matter little beside all that is dropped.
    error, dropped = (np.linalg.norm(right - each) for each in (answer, idost2(coefficients)))
    if error < dropped / 4 or close(np.real(answer), right):
        return None
    return "The largest 2% lie above the 98th percentile of abs(S). Keep their complex values."


def exercise_03_1(answer: Any, features: np.ndarray, rois: Samples) -> str | None:
    even, odd = (_passing(features[n::2], rois.labels[n::2], 6e-3) for n in (0, 1))
    halving = "Slice X and the labels alike, with [0::2] or [1::2], and use alpha 6e-3."
    parts = {
        "even": (even.sum(), halving),
        "odd": (odd.sum(), halving),
        "both": ((even & odd).sum(), "A feature must pass in both halves: that is &, not |."),
    }
    return _first_wrong(answer, parts)


def exercise_03_2(answer: Any, features: np.ndarray, rois: Samples) -> str | None:
    labellings = [rois.labels, *(rois.shuffled(seed).labels for seed in range(30))]
    counts = np.array([_passing(features, labels, 7e-4).sum() for labels in labellings])
    reached = (counts[1:] >= counts[0]).sum()
    if close(answer, (reached + 1) / 31):
        return None
    if close(answer, reached / 30):
        return "The true labels count as one more shuffle: add 1 above and below the line."
    return (
        "Use seeds 0 to 29, and count the shuffles that pass at least as many as the true labels."
    )


def exercise_03_3(answer: Any, pvalues: np.ndarray) -> str | None:
    if close(answer, (pvalues <= 0.05 / (len(pvalues) // 2 + 2)).sum()):
        return None
    return "Twins are one test, so divide 0.05 by the distinct features only. Then count all of p."


def exercise_04_1(answer: Any, model: Pipeline, rois: Samples) -> str | None:
    if close(answer, clone(model).fit(rois.images, rois.labels).score(rois.images, rois.labels)):
        return None
    return "Use no folds here: give model.fit and model.score the same images and labels."


def exercise_04_2(answer: Any, counts: dict[str, int]) -> str | None:
    tp, fn, fp, tn = (counts[name] for name in ("TP", "FN", "FP", "TN"))
    above, below = tp * tn - fp * fn, (tp + fn) * (tn + fp) * (tp + fp) * (tn + fn)
    parts = {
        "with root": (
            above / below**0.5,
            "The root covers all four sums, and x**1 / 2 is no root.",
        ),
        "without": (above / below, "Divide by the product of all four sums."),
    }
    return _first_wrong(answer, parts)


def exercise_05_1(answer: Any, rois: Samples) -> str | None:
    if len(set(answer)) == 1:
        return "These are all the same. Give ml.evaluate another random_state each time."
    right = [evaluate(dost_model(), rois, random_state=n).metrics["accuracy"] for n in range(10)]
    if close(sorted(answer), sorted(right)):
        return None
    return "Give ten accuracies of ml.dost_model(), with random_state 0 to 9 in ml.evaluate."


def exercise_05_2(answer: Any, rois: Samples) -> str | None:
    model = dost_model("svm", 6e-3).set_params(dostfeatures__kind="real")
    hint = 'It is the accuracy with all three changes: kind="real", alpha 6e-3 and the SVM.'
    protocols = "published", "strict"
    return _first_wrong(
        answer, {p: (evaluate(model, rois, p).metrics["accuracy"], hint) for p in protocols}
    )


def exercise_06_1(
    answer: Any, views: np.ndarray, labels: np.ndarray, patients: np.ndarray
) -> str | None:
    def auc(owners: np.ndarray | None) -> float:
        return evaluate(dost_model("svm", 6e-3), Samples(views, labels, owners)).metrics["auc"]

    parts = {
        "by image": (auc(None), "It is the AUC when ml.Samples is given no patients."),
        "by patient": (auc(patients), "It is the AUC when ml.Samples is given the patients too."),
    }
    return _first_wrong(answer, parts)


def exercise_06_2(answer: Any, rois: Samples, alphas: Sequence[float]) -> str | None:
    shuffles = map(rois.shuffled, range(5))
    models = [dost_model(alpha=a) for a in alphas]
    aucs = np.array([[evaluate(m, each).metrics["auc"] for m in models] for each in shuffles])
    parts = {
        "all": (aucs.mean(), "Average the AUC over shuffles 0 to 4 and every alpha."),
        "best": (aucs.max(axis=1).mean(), "Take each shuffle's best AUC, and average those five."),
    }
    return _first_wrong(answer, parts)


def exercise_07_1(answer: Any, truth: PhantomFilm) -> str | None:
    breast = breast_mask(truth.image)
    muscle = pectoral_mask(truth.image, breast)
    parts = {
        "breast": (_dice(breast, truth.breast), "Compare breast_mask's result with truth.breast."),
        "muscle": (_dice(muscle, truth.pectoral), "Compare pectoral_mask's with truth.pectoral."),
    }
    return _first_wrong(answer, parts)


def exercise_07_2(answer: Any, film: np.ndarray) -> str | None:
    change = isolate_breast(0.6 * film).image - isolate_breast(film).image
    parts = {
        "film": (0.4 * film.mean(), "Take abs of the difference, and then its mean."),
        "breast": (abs(change).mean(), "Weaken the film first, and then call isolate_breast."),
    }
    return _first_wrong(answer, parts)
