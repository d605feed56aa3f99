"""Maps of local texture round a mass, on a grid of half the window's size.

A direction is a complex number of length one. An orientation, which has no sense, is its square.
Nearly every map is a ratio, so that a faint spicule counts as much as a bright one.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import fft, ndimage

from .lesion_margin import OUTWARD, TINY

Maps = Iterator[tuple[str, str, int, np.ndarray]]
"""Family, measure, scale and map."""

PAD = 8
# In cycles per pixel of the whole window. The grain stays well below the limit of 0.5, near which
# a picture says more about its scanner and its compression than about the tissue.
FREQUENCIES = (0.15, 0.085, 0.0475, 0.0275)
GRAIN = (0.24,)
DIRECTIONS = np.exp(1j * np.pi * np.arange(8) / 8).astype(np.complex64)[:, None, None]


@cache
def _gaussian(size: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, truncate=3)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a square image with a Gaussian. At these sizes a matrix is quicker than a filter."""
    matrix = _gaussian(len(image), sigma)
    return matrix @ image @ matrix.T


def blur_rows(image: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth an image along its rows only."""
    return image @ _gaussian(image.shape[1], sigma).T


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
def _wavelets(frequencies: tuple[float, ...], size: int, spacing: int) -> np.ndarray:
    """Give the spectra of log-Gabor wavelets, of shape (scales, directions, size, size)."""
    axis = fft.fftfreq(size, spacing)
    frequency = axis + 1j * axis[:, None]
    length = np.abs(frequency) + TINY
    radial = np.exp(-(np.log(length / np.reshape(frequencies, (-1, 1, 1, 1))) ** 2) / 0.32)
    bank = radial * np.maximum((frequency / length * DIRECTIONS.conj()).real, 0) ** 10
    # The Nyquist frequency has no mirror image, so it would tell a window from its flip.
    bank[..., len(axis) // 2, :] = bank[..., len(axis) // 2] = 0
    return bank.astype(np.float32)


def _shares(modulus: np.ndarray, normal: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Measure how one scale's energy is shared among orientations, and over the window."""
    total = modulus.sum(axis=0)
    shares = modulus / total
    orientation = np.tensordot(DIRECTIONS.ravel() ** 2, shares, 1)
    yield "radial", -(orientation * OUTWARD.conj() ** 2).real
    yield "normal", -(orientation * normal.conj() ** 2).real
    yield "purity", (shares**2).sum(axis=0)
    yield "energy", np.log(total / total.mean())


def wavelet_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure how energy is shared among scales and orientations, and how it is broken up."""
    spectrum = fft.fft2(np.pad(halve(window), PAD, "symmetric"))
    padded = np.abs(
        fft.ifft2(spectrum * _wavelets(FREQUENCIES, len(spectrum), 2), overwrite_x=True)
    )
    moduli = padded[..., PAD:-PAD, PAD:-PAD] + TINY
    totals = moduli.sum(axis=1)
    for scale, (modulus, total) in enumerate(zip(moduli, totals)):
        for measure, image in _shares(modulus, normal):
            yield "wavelet", measure, scale, image
        if scale:
            yield "wavelet", "coarseness", scale, np.log(total / totals[scale - 1])

    # A second, coarser wavelet at a right angle to the first sees a line start and stop.
    crossed = _wavelets(FREQUENCIES, len(spectrum) // 2, 4)[:, [4, 6, 0, 2]]
    for scale, spectra in enumerate(fft.fft2(halve(padded[:-1, ::2]))):
        level = blur(totals[scale], 3)
        for coarser in range(scale + 1, len(FREQUENCIES)):
            second = np.abs(fft.ifft2(spectra * crossed[coarser])).sum(axis=0)
            second = second.repeat(2, axis=0).repeat(2, axis=1)[PAD:-PAD, PAD:-PAD]
            yield "scattering", f"breaks{coarser}", scale, second / level


def grain_maps(window: np.ndarray, normal: np.ndarray) -> Maps:
    """Measure detail too fine for the half-size grid: which way it runs, and how patchy it is.

    Its strength is never compared with that of coarser detail, which would measure the sharpness
    of the scanner.
    """
    inner = slice(PAD // 2, -PAD // 2)
    spectrum = fft.fft2(np.pad(window, PAD, "symmetric"))
    bank = _wavelets(GRAIN, len(spectrum), 1)[0]
    padded = halve(np.abs(fft.ifft2(spectrum * bank, overwrite_x=True))) + TINY
    for measure, image in _shares(padded[:, inner, inner], normal):
        yield "grain", measure, 0, image

    strength = np.log(padded.sum(axis=0))
    whole, halved = fft.fft2(strength), fft.fft2(halve(strength))
    for scale in range(len(FREQUENCIES)):
        # All but the finest patches fit on a coarser grid, which is quicker.
        spectrum, step = (halved, 2) if scale else (whole, 1)
        bank = _wavelets(FREQUENCIES, len(spectrum), 2 * step)[scale]
        patches = np.abs(fft.ifft2(spectrum * bank, overwrite_x=True)).sum(axis=0)
        patches = patches.repeat(step, axis=0).repeat(step, axis=1)
        yield "grain", f"patches{scale}", 0, patches[inner, inner]
