"""Features of a mass: its margin, and the texture in rings that follow the margin.

A window is centred on the mass and spans twice its diameter. Taught in notebook 12.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from skimage.transform import resize

from ..preprocessing.filters import blur
from .lesion_filters import derivatives, pixel_loops, spectrum_of
from .lesion_margin import (
    ANGLES,
    GRID,
    MARGIN_RADII,
    N_ANGLES,
    N_RINGS,
    SIZE,
    TINY,
    find_margins,
    margin_frame,
    ring_weights,
    to_polar,
    trace,
)
from .lesion_texture import along, derivative_maps, grain_maps, wavelet_maps

Measures = Iterator[tuple[Sequence[str], int | None, np.ndarray]]
"""Names, each of which starts with its family; their scale; and a value or a row of rings each."""

HARMONICS = (1, 2, 3, 5, 8, 14)
OUTLINE = ["outline_radius", "outline_spread", *(f"outline_harmonic{low}" for low in HARMONICS)]
SCORES = ("loose", "firm", "stiff", "ragged", "lobed")
MARGIN = [f"margin_{evidence}_{score}" for evidence in ("direction", "edge") for score in SCORES]
STREAKS = (3, 6)
BANDS = np.array([10, 21, 32, 43])[:, None] + np.arange(14)
SPICULE = [
    f"spicule_{shade}{length}_band{band}"
    for length in STREAKS
    for band in range(len(BANDS))
    for shade in ("bright", "dark")
]
_RAYS = np.exp(1j * ANGLES).astype(np.complex64)


def _standardise(window: ArrayLike) -> np.ndarray:
    """Bring a window to `SIZE` pixels, zero mean and unit variance."""
    image = np.asarray(window, dtype=float)
    if image.ndim != 2 or image.size == 0 or image.shape[0] != image.shape[1]:
        raise ValueError(f"Expected one square window, but got shape {image.shape}.")
    low, high = image.min(), image.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("The window holds NaN or infinite values.")
    if low == high:
        return np.zeros((SIZE, SIZE), np.float32)
    image = image / max(-low, high)
    image -= image.mean()
    if len(image) != SIZE:
        image = resize(image, (SIZE, SIZE), order=3, mode="symmetric")
    return (image / (image.std() or 1)).astype(np.float32, order="C")


def _outline(margin: np.ndarray) -> np.ndarray:
    """Measure the margin's size, and how far it is off centre, oval, lobed or ragged."""
    power = np.abs(spectrum_of(margin[None])[0]) ** 2
    # Harmonic 0 is the mean, and the variance is the power of all the others.
    relative = power / power[0]
    amplitudes = np.sqrt(np.add.reduceat(relative[:40], HARMONICS))
    return np.array([power[0] ** 0.5, relative[1:].sum() ** 0.5, *np.log(amplitudes + 1e-3)])


