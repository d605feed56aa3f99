"""The leading steps that learn nothing run once, outside the folds, and ours are remembered.

The key is a fingerprint of the pixels and the parameters, so a change to either is a miss.
"""

from copy import copy, deepcopy
from typing import Any

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from ..datasets.samples import digest
from .steps import learns_nothing, parts_of, steps_of

MAX_BYTES = 2**30

# Each use is a single dict operation, so threads and forks need no lock.
_features: dict[object, Any] = {}


def clear_cache() -> None:
    """Forget all features."""
    _features.clear()


def _transform(step: BaseEstimator, X: Any, n_jobs: int) -> Any:
    # Other classes may hold state that they do not show, or work in place.
    parts = [part for part in parts_of(step) if not hasattr(part, "transformer_list")]
    ours = all(type(part).__module__.startswith("mammolab.") for part in parts)
    if not (ours and isinstance(X, np.ndarray)):
        return step.transform(X.copy())
    key = joblib.hash(step), get_config()["transform_output"], X.shape, X.dtype, digest(X)
    features = _features.pop(key, None)
    if features is None:
        threads = [name for name in step.get_params() if name.endswith("n_jobs") and n_jobs != -1]
        features = deepcopy(step).set_params(**dict.fromkeys(threads, n_jobs)).transform(X)
        if isinstance(features, np.ndarray):
            features.flags.writeable = False
    _features[key] = features
    total = 0
    for old_key, old in reversed(copy(_features).items()):
        total += np.asarray(old).nbytes
        if total > MAX_BYTES and old_key != key:
            _features.pop(old_key, None)
    return features


def precompute(
    model: BaseEstimator, X: Any, n_jobs: int = -1, fit: bool = True
) -> tuple[Pipeline, Any]:
    """Run the leading steps that learn nothing. Give a flat pipeline of the rest, and its input.

    The steps are the model's own, not copies. Do not write into the input, which may be shared.
    """
    steps = steps_of(model)
    while len(steps) > 1 and learns_nothing(steps[0]):
        step = steps.pop(0)
        if fit:
            step.fit(X)
        X = _transform(step, X, n_jobs)
    return make_pipeline(*steps), X
