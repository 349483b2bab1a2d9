"""Splits on weighted sums of columns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.audit import Audit, assert_identical, assert_routes_by_its_rules
from reference.tables import NUMBERS, Sample, draw, slanted
from sklearn import datasets
from sklearn.model_selection import KFold, cross_val_score

from sapwood import DecisionTreeClassifierCV, DecisionTreeRegressorCV

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


def diagonal(seed, n_rows=2000):
    """Two columns decide the class, and eight are noise."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 10))
    return Sample(X, (X[:, 2] + X[:, 7] > 0).astype(int), None, [])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flipped", [0, 0.05])
def test_a_diagonal_boundary_takes_few_leaves(seed, flipped):
    sample, held = diagonal(seed), diagonal(99)
    sample.y[: int(flipped * len(sample.y))] ^= 1
    oblique, axis = (sample.fit(cv=10, rule="1se", splitter=way) for way in ("oblique", "best"))
    assert oblique.n_leaves_ <= 4
    assert oblique.score(held.X, held.y) > axis.score(held.X, held.y)
    assert {term.feature for term in oblique.tree_.rule(0).terms} == {2, 7}


def test_weights_are_in_the_units_of_the_columns():
    sample = diagonal(0)
    sample.X[:, 2] = sample.X[:, 2] * 1000 + 5000
    y = sample.y * 10.0
    rule = sample._replace(y=y).fit(splitter="oblique", max_depth=1).tree_.rule(0)
    weights = {term.feature: term.weight for term in rule.terms}
    assert weights[7] / weights[2] == pytest.approx(1000, rel=0.05)
    assert rule.threshold / weights[2] == pytest.approx(5000, rel=0.01)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("scale", [2.0**-30, 1e-9, 3.7, 1e12])
def test_rescaling_a_column_keeps_the_partition(n_classes, scale):
    sample = slanted(draw(0, 400, n_classes, ("normal",) * 4, missing_share=0.05))
    scaled = sample._replace(X=sample.X * [1, scale, 1, 1])
    one, other = (s.fit(splitter="oblique", min_samples_leaf=10) for s in (sample, scaled))
    assert one.tree_.is_oblique.any()
    assert_array_equal(one.apply(sample.X), other.apply(scaled.X))


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
@pytest.mark.parametrize("weights", ["none", "zeros", "fractional"])
@pytest.mark.parametrize("kinds", [("normal", "rounded", "tied"), list(NUMBERS)], ids=len)
def test_splits_beat_the_axis_and_route_as_grown(fast_paths, n_classes, missing, weights, kinds):
    sample = slanted(draw(n_classes, 300, n_classes, kinds, (5,), 0.05, weights))
    params = {"splitter": "oblique", "missing": missing, "min_samples_leaf": 2}
    model, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
    tree, audit = model.tree_, Audit(model, sample.X, sample.y, sample.weight)
    assert tree.is_oblique.any()
    audit.check_statistics()
    assert_routes_by_its_rules(model, sample.X)
    assert_routes_by_its_rules(model.prune(n_leaves=6), sample.X)
    assert model.feature_importances_.sum() == pytest.approx(1)
    for node in np.flatnonzero(tree.is_oblique):
        assert not {term.feature for term in tree.rule(node).terms} & set(sample.categorical)
        if missing != "surrogate":  # there a gain leaves out rows that lack the feature
            axis = max((split.gain for split in audit.candidates(node)), default=0)
            assert audit.gain(node) >= axis - 1e-9
    for node in np.flatnonzero(tree.is_split & ~tree.is_oblique):
        audit.check_choice(node)
    for other in others:
        assert_identical(tree, other.tree_)


@pytest.mark.parametrize("columns", [[0], [0, 0], [0, 1, 1]], ids=str)
def test_lone_and_repeated_columns(columns):
    sample = slanted(draw(0, 100, 2))
    X = sample.X[:, columns]
    assert sample._replace(X=X).fit(splitter="oblique").score(X, sample.y) == 1


@pytest.mark.parametrize("table", ["breast_cancer", "wine", "iris", "diabetes"])
def test_real_tables_are_predicted_about_as_well_as_by_axis_splits(table):
    X, y = getattr(datasets, f"load_{table}")(return_X_y=True)
    kind = DecisionTreeRegressorCV if table == "diabetes" else DecisionTreeClassifierCV
    oblique, axis = (
        cross_val_score(kind(splitter=way, cv=5), X, y, cv=KFold(5, shuffle=True, random_state=0))
        for way in ("oblique", "best")
    )
    assert oblique.mean() > axis.mean() - 0.02
