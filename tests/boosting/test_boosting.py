"""Boosting's rounds, against worked examples, scikit-learn and its own staged predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import fit, make, outputs
from reference.tables import draw, mixed
from scipy.special import expit, softmax
from sklearn import ensemble
from sklearn.metrics import log_loss, mean_squared_error

from sapwood import GradientBoostingClassifier, GradientBoostingRegressor

BOOSTING = "GradientBoosting"
STUMP = {"n_estimators": 1, "max_depth": 1, "l2_regularization": 0}


@pytest.mark.parametrize("max_bins", [255, None])
def test_worked_examples(max_bins):
    X = np.array([[1.0], [2], [3], [4]])
    model = GradientBoostingRegressor(learning_rate=0.5, max_bins=max_bins, **STUMP)
    assert_allclose(model.fit(X, [20, 40, 60, 80]).predict(X), [40, 40, 60, 60])
    assert_allclose(model.baseline_, [50])
    model = GradientBoostingClassifier(learning_rate=1, max_bins=max_bins, **STUMP)
    model.fit(2 * X, [0, 0, 1, 1])
    assert_allclose(model.decision_function([[5], [5.001]]), [-2, 2])
    assert_allclose(model.predict_proba(2 * X)[:, 1], [0.1192, 0.1192, 0.8808, 0.8808], atol=5e-5)


def test_the_penalty_is_added_to_a_leafs_hessian():
    X, model = [[1], [2], [3], [4]], GradientBoostingRegressor(learning_rate=1, **STUMP)
    model.set_params(l2_regularization=3).fit(X, [20, 40, 60, 80])
    assert_allclose(model.predict(X), 50 + np.array([-40, -40, 40, 40]) / (2 + 3))


@pytest.mark.parametrize("weights", ["none", "fractional"])
@pytest.mark.parametrize("shape", [{}, {"max_depth": None, "max_leaf_nodes": 7}, {"max_depth": 5}])
def test_exact_squared_error_matches_scikit_learn(weights, shape):
    X, y, weight, _ = draw(0, 600, 0, weights=weights)
    X, params = X.astype(np.float32), {"n_estimators": 25, "min_samples_leaf": 8, **shape}
    ours = GradientBoostingRegressor(max_bins=None, l2_regularization=0, **params).fit(X, y, weight)
    theirs = ensemble.GradientBoostingRegressor(**params).fit(X, y, weight)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)
    assert_allclose(ours.train_score_, theirs.train_score_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("max_bins", [255, 8, None])
@pytest.mark.parametrize("params", [{}, {"subsample": 0.6, "max_features": 2}])
def test_scores_kept_in_training_are_those_of_the_staged_predictions(n_classes, max_bins, params):
    whole = draw(1, 900, n_classes, ("normal", "sparse", "extreme"), (5, 300), 0.1, "fractional")
    train, held = whole.take(slice(700)), whole.take(slice(700, None))
    held.X[:, held.categorical] = train.X[:200, train.categorical]  # no unseen level
    model = make(BOOSTING, n_classes, categorical_features=whole.categorical, max_bins=max_bins)
    model.set_params(**params).fit(*train[:3], eval_set=held[:3])
    for (X, y, weight, _), kept in ((train, model.train_score_), (held, model.validation_score_)):
        stages = list(model.staged_predict_proba(X) if n_classes else model.staged_predict(X))
        measure = log_loss if n_classes else mean_squared_error
        assert_allclose(kept, [measure(y, stage, sample_weight=weight) for stage in stages])
        assert_allclose(stages[-1], outputs(model, X).squeeze(), atol=1e-12)
        assert_allclose(list(model.staged_predict(X))[-1], model.predict(X), atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_early_stopping_keeps_the_rounds_up_to_the_best(n_classes):
    whole = draw(0, 400, n_classes)
    train, held = whole.take(slice(200)), whole.take(slice(200, None))
    model = make(BOOSTING, n_classes, n_estimators=60, learning_rate=0.3, tol=0)
    curve = model.fit(*train[:2], eval_set=held[:2]).validation_score_
    assert len(curve) == 60
    best = next(i for i in range(60) if curve[i] == curve[: i + 6].min())
    stages = list(model.staged_predict(held.X))
    model.set_params(n_iter_no_change=5).fit(*train[:2], eval_set=held[:2])
    assert model.n_estimators_ == best + 1 < 55
    assert_array_equal(model.validation_score_, curve[: best + 1])
    assert_allclose(model.predict(held.X), stages[best])


def test_the_validation_share_is_not_learned_from():
    X, y = np.arange(200.0)[:, None], np.random.default_rng(0).normal(size=200)
    model = make(BOOSTING, False, learning_rate=1, max_depth=None, l2_regularization=0)
    model.set_params(n_iter_no_change=2, validation_fraction=0.25).fit(X, y)
    misses = (model.predict(X) - y) ** 2
    assert np.count_nonzero(misses > 1e-18) == 50
    assert model.validation_score_[-1] == pytest.approx(misses.sum() / 50)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
def test_the_quantile_loss_covers_its_share(alpha):
    sample = draw(0, 2000, 0)
    model = fit(BOOSTING, sample, loss="quantile", alpha=alpha, n_estimators=40)
    assert np.mean(sample.y <= model.predict(sample.X)) == pytest.approx(alpha, abs=0.02)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss):
    x = np.arange(400.0)
    y = (x >= 200) + 1e6 * (x % 40 == 7)
    model = make(BOOSTING, False, loss=loss, n_estimators=60, min_samples_leaf=20, alpha=0.8)
    assert np.median(np.abs(model.fit(x[:, None], y).predict(x[:, None]) - y)) < 0.02


def test_poisson_finds_each_groups_mean():
    X, y = np.repeat([[0], [1], [2]], 4, axis=0), [0, 0, 1, 0, 3, 5, 4, 4, 90, 110, 95, 105]
    model = make(BOOSTING, False, loss="poisson", n_estimators=200, l2_regularization=0)
    assert_allclose(model.fit(X, y).predict([[0], [1], [2]]), [0.25, 4, 100], rtol=1e-5)
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, np.subtract(y, 1))


def by_softmax(y, raw):
    chance = softmax(raw, axis=1)
    return chance - np.eye(3)[y], 1.5 * chance * (1 - chance)


@pytest.mark.parametrize(
    ("n_classes", "loss"),
    [
        (0, lambda y, raw: (raw - y, 1)),
        (2, lambda y, raw: (expit(raw) - y, expit(raw) * expit(-raw))),
        (3, by_softmax),
    ],
)
def test_a_callable_gives_what_the_named_loss_gives(n_classes, loss):
    sample = mixed(0, 400, n_classes, "fractional")
    named, own = (fit(BOOSTING, sample, min_samples_leaf=9, **p) for p in ({}, {"loss": loss}))
    assert_allclose(outputs(own, sample.X), outputs(named, sample.X), atol=1e-8)


@pytest.mark.parametrize("result", [None, (np.nan, 1), (1, -1), (1, 0), (np.ones(3), 1)])
def test_a_callable_that_returns_nonsense_is_refused(result):
    with pytest.raises(ValueError, match="The loss"):
        fit(BOOSTING, draw(0, 20, 0), loss=lambda y, raw: result)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l2", [0, 1])
def test_separable_classes_keep_finite_scores(n_classes, l2):
    X, y = np.arange(30.0)[:, None], np.arange(30) * n_classes // 30
    model = make(BOOSTING, True, n_estimators=1000, learning_rate=1, l2_regularization=l2).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all() and np.isfinite(model.train_score_).all()
    assert_allclose(model.predict_proba(X), np.eye(n_classes)[y], atol=1e-3)


def test_class_weights_are_weights_of_rows():
    sample = mixed(0, 200, 3)
    by_class = fit(BOOSTING, sample, class_weight={0: 5, 1: 1, 2: 2})
    by_row = fit(BOOSTING, sample._replace(weight=np.array([5.0, 1, 2])[sample.y]))
    assert_allclose(by_class.predict_proba(sample.X), by_row.predict_proba(sample.X))


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
def test_rare_levels_of_noise_cost_little():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=6000), rng.integers(0, 1000, 6000)])
    y, errors = X[:, 0] + rng.normal(size=6000), []
    for columns, categorical in ((X, [1]), (X[:, :1], "auto")):
        model = make(BOOSTING, False, n_estimators=60, categorical_features=categorical)
        model.fit(columns[:3000], y[:3000])
        errors.append(mean_squared_error(y[3000:], model.predict(columns[3000:])))
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize(
    "params",
    [
        {"loss": "hinge"},
        {"max_bins": 65_536},
        {"subsample": 0},
        {"learning_rate": -1},
        {"l2_regularization": -1},
        {"n_iter_no_change": 0},
        {"validation_fraction": 1},
        {"alpha": 1},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        fit(BOOSTING, draw(0, 50, 0), **params)
