"""The discrete orthonormal S-transform (DOST). Taught in notebook 02.

Coefficients are laid out like a centred spectrum: index N/2 is frequency 0, and each band takes
the places of its own frequencies.
"""

from functools import cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft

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


def _along_last_axis(array: np.ndarray, inverse: bool = False) -> np.ndarray:
    n = array.shape[-1]
    source = array if inverse else fft.fft(array, norm="ortho")
    target = np.empty(array.shape, complex)
    for band in dost_bands(n):
        # Counting outwards from frequency 0 makes a negative band the mirror of its positive twin.
        outwards = np.array(sorted(band, key=abs))
        signs = (-1.0) ** np.arange(len(band))
        small_fft = fft.ifft if (band.start >= 0) != inverse else fft.fft
        if inverse:
            target[..., outwards] = small_fft(source[..., outwards + n // 2] * signs, norm="ortho")
        else:
            target[..., outwards + n // 2] = small_fft(source[..., outwards], norm="ortho") * signs
    return fft.ifft(target, norm="ortho") if inverse else target


def _along_both_axes(array: ArrayLike, inverse: bool) -> np.ndarray:
    rows = _along_last_axis(finite_images(array).astype(complex), inverse)
    return _along_last_axis(rows.swapaxes(-1, -2), inverse).swapaxes(-1, -2)


def dost2(images: ArrayLike) -> np.ndarray:
    """The unitary DOST over the last two axes, whose lengths must be powers of two.

    >>> coefficients = dost2(np.ones((4, 4)))
    >>> float(coefficients[2, 2].real), int(np.count_nonzero(coefficients))
    (4.0, 1)
    """
    return _along_both_axes(images, inverse=False)


def idost2(coefficients: ArrayLike) -> np.ndarray:
    """The inverse of :func:`dost2`. It is complex: take ``.real`` for a real image."""
    return _along_both_axes(coefficients, inverse=True)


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
    Complex array of shape (..., 2 log2 height, 2 log2 width).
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


@cache
def _real_basis(n: int, dtype: np.dtype) -> np.ndarray:
    """The DOST matrix without its redundancy: rows n/2 + k and n/2 - k are the real and the
    imaginary part of basis function k."""
    basis = _along_last_axis(np.eye(n)).T
    rows = basis.real.copy()
    rows[1 : n // 2] = -basis.imag[1 : n // 2]
    return np.ascontiguousarray(rows, dtype)


@njit(cache=True, nogil=True)
def _assemble(parts: np.ndarray, magnitude: bool, out: np.ndarray) -> None:
    """Multiply out (a + ib)(c + id) from the four real products that ``parts`` holds."""
    height, width = parts.shape[1:]
    half = width // 2
    zeros = np.zeros(width, parts.dtype)
    plus, minus = np.empty(half, parts.dtype), np.empty(half, parts.dtype)
    for image in range(len(parts)):
        for row in range(height // 2 + 1):
            mirror = (height - row) % height
            a = parts[image, mirror]
            b = zeros if mirror == row else parts[image, row]
            ac, ad, bc, bd = a[half:], a[half:0:-1], b[half:], b[half:0:-1]
            if magnitude:
                for k in range(half):
                    plus[k] = np.sqrt((ac[k] - bd[k]) ** 2 + (ad[k] + bc[k]) ** 2)
                    minus[k] = np.sqrt((ac[k] + bd[k]) ** 2 + (ad[k] - bc[k]) ** 2)
            else:
                for k in range(half):
                    plus[k], minus[k] = ac[k] - bd[k], ac[k] + bd[k]
            upper, lower = out[image, row], out[image, mirror]
            for k in range(half):
                lower[half + k] = upper[half - k] = plus[k]
                lower[half - k] = upper[half + k] = minus[k]
            for k in (0, half):  # These two basis functions are real.
                lower[k] = upper[k] = np.sqrt(a[k] ** 2 + b[k] ** 2) if magnitude else a[k]


def real_dost2(images: np.ndarray, magnitude: bool, out: np.ndarray | None = None) -> np.ndarray:
    """``abs(dost2(images))`` or ``dost2(images).real`` for real floats of shape (n, h, w).

    It takes two real matrix products, and a pair of conjugate coefficients comes out exactly equal.
    """
    down, across = (_real_basis(n, images.dtype) for n in images.shape[1:])
    # Without the brightness, single precision is spent on the texture.
    brightness = images[:, :1, :1]
    parts = down @ (images - brightness) @ across.T
    parts[:, len(down) // 2, len(across) // 2] += brightness.ravel() * images[0].size ** 0.5
    out = np.empty_like(parts) if out is None else out
    _assemble(parts, magnitude, out)
    return out


def band_energies(images: np.ndarray) -> np.ndarray:
    """The mean squared DOST magnitude in each pair of bands, for images of shape (n, h, w)."""
    energy = real_dost2(images, magnitude=True) ** 2
    for axis in (1, 2):
        n = energy.shape[axis]
        energy = np.add.reduceat(energy, [band.start + n // 2 for band in dost_bands(n)], axis)
    heights, widths = ([len(band) for band in dost_bands(n)] for n in images.shape[1:])
    return energy / np.outer(heights, widths).astype(energy.dtype)
