"""Each loss's value, gradient and hessian, against its formula and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, xlogy

from sapwood._core.gradients import Gradients
from sapwood._core.thread_pool import ThreadPool
from sapwood.boosting import losses

N = 5000  # more than one of the core's chunks


def huber(y, raw, loss):
    size = np.abs(y - raw[0])
    return np.where(size <= loss.delta, size**2 / 2, loss.delta * (size - loss.delta / 2))


def pinball(y, raw, loss):
    return np.maximum(loss.share * (y - raw[0]), (loss.share - 1) * (y - raw[0]))


def poisson(y, raw, _):
    return np.exp(raw[0]) - y + xlogy(y, y) - y * raw[0]


def softmax(y, raw, _):
    return logsumexp(raw, axis=0) - raw[y.astype(int), np.arange(len(y))]


# The loss, its classes, each row's loss, and the factor on the score that is reported.
CASES = {
    "squared_error": (losses.Loss(), 0, lambda y, raw, _: (y - raw[0]) ** 2 / 2, 2),
    "absolute_error": (losses.Quantile(0.5, factor=2), 0, pinball, 2),
    "quantile": (losses.Quantile(0.8), 0, pinball, 1),
    "huber": (losses.Huber(0.7), 0, huber, 1),
    "poisson": (losses.Tweedie("poisson", 1), 0, poisson, 1),
    "logistic": (losses.LogLoss(2), 2, lambda y, raw, _: np.logaddexp(0, raw[0]) - y * raw[0], 1),
    "softmax": (losses.LogLoss(4), 4, softmax, 1),
}


def problem(n_classes, weighted):
    rng = np.random.default_rng(0)
    y = (rng.poisson(2, N) % (n_classes or 100)).astype(float)
    weight = rng.uniform(0.1, 2, N) if weighted else np.ones(N)
    return y, weight / weight.mean(), rng


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_gradients_match_finite_differences(name, weighted):
    loss, n_classes, formula, factor = CASES[name]
    y, weight, rng = problem(n_classes, weighted)
    given = weight if weighted else None
    with ThreadPool(1) as pool:
        gradients = Gradients(y, given, loss.start(y, given), pool)
        gradients.raw[:] = raw = rng.normal(size=gradients.raw.shape)
        score, derivatives = loss.derive(gradients, y), gradients.derivatives.copy()
    middle = formula(y, raw, loss)
    assert score == pytest.approx(factor * np.average(middle, weights=weight))
    for output, step in enumerate(np.eye(len(raw))[:, :, None]):
        up, down = (formula(y, raw + h * step, loss) for h in (1e-6, -1e-6))
        assert_allclose(-derivatives[output, :, 0], weight * (up - down) / 2e-6, atol=1e-6)
        up, down = (formula(y, raw + h * step, loss) for h in (1e-3, -1e-3))
        hessian = (up - 2 * middle + down) / 1e-6 * (4 / 3 if name == "softmax" else 1)
        assert_allclose(
            derivatives[output, :, 1], weight * (1 if loss.flat else hessian), atol=1e-4
        )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", [name for name in CASES if name != "huber"])
def test_boosting_starts_at_the_best_constant(name, weighted):
    loss, n_classes, formula, _ = CASES[name]
    y, weight, _ = problem(n_classes, weighted)
    start = loss.start(y, weight if weighted else None)

    def total(scores):
        return formula(y, np.repeat(scores[:, None], N, axis=1), loss) @ weight

    for step in np.eye(len(start)) * 1e-3:
        assert total(start) < min(total(start + step), total(start - step))


@pytest.mark.parametrize("name", ["absolute_error", "quantile", "huber"])
def test_a_rows_change_is_the_difference_of_its_losses(name):
    loss, _, formula, factor = CASES[name]
    y, _, rng = problem(0, False)
    start, raw = loss.start(y, None), 3 * rng.normal(size=(1, N))
    expected = factor * (formula(y, raw, loss) - formula(y, start, loss))
    assert_allclose(loss.change(y, start[0], raw[0]), expected, atol=1e-12)


def test_the_order_of_tied_values_does_not_change_a_weighted_quantile():
    values, weight = np.repeat([1.0, 2], 500), np.tile(np.random.default_rng(0).random(500), 2)
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(1000)
        assert losses.weighted_quantile(values[order], weight[order], 0.5) == 1.5


def test_a_weighted_quantile_is_that_of_repeated_values():
    rng = np.random.default_rng(0)
    for share in np.linspace(0.05, 0.95, 19):
        values, times = rng.normal(size=9), rng.integers(1, 4, 9)
        repeated = np.repeat(values, times)
        expected = np.quantile(repeated, share.round(2), method="averaged_inverted_cdf")
        assert losses.weighted_quantile(values, times / 7, share) == pytest.approx(expected)
        assert losses.weighted_quantile(repeated, None, share) == pytest.approx(expected)
