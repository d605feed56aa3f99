"""Sweeps, permutation tests and comparisons."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import mammolab as ml
from mammolab.evaluation import sweeps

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
    runs = [ml.sweep(ml.dost_model(), rois.shuffled(n), grid, n_folds=3) for n in range(6)]
    assert np.mean([run.best["auc"] for run in runs]) > 0.58
    assert np.mean([run.nested["auc"] for run in runs]) == pytest.approx(0.5, abs=0.07)


def test_an_interrupted_sweep_goes_on(rois, monkeypatch):
    def run(samples=rois):
        return ml.sweep(ml.dost_model(), samples, GRID, n_folds=3, n_jobs=1).table

    def failing_once(*job):
        calls.append(job)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return run_cell(*job)

    whole, calls, run_cell = run(), [], sweeps._run_cell
    monkeypatch.setattr(sweeps, "_run_cell", failing_once)
    with pytest.raises(KeyboardInterrupt):
        run()
    run(ml.Samples(rois.images[:, ::-1], rois.labels, rois.patients, name=rois.name))
    assert len(calls) == 8  # Other pixels take nothing from the checkpoint.
    assert run().equals(whole)
    assert len(calls) == 9


def test_a_dask_cluster_gives_equal_results(rois):
    distributed = pytest.importorskip("distributed")

    def run():
        swept = ml.sweep(ml.dost_model(), rois, GRID, n_folds=3)
        return swept.table, swept.nested, ml.permutation_test(ml.dost_model(), rois, 4).table

    options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config("dask"):
            remote = run()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    assert all(there.equals(here) for there, here in zip(remote, run()))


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


def test_compare_pairs_models_and_adds_the_shortcuts(rois, random):
    models = {
        "svm": ml.dost_model("svm"),
        "same": ml.dost_model("svm"),
        "knn": ml.dost_model("knn"),
    }
    comparison = ml.compare(models, rois)
    table, (svm, _, knn, *_) = comparison.table, comparison.results.values()
    assert list(table.index[3:]) == ["majority class", "mean brightness", "lesion size"]
    assert table.loc["majority class", "auc"] == 0.5
    assert table.loc["same"].filter(like="difference").tolist() == [0, 0, 0]
    assert_array_equal(svm.fold, comparison.results["lesion size"].fold)

    rows_of, differences = list(rois.table.groupby("patient").indices.values()), []
    for _ in range(400):
        rows = np.concatenate(
            [rows_of[n] for n in random.integers(len(rows_of), size=len(rows_of))]
        )
        aucs = [roc_auc_score(each.truth[rows], each.scores[rows, 1]) for each in (knn, svm)]
        differences.append(aucs[0] - aucs[1])
    ours = table.loc["knn", ["difference_low", "difference_high"]]
    assert_allclose(ours, np.percentile(differences, [2.5, 97.5]), atol=0.02)


def test_the_size_shortcut_finds_a_size_effect(rois):
    table = rois.table.assign(radius=np.where(rois.labels == "malignant", 30, 10))
    samples = ml.Samples(rois.images, rois.labels, rois.patients, table)
    comparison = ml.compare([ml.dost_model()], samples[:40], test=samples[40:])
    assert comparison.table.loc["lesion size", "auc"] == 1
