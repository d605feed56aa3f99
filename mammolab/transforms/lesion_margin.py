"""Find the margin of the mass in the middle of a window, and lay rings along it."""

import numpy as np
from scipy import ndimage

from ..preprocessing.filters import as_stack, blur
from .lesion_filters import gradient, pixel_loops

SIZE = 128
GRID = SIZE // 2
N_ANGLES = 96
N_RINGS = 6
TINY = 1e-6
ANGLES = np.linspace(0, 2 * np.pi, N_ANGLES, endpoint=False)
RADII = np.arange(2.0, 62.0)
MARGIN_RADII = slice(6, 46)
N_RADII = len(RADII[MARGIN_RADII])

# Rings, and the maps that they average, lie on a grid of half the window's size.
_ROWS, _COLUMNS = 2 * np.indices((GRID, GRID)) - (SIZE / 2 - 1)
_BEARING = np.arctan2(_ROWS, _COLUMNS) / ANGLES[1] % N_ANGLES  # In steps of `ANGLES`.
_RADIUS = np.hypot(_ROWS, _COLUMNS)
OUTWARD = ((_COLUMNS + 1j * _ROWS) / _RADIUS).astype(np.complex64)


_POLAR = (np.exp(1j * ANGLES)[:, None] * RADII) + (SIZE - 1) / 2 * (1 + 1j)
_CORNERS = (_POLAR.imag.astype(int) * SIZE + _POLAR.real.astype(int)).astype(np.uint32)
_FRACTIONS = np.array([_POLAR.imag % 1, _POLAR.real % 1], np.float32)
_MARGIN_RADIUS = np.tile(RADII[MARGIN_RADII].astype(np.float32), (N_ANGLES, 1))
_SMOOTHING = ndimage.gaussian_filter1d(np.eye(len(ANGLES)), 1.5, mode="wrap")


