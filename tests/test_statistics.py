"""Measures, intervals and operating points."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import mammolab as ml
from benchmarks import coverage
from mammolab.papers.beura import TABLE_4

NAMES = np.array(["normal", "benign", "malignant"])


class Given(ClassifierMixin, BaseEstimator):
    """Reads each sample's probabilities from its pixels."""

    def fit(self, X, y):
        self.classes_ = NAMES[np.isin(NAMES, y)]
        return self

    def predict_proba(self, X):
        return X[:, 0, :-1]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def scored(truth, scores, patients=None, **columns):
    """The result of a model that gave those scores on a test set."""
    scores = np.column_stack([1 - scores, scores]) if np.ndim(scores) == 1 else scores
    n, k = scores.shape
    images = np.column_stack([scores, np.arange(n)])[:, None]
    fitted = Given().fit(None, NAMES[-k:])
    table = pd.DataFrame(columns, range(n))
    return ml.validate(fitted, ml.Samples(images, NAMES[-k:][truth], patients, table))


@pytest.mark.parametrize("k", [2, 3])
def test_measures_agree_with_scikit_learn(k, random):
    truth = random.integers(k, size=80)
    scores = random.integers(1, 5, (80, k)) + np.eye(k)[truth]
    scores /= scores.sum(axis=1, keepdims=True)
    said, average = scores.argmax(axis=1), "binary" if k == 2 else "macro"
    (tn, fp), (fn, _) = metrics.multilabel_confusion_matrix(truth, said)[k == 2 :].transpose(
        1, 2, 0
    )
    ranked = scores[:, 1] if k == 2 else scores
    expected = {
        "accuracy": metrics.accuracy_score(truth, said),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
        "auc": metrics.roc_auc_score(truth, ranked, multi_class="ovr"),
        "tpr": metrics.recall_score(truth, said, average=average),
        "fpr": np.mean(fp / (fp + tn)),
        "precision": metrics.precision_score(truth, said, average=average),
        "f_measure": metrics.f1_score(truth, said, average=average),
        "mcc": metrics.matthews_corrcoef(truth, said),
        "rrse": (1 - metrics.r2_score(np.eye(k)[truth], scores, multioutput="variance_weighted"))
        ** 0.5,
        "sensitivity": metrics.recall_score(truth, said, average=average),
        "specificity": np.mean(tn / (fp + tn)),
        "ppv": metrics.precision_score(truth, said, average=average),
        "npv": np.mean(tn / (tn + fn)),
        "brier": metrics.brier_score_loss(truth, ranked),
    }
    result = scored(truth, scores)
    assert result.metrics.to_dict() == pytest.approx(expected)
    assert not {"tpr", "fpr", "precision"} & set(result.summary().table.index)
    assert f"{np.mean(truth == k - 1):.0%} malignant" in repr(result)


@pytest.mark.parametrize(
    ("database", "printed"),
    [("MIAS", [0.961, 0, 0.980, 0.965, 0.983]), ("DDSM", [0.984, 0.008, 0.988, 0.976, 0.988])],
)
def test_table_4_counts_give_table_3(database, printed):
    counts = [sum(TABLE_4[database][cell]) for cell in ("tn", "fp", "fn", "tp")]
    ours = scored(np.repeat([0, 0, 1, 1], counts), np.repeat([0.0, 1, 0, 1], counts)).metrics
    assert_allclose(ours[["tpr", "fpr", "f_measure", "mcc", "accuracy"]], printed, atol=6e-4)


def test_the_auc_compares_scores_within_folds(rois):
    result = ml.evaluate(ml.dost_model(), rois, n_folds=7)
    folds = [rows for _, rows in result.predictions.groupby("fold")]
    aucs = [metrics.roc_auc_score(rows["label"], rows["score_malignant"]) for rows in folds]
    pairs = [rows["label"].value_counts().prod() for rows in folds]
    assert_allclose(result.folds["auc"], aucs)
    assert result.metrics["auc"] == pytest.approx(np.average(aucs, weights=pairs))

    shares_alone = ml.evaluate(DummyClassifier(), rois, n_folds=7)
    assert metrics.roc_auc_score(shares_alone.truth, shares_alone.scores[:, 1]) < 0.47
    assert shares_alone.metrics["auc"] == 0.5
    one_out = ml.evaluate(ml.dost_model(), rois, n_folds=len(set(rois.patients)))
    assert one_out.metrics["auc"] == metrics.roc_auc_score(one_out.truth, one_out.scores[:, 1])
    assert "AUC is pooled" in repr(one_out)


