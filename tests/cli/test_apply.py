"""`sapwood predict` and `sapwood evaluate`."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import metrics

import sapwood
from sapwood.description.metrics import figure


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_predictions_are_the_models_in_row_order(run, loans, model):
    run(f"fit loans.csv --target late --drop loss --model {model} -o m")
    loans[["town", "loss", "branch", "income"]].to_csv("new.csv", index=False, sep=";")
    done, fitted = run("predict m new.csv"), sapwood.load("m")
    assert done.out.startswith("prediction,p_no,p_yes\n")
    assert_array_equal(done.frame().prediction, fitted.predict(loans))
    assert_array_equal(done.frame()[["p_no", "p_yes"]], fitted.predict_proba(loans))
    assert run("predict m new.csv -o out.csv").out == ""
    assert Path("out.csv").read_text() == done.out


def test_quantities_are_written_exactly_over_many_batches(run, loans):
    run("fit loans.csv --target loss --model boosting -o m")
    loans.iloc[np.arange(500_300) % 400].to_parquet("many.parquet")
    found = run("predict m many.parquet").frame()
    assert list(found) == ["prediction"]
    assert_array_equal(found.prediction, np.resize(sapwood.load("m").predict(loans), 500_300))


def test_a_model_of_an_array_takes_columns_by_position(run, write, mistake):
    sapwood.save(sapwood.DecisionTreeClassifier().fit([[0, 1], [1, 0]], [True, False]), "m")
    write("t.csv", "a,b\n1,0\n0,1\n")
    assert run("predict m t.csv").out == "prediction,p_False,p_True\nFalse,1,0\nTrue,0,1\n"
    assert "--target" in mistake("evaluate m t.csv")


def test_labels_that_are_formulas_are_escaped(run):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=x", " =x", "-x", "--", '=a,"b"\n']
    harmless = ["+", "-", "-1", "+2.5", "-1e3", "-5%", "a=b", "x;=1", "01"]
    labels = np.array(formulas + harmless)
    X = pd.DataFrame({"x": range(len(labels))})
    X.to_csv("t.csv", index=False)
    sapwood.save(sapwood.DecisionTreeClassifier().fit(X, labels), "m")
    header, *rows = csv.reader(io.StringIO(run("predict m t.csv").out))
    assert [row[0] for row in rows] == ["'" + label for label in formulas] + harmless
    assert header == ["prediction", *(f"p_{label}" for label in sorted(labels))]


def test_read_options_apply_to_the_new_file(run, write, mistake):
    rows = ["2024-01-05,1.5,Köln,1", "2024-06-05,1.5,Köln,2", "2024-06-05,900,Köln,3"]
    rows += ["2024-06-05,1.5,Ulm,4", "2024-06-05,,Köln,5"]
    write("t.csv", "day,x,town,y\n" + "\n".join(rows))
    run("fit t.csv --target y --task regression --size none -o m")
    rows = ["01/06/2024:1,500:Köln:2", "06/01/2024:1,5:Köln:1", "01/06/2024:-999:Köln:5"]
    write("new.csv", "day:x:town:y\n" + "\n".join(rows), "cp1252")
    assert "--encoding 'cp1252'" in mistake("predict m new.csv")
    options = "--encoding cp1252 --sep : --decimal , --na-values -999 --date-format %d/%m/%Y"
    assert run(f"predict m new.csv {options}").out == "prediction\n2\n1\n5\n"
    assert "1.000" in run(f"evaluate m new.csv {options}").out


def test_an_unseen_level_is_a_notice(run, loans):
    run("fit loans.csv --target late -o m")
    loans.assign(town="Zug").to_csv("new.csv", index=False)
    done = run("predict m new.csv")
    assert len(done.frame()) == 400
    assert done.err.startswith("sapwood: note: Levels not seen") and "400 cells" in done.err


def printed(out):
    lines = out.split("\n\n")[0].splitlines()[2:]
    return dict(line.strip().rsplit(maxsplit=2)[:2] for line in lines)


def test_evaluate_classes(run, loans):
    run("fit loans.csv --target late --drop loss --drop branch --max-depth 2 -o m")
    out, model = run("evaluate m loans.csv --weights branch").out, sapwood.load("m")
    guess, chance = model.predict(loans), model.predict_proba(loans)[:, 1]
    assert printed(out) == {
        name: figure(measure(loans.late, said, sample_weight=loans.branch))
        for name, measure, said in (
            ("accuracy", metrics.accuracy_score, guess),
            ("log loss", metrics.log_loss, chance),
            ("AUC", metrics.roc_auc_score, chance),
        )
    }
    counts = [list(map(int, line.split()[1:])) for line in out.splitlines()[-2:]]
    assert_array_equal(counts, metrics.confusion_matrix(loans.late, guess))


def test_evaluate_quantities_under_another_name(run, loans):
    run("fit loans.csv --target loss -o m")
    loans.rename(columns={"loss": "truth"}).to_csv("new.csv", index=False)
    pair = loans.loss, sapwood.load("m").predict(loans)
    assert printed(run("evaluate m new.csv --target truth").out) == {
        "R²": figure(metrics.r2_score(*pair)),
        "RMSE": figure(metrics.root_mean_squared_error(*pair)),
        "MAE": figure(metrics.mean_absolute_error(*pair)),
    }


def test_an_unknown_class_counts_as_wrong(run, loans):
    run("fit loans.csv --target late -o m")
    loans.loc[:99, "late"] = "maybe"
    loans.to_csv("new.csv", index=False)
    done = run("evaluate m new.csv")
    assert printed(done.out)["accuracy"] == "0.7500"
    assert "100 rows" in done.err and "(other)" in done.out
