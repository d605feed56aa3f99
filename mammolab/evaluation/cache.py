"""Features that learn nothing from data, computed once.

The key is a fingerprint of the pixels and the parameters, so a change to either is a miss.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from ..features import DOSTFeatures, DWTFeatures, LesionFeatures, SphericalFeatures

MAX_BYTES = 2**30
# Other classes may hold state that their parameters do not show, so their output is not kept.
OURS = (DOSTFeatures, DWTFeatures, SphericalFeatures, LesionFeatures)

_features: OrderedDict[tuple[object, ...], np.ndarray] = OrderedDict()
_lock = threading.Lock()


def clear_cache() -> None:
    """Forget all features."""
    with _lock:
        _features.clear()


def _learns_nothing(step: BaseEstimator) -> bool:
    if isinstance(step, FeatureUnion):
        return all(_learns_nothing(part) for _, part in step.transformer_list)
    # A function may look across the whole batch, as `X - X.mean(axis=0)` does.
    is_function = isinstance(step, FunctionTransformer)
    return isinstance(step, BaseEstimator) and not is_function and not get_tags(step).requires_fit


def _cached(
    step: BaseEstimator, images: np.ndarray, fingerprint: object, n_jobs: int
) -> np.ndarray:
    settings = {name: value for name, value in step.get_params().items() if name != "n_jobs"}
    key = type(step), *settings.items(), images.shape, images.dtype, fingerprint
    with _lock:
        if key not in _features:
            threads = step.n_jobs if n_jobs == -1 else n_jobs
            _features[key] = clone(step).set_params(n_jobs=threads).transform(images)
            _features[key].flags.writeable = False
        _features.move_to_end(key)
        while len(_features) > 1 and sum(kept.nbytes for kept in _features.values()) > MAX_BYTES:
            _features.popitem(last=False)
        return _features[key]


def apply_fixed_steps(
    steps: Sequence[BaseEstimator], images: np.ndarray, fingerprint: object, n_jobs: int
) -> tuple[list[BaseEstimator], np.ndarray]:
    """Run the leading steps that learn nothing. Give the other steps, and their input."""
    remaining, X = list(steps), images
    while len(remaining) > 1 and _learns_nothing(remaining[0]):
        step = remaining.pop(0)
        if X is not images:
            X = clone(step).fit_transform(X.copy())  # The step may work in place.
        elif type(step) in OURS:
            X = _cached(step, images, fingerprint, n_jobs)
        else:
            X = clone(step).fit_transform(images.copy())
    return remaining, X
