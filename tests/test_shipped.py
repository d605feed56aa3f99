import hashlib
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import mammolab as ml
from mammolab import shipped
from mammolab.classifiers.fourier import FourierRidgeClassifier, _frequencies
from mammolab.classifiers.lesion import TwoViewClassifier, lesion_classifier
from mammolab.papers import lesion_results


@pytest.fixture(scope="module")
def films():
    data = ml.make_phantoms(12, size=256)
    return data.subset(data.table["label"] != "normal")


@pytest.fixture(scope="module")
def windows(films):
    return films.rois(window="lesion")


@parametrize_with_checks([FourierRidgeClassifier(n_waves=128)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_waves_come_from_the_standard_hash():
    # The shipped weights mean nothing with other signs.
    bits = "".join(f"{byte:08b}" for byte in hashlib.shake_128(b"mammolab").digest(3))
    assert _frequencies(3, 7).ravel().tolist() == [1 if bit == "1" else -1 for bit in bits[:21]]


def test_waves_approximate_the_kernel_model(random):
    X = random.normal(size=(400, 30))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    kernel, waves = (
        model.fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1]
        for model in (lesion_classifier(), FourierRidgeClassifier(0.7, 1024))
    )
    assert np.corrcoef(kernel, waves)[0, 1] > 0.95


def test_altered_copies_steady_the_scores(random):
    y = np.arange(200) % 2
    X = y[:, None] + random.normal(size=(200, 6))
    shaken = [X + np.outer(random.normal(size=200), np.eye(6)[0]) for _ in range(4)]

    def change(altered):
        model = FourierRidgeClassifier(n_waves=64).fit(X, y, altered)
        return np.std(model.predict_proba(shaken[0]) - model.predict_proba(X))

    assert change(shaken[1:]) < 0.6 * change([])


def test_two_views_average_their_log_odds(random):
    X = random.normal(size=(60, 5))
    y = X[:, 0] + X[:, 4] > 0
    odds = [LogisticRegression().fit(v, y).decision_function(v) for v in (X[:, :2], X[:, 2:])]
    both = TwoViewClassifier(LogisticRegression(), 2).fit(X, y)
    assert_allclose(both.predict_proba(X)[:, 1], special.expit(np.mean(odds, axis=0)))


def test_the_shipped_model_scores_films_windows_and_features(films, windows, tmp_path):
    model = ml.pretrained("lesion")
    scores = ml.predict(model, films)["score_malignant"]
    features = ml.LesionFeatures().transform(windows.images)
    assert_allclose(model[1:].predict_proba(features)[:, 1], scores)
    assert_allclose(ml.validate(model, windows).risks()[1], scores)
    ml.save_model(model, tmp_path / "model")
    assert_allclose(ml.predict(ml.load_model(tmp_path / "model"), films)["score_malignant"], scores)
    with pytest.raises(ValueError, match="Cut both the same way"):
        ml.predict(model, films.rois())


@pytest.mark.parametrize("name", ["lesion", "lesion-deep"])
def test_shipped_models_are_fresh_and_never_refitted(name, windows):
    ml.pretrained(name)[-1].classes_[:] = "spoilt"
    model = ml.pretrained(name)
    assert model.classes_.tolist() == ["benign", "malignant"]
    with pytest.raises(ValueError, match="validate"):
        ml.evaluate(model, windows)
    assert not hasattr(clone(model), "classes_")


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="lesion, lesion-deep, finder"):
        ml.pretrained("../lesion")


def test_rebuilt_files_have_the_shipped_shapes_whatever_the_number_of_lesions(
    films, windows, tmp_path
):
    shipped.rebuild_lesion_models(windows, films, tmp_path, deep=False)
    new, old = (dict(np.load(folder / "lesion.npz")) for folder in (tmp_path, shipped.WEIGHTS))
    assert {k: v.shape for k, v in new.items()} == {k: v.shape for k, v in old.items()}
    assert ml.validate(shipped.assemble([new]), windows).metrics["auc"] > 0.9
    assert sum(file.stat().st_size for file in shipped.WEIGHTS.glob("lesion*")) < 3.3e6
    with pytest.raises(ValueError, match="same order"):
        shipped.rebuild_lesion_models(windows[::-1], films, tmp_path)


def test_rough_windows_move_by_the_stated_share(films, windows):
    assert_array_equal(shipped.rough_windows(films, 0, 0, 1), windows.images)
    moved = films.subset(films.table["x"].notna())
    moved.table = moved.table.eval("x = x + 0.4 * radius").eval("radius = 1.5 * radius")
    expected = moved.rois(window="lesion").images[0]
    assert_array_equal(shipped.rough_windows(films, 0.2, 0, 1.5)[0], expected)


def test_the_network_is_not_imported_until_it_is_needed(tmp_path):
    script = """if True:
        import sys, numpy as np, pytest, mammolab as ml
        ml.lesion_model(deep=True)
        model = ml.pretrained("lesion-deep")
        assert "torch" not in sys.modules  # From here on, skops imports it if it is installed.
        ml.save_model(model, "model")
        model = ml.load_model("model")
        assert not {"transformers", "huggingface_hub"} & set(sys.modules)
        sys.modules["torch"] = None
        with pytest.raises(ImportError, match=r"pip install .*deep"):
            model[0].transformer_list[1][1].transform(np.ones((1, 128, 128)))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.real_data
def test_the_shipped_model_carries_over_to_mias(real_data):
    (part,) = lesion_results.shipped_on_mias(
        ml.load_mias(real_data / "all-mias.tar.gz"), deep=False
    )
    assert part.table["low"].item() > 0.6
