"""The lesion features and their classifier, on synthetic masses."""

import pickle

import numpy as np
import pytest
from scipy import ndimage, special, stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammolab.classifiers.lesion import KernelRidgeClassifier, NormalScores, lesion_classifier
from mammolab.transforms.lesion import lesion_feature_table, lesion_features, lesion_rings
from mammolab.transforms.lesion_filters import gradient
from mammolab.transforms.lesion_margin import ANGLES, RADII, find_margins, to_polar

KINDS = ["normal", "benign", "malignant"]


def polar_grid(size=128):
    rows, columns = (np.indices((size, size)) - (size - 1) / 2) * 128 / size
    return np.hypot(rows, columns), np.arctan2(rows, columns)


def make_window(kind, seed=0):
    """Tissue alone, with a smooth mass, or with a spiculated one."""
    rng = np.random.default_rng(seed)
    radius, angle = polar_grid()
    window = 0.5 * ndimage.gaussian_filter(rng.normal(size=radius.shape), 1.5)
    if kind != "normal":
        window += special.expit(rng.uniform(24, 32) - radius)
    if kind == "malignant":
        for spicule in rng.uniform(0, 2 * np.pi, 20):
            beside = radius * np.sin(angle - spicule)
            window += 0.3 * np.exp(-(beside**2) / 3) * (np.cos(angle - spicule) > 0) * (radius > 20)
    return window


@pytest.fixture(scope="module")
def masses():
    labels = np.array(KINDS * 20)
    return np.array([lesion_features(make_window(k, i)) for i, k in enumerate(labels)]), labels


@pytest.mark.parametrize(
    "change",
    [np.fliplr, np.flipud, np.rot90, np.transpose, lambda w: 900 * w + 5e4, lambda w: 1e-200 * w],
)
@pytest.mark.parametrize("kind", KINDS)
def test_features_are_invariant(kind, change):
    window = make_window(kind)
    np.testing.assert_allclose(lesion_features(change(window)), lesion_features(window), atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "window",
    [
        np.zeros((128, 128)),
        np.full((50, 50), 0.1),
        np.ones((1, 1)),
        np.eye(2),
        np.eye(128) * 1e308,
        np.pad([[1]], (20, 107)),
        np.tri(300, dtype=bool),
        np.indices((256, 256)).sum(axis=0) % 2,
    ],
)
def test_degenerate_windows_give_finite_features(window):
    assert np.isfinite(lesion_features(window)).all()
    assert lesion_rings(window).shape == window.shape


@pytest.mark.parametrize("window", [np.ones(9), np.ones((4, 5)), np.full((8, 8), np.nan)])
def test_bad_windows_are_refused(window):
    with pytest.raises(ValueError, match="window"):
        lesion_features(window)


def test_table_describes_each_feature():
    table = lesion_feature_table()
    assert list(table) == ["name", "family", "scale", "ring"]
    assert len(table) == len(lesion_features(make_window("benign")))
    assert table["name"].is_unique
    assert set(table["ring"].dropna()) | {-1} == set(lesion_rings(make_window("benign")).flat)


def test_features_keep_the_values_that_saved_models_were_fitted_on():
    expected = {
        "outline": 31.86708,
        "margin": -4.39839,
        "spicule": -2.63771,
        "edge": 3.67842,
        "ridge": -0.0938,
        "spot": 0.06359,
        "wavelet": 0.08337,
        "scattering": 0.04108,
        "grain": -0.06234,
    }
    table = lesion_feature_table()
    # Uneven weights make a change of order show in the sums too.
    table["value"] = lesion_features(make_window("malignant")) * np.cos(np.arange(len(table)))
    assert table.groupby("family")["value"].sum().to_dict() == pytest.approx(expected, abs=1e-4)


def test_gradient_agrees_with_numpy():
    image = np.random.default_rng(0).random((17, 45), np.float32)
    np.testing.assert_allclose(gradient(image), np.gradient(image)[::-1], atol=1e-6)


def test_polar_view_agrees_with_scipy():
    window = make_window("malignant")
    points = 63.5 + np.stack([np.outer(np.sin(ANGLES), RADII), np.outer(np.cos(ANGLES), RADII)])
    expected = ndimage.map_coordinates(window, points, order=1)
    np.testing.assert_allclose(to_polar(window), expected, atol=1e-5)


def test_margin_and_rings_follow_a_lobed_mass():
    def outline(angle):
        return 30 + 5 * np.sin(3 * angle)

    radius, angle = polar_grid()
    window = special.expit(outline(angle) - radius)
    np.testing.assert_allclose(find_margins(window)[0], outline(ANGLES), atol=1.5)
    assert (lesion_rings(window)[np.abs(radius - outline(angle)) < 0.5] == 2).all()


