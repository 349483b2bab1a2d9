"""A category competes fairly, whatever its number of levels."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

CLASSIFIERS = {
    "sized": lambda X, y: sapwood.DecisionTreeClassifierCV().fit(X, y),
    "by leaves": lambda X, y: sapwood.DecisionTreeClassifierCV(search="leaves").fit(X, y),
    "mdl": lambda X, y: sapwood.DecisionTreeClassifier().fit(X, y).prune(ic="mdl"),
    "bic": lambda X, y: sapwood.DecisionTreeClassifier(stop="bic").fit(X, y),
    "alpha": lambda X, y: sapwood.DecisionTreeClassifier(ccp_alpha=0.01).fit(X, y),
    "boosting": lambda X, y: sapwood.GradientBoostingClassifier(n_estimators=30).fit(X, y),
}


def labels(codes):
    return pd.Categorical([f"L{code}" for code in codes])


def brier(model, X, y):
    return np.mean((model.predict_proba(X)[:, 1] - y) ** 2)


@pytest.mark.parametrize("levels", [10, 100, 500, 2000])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_column_of_noise_costs_under_three_percent(name, levels):
    rng = np.random.default_rng(levels)
    X = pd.DataFrame(
        {"x": rng.integers(0, 3, 6000), "noise": labels(rng.integers(0, levels, 6000))}
    )
    y = rng.random(6000) < 0.2 + 0.3 * X.x.to_numpy()
    noisy, clean = (
        brier(CLASSIFIERS[name](table[:1000], y[:1000]), table[1000:], y[1000:])
        for table in (X, X[["x"]])
    )
    assert noisy < 1.03 * clean


@pytest.mark.parametrize("rows_per_level", [3, 10, 50])
def test_a_column_with_signal_is_used(rows_per_level):
    rng = np.random.default_rng(0)
    n = 200 * rows_per_level
    codes = rng.integers(0, 200, 2 * n)
    X = pd.DataFrame({"x": rng.normal(size=2 * n), "town": labels(codes)})
    y = 3 * rng.normal(size=200)[codes] + X.x.to_numpy() / 2 + rng.normal(size=2 * n)
    model = sapwood.DecisionTreeRegressorCV().fit(X[:n], y[:n])
    assert model.tree_.feature[0] == 1
    assert model.score(X[n:], y[n:]) > 0.7


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "misclassification"])
@pytest.mark.parametrize("kind", ["DecisionTreeClassifier", "RandomForestClassifier"])
def test_noise_never_wins_the_root_among_rare_positives(kind, criterion, class_weight):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=3000), rng.integers(0, 100, 3000)])
        y = rng.random(3000) < 0.027 * np.exp(X[:, 0] / 2)
        params = {"criterion": criterion, "class_weight": class_weight, "max_features": None}
        model = getattr(sapwood, kind)(max_depth=1, categorical_features=[1], **params)
        if kind == "RandomForestClassifier":
            model = model.set_params(n_estimators=1, random_state=seed).fit(X, y).estimators_[0]
        else:
            model.fit(X, y)
        assert model.tree_.feature[0] == 0, seed


@pytest.mark.parametrize("levels", [4, 10, 40])
def test_an_interaction_of_categories_without_main_effects_is_found(levels):
    X = np.indices((levels, levels)).reshape(2, -1).T.repeat(4, axis=0)
    y = X.sum(axis=1) % 2
    assert sapwood.DecisionTreeClassifier(categorical_features=[0, 1]).fit(X, y).score(X, y) == 1


def test_zero_is_textbook_cart_and_fits_the_noise():
    rng = np.random.default_rng(0)
    X, y = np.arange(100)[:, None], rng.normal(size=100)
    model = sapwood.DecisionTreeRegressor(categorical_features=[0])
    assert model.fit(X, y).get_n_leaves() == 1
    assert model.set_params(level_penalty=0).fit(X, y).get_n_leaves() == 100


@pytest.mark.parametrize("value", ["none", -1, np.inf, np.nan, None, True])
def test_a_bad_penalty_is_refused(value):
    with pytest.raises(ValueError, match="level_penalty"):
        sapwood.DecisionTreeRegressor(level_penalty=value).fit([[0], [1]], [0, 1])


def test_levels_times_classes_take_memory_by_rows():
    codes = np.arange(20_000) // 2
    model = sapwood.DecisionTreeClassifier(categorical_features=[0], max_depth=2)
    tracemalloc.start()
    model.fit(codes[:, None], codes // 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.get_n_leaves() > 2
    assert peak < 30e6  # a weight for each level and class would take 160 MB
