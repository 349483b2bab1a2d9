"""Boosting that chooses its own settings."""

from concurrent.futures import ProcessPoolExecutor
from copy import copy
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import RepeatedKFold
from sklearn.utils.estimator_checks import check_estimator

import sapwood
from sapwood import GradientBoostingClassifierCV as Classifier
from sapwood import GradientBoostingRegressorCV as Regressor
from sapwood.boosting import running
from sapwood.boosting.derived import Column, Derived
from sapwood.description import prediction


def table(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    town = rng.integers(0, 60, n)
    y = 2 * np.sin(X.a - X.b) + X.c + np.cos(town) + rng.normal(size=n) / 3
    X["town"], X["kind"] = [f"t{code}" for code in town], rng.choice(list("xyz"), n)
    return X.mask(rng.random(X.shape) < 0.03), y.to_numpy()


X, Y = table()
NEW, NEW_Y = table(2000, 1)
THREE = np.digitize(Y, [-1, 1])


@pytest.fixture(scope="module")
def model():
    return Regressor().fit(X, Y)


def test_it_beats_the_plain_booster_and_a_forest(model):
    others = sapwood.GradientBoostingRegressor(), sapwood.RandomForestRegressor(random_state=0)
    for other in others:
        assert 1 - model.score(NEW, NEW_Y) < 0.97 * (1 - other.fit(X, Y).score(NEW, NEW_Y))


def test_what_it_reports_agrees_with_itself(model):
    results, best = model.cv_results_, model.best_params_
    row = np.argmin(results["cv_loss"])
    assert all(results[name][row] == best[name] for name in best if name != "n_estimators")
    assert best["n_estimators"] == model.n_estimators_ == len(model.validation_score_)
    assert sum(results["share"]) == pytest.approx(1)
    held_out = metrics.mean_squared_error(Y, model.oof_prediction_)
    assert model.train_score_[-1] < held_out < 1.02 * results["cv_loss"][row]
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert set(np.argsort(-model.feature_importances_)[:4]) == {0, 1, 2, 5}


def test_the_last_stage_is_the_prediction(model):
    stages = list(model.staged_predict(NEW[:50]))
    assert len(stages) == model.n_estimators_
    assert_allclose(stages[-1], model.predict(NEW[:50]), atol=1e-12)


def test_blocks_of_rows_change_nothing(model, monkeypatch):
    expected = model.predict(NEW), model.apply(NEW)
    monkeypatch.setattr(prediction, "_OUTPUTS_AT_A_TIME", 1)
    assert_array_equal(model.predict(NEW), expected[0])
    assert_array_equal(model.apply(NEW), expected[1])


def test_a_saved_model_opens_whole(model, tmp_path):
    sapwood.save(model, tmp_path / "m")
    loaded = sapwood.load(tmp_path / "m")
    assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    assert_array_equal(loaded.oof_prediction_, model.oof_prediction_)
    assert (loaded.best_params_, loaded.cv_results_) == (model.best_params_, model.cv_results_)
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize(
    ("feature", "numbers"),
    [
        (-1, [7, 1, 0]),
        (-1, [-1, 1, 0]),
        (-1, [0, 1]),
        (-1, [5, 1, 0]),
        (5, [0]),
        (0, [0]),
        (9, [0]),
    ],
)
def test_a_file_with_an_unsound_derived_column_is_refused(model, tmp_path, feature, numbers):
    twin, derived = copy(model), model.description_.derived
    others = map(derived.column, range(1, len(derived.features)))
    twin._derived = Derived.of([Column(feature, np.array(numbers, float)), *others])
    sapwood.save(twin, tmp_path / "m")
    with pytest.raises(ValueError, match="Cannot load"):
        sapwood.load(tmp_path / "m")


def test_permutation_importance_sees_through_derived_columns(model):
    found = sapwood.permutation_importance(model, NEW, NEW_Y, n_repeats=1, random_state=0)
    assert set(np.argsort(-found.importances_mean)[:4]) == {0, 1, 2, 5}


@pytest.mark.parametrize(
    "given",
    [
        {"n_estimators": 7},
        {"learning_rate": 0.3},
        {"n_estimators": 9, "learning_rate": 0.01},
        {"max_depth": 2, "min_samples_leaf": 30, "max_features": None, "splitter": "best"},
    ],
)
def test_a_setting_that_is_given_is_kept(given):
    fitted = Regressor(**given).fit(X, Y)
    assert given.items() <= fitted.best_params_.items()
    assert fitted.n_estimators_ == fitted.best_params_["n_estimators"]
    if "max_depth" in given:
        trees = [fitted.description_.tree(i) for i in range(len(fitted.description_.trees))]
        assert max(tree.max_depth for tree in trees) == 2
        assert min(tree.leaf_rows.min() for tree in trees) >= 30
        assert not any(tree.is_oblique.any() for tree in trees)


def test_with_early_stopping_the_rounds_are_a_bound():
    assert Regressor(n_estimators=5, n_iter_no_change=3).fit(X, Y).n_estimators_ == 5
    assert Regressor(n_estimators=5000, n_iter_no_change=3).fit(X, Y).n_estimators_ < 1000


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows_a_level", [1.2, 3])
def test_noise_and_rare_levels_teach_nothing(seed, rows_a_level):
    rng, n = np.random.default_rng(seed), 3000
    codes = pd.Categorical(rng.integers(0, int(n / rows_a_level), 2 * n))
    noise, y = pd.DataFrame({"code": codes, "x": rng.normal(size=2 * n)}), rng.integers(0, 2, n)
    fitted = Classifier().fit(noise[:n], y)
    assert abs(metrics.roc_auc_score(y, fitted.oof_prediction_[:, 1]) - 0.5) < 0.04
    assert fitted.predict_proba(noise)[:, 1].std() < 0.04


def test_a_held_out_target_does_not_shape_its_own_prediction():
    folds = [(np.arange(400), np.arange(400, 600))]
    fixed = {"n_estimators": 10, "learning_rate": 0.3, "max_depth": 4, "min_samples_leaf": 2}
    one = Regressor(cv=folds, max_features=0.5, splitter="oblique", **fixed)
    first = one.fit(X, Y).oof_prediction_
    assert np.isnan(first[:400]).all()
    assert_array_equal(one.fit(X, np.append(Y[:400], -Y[400:])).oof_prediction_, first)


def test_groups_are_held_out_together():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    x, y = rng.normal(size=(60, 3))[groups], rng.normal(size=60)[groups]
    assert metrics.r2_score(y, Regressor().fit(x, y).oof_prediction_) > 0.9
    assert metrics.r2_score(y, Regressor().fit(x, y, groups=groups).oof_prediction_) < 0.2


def test_a_row_that_is_held_out_twice_gets_one_prediction():
    fitted = Classifier(cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), n_estimators=5)
    assert_allclose(fitted.fit(X, THREE).oof_prediction_.sum(axis=1), 1)


