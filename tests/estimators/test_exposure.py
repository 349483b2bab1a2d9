"""Totals with an exposure give rates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.audit import Audit
from reference.tables import mixed
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import KFold

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
POISSON = {"criterion": "poisson", "min_samples_leaf": 50}
MODELS = {
    "tree": lambda: sapwood.DecisionTreeRegressor(max_depth=2, **POISSON),
    "mdl": lambda: sapwood.DecisionTreeRegressor(stop="mdl", criterion="poisson"),
    "sized": lambda: sapwood.DecisionTreeRegressorCV(cv=3, rule="1se", criterion="poisson"),
    "forest": lambda: sapwood.RandomForestRegressor(
        30, max_features=None, max_depth=2, oob_score=True, random_state=0, **POISSON
    ),
    "poisson": lambda: sapwood.GradientBoostingRegressor(
        loss="poisson", max_depth=1, n_iter_no_change=10, random_state=0
    ),
    "tweedie": lambda: sapwood.GradientBoostingRegressor(loss="tweedie", max_depth=1),
}


@pytest.fixture(scope="module")
def policies():
    """Young drivers claim four times as often, and are insured for a quarter of the time."""
    rng = np.random.default_rng(0)
    young = rng.random(6000) < 0.5
    years = rng.uniform(0.05, 1, 6000) * np.where(young, 1, 4)
    claims = rng.poisson(years * np.where(young, 1.2, 0.3))
    return pd.DataFrame({"young": young, "noise": rng.random(6000), "years": years, "n": claims})


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_rates_in_any_unit(policies, name):
    model = MODELS[name]().fit(policies, "n", exposure="years")
    features = policies[["young", "noise"]]
    rates = model.predict(features)
    assert model.feature_names_in_.tolist() == ["young", "noise"]
    assert_allclose(pd.Series(rates).groupby(policies.young).mean(), [0.3, 1.2], rtol=0.07)
    by_day = MODELS[name]().fit(features, policies.n, exposure=policies.years * 256)
    assert_allclose(by_day.predict(features) * 256, rates, rtol=1e-6)
    expected = r2_score(policies.n / policies.years, rates, sample_weight=policies.years)
    assert model.score(policies, "n") == pytest.approx(expected)
    assert by_day.score(features, policies.n, exposure=policies.years * 256) == pytest.approx(
        expected
    )
    with pytest.raises(ValueError, match="the rows need their exposure"):
        by_day.score(features, policies.n)


@pytest.mark.parametrize("weights", ["none", "zeros", "fractional"])
def test_splits_equal_brute_force(weights):
    (X, y, weight, categorical), rng = mixed(0, 150, 0, weights), np.random.default_rng(0)
    exposure = rng.uniform(0.1, 2, 150)
    counts = rng.poisson(exposure * np.exp(y / 2))
    model = sapwood.DecisionTreeRegressor(criterion="poisson", categorical_features=categorical)
    model.fit(X, counts, weight, exposure=exposure)
    Audit(model, X, counts / exposure, exposure * (1 if weight is None else weight)).check()


def test_cross_validation_takes_each_row_as_one_observation(policies):
    folds = list(KFold(3).split(policies))
    model = sapwood.DecisionTreeRegressorCV(cv=folds, search="leaves", max_leaves=2, **POISSON)
    results = model.fit(policies, "n", exposure="years").cv_results_
    expected = np.empty(len(policies))
    for train, test in folds:
        tree = sapwood.DecisionTreeRegressor(max_depth=1, **POISSON)
        tree.fit(policies.iloc[train], "n", exposure="years")
        expected[test] = tree.predict(policies.iloc[test]) * policies.years.iloc[test]
    n = policies.n.to_numpy()
    halves = (n * np.log(np.maximum(n, 1) / expected) - n + expected) / policies.years.mean()
    assert results["cv_loss"][1] == pytest.approx(halves.mean())
    assert results["cv_se"][1] == pytest.approx(halves.std() / np.sqrt(len(n)))


def test_a_forest_draws_rows_alike_and_weighs_them_by_exposure(policies):
    forest = MODELS["forest"]().fit(policies, "n", exposure="years")
    plain = MODELS["forest"]().fit(policies, "n")
    assert_array_equal(forest.estimators_samples_[0], plain.estimators_samples_[0])
    bag = policies.iloc[forest.estimators_samples_[0]]
    assert forest.estimators_[0].tree_.value[0, 0, 0] == pytest.approx(
        bag.n.sum() / bag.years.sum()
    )
    rates = policies.n / policies.years
    deviance = mean_poisson_deviance(rates, forest.oob_prediction_, sample_weight=policies.years)
    assert 2 * forest.oob_curve_[-1] == pytest.approx(deviance)
    found = sapwood.permutation_importance(forest, policies, "n", oob=True).importances_mean
    assert found[0] > 0.05 > found[1]


def test_validation_rows_have_their_exposure(policies):
    train, test = policies[:4000], policies[4000:]
    model = sapwood.GradientBoostingRegressor(loss="poisson", n_estimators=5)
    model.fit(train, "n", eval_set=(test, "n"), exposure="years")
    deviance = mean_poisson_deviance(
        test.n / test.years, model.predict(test), sample_weight=test.years
    )
    assert 2 * model.validation_score_[-1] == pytest.approx(deviance)


def test_text_says_that_they_are_rates(policies):
    tree = MODELS["mdl"]().fit(policies, "n", exposure="years")
    lines = sapwood.export_text(tree, decimals=3).splitlines()
    total, rate = policies.years.sum(), policies.n.sum() / policies.years.sum()
    assert lines[0] == f"all rows  (6,000 rows, exposure {total:.0f}, rate {rate:.3f})"
    assert "Predictions are rates per unit of years." in lines[-2:]


@pytest.mark.parametrize("name", ["tree", "sized", "forest", "poisson", "tweedie"])
@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("years", 0, "'years'.*the exposure is 0"),
        ("years", -1, "'years'.*the exposure is -1"),
        ("years", np.nan, "'years'.*the exposure is nan"),
        ("years", 1e-310, "'years'.*the exposure is too small"),
        ("n", -2, "'n'.*the total is -2"),
    ],
)
def test_a_bad_cell_is_named(policies, name, column, value, cause):
    broken = policies[:40].assign(n=1)
    broken.loc[7, column] = value
    with pytest.raises(ValueError, match=cause):
        MODELS[name]().fit(broken, "n", exposure="years")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (sapwood.DecisionTreeRegressor(), "criterion='poisson'"),
        (sapwood.RandomForestRegressor(criterion="absolute_error"), "criterion='poisson'"),
        (sapwood.GradientBoostingRegressor(loss="gamma"), "loss='poisson' or loss='tweedie'"),
        (sapwood.DecisionTreeClassifier(), "needs regression"),
    ],
    ids=str,
)
def test_other_models_refuse_an_exposure(policies, model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(policies, "n", exposure="years")
