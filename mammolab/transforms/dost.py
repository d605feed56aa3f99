"""The discrete orthonormal S-transform (DOST). Taught in notebook 02.

Coefficients are laid out like a centred spectrum: index N/2 is frequency 0, and each band takes
the places of its own frequencies.
"""

from functools import cache

import numpy as np
from ducc0 import fft
from numpy.typing import ArrayLike

from ..compiled import compiled
from .checks import finite_images


def dost_bands(n: int) -> list[range]:
    """The 2 log2(n) frequency bands of an axis of ``n`` pixels.

    >>> [list(band) for band in dost_bands(8)]
    [[-4], [-3, -2], [-1], [0], [1], [2, 3]]
    """
    if n < 2 or n & (n - 1):
        raise ValueError(
            f"The DOST needs sides that are a power of two, not {n}. "
            "Crop or resize the image, to 128 for example."
        )
    widths = [2**octave for octave in range(int(n).bit_length() - 2)]
    negative = [range(1 - 2 * width, 1 - width) for width in reversed(widths)]
    positive = [range(width, 2 * width) for width in widths]
    return [range(-n // 2, 1 - n // 2), *negative, range(1), *positive]


@cache
def _wide_bands(n: int) -> list[slice]:
    """Where the bands of several frequencies lie in an FFT's output, each read outwards from 0."""
    # Counting outwards makes a negative band the mirror of its positive twin.
    return [
        slice(band.start, band.stop) if band.start > 0 else slice(band.stop - 1, band.start - 1, -1)
        for band in dost_bands(n)
        if len(band) > 1
    ]


def _transform_bands(spectrum: np.ndarray, shape: tuple[int, ...], inverse: bool = False) -> None:
    """Give each band of an image's spectrum, whole or half, its own small FFT, in place."""
    for view, n in ((spectrum, shape[-1]), (spectrum.swapaxes(-1, -2), shape[-2])):
        for band in _wide_bands(n):
            if band.start > 0 or view.shape[-1] == n:
                part = view[..., band]
                fft.c2c(part, (-1,), forward=(band.start < 0) != inverse, inorm=1, out=part)


@cache
def _signs(shape: tuple[int, ...]) -> np.ndarray:
    """Stockwell's factor (-1)^tau, in the order of an FFT's output."""
    down, across = (np.ones(n, np.float32) for n in shape)
    for signs in (down, across):
        for band in _wide_bands(len(signs)):
            signs[band][1::2] = -1
    return np.outer(down, across)


def dost2(images: ArrayLike) -> np.ndarray:
    """The unitary DOST over the last two axes, whose lengths must be powers of two.

    Parameters
    ----------
    images : array of shape (..., height, width)
        One image or a stack of them, real or complex.

    Returns
    -------
    complex array of shape (..., height, width)
        The coefficients, with frequency 0 at ``[height // 2, width // 2]``.

    Examples
    --------
    >>> coefficients = dost2(np.ones((4, 4)))
    >>> float(coefficients[2, 2].real), int(np.count_nonzero(coefficients))
    (4.0, 1)
    """
    spectrum = fft.c2c(finite_images(images).astype(complex), (-2, -1), inorm=1)
    _transform_bands(spectrum, spectrum.shape)
    return np.fft.fftshift(spectrum * _signs(spectrum.shape[-2:]), (-2, -1))


def idost2(coefficients: ArrayLike) -> np.ndarray:
    """The inverse of :func:`dost2`.

    Parameters
    ----------
    coefficients : array of shape (..., height, width)
        The output of :func:`dost2`, changed or not.

    Returns
    -------
    complex array of shape (..., height, width)
        The images. Take ``.real`` for real ones.

    Examples
    --------
    >>> image = np.arange(16.0).reshape(4, 4)
    >>> np.allclose(idost2(dost2(image)).real, image)
    True
    """
    spectrum = np.fft.ifftshift(finite_images(coefficients), (-2, -1)).astype(complex)
    spectrum *= _signs(spectrum.shape[-2:])
    _transform_bands(spectrum, spectrum.shape, inverse=True)
    return fft.c2c(spectrum, (-2, -1), forward=False, inorm=1)


def local_spectrum(coefficients: ArrayLike, x: int, y: int) -> np.ndarray:
    """From each pair of bands, the coefficient whose basis function lies nearest to a pixel.

    Parameters
    ----------
    coefficients : array of shape (..., height, width)
        The output of :func:`dost2`.
    x, y : int
        The pixel's column and row.

    Returns
    -------
    complex array of shape (..., 2 log2 height, 2 log2 width)
        A row for each vertical band and a column for each horizontal one, from the most negative
        frequency to the most positive.

    Examples
    --------
    >>> local_spectrum(dost2(np.ones((16, 32))), x=20, y=5).shape
    (8, 10)
    """
    array = finite_images(coefficients)
    height, width = array.shape[-2:]
    if not (0 <= x < width and 0 <= y < height):
        raise ValueError(f"Pixel ({x}, {y}) is outside the {width} x {height} image.")

    def nearest(pixel: int, n: int) -> list[int]:
        return [
            n // 2 + sorted(band, key=abs)[int(pixel * len(band) / n + 0.5) % len(band)]
            for band in dost_bands(n)
        ]

    return array[..., nearest(y, height), :][..., nearest(x, width)]


@compiled()
def _fill_plane(halves: np.ndarray, out: np.ndarray) -> None:
    """Lay out centred planes from their right halves. Each value's twin gets an exact copy."""
    height, width = out.shape[1:]
    middle = width // 2
    for image in range(len(out)):
        for v in range(height):
            values, twin = halves[image, v], halves[image, (height - v) % height]
            row = out[image, (v + height // 2) % height]
            for u in range(1, middle):
                row[middle + u] = values[u]
            for u in range(1, middle):
                row[u] = twin[middle - u]
            either = values if v <= height // 2 else twin
            row[middle], row[0] = either[0], either[middle]


def real_dost2(images: np.ndarray, magnitude: bool) -> np.ndarray:
    """``abs(dost2(images))`` or ``dost2(images).real`` for real floats of shape (n, h, w).

    A real image's coefficients come in conjugate pairs, so only half of them are computed.
    """
    # Without the brightness, single precision is spent on the texture.
    brightness = images[:, :1, :1]
    planes = images - brightness
    half = fft.r2c(planes, (1, 2), inorm=1)
    half[:, 0, 0] += brightness.ravel() * images[0].size ** 0.5
    _transform_bands(half, images.shape)
    signs = _signs(images.shape[1:])[:, : half.shape[2]]
    _fill_plane(abs(half) if magnitude else half.real * signs, planes)
    return planes


def band_energies(images: np.ndarray) -> np.ndarray:
    """The mean squared DOST magnitude in each pair of bands, for images of shape (n, h, w)."""
    energy = real_dost2(images, magnitude=True) ** 2
    for axis in (1, 2):
        n = energy.shape[axis]
        energy = np.add.reduceat(energy, [band.start + n // 2 for band in dost_bands(n)], axis)
    heights, widths = ([len(band) for band in dost_bands(n)] for n in images.shape[1:])
    return energy / np.outer(heights, widths).astype(energy.dtype)
