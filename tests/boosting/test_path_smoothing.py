"""Drawing each node's step towards its parent's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sapwood


def steps(x, y, smoothing):
    params = {"n_estimators": 1, "learning_rate": 1, "max_depth": 1, "l2_regularization": 0}
    model = sapwood.GradientBoostingRegressor(path_smoothing=smoothing, **params).fit(x, y)
    return model.predict([[0], [1]]) - y.mean()


def test_a_step_shrinks_the_more_the_likelier_it_is_by_chance():
    x, noise = np.arange(400)[:, None] % 2, np.random.default_rng(0).normal(size=400)
    kept = [
        (steps(x, y, 8) / steps(x, y, 0))[0]
        for y in (noise + size * x[:, 0] for size in (0, 0.4, 9))
    ]
    assert 0 < kept[0] < 0.3 < kept[1] < 0.9 < kept[2] < 1


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_it_does_not_depend_on_the_targets_unit(unit):
    x = np.arange(400)[:, None] % 2
    y = np.random.default_rng(0).normal(size=400) + 0.3 * x[:, 0]
    assert_allclose(steps(x, y * unit, 8), steps(x, y, 8) * unit, rtol=1e-5)
