"""Sweeps, permutation tests and comparisons."""

import os
from dataclasses import replace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import mammolab as ml
from mammolab.evaluation.metrics import MEASURES

GRID = {"alpha": [1e-3, 0.05], "n_trees": [3, 9]}


def test_each_cell_is_an_evaluation(rois):
    grid = {"features": ["dost", "dwt"], "classifier": ["adaboost-rf", "svm"], **GRID}
    table = ml.sweep(ml.dost_model(), rois, grid, repeats=2, nested=False, n_folds=3).table
    assert len(table) == 2 * 2 * 2 * 3  # The SVM has no trees, so it runs once.
    row = table.query("features == 'dwt' and alpha == 0.05 and n_trees == 9 and repeat == 1")
    model = ml.dost_model(alpha=0.05).set_params(
        dostfeatures=ml.DWTFeatures(), adaboostforest__n_trees=9
    )
    assert row["auc"].item() == ml.evaluate(model, rois, random_state=1, n_folds=3).metrics["auc"]


def test_the_nested_estimate_picks_on_training_patients_alone(rois):
    alphas = [1e-4, 1e-2, 0.3]
    (nested,) = ml.sweep(ml.dost_model("knn"), rois, {"alpha": alphas}, n_folds=3).nested_results
    for fold in (1, 2, 3):
        train, test = rois[nested.fold != fold], rois[nested.fold == fold]
        inner = [
            ml.evaluate(ml.dost_model("knn", a), train, n_folds=5).metrics["auc"] for a in alphas
        ]
        model = ml.dost_model("knn", alphas[np.argmax(inner)]).fit(train.images, train.labels)
        assert_allclose(nested.scores[nested.fold == fold], model.predict_proba(test.images))


def test_on_noise_the_best_cell_is_optimistic_and_the_nested_estimate_is_not(rois):
    grid = {"alpha": [1e-3, 3e-3, 0.01, 0.03, 0.1], "n_trees": [1, 2, 3]}
    runs = [ml.sweep(ml.dost_model(), rois.shuffled(n), grid, n_folds=3) for n in range(12)]
    assert np.mean([run.best["auc"] - run.table["auc"].mean() for run in runs]) > 0.07
    assert np.mean([run.nested["auc"] for run in runs]) == pytest.approx(0.5, abs=0.07)


def test_a_dask_cluster_gives_equal_results_though_a_worker_dies(rois, tmp_path):
    distributed = pytest.importorskip("distributed")
    last_words, here = tmp_path / "died", os.getpid()

    class Mortal(LogisticRegression):
        def fit(self, X, y):
            if self.C == 4 and os.getpid() != here and not last_words.exists():
                last_words.touch()
                os._exit(1)
            return super().fit(X, y)

    def run():
        model = make_pipeline(ml.DWTFeatures(), Mortal())
        swept = ml.sweep(model, rois, {"C": list(range(1, 9))}, n_folds=3)
        return swept.table, swept.nested, ml.permutation_test(model, rois, 4).table

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        remote = run()
    assert last_words.exists()
    assert all(there.equals(local) for there, local in zip(remote, run()))


@pytest.mark.parametrize(
    ("grid", "cause"),
    [({"alpa": [0.1]}, "alpa"), ({"alpha": 0.1}, "grid of lists"), ({"features": ["x"]}, "Choose")],
)
def test_bad_grids(grid, cause, rois):
    with pytest.raises(ValueError, match=cause):
        ml.sweep(ml.dost_model(), rois, grid)


def test_shuffles_move_whole_patients(rois):
    shuffled = rois.shuffled(1)
    assert shuffled.table.groupby("patient")["label"].nunique().max() == 1
    assert 0.3 < (shuffled.labels != rois.labels).mean() < 0.7
    assert "shuffled" in shuffled.name


@pytest.mark.parametrize("metric", ["auc", "rrse"])
def test_a_real_signal_gets_the_smallest_pvalue(metric, rois):
    assert ml.permutation_test(ml.dost_model(), rois, 19, metric, n_folds=3).pvalue == 1 / 20


def test_compare_pairs_models_and_adds_the_shortcuts(rois):
    models = {
        "svm": ml.dost_model("svm"),
        "same": ml.dost_model("svm"),
        "knn": ml.dost_model("knn"),
    }
    comparison = ml.compare(models, rois)
    table, (svm, *_) = comparison.table, comparison.results.values()
    assert list(table.index[3:]) == ["majority class", "mean brightness", "lesion size"]
    assert table.loc["majority class", "auc"] == 0.5
    assert table.loc["same"].filter(like="difference").tolist() == [0, 0, 0]
    assert_array_equal(svm.fold, comparison.results["lesion size"].fold)
    assert table.loc["same", "p_value"] == 1 and table.loc["majority class", "p_value"] < 0.05
    runs = [ml.evaluate(models["svm"], rois, random_state=seed) for seed in range(5)]
    assert svm.predictions.equals(runs[0].predictions)
    assert table.loc["svm", "auc"] == pytest.approx(np.mean([run.metrics["auc"] for run in runs]))


def test_beating_the_majority_class_agrees_with_the_models_own_interval(rois):
    for model, samples in [(ml.dost_model(), rois.shuffled()), (ml.dost_model("svm"), rois)]:
        ours, majority, *_ = ml.compare([model], samples, repeats=2).table.itertuples()
        assert_allclose(
            [majority.difference_low, majority.difference_high], [0.5 - ours.high, 0.5 - ours.low]
        )
        assert (majority.p_value < 0.05) == (ours.low > 0.5 or ours.high < 0.5)


