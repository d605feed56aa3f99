import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mammolab as ml
from mammolab.classifiers.named import CLASSIFIERS

NAME = "=1+1 <script>x</script> $a^$"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def outcomes(rois):
    samples, model = (
        ml.Samples(rois.images, rois.labels, ["@" + p for p in rois.patients], name=NAME),
        ml.dost_model(),
    )
    return [
        ml.evaluate(model, samples, random_state=17),
        ml.compare({NAME: model, "-" + NAME: model}, samples, random_state=17),
        ml.sweep(
            model,
            samples,
            {"alpha": [0.01, 0.1], "classifier": ["adaboost-rf", "svm"]},
            random_state=17,
            n_folds=3,
        ),
        ml.permutation_test(model, samples, 3, random_state=17),
    ]


@pytest.mark.parametrize("number", range(4))
def test_users_text_stays_text(number, outcomes, tmp_path):
    ml.export_csv(outcomes[number], tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert set(table["dataset"]) == {"'" + NAME} and set(table["protocol"]) == {"strict"}
    assert not table.select_dtypes(str).stack().str.match("[=+@-]").any()

    ml.export_html(outcomes[number], tmp_path / "a.html", title=NAME)
    page = BeautifulSoup((tmp_path / "a.html").read_text(encoding="utf-8"), "html.parser")
    assert page.h1.text == NAME and not page.find_all(["script", "link"])
    assert page.img and all(image["src"].startswith("data:") for image in page.find_all("img"))
    facts = {row.th.text: row.td.text for row in page.find_all("tr") if row.th and row.td}
    assert (facts["data set"], facts["seed"], facts["numpy"]) == (NAME, "17", np.__version__)
    assert "welchselector__alpha" in facts


def test_numbers_stay_numbers(outcomes, tmp_path):
    ml.export_csv(outcomes[1], tmp_path / "a.csv")
    assert_allclose(pd.read_csv(tmp_path / "a.csv")["difference"], outcomes[1].table["difference"])


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_can_be_saved(name, rois, tmp_path):
    for features in (ml.DOSTFeatures(), ml.SphericalFeatures()):
        model = ml.dost_model(name).set_params(dostfeatures=features).fit(rois.images, rois.labels)
        ml.save_model(model, tmp_path / "model.skops")
        assert_array_equal(
            ml.load_model(tmp_path / "model.skops").predict(rois.images), model.predict(rois.images)
        )


def test_a_saved_model_works_in_a_later_process(rois, tmp_path):
    model = ml.lesion_model().fit(rois.images[9:], rois.labels[9:])
    ml.save_model(model, tmp_path / "model.skops")
    np.save(tmp_path / "new.npy", rois.images[:9])
    code = """
import mammolab as ml, numpy as np
np.save("out", ml.load_model("model.skops").predict_proba(np.load("new.npy")))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert_allclose(np.load(tmp_path / "out.npy"), model.predict_proba(rois.images[:9]))


@pytest.mark.parametrize("name", ["dost", "lesion"])
def test_format_1_files_still_open_and_predict_the_same(name):
    stored = np.load(STORED / "format1.npz")
    model = ml.load_model(STORED / f"format1-{name}.skops")
    assert_allclose(model.predict_proba(stored["images"]), stored[name], atol=1e-3)


def test_what_cannot_be_saved_or_opened(rois, tmp_path):
    path = tmp_path / "model.skops"
    with pytest.raises(NotFittedError, match="Fit the model first"):
        ml.save_model(ml.dost_model(), path)
    model = make_pipeline(ml.DWTFeatures(), FunctionTransformer(np.copy), ml.AdaBoostForest())
    ml.save_model(model.fit(rois.images, rois.labels), path)
    with pytest.raises(TypeError, match=r"numpy\.copy"):
        ml.load_model(path)
    assert len(ml.load_model(path, trusted=["numpy.copy"])) == 3
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        ml.load_model(path)
