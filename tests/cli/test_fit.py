"""`sapwood fit` makes the model that Python makes, and says true things about it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import sapwood
from sapwood.cli import flags
from sapwood.description.metrics import figure
from sapwood.tree.criteria import CRITERIA, SCORINGS
from sapwood.tree.folds import make_folds
from sapwood.tree.growth import TreeGrower

LATE = "fit loans.csv --target late --drop loss -o m "
LOSS = "fit loans.csv --target loss --drop late -o m "
STOPPING = {"n_estimators": 1000, "n_iter_no_change": 10}


@pytest.mark.parametrize(
    ("command", "name", "params"),
    [
        (LATE, "DecisionTreeClassifierCV", {}),
        (LOSS + "--cv 4 --rule 1se", "DecisionTreeRegressorCV", {"cv": 4, "rule": "1se"}),
        (LOSS + "--size none --max-features 1.0", "DecisionTreeRegressor", {"max_features": 1.0}),
        (LOSS + "--size none --max-features 1", "DecisionTreeRegressor", {"max_features": 1}),
        (
            LATE + "--size none --class-weight YES=3,no=0.5 --max-depth 2",
            "DecisionTreeClassifier",
            {"class_weight": {"yes": 3.0, "no": 0.5}, "max_depth": 2},
        ),
        (
            LATE + "--model forest --seed 4 --max-features none",
            "RandomForestClassifier",
            {"oob_score": True, "random_state": 4, "max_features": None},
        ),
        (LOSS + "--model forest --no-bootstrap", "RandomForestRegressor", {"bootstrap": False}),
        (LATE + "--model boosting", "GradientBoostingClassifierCV", {}),
        (
            LOSS + "--model boosting --n-estimators 9",
            "GradientBoostingRegressorCV",
            {"n_estimators": 9},
        ),
        (LATE + "--model boosting --size none", "GradientBoostingClassifier", STOPPING),
        (
            LATE + "--model boosting --validation-fraction 0.2",
            "GradientBoostingClassifier",
            STOPPING | {"validation_fraction": 0.2},
        ),
        (
            LOSS
            + "--model boosting --size none --n-iter-no-change none --loss huber --max-bins none",
            "GradientBoostingRegressor",
            {"loss": "huber", "max_bins": None},
        ),
    ],
)
def test_flags_are_the_estimators_parameters(run, loans, command, name, params):
    run(command)
    found, expected = sapwood.load("m"), getattr(sapwood, name)(**{"random_state": 0} | params)
    assert repr(found) == repr(expected)
    expected.fit(loans[["income", "town", "branch"]], loans[found.schema_.target])
    assert_array_equal(found.predict(loans), expected.predict(loans))


def test_every_flag_is_explained(run):
    assert flags._HELP.keys() == flags.PARAMETERS.keys() | flags.READ_OPTIONS.keys()
    shown = run("fit --help").out
    assert all(flags.flag(name) in shown for name in flags._HELP)
    assert sapwood.__version__ in run("--version").out
    assert "predict" in run("").out


def test_the_default_says_what_it_read_and_chose(run, loans):
    done, model = run(LATE), sapwood.load("m")
    row = model.cv_results_["n_leaves"].tolist().index(model.n_leaves_)
    (chosen,) = (line.split() for line in done.out.splitlines() if "<- chosen" in line)
    assert int(chosen[0]) == model.n_leaves_
    assert float(chosen[2]) == pytest.approx(model.cv_results_["cv_loss"][row], rel=1e-3)
    assert "Read 400 rows and 4 columns from loans.csv.\nTask: classification of late." in done.out
    assert "1 category feature: 'town'." in done.out
    assert sapwood.export_text(model, max_leaves=24, max_levels=6).strip() in done.out
    assert f"accuracy {figure(1 - model.cv_results_['cv_error'][row])}" in done.out
    assert done.err == ""


def test_hundreds_of_leaves_fit_on_a_screen(run):
    x = np.random.default_rng(0).random((4000, 2))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x.prod(axis=1)}).to_csv("big.csv", index=False)
    lines = run("fit big.csv --target y -o m").out.splitlines()
    assert sapwood.load("m").n_leaves_ > 300
    assert len(lines) < 75 and max(map(len, lines)) < 120
    assert any("sapwood show" in line for line in lines)


@pytest.mark.parametrize("size", ["none", "aic", "bic", "mdl"])
def test_a_small_tree_is_scored_by_refitting(run, loans, size):
    loans.loc[::9, "late"] = None
    loans.drop(columns="loss").to_csv("loans.csv", index=False)
    done = run(f"fit loans.csv --target late --weights branch --size {size} -o m")
    assert done.err == "sapwood: note: Left out 45 rows with no value for 'late'.\n"
    rows = loans.drop(columns="loss").dropna(subset="late").reset_index(drop=True)

    def fit(rows):
        tree = sapwood.DecisionTreeClassifier().fit(rows, "late", "branch")
        return tree if size == "none" else tree.prune(ic=size)

    assert_array_equal(sapwood.load("m").apply(rows), fit(rows).apply(rows))
    right = np.zeros(len(rows))
    for fold in make_folds(10, 1, fit(rows)._read(rows, "late", "branch"), 0):
        held = rows.iloc[fold.test]
        right[fold.test] = fit(rows.drop(fold.test)).predict(held) == held.late
    assert f"accuracy {figure(np.average(right, weights=rows.branch))}" in done.out


@pytest.mark.parametrize("size", ["none", "bic"])
def test_on_large_data_one_tree_is_grown(run, loans, monkeypatch, size):
    pd.concat([loans] * 320).to_csv("loans.csv", index=False)
    grown, grow = [], TreeGrower.grow
    monkeypatch.setattr(TreeGrower, "grow", lambda *given: grown.append(1) or grow(*given))
    assert "not measured. Use --size cv" in run(LATE + f"--size {size}").out
    assert len(grown) == 1
    assert sapwood.load("m").tree_.n_node_samples[0] == 128_000


def test_a_forest_reports_out_of_bag_scores(run, loans):
    out, forest = run(LOSS + "--model forest").out, sapwood.load("m")
    assert f"out of bag: R² {figure(forest.oob_score_)}" in out
    assert re.search(rf"50 +{figure(forest.oob_curve_[49])}\n", out)


def test_boosting_stops_early_and_reports_the_rows_it_watched(run, loans):
    out, model = run(LOSS + "--model boosting --size none").out, sapwood.load("m")
    assert f"Boosted for {model.n_estimators_} rounds, and stopped early" in out
    assert f"RMSE {figure(model.validation_score_[-1] ** 0.5)}" in out


def test_boosting_prints_what_it_chose_and_its_out_of_fold_score(run, loans):
    out, model = run(LOSS + "--model boosting").out, sapwood.load("m")
    assert f"The model has {model.n_estimators_} rounds" in out
    assert all(figure(loss) in out for loss in model.cv_results_["cv_loss"])
    assert f"RMSE {figure(((model.oof_prediction_ - loans.loss) ** 2).mean() ** 0.5)}" in out


@pytest.mark.parametrize("model", ["tree", "boosting"])
def test_the_score_says_whether_folds_follow_a_date(run, loans, model):
    assert "--time" not in run(LOSS + f"--model {model}").out
    days = np.datetime64("2024-01-01") + np.arange(len(loans)) // 3
    loans.assign(day=days).to_csv("loans.csv", index=False)
    assert (
        "(random folds; to score on later rows, use --time day)"
        in run(LOSS + f"--model {model}").out
    )
    assert "by cross-validation on later rows: R²" in run(LOSS + f"--model {model} --time day").out
    assert "day" not in sapwood.load("m").feature_names_in_


def test_groups_shape_the_folds_and_are_no_feature(run, loans):
    run("fit loans.csv --target late --groups branch -o m")
    expected = sapwood.DecisionTreeClassifierCV().fit(loans, "late", groups="branch")
    assert list(sapwood.load("m").feature_names_in_) == ["income", "town", "loss"]
    assert_array_equal(sapwood.load("m").cv_results_["cv_loss"], expected.cv_results_["cv_loss"])


def test_the_task_follows_the_target_unless_it_is_given(run, loans):
    assert "Task: regression of branch. If" in run("fit loans.csv --target branch").out
    run("fit loans.csv --target branch --task classification -o m")
    assert sapwood.load("m").classes_.tolist() == list(range(1, 21))


@pytest.mark.parametrize("title", ["Loans\n\n", "Report,made on,Monday\n", "y\n", "a;b;c;d\n"])
def test_title_lines_above_the_header(run, write, title):
    write("t.csv", title + "x,z,y\n" + "1,5,a\n2,5,b\n" * 3)
    assert "Read 6 rows and 3 columns" in run("fit t.csv --target y -o m").out
    assert run("predict m t.csv").frame().prediction.tolist() == ["a", "b"] * 3


@pytest.mark.parametrize("more", ["", "--size none", "--size mdl", "--model forest"])
@pytest.mark.parametrize("rows", ["1,2.5\n", "1,a\n", "1,2.5\n2,2.5\n3,2.5\n", "1,a\n2,b\n"])
def test_tiny_tables_fit(run, write, rows, more):
    write("t.csv", "x,y\n" + rows)
    out = run(f"fit t.csv --target y {more}").out
    assert "Held out" in out and "nan" not in out


def test_jobs_caps_the_readers_threads(run, loans):
    pa.set_cpu_count(3)
    run(LATE + "--jobs 1")
    assert pa.cpu_count() == 1


def test_a_column_without_values_is_called_empty(run, loans):
    loans.assign(town=None).to_csv("loans.csv", index=False)
    assert "1 empty feature: 'town'." in run(LATE).out


@pytest.mark.parametrize(("name", "records"), [("criterion", CRITERIA), ("scoring", SCORINGS)])
def test_each_criterion_and_scoring_is_in_the_help_and_settles_the_task(run, write, name, records):
    write("t.csv", "x,y\n" + "".join(f"{i},{i % 3}\n" for i in range(30)))
    described = run("fit --help").out.split(f"  --{name} ")[1].split("\n  --")[0]
    for value, record in records.items():
        assert value in described
        flags = f"--{name} {value}"
        if name == "scoring" and value in CRITERIA:  # a criterion's own loss goes only with it
            flags += f" --criterion {value}"
        assert f"Task: {record.task}" in run(f"fit t.csv --target y {flags}").out
