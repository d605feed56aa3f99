"""The filters that the lesion features are made from, for small images in single precision.

On images this small, SciPy's and NumPy's versions spend most of their time outside the arithmetic,
and hold Python's lock meanwhile. Each filter takes one image or a stack of them.
"""

from functools import cache

import numpy as np
from ducc0 import fft
from scipy import ndimage

from ..compiled import compiled

TAPS_AT_ONCE = 7

# These options let the compiler work on many pixels at once.
pixel_loops = compiled(fastmath=True, error_model="numpy")


def as_stack(images: np.ndarray) -> np.ndarray:
    """Give images the one type and layout for which the loops are compiled."""
    return np.ascontiguousarray(images, np.float32).reshape(-1, *images.shape[-2:])


@cache
def _gaussian(size: int, sigma: float, truncate: float) -> tuple[np.ndarray, int]:
    """Give the weight of each neighbour (row) for each pixel of a line (column), and the reach."""
    identity, reach = np.eye(size, dtype=np.float32), int(truncate * sigma + 0.5)
    matrix = ndimage.gaussian_filter1d(identity, sigma, axis=0, radius=reach)
    n_taps = TAPS_AT_ONCE * (2 * reach // TAPS_AT_ONCE + 1)
    padded = np.pad(matrix, [(0, 0), (reach, n_taps)])
    return np.array([padded.diagonal(tap) for tap in range(n_taps)]), reach


# The sums keep their order: in a saturated patch, later ratios magnify any change in rounding.
@compiled(fastmath={"contract"})
def _convolve(
    images: np.ndarray, down: np.ndarray, top: int, across: np.ndarray, left: int
) -> np.ndarray:
    n_images, height, width = images.shape
    smooth = np.empty((n_images, height, width), np.float32)
    padded = np.zeros((height, width + len(across)), np.float32)
    for n in range(n_images):
        for y in range(height):
            line = padded[y, left:]
            for group in range(len(down) // TAPS_AT_ONCE):
                for x in range(width):
                    total = line[x] if group else np.float32(0)
                    for step in range(TAPS_AT_ONCE):
                        tap = group * TAPS_AT_ONCE + step
                        total += down[tap, y] * images[n, min(max(y + tap - top, 0), height - 1), x]
                    line[x] = total
        for y in range(height):
            for group in range(len(across) // TAPS_AT_ONCE):
                for x in range(width):
                    total = smooth[n, y, x] if group else np.float32(0)
                    for step in range(TAPS_AT_ONCE):
                        tap = group * TAPS_AT_ONCE + step
                        total += across[tap, x] * padded[y, x + tap]
                    smooth[n, y, x] = total
    return smooth


def blur(
    images: np.ndarray, sigma: float, truncate: float = 3, rows_only: bool = False
) -> np.ndarray:
    """Smooth with a Gaussian that is cut off at ``truncate`` times ``sigma``."""
    down = _gaussian(images.shape[-2], sigma, 0 if rows_only else truncate)
    across = _gaussian(images.shape[-1], sigma, truncate)
    return _convolve(as_stack(images), *down, *across).reshape(images.shape)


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