@pixel_loops
def _along_rays(parts: np.ndarray, level: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Give the fall along each ray, the slope, and the curvature across it, from polar images."""
    _, n_angles, n_radii = parts.shape
    maps = np.empty((3, n_angles, n_radii), np.float32)
    for angle in range(n_angles):
        ray = rays[angle]
        for r in range(n_radii):
            right, down = parts[0, angle, r], parts[1, angle, r]
            mean, real, imag = parts[2, angle, r], parts[3, angle, r], parts[4, angle, r]
            maps[0, angle, r] = -along(right, down, ray)
            maps[1, angle, r] = np.sqrt(right * right + down * down) + TINY
            maps[2, angle, r] = (mean - along(real, imag, ray * ray)) / (level[angle, r] + TINY)
    return maps


def _closure(fall: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Measure how well an edge closes round the centre."""
    middle = slope.size // 2
    twice_median = np.sort(slope, axis=None)[middle - 1 : middle + 1].sum()
    scores = []
    for evidence in fall / slope, fall / (slope + twice_median):
        # A smooth margin loses little when the path is made stiffer; a ragged one loses much.
        loose, firm, stiff = trace(evidence, (0.03, 0.3, 3.0), evidence).sum(axis=1) / N_ANGLES
        scores += [loose, firm, stiff, loose - firm, firm - stiff]
    return np.array(scores)


def _spicules(sideways: np.ndarray) -> np.ndarray:
    """Measure the brightest and darkest streaks that run outwards, in bands of radii."""
    streaks = np.array([blur(sideways, length, rows_only=True).T for length in STREAKS])
    bands = streaks[:, BANDS].reshape(len(STREAKS) * len(BANDS), -1)
    bands.sort()
    tail = bands.shape[1] // 16
    return np.array([bands[:, :tail], bands[:, -tail:]]).sum(axis=2).T.ravel() / tail


def _measure(window: np.ndarray) -> Measures:
    margins = find_margins(window)
    yield OUTLINE, None, _outline(margins[0])

    fine = derivatives(window, 1)
    for scale, parts in enumerate([fine, derivatives(window, 2)]):
        level = blur(np.sqrt(np.einsum("kyx,kyx->yx", parts[2:], parts[2:])), 4)
        fall, slope, sideways = _along_rays(to_polar(parts), to_polar(level), _RAYS)
        yield MARGIN, scale, _closure(fall[:, MARGIN_RADII], slope[:, MARGIN_RADII])
        yield SPICULE, scale, _spicules(sideways)

    positions, normal = margin_frame(margins)
    weights = ring_weights(positions).reshape(N_RINGS, GRID**2)
    for names, scale, maps in chain(
        derivative_maps(window, fine, normal),
        wavelet_maps(window, normal),
        grain_maps(window, normal),
    ):
        yield names, scale, np.vecdot(maps.reshape(-1, 1, GRID**2), weights)


def lesion_features(window: ArrayLike) -> np.ndarray:
    """Describe the mass in the middle of a window.

    Flips, quarter turns, brightness and contrast leave the features unchanged, up to rounding.

    Parameters
    ----------
    window : array-like of shape (size, size)
        Dense tissue bright. Any size is resized to 128 pixels.

    Returns
    -------
    ndarray of shape (n_features,)
        One value for each row of `lesion_feature_table`.

    Examples
    --------
    >>> window = np.random.default_rng(0).random((128, 128))
    >>> np.allclose(lesion_features(window), lesion_features(3 * window.T + 1), atol=1e-3)
    True
    """
    blocks = [values for _, _, values in _measure(_standardise(window))]
    return np.concatenate(blocks, axis=None, dtype=float)


def lesion_rings(window: ArrayLike) -> np.ndarray:
    """Say which ring each pixel of a window is in.

    Neighbouring rings overlap when they average a map, and blend two tracings of the margin.
    Here a pixel is given to the nearest ring of the smoother tracing.

    Returns
    -------
    ndarray of int, of the window's shape
        0 and 1 inside the mass, 2 on its margin, 3 to 5 round it, and -1 farther out.
    """
    positions, _ = margin_frame(find_margins(_standardise(window)))
    rings = np.rint(resize(positions[0], np.shape(window), order=1, mode="edge")).astype(int)
    return np.where(rings < N_RINGS, rings, -1)


def lesion_feature_table() -> pd.DataFrame:
    """List the features of `lesion_features`, in order.

    Returns
    -------
    DataFrame
        ``name``, ``family``, ``scale`` (0 is the finest; each step about doubles the size of the
        detail) and ``ring`` (as in `lesion_rings`). The last two are missing where they do not
        apply.

    Examples
    --------
    >>> list(lesion_feature_table()["family"].unique())
    ['outline', 'margin', 'spicule', 'edge', 'ridge', 'spot', 'wavelet', 'scattering', 'grain']
    """
    rows = [
        (
            name
            + ("" if scale is None else f"_scale{scale}")
            + ("" if ring is None else f"_ring{ring}"),
            name.split("_")[0],
            scale,
            ring,
        )
        for names, scale, values in _measure(np.zeros((SIZE, SIZE), np.float32))
        for name in names
        for ring in (range(N_RINGS) if values.ndim == 2 else [None])
    ]
    table = pd.DataFrame(rows, columns=["name", "family", "scale", "ring"])
    return table.astype({"scale": "Int64", "ring": "Int64"})
