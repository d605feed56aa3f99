import struct
import zlib

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import uid

import mammolab as ml

PIXELS = np.random.default_rng(0).integers(256, size=(40, 48), dtype=np.uint8)
DEEP = PIXELS.astype(np.uint16) * 257
TWELVE = np.random.default_rng(1).integers(4096, size=(40, 48), dtype=np.uint16)


def write_dicom(path, pixels, bits, photometric="MONOCHROME2", syntax=None, **tags):
    header = pydicom.Dataset()
    header.SOPClassUID, header.PatientName = uid.SecondaryCaptureImageStorage, "Doe^Jane"
    header.set_pixel_data(pixels, photometric, bits)
    if syntax:
        header.compress(syntax)
    header.update(tags)
    header.save_as(path, enforce_file_format=True)


def lookup(first, values, bits):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [len(values), first, bits])
    table.add_new("LUTData", "US", values)
    return [table]


def colour(pixels, alpha=()):
    return np.dstack([pixels] * 3 + [np.full_like(pixels, value) for value in alpha])


def pillow(pixels, mode=None, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, **options)


FORMS = {
    "8.pgm": pillow(PIXELS),
    "16.pgm": lambda path: path.write_bytes(
        b"P5\n# note\n48 40\n65535\n" + DEEP.astype(">u2").tobytes()
    ),
    "8.png": pillow(PIXELS),
    "16.png": pillow(DEEP),
    "rgb.png": pillow(PIXELS, "RGB"),
    "rgba.PNG": pillow(PIXELS, "RGBA"),
    "alpha.png": pillow(PIXELS, "LA"),
    "palette.png": pillow(PIXELS, "P"),
    "8.tif": pillow(PIXELS, compression="tiff_lzw"),
    "16.tiff": pillow(DEEP),
    "float.tif": pillow(PIXELS / np.float32(255)),
    "inverted8.tif": lambda path: tifffile.imwrite(path, ~PIXELS, photometric="miniswhite"),
    "inverted16.tif": lambda path: tifffile.imwrite(path, ~DEEP, photometric="miniswhite"),
    "8.dcm": lambda path: write_dicom(path, PIXELS, 8),
    "no_suffix": lambda path: write_dicom(path, DEEP, 16),
    "rgb.dcm": lambda path: write_dicom(path, colour(PIXELS), 8, "RGB"),
    "rle.dcm": lambda path: write_dicom(path, DEEP, 16, syntax=uid.RLELossless),
    "inverted.dcm": lambda path: write_dicom(
        path, ~DEEP, 16, "MONOCHROME1", PresentationLUTShape="INVERSE"
    ),
    "signed.dcm": lambda path: write_dicom(path, (DEEP.astype(int) - 2**15).astype(np.int16), 16),
    "rescaled.dcm": lambda path: write_dicom(path, PIXELS, 8, RescaleSlope=2, RescaleIntercept=-9),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_lossless_form_gives_the_same_pixels(name, tmp_path):
    FORMS[name](tmp_path / name)
    image = ml.read_image(tmp_path / name)
    assert image.dtype == np.float32
    assert_array_equal(image, PIXELS / np.float32(255))


def test_deep_images_keep_every_bit(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 48 40 4095\n" + TWELVE.astype(">u2").tobytes())
    write_dicom(tmp_path / "a.dcm", TWELVE, 12, PixelData=(TWELVE | 0xA000).tobytes())
    (tmp_path / "b.png").write_bytes(imagecodecs.png_encode(colour(TWELVE, [65535])))
    (tmp_path / "b.tif").write_bytes(imagecodecs.tiff_encode(colour(TWELVE), compression="lzw"))
    for path in tmp_path.iterdir():
        assert_array_equal(
            ml.read_image(path), TWELVE / np.float32(4095 if path.stem == "a" else 65535)
        )


def test_jpeg_and_its_rotation_tag(tmp_path):
    ramp, exif = np.tile(np.arange(48, dtype=np.uint8) * 5, (40, 1)), Image.Exif()
    exif[0x0112] = 6
    pillow(np.rot90(ramp), "RGB", quality=95, exif=exif)(tmp_path / "a.jpg")
    assert_allclose(ml.read_image(tmp_path / "a.jpg"), ramp / 255, atol=0.01)


def test_dicom_steps_come_in_the_standards_order(tmp_path):
    path, stored = tmp_path / "a.dcm", np.array([[0, 500, 550, 600, 4095]], np.uint16)
    tags = {
        "RescaleSlope": 2,
        "RescaleIntercept": -100,
        "WindowCenter": [1000.5, 7],
        "WindowWidth": [401, 9],
    }
    write_dicom(path, stored, 12, "MONOCHROME1", **tags)
    assert_allclose(ml.read_image(path), [[1, 0.75, 0.5, 0.25, 0]], atol=1e-6)
    write_dicom(path, stored, 12, WindowCenter=550, WindowWidth=200, VOILUTFunction="SIGMOID")
    assert_allclose(ml.read_image(path), 1 / (1 + np.exp(-4 * (stored - 550.0) / 200)), atol=1e-6)
    write_dicom(path, stored, 12, VOILUTSequence=lookup(500, [10 * n for n in range(101)], 10))
    assert_allclose(ml.read_image(path), np.array([[0, 0, 500, 1000, 1000]]) / 1023, atol=1e-6)
    write_dicom(
        path, stored, 12, ModalityLUTSequence=lookup(500, [600 * n for n in range(101)], 16)
    )
    assert_allclose(ml.read_image(path), np.array([[0, 0, 30000, 60000, 60000]]) / 65535, atol=1e-6)


def write_compressed(path, syntax):
    write_dicom(path, TWELVE, 12)
    header = pydicom.dcmread(path)
    if syntax == uid.JPEG2000Lossless:
        frame = imagecodecs.jpeg2k_encode(
            TWELVE, codecformat="j2k", bitspersample=12, reversible=True
        )
    else:
        frame = imagecodecs.jpeg8_encode(TWELVE, lossless=True, bitspersample=12)
    header.PixelData, header.file_meta.TransferSyntaxUID = (
        pydicom.encaps.encapsulate([frame]),
        syntax,
    )
    header["PixelData"].is_undefined_length = True
    header.save_as(path)


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGLosslessSV1])
def test_compressed_dicom_and_the_extra_that_it_needs(syntax, tmp_path, monkeypatch):
    write_compressed(tmp_path / "a.dcm", syntax)
    with monkeypatch.context() as patch:
        patch.setattr(pydicom.pixels.get_decoder(syntax), "_available", {})
        with pytest.raises(ValueError, match=r"mammolab\[dicom\]"):
            ml.read_image(tmp_path / "a.dcm")
    pytest.importorskip("libjpeg")
    assert_array_equal(ml.read_image(tmp_path / "a.dcm"), TWELVE / np.float32(4095))


