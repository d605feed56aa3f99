"""From a whole film to the breast alone: mask, mirror, crop, normalise and resize.

Taught in notebook 07.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from .filters import blur, dilate, erode, grey_opening, percentile
from .pectoral import Floats, Mask, bounding_box, pectoral_mask
from .windows import enlarge_mask, resize

WORKING_SIZE = 256  # the longer side of the copy on which the outline is found

# Brightness, as shares of the film's range.
SKIN_CONTRAST = 0.015  # the skin line lies this far above the background
BACKGROUND_LIMIT = 0.08  # bare film is darker than this
TISSUE_LEVEL = 0.13  # anything brighter is tissue, or an object such as a label
TAPE_CONTRAST = 0.02  # the least step at the edge of a strip of tape
LETTER_CONTRAST = 0.25  # lead letters outshine their surroundings by more than this


@dataclass(frozen=True, eq=False)
class Breast:
    """A breast cut out of its film, with the chest wall on the left.

    Attributes
    ----------
    image : ndarray of float32
        From 0 to 1 inside the mask, and 0 outside.
    mask : ndarray of bool
        The tissue that was kept, at the size of ``image``.
    flipped : bool
        Whether the film was mirrored.
    box : tuple of int
        (top, left, bottom, right): ``film[top:bottom, left:right]`` is the part of the original,
        unmirrored film that ``image`` shows.
    """

    image: Floats
    mask: Mask
    flipped: bool
    box: tuple[int, int, int, int]

    def from_film(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """Map a film's columns ``x`` and rows ``y`` (origin top left) into ``image``."""
        top, left, bottom, right = self.box
        height, width = self.image.shape
        # Resizing stretches pixel edges, which lie half a pixel from the centres that x, y name.
        column = (np.asarray(x) + 0.5 - left) * width / (right - left) - 0.5
        row = (np.asarray(y) + 0.5 - top) * height / (bottom - top) - 0.5
        return (width - 1 - column if self.flipped else column), row

    def to_film(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """Map columns ``x`` and rows ``y`` of ``image`` back to the original film."""
        top, left, bottom, right = self.box
        height, width = self.image.shape
        column = width - 1.0 - np.asarray(x) if self.flipped else np.asarray(x)
        return (
            (column + 0.5) * (right - left) / width + left - 0.5,
            (np.asarray(y) + 0.5) * (bottom - top) / height + top - 0.5,
        )


def isolate_breast(
    film: Floats, size: int | tuple[int, int] = 256, *, remove_pectoral: bool = True
) -> Breast:
    """Mirror, mask, crop, normalise and resize a film.

    Parameters
    ----------
    film : ndarray of shape (height, width)
        From 0 to 1, dense tissue bright, upright, with the chest wall on either side.
    size : int or (int, int)
        The side of a square result, or its (height, width). The crop is stretched to fill it.
    remove_pectoral : bool
        Whether to take out the pectoral muscle, where the view shows one.

    Returns
    -------
    Breast
        The 1st and 99th percentiles of the tissue's brightness become 0 and 1.
    """
    shape = np.array([size, size] if np.ndim(size) == 0 else size)
    if shape.shape != (2,) or shape.dtype.kind not in "iu" or shape.min() < 1:
        raise ValueError(f"size must be a positive integer or (height, width), not {size!r}.")
    height, width = shape.tolist()

    tissue = breast_mask(film)
    flipped = faces_left(tissue)
    turn = np.s_[:, :: -1 if flipped else 1]
    if remove_pectoral:
        tissue &= ~pectoral_mask(film[turn], tissue[turn])[turn]

    box = top, left, bottom, right = bounding_box(tissue)
    crop, tissue = film[top:bottom, left:right][turn], tissue[top:bottom, left:right][turn]
    coverage = resize(tissue, height, width)
    mask = coverage >= min(0.5, coverage.max())
    # Averaging over tissue alone keeps the muscle and the background from bleeding into the rim.
    values = resize(crop * tissue, height, width)[mask] / coverage[mask]
    darkest, brightest = percentile(values, [1, 99])
    image = np.zeros((height, width), np.float32)
    image[mask] = ((values - darkest) / max(brightest - darkest, 1e-6)).clip(0, 1)
    return Breast(image, mask, flipped, box)


def breast_mask(film: Floats) -> Mask:
    """Find the breast, muscle included, without labels, tape or scanner edges.

    Parameters
    ----------
    film : ndarray of shape (height, width)
        From 0 to 1, dense tissue bright, upright, with the chest wall on either side.

    Returns
    -------
    ndarray of bool
        Of the film's shape.
    """
    sharp, small = _working_copies(film)
    exposed = _without_spurs(small > _background(small) + SKIN_CONTRAST)
    bright = small > TISSUE_LEVEL
    body = _thickest_part(bright)
    # A label's halo can touch the skin, so the two are parted along the darkest line between them.
    markers = np.where(body, 1, 2 * bright)
    core = erode(body, 3, 3)  # is not in doubt, and slow to flood
    outline = (watershed(-small, markers, mask=exposed & ~core) == 1) | (exposed & core)
    outline = _thickest_part(_without_spurs(_without_holes(outline)))
    outline = erode(dilate(outline, 15, 1), 15, 1)  # mends notches left by specks
    outline &= ~(_tape(small, outline) | _lettering(sharp, outline))
    mask = enlarge_mask(blur(outline, 2, truncate=4), *film.shape)
    mask &= film.max(axis=0) > 0  # never any black padding
    return mask


def faces_left(mask: Mask) -> bool:
    """Tell whether the nipple points left, so that the film must be mirrored.

    Parameters
    ----------
    mask : ndarray of bool
        From `breast_mask`.

    Returns
    -------
    bool
        True if the chest wall is on the right.
    """
    top, left, bottom, right = bounding_box(mask)
    rows = mask[top:bottom, left:right]
    left_gaps = rows.argmax(axis=1)
    right_gaps = rows[:, ::-1].argmax(axis=1)
    # The chest wall leaves no gap. Upper rows count most, as a large breast sags away from it.
    weights = np.linspace(1, 0.1, len(rows)) ** 2
    return bool(weights @ left_gaps > weights @ right_gaps)


def _working_copies(film: Floats) -> tuple[Floats, Floats]:
    """Check a film, reduce it and stretch it to 0..1: as it is, and with scratches wiped out."""
    if film.ndim != 2 or min(film.shape) < 32:
        raise ValueError(f"A film must be 2-D and at least 32 x 32, but has shape {film.shape}.")
    height, width = (max(round(n * WORKING_SIZE / max(film.shape)), 1) for n in film.shape)
    sharp = resize(film, height, width)
    if not np.isfinite(sharp).all():
        raise ValueError("The film holds NaN or infinite values. Replace them, or leave it out.")
    small = grey_opening(sharp, 3)
    darkest, brightest = percentile(small, [0.5, 99])
    if brightest - darkest < 1e-3:
        raise ValueError("The film is blank, so it shows no breast. Check the image file.")
    return (sharp - darkest) / (brightest - darkest), (small - darkest) / (brightest - darkest)


def _background(film: Floats) -> Floats:
    """Estimate the brightness of bare film, row by row, as scanners leak light at the ends."""
    padding = (film <= 0).mean(axis=0) > 0.9
    unpadded = film if padding.all() else film[:, ~padding]
    overall = np.median(unpadded[unpadded <= max(unpadded.min(), BACKGROUND_LIMIT)])
    by_row = percentile(unpadded, 10, axis=1)[:, None]
    leak = np.where(by_row < BACKGROUND_LIMIT, by_row - overall, 0).clip(0)
    # In the middle rows the breast may span the film, and its faint rim would pass for a leak.
    near_end = np.interp(np.linspace(0, 1, len(film)), [0.1, 0.2, 0.85, 0.95], [1, 0, 0, 1])
    return overall + near_end[:, None] * leak


def _tape(film: Floats, outline: Mask) -> Mask:
    """Mark the rows above a sharp, level step across the top of the breast: tape, or a border."""
    end, at_top = len(film) // 8, outline[:4].any(axis=0)
    slopes = ndimage.correlate1d(film[: end + 5, at_top], [-1, 0, 1], axis=0, mode="nearest")
    # Tissue brightens steeply below the skin too, but goes on doing so for many rows.
    steps = np.abs(slopes - ndimage.median_filter(slopes, (9, 1)))[:end] > TAPE_CONTRAST
    inside = outline[:end, at_top]
    edges = np.flatnonzero((steps & inside).sum(axis=1) > np.maximum(0.6 * inside.sum(axis=1), 15))
    return np.arange(len(film))[:, None] < (edges[-1] + 2 if edges.size else 0)


def _lettering(film: Floats, outline: Mask) -> Mask:
    """Mark thin, bright strokes on the breast's faint rim, with the plate that bears them."""
    # Markers are put on the side of the armpit. Lower down, such strokes are folds of skin.
    upper = film[: len(film) // 3 + 1]
    ground = grey_opening(upper, 5)
    strokes = np.zeros_like(outline)
    strokes[: len(upper)] = upper - ground > np.maximum(ground, LETTER_CONTRAST)
    _, left, _, right = bounding_box(outline)
    strokes[:5] = strokes[:, : left + 10] = strokes[:, max(right - 10, 0) :] = False  # film edges
    strokes &= outline & dilate(~outline, 31, 31)
    if strokes.sum() < 8:  # a calcification, or the pellet that marks a lump
        return np.zeros_like(outline)
    return dilate(strokes, 11, 11)


def _without_holes(mask: Mask) -> Mask:
    """Fill whatever background does not reach the border."""
    regions, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return regions[1:-1, 1:-1] != regions[0, 0]


def _without_spurs(mask: Mask) -> Mask:
    """Remove whatever is as flat as a strip of tape or as narrow as a fold of belly skin."""
    return dilate(erode(mask, 21, 15, outside=False), 21, 15)


def _thickest_part(mask: Mask) -> Mask:
    """Keep the region that holds the largest square: a frame may beat the breast in area."""
    if not mask.any():
        raise ValueError("The film shows nothing as large as a breast. Check the image file.")
    regions, count = ndimage.label(mask)
    if count == 1:
        return mask
    depth = ndimage.distance_transform_cdt(np.pad(mask, 1))[1:-1, 1:-1]
    return regions == regions.flat[depth.argmax()]
