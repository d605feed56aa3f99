"""Gaussian blur, morphology and percentiles for small images.

They give the values of SciPy's and NumPy's versions, which at this size take several times as long.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..compiled import compiled

TAPS_AT_ONCE = 7


def as_stack(images: np.ndarray) -> np.ndarray:
    """Give images the one type and layout for which the loops are compiled."""
    return np.ascontiguousarray(images, np.float32).reshape(-1, *images.shape[-2:])


@cache
def _gaussian(size: int, sigma: float, truncate: float) -> tuple[np.ndarray, int]:
    """Give the weight of each neighbour (row) for each pixel of a line (column), and the reach."""
    identity = np.eye(size, dtype=np.float32)
    reach = int(truncate * sigma + 0.5)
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


def _moving(
    extreme: np.ufunc, image: np.ndarray, height: int, width: int, fill: object
) -> np.ndarray:
    """The maximum or minimum in a rectangle round each pixel. ``fill`` lies outside the image."""
    rows, columns = image.shape
    stride = columns + width - 1
    padded = np.full((rows + height, stride), fill, image.dtype)
    padded[height // 2 :, width // 2 :][:rows, :columns] = image
    flat = padded.ravel()
    for length, step in (height, stride), (width, 1):
        covered = 1
        while shift := min(covered, length - covered):  # Each pass doubles the run that is covered.
            flat = extreme(flat[: -shift * step], flat[shift * step :])
            covered += shift
    return flat[: rows * stride].reshape(rows, stride)[:, :columns]


def dilate(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    """Grow a mask by a rectangle of odd sides."""
    return _moving(np.logical_or, mask, height, width, False)


def erode(mask: np.ndarray, height: int, width: int, outside: bool = True) -> np.ndarray:
    """Shrink a mask by a rectangle of odd sides, and with ``outside=False`` at its border too."""
    return _moving(np.logical_and, mask, height, width, outside)


def grey_opening(image: np.ndarray, side: int) -> np.ndarray:
    """Remove bright details that are narrower than a square of odd side."""
    return _moving(np.maximum, _moving(np.minimum, image, side, side, np.inf), side, side, -np.inf)


def percentile(values: np.ndarray, percent: ArrayLike, axis: int | None = None) -> np.ndarray:
    """Interpolate between the sorted values, as ``np.percentile`` does."""
    ordered = np.sort(values.ravel() if axis is None else np.moveaxis(values, axis, -1))
    share, rank = np.modf(np.divide(percent, 100) * (ordered.shape[-1] - 1))
    below, above = (ordered.take(rank.astype(int) + n, axis=-1, mode="clip") for n in (0, 1))
    return below + share.astype(values.dtype) * (above - below)
