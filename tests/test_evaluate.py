import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    PredefinedSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVC

import mammolab as ml
from mammolab.evaluation.cache import clear_cache
from mammolab.features import _ImageFeatures

KNN = "kneighborsclassifier__n_neighbors"


def flatten(images):
    return images.reshape(len(images), -1)


@pytest.mark.parametrize(
    "steps",
    [
        [ml.DOSTFeatures(), ml.WelchSelector(), ml.AdaBoostForest(random_state=3)],
        [make_union(ml.DWTFeatures(), ml.DOSTFeatures("bands")), ml.make_classifier("ldc")],
        [FunctionTransformer(flatten), "passthrough", PCA(5), LogisticRegression()],
        [FunctionTransformer(lambda X: flatten(X - X.mean(axis=0))), LogisticRegression()],
        [ml.dost_model("knn")],
        [ml.DWTFeatures(), GridSearchCV(ml.make_classifier("knn"), {KNN: [1, 5]}, cv=2)],
    ],
)
def test_strict_is_scikit_learns_cross_validation(steps, three_classes):
    model = make_pipeline(*steps)
    three_classes = three_classes[:]
    three_classes.images = three_classes.images.astype(float)
    result = ml.evaluate(model, three_classes, n_folds=4)
    table = result.predictions
    assert table.groupby("patient")["fold"].nunique().max() == 1
    assert_array_equal(table[["patient", "label"]], three_classes.table[["patient", "label"]])
    model = make_pipeline(*[PCA(5, random_state=0) if isinstance(s, PCA) else s for s in steps])
    data, folds = (three_classes.images, three_classes.labels), PredefinedSplit(table["fold"])
    assert_array_equal(table["predicted"], cross_val_predict(model, *data, cv=folds))
    expected = cross_val_predict(model, *data, cv=folds, method="predict_proba")
    assert_allclose(table[["score_benign", "score_malignant", "score_normal"]], expected, atol=1e-8)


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
    calls, transform = [], _ImageFeatures.transform
    monkeypatch.setattr(_ImageFeatures, "transform", lambda *a: calls.append(1) or transform(*a))
    clear_cache()
    samples = ml.Samples(rois.images.copy(), rois.shuffled().labels, rois.patients)
    before = ml.evaluate(ml.dost_model(), samples).metrics["auc"]
    ml.evaluate(ml.dost_model("svm", 0.01), samples.shuffled(), "published")
    ml.evaluate(make_pipeline(make_pipeline(ml.dost_model())), samples)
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


@pytest.mark.parametrize("parent", [ml.DWTFeatures, Normalizer])
@pytest.mark.parametrize("retag", [False, True])
def test_a_subclass_that_learns_stays_inside_the_folds(parent, retag, rois):
    sizes = []

    class Learner(parent):
        def fit(self, X, y=None):
            sizes.append(len(X))
            return self

        def transform(self, X):
            return flatten(X)

    if retag:
        Learner.__sklearn_tags__ = lambda self: parent.__sklearn_tags__(self)
    result = ml.evaluate(make_pipeline(Learner(), ml.make_classifier("nmc")), rois, n_jobs=1)
    assert sizes == (len(rois) - result.folds["n"]).tolist()


@pytest.mark.parametrize("protocol", ["strict", "published"])
def test_nesting_changes_nothing(protocol, rois):
    a, b, c, d = ml.DOSTFeatures(), ml.WelchSelector(0.02), StandardScaler(), SVC()
    flat, *nested = (
        ml.evaluate(model, rois.shuffled(), protocol)
        for model in (
            make_pipeline(a, b, c, d),
            make_pipeline(a, make_pipeline(b, make_pipeline(c, d))),
            make_pipeline(make_pipeline(make_pipeline(a, b), "passthrough", c), d),
        )
    )
    assert all(each.predictions.equals(flat.predictions) for each in nested)
    assert all(each.notes == flat.notes for each in nested)


def test_columns_by_name_with_pandas_output(rois):
    chosen = make_column_transformer((StandardScaler(), ["H1 mean", "V2 mean"]))
    model = make_pipeline(ml.DWTFeatures(), chosen, LogisticRegression())
    ml.evaluate(make_pipeline(ml.DWTFeatures(), SVC()), rois)  # Leaves an array in the cache.
    with config_context(transform_output="pandas"):
        table = ml.evaluate(model, rois, n_jobs=2).predictions
        folds = PredefinedSplit(table["fold"])
        expected = cross_val_predict(model, rois.images, rois.labels, cv=folds)
    assert_array_equal(table["predicted"], expected)


