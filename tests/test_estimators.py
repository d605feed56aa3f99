import pickle

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine, make_classification, make_moons
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import mammolab as ml
from mammolab.classifiers import forest_kernel
from mammolab.classifiers.named import CLASSIFIERS
from mammolab.features import FEATURES

# As the package compiles these, Python cannot call them.
best_cut = njit(forest_kernel._best_cut.py_func)
purity_bound = njit(forest_kernel._purity_bound.py_func)
bootstraps = njit(forest_kernel._bootstraps.py_func)


@parametrize_with_checks([ml.WelchSelector(), ml.AdaBoostForest(), ml.ParzenClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", FEATURES)
def test_transformers(name, rois):
    transformer = FEATURES[name]()
    features = transformer.fit_transform(rois.images[:9])
    names = transformer.get_feature_names_out()
    assert features.shape == (9, len(set(names)))
    copied = pickle.loads(pickle.dumps(transformer))
    assert_allclose(copied.transform(rois.images[3:5]), features[3:5], rtol=1e-6, atol=1e-7)
    assert_array_equal(clone(transformer).set_params(n_jobs=1).transform(rois.images[:9]), features)
    with pytest.raises(ValueError, match="NaN"):
        transformer.transform(np.full((1, 32, 32), np.nan))
    with pytest.raises(ValueError, match=r"image\[None\]"):
        transformer.transform(rois.images[0])
    with pytest.raises(ValueError, match="fitted on"):
        transformer.transform(np.ones((1, 16, 64)))


def test_lesion_features_are_the_same_on_any_number_of_threads(rois):
    windows = rois.images[:20].repeat(4, axis=1).repeat(4, axis=2)
    assert_array_equal(*(ml.LesionFeatures(n_jobs).transform(windows) for n_jobs in (1, 2)))


def test_a_pipeline_in_a_search(rois):
    grid = {"welchselector__alpha": [1e-3, 0.05], "adaboostforest__random_state": [0]}
    search = GridSearchCV(ml.dost_model(), grid, cv=3).fit(rois.images, rois.labels)
    assert search.best_score_ > 0.65


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("alpha", [1e-3, 0.05, 0.9])
def test_welch_agrees_with_scipy(n_classes, alpha, random):
    y = random.integers(n_classes, size=50)
    X = 1e4 + random.normal(size=(50, 600)) * (1 + y[:, None]) + np.outer(y, random.random(600))
    groups = [X[y == c] for c in range(n_classes)]
    test = stats.ttest_ind if n_classes == 2 else stats.f_oneway
    expected = test(*groups, equal_var=False).pvalue
    selector = ml.WelchSelector(alpha).fit(X, y)
    assert_allclose(selector.pvalues_, expected, rtol=1e-7)
    assert_array_equal(selector.get_support(), expected <= alpha)
    assert not selector.none_passed_


def test_welch_keeps_the_best_if_none_passes_and_never_a_constant(random):
    X, y = random.random((30, 50)), np.arange(30) % 2
    X[:, 0] = 0.1
    selector = ml.WelchSelector(1e-12).fit(X, y)
    assert selector.none_passed_
    assert selector.get_support(indices=True).tolist() == [selector.pvalues_.argmin()]
    assert not ml.WelchSelector(0.999).fit(X, y).get_support()[0]
    X[:, 1] = y
    assert ml.WelchSelector(1e-12).fit(X, y).get_support(indices=True).tolist() == [1]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        *((ml.WelchSelector(alpha), "between 0 and 1") for alpha in (0, 1, -1, np.nan, "big")),
        (ml.AdaBoostForest(n_trees=0), "n_trees"),
        (ml.AdaBoostForest(max_depth=40), "at most 10"),
        (ml.ParzenClassifier("ball"), "hypercube"),
    ],
)
def test_bad_parameters(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(np.eye(4), [0, 0, 1, 1])


@pytest.mark.parametrize(
    "data",
    [
        load_breast_cancer(return_X_y=True),
        load_wine(return_X_y=True),
        make_moons(400, noise=0.35, random_state=0),
        make_classification(400, 60, n_informative=8, flip_y=0.1, random_state=0),
    ],
    ids=["cancer", "wine", "moons", "noisy"],
)
def test_the_forest_is_within_seed_noise_of_scikit_learn(data):
    ours, theirs = [], []
    for seed in range(5):
        X, X_test, y, y_test = train_test_split(*data, test_size=0.4, random_state=seed)
        reference = AdaBoostClassifier(RandomForestClassifier(20, max_depth=2), n_estimators=10)
        theirs.append(reference.set_params(random_state=seed).fit(X, y).score(X_test, y_test))
        ours.append(ml.AdaBoostForest(random_state=seed).fit(X, y).score(X_test, y_test))
    assert abs(np.mean(ours) - np.mean(theirs)) < max(2 * np.std(theirs, ddof=1), 0.015)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_split_is_the_one_that_scikit_learn_finds(n_classes, random):
    for _ in range(20):
        values = random.normal(size=(200, 1)).round(1).astype(np.float32)
        y, counts = random.integers(n_classes, size=200), random.poisson(1, 200)
        stump = DecisionTreeClassifier(max_depth=1).fit(values, y, sample_weight=counts)
        orders = forest_kernel.sort_orders(values)
        assert (np.diff(values[orders[0], 0]) >= 0).all()
        totals = np.bincount(y, counts).astype(int)
        scratch = np.empty(201, np.uint32), np.empty(n_classes, int)
        arguments = values, orders, 0, y.astype(np.uint32), counts.astype(np.int32), totals
        _, threshold = best_cut(*arguments, 0.0, *scratch)
        assert threshold == pytest.approx(stump.tree_.threshold[0], abs=1e-6)


def test_the_purity_bound_is_just_above_the_best_cut(random):
    for n in (10, 200, 5000):
        values, y, counts = random.normal(size=(n, 1)), np.arange(n) % 2, random.poisson(1, n)
        stump = DecisionTreeClassifier(max_depth=1).fit(values, y, sample_weight=counts).tree_
        purity = ((1 - stump.impurity) * stump.weighted_n_node_samples)[1:].sum()
        tallies, totals = counts + (counts * y << 32), np.bincount(y, counts).astype(int)
        bound = purity_bound(values.T.argsort(), 0, tallies, totals, 0 * tallies)
        assert purity < bound < purity * (1 + 2 * forest_kernel.ROUNDING)


def test_a_feature_of_equal_values_does_not_hide_the_best_split(random):
    # In the order of the rows, the constant features would part the classes perfectly.
    y = np.repeat([0, 1], 50)
    X = np.column_stack([y + random.normal(size=100), np.zeros((100, 8))])
    assert (ml.AdaBoostForest(random_state=0).fit(X, y).features_[..., 0] == 0).all()


@pytest.mark.parametrize("n", [2**16, 2**16 + 1])
def test_sort_orders_of_long_tables(n, random):
    X = random.normal(size=(n, 2)).astype(np.float32)
    assert_array_equal(np.take_along_axis(X.T, forest_kernel.sort_orders(X), 1), np.sort(X.T))


def test_bootstraps_follow_the_weights():
    weights, counts = np.array([0.5, 0.0, 0.3, 0.19, 0.01]), np.empty((20000, 5), np.int32)
    scratch = np.empty(5), np.empty(20, np.uint32), np.empty(5)
    bootstraps(weights, np.ones(1, np.uint64), *scratch, counts)
    assert_allclose(counts.mean(axis=0) / 5, weights, atol=0.005)
    assert counts[:, 1].sum() == 0


def test_boosting_follows_algorithm_3():
    X, y = make_moons(200, noise=0.35, random_state=0)
    model, weights = ml.AdaBoostForest(random_state=0).fit(X, y), np.full(200, 1 / 200)
    rows, total = X.astype(np.float32), 0
    for r in range(model.n_rounds_):
        trees = model.features_[[r]], model.thresholds_[[r]], model.leaves_[[r]]
        h = 2 * forest_kernel.weigh_votes(rows, *trees, np.ones(1), 2).argmax(axis=1) - 1
        error = weights[h != 2 * y - 1].sum()
        c = np.log((1 - error) / error) / 2
        assert (model.errors_[r], model.says_[r]) == pytest.approx((error, c))
        weights *= np.exp(-c * (2 * y - 1) * h)
        weights /= weights.sum()
        total += c * h
    assert_array_equal(model.predict(X), total > 0)


def test_a_single_forest_scores_by_its_trees_votes(random):
    y = np.arange(40) % 2
    model = ml.AdaBoostForest(random_state=0).fit(random.random((40, 9)) + 2 * y[:, None], y)
    assert model.n_rounds_ == 1
    assert len(np.unique(model.predict_proba(3 * random.random((99, 9))))) > 5


def test_parzen_agrees_with_kernel_density(random):
    X, y, queries = random.normal(size=(60, 4)), np.arange(60) % 3, random.normal(size=(9, 4))
    model = ml.ParzenClassifier().fit(X, y)
    for c in range(3):
        expected = KernelDensity(bandwidth=model.width_).fit(X[y == c]).score_samples(queries)
        assert_allclose(model.log_densities(queries)[:, c], expected)

    def left_out_likelihood(width):
        kernels = np.exp(-cdist(X, X, "sqeuclidean") / (2 * width**2)) / width**4
        return np.log((kernels * (y[:, None] == y) * (1 - np.eye(60))).sum(axis=1)).sum()

    assert model.width_ == pytest.approx(
        max(np.arange(0.3, 2, 0.005), key=left_out_likelihood), abs=0.006
    )


def test_parzen_far_away_and_in_an_empty_hypercube(random):
    y = np.array([0] * 15 + [1] * 5)
    X = random.normal(size=(20, 2000)) + y[:, None]
    assert ml.ParzenClassifier().fit(X, y).predict(np.full((1, 2000), 50.0)) == 1
    cube = ml.ParzenClassifier("hypercube", width=2).fit([[0], [0.5], [3], [3.2]], [0, 0, 0, 1])
    assert_allclose(cube.predict_proba([[100], [0.2], [3]]), [[0.75, 0.25], [1, 0], [0.5, 0.5]])
    assert_allclose(np.exp(cube.log_densities([[0.2]])), [[2 / 3 / 2, 0]])


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_named_classifiers_mix_with_the_selector_on_three_classes(name, three_classes):
    model = make_pipeline(ml.DOSTFeatures(), ml.WelchSelector(), ml.make_classifier(name))
    assert ml.evaluate(model, three_classes, n_folds=3).metrics["balanced_accuracy"] > 0.6
