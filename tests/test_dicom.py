import warnings

import imagecodecs
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from test_images import PIXELS, TWELVE, colour, pillow, write_dicom

import mammolab as ml
from mammolab.io.images import is_for_processing

LINE = TWELVE / np.float32(4095)


def lookup(first, values, bits, dtype=None):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [len(values) % 2**16, first, bits])
    if dtype:
        table.add_new("LUTData", "OW", np.asarray(values, dtype).tobytes())
    else:
        table.add_new("LUTData", "US", values)
    return [table]


@pytest.fixture
def shown(tmp_path):
    def read(pixels=TWELVE, bits=12, photometric="MONOCHROME2", **tags):
        write_dicom(tmp_path / "a.dcm", pixels, bits, photometric, **tags)
        return ml.read_image(tmp_path / "a.dcm")

    return read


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


@pytest.mark.parametrize("keyword", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize(
    ("stated", "true", "dtype"),
    [(8, 8, "<u2"), (8, 8, "u1"), (16, 8, "<u2"), (16, 12, "<u2"), (16, 14, "<u2"), (8, 16, "<u2")],
)
def test_a_lut_has_the_depth_of_its_data(keyword, stated, true, dtype, shown):
    curve = np.linspace(0, 1, 4096) ** 2
    lut = lookup(0, np.rint(curve * (2**true - 1)), stated, dtype)
    assert_allclose(shown(**{keyword: lut}), LINE**2, atol=0.002)


def test_a_full_lut_over_signed_pixels(shown):
    pixels, lut = TWELVE.astype(np.int16) - 2000, lookup(2**15, np.arange(2**16), 16, "<u2")
    assert_allclose(shown(pixels, 16, VOILUTSequence=lut), (pixels + 2.0**15) / 65535, atol=1e-6)


@pytest.mark.parametrize(
    ("photometric", "shape", "inverted"),
    [
        ("MONOCHROME2", "IDENTITY", False),
        ("MONOCHROME2", "INVERSE", True),
        ("MONOCHROME1", "INVERSE", True),
        ("MONOCHROME1", "IDENTITY", True),
    ],
)
def test_a_picture_is_inverted_once(photometric, shape, inverted, shown):
    image = shown(photometric=photometric, PresentationLUTShape=shape)
    assert_allclose(image, 1 - LINE if inverted else LINE, atol=1e-6)


@pytest.mark.parametrize(
    ("photometric", "offset", "ends", "black"),
    [
        ("MONOCHROME2", 0, [4095], [4095]),
        ("MONOCHROME1", 0, [0], [0]),
        ("MONOCHROME2", 0, [4095, 4000], [4000, 4095]),
        ("MONOCHROME1", 0, [0, 10], [0, 10]),
        ("MONOCHROME2", -2048, [-2038], [10]),
    ],
)
def test_padding_is_black(photometric, offset, ends, black, shown):
    values = np.array([[0, 10, 11, 3999, 4000, 4095]])
    tags = dict(zip(["PixelPaddingValue", "PixelPaddingRangeLimit"], ends))
    image = shown((values + offset).astype("i2" if offset else "u2"), 12, photometric, **tags)
    tissue = values / 4095 if photometric == "MONOCHROME2" else 1 - values / 4095
    assert_allclose(image, np.where(np.isin(values, black), 0, tissue), atol=1e-6)


@pytest.mark.parametrize(
    "tags",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"WindowCenter": 100, "WindowWidth": None},
        {"WindowCenter": ["", ""], "WindowWidth": ["", ""]},
        {"WindowCenter": 0, "WindowWidth": 0},
        {"WindowCenter": [9, 2048], "WindowWidth": [0, 4096], "VOILUTFunction": ""},
        {"VOILUTSequence": [pydicom.Dataset()], "ModalityLUTSequence": [pydicom.Dataset()]},
        {"PlanarConfiguration": None, "PixelPaddingRangeLimit": None, "VOILUTSequence": []},
        {"PixelPaddingValue": None, "PresentationLUTShape": "", "NumberOfFrames": None},
    ],
)
def test_an_empty_tag_is_as_none(tags, shown):
    assert_allclose(shown(**tags), LINE, atol=1e-6)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
