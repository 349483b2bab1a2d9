"""A summary's gains are those of splits tried one by one, and its surrogates those of a fit."""

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood.tree.rules import Rule

Classifier, Regressor = sapwood.DecisionTreeClassifier, sapwood.DecisionTreeRegressor


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 70
    hidden = rng.normal(size=n)
    X = pd.DataFrame(hidden[:, None] + rng.normal(size=(n, 3)) / 2, columns=[*"abc"]).round(1)
    X["town"] = np.array([*"pqrs"], object)[np.digitize(hidden + rng.normal(size=n), [-1, 0, 1])]
    X[["b", "town"]] = X[["b", "town"]].mask(rng.random((n, 2)) < 0.15)
    return (
        X,
        np.exp(hidden).round(2) + 0.1,
        rng.random(n) * (rng.random(n) > 0.1),
        1 + rng.random(n),
    )


def impurity(criterion, y, w):
    """Times the weight."""
    if criterion == "absolute_error":
        return min(w @ np.abs(y - value) for value in y)
    if criterion in ("squared_error", "poisson"):
        mean = np.average(y, weights=w)
        return w @ ((y - mean) ** 2 if criterion == "squared_error" else y * np.log(y / mean))
    p = np.bincount(y, w) / w.sum()
    p = p[p > 0]
    return w.sum() * {"gini": 1 - p @ p, "misclassification": 1 - p.max()}.get(
        criterion, -p @ np.log2(p)
    )


def best_gain(criterion, column, y, w, missing):
    known = column.notna().to_numpy()
    values = column.dropna().unique()
    if column.name == "town":
        subsets = ([v for i, v in enumerate(values) if bits >> i & 1] for bits in range(16))
        lefts = [column.isin(subset).to_numpy() for subset in subsets]
    else:
        lefts = [(column <= value).to_numpy() for value in values]
    rows = known if missing == "surrogate" else known | True
    sides = [(s & rows, ~s & rows) for left in lefts for s in {0: left, 1: left | ~known}.values()]
    return impurity(criterion, y[rows], w[rows]) - min(
        sum(impurity(criterion, y[side], w[side]) for side in pair if side.any()) for pair in sides
    )


CASES = [
    (Regressor, "squared_error", "separate"),
    (Regressor, "squared_error", "impute"),
    (Regressor, "absolute_error", "surrogate"),
    (Regressor, "poisson", "separate"),
    (Classifier, "gini", "separate"),
    (Classifier, "entropy", "surrogate"),
    (Classifier, "gain_ratio", "impute"),
    (Classifier, "misclassification", "separate"),
    (sapwood.DecisionTreeClassifierCV, "gini", "surrogate"),
]


@pytest.mark.parametrize(("kind", "criterion", "missing"), CASES)
def test_each_columns_gain_is_the_best_of_all_its_splits(table, kind, criterion, missing):
    (X, y, weight, years), w, extra = table, table[2], {}
    model = kind(criterion=criterion, missing=missing, max_depth=2, level_penalty=0)
    target = y = y if kind is Regressor else np.digitize(y, [0.7, 2])
    if criterion == "poisson":
        extra, y, w = {"exposure": years}, y / years, w * years
    elif kind is Classifier:
        model.class_weight, w = {0: 3}, w * np.where(y == 0, 3, 1)
    elif kind is not Regressor:
        model.costs, w = {2: 4}, w * np.where(y == 2, 4, 1)
        w = w * weight.sum() / w.sum()
    model.fit(X, target, weight, **extra)
    found = sapwood.summary(model, X, target, sample_weight=weight, max_competitors=None, **extra)
    passes = model.decision_path(X).toarray() > 0
    if missing == "impute":
        X = X.fillna({"b": model.fill_values_[1], "town": "pqrs"[int(model.fill_values_[3])]})
    assert model.get_n_leaves() > 2 and list(found.nodes) == list(range(model.tree_.node_count))
    for node in (one for one in found.nodes.values() if one.split):
        rows = passes[:, node.node] & (w > 0)
        gains = {one.feature: one.gain for one in (node.split, *node.competitors)}
        for name, column in X[rows].items():
            if name != "town" or criterion != "absolute_error":  # whose levels go by their medians
                expected = best_gain(criterion, column, y[rows], w[rows], missing)
                assert gains.get(name, 0) == pytest.approx(expected, abs=1e-9)
        whole = impurity(criterion, y[rows], w[rows])
        assert node.split.share == pytest.approx(node.split.gain / whole)
        assert [s.missing for s in node.competitors] == [
            X[s.feature][rows].isna().sum() for s in node.competitors
        ]


