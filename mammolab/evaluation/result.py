"""What an evaluation gives: every prediction, and the measures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from . import clinical, intervals, metrics, pooling
from .cohort import Cohort
from .display import Captioned, Summarised
from .intervals import Estimate
from .loop import Predictions
from .metrics import MEASURES, SHOWN

BY_ROW = ("fold", "predicted", "scores", "probabilities", "thresholds")


@dataclass(eq=False, repr=False, kw_only=True)
class Result(Summarised):
    """The predictions of a model on samples that it was not fitted on. Taught in notebook 04.

    :func:`evaluate` and :func:`validate` return it. See also the methods ``at``, ``by``,
    ``by_breast`` and ``net_benefit``.

    Attributes
    ----------
    metrics, baseline : Series
        The measures over all folds, and those of always predicting the commonest class.
    intervals : DataFrame
        The ``low`` and ``high`` end of each measure's 95% interval.
    predictions : DataFrame
        Each sample's patient, fold, label, predicted class and scores.
    folds, per_class : DataFrame
        The main measures of each fold, and the sensitivity and specificity of each class.
    confusion : DataFrame
        Counts by true label (rows) and predicted label (columns).
    calibration : Series
        The ``slope``, ``intercept`` and ``brier`` score, if the model gives probabilities.
    classes : list of str
        From the mildest. Of two, the last is the positive one.
    threshold : float
        The score from which a sample is predicted positive, or NaN if there is no single one.
    caption : str
        The data set and the protocol.
    model : pipeline or None
        An unfitted copy of what was evaluated.

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(10, size=128).rois(16)
    >>> result = ml.evaluate(ml.dost_model("nmc"), rois, n_folds=2)
    >>> result.confusion.shape
    (2, 2)
    >>> float(result.at(sensitivity=1).metrics["sensitivity"])
    1.0
    """

    cohort: Cohort
    protocol: str
    design: str
    random_state: int
    n_folds: int  # 1 for a separate test set.
    fold: np.ndarray
    predicted: np.ndarray | None  # None for a bare number, which predicts no class.
    scores: np.ndarray
    probabilities: np.ndarray | None
    thresholds: np.ndarray
    fits: list[dict[str, Any]] = field(default_factory=list)
    model: BaseEstimator | None = None
    scores_are_learnt: bool = True
    resampled_thresholds: np.ndarray | None = None

    @classmethod
    def gather(cls, parts: Sequence[Predictions], fold: np.ndarray, **about: Any) -> "Result":
        """Put the predictions of each fold back into the order of the rows."""
        order = fold.argsort(kind="stable").argsort()
        scores = np.concatenate([part.scores for part in parts]).astype(float)[order]
        return cls(
            fold=fold,
            n_folds=len(parts),
            predicted=np.concatenate([part.predicted for part in parts])[order],
            scores=scores,
            probabilities=scores if all(part.are_probabilities for part in parts) else None,
            thresholds=np.array([part.threshold for part in parts])[fold - 1],
            fits=[part.notes for part in parts],
            **about,
        )

    def take(self, rows: np.ndarray) -> "Result":
        """The result on some of the rows.

        Parameters
        ----------
        rows : array of int
            Their positions.

        Returns
        -------
        Result
            With the same predictions: nothing is refitted.
        """
        arrays = {name: getattr(self, name) for name in BY_ROW}
        chosen: dict[str, Any] = {k: v[rows] for k, v in arrays.items() if v is not None}
        return replace(self, cohort=self.cohort.take(rows), **chosen)

    @property
    def dataset(self) -> str:
        """The name of the samples."""
        return self.cohort.name

    @property
    def classes(self) -> list[str]:
        """The classes, from the mildest."""
        return self.cohort.classes

    @property
    def truth(self) -> np.ndarray:
        """Each row's true class, by its place in ``classes``."""
        return self.cohort.truth

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        warning = " (optimistic)" if self.protocol == "published" else ""
        return f"{self.dataset}, {self.protocol} protocol{warning}, {self.design}"

    @cached_property
    def _positives(self) -> list[int]:
        return metrics.positive_classes(self.truth, len(self.classes))

    def _folds_can_rank(self, c: int) -> bool:
        """Whether most rows lie in folds that hold both the class and another."""
        sizes = np.bincount(self.fold)
        members = np.bincount(self.fold, self.truth == c)
        return 2 * sizes[(members > 0) & (members < sizes)].sum() >= len(self.fold)

    def class_auc(self, c: int) -> float:
        """The AUC of one class against the rest.

        Parameters
        ----------
        c : int
            The class's position in ``classes``.

        Returns
        -------
        float
            NaN if the samples lack the class, or hold no other.
        """
        # Each fold has its own fitted model, and so its own scale. Comparing scores across folds
        # would put a model that knows nothing below 0.5.
        within = self.scores_are_learnt and self._folds_can_rank(c)
        return metrics.auc(self.truth == c, self.scores[:, c], self.fold if within else 0)[0]

    @cached_property
    def _mean_auc(self) -> tuple[float, np.ndarray]:
        # The spread is taken over all pairs: the few within a fold would overstate it.
        influences = [metrics.auc(self.truth == c, self.scores[:, c])[1] for c in self._positives]
        return float(np.mean([*map(self.class_auc, self._positives)])), np.mean(influences, axis=0)

    def _measure(
        self, weights: np.ndarray, names: Sequence[str], thresholds: np.ndarray | None = None
    ) -> np.ndarray:
        """A row of measures for each row of weights, which may have its own threshold."""
        found, k = {}, len(self.classes)
        if "auc" in names:
            value, influence = self._mean_auc  # The draws then have Obuchowski's (1997) variance.
            found["auc"] = value + (weights - 1) @ influence
        if self.predicted is not None and set(names) != {"auc"}:
            predicted = self.predicted
            if thresholds is not None:
                predicted = self.scores[:, 1] >= thresholds[:, None]
            counts = metrics.confusion_counts(self.truth, predicted, k, weights)
            found |= metrics.count_measures(counts, self._positives)
            if self.probabilities is not None:
                found |= metrics.squared_errors(self.truth, self.probabilities, weights)
            else:  # For the RRSE, a model without probabilities gives 1 to its predicted class.
                one_hot = np.eye(k)[self.predicted]
                found["rrse"] = metrics.squared_errors(self.truth, one_hot, weights)["rrse"]
        return np.column_stack([found.get(name, np.full(len(weights), np.nan)) for name in names])

    @cached_property
    def metrics(self) -> pd.Series:
        """The measures over the predictions of all folds. One that is undefined is NaN."""
        values = self._measure(np.ones((1, len(self.fold))), MEASURES)[0]
        return pd.Series(values, MEASURES, name=self.caption)

    def score(self, metric: str) -> float:
        """One measure, or an error if this model cannot have it.

        Parameters
        ----------
        metric : str
            One of the measures in ``metrics``.

        Returns
        -------
        float
            NaN if it is undefined on these samples.
        """
        if metric == "brier":
            self.risks()
        return float(self._measure(np.ones((1, len(self.fold))), [metric])[0, 0])

    def resample(self, names: Sequence[str], seed: int, rechoose: bool = False) -> np.ndarray:
        """The measures on bootstrap draws of the patients.

        Parameters
        ----------
        names : list of str
            Measures, as in ``metrics``.
        seed : int
            The same seed draws the same patients, which pairs two results.
        rechoose : bool
            After ``at(sensitivity=)`` or ``at(specificity=)``, give each draw its own threshold.

        Returns
        -------
        ndarray of shape (draws, measures)
        """
        thresholds = self.resampled_thresholds if rechoose else None
        blocks = intervals.resampled_weights(self.cohort.patients, seed)
        return np.concatenate(
            [
                self._measure(w, names, None if thresholds is None else thresholds[draws])
                for draws, w in blocks
            ]
        )

    def _fewest_patients(self, metric: str) -> int:
        """How many patients are in the smallest group that the measure is a share of."""
        truth = self.truth
        predicted = self.truth if self.predicted is None else self.predicted
        if metric in ("sensitivity", "tpr", "specificity", "fpr"):
            groups = [(truth == c) == (metric in ("sensitivity", "tpr")) for c in self._positives]
        elif metric in ("ppv", "precision", "npv"):
            groups = [(predicted == c) == (metric != "npv") for c in self._positives]
        else:
            groups = [truth >= 0] if metric == "accuracy" else [truth == c for c in set(truth)]
        return min(len(np.unique(self.cohort.patients[group])) for group in groups)

    def n_fits(self, metric: str) -> int:
        """How many models with shared training data a measure depends on.

        Parameters
        ----------
        metric : str
            One of the measures in ``metrics``.

        Returns
        -------
        int
            The number of folds, or 1 for the AUC of scores that were not learnt.
        """
        return self.n_folds if self.scores_are_learnt or metric != "auc" else 1

    def estimate(self, metric: str, draws: np.ndarray) -> Estimate:
        """A measure, with the variance that its bootstrap draws imply.

        Parameters
        ----------
        metric : str
            One of the measures in ``metrics``.
        draws : array
            Its column of :meth:`resample`.

        Returns
        -------
        Estimate
            The value, its variance, and the numbers of patients that its interval needs.
        """
        variance = intervals.variance(draws, self.n_fits(metric))
        counts = len(np.unique(self.cohort.patients)), self._fewest_patients(metric)
        return Estimate(self.metrics[metric], variance, *counts)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """95% intervals. In cross-validation they allow for the folds' shared training data."""
        bootstraps = [self.resample(MEASURES, self.random_state)]
        if self.resampled_thresholds is not None:
            # Chosen afresh in each draw, the threshold adds variance to some measures, and hides it
            # in the one that it was chosen by. So each measure takes the larger variance.
            bootstraps.append(self.resample(MEASURES, self.random_state, rechoose=True))
        limits = [
            intervals.interval(name, max(self.estimate(name, each[:, n]) for each in bootstraps))
            for n, name in enumerate(MEASURES)
        ]
        return pd.DataFrame(limits, MEASURES, ["low", "high"])

    @property
    def baseline(self) -> pd.Series:
        """The measures of always predicting the commonest class."""
        return self.constant(np.bincount(self.truth, minlength=len(self.classes))).metrics

    def constant(self, counts: np.ndarray) -> "Result":
        """The result of a model that knows only how common each class is.

        Parameters
        ----------
        counts : array of int
            The number of samples of each class, in the order of ``classes``.

        Returns
        -------
        Result
            Every prediction is the commonest class, and the probabilities are the class shares.
        """
        shares = np.broadcast_to(counts / counts.sum(), self.scores.shape)
        predicted = np.full_like(self.truth, counts.argmax())
        changes: dict[str, Any] = {"fits": [], "model": None, "resampled_thresholds": None}
        return replace(self, predicted=predicted, scores=shares, probabilities=shares, **changes)

    def _counts(self, weights: np.ndarray) -> np.ndarray:
        if self.predicted is None:
            raise ValueError("A column names no class. Choose a threshold: result.at(threshold=4).")
        k = len(self.classes)
        return metrics.confusion_counts(self.truth, self.predicted, k, weights).astype(int)

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts by true label (rows) and predicted label (columns)."""
        rows, columns = (pd.Index(self.classes, name=name) for name in ("label", "predicted"))
        return pd.DataFrame(self._counts(np.ones((1, len(self.fold))))[0], rows, columns)

    @property
    def per_class(self) -> pd.DataFrame:
        """Sensitivity and specificity of each class against all others."""
        counts = self.confusion.to_numpy(float)[None]
        rows = [metrics.count_measures(counts, [c]) for c in range(len(self.classes))]
        columns = {name: [row[name][0] for row in rows] for name in ("sensitivity", "specificity")}
        return pd.DataFrame(columns, pd.Index(self.classes, name="label"))

    @cached_property
    def folds(self) -> pd.DataFrame:
        """For each fold: confusion counts, measures, and what its fitted steps reported."""
        numbers = pd.Index(np.unique(self.fold), name="fold")
        members = (self.fold == numbers.to_numpy()[:, None]).astype(float)
        parts = [pd.DataFrame({"n": members.sum(axis=1).astype(int)}, numbers)]
        if self.predicted is not None:
            cells = [f"{true} as {other}" for true in self.classes for other in self.classes]
            names = ["tn", "fp", "fn", "tp"] if len(self.classes) == 2 else cells
            parts.append(
                pd.DataFrame(self._counts(members).reshape(-1, len(names)), numbers, names)
            )
        parts.append(pd.DataFrame(self._measure(members, SHOWN[:2]), numbers, SHOWN[:2]))
        parts[-1]["auc"] = [self.take(np.flatnonzero(rows)).score("auc") for rows in members]
        parts.append(pd.DataFrame(self.fits, range(1, len(self.fits) + 1)))
        return pd.concat(parts, axis=1).reindex(numbers)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each sample. A score is a probability only if the model gives probabilities."""
        table, names = self.cohort.table, np.array(self.classes)
        known = {"path": table["path"].to_numpy()} if "path" in table else {}
        return pd.DataFrame(
            known
            | {"patient": self.cohort.patients, "fold": self.fold, "label": self.cohort.labels}
            | {"predicted": None if self.predicted is None else names[self.predicted]}
            | {f"score_{name}": score for name, score in zip(self.classes, self.scores.T)}
        )

    def risks(self) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the predicted probability of the worst class.

        Returns
        -------
        tuple of two arrays
            For each sample: whether it is of that class, and the probability given to it.
        """
        if self.probabilities is None:
            raise ValueError(
                "This model's scores are not probabilities: they only rank the samples. To get "
                "probabilities, wrap the classifier in sklearn.calibration.CalibratedClassifierCV."
            )
        return self.truth == len(self.classes) - 1, self.probabilities[:, -1]

    @property
    def calibration(self) -> pd.Series:
        """The ``slope`` (ideally 1), ``intercept`` (ideally 0) and ``brier`` score.

        A slope below 1 means that the probabilities of the worst class are too extreme, and an
        intercept below 0 that they are too high.
        """
        figures = *clinical.calibration_line(*self.risks()), self.metrics["brier"]
        return pd.Series(figures, ["slope", "intercept", "brier"], name=self.caption)

    def net_benefit(self, risks: ArrayLike | None = None) -> pd.DataFrame:
        """The decision curve: true positives less weighted false positives, per sample.

        Parameters
        ----------
        risks : float or array, optional
            The threshold probabilities from which one would act. By default 0.01 to 0.99.

        Returns
        -------
        DataFrame
            For each risk, the net benefit of acting on the ``model``, and of acting on ``all``.
        """
        risks = np.linspace(0.01, 0.99, 99) if risks is None else np.atleast_1d(risks)
        positive, probabilities = self.risks()
        rules = {"model": probabilities, "all": np.ones(len(positive))}
        gains = {name: clinical.net_benefit(positive, p, risks) for name, p in rules.items()}
        return pd.DataFrame(gains, pd.Index(risks, name="risk"))

    def at(
        self,
        threshold: float | None = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> "Result":
        """The result at another operating point, for two classes. Give one argument.

        Parameters
        ----------
        threshold : float
            Scores from this value up are predicted positive.
        sensitivity, specificity : float above 0, up to 1
            Use the threshold that just reaches this on these samples. The intervals allow for it
            having been chosen on them.

        Returns
        -------
        Result
            With the same scores, and the predicted classes that follow from the threshold.
        """
        offered = {"threshold": threshold, "sensitivity": sensitivity, "specificity": specificity}
        given = [(name, value) for name, value in offered.items() if value is not None]
        if len(given) != 1 or np.isnan(given[0][1]):
            raise ValueError("Give one of threshold=, sensitivity= and specificity=.")
        if len(self.classes) != 2:
            raise ValueError("An operating point needs two classes. Evaluate two of them.")
        (name, cut), resampled = given[0], None
        design, positive, scores = f"{self.design}, at {name} {cut:g}", self.truth == 1, self.scores
        if name != "threshold":
            if not 0 < cut <= 1:
                raise ValueError(f"{name} must be above 0 and at most 1, not {cut!r}.")
            if not (positive == (name == "sensitivity")).any():
                raise ValueError(f"These samples lack the class that {name} is measured on.")
            blocks = intervals.resampled_weights(self.cohort.patients, self.random_state)
            weights = chain([np.ones((1, len(scores)))], (block for _, block in blocks))
            thresholds = [
                clinical.thresholds_for(name, cut, positive, scores[:, 1], w) for w in weights
            ]
            cut = thresholds[0].item()
            resampled = np.concatenate(thresholds[1:])
            design += f" (threshold {cut:.3g})"
        return replace(
            self,
            design=design,
            predicted=(scores[:, 1] >= cut).astype(int),
            thresholds=np.full(len(scores), cut, float),
            resampled_thresholds=resampled,
        )

    @property
    def threshold(self) -> float:
        """The score from which a sample is predicted positive, or NaN if there is no single one."""
        single = len(self.classes) == 2 and pooling.follows_its_scores(self)
        return float(self.thresholds[0]) if single and np.ptp(self.thresholds) == 0 else np.nan

    def by(self, column: str) -> pd.DataFrame:
        """The measures in each subgroup of the samples.

        Parameters
        ----------
        column : str
            A column of the samples' table. Blank cells make a subgroup too.

        Returns
        -------
        DataFrame
            A row for each value: counts, prevalence, and the measures with their 95% intervals.
        """
        table = self.cohort.table
        if column not in table:
            raise ValueError(f"There is no column {column!r}. Choose from {list(table.columns)}.")
        codes, values = pd.factorize(table[column], sort=True, use_na_sentinel=False)
        rows = []
        for code in range(len(values)):
            part = self.take(np.flatnonzero(codes == code))
            row = {"n": len(part.fold), "patients": len(np.unique(part.cohort.patients))}
            rows.append(row | {"prevalence": part.prevalence})
            for name in SHOWN:
                low, high = part.intervals.loc[name]
                rows[-1] |= {name: part.metrics[name], f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(rows, pd.Index(values, name=column))

    def by_breast(self) -> "Result":
        """One prediction for each breast: the mean score of its views, against its worst label.

        Returns
        -------
        Result
            With a row for each ``patient`` and ``side`` of the samples' table.
        """
        return pooling.by_breast(self)

    @property
    def prevalence(self) -> float:
        """The share of the samples that is of the worst class."""
        return float(np.mean(self.truth == len(self.classes) - 1))

    @property
    def notes(self) -> list[str]:
        """What the fitted steps reported, over all folds."""
        notes = []
        for key in dict.fromkeys(key for fit in self.fits for key in fit):
            values = sorted(fit[key] for fit in self.fits if key in fit)
            name = key.replace("_", " ")
            if not isinstance(values[0], bool):
                notes.append(f"{name}: {' to '.join(map(str, sorted({values[0], values[-1]})))}")
            elif any(values):
                notes.append(f"{name} in {sum(values)} of {len(self.fits)} folds")
        if self.n_fits("auc") > 1 and not all(map(self._folds_can_rank, self._positives)):
            notes.append("too few folds hold both classes, so the AUC is pooled and runs low")
        return notes

    @property
    def shown(self) -> list[str]:
        """The measures that a display shows: those that are defined, and each figure once."""
        duplicate = "balanced_accuracy" if len(self.classes) > 2 else None  # The mean sensitivity.
        return [name for name in SHOWN if name != duplicate and not np.isnan(self.metrics[name])]

    @property
    def settings(self) -> dict[str, object]:
        """What it takes to repeat the run, beside the model."""
        about = {"dataset": self.dataset, "protocol": self.protocol, "design": self.design}
        return about | {"seed": self.random_state, "windows": self.cohort.windows}

    def summary(self) -> Captioned:
        """The measures with their intervals, beside the majority class's.

        Returns
        -------
        Captioned
            What a notebook shows: a ``table`` and its ``caption``.
        """
        table = pd.concat([self.metrics, self.intervals, self.baseline], axis=1).loc[self.shown]
        table.columns = ["value", "95% low", "95% high", "majority class"]
        shares = np.bincount(self.truth, minlength=len(self.classes)) / len(self.truth)
        prevalence = [f"{share:.0%} {name}" for share, name in zip(shares, self.classes)]
        if len(self.classes) == 2:
            remarks = [f"ppv and npv hold at this prevalence: {prevalence[1]}"]
        else:
            remarks = ["means over the classes, so sensitivity is the balanced accuracy"]
            remarks += [f"ppv and npv hold at this prevalence: {', '.join(prevalence)}"]
        lines = [
            self.caption,
            "; ".join(self.notes),
            "; ".join(remarks) if "accuracy" in self.shown else "",
        ]
        return Captioned(table, "\n".join(filter(None, lines)))

    def _repr_html_(self) -> str:
        folds = Captioned(self.folds, self.caption)._repr_html_()
        folded = f"<details><summary>Fold by fold</summary>{folds}</details>"
        return super()._repr_html_() + (folded if self.n_folds > 1 else "")
