"""`sapwood predict` in blocks: kept columns, reasons, quantiles, Parquet, and bad rows."""

import csv
import datetime as dt
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sapwood
from sapwood.data.files import blocks


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)


@pytest.fixture
def model(loans):
    tree = sapwood.DecisionTreeClassifier(max_depth=4)
    sapwood.save(tree.fit(loans[["income", "town"]], loans.late), "m")
    return tree


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_kept_cells_come_out_as_written(run, model, quoting):
    ids = ["007", "1.50", "NA", "", " x ", "=A1", 'a "b", c', "two\nlines", "1e3", "Köln"]
    rows = [[ids[i % 10], ["050.0", "NA", "", "6e1"][i % 4], "Aix"] for i in range(60)]
    rows += [["007", "1.50", "Bonn"]] * 400
    with open("new.csv", "w", newline="", encoding="utf-8") as file:
        blank = [["", "", ""]]
        lines = [["id", "income", "town"], *rows[:300], *blank, *rows[300:]]
        csv.writer(file, quoting=quoting).writerows(lines)
    words = "predict m new.csv --keep id --keep income --keep id"
    out = run(words).out
    header, *found = cells(out)
    assert header == ["id", "income", "prediction", "p_no", "p_yes"]
    assert [row[:2] for row in found] == [row[:2] for row in rows]
    assert [row[2:] for row in found] == cells(run("predict m new.csv").out)[1:]
    assert out.splitlines()[1].startswith("007,050.0,")
    run(words + " -o out.parquet")
    assert pq.read_table("out.parquet")["id"].to_pylist() == [row[0] for row in rows]


def test_a_bare_na_of_r_is_kept(run, model, write):
    write("new.csv", '"id","income","town"\n"a",1,"Aix"\nNA,NA,NA\n')
    assert run("predict m new.csv --keep id --keep town").out.splitlines()[2].startswith("NA,NA,")


def test_parquet_keeps_its_types(run, mistake, loans):
    tree = sapwood.DecisionTreeClassifier(max_depth=3).fit(loans[["income"]], loans.branch % 3)
    sapwood.save(tree, "m")
    table = pa.table(
        {
            "id": pa.array([2**62 + 1, None] * 200),
            "day": [dt.date(2024, 1, 2)] * 400,
            "tags": [["a"], []] * 200,
            "town": pa.array(loans.town.tolist()).dictionary_encode(),
            "income": loans.income.astype("float32"),
        }
    )
    pq.write_table(table, "new.parquet", row_group_size=150)
    run("predict m new.parquet -o out.parquet", *(f"--keep={name}" for name in table.column_names))
    found, given = pq.read_table("out.parquet"), pq.read_table("new.parquet")
    assert found.schema.types[:5] == given.schema.types
    assert found.select(range(5)).to_pylist() == given.to_pylist()
    assert found["prediction"].to_pylist() == tree.predict("new.parquet").tolist()
    assert_array_equal(found["p_2"], tree.predict_proba("new.parquet")[:, 2])
    lines = cells(run("predict m new.parquet --keep id --keep day --keep town").out)
    assert lines[1][:3] == [str(2**62 + 1), "2024-01-02", loans.town[0]] and lines[2][0] == ""
    assert "CSV cannot hold" in mistake("predict m new.parquet --keep tags")


def test_an_id_beside_columns_that_are_taken_by_position(run, write):
    sapwood.save(sapwood.DecisionTreeRegressor().fit([[0, 1], [1, 0]], [3, 4]), "m")
    write("t.csv", "id,a,b\n01,1,0\n02,0,1\n")
    assert run("predict m t.csv --keep id").out == "id,prediction\n01,4\n02,3\n"


