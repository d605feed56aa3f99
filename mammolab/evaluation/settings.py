"""The settings that sweeps and the explorer vary, by their short names."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..classifiers.named import make_classifier
from ..features import FEATURES


def _named_step(key: str, value: Any) -> BaseEstimator:
    if not isinstance(value, str):
        return clone(value)
    if key == "classifier":
        return make_classifier(value)
    if value not in FEATURES:
        raise ValueError(f"Unknown features {value!r}. Choose from {', '.join(FEATURES)}.")
    return FEATURES[value]()


def configured(model: Pipeline, settings: Mapping[str, Any]) -> tuple[Pipeline, set[str]]:
    """A copy of the model with those settings, and the names of the ones that apply to it.

    ``features`` and ``classifier`` replace the first and the last step. Any other key is a
    parameter's name, such as ``alpha``, or its full path, such as ``welchselector__alpha``.
    """
    model, applied = clone(model), set()
    for key, place in (("features", 0), ("classifier", -1)):
        if key in settings:
            model.steps[place] = model.steps[place][0], _named_step(key, settings[key])
            applied.add(key)
    for key in [key for key in settings if key not in applied]:
        paths = [path for path in model.get_params() if f"__{path}".endswith(f"__{key}")]
        if len(paths) > 1:
            raise ValueError(f"{key!r} could mean {' or '.join(paths)}. Use the full name.")
        if paths:
            model.set_params(**clone({paths[0]: settings[key]}, safe=False))
            applied.add(key)
    return model, applied
