"""Draw synthetic films that look like mediolateral oblique (MLO) mammograms.

Anatomy is laid out in film heights, with the chest wall on the left: ``across`` runs from the
chest wall towards the nipple, and ``down`` from the top of the film.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

SIDES = ("left", "right")
LABELS = ("benign", "malignant")
KINDS = ("mass", "calcification")
PADDING = 0.125  # width of the black band at either side, in film heights
SMALLEST_SIZE = 64


class Lesion(NamedTuple):
    """A benign or malignant mass or calcification, in pixels from the film's top left corner."""

    label: str
    kind: str
    x: float
    y: float
    radius: float


class PhantomFilm(NamedTuple):
    """An image (0 to 1, in 8-bit steps) and its true masks. ``breast`` includes the muscle."""

    image: Floats
    breast: Mask
    pectoral: Mask
    lesion: Mask


class _Anatomy:
    """The shape and density of one breast, which are close to those of the patient's other one."""

    def __init__(self, seed: Sequence[int], side: str) -> None:
        shared = np.random.default_rng([*seed, 0]).random(7)
        own = _generator(seed, side, "anatomy").random(7)
        traits = (0.85 * shared + 0.15 * own).tolist()
        self.reach = 0.46 + 0.16 * traits[0]
        self.half_height = 0.33 + 0.06 * traits[1]
        self.nipple_level = 0.53 + 0.06 * traits[2]
        self.muscle_width = 0.15 + 0.11 * traits[3]
        self.muscle_length = 0.36 + 0.20 * traits[4]
        self.muscle_bulge = -0.10 + 0.40 * traits[5]
        self.density = traits[6]

    def under_skin(self, across: Floats, down: Floats) -> Floats:
        """Give the rough distance to the skin line, negative outside the breast."""
        forward = (across / self.reach - 0.2) / 0.8
        upward = (self.nipple_level - down) / self.half_height
        mound = self.half_height * (1 - np.sqrt(forward**2 + upward**2))
        armpit = self.muscle_width + 0.07 + 0.25 * down - 4 * np.maximum(down - 0.5, 0) ** 2
        armpit = armpit - across
        smooth_union = (mound + armpit + np.sqrt((mound - armpit) ** 2 + 0.015)) / 2
        return smooth_union - 0.02

    def inside_muscle(self, across: Floats, down: Floats) -> Floats:
        """Give the distance along a row to the muscle's edge, negative outside the muscle."""
        along = down / self.muscle_length
        edge = self.muscle_width * (1 - along) * (1 + self.muscle_bulge * np.minimum(along, 1))
        return edge - across


def place_lesion(
    seed: Sequence[int], label: str, kind: str, *, side: str, size: int = 512
) -> Lesion:
    """Choose a place well inside a film's breast and outside its muscle, without drawing it.

    Parameters
    ----------
    seed, side, size
        The film, as for `draw_film`.
    label : {"benign", "malignant"}
        Has no effect on the place or the radius.
    kind : {"mass", "calcification"}

    Returns
    -------
    Lesion
        In whole pixels. The radius is 14 to 34 at size 512.
    """
    _check_film(side, size)
    _check_lesion(label, kind)
    anatomy = _Anatomy(seed, side)
    rng = _generator(seed, side, "place")
    radius = rng.uniform(14, 34) / 512
    across, down = rng.random((2, 1000), dtype=np.float32)
    clearance = np.minimum(
        anatomy.under_skin(across, down) - 0.17,
        -anatomy.inside_muscle(across, down) - radius - 0.05,
    )
    first = np.argmax((clearance > 0) & (across > 0.13))
    column = round(PADDING * size) + round(float(across[first]) * size)
    x = column if side == "left" else size - 1 - column
    return Lesion(label, kind, x, round(float(down[first]) * size), round(radius * size))


