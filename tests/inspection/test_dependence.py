"""Partial dependence is the mean of the predictions for rows with a column overwritten."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import inspection

import sapwood
from sapwood.inspection import grid_means


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 150
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.normal(size=n),
            "town": rng.choice(list("pqrstuvw"), n).astype(object),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    y = X.a + X.b + X.town.isin(["p", "t"]) + X.flag * (X["size"] > "S") + (X.day.dt.year - 2021)
    for name in ("a", "town", "day"):
        X.loc[rng.random(n) < 0.1, name] = None
    return X, y.to_numpy(float), rng.random(n)


def by_overwriting(model, X, found, weight, method):
    means = []
    for point in itertools.product(*found.grid_values):
        changed = X.assign(**dict(zip(found.feature_names, point, strict=True)))
        outputs = getattr(model, method)(changed).reshape(len(X), -1)
        means.append(np.average(outputs[:, 1:] if outputs.shape[1] == 2 else outputs, 0, weight))
    return np.transpose(means).reshape(found.average.shape)


FEW = {"n_estimators": 6, "random_state": 0}
MODELS = {
    "tree": (sapwood.DecisionTreeRegressor(), 0),
    "surrogates": (sapwood.DecisionTreeClassifier(missing="surrogate"), 3),
    "oblique": (sapwood.DecisionTreeRegressor(splitter="oblique", missing="impute"), 0),
    "forest": (sapwood.RandomForestClassifier(**FEW), 2),
    "votes": (sapwood.RandomForestClassifier(voting="hard", min_samples_leaf=5, **FEW), 3),
    "booster": (sapwood.GradientBoostingRegressor(**FEW), 0),
    "poisson": (sapwood.GradientBoostingRegressor(loss="poisson", **FEW), 0),
    "logistic": (sapwood.GradientBoostingClassifier(**FEW), 2),
    "softmax": (sapwood.GradientBoostingClassifier(**FEW), 3),
    "derived": (sapwood.GradientBoostingRegressorCV(cv=2), 0),
}


@pytest.mark.filterwarnings("ignore:Column .* is empty")
@pytest.mark.parametrize("name", MODELS)
def test_it_is_the_mean_prediction_for_overwritten_rows(table, name, monkeypatch):
    (X, y, weight), (model, classes) = table, MODELS[name]
    model.fit(X, pd.qcut(y, classes, labels=False) if classes else y - y.min())
    method = "predict_proba" if classes else "predict"
    for features in (*X.columns, ["a", "flag"], ["size", "b"]):
        expected = None
        for few, cells in ((0, 2**18), (0, 400), (100, 400)):  # by descent, and by prediction
            monkeypatch.setattr(grid_means, "FEW_POINTS", few)
            monkeypatch.setattr(grid_means, "_CELLS_AT_A_TIME", cells)
            found = sapwood.partial_dependence(
                model, X, features, grid_resolution=5, sample_weight=weight
            )
            if expected is None:
                expected = by_overwriting(model, X, found, weight, method)
            np.testing.assert_allclose(found.average, expected, 1e-12, 1e-13)


@pytest.mark.parametrize("features", [[0], [2], [1, 2]])
@pytest.mark.parametrize("response", ["auto", "decision_function"])
def test_the_grid_and_the_means_are_scikit_learns(features, response):
    rng = np.random.default_rng(1)
    X, weight = np.c_[rng.normal(size=(200, 2)), rng.integers(0, 3, 200)], rng.random(200)
    model = sapwood.GradientBoostingClassifier(**FEW).fit(X, X.sum(1) > 1)
    options = {
        "grid_resolution": 12 if len(features) > 1 else 80,
        "percentiles": (0.1, 1),
        "sample_weight": weight,
    }
    ours = sapwood.partial_dependence(model, X, features, response_method=response, **options)
    theirs = inspection.partial_dependence(model, X, features, response_method=response, **options)
    np.testing.assert_allclose(np.hstack(ours.grid_values), np.hstack(theirs.grid_values), 1e-12)
    np.testing.assert_allclose(ours.average, theirs.average, 1e-12)


def test_grids_are_in_the_users_terms(table):
    X, y, _ = table
    model = sapwood.DecisionTreeRegressor().fit(X, y)
    grids = {c: sapwood.partial_dependence(model, X, c).grid_values[0] for c in X}
    assert grids["town"].tolist() == [*"pqrstuvw", None]
    assert grids["size"].tolist() == ["S", "M", "L"]
    assert grids["flag"].tolist() == [False, True]
    assert grids["day"].dtype.kind == "M" and np.isnat(grids["day"]).tolist().index(True) == 100
    assert len(grids["a"]) == 101 and np.isnan(grids["a"][-1]) and len(grids["b"]) == 100
    values = {"day": ["2021-03-01", "2020-02-01"], 2: ["t", None]}
    found = sapwood.partial_dependence(model, X, ["day", "town"], custom_values=values)
    assert found.grid_values[0].astype("M8[D]").astype(str).tolist() == values["day"]
    np.testing.assert_equal(found.grid_numbers[1], [4, np.nan])
    with pytest.warns(sapwood.DataWarning, match="empty"):
        np.testing.assert_allclose(found.average, by_overwriting(model, X, found, None, "predict"))


def test_a_column_that_is_nearly_all_zeros_gets_its_whole_range():
    X = np.r_[np.zeros(990), np.arange(1.0, 11)][:, None]
    model = sapwood.DecisionTreeRegressor().fit(X, X[:, 0])
    found = sapwood.partial_dependence(model, X, 0, grid_resolution=3)
    np.testing.assert_allclose(found.average, [[0, 5, 10]])


def test_weights_may_be_a_column(table):
    X, y, weight = table
    model = sapwood.DecisionTreeRegressor().fit(X, y)
    named = sapwood.partial_dependence(model, X.assign(w=weight), "b", sample_weight="w")
    given = sapwood.partial_dependence(model, X, 1, sample_weight=weight)
    np.testing.assert_array_equal(named.average, given.average)


@pytest.mark.parametrize(
    ("features", "options", "text"),
    [
        ("twon", {}, "no column 'twon'; its columns are 'a', 'b', 'town'"),
        (6, {}, "positions from 0 to 5"),
        (["a", 0], {}, "two different"),
        ([0, 1, 2], {}, "one column, or two"),
        (0, {"percentiles": (0.9, 0.1)}, "two rising numbers"),
        (0, {"grid_resolution": 1}, "grid_resolution"),
        (0, {"response_method": "predict_proba"}, "one of 'auto'"),
        (0, {"custom_values": {0: []}}, "a list of values"),
        ([0, 1], {"custom_values": dict.fromkeys([0, 1], np.arange(5e3))}, "too large"),
    ],
)
def test_mistakes_are_named(table, features, options, text):
    X, y, _ = table
    model = sapwood.DecisionTreeRegressor(max_depth=1).fit(X, y)
    with pytest.raises(ValueError, match=text):
        sapwood.partial_dependence(model, X, features, **options)
