"""Starck's isotropic undecimated wavelets on the sphere (eqs. 8 to 10 of Ganesan et al.).

Taught in notebook 09. An image is wrapped round the sphere like a world map: its rows are evenly
spaced circles of latitude, and its columns are meridians. So its top and bottom rows are squeezed
towards the poles, and its left and right edges meet.
"""

from functools import lru_cache

import numpy as np
from ducc0 import fft, sht
from numpy.typing import ArrayLike

from .checks import finite_images

GRID = "F1"  # Fejér's first rule: evenly spaced rings, half a step away from each pole.


def image_position(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of an image that lie at unit vectors of shape (..., 3)."""
    x, y, z = np.moveaxis(points, -1, 0)
    rows = np.arccos(z.clip(-1, 1)) / np.pi * shape[0] - 0.5
    return rows, np.arctan2(y, x) / (2 * np.pi) % 1 * shape[1]


def scaling_function(degree: ArrayLike, cutoff: float) -> np.ndarray:
    """The share of a spherical harmonic of this degree that smoothing lets through.

    >>> scaling_function([0, 1, 2, 3, 4], cutoff=4).tolist()
    [1.0, 0.71875, 0.25, 0.03125, 0.0]
    """
    x = np.minimum(2 * np.asarray(degree) / cutoff, 2)
    spline = abs(np.add.outer(x, [-2, -1, 0, 1, 2])) ** 3 @ [1, -4, 6, -4, 1] / 12
    return 1.5 * spline


def cutoffs(shape: tuple[int, ...], levels: int) -> list[float]:
    """Each smoothing's cut-off degree. The first is the most that the grid analyses exactly."""
    first = (min(shape[-2:]) + 1) // 2
    if not 1 <= levels <= np.log2(first):
        raise ValueError(
            f"levels must be from 1 to {int(np.log2(first))} for images of shape {shape[-2:]}, "
            f"not {levels}."
        )
    return [first / 2**level for level in range(levels)]


@lru_cache(maxsize=8)
def row_areas(height: int) -> np.ndarray:
    """The share of the sphere that each row of an image stands for."""
    return sht.get_gridweights(GRID, height) / (4 * np.pi)


@lru_cache(maxsize=8)
def _filters(shape: tuple[int, int], levels: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each smoothing: its top degree, the places of the harmonics up to it, and their gains."""
    limits = cutoffs(shape, levels)
    degrees = np.concatenate([np.arange(order, limits[0]) for order in range(int(limits[0]))])
    filters = []
    for cutoff in limits:
        places = np.flatnonzero(degrees < cutoff)
        filters.append(
            (int(np.ceil(cutoff)) - 1, places, scaling_function(degrees[places], cutoff))
        )
    return filters


def smoothed_maps(image: np.ndarray, levels: int) -> np.ndarray:
    """A 2-D array of floats, followed by its ever smoother versions on the sphere.

    A harmonic transform is an FFT along the rows and a Legendre transform down the columns. ducc0
    does them sooner in two calls than in one, as it then takes many rows at once.
    """
    height, width = image.shape
    filters = _filters((height, width), levels)
    colatitudes = (np.arange(height) + 0.5) * np.pi / height
    maps = np.empty((levels + 1, height, width))
    maps[0] = image
    spectra, top = fft.r2c(maps[:1], (2,)), filters[0][0]
    weighted = spectra[..., : top + 1] * (row_areas(height)[:, None] * (4 * np.pi / width))
    harmonics = sht.leg2alm(leg=weighted, lmax=top, theta=colatitudes)
    for level, (top, places, gains) in enumerate(filters, start=1):
        passed = harmonics.take(places, axis=1) * gains
        sht.alm2leg(alm=passed, lmax=top, theta=colatitudes, leg=spectra[..., : top + 1])
        spectra[..., top + 1 :] = 0
        fft.c2r(spectra, (2,), width, forward=False, out=maps[level : level + 1])
    return maps


def spherical_wavelets(images: ArrayLike, levels: int = 3) -> np.ndarray:
    """Split an image into scales on the sphere, which sum to the image.

    Parameters
    ----------
    images : array of shape (..., height, width)
        Each is wrapped round the sphere like a world map.
    levels : int
        The number of detail scales.

    Returns
    -------
    ndarray of shape (..., levels + 1, height, width)
        The details, finest first, and then the smooth remainder.

    Examples
    --------
    >>> image = np.arange(32 * 48.0).reshape(32, 48)
    >>> np.allclose(spherical_wavelets(image).sum(axis=0), image)
    True
    """
    array = finite_images(images)
    if array.ndim > 2:
        return np.stack([spherical_wavelets(image, levels) for image in array])
    return -np.diff(smoothed_maps(array, levels), axis=0, append=0)
