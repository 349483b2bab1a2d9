"""Permutation importance under each kind of `scoring`, against scikit-learn's scorers."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import FAMILIES, make
from sklearn.metrics import get_scorer

from sapwood import permutation_importance
from sapwood.inspection.permutation import _shuffles

CASES = [
    *((2, name) for name in (None, "neg_log_loss", "accuracy", "roc_auc", "f1_macro")),
    (5, None),
    *((3, name) for name in (None, "neg_log_loss", "balanced_accuracy")),
    *((0, name) for name in (None, "neg_mean_squared_error", "neg_mean_absolute_error")),
    (0, "neg_root_mean_squared_error"),
]


def table(n_classes, seed=0, n=200):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n), "town": rng.choice(list("pqr"), n)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(50, size=n), "D")
    y = (X.a + (X.town == "q") + rng.normal(size=n)).to_numpy()
    if n_classes:
        y = np.array(["no", "yes", "maybe", "never", "soon"])[pd.qcut(y, n_classes, labels=False)]
    return X, y, rng.random(n) + 0.1


def reference(scorer, model, X, y, weight, donors):
    def score(rows):
        return scorer(model, rows, y, sample_weight=weight)

    moved = ((X.assign(**{c: X[c].to_numpy()[one]}) for one in donors.T) for c in X)
    return score(X) - np.array([list(map(score, repeats)) for repeats in moved])


def scorer_for(n_classes, name):
    if name is None and n_classes == 2:  # the named scorer cannot tell which text is positive
        return lambda model, X, y, sample_weight: (
            -np.average((model.predict_proba(X)[:, 1] - (y == "yes")) ** 2, weights=sample_weight)
        )
    return get_scorer(name or ("neg_brier_score" if n_classes else "r2"))


@pytest.mark.filterwarnings("error::sapwood.DataWarning")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n_classes", "name"), CASES)
def test_held_out(family, n_classes, name):
    model = make(family, n_classes).fit(*table(n_classes))
    (X, y, weight), scorer = table(n_classes, seed=1), scorer_for(n_classes, name)
    expected = reference(scorer, model, X, y, weight, _shuffles(0, len(y), 2))
    for scoring in (name, scorer):
        found = permutation_importance(
            model, X, y, scoring=scoring, sample_weight=weight, n_repeats=2
        )
        assert_allclose(found.importances, expected, atol=1e-12)


@pytest.mark.parametrize(("n_classes", "name"), [case for case in CASES if case != (0, None)])
def test_out_of_bag(n_classes, name):
    (X, y, weight), scorer = table(n_classes), scorer_for(n_classes, name)
    forest = make("RandomForest", n_classes, n_estimators=2, min_samples_leaf=4).fit(X, y, weight)
    expected = []
    for index, tree in enumerate(forest.estimators_):
        rows = np.setdiff1d(np.arange(len(y)), forest.estimators_samples_[index])
        donors = _shuffles([0, index], len(rows), 2)
        expected += [reference(scorer, tree, X.iloc[rows], y[rows], weight[rows], donors)]
    for scoring in (name, scorer):
        found = permutation_importance(
            forest, X, y, scoring=scoring, sample_weight=weight, n_repeats=2, oob=True
        )
        assert_allclose(found.importances, np.mean(expected, axis=0), atol=1e-12)


def test_a_rare_class_that_is_never_predicted_still_shows_what_matters():
    rng = np.random.default_rng(0)
    X = rng.random((8000, 2))
    y = rng.random(8000) < np.where(X[:, 0] > 0.8, 0.21, 0.01)
    forest = make("RandomForest", True, min_samples_leaf=100).fit(X[:4000], y[:4000])
    for rows, oob in ((slice(4000, None), False), (slice(4000), True)):
        signal, noise = permutation_importance(forest, X[rows], y[rows], oob=oob).importances_mean
        assert signal > 0.008 > 10 * abs(noise)  # twice the variance of the chance is 0.0128
        blind = permutation_importance(forest, X[rows], y[rows], oob=oob, scoring="accuracy")
        assert not blind.importances.any()


def test_a_callable_sees_the_users_frame_or_matrix():
    X, y, _ = table(0)
    rows = X.assign(y=np.where(np.arange(200) == 3, np.nan, y))
    model, before = make("RandomForest", False).fit(X, y), rows.copy()
    with pytest.warns(UserWarning, match="Left out 1 row"):
        found = permutation_importance(model, rows, "y", scoring=lambda _, X, y: X["a"] @ y)
    assert found.importances_mean[0] > 100
    assert not found.importances[1:].any()
    assert rows.equals(before)
    model.fit(matrix := X[["a"]].to_numpy(), y)
    own = permutation_importance(model, matrix, y, scoring=lambda m, X, y: m.score(X, y))
    assert_allclose(own.importances, permutation_importance(model, matrix, y).importances)


@pytest.mark.filterwarnings("ignore:.*class not seen in training")
def test_a_class_that_the_model_lacks():
    X, y, _ = table(2)
    forest = make("RandomForest", True).fit(X, y)
    other = np.full(len(y), "other")
    found = permutation_importance(forest, X, other, scoring="accuracy")
    assert_array_equal(found.importances, 0)
    with pytest.raises(ValueError, match="a class that the model lacks"):
        permutation_importance(forest, X, other, scoring="roc_auc")


def test_names_that_cannot_be_used(monkeypatch):
    X, y, _ = table(0)
    model = make("RandomForest", False).fit(X, y)
    for scoring in ("accuracy", "r3", ["r2"]):
        with pytest.raises(ValueError, match=r"scoring.*'r2'"):
            permutation_importance(model, X, y, scoring=scoring)
    monkeypatch.setitem(sys.modules, "sklearn.metrics", None)
    with pytest.raises(ValueError, match="install scikit-learn"):
        permutation_importance(model, X, y, scoring="explained_variance")