def draw_film(
    seed: Sequence[int], lesion: Lesion | None, *, side: str, signal: float, size: int = 512
) -> PhantomFilm:
    """Draw one phantom film. The same arguments always give the same pixels.

    Parameters
    ----------
    seed : sequence of int
        The data set's seed and the patient's number.
    lesion : Lesion or None
        Usually from `place_lesion`. None gives a normal film.
    side : {"left", "right"}
        Which of the patient's films, and the side on which its chest wall lies.
    signal : float
        From 0, where a lesion's label has no effect on the pixels, to 1, where it is obvious.
    size : int
        Height and width in pixels.

    Returns
    -------
    PhantomFilm
    """
    _check_film(side, size)
    if not 0 <= signal <= 1:
        raise ValueError(f"signal must lie between 0 and 1, not {signal}.")
    image = np.zeros((size, size), np.float32)
    breast, pectoral, lesion_mask = (np.zeros((size, size), bool) for _ in range(3))
    padding = round(PADDING * size)
    exposed = np.s_[:, padding : size - padding]
    step = 1 if side == "left" else -1
    for whole, part in zip((image, breast, pectoral), _draw_breast(seed, side, size), strict=True):
        whole[exposed] = part[:, ::step]
    if lesion is not None:
        _add_lesion(image, lesion_mask, lesion, signal, _generator(seed, side, "lesion"))
    image[exposed] = np.rint(255 * image[exposed].clip(0, 1)) / 255
    return PhantomFilm(image, breast, pectoral, lesion_mask)


def _draw_breast(seed: Sequence[int], side: str, size: int) -> tuple[Floats, Mask, Mask]:
    """Draw the film between its padding bands: image, breast mask and muscle mask."""
    anatomy = _Anatomy(seed, side)
    rng = _generator(seed, side, "tissue")
    width = size - 2 * round(PADDING * size)
    down = np.linspace(0, 1, size, endpoint=False, dtype=np.float32)[:, None]
    across = down.T[:, :width]
    depth, muscle = anatomy.under_skin(across, down), anatomy.inside_muscle(across, down)
    breast = depth > 0

    gland = ((depth - 0.02) / 0.14).clip(0, 1) * (-muscle / 0.12).clip(0, 1)
    tissue = 0.42 + (0.05 + 0.14 * anatomy.density) * gland
    tissue += (0.02 + (0.012 + 0.012 * anatomy.density) * gland) * _texture(rng, size, width)
    tissue += (muscle / 0.012 + 0.5).clip(0, 1) * (rng.uniform(0.11, 0.2) + 0.6 * muscle)
    # The breast thins towards the skin, which is why a real skin line is so faint.
    thinning = 1 - (depth / 0.09).clip(0, 1)
    image = 0.012 + breast * tissue * (1 - 0.93 * thinning**2)
    image += 0.016 * (rng.random(image.shape, dtype=np.float32) - 0.5)

    top, left = (round(size * rng.uniform(*span)) for span in ((0.02, 0.06), (0.56, 0.60)))
    cell = max(size // 100, 1)
    lettering = np.zeros((7, 13))
    lettering[1:-1, 1:-1] = (rng.random((5, 11)) < 0.65) & (np.arange(11) % 4 < 3)
    plate = np.kron(0.35 + 0.55 * lettering, np.ones((cell, cell)))[:, : width - left]
    image[top : top + plate.shape[0], left : left + plate.shape[1]] = plate
    return image, breast, breast & (muscle > 0)


def _texture(rng: np.random.Generator, height: int, width: int) -> Floats:
    """Draw noise of unit variance whose power falls as frequency cubed, as in breast tissue."""
    amplitude = _amplitude_spectrum(height, width)
    coefficients = rng.random((*amplitude.shape, 2), dtype=np.float32) - 0.5
    noise = fft.irfft2(amplitude * coefficients.view(np.complex64)[..., 0], s=(height, width))
    return noise / noise.std()


@lru_cache(maxsize=4)
def _amplitude_spectrum(height: int, width: int) -> Floats:
    cycles_per_film = height * np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width))
    return ((cycles_per_film**2 + 10**2) ** -0.75).astype(np.float32)


