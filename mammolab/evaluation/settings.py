"""The settings that sweeps and the explorer vary, by their short names."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..classifiers.named import make_classifier
from ..features import make_features
from .steps import steps_of


def _replace_step(model: BaseEstimator, old: BaseEstimator, new: BaseEstimator) -> BaseEstimator:
    if type(model) is Pipeline:
        model.steps = [(name, _replace_step(part, old, new)) for name, part in model.steps]
    return new if model is old else model


def configured(model: Pipeline, settings: Mapping[str, Any]) -> tuple[Pipeline, set[str]]:
    """A copy of the model with those settings, and the names of the ones that apply to it.

    ``features`` and ``classifier`` replace the first and the last step, however deep they are
    nested. Any other key is a parameter's name, such as ``alpha``, or its full path, such as
    ``welchselector__alpha``.
    """
    model, applied = clone(model), set()
    for key, place, make in (("features", 0, make_features), ("classifier", -1, make_classifier)):
        if key in settings:
            value = settings[key]
            step = make(value) if isinstance(value, str) else clone(value)
            model = _replace_step(model, steps_of(model)[place], step)
            applied.add(key)
    for key in [key for key in settings if key not in applied]:
        paths = [path for path in model.get_params() if f"__{path}".endswith(f"__{key}")]
        if len(paths) > 1:
            raise ValueError(f"{key!r} could mean {' or '.join(paths)}. Use the full name.")
        if paths:
            model.set_params(**clone({paths[0]: settings[key]}, safe=False))
            applied.add(key)
    return model, applied
