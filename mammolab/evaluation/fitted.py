"""Fit a model once, and then use it or test it on other data. Taught in notebook 13."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from ..datasets.dataset import Dataset
from ..datasets.samples import LABELS, Samples, describe_cut, patient_key
from ..parallel import one_blas_thread
from .cache import precompute
from .cohort import Cohort, check_samples, image_digests
from .loop import Predictions, fit_steps, predict_steps
from .pooling import check_pool
from .result import Result
from .steps import check_model, seeded, steps_of


@dataclass(frozen=True, kw_only=True)
class Training:
    """What :func:`fit` keeps of its samples, as the model's ``training_``.

    Attributes
    ----------
    classes : list of str
        From the mildest.
    cut : dict or None
        How the windows were cut, if that is known.
    shape : tuple or None
        That of one sample.
    brightest : float or None
        The largest pixel value.
    random_state : int
    digests : frozenset of str
        Fingerprints of the images, by which :func:`validate` knows them again.
    name, patients : str and frozenset of str, or None
        These are not saved with the model.
    """

    classes: list[str]
    cut: dict[str, Any] | None = None
    shape: tuple[int, ...] | None = None
    brightest: float | None = None
    random_state: int = 0
    digests: frozenset[str] = frozenset()
    name: str | None = None
    patients: frozenset[str] | None = None


def attach_training(model: BaseEstimator, training: Training) -> None:
    """Attach the record to a model, for as long as it keeps its present fit."""
    # The model's own fit method would make a new classes_, by which the record is seen to be stale.
    model.training_ = training
    model._classes_at_fit = model.classes_ if model.classes_ is model.classes_ else None


def training_of(fitted: BaseEstimator) -> Training:
    """The model's record or, if it was fitted in some other way, what little it knows."""
    if not hasattr(fitted, "classes_"):
        raise NotFittedError("Fit the model first: fitted = fit(model, samples).")
    at_fit = vars(fitted).get("_classes_at_fit")
    if "training_" in vars(fitted) and (at_fit is None or at_fit is fitted.classes_):
        return fitted.training_
    names = list(map(str, fitted.classes_))
    return Training(classes=sorted(names, key=LABELS.index) if set(names) <= set(LABELS) else names)


def _digests(samples: Samples) -> frozenset[str]:
    films = samples.table.get("digest", pd.Series()).dropna()
    return frozenset([*image_digests(samples).values(), *map(str, films)])


def _brightest(samples: Samples) -> float | None:
    return float(max(samples.images.max(), -samples.images.min())) if samples.are_images else None


def fit(
    model: BaseEstimator, samples: Samples, random_state: int = 0, n_jobs: int = -1
) -> BaseEstimator:
    """Return a fitted copy of the model, which remembers its classes and how its windows were cut.

    Parameters
    ----------
    model : pipeline
        From images to classes. It stays as it is.
    samples : Samples
        All of them are learnt from.
    random_state : int
        Seeds each step whose own ``random_state`` is None.
    n_jobs : int
        Threads (-1: all cores).

    Returns
    -------
    pipeline
        For :func:`predict`, :func:`validate` and :func:`save_model`. Plain arrays go through its
        own ``predict_proba``.

    Examples
    --------
    >>> import mammolab as ml
    >>> fitted = fit(ml.dost_model(), ml.make_phantoms(20, size=128).rois(32))
    >>> predict(fitted, ml.make_phantoms(4, random_state=1)).columns.tolist()
    ['path', 'predicted', 'score_benign', 'score_malignant']
    """
    check_model(clone(model) if isinstance(model, BaseEstimator) else model)
    cohort = Cohort.of(samples)
    fitted = seeded(model, random_state)
    rest, X = precompute(fitted, samples.images, n_jobs)
    fit_steps(steps_of(rest), X.copy(), cohort.labels)
    patients = frozenset(map(patient_key, samples.patients.tolist()))
    training = Training(
        classes=cohort.classes,
        cut=samples.cut,
        shape=samples.images.shape[1:],
        brightest=_brightest(samples),
        random_state=random_state,
        digests=_digests(samples),
        name=samples.name,
        patients=None if samples.by_image else patients,
    )
    attach_training(fitted, training)
    return fitted


def _cut_as_in_training(
    training: Training, data: Dataset | Samples, normals: bool, n_jobs: int
) -> Samples:
    cut = training.cut
    if isinstance(data, Dataset):
        if cut is None:
            raise ValueError(
                "This model does not know how its windows were cut, as fit() was not given the "
                "output of rois() or breasts(). Cut the data as in training, and pass the Samples."
            )
        normals = (
            normals
            and "normal" in training.classes
            and "normal" in list(data.table.get("label", []))
        )
        data = data.cut_like(cut, normals, n_jobs)
    check_samples(data)
    if _cuts_differ(cut, data.cut) or training.shape not in (None, data.images.shape[1:]):
        raise ValueError(
            f"The model learnt from {describe_cut(cut, training.shape)}, but these are "
            f"{data.windows}. Cut both the same way."
        )
    seen, given = training.brightest, _brightest(data)
    if seen and given and not 0.01 < given / seen < 100:
        raise ValueError(
            f"The model learnt from pixels up to {seen:.3g}, but these reach {given:.3g}. Scale "
            "both from 0 to 1."
        )
    return data


