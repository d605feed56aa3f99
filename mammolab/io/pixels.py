"""Checks that the readers of every image format share."""

import numpy as np

MAX_PIXELS = 80_000_000
# How far a pixel's channels may differ, as a share of white. JPEG leaves a trace of colour in grey.
MAX_CHROMA = 0.05
MAX_MEAN_CHROMA = 0.02


def check_size(width: int, height: int, frames: int) -> None:
    """Refuse, from its header alone, a file that is too large or holds several images."""
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS:,}. Reduce the image."
        )
    if frames > 1:
        raise ValueError(f"it holds {frames} frames. Save each one as its own file.")


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """One channel of a grey picture that was saved in colour, with or without transparency."""
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., 0]
    red, green, blue = np.moveaxis(pixels[..., :3], 2, 0)
    brightest = np.maximum(np.maximum(red, green), blue)
    chroma = brightest - np.minimum(np.minimum(red, green), blue)
    # Not the type's limit, as 16-bit files often hold 12-bit values.
    white = 1 if pixels.dtype.kind == "f" else max(255, int(brightest.max()))
    if chroma.mean() > MAX_MEAN_CHROMA * white:
        raise ValueError("it is a colour picture. Save the mammogram in grey, with no marks on it.")
    if chroma.max() > MAX_CHROMA * white:
        y, x = np.unravel_index(chroma.argmax(), chroma.shape)
        raise ValueError(
            f"it has a coloured mark at x={x}, y={y}, which could give the answer away. "
            "Export the mammogram again without annotations."
        )
    return green
