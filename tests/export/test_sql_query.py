"""What is particular to a query of several steps. test_sql_engines.py runs both forms."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from export.engines import ENGINES, on
from export.test_sql import classes
from numpy.testing import assert_allclose

import sapwood
from sapwood import export_sql
from sapwood.export.sql import steps
from sapwood.export.sql.dialects import Sqlite

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
FEW = {"n_estimators": 2, "max_depth": 4, "splitter": "oblique"}


@on(*ENGINES)
@pytest.mark.parametrize("room", [1000, 11], ids=["own columns", "step is full"])
def test_derived_columns_and_every_probability(engine, table, edge_rows, monkeypatch, room):
    monkeypatch.setattr(steps, "MAX_COLUMNS", room)
    X, y = table(1)
    model = sapwood.GradientBoostingClassifierCV(**FEW).fit(X, classes(y, 3))
    assert len(model.description_.derived.features) > 2
    rows = edge_rows(model, 1)[:150]
    found = pd.DataFrame(engine.load(rows).query(model))
    assert list(found) == ["place", "prediction", *(f"p_{one}" for one in "abc")]
    assert found.prediction.tolist() == model.predict(rows).tolist()
    assert_allclose(found.iloc[:, 2:], model.predict_proba(rows), 0, 1e-12)


def test_each_column_is_read_once_and_each_derived_one_worked_out_once(table):
    model = sapwood.GradientBoostingRegressorCV(**FEW).fit(*table(0))
    query, derived = export_sql(model, "postgres", table="t"), model.description_.derived
    assert query.count('"price"') == 1 < export_sql(model, "postgres").count('"price"')
    sums = [derived.column(index) for index in np.flatnonzero(derived.features < 0)]
    assert 0 < query.count(" * COALESCE(") <= sum(len(one.terms) for one in sums)


@on(*ENGINES)
def test_few_levels_among_many(engine):
    X = pa.table({"v": [f"l{code:03}" for code in range(300)]})
    y = np.isin(np.arange(300), [2, 29, 129, 290]) + 2.0 * (np.arange(300) % 7 == 0)
    model = sapwood.DecisionTreeRegressor(categorical_features=["v"], level_penalty=0)
    model.fit(X.take(np.arange(3000) % 300), np.tile(y, 10))
    assert model.predict(X).tolist() == y.tolist()
    assert " LIKE " in export_sql(model, table="t")
    engine.load(pa.table({"v": [*X["v"].to_pylist(), "new", None]})).check(model)


@on(*ENGINES)
@pytest.mark.parametrize("name", ['a"b`c; -- d.e', "Scores", "encoded", "source"])
def test_names_stay_text_and_apart_from_the_querys_own(engine, name):
    X = pd.DataFrame({"x1": [0.0, 1, 0, 1], "x0": [0.0, 0, 1, 1], 'k"`0': list("abcd")})
    model = sapwood.DecisionTreeClassifier().fit(X[["x1", "x0"]], ['"', "`", "'", '"'])
    mark = engine.database.mark
    view = mark + name.replace(mark, 2 * mark) + mark
    engine.load(X).execute(f"CREATE VIEW {view} AS SELECT * FROM t")
    try:
        found = engine.query(model, table=name, keep=["place", 'k"`0', "x0"])
    finally:
        engine.execute(f"DROP VIEW {view}")
    assert found['k"`0'] == list("abcd") and found["x0"] == [0, 0, 1, 1]
    assert found["prediction"] == ['"', "`", "'", '"'] and found["p_`"] == [0, 1, 0, 0]


@on(*ENGINES)
def test_the_result_can_be_stored_from_a_table_in_a_schema(engine):
    X = pd.DataFrame({"v": [1.0, 2.0, 3.0]})
    model = sapwood.DecisionTreeClassifier().fit(X, ["no", "yes", "maybe so"])
    schema = {"postgres": "public", "mysql": "sapwood"}.get(engine.name, "main")
    query = export_sql(model, engine.name, table="t", schema=schema, keep="place")
    engine.load(X).execute(f"CREATE TEMPORARY TABLE scored AS {query}")
    found = engine.database.query("SELECT * FROM scored")
    engine.execute("DROP TABLE scored")
    assert found["prediction"] == ["no", "yes", "maybe so"]
    assert found["p_maybe so"] == [0, 0, 1]


@on(*ENGINES)
def test_a_model_without_a_split_gives_a_row_for_each(engine):
    X = pd.DataFrame({"v": [1.0, 2.0]})
    model = sapwood.DecisionTreeRegressor().fit(X, [0.5, 0.5])
    engine.load(X).execute(export_sql(model, engine.name, table="t"))
    assert list(engine.database.cursor.fetchall()) == [(0.5,), (0.5,)]


@on("postgres")
def test_postgres_does_not_compile_a_query_over_a_billion_rows(engine, table):
    X, y = table(0)
    model = sapwood.RandomForestRegressor(3, random_state=0).fit(X, y)
    engine.load(X).execute("CREATE VIEW many AS SELECT t.* FROM t, generate_series(1, 5000000)")
    engine.execute(f"EXPLAIN (FORMAT JSON) {export_sql(model, 'postgres', table='many')}")
    cost = engine.database.cursor.fetchone()[0][0]["Plan"]["Total Cost"]
    engine.execute("DROP VIEW many")
    assert cost < float(engine.database.select("current_setting('jit_above_cost')")[0])


@on(*ENGINES)
def test_only_sqlite_limits_nesting(engine):
    depth = Sqlite.max_nesting + (engine.name != "sqlite")
    X = pd.DataFrame({"v": np.arange(2.0**depth)})
    model = sapwood.RandomForestRegressor(1, bootstrap=False, min_samples_leaf=1).fit(X, X.v)
    assert engine.load(X[::99]).query(model)["prediction"] == X.v[::99].tolist()


@on("sqlite")
def test_an_absent_column_is_an_error_in_the_standard_dialect_too(engine):
    model = sapwood.DecisionTreeRegressor().fit(pa.table({"v": [1, 2]}), [0, 1])
    with pytest.raises(engine.database.error, match="no such column"):
        engine.load(pa.table({"w": [1]})).query(model, "standard")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep": "id"}, "give table too"),
        ({"schema": "sales"}, "give table too"),
        ({"table": ""}, "table must be a name"),
        ({"table": ("sales", "t")}, "table must be a name"),
        ({"table": "t\0"}, "NUL"),
        ({"table": "t", "keep": [1]}, "keep must be"),
        ({"table": "t", "keep": ["id", "ID"]}, "two columns named 'ID'"),
        ({"table": "t", "keep": "Prediction"}, "two columns named 'Prediction'"),
        ({"table": "t", "probability_of": "c"}, r"one of the classes \['a', 'b'\]"),
        ({"table": "t", "max_length": 5}, r"too large for SQL.*plan\. Fewer"),
    ],
)
def test_refusals_name_their_cause(options, words):
    model = sapwood.DecisionTreeClassifier().fit(pa.table({"v": [1, 2]}), ["a", "b"])
    with pytest.raises(ValueError, match=words):
        export_sql(model, **options)
