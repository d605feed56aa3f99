"""Classifiers, cross-validation, sweeps and shuffles, against scikit-learn and Weka."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

import mammolab as ml
from mammolab.evaluation.cache import clear_cache

from . import baselines
from .timing import ddsm_masses, ratio_header, ratio_row, row, seconds, timed

WEKA = Path("/usr/share/java/weka.jar")


def check_alike(theirs, ours, labels):
    """Forests draw their own random numbers, so they agree closely and not exactly.

    Scores that have nothing to do with each other would correlate by 0, give or take 1 / sqrt(n).
    """
    assert spearmanr(theirs, ours).statistic > 5 / np.sqrt(len(labels))
    assert abs(roc_auc_score(labels, theirs) - roc_auc_score(labels, ours)) < 1 / np.sqrt(
        len(labels)
    )


def weka(X, labels):
    with tempfile.TemporaryDirectory() as folder:
        lines = ["@relation lesions", *(f"@attribute f{n} numeric" for n in range(X.shape[1]))]
        lines += ["@attribute label {benign,malignant}", "@data"]
        lines += [",".join([*map(str, values), label]) for values, label in zip(X, labels)]
        (file := Path(folder) / "lesions.arff").write_text("\n".join(lines), encoding="utf-8")
        command = ["java", "-cp", WEKA, Path(__file__).with_name("Forest.java"), file]
        return map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())


def forests(name, X, labels, target, repeats):
    """Both classifiers go through scikit-learn's own loop."""
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, labels))
    (theirs, expected), (ours, scores) = (
        timed(partial(cross_val_predict, model, X, labels, cv=folds, method="predict_proba"), n)
        for model, n in zip([baselines.forest(), ml.AdaBoostForest(random_state=0)], repeats)
    )
    check_alike(expected[:, 1], scores[:, 1], labels)
    job = f"Boosted forests, {name}, {len(X):,} x {X.shape[1]:,}"
    ratio_row(job, theirs, ours, target)
    if len(X) < 200 and WEKA.exists():
        theirs, auc = weka(X, labels)
        assert abs(auc - roc_auc_score(labels, scores[:, 1])) < 0.1
        ratio_row("The same, against Weka, warm", theirs, ours, "10x")
    elif len(X) < 200:
        row("The same, against Weka", "not installed", *[""] * 4)


def against(name, theirs, job, target, repeats):
    """Our side starts from the images, with an empty cache."""

    def cold(n_jobs):
        clear_cache()
        job(n_jobs=n_jobs)

    ours, on_all_cores = (seconds(partial(cold, n_jobs), repeats) for n_jobs in (1, -1))
    ratio_row(name, theirs, ours, target, on_all_cores)


def strict(samples, alpha=7e-4, X=None):
    """The seconds that the baseline takes on our folds, once it is seen to agree with us."""
    result = ml.evaluate(ml.dost_model(alpha=alpha), samples)
    folds = PredefinedSplit(result.fold)

    def job():
        features = baselines.dost_features(samples.images) if X is None else X
        return baselines.strict_scores(features, samples.labels, folds, alpha)

    elapsed, scores = timed(job, 1)
    check_alike(scores, result.scores[:, 1], samples.labels)
    return elapsed


def main():
    ratio_header("Ten folds", "scikit-learn")
    rois = ml.load_mias().rois()
    masses = ddsm_masses()
    model = ml.dost_model()
    X, wide = (ml.DOSTFeatures().transform(each.images) for each in (rois, masses))
    for alpha in (7e-4, 6e-3):
        kept = ml.WelchSelector(alpha).fit_transform(X, rois.labels)
        forests("mini-MIAS", kept, rois.labels, "200x", (1, 25))
    forests("DDSM", wide[:, :11000].copy(), masses.labels, "25x", (1, 1))

    kept = ml.WelchSelector().fit_transform(wide, masses.labels)
    (theirs, expected), (ours, margins) = (
        timed(
            partial(cross_val_predict, svm, kept, masses.labels, cv=10, method="decision_function"),
            1,
        )
        for svm in (SVC(), ml.make_classifier("svm")[-1])
    )
    np.testing.assert_allclose(margins, expected, atol=0.005)
    ratio_row(f"The SVM, DDSM, {len(kept):,} x {kept.shape[1]:,}", theirs, ours, "20x")

    for name, samples, target in [
        ("mini-MIAS", rois, "120x"),
        ("other phantoms, 256 px", ml.make_phantoms(random_state=8).rois(256), ""),
    ]:
        job = partial(
            lambda samples, n_jobs: ml.evaluate(model, samples, n_jobs=n_jobs).metrics, samples
        )
        against(f"The strict DOST pipeline, {name}", strict(samples), job, target, 15)

    grid = {"alpha": [5e-4, 2e-3, 6e-3]}
    theirs = sum(strict(rois, alpha, X) for alpha in grid["alpha"])
    against(
        "A sweep of three alphas", theirs, partial(ml.sweep, model, rois, grid, nested=False), "", 3
    )