def test_mistakes_are_named(mistake, model, loans):
    loans.assign(p_yes=1).to_csv("new.csv", index=False)
    assert "No column 'nr' (--keep)" in mistake("predict m new.csv --keep nr")
    assert "--keep 'p_yes' has the name" in mistake("predict m new.csv --keep p_yes")
    assert "regression forest" in mistake("predict m new.csv --quantiles 0.5")
    for flags in ("--quantiles 5,95", "--quantiles nan", "--quantiles low", "--reasons 0"):
        assert flags.split()[0] in mistake(f"predict m new.csv {flags}")


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        (sapwood.GradientBoostingRegressor, "loss"),
        (sapwood.GradientBoostingClassifier, "late"),
        (sapwood.RandomForestClassifier, "grade"),
    ],
)
def test_reasons_are_the_largest_shap_values(run, loans, monkeypatch, kind, target):
    X = loans[["income", "town", "branch"]]
    y = loans.assign(grade=pd.qcut(loans.loss, 3, labels=[*"abc"]).astype(str))[target]
    sapwood.save(model := kind(n_estimators=5, max_depth=4, random_state=0).fit(X, y), "m")
    out = run("predict m loans.csv --reasons 9").out
    found = pd.read_csv(io.StringIO(out), dtype={f"reason_{n}_value": str for n in (1, 2, 3)})
    assert list(found)[-1] == "reason_3_amount"
    for row, amounts in enumerate(sapwood.shap_values(model, X).values):
        said = found.iloc[row]
        if target == "grade":
            amounts = amounts[:, "abc".index(said.prediction)]
        amounts = -amounts if said.prediction == "no" else amounts
        merits = abs(amounts) if target == "loss" else amounts
        for rank, place in enumerate(np.argsort(-merits), 1):
            name, value, amount = (said[f"reason_{rank}{s}"] for s in ("", "_value", "_amount"))
            if merits[place] < 1e-12:
                assert pd.isna(name) and pd.isna(value) and pd.isna(amount)
                continue
            given = X.iat[row, place]
            shown = given if place == 1 else "missing" if pd.isna(given) else f"{given:g}"
            assert (name, value) == (X.columns[place], shown)
            assert abs(amount - amounts[place]) <= 1e-5 * abs(amounts).max()
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 22)
    assert run("predict m loans.csv --reasons 9").out == out


def test_reasons_and_headers_are_no_formulas(run):
    X = pd.DataFrame({"=x": ["@a", "-b;=c"] * 5})
    X.assign(n=1).to_csv("t.csv", index=False)
    sapwood.save(sapwood.DecisionTreeRegressor().fit(X, [0, 2] * 5), "m")
    assert run("predict m t.csv --keep =x --reasons 1").out.splitlines()[:3] == [
        "'=x,prediction,reason_1,reason_1_value,reason_1_amount",
        "@a,0,'=x,'@a,-1",
        '"-b;=c",2,\'=x,"\'-b;=c",1',
    ]
    run("predict m t.csv --reasons 1 -o out.pq")
    assert [*pq.read_table("out.pq").to_pylist()[0].values()] == [0, "=x", "@a", -1]


def test_quantiles_are_the_forests(run, loans):
    forest = sapwood.RandomForestRegressor(n_estimators=5, min_samples_leaf=9, random_state=0)
    sapwood.save(forest.fit(loans[["income", "town"]], loans.loss), "m")
    found = run("predict m loans.csv --quantiles 0.9,0.05 --quantiles 1").frame()
    assert list(found) == ["prediction", "q_0.9", "q_0.05", "q_1"]
    assert_allclose(found.iloc[:, 1:], forest.predict_quantiles(loans, [0.9, 0.05, 1]), rtol=0)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("bad", "output"), [("low,Aix", "out.csv"), ("1,Aix,2", "out.parquet"), ('1,"Aix', "new.pq")]
)
def test_a_bad_row_is_named_and_nothing_is_replaced(mistake, model, write, bad, output, jobs):
    rows = "income,town\n" + "1.5,Aix\n" * 700 + '\n2,"Bonn\n"\n' + "1.5,Aix\n" * 700
    write("bad.csv", f"{rows}{bad}\n" + "1.5,Aix\n" * 9)
    write("out.csv", "earlier"), write("out.parquet", "earlier")
    before = sorted(os.listdir())
    assert "line 1405:" in mistake(f"predict m bad.csv -o {output} --jobs {jobs}")
    assert sorted(os.listdir()) == before
    assert Path("out.csv").read_text() == Path("out.parquet").read_text() == "earlier"


def test_threads_change_nothing_and_a_notice_counts_all_blocks(run, model, loans):
    loans.replace("Cork", "Zug").to_csv("new.csv", index=False)
    one, two = (run(f"predict m new.csv --keep loss --jobs {jobs}") for jobs in (1, 2))
    (notice,) = one.err.splitlines()
    assert one == two and f"{sum(loans.town == 'Cork')} cells in 'town' ('Zug')" in notice


def test_a_pipe_to_parquet_needs_no_pandas(model):
    words = "-X importtime -m sapwood predict m - --keep loss --reasons 2 -o out.parquet"
    text = Path("loans.csv").read_bytes()
    done = subprocess.run([sys.executable, *words.split()], input=text, capture_output=True)
    assert pq.read_table("out.parquet")["prediction"].to_pylist() == [*model.predict("loans.csv")]
    assert b"pandas" not in done.stderr
