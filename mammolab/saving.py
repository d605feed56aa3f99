"""Fitted pipelines on disk. Taught in notebook 13.

A model file is a skops archive of ``{"format": 1, "mammolab": version, "model": pipeline}``.
Unlike a pickle, it cannot run code when it is opened.
"""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import skops.io
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from . import __version__
from .files import PathLike, staged

FORMAT = 1
TRUSTED = [
    "mammolab.classifiers.forest.AdaBoostForest",
    "mammolab.classifiers.lesion.KernelRidgeClassifier",
    "mammolab.classifiers.lesion.NormalScores",
    "mammolab.classifiers.parzen.ParzenClassifier",
    "mammolab.features.DOSTFeatures",
    "mammolab.features.DWTFeatures",
    "mammolab.features.LesionFeatures",
    "mammolab.features.SphericalFeatures",
    "mammolab.selection.WelchSelector",
    "numpy.dtype",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
]


def save_model(model: BaseEstimator, path: PathLike) -> None:
    """Save a fitted pipeline."""
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise NotFittedError("Fit the model first: model.fit(rois.images, rois.labels).") from None
    with staged(path) as draft:
        contents = {"format": FORMAT, "mammolab": __version__, "model": model}
        skops.io.dump(contents, draft, compression=zipfile.ZIP_DEFLATED)


def load_model(path: PathLike, trusted: Sequence[str] = ()) -> BaseEstimator:
    """Open what :func:`save_model` wrote.

    ``trusted`` lists the full names of any classes or functions of your own in the pipeline.
    """
    try:
        contents = skops.io.load(Path(path).expanduser(), trusted=[*TRUSTED, *trusted])
        number, model = contents["format"], contents["model"]
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is damaged, or was not written by save_model.") from error
    if number > FORMAT:
        raise ValueError(f"{path} needs mammolab {contents['mammolab']}. Upgrade to open it.")
    return model