def test_threads_and_fast_paths_change_nothing(fast_paths, monkeypatch):
    found = []
    for n_jobs in fast_paths():
        monkeypatch.setattr(running, "LARGE_CELLS", 1 if n_jobs == 3 else 10**9)
        fitted = Regressor(n_estimators=8, n_jobs=n_jobs).fit(X, Y)
        found.append(np.append(fitted.predict(NEW), fitted.oof_prediction_))
        assert_array_equal(found[-1], found[0])


def test_an_executor_gives_the_same_model(model):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert_array_equal(Regressor(executor=executor).fit(X, Y).predict(NEW), model.predict(NEW))


def test_rows_of_no_weight_are_as_if_absent():
    numbers, weight = X[list("abcde")], np.arange(len(Y)) % 3
    fitted = Regressor(n_estimators=10).fit(numbers, np.where(weight, Y, 1e6), weight)
    without = Regressor(n_estimators=10).fit(numbers[weight > 0], Y[weight > 0], weight[weight > 0])
    assert_array_equal(fitted.predict(numbers), without.predict(numbers))
    assert_array_equal(fitted.oof_prediction_[weight > 0], without.oof_prediction_)
    assert np.isnan(fitted.oof_prediction_[weight == 0]).all()


def test_class_weights_and_costs_favour_their_class():
    shares = [
        Classifier(n_estimators=20, **options).fit(X, Y > 1.5).predict(NEW).mean()
        for options in ({}, {"class_weight": {True: 9}}, {"costs": {True: 9}})
    ]
    assert shares[0] < min(shares[1:])


