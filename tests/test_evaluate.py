from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import mammolab as ml
from mammolab.evaluation.cache import clear_cache
from mammolab.evaluation.metrics import MEASURES, measures
from mammolab.papers.beura import TABLE_4


def flatten(images):
    return images.reshape(len(images), -1)


@pytest.mark.parametrize("k", [2, 3])
def test_measures_agree_with_scikit_learn(k, random):
    truth, weights = random.integers(k, size=80), random.poisson(1.0, 80).astype(float)
    scores = random.integers(1, 5, (80, k)) + np.eye(k)[truth]
    scores /= scores.sum(axis=1, keepdims=True)
    said, w = scores.argmax(axis=1), {"sample_weight": weights}
    average = {"average": "binary" if k == 2 else "macro", **w}
    tables = metrics.multilabel_confusion_matrix(truth, said, **w)[k == 2 :]
    onehot = np.eye(k)[truth]
    expected = [
        metrics.accuracy_score(truth, said, **w),
        metrics.balanced_accuracy_score(truth, said, **w),
        metrics.roc_auc_score(truth, scores[:, 1] if k == 2 else scores, multi_class="ovr", **w),
        metrics.recall_score(truth, said, **average),
        np.mean(tables[:, 0, 1] / tables[:, 0].sum(axis=1)),
        metrics.precision_score(truth, said, **average),
        metrics.f1_score(truth, said, **average),
        metrics.matthews_corrcoef(truth, said, **w),
        np.sqrt(1 - metrics.r2_score(onehot, scores, multioutput="variance_weighted", **w)),
    ]
    assert_allclose(measures(truth, said, scores, scores, weights[None])[0], expected)


@pytest.mark.parametrize(
    ("database", "printed"),
    [("MIAS", [0.961, 0, 0.980, 0.965, 0.983]), ("DDSM", [0.984, 0.008, 0.988, 0.976, 0.988])],
)
def test_table_4_counts_give_table_3(database, printed):
    counts = [sum(TABLE_4[database][cell]) for cell in ("tn", "fp", "fn", "tp")]
    truth, said = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    scores = np.eye(2)[said]
    ours = pd.Series(measures(truth, said, scores, scores, np.ones((1, len(truth))))[0], MEASURES)
    assert_allclose(ours[["tpr", "fpr", "f_measure", "mcc", "accuracy"]], printed, atol=6e-4)


@pytest.mark.parametrize(
    "steps",
    [
        [ml.DOSTFeatures(), ml.WelchSelector(), ml.AdaBoostForest(random_state=3)],
        [make_union(ml.DWTFeatures(), ml.DOSTFeatures("bands")), ml.make_classifier("ldc")],
        [FunctionTransformer(flatten), "passthrough", PCA(5), LogisticRegression()],
        [FunctionTransformer(lambda X: flatten(X - X.mean(axis=0))), LogisticRegression()],
        [ml.dost_model("knn")],
    ],
)
def test_strict_is_scikit_learns_cross_validation(steps, three_classes):
    model = make_pipeline(*steps)
    result = ml.evaluate(model, three_classes, n_folds=4)
    table = result.predictions
    assert table.groupby("patient")["fold"].nunique().max() == 1
    assert_array_equal(table[["patient", "label"]], three_classes.table[["patient", "label"]])
    model = make_pipeline(*[PCA(5, random_state=0) if isinstance(s, PCA) else s for s in steps])
    data, folds = (three_classes.images, three_classes.labels), PredefinedSplit(table["fold"])
    assert_array_equal(table["predicted"], cross_val_predict(model, *data, cv=folds))
    expected = cross_val_predict(model, *data, cv=folds, method="predict_proba")
    assert_allclose(table[["score_benign", "score_malignant", "score_normal"]], expected, atol=1e-4)


def test_shuffled_labels_score_chance_only_under_the_strict_protocol(rois):
    model = ml.dost_model("svm", alpha=0.02)
    strict, published = (
        ml.permutation_test(model, rois, 30, protocol=protocol).table["auc"].mean()
        for protocol in ("strict", "published")
    )
    assert strict == pytest.approx(0.5, abs=0.06)
    assert published > 0.7


def test_threads_and_repeats_change_nothing_but_the_seed_does(rois):
    one, many = (ml.evaluate(ml.dost_model(), rois, n_jobs=n) for n in (1, 4))
    assert one.predictions.equals(many.predictions)
    assert not one.predictions.equals(
        ml.evaluate(ml.dost_model(), rois, random_state=1).predictions
    )


