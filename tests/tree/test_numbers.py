"""Awkward numbers, shapes and levels, and changes to the data that must not change the tree."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.audit import assert_identical, assert_same_splits
from reference.tables import draw, mixed

from sapwood import DataWarning, DecisionTreeClassifier, DecisionTreeRegressor

STEP = [0.0, 0.0, 1.0, 1.0]
TASKS = [("squared_error", 0), ("gini", 2), ("entropy", 3), ("misclassification", 3)]
every_task = pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
every_missing = pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
both_kinds = pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])


def fit(x, y, weight=None):
    return DecisionTreeRegressor().fit(np.c_[x], y, weight)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([20270103, 20270103, 20270104, 20270104], STEP),
        ([2e-8, 4e-8, 6e-8, 8e-8], STEP),
        ([1, np.nextafter(1, 2)], [0, 1]),
        ([np.nextafter(1, 0), 1], [0, 1]),
        ([-1e308, 1e308], [0, 1]),
        ([1, np.inf], [0, 1]),
        ([-np.inf, np.inf], [0, 1]),
        ([-np.inf, 0, np.inf, np.nan], [0, 1, 2, 3]),
        ([1, 2, 3, 4], 1e9 + np.array(STEP)),
        ([1, 2, 3, 4], 1e-9 * np.array([1, 1, 3, 3])),
        ([1, 2, 3, 4], 1e-140 * np.array([1, 1, 3, 3])),
        ([1, 2, 3, 4], [1e-9, 2e-9, 1e9, 2e9]),
        ([1, 2, 3, 4], [-1e150, 1e150, 0, 1e149]),
        ([7, 7, np.nan, np.nan], STEP),
    ],
    ids=str,
)
def test_the_target_is_reproduced(x, y):
    assert_array_equal(fit(x, y).predict(np.c_[x]), y)


def test_a_tiny_target_is_fitted_or_refused():
    y = 1e-200 * np.array([1, 1, 3, 3])
    try:
        model = fit([1, 2, 3, 4], y)
    except ValueError as error:
        assert "target" in str(error)
    else:
        assert_array_equal(model.predict(np.c_[[1, 2, 3, 4]]), y)
        assert model.feature_importances_.tolist() == [1]


def test_a_value_on_the_threshold_goes_left():
    model = fit([0.2, 0.4], [0, 1])
    threshold = model.tree_.threshold[0]
    assert model.predict(np.c_[[threshold, np.nextafter(threshold, 1)]]).tolist() == [0, 1]


@pytest.mark.parametrize("weight", [None, np.arange(1, 7) / 7])
def test_a_constant_target_gives_one_leaf(weight):
    assert fit(np.arange(6), [7.7] * 6, weight).tree_.value.tolist() == [[[7.7]]]


def test_the_two_zeros_are_one_value():
    assert fit([-0.0, -0.0, 0.0, 0.0], STEP).get_n_leaves() == 1


def test_a_new_missing_value_goes_to_the_heavier_side():
    x, y = [1, 2, 8, 9, 10], [0, 0, 1, 1, 1]
    assert fit(x, y).predict([[np.nan]]) == 1
    assert fit(x, y, [2, 2, 1, 1, 1]).predict([[np.nan]]) == 0


def test_a_row_of_no_weight_does_not_move_the_threshold():
    assert fit([1, 2, 10], [0, 0, 1], [1, 0, 1]).tree_.threshold[0] == 5.5


@pytest.mark.parametrize("light", [1e-6, 1e-12, 1e-20, 1e-100])
@both_kinds
def test_very_light_rows_are_still_separated(kind, light):
    X, y = np.c_[np.arange(40)], np.arange(40) // 3 % 2
    weight = np.where(np.arange(40) % 7 < 3, 1.0, light)
    assert_array_equal(kind().fit(X, y, weight).predict(X), y)


@both_kinds
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_refused_by_row(kind, bad):
    with pytest.raises(ValueError, match="row 2"):
        kind().fit(np.c_[STEP], STEP, [1, 1, bad, 1])


@both_kinds
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_target_is_refused_by_row(kind, bad):
    with pytest.raises(ValueError, match="row 2"):
        kind().fit(np.c_[STEP], np.array([0, 1, bad, 1]))


def test_integers_that_would_merge_are_refused_by_column():
    with pytest.raises(ValueError, match="serial"):
        DecisionTreeRegressor().fit(pd.DataFrame({"serial": [2**60, 2**60 + 1]}), [0, 1])


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@both_kinds
@every_missing
@pytest.mark.parametrize("splitter", ["best", "oblique"])
@pytest.mark.parametrize(
    ("x", "y"),
    [([3], [1]), ([1, 2, 3], [1, 1, 1]), ([5, 5], [1, 3]), ([np.nan] * 2, [1, 3])],
    ids=["one row", "one class", "constant", "empty"],
)
def test_nothing_to_split(kind, missing, splitter, x, y):
    model = kind(missing=missing, splitter=splitter).fit(np.c_[x, x], y)
    expected = y[0] if kind is DecisionTreeClassifier else np.mean(y)
    assert model.predict([[0, np.nan]]).tolist() == [expected]
    assert (model.get_depth(), model.feature_importances_.tolist()) == (0, [0, 0])
    assert model.pruning_path().n_leaves.tolist() == [1]
    assert model.prune(ic="mdl").get_n_leaves() == model.prune(n_leaves=1).get_n_leaves() == 1


@pytest.mark.parametrize("n_classes", [5, 300])
def test_many_levels_and_several_classes(n_classes):
    level = np.arange(3000) % 300
    frame, y = pd.DataFrame({"c": [f"L{code}" for code in level]}), level * 7 % n_classes
    assert DecisionTreeClassifier().fit(frame, y).score(frame, y) == 1


def test_a_chain_3000_deep():
    X, y = np.c_[np.arange(3001)], np.arange(3001) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert (model.get_depth(), model.score(X, y)) == (3000, 1)
    assert model.decision_path(X[-1:]).sum() == 3001
    assert model.pruning_path().n_leaves[[0, -1]].tolist() == [3001, 1]
    assert model.prune(n_leaves=1500).get_depth() == 1499
    assert model.prune(ic="bic").get_n_leaves() == 1
    assert model.prune(validation=(X, y)).get_n_leaves() == 3001


@pytest.fixture
def shop():
    frame = pd.DataFrame({"size": np.arange(12.0) % 4, "colour": list("rrrgggggbbbb")})
    y = frame["size"] + frame["colour"].map({"r": 0, "g": 10, "b": 30})
    return frame, DecisionTreeRegressor().fit(frame, y)


def test_columns_and_levels_are_matched_by_name(shop):
    frame, model = shop
    assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
    assert_array_equal(model.predict(frame[:3]), model.predict(frame)[:3])


def test_an_unseen_level_is_missing_with_one_warning(shop):
    frame, model = shop
    with pytest.warns(DataWarning, match="12") as caught:
        got = model.predict(frame.assign(colour="pink"))
    assert len(caught) == 1
    assert_array_equal(got, model.predict(frame.assign(colour=None)))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, -1)[::2, ::3] if X.ndim > 1 else X,
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "list": np.ndarray.tolist,
    **{name: lambda X, name=name: X.astype(name) for name in ("f2", "f4", "i1", "u2", "i4", "i8")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("params", [{}, {"missing": "impute"}, {"splitter": "oblique"}], ids=str)
def test_any_layout_gives_the_same_tree_and_is_left_unchanged(layout, params):
    sample = draw(1, 150, 0, ("tied", "counts", "indicator"), (5,), weights="zeros")
    sample = sample._replace(X=np.abs(sample.X), y=np.abs(sample.y))
    given = [LAYOUTS[layout](array) for array in sample[:3]]
    before = pickle.dumps(given)
    model = DecisionTreeRegressor(categorical_features=sample.categorical, **params).fit(*given)
    expected = sample.fit(**params)
    assert_same_splits(model.tree_, expected.tree_)
    assert_array_equal(model.apply(given[0]), expected.apply(sample.X))
    assert pickle.dumps(given) == before


@every_task
@every_missing
def test_float32_is_read_as_the_same_doubles(criterion, n_classes, missing):
    sample = mixed(0, 200, n_classes)
    narrow = sample._replace(X=sample.X.astype(np.float32))
    wide = sample._replace(X=narrow.X.astype(float))
    one, other = (s.fit(criterion=criterion, missing=missing) for s in (narrow, wide))
    assert_identical(one.tree_, other.tree_)
    assert_array_equal(one.apply(narrow.X), other.apply(wide.X))


@every_task
@every_missing
@pytest.mark.parametrize("seed", range(3))
class TestInvariance:
    @pytest.fixture
    def sample(self, seed, n_classes):
        return mixed(seed, 200, n_classes, "whole")

    @pytest.fixture
    def params(self, criterion, missing):
        return {"criterion": criterion, "missing": missing}

    def test_row_order(self, sample, params):
        sample = sample._replace(weight=sample.weight / 10)
        shuffled = sample.take(np.random.default_rng(0).permutation(200))
        assert_same_splits(sample.fit(**params).tree_, shuffled.fit(**params).tree_)

    @pytest.mark.parametrize("scale", [1e-9, 0.1, 1e200])
    def test_weight_scale(self, sample, params, scale):
        scaled = sample._replace(weight=sample.weight * scale)
        assert_same_splits(sample.fit(**params).tree_, scaled.fit(**params).tree_)

    def test_weights_as_repeats(self, sample, params):
        sample.weight[::9] = 0
        params["max_surrogates"] = 0  # whose need for two rows each way does not count weight
        params["level_penalty"] = 0  # to which one heavy row is less evidence than several
        repeated = sample._replace(weight=None).take(
            np.arange(200).repeat(sample.weight.astype(int))
        )
        one, other = sample.fit(**params), repeated.fit(**params)
        assert_same_splits(one.tree_, other.tree_)
        assert_allclose(one.feature_importances_, other.feature_importances_)

    def test_monotone_maps_of_columns(self, sample, params):
        mapped = sample._replace(X=np.exp(3 * sample.X) * 1e-20)
        mapped.X[:, sample.categorical] = sample.X[:, sample.categorical]
        one, other = sample.fit(**params), mapped.fit(**params)
        assert_array_equal(one.apply(sample.X), other.apply(mapped.X))


@pytest.mark.parametrize(("scale", "shift"), [(1e-140, 0), (0.1, 0), (1e100, 0), (1, 1e12)])
def test_the_unit_and_origin_of_the_target_do_not_matter(scale, shift):
    sample = mixed(1, 300, 0)
    one, other = sample.fit(), sample._replace(y=sample.y * scale + shift).fit()
    assert_array_equal(one.apply(sample.X), other.apply(sample.X))
    assert_allclose(one.feature_importances_, other.feature_importances_, rtol=1e-3)
