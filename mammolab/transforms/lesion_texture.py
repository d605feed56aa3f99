"""Maps of local texture round a mass, on a grid of half the window's size.

A direction is a complex number of length one. An orientation, which has no sense, is its square.
Nearly every map is a ratio, so that a faint spicule counts as much as a bright one.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ..preprocessing.filters import blur
from .lesion_filters import derivatives, halve, mirror, moduli, pixel_loops, spectrum_of
from .lesion_margin import GRID, OUTWARD, TINY

Maps = Iterator[tuple[Sequence[str], int, np.ndarray]]
"""The names of some maps, each of which starts with its family; their scale; and their stack."""

PAD = 8
# In cycles per pixel of the whole window. The grain stays well below the limit of 0.5, near which
# a picture says more about its scanner and its compression than about the tissue.
FREQUENCIES = (0.15, 0.085, 0.0475, 0.0275)
GRAIN = (0.24,)
N_DIRECTIONS = 8
DIRECTIONS = np.exp(1j * np.pi * np.arange(N_DIRECTIONS) / N_DIRECTIONS).astype(np.complex64)
SHARES = ("radial", "normal", "purity", "energy")
DERIVATIVE_MAPS = (
    "edge_fall",
    "ridge_radial_ridges",
    "ridge_radial_valleys",
    "ridge_normal_ridges",
    "ridge_normal_valleys",
    "ridge_coherence",
    "ridge_convergence",
    "spot_peaks",
    "spot_pits",
)


@pixel_loops
def along(real: float, imag: float, direction: complex) -> float:
    """Give the part of a complex number that lies along a direction."""
    return real * direction.real + imag * direction.imag


@pixel_loops
def _lines(parts: np.ndarray) -> np.ndarray:
    """Give the orientation of the line through each pixel (two layers), and its strength."""
    lines = np.empty((3, GRID, GRID), np.float32)
    for y in range(GRID):
        for x in range(GRID):
            mean, real, imag = parts[2, y, x], parts[3, y, x], parts[4, y, x]
            squared = real * real + imag * imag
            brightness = -mean / (np.sqrt(mean * mean + squared) + TINY)
            lines[0, y, x], lines[1, y, x] = real * brightness, imag * brightness
            lines[2, y, x] = np.sqrt(squared)
    return lines


@pixel_loops
def _derivative_maps(
    parts: np.ndarray, lines: np.ndarray, outward: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """Give the `DERIVATIVE_MAPS`, from `derivatives` and the smoothed `_lines`."""
    maps = np.empty((9, GRID, GRID), np.float32)
    slopes = 0.0
    for y in range(GRID):
        for x in range(GRID):
            right, down = parts[0, y, x], parts[1, y, x]
            mean, real, imag = parts[2, y, x], parts[3, y, x], parts[4, y, x]
            out, across = outward[y, x], normal[y, x]
            slope = np.sqrt(right * right + down * down) + TINY
            curvature = np.sqrt(mean * mean + real * real + imag * imag) + TINY
            slopes += slope
            maps[0, y, x] = -along(right, down, across)

            sideways = (mean - along(real, imag, out * out)) / curvature
            maps[1, y, x], maps[2, y, x] = min(sideways, 0.0) ** 2, max(sideways, 0.0) ** 2
            sideways = (mean - along(real, imag, across * across)) / curvature
            maps[3, y, x], maps[4, y, x] = min(sideways, 0.0) ** 2, max(sideways, 0.0) ** 2

            real, imag, strength = lines[0, y, x], lines[1, y, x], lines[2, y, x] + TINY
            maps[5, y, x] = np.sqrt(real * real + imag * imag) / strength
            maps[6, y, x] = along(real, imag, out * out) / strength

            spot = mean / max(curvature, slope)
            maps[7, y, x], maps[8, y, x] = min(spot, 0.0) ** 2, max(spot, 0.0) ** 2
    for y in range(GRID):
        for x in range(GRID):
            maps[0, y, x] /= slopes / GRID**2
    return maps


def derivative_maps(window: np.ndarray, fine: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure slopes, and the ridges and valleys that spicules make, at three scales.

    ``fine`` holds the window's `derivatives` at the finest scale.
    """
    small = halve(window)
    for scale, parts in enumerate([halve(fine), derivatives(small, 1), derivatives(small, 2)]):
        lines = blur(_lines(parts), 2)
        yield DERIVATIVE_MAPS, scale, _derivative_maps(parts, lines, OUTWARD, normal)


