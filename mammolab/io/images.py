"""Image files as 2-D arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError
from scipy import ndimage
from tifffile import COMPRESSION, PHOTOMETRIC

from ..files import PathLike
from . import dicom
from .pixels import check_size, to_grey

SUFFIXES = {".pgm", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".dcm", ".dicom"}


class _Stored(NamedTuple):
    """A file's values, upright and with channels last, and how it says to show them."""

    pixels: np.ndarray
    white: int
    palette: np.ndarray | None = None
    inverted: bool = False
    lossy: bool = False


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply the Orientation tag of TIFF and Exif."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _read_with_pillow(path: Path) -> _Stored:
    formats = ["PPM", "PNG", "JPEG", "BMP", "TIFF"]
    # Given a path, Pillow maps the file, which scrambles a turned TIFF in some versions.
    with path.open("rb") as file, Image.open(file, formats=formats) as image:
        check_size(*image.size, getattr(image, "n_frames", 1))
        tile, palette = image.tile[0], None
        if image.format == "PPM" and tile.codec_name == "ppm" and len(image.getbands()) == 1:
            # Pillow would round a 10 or 12-bit PGM file to 16 bits, a pixel at a time.
            white = int(tile.args[-1])  # type: ignore[index]
            count = image.width * image.height
            dtype = ">u2" if white > 255 else "u1"
            pixels = np.frombuffer(path.read_bytes(), dtype, count, tile.offset)
            return _Stored(pixels.reshape(image.height, image.width), white)
        if image.format == "PNG" and len(image.getbands()) > 1 and ";16" in str(tile.args):
            # Pillow would cut 16-bit colour to 8 bits.
            pixels = imagecodecs.png_decode(path.read_bytes())
            white = 65535
        else:
            plain = image.mode.startswith(("1", "I", "F", "P", "RGB")) or image.mode in ("L", "LA")
            pixels = np.asarray(image if plain else image.convert("RGB"))
            white = {"1": 1, "F": 1, "I": 65535}.get(image.mode[0], 255)
        if image.mode == "P":
            palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
        pixels = _upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))
        return _Stored(pixels, white, palette, lossy=image.format == "JPEG")