def test_a_paired_interval_is_that_of_a_plain_bootstrap(rois, random):
    test = ml.make_phantoms(90, signal=0.4, size=256, random_state=3).rois(32, "lesion")
    models = {"svm": ml.dost_model("svm"), "knn": ml.dost_model("knn")}
    comparison = ml.compare(models, rois, baselines=False, test=test)
    svm, knn = comparison.results.values()
    rows_of, differences = list(test.table.groupby("patient").indices.values()), []
    for _ in range(400):
        rows = np.concatenate(
            [rows_of[n] for n in random.integers(len(rows_of), size=len(rows_of))]
        )
        aucs = [roc_auc_score(each.truth[rows], each.scores[rows, 1]) for each in (knn, svm)]
        differences.append(aucs[0] - aucs[1])
    ours = comparison.table.loc["knn", ["difference_low", "difference_high"]]
    assert_allclose(ours, np.percentile(differences, [2.5, 97.5]), atol=0.02)


def test_a_shortcuts_auc_is_that_of_its_number(rois, random):
    radii = random.uniform(5, 30, len(rois))
    samples = ml.Samples(rois.images, rois.labels, rois.patients, rois.table.assign(radius=radii))
    own, comparison = roc_auc_score(rois.labels, radii), ml.compare([ml.dost_model()], samples)
    assert comparison.table.loc["lesion size", "auc"] == pytest.approx(max(own, 1 - own))
    assert "favours it" in repr(comparison)

    larger = np.where(np.arange(len(rois)) < 40, "malignant", "benign")
    samples.table["radius"] = np.where(rois.labels == larger, 30, 10)
    table = ml.compare([ml.dost_model()], samples[:40], test=samples[40:]).table
    assert table.loc["lesion size", "auc"] == 0  # The training set chose the direction.


def test_a_column_as_a_rival(rois, random):
    grades = (random.integers(2, 5, len(rois)) + (rois.labels == "malignant")).astype(float)
    grades[:7] = np.nan
    samples = ml.Samples(rois.images, rois.labels, rois.patients, rois.table.assign(birads=grades))
    comparison = ml.compare({"radiologist": "birads", "ours": ml.dost_model()}, samples)
    rival, ours = comparison.results["radiologist"], comparison.results["ours"]
    assert rival.metrics["auc"] == pytest.approx(roc_auc_score(rois.labels[7:], grades[7:]))
    assert ours.predictions.equals(ml.evaluate(ml.dost_model(), samples[7:]).predictions)
    assert "7 of 60 rows are dropped" in repr(comparison)
    assert rival.summary().table.index.tolist() == ["auc"]
    cancers = grades[7:][rois.labels[7:] == "malignant"]
    assert rival.at(threshold=4).metrics["sensitivity"] == np.mean(cancers >= 4)
    for entry, metric, cause in [
        ("birads", "accuracy", "only by metric='auc'"),
        ("side", "auc", "must be a number"),
        ("bi-rads", "auc", "no column"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ml.compare([entry], samples, metric)


def test_the_best_setting_can_be_used(rois):
    grid = {"classifier": ["svm", "adaboost-rf"], "n_trees": [5], "alpha": [0.01, 0.1]}
    for kept in (grid, grid | {"classifier": ["adaboost-rf"]}):
        swept = ml.sweep(make_pipeline(ml.dost_model("knn")), rois, kept, n_folds=3)
        assert (
            ml.evaluate(swept.best_model, rois, n_folds=3).metrics["auc"]
            == swept.table["auc"].max()
        )
    assert type(swept.best_params["n_trees"]) is type(swept.best["n_trees"]) is int
    assert not hasattr(swept.best_model, "classes_")
    assert_allclose(swept.nested_interval, swept.nested_results[0].intervals.loc["auc"])


def test_shuffles_keep_the_class_shares_so_a_constant_answer_is_never_significant(random):
    sizes = np.tile([1, 1, 5, 5, 2], 8)
    labels = np.where(random.random(40) < np.where(sizes == 5, 0.2, 0.7), "malignant", "benign")
    patients = np.arange(40).repeat(sizes)
    samples = ml.Samples(random.random((len(patients), 2, 2)), labels.repeat(sizes), patients)
    assert sorted(samples.shuffled().labels) == sorted(samples.labels)
    constant = DummyClassifier(strategy="constant", constant="benign")
    test = ml.permutation_test(constant, samples, 19)
    assert all(replace(test, metric=metric).pvalue == 1 for metric in MEASURES)
    with pytest.warns(UserWarning, match="cannot be shuffled"):
        ml.Samples(
            samples.images[:6], ["benign"] + ["malignant"] * 5, [0, 1, 1, 2, 2, 2]
        ).shuffled()


def test_without_signal_pvalues_are_seldom_small(random):
    patients, small = np.arange(24).repeat(np.tile([1, 3], 12)), []
    model = make_pipeline(ml.DOSTFeatures("real"), ml.AdaBoostForest(3, 1))
    for _ in range(40):
        labels = random.permutation(["benign", "malignant"] * 12)[patients]
        images = random.random((24, 2, 2))[patients] + 0.1 * random.random((48, 2, 2))
        samples = ml.Samples(images, labels, patients)
        test = ml.permutation_test(model, samples, 9, n_folds=2, n_jobs=1)
        small.append([replace(test, metric=metric).pvalue <= 0.1 for metric in MEASURES])
    assert np.sum(small, axis=0).max() <= binom.ppf(0.999, 40, 0.1)


def test_the_size_shortcut_finds_a_size_effect(rois):
    table = rois.table.assign(radius=np.where(rois.labels == "malignant", 30, 10))
    samples = ml.Samples(rois.images, rois.labels, rois.patients, table)
    comparison = ml.compare([ml.dost_model()], samples[:40], test=samples[40:])
    assert comparison.table.loc["lesion size", "auc"] == 1
