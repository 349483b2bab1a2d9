"""Cost-complexity, leaf-count and reduced-error pruning against a list of every subtree."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.audit import Audit, assert_identical, assert_routes_by_its_rules, assert_same_splits
from reference.subtrees import (
    all_subtrees,
    exact_path,
    leaf_risk,
    least_risks,
    losses,
    size_at,
    total_charge,
)
from reference.tables import WEIGHTS, mixed

from sapwood import DecisionTreeRegressor
from sapwood.tree.pruning import Pruner, _stable_order


@pytest.fixture(params=range(36))
def small(request):
    """A sample, and parameters that keep its tree small enough to enumerate."""
    seed = request.param
    n_classes, weights = (0, 2, 3)[seed % 3], list(WEIGHTS)[seed // 6]
    params = {"max_leaf_nodes": 14, "missing": ("separate", "surrogate", "impute")[seed // 3 % 3]}
    if n_classes:
        params["criterion"] = ("gini", "entropy", "misclassification", "gain_ratio")[seed // 3 % 4]
        params["ccp_risk"] = ("impurity", "error")[seed % 2]
    return mixed(seed, 50, n_classes, weights), params


def test_path(small):
    sample, params = small
    model = sample.fit(**params)
    path = model.pruning_path()
    subtrees = [model.prune(alpha=alpha).tree_ for alpha in path.ccp_alphas]
    charges = [total_charge(subtree, model.ccp_risk) for subtree in subtrees]
    got = np.column_stack([path.ccp_alphas, path.impurities + charges, path.n_leaves])
    assert_allclose(got, exact_path(least_risks(model.tree_, model.ccp_risk)), atol=1e-12)


def test_every_leaf_count(small):
    sample, params = small
    model = sample.fit(**params)
    before = copy.deepcopy(model.tree_)
    for size, risk in enumerate(least_risks(model.tree_, model.ccp_risk), 1):
        pruned = model.prune(n_leaves=size)
        assert pruned.get_n_leaves() == size
        charge = total_charge(pruned.tree_, model.ccp_risk)
        assert leaf_risk(pruned.tree_, model.ccp_risk) + charge == pytest.approx(risk, abs=1e-12)
        Audit(pruned, sample.X, sample.y, sample.weight).check_statistics()
        assert_routes_by_its_rules(pruned, sample.X)
    assert_identical(before, model.tree_)


def test_alphas_on_and_between_the_steps(small):
    sample, params = small
    model = sample.fit(**params)
    least, steps = least_risks(model.tree_, model.ccp_risk), model.pruning_path().ccp_alphas
    for alpha in [*steps, *steps * 0.999, *steps * 1.001, 1e9]:
        pruned = model.prune(alpha=alpha)
        assert pruned.get_n_leaves() == size_at(least, alpha)
        if alpha:
            assert_same_splits(pruned.tree_, sample.fit(ccp_alpha=alpha, **params).tree_)


def test_reduced_error_pruning_finds_the_smallest_best_subtree(small):
    sample, params = small
    model, rng = sample.fit(**params), np.random.default_rng(0)
    rows, weight = rng.integers(0, len(sample.y), 80), rng.integers(0, 4, 80)
    X, y = sample.X[rows], np.where(rng.random(80) < 0.3, sample.y[rows[::-1]], sample.y[rows])
    tree, passes = model.tree_, model.decision_path(X).toarray()
    if tree.is_regression:
        scoring, loss = "squared_error", (y[:, None] - tree.value[:, 0, 0]) ** 2
    else:
        scoring, loss = "error", y[:, None] != model.classes_[tree.majority]
    by_node = weight @ (passes * loss)
    best = min((round(by_node[leaves].sum(), 9), len(leaves)) for leaves in all_subtrees(tree))
    pruned = model.prune(validation=(X, y, weight))
    got = weight @ losses(pruned, X, y, scoring), pruned.get_n_leaves()
    assert got == pytest.approx(best)


def test_zero_ccp_alpha_keeps_splits_that_gain_nothing():
    model = DecisionTreeRegressor(ccp_alpha=0).fit([[0], [0], [1], [1]], [0.1, 0.7, 0.7, 0.1])
    assert model.get_n_leaves() == 2
    assert model.prune(alpha=0).get_n_leaves() == 1
    assert model.pruning_path().n_leaves.tolist() == [1]


@pytest.mark.parametrize("scale", [1e-100, 1e-9, 1e9, 1e100])
def test_the_path_follows_the_unit_of_the_target(scale):
    sample = mixed(1, 80, 0)
    path = sample.fit().pruning_path()
    scaled = sample._replace(y=sample.y * scale).fit().pruning_path()
    assert_array_equal(scaled.n_leaves, path.n_leaves)
    assert_allclose(scaled.ccp_alphas, path.ccp_alphas * scale**2, rtol=1e-9)


def test_cost_complexity_pruning_path_leaves_the_estimator_unfitted():
    sample, model = mixed(0, 40, 0)._replace(categorical=[]), DecisionTreeRegressor(ccp_alpha=9.0)
    path = model.cost_complexity_pruning_path(sample.X, sample.y)
    np.testing.assert_equal(dict(path), dict(sample.fit().pruning_path()))
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"alpha": 0.1, "n_leaves": 2}, "alpha and n_leaves"),
        ({"n_leaves": 0}, "n_leaves.*from 1 to 4"),
        ({"n_leaves": 5}, "n_leaves.*from 1 to 4"),
        ({"n_leaves": 2.5}, "n_leaves"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"ic": "cic"}, "ic.*bic"),
        ({"validation": np.zeros((2, 1))}, "validation"),
    ],
)
def test_bad_arguments(arguments, message):
    model = mixed(0, 20, 0).fit(max_leaf_nodes=4)
    with pytest.raises(ValueError, match=message):
        model.prune(**arguments)


def test_tied_alphas_keep_their_order_on_any_processor():
    rng = np.random.default_rng(0)
    alphas = rng.integers(0, 9, 5000) * (1 + rng.integers(0, 3, 5000) * 2.0**-50)
    assert_array_equal(_stable_order(alphas), np.argsort(alphas, kind="stable"))


def test_a_tree_may_store_inner_values_that_are_not_means():
    tree = DecisionTreeRegressor().fit([[0], [1], [2], [3]], [0, 1, 10, 100]).tree_
    medians, impurities = np.arange(7.0), np.array([9.0, 4, 1, 0, 0, 0, 0])
    stored = replace(tree, node_values=medians, node_impurities=impurities)
    assert_array_equal(stored.value[:, 0, 0], medians)
    pruned = Pruner(stored, "impurity").with_leaves(2)
    assert_array_equal(pruned.leaf_values[:, 0], medians[[1, 6]])
    assert_array_equal(pruned.impurity, impurities[[0, 1, 6]])
    assert_array_equal(pruned.value[:, 0, 0], medians[[0, 1, 6]])
