"""Image files as 2-D arrays."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin

from ..files import PathLike

MAX_PIXELS = 80_000_000
SUFFIXES = {".pgm", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".dcm", ".dicom"}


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
    if pixels.shape[2] > 2:
        colour = np.ptp(pixels[::4, ::4, :3], axis=2)
        if colour.mean() > 0.02 * pixels.max():  # JPEG leaves a trace of colour in grey.
            raise ValueError("it is a colour picture. Save the mammogram in grey.")
    return pixels[..., 1 if pixels.shape[2] > 2 else 0]


def _stored_values(image: ImageFile.ImageFile, path: Path) -> tuple[np.ndarray, float]:
    """The pixels, and the value that stands for white."""
    tile = image.tile[0]
    tags = getattr(image, "tag_v2", {})
    if image.format == "PPM" and tile.codec_name == "ppm" and len(image.getbands()) == 1:
        # Pillow would round a 10 or 12-bit PGM file to 16 bits, a pixel at a time.
        white = tile.args[-1]  # type: ignore[index]
        count, dtype = image.width * image.height, ">u2" if int(white) > 255 else "u1"
        pixels = np.frombuffer(path.read_bytes(), dtype, count, tile.offset)
        return pixels.reshape(image.height, image.width), int(white)
    if len(image.getbands()) > 1 and ";16" in str(tile.args):
        import imagecodecs  # Pillow would cut 16-bit colour to 8 bits.

        decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode
        return decode(path.read_bytes()), 65535
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
        return np.asarray(image if image.mode == "L" else image.convert("RGB")), 255
    white = 1 if image.mode == "F" else 2 ** tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0] - 1
    pixels = np.asarray(image)
    if white > 65535 or not 0 <= pixels.min() <= pixels.max() <= white:
        raise ValueError("its range is unknown. Save it with 8 to 16 bits, or as floats in 0 to 1.")
    inverted = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
    return (white - pixels if inverted else pixels), white


def read_image(path: PathLike) -> np.ndarray:
    """Read a PGM, PNG, TIFF, JPEG or DICOM file of up to 80 million pixels.

    Returns
    -------
    2-D float32 array, from 0 to 1 by the file's bit depth, with dense tissue bright.
    """
    path = Path(path).expanduser()
    with path.open("rb") as file:
        is_dicom = file.read(132)[128:] == b"DICM" or path.suffix.lower() in (".dcm", ".dicom")
    try:
        if is_dicom:
            from .dicom import read_dicom

            return read_dicom(path)
        with Image.open(path, formats=["PPM", "PNG", "TIFF", "JPEG"]) as image:
            check_size(*image.size, getattr(image, "n_frames", 1))
            pixels, white = _stored_values(image, path)
        return np.divide(to_grey(pixels), white, dtype=np.float32)
    except Exception as error:  # Each decoder has its own errors for a damaged file.
        raise ValueError(f"Cannot read {path}: {error}") from error
