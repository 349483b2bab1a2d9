"""Bagging, voting, warm starts and quantiles, against plain recomputation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import bits, fit, make, outputs
from reference.tables import draw, mixed

import sapwood

FOREST = "RandomForest"


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", [0, 2, 4])
def test_one_tree_on_every_row_and_feature_is_the_single_tree(seed, n_classes):
    sample = draw(seed, 400, n_classes, weights="fractional")
    shape = {"min_samples_leaf": 12, "max_depth": 4}  # small nodes would tie between features
    forest = fit(FOREST, sample, n_estimators=1, bootstrap=False, max_features=None, **shape)
    grown, single = forest.estimators_[0].tree_, sample.fit(**shape).tree_
    for name in ("feature", "threshold", "children_right", "value"):
        assert_array_equal(getattr(grown, name), getattr(single, name))


@pytest.mark.parametrize("weights", ["none", "fractional", "zeros"])
def test_each_tree_is_the_tree_of_its_bag(weights):
    sample = draw(0, 300, 0, weights=weights)
    shape = {"min_samples_leaf": 8, "max_depth": 4}
    forest = fit(FOREST, sample, max_features=None, **shape)
    weight = np.ones(300) if sample.weight is None else sample.weight
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert len(bag) == pytest.approx(np.count_nonzero(weight), abs=9) and weight[bag].all()
        single = sample._replace(weight=1.0 * np.bincount(bag, minlength=300)).fit(**shape)
        assert_allclose(tree.predict(sample.X), single.predict(sample.X), atol=1e-12)


@pytest.mark.parametrize(("max_samples", "size"), [(None, 2000), (0.25, 500), (70, 70)])
def test_bags_are_drawn_with_replacement(max_samples, size):
    bags = fit(FOREST, draw(0, 2000, 2), max_samples=max_samples, max_depth=1).estimators_samples_
    assert {len(bag) for bag in bags} == {size}
    out = np.mean([1 - len(set(bag)) / 2000 for bag in bags])
    assert out == pytest.approx(np.exp(-size / 2000), abs=0.01)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "params", [{}, {"missing": "surrogate"}, {"missing": "impute"}, {"splitter": "oblique"}]
)
def test_a_forest_predicts_the_mean_of_its_trees(n_classes, params):
    sample = mixed(1, 300, n_classes, "fractional")
    forest = fit(FOREST, sample, min_samples_leaf=3, **params)
    each = [outputs(tree, sample.X) for tree in forest.estimators_]
    assert_allclose(outputs(forest, sample.X), np.mean(each, axis=0), atol=1e-12)
    assert_array_equal(forest.apply(sample.X).T, [t.apply(sample.X) for t in forest.estimators_])
    shares = np.mean([tree.feature_importances_ for tree in forest.estimators_], axis=0)
    assert_allclose(forest.feature_importances_, shares)


def test_hard_voting_counts_each_trees_class():
    sample = mixed(0, 300, 3)
    forest = fit(FOREST, sample, max_depth=3, voting="hard")
    votes = np.mean([np.eye(3)[tree.predict(sample.X)] for tree in forest.estimators_], axis=0)
    assert_allclose(forest.predict_proba(sample.X), votes)
    assert_array_equal(forest.predict(sample.X), votes.argmax(axis=1))
    soft = fit(FOREST, sample, max_depth=3).predict_proba(sample.X)
    assert_array_equal(forest.set_params(voting="soft").predict_proba(sample.X), soft)


def test_features_are_drawn_on_while_those_drawn_are_constant():
    X = np.zeros((64, 30))
    X[:, 17] = np.arange(64)
    forest = make(FOREST, False, bootstrap=False, max_features=1).fit(X, X[:, 17] % 5)
    assert_allclose(forest.predict(X), X[:, 17] % 5)


def test_copies_of_a_column_share_its_importance():
    sample = draw(0, 200, 2, ("normal",))
    forest = make(FOREST, True, n_estimators=90, max_features=None)
    forest.fit(np.tile(sample.X, 3), sample.y)
    assert_allclose(forest.feature_importances_, 1 / 3, atol=0.08)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_warm_start_gives_the_forest_grown_at_once(n_classes):
    sample = mixed(0, 120, n_classes, "zeros")
    whole = fit(FOREST, sample, n_estimators=30, oob_score=True)
    forest = fit(FOREST, sample, n_estimators=7, warm_start=True)
    forest.predict(sample.X)
    for _ in range(2):  # the second adds no tree
        forest.set_params(n_estimators=30, oob_score=True).fit(sample.X, sample.y, sample.weight)
        assert bits(forest) == bits(whole)
        assert forest.oob_score_ == whole.oob_score_
        assert_array_equal(outputs(forest, sample.X), outputs(whole, sample.X))
    if not n_classes:
        assert_array_equal(*(one.predict_quantiles(sample.X, [0.3]) for one in (forest, whole)))


def test_a_warm_start_refuses_fewer_trees_and_other_data():
    sample = draw(0, 50, 0)
    forest = fit(FOREST, sample, warm_start=True)
    with pytest.raises(ValueError, match="at least the 8 trees"):
        forest.set_params(n_estimators=3).fit(sample.X, sample.y)
    with pytest.raises(ValueError, match="same data"):
        forest.set_params(n_estimators=9).fit(sample.X[:40], sample.y[:40])
    assert len(forest.estimators_) == 8


@pytest.mark.parametrize("weights", ["none", "fractional", "zeros"])
@pytest.mark.parametrize(
    "params", [{}, {"ccp_alpha": 0.02}, {"max_leaf_nodes": 9}, {"stop": "aic"}]
)
def test_quantiles_are_those_of_the_rows_that_share_a_leaf(weights, params):
    sample, wanted = mixed(2, 150, 0, weights), np.array([0.913, 0.107, 0.503, 0, 1])
    forest = fit(FOREST, sample, min_samples_leaf=4, **params)
    new = mixed(2, 150, 0).X[::-1][:40] + np.isin(range(4), sample.categorical, invert=True) * 0.01
    trained, found = forest.apply(sample.X), forest.apply(new)
    share = np.zeros((len(new), 150))
    for tree, bag in enumerate(forest.estimators_samples_):
        weight = np.bincount(bag, minlength=150) * 1.0
        if not forest.bootstrap and sample.weight is not None:
            weight *= sample.weight
        together = (found[:, tree, None] == trained[:, tree]) * weight
        share += together / together.sum(axis=1, keepdims=True) / 8
    assert_allclose(share @ sample.y, forest.predict(new), atol=1e-12)
    order, expected = np.argsort(sample.y), []
    for row in share[:, order]:
        places = np.searchsorted(np.cumsum(row[row > 0]), wanted - 1e-10)
        expected.append(sample.y[order][row > 0][places])
    assert_array_equal(forest.predict_quantiles(new, wanted), expected)
    assert_array_equal(forest.predict_quantiles(new, 0.107), np.array(expected)[:, 1])


def test_text_columns_score_no_worse_than_their_codes():
    rng = np.random.default_rng(0)
    codes = pd.DataFrame({"x": rng.normal(size=6000), "port": rng.integers(0, 40, 6000)})
    codes["plane"] = rng.integers(0, 600, 6000)  # noise, with many levels
    y = codes.x + rng.normal(size=40)[codes.port] + rng.normal(size=6000)
    text = codes.astype({"port": str, "plane": str})
    scores = [
        make(FOREST, False, n_estimators=30).fit(X[:4500], y[:4500]).score(X[4500:], y[4500:])
        for X in (text, codes)
    ]
    assert scores[0] > scores[1] - 0.01


@pytest.mark.parametrize(
    "params",
    [
        {"n_estimators": 0},
        {"max_samples": 51},
        {"max_samples": 0.5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"voting": "loud"},
        {"executor": "threads"},
    ],
)
def test_a_bad_parameter_is_named(params):
    sample = draw(0, 50, 2)
    with pytest.raises(ValueError, match=next(iter(params))):
        sapwood.RandomForestClassifier(**params).fit(sample.X, sample.y)
