"""A loss given as a function: its best constant, its steps and its scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sapwood import GradientBoostingClassifier, GradientBoostingRegressor

SCALES = [1e-6, 1e-2, 1, 170, 700, 3000, 1e5, 1e9]


def tweedie(power):
    """With a log link. Power 1 is Poisson's loss, and 2 the gamma's."""

    def loss(y, raw):
        down, up = y * np.exp((1 - power) * raw), np.exp((2 - power) * raw)
        return up - down, (2 - power) * up + (power - 1) * down

    return loss


def claims(power, n=600):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    y = np.exp(X[:, 0]) * rng.gamma(2, size=n) * ((rng.random(n) < 0.6) | (power == 2))
    return X, y / y.mean(), rng.uniform(0.1, 2, n)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("power", [1, 1.1, 1.5, 1.9, 2])
def test_a_log_link_gives_the_same_model_at_any_scale(power, weighted):
    X, y, weight = claims(power)
    weight, found = weight if weighted else None, []
    for scale in SCALES:
        model = GradientBoostingRegressor(loss=tweedie(power), n_estimators=20, min_samples_leaf=20)
        found.append(model.fit(X, y * scale, weight).predict(X) - np.log(scale))
        mean = np.average(y * scale, weights=weight)
        assert model.baseline_[0] == pytest.approx(np.log(mean), abs=1e-9)
        assert_allclose(found[-1], found[0], atol=1e-6)
    assert np.corrcoef(found[0], X[:, 0])[0, 1] > 0.8


@pytest.mark.parametrize("scale", SCALES)
def test_poissons_loss_as_a_function_is_the_named_one(scale):
    X, y, _ = claims(1)
    y[0] = 300  # a Newton step would overshoot this
    named, own = (
        GradientBoostingRegressor(loss=f, n_estimators=9) for f in ("poisson", tweedie(1))
    )
    named.fit(X, y * scale)
    assert_allclose(np.exp(own.fit(X, y * scale).predict(X)), named.predict(X), rtol=1e-6)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(
    ("loss", "best"),
    [
        (lambda y, raw: (1 - y * np.exp(-raw), 1), lambda y: np.log(y.mean())),
        (lambda y, raw: (np.exp(raw) - y, 1), lambda y: np.log(y.mean())),
        (lambda y, raw: (raw - np.log(y), 1), lambda y: np.log(y).mean()),
        (lambda y, raw: ((raw > y) - 0.9, 1), lambda y: np.sort(y)[540]),
        (lambda y, raw: ((raw - y) / y**2, y**-2), lambda y: (1 / y).sum() / (y**-2).sum()),
    ],
)
def test_the_best_constant_is_found_whatever_the_hessian(loss, best, scale):
    X, y, _ = claims(2, 601)
    model = GradientBoostingRegressor(loss=loss, n_estimators=1, learning_rate=0).fit(X, y * scale)
    assert model.baseline_[0] == pytest.approx(best(y * scale), rel=1e-9, abs=1e-9 * min(scale, 1))


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, raw: (1, 1),
        lambda y, raw: (-y - 1, 1),
        lambda y, raw: (np.exp(raw), np.exp(raw)),
        lambda y, raw: tweedie(1.5)(-y, raw),
    ],
)
def test_a_loss_without_a_best_constant_is_refused(loss):
    with pytest.raises(ValueError, match="best constant was not found"):
        GradientBoostingRegressor(loss=loss).fit(*claims(1))


def test_a_loss_that_clips_its_scores_does_not_pass_for_solved():
    X, y, _ = claims(1.5)
    model = GradientBoostingRegressor(loss=lambda y, raw: tweedie(1.5)(y, raw.clip(-30, 30)))
    assert model.fit(X, y * 1e9).baseline_[0] == pytest.approx(np.log(1e9))
    with pytest.raises(ValueError, match="best constant was not found"):
        model.fit(X, y * 1e30)


def test_a_classifier_starts_at_the_best_log_odds():
    def tilted(y, raw):
        cost = np.where(y, 50.0, 1.0)
        return cost * (expit(raw) - y), cost * expit(raw) * expit(-raw)

    X, y = np.arange(100.0)[:, None], np.arange(100) < 4
    model = GradientBoostingClassifier(loss=tilted, n_estimators=1)
    assert_allclose(model.fit(X, y).baseline_, np.log(200 / 96))
    assert model.fit(X, np.zeros(100, int)).predict([[1]]) == [0]


def test_scores_and_early_stopping_follow_the_functions_own_loss():
    X, y, weight = claims(1.5, 3000)
    y *= 170
    train, held = ([a[rows] for a in (X, y, weight)] for rows in (slice(600), slice(600, None)))
    model = GradientBoostingRegressor(loss=tweedie(1.5)).fit(*train, eval_set=held)
    for (X, y, weight), kept in ((train, model.train_score_), (held, model.validation_score_)):
        raw = np.array([np.full(len(y), model.baseline_[0]), *model.staged_predict(X)])
        curve = np.average(2 * y * np.exp(-raw / 2) + 2 * np.exp(raw / 2), axis=1, weights=weight)
        assert_allclose(kept, curve[1:] - curve[0], rtol=0.01)
    model.set_params(n_iter_no_change=20).fit(*train, eval_set=held)
    assert model.n_estimators_ == curve.argmin()
