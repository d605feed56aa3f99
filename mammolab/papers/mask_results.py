"""How often the pectoral muscle is found, rightly and wrongly, when the view is not given."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..datasets.dataset import Dataset
from ..evaluation import intervals
from ..evaluation.display import Captioned
from ..preprocessing.breast import breast_mask, faces_left
from ..preprocessing.pectoral import pectoral_mask
from .aside import kept_aside

TOLERATED_LOSS = 0.02  # of a CC breast


def muscle_share(film: np.ndarray) -> float:
    """The share of a film's breast that is taken for muscle."""
    breast = breast_mask(film)
    turn = np.s_[:, :: -1 if faces_left(breast) else 1]
    return pectoral_mask(film[turn], breast[turn]).sum() / breast.sum()


def _measured(dataset: Dataset) -> pd.DataFrame:
    films = dataset.table.drop_duplicates("path")
    return films.assign(muscle=[muscle_share(dataset.read(path)) for path in films["path"]])


def _rate(films: pd.DataFrame, over: float) -> dict[str, float]:
    hits = films["muscle"].to_numpy() > over
    patients = films["patient"].to_numpy(str)
    draws = [w @ hits / w.sum(axis=1) for _, w in intervals.resampled_weights(patients, 0)]
    variance = intervals.variance(np.concatenate(draws))
    n_patients = len(set(patients))
    low, high = intervals.share_interval(hits.mean(), variance, n_patients, n_patients)
    return {"count": hits.sum(), "of": len(hits), "share": hits.mean(), "low": low, "high": high}


def muscle_rates(films: Dataset, mias: Dataset) -> Iterator[Captioned]:
    """Rates of false and found muscles on DDSM films, which need a ``view``, and mini-MIAS."""
    ddsm = _measured(films)
    aside = kept_aside(ddsm["patient"])
    parts = {"DDSM design": ddsm[~aside], "DDSM kept aside": ddsm[aside], "all DDSM": ddsm}
    outcomes = {"CC": ("false muscle", TOLERATED_LOSS), "MLO": ("muscle found", 0)}
    rows = {
        (f"{view}: {outcome}", name): _rate(part[part["view"] == view], over)
        for view, (outcome, over) in outcomes.items()
        for name, part in parts.items()
    }
    rows["MLO: muscle found", "mini-MIAS"] = _rate(_measured(mias), 0)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["outcome", "films"])
    yield Captioned(
        table,
        "The pectoral muscle with no view given, and 95% intervals by patient\n"
        f"A false muscle counts if it takes over {TOLERATED_LOSS:.0%} of the breast",
    )
