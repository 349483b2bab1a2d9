"""The integer sums of very large tables, forced on small ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import bits, fit
from reference.tables import draw
from scipy.special import expit

from sapwood import GradientBoostingClassifier, GradientBoostingRegressor
from sapwood._core import kernels, tuning
from sapwood.data.limits import MAX_ROWS

DEPTH, ROUNDS, LEAF = 3, 8, 20


@pytest.mark.parametrize(("n_classes", "weights"), [(0, "none"), (2, "none"), (3, "fractional")])
@pytest.mark.parametrize(
    ("params", "switches"),
    [
        ({}, {"rows_per_bin": 0, "even_rows": 1}),
        ({"subsample": 0.7, "max_features": 3}, {"rows_per_bin": 1e3}),
        ({"max_bins": 1000, "n_jobs": 3}, {"sparse_share": np.inf}),
        ({"max_bins": None}, {"bins_per_cell": 0}),
    ],
)
def test_counts_that_lie_apart_change_nothing(
    monkeypatch, eager_threads, n_classes, weights, params, switches
):
    sample = draw(2, 900, n_classes, ("normal", "sparse", "tied"), (5, 300), 0.1, weights)
    params = {"n_estimators": 3, "max_depth": 6, "min_samples_leaf": 11, **params}
    packed = bits(fit("GradientBoosting", sample, **params))
    for name, value in switches.items():
        monkeypatch.setattr(tuning, name, value)
    for count_bits in (1, 3, 6):
        monkeypatch.setattr(tuning, "most_count_bits", count_bits)
        assert bits(fit("GradientBoosting", sample, **params)) == packed


@pytest.mark.parametrize("n_rows", [2**22, 10**7, 10**8, 10**9, MAX_ROWS])
def test_the_mean_row_keeps_twenty_bits(n_rows):
    count_bits, gradient_bits, hessian_bits = kernels("gradients").bits_for(n_rows)
    assert count_bits + hessian_bits <= 63
    assert max(gradient_bits, hessian_bits) <= 52
    assert 2 ** (min(gradient_bits, hessian_bits) - 1) / n_rows >= 2**20


def newton_steps(X, gradient, hessian, rows, depth):
    """Each row's step in the best tree, by trying every split in doubles."""

    def score(part):
        return gradient[part].sum() ** 2 / (hessian[part].sum() + 1)

    sides = [(rows & (x <= cut), rows & (x > cut)) for x in X.T for cut in np.unique(x)]
    sides = [pair for pair in sides if depth and min(map(np.count_nonzero, pair)) >= LEAF]
    best = max(sides, key=lambda pair: sum(map(score, pair)), default=None)
    if best is None or sum(map(score, best)) <= score(rows):
        return rows * (-gradient[rows].sum() / (hessian[rows].sum() + 1))
    return sum(newton_steps(X, gradient, hessian, side, depth - 1) for side in best)


@pytest.mark.parametrize("case", ["confident", "weights", "exposure"])
def test_trees_rounded_as_for_the_most_rows_match_doubles(monkeypatch, case):
    monkeypatch.setattr(tuning, "assumed_rows", MAX_ROWS)
    rng, n = np.random.default_rng(0), 5000
    X = rng.integers(0, 8, (n, 3)).astype(float)
    signal = (X - 3.5) @ [1, 0.6, 0.3]
    weight = np.ones(n) if case == "confident" else np.exp(2 * rng.normal(size=n))
    params = {"n_estimators": ROUNDS, "max_depth": DEPTH, "min_samples_leaf": LEAF}
    if case == "exposure":
        counts = rng.poisson(weight * np.exp(signal / 2))
        model = GradientBoostingRegressor(loss="poisson", learning_rate=0.5, **params)
        y, stages = counts / weight, model.fit(X, counts, exposure=weight).staged_predict(X)
        stages, penalty, largest = np.log(list(stages)), np.average(y, weights=weight), 3
    else:
        y = rng.random(n) < expit(3 * signal)
        model = GradientBoostingClassifier(learning_rate=1, **params).fit(X, y, weight)
        stages, penalty, largest = model.staged_decision_function(X), 1, 10
    raw, weight = np.full(n, model.baseline_[0]), weight / weight.mean() / penalty
    for stage in stages:
        mean = np.exp(raw) if case == "exposure" else expit(raw)
        gradient, hessian = mean - y, mean if case == "exposure" else mean * (1 - mean)
        steps = newton_steps(X, weight * gradient, weight * hessian, np.ones(n, bool), DEPTH)
        expected = model.learning_rate * steps.clip(-largest, largest)
        assert_allclose(stage - raw, expected, rtol=2e-4, atol=1e-4)
        raw = stage
    assert hessian.max() * weight.max() > 1e3 * hessian.min() * weight.min()


def test_one_row_may_hold_nearly_all_of_the_hessian(monkeypatch):
    sample = draw(0, 5000, 2)
    weight = np.append(1e15, np.ones(4999))
    monkeypatch.setattr(tuning, "assumed_rows", MAX_ROWS)
    model = GradientBoostingClassifier(n_estimators=2).fit(sample.X, sample.y, weight)
    for tree, leaves in zip(model.description_.trees, model.apply(sample.X).T[0], strict=True):
        assert_array_equal(tree.leaf_rows, np.unique(leaves, return_counts=True)[1])
