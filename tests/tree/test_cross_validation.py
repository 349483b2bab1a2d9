"""Trees sized by cross-validation, against a plain loop that refits and prunes each fold."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from reference.audit import assert_identical, assert_same_splits
from reference.subtrees import cross_validate
from reference.tables import Sample, mixed, slanted
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from sapwood import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from sapwood.estimators import sized_tree
from sapwood.tree import growth

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

SCORINGS = [("squared_error", 0), ("brier", 3), ("error", 2), ("log_loss", 3)]


def assert_results(model, expected):
    for name, values in expected.items():
        near_zero = 1e-8 if name == "cv_se" else 1e-11  # the square root of a rounding error
        assert_allclose(model.cv_results_[name], values, 1e-7, near_zero, err_msg=name)


@pytest.fixture
def folds_used(monkeypatch):
    """The (train, test) pairs of the latest fit."""
    pairs, make_folds = [], sized_tree.make_folds

    def record(cv, n_repeats, data, random_state):
        folds = make_folds(cv, n_repeats, data, random_state)
        pairs[:] = [(np.setdiff1d(range(data.n_rows), fold.test), fold.test) for fold in folds]
        return folds

    monkeypatch.setattr(sized_tree, "make_folds", record)
    return pairs


@pytest.mark.parametrize("search", ["alpha", "leaves"])
@pytest.mark.parametrize(("scoring", "n_classes"), SCORINGS)
@pytest.mark.parametrize(
    ("weights", "params"),
    [
        ("none", {}),
        ("zeros", {"missing": "impute"}),
        ("none", {"missing": "impute", "ccp_risk": "error"}),
        ("whole", {"missing": "surrogate", "min_samples_leaf": 0.04}),
        ("fractional", {"min_weight_fraction_leaf": 0.03, "min_impurity_decrease": 0.005}),
        ("fractional", {"splitter": "oblique"}),
        ("none", {"max_features": 2, "random_state": 3, "max_leaf_nodes": 9}),
        ("none", {"stop": "aic"}),
    ],
    ids=str,
)
def test_results_equal_a_plain_loop(search, scoring, n_classes, weights, params):
    sample = mixed(n_classes, 90, n_classes, weights)
    if "splitter" in params:
        sample = slanted(sample)
    folds = list(KFold(3, shuffle=True, random_state=0).split(sample.X))
    params = params | {"scoring": scoring, "search": search, "max_leaves": 12}
    assert_results(sample.fit(cv=folds, **params), cross_validate(sample, folds, **params))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 4.5}], ids=str)
@pytest.mark.parametrize("weights", ["none", "zeros"])
@pytest.mark.parametrize("missing", ["separate", "impute"])
def test_class_weights(class_weight, weights, missing):
    sample = mixed(0, 90, 4, weights)
    sample = sample._replace(y=np.minimum(sample.y, 2))
    folds = list(KFold(3).split(sample.X))
    params = {"class_weight": class_weight, "scoring": "brier", "missing": missing}
    assert_results(sample.fit(cv=folds, **params), cross_validate(sample, folds, **params))


@pytest.mark.parametrize(
    "splitter",
    [
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=0),
        TimeSeriesSplit(3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_splitters(splitter):
    sample = mixed(0, 60, 2)
    expected = cross_validate(sample, list(splitter.split(sample.X)), "brier")
    assert_results(sample.fit(cv=splitter), expected)


def test_training_rows_may_repeat():
    sample = mixed(0, 60, 0)
    train = np.random.default_rng(0).integers(0, 60, (3, 60))
    folds = [(rows, np.setdiff1d(range(60), rows)) for rows in train]
    params = {"scoring": "squared_error", "max_depth": 3, "level_penalty": 0}
    assert_results(sample.fit(cv=folds, **params), cross_validate(sample, folds, **params))


def test_repeats_are_stratified_partitions_and_are_averaged(folds_used):
    sample = mixed(0, 90, 3)
    model = sample.fit(cv=5, n_repeats=2, max_leaves=8)
    tests = np.array([test for _, test in folds_used])
    assert_equal(np.sort(tests.reshape(2, 90)), [range(90)] * 2)
    assert len(np.unique(tests, axis=0)) == 10
    assert all(np.bincount(sample.y[test]).tolist() == [6, 6, 6] for test in tests)
    assert_results(model, cross_validate(sample, folds_used, "brier", max_leaves=8))


@pytest.mark.parametrize("cv", [4, GroupKFold(4)], ids=["count", "splitter"])
def test_groups_stay_whole(folds_used, cv):
    sample = mixed(0, 80, 2)._replace(categorical=[])
    groups = np.random.default_rng(0).integers(0, 11, 80)
    frame = pd.DataFrame(sample.X, columns=list("abcd")).assign(y=sample.y, site=groups)
    model = DecisionTreeClassifierCV(cv=cv).fit(frame, "y", groups="site")
    assert model.feature_names_in_.tolist() == list("abcd")
    assert len(folds_used) == 4
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds_used)
    assert_results(model, cross_validate(sample, folds_used, "brier"))


@pytest.mark.parametrize("search", ["alpha", "leaves"])
@pytest.mark.parametrize("rule", ["min", "1se"])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_result_is_the_full_tree_at_the_chosen_size(search, rule, n_classes):
    sample = mixed(0, 400, n_classes)
    model, full = sample.fit(cv=5, search=search, rule=rule), sample.fit()
    results = model.cv_results_
    best = results["cv_loss"].argmin()
    bound = results["cv_loss"][best] + (rule == "1se") * results["cv_se"][best]
    row = np.argmax(results["cv_loss"] <= bound)
    assert (model.n_leaves_, model.ccp_alpha_) == (results["n_leaves"][row], results["alpha"][row])
    way = {"alpha": model.ccp_alpha_} if search == "alpha" else {"n_leaves": model.n_leaves_}
    assert_identical(model.tree_, full.prune(**way).tree_)
    larger = pickle.loads(pickle.dumps(model)).prune(n_leaves=model.n_leaves_ + 9)
    assert_same_splits(larger.tree_, full.prune(n_leaves=model.n_leaves_ + 9).tree_)


def test_one_tree_is_grown_for_each_fold(monkeypatch):
    calls, grow = [], growth.TreeGrower.grow
    monkeypatch.setattr(growth.TreeGrower, "grow", lambda *args: calls.append(1) or grow(*args))
    model = mixed(0, 100, 2).fit(cv=5, search="leaves", max_leaves=4)
    assert model.cv_results_["n_leaves"].tolist() == [1, 2, 3, 4]
    assert len(calls) == 5 + 1


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
def test_any_thread_count_gives_the_same_bits(fast_paths, n_classes, missing):
    sample = mixed(0, 200, n_classes, "fractional")
    first, *others = (sample.fit(cv=7, missing=missing, n_jobs=n_jobs) for n_jobs in fast_paths())
    for other in others:
        assert_equal(other.cv_results_, first.cv_results_)
        assert_identical(other.tree_, first.tree_)


@pytest.mark.parametrize("processes", [False, True])
def test_executors_give_the_same_bits(processes):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, spawn) if processes else ThreadPoolExecutor(2) as executor:
        for sample, missing in ((mixed(0, 99, 0), "impute"), (mixed(0, 99, 3), "surrogate")):
            remote = sample.fit(cv=5, missing=missing, executor=executor)
            assert_equal(remote.cv_results_, sample.fit(cv=5, missing=missing).cv_results_)
            assert_identical(pickle.loads(pickle.dumps(remote)).tree_, remote.tree_)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_choice_ignores_the_unit_of_target_and_weights(scale):
    sample = mixed(0, 200, 0, "whole")
    model = sample.fit(cv=5, rule="1se")
    scaled = sample._replace(y=sample.y * scale, weight=sample.weight * scale).fit(cv=5, rule="1se")
    assert scaled.n_leaves_ == model.n_leaves_
    assert_allclose(scaled.cv_results_["cv_se"], model.cv_results_["cv_se"] * scale**2, rtol=1e-7)


@pytest.mark.parametrize("scoring", ["brier", "error", "log_loss"])
def test_a_class_with_fewer_rows_than_folds(folds_used, scoring):
    sample = mixed(0, 50, 2)
    sample.y[7] = 2
    model = sample.fit(cv=5, scoring=scoring)
    assert model.classes_.tolist() == [0, 1, 2]
    assert_results(model, cross_validate(sample, folds_used, scoring))


@pytest.mark.parametrize("n_rows", [1, 2, 3, 9])
@pytest.mark.parametrize("kind", [DecisionTreeClassifierCV, DecisionTreeRegressorCV])
def test_few_rows_lower_the_default_fold_count(folds_used, kind, n_rows):
    X = np.arange(n_rows)[:, None]
    assert np.isfinite(kind().fit(X, X[:, 0] % 2).predict(X)).all()
    assert len(folds_used) == (n_rows if n_rows > 1 else 0)


@pytest.mark.parametrize("search", ["alpha", "leaves"])
@pytest.mark.parametrize("y", [np.zeros(20, int), np.full(20, 7.7)], ids=["class", "number"])
def test_a_constant_target(y, search):
    model = Sample(np.arange(20)[:, None], y, None, []).fit(cv=4, search=search)
    assert model.cv_results_["n_leaves"].tolist() == [1]
    assert model.cv_results_["cv_loss"] == pytest.approx([0])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": 21}, "more folds than the 20 rows"),
        ({"cv": 1}, "cv"),
        ({"cv": 2.5}, "cv"),
        ({"cv": "five"}, "cv"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0, 1], [20])]}, "outside"),
        ({"cv": [([0, 1], [-1])]}, "outside"),
        ({"cv": [([0, 1], [])]}, "empty"),
        ({"cv": [0, 1, 2]}, "cv"),
        ({"cv": KFold(2), "n_repeats": 2}, "n_repeats"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"search": "depth"}, "search"),
        ({"max_leaves": 0}, "max_leaves"),
        ({"scoring": "squared_error"}, "scoring"),
        ({"rule": "2se"}, "rule"),
        ({"executor": "threads"}, "executor"),
    ],
    ids=str,
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        mixed(0, 20, 2).fit(**{"cv": 3} | params)


@pytest.mark.parametrize("search", ["alpha", "leaves"])
@pytest.mark.parametrize("huge", [1e8, 1e13])
def test_a_huge_target_does_not_hide_the_steps_beside_it(search, huge):
    rng = np.random.default_rng(0)
    x, coded = rng.normal(size=400), np.arange(400) < 30
    X, y = np.column_stack([x, coded]), np.where(coded, huge, 10 * x + rng.normal(size=400))
    folds = [(np.arange(400) % 5 != k, np.arange(400) % 5 == k) for k in range(5)]
    model = DecisionTreeRegressorCV(cv=folds, search=search).fit(X, y)
    usual = DecisionTreeRegressorCV(cv=folds, search=search).fit(X, np.minimum(y, 1000))
    assert model.n_leaves_ == usual.n_leaves_ > 10
    assert_allclose(model.cv_results_["cv_loss"][2:], usual.cv_results_["cv_loss"][2:])
