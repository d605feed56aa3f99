"""The mass finder's figures in docs/results.md."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..datasets.dataset import Dataset
from ..datasets.feature_tables import load_features
from ..evaluation.comparison import compare
from ..evaluation.display import Captioned
from ..evaluation.folds import assign_folds
from ..evaluation.froc import froc
from ..evaluation.protocols import evaluate
from ..finder.model import MassFinder, scan_films
from ..marks import find_masses
from ..parallel import parallel_map
from .aside import kept_aside

N_FOLDS = 5


def finder_on_ddsm(films: Dataset) -> Iterator[Captioned]:
    """Cross-validation by patient, over all patients and over those kept aside."""
    table, scans, found = films.table, scan_films(films), []
    folds = assign_folds(table["label"].to_numpy(str), table["patient"].to_numpy(str), N_FOLDS, 0)
    for fold in range(1, N_FOLDS + 1):
        finder = MassFinder().fit(films.subset(folds != fold), scans)
        paths = table["path"][folds == fold]
        jobs = [scans[path] for path in paths.unique()]
        outputs = parallel_map(finder.marks_and_features, jobs, "Marks")
        found += [marks.assign(path=path) for path, (marks, _) in zip(paths.unique(), outputs)]
    marks = pd.concat(found)
    yield froc(marks, films, N_FOLDS).summary()
    aside = replace(
        films.subset(kept_aside(table["patient"])),
        name="The same marks, on the patients kept aside",
    )
    yield froc(marks[marks["path"].isin(aside.table["path"])], aside, N_FOLDS).summary()


def film_scores(marks: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """For each film: its worst label, and the log odds of its best benign and malignant mark."""
    malignant = marks["score"] * marks["score_malignant"]
    best = pd.DataFrame({"benign_mark": marks["score"] - malignant, "malignant_mark": malignant})
    odds = logit(best.groupby(marks["path"]).max().clip(1e-6, 1 - 1e-6))
    worst_first = data.table.sort_values(
        "label", key=lambda labels: -labels.map(data.classes.index)
    )
    return worst_first.drop_duplicates("path").sort_index().join(odds, on="path")


def finder_on_mias(mias: Dataset) -> Iterator[str | Captioned]:
    """The shipped finder on another source, mass by mass and film by film."""
    marks, table = find_masses(mias), mias.table
    masses = replace(mias, table=table.assign(x=table["x"].mask(table["abnormality"] == "CALC")))
    yield "Located lesions other than calcifications, with false marks counted on all films."
    yield froc(marks, masses).summary()

    films = film_scores(marks, mias)
    features = ["benign_mark", "malignant_mark"]
    is_mass = films["label"].eq("malignant") & films["abnormality"].ne("CALC")
    pair = load_features(films[is_mass | films["label"].eq("normal")], features, name=mias.name)
    result = compare(["malignant_mark"], pair, baselines=False).results["malignant_mark"]
    rows = {f"AUC, {is_mass.sum()} malignant masses against normal films": (result, "auc")}
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    result = evaluate(model, load_features(films, features, name=mias.name))
    rows["Balanced accuracy, three classes, strict protocol"] = result, "balanced_accuracy"
    figures = {k: [r.metrics[metric], *r.intervals.loc[metric]] for k, (r, metric) in rows.items()}
    yield Captioned(pd.DataFrame(figures, ["value", "low", "high"]).T, f"Whole {mias.name} films")