def comparable(rules):
    return [str(Rule(*one[:6])) for one in rules], pytest.approx([one.adjusted for one in rules])


@pytest.mark.parametrize("splitter", ["best", "oblique"])
def test_the_surrogates_are_those_that_a_fit_finds(table, splitter):
    X, y, weight, _ = table
    model = Regressor(missing="surrogate", splitter=splitter, min_samples_leaf=4).fit(X, y, weight)
    found = sapwood.summary(model, X[::-1], y[::-1], sample_weight=weight[::-1])
    for node in np.flatnonzero(model.tree_.is_split):
        ours = [one.rule for one in found.nodes[node].surrogates]
        assert comparable(ours)[0] == comparable(model.tree_.surrogate_rules(node))[0]
        assert [one.adjusted for one in ours] == comparable(model.tree_.surrogate_rules(node))[1]


@pytest.mark.parametrize(
    "options", [{}, {"splitter": "oblique"}, {"max_features": 1}, {"missing": "impute"}], ids=str
)
def test_own_importance_is_the_fall_in_impurity(table, options):
    X, y, *_ = table
    X = X.assign(id=np.arange(len(X)))[["id", *X]]
    with pytest.warns(sapwood.DataWarning, match="an id"):
        model = Regressor(level_penalty=0, random_state=0, **options).fit(X, y * 1e60)
    model = model.prune(n_leaves=9)
    found = sapwood.summary(model, X, y * 1e60, node=0)
    own = pd.Series(found.own_importance)[X.columns[1:]]
    np.testing.assert_allclose(own / own.sum(), model.feature_importances_[1:], atol=1e-12)
    assert list(found.nodes) == [0] and "id" not in found.importance


def test_a_copy_of_a_column_gets_its_credit():
    X = pd.DataFrame({"cm": np.arange(8.0), "inches": np.arange(8.0) / 2, "odd": [0, 1] * 4})
    y = [*"aaaabbbb"]
    found = sapwood.summary(Classifier().fit(X, y), X, y)
    assert found.importance == {"cm": 4, "inches": 4, "odd": 0}
    assert str(found.nodes[0]).splitlines() == [
        "Node 0: all rows  (8 rows, 50% b)",
        "  split, to nodes 1 and 2       gain     share",
        "    cm <= 3.5                  4.000    100.0%",
        "  competing splits",
        "    inches <= 1.75             4.000    100.0%",
        "  surrogates               agreement  adjusted",
        "    inches <= 1.75             1.000     1.000",
    ]
    assert str(sapwood.summary(Regressor().fit(X, [1] * 8), X, [1] * 8)).endswith("no split.\n")


def test_a_constrained_tree_has_no_competitor_that_breaks_its_constraints(table):
    X, y, *_ = table
    model = Regressor(monotonic_cst={"a": 1, "c": -1}, max_depth=4).fit(X, y)
    root = sapwood.summary(model, X, y).nodes[0]
    assert {one.feature for one in (root.split, *root.competitors)} == {"a", "b", "town"}


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error", "poisson"])
def test_other_rows_are_refused(table, criterion):
    X, y, weight, _ = table
    y = y > 1 if criterion == "gini" else y
    model = (Classifier if criterion == "gini" else Regressor)(criterion=criterion, max_depth=2)
    model.fit(X, y)
    with pytest.raises(ValueError, match="fitted on 70 rows, and these are 69"):
        sapwood.summary(model, X[1:], y[1:])
    for target, given in ((y[::-1], None), (y, weight + 1)):
        with pytest.raises(ValueError, match="their values, targets or weights differ"):
            sapwood.summary(model, X, target, sample_weight=given)


def test_mistakes_are_named(table):
    X, y, *_ = table
    with pytest.raises(ValueError, match="single tree, and this is a RandomForestRegressor"):
        sapwood.summary(sapwood.RandomForestRegressor(2).fit(X, y), X, y)
    with pytest.raises(ValueError, match="node must be a whole number from 0 to 2"):
        sapwood.summary(Regressor(max_depth=1).fit(X, y), X, y, 3)
    with pytest.raises(ValueError, match="a class that the tree lacks"):
        sapwood.summary(Classifier().fit(X, (y > 1) * 1), X, (y > 1) * 2)
