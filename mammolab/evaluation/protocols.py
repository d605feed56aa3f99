"""The strict and the published protocol. Taught in notebooks 04 to 06."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from ..datasets.samples import LABELS, Samples, digest, link_patients
from .cache import apply_fixed_steps
from .fitting import fit_and_predict, seeded, steps_of
from .folds import Split, assign_folds, splits_of
from .result import Result

PROTOCOLS = ("strict", "published")


@dataclass(frozen=True)
class Trial:
    """A model and samples, checked and with the fixed features computed: ready for many runs."""

    steps: list[BaseEstimator]
    X: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    table: pd.DataFrame
    dataset: str
    by_image: bool
    model: BaseEstimator

    def cross_validate(
        self, protocol: str, n_folds: int, seed: int, n_jobs: int | None = None
    ) -> Result:
        """Predict each sample from the folds that do not hold it."""
        if protocol not in PROTOCOLS:
            raise ValueError(f"protocol must be 'strict' or 'published', not {protocol!r}.")
        groups = self.patients if protocol == "strict" else np.arange(len(self.labels))
        folds = assign_folds(self.labels, groups, n_folds, seed)
        unit = "image" if self.by_image or protocol == "published" else "patient"
        design = f"{n_folds} folds by {unit}"
        return self.run(splits_of(folds, self.labels), protocol, design, seed, n_jobs)

    def run(
        self, splits: list[Split], protocol: str, design: str, seed: int, n_jobs: int | None
    ) -> Result:
        """Fit on the training rows of each split, and gather the predictions of its test rows."""
        classes = [label for label in LABELS if label in self.labels]
        steps = [seeded(step, seed) for step in self.steps]
        answers = fit_and_predict(steps, self.X, self.labels, splits, classes, protocol, n_jobs)
        fold = np.zeros(len(self.labels), int)
        for number, (_, test) in enumerate(splits, start=1):
            fold[test] = number
        rows = np.flatnonzero(fold)
        truth = (self.labels[rows, None] == np.array(classes)).argmax(axis=1)
        table = self.table if fold.all() else self.table.iloc[rows]
        about = self.dataset, protocol, design, self.model, seed, classes, table
        return Result(*about, self.patients[rows], fold[rows], truth, *answers)


def prepare_each(models: Sequence[BaseEstimator], samples: Samples, n_jobs: int) -> list[Trial]:
    """Check the samples, and compute each model's features that learn nothing from them."""
    _check(samples)
    if len(samples.classes) < 2:
        raise ValueError(f"{samples.name} holds only one class. Give samples of two or more.")
    digests = _digests(samples)
    names = samples.table["path"].array if "path" in samples.table else range(len(samples))
    patients = link_patients(samples.patients, _telling(samples, digests), names)
    about = samples.labels, patients, samples.table.copy(deep=False), samples.name, samples.by_image
    trials = []
    for model in models:
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise TypeError(f"A model must be a pipeline that ends in a classifier: {model!r:.80}")
        model = clone(model)
        steps, X = apply_fixed_steps(steps_of(model), samples.images, tuple(digests), n_jobs)
        trials.append(Trial(steps, X, *about, model))
    return trials


def _check(samples: object) -> None:
    if not isinstance(samples, Samples):
        raise TypeError(
            f"Expected Samples, not {type(samples).__name__}. Use data.rois(), data.breasts() "
            "or Samples(images, labels, patients)."
        )


def _digests(samples: Samples) -> list[str]:
    return [digest(image) for image in samples.images]


def _telling(samples: Samples, digests: list[str]) -> list[str]:
    """Blank images and single numbers are alike by chance, so they count as no duplicates."""
    counts = Counter(digests)
    return [
        f"{key} {row}" if counts[key] > 1 and np.ptp(samples.images[row] * 1.0) == 0 else key
        for row, key in enumerate(digests)
    ]


def _joined(train: Samples, test: Samples) -> Samples:
    """Both sets as one, if nothing in the test set has been seen."""
    _check(train)
    _check(test)
    named = not (train.by_image or test.by_image)
    if named and (shared := set(train.patients.astype(str)) & set(test.patients.astype(str))):
        raise ValueError(
            f"{len(shared)} patients are in both the training and the test set, such as "
            f"{', '.join(sorted(shared)[:5])}. Remove them from one side."
        )
    seen, unseen = ({*_digests(each), *each.table.get("digest", ())} for each in (train, test))
    if seen & unseen:
        raise ValueError("Identical images are in the training and the test set. Remove them.")
    if train.images.shape[1:] != test.images.shape[1:]:
        raise ValueError("The training and the test images differ in size. Cut both the same way.")
    if len(train.classes) < 2:
        raise ValueError(f"{train.name} holds only one class. Give samples of two or more.")
    if new := set(test.classes) - set(train.classes):
        raise ValueError(f"The training set has no {' or '.join(new)} samples to learn from.")
    return Samples(
        np.concatenate([train.images, test.images]),
        np.concatenate([train.labels, test.labels]),
        np.concatenate([train.patients.astype(str), test.patients.astype(str)]),
        pd.concat([train.table, test.table]),
        test.name,
    )


def plan(
    samples: Samples,
    protocol: str = "strict",
    test: Samples | None = None,
    random_state: int = 0,
    n_folds: int = 10,
    pool: str | None = None,
    n_jobs: int = -1,
) -> tuple[Samples, Callable[[Trial], Result]]:
    """The samples that :func:`evaluate` needs features of, and the function that then scores."""
    if pool not in (None, "breast"):
        raise ValueError(f"pool must be 'breast' or None, not {pool!r}.")
    if test is not None and protocol != "strict":
        raise ValueError("A separate test set is always scored strictly. Leave out protocol.")

    def run(trial: Trial) -> Result:
        if test is None:
            result = trial.cross_validate(protocol, n_folds, random_state, n_jobs)
        else:
            train_rows, test_rows = np.split(np.arange(len(trial.labels)), [len(samples)])
            design = f"separate test set, fitted on {samples.name}"
            result = trial.run([(train_rows, test_rows)], protocol, design, random_state, n_jobs)
        return result.by_breast() if pool else result

    return samples if test is None else _joined(samples, test), run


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
    """Cross-validate any scikit-learn pipeline, or score it on a separate set.

    Parameters
    ----------
    model : pipeline
        From images to classes. It is copied, and stays unfitted.
    samples : Samples
    protocol : "strict" or "published"
        Strict keeps each patient in one fold, and fits every step inside the training folds.
        Published follows Beura et al.: all steps but the last are fitted on all samples, and the
        folds are cut afterwards, by image. It is optimistic.
    test : Samples, optional
        Fit on ``samples`` and score on these, which must be of other patients.
    random_state : int
        Seeds the folds, the intervals, and each step whose own ``random_state`` is None.
    n_folds : int
    pool : "breast", optional
        Average the views of each breast into one prediction.
    n_jobs : int
        Threads (-1: all cores). The result does not depend on it.

    Examples
    --------
    >>> import mammolab as ml
    >>> result = evaluate(ml.dost_model(), ml.make_phantoms(30).rois(32), n_folds=3)
    >>> result.caption
    'phantoms, strict protocol, 3 folds by patient'
    """
    everything, run = plan(samples, protocol, test, random_state, n_folds, pool, n_jobs)
    return run(prepare_each([model], everything, n_jobs)[0])
