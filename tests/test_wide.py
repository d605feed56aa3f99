import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis, svm

import mammolab as ml


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("width", [5, 300])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svm", {}),
        ("svm", {"gamma": 0.001, "C": 9, "class_weight": "balanced"}),
        ("svm", {"decision_function_shape": "ovo", "gamma": "auto"}),
        ("qdc", {}),
        ("qdc", {"shrinkage": 0.6}),
    ],
)
def test_the_answers_are_scikit_learns(name, options, width, n_classes, random, tmp_path):
    y = random.integers(n_classes, size=160)
    X = 3 * random.normal(size=(160, width)) + random.normal(size=(n_classes, width))[y]
    options = options | (
        {"tol": 1e-9} if name == "svm" else {}
    )  # Or rounding moves where it stops.
    ours = ml.make_classifier(name, **options)[-1]
    plain = svm.SVC if name == "svm" else discriminant_analysis.QuadraticDiscriminantAnalysis
    theirs = plain(**ours.get_params()).fit(X[:100], y[:100])
    ml.save_model(ours.fit(X[:100], y[:100]), tmp_path / "model.skops")
    for model in (ours, ml.load_model(tmp_path / "model.skops")):
        assert_array_equal(model.predict(X[100:]), theirs.predict(X[100:]))
        assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=1e-6)
    single = ml.make_classifier(name, **options)[-1].fit((X[:100] + 50).astype("f4"), y[:100])
    expected = theirs.decision_function(X)
    assert_allclose(single.decision_function((X + 50).astype("f4")), expected, rtol=0.01, atol=0.01)
    assert len(np.unique(theirs.predict(X))) > 1
