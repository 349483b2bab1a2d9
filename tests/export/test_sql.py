"""The SQL, run in SQLite and DuckDB, gives what predict gives."""

import datetime as dt
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from export.databases import in_duckdb, in_sqlite

import sapwood
from sapwood import export_sql
from sapwood.export.sql.dialects import Sqlite, double

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


RUNS = [
    ("standard", in_sqlite),
    ("standard", in_duckdb),
    ("sqlite", in_sqlite),
    ("duckdb", in_duckdb),
]


def check(model, X, runs=RUNS, rtol=0.0, **options):
    rows = X if isinstance(X, pa.Table) else pa.Table.from_pandas(X, preserve_index=False)
    expected = model.predict(X)
    if "probability_of" in options:
        expected = model.predict_proba(X)[:, list(model.classes_).index(options["probability_of"])]
    for dialect, run in runs:
        found = run(export_sql(model, dialect, **options), rows)
        if rtol:
            np.testing.assert_allclose(found, expected, rtol, rtol)
        else:
            assert found == expected.tolist(), (dialect, run.__name__)


def classes(y, count):
    return np.array(["a", "b", "c"])[np.argsort(np.argsort(y)) * count // len(y)]


@pytest.mark.parametrize("splitter", ["best", "oblique"])
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
@pytest.mark.parametrize("seed", range(2))
def test_a_tree_routes_every_row_as_predict_does(table, edge_rows, seed, missing, splitter):
    X, y = table(seed)
    options = {"missing": missing, "splitter": splitter, "max_leaf_nodes": 60}
    model = sapwood.DecisionTreeRegressor(**options).fit(X, y)
    check(model, edge_rows(model, seed))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeClassifierCV(cv=3),
        sapwood.RandomForestClassifier(4, max_leaf_nodes=12, random_state=0),
        sapwood.RandomForestClassifier(4, max_depth=3, voting="hard", random_state=0),
        sapwood.GradientBoostingClassifier(n_estimators=4),
    ],
    ids=["tree", "soft", "hard", "boosting"],
)
def test_classes_and_probabilities(table, edge_rows, model, count):
    X, y = table(count)
    model.fit(X, classes(y, count))
    rows = edge_rows(model, count)
    check(model, rows, RUNS[:2])
    for label in model.classes_[:2]:
        check(model, rows, RUNS[:2], 1e-12, probability_of=label)


@pytest.mark.parametrize(
    "model",
    [
        sapwood.RandomForestRegressor(3, max_depth=4, missing="surrogate", random_state=0),
        sapwood.GradientBoostingRegressor(n_estimators=5),
        sapwood.GradientBoostingRegressor(n_estimators=5, loss="poisson"),
        sapwood.GradientBoostingRegressor(n_estimators=1100, max_depth=1),
    ],
    ids=["forest", "boosting", "poisson", "many trees"],
)
def test_ensembles_of_quantities(table, edge_rows, model):
    X, y = table(5)
    model.fit(X, np.abs(y))
    check(model, edge_rows(model, 5), RUNS[:2], 1e-12)


@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, -1e308, 0.0, 1e308, np.inf, None],
        [1.0, np.nextafter(1, 2), 2e-8, 4e-8],
        [7.0, 7.0, None, None],
        [dt.date(2024, 1, day) for day in (1, 2, 4, 9)],
        [dt.time(0), dt.time(9, 30, 0, 500000), dt.time(9, 30, 1), dt.time.max, None],
        [dt.timedelta(seconds=seconds) for seconds in (-5, 0.25, 90, 200000)],
    ],
    ids=["infinite", "close", "missing alone", "date", "time", "duration"],
)
def test_each_kind_of_value(values):
    X = pa.table({"v": values})
    model = sapwood.DecisionTreeRegressor().fit(X, np.arange(len(values)))
    assert model.get_n_leaves() == len(set(values))
    check(model, X, RUNS[2:])


@pytest.mark.parametrize("labels", [[True, False], [3, -7], ["01", "1"]])
def test_levels_and_classes_keep_their_type(labels):
    X = pd.DataFrame({"code": labels * 2})
    check(sapwood.DecisionTreeClassifier(categorical_features=["code"]).fit(X, labels * 2), X)


def test_the_duckdb_dialect_takes_nan_for_a_missing_value():
    X = pa.table({"v": [1.0, 2.0, 9.0, np.nan]})
    check(sapwood.DecisionTreeRegressor().fit(X, [0, 0, 1, 0]), X, RUNS[3:])


def test_the_sqlite_dialect_reports_an_absent_column():
    model = sapwood.DecisionTreeRegressor().fit(pa.table({"v": [1, 2]}), [0, 1])
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(export_sql(model, "sqlite"), pa.table({"w": [1]}))


def test_sqlite_reads_every_number_back_exactly():
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 30, 20_000)).tolist()
    numbers += (rng.integers(10**9, size=20_000) / 1e7).tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        found = database.execute("VALUES " + ", ".join(f"({double(n)})" for n in numbers))
        assert [row[0] for row in found] == numbers


def test_names_levels_and_classes_stay_text(nasty):
    X, y = nasty
    X = X.assign(score_0=np.arange(len(X)) % 7)
    check(sapwood.DecisionTreeClassifier().fit(X, y), X)
    check(sapwood.RandomForestClassifier(2, max_depth=3, random_state=0).fit(X, y), X, RUNS[2:])


def test_a_chain_3000_deep_runs():
    X = pd.DataFrame({"v": np.arange(3001.0)})
    model = sapwood.DecisionTreeClassifier().fit(X, np.arange(3001) % 2)
    assert model.get_depth() == 3000
    check(model, X[::50], RUNS[:2])


def test_the_deepest_nesting_that_is_allowed_runs_and_more_is_refused():
    X = pd.DataFrame({"v": np.arange(2.0 ** (Sqlite.max_nesting + 1))})
    model = sapwood.DecisionTreeRegressor(max_depth=Sqlite.max_nesting).fit(X, X.v)
    check(model, X[::99], RUNS[:1])
    with pytest.raises(ValueError, match="too deep for SQL"):
        export_sql(sapwood.DecisionTreeRegressor().fit(X, X.v))


def test_refusals_name_their_cause(table):
    model = sapwood.DecisionTreeRegressor().fit(*table(0))
    with pytest.raises(ValueError, match=r"too large for SQL.*Give table.*max_length"):
        export_sql(model, max_length=1000)
    with pytest.raises(ValueError, match="dialect must be one of"):
        export_sql(model, "oracle")
    with pytest.raises(ValueError, match="None for a regressor"):
        export_sql(model, probability_of="a")
    with pytest.raises(ValueError, match="cannot tell the columns"):
        export_sql(model, feature_names=list("aAbBcCdD"))
    with pytest.raises(ValueError, match="NUL"):
        export_sql(model, feature_names=[f"{name}\0" for name in "abcdefgh"])
