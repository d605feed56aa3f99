"""Maps of local texture round a mass, on a grid of half the window's size.

A direction is a complex number of length one. An orientation, which has no sense, is its square.
Nearly every map is a ratio, so that a faint spicule counts as much as a bright one.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import fft, ndimage

from .lesion_margin import OUTWARD, SIZE, TINY

Maps = Iterator[tuple[str, str, int, np.ndarray]]
"""Family, measure, scale and map."""

PAD = 8
FREQUENCIES = (0.3, 0.17, 0.095, 0.055)
DIRECTIONS = np.exp(1j * np.pi * np.arange(8) / 8).astype(np.complex64)[:, None, None]


@cache
def _gaussian(size: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, truncate=3)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a square image with a Gaussian. At these sizes a matrix is quicker than a filter."""
    matrix = _gaussian(len(image), sigma)
    return matrix @ image @ matrix.T


def halve(image: np.ndarray) -> np.ndarray:
    """Average blocks of two by two pixels."""
    rows = image[..., ::2, :] + image[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def derivatives(image: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the gradient, the mean curvature and the oriented curvature of the blurred image.

    The second derivative in a direction ``d`` is ``mean + (oriented * d.conj() ** 2).real``.
    """
    y, x = np.gradient(blur(image, sigma))
    yy, xy = np.gradient(y)
    xx = np.gradient(x, axis=1)
    return x + 1j * y, (xx + yy) / 2, (xx - yy) / 2 + 1j * xy


def derivative_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure slopes, and the ridges and valleys that spicules make, at three scales."""
    small = halve(window)
    fine = [halve(part) for part in derivatives(window, 1)]
    for scale, (gradient, mean, oriented) in enumerate(
        [fine, derivatives(small, 1), derivatives(small, 2)]
    ):
        slope = np.abs(gradient) + TINY
        curvature = np.abs(mean + 1j * np.abs(oriented)) + TINY
        yield "edge", "fall", scale, -(gradient * normal.conj()).real / slope.mean()

        for name, direction in ("radial", OUTWARD), ("normal", normal):
            sideways = (mean - (oriented * direction.conj() ** 2).real) / curvature
            yield "ridge", f"{name}_ridges", scale, np.minimum(sideways, 0) ** 2
            yield "ridge", f"{name}_valleys", scale, np.maximum(sideways, 0) ** 2
        lines = blur(-oriented * (mean / curvature), 2) / (blur(np.abs(oriented), 2) + TINY)
        yield "ridge", "coherence", scale, np.abs(lines)
        yield "ridge", "convergence", scale, (lines * OUTWARD.conj() ** 2).real

        spots = mean / curvature * np.clip(curvature / slope, 0, 1)
        yield "spot", "peaks", scale, np.minimum(spots, 0) ** 2
        yield "spot", "pits", scale, np.maximum(spots, 0) ** 2


@cache
def _wavelets(spacing: int) -> np.ndarray:
    """Give the spectra of log-Gabor wavelets, of shape (scales, directions, size, size)."""
    axis = fft.fftfreq((SIZE // 2 + 2 * PAD) // spacing, spacing)
    frequency = axis + 1j * axis[:, None]
    length = np.abs(frequency) + TINY
    radial = np.exp(-(np.log(length / np.reshape(FREQUENCIES, (-1, 1, 1, 1))) ** 2) / 0.32)
    bank = radial * np.maximum((frequency / length * DIRECTIONS.conj()).real, 0) ** 10
    # The Nyquist frequency has no mirror image, so it would tell a window from its flip.
    bank[..., len(axis) // 2, :] = bank[..., len(axis) // 2] = 0
    return bank.astype(np.float32)


def wavelet_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure how energy is shared among scales and orientations, and how it is broken up."""
    spectrum = fft.fft2(np.pad(halve(window), PAD, "symmetric"))
    padded = np.abs(fft.ifft2(spectrum * _wavelets(1), overwrite_x=True))
    moduli = padded[..., PAD:-PAD, PAD:-PAD] + TINY
    totals = moduli.sum(axis=1)
    for scale, (modulus, total) in enumerate(zip(moduli, totals)):
        shares = modulus / total
        orientation = np.tensordot(DIRECTIONS.ravel() ** 2, shares, 1)
        yield "wavelet", "radial", scale, -(orientation * OUTWARD.conj() ** 2).real
        yield "wavelet", "normal", scale, -(orientation * normal.conj() ** 2).real
        yield "wavelet", "purity", scale, (shares**2).sum(axis=0)
        yield "wavelet", "energy", scale, np.log(total / total.mean())
        if scale:
            yield "wavelet", "coarseness", scale, np.log(total / totals[scale - 1])

    # A second, coarser wavelet at a right angle to the first sees a line start and stop.
    crossed = _wavelets(2)[:, [4, 6, 0, 2]]
    for scale, spectra in enumerate(fft.fft2(halve(padded[:-1, ::2]))):
        level = blur(totals[scale], 3)
        for coarser in range(scale + 1, len(FREQUENCIES)):
            second = np.abs(fft.ifft2(spectra * crossed[coarser])).sum(axis=0)
            second = second.repeat(2, axis=0).repeat(2, axis=1)[PAD:-PAD, PAD:-PAD]
            yield "scattering", f"breaks{coarser}", scale, second / level
