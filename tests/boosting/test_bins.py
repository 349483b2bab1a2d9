"""Columns with no more values than bins give the same splits binned as sorted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import fit, make, outputs
from reference.tables import draw

from sapwood._core import tuning

BOOSTING = "GradientBoosting"
FEW_VALUED = ("tied", "rounded", "indicator", "counts", "close", "extreme", "constant", "sparse")


@pytest.fixture
def compare(monkeypatch):
    """Fit with bins, and with the sorted lists even though bins would be exact."""
    monkeypatch.setattr(tuning, "bins_per_cell", 0)

    def compare(sample, max_bins=255, **params):
        exact = fit(BOOSTING, sample, max_bins=None, **params)
        for sparse_share, rows_per_bin in ((0, 0), (np.inf, 0), (0, 1e3), (np.inf, 0.3)):
            monkeypatch.setattr(tuning, "rows_per_bin", rows_per_bin)
            monkeypatch.setattr(tuning, "even_rows", 10**9 if rows_per_bin else 1)
            monkeypatch.setattr(tuning, "sparse_share", sparse_share)
            binned = fit(BOOSTING, sample, max_bins=max_bins, **params)
            for one, other in zip(binned.description_.trees, exact.description_.trees, strict=True):
                for name in ("feature", "threshold", "missing_go_to_left", "levels", "leaf_rows"):
                    assert_array_equal(getattr(one, name), getattr(other, name), name)
            assert_array_equal(outputs(binned, sample.X), outputs(exact, sample.X))

    return compare


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weights", ["none", "fractional", "zeros"])
@pytest.mark.parametrize(
    ("missing", "params"),
    [
        (0, {}),
        (0.15, {"max_depth": 6}),
        (0.15, {"min_samples_leaf": 17, "max_depth": None, "max_leaf_nodes": 9}),
        (0.3, {"subsample": 0.5, "max_features": 3, "l2_regularization": 0}),
        (0.1, {"min_weight_fraction_leaf": 0.05, "min_impurity_decrease": 1e-3}),
    ],
)
def test_few_valued_columns(compare, n_classes, weights, missing, params):
    sample = draw(
        n_classes + len(params), 900, n_classes, FEW_VALUED, (3, 30, 400), missing, weights
    )
    compare(sample, n_estimators=4, **params)


@pytest.mark.parametrize("missing", [0, 0.02])
@pytest.mark.parametrize("min_samples_leaf", [1, 12])
def test_indicator_columns_that_share_a_byte(compare, missing, min_samples_leaf):
    rng, sample = np.random.default_rng(0), draw(0, 2000, 0, ("tied",), weights="fractional")
    level = rng.integers(0, 150, 2000)
    X = np.column_stack([np.eye(150)[level] * rng.integers(1, 4, (2000, 1)), sample.X])
    X[(X > 0) & (rng.random(X.shape) < 10 * missing)] = np.nan
    sample = sample._replace(X=X, y=sample.y + 3 * rng.normal(size=150)[level])
    compare(sample, max_depth=8, min_samples_leaf=min_samples_leaf)


@pytest.mark.parametrize("count", [2, 7, 254, 255])
@pytest.mark.parametrize("missing", [False, True])
def test_exactly_as_many_values_as_bins(compare, count, missing):
    rng = np.random.default_rng(count)
    x = np.r_[np.arange(count), rng.geometric(0.3, 800) % count].astype(float)
    x[count:][missing & (rng.random(800) < 0.1)] = np.nan
    sample = draw(0, len(x), 0)._replace(X=x[:, None])
    compare(sample, max_bins=count, max_depth=None, n_estimators=2)


def test_bins_of_a_continuous_column_hold_about_equally_many_rows():
    x = np.random.default_rng(0).lognormal(size=(4000, 1))
    model = make(BOOSTING, False, n_estimators=1, max_depth=None, max_bins=16, l2_regularization=0)
    counts = np.unique(model.fit(x, x[:, 0]).apply(x), return_counts=True)[1]
    assert len(counts) == 16
    assert_allclose(counts, 250, rtol=0.1)


def test_two_bins_split_at_the_median():
    x = np.random.default_rng(0).normal(size=(1000, 1))
    y = x[:, 0] > np.median(x)
    assert make(BOOSTING, True, max_bins=2).fit(x, y).score(x, y) > 0.99


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("weights", ["none", "fractional"])
def test_bins_of_sixteen_bits_give_the_sorted_splits(compare, n_classes, weights):
    kinds = ("normal", "sparse", "indicator", "counts")
    sample = draw(0, 6000, n_classes, kinds, (5, 300), 0.05, weights)
    compare(sample, max_bins=6000, max_depth=5, n_estimators=3)
