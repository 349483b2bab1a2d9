"""The Tweedie and gamma losses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance

from sapwood import GradientBoostingRegressor

LOSSES = [("tweedie", 1), ("tweedie", 1.1), ("tweedie", 1.5), ("tweedie", 1.9), ("gamma", 2)]


def amounts(power, n=1500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    size = np.exp(X[:, 0] / 2 + np.abs(X[:, 1]) / 2)
    return X, size * rng.gamma(2.0 if power == 2 else rng.poisson(0.7, n), size=n), rng.random(n)


@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_the_score_is_half_the_deviance(loss, power):
    X, y, weight = amounts(power)
    model = GradientBoostingRegressor(loss=loss, power=power, n_estimators=20)
    model.fit(X[:1000], y[:1000], weight[:1000], eval_set=(X[1000:], y[1000:]))
    trained = mean_tweedie_deviance(
        y[:1000], model.predict(X[:1000]), sample_weight=weight[:1000], power=power
    )
    held_out = mean_tweedie_deviance(y[1000:], model.predict(X[1000:]), power=power)
    assert_allclose(
        [model.train_score_[-1], model.validation_score_[-1]], [trained / 2, held_out / 2]
    )
    assert (np.diff(model.train_score_) < 0).all()


@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_a_leaf_takes_newtons_step(loss, power):
    X, y, _ = amounts(power)
    model = GradientBoostingRegressor(
        loss=loss,
        power=power,
        n_estimators=1,
        learning_rate=1,
        l2_regularization=0,
        max_depth=1,
        min_samples_leaf=200,
    ).fit(X, y)
    leaves = model.apply(X)[:, 0]
    for rows in (leaves == leaf for leaf in np.unique(leaves)):
        ratio = y[rows].mean() / y.mean()
        step = (ratio - 1) / (2 - power + (power - 1) * ratio)
        assert_allclose(model.predict(X[rows]), y.mean() * np.exp(step))


@pytest.mark.parametrize("scale", [1e-3, 1e7])
@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_the_targets_unit_does_not_matter(loss, power, scale):
    X, y, _ = amounts(power)
    model = GradientBoostingRegressor(loss=loss, power=power, n_estimators=30, min_samples_leaf=20)
    assert_allclose(model.fit(X, y * scale).predict(X) / scale, model.fit(X, y).predict(X), 1e-6)


@pytest.mark.parametrize(
    ("params", "y", "cause"),
    [
        ({"loss": "gamma"}, [1, 0], "loss='gamma' needs targets above 0.*one is 0"),
        ({"loss": "tweedie"}, [1, -2], "loss='tweedie' needs targets of 0 or more.*one is -2"),
        ({"loss": "tweedie"}, [0, 0], "not all zero"),
        ({"loss": "tweedie", "power": 0.5}, [1, 2], r"power must be a number in \[1, 2\]"),
    ],
)
def test_what_a_loss_cannot_fit_is_refused(params, y, cause):
    with pytest.raises(ValueError, match=cause):
        GradientBoostingRegressor(**params).fit([[0], [1]], y)