@pytest.mark.parametrize("width", [1, 1500])
@pytest.mark.filterwarnings("ignore:overflow")
def test_windows_agree_with_pydicom(function, width, shown, tmp_path):
    image = shown(WindowCenter=1000, WindowWidth=width, VOILUTFunction=function)
    expected = pydicom.pixels.apply_voi_lut(TWELVE, pydicom.dcmread(tmp_path / "a.dcm"))
    assert_allclose(image, expected / 4095, atol=1e-6)


@pytest.mark.parametrize("name", ["a.dcm", "IM0001"])
@pytest.mark.parametrize("start", ["DICM", "meta", "implicit", "explicit", "big-endian"])
def test_a_file_with_no_preamble(name, start, tmp_path):
    pixels = np.tile(TWELVE, (5, 5))  # Large enough for its reading to be deferred.
    write_dicom(path := tmp_path / name, pixels, 12)
    if start in ("DICM", "meta"):
        path.write_bytes(path.read_bytes()[128 if start == "DICM" else 132 :])
    else:
        bare, little = pydicom.Dataset(), start != "big-endian"
        bare.update({element.keyword: element.value for element in pydicom.dcmread(path)})
        bare.PixelData = pixels.astype("<u2" if little else ">u2").tobytes()
        bare.save_as(path, implicit_vr=start == "implicit", little_endian=little)
    assert_array_equal(ml.read_image(path), pixels / np.float32(4095))


@pytest.mark.parametrize(
    ("syntax", "pixels", "bits"),
    [
        (uid.JPEGLosslessSV1, TWELVE, 12),
        (uid.JPEGLosslessSV1, TWELVE * 16, 16),
        (uid.JPEGLosslessSV1, PIXELS.astype(np.uint16), 8),
        (uid.JPEGLSLossless, TWELVE, 16),
        (uid.JPEG2000Lossless, TWELVE, 12),
    ],
)
def test_compressed_dicom_needs_only_imagecodecs(syntax, pixels, bits, tmp_path, monkeypatch):
    write_dicom(path := tmp_path / "a.dcm", pixels, bits)
    header, narrow = pydicom.dcmread(path), pixels.astype(np.min_scalar_type(2**bits - 1))
    if syntax == uid.JPEG2000Lossless:
        frame = imagecodecs.jpeg2k_encode(
            narrow, codecformat="j2k", bitspersample=bits, reversible=True
        )
    elif syntax == uid.JPEGLSLossless:
        frame = imagecodecs.jpegls_encode(narrow)
    else:
        frame = imagecodecs.jpeg8_encode(narrow, lossless=True, bitspersample=bits)
    header.PixelData = pydicom.encaps.encapsulate([frame])
    header.file_meta.TransferSyntaxUID = syntax
    header["PixelData"].is_undefined_length = True
    header.save_as(path)
    decoder = pydicom.pixels.get_decoder(syntax)
    monkeypatch.setattr(decoder, "_available", {"imagecodecs": decoder._available["imagecodecs"]})
    assert_array_equal(ml.read_image(path), pixels / np.float32(2**bits - 1))


def test_a_window_does_not_apply_to_rgb(shown):
    image = shown(colour(PIXELS), 8, "RGB", WindowCenter=9, WindowWidth=9)
    assert_array_equal(image, PIXELS / np.float32(255))


@pytest.mark.parametrize(
    ("tags", "raw"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, True),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, True),
        (
            {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing, "PresentationIntentType": ""},
            True,
        ),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation}, False),
        ({"PresentationIntentType": "FOR PRESENTATION"}, False),
    ],
)
def test_raw_images_are_named_once(tags, raw, tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for path in (tmp_path / "a.dcm", tmp_path / "b"):
            write_dicom(path, TWELVE, 12, **tags)
            ml.read_image(path)
            assert is_for_processing(path) is raw
    assert ["FOR PROCESSING" in str(each.message) for each in caught] == [True] * raw


@pytest.mark.filterwarnings("ignore:.*VR")
def test_other_files_are_not_raw(tmp_path):
    pillow(PIXELS)(tmp_path / "a.png")
    (tmp_path / "b.dcm").write_bytes(bytes(128) + b"DICM" + b"\2\0" * 9)
    assert not any(is_for_processing(tmp_path / name) for name in ["a.png", "b.dcm", "absent"])
