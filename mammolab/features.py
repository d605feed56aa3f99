"""Transformers from images of shape (n, height, width) to features of shape (n, p).

None of them learns from data. Each takes ``n_jobs``, its number of threads (-1: all cores).
"""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags, gen_batches

from .compiled import compiled
from .parallel import parallel_map
from .transforms.checks import finite_images
from .transforms.dost import band_energies, dost_bands, real_dost2
from .transforms.dwt import dwt_bands
from .transforms.lesion import lesion_feature_table, lesion_features
from .transforms.sphere import row_areas, smoothed_maps
from .transforms.sphere_haar import face_areas, mesh_depth, spherical_haar

PIXELS_A_BATCH = 2**18


def _stack(images: ArrayLike) -> np.ndarray:
    array = np.asarray(images)
    if array.ndim != 3 or array.size == 0:
        raise ValueError(
            f"Expected images of shape (n, height, width), but got {array.shape}. "
            "Pass samples.images, or image[None] for a single one."
        )
    return array


class _ImageFeatures(TransformerMixin, BaseEstimator):
    """Describes each image by itself, in small batches that run side by side."""

    n_jobs: int | None
    # On smaller images the time goes to Python itself, and threads only get in each other's way.
    _pixels_for_threads = 0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the shape of the images. Nothing is learnt."""
        self.image_shape_ = _stack(X).shape[1:]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Give one row of features for each image."""
        images = _stack(X)
        if images.shape[1:] != getattr(self, "image_shape_", images.shape[1:]):
            raise ValueError(
                f"These images have shape {images.shape[1:]}, but the model was fitted on "
                f"{self.image_shape_}. Cut them to that size."
            )
        size = max(1, PIXELS_A_BATCH // images[0].size)
        dtype = np.float32 if images.dtype == np.float32 else np.float64
        table = list[np.ndarray]()

        def fill(rows: slice) -> None:
            batch = finite_images(images[rows]).astype(dtype, copy=False)
            features = np.reshape(self._describe(batch), (len(batch), -1))
            if not table:  # Should two threads get here at once, both use the first's.
                table.append(np.empty((len(images), features.shape[1]), dtype))
            table[0][rows] = features

        n_jobs = self.n_jobs if images[0].size >= self._pixels_for_threads else None
        parallel_map(fill, list(gen_batches(len(images), size)), type(self).__name__, n_jobs)
        return table[0]

    def _describe(self, images: np.ndarray) -> ArrayLike:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float64", "float32"]),
            input_tags=InputTags(two_d_array=False, three_d_array=True),
            requires_fit=False,
        )

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of each feature."""
        raise NotImplementedError


def _choice(kind: str, kinds: tuple[str, ...]) -> str:
    if kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(kinds)}, not {kind!r}.")
    return kind


@compiled(fastmath=True)
def _mean_and_energy(band: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean of a band's absolute values, and of its squares, with a weight for each row."""
    absolute = squared = 0.0
    for row in range(len(band)):
        row_absolute = row_squared = 0.0
        for column in range(band.shape[1]):
            value = np.float64(band[row, column])
            row_absolute += abs(value)
            row_squared += value * value
        absolute += weights[row] * row_absolute
        squared += weights[row] * row_squared
    total = weights.sum() * band.shape[1]
    return absolute / total, squared / total


def _band_names(bands: list[str]) -> np.ndarray:
    return np.array([f"{band} {what}" for band in bands for what in ("mean", "energy")], object)


