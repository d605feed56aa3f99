"""Positions that mean the same in any breast, whatever its size and side.

A place is (depth, height), each from 0 to 1: from the chest wall to the skin along its row, and
from the top of the breast to the bottom.
"""

import numpy as np

from .breast import breast_mask, faces_left


def _outline(film: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold breast, and in each of them the columns of the chest wall and the skin."""
    mask = breast_mask(film)
    rows = np.flatnonzero(mask.any(axis=1))
    left = mask[rows].argmax(axis=1)
    right = mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    return (rows, right, left) if faces_left(mask) else (rows, left, right)


def place_in_breast(film: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The places of points (x, y), as an array of shape (n, 2)."""
    rows, wall, skin = _outline(film)
    row = np.searchsorted(rows, points[:, 1]).clip(max=len(rows) - 1)
    depth = (points[:, 0] - wall[row]) / (skin[row] - wall[row] + 1e-9)
    return np.column_stack([depth.clip(0, 1), (row + 0.5) / len(rows)])


def point_at_place(film: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The points (x, y) at those places in this film's breast."""
    rows, wall, skin = _outline(film)
    row = (places[:, 1] * len(rows)).astype(int)
    return np.column_stack(
        [np.round(wall[row] + places[:, 0] * (skin[row] - wall[row])), rows[row]]
    )
