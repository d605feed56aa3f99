"""The DDSM patients who had no part in designing the finder, the deep model or the muscle rule."""

import numpy as np
from numpy.typing import ArrayLike


def kept_aside(patients: ArrayLike) -> np.ndarray:
    """Whether each row is of that fifth of the patients."""
    names = np.asarray(patients, str)
    order = np.random.default_rng(11).permutation(np.unique(names))
    return np.isin(names, order[: len(order) // 5])