@pytest.mark.parametrize("name", ["8.pgm", "16.png", "16.tiff", "8.dcm"])
@pytest.mark.parametrize("share", [0, 0.1, 0.6])
def test_a_truncated_file_is_named(name, share, tmp_path):
    FORMS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=name):
        ml.read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_a_huge_image_is_refused_from_its_header(side, tmp_path):
    FORMS["8.png"](tmp_path / "a.png")
    png = (tmp_path / "a.png").read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(
        png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
    )
    write_dicom(tmp_path / "a.dcm", PIXELS, 8, Rows=side, Columns=side)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="limit"):
            ml.read_image(path)


def test_colour_pictures_and_stacks_are_refused(tmp_path):
    Image.fromarray(np.dstack([PIXELS, ~PIXELS, PIXELS])).save(tmp_path / "colour.png")
    write_dicom(tmp_path / "frames.dcm", np.stack([PIXELS] * 2), 8)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"it (is a|holds 2) {path.stem}"):
            ml.read_image(path)


def test_no_patient_name_reaches_a_table(tmp_path):
    (tmp_path / "benign").mkdir()
    write_dicom(tmp_path / "benign" / "a.dcm", PIXELS, 8, PatientID="SECRET")
    text = ml.load_images(tmp_path).rois(16).table.to_csv()
    assert "a.dcm" in text and "Doe" not in text and "SECRET" not in text
