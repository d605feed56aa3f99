"""A model as a flat list of steps."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer


def steps_of(model: BaseEstimator) -> list[BaseEstimator]:
    """The model's steps in order, however its pipelines are nested."""
    if type(model) is Pipeline:
        return [step for _, part in model.steps for step in steps_of(part)]
    return [] if model is None or isinstance(model, str) else [model]


def parts_of(model: BaseEstimator) -> list[BaseEstimator]:
    """The model, and every estimator among its parameters at any depth."""
    values = model, *model.get_params().values()
    return [value for value in values if isinstance(value, BaseEstimator)]


def unwrapped(fitted: BaseEstimator) -> Iterator[BaseEstimator]:
    """A fitted model's steps, each followed by those that it wraps, as a search does its best."""
    for step in steps_of(fitted):
        yield step
        inner = [vars(step).get(name) for name in ("best_estimator_", "estimator_", "estimator")]
        yield from unwrapped(next((each for each in inner if each is not None), None))


def seeded(model: BaseEstimator, seed: int) -> BaseEstimator:
    """An unfitted copy of the model, in which each ``random_state`` that was None is ``seed``."""
    copy, settings = clone(model), model.get_params()
    unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else copy


def learns_nothing(step: BaseEstimator) -> bool:
    """Tell whether a step treats each row alike, whatever other rows it is given."""
    if type(step) is FeatureUnion:
        parts = [each for _, part in step.transformer_list for each in steps_of(part)]
        return all(map(learns_nothing, parts))
    if isinstance(step, FunctionTransformer):  # It may look across rows: X - X.mean(axis=0).
        return False
    # The tag is inherited, but it holds only for the methods of the class that first set it.
    tagged = [cls for cls in type(step).__mro__ if "__sklearn_tags__" in vars(cls)]
    stateless = [cls for cls in tagged if not cls.__sklearn_tags__(step).requires_fit]  # type: ignore[attr-defined]
    if not stateless or stateless[0] is not tagged[0]:
        return False
    methods = "fit", "transform", "fit_transform"
    return all(getattr(type(step), m, None) is getattr(stateless[-1], m, None) for m in methods)


def mark_as_loaded(model: BaseEstimator) -> None:
    """Mark a model that came from a file, so that :func:`check_model` refuses to refit it."""
    for part in parts_of(model):
        part._from_file = True


def check_model(model: BaseEstimator) -> None:
    """Refuse what is no classifier, and a model from a file, whose fit would be thrown away."""
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(f"A model must be a pipeline that ends in a classifier: {model!r:.80}")
    if loaded := {id(part) for part in parts_of(model) if vars(part).get("_from_file")}:
        frozen = {id(part) for part in parts_of(clone(model))}
        if loaded - frozen:
            raise ValueError(
                "This model was fitted and saved, and this call would fit it afresh. To score it "
                "as it is, use validate(model, data). To refit its design, pass "
                "sklearn.base.clone(model)."
            )
