import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.pipeline import make_pipeline

import mammolab as ml


def test_phantoms_are_seeded_and_have_two_films_a_patient(phantoms, rois):
    assert_array_equal(ml.make_phantoms(60, 0.8, 256).rois(32, "lesion").images, rois.images)
    assert (phantoms.table.groupby("patient")["side"].nunique() == 2).all()
    lesion = phantoms.table.dropna().iloc[0]
    assert phantoms.masks(lesion["path"]).lesion[int(lesion["y"]), int(lesion["x"])]


@pytest.mark.parametrize(
    ("signal", "low", "high"), [(0, 0.3, 0.65), (0.5, 0.65, 0.95), (1, 0.95, 1)]
)
def test_signal_sets_the_difficulty(signal, low, high):
    samples = ml.make_phantoms(signal=signal, size=256).rois(32, "lesion")
    model = make_pipeline(ml.DOSTFeatures("bands"), ml.make_classifier("svm"))
    assert low <= ml.evaluate(model, samples).metrics["auc"] <= high


def test_a_lesion_window_spans_two_diameters(phantoms):
    lesions = phantoms.subset(phantoms.table["kind"] == "mass")
    lesions.read = lambda path: 0.5 + 0.5 * phantoms.masks(path).lesion.astype(np.float32)
    inside = lesions.rois(64, "lesion").images > 0.75
    assert inside.mean() == pytest.approx(np.pi / 16, rel=0.1)
    assert_allclose(ndimage.center_of_mass(inside.sum(axis=0)), 32, atol=1.5)


def test_coordinates_follow_the_breast():
    data = ml.make_phantoms(10, signal=1)
    marked, read = data.subset(data.table["label"] != "normal"), data.read
    marked.read = lambda path: np.where(
        ndimage.binary_erosion(data.masks(path).lesion, iterations=2), 1, 0.7 * read(path)
    )
    breasts = marked.breasts((120, 90))
    assert breasts.images.shape == (10, 120, 90)
    for image, row in zip(breasts.images, breasts.table.itertuples()):
        assert image[round(row.y), round(row.x)] > 0.95
        assert (image[:, :9] > 0).sum() > (image[:, -9:] > 0).sum()


def test_films_are_not_all_held_in_memory(phantoms):
    films, most = [], []

    def read(path):
        films.append(weakref.ref(film := phantoms.read(path)))
        most.append(sum(held() is not None for held in films))
        return film

    ml.Dataset(phantoms.table[:24], read, "watched").breasts(32, n_jobs=2)
    assert len(films) == 24 and max(most) <= 2


@pytest.mark.parametrize("options", [{"size": 0}, {"size": 10**6}, {"window": "round"}])
def test_bad_window_options(options, phantoms):
    with pytest.raises(ValueError, match="must be"):
        phantoms.rois(**options)
