"""Weights enter a forest's draw, and a warm start takes only the rows that it began with."""

import numpy as np
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal

import sapwood
from sapwood import RandomForestClassifier, RandomForestRegressor


def rare(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, rng.random(n) < 1 / (1 + np.exp(4 - 1.5 * X[:, 0] - X[:, 1]))


def recall(kind, sample_weight=None, **params):
    X, y = rare(3000)
    forest = kind(random_state=0, **params).fit(X, y, sample_weight)
    X, y = rare(20_000, 1)
    return forest.predict(X[y]).mean()


def test_recall_rises_with_a_class_weight():
    weights = [None, {False: 1, True: 5}, "balanced", {False: 1, True: 100}]
    ours = [recall(RandomForestClassifier, class_weight=weight) for weight in weights]
    assert (np.diff(ours) > 0.03).all()
    assert recall(RandomForestClassifier, class_weight="balanced_subsample") > ours[1]
    assert recall(RandomForestClassifier, np.where(rare(3000)[1], 100, 1)) == ours[-1]
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9):
        theirs = [recall(sklearn.ensemble.RandomForestClassifier, class_weight=w) for w in weights]
        assert_allclose(ours, theirs, atol=0.06)


def test_rows_come_up_in_proportion_to_their_weight():
    weight = np.tile([0, 0.5, 1, 3, 60] + [1] * 45, 20)
    forest = RandomForestRegressor(400, max_depth=1, random_state=0)
    forest.fit(np.arange(1000)[:, None], np.arange(1000.0), weight)
    draws = np.bincount(np.concatenate(forest.estimators_samples_) % 50) / 400
    assert_allclose(draws, weight[:50] * 980 / weight[:50].sum(), rtol=0.07)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("class_weight", ["balanced", {True: 1000}], ids=str)
def test_the_heaviest_rows_are_out_of_bag_too(class_weight):
    forest = RandomForestClassifier(40, class_weight=class_weight, oob_score=True, random_state=0)
    assert np.isfinite(forest.fit(*rare(2000)).oob_decision_function_).all()


def test_a_row_with_all_the_weight_is_in_every_bag():
    forest = RandomForestRegressor(25, random_state=0).fit([[0], [1], [2]], [5, 6, 7], [0, 1e9, 1])
    assert forest.predict([[1]]) == 6


@pytest.mark.parametrize("kept", [2, 50])
def test_max_samples_may_exceed_the_rows_that_have_weight(kept):
    X, _ = rare(1000)
    forest = RandomForestRegressor(20, max_samples=900, random_state=0)
    bags = forest.fit(X, X[:, 0], np.arange(1000) < kept).estimators_samples_
    assert np.mean([len(bag) for bag in bags]) == pytest.approx(900, rel=0.07)
    assert np.concatenate(bags).max() == kept - 1


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "RandomForestRegressor"])
def test_a_constant_target_is_not_split_under_fractional_weights(name):
    X, _ = rare(200)
    model = getattr(sapwood, name)().fit(X, np.full(200, 0.1), np.abs(X[:, 0]))
    assert not model.apply(X).any()


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("change", ["order", "cell", "label", "weight"])
def test_a_warm_start_refuses_other_data(kind, change, tmp_path):
    X, y = rare(300)
    weight = np.ones(300)
    sapwood.save(kind(3, warm_start=True).fit(X, y, weight), tmp_path / "model")
    forest = sapwood.load(tmp_path / "model").set_params(n_estimators=4)
    forest.fit(np.asfortranarray(X), y, weight * 2)
    if change == "order":
        X[~y] = X[~y][::-1]
    X[7, 1] += 1e-9 * (change == "cell")
    y[7] ^= change == "label"
    weight[7] += change == "weight"
    with pytest.raises(ValueError, match="warm_start needs the same data"):
        forest.set_params(n_estimators=5).fit(X, y, weight)


def test_out_of_bag_importance_refuses_reordered_rows():
    X, y = rare(300)
    forest = RandomForestClassifier(3).fit(X, y)
    with pytest.raises(ValueError, match="in their order"):
        sapwood.permutation_importance(forest, X[::-1], y[::-1], oob=True)


def test_trees_and_bags_are_made_once_until_the_forest_changes():
    X, y = rare(300)
    forest = RandomForestClassifier(3, random_state=0).fit(X, y)
    tree, bag = forest.estimators_[1], forest.estimators_samples_[1]
    assert forest.estimators_[1] is tree and forest.estimators_samples_[1] is bag
    forest.estimators_.clear()
    assert len(forest.estimators_) == 3
    forest.fit(X[:100], y[:100])
    assert_array_equal(forest.estimators_[1].tree_.weighted_n_node_samples[0], 100)


def test_warm_start_without_bootstrap_refuses_other_weights():
    X, weight = np.arange(40.0)[:, None], np.arange(1.0, 41)
    y = np.arange(40) % 2
    model = sapwood.RandomForestClassifier(1, bootstrap=False, warm_start=True).fit(X, y, weight)
    assert len(model.set_params(n_estimators=2).fit(X, y, 2 * weight).estimators_) == 2
    for other, by_class in ((weight[::-1], None), (None, None), (weight, {0: 3})):
        with pytest.raises(ValueError, match="same weights"):
            model.set_params(n_estimators=3, class_weight=by_class).fit(X, y, other)
