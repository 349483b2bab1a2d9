"""The rounds on one or two columns that a large table's booster starts with."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sapwood
from sapwood import GradientBoostingClassifierCV as Classifier
from sapwood import GradientBoostingRegressorCV as Regressor
from sapwood.boosting import folds, running, search


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
    X["rare"], X["other"] = np.eye(12)[rng.integers(0, 12, n), :2].T
    town = rng.integers(0, 60, n)
    y = np.sin(2 * X.a) + X.b + X.c * X.d + 2 * X.rare + np.cos(town) + rng.normal(size=n) / 3
    X["town"], X["kind"] = [f"t{code}" for code in town], rng.choice(list("xyz"), n)
    return X.assign(a=X.a.mask(rng.random(n) < 0.03)), y.to_numpy()


X, Y = table(6000, 0)
NEW, NEW_Y = table(2000, 1)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(search, "LARGE_ROWS", 1)
    monkeypatch.setattr(folds, "_MOST_WATCHED", 2000)


def columns_of(tree):
    return set(tree.feature[tree.is_split].tolist())


def test_single_columns_come_first_and_then_the_pair_that_interacts(tmp_path):
    model = Regressor().fit(X, Y)
    assert model.cv_results_["share"] == [0, 1]
    used = [columns_of(model.description_.tree(index)) for index in range(model.n_estimators_)]
    first_pair = next(index for index, columns in enumerate(used) if len(columns) > 1)
    assert used[first_pair] == {2, 3}
    assert set().union(*used[:first_pair]) == {0, 1, 6, 8}
    assert model.n_estimators_ == model.best_params_["n_estimators"] == len(model.validation_score_)
    assert_array_equal(list(model.staged_predict(NEW))[-1], model.predict(NEW))
    assert_allclose(np.mean((model.oof_prediction_ - Y) ** 2), model.cv_results_["cv_loss"][1])
    without = Regressor(max_features=0.6).fit(X, Y)
    assert without.cv_results_["additive_rounds"] == [0, 0]
    assert 1 - model.score(NEW, NEW_Y) < 0.9 * (1 - without.score(NEW, NEW_Y))
    sapwood.save(model, tmp_path / "model")
    assert_array_equal(sapwood.load(tmp_path / "model").predict(NEW), model.predict(NEW))


def test_noise_gets_none():
    model = Regressor().fit(X, np.random.default_rng(0).normal(size=len(X)))
    assert model.cv_results_["additive_rounds"] == [0, 0]
    assert model.predict(NEW).std() < 0.05


def test_rounds_that_are_given_are_kept():
    assert Regressor(n_estimators=7).fit(X, Y).n_estimators_ == 7


def test_they_keep_constraints_and_depth():
    model = Regressor(monotonic_cst={"a": 1}, max_depth=3).fit(X, Y)
    assert model.cv_results_["share"] == [0, 1]
    along = [model.predict(NEW.assign(a=value)) for value in np.linspace(-3, 3, 13)]
    assert (np.diff(along, axis=0) >= 0).all()
    assert max(tree.node_count for tree in model.description_.trees) <= 15


def test_threads_change_nothing(monkeypatch):
    y, weight = np.digitize(Y[:2000], [-1, 1]), 1 + np.arange(2000) % 3
    one = Classifier(n_jobs=1).fit(X[:2000], y, weight)
    monkeypatch.setattr(running, "LARGE_CELLS", 1)
    several = Classifier(n_jobs=3).fit(X[:2000], y, weight)
    assert one.cv_results_["additive_rounds"][1]
    assert_array_equal(one.predict_proba(NEW), several.predict_proba(NEW))
