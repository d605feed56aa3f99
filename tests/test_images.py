import struct
import zlib

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw, ImageOps
from pydicom import uid

import mammolab as ml
from mammolab.io.images import SUFFIXES, read_mask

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


def colour(pixels, alpha=()):
    return np.dstack([pixels] * 3 + [np.full_like(pixels, value) for value in alpha])


def pillow(pixels, mode=None, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def pages(*images):
    def write(path):
        for pixels in images:
            tifffile.imwrite(path, pixels, append=True, metadata=None)

    return write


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
    "big_endian.tif": tiff(~DEEP, byteorder=">", photometric="miniswhite"),
    "big_endian_float.tif": tiff(PIXELS / np.float32(255), byteorder=">", compression="zlib"),
    "float64.tif": tiff(PIXELS / 255, bigtiff=True, tile=(16, 16)),
    "planes.tif": tiff(np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate"),
    "palette.tif": tiff(~PIXELS, colormap=np.tile(np.arange(65535, -1, -257, "u2"), (3, 1))),
    "cmyk.tif": pillow(PIXELS, "CMYK"),
    "thumbnail_last.tif": pages(PIXELS, PIXELS[::4, ::4]),
    "thumbnail_first.tif": pages(colour(PIXELS[::4, ::4]), DEEP),
    "8.bmp": pillow(PIXELS),
    "rgb.bmp": pillow(PIXELS, "RGB"),
    "misnamed.dcm": pillow(PIXELS, format="PNG"),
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
    assert (tmp_path / name).suffix.lower() in {*SUFFIXES, ""}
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


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["grey.tif", "planes.tif", "cmyk.tif", "grey.png"])
def test_the_orientation_tag_turns_the_picture(orientation, name, tmp_path):
    path, picture = tmp_path / name, Image.fromarray(PIXELS)
    picture.getexif()[274] = orientation
    tag = {"extratags": [(274, "H", 1, orientation, True)]}
    {
        "grey.tif": tiff(DEEP, **tag),
        "planes.tif": tiff(np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate", **tag),
        "cmyk.tif": pillow(PIXELS, "CMYK", exif=picture.getexif()),
        "grey.png": pillow(PIXELS, exif=picture.getexif()),
    }[name](path)
    upright = np.asarray(ImageOps.exif_transpose(picture))
    assert_array_equal(ml.read_image(path), upright / np.float32(255))
    assert_array_equal(read_mask(path), upright > 0)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (pages(PIXELS, PIXELS), "2 frames"),
        (pages(PIXELS, PIXELS[:-3, :-5]), "2 frames"),
        (tiff(PIXELS.astype(float)), "range is unknown"),
        (tiff(PIXELS.astype(np.int32)), "range is unknown"),
        (tiff(np.where(PIXELS > 9, 0.5, np.nan)), "range is unknown"),
        (pillow(PIXELS, format="GIF"), "Export it again"),
    ],
)
def test_a_file_with_no_one_reading_is_refused(write, message, tmp_path):
    write(tmp_path / "a.tif")
    with pytest.raises(ValueError, match=message):
        ml.read_image(tmp_path / "a.tif")


COLOUR_FORMS = {
    "rgb.png": lambda path, pixels: pillow(pixels)(path),
    "palette.png": lambda path, pixels: Image.fromarray(pixels).quantize().save(path),
    "rgb.jpg": lambda path, pixels: pillow(pixels, quality=75)(path),
    "jpeg.tif": lambda path, pixels: tiff(pixels, compression="jpeg")(path),
    "deep.tif": lambda path, pixels: tiff(pixels.astype(np.uint16) * 257)(path),
    "rgb.dcm": lambda path, pixels: write_dicom(path, pixels, 8, "RGB"),
}


@pytest.mark.parametrize("name", COLOUR_FORMS)
@pytest.mark.parametrize("ink", ["red", "blue", "yellow", "pink"])
def test_a_thin_coloured_mark_is_refused(name, ink, tmp_path):
    film = Image.fromarray(np.tile(np.arange(800) // 4, (900, 1)).astype(np.uint8)).convert("RGB")
    ImageDraw.Draw(film).ellipse((501, 301, 531, 331), outline=ink)
    COLOUR_FORMS[name](tmp_path / name, np.asarray(film))
    with pytest.raises(ValueError, match=r"coloured mark at x=5[0-3]\d, y=3[0-3]\d"):
        ml.read_image(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "brightest"), [*((name, 240) for name in COLOUR_FORMS), ("rgb.png", 40)]
)
def test_a_trace_of_colour_is_still_grey(name, brightest, tmp_path):
    ramp = np.tile(np.linspace(5, brightest, 48).round(), (40, 1))
    trace = np.random.default_rng(0).integers(-3, 4, (40, 48, 3))
    COLOUR_FORMS[name](tmp_path / name, (colour(ramp) + trace).astype(np.uint8))
    assert_allclose(ml.read_image(tmp_path / name), ramp / 255, atol=0.05)


MASK = np.hypot(*np.ogrid[-17:23, -29:19]) < 11
ONES = MASK.astype(np.uint8)


def palette_mask(path):
    image = Image.fromarray(ONES)
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(path)


MASKS = {
    "1.png": pillow(MASK),
    "1.bmp": pillow(MASK),
    "1.tif": tiff(MASK),
    "8.pgm": lambda path: path.write_bytes(b"P5 48 40 1\n" + ONES.tobytes()),
    "8.png": pillow(ONES),
    "16.png": pillow(ONES.astype(np.uint16)),
    "labels.tif": tiff(MASK * (PIXELS.astype(np.int32) + 1) * 2**16),
    "float.tif": tiff(np.where(MASK, -0.01, np.where(PIXELS > 99, np.nan, 0))),
    "palette.png": palette_mask,
    "palette.tif": palette_mask,
    "blue.png": pillow(np.dstack([0 * ONES, 0 * ONES, ONES, 0 * ONES + 255])),
    "white_layer.png": pillow(np.dstack([0 * ONES + 255, 255 * ONES])),
    "black_layer.png": pillow(np.dstack([0 * ONES, 255 * ONES])),
    "ringing.jpg": pillow(255 * ONES, quality=60),
    "dim.jpg": pillow(100 * ONES, "RGB", quality=90),
    "ringing.tif": tiff(255 * ONES, compression="jpeg"),
    "window.dcm": lambda path: write_dicom(
        path, ONES, 8, "MONOCHROME1", WindowCenter=128, WindowWidth=9
    ),
    "1.dcm": lambda path: write_dicom(
        path, ONES, 1, BitsAllocated=1, PixelData=pydicom.pixels.pack_bits(ONES)
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_true_where_a_value_is_stored(name, tmp_path):
    MASKS[name](tmp_path / name)
    assert_array_equal(read_mask(tmp_path / name), MASK, strict=True)