@pytest.mark.parametrize("found", [0, 7, 10])
def test_a_share_gets_about_the_exact_interval(found):
    truth = np.repeat([0, 1], [90, 10])
    result = scored(truth, np.repeat([0.1, 0.8, 0.2], [90, found, 10 - found]))
    exact = stats.binomtest(found, 10).proportion_ci()
    assert_allclose(result.intervals.loc["sensitivity"], exact, atol=0.05 if found == 7 else 1e-9)


def test_with_one_class_whatever_is_defined_is_shown():
    result = scored(np.ones(20, int), np.linspace(0.3, 0.9, 20))
    assert result.intervals.loc[["accuracy", "sensitivity", "brier"]].notna().all(axis=None)
    assert result.metrics[["auc", "specificity", "mcc", "balanced_accuracy"]].isna().all()
    assert "sensitivity" in repr(result) and "auc" not in repr(result)
    assert ml.plots.roc(result) and ml.plots.measures(result)


def test_intervals_resample_patients_not_images(random):
    truth, scores = random.integers(2, size=60), random.random(60)
    once, copied = (scored(*(a.repeat(n) for a in (truth, scores, np.arange(60)))) for n in (1, 5))
    assert_allclose(copied.intervals, once.intervals)


@pytest.mark.parametrize("number", [1, 7])
def test_coverage_in_short(number):
    # Without the widening, cross-validation's row covers about 80%.
    assert 0.9 <= coverage.coverage(coverage.STUDIES[number], runs=150)[0] < 1


@pytest.mark.parametrize("target", [0.5, 0.9, 1])
def test_operating_points_are_those_of_the_roc_curve(target, random):
    truth = random.integers(2, size=90)
    scores = special.expit(truth + random.normal(size=90)).round(2)
    result, (fpr, tpr, _) = (
        scored(truth, scores),
        metrics.roc_curve(truth, scores, drop_intermediate=False),
    )
    specific, sensitive = result.at(specificity=target), result.at(sensitivity=target)
    assert specific.metrics["sensitivity"] == tpr[1 - fpr >= target].max()
    assert sensitive.metrics["fpr"] == fpr[tpr >= target].min()
    assert specific.metrics["specificity"] >= target <= sensitive.metrics["sensitivity"]
    assert result.at(threshold=specific.threshold).confusion.equals(specific.confusion)
    for bad in ({}, {"specificity": 90}, {"threshold": 0.5, "sensitivity": 0.9}):
        with pytest.raises(ValueError, match="specificity"):
            result.at(**bad)


def test_intervals_allow_for_the_choice_of_threshold(random):
    truth, true_sensitivity, covered = np.repeat([0, 1], [40, 160]), stats.norm.sf(1.2816 - 1.5), []
    for _ in range(60):
        chosen = scored(truth, special.expit(1.5 * truth + random.normal(size=200))).at(
            specificity=0.9
        )
        both = chosen, chosen.at(threshold=chosen.threshold)
        limits = [each.intervals.loc["sensitivity"] for each in both]
        covered.append([low <= true_sensitivity <= high for low, high in limits])
    allowing, ignoring = np.mean(covered, axis=0)
    assert allowing >= 0.88 and ignoring < 0.8
    assert np.ptp(chosen.intervals.loc["specificity"]) > 0.15


def test_subgroups(random):
    truth, scores = random.integers(2, size=90), random.random(90)
    density = np.tile([1, 2, np.nan], 30)
    table = scored(truth, scores, density=density).by("density")
    assert table["n"].tolist() == [30, 30, 30]
    assert table.loc[2, "auc"] == pytest.approx(metrics.roc_auc_score(truth[1::3], scores[1::3]))
    assert (table["auc_low"] < table["auc"]).all() and (table["npv"] < table["npv_high"]).all()


def test_calibration_and_net_benefit(random):
    log_odds = random.normal(0, 1.5, 4000)
    truth = (random.random(4000) < special.expit(log_odds)) * 1
    too_sure, too_high = (scored(truth, special.expit(x)) for x in (2 * log_odds, log_odds + 1))
    slope = LogisticRegression(C=np.inf).fit(2 * log_odds[:, None], truth).coef_.item()
    assert too_sure.calibration["slope"] == pytest.approx(slope, abs=1e-3)
    assert_allclose(too_high.calibration[["slope", "intercept"]], [1, -1], atol=0.1)

    (_, fp), (_, tp) = too_high.at(threshold=0.2).confusion.to_numpy()
    expected = [(tp - fp / 4) / 4000, truth.mean() - (1 - truth.mean()) / 4]
    assert_allclose(too_high.net_benefit([0.2]).iloc[0], expected)
    assert len(ml.plots.decision_curve(too_high).lines) == 3
