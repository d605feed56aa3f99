"""Fitted pipelines on disk. Taught in notebook 13.

A model file is a skops archive of ``{"format": 2, "mammolab": version, "model": pipeline,
"training": record}``. Format 1 has no record. Unlike a pickle, it runs no code when it is opened.
"""

import re
import warnings
import zipfile
from collections.abc import Sequence
from copy import copy
from pathlib import Path

import skops.io
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from . import __version__
from .evaluation.fitted import Training, attach_training, training_of
from .evaluation.steps import mark_as_loaded
from .files import PathLike, staged

FORMAT = 2
TRUSTED = [
    "mammolab.classifiers.forest.AdaBoostForest",
    "mammolab.classifiers.fourier.FourierRidgeClassifier",
    "mammolab.classifiers.lesion.KernelRidgeClassifier",
    "mammolab.classifiers.lesion.NormalScores",
    "mammolab.classifiers.lesion.TwoViewClassifier",
    "mammolab.classifiers.parzen.ParzenClassifier",
    "mammolab.deep.DeepFeatures",
    "mammolab.classifiers.wide.QuadraticDiscriminantAnalysis",
    "mammolab.classifiers.wide.SVC",
    "mammolab.features.DOSTFeatures",
    "mammolab.features.DWTFeatures",
    "mammolab.features.LesionFeatures",
    "mammolab.features.SphericalFeatures",
    "mammolab.finder.model.MassFinder",
    "mammolab.selection.WelchSelector",
    "numpy.dtype",
]
# What nearest neighbours keep, for every metric but a function of the user's.
NEIGHBOURS = (
    r"sklearn\.(metrics\._dist_metrics\.(?!PyFunc)\w+|neighbors\._(kd|ball)_tree\.\w+Tree\d*)"
)


def _types(path: Path) -> tuple[list[str], list[str]]:
    """Of the types in a file that skops does not trust: those that we do, and the others."""
    names = skops.io.get_untrusted_types(file=path)
    ours = [name for name in names if name in TRUSTED or re.fullmatch(NEIGHBOURS, name)]
    return ours, [name for name in names if name not in ours]


def _record(model: BaseEstimator) -> dict[str, object] | None:
    """What the model remembers of its training, without the names of data sets and patients."""
    if not hasattr(model, "classes_") or (training := training_of(model)).shape is None:
        return None
    kept = {k: v for k, v in vars(training).items() if k not in ("name", "patients")}
    return kept | {"digests": " ".join(sorted(training.digests))}


def save_model(model: BaseEstimator, path: PathLike) -> None:
    """Save a fitted pipeline, and warn if opening it will need ``trusted=``.

    Parameters
    ----------
    model : pipeline
        Best from :func:`fit`, so that it knows how its windows were cut.
    path : file
        It is written only if it can be opened again. It holds no patient's identifier or path.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import mammolab as ml
    >>> fitted = ml.fit(ml.dost_model("nmc"), ml.make_phantoms(10, size=128).rois(16))
    >>> with TemporaryDirectory() as folder:
    ...     save_model(fitted, f"{folder}/model.skops")
    """
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise NotFittedError("Fit the model first: fitted = fit(model, samples).") from None
    bare = copy(model)
    for name in ("training_", "_classes_at_fit"):
        vars(bare).pop(name, None)
    contents = {
        "format": FORMAT,
        "mammolab": __version__,
        "model": bare,
        "training": _record(model),
    }
    with staged(path) as draft:
        try:
            skops.io.dump(contents, draft, compression=zipfile.ZIP_DEFLATED)
            load_model(draft, others := _types(draft)[1])
        except OSError:
            raise
        except Exception as error:
            raise ValueError(
                f"This model could not be opened again, so it was not saved ({error}). Define your "
                "own functions and classes at the top level of a module, and not as lambdas."
            ) from error
    if others:
        warnings.warn(
            f"To open this model, use load_model(path, trusted={others}). Code of your own must be "
            "defined or importable there, as the file does not hold it.",
            stacklevel=2,
        )


def load_model(path: PathLike, trusted: Sequence[str] = ()) -> BaseEstimator:
    """Open what :func:`save_model` wrote, for :func:`predict` and :func:`validate`.

    Parameters
    ----------
    path : file
        Written by this version of mammolab or an earlier one.
    trusted : list of str
        The full names of the other classes and functions in it, which saving listed. Trust them
        only in a file from a source that you trust.

    Returns
    -------
    pipeline
        Fitted.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import mammolab as ml
    >>> fitted = ml.fit(ml.dost_model("nmc"), ml.make_phantoms(10, size=128).rois(16))
    >>> with TemporaryDirectory() as folder:
    ...     save_model(fitted, f"{folder}/model.skops")
    ...     load_model(f"{folder}/model.skops").classes_.tolist()
    ['benign', 'malignant']
    """
    file = Path(path).expanduser()
    try:
        contents = skops.io.load(file, trusted=[*_types(file)[0], *trusted])
        number, model = contents["format"], contents["model"]
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is damaged, or was not written by save_model.") from error
    if number > FORMAT:
        raise ValueError(f"{path} needs mammolab {contents['mammolab']}. Upgrade to open it.")
    if record := contents.get("training"):
        attach_training(
            model, Training(**record | {"digests": frozenset(record["digests"].split())})
        )
    mark_as_loaded(model)
    return model
