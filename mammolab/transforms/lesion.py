"""Features of a mass: its margin, and the texture in rings that follow the margin.

A window is centred on the mass and spans twice its diameter. Taught in notebook 12.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from skimage.transform import resize

from .lesion_margin import (
    ANGLES,
    MARGIN_RADII,
    N_RINGS,
    SIZE,
    TINY,
    find_margins,
    margin_frame,
    ring_weights,
    to_polar,
    trace,
)
from .lesion_texture import blur, blur_rows, derivative_maps, derivatives, grain_maps, wavelet_maps

Measures = Iterator[tuple[str, str, int | None, int | None, float]]
"""Family, measure, scale, ring and value."""


def _standardise(window: ArrayLike) -> np.ndarray:
    """Bring a window to `SIZE` pixels, zero mean and unit variance."""
    image = np.asarray(window, dtype=float)
    if image.ndim != 2 or image.size == 0 or image.shape[0] != image.shape[1]:
        raise ValueError(f"Expected one square window, but got shape {image.shape}.")
    if not np.isfinite(image).all():
        raise ValueError("The window holds NaN or infinite values.")
    if image.min() == image.max():
        return np.zeros((SIZE, SIZE), np.float32)
    image = image / np.abs(image).max()
    image -= image.mean()
    if len(image) != SIZE:
        image = resize(image, (SIZE, SIZE), order=3, mode="symmetric")
    return (image / (image.std() or 1)).astype(np.float32)


def _outline(margin: np.ndarray) -> Measures:
    """Measure the margin's size, and how far it is off centre, oval, lobed or ragged."""
    yield "outline", "radius", None, None, margin.mean()
    yield "outline", "spread", None, None, margin.std() / margin.mean()
    harmonics = np.abs(np.fft.rfft(margin)) / margin.sum()
    for low, high in (1, 2), (2, 3), (3, 5), (5, 8), (8, 14), (14, 40):
        amplitude = np.sqrt(np.sum(harmonics[low:high] ** 2))
        yield "outline", f"harmonic{low}", None, None, np.log(amplitude + 1e-3)


def _rays(window: np.ndarray) -> Measures:
    """Measure, in polar coordinates, how well an edge closes and how far spicules run."""
    outward = np.exp(1j * ANGLES)[:, None]
    for scale, sigma in enumerate((1, 2)):
        gradient, mean, oriented = derivatives(window, sigma)
        gradient = (to_polar(gradient) * outward.conj())[:, MARGIN_RADII]
        fall, slope = -gradient.real, np.abs(gradient) + TINY
        edges = {"direction": fall / slope, "edge": fall / (slope + 2 * np.median(slope))}
        for name, evidence in edges.items():
            # A smooth margin loses little when the path is made stiffer; a ragged one loses much.
            loose, firm, stiff = (
                (trace(evidence, stiffness) * evidence).sum(axis=1).mean()
                for stiffness in (0.03, 0.3, 3.0)
            )
            scores = {"loose": loose, "firm": firm, "stiff": stiff}
            scores |= {"ragged": loose - firm, "lobed": firm - stiff}
            for score, value in scores.items():
                yield "margin", f"{name}_{score}", scale, None, value

        level = to_polar(blur(np.abs(mean + 1j * np.abs(oriented)), 4)) + TINY
        sideways = (to_polar(mean) - (to_polar(oriented) * outward.conj() ** 2).real) / level
        for length in 3, 6:
            streaks = blur_rows(sideways, length)
            bands = np.stack([streaks[:, start : start + 14].ravel() for start in (10, 21, 32, 43)])
            for band, values in enumerate(np.sort(bands)):
                tail = len(values) // 16
                yield "spicule", f"bright{length}_band{band}", scale, None, values[:tail].mean()
                yield "spicule", f"dark{length}_band{band}", scale, None, values[-tail:].mean()


def _measure(window: np.ndarray) -> Measures:
    margin, loose = find_margins(window)
    position, normal = margin_frame(margin)
    weights = (ring_weights(position) + ring_weights(margin_frame(loose)[0])) / 2
    yield from _outline(margin)
    yield from _rays(window)
    for maps in derivative_maps, wavelet_maps, grain_maps:
        for family, measure, scale, image in maps(window, normal):
            for ring, value in enumerate(image.ravel() @ weights):
                yield family, measure, scale, ring, value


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
    return np.array([row[-1] for row in _measure(_standardise(window))], dtype=float)


def lesion_rings(window: ArrayLike) -> np.ndarray:
    """Say which ring each pixel of a window is in.

    Neighbouring rings overlap when they average a map, and blend two tracings of the margin.
    Here a pixel is given to the nearest ring of the smoother tracing.

    Returns
    -------
    ndarray of int, of the window's shape
        0 and 1 inside the mass, 2 on its margin, 3 to 5 round it, and -1 farther out.
    """
    position, _ = margin_frame(find_margins(_standardise(window))[0])
    rings = np.rint(resize(position, np.shape(window), order=1, mode="edge")).astype(int)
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
    rows = list(_measure(np.zeros((SIZE, SIZE), np.float32)))
    table = pd.DataFrame(rows, columns=["family", "measure", "scale", "ring", "value"])
    table["name"] = [
        f"{family}_{measure}"
        + ("" if scale is None else f"_scale{scale}")
        + ("" if ring is None else f"_ring{ring}")
        for family, measure, scale, ring, _ in rows
    ]
    return table[["name", "family", "scale", "ring"]].astype({"scale": "Int64", "ring": "Int64"})
