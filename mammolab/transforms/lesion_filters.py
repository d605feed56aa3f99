"""The filters that the lesion features are made from, for small images in single precision.

On images this small, SciPy's and NumPy's versions spend most of their time outside the arithmetic,
and hold Python's lock meanwhile. Each filter takes one image or a stack of them.
"""

from functools import cache

import numpy as np
from ducc0 import fft

from ..compiled import compiled
from ..preprocessing.filters import as_stack, blur

# These options let the compiler work on many pixels at once.
pixel_loops = compiled(fastmath=True, error_model="numpy")


@pixel_loops
def _halve(images: np.ndarray) -> np.ndarray:
    n_images, height, width = images.shape
    small = np.empty((n_images, height // 2, width // 2), np.float32)
    for n in range(n_images):
        for y in range(height // 2):
            for x in range(width // 2):
                left = images[n, 2 * y, 2 * x] + images[n, 2 * y + 1, 2 * x]
                right = images[n, 2 * y, 2 * x + 1] + images[n, 2 * y + 1, 2 * x + 1]
                small[n, y, x] = (left + right) / 4
    return small


def halve(images: np.ndarray) -> np.ndarray:
    """Average blocks of two by two pixels."""
    small = _halve(as_stack(images))
    return small.reshape(images.shape[:-2] + small.shape[1:])


@pixel_loops
def gradient(image: np.ndarray) -> np.ndarray:
    """Give the slopes of one image to the right and downwards, as ``np.gradient`` takes them."""
    height, width = image.shape
    slopes = np.empty((2, height, width), np.float32)
    for y in range(height):
        slopes[0, y, 0] = image[y, 1] - image[y, 0]
        for x in range(width - 2):
            slopes[0, y, x + 1] = (image[y, x + 2] - image[y, x]) / 2
        slopes[0, y, -1] = image[y, -1] - image[y, -2]
        above, below = y - (y > 0), y + (y < height - 1)
        for x in range(width):
            slopes[1, y, x] = (image[below, x] - image[above, x]) / np.float32(below - above)
    return slopes


@pixel_loops
def _derivatives(image: np.ndarray) -> np.ndarray:
    height, width = image.shape
    slopes = gradient(image)
    of_x, of_y = gradient(slopes[0]), gradient(slopes[1])
    parts = np.empty((5, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            parts[0, y, x], parts[1, y, x] = slopes[0, y, x], slopes[1, y, x]
        for x in range(width):
            xx, xy, yy = of_x[0, y, x], of_y[0, y, x], of_y[1, y, x]
            parts[2, y, x], parts[3, y, x], parts[4, y, x] = (xx + yy) / 2, (xx - yy) / 2, xy
    return parts


def derivatives(image: np.ndarray, sigma: float) -> np.ndarray:
    """Give the gradient, the mean curvature and the oriented curvature of one blurred image.

    The first and the last are complex, and take two layers each: five in all. The second
    derivative in a direction ``d`` is ``mean + (oriented * d.conj() ** 2).real``.
    """
    return _derivatives(blur(image, sigma))


@cache
def _mirrored(size: int, reach: int) -> np.ndarray:
    return np.pad(np.arange(size), reach, "symmetric")


def mirror(image: np.ndarray, reach: int) -> np.ndarray:
    """Pad one square image with its mirror image."""
    pixels = _mirrored(len(image), reach)
    return image.take(pixels, axis=0).take(pixels, axis=1)


def spectrum_of(images: np.ndarray) -> np.ndarray:
    """Give the Fourier transform, divided by the number of pixels."""
    return fft.c2c(images, (-2, -1), inorm=2)


@pixel_loops
def _products(spectra: np.ndarray, bank: np.ndarray) -> np.ndarray:
    products = np.empty(bank.shape, np.complex64)
    for n in range(len(bank)):
        spectrum = spectra[n % len(spectra)]
        for k in range(len(spectrum)):
            products[n, k] = complex(spectrum[k].real * bank[n, k], spectrum[k].imag * bank[n, k])
    return products


def moduli(spectrum: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """Give the modulus of the response to each filter, from the spectra of image and filters."""
    size = bank.shape[-1] ** 2
    responses = _products(spectrum.reshape(-1, size), bank.reshape(-1, size)).reshape(bank.shape)
    return np.abs(fft.c2c(responses, (-2, -1), forward=False, out=responses))
