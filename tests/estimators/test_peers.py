"""Held-out scores beside scikit-learn's and LightGBM's, on samples of the benchmark tables."""

import runpy
from functools import cache
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
WORKLOADS = runpy.run_path(str(Path(__file__).parents[2] / "asv_benchmarks" / "workloads.py"))
TEXT = ["carrier", "origin", "dest"]


@cache
def load(name, *arguments):
    try:
        return WORKLOADS[name](*arguments)
    except PackageNotFoundError as error:
        pytest.skip(str(error))


def halves(name, n_rows):
    X, y = load(name) if name in ("flights", "digits", "wide") else load(name, 2 * n_rows)
    return train_test_split(X, y, train_size=n_rows, test_size=n_rows, random_state=0)


def flights(extra, n_rows):
    frame = load("flights_frame", "tailnum")
    X = frame.drop(columns=list({"late", "tailnum"} - {*extra}))
    X = X.astype(dict.fromkeys([*TEXT, *extra], "category"))
    return train_test_split(X, frame.late, train_size=n_rows, test_size=n_rows, random_state=0)


@pytest.mark.parametrize("name", ["dense", "friedman", "cover", "wide", "flights", "digits"])
def test_a_forest_scores_as_scikit_learns_does(name):
    X, X_test, y, y_test = halves(name, 1000 if name == "wide" else 2500)
    kind, share = ("Regressor", 1 / 3) if name == "friedman" else ("Classifier", "sqrt")
    ours, theirs = (
        getattr(module, "RandomForest" + kind)(40, max_features=share, random_state=0)
        .fit(X, y)
        .score(X_test, y_test)
        for module in (sapwood, ensemble)
    )
    noise = np.sqrt(2 * theirs * (1 - theirs) / len(y_test))
    assert ours > theirs - 2 * noise


@pytest.mark.parametrize("extra", [(), ("tailnum",)])
def test_a_forest_does_as_well_on_text_as_on_its_codes(extra):
    X, X_test, y, y_test = flights(extra, 30_000)

    def coded(frame):
        return frame.assign(**{name: frame[name].cat.codes for name in (*TEXT, *extra)})

    forest = sapwood.RandomForestClassifier(40, random_state=0)
    text, codes = (
        forest.fit(form(X), y).score(form(X_test), y_test) for form in (lambda X: X, coded)
    )
    # As codes, tail numbers are a column of noise, which happens to temper an overgrown forest.
    assert text > codes - (0.008 if extra else 0)


@pytest.mark.parametrize("name", ["dense", "friedman", "cover", "flights", (), ("tailnum",)])
def test_boosting_loses_at_most_a_hundredth_more_than_lightgbm(name):
    lightgbm = pytest.importorskip("lightgbm")
    X, X_test, y, y_test = halves(name, 15_000) if isinstance(name, str) else flights(name, 30_000)
    kind = "Regressor" if name == "friedman" else "Classifier"
    alike = {"n_estimators": 50, "max_depth": 5, "n_jobs": 1}
    models = (
        getattr(sapwood, "GradientBoosting" + kind)(min_samples_leaf=20, **alike),
        getattr(lightgbm, "LGBM" + kind)(num_leaves=32, reg_lambda=1, verbose=-1, **alike),
    )
    ours, theirs = (
        mean_squared_error(y_test, model.fit(X, y).predict(X_test))
        if name == "friedman"
        else log_loss(y_test, model.fit(X, y).predict_proba(X_test))
        for model in models
    )
    assert ours < 1.01 * theirs