def test_spicules_raise_the_radial_share(masses):
    features, labels = masses
    radial = features[:, list(lesion_feature_table()["name"]).index("wavelet_radial_scale1_ring4")]
    assert radial[labels == "malignant"].min() > radial[labels == "benign"].max()


def test_grain_tells_patchy_detail_from_even_detail_of_any_strength():
    noise = np.random.default_rng(0).normal(size=(128, 128))
    mass = special.expit((28 - polar_grid()[0]) / 2)
    patches = np.exp(np.sin(2 * np.pi * 0.0475 * np.arange(128)))
    column = list(lesion_feature_table()["name"]).index("grain_patches2_scale0_ring4")
    faint, strong, patchy = (
        lesion_features(mass + strength * noise)[column] for strength in (0.02, 0.1, 0.02 * patches)
    )
    assert strong == pytest.approx(faint, rel=0.1)
    assert patchy > 2 * faint


def test_a_small_mass_has_a_core():
    assert (lesion_rings(special.expit(12 - polar_grid()[0])) == 0).sum() > 50


def test_normal_scores_follow_ranks_and_stay_bounded():
    skewed = np.random.default_rng(0).lognormal(size=(150, 3))
    expected = stats.norm.ppf((stats.rankdata(skewed, axis=0) - 0.5) / len(skewed))
    np.testing.assert_allclose(NormalScores().fit_transform(skewed), expected, atol=1e-9)
    many = np.column_stack([np.arange(5000), np.arange(5000), np.ones(5000)])
    scores = NormalScores().fit(many).transform([[-1e9, 1e9, 1]])
    np.testing.assert_allclose(scores, [[-2.81, 2.81, 0]], atol=0.01)


def test_normal_scores_interpolate_and_give_ties_a_middle_score():
    model = NormalScores().fit([[0], [2], [2], [2], [6]])
    low, second, _, fourth, high = stats.norm.ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    expected = [low, low, (low + second) / 2, 0, 0.75 * fourth + 0.25 * high, high, high]
    scores = model.transform([[-1], [0], [1], [2], [3], [6], [7]])
    np.testing.assert_allclose(scores.ravel(), expected, atol=1e-12)
    model.quantiles_ = model.quantiles_[:, :0]
    with pytest.raises(ValueError, match="Quantiles"):
        model.transform([[1]])


def test_three_classes_are_told_apart_at_any_size(masses):
    features, labels = masses
    model = pickle.loads(pickle.dumps(lesion_classifier().fit(features[:39], labels[:39])))
    assert model.score(features[39:], labels[39:]) == 1
    for zoom in 0.75, 2:
        resized = [lesion_features(ndimage.zoom(make_window(k, 99), zoom)) for k in KINDS]
        assert model.predict(resized).tolist() == KINDS


def test_scores_agree_with_kernel_ridge():
    features = np.random.default_rng(0).normal(size=(60, 4))
    positive = features[:, 0] > 0.3
    model = KernelRidgeClassifier().fit(features, positive)
    reference = KernelRidge(alpha=model.alpha, kernel="rbf", gamma=model.gamma)
    scores = reference.fit(features, positive - positive.mean()).predict(features + 0.1)
    expected = special.expit(special.logit(positive.mean()) + 2 * model.slope_ * scores)
    np.testing.assert_allclose(model.predict_proba(features + 0.1)[:, 1], expected, atol=1e-4)


def test_fewer_centres_change_nothing_when_they_include_every_distinct_sample():
    features = np.random.default_rng(0).normal(size=(60, 4)).repeat(2, axis=0)
    positive = np.arange(120) // 2 % 3 == 0
    features[positive] += 1
    exact = KernelRidgeClassifier().fit(features, positive)
    fewer = KernelRidgeClassifier(max_centres=60).fit(features, positive)
    kept = fewer.predict_proba(features + 0.1)
    np.testing.assert_allclose(kept, exact.predict_proba(features + 0.1), atol=1e-4)


@pytest.mark.parametrize("max_centres", [2000, 150])
def test_probabilities_are_calibrated_despite_repeated_views(max_centres):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3400, 30))
    truth = special.expit(1.5 * features[:, 0])
    labels = rng.random(len(truth)) < truth
    model = lesion_classifier().set_params(kernelridgeclassifier__max_centres=max_centres)
    model.fit(features[:400].repeat(2, axis=0), labels[:400].repeat(2))
    sureness = model.predict_proba(features[400:]).max(axis=1).mean()
    assert sureness == pytest.approx(model.score(features[400:], labels[400:]), abs=0.05)


@parametrize_with_checks([KernelRidgeClassifier(), NormalScores()])
def test_estimator_checks(estimator, check):
    check(estimator)
