"""DICOM pixels as a viewer would show them. No other tag is kept."""

import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.multival import MultiValue

from . import dicom_jpeg
from .pixels import check_size, to_grey

dicom_jpeg.add_plugin()

LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000)


def is_dicom(path: Path) -> bool:
    """Whether the file starts as DICOM does, whatever its name."""
    with path.open("rb") as file:
        start = file.read(132)
    # With no preamble, the first tag is of group 2 or 8.
    return start[128:] == b"DICM" or start.startswith((b"DICM", b"\2\0", b"\x08\0", b"\0\x08"))


def read_header(path: Path) -> Dataset:
    """The file's tags. Its pixels are read when they are asked for."""
    with path.open("rb") as file:
        start = file.read(132)
    if start.startswith(b"DICM") and start[128:] != b"DICM":
        return pydicom.dcmread(BytesIO(bytes(128) + path.read_bytes()))
    return pydicom.dcmread(path, defer_size="64 KB", force=True)


def is_raw(header: Dataset) -> bool:
    """Whether the image is FOR PROCESSING, by its stated intent or else by its SOP class."""
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    intent = header.get("PresentationIntentType") or uid.UID(sop_class or "").name
    return "PROCESSING" in intent.upper()


def stored_values(header: Dataset) -> np.ndarray:
    """The pixels, before any step of display."""
    if not any(f"{kind}PixelData" in header for kind in ("", "Float", "DoubleFloat")):
        raise ValueError("it holds no pixels, or is cut short. Export the image again.")
    frames = int(header.get("NumberOfFrames") or 1)
    check_size(header.Columns, header.Rows, frames)
    header.NumberOfFrames = frames
    if not header.file_meta.get("TransferSyntaxUID"):
        if "PixelData" in header and header["PixelData"].is_undefined_length:
            raise ValueError("it does not say how it is compressed. Export the image again.")
        implicit, little = header.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return header.pixel_array


def _numbers(header: Dataset, keyword: str) -> list[float]:
    """A tag's values. One that is present but empty has none."""
    value = header.get(keyword)
    values = value if isinstance(value, MultiValue | list) else [value]
    return [float(each) for each in values if each is not None and str(each).strip()]


def _signed_as(value: float, values: np.ndarray) -> float:
    """A 16-bit value, signed if `values` are, as writers confuse the types US and SS."""
    return value - 2**16 if value >= 2**15 and values.min() < 0 else value


def _look_up(values: np.ndarray, header: Dataset, keyword: str) -> tuple[np.ndarray, int] | None:
    """The values through the sequence's first LUT, and its white. None if it has no LUT."""
    luts = [
        lut for lut in header.get(keyword) or [] if lut.get("LUTDescriptor") and lut.get("LUTData")
    ]
    if not luts:
        return None
    count, first, bits = luts[0].LUTDescriptor
    count, data = count % 2**16 or 2**16, luts[0].LUTData
    if isinstance(data, bytes):
        data = np.frombuffer(data, "<u2" if header.original_encoding[1] else ">u2")
    table = np.array(data, ndmin=1).astype("<u2")
    if len(table) == (count + 1) // 2 < count:  # Two 8-bit entries to a word.
        table = table.view(np.uint8)
    table = table[:count]
    white, highest = 2**bits - 1, int(table.max())
    if not white / 4 < highest <= white:  # The descriptor states another depth than the data have.
        white = max(highest, 1)
    index = np.rint(values - _signed_as(first, values)).astype(int)
    return table.take(index, mode="clip").astype(float), white


def _window(values: np.ndarray, header: Dataset) -> np.ndarray | None:
    """The values through the first window that has a width (PS3.3 C.11.2.1). None if none has."""
    windows = zip(_numbers(header, "WindowCenter"), _numbers(header, "WindowWidth"))
    centre, width = next((window for window in windows if window[1] > 0), (0, 0))
    if not width:
        return None
    function = (header.get("VOILUTFunction") or "LINEAR").upper()
    if function == "SIGMOID":
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-4 * (values - centre) / width))
    if function != "LINEAR_EXACT" and width >= 1:
        centre, width = centre - 0.5, width - 1
    return np.clip((values - centre) / width + 0.5, 0, 1) if width else 1.0 * (values > centre)


def _brightness(stored: np.ndarray, header: Dataset) -> np.ndarray:
    """The modality LUT, then the VOI LUT or window, from 0 to 1."""
    if modality := _look_up(stored, header, "ModalityLUTSequence"):
        values, white = modality
        black = 0
    else:
        slope, intercept = _numbers(header, "RescaleSlope"), _numbers(header, "RescaleIntercept")
        values = stored * (sum(slope[:1]) or 1.0) + sum(intercept[:1])
        black, white = values.min(), values.max()
    if header.SamplesPerPixel == 1:
        if voi := _look_up(values, header, "VOILUTSequence"):
            return voi[0] / voi[1]
        if (windowed := _window(values, header)) is not None:
            return windowed
    return (values - black) / (white - black)


def read_dicom(path: Path) -> np.ndarray:
    """The picture that a viewer shows, from 0 to 1."""
    header = read_header(path)
    pixels = stored_values(header)
    photometric = header.PhotometricInterpretation
    if pixels.dtype.kind == "f" or header.BitsStored > 16 or photometric == "PALETTE COLOR":
        raise ValueError("only grey DICOM of up to 16 bits can be read. Export it as MONOCHROME2.")
    if is_raw(header):
        warnings.warn(
            "Reading raw FOR PROCESSING DICOM, whose greys differ from those that a radiologist "
            "sees. Do not mix it with FOR PRESENTATION images, or with a model fitted on them.",
            stacklevel=1,  # One place, so that it shows once.
        )
    lowest = -(2 ** (header.BitsStored - 1)) if header.PixelRepresentation else 0
    stored = np.arange(lowest, lowest + 2**header.BitsStored)
    shown = _brightness(stored, header)
    # MONOCHROME1 usually comes with INVERSE, and the two state one inversion.
    if photometric == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE":
        shown = 1 - shown
    if padding := _numbers(header, "PixelPaddingValue"):
        limits = padding + _numbers(header, "PixelPaddingRangeLimit")
        ends = [_signed_as(limit % 2**16, stored) for limit in limits]
        shown[(min(ends) <= stored) & (stored <= max(ends))] = 0
    # Rolled, the table takes a signed value as its index.
    return np.roll(shown.astype(np.float32), lowest)[to_grey(pixels)]
