"""Cross-validation, sweeps and shuffles, against scikit-learn."""

from functools import partial
from itertools import product

from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mammolab as ml
from mammolab.evaluation.cache import clear_cache

from . import baselines
from .timing import ddsm_masses, header, ratio_row, seconds


def forests(name, X, labels, target, repeats):
    """On one thread, both classifiers go through scikit-learn's own loop."""
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, labels))
    theirs, alone = (
        seconds(partial(cross_val_predict, model, X, labels, cv=folds, method="predict_proba"), n)
        for model, n in zip([baselines.forest(), ml.AdaBoostForest(random_state=0)], repeats)
    )
    model = make_pipeline(FunctionTransformer(lambda rows: rows[:, 0]), ml.AdaBoostForest())
    ours = seconds(partial(ml.evaluate, model, ml.Samples(X[:, None], labels)), repeats[1])
    job = f"`AdaBoostForest` ten-fold, {name}, {len(X):,} x {X.shape[1]:,}"
    ratio_row(job, theirs, ours, target, alone)


def against(name, theirs, job, target, repeats):
    """Our side starts from the images, with an empty cache."""

    def cold(n_jobs):
        clear_cache()
        job(n_jobs=n_jobs)

    ours, alone = (seconds(partial(cold, n_jobs), repeats) for n_jobs in (-1, 1))
    ratio_row(name, theirs, ours, target, alone)


def main():
    header("Job", "Baseline", "Ours", "Ratio", "Target", "Ours on one thread")
    rois, masses = ml.load_mias().rois(), ddsm_masses()
    X, model = baselines.dost_features(rois.images), ml.dost_model()
    for alpha in (7e-4, 6e-3):
        kept = ml.WelchSelector(alpha).fit_transform(X, rois.labels)
        forests(f"mini-MIAS, alpha {alpha:g}", kept, rois.labels, "100x", (3, 15))
    wide = ml.DOSTFeatures().transform(masses.images)[:, :11000].copy()
    forests("DDSM", wide, masses.labels, "15x", (1, 3))

    def strict(samples):
        features = baselines.dost_features(samples.images)
        return baselines.strict_auc(features, samples.labels, samples.patients)

    for name, samples, target, repeats in [
        ("mini-MIAS", rois, "50x", 3),
        ("other phantoms, 64 px", ml.make_phantoms(random_state=7).rois(64), "", 1),
        ("other phantoms, 256 px", ml.make_phantoms(random_state=8).rois(256), "", 1),
        ("1,304 DDSM masses", masses, "", 1),
    ]:
        against(
            f"Strict ten-fold DOST pipeline, {name}",
            seconds(partial(strict, samples), repeats),
            lambda samples=samples, **options: ml.evaluate(model, samples, **options).metrics,
            target,
            9,
        )

    grid = {"alpha": ml.papers.beura.ALPHAS, "n_trees": [10, 20, 40, 80, 100]}
    cell = partial(baselines.strict_auc, X, rois.labels, rois.patients)
    ends = product([min(grid["alpha"]), max(grid["alpha"])], grid["n_trees"])
    theirs = 5 * sum(seconds(partial(cell, alpha=a, n_trees=n), 1) for a, n in ends)
    against(
        "Table 3's ten alphas by five tree counts (baseline: two alphas, scaled)",
        theirs,
        partial(ml.sweep, model, rois, grid, nested=False),
        "100x",
        3,
    )

    shuffles = [
        partial(baselines.strict_auc, X, rois.shuffled(n).labels, rois.patients) for n in range(5)
    ]
    theirs = sum(seconds(shuffle, 1) for shuffle in shuffles) * 201 / 5
    against(
        "200 shuffles (baseline: 5, scaled)",
        theirs,
        partial(ml.permutation_test, model, rois),
        "60x",
        3,
    )
