"""Phantom films: reproducible, true to their masks, and as hard as ``signal`` says."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mammolab.datasets.phantom_films import KINDS, LABELS, SIDES, Lesion, draw_film, place_lesion


def film_with_lesion(patient, label, kind, *, side="left", signal=0.5, size=512):
    lesion = place_lesion((0, patient), label, kind, side=side, size=size)
    return draw_film((0, patient), lesion, side=side, signal=signal, size=size), lesion


@pytest.mark.parametrize("size", [64, 301, 512, 1024])
def test_film_is_an_8_bit_image_with_nested_masks(size):
    film, _ = film_with_lesion(0, "malignant", "mass", size=size)
    assert film.image.dtype == np.float32
    assert all(part.shape == (size, size) for part in film)
    assert 0 <= film.image.min() < film.image.max() <= 1
    np.testing.assert_allclose(255 * film.image, np.rint(255 * film.image), atol=1e-4)
    assert film.pectoral.any() and film.breast[film.pectoral].all()
    assert not film.image[:, [0, -1]].any()
    assert film.image[~film.breast].max() > 0.8, "the film label is missing"


def test_seed_decides_the_pixels():
    first, again, other = (
        draw_film(seed, None, side="left", signal=0.5).image for seed in [(0, 1), (0, 1), (1, 0)]
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_patients_films_mirror_each_other_in_shape_only():
    left, right = (draw_film((0, 3), None, side=side, signal=0.5) for side in SIDES)
    assert left.pectoral[:, :256].any() and not left.pectoral[:, 256:].any()
    both = left.breast & right.breast[:, ::-1]
    assert both.sum() > 0.9 * left.breast.sum()
    assert (left.image == right.image[:, ::-1])[both].mean() < 0.2


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kind", KINDS)
def test_lesions_lie_in_the_breast_and_outside_the_muscle(side, kind):
    for patient in range(10):
        film, lesion = film_with_lesion(patient, "malignant", kind, side=side, signal=1)
        assert 14 <= lesion.radius <= 34
        assert film.lesion[lesion.y, lesion.x]
        assert (film.breast & ~film.pectoral)[film.lesion].all()


@pytest.mark.parametrize("kind", KINDS)
def test_label_has_no_effect_without_signal(kind):
    benign, malignant = (film_with_lesion(2, label, kind, signal=0)[0] for label in LABELS)
    for one, other in zip(benign, malignant, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(("signal", "lowest", "highest"), [(0.5, 0.65, 0.9), (1, 0.9, 1)])
def test_signal_sets_the_difficulty(signal, lowest, highest):
    frequencies = np.fft.fftfreq(128, 1 / 128)
    bands = np.digitize(np.hypot(frequencies[:, None], frequencies), [0.5, 1.5, 3, 6, 12, 24, 48])
    labels, energies = LABELS * 60, []
    for patient, label in enumerate(labels):
        film, lesion = film_with_lesion(patient, label, KINDS[patient % 5 == 0], signal=signal)
        window = film.image[lesion.y - 64 : lesion.y + 64, lesion.x - 64 : lesion.x + 64]
        power = np.abs(np.fft.fft2(window)) ** 2
        energies.append(np.log(np.bincount(bands.ravel(), power.ravel())))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert lowest < cross_val_score(model, energies, labels, scoring="roc_auc").mean() <= highest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"side": "top"}, "side"),
        ({"signal": 1.5}, "signal"),
        ({"size": 8}, "size"),
        ({"lesion": Lesion("normal", "mass", 200, 200, 20)}, "benign"),
        ({"lesion": Lesion("benign", "mass", 900, 200, 20)}, "centre"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        draw_film((0, 0), **{"lesion": None, "side": "left", "signal": 0.5, **change})
