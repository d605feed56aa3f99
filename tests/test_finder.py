import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_widgets import move_every_control

import mammolab as ml
from mammolab.finder import network
from mammolab.finder.candidates import convergence
from mammolab.preprocessing.windows import resize


@pytest.fixture(scope="module")
def films():
    data = ml.make_phantoms(10, signal=1, random_state=3)
    return data.subset(data.table["kind"] != "calcification")


@pytest.fixture(scope="module")
def mass(films):
    return films.table.query("label == 'malignant'").iloc[0]


def test_the_shipped_finder_marks_phantoms_masses(films):
    marks = ml.find_masses(films)
    assert list(marks) == ["path", "x", "y", "radius", "score", "score_malignant"]
    assert marks.groupby("path")["score"].is_monotonic_decreasing.all()
    assert ml.froc(marks, films).at(1)["sensitivity"] >= 0.8
    assert "not for diagnosis" in repr(marks.head()) and "not for diagnosis" in marks._repr_html_()


def test_a_finders_own_marks_show_the_notice(films, mass):
    assert "not for diagnosis" in repr(ml.pretrained("finder").find(films.read(mass["path"])))


@pytest.mark.parametrize("form", ["plain", "mirrored", "large", "uint8", "dim", "cropped"])
def test_marks_are_in_the_films_own_pixels(form, films, mass):
    film, place = films.read(mass["path"]), mass[["x", "y", "radius"]].to_numpy(float)
    film, place = {
        "plain": lambda: (film, place),
        "mirrored": lambda: (film[:, ::-1], place * [-1, 1, 1] + [511, 0, 0]),
        "large": lambda: (resize(film, 2048, 2048), 4 * place),
        "uint8": lambda: ((255 * film).astype(np.uint8), place),
        "dim": lambda: (film / 16, place),
        "cropped": lambda: (film[10:, 50:], place - [50, 10, 0]),
    }[form]()
    best = ml.find_masses(film).iloc[0]
    assert np.hypot(*(best[["x", "y"]] - place[:2])) < place[2] / 2
    assert 0.6 < best["radius"] / place[2] < 2


@pytest.mark.parametrize(
    ("film", "cause"),
    [
        (np.zeros((300, 300)), "blank"),
        (np.ones((20, 20)), "at least 100"),
        (np.ones((300, 300, 3)), "2-D"),
        (np.full((300, 300), np.nan), "NaN"),
        (np.random.default_rng(0).random((300, 300)), "breast"),
        (np.tile(np.linspace(0, 1, 300), (400, 1)), "breast"),
        (np.pad(np.ones((12, 90)), 150), "breast"),
    ],
)
def test_images_without_a_breast(film, cause):
    with pytest.raises(ValueError, match=cause):
        ml.find_masses(film)


def test_convergence_peaks_on_a_hill_and_not_on_a_ridge():
    rows, columns = np.indices((60, 90))
    hill = convergence(np.exp(-((rows - 20) ** 2 + (columns - 50) ** 2) / 30), 4)
    assert np.unravel_index(hill.argmax(), hill.shape) == (20, 50) and hill.max() > 0.9
    assert convergence(np.exp(-((rows - 20) ** 2) / 30), 4).max() < 0.7


def test_the_networks_gradient_and_symmetry(random):
    weights = [each.astype(float) for each in network.initial_weights(random)]
    rays = random.normal(size=(3, len(network.ANGLES), len(network.REACHES), network.N_CHANNELS))
    whole, direction = random.normal(size=(3, network.N_CONTEXT)), random.normal(size=(3, 2))
    output, backward = network._forward(weights, rays, whole)
    for number, gradient in enumerate(backward(direction)):
        step, moved = 1e-7 * random.normal(size=gradient.shape), list(weights)
        moved[number] = weights[number] + step
        change = ((network._forward(moved, rays, whole)[0] - output) * direction).sum()
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)
    assert_allclose(network._forward(weights, np.roll(rays, 5, 1)[:, ::-1], whole)[0], output)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_finder_learns_from_a_users_masses_and_can_be_saved(films, tmp_path):
    data = ml.make_phantoms(10, signal=1, size=256)
    finder = ml.MassFinder(n_marks=3).fit(data.subset(data.table["kind"] != "calcification"))
    ml.save_model(finder, tmp_path / "finder.skops")
    marks = ml.find_masses(films, ml.load_model(tmp_path / "finder.skops"))
    assert ml.froc(marks, films).at(0.5)["sensitivity"] >= 0.7
    first = finder.find(films.read(marks["path"][0]))
    assert_allclose(marks[list(first)][:3], first)
    with pytest.raises(ValueError, match="must give a box"):
        ml.MassFinder().fit(data.subset(data.table["label"] == "normal"))


def test_froc_counts_as_its_rule_says():
    table = pd.DataFrame(
        [
            ["a", "benign", 10, 10, 9, 5, 1, 15, 19],
            ["b", "malignant", 50, 50, 10, *[np.nan] * 4],
            ["c", "normal", *[np.nan] * 7],
            ["d", "benign", 5, 5, 2, *[np.nan] * 4],
        ],
        columns=["path", "label", "x", "y", "radius", "xmin", "ymin", "xmax", "ymax"],
    )
    marks = pd.DataFrame(
        [
            ["a", 14, 18, 0.9],  # In the box, though outside the circle.
            ["a", 10, 10, 0.8],  # A further mark on a found mass.
            ["a", 17, 10, 0.7],  # In the circle, but outside the box.
            ["c", 10, 10, 0.6],
            ["b", 57, 57, 0.5],
            ["b", 58, 58, 0.5],
        ],
        columns=["path", "x", "y", "score"],
    )
    data = ml.Dataset(table, None, "toy")
    result = ml.froc(marks, data)
    assert_allclose(
        result.curve[["false_marks", "sensitivity"]] * [4, 3],
        [[0, 0], [0, 1], [1, 1], [2, 1], [3, 2]],
    )
    assert [3 * result.at(rate)["sensitivity"] for rate in (0.5, 0.75, 9)] == pytest.approx(
        [1, 2, 2]
    )
    assert (result.table["low"] < result.table["sensitivity"]).all()
    assert ml.plots.froc(result).lines
    with pytest.raises(ValueError, match="films that toy lacks"):
        ml.froc(marks.assign(path="z"), data)


def test_the_film_explorer_scores_a_click(films, mass):
    view = ml.explore_film(films)
    move_every_control(view)
    view.controls["film"].value = mass["path"]
    across, up = view.film_axes.transData.transform(mass[["x", "y"]].to_numpy(float))
    size = {"boundingRectWidth": 380, "boundingRectHeight": 220}  # Shown at half its size.
    view._clicked({"relativeX": across / 2, "relativeY": 220 - up / 2, **size})
    assert_allclose(view.place, mass[["x", "y"]].to_numpy(float))
    assert view.error is None and "not for diagnosis" in view.text