def _main_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    """The largest page, if the others are only its thumbnails."""
    pages = [each.aspage() for page in tiff.pages for each in (page, *(page.pages or ()))]
    if not pages:
        raise ValueError("it holds no pixels, or is cut short. Export the image again.")
    main = max(pages, key=lambda page: page.imagewidth * page.imagelength)
    frames = sum(
        page.imagedepth
        for page in pages
        if page is main
        or not (page.is_reduced or page.is_mask or page.imagewidth <= main.imagewidth // 2)
    )
    if main.samplesperpixel > 4:
        frames *= main.samplesperpixel
    check_size(main.imagewidth, main.imagelength, frames)
    return main


def _read_tiff(path: Path) -> _Stored:
    with tifffile.TiffFile(path) as tiff:
        page = _main_page(tiff)
        lossy = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        if page.photometric > PHOTOMETRIC.PALETTE and not (
            page.photometric == PHOTOMETRIC.YCBCR and lossy
        ):
            return _read_with_pillow(path)  # tifffile does not convert CMYK or Lab.
        pixels, palette = page.asarray(maxworkers=1), None
        if "S" in page.axes:
            pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        if page.photometric == PHOTOMETRIC.PALETTE:
            palette = np.asarray(page.colormap).T
            palette = palette >> 8 if palette.max() > 255 else palette
        return _Stored(
            _upright(pixels, page.tags.valueof("Orientation", 1)),
            1 if pixels.dtype.kind == "f" else 2**page.bitspersample - 1,
            palette,
            page.photometric == PHOTOMETRIC.MINISWHITE,
            lossy,
        )


def _read_stored(path: Path) -> _Stored:
    with path.open("rb") as file:
        is_tiff = file.read(2) in (b"II", b"MM")
    return _read_tiff(path) if is_tiff else _read_with_pillow(path)


@contextmanager
def _errors_with_path(path: Path) -> Iterator[None]:
    """Put the file's name in any error."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise ValueError(
            f"Cannot read {path}: it is damaged, or is not PGM, PNG, TIFF, JPEG, BMP or DICOM. "
            "Export it again as one of those."
        ) from error
    except Exception as error:  # Each decoder has its own errors for a damaged file.
        raise ValueError(f"Cannot read {path}: {error}") from error


def read_image(path: PathLike) -> np.ndarray:
    """The grey picture that a viewer shows for an image file, from 0 to 1.

    Parameters
    ----------
    path : str or Path
        A PGM, PNG, TIFF, JPEG, BMP or DICOM file of one image, of up to 80 million pixels.
        The format is told from its contents.

    Returns
    -------
    ndarray of float32, shape (rows, columns)
        Upright, with dense tissue bright. It is scaled by the file's bit depth, or for DICOM
        by its VOI LUT or window.

    Raises
    ------
    ValueError
        If the file is damaged or too large, or holds colour, a coloured mark or several frames.

    Warns
    -----
    UserWarning
        If the file is raw FOR PROCESSING DICOM.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     Image.new("L", (3, 1), 255).save(f"{folder}/white.png")
    ...     read_image(f"{folder}/white.png").tolist()
    [[1.0, 1.0, 1.0]]
    """
    path = Path(path).expanduser()
    is_dicom = dicom.is_dicom(path)
    with _errors_with_path(path):
        if is_dicom:
            return dicom.read_dicom(path)
        pixels, white, palette, inverted, _ = _read_stored(path)
        if palette is not None:
            pixels = palette.take(to_grey(pixels), axis=0, mode="clip")
            white = 255
        if white > 65535 or not 0 <= pixels.min() <= pixels.max() <= white:
            raise ValueError(
                "its range is unknown. Save it with 8 to 16 bits, or as floats in 0 to 1."
            )
        grey = to_grey(pixels).astype(np.float32, order="C")
        return np.divide(white - grey if inverted else grey, np.float32(white), out=grey)


def read_mask(path: PathLike) -> np.ndarray:
    """Where a mask file holds a value other than zero.

    Parameters
    ----------
    path : str or Path
        A file in any format that `read_image` takes, of any depth, in grey or colour.

    Returns
    -------
    ndarray of bool, shape (rows, columns)
        By the stored values: no palette, window or inversion is applied. Transparent pixels
        and the ringing of lossy JPEG are false.
    """
    path = Path(path).expanduser()
    is_dicom = dicom.is_dicom(path)
    with _errors_with_path(path):
        if is_dicom:
            header = dicom.read_header(path)
            pixels = dicom.stored_values(header)
            lossy = header.file_meta.TransferSyntaxUID in dicom.LOSSY
        else:
            pixels, *_, lossy = _read_stored(path)
    channels = list(np.moveaxis(np.atleast_3d(np.nan_to_num(pixels)), 2, 0))
    opaque = channels.pop() != 0 if len(channels) in (2, 4) else np.True_
    if lossy:
        # Ringing stays within 16 pixels of an edge, and under half of its height.
        level = np.max(channels, axis=0)
        mask = level > np.maximum(ndimage.maximum_filter(level, 33) // 2, level.max() // 8)
    else:
        mask = np.any(channels, axis=0)
    mask &= opaque
    # A mask may be drawn in black on a transparent layer.
    return mask if mask.any() or opaque.all() else np.asarray(opaque)


def is_for_processing(path: Path) -> bool:
    """Whether a file's header marks it as raw FOR PROCESSING DICOM. False if it cannot be read."""
    try:
        return dicom.is_dicom(path) and dicom.is_raw(dicom.read_header(path))
    except Exception:  # read_image says what is wrong with the file.
        return False