def test_a_frozen_step_keeps_its_fit(rois):
    frozen = FrozenEstimator(make_pipeline(ml.DWTFeatures(), PCA(2)).fit(rois.images[:5]))
    table = ml.evaluate(make_pipeline(frozen, SVC()), rois).predictions
    X, folds = frozen.transform(rois.images), PredefinedSplit(table["fold"])
    assert_array_equal(table["predicted"], cross_val_predict(SVC(), X, rois.labels, cv=folds))


@pytest.mark.parametrize("wrap", [lambda svm: svm, lambda svm: GridSearchCV(svm, {"C": [1]}, cv=2)])
def test_margins_are_neither_pairs_nor_probabilities(wrap, three_classes):
    ovr, ovo = (
        ml.evaluate(
            make_pipeline(
                ml.DWTFeatures(), StandardScaler(), wrap(SVC(decision_function_shape=shape))
            ),
            three_classes,
            n_folds=3,
        )
        for shape in ("ovr", "ovo")
    )
    assert ovo.predictions.equals(ovr.predictions)
    assert np.isnan(ovo.metrics["brier"]) and "brier" not in repr(ovo)
    for use in (ml.plots.calibration, ml.plots.decision_curve, lambda result: result.calibration):
        with pytest.raises(ValueError, match="not probabilities"):
            use(ovo)


def test_any_estimator_can_report_notes(rois):
    class Reporting(LogisticRegression):
        @property
        def notes_(self):
            return {"widest_input": self.n_features_in_, "gave_up": True}

    result = ml.evaluate(make_pipeline(ml.DWTFeatures(), Reporting()), rois, n_folds=3)
    assert result.notes == ["widest input: 20", "gave up in 3 of 3 folds"]


@pytest.fixture
def two_views(rois):
    return ml.Samples(
        rois.images, rois.labels, np.arange(len(rois)) // 2, rois.table.assign(side="left")
    )


@pytest.mark.parametrize(("label", "cut"), [("malignant", 0.1), ("benign", 0.9), (None, 0.1)])
def test_pooling_keeps_a_fixed_threshold(label, cut, two_views):
    wrapper = FixedThresholdClassifier(ml.make_classifier("ldc"), threshold=cut, pos_label=label)
    result = ml.evaluate(make_pipeline(ml.DWTFeatures(), wrapper), two_views)
    table = result.by_breast().predictions
    assert result.threshold == pytest.approx(0.1)
    assert table["score_malignant"].between(0.1, 0.5).any()
    assert_array_equal(table["predicted"] == "malignant", table["score_malignant"] >= 0.1)


def test_pooling_keeps_each_folds_tuned_threshold(two_views):
    tuned = TunedThresholdClassifierCV(ml.make_classifier("ldc"), cv=2)
    result = ml.evaluate(make_pipeline(ml.DWTFeatures(), tuned), two_views, n_folds=3)
    table, X = result.by_breast().predictions, ml.DWTFeatures().transform(two_views.images)
    for fold, rows in table.groupby("fold"):
        cut = tuned.fit(
            X[result.fold != fold], two_views.labels[result.fold != fold]
        ).best_threshold_
        assert_array_equal(rows["predicted"] == "malignant", rows["score_malignant"] >= cut)


def test_pooling_refuses_a_rule_that_it_cannot_read(two_views):
    class Wary(LogisticRegression):
        def predict(self, X):
            return self.classes_[(self.predict_proba(X)[:, 1] > 0.2) * 1]

    result = ml.evaluate(make_pipeline(ml.DWTFeatures(), StandardScaler(), Wary()), two_views)
    with pytest.raises(ValueError, match="known threshold"):
        result.by_breast()
    assert result.at(threshold=0.2).by_breast().threshold == 0.2


def test_two_spellings_of_a_patient_share_a_fold(rois):
    patients = [f"P{n // 2}" if n % 2 else f" p{n // 2}" for n in range(len(rois))]
    result = ml.evaluate(ml.dost_model(), ml.Samples(rois.images, rois.labels, patients))
    assert_array_equal(result.fold[::2], result.fold[1::2])
