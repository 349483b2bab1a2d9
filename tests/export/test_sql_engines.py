"""The SQL gives what predict gives on each engine, whatever its column types and settings."""

import datetime as dt
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from export.engines import ENGINES, MYSQLS, SERVERS, on

import sapwood
from sapwood import export_sql

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


def leaf_for_each(X, **options):
    """A tree that tells every row of the column v from every other."""
    model = sapwood.DecisionTreeRegressor(**options).fit(X, np.arange(len(X)) / 7)
    assert model.get_n_leaves() == len(X)
    return model


def leaf_for_each_level(levels):
    X = pa.table({"v": levels}).take(np.repeat(np.arange(len(levels)), 30))
    y = np.repeat(np.arange(len(levels)) / 7, 30)
    model = sapwood.DecisionTreeRegressor(categorical_features=["v"]).fit(X, y)
    assert model.get_n_leaves() == len(levels)
    return model


@on(*SERVERS)
@pytest.mark.parametrize("splitter", ["best", "oblique"])
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
def test_a_tree_routes_every_row_as_predict_does(engine, table, edge_rows, missing, splitter):
    model = sapwood.DecisionTreeRegressor(missing=missing, splitter=splitter, max_leaf_nodes=60)
    model.fit(*table(0))
    engine.load(edge_rows(model, 0)).check(model)


