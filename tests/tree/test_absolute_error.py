"""criterion="absolute_error", against brute force and scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from reference import splits
from reference.audit import Audit, assert_identical
from reference.tables import NUMBERS, WEIGHTS, draw, slanted
from sklearn.model_selection import KFold

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
MAE = {"criterion": "absolute_error"}


def median(y, weight):
    """The middle of the values that have the least absolute error."""
    errors = np.abs(y - y[:, None]) @ weight
    best = y[errors <= errors.min() * (1 + 1e-13)]
    return (best.min() + best.max()) / 2


def error(y, weight, sides):
    """Of each side, given as a row of flags, about its best value."""
    return ((sides * weight) @ np.abs(y - y[:, None])).min(axis=-1)


class MedianAudit(Audit):
    def _cost(self, rows):
        return error(self.y[rows], self.weight[rows], True)

    def value(self, rows):
        return [median(self.y[rows], self.weight[rows])]

    def residuals(self, rows):
        signs = np.sign(self.y[rows] - self.value(rows))
        return splits.residuals(signs, self.weight[rows], 0)

    def splits_of(self, feature, rows):
        x, y, weight = self.X[rows, feature], self.y[rows], self.weight[rows]
        if feature in self.categorical:
            levels = np.unique(np.nan_to_num(x, nan=-1), return_inverse=True)[1]
            left = np.arange(1, 2 ** levels.max())[:, None] >> levels & 1 == 1
            left = left[: 0 if self.min_leaf > 1 else None]  # a limit may rule out the best pair
            cuts = np.full(len(left), np.nan)
        else:
            cuts, left = splits.numeric_sides(x)
        gains = error(y, weight, True) - error(y, weight, left) - error(y, weight, ~left)
        allowed = np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= self.min_leaf
        order = np.argsort(cuts, kind="stable")
        return [splits.Split(feature, cuts[i], gains[i], 0) for i in order[allowed[order]]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
def test_splits_equal_brute_force(fast_paths, seed, weights, missing):
    kinds = np.random.default_rng([seed, len(weights), len(missing)]).choice(list(NUMBERS), 3)
    sample = draw(seed + len(weights), 90, 0, kinds, (3, 9), 0.1, weights)
    params = MAE | {"missing": missing, "min_samples_leaf": 1 + seed // 2 * 2}
    params |= {"level_penalty": 0} if seed else {}
    first, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
    MedianAudit(first, *sample[:3]).check()
    for other in others:
        assert_identical(first.tree_, other.tree_)


def test_the_best_subset_need_not_follow_the_levels_medians():
    rows = {"a": [0] * 9, "b": [4.5] * 3 + [10] * 2, "c": [5.5] * 3 + [0] * 2, "d": [10] * 9}
    X, y = [[name] for name in rows for _ in rows[name]], np.concatenate(list(rows.values()))
    model = sapwood.DecisionTreeRegressor(max_depth=1, level_penalty=0, **MAE).fit(X, y)
    assert model.predict([[name] for name in rows]).tolist() == [0, 10, 0, 10]


@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
@pytest.mark.parametrize("tails", [1, 30])
def test_large_nodes_are_the_same_in_every_build(fast_paths, weights, tails):
    sample = draw(tails, 3000, 0, ("normal", "normal", "rounded", "sparse"), (40,), 0.05, weights)
    sample = sample._replace(y=sample.y + np.random.default_rng(0).standard_t(tails, 3000).round(1))
    first, *others = (sample.fit(n_jobs=n_jobs, **MAE) for n_jobs in fast_paths())
    for other in others:
        assert_identical(first.tree_, other.tree_)


def test_weights_that_throw_the_median_back_and_forth():
    """Heavy rows at the two ends take turns, and each crosses the many light rows between."""
    rng, n = np.random.default_rng(0), 400
    y = np.r_[rng.random(n // 2), (2 + rng.random(n // 2)) * (-1) ** np.arange(n // 2)]
    weight = np.r_[rng.uniform(1e-4, 2e-4, n // 2), 1.5, np.ones(n // 2 - 1)]
    X = np.column_stack([np.arange(n), -np.arange(n), rng.permutation(n)]) * 1.0
    for column in X.T:
        model = sapwood.DecisionTreeRegressor(max_depth=2, min_samples_leaf=30, **MAE)
        MedianAudit(model.fit(column[:, None], y, weight), column[:, None], y, weight).check()


def test_the_size_of_an_outlier_does_not_matter():
    sample = draw(0, 500, 0)
    params = MAE | {"max_depth": 4, "min_samples_leaf": 10}
    near, far = (
        sample._replace(y=np.r_[size, -size, sample.y[2:]]).fit(**params) for size in (1e2, 1e17)
    )
    assert_array_equal(near.predict(sample.X), far.predict(sample.X))


@pytest.mark.parametrize("weights", ["none", "fractional"])
@pytest.mark.parametrize("params", [{"max_depth": 3}, {"max_leaf_nodes": 9}], ids=str)
def test_splits_equal_scikit_learns(weights, params):
    sample = draw(2, 1000, 0, ("normal",) * 5, weights=weights)
    sample = sample._replace(X=sample.X.astype(np.float32))
    params = MAE | {"min_samples_leaf": 25} | params
    ours = sample.fit(**params)
    theirs = sklearn.tree.DecisionTreeRegressor(random_state=0, **params).fit(*sample[:3])
    assert_allclose(ours.predict(sample.X), theirs.predict(sample.X))
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(theirs.tree_.impurity))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(
        ours.pruning_path().ccp_alphas, theirs.cost_complexity_pruning_path(*sample[:3]).ccp_alphas
    )


@pytest.mark.parametrize("scale", [1, 1e80])
def test_a_pruned_leaf_has_the_median_of_its_rows(scale):
    sample = slanted(draw(0, 300, 0))
    sample = sample._replace(y=np.exp(sample.y) * scale)
    grown = sample.fit(splitter="oblique", **MAE)
    for model in (grown.prune(n_leaves=7), grown.prune(ic="mdl"), sample.fit(cv=3, **MAE)):
        leaves = model.apply(sample.X)
        assert 1 < model.get_n_leaves() < 300
        assert_allclose(model.predict(sample.X), [np.median(sample.y[leaves == n]) for n in leaves])


def test_cross_validation_scores_the_medians():
    sample = draw(0, 200, 0)
    folds = list(KFold(3).split(sample.X))
    results = sample.fit(cv=folds, search="leaves", max_leaves=8, **MAE).cv_results_
    errors = np.zeros(8)
    for train, test in folds:
        grown = sample.take(train).fit(**MAE)
        for size in range(8):
            predicted = grown.prune(n_leaves=size + 1).predict(sample.X[test])
            errors[size] += np.abs(predicted - sample.y[test]).sum()
    assert_allclose(results["cv_loss"], errors / 200)


def test_the_likelihood_is_laplaces():
    sample = draw(0, 200, 0)
    model = sample.fit(max_depth=2, **MAE)
    errors = np.abs(model.predict(sample.X) - sample.y)
    assert model.nll_ == pytest.approx((np.log(2 * errors.mean()) + errors / errors.mean()).sum())
    assert ", median " in sapwood.export_text(model)


def test_a_forests_curve_is_its_absolute_error():
    sample = draw(0, 200, 0)
    forest = sapwood.RandomForestRegressor(30, oob_score=True, random_state=0, **MAE)
    forest.fit(sample.X, sample.y)
    assert forest.oob_curve_[-1] == pytest.approx(np.abs(forest.oob_prediction_ - sample.y).mean())
