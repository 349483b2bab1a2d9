"""A forest's quantiles where leaves are large or full of ties, against plain recomputation."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sapwood import RandomForestRegressor


@pytest.mark.parametrize("zeros", [0, 0.9])
@pytest.mark.parametrize("max_depth", [1, None])
def test_few_quantiles_are_searched_for_and_many_read_off_alike(zeros, max_depth):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    y = (X[:, 0] > zeros) * rng.normal(size=3000)
    forest = RandomForestRegressor(5, max_depth=max_depth, random_state=0).fit(X, y)
    leaves, share = forest.apply(X), np.zeros((30, 3000))
    for tree, bag in enumerate(forest.estimators_samples_):
        together = (leaves[:30, tree, None] == leaves[:, tree]) * np.bincount(bag, minlength=3000)
        share += together / together.sum(axis=1, keepdims=True) / 5
    wanted = np.linspace(0, 1, 201)
    expected = np.array(
        [
            np.sort(y[row > 0])[
                np.searchsorted(np.cumsum(row[row > 0][np.argsort(y[row > 0])]), wanted - 1e-10)
            ]
            for row in share
        ]
    )
    assert_array_equal(forest.predict_quantiles(X[:30], wanted), expected)
    for place in (0, 7, 100, 193, 200):
        assert_array_equal(forest.predict_quantiles(X[:30], wanted[place]), expected[:, place])
    assert forest.predict_quantiles(X[:30], []).shape == (30, 0)