@pixel_loops
def _interpolate(pixels: np.ndarray, corners: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Read flattened windows bilinearly, at fractions of a pixel below and right of corners."""
    values = np.empty((len(pixels), *corners.shape), np.float32)
    for n in range(len(pixels)):
        for angle in range(corners.shape[0]):
            for r in range(corners.shape[1]):
                at, down, right = corners[angle, r], fractions[0, angle, r], fractions[1, angle, r]
                top, bottom = pixels[n, at], pixels[n, at + SIZE]
                top += right * (pixels[n, at + 1] - top)
                bottom += right * (pixels[n, at + SIZE + 1] - bottom)
                values[n, angle, r] = top + down * (bottom - top)
    return values


def to_polar(images: np.ndarray) -> np.ndarray:
    """Unroll windows: one row for each of `ANGLES`, one column for each of `RADII`."""
    values = _interpolate(as_stack(images).reshape(-1, SIZE**2), _CORNERS, _FRACTIONS)
    return values.reshape(images.shape[:-2] + _CORNERS.shape)


@pixel_loops
def _log_weights(evidence: np.ndarray, stiffnesses: np.ndarray) -> np.ndarray:
    """Weigh each polar point by how far the best path through it falls short of the best of all."""
    n_paths, n_angles = len(stiffnesses), len(evidence)
    # The picture chooses where to start, so a flip or a turn gives the same path.
    start, strongest, energy = 0, 0.0, 0.0
    for angle in range(n_angles):
        strength = 0.0
        for r in range(N_RADII):
            strength += np.float64(evidence[angle, r]) ** 2
        if strength > strongest:
            start, strongest = angle, strength
        energy += strength
    gain = 1 / (np.sqrt(energy / evidence.size) + TINY)

    # The best totals after each step each way round. No path can take the three places at each end.
    best = np.empty((2 * n_angles + 1, 2, N_RADII + 6))
    log_weights = np.empty((n_paths, n_angles, N_RADII), np.float32)
    for step in range(len(best)):
        for way in range(2):
            for r in range(N_RADII + 6):
                best[step, way, r] = 0 if 3 <= r < N_RADII + 3 else -1e30
    for path in range(n_paths):
        cost = stiffnesses[path]
        # The first lap is a run-up, so that the path has no loose ends in the second.
        for step in range(2 * n_angles):
            for way in range(2):
                angle = (start + (step if way else -step)) % n_angles
                before = best[step, way]
                for r in range(N_RADII):
                    best[step + 1, way, r + 3] = gain * evidence[angle, r] + max(
                        before[r + 3],
                        max(before[r + 2], before[r + 4]) - cost,
                        max(before[r + 1], before[r + 5]) - 4 * cost,
                        max(before[r], before[r + 6]) - 9 * cost,
                    )
        for step in range(n_angles):
            angle, top = (start + step) % n_angles, -1e30
            totals, back = best[n_angles + step + 1, 1], best[n_angles + -step % n_angles + 1, 0]
            for r in range(N_RADII):
                totals[r + 3] += back[r + 3] - gain * evidence[angle, r]
                top = max(top, totals[r + 3])
            for r in range(N_RADII):
                log_weights[path, angle, r] = 2 * max(totals[r + 3] - top, -20.0)
    return log_weights


@pixel_loops
def _weighted_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means = np.empty((len(weights), N_ANGLES))
    for path in range(len(weights)):
        for angle in range(N_ANGLES):
            total = weight = 0.0
            for r in range(N_RADII):
                total += np.float64(weights[path, angle, r]) * values[angle, r]
                weight += weights[path, angle, r]
            means[path, angle] = total / weight
    return means


def trace(evidence: np.ndarray, stiffnesses: tuple[float, ...], values: np.ndarray) -> np.ndarray:
    """Find the paths round the centre that gather most evidence, by dynamic programming.

    Parameters
    ----------
    evidence : ndarray of shape (angles, margin radii)
        How much each polar point looks like a margin.
    stiffnesses : tuple of float
        For each path, the cost of moving by one radius from one angle to the next.
    values : ndarray of shape (angles, margin radii)
        What to read along the paths.

    Returns
    -------
    ndarray of shape (paths, angles)
        The values on each path. Paths that nearly tie are averaged, so that a little noise cannot
        make the result jump.
    """
    weights = _log_weights(as_stack(evidence)[0], np.array(stiffnesses))
    return _weighted_means(as_stack(values)[0], np.exp(weights, out=weights))


def find_margins(window: np.ndarray) -> np.ndarray:
    """Trace the margin twice: smoothly, then loosely, into lobes that the first cuts across.

    Each is a radius, in pixels, at each of `ANGLES` of a standardised window.
    """
    fall = -gradient(to_polar(blur(window, 1.5, truncate=4)))[0, :, MARGIN_RADII]
    # The root keeps one bright vessel or skin line from outweighing a faint, complete margin.
    return trace(fall / np.sqrt(np.abs(fall) + TINY), (0.15, 0.03), _MARGIN_RADIUS)


@pixel_loops
def _place(margins: np.ndarray, radius: np.ndarray, bearing: np.ndarray) -> np.ndarray:
    places = np.empty((2, len(margins), GRID, GRID), np.float32)
    for n in range(len(margins)):
        for y in range(GRID):
            for x in range(GRID):
                angle = int(bearing[y, x])
                before, after = margins[n, angle], margins[n, (angle + 1) % N_ANGLES]
                distance = radius[y, x] - before - (bearing[y, x] - angle) * (after - before)
                steps = (-1.5 if distance < 0 else 0.75) * (np.sqrt(abs(distance) + 4) - 2)
                places[0, n, y, x], places[1, n, y, x] = distance, max(2 + steps, 0.0)
    return places


@pixel_loops
def _directions(slopes: np.ndarray) -> np.ndarray:
    directions = np.empty((GRID, GRID), np.complex64)
    for y in range(GRID):
        for x in range(GRID):
            right, down = slopes[0, y, x], slopes[1, y, x]
            length = np.sqrt(right * right + down * down) + TINY
            directions[y, x] = complex(right / length, down / length)
    return directions


def margin_frame(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Place each point of the half-size grid relative to some tracings of the margin.

    Returns
    -------
    positions : ndarray of shape (margins, rows, columns)
        The ring number as a real value: 0 in the core, 2 on the margin, 5 in the surroundings.
        Rings are narrowest at the margin, where the picture changes fastest. Those inside
        are closer together than those outside, so that a small mass still has a core.
    normal : complex ndarray of shape (rows, columns)
        The unit vector that points across the first margin, outwards.
    """
    distances, positions = _place(margins @ _SMOOTHING, _RADIUS, _BEARING)
    return positions, _directions(gradient(blur(distances[0], 1.5, truncate=4)))


@pixel_loops
def ring_weights(positions: np.ndarray) -> np.ndarray:
    """Give the weights that average a map over each ring, blending the rings of several margins."""
    weights = np.empty((N_RINGS, GRID, GRID), np.float32)
    for ring in range(N_RINGS):
        for n in range(len(positions)):
            area = TINY
            for y in range(GRID):
                for x in range(GRID):
                    area += max(1.0 - abs(positions[n, y, x] - ring), 0.0)
            for y in range(GRID):
                for x in range(GRID):
                    share = max(1.0 - abs(positions[n, y, x] - ring), 0.0) / (area * len(positions))
                    weights[ring, y, x] = weights[ring, y, x] + share if n else share
    return weights
