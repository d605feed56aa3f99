"""Models that come fitted, as plain arrays in the folder ``weights``, and how they are made."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from .classifiers.fourier import FourierRidgeClassifier
from .classifiers.lesion import TwoViewClassifier
from .datasets.dataset import Dataset
from .datasets.samples import Samples
from .deep import NETWORK, SHA256, DeepFeatures
from .evaluation.fitted import Training, attach_training
from .evaluation.steps import mark_as_loaded
from .features import LesionFeatures
from .files import PathLike, staged
from .preprocessing.windows import cut_window

WEIGHTS = Path(__file__).parent / "weights"
NAMES = ("lesion", "lesion-deep", "finder")
CLASSES = ("benign", "malignant")
ARRAYS = ("quantiles", "weights", "priors")
SIZE = 128
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
# The rough marks that each lesion is also learnt from: the centre's shift in diameters, its
# direction in turns, and the factor on the radius. The network is slow, so it sees only two.
MARKS = [
    (0.2, 0, 1.1),
    (0.15, 0.5, 1.5),
    (0.25, 0.25, 1),
    (0.2, 0.75, 0.9),
    (0.25, 0.62, 1.2),
    (0.15, 0.37, 1),
    (0.05, 0.12, 1.7),
    (0.3, 0.87, 1.3),
]
N_DEEP_MARKS = 2
# On the network's many features, the noise of the waves costs more than the kernel gains.
HEADS = {"lesion": FourierRidgeClassifier(), "lesion-deep": FourierRidgeClassifier(1.5, n_waves=0)}


def rough_windows(films: Dataset, shift: float, turn: float, scale: float) -> np.ndarray:
    """Each lesion's window from a rough mark, given as in `MARKS`. Directions vary by row."""
    windows = []
    for row, (path, x, y, radius) in enumerate(films.table[["path", "x", "y", "radius"]].values):
        film = films.read(path)
        angle = GOLDEN_ANGLE * row + 2 * np.pi * turn
        centre = np.array([x, y]) + 2 * radius * shift * np.array([np.cos(angle), np.sin(angle)])
        across, down = centre.clip(0, film.shape[::-1])
        windows.append(cut_window(film, across, down, max(2, round(4 * radius * scale)), SIZE))
    return np.stack(windows)


def describe_marks(
    masses: Samples, films: Dataset, deep: bool, n_jobs: int = -1
) -> list[np.ndarray]:
    """The hand-made features, then the network's: each of shape (marks, lesions, features)."""
    listed = films.table.reindex(columns=["label", "patient"]).to_numpy(str)
    if not np.array_equal(listed, np.column_stack([masses.labels, masses.patients])):
        raise ValueError("The windows and the films must list the same lesions in the same order.")
    if tuple(masses.classes) != CLASSES or masses.images.shape[1:] != (SIZE, SIZE):
        raise ValueError(f"Expected benign and malignant windows of {SIZE} px, but got {masses!r}.")
    windows = [masses.images, *(rough_windows(films, *mark) for mark in MARKS)]
    views: list[tuple[BaseEstimator, list[np.ndarray]]] = [(LesionFeatures(n_jobs), windows)]
    if deep:
        views.append((DeepFeatures(n_jobs=n_jobs), windows[: 1 + N_DEEP_MARKS]))
    return [np.stack([*map(step.transform, copies)]) for step, copies in views]


def fit_arrays(name: str, features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """What one file holds, fitted to one of the arrays from `describe_marks`."""
    fitted = clone(HEADS[name]).fit(features[0], labels, list(features[1:]))
    return {key: getattr(fitted, f"{key}_").astype(np.float32) for key in ARRAYS}


def _as_fitted(classifier: BaseEstimator, n_features: int, **attributes: object) -> BaseEstimator:
    vars(classifier).update(attributes, classes_=np.array(CLASSES), n_features_in_=n_features)
    return classifier


def assemble(files: Sequence[dict[str, np.ndarray]], network: PathLike = NETWORK) -> Pipeline:
    """A fitted pipeline from the arrays for the hand-made features and, if given, the network."""
    widths = [arrays["quantiles"].shape[1] for arrays in files]
    heads = [
        _as_fitted(clone(head), width, **{f"{k}_": arrays[k].astype(float) for k in ARRAYS})
        for head, arrays, width in zip(HEADS.values(), files, widths)
    ]
    if len(heads) == 1:
        model = make_pipeline(LesionFeatures(), heads[0])
    else:
        both = TwoViewClassifier(FourierRidgeClassifier(), widths[0])
        features = make_union(LesionFeatures(), DeepFeatures(str(network), SHA256))
        model = make_pipeline(features, _as_fitted(both, sum(widths), estimators_=heads))
    cut = {"window": "lesion", "size": SIZE}
    attach_training(
        model, Training(classes=list(CLASSES), cut=cut, shape=(SIZE, SIZE), brightest=1.0)
    )
    mark_as_loaded(model)
    return model


def _read(name: str) -> dict[str, np.ndarray]:
    with np.load(WEIGHTS / f"{name}.npz", allow_pickle=False) as file:
        return dict(file)


def write_arrays(target: Path, arrays: dict[str, np.ndarray]) -> None:
    """Write one of the shipped files."""
    with staged(target) as draft:
        np.savez_compressed(draft, allow_pickle=False, **arrays)


def pretrained(name: str, network: PathLike = NETWORK) -> Any:
    """Return a model that comes fitted to the masses of the CBIS-DDSM training split.

    For teaching and research. The models know no calcifications, and their scores are not
    calibrated for another clinic. They keep no record of their training images, so
    :func:`validate` cannot refuse those: do not score them on that split.

    Parameters
    ----------
    name : "lesion", "lesion-deep" or "finder"
        The first two tell benign from malignant, and "lesion-deep" needs the ``deep`` extra.
    network : str or Path
        For "lesion-deep" without a connection, a folder with the default network's files, as for
        :class:`DeepFeatures`.

    Returns
    -------
    Pipeline or MassFinder
        A new pipeline for :func:`predict` and :func:`validate`, or a finder for
        :func:`find_masses`.

    Examples
    --------
    >>> import mammolab as ml
    >>> ml.predict(pretrained("lesion"), ml.make_phantoms(4)).columns.tolist()
    ['path', 'predicted', 'score_benign', 'score_malignant']
    """
    if name not in NAMES:
        raise ValueError(f"Unknown model {name!r}. Choose from {', '.join(NAMES)}.")
    if name == "finder":
        from .finder.model import MassFinder

        return MassFinder.load(WEIGHTS / "finder.npz")
    return assemble([_read(part) for part in dict.fromkeys(["lesion", name])], network)


def rebuild_lesion_models(
    masses: Samples, films: Dataset, folder: PathLike = WEIGHTS, deep: bool = True, n_jobs: int = -1
) -> None:
    """Fit the shipped lesion models again, and write ``lesion.npz`` and ``lesion-deep.npz``.

    Parameters
    ----------
    masses : Samples
        Lesion windows of 128 pixels.
    films : Dataset
        The same lesions in the same order, on their films. Roughly marked windows are cut from it.
    folder : str or Path
        By default the package's own.
    deep : bool
        Whether to write the second file, which needs the ``deep`` extra.
    n_jobs : int
        Workers (-1: all cores).
    """
    for name, features in zip(NAMES, describe_marks(masses, films, deep, n_jobs)):
        write_arrays(Path(folder) / f"{name}.npz", fit_arrays(name, features, masses.labels))
