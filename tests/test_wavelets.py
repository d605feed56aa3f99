import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y

import mammolab as ml
from mammolab.transforms.sphere import row_areas
from mammolab.transforms.sphere_haar import face_areas, sample_faces, sphere_mesh


def grid(height, width):
    return np.meshgrid(
        (np.arange(height) + 0.5) * np.pi / height,
        np.arange(width) * 2 * np.pi / width,
        indexing="ij",
    )


def unit_vectors(height, width):
    theta, phi = grid(height, width)
    return np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], -1)


@pytest.mark.parametrize("wavelet", ["bior4.4", "haar", "db3"])
def test_dwt_features_are_eqs_3_to_7_on_pywavelets(wavelet, random):
    image = random.random((75, 130))
    approximation, *details = pywt.wavedec2(image, wavelet, level=3)
    bands = [band for level in reversed(details) for band in level] + [approximation]
    expected = [(abs(band).mean(), (band**2).sum() / band.size**2) for band in bands]
    assert_allclose(ml.DWTFeatures(wavelet).fit_transform([image])[0], np.ravel(expected))


def test_horizontal_stripes_show_in_h():
    stripes = np.tile(np.arange(64)[:, None] % 2, 64)
    table = ml.DWTFeatures().set_output(transform="pandas").fit_transform([stripes, stripes.T])
    assert table["H1 mean"][0] == pytest.approx(table["V1 mean"][1])
    assert table["H1 mean"][0] > 0.5 > 1e-9 > table["V1 mean"][0]


@pytest.mark.parametrize("shape", [(64, 64), (33, 50), (90, 40), (1024, 1680)])
def test_starck_scales_sum_to_the_image(shape, random):
    image = random.random(shape)
    assert_allclose(ml.spherical_wavelets(image).sum(axis=0), image, atol=1e-10, rtol=0)


@pytest.mark.parametrize("shape", [(64, 64), (64, 105), (100, 64)])
@pytest.mark.parametrize(
    ("degree", "order", "gains"),
    [
        (4, 3, [0.91796875, 0.71875, 0.25]),
        (8, 0, [0.71875, 0.25, 0]),
        (24, 24, [0.03125, 0, 0]),
    ],
)
def test_a_spherical_harmonic_is_scaled_by_the_filter(shape, degree, order, gains):
    harmonic = sph_harm_y(degree, order, *grid(*shape)).real
    expected = -np.diff([1, *gains, 0])[:, None, None] * harmonic
    assert_allclose(ml.spherical_wavelets(harmonic), expected, atol=1e-10)


def test_turning_the_sphere_commutes_with_the_transform(random):
    points = unit_vectors(64, 96)
    turned = points @ Rotation.from_euler("zyz", [0.3, 1.1, -0.7]).as_matrix()
    weights = random.normal(size=(12, 2))

    def field(vectors):
        angles = np.arccos(vectors[..., 2]), np.arctan2(vectors[..., 1], vectors[..., 0])
        return sum(a * sph_harm_y(n, n // 2, *angles).real + b for n, (a, b) in enumerate(weights))

    # The scales are sums of the same harmonics, so they can be evaluated at turned points exactly.
    degrees = [(n, n // 2) for n in range(12)]

    def design(vectors):
        angles = np.arccos(vectors[..., 2]), np.arctan2(vectors[..., 1], vectors[..., 0])
        return np.stack([sph_harm_y(n, m, *angles).real.ravel() for n, m in degrees], axis=1)

    scales = ml.spherical_wavelets(field(points)).reshape(4, -1)
    turned_scales = design(turned) @ np.linalg.lstsq(design(points), scales.T)[0]
    assert_allclose(ml.spherical_wavelets(field(turned)).reshape(4, -1), turned_scales.T, atol=1e-9)


def test_starck_features_are_weighted_by_area():
    height = unit_vectors(64, 64)[..., 2]
    features = ml.SphericalFeatures().fit_transform([height])[0].reshape(4, 2)
    assert np.sqrt(features[:, 1]).sum() == pytest.approx(3**-0.5)  # The RMS of z on a sphere.
    assert row_areas(64).sum() == pytest.approx(1)


@pytest.mark.parametrize(("shape", "faces"), [((40, 30), 1280), ((1024, 1680), 81920)])
def test_haar_keeps_energy_and_inverts(shape, faces, random):
    image = random.random(shape)
    values, parts = sample_faces(image), ml.spherical_haar(image)
    assert len(values) == sum(part.size for part in parts) == faces
    assert sum((part**2).sum() for part in parts) == pytest.approx((values**2).sum(), rel=1e-12)
    assert_allclose(ml.inverse_spherical_haar(parts), values, atol=1e-12)


def test_the_mesh_covers_the_sphere_and_samples_the_image_where_it_lies():
    assert face_areas(3).sum() == pytest.approx(1)
    assert_allclose(face_areas(3).reshape(-1, 4).sum(axis=1), face_areas(2))
    centres = sphere_mesh(3).mean(axis=1)
    for axis in range(3):
        assert_allclose(
            sample_faces(unit_vectors(90, 120)[..., axis], 3), centres[:, axis], atol=0.02
        )


def test_haar_features_of_a_constant():
    features = ml.SphericalFeatures("haar").fit_transform(np.ones((1, 32, 32)))
    assert_allclose(features[0], [0, 0, 0, 0, 0, 0, 8, 64], atol=1e-12)


@pytest.mark.parametrize("transform", [ml.spherical_wavelets, ml.spherical_haar])
def test_too_many_levels(transform):
    with pytest.raises(ValueError, match="levels must be from 1 to"):
        transform(np.ones((16, 16)), levels=9)
