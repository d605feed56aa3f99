"""What an evaluation gives: every prediction, and the measures that follow from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .display import Captioned
from .metrics import MEASURES, confusion_counts, interval, measures, resampled_weights


@dataclass(eq=False, repr=False)
class Result:
    """The predictions of a model on samples that it was not fitted on. Taught in notebook 04.

    See ``metrics``, ``intervals``, ``folds``, ``predictions``, ``confusion`` and ``per_class``.
    """

    dataset: str
    protocol: str
    design: str
    model: BaseEstimator
    random_state: int
    classes: list[str]
    table: pd.DataFrame
    patients: np.ndarray
    fold: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray
    fits: list[dict[str, int]] = field(default_factory=list)

    @property
    def caption(self) -> str:
        """The data set and the protocol."""
        warning = " (optimistic)" if self.protocol == "published" else ""
        return f"{self.dataset}, {self.protocol} protocol{warning}, {self.design}"

    def _measures(self, weights: np.ndarray) -> np.ndarray:
        return measures(self.truth, self.predicted, self.scores, self.probabilities, weights)

    def _counts(self, weights: np.ndarray) -> np.ndarray:
        return confusion_counts(self.truth, self.predicted, len(self.classes), weights).astype(int)

    @property
    def _everyone(self) -> np.ndarray:
        return np.ones((1, len(self.truth)))

    @cached_property
    def metrics(self) -> pd.Series:
        """The measures over the predictions of all folds together."""
        return pd.Series(self._measures(self._everyone)[0], MEASURES, name=self.caption)

    @cached_property
    def resamples(self) -> np.ndarray:
        """The measures on 1,000 bootstrap draws of the patients."""
        blocks = resampled_weights(self.patients, self.random_state)
        return np.concatenate([self._measures(weights) for weights in blocks])

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """95% intervals. They cover the choice of test patients, not the refitting of the model."""
        return pd.DataFrame(interval(self.resamples).T, MEASURES, ["low", "high"])

    @property
    def baseline(self) -> pd.Series:
        """The measures of always answering with the commonest class."""
        shares = np.bincount(self.truth, minlength=len(self.classes)) / len(self.truth)
        scores = np.broadcast_to(shares, self.scores.shape)
        predicted = np.full_like(self.truth, shares.argmax())
        return replace(self, predicted=predicted, scores=scores, probabilities=scores).metrics

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts by true label (rows) and predicted label (columns)."""
        rows, columns = (pd.Index(self.classes, name=name) for name in ("label", "predicted"))
        return pd.DataFrame(self._counts(self._everyone)[0], rows, columns)

    @property
    def per_class(self) -> pd.DataFrame:
        """Sensitivity and specificity of each class against all others."""
        counts = self.confusion
        hits, actual, called = np.diag(counts), counts.sum(axis=1), counts.sum().to_numpy()
        specificity = 1 - (called - hits) / (actual.sum() - actual)
        return pd.DataFrame({"sensitivity": hits / actual, "specificity": specificity})

    @cached_property
    def folds(self) -> pd.DataFrame:
        """For each fold: confusion counts, measures, features kept and boosting rounds used."""
        numbers = pd.Index(np.unique(self.fold), name="fold")
        members = (self.fold == numbers.to_numpy()[:, None]).astype(float)
        cells = [f"{true} as {called}" for true in self.classes for called in self.classes]
        names = ["tn", "fp", "fn", "tp"] if len(self.classes) == 2 else cells
        counts = pd.DataFrame(self._counts(members).reshape(len(numbers), -1), numbers, names)
        counts.insert(0, "n", counts.sum(axis=1))
        scores = pd.DataFrame(self._measures(members), numbers, MEASURES)[list(MEASURES[:3])]
        return pd.concat([counts, scores, pd.DataFrame(self.fits, numbers)], axis=1)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each sample. A score is a probability if the model gives probabilities."""
        names = np.array(self.classes)
        known = {"path": self.table["path"].to_numpy()} if "path" in self.table else {}
        return pd.DataFrame(
            known
            | {"patient": self.patients, "fold": self.fold}
            | {"label": names[self.truth], "predicted": names[self.predicted]}
            | {f"score_{name}": score for name, score in zip(self.classes, self.scores.T)}
        )

    def by_breast(self) -> "Result":
        """One prediction for each breast: the mean score of its views, against its worst label."""
        sides = self.table.get("side")
        if sides is None or "patient" not in self.table or (sides.isna() | sides.eq("")).any():
            raise ValueError("Pooling by breast needs a 'patient' and a 'side' in every table row.")
        if sides.nunique() > 2:
            raise ValueError(
                f"The 'side' column holds {sides.unique().tolist()}. Use left or right."
            )
        if self.protocol != "strict":
            raise ValueError(
                "Pooling by breast needs protocol='strict', to keep its views together."
            )
        breast = self.table.groupby(["patient", "side"], sort=False).ngroup().to_numpy()
        first = np.unique(breast, return_index=True)[1]
        scores, probabilities = (
            pd.DataFrame(each).groupby(breast).mean().to_numpy()
            for each in (self.scores, self.probabilities)
        )
        return replace(
            self,
            design=f"{self.design}, pooled by breast",
            table=self.table[["patient", "side"]].iloc[first],
            patients=self.patients[first],
            fold=self.fold[first],
            truth=pd.Series(self.truth).groupby(breast).max().to_numpy(),
            predicted=scores.argmax(axis=1),
            scores=scores,
            probabilities=probabilities,
        )

    @property
    def notes(self) -> list[str]:
        """What the selector and the booster did in the folds."""
        notes = []
        for key in ("features_kept", "rounds_used"):
            if values := sorted({fit[key] for fit in self.fits if key in fit}):
                span = f"{values[0]} to {values[-1]}" if len(values) > 1 else values[0]
                notes.append(f"{key.replace('_', ' ')}: {span}")
        if empty := sum(bool(fit.get("none_passed")) for fit in self.fits):
            notes.append(f"no feature passed in {empty} of {len(self.fits)} folds (best one kept)")
        return notes

    def summary(self) -> Captioned:
        """The measures with their intervals, beside the majority class's."""
        table = pd.concat([self.metrics, self.intervals, self.baseline], axis=1)
        table.columns = ["value", "95% low", "95% high", "majority class"]
        if len(self.classes) > 2:
            table.loc["fpr"] = 1 - table.loc["fpr"].to_numpy()[[0, 2, 1, 3]]
            table = table.rename(index={"tpr": "sensitivity", "fpr": "specificity"})
        return Captioned(table, "\n".join([self.caption, *filter(None, ["; ".join(self.notes)])]))

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        folds = Captioned(self.folds, self.caption)._repr_html_()
        folded = f"<details><summary>Fold by fold</summary>{folds}</details>"
        return self.summary()._repr_html_() + folded
