"""Square windows cut from a film. Taught in notebook 01."""

import numpy as np
from PIL import Image

HALF = 0.5 + 1e-6  # On a straight edge a pixel can be exactly half, and rounding must not decide.


def resize(image: np.ndarray, height: int, width: int, sharp: bool = False) -> np.ndarray:
    """Resize without aliasing. ``sharp`` keeps fine texture, but is slower and may overshoot."""
    if image.shape == (height, width):
        return np.array(image, np.float32, order="C")
    picture = Image.fromarray(np.ascontiguousarray(image, np.float32))
    method, gap = (Image.Resampling.BICUBIC, 4) if sharp else (Image.Resampling.BILINEAR, 1)
    return np.array(picture.resize((width, height), method, reducing_gap=gap))


def enlarge_mask(smooth: np.ndarray, height: int, width: int) -> np.ndarray:
    """Where a blurred mask is above a half, once it is resized."""
    # Only the columns that hold any of it are enlarged downwards, which is most of the work.
    wide = resize(smooth, len(smooth), width)
    mask = np.zeros((height, width), bool)
    if (used := np.flatnonzero(wide.max(axis=0) > HALF)).size:
        columns = slice(used[0], used[-1] + 1)
        mask[:, columns] = resize(wide[:, columns], height, used[-1] + 1 - used[0]) > HALF
    return mask


def as_window(image: np.ndarray, size: int) -> np.ndarray:
    """An image from 0 to 1, resized to ``size`` x ``size``."""
    return resize(image, size, size, sharp=True).clip(0, 1)


def _mirrored(centre: float, side: int, lines: np.ndarray) -> np.ndarray:
    """The window's pixel numbers along the first axis, folded back where they leave the film."""
    # Padding may hold a few bright specks, and the line next to it is half dark.
    lit = np.flatnonzero((lines >= 0.02 * lines.max()).mean(axis=1) > 0.05)
    first, last = 0, len(lines) - 1
    if len(lit) > 2 and lit[0] <= centre <= lit[-1]:
        first, last = lit[0] + (lit[0] > first), lit[-1] - (lit[-1] < last)
    length = last + 1 - first
    folded = (round(centre) - side // 2 - first + np.arange(side)) % (2 * length)
    return first + np.minimum(folded, 2 * length - 1 - folded)


def cut_window(
    film: np.ndarray, x: float, y: float, side: int, size: int | None = None
) -> np.ndarray:
    """The square of ``side`` pixels centred on column ``x`` and row ``y``, resized to ``size``.

    Past the film's edge, or the black padding round it, the tissue is mirrored: a black edge would
    outweigh all texture.

    >>> cut_window(np.array([[1, 2, 3, 4]] * 4), x=0, y=2, side=4)[0].tolist()
    [2, 1, 1, 2]
    """
    height, width = film.shape
    if not (0 <= x <= width and 0 <= y <= height):
        raise ValueError(f"the centre ({x:g}, {y:g}) is outside the {width} x {height} image")
    if side > 2 * max(height, width):
        raise ValueError(f"a window of {side} px is too large for the {width} x {height} image")
    rows = _mirrored(y, side, film[:, :: 1 + width // 256])
    window = film[np.ix_(rows, _mirrored(x, side, film[:: 1 + height // 256].T))]
    return window if size is None else as_window(window, size)


def mask_circle(mask: np.ndarray, film_shape: tuple[int, ...]) -> tuple[float, float, float]:
    """The centre (x, y) of a mask's box and half its longer side, in the pixels of its film."""
    if not mask.any():
        raise ValueError("the mask is empty")
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    down, across = np.divide(film_shape, mask.shape)
    # Rescaling stretches pixel edges, which lie half a pixel from the centres that x, y name.
    left, right = across * columns[0], across * (columns[-1] + 1)
    top, bottom = down * rows[0], down * (rows[-1] + 1)
    return (left + right - 1) / 2, (top + bottom - 1) / 2, max(right - left, bottom - top) / 2
