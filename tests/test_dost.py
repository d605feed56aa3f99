import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mammolab as ml
from mammolab.transforms.dost import dost_bands

BANDS_16 = [[-8], [-7, -6, -5, -4], [-3, -2], [-1], [0], [1], [2, 3], [4, 5, 6, 7]]


def basis_matrix(n):
    """Stockwell's formula, term by term, with no FFT."""
    matrix, x = np.zeros((n, n), complex), np.arange(n)
    for band in dost_bands(n):
        b = len(band)
        for tau in range(b):
            place = band[tau] if band[0] >= 0 else band[-1 - tau]
            for f in band:
                matrix[place + n // 2] += np.exp(2j * np.pi * f * (tau / b - x / n))
            matrix[place + n // 2] *= (-1) ** tau / np.sqrt(b * n)
    return matrix


def test_bands():
    assert [list(band) for band in dost_bands(16)] == BANDS_16
    assert len(dost_bands(128)) == 14


@pytest.mark.parametrize("shape", [(2, 2), (4, 4), (16, 16), (8, 32), (128, 128)])
def test_matches_the_basis_matrix_and_is_unitary_and_symmetric(shape, random):
    images = random.random((2, *shape))
    coefficients = ml.dost2(images)
    expected = basis_matrix(shape[0]) @ images @ basis_matrix(shape[1]).T
    assert_allclose(coefficients, expected, atol=1e-10, rtol=0)
    assert_allclose(ml.idost2(coefficients), images, atol=1e-10, rtol=0)
    assert np.linalg.norm(coefficients) == pytest.approx(np.linalg.norm(images), abs=1e-10)
    mirrored = np.roll(coefficients[:, ::-1, ::-1], 1, axis=(1, 2))
    assert_allclose(coefficients, mirrored.conj(), atol=1e-10, rtol=0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(float, 1e-10), (np.float32, 1e-4)])
@pytest.mark.parametrize("shape", [(2, 2), (16, 16), (8, 32), (128, 128)])
def test_features_are_the_coefficients(shape, dtype, tolerance, random):
    images = random.random((19, *shape)).astype(dtype)
    expected = ml.dost2(images).reshape(19, -1)
    magnitudes = ml.DOSTFeatures().fit_transform(images)
    assert_allclose(magnitudes, abs(expected), atol=tolerance, rtol=0)
    assert_allclose(
        ml.DOSTFeatures("real").transform(images), expected.real, atol=tolerance, rtol=0
    )
    assert np.unique(magnitudes, axis=1).shape[1] == images[0].size // 2 + 2


def test_band_features(random):
    images = random.random((3, 16, 16))
    power = abs(np.fft.fft2(images, norm="ortho")) ** 2
    expected = [[power[:, v][:, :, u].mean(axis=(1, 2)) for u in BANDS_16] for v in BANDS_16]
    features = ml.DOSTFeatures("bands").fit_transform(images)
    assert_allclose(np.exp(features), np.reshape(expected, (64, 3)).T, atol=1e-10)


def test_local_spectrum_follows_the_pixel():
    image = np.zeros((64, 64))
    image[16, 40] = 1
    coefficients = ml.dost2(image)
    here, elsewhere = (abs(ml.local_spectrum(coefficients, x, y)) for x, y in [(40, 16), (16, 40)])
    assert here.shape == (12, 12)
    assert here[-1, -1] == here[1, 1] == pytest.approx(abs(coefficients).max())
    assert elsewhere[-1, -1] < 1e-12
    assert_array_equal(ml.local_spectrum(coefficients, 0, 0)[6, 6], coefficients[32, 32])


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.ones((12, 16)), "power of two"), (np.full((4, 4), np.nan), "NaN"), (np.ones(4), "rows")],
)
def test_bad_images(image, cause):
    with pytest.raises(ValueError, match=cause):
        ml.dost2(image)
