"""A value that many rows share takes one bin, and leaves the rest to the others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sapwood import GradientBoostingRegressor
from sapwood.boosting.binning import cut


def bins_of(x, max_bins, weight=None):
    """Each row's bin, as a tree that splits all it can shows it."""
    model = GradientBoostingRegressor(
        n_estimators=1, max_depth=None, max_bins=max_bins, l2_regularization=0
    )
    rank = np.unique(x, return_inverse=True)[1].astype(float)
    return model.fit(x[:, None], rank, weight).apply(x[:, None])[:, 0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", [0, 500])
@pytest.mark.parametrize("heavy", [[-1], [0.3], [0.5], [2], [-1, 0.25, 0.75, 2], [0.1, 0.2, 0.9]])
def test_heavy_values_are_alone_and_the_others_share_the_rest(heavy, missing, weighted):
    rng = np.random.default_rng(0)
    others = rng.random(3000)
    x = np.r_[others, np.repeat(heavy, 6000 * (1 + np.arange(len(heavy)))), [np.nan] * missing]
    bins = bins_of(x, 40, rng.uniform(0.1, 2, len(x)) if weighted else None)
    for value in heavy:
        assert_array_equal(bins == bins[x == value][0], x == value)
    counts = np.unique(bins[:3000], return_counts=True)[1]
    assert len(counts) == 40 - len(heavy)
    assert_allclose(counts, 3000 / len(counts), rtol=0.15)


@pytest.mark.parametrize("value", [-1, 0.5, 2])
def test_a_value_that_is_heavy_by_weight_is_alone(value):
    x = np.r_[value, np.random.default_rng(0).random(3000)]
    bins = bins_of(x, 20, np.r_[50_000, np.ones(3000)])
    assert bins[0] not in bins[1:]
    assert len(set(bins[1:])) == 19


@pytest.mark.parametrize("sign", [1, -1])
def test_one_cell_beyond_the_zeros_costs_nothing(sign):
    rng = np.random.default_rng(1)
    y = rng.gamma(2, 30, 20_000) * (rng.random(20_000) < 0.02)
    x = sign * np.where(np.arange(20_000) == y.argmin(), -1, y)[:, None]
    assert GradientBoostingRegressor().fit(x, y).score(x, y) > 0.995


def test_every_bin_is_used_whatever_the_sizes():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        max_bins = int(rng.choice([2, 3, 4, 7, 16, 255]))
        sizes = rng.pareto(rng.uniform(0.3, 3), max_bins + rng.integers(1, 300))
        sizes = (1 + sizes).clip(max=1e6).astype(np.int32)
        stops = cut(sizes, max_bins)
        assert len(stops) == max_bins and stops[-1] == len(sizes)
        assert np.diff(stops, prepend=0).min() > 0
        if max_bins > 2 and sizes.max() * max_bins > sizes.sum():
            assert {sizes.argmax(), sizes.argmax() + 1} <= {0, *stops}


def test_rare_values_between_many_heavy_ones_do_not_take_all_the_bins():
    sizes = np.r_[np.tile([1000, 1], 120), np.ones(60_000)].astype(np.int32)
    assert np.count_nonzero(cut(sizes, 255) > 240) >= 50