class DOSTFeatures(_ImageFeatures):
    """The DOST of each window (Algorithm 1 of Beura et al.). Taught in notebook 02.

    Parameters
    ----------
    kind : "magnitude", "real" or "bands"
        Each coefficient's magnitude or real part, or the logarithm of the mean energy in each
        pair of bands.
    n_jobs : int or None
        Threads (-1: all cores).

    Examples
    --------
    >>> DOSTFeatures().fit_transform(np.ones((3, 16, 16))).shape
    (3, 256)
    """

    _pixels_for_threads = 200**2

    def __init__(self, kind: str = "magnitude", n_jobs: int | None = -1) -> None:
        self.kind = kind
        self.n_jobs = n_jobs

    def _describe(self, images: np.ndarray) -> ArrayLike:
        if _choice(self.kind, ("magnitude", "real", "bands")) == "bands":
            return np.log(band_energies(images) + 1e-12)
        return real_dost2(images, magnitude=self.kind == "magnitude")

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names by place in the DOST plane, or by each band's frequencies. Needs ``fit``."""
        if self.kind == "bands":
            axes = [[f"{b[0]}..{b[-1]}" for b in dost_bands(n)] for n in self.image_shape_]
        else:
            axes = [[str(f) for f in range(-n // 2, n // 2)] for n in self.image_shape_]
        return np.array([f"{self.kind}[{v}, {u}]" for v in axes[0] for u in axes[1]], object)


class DWTFeatures(_ImageFeatures):
    """Mean absolute value and energy (eqs. 3 to 7) of each DWT sub-band. Taught in notebook 08.

    Parameters
    ----------
    wavelet : str
        The name of a discrete wavelet in PyWavelets.
    level : int
        How often the approximation is split again.
    n_jobs : int or None
        Threads (-1: all cores).

    Examples
    --------
    >>> DWTFeatures(level=1).get_feature_names_out()[:3].tolist()
    ['H1 mean', 'H1 energy', 'V1 mean']
    """

    _pixels_for_threads = 200**2

    def __init__(self, wavelet: str = "bior4.4", level: int = 3, n_jobs: int | None = -1) -> None:
        self.wavelet = wavelet
        self.level = level
        self.n_jobs = n_jobs

    def _statistics(self, image: np.ndarray) -> list[tuple[float, float]]:
        most = int(np.log2(min(image.shape)))
        if not 1 <= self.level <= most:
            raise ValueError(f"level must be from 1 to {most} for these images, not {self.level}.")
        pairs = []
        for band in dwt_bands(image, self.wavelet, self.level).values():
            mean, energy = _mean_and_energy(band.T, np.ones(band.shape[1]))
            pairs.append((mean, energy / band.size))  # Eq. 6 divides by the size twice.
        return pairs

    def _describe(self, images: np.ndarray) -> ArrayLike:
        return [self._statistics(image) for image in images]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names such as ``"H1 mean"``: horizontal detail, finest level."""
        details = [f"{kind}{level + 1}" for level in range(self.level) for kind in "HVD"]
        return _band_names([*details, f"A{self.level}"])


class SphericalFeatures(_ImageFeatures):
    """Area-weighted mean absolute value and energy of each spherical scale. Taught in notebook 09.

    Parameters
    ----------
    kind : "starck" or "haar"
        The transform of the paper's eqs. 8 to 10, or that of its Algorithm 1.
    levels : int
        The number of detail scales.
    n_jobs : int or None
        Threads (-1: all cores).

    Examples
    --------
    >>> SphericalFeatures("haar").fit_transform(np.ones((2, 40, 64))).shape
    (2, 8)
    """

    _pixels_for_threads = 200**2

    def __init__(self, kind: str = "starck", levels: int = 3, n_jobs: int | None = -1) -> None:
        self.kind = kind
        self.levels = levels
        self.n_jobs = n_jobs

    def _statistics(self, image: np.ndarray) -> list[tuple[float, float]]:
        if _choice(self.kind, ("starck", "haar")) == "starck":
            scales = smoothed_maps(image, self.levels)
            for level in range(self.levels):
                scales[level] -= scales[level + 1]
            return [_mean_and_energy(scale, row_areas(len(image))) for scale in scales]
        parts = spherical_haar(image, self.levels)
        depth = mesh_depth(image.shape)
        return [
            _mean_and_energy(part.reshape(len(part), -1), face_areas(depth - min(n, self.levels)))
            for n, part in enumerate(parts, start=1)
        ]

    def _describe(self, images: np.ndarray) -> ArrayLike:
        return [self._statistics(image) for image in images]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names such as ``"W1 mean"``: the finest detail. A is the smooth remainder."""
        return _band_names([*(f"W{level + 1}" for level in range(self.levels)), f"A{self.levels}"])


class LesionFeatures(_ImageFeatures):
    """Texture and margin in rings round a lesion, from ``rois(window="lesion")``.

    Taught in notebook 12.

    Parameters
    ----------
    n_jobs : int or None
        Threads (-1: all cores).

    Examples
    --------
    >>> LesionFeatures().transform(np.random.default_rng(0).random((2, 64, 64))).shape
    (2, 420)
    """

    def __init__(self, n_jobs: int | None = -1) -> None:
        self.n_jobs = n_jobs

    def _describe(self, images: np.ndarray) -> ArrayLike:
        return [lesion_features(window) for window in images]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names that give each feature's family, scale and ring."""
        return lesion_feature_table()["name"].to_numpy(object)


FEATURES: dict[str, Callable[[], BaseEstimator]] = {
    "dost": DOSTFeatures,
    "dost-real": partial(DOSTFeatures, "real"),
    "dost-bands": partial(DOSTFeatures, "bands"),
    "dwt": DWTFeatures,
    "starck": SphericalFeatures,
    "haar": partial(SphericalFeatures, "haar"),
    "lesion": LesionFeatures,
}


def make_features(name: str) -> BaseEstimator:
    """The transformer with one of the short names that sweeps, the explorer and the papers use."""
    if name not in FEATURES:
        raise ValueError(f"Unknown features {name!r}. Choose from {', '.join(FEATURES)}.")
    return FEATURES[name]()