def test_constraints_hold_for_every_row():
    fitted = Regressor(monotonic_cst={"a": 1, "c": -1}).fit(X, Y)
    for name, sign in (("a", 1), ("c", -1)):
        path = [fitted.predict(NEW[:300].assign(**{name: v})) for v in np.linspace(-3, 3, 40)]
        assert (sign * np.diff(path, axis=0) >= -1e-12).all()
    assert np.ptp(fitted.predict(NEW)) > 3


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "poisson", "tweedie", "gamma"])
def test_each_loss_learns(loss):
    fitted = Regressor(loss=loss, n_estimators=40).fit(X, np.exp(Y / 4))
    assert fitted.score(NEW, np.exp(NEW_Y / 4)) > 0.6


def test_a_callable_loss_makes_the_choices_of_the_named_one():
    fitted = Regressor(loss=lambda y, raw: (raw - y, np.ones_like(y)), n_estimators=30).fit(X, Y)
    named = Regressor(n_estimators=30).fit(X, Y)
    assert fitted.score(NEW, NEW_Y) == pytest.approx(named.score(NEW, NEW_Y), abs=0.03)
    assert max(fitted.cv_results_["cv_loss"]) < 0


def test_an_exposure_gives_rates():
    rng = np.random.default_rng(0)
    x, years = rng.integers(0, 2, (4000, 1)), rng.uniform(0.1, 3, 4000)
    fitted = Regressor(loss="poisson").fit(x, rng.poisson(years * (1 + x[:, 0])), exposure=years)
    assert_allclose(fitted.predict([[0], [1]]), [1, 2], rtol=0.06)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_a_few_rows_fit(n):
    assert np.isfinite(Regressor().fit(X[list("abc")][:n], Y[:n]).predict(NEW)).all()


@pytest.mark.parametrize("others", [1, 2])
def test_a_class_of_one_row_is_kept(others):
    y = np.append(9, THREE[1:] % others)
    fitted = Classifier().fit(X, y)
    assert fitted.classes_[-1] == 9
    assert 0 < fitted.predict_proba(NEW)[:, -1].mean() < 0.02
    assert np.isfinite(fitted.oof_prediction_).all()


@pytest.mark.parametrize(
    ("params", "n", "words"),
    [
        ({}, 1, "at least 2 rows"),
        ({"cv": 5}, 4, "more folds than the 4 rows"),
        ({"max_depth": 0}, 9, "max_depth"),
        ({"n_estimators": "many"}, 9, "n_estimators"),
        ({"learning_rate": 0}, 9, "learning_rate"),
        ({"splitter": "random"}, 9, "splitter"),
        ({"path_smoothing": -1}, 9, "path_smoothing"),
    ],
)
def test_mistakes_are_named(params, n, words):
    with pytest.raises(ValueError, match=words):
        Regressor(**params).fit(X[list("abc")][:n], Y[:n])


def test_a_target_too_small_to_square_is_refused():
    with pytest.raises(ValueError, match="Rescale"):
        Regressor().fit(X, Y * 1e-200)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_check_estimator(kind):
    expected = {"check_sample_weight_equivalence_on_dense_data": "folds and samples draw rows"}
    results = check_estimator(kind(n_estimators=10), expected_failed_checks=expected, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
