"""What the finder sees of a candidate: a few maps, read along rays from its centre."""

import numpy as np
from scipy import ndimage

from ..compiled import compiled
from ..preprocessing.windows import resize
from .candidates import N_LEVELS, RADIUS, STEP, Pyramid, slopes

ANGLES = np.exp(2j * np.pi * np.arange(24) / 24)
REACHES = RADIUS * (np.geomspace(1, 5.5, 18) - 0.85)  # Closest together near the centre.
N_CHANNELS = 8
N_CONTEXT = 21


@compiled()
def _read(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear readings of maps of shape (height, width, n) at points x + iy, mirrored outside."""
    height, width, n_maps = maps.shape
    values = np.empty((len(points), n_maps), np.float32)
    for n, point in enumerate(points):
        x, y = abs(point.real), abs(point.imag)
        x = max(min(x, 2 * (width - 1.001) - x), 0.0)
        y = max(min(y, 2 * (height - 1.001) - y), 0.0)
        column, row = int(x), int(y)
        right, down = x - column, y - row
        for m in range(n_maps):
            upper = (1 - right) * maps[row, column, m] + right * maps[row, column + 1, m]
            lower = (1 - right) * maps[row + 1, column, m] + right * maps[row + 1, column + 1, m]
            values[n, m] = (1 - down) * upper + down * lower
    return values


def _fine_maps(image: np.ndarray) -> list[np.ndarray]:
    """Bright lines, such as spicules and vessels: their orientation, and how strong detail is."""
    smooth = ndimage.gaussian_filter(image, 1.1)
    down, across = np.gradient(smooth)
    yy, xy = np.gradient(down)
    xx = np.gradient(across, axis=1)
    mean, cosine = (xx + yy) / 2, (xx - yy) / 2
    strength = np.sqrt(mean**2 + cosine**2 + xy**2)
    level = ndimage.uniform_filter(strength, 15).clip(0) + 1e-4
    weight = (mean < 0) / (strength + level)
    return [cosine * weight, xy * weight, strength]


def _level_maps(pyramid: Pyramid) -> list[np.ndarray]:
    """For each level: brightness, gradient, the lines' orientation, fine detail, and the breast."""
    fine, stacks = _fine_maps(pyramid.levels[0]), []
    for level in pyramid.levels:
        fine = [resize(each, *level.shape) for each in fine]
        gradient = slopes(level)
        inside = resize(pyramid.depth, *level.shape).clip(0, 8) / 8
        smooth = [ndimage.uniform_filter(each, 3) for each in (level, *fine)]
        stacks.append(np.stack([*smooth, gradient.real, gradient.imag, inside], axis=-1))
    return stacks


def describe(pyramid: Pyramid, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's rays, of shape (angles, reaches, channels), and its place and contrast."""
    if not len(points):
        raise ValueError("The image shows no tissue to search. Check the image file.")
    x, y, radius, strength = points.T
    maps = _level_maps(pyramid)
    size = np.log(radius / RADIUS) / np.log(STEP)
    level_of = size.round().clip(0, N_LEVELS - 1).astype(int)
    height, width = pyramid.levels[0].shape
    read = np.empty((len(points), len(ANGLES), len(REACHES), maps[0].shape[-1]), np.float32)
    for number in np.unique(level_of):
        rows = level_of == number
        places = (x + 1j * y)[rows, None, None] + 0.5 + 0.5j
        places = places + (radius / RADIUS)[rows, None, None] * ANGLES[:, None] * REACHES
        down, across = np.divide(maps[number].shape[:2], (height, width))
        places = places.real * across - 0.5 + 1j * (places.imag * down - 0.5)
        read[rows] = _read(maps[number], places.ravel()).reshape(-1, *read.shape[1:])
    grey, cosine, sine, detail, across, down, inside = np.moveaxis(read, -1, 0)

    def mean(values: np.ndarray) -> np.ndarray:
        return values.mean(axis=(1, 2), keepdims=True)

    outward = ANGLES[:, None].astype(np.complex64)
    gradient = (across + 1j * down) * outward.conj()
    slope = abs(gradient) + 1e-4
    detail = np.log(detail.clip(0) + 1e-4)
    typical = np.exp(mean(np.log(slope)))
    core = mean(grey[..., :6])
    around = np.median(grey[..., 11:], axis=(1, 2), keepdims=True)
    spread = mean(abs(grey - mean(grey))) + 1e-3
    lines = (cosine + 1j * sine) * outward.conj() ** 2
    channels = [
        np.arcsinh((grey - core) / spread),
        2 * gradient.real / (slope + 0.5 * typical),
        2 * abs(gradient.imag) / (slope + 0.5 * typical),
        np.log(slope / typical + 0.2),
        5 * lines.real,
        5 * abs(lines),
        2 * (detail - mean(detail)).clip(-1.5, 1.5),
        inside,
    ]
    breast = pyramid.levels[0][2::4, 2::4][pyramid.depth > 0]
    greys = np.sort(breast).searchsorted([core.ravel(), around.ravel()]) / len(breast)
    depth = _read(pyramid.depth[..., None], (x + 1j * y) / 4)[:, 0]
    context = [size, x / width, np.log(x + 5), y / height, np.log(depth + 5), depth / width]
    contrasts = [np.arcsinh(10 * (core - around)), np.log(spread), np.log(typical), mean(detail)]
    context += [*greys, core, around, *contrasts, *(each - np.median(each) for each in contrasts)]
    context += [strength, strength - strength.max(), np.log(np.arange(len(points)) + 1)]
    numbers = np.column_stack([each.ravel() for each in context]).astype(np.float32)
    return np.stack(channels, axis=-1), numbers
