import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mammolab as ml
from mammolab.datasets.normals import normal_rows
from mammolab.preprocessing.positions import place_in_breast, windows_in_tissue
from mammolab.preprocessing.windows import cut_window


def test_normal_windows_match_the_lesions_in_place_and_size(phantoms, three_classes):
    table = three_classes.table
    places = np.array(
        [
            place_in_breast(phantoms.read(r.path), np.array([[r.x, r.y]]))[0]
            for r in table.itertuples()
        ]
    )
    normal = three_classes.labels == "normal"
    assert np.median(np.hypot(*(places[normal] - places[~normal]).T)) < 0.02
    assert places[normal].mean(axis=0) == pytest.approx(places[~normal].mean(axis=0), abs=0.03)
    assert_array_equal(table["radius"][normal], table["radius"][~normal])
    for row in table[normal].itertuples():
        masks = phantoms.masks(row.path)
        assert masks.breast[int(row.y), int(row.x)] and not masks.lesion.any()
    assert_array_equal(phantoms.rois(32, "lesion", normals=True).images, three_classes.images)


@pytest.mark.parametrize("number", [0, 1])
def test_a_window_moves_out_of_the_muscle_and_the_air(number):
    data = ml.make_phantoms(1)
    film = data.masks(data.table["path"][number])
    places = np.array([[0.02, 0.02], [1, 0.5], [0.5, 1]])
    for x, y, _ in windows_in_tissue(film.image, places, np.full(3, 40)):
        tissue = 1 + (film.breast & ~film.pectoral)  # A 0 would be taken for padding.
        assert cut_window(tissue, x, y, 40).mean() > 1.99


@pytest.mark.parametrize("axis", [0, 1])
def test_a_window_steps_off_a_black_line(axis):
    data = ml.make_phantoms(1, size=1000)
    film, asked = data.read(data.table["path"][0]).copy(), (np.array([[0.5, 0.6]]), np.array([60]))
    centre = windows_in_tissue(film, *asked)[0, :2].astype(int)
    film.swapaxes(0, axis)[centre[1 - axis]] = 0
    moved = windows_in_tissue(film, *asked)[0, :2]
    assert cut_window(film, *moved, 60).min() > 0
    assert np.hypot(*(moved - centre)) < 60


@pytest.mark.parametrize("seed", range(4))
def test_the_large_window_gets_the_large_breast(seed):
    y, x = np.mgrid[-128:128, :256]
    films = {name: np.float32(np.hypot(x, y) < r) / 2 for name, r in [("small", 50), ("big", 120)]}
    lesions = pd.DataFrame({"path": "big", "x": 55, "y": 128, "radius": [20, 4]})
    hosts = pd.DataFrame({"path": list(films)})
    rows = normal_rows(films.get, lesions, np.array([80, 16]), hosts, seed, 1)
    assert rows["path"].tolist() == ["big", "small"]
