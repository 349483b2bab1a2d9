"""Weights change what a row counts for in the loss, and nothing else about boosting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import bits, fit, make
from reference.tables import draw, mixed

from sapwood import GradientBoostingClassifier, GradientBoostingRegressor
from sapwood.data import TrainingData

BOOSTING = "GradientBoosting"
LOSSES = ["squared_error", "absolute_error", "huber", "quantile", "poisson", "log_loss"]


@pytest.mark.parametrize("max_bins", [255, None])
@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_pure_node_is_not_split(loss, step, l2, max_bins):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3)).round(1)
    y = 7.7 + step * (X[:, 0] > 0.2)
    model = make(BOOSTING, loss == "log_loss", loss=loss, l2_regularization=l2, max_bins=max_bins)
    model.fit(X, y.astype(int) if loss == "log_loss" else y, rng.uniform(0.01, 2, 400))
    assert {tree.n_leaves for tree in model.description_.trees} == {2 if step else 1}
    assert_array_equal(model.feature_importances_, [step > 0, 0, 0])


def test_a_split_that_only_pays_further_down_is_kept():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (8, 1)), np.tile([0.0, 1, 1, 0], 8)
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    assert_allclose(model.fit(X, y, 1 + 2 * y).predict(X), y, atol=1e-9)


def test_joined_leaves_move_their_rows_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 8)).round(1)
    y, weight = 1.0 * (X[:, 0] > 0), rng.uniform(0.1, 2, 60_000)
    model = make(BOOSTING, False, l2_regularization=0, n_jobs=2, n_estimators=3).fit(X, y, weight)
    expected = np.average((model.predict(X) - y) ** 2, weights=weight)
    assert model.train_score_[-1] == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "params",
    [
        {"max_bins": 8},
        {"subsample": 0.5},
        {"n_iter_no_change": 2, "validation_fraction": 0.3},
        {"min_samples_leaf": 0.1, "min_samples_split": 0.3},
    ],
)
def test_rows_of_no_weight_are_as_if_absent(n_classes, params):
    sample = draw(0, 600, n_classes, ("normal", "sparse"), (), 0.1, "zeros")
    kept = sample.take(sample.weight > 0)
    assert bits(fit(BOOSTING, sample, **params)) == bits(fit(BOOSTING, kept, **params))


def test_fractional_weights_leave_counts_and_bins_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    model = make(BOOSTING, False, n_estimators=1, max_depth=None, l2_regularization=0, max_bins=12)
    model.set_params(subsample=0.5, n_iter_no_change=1, min_samples_leaf=20)
    plain, weighted = (
        model.fit(x, x[:, 0], weight).description_.trees[0]
        for weight in (None, rng.uniform(1e-4, 1e-3, 2000))
    )
    assert_array_equal(weighted.leaf_rows, plain.leaf_rows)
    assert plain.leaf_rows.sum() == 900


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
def test_rows_of_no_weight_in_eval_set_are_as_if_absent():
    X, y, *_ = draw(0, 200, 3)
    model, weight = GradientBoostingClassifier(n_estimators=3), np.arange(200) % 2
    expected = model.fit(X, y, eval_set=(X[1::2], y[1::2])).validation_score_
    model.fit(X, y, eval_set=(X, np.where(weight, y, 9), weight))
    assert_array_equal(model.validation_score_, expected)
    with pytest.raises(ValueError, match="eval_set has zero weight"):
        model.set_params(class_weight={0: 0}).fit(X, y, eval_set=(X[y == 0], y[y == 0]))


def test_the_rows_that_are_kept_need_no_cast_to_index_with(monkeypatch):
    """NumPy casts other indices through a buffer, and crashes if it cannot allocate that."""
    sample, kinds, of_rows = mixed(0, 200, 2, "zeros"), set(), TrainingData.of_rows
    monkeypatch.setattr(
        TrainingData, "of_rows", lambda self, rows: kinds.add(rows.dtype) or of_rows(self, rows)
    )
    for patience in (None, 2):
        fit(BOOSTING, sample, n_iter_no_change=patience)
    assert kinds == {np.dtype(np.intp)}
