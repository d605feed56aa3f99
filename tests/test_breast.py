"""Whole-film preprocessing, against the true masks of phantoms and on real films."""

import numpy as np
import pytest
from scipy import ndimage

import mammolab as ml
from mammolab.datasets.phantom_films import SIDES, draw_film
from mammolab.papers.mask_results import muscle_rates
from mammolab.preprocessing.breast import breast_mask, faces_left, isolate_breast
from mammolab.preprocessing.pectoral import bounding_box, pectoral_mask


def phantom(seed=0, side="left", size=512):
    return draw_film((seed, seed), None, side=side, signal=0.5, size=size)


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("seed", range(8))
def test_masks_match_the_truth(seed, side):
    film = phantom(seed, side)
    breast = breast_mask(film.image)
    assert dice(breast, film.breast) >= 0.95
    assert faces_left(breast) == (side == "right")
    turn = np.s_[:, :: -1 if side == "right" else 1]
    assert dice(pectoral_mask(film.image[turn], breast[turn]), film.pectoral[turn]) >= 0.90


@pytest.mark.parametrize("shape", [(128, 128), (1680, 1024), (701, 1003), (2500, 2000)])
def test_any_size_and_aspect(shape):
    film = phantom()
    stretch = np.ix_(*(np.arange(n) * 512 // n for n in shape))
    breast = breast_mask(film.image[stretch])
    assert dice(breast, film.breast[stretch]) >= 0.95
    assert dice(pectoral_mask(film.image[stretch], breast), film.pectoral[stretch]) >= 0.90


@pytest.mark.parametrize(("gain", "offset"), [(0.06, 0), (0.7, 0.2)])
def test_exposure_does_not_matter(gain, offset):
    film = phantom()
    assert dice(breast_mask(gain * film.image + offset), film.breast) >= 0.95


def test_labels_tape_and_scanner_edges_are_left_out():
    film = phantom()
    image = film.image.copy()
    image[:14, 64:448] += 0.3
    image[:, 420:448] = image[500:, 64:448] = 1
    image[:, 300] = 0.8
    breast = breast_mask(image.clip(0, 1))
    assert dice(breast, film.breast) >= 0.95
    assert not (breast & ~ndimage.binary_dilation(film.breast, iterations=12)).any()


@pytest.mark.parametrize("seed", range(8))
def test_craniocaudal_view_has_no_muscle(seed):
    lower_half = phantom(seed).image[290:]
    view = np.vstack([lower_half[::-1], lower_half])
    breast = breast_mask(view)
    assert not faces_left(breast) and faces_left(breast[:, ::-1])
    assert not pectoral_mask(view, breast).any()


@pytest.mark.parametrize("seed", range(4))
def test_bright_wedge_on_a_craniocaudal_view_is_not_muscle(seed):
    lower_half = phantom(seed).image[290:]
    view = 0.7 * np.vstack([lower_half[::-1], lower_half])
    breast = breast_mask(view)
    top, left, *_ = bounding_box(breast)
    rows, columns = np.indices(view.shape)
    view[breast & (columns - left < 25 - (rows - top) / 7)] += 0.05
    assert not pectoral_mask(view, breast).any()


@pytest.mark.parametrize("gain", [0.8, 1.25])
def test_tape_over_the_top_of_the_breast_is_cut_off(gain):
    film = phantom()
    image = 0.8 * film.image
    image[:40] *= gain
    breast = breast_mask(image)
    assert not breast[:38].any()
    assert dice(breast[48:], film.breast[48:]) >= 0.98


def test_isolated_breast_is_normalised_and_has_no_muscle():
    film = phantom(side="right")
    rows, columns = np.nonzero(ndimage.binary_erosion(film.pectoral, iterations=6))
    for remove in (True, False):
        breast = isolate_breast(film.image, (168, 100), remove_pectoral=remove)
        assert breast.flipped and breast.image.shape == breast.mask.shape == (168, 100)
        assert breast.image.dtype == np.float32
        assert (breast.image.min(), breast.image.max()) == (0, 1)
        assert not breast.image[~breast.mask].any()
        x, y = np.rint(breast.from_film(columns, rows)).astype(int)
        assert breast.mask[y, x].mean() == pytest.approx(0 if remove else 1, abs=0.02)


def test_mirrored_film_gives_the_same_breast():
    image = phantom().image
    one, other = isolate_breast(image), isolate_breast(image[:, ::-1])
    assert np.abs(one.image - other.image).mean() < 0.01


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("size", [128, (420, 256)])
def test_coordinates_follow_a_spot_and_come_back(side, size):
    image = 0.5 * phantom(side=side).image
    image[297:304, 247:254] = 1
    breast = isolate_breast(image, size)
    spots, _ = ndimage.label(breast.image == 1)
    x, y = breast.from_film(250, 300)
    spot = spots == spots[round(y), round(x)]
    assert ndimage.center_of_mass(spot) == pytest.approx((y, x), abs=0.75)
    assert breast.to_film(x, y) == pytest.approx((250, 300))


@pytest.mark.parametrize(
    ("film", "message"),
    [
        (np.zeros((256, 256)), "blank"),
        (np.full((256, 256), 0.5), "blank"),
        (np.full((256, 256), np.nan), "NaN"),
        (np.zeros((256, 256, 3)), "2-D"),
        (np.pad(np.ones((8, 256)), ((124, 124), (0, 0))), "as large as a breast"),
    ],
)
def test_unusable_films_are_named(film, message):
    with pytest.raises(ValueError, match=message):
        isolate_breast(film.astype(np.float32))


@pytest.mark.parametrize("size", [0, 2.5, (1, 2, 3)])
def test_bad_size_is_named(size):
    with pytest.raises(ValueError, match="size"):
        isolate_breast(phantom().image, size)


@pytest.fixture(scope="module")
def mias(real_data):
    return ml.load_mias(real_data)


@pytest.mark.real_data
def test_real_tape_and_lettering_are_left_out(mias):
    taped = breast_mask(mias.read("mdb002"))
    assert not taped[:85].any() and taped[110, 200:550].all()
    film = mias.read("mdb274")
    lettered, plate = breast_mask(film), np.s_[210:270, 570:660]
    letters = film[plate] > 0.6
    assert letters.sum() > 200 and not lettered[plate][letters].any()
    assert lettered[240, 20:520].all()


@pytest.mark.real_data
def test_real_lesions_lie_inside_the_mask(mias):
    lesions = mias.table.dropna(subset="x").itertuples()
    assert sum(breast_mask(mias.read(row.path))[int(row.y), int(row.x)] for row in lesions) == 117


@pytest.mark.real_data
def test_real_muscles_are_found_on_oblique_views_only(real_data, mias):
    films = ml.load_images(real_data / "ddsm-films" / "lesions.csv")
    (rates,) = muscle_rates(films, mias)
    assert rates.table.loc["CC: false muscle", "share"].max() < 0.05
    assert rates.table.loc["MLO: muscle found", "share"].min() >= 0.95
