"""Models that come fitted, as plain arrays in the folder ``weights``."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from .classifiers.fourier import FourierRidgeClassifier
from .evaluation.fitted import Training, remember
from .evaluation.steps import parts_of
from .features import LesionFeatures

WEIGHTS = Path(__file__).parent / "weights"
CLASSES = ["benign", "malignant"]
ARRAYS = ("quantiles", "weights", "priors")


def _load(file: Path) -> Pipeline:
    model = make_pipeline(LesionFeatures(), FourierRidgeClassifier())
    with np.load(file, allow_pickle=False) as arrays:
        vars(model[-1]).update({f"{name}_": arrays[name].astype(float) for name in ARRAYS})
    model[-1].classes_, model[-1].n_features_in_ = np.array(CLASSES), model[-1].quantiles_.shape[1]
    cut = {"window": "lesion", "size": 128}
    remember(model, Training(classes=list(CLASSES), cut=cut, shape=(128, 128), brightest=1.0))
    for part in parts_of(model):
        part._from_file = True
    return model


def pretrained(name: str) -> Any:
    """Return a model that was fitted on the training masses of CBIS-DDSM."""
    if name == "finder":
        from .finder.model import MassFinder

        return MassFinder.load(WEIGHTS / "finder.npz")
    return _load(WEIGHTS / f"{name}.npz")