@on(*SERVERS)
@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeClassifier(max_depth=4),
        sapwood.RandomForestClassifier(4, max_leaf_nodes=12, random_state=0),
        sapwood.RandomForestClassifier(4, max_depth=3, voting="hard", random_state=0),
        sapwood.GradientBoostingClassifier(n_estimators=4),
    ],
    ids=["tree", "soft", "hard", "boosting"],
)
def test_classes_and_probabilities(engine, table, edge_rows, model, count):
    X, y = table(count)
    labels = np.array(["CASE \\", "é", "E", "e"])
    model.fit(X, labels[np.argsort(np.argsort(y)) * count // len(y)])
    engine.load(edge_rows(model, count)).check(model)
    engine.check(model, rtol=1e-12, label=model.classes_[-1])


@on(*SERVERS)
@pytest.mark.parametrize(
    "model",
    [
        sapwood.RandomForestRegressor(3, max_depth=4, random_state=0),
        sapwood.GradientBoostingRegressor(n_estimators=5, loss="poisson"),
        sapwood.GradientBoostingRegressor(n_estimators=1100, max_depth=1),
    ],
    ids=["forest", "poisson", "many trees"],
)
def test_ensembles_of_quantities(engine, table, model):
    X, y = table(5)
    engine.load(X).check(model.fit(X, np.abs(y)), rtol=1e-12)


@on(*ENGINES)
def test_names_levels_and_classes_stay_text(engine, nasty):
    engine.load(nasty[0]).check(sapwood.DecisionTreeClassifier().fit(*nasty))


@pytest.mark.parametrize("mode", ["DEFAULT", "'ANSI'", "'NO_BACKSLASH_ESCAPES'"])
@on(*MYSQLS)
def test_mysql_refuses_the_default_dialect(engine, mode):
    X = pd.DataFrame({"v": [0.0, 1, 2] * 20, "w": ["a", "b", "A"] * 20})
    engine.load(X).execute(f"SET sql_mode = {mode}")
    models = [
        sapwood.DecisionTreeClassifier().fit(X[["w"]], X.v),
        sapwood.DecisionTreeClassifier().fit(X, ["CASE\\n"] * 60),
        sapwood.RandomForestRegressor(2).fit(X[["v"]], X.v),
        sapwood.GradientBoostingClassifier(n_estimators=2).fit(X, X.v),
    ]
    for model in models:
        with pytest.raises(engine.database.error, match="use the mysql dialect"):
            engine.database.select(export_sql(model))
        with pytest.raises(engine.database.error, match="syntax"):
            engine.query(model, "standard")


AWKWARD = ["a", "A", "á", "a\\", "a\\n", "a\nb", "\\'", "'", '"', "%", "_", "ß", "ss", "😀", "😁"]
AWKWARD += ["Bonn", "Évry", "İ", "i", "x' OR '1'='1", "\\'; -- "[:-1], "0", "a b"]
MYSQL_TEXTS = [
    ("TEXT", None),
    ("CHAR(20) COLLATE utf8mb4_general_ci", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'"),
    ("TEXT COLLATE utf8mb4_unicode_ci", "SET sql_mode = 'ANSI,HIGH_NOT_PRECEDENCE'"),
    ("TEXT CHARACTER SET utf16", "SET NAMES latin1"),
]


@pytest.mark.parametrize(
    ("engine", "kind", "setting"),
    [
        ("sqlite", "TEXT", None),
        ("sqlite", "TEXT COLLATE NOCASE", None),
        ("duckdb", "TEXT", None),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT", "SET default_collation = 'nocase'"),
        ("postgres", "TEXT", None),
        ("postgres", "CHAR(20)", None),
        ("postgres", "TEXT", "SET standard_conforming_strings = off"),
        *((name, *case) for name in MYSQLS for case in MYSQL_TEXTS),
    ],
    indirect=["engine"],
)
def test_text_is_matched_as_predict_matches_it(engine, kind, setting):
    model = leaf_for_each_level(AWKWARD)
    others = ["a ", " A", "Bonn  ", "BONN", "bonn", "Evry", "à", "😂", "", "new", None]
    engine.load(pa.table({"v": [*AWKWARD, *others, unicodedata.normalize("NFD", "Évry")]}), v=kind)
    if setting:
        engine.execute(setting)
    engine.check(model, [engine.name] if setting else None)


@pytest.mark.parametrize(
    ("engine", "kind"),
    [("postgres", "REAL"), ("sqlite", "REAL"), *((name, "FLOAT") for name in ["duckdb", *MYSQLS])],
    indirect=["engine"],
)
def test_float32_levels_and_numbers(engine, kind):
    for values in ([0.1, 0.2, 0.3, 0.5, 1, 1e-9, 1.2345679e10], [3, 1.2345679e10, 2.3456788e10]):
        X = pa.table({"v": np.array(values, np.float32)})
        engine.load(X, v=kind).check(leaf_for_each_level(X["v"]))
    # Thresholds that lie between two neighbouring float32 values.
    close = np.float32(0.1) + np.spacing(np.float32(0.1)) * np.arange(8, dtype=np.float32)
    engine.load(pa.table({"v": close}), v=kind).check(leaf_for_each(engine.X))


@on(*ENGINES)
@pytest.mark.parametrize("kind", ["DOUBLE PRECISION", "DECIMAL(9, 3)"])
def test_levels_that_are_doubles_or_decimals(engine, kind):
    levels = [number / 1000 for number in range(1, 9000, 97)]
    engine.load(pa.table({"v": levels}), v=kind).check(leaf_for_each_level(levels))


@on("duckdb", *SERVERS)
@pytest.mark.parametrize("splitter", ["best", "oblique"])
def test_decimals_on_a_threshold(engine, splitter):
    def cents(numbers):
        return [Decimal(int(number)) / 100 for number in numbers]

    even = np.arange(0, 600, 2)
    X = pa.table({"v": cents(even), "w": cents(even * 7 % 90)})
    model = sapwood.DecisionTreeRegressor(splitter=splitter).fit(X, even + even * 7 % 90)
    between = pa.table({"v": cents(even + 1), "w": cents(even * 7 % 90 + 1)})
    engine.load(between, v="DECIMAL(9, 2)", w="DECIMAL(9, 2)").check(model)


@on("duckdb", "postgres")
def test_nan_is_a_missing_value(engine):
    X = pa.table({"v": [-np.inf, 1.0, 2.0, 9.0, np.inf, np.nan, None]})
    engine.load(X).check(sapwood.DecisionTreeRegressor().fit(X, [0, 0, 0, 1, 2, 0, 0]))


def moments(step, count=24, zone=None):
    """Times around the end of summer time in New York."""
    ticks = pd.date_range("2024-11-03", periods=count, freq=step, tz=zone, unit="us")
    return pa.table({"v": ticks})


@on("duckdb", "postgres")
@pytest.mark.parametrize("session", ["America/New_York", "Asia/Kathmandu", "UTC"])
@pytest.mark.parametrize(("step", "half"), [("1h", "30min"), ("24h", "12h"), ("2us", "1us")])
@pytest.mark.parametrize(("zone", "kind"), [("UTC", "TIMESTAMPTZ"), (None, "TIMESTAMP")])
def test_timestamps_in_any_session_zone(engine, session, step, half, zone, kind):
    model = leaf_for_each(moments(step, 24, zone))
    engine.load(moments(half, 48, zone), v=kind).execute(f"SET TIME ZONE '{session}'")
    engine.check(model)


@on("duckdb", "postgres")
@pytest.mark.parametrize("session", ["America/New_York", "UTC"])
@pytest.mark.parametrize("step", ["1h", "24h", "500ms"])
@pytest.mark.parametrize(("zone", "kind"), [("UTC", "TIMESTAMPTZ"), (None, "TIMESTAMP")])
def test_timestamps_as_levels_in_any_session_zone(engine, session, step, zone, kind):
    X = moments(step, 10, zone)
    engine.load(X, v=kind).execute(f"SET TIME ZONE '{session}'")
    engine.check(leaf_for_each_level(X["v"][:8]))


@on(*ENGINES)
@pytest.mark.parametrize("step", ["1h", "24h", "500ms"])
def test_levels_that_spell_moments_in_columns_of_any_type(engine, step):
    stamps = moments(step, 8)["v"].to_pylist()
    values = [one.date() for one in stamps] if step == "24h" else stamps
    for levels in (values, list(map(str, values))):
        engine.load(pa.table({"v": [*levels, None]})).check(leaf_for_each_level(levels[:6]))


@on("sqlite")
@pytest.mark.parametrize("step", ["1h", "333333us"])
def test_sqlite_finds_levels_among_timestamps_with_an_offset(engine, step):
    X = moments(step, 10, "America/New_York")
    engine.load(X).check(leaf_for_each_level(X["v"][:8]), ["sqlite"])


@on("duckdb")
@pytest.mark.parametrize("unit", ["s", "ms"])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_timestamps_of_whole_seconds_or_milliseconds(engine, unit, step):
    model = leaf_for_each(moments(f"{step}{unit}"))
    engine.load(moments(f"1{unit}", 72), v=f"TIMESTAMP_{unit}").check(model)


@on("sqlite")
@pytest.mark.parametrize("step", ["1h", "24h", "1s", "333333us", "1us"])
@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York", "Asia/Kathmandu"])
def test_sqlite_reads_timestamps_with_a_t_or_an_offset(engine, step, zone):
    X = moments(step, 48, zone)
    texts = [moment.isoformat().replace("+00:00", "Z") for moment in X["v"].to_pylist()]
    engine.load(pa.table({"v": texts})).X = X
    engine.check(leaf_for_each(X.take(np.arange(0, 48, 2))), ["sqlite"])


@on(*ENGINES)
@pytest.mark.parametrize(
    "values",
    [
        [dt.date(1900, 1, 1), *(dt.date(2024, 1, day) for day in (1, 2, 4, 9)), dt.date.max, None],
        [dt.time(0), dt.time(9, 30, 0, 500000), dt.time(9, 30, 1), dt.time.max, None],
        [True, False, None],
        [1.0, np.nextafter(1, 2), 2e-8, 4e-8, -1e300],
    ],
    ids=["date", "time", "boolean", "close"],
)
def test_each_kind_of_value(engine, values):
    engine.load(pa.table({"v": values})).check(leaf_for_each(engine.X))


@on(*SERVERS)
def test_durations_as_intervals_or_as_seconds(engine):
    seconds = [-5, -0.25, 0.25, 0.5, 90, 110, 200000]
    X = pa.table({"v": [dt.timedelta(seconds=one) for one in seconds]})
    model = leaf_for_each(X)
    engine.load(X, v="TIME(6)" if engine.name == "mysql" else "INTERVAL").check(
        model, [engine.name]
    )
    engine.load(pa.table({"v": seconds})).X = X
    engine.check(model, engine.dialects[-1:])


@on(*ENGINES)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_costs_decide_the_class(engine, table, kind, n_classes):
    X, y = table(0)
    labels = pd.qcut(y, n_classes, labels=False)
    costs = np.array([[0, 1, 4], [11, 0, 0], [7, 0.5, 0]])[:n_classes, :n_classes]
    sizes = {} if kind == "DecisionTree" else {"n_estimators": 8}
    model = getattr(sapwood, kind + "Classifier")(costs=costs, max_depth=3, random_state=0, **sizes)
    model.fit(X, labels)
    assert (model.predict(X) != model.predict_proba(X).argmax(axis=1)).any()
    engine.load(X).check(model)


@on(*ENGINES)
def test_rates_under_a_constraint(engine, table):
    X, y = table(0)
    model = sapwood.GradientBoostingRegressor(
        loss="tweedie", n_estimators=5, monotonic_cst={"x": 1}
    )
    engine.load(X).check(model.fit(X, np.exp(y), exposure=np.arange(len(X)) + 1), rtol=1e-12)
