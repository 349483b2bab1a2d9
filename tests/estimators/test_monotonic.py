"""monotonic_cst holds for every row, and costs no more than it must."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import splits
from reference.audit import assert_identical
from reference.surrogates import rows_by_node
from reference.tables import NUMBERS, WEIGHTS, draw, slanted
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import KFold

import sapwood
from sapwood.tree import monotonic

pytestmark = [
    pytest.mark.filterwarnings("ignore::sapwood.DataWarning"),
    pytest.mark.filterwarnings("ignore:.*were in every bag"),
]

GROWTH = {
    "missing": ["separate", "surrogate", "impute"],
    "splitter": ["best", "best", "oblique"],
    "min_samples_leaf": [1, 1, 4],
    "max_leaf_nodes": [None, None, 20],
    "ccp_alpha": [0, 0, 0.002],
}
BOOSTING = {
    "n_estimators": [6],
    "learning_rate": [0.7],
    "max_depth": [3, None],
    "max_bins": [8, 255, None],
    "subsample": [1.0, 0.6],
    "l2_regularization": [0, 1, 30],
}
CRITERIA = {
    "Classifier": ["gini", "entropy", "misclassification", "gain_ratio"],
    "Regressor": ["squared_error", "poisson", "absolute_error"],
}
LOSSES = ["squared_error", "absolute_error", "huber", "quantile", "poisson", "tweedie", "gamma"]


def random_case(family, seed):
    rng = np.random.default_rng([seed, len(family)])

    def pick(options):
        return options[rng.integers(len(options))]

    task, kinds = pick(list(CRITERIA)), rng.choice(list(NUMBERS), rng.integers(1, 5))
    levels, weights = pick([(), (3,), (5, 90)]), pick(list(WEIGHTS))
    sample = draw(
        seed, pick([40, 400]), 2 * (task == "Classifier"), kinds, levels, pick([0, 0.2]), weights
    )
    if task == "Regressor":
        sample = sample._replace(y=np.exp(sample.y / 2))
    directions = rng.integers(-1, 2, sample.X.shape[1])
    directions[sample.categorical] = 0
    directions[np.setdiff1d(range(len(directions)), sample.categorical)[0]] = pick([1, -1])
    if family == "GradientBoosting{}":
        options = BOOSTING | {"loss": LOSSES if task == "Regressor" else ["log_loss"]}
    else:
        options = GROWTH | {"criterion": CRITERIA[task]}
    if family == "DecisionTree{}CV":
        options |= {"cv": [3], "search": ["alpha", "leaves"]}
    if family == "RandomForest{}":
        options |= {"n_estimators": [3], "oob_score": [True]}
        options |= {"voting": ["soft", "hard"]} if task == "Classifier" else {}
    model = getattr(sapwood, family.format(task))(
        monotonic_cst=directions.tolist(),
        categorical_features=sample.categorical,
        random_state=seed,
        **{name: pick(values) for name, values in options.items()},
    )
    return model.fit(*sample[:3]), sample, rng


def output(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def assert_monotone(model, sample, rng):
    """On rows that mix the training cells, with missing values and unseen levels in any column."""
    rows = np.column_stack([rng.choice(x, 60) for x in sample.X.T])
    rows[rng.random(rows.shape) < 0.15] = np.nan
    rows[::7, sample.categorical] = 1000
    for feature in np.flatnonzero(model.monotonic_cst):
        x = sample.X[:, feature]
        values = np.unique([-np.inf, np.inf, *x[~np.isnan(x)]])
        X = rows.repeat(len(values), axis=0)
        X[:, feature] = np.tile(values, len(rows))
        steps = np.diff(output(model, X).reshape(len(rows), -1), axis=1)
        assert (steps * model.monotonic_cst[feature] >= 0).all()


@pytest.mark.parametrize("block", [2, 5, 1024])
@pytest.mark.parametrize(
    "family", ["DecisionTree{}", "DecisionTree{}CV", "RandomForest{}", "GradientBoosting{}"]
)
def test_no_row_breaks_a_constraint(monkeypatch, family, block):
    monkeypatch.setattr(monotonic, "BLOCK_LEAVES", block)
    for seed in range(block, block + 25):
        model, sample, rng = random_case(family, seed)
        assert_monotone(model, sample, rng)
        tree = model.estimators_[0] if hasattr(model, "estimators_") else model
        if hasattr(tree, "prune"):
            half = {"n_leaves": tree.get_n_leaves() // 2 + 1}
            for way in (half, {"alpha": 1e-3}, {"ic": "aic"}, {"validation": sample[:2]}):
                assert_monotone(tree.prune(**way), sample, rng)


def test_the_probe_finds_a_breach():
    sample = draw(0, 200, 0)
    free = sample.fit()
    free.monotonic_cst = [1, 0, 0]
    with pytest.raises(AssertionError):
        assert_monotone(free, sample, np.random.default_rng(0))


@pytest.mark.parametrize("direction", [1, -1])
def test_one_feature_gives_the_isotonic_regression(direction):
    rng = np.random.default_rng(0)
    x, weight = rng.random(300), rng.uniform(0.5, 2, 300)
    y = direction * x + rng.normal(size=300) / 3
    tree = sapwood.DecisionTreeRegressor(monotonic_cst=[direction]).fit(x[:, None], y, weight)
    best = IsotonicRegression(increasing=direction > 0).fit(x, y, weight).predict(x)
    assert_allclose(tree.predict(x[:, None]), best)
    assert_allclose(tree.tree_.impurity[0], np.cov(y, aweights=weight, ddof=0))


def test_leaves_that_do_not_border_keep_their_own_values():
    """By the midpoint rule, every low x would have to lie below every high x."""
    frame = pd.DataFrame({"x": [0, 0, 1, 1] * 2, "z": [0, 1] * 4, "town": list("aaaabbbb")})
    y = 10.0 * frame.x + 8 * frame.z + 7 * (frame.town == "b")
    tree = sapwood.DecisionTreeRegressor(monotonic_cst={"x": 1}).fit(frame, y)
    assert tree.tree_.feature[0] == 0
    assert_array_equal(tree.predict(frame), y)


def test_missing_values_may_lie_on_either_side():
    X, y = [[1], [2], [np.nan], [np.nan]], [5, 6, 0, 0]
    assert sapwood.DecisionTreeRegressor(monotonic_cst=[1]).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("n_classes", [0, 2])
def test_pooling_keeps_the_mean(n_classes):
    sample = slanted(draw(3, 600, n_classes, weights="fractional"))
    tree = sample.fit(monotonic_cst=[1, 1, 0])
    means = np.average([output(tree, sample.X), sample.y], axis=1, weights=sample.weight)
    assert means[0] == pytest.approx(means[1])
    assert not np.allclose(output(tree, sample.X), sample.y)


@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_each_split_is_the_best_in_the_right_order(fast_paths, criterion, weights):
    sample = draw(
        5, 300, 2 * (criterion in CRITERIA["Classifier"]), ("normal",) * 4, (), 0, weights
    )
    sample = sample if sample.y.dtype != float else sample._replace(y=np.exp(sample.y))
    params = {"criterion": criterion, "monotonic_cst": [1, -1, 0, -1]}
    first, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
    for other in others:
        assert_identical(first.tree_, other.tree_)
    weight = np.ones(300) if sample.weight is None else sample.weight
    sums = splits.row_sums(sample.y, weight, 2 * (sample.y.dtype != float), criterion)
    tree = first.training_.sizing.grown
    for node, rows in list(enumerate(rows_by_node(tree, sample.X)))[:40]:
        allowed = []
        for feature, direction in enumerate(params["monotonic_cst"]):
            x, y, w = sample.X[rows, feature], sample.y[rows], weight[rows]
            for split in splits.candidates(feature, x, sums[rows], False, criterion, 1, 0):
                low, high = (
                    np.average(y[side], weights=w[side])
                    for side in (x <= split.threshold, x > split.threshold)
                )
                allowed += [split] * bool((high - low) * direction >= -1e-12)
        if tree.is_split[node]:
            (made,) = (split for split in allowed if split[:2] == tree.rule(node)[:2])
            assert made.gain >= max(split.gain for split in allowed) - 1e-9


@pytest.mark.parametrize("n_classes", [0, 2])
def test_cross_validation_scores_the_constrained_trees(n_classes):
    sample, params = slanted(draw(1, 300, n_classes)), {"monotonic_cst": [1, -1, 1]}
    folds = list(KFold(3).split(sample.X))
    results = sample.fit(cv=folds, search="leaves", max_leaves=12, **params).cv_results_
    losses = np.zeros(12)
    for train, test in folds:
        grown = sample.take(train).fit(**params)
        for size in range(12):
            misses = output(grown.prune(n_leaves=size + 1), sample.X[test]) - sample.y[test]
            losses[size] += (misses**2).sum() * (n_classes or 1)
    assert_allclose(results["cv_loss"], losses / 300)


def test_sizes_far_past_the_best_are_not_scored():
    sample = slanted(draw(1, 5000, 2))
    model = sample._replace(y=sample.y ^ (np.arange(5000) % 3 == 0)).fit(
        cv=3, monotonic_cst=[1, 0, 0]
    )
    sizes = model.cv_results_["n_leaves"]
    assert 100 < sizes[-1] < model.pruning_path().n_leaves[0]
    assert np.isfinite(model.cv_results_["cv_loss"]).all()


@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "GradientBoosting"])
@pytest.mark.parametrize(
    ("given", "target", "cause"),
    [
        ({"town": 1}, "two", "'town', a category"),
        ({"debts": 1}, "two", "'debts', which is not a feature"),
        ({"two": 1}, "two", "'two', which is not a feature"),
        ({"debt": 1}, "three", "has 3 classes"),
        ({"debt": 2}, "two", "1, 0 or -1 for 'debt'"),
        ([1], "two", "each of the 3 features"),
        ("debt", "two", "a dict by name"),
    ],
)
def test_a_bad_constraint_names_its_cause(kind, given, target, cause):
    frame = pd.DataFrame(
        {"debt": np.arange(12.0), "town": list("ab") * 6, "two": [0, 1] * 6, "three": [0, 1, 2] * 4}
    )
    with pytest.raises(ValueError, match=cause):
        getattr(sapwood, kind + "Classifier")(monotonic_cst=given).fit(frame, target)


def test_a_column_that_is_left_out_keeps_the_others_places():
    frame = pd.DataFrame({"id": np.arange(50), "x": np.arange(50.0), "z": np.arange(50) % 2})
    for kind in (sapwood.DecisionTreeRegressor, sapwood.GradientBoostingRegressor):
        model = kind(monotonic_cst=pd.Series({"x": 1})).fit(frame, -frame.x)
        assert model.monotonic_cst_.tolist() == [0, 1, 0]
        assert np.ptp(model.predict(frame.assign(z=0))) == 0


def test_a_warm_start_cannot_add_a_constraint():
    sample = draw(0, 50, 0)
    forest = sapwood.RandomForestRegressor(2, warm_start=True).fit(*sample[:2])
    with pytest.raises(ValueError, match="monotonic_cst must be that of the earlier fit"):
        forest.set_params(n_estimators=3, monotonic_cst=[1, 0, 0]).fit(*sample[:2])
