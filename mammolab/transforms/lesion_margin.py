"""Find the margin of the mass in the middle of a window, and lay rings along it."""

from functools import cache

import numpy as np
from scipy import ndimage, sparse

from ..compiled import compiled

SIZE = 128
N_RINGS = 6
TINY = 1e-6
ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
RADII = np.arange(2.0, 62.0)
MARGIN_RADII = slice(6, 46)

# Rings, and the maps that they average, lie on a grid of half the window's size.
_ROWS, _COLUMNS = 2 * np.indices((SIZE // 2, SIZE // 2)) - (SIZE / 2 - 1)
_BEARING = np.arctan2(_ROWS, _COLUMNS) % (2 * np.pi)
_RADIUS = np.hypot(_ROWS, _COLUMNS)
OUTWARD = ((_COLUMNS + 1j * _ROWS) / _RADIUS).astype(np.complex64)


@cache
def _unrolling() -> sparse.csr_array:
    """Give bilinear interpolation at the polar points as a matrix, which is quick to reuse."""
    points = (np.exp(1j * ANGLES)[:, None] * RADII).reshape(-1, 1) + (SIZE - 1) / 2 * (1 + 1j)
    rows = points.imag.astype(int) + np.array([0, 0, 1, 1])
    columns = points.real.astype(int) + np.array([0, 1, 0, 1])
    weights = (1 - np.abs(rows - points.imag)) * (1 - np.abs(columns - points.real))
    where = np.arange(rows.size) // 4, (rows * SIZE + columns).ravel()
    return sparse.csr_array((weights.ravel(), where), (len(points), SIZE**2), np.float32)


def to_polar(image: np.ndarray) -> np.ndarray:
    """Unroll a window: one row for each of `ANGLES`, one column for each of `RADII`."""
    return (_unrolling() @ image.ravel()).reshape(len(ANGLES), len(RADII))


@compiled()
def _best_totals(evidence: np.ndarray, stiffness: float) -> np.ndarray:
    """Give, for each polar point, the total evidence of the best path through it."""
    n_angles, n_radii = evidence.shape
    totals = -evidence
    # The picture chooses where to start, so a flip or a turn gives the same path.
    start = np.argmax((evidence**2).sum(axis=1))
    for direction in (1, -1):
        best = np.full(n_radii + 6, -np.inf)  # Three places at each end that no path can take.
        best[3:-3] = 0
        before = best.copy()
        # The first lap is a run-up, so that the path has no loose ends in the second.
        for step in range(2 * n_angles):
            angle = (start + direction * step) % n_angles
            before, best = best, before
            for r in range(n_radii):
                best[r + 3] = evidence[angle, r] + max(
                    before[r + 3],
                    max(before[r + 2], before[r + 4]) - stiffness,
                    max(before[r + 1], before[r + 5]) - 4 * stiffness,
                    max(before[r], before[r + 6]) - 9 * stiffness,
                )
                if step >= n_angles:
                    totals[angle, r] += best[r + 3]
    return totals


def trace(evidence: np.ndarray, stiffness: float) -> np.ndarray:
    """Find the path round the centre that gathers most evidence, by dynamic programming.

    Parameters
    ----------
    evidence : ndarray of shape (angles, radii)
        How much each polar point looks like a margin.
    stiffness : float
        The cost of moving by one radius from one angle to the next.

    Returns
    -------
    ndarray of shape (angles, radii)
        Weights that sum to one at each angle. Paths that nearly tie share the weight, so that a
        little noise cannot make the result jump.
    """
    scaled = evidence.astype(float) / (np.sqrt(np.mean(evidence**2)) + TINY)
    totals = _best_totals(scaled, stiffness)
    weights = np.exp(2 * np.maximum(totals - totals.max(axis=1, keepdims=True), -20))
    return weights / weights.sum(axis=1, keepdims=True)


def find_margins(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Trace the margin twice: smoothly, then loosely, into lobes that the first cuts across.

    Each is a radius, in pixels, at each of `ANGLES` of a standardised window.
    """
    fall = -np.gradient(to_polar(ndimage.gaussian_filter(window, 1.5)), axis=1)[:, MARGIN_RADII]
    # The root keeps one bright vessel or skin line from outweighing a faint, complete margin.
    evidence = fall / np.sqrt(np.abs(fall) + TINY)
    return trace(evidence, 0.15) @ RADII[MARGIN_RADII], trace(evidence, 0.03) @ RADII[MARGIN_RADII]


def margin_frame(margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Place each point of the half-size grid relative to the margin.

    Returns
    -------
    position : ndarray
        The ring number as a real value: 0 in the core, 2 on the margin, 5 in the surroundings.
        Rings are narrowest at the margin, where the picture changes fastest. Those inside
        are closer together than those outside, so that a small mass still has a core.
    normal : complex ndarray
        The unit vector that points across the margin, outwards.
    """
    smooth = ndimage.gaussian_filter1d(margin, 1.5, mode="wrap")
    distance = _RADIUS - np.interp(_BEARING, np.r_[ANGLES, 2 * np.pi], np.r_[smooth, smooth[0]])
    down, right = np.gradient(ndimage.gaussian_filter(distance, 1.5))
    normal = (right + 1j * down) / (np.hypot(down, right) + TINY)
    position = 2 + np.where(distance < 0, -1.5, 0.75) * (np.sqrt(np.abs(distance) + 4) - 2)
    return np.maximum(position, 0), normal.astype(np.complex64)


def ring_weights(position: np.ndarray) -> np.ndarray:
    """Give the (points, rings) matrix that averages a flattened map over overlapping rings."""
    weights = np.maximum(1 - np.abs(position.ravel() - np.arange(N_RINGS)[:, None]), 0).T
    return (weights / (weights.sum(axis=0) + TINY)).astype(np.float32)
