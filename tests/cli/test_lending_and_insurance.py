"""Costs, constraints and exposure as flags, and the scores that suit each job."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sapwood
from sapwood.data import training_data
from sapwood.tree.folds import make_folds

EXAMPLES = Path(__file__).parents[2] / "examples"
LOANS, POLICIES = (str(EXAMPLES / name) for name in ("loans.csv", "policies.csv"))
MODELS = ["--model tree", "--size mdl", "--model forest --n-estimators 30", "--model boosting"]


def printed(text):
    """The scores that `fit` ends with: the model's and the constant's."""
    lines = re.findall(r"^(?:Held out|A constant).*: (.*)\.$", text, re.MULTILINE)
    return [
        {name: float(value) for name, _, value in (one.rpartition(" ") for one in line.split(", "))}
        for line in lines
    ]


def evaluated(text):
    rows = re.findall(
        r"^  ([^\d\n]+?) +([-\d.,]+) +([-\d.,]+)$", text.split("\n\n")[0], re.MULTILINE
    )
    return {name: [float(one.replace(",", "")) for one in figures] for name, *figures in rows}


@pytest.mark.parametrize("flags", MODELS)
def test_loans(run, flags):
    flags += " --costs default=5 --monotonic income=1,debt_ratio=-1 --monotonic late_payments=-1"
    out = run(f"fit --target outcome -o m {flags}", LOANS).out
    own, constant = printed(out)
    assert list(own) == list(constant) == ["mean cost", "accuracy", "log loss", "AUC"]
    assert own["mean cost"] < constant["mean cost"] and own["AUC"] > 0.65 > constant["AUC"]
    assert "The probability of repaid never rises with higher debt_ratio, late_payments." in out
    model, bad = sapwood.load("m"), pd.read_csv(LOANS).outcome == "default"
    assert model.monotonic_cst == {"income": 1, "debt_ratio": -1, "late_payments": -1}
    assert model.costs_.tolist() == [[0, 5], [1, 0]]
    refused = model.predict(LOANS) == "default"
    cost = [np.mean(5 * (bad & ~refused) + (~bad & refused)), np.mean(~bad)]
    assert evaluated(run("evaluate m", LOANS).out)["mean cost"] == pytest.approx(cost, 1e-3)
    assert (run("predict m", LOANS).frame().prediction == model.predict(LOANS)).all()


def test_a_sized_trees_auc_is_that_of_its_folds(run):
    own, _ = printed(run("fit --target outcome --search leaves -o m", LOANS).out)
    table, size = pd.read_csv(LOANS, parse_dates=["issued"]), sapwood.load("m").n_leaves_
    chances = np.empty(len(table))
    for fold in make_folds(10, 1, training_data(table, "outcome", classify=True), 0):
        tree = sapwood.DecisionTreeClassifier().fit(table.drop(index=fold.test), "outcome")
        chances[fold.test] = tree.prune(n_leaves=size).predict_proba(table.loc[fold.test])[:, 1]
    assert own["AUC"] == pytest.approx(metrics.roc_auc_score(table.outcome, chances), abs=1e-4)
    assert own["log loss"] == pytest.approx(metrics.log_loss(table.outcome, chances), abs=1e-4)


@pytest.mark.parametrize("flags", MODELS)
def test_claims(run, flags):
    out = run(f"fit --target claims --drop paid --exposure years -o m {flags}", POLICIES).out
    own, constant = printed(out)
    assert own["deviance"] < 0.95 * constant["deviance"]
    table, rates = pd.read_csv(POLICIES), sapwood.load("m").predict(POLICIES)
    overall = np.full(len(table), table.claims.sum() / table.years.sum())
    expected = [
        metrics.mean_poisson_deviance(table.claims / table.years, one, sample_weight=table.years)
        for one in (rates, overall)
    ]
    assert evaluated(run("evaluate m", POLICIES).out)["deviance"] == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(
    ("flags", "name", "score"),
    [
        ("--model boosting --loss gamma", "deviance", metrics.mean_gamma_deviance),
        (
            "--model boosting --loss tweedie --power 1.2",
            "deviance",
            lambda *pair: metrics.mean_tweedie_deviance(*pair, power=1.2),
        ),
        (
            "--model boosting --loss quantile",
            "pinball loss",
            lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9),
        ),
        ("--criterion absolute_error", "MAE", metrics.mean_absolute_error),
    ],
)
def test_a_regression_is_scored_by_its_own_loss(run, flags, name, score):
    assert name in printed(run(f"fit --target years -o m {flags}", POLICIES).out)[0]
    expected = score(pd.read_csv(POLICIES).years, sapwood.load("m").predict(POLICIES))
    own, constant = evaluated(run("evaluate m", POLICIES).out)[name]
    assert own == pytest.approx(expected, 1e-3)
    assert own < constant


def test_one_mistakes_cost(run):
    run("fit --target home --costs own=2,own:rent=7 --costs rent:own=3 -o m", LOANS)
    assert sapwood.load("m").costs_.tolist() == [[0, 1, 1], [2, 0, 7], [1, 3, 0]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target outcome --costs bad=5", "not 'bad=5'; classes: 'default', 'repaid'"),
        ("--target outcome --costs default=-5", "--costs must be a number"),
        ("--target outcome --monotonic debt=1", "not 'debt=1'; features: 'issued', 'income'"),
        ("--target outcome --monotonic home=1", "--monotonic constrains 'home', a category"),
        ("--target outcome --monotonic income=2", "--monotonic must be 1, 0 or -1 for 'income'"),
        ("--target home --monotonic income=1", "the target has 3 classes"),
        ("--target debt_ratio --exposure late_payments", "'late_payments'.* the exposure is 0"),
        ("--target debt_ratio --exposure debt_ratio", "name the same column"),
        ("--target late_payments --exposure debt_ratio --task classification", "is for regression"),
    ],
)
def test_a_mistake_names_its_cause(mistake, flags, cause):
    assert re.search(cause, mistake(f"fit {flags}", LOANS))
