"""Find the pectoral muscle: a bright wedge in the upper corner of an oblique view."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from .filters import blur, percentile
from .windows import resize

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

REDUCED_SIZE = 256  # the longer side of a film, before the breast is cut from it
GRID = 192  # the search runs on a copy in which the breast is this many pixels high
TILTS = np.radians(np.arange(0, 66, 5), dtype=np.float32)  # of the muscle's edge, from upright
LEAST_SCORE = 0.08  # ordinary tissue lines up about this well by chance
# A logistic regression of MLO against CC, fitted on the films of 552 patients of CBIS-DDSM
# (Sawyer-Lee et al. 2016, CC BY 3.0): weights of the edge's score, neck and sag, and a constant.
OBLIQUE_WEIGHTS = (16.3, 25.4, 26.1, -14.7)


def pectoral_mask(film: Floats, breast: Mask) -> Mask:
    """Find the pectoral muscle on a film whose chest wall is on the left.

    As in a Hough transform, many gentle curves from the top of the breast to the chest wall are
    tried. The one along which the film darkens most consistently is the muscle's edge. It is
    kept only if that edge and the breast's outline together look like an oblique (MLO) view.

    Parameters
    ----------
    film : ndarray of shape (height, width)
        From 0 to 1, dense tissue bright.
    breast : ndarray of bool
        From `breast_mask`.

    Returns
    -------
    ndarray of bool
        A part of ``breast``. Empty if no muscle shows, as in most craniocaudal (CC) views.
    """
    if film.shape != breast.shape:
        raise ValueError(f"The film has shape {film.shape}, but its mask has {breast.shape}.")
    # Two curves can score alike, so a film and its reduced copy are searched on the same pixels.
    step = max(max(film.shape) / REDUCED_SIZE, 1)
    shape = [max(round(n / step), 1) for n in film.shape]
    small = resize(film, shape[0], shape[1])
    coarse = resize(breast, shape[0], shape[1]) > 0.5
    top, left, bottom, right = bounding_box(coarse)
    box = np.s_[top:bottom, left:right]
    scale = (bottom - top) / GRID
    width = max(round((right - left) / scale), 8)
    image = resize(small[box], GRID, width)
    inside = resize(coarse[box], GRID, width) > 0.5

    shapes, samples, weights = _candidate_edges()
    scores = weights * _edge_evidence(image, inside).take(samples).mean(axis=1)
    best = shapes[scores.argmax()]
    likely = scores.max() >= LEAST_SCORE and _is_oblique(inside, scores.max())
    muscle = np.zeros(breast.shape, bool)
    if not (likely and _is_muscle(image, inside, _edge(np.arange(GRID), *best))):
        return muscle
    rows, columns = ((np.arange(n) + 0.5) * m / n for n, m in zip(film.shape, shape))
    reach = left + scale * (_edge((rows - top) / scale - 0.5, *best) + 0.5)
    widths = columns.searchsorted(reach[rows < top + scale * (best[1] + 0.5)])
    corner = np.s_[: len(widths), : widths.max(initial=0)]
    muscle[corner] = breast[corner] & (np.arange(widths.max(initial=0)) < widths[:, None])
    return muscle


def _edge(rows: NDArray, width: NDArray, length: NDArray, bulge: NDArray) -> NDArray:
    """Give the columns of a parabola from (row 0, column ``width``) to (``length``, 0)."""
    along = rows / length
    return width * (1 - along) * (1 + bulge * np.minimum(along, 1))


@cache
def _candidate_edges() -> tuple[NDArray, NDArray, NDArray]:
    """List the curves: (width, length, bulge), flat indices into the evidence, and weights."""
    widths = np.arange(6, 0.6 * GRID, 1.5)
    lengths = np.arange(0.12 * GRID, 0.9 * GRID, 5)
    shapes = np.stack(np.meshgrid(widths, lengths, np.arange(-0.5, 0.8, 0.25)), -1).reshape(-1, 3)
    slopes = shapes[:, 0] / shapes[:, 1]
    shapes = shapes[(slopes > 0.15) & (slopes < 1.1)]  # a steeper edge is that of the film

    width, length, bulge = shapes.T[:, :, None]
    rows = length * np.linspace(0.02, 0.96, 40)
    columns = _edge(rows, width, length, bulge)
    tilts = np.arctan(columns - _edge(rows + 1, width, length, bulge))
    places = np.rint([tilts / TILTS[1], rows, columns]).astype(int)
    samples = np.ravel_multi_index(tuple(places), (len(TILTS), GRID, GRID), mode="clip")
    # Long curves are favoured, or a short, sharp skin fold inside the muscle would win.
    return shapes, samples, (np.hypot(width, length).ravel() / GRID) ** 0.7


def _edge_evidence(image: Floats, inside: Mask) -> Floats:
    """Rate each (tilt, row, column) as a piece of an edge that is bright on its upper left."""
    slopes = np.array(np.gradient(-image)) / max(percentile(image, 95), 1e-6)
    # The film's own borders are edges too.
    slopes[:, :, :3], slopes[:, :3] = slopes[:, :, 3:4], slopes[:, 3:4]
    # So is a bright strip along the chest wall, which is measured below most of the muscle.
    slopes[1, :, :16] -= np.median(slopes[1, GRID // 2 :, :16], axis=0).clip(0)
    # Taking off the broad trend leaves steps, and discounts the slow fading towards the skin.
    fine, broad = (blur(slopes, sigma, truncate=4) for sigma in (1.2, 5))
    down, across = fine - 0.7 * broad
    strength = np.hypot(down, across)
    strength /= strength + 0.006  # saturates, so that a faint edge counts nearly as a strong one
    to_skin = inside[:, ::-1].cumsum(axis=1)[:, ::-1]
    strength *= (to_skin / 4 - 1).clip(0, 1)
    misalignment = np.arctan2(down, across) - TILTS[:, None, None]
    evidence = strength * (np.exp(-((misalignment / 0.35) ** 2)) - 0.15)
    return np.pad(evidence[:, :, :GRID], ((0, 0), (0, 0), (0, max(GRID - image.shape[1], 0))))


def _is_oblique(inside: Mask, score: float) -> bool:
    """Tell MLO from CC, in which the breast tapers to the top and is deepest half-way down."""
    depths = inside.sum(axis=1) / max(inside.sum(axis=1).max(), 1)
    neck = depths[2:10].mean()
    sag = np.linspace(-1, 1, GRID) @ depths**3 / max((depths**3).sum(), 1)
    return bool(np.dot(OBLIQUE_WEIGHTS, [score, neck, sag, 1]) > 0)


def _is_muscle(image: Floats, inside: Mask, edge: NDArray) -> bool:
    """Tell whether the wedge fills the corner and outshines the tissue just beyond its edge."""
    beyond = np.arange(image.shape[1]) - edge[:, None]
    wedge, rim = beyond < 0, inside & (beyond >= 0) & (beyond < 12) & (edge[:, None] > 0)
    if not rim.any() or inside[wedge].mean() < 0.97:
        return False
    return bool(np.median(image[wedge]) > 1.02 * np.median(image[rim]))


def bounding_box(mask: Mask) -> tuple[int, int, int, int]:
    """Give (top, left, bottom, right), such that ``mask[top:bottom, left:right]`` holds it all."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        raise ValueError("The breast mask is empty. Make it with breast_mask(film).")
    return int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1
