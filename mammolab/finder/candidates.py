"""Places on a film that could be masses. Taught in notebook 14.

The breast is resized several times, so that at each level a mass of one size has the same radius
in pixels. One small filter then serves for all sizes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, ndimage

from ..preprocessing.breast import breast_mask, faces_left
from ..preprocessing.pectoral import bounding_box
from ..preprocessing.windows import resize

HEIGHT = 800  # Films are worked on at about this height.
RADIUS = 8  # Of a mass, in the pixels of its level.
STEP = 2**0.4
N_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Pyramid:
    """A breast with its chest wall on the left, at ever smaller sizes.

    Points are (x, y, radius) in the pixels of the first level.
    """

    levels: list[np.ndarray]
    depth: np.ndarray  # The distance to the skin, at a quarter of the first level's size.
    box: tuple[int, int, int, int]
    flipped: bool

    @classmethod
    def of(cls, film: np.ndarray) -> "Pyramid":
        """Cut out the breast, and scale its greys by their spread."""
        mask = breast_mask(film)
        box = top, left, bottom, right = bounding_box(mask)
        flipped = faces_left(mask)
        crop = np.s_[top:bottom, left:right]
        scale = HEIGHT / min(len(film), 1.5 * max(bottom - top, right - left))
        height, width = (max(round(scale * side / 4), 4) for side in (bottom - top, right - left))
        turn = np.s_[:, :: -1 if flipped else 1]
        inside = resize(mask[crop], height, width)[turn] > 0.5
        image = resize(film[crop], 4 * height, 4 * width, sharp=True)[turn]
        darker, brighter = np.percentile(image[2::4, 2::4][inside], [15, 99])
        image = (image - darker) / max(brighter - darker, 1e-6)
        sizes = (np.array(image.shape) / STEP ** np.arange(N_LEVELS)[:, None]).round().astype(int)
        levels = [resize(image.astype(np.float32), *size.clip(4)) for size in sizes]
        depth = 4 * ndimage.distance_transform_edt(np.pad(inside, ((0, 0), (0, 1))))[:, :-1]
        return cls(levels, depth.astype(np.float32), box, flipped)

    def to_film(self, points: np.ndarray) -> np.ndarray:
        """The points in the film's own pixels."""
        (top, left, bottom, right), (height, width) = self.box, self.levels[0].shape
        (x, y, radius), down = points.T, (bottom - top) / height
        x = width - 1 - x if self.flipped else x
        x, y = (x + 0.5) * (right - left) / width - 0.5, (y + 0.5) * down - 0.5
        return np.column_stack([x + left, y + top, radius * down])


def slopes(image: np.ndarray) -> np.ndarray:
    """The gradient as a complex number, without the broad fading of the breast towards the skin."""
    down, across = np.gradient(ndimage.gaussian_filter(image, 0.8))
    trend = [ndimage.uniform_filter(part, 21) for part in (across, down)]
    return across - trend[0] + 1j * (down - trend[1])


@cache
def _inwards(radius: int) -> np.ndarray:
    """Unit vectors towards the centre, weighted by a ring of that radius."""
    rows, columns = np.mgrid[-2 * radius : 2 * radius + 1, -2 * radius : 2 * radius + 1]
    offsets = columns + 1j * rows
    ring = np.exp(-(((abs(offsets) - radius) / (0.4 * radius)) ** 2) / 2)
    return (-offsets / np.maximum(abs(offsets), 1) * ring / ring.sum()).astype(np.complex64)


def convergence(image: np.ndarray, radius: int) -> np.ndarray:
    """How steadily the image brightens towards each pixel from a ring round it, from -1 to 1."""
    gradient = slopes(image)
    strength = abs(gradient)
    directions = gradient / (strength + 0.25 * np.median(strength) + 1e-9)
    size = [fft.next_fast_len(side + 4 * radius) for side in image.shape]
    spectrum = fft.fft2(directions, size) * fft.fft2(_inwards(radius)[::-1, ::-1].conj(), size)
    height, width = image.shape
    return fft.ifft2(spectrum).real[2 * radius :, 2 * radius :][:height, :width]


def candidates(pyramid: Pyramid, count: int) -> np.ndarray:
    """The strongest peaks of convergence over all places and sizes, as (x, y, radius, strength)."""
    found, first = [], np.array(pyramid.levels[0].shape)
    for number, level in enumerate(pyramid.levels):
        shape = np.maximum(np.array(level.shape) // 2, 4)
        strength = convergence(resize(level, *shape), RADIUS // 2)
        inside = resize(pyramid.depth, *shape) > 2
        rows, columns = np.nonzero(inside & (strength == ndimage.maximum_filter(strength, 5)))
        y, x = ((np.c_[rows, columns] + 0.5) * first / shape - 0.5).T
        found.append(np.c_[x, y, np.full(len(x), RADIUS * STEP**number), strength[rows, columns]])
    peaks = np.concatenate(found)
    peaks = peaks[np.argsort(-peaks[:, 3], kind="stable")[: 6 * count]]
    return peaks[distinct(peaks, 0.5, 1.5)[:count]]


def distinct(points: np.ndarray, reach: float, size_ratio: float = np.inf) -> np.ndarray:
    """The rows, best first, that are not within ``reach`` radii of a better one of like size."""
    x, y, radius = points.T[:3]
    larger, smaller = np.maximum.outer(radius, radius), np.minimum.outer(radius, radius)
    near = np.hypot(x - x[:, None], y - y[:, None]) < reach * larger
    near &= larger < size_ratio * smaller
    kept = np.ones(len(points), bool)
    for row in range(len(points)):
        if kept[row]:
            kept[row + 1 :] &= ~near[row, row + 1 :]
    return np.flatnonzero(kept)
