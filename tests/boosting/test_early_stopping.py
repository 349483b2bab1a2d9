"""When boosting stops depends on the changes in one fixed loss, and on nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sapwood import GradientBoostingClassifier, GradientBoostingRegressor
from sapwood.boosting.rounds import Scores

STOPPING = {"n_estimators": 400, "n_iter_no_change": 10, "random_state": 0}
ROBUST = ["absolute_error", "quantile", "huber"]


def table(n=1500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    truth = 8 * X[:, 0] - 4 * X[:, 1]
    return X, truth + rng.normal(size=n), truth


@pytest.mark.parametrize("tol", [0, 1e-3])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("loss", ROBUST)
def test_the_size_of_outliers_does_not_change_when_to_stop(loss, sign, tol):
    X, y, truth = table()
    alpha, found = 0.9 if loss == "huber" else 0.6, []
    for outlier in (1e3, 1e7, 1e36):
        y[::100] = sign * outlier
        model = GradientBoostingRegressor(loss=loss, alpha=alpha, tol=tol)
        found.append(model.set_params(**STOPPING).fit(X, y).predict(X))
        assert_array_equal(found[-1], found[0])
    assert np.median(abs(found[0] - truth)) < 0.8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("loss", "every"), [("absolute_error", 20), ("huber", 20), ("quantile", 80)]
)
def test_no_leaf_follows_a_few_outliers(loss, every, seed):
    X, y, truth = table()
    y[seed::every] = 1e7
    model = GradientBoostingRegressor(loss=loss, **STOPPING).set_params(random_state=seed).fit(X, y)
    errors = abs(model.predict(X) - truth)
    assert errors.max() < 30
    assert np.median(errors) < (1.8 if loss == "quantile" else 1)


@pytest.mark.parametrize("loss", ROBUST)
@pytest.mark.parametrize(("n", "rare"), [(12, 5), (100, 8), (3000, 6), (3000, 100)])
def test_far_targets_that_a_column_explains_are_fitted(loss, n, rare):
    group = np.arange(n) < rare
    y = 1e6 * group + np.random.default_rng(0).normal(size=n)
    model = GradientBoostingRegressor(loss=loss, n_estimators=200).fit(group[:, None], y)
    assert_allclose(model.predict([[False], [True]]), [0, 1e6], atol=2)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "log_loss"])
def test_a_constant_added_to_the_score_does_not_change_when_to_stop(monkeypatch, loss):
    X, y, _ = table()
    kind = GradientBoostingClassifier if loss == "log_loss" else GradientBoostingRegressor
    model, y = kind(loss=loss, tol=1e-2, **STOPPING), y > 0 if loss == "log_loss" else abs(y)
    rounds, derive = model.fit(X, y).n_estimators_, Scores.derive
    monkeypatch.setattr(Scores, "derive", lambda self: derive(self) + 1e6)
    assert 10 < model.fit(X, y).n_estimators_ == rounds < 200


def test_tol_is_a_share_of_what_has_been_gained():
    x = np.arange(100.0)[:, None]
    y = 1.0 * (x[:, 0] < 50)
    model = GradientBoostingRegressor(learning_rate=0.5, l2_regularization=0, n_iter_no_change=1)
    # Round k removes 3 / 4**k of the loss, and the fifth is the first to remove under 1%.
    assert model.set_params(tol=0.01).fit(x, y, eval_set=(x, y)).n_estimators_ == 4


def test_a_huge_early_gain_does_not_hide_later_ones():
    X, y, truth = table()
    step = 1e5 * (X[:, 2].round() > 0)
    X[:, 2] = X[:, 2].round()
    model = GradientBoostingRegressor(**STOPPING).fit(X, y + step)
    assert np.median(abs(model.predict(X) - truth - step)) < 0.6


@pytest.mark.parametrize("weighted", [False, True])
def test_huber_is_scored_with_its_first_delta_and_stops_near_its_best_round(weighted):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2500, 6))
    y = 0.6 * X[:, 0] + rng.standard_t(4, 2500)
    weight = rng.uniform(0.5, 2, 2000) if weighted else None
    model = GradientBoostingRegressor(loss="huber", max_depth=6, n_estimators=80)
    model.fit(X[:500], y[:500], eval_set=(X[500:], y[500:], weight))
    delta = np.quantile(abs(y[:500] - np.median(y[:500])), 0.9, method="averaged_inverted_cdf")
    sizes = abs(np.array(list(model.staged_predict(X))) - y)
    losses = np.where(sizes < delta, sizes**2 / 2, delta * (sizes - delta / 2))
    curve = np.average(losses[:, 500:], axis=1, weights=weight)
    assert_allclose(model.train_score_, losses[:, :500].mean(axis=1))
    assert_allclose(model.validation_score_, curve)
    model.set_params(n_iter_no_change=20).fit(X[:500], y[:500], eval_set=(X[500:], y[500:], weight))
    assert model.n_estimators_ == curve.argmin() + 1 < 30
