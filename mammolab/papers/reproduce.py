"""The measured sections of docs/results.md. Text outside their markers is left as it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from .. import plots
from ..classifiers.named import make_classifier
from ..datasets.dataset import Dataset
from ..datasets.mias import load_mias
from ..datasets.own import load_images
from ..datasets.samples import Samples
from ..evaluation.comparison import compare
from ..evaluation.display import Captioned
from ..evaluation.fitted import fit, validate
from ..evaluation.permutation import permutation_test
from ..evaluation.protocols import PROTOCOLS, evaluate
from ..evaluation.sweeps import sweep
from ..features import DOSTFeatures
from ..files import PathLike, check_writable, data_folder, full_path, staged
from ..models import dost_model, lesion_model
from . import beura, finder_results, ganesan, lesion_results, mask_results
from .lesion_results import Parts
from .page import read_page, write_section

PAPER_SUBSET = {"benign": 121, "malignant": 129}
SEEDS = (0, 1, 2)


def _narrow(wide: Captioned) -> Captioned:
    """Put the paper's figure and both of ours in one cell: nineteen columns do not fit a page."""
    cells = wide.table.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    joined = cells["paper"] + " / " + cells["published"] + " / " + cells["strict"]
    return Captioned(joined, f"{wide.caption}\nEach cell is paper / published / strict")


def _dost_paper(samples: Samples, database: str, picture: Path) -> Parts:
    yield f"{samples!r}."
    for table in (beura.table3, beura.table4, beura.table5):
        yield _narrow(table(samples, database))
    axes = plots.panels(2, size=(4.6, 4))
    for ax, protocol in zip(axes, reversed(PROTOCOLS)):
        plots.roc(beura.figure3(samples, protocol), ax)
    with staged(picture) as draft:
        plt.savefig(draft, dpi=90)
    plt.close()
    yield f"![Fig. 3: ROC curves on {samples.name}]({picture.parent.name}/{picture.name})"


def _shuffles(samples: Samples) -> Parts:
    tests = {
        (f"{alpha:g}", protocol): permutation_test(
            dost_model(alpha=alpha), samples, 200, "accuracy", protocol
        )
        for alpha in (7e-4, 6e-3)
        for protocol in reversed(PROTOCOLS)
    }
    table = pd.DataFrame({key: test.summary().table.iloc[0] for key, test in tests.items()}).T
    caption = f"Accuracy of AdaBoost-RF on {samples.name}, against 200 shuffles by patient"
    yield Captioned(table.rename_axis(["alpha", "protocol"]), caption)
    seeds = sweep(dost_model(), samples, {"alpha": [7e-4, 6e-3]}, repeats=20, nested=False)
    spread = seeds.table.groupby("alpha")[["accuracy", "auc"]].agg(["mean", "min", "max"])
    yield Captioned(spread, f"True labels, over 20 seeds: {seeds.caption}")


def _wavelet_paper(make_samples: Callable[[], Samples]) -> Parts:
    samples = make_samples()
    yield from (f"{samples!r}.", ganesan.table1(samples), ganesan.table2(samples))
    models = {f"{name}, svm": ganesan.model(name, "svm") for name in ganesan.TRANSFORMS}
    for metric in ("balanced_accuracy", "auc"):
        yield compare(models, samples, metric).summary()


def _lesion_model(masses: Samples, mias: Dataset) -> Parts:
    runs = [evaluate(lesion_model(), masses, random_state=seed) for seed in SEEDS]
    rows = {
        f"seed {run.random_state}": [run.metrics["auc"], run.by_breast().metrics["auc"]]
        for run in runs
    }
    table = pd.DataFrame(rows, ["per lesion", "per breast"]).T
    table.loc["mean"] = table.mean()
    yield Captioned(table, f"AUC of lesion_model(): {runs[0].caption}")
    models = {
        "lesion_model()": lesion_model(),
        "DOST band energies, ldc": make_pipeline(DOSTFeatures("bands"), make_classifier("ldc")),
        "the DOST paper": dost_model(),
    }
    yield compare(models, masses).summary()
    if "birads" in masses.table:
        assessed = masses[:]
        assessed.table["birads"] = assessed.table["birads"].replace(0, np.nan)  # 0 is "incomplete".
        rivals = {"lesion_model()": lesion_model(), "the radiologist's BI-RADS": "birads"}
        yield compare(rivals, assessed, baselines=False).summary()
    others = lesion_results.without_calcifications(mias)
    yield f"Fitted on those, and tested on the lesions other than calcifications of {others!r}."
    yield compare(models, masses, test=others, baselines=False).summary()
    fitted = fit(lesion_model(), masses)
    tests: dict[str, Dataset | Samples] = {"without calcifications": others, "all lesions": mias}
    transfers = {
        name: lesion_results.transfer(validate(fitted, test)) for name, test in tests.items()
    }
    yield Captioned(pd.DataFrame(transfers).T, "The same lesion_model() on mini-MIAS")