def _add_lesion(
    image: Floats, mask: Mask, lesion: Lesion, signal: float, rng: np.random.Generator
) -> None:
    """Paint a lesion into ``image`` and ``mask``."""
    _check_lesion(lesion.label, lesion.kind)
    size = len(image)
    if not (0 <= lesion.x < size and 0 <= lesion.y < size and lesion.radius > 0):
        raise ValueError(f"{lesion} needs a positive radius and a centre on the {size} px film.")
    # The label acts through this shift alone, so at signal 0 it cannot reach the pixels.
    shift = (1 if lesion.label == "malignant" else -1) * (0.6 * signal + 2.9 * signal**2)
    malignancy = float(special.expit(rng.normal() + shift))

    reach = 2.2 * lesion.radius
    rows, columns = (
        slice(max(int(centre - reach), 0), min(int(centre + reach) + 1, size))
        for centre in (lesion.y, lesion.x)
    )
    y, x = np.ogrid[rows, columns]
    offset = np.asarray((x - lesion.x + 1j * (y - lesion.y)) / lesion.radius, np.complex128)
    draw = _draw_mass if lesion.kind == "mass" else _draw_calcifications
    brightness, mask[rows, columns] = draw(offset, malignancy, rng)
    image[rows, columns] += brightness


def _draw_mass(
    offset: NDArray[np.complex128], malignancy: float, rng: np.random.Generator
) -> tuple[Floats, Mask]:
    """Draw a mass that grows denser, more irregular and more spiculated with malignancy.

    ``offset`` is each pixel's place relative to the centre, as x + iy in lesion radii.
    """
    angles = np.linspace(-np.pi, np.pi, 360)
    lobes = np.arange(2, 8)[:, None]
    heights = np.where(lobes == 2, 0.08, 0.01 + 0.1 * malignancy) * rng.random(lobes.shape)
    outline = 1 + (heights * np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape))).sum(0)
    directions = rng.uniform(-np.pi, np.pi, (16, 1))
    lengths = rng.uniform(0.4, 1, (16, 1))
    spicules = (lengths * np.exp((np.cos(angles - directions) - 1) / 0.05**2)).max(0)

    angle = np.angle(offset)
    distance = np.abs(offset) / np.interp(angle, angles, outline)
    body = special.expit((1 - distance) / (0.04 + 0.05 * malignancy))
    body *= 1 - 0.25 * np.minimum(distance, 1) ** 2
    rays = (np.interp(angle, angles, spicules) - np.abs(distance - 0.95)).clip(0)
    density = (0.11 + 0.2 * malignancy) * rng.uniform(0.85, 1.15)
    return density * (body + 0.6 * malignancy * rays), distance < 1


def _draw_calcifications(
    offset: NDArray[np.complex128], malignancy: float, rng: np.random.Generator
) -> tuple[Floats, Mask]:
    """Draw a few coarse specks or, with malignancy, many fine ones in denser tissue."""
    count = round(4 + 36 * malignancy)
    places = 0.9 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    widths = (0.11 - 0.07 * malignancy) * rng.uniform(0.7, 1.3, count)
    specks = np.zeros(offset.shape)
    for place, width in zip(places, widths, strict=True):
        specks = np.maximum(specks, 1 - (np.abs(offset - place) / (1.3 * width)) ** 2)
    haze = (0.04 + 0.2 * malignancy) * special.expit((1 - np.abs(offset)) / 0.15)
    return 0.22 * specks + haze, np.abs(offset) < 1


def _generator(seed: Sequence[int], side: str, purpose: str) -> np.random.Generator:
    """Give each purpose its own random numbers, so that a lesion leaves the tissue unchanged."""
    stream = ("anatomy", "tissue", "place", "lesion").index(purpose)
    return np.random.default_rng([*seed, 1 + SIDES.index(side), stream])


def _check_film(side: str, size: int) -> None:
    if side not in SIDES:
        raise ValueError(f"side must be one of {SIDES}, not {side!r}.")
    if size < SMALLEST_SIZE:
        raise ValueError(f"size must be at least {SMALLEST_SIZE} pixels, not {size}.")


def _check_lesion(label: str, kind: str) -> None:
    if label not in LABELS or kind not in KINDS:
        raise ValueError(f"A lesion is one of {LABELS} and of {KINDS}, not {label!r}, {kind!r}.")
