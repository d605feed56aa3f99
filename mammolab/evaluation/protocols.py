"""The strict and the published protocol. Taught in notebooks 04 to 06."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..datasets.samples import Samples
from .cache import precompute
from .cohort import Cohort, check_samples
from .fitted import fit, validate
from .folds import assign_folds
from .loop import fit_transform, notes, predict_folds
from .pooling import check_pool
from .result import Result
from .steps import check_model, seeded, steps_of

PROTOCOLS = ("strict", "published")


def cross_validate(
    model: Pipeline,
    X: Any,
    cohort: Cohort,
    protocol: str,
    n_folds: int,
    seed: int,
    n_jobs: int | None = None,
) -> Result:
    """Predict each row of ``X`` from the folds that do not hold it, with a flat pipeline."""
    if protocol not in PROTOCOLS:
        raise ValueError(f"protocol must be 'strict' or 'published', not {protocol!r}.")
    y, strict = cohort.labels, protocol == "strict"
    folds = assign_folds(y, cohort.patients if strict else np.arange(len(y)), n_folds, seed)
    model, leaking = seeded(model, seed), []
    if not strict:  # The leak: all steps but the last see the test rows, labels and all.
        leaking = steps_of(model)[:-1]
        model, X = model[-1:], X.copy()
        for step in leaking:
            X = fit_transform(step, X, y)
    parts = predict_folds(model, X, y, folds, cohort.classes, n_jobs)
    parts = [part._replace(notes=notes(leaking) | part.notes) for part in parts]
    design = f"{n_folds} folds by {'patient' if strict and not cohort.by_image else 'image'}"
    return Result.gather(
        parts, folds, cohort=cohort, protocol=protocol, design=design, random_state=seed
    )


def check_options(protocol: str, test: Samples | None, pool: str | None) -> None:
    """Refuse options of :func:`evaluate` that do not go together."""
    check_pool(pool)
    if test is not None:
        check_samples(test)
        if protocol != "strict":
            raise ValueError("A separate test set is always scored strictly. Leave out protocol.")


def evaluate(
    model: BaseEstimator,
    samples: Samples,
    protocol: str = "strict",
    test: Samples | None = None,
    random_state: int = 0,
    n_folds: int = 10,
    pool: str | None = None,
    n_jobs: int = -1,
) -> Result:
    """Cross-validate any scikit-learn pipeline, or fit it and score it on a separate set.

    Parameters
    ----------
    model : pipeline
        From images to classes. It is copied, and stays unfitted. To score a model that is fitted
        already, use :func:`validate`.
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    protocol : "strict" or "published"
        Strict keeps each patient in one fold, and fits every step inside the training folds.
        Published follows Beura et al.: all steps but the last are fitted on all samples, and the
        folds are cut afterwards, by image. It is optimistic.
    test : Samples, optional
        Fit on ``samples`` and score on these, which must be of other patients.
    random_state : int
        Seeds the folds, the intervals, and each step whose own ``random_state`` is None.
    n_folds : int
        The number of folds.
    pool : "breast", optional
        Average the views of each breast into one prediction.
    n_jobs : int
        Threads (-1: all cores). The result does not depend on it.

    Returns
    -------
    Result
        Every prediction, and the measures with their intervals.

    Examples
    --------
    >>> import mammolab as ml
    >>> result = evaluate(ml.dost_model(), ml.make_phantoms(20, size=128).rois(32), n_folds=3)
    >>> result.caption
    'phantoms, strict protocol, 3 folds by patient'
    """
    check_model(model)
    check_options(protocol, test, pool)
    if test is not None:
        result = validate(fit(model, samples, random_state, n_jobs), test, n_jobs=n_jobs)
    else:
        cohort = Cohort.of(samples)
        rest, X = precompute(seeded(model, random_state), samples.images, n_jobs)
        result = cross_validate(rest, X, cohort, protocol, n_folds, random_state, n_jobs)
    result.model = clone(model)
    return result.by_breast() if pool else result
