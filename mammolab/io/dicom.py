"""DICOM pixels as a viewer would show them. No other tag is kept."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import apply_modality_lut, apply_voi_lut, get_decoder

from .images import check_size, to_grey


def _shown(stored: np.ndarray, header: pydicom.Dataset) -> np.ndarray:
    """The brightness, from 0 to 1, of each value that the file could store."""
    values = apply_modality_lut(stored, header)
    if header.get("VOILUTSequence"):
        values = apply_voi_lut(np.rint(values).astype(np.int64), header)
        black, white = 0, 2 ** header.VOILUTSequence[0].LUTDescriptor[2] - 1
    elif header.get("WindowCenter") is not None and header.get("WindowWidth") is not None:
        with np.errstate(over="ignore"):
            values = apply_voi_lut(values, header)
            black, white = apply_voi_lut(np.array([-np.inf, np.inf]), header)
    elif header.get("ModalityLUTSequence"):
        black, white = 0, 2 ** header.ModalityLUTSequence[0].LUTDescriptor[2] - 1
    else:
        black, white = values.min(), values.max()
    if header.PhotometricInterpretation == "MONOCHROME1":
        black, white = white, black
    return abs((values.astype(float) - black) / (float(white) - black)).astype(np.float32)


def read_dicom(path: Path) -> np.ndarray:
    """Apply the modality LUT, then the VOI LUT or window, then invert MONOCHROME1."""
    header = pydicom.dcmread(path, defer_size="1 MB")
    if "PixelData" not in header:
        raise ValueError("it holds no pixels, or is cut short.")
    check_size(header.Columns, header.Rows, int(header.get("NumberOfFrames") or 1))
    if header.BitsStored > 16 or header.PhotometricInterpretation == "PALETTE COLOR":
        raise ValueError("only grey images of up to 16 bits can be read.")
    syntax = header.file_meta.TransferSyntaxUID
    try:
        pixels = to_grey(header.pixel_array)
    except RuntimeError as error:
        if "pylibjpeg" in get_decoder(syntax).available_plugins:
            raise
        raise ValueError(
            f"{syntax.name} needs the 'dicom' extra, mammolab[dicom]. "
            'In the mammolab folder, run: pip install ".[dicom]"'
        ) from error
    lowest = -(2 ** (header.BitsStored - 1)) if header.PixelRepresentation else 0
    stored = np.arange(lowest, lowest + 2**header.BitsStored)
    # Rolled, the table takes a signed value as its index.
    return np.roll(_shown(stored, header), lowest)[pixels]
