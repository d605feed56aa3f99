import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mammolab as ml
from mammolab.classifiers.named import CLASSIFIERS

STORED = Path(__file__).parent / "stored"
OPTIONS = [
    *((name, {}) for name in CLASSIFIERS),
    *(("knn", {"metric": metric}) for metric in ("manhattan", "chebyshev", "canberra", "cosine")),
    ("knn", {"algorithm": "ball_tree", "p": 3}),
    ("ldc", {"solver": "eigen", "shrinkage": "auto"}),
    ("adaboost-rf", {"random_state": np.random.RandomState(0)}),
]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("name", "options"), OPTIONS)
def test_every_classifier_can_be_saved(name, options, rois, tmp_path):
    classifier = ml.make_classifier(name, **options)
    for features in ([ml.DOSTFeatures(), ml.WelchSelector()], [ml.SphericalFeatures()]):
        model = make_pipeline(*features, classifier).fit(rois.images, rois.labels)
        ml.save_model(model, tmp_path / "model.skops")
        loaded = ml.load_model(tmp_path / "model.skops")
        assert_array_equal(loaded.predict(rois.images), model.predict(rois.images))


def test_a_saved_model_validates_the_same_in_a_later_process(rois, tmp_path):
    ml.save_model(ml.fit(ml.lesion_model(), rois, random_state=4), tmp_path / "model.skops")
    code = """
import mammolab as ml, pandas as pd
result = ml.validate(ml.load_model("model.skops"), ml.make_phantoms(10, size=256, random_state=2))
pd.to_pickle((result.predictions, result.intervals, result.caption), "out")
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    predictions, intervals, caption = pd.read_pickle(tmp_path / "out")
    test = ml.make_phantoms(10, size=256, random_state=2).rois(32, "lesion")
    expected = ml.evaluate(ml.lesion_model(), rois, test=test, random_state=4)
    assert predictions.equals(expected.predictions) and intervals.equals(expected.intervals)
    assert "overlap of patients could not be checked" in caption


@pytest.fixture
def loaded(rois, tmp_path):
    ml.save_model(ml.fit(ml.dost_model(), rois), tmp_path / "model.skops")
    return ml.load_model(tmp_path / "model.skops")


def test_a_file_names_nobody_but_knows_its_images(loaded, rois, tmp_path):
    ml.save_model(loaded, tmp_path / "again.skops")
    for name in ("model.skops", "again.skops"):
        with zipfile.ZipFile(tmp_path / name) as archive:
            assert not any(b"phantom" in archive.read(part) for part in archive.namelist())
        with pytest.raises(ValueError, match="Identical images"):
            ml.validate(ml.load_model(tmp_path / name), rois[:5])


def test_a_model_from_a_file_is_never_refitted_by_accident(loaded, rois):
    for call in (
        lambda model: ml.evaluate(model, rois),
        lambda model: ml.evaluate(make_pipeline(*model), rois[:40], test=rois[40:]),
        lambda model: ml.compare([model], rois),
        lambda model: ml.sweep(model, rois, {"alpha": [0.1]}),
        lambda model: ml.permutation_test(model, rois, 1),
    ):
        with pytest.raises(ValueError, match=r"validate.*clone"):
            call(loaded)
    expected = ml.evaluate(ml.dost_model(), rois).metrics
    assert ml.evaluate(clone(loaded), rois).metrics.equals(expected)
    frozen = ml.evaluate(FrozenEstimator(loaded), rois)
    assert_array_equal(frozen.predictions["predicted"], loaded.predict(rois.images))


@pytest.mark.parametrize("name", ["dost", "lesion"])
def test_format_1_files_still_open_and_predict_the_same(name, phantoms):
    stored = np.load(STORED / "format1.npz")
    model, images = ml.load_model(STORED / f"format1-{name}.skops"), stored["images"]
    assert_allclose(model.predict_proba(images), stored[name], atol=1e-3)
    table = ml.predict(model, ml.Samples(images, ["benign"] * len(images)))
    assert_allclose(table[["score_benign", "score_malignant"]], stored[name], atol=1e-3)
    with pytest.raises(ValueError, match="does not know how its windows were cut"):
        ml.predict(model, phantoms)


@pytest.mark.parametrize(
    ("name", "cut"),
    [
        ("lesion", {"window": "lesion", "size": 32}),
        ("breasts", {"window": "breast", "size": [32, 32], "remove_pectoral": True}),
        ("svm", {"window": "fixed", "size": 16}),
        ("qdc", {"window": "fixed", "size": 16}),
    ],
)
def test_format_2_files_still_open_and_predict_the_same(name, cut):
    stored, model = np.load(STORED / "format2.npz"), ml.load_model(STORED / f"format2-{name}.skops")
    assert model.training_.cut == cut
    images = stored[f"{name}_images"]
    table = ml.predict(model, ml.Samples(images, ["benign"] * len(images)))
    assert_allclose(table.filter(like="score_"), stored[name], atol=1e-3)


def test_a_stored_finder_still_marks_the_same():
    stored, finder = np.load(STORED / "format2.npz"), ml.load_model(STORED / "format2-finder.skops")
    assert_allclose(finder.find(stored["finder_film"]), stored["finder"], atol=0.02)


def test_what_cannot_be_saved_or_opened(rois, tmp_path):
    path = tmp_path / "model.skops"
    with pytest.raises(NotFittedError, match="Fit the model first"):
        ml.save_model(ml.dost_model(), path)

    def local(X):
        return X

    def fitted(*steps):
        return ml.fit(make_pipeline(ml.DWTFeatures(), *steps), rois)

    for function in (local, lambda X: X):
        with pytest.raises(ValueError, match="could not be opened again"):
            ml.save_model(fitted(FunctionTransformer(function), ml.AdaBoostForest()), path)
    assert not list(tmp_path.iterdir())
    needed = ["numpy.copy", "sklearn.tree._tree.Tree"]
    with pytest.warns(UserWarning, match="trusted=") as said:
        ml.save_model(fitted(FunctionTransformer(np.copy), RandomForestClassifier(2)), path)
    assert str(needed) in str(said[0].message)
    with pytest.raises(TypeError, match=r"numpy\.copy"):
        ml.load_model(path)
    assert len(ml.load_model(path, trusted=needed)) == 3
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        ml.load_model(path)
