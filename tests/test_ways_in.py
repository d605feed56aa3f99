"""Boxes, masks, DataFrames, any classes, no labels, and tables of numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import mammolab as ml
from mammolab.papers import ganesan


def as_boxes(table):
    x, y, radius = table["x"], table["y"], table["radius"]
    corners = {
        "xmin": x - radius,
        "ymin": y - radius / 2,
        "xmax": x + radius,
        "ymax": y + radius / 2,
    }
    return table.drop(columns=["x", "y", "radius"]).assign(**corners)


def test_boxes_give_the_same_windows(study):
    table = as_boxes(study.table)
    table.loc[99] = {"path": table["path"][0], "label": "normal", "patient": table["patient"][0]}
    assert_array_equal(study.load(table).rois(32, "lesion").images, study.rois.images)
    upside_down = table.assign(ymin=255 - table["ymax"], ymax=255 - table["ymin"])
    assert study.load(upside_down, origin="bottom-left").table.equals(study.load(table).table)


@pytest.mark.parametrize(("scale", "value"), [(1, 255), (2, 1), (0.5, 7)])
def test_masks_of_any_size_and_value(scale, value, study, tmp_path):
    mask = np.zeros((int(256 * scale),) * 2, np.uint8)
    Image.fromarray(mask).save(tmp_path / "empty.png")
    mask[int(100 * scale) : int(120 * scale), int(60 * scale) : int(100 * scale)] = value
    Image.fromarray(mask).save(tmp_path / "mask.png")
    table = study.table[["path", "patient"]][:3].assign(
        label=["benign", "normal", "normal"],
        mask=[tmp_path / "mask.png", tmp_path / "empty.png", None],
    )
    places = study.load(table).table[["x", "y", "radius"]]
    assert_allclose(places, [[79.5, 109.5, 20], [np.nan] * 3, [np.nan] * 3])
    with pytest.raises(ValueError, match="mask that is not empty"):
        study.load(table.assign(label="benign"))


def test_a_dataframe_is_read_as_its_file_and_left_as_it_is(study):
    table = study.table.set_axis([7] * len(study.table))
    before = table.copy()
    assert study.load(table).table.equals(ml.load_images(study.path).table)
    assert study.load(table.set_index("patient")).table["patient"].tolist() == list(
        table["patient"]
    )
    assert table.equals(before)


def test_any_classes_work_everywhere(study, tmp_path):
    grades = ["$a^$", 10, 2, "B"]
    table = study.table.assign(grade=np.resize(["$a^$", "10.0", "2", "b"], len(study.table)))
    data = study.load(table, columns={"grade": "label"}, classes=grades)
    samples, model = data.rois(32), ganesan.model("dwt", "nmc")
    result = ml.evaluate(model, samples, n_folds=3)
    assert result.classes == result.confusion.index.tolist() == ["$a^$", "10", "2", "B"]
    assert data.breasts(32).classes == result.classes
    swept = ml.sweep(model, samples, {"level": [1, 2]}, n_folds=3)
    for outcome in (result, swept, ml.compare([model], samples, n_folds=3, repeats=1)):
        ml.export_html(outcome, tmp_path / "report.html")
    assert ml.explore(samples).result.classes == result.classes
    ml.plots.gallery(samples)[0].figure.canvas.draw()
    ml.plots.overlay(data, table["path"][0]).figure.canvas.draw()
    ml.plots.ecdf(samples.table["x"], samples.labels).figure.canvas.draw()
    assert list(ml.predict(ml.fit(model, samples), data))[2:] == [f"score_{g}" for g in grades]


def test_of_two_classes_the_last_is_positive(study):
    table = study.table.assign(label=study.table["label"].map({"benign": "z", "malignant": "a"}))
    own = study.load(table, classes=["z", "a"]).rois(32, "lesion")
    ours, usual = (ml.evaluate(ml.dost_model("knn"), each) for each in (own, study.rois))
    called = ours.predictions.query("label == 'a'")["predicted"]
    assert ours.metrics["sensitivity"] == (called == "a").mean()
    assert ours.metrics["auc"] == pytest.approx(usual.metrics["auc"], abs=0.1)


def test_without_labels_there_is_only_prediction(study, tmp_path):
    fitted = ml.fit(ml.dost_model(), study.rois)
    unlabelled = study.load(study.table.drop(columns=["label", "patient"]))
    assert ml.predict(fitted, unlabelled).equals(ml.predict(fitted, study.rois))
    for number, window in enumerate(study.rois.images[:5]):
        Image.fromarray(window).save(tmp_path / f"{number}.tif")
    scores = ml.predict(fitted, ml.load_images(tmp_path))["score_malignant"]
    assert_allclose(scores, fitted.predict_proba(study.rois.images[:5])[:, 1])
    for call in (ml.evaluate, ml.fit, ml.validate):
        with pytest.raises(ValueError, match=r"has no labels.*'label' column"):
            call(fitted, unlabelled.rois(32, "lesion"))


@pytest.fixture
def numbers(random):
    table = pd.DataFrame(
        {"patient": np.arange(90) // 2, "label": ["B", "B", "M", "M", "B", "B"] * 15}
    )
    table["age"] = random.integers(5, 8, 90) * 10.0
    table["original_Mean"] = (table["label"] == "M") + random.normal(size=90)
    table["original_Tiny"] = 1e-9 * random.random(90)
    table.loc[::9, "age"] = np.nan
    return table


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_table_of_numbers_goes_through_any_pipeline(numbers, tmp_path):
    numbers.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    samples = ml.load_features(tmp_path / "a.csv", ["original_*", "Age"])
    assert_allclose(samples.images, numbers[["original_Mean", "original_Tiny", "age"]])
    by_name = make_column_transformer((SimpleImputer(), ["age", "original_Mean"]))
    model = make_pipeline(by_name, LogisticRegression())
    result = ml.evaluate(model, samples)
    folds = PredefinedSplit(result.fold)
    expected = cross_val_predict(model, numbers, samples.labels, cv=folds, method="predict_proba")
    assert_allclose(result.scores, expected)
    assert list(ml.compare([model, "age"], samples).results)[1:] == ["age", "majority class"]
    assert ml.sweep(model, samples, {"C": [1]}).table["auc"].item() == result.metrics["auc"]
    ml.save_model(ml.fit(model, samples[:60]), tmp_path / "model.skops")
    assert ml.validate(ml.load_model(tmp_path / "model.skops"), samples[60:]).metrics["auc"] > 0.5


@pytest.mark.filterwarnings("error::UserWarning")
def test_equal_rows_are_not_duplicates(numbers):
    samples = ml.load_features(numbers.assign(twice=2 * numbers["age"]), ["age", "twice"])
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    assert ml.evaluate(model, samples).predictions["patient"].nunique() == 45
    assert len(ml.evaluate(model, samples[:60], test=samples[60:]).predictions) == 30


@pytest.mark.parametrize(
    ("features", "cause"),
    [(["agee"], "no column 'agee'"), (["age", "label"], "answer away"), (["site"], "not a number")],
)
def test_bad_features(features, cause, numbers):
    with pytest.raises(ValueError, match=cause):
        ml.load_features(numbers.assign(site="north"), features)
