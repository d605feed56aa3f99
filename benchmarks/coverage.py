"""How often the 95% intervals hold the truth, and what pooling scores across folds would do.

Each sample is a row of normal features. The views of one patient share half their variance, and
a signal moves the first three features of the malignant patients, who are 44%.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import mammolab as ml

from .timing import header, row


class Columns(TransformerMixin, BaseEstimator):
    def __init__(self, start=0, stop=None):
        self.start, self.stop = start, stop

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[:, 0, self.start : self.stop]


MODELS = {
    "linear": make_pipeline(Columns(0, 10), LinearDiscriminantAnalysis()),
    "other linear": make_pipeline(Columns(1, 5), LinearDiscriminantAnalysis()),
    "forest": make_pipeline(Columns(), ml.WelchSelector(0.02), ml.AdaBoostForest(random_state=0)),
    "weak": make_pipeline(Columns(0, 3), LogisticRegression(C=0.002)),
}


class Study(NamedTuple):
    design: str
    models: tuple[str, ...]
    signal: float
    patients: int
    views: int


STUDIES = [
    Study("cross-validation", ("linear",), 0, 40, 1),
    Study("cross-validation", ("forest",), 0, 40, 2),
    Study("cross-validation", ("forest",), 0, 120, 1),
    Study("cross-validation", ("linear",), 0, 1000, 1),
    Study("cross-validation", ("linear",), 1.5, 40, 2),
    Study("cross-validation", ("forest",), 1.2, 120, 2),
    Study("cross-validation", ("linear",), 1, 1000, 2),
    Study("test set", ("linear",), 0, 120, 2),
    Study("test set", ("linear",), 2, 40, 1),
    Study("test set", ("linear",), 1, 1000, 1),
    Study("cross-validation", ("linear", "other linear"), 0, 40, 1),
    Study("cross-validation", ("linear", "forest"), 1.2, 120, 2),
    Study("test set", ("linear", "other linear"), 1.5, 120, 1),
]


def draw(random, study, patients, views, first=0):
    width = 200 if "forest" in study.models else 10
    malignant = random.permutation(patients) < round(0.44 * patients)
    own = random.standard_normal((patients, views, width), np.float32)
    shared = random.standard_normal((patients, 1, width), np.float32)
    features = (own + shared) / np.float32(np.sqrt(2))
    features[malignant, :, :3] += study.signal / np.sqrt(3)
    labels = np.where(malignant, "malignant", "benign").repeat(views)
    names = np.arange(first, first + patients).repeat(views)
    return ml.Samples(features.reshape(-1, 1, width), labels, names)


def true_auc(model, train, fresh):
    fitted = ml.fit(model, train)
    return roc_auc_score(fresh.labels == "malignant", fitted.predict_proba(fresh.images)[:, 1])


def one_run(study, seed):
    """The interval, and the truth for this training set."""
    random = np.random.default_rng(seed)
    models = [MODELS[name] for name in study.models]
    train, test = (draw(random, study, study.patients, study.views, n) for n in (0, 10**6))
    options = {"test": test if study.design == "test set" else None, "n_jobs": 1}
    truths = [0.5] * len(models)
    if study.signal:
        fresh = draw(random, study, 50_000 if options["test"] else 2000, 1)
        truths = [true_auc(model, train, fresh) for model in models]
    if len(models) == 1:
        return *ml.evaluate(models[0], train, **options).intervals.loc["auc"], truths[0]
    paired = ml.compare(models, train, baselines=False, **options).table.iloc[1]
    return paired["difference_low"], paired["difference_high"], truths[1] - truths[0]


def repeated(job, study, runs, n_jobs):
    number = STUDIES.index(study) if study in STUDIES else len(STUDIES)
    return np.array(Parallel(n_jobs)(delayed(job)(study, (number, n, 1)) for n in range(runs))).T


def coverage(study, runs, n_jobs=1):
    """The share of intervals that hold the truth, the mean truth, and the mean width."""
    low, high, truth = repeated(one_run, study, runs, n_jobs)
    truth = truth if study.design == "test set" else truth.mean()
    return np.mean((low <= truth) & (truth <= high)), np.mean(truth), np.mean(high - low)


def both_ways(study, seed):
    random = np.random.default_rng(seed)
    model = MODELS[study.models[0]]
    train, fresh = (draw(random, study, n, study.views) for n in (study.patients, 2000))
    result = ml.evaluate(model, train, n_jobs=1)
    pooled = roc_auc_score(result.truth, result.scores[:, 1])
    return true_auc(model, train, fresh), pooled, *result.metrics[["auc", "balanced_accuracy"]]


def main():
    header("Design", "Model", "Patients", "Views", "Truth", "Mean width", "Coverage")
    shares = []
    for study in STUDIES:
        share, truth, width = coverage(study, 1000, -1)
        shares.append(share)
        about = study.design, " minus ".join(study.models[::-1]), f"{study.patients:,}"
        row(*about, str(study.views), f"{truth:.2f}", f"{width:.2f}", f"{share:.1%}")
    row("mean", *[""] * 5, f"{np.mean(shares):.1%}")

    header("Model", "Patients", "True AUC", "AUC, pooled", "AUC, within folds", "Balanced accuracy")
    study_of = partial(Study, "cross-validation", views=1)
    for name, signal, patients in [
        ("weak", 0, 44), ("weak", 0, 104), ("linear", 0, 44), ("weak", 0.7, 104),
    ]:  # fmt: skip
        means = repeated(both_ways, study_of((name,), signal, patients), 300, -1).mean(axis=1)
        row(name, str(patients), *(f"{mean:.3f}" for mean in means))