def test_features_are_computed_once_and_never_stale(rois, monkeypatch):
    calls, transform = [], ml.DOSTFeatures.transform
    monkeypatch.setattr(ml.DOSTFeatures, "transform", lambda *a: calls.append(1) or transform(*a))
    clear_cache()
    samples = ml.Samples(rois.images.copy(), rois.labels, rois.patients)
    before = ml.evaluate(ml.dost_model(), samples).metrics["auc"]
    ml.evaluate(ml.dost_model("svm", 0.01), samples.shuffled(), "published")
    assert len(calls) == 1
    ml.evaluate(ml.dost_model().set_params(dostfeatures__kind="real"), samples)
    assert len(calls) == 2
    samples.images[samples.labels == "benign"] += 5
    assert before < ml.evaluate(ml.dost_model(), samples).metrics["auc"] == 1


def test_no_learning_step_sees_test_rows(rois):
    sizes = []

    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            sizes.append(len(X))
            return self

        def transform(self, X):
            return flatten(X)

    model = make_pipeline(Spy(), ml.make_classifier("nmc"))
    result = ml.evaluate(model, rois, n_jobs=1)
    assert sizes == (len(rois) - result.folds["n"]).tolist()
    ml.evaluate(model, rois, "published")
    assert sizes[10:] == [len(rois)]


def test_the_result_says_what_it_is(rois):
    result = ml.evaluate(ml.dost_model(alpha=1e-30), rois, "published")
    for text in (repr(result), result._repr_html_()):
        assert "phantoms" in text and "published protocol (optimistic)" in text
        assert "no feature passed in 10 of 10 folds" in text
    assert (
        result.folds[["tn", "fp", "fn", "tp"]].sum().tolist() == result.confusion.stack().tolist()
    )
    assert result.per_class.loc["malignant"].tolist() == pytest.approx(
        [result.metrics["tpr"], 1 - result.metrics["fpr"]]
    )


def test_intervals_resample_patients_not_images(rois):
    result = ml.evaluate(ml.dost_model(), rois)
    arrays = ("patients", "fold", "truth", "predicted", "scores", "probabilities")
    copied = replace(result, **{name: getattr(result, name).repeat(5, axis=0) for name in arrays})
    assert_allclose(copied.intervals, result.intervals)
    accuracy = result.metrics["accuracy"]
    binomial = 2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / len(rois))
    assert np.ptp(result.intervals.loc["accuracy"]) == pytest.approx(binomial, rel=0.3)


def test_pooling_by_breast(rois):
    table = rois.table.assign(side="left")
    samples = ml.Samples(rois.images, rois.labels, rois.patients, table)
    each, pooled = (ml.evaluate(ml.dost_model(), samples, pool=p) for p in (None, "breast"))
    expected = each.predictions.groupby("patient")["score_malignant"].mean()
    assert_allclose(pooled.predictions.set_index("patient")["score_malignant"], expected)
    with pytest.raises(ValueError, match="side"):
        ml.evaluate(ml.dost_model(), ml.Samples(rois.images, rois.labels), pool="breast")
    samples.table.loc[:1, "side"] = "right", "lfet"
    with pytest.raises(ValueError, match="lfet"):
        ml.evaluate(ml.dost_model(), samples, pool="breast")


def test_a_separate_test_set(rois):
    other = ml.make_phantoms(20, signal=0.8, size=256, random_state=5).rois(32, "lesion")
    model = ml.dost_model("knn")
    result = ml.evaluate(model, rois, test=other)
    expected = model.fit(rois.images, rois.labels).predict(other.images)
    assert_array_equal(result.predictions["predicted"], expected)
    with pytest.raises(ValueError, match="patients are in both"):
        ml.evaluate(model, rois, test=rois[:4])
    with pytest.raises(ValueError, match="Identical images"):
        ml.evaluate(model, rois, test=ml.Samples(rois.images[:4], rois.labels[:4], list("abcd")))


def test_identical_images_share_a_fold(rois):
    twice = ml.Samples(np.tile(rois.images, (2, 1, 1)), np.tile(rois.labels, 2))
    with pytest.warns(UserWarning, match="Identical images"):
        result = ml.evaluate(ml.dost_model(), twice)
    assert_array_equal(*result.fold.reshape(2, -1))
    assert "folds by image" in result.caption


def test_bad_input(rois):
    model, broken = ml.dost_model(), rois.images.copy()
    broken[3, 0, 0] = np.nan
    for samples, options, cause in [
        (rois[rois.labels == "benign"], {}, "only one class"),
        (rois[:6], {}, "fewer patients"),
        (ml.Samples(broken, rois.labels, rois.patients), {}, "NaN"),
        (ml.Samples(rois.images, rois.labels, rois.labels), {"n_folds": 2}, "Too few patients"),
        (rois, {"protocol": "lenient"}, "protocol must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ml.evaluate(model, samples, **options)
    with pytest.raises(TypeError, match=r"data\.rois\(\)"):
        ml.evaluate(model, ml.make_phantoms(2))
    for labels, patients in [([0, 1], [1, 2]), (["benign"], [1, 2]), (["benign"] * 2, ["a", None])]:
        with pytest.raises(ValueError, match=r"Labels must be|one entry|blank"):
            ml.Samples(np.zeros((2, 4, 4)), labels, patients)
