"""fit, predict and validate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import mammolab as ml
from mammolab.papers import ganesan


@pytest.fixture(scope="module")
def others():
    return ml.make_phantoms(20, signal=0.8, size=256, random_state=5)


def test_validating_a_fit_is_evaluating_on_a_test_set(rois, others):
    model, test = ml.dost_model(), others.rois(32, "lesion")
    fitted = ml.fit(model, rois)
    expected, result = ml.evaluate(model, rois, test=test), ml.validate(fitted, others)
    assert repr(result) == repr(expected) and result.predictions.equals(expected.predictions)
    assert not hasattr(model, "classes_") and "could not" not in result.caption

    plain = model.set_params(adaboostforest__random_state=0).fit(rois.images, rois.labels)
    assert_allclose(result.scores, plain.predict_proba(test.images))
    assert_allclose(fitted.predict_proba(test.images), result.scores)
    table = ml.predict(fitted, others)
    assert table.equals(result.predictions[table.columns])


@pytest.mark.parametrize(
    "cut", [lambda data: data.rois(16, normals=True), lambda data: data.breasts((32, 16), False)]
)
def test_a_data_set_is_cut_as_in_training(cut, others):
    fitted = ml.fit(ganesan.model("dwt", "ldc"), cut(ml.make_phantoms(10, size=256)))
    result = ml.validate(fitted, others)
    assert result.classes == ["normal", "benign", "malignant"]
    assert_array_equal(result.predictions["predicted"], fitted.predict(cut(others).images))


def test_windows_that_were_cut_otherwise_are_refused(rois, others):
    fitted = ml.fit(ml.dost_model(), rois)
    for samples in (others.rois(32), others.rois(64, "lesion"), others.breasts(32)):
        for call in (ml.predict, ml.validate):
            with pytest.raises(ValueError, match="learnt from lesion windows of 32 x 32"):
                call(fitted, samples)
    bare = ml.Samples(others.rois(32).images, others.rois(32).labels, range(20))
    assert "cut of the windows could not be checked" in ml.validate(fitted, bare).caption


def test_a_model_does_not_guess_how_its_windows_were_cut(rois, others, tmp_path):
    with pytest.raises(NotFittedError):
        ml.predict(ml.dost_model(), others)
    refitted = ml.fit(ml.dost_model(), rois).fit(rois.images[:, ::-1], rois.labels)
    with pytest.raises(ValueError, match="does not know how"):
        ml.predict(refitted, others)
    table = rois.table[["label", "patient"]].assign(path=range(len(rois)))
    crops = ml.Dataset(table, lambda row: rois.images[row], "crops")
    with pytest.raises(ValueError, match="ready-cut"):
        ml.predict(ml.fit(ml.dost_model(), crops.rois(32)), others)


@pytest.mark.parametrize(
    ("seen", "unseen", "same"),
    [(7, 7.0, True), ("P1", " p1 ", True), ("7.0", "7", True), ("007", "7", False)],
)
def test_a_patient_on_both_sides_is_refused_however_spelt(seen, unseen, same, rois):
    train = ml.Samples(rois.images[:40], rois.labels[:40], [seen] * 40)
    test = ml.Samples(rois.images[40:], rois.labels[40:], [unseen] * 20)
    if same:
        with pytest.raises(ValueError, match="patients are in both"):
            ml.evaluate(ml.dost_model(), train, test=test)
    else:
        assert len(ml.evaluate(ml.dost_model(), train, test=test).predictions) == 20


def test_without_patients_images_are_still_checked_and_the_caption_says_so(rois):
    train, test = (ml.Samples(part.images, part.labels) for part in (rois[:40], rois[40:]))
    assert "patients could not be checked" in ml.evaluate(ml.dost_model(), train, test=test).caption
    test.images = np.concatenate([test.images[1:], train.images[:1]]).astype(float)
    with pytest.raises(ValueError, match="Identical images"):
        ml.evaluate(ml.dost_model(), train, test=test)
