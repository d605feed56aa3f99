"""Positions that mean the same in any breast, whatever its size and side.

A place is (depth, height), each from 0 to 1: from the chest wall to the skin along its row, and
from the top of the breast to the bottom.
"""

import numpy as np

from .breast import BACKGROUND_LIMIT, WORKING_SIZE, breast_mask, faces_left
from .filters import erode
from .pectoral import pectoral_mask
from .windows import resize

OUTSIDE_COST = 100  # a window with 1% outside the tissue is as bad as one a whole breast away


def _reduced(film: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The film at the size at which outlines are found, and the film pixels (x, y) in each one."""
    scale = min(1, max(WORKING_SIZE / max(film.shape), 32 / min(film.shape)))
    small = resize(film, *(round(n * scale) for n in film.shape))
    return small, np.divide(film.shape, small.shape)[::-1]


def _places(breast: np.ndarray, points: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(breast.any(axis=1))
    left = breast[rows].argmax(axis=1)
    right = breast.shape[1] - 1 - breast[rows, ::-1].argmax(axis=1)
    wall, skin = (right, left) if faces_left(breast) else (left, right)
    row = np.searchsorted(rows, points[:, 1].round()).clip(max=len(rows) - 1)
    depth = (points[:, 0] - wall[row]) / (skin[row] - wall[row] + 1e-9)
    return np.column_stack([depth.clip(0, 1), (row + 0.5) / len(rows)])


def _tissue(film: np.ndarray, small: np.ndarray, breast: np.ndarray) -> np.ndarray:
    """The reduced breast without its muscle, the scanner's black lines, or a margin round them."""
    turn = np.s_[:, :: -1 if faces_left(breast) else 1]
    muscle = pectoral_mask(small[turn], breast[turn])[turn]
    darkest = film
    for length in small.shape:  # A line one pixel thick is lost in the reduced film.
        starts = np.arange(length) * len(darkest) // length
        block = starts + np.arange(-(-len(darkest) // length))[:, None]
        darkest = darkest.take(block, axis=0, mode="clip").min(axis=0).T
    tissue = breast & ~muscle & (darkest >= small / 2) & (small > BACKGROUND_LIMIT * small.max())
    tissue[[0, -1]] = False
    inner = erode(tissue, 5, 5)
    return inner if inner[::2, ::2].any() else breast


def place_in_breast(film: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The places of points in a film's breast.

    Parameters
    ----------
    film : ndarray of shape (height, width)
        As for `breast_mask`.
    points : ndarray of shape (n, 2)
        (x, y), in pixels from the top left.

    Returns
    -------
    ndarray of shape (n, 2)
        (depth, height).
    """
    small, step = _reduced(film)
    return _places(breast_mask(small), (points + 0.5) / step - 0.5)


def windows_in_tissue(film: np.ndarray, places: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The windows nearest to those places that hold only breast tissue: no muscle, and no air.

    A window that is too large for the breast goes where it holds the most tissue.

    Parameters
    ----------
    film : ndarray of shape (height, width)
        As for `breast_mask`.
    places : ndarray of shape (n, 2)
        (depth, height), as from `place_in_breast`.
    sides : ndarray of shape (n,)
        Of the square windows, in pixels.

    Returns
    -------
    ndarray of shape (n, 3)
        Each centre (x, y), and its cost: 0 for a window of tissue at the very place.
    """
    small, step = _reduced(film)
    breast = breast_mask(small)
    tissue = _tissue(film, small, breast)
    height, width = tissue.shape
    y = np.arange(0, height, 2)
    x = np.arange(0, width, 2)
    usable = tissue[::2, ::2]
    centres = 2 * np.argwhere(usable)[:, ::-1]
    depths, heights = _places(breast, centres).T.astype(np.float32, order="C")
    above = np.pad(tissue.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32), (1, 0))
    windows = []
    for (depth, level), side in zip(places.tolist(), sides):
        reach = round(side / step.mean() / 2)
        band = above[np.minimum(y + reach + 1, height)] - above[np.maximum(y - reach, 0)]
        # Past the image's edge at the chest wall the tissue is mirrored, as it is for a lesion.
        left = np.maximum(x - reach, 0)
        right = np.minimum(x + reach + 1, width)
        share = (band[:, right] - band[:, left]) / ((2 * reach + 1) * (right - left))
        costs = np.hypot(depths - depth, heights - level) + OUTSIDE_COST * (1 - share[usable])
        windows.append([*np.round((centres[costs.argmin()] + 0.5) * step - 0.5), costs.min()])
    return np.array(windows)
