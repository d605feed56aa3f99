"""The measured sections of docs/results.md on the network, rough marks and the shipped models."""

from collections.abc import Iterator

import pandas as pd

from ..datasets.dataset import Dataset
from ..datasets.samples import Samples
from ..evaluation.comparison import Comparison, compare
from ..evaluation.display import Captioned
from ..evaluation.fitted import fit, validate
from ..evaluation.result import Result
from ..models import lesion_model
from ..shipped import NAMES, assemble, describe_marks, fit_arrays, pretrained, rough_windows
from .aside import kept_aside

Parts = Iterator[str | Captioned]
# A shift is tried in four directions, as the luck of one would be as large as its cost.
ROUGH: dict[str, list[tuple[float, float, float]]] = {
    "centre off by a fifth of the diameter": [(0.2, turn / 4, 1) for turn in range(4)],
    "radius half as large again": [(0, 0, 1.5)],
}


def deep_cross_validation(masses: Samples) -> Parts:
    """The lesion model with and without the network, on the same folds."""
    models = {"lesion_model()": lesion_model(), "lesion_model(deep=True)": lesion_model(deep=True)}
    for pool in (None, "breast"):
        yield compare(models, masses, baselines=False, repeats=3, pool=pool).summary()
    aside = kept_aside(masses.patients)
    n_aside = len(set(masses.patients[aside]))
    yield (
        f"These {n_aside} patients were kept aside from the design of the deep part. The hand-made "
        "features of both models were designed earlier, on a split that holds most of them."
    )
    rest, test = masses[~aside], masses[aside]
    yield compare(models, rest, baselines=False, test=test).summary()


def rough_marks(masses: Samples, films: Dataset, deep: bool = True) -> Parts:
    """What a rough mark costs each design, on the patients kept aside and fitted on the rest."""
    aside = kept_aside(masses.patients)
    n_aside = len(set(masses.patients[aside]))
    rest = masses[~aside]
    views = describe_marks(masses, films, deep)
    files = [fit_arrays(name, view[:, ~aside], rest.labels) for name, view in zip(NAMES, views)]
    models = {"lesion_model()": fit(lesion_model(), rest)}
    models |= {f"design of {NAMES[n]!r}": assemble(files[: n + 1]) for n in range(len(files))}

    def marked(mark: tuple[float, float, float]) -> Samples:
        samples = masses[aside]
        samples.images = rough_windows(films.subset(aside), *mark)
        return samples

    tests = {"as marked": [masses[aside]]}
    tests |= {name: [marked(mark) for mark in marks] for name, marks in ROUGH.items()}
    repeats, tables = max(map(len, tests.values())), {}
    for name, model in models.items():
        runs = {
            key: [validate(model, each) for each in sets] * (repeats // len(sets))
            for key, sets in tests.items()
        }
        tables[name] = Comparison(runs, "auc", []).table.drop(columns="p_value")
    yield Captioned(
        pd.concat(tables, names=["model", "mark"]),
        f"AUC on the {aside.sum()} masses of the {n_aside} patients kept aside, fitted on the "
        f"rest\n95% intervals; differences are from the true mark; shifts are means of {repeats} "
        "directions",
    )


def transfer(result: Result) -> dict[str, float]:
    """How well a model's ranking and its probabilities hold on another source."""
    figures = {"auc": result.metrics["auc"], **result.intervals.loc["auc"]}
    figures |= {"mean probability": result.risks()[1].mean(), "share malignant": result.prevalence}
    return figures | result.calibration.to_dict()


def without_calcifications(mias: Dataset) -> Samples:
    """The windows of the other lesions of mini-MIAS, as the lesion models need them."""
    return mias.subset(mias.table["abnormality"] != "CALC").rois(window="lesion")


def shipped_on_mias(mias: Dataset, deep: bool = True) -> Parts:
    """The shipped lesion models on the lesions of mini-MIAS other than calcifications."""
    others = without_calcifications(mias)
    rows = {
        f"pretrained({name!r})": transfer(validate(pretrained(name), others))
        for name in (NAMES[:2] if deep else NAMES[:1])
    }
    caption = f"The shipped models, with nothing refitted, on {others!r}"
    yield Captioned(pd.DataFrame(rows).T, f"{caption}\nCalcifications are left out; 95% intervals")