def _paper_subset(masses: Samples) -> Samples:
    order = np.random.default_rng(0).permutation(len(masses))
    rows = [order[masses.labels[order] == label][:count] for label, count in PAPER_SUBSET.items()]
    subset = masses[np.sort(np.concatenate(rows))]
    subset.name = f"{len(subset)} of the {masses.name}"
    return subset


def _density(films: Dataset) -> Parts:
    samples = films.breasts()
    yield f"{samples!r}."
    models = {
        f"{transform}, {classifier}": ganesan.model(transform, classifier)
        for transform in ganesan.TRANSFORMS
        for classifier in ("ldc", "svm")
    }
    comparison = compare(models, samples, "balanced_accuracy")
    yield from (comparison.summary(), replace(comparison, metric="auc").summary())


def _table(given: PathLike | None, folder: str, option: str) -> Path | None:
    """The table that was given, else the data folder's if it has one."""
    table = full_path(given or data_folder() / folder / "lesions.csv")
    if given or table.exists():
        return table
    print(f"There is no {table} and no {option}, so their sections stay as they are.")
    return None


def reproduce(
    mias: PathLike | None = None,
    ddsm: PathLike | None = None,
    output: PathLike = "docs/results.md",
    films: PathLike | None = None,
    only: Sequence[str] = (),
) -> None:
    """Measure the papers and the models on mini-MIAS and, if they are at hand, the DDSM sets.

    Parameters
    ----------
    mias : str or Path, optional
        As for :func:`load_mias`.
    ddsm : str or Path, optional
        A table of mass windows. By default ``ddsm-masses/lesions.csv`` in the data folder.
    output : str or Path
        The page, whose markers are checked before anything is measured. Pictures go into
        ``figures`` beside it.
    films : str or Path, optional
        A table of whole films with a ``density`` from 1 to 4. By default
        ``ddsm-films/lesions.csv`` in the data folder.
    only : list of str
        Measure only the sections whose heading holds one of these.
    """
    output = full_path(output)
    figures = output.parent / "figures"
    read_page(output)
    check_writable(figures / "roc-mias.png")
    ddsm, films = _table(ddsm, "ddsm-masses", "--ddsm"), _table(films, "ddsm-films", "--films")
    data = load_mias(mias)
    rois = data.rois()
    sections = {
        "The DOST paper on mini-MIAS": _dost_paper(rois, "MIAS", figures / "roc-mias.png"),
        "Shuffled labels on mini-MIAS": _shuffles(rois),
        "The wavelet paper on whole films": _wavelet_paper(data.breasts),
        "The wavelet paper on windows": _wavelet_paper(partial(data.rois, normals=True)),
    }
    if ddsm:
        masses = load_images(ddsm, name="DDSM masses").rois(window="lesion")
        sections |= {
            "The DOST paper on all DDSM masses": _dost_paper(
                masses, "DDSM", figures / "roc-ddsm.png"
            ),
            "The DOST paper on 250 DDSM masses": _dost_paper(
                _paper_subset(masses), "DDSM", figures / "roc-ddsm-250.png"
            ),
            "The lesion model": _lesion_model(masses, data),
        }
    if films:
        whole = load_images(films, name="DDSM films")
        graded = load_images(
            films, None, {"density": "label"}, name=whole.name, classes=[1, 2, 3, 4]
        )
        sections |= {
            "Breast density": _density(graded),
            "The pectoral muscle": mask_results.muscle_rates(whole, data),
            "The finder on DDSM": finder_results.finder_on_ddsm(whole),
            "The finder on mini-MIAS": finder_results.finder_on_mias(data),
        }
    if ddsm and films and find_spec("torch") and find_spec("transformers"):
        sections |= {
            "The deep lesion model": lesion_results.deep_cross_validation(masses),
            "Rough marks": lesion_results.rough_marks(masses, whole),
            "The shipped lesion models on mini-MIAS": lesion_results.shipped_on_mias(data),
        }
    elif ddsm and films:
        print("The deep extra is not installed, so its sections stay as they are.")
    if unknown := [text for text in only if not any(text in heading for heading in sections)]:
        raise ValueError(f"No section is called {unknown[0]!r}. Choose from {list(sections)}.")
    for heading, parts in sections.items():
        if only and not any(text in heading for text in only):
            continue
        print(heading, flush=True)
        body = "\n\n".join(part if isinstance(part, str) else part.to_markdown() for part in parts)
        write_section(output, heading, body)
    print(f"Wrote {output}")