def _cuts_differ(first: dict[str, Any] | None, second: dict[str, Any] | None) -> bool:
    """Whether two cuts are known to differ. Ready-cut windows may be of either kind."""
    if first is None or second is None:
        return False
    if "ready-cut" in (kinds := (first["window"], second["window"])) and "breast" not in kinds:
        return first.get("raw") != second.get("raw")
    return first != second


def _predict(fitted: BaseEstimator, samples: Samples, n_jobs: int) -> Predictions:
    rest, X = precompute(fitted, samples.images, n_jobs, fit=False)
    with one_blas_thread():
        return predict_steps(steps_of(rest), X.copy(), training_of(fitted).classes)


def predict(fitted: BaseEstimator, data: Dataset | Samples, n_jobs: int = -1) -> pd.DataFrame:
    """Return a fitted model's predicted class and scores for each window.

    Parameters
    ----------
    fitted : pipeline
        From :func:`fit` or :func:`load_model`.
    data : Dataset or Samples
        A Dataset is cut as the training windows were. Samples that were cut otherwise are refused.
    n_jobs : int
        Threads (-1: all cores).

    Returns
    -------
    DataFrame
        ``predicted``, ``score_<class>``, and ``path`` where there is one. The scores are
        probabilities only if the classifier gives probabilities.

    Examples
    --------
    >>> import mammolab as ml
    >>> fitted = fit(ml.dost_model(), ml.make_phantoms(20, size=128).rois(32))
    >>> len(predict(fitted, ml.make_phantoms(4, random_state=1)))
    6
    """
    training = training_of(fitted)
    samples = _cut_as_in_training(training, data, False, n_jobs)
    found = _predict(fitted, samples, n_jobs)
    scores = {f"score_{name}": score for name, score in zip(training.classes, found.scores.T)}
    known = samples.table[samples.table.columns.intersection(["path"])]
    return known.assign(predicted=np.array(training.classes)[found.predicted], **scores)


def _check_unseen(training: Training, samples: Samples) -> list[str]:
    """Refuse samples that the model was fitted on. Return what could not be checked."""
    named = training.patients is not None and not samples.by_image
    known = training.patients or frozenset()
    shared = sorted({str(p) for p in samples.patients.tolist() if patient_key(p) in known})
    if named and shared:
        raise ValueError(
            f"{len(shared)} patients are in both the training and the test set, such as "
            f"{', '.join(shared[:5])}. Remove them from one side."
        )
    if training.digests & _digests(samples):
        raise ValueError("Identical images are in the training and the test set. Remove them.")
    kinds = [each["window"] if each else "ready-cut" for each in (training.cut, samples.cut)]
    caveats = [] if named else ["overlap of patients could not be checked"]
    if kinds.count("ready-cut") == 1:
        caveats.append("the cut of the windows could not be checked")
    return caveats


def validate(
    fitted: BaseEstimator, data: Dataset | Samples, pool: str | None = None, n_jobs: int = -1
) -> Result:
    """Score a fitted model on other patients, with nothing refitted.

    Images and patients that the model has learnt from are refused. A saved model does not know its
    patients, and the caption then says that their overlap could not be checked.

    Parameters
    ----------
    fitted : pipeline
        From :func:`fit` or :func:`load_model`.
    data : Dataset or Samples
        A Dataset is cut as the training windows were. Samples that were cut otherwise are refused.
    pool : "breast", optional
        Average the views of each breast into one prediction.
    n_jobs : int
        Threads (-1: all cores).

    Returns
    -------
    Result
        Every prediction, and the measures with their intervals.

    Examples
    --------
    >>> import mammolab as ml
    >>> fitted = fit(ml.dost_model(), ml.make_phantoms(20, size=128).rois(32))
    >>> validate(fitted, ml.make_phantoms(10, random_state=1)).caption
    'phantoms, strict protocol, separate test set, fitted on phantoms'
    """
    check_pool(pool)
    training = training_of(fitted)
    samples = _cut_as_in_training(training, data, True, n_jobs)
    labelled = samples.classes
    caveats = _check_unseen(training, samples)
    cohort = Cohort.of(samples, to_learn_from=False)
    if new := [name for name in labelled if name not in training.classes]:
        raise ValueError(f"The training set has no {' or '.join(new)} samples to learn from.")
    design = f"separate test set, fitted {f'on {training.name}' if training.name else 'earlier'}"
    result = Result.gather(
        [_predict(fitted, samples, n_jobs)],
        np.ones(len(samples), int),
        cohort=replace(cohort, classes=training.classes),
        protocol="strict",
        design=f"{design} ({'; '.join(caveats)})" if caveats else design,
        random_state=training.random_state,
        model=clone(fitted),
    )
    return result.by_breast() if pool else result
