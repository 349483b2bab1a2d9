"""criterion="poisson", against brute force and scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from reference.audit import Audit, assert_identical, assert_same_splits
from reference.subtrees import cross_validate
from reference.tables import NUMBERS, WEIGHTS, draw, mixed, slanted
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold

import sapwood
from sapwood.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


def counts(sample, mean=3.0):
    """The sample with counts whose logarithmic rate follows its target."""
    rate = np.exp((sample.y - sample.y.mean()) / sample.y.std() / 2) * mean
    y = np.random.default_rng(0).poisson(rate).astype(float)
    y[0] += 1
    return sample._replace(y=y)


@pytest.mark.parametrize("mean", [0.2, 3, 500])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
def test_splits_equal_brute_force(fast_paths, mean, weights, missing):
    seed = len(weights) + len(missing) + int(mean)
    kinds = np.random.default_rng(seed).choice(list(NUMBERS), 3)
    sample = counts(draw(seed, 130, 0, kinds, (5, 20), 0.1, weights), mean)
    params = {"criterion": "poisson", "missing": missing, "min_samples_leaf": 1 + seed % 3}
    first, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
    Audit(first, sample.X, sample.y, sample.weight).check()
    assert first.get_n_leaves() > 3
    assert first.tree_.value.min() > 0
    for other in others:
        assert_identical(first.tree_, other.tree_)


@pytest.mark.parametrize("mean", [0.05, 3])
@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
def test_large_nodes_equal_brute_force(fast_paths, mean, weights):
    sample = counts(draw(4, 1500, 0, ("normal", "rounded", "sparse"), weights=weights), mean)
    first, *others = (sample.fit(criterion="poisson", n_jobs=n_jobs) for n_jobs in fast_paths())
    for other in others:
        assert_identical(first.tree_, other.tree_)
    Audit(sample.fit(criterion="poisson", max_depth=3), *sample[:3]).check()


@pytest.mark.parametrize("mean", [0.3, 20])
@pytest.mark.parametrize(
    "params",
    [{}, {"min_impurity_decrease": 0.002}, {"max_leaf_nodes": 11}, {"ccp_alpha": 0.003}],
    ids=str,
)
def test_splits_equal_scikit_learns(mean, params):
    sample = counts(draw(2, 1000, 0, ("normal",) * 5, weights="fractional"), mean)
    sample = sample._replace(X=sample.X.astype(np.float32))
    params = {"criterion": "poisson", "min_samples_leaf": 25} | params
    ours = sample.fit(**params)
    theirs = sklearn.tree.DecisionTreeRegressor(random_state=0, **params).fit(*sample[:3])
    assert ours.get_n_leaves() == theirs.get_n_leaves() > 5
    assert_allclose(ours.predict(sample.X), theirs.predict(sample.X))
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(theirs.tree_.impurity))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("scale", [1e-120, 1e-7, 1e9, 1e120])
def test_the_unit_of_the_target_changes_no_split(scale):
    sample = counts(mixed(1, 200, 0))
    plain = sample.fit(cv=5, criterion="poisson")
    scaled = sample._replace(y=sample.y * scale).fit(cv=5, criterion="poisson")
    assert_array_equal(scaled.apply(sample.X), plain.apply(sample.X))
    assert_allclose(scaled.cv_results_["cv_loss"], plain.cv_results_["cv_loss"] * scale)


def test_huge_counts_that_differ_little_split_as_under_squared_error():
    sample = draw(0, 300, 0)
    sample = sample._replace(y=1e12 + 100 * sample.y)
    assert_same_splits(sample.fit(criterion="poisson").tree_, sample.fit().tree_)


@pytest.mark.parametrize("scoring", ["poisson", "squared_error"])
@pytest.mark.parametrize("search", ["alpha", "leaves"])
def test_cross_validation_equals_a_plain_loop(scoring, search):
    sample = counts(mixed(3, 90, 0, "fractional"))
    folds = list(KFold(3).split(sample.X))
    params = {"criterion": "poisson", "max_depth": 3, "scoring": scoring, "search": search}
    found = sample.fit(cv=folds, **params).cv_results_
    for key, expected in cross_validate(sample, folds, **params).items():
        assert_allclose(found[key], expected, atol=1e-12, err_msg=key)


@pytest.mark.parametrize("name", ["DecisionTreeRegressorCV", "RandomForestRegressor"])
def test_rare_counts_get_positive_rates_that_beat_the_mean(name, tmp_path):
    X, y, *_ = counts(draw(1, 20_000, 0), 0.2)
    model = getattr(sapwood, name)(criterion="poisson", min_samples_leaf=50, random_state=0)
    sapwood.save(model.fit(X[:10_000], y[:10_000]), tmp_path / "model")
    rates, y = sapwood.load(tmp_path / "model").predict(X[10_000:]), y[10_000:]
    assert_array_equal(rates, model.predict(X[10_000:]))
    assert mean_poisson_deviance(y, rates) < mean_poisson_deviance(y, np.full(len(y), y.mean()))


@pytest.mark.parametrize("mean", [0.05, 5])
def test_mdl_keeps_a_step_and_nothing_of_noise(mean):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    for step, n_leaves in ((1, 1), (4, 2)):
        y = rng.poisson(mean * np.where(X[:, 0] > 0, step, 1))
        grown = sapwood.DecisionTreeRegressor(criterion="poisson").fit(X, y)
        pruned = grown.prune(ic="mdl")
        assert pruned.get_n_leaves() == n_leaves
        assert pruned.nll_ == pytest.approx(2500 * mean_poisson_deviance(y, pruned.predict(X)))


def test_oblique_splits_leave_no_rate_of_zero():
    sample = counts(slanted(draw(0, 2000, 0)), 0.5)
    tree = sample.fit(criterion="poisson", splitter="oblique").tree_
    assert tree.is_oblique[0]
    assert tree.value.min() > 0


@pytest.mark.parametrize(
    ("y", "weight", "cause"),
    [([1, -2], None, "one is -2"), ([0, 0], None, "all are 0"), ([0, 1], [1, 0], "all are 0")],
)
def test_targets_that_are_no_counts_are_refused(y, weight, cause):
    with pytest.raises(ValueError, match=f"criterion='poisson' needs.*{cause}"):
        sapwood.DecisionTreeRegressor(criterion="poisson").fit([[0], [1]], y, weight)


@pytest.mark.parametrize("scoring", ["auto", "squared_error"])
def test_the_command_line_and_the_report_name_the_loss(scoring, tmp_path, capsys):
    X, y, *_ = counts(draw(1, 500, 0), 0.7)
    pd.DataFrame(X, columns=list("abc")).assign(claims=y).to_csv(tmp_path / "a.csv", index=False)
    flags = f"--target claims --criterion poisson --scoring {scoring}".split()
    assert main(["fit", f"{tmp_path}/a.csv", *flags, "-o", f"{tmp_path}/m"]) == 0
    printed = capsys.readouterr().out
    assert ("CV half deviance" if scoring == "auto" else "CV MSE") in printed
    assert "R²" not in printed
    sapwood.report(sapwood.load(tmp_path / "m"), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert bool(re.search(r"\d in training", page)) == (scoring == "auto")