@cache
def _wavelets(frequencies: tuple[float, ...], size: int, spacing: int) -> np.ndarray:
    """Give the spectra of log-Gabor wavelets, of shape (scales, directions, size, size)."""
    axis = np.fft.fftfreq(size, spacing)
    frequency = axis + 1j * axis[:, None]
    length = np.abs(frequency) + TINY
    radial = np.exp(-(np.log(length / np.reshape(frequencies, (-1, 1, 1, 1))) ** 2) / 0.32)
    cosine = (frequency / length * DIRECTIONS[:, None, None].conj()).real
    bank = radial * np.maximum(cosine, 0) ** 10
    # The Nyquist frequency has no mirror image, so it would tell a window from its flip.
    bank[..., len(axis) // 2, :] = bank[..., len(axis) // 2] = 0
    # Far below rounding, and numbers near the smallest that a float holds are very slow.
    bank[bank < 1e-15] = 0
    return bank.astype(np.float32)


@pixel_loops
def _orientations(
    modulus: np.ndarray, directions: np.ndarray, outward: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """Give the first three `SHARES`, and the sum over directions, inside the padding."""
    maps = np.empty((4, GRID, GRID), np.float32)
    pad = max(0, (modulus.shape[1] - GRID) // 2)
    for y in range(GRID):
        for x in range(GRID):
            total = squares = real = imag = np.float32(0)
            for d in range(N_DIRECTIONS):
                value = modulus[d, y + pad, x + pad] + np.float32(TINY)
                orientation = directions[d] * directions[d]
                total += value
                squares += value * value
                real += value * orientation.real
                imag += value * orientation.imag
            maps[0, y, x] = -along(real, imag, outward[y, x] * outward[y, x]) / total
            maps[1, y, x] = -along(real, imag, normal[y, x] * normal[y, x]) / total
            maps[2, y, x] = squares / (total * total)
            maps[3, y, x] = total
    return maps


def _shares(modulus: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measure how one scale's energy is shared among orientations, and over the window.

    The second result is that energy.
    """
    maps = _orientations(modulus, DIRECTIONS, OUTWARD, normal)
    total = maps[3].copy()
    np.log(total * (total.size / total.sum()), out=maps[3])
    return maps, total


def _enlarge(maps: np.ndarray, pad: int) -> np.ndarray:
    """Bring maps from a padded grid of a quarter of the window's size to the usual one."""
    return maps[:, pad:-pad, pad:-pad].repeat(2, axis=2).repeat(2, axis=1)


def wavelet_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure how energy is shared among scales and orientations, and how it is broken up."""
    spectrum = spectrum_of(mirror(halve(window), PAD))
    totals: list[np.ndarray] = []
    envelopes = []
    for scale, bank in enumerate(_wavelets(FREQUENCIES, len(spectrum), 2)):
        modulus = moduli(spectrum, bank)
        maps, total = _shares(modulus, normal)
        yield [f"wavelet_{share}" for share in SHARES], scale, maps
        if scale:
            yield ["wavelet_coarseness"], scale, np.log(total / totals[-1])
        totals.append(total)
        envelopes.append(halve(modulus)[::2])

    # A second, coarser wavelet at a right angle to the first sees a line start and stop.
    crossed = _wavelets(FREQUENCIES, len(spectrum) // 2, 4).take([4, 6, 0, 2], axis=1)
    for scale, envelope in enumerate(envelopes[:-1]):
        second = moduli(spectrum_of(envelope), crossed[scale + 1 :]).sum(axis=1)
        names = [f"scattering_breaks{coarser}" for coarser in range(scale + 1, len(FREQUENCIES))]
        yield names, scale, _enlarge(second, PAD // 2) / blur(totals[scale], 3)


def grain_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure detail too fine for the half-size grid: which way it runs, and how patchy it is.

    Its strength is never compared with that of coarser detail, which would measure the sharpness
    of the scanner.
    """
    spectrum = spectrum_of(mirror(window, PAD))
    modulus = halve(moduli(spectrum, _wavelets(GRAIN, len(spectrum), 1)[0]))
    yield [f"grain_{share}" for share in SHARES], 0, _shares(modulus, normal)[0]

    strength = np.log(modulus.sum(axis=0) + N_DIRECTIONS * TINY)
    names = [f"grain_patches{scale}" for scale in range(len(FREQUENCIES))]
    bank = _wavelets(FREQUENCIES, len(strength), 2)[0]
    inner = slice(PAD // 2, -PAD // 2)
    yield names[:1], 0, moduli(spectrum_of(strength), bank).sum(axis=0)[inner, inner]
    # All but the finest patches fit on a coarser grid, which is quicker.
    banks = _wavelets(FREQUENCIES, len(strength) // 2, 4)[1:]
    yield names[1:], 0, _enlarge(moduli(spectrum_of(halve(strength)), banks).sum(axis=1), PAD // 4)
