"""Types and names that other programs write, and arrays as other programs lay them out."""

import datetime as dt
import pickle
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import sapwood
from sapwood.data import DataWarning, training_data

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error::sapwood.data.DataWarning")


def read(source, **options):
    return training_data(source, "y", classify=False, **options)


def assert_same(one, other):
    assert one.schema.features == other.schema.features
    assert_array_equal(one.columns, other.columns)


def test_int96_times_beyond_the_range_of_nanoseconds(tmp_path):
    days = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1), dt.datetime(2024, 3, 1)]
    table, path = pa.table({"until": days, "y": [1, 2, 3]}), tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    data = read(path)
    assert list(map(data.schema.features[0].decode, data.columns[0])) == [d.date() for d in days]


@pytest.fixture
def frame():
    columns = {
        "code": pd.Categorical([30, 10, None, 30]),
        "grade": pd.Categorical([3, 1, 2, 1], ordered=True),
        "share": pd.Categorical([0.5, 0.25, 0.5, None]),
        "day": pd.Categorical(pd.to_datetime(["2024-01-02", "2024-01-01"] * 2)),
        "month": pd.PeriodIndex(["2024-01", None, "2023-12", "1960-02"], freq="M"),
        "quarter": pd.period_range("2024Q3", periods=4, freq="Q"),
        "band": pd.interval_range(0, 4),
        "y": [1, 2, 3, 4],
    }
    return pd.DataFrame(
        columns, index=pd.MultiIndex.from_arrays([[7, 5, 9, 1]] * 2, names=["k", None])
    )


def test_what_pandas_saved_has_the_columns_of_the_frame(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "frame.parquet", row_group_size=3)
    kinds = ["category", "ordered", "category", "category", "date", "date", "category"]
    assert [feature.kind for feature in read(path).schema.features] == kinds
    for source in (path, pa.Table.from_pandas(frame), pq.read_table(path)):
        assert_same(read(source), read(frame))


def test_a_saved_index_is_read_when_it_is_asked_for(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "frame.parquet")
    tree = sapwood.DecisionTreeRegressor().fit(frame.reset_index("k")[["k", "y"]], "y")
    for source in (path, pa.Table.from_pandas(frame)):
        assert_array_equal(tree.predict(source), frame.y)
        assert_array_equal(training_data(source, "k", classify=False).target, [7, 5, 9, 1])


def test_periods_without_pandas_are_refused_with_a_remedy(frame, tmp_path, monkeypatch):
    frame.to_parquet(path := tmp_path / "frame.parquet")
    monkeypatch.setitem(sys.modules, "pandas.api.types", None)
    with pytest.raises(ValueError, match=r"'month' is a period\[M\]; install pandas, or drop it"):
        read(path)


def test_intervals_are_durations(tmp_path):
    rows = pytest.importorskip("duckdb").sql(
        "SELECT * FROM (VALUES (TIMESTAMP '2020-03-01 10:00:01.5' - TIMESTAMP '2020-01-01', 1),"
        " (NULL, 2), (INTERVAL 2 MONTH, 3)) t(wait, y)"
    )
    rows.write_parquet(str(path := tmp_path / "waits.parquet"))
    seconds = np.array([60 * 86_400 + 36_001.5, np.nan, 60 * 86_400])
    for source in (rows, path):
        assert read(source).schema.features[0].kind == "duration"
        assert_array_equal(read(source).columns[0], seconds)
    backward = pa.array([(1, 1, 1), (0, -1, -1000)], pa.month_day_nano_interval())[1:]
    assert read(pa.table({"wait": backward, "y": [1]})).columns[0] == [-86_400.000001]


class Named:
    def __init__(self, frame):
        self.columns, self.frame = list(frame), frame

    def __array__(self, dtype=None, copy=None):
        return self.frame.to_numpy()


class Interchanged:
    def __init__(self, frame):
        self.__dataframe__ = pa.Table.from_pandas(frame).__dataframe__


def dask_frame(frame):
    return pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2)


@pytest.mark.parametrize("wrap", [dask_frame, Named, Interchanged])
def test_any_table_with_names_is_matched_by_name(wrap):
    rows = pd.DataFrame({"a": [1.0, 2, 3, 4], "b": [9, 0, 0, 9], "c": list("ppqq"), "y": range(4)})
    assert_same(read(wrap(rows)), read(rows))
    tree = sapwood.DecisionTreeRegressor().fit(rows, "y")
    assert_array_equal(tree.predict(wrap(rows[["c", "b", "a"]])), rows.y)


def test_a_column_that_has_become_empty_is_named(tmp_path):
    rows = pd.DataFrame({"income": [1.0, 2, 3], "town": list("aba"), "never": np.nan, "n": 1})
    tree = sapwood.DecisionTreeRegressor().fit(rows, [1, 2, 3])
    for name in ("income", "town"):
        emptied = rows.assign(**{name: None})
        emptied.to_csv(path := tmp_path / "rows.csv", index=False)
        for source in (emptied, path):
            with pytest.warns(DataWarning, match=f"Column '{name}' is empty in every row"):
                tree.predict(source)
        tree.predict(pd.concat([emptied, rows.astype(object)]))
        tree.predict(emptied[:1])  # one row's missing value is an ordinary one
    forest = sapwood.RandomForestRegressor(3).fit(np.eye(3), [1, 2, 3])
    with pytest.warns(DataWarning, match="Column 'x1' is empty"):
        forest.score(np.array([[np.nan, np.nan, 1], [0, np.nan, 0]]), [1, 2])


@pytest.mark.parametrize(("chosen", "kind"), [("from_dtype", "category"), (None, "number")])
def test_categorical_features_as_scikit_learn_spells_them(chosen, kind):
    rows = pd.DataFrame({"code": pd.Categorical([30, 10, 20]), "town": list("aba"), "y": [3, 1, 2]})
    tree = sapwood.DecisionTreeRegressor(categorical_features=chosen).fit(rows, "y")
    assert [feature.kind for feature in tree.schema_.features] == [kind, "category"]
    assert_array_equal(tree.predict(rows), rows.y)
    assert_array_equal(tree.fit(np.eye(3), rows.y).predict(np.eye(3)), rows.y)


def unaligned(value):
    """A copy whose arrays lie at odd addresses, as they may after a journey through Dask."""
    buffers = []
    packed = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(packed, buffers=[memoryview(bytearray(1) + b.raw())[1:] for b in buffers])


@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeRegressorCV(cv=3, missing="impute"),
        sapwood.DecisionTreeClassifier(missing="surrogate"),
        sapwood.RandomForestRegressor(5, random_state=0),
        sapwood.GradientBoostingRegressor(n_estimators=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "wrap", [np.array, pd.DataFrame, lambda X: pa.table(list(X.T), list("abc"))]
)
def test_unaligned_data_and_models(model, wrap):
    rng = np.random.default_rng(0)
    data = wrap(rng.normal(size=(60, 3))), rng.integers(3, size=60) * 1.0, rng.random(60)
    assert not unaligned(data)[1].flags.aligned
    expected, score = model.fit(*data).predict(data[0]), model.score(*data)
    moved = unaligned(model.fit(*unaligned(data)))
    assert_array_equal(moved.predict(unaligned(data[0])), expected)
    assert moved.score(*unaligned(data)) == score
    if hasattr(model, "predict_quantiles"):
        assert_array_equal(*(one.predict_quantiles(data[0], 0.3) for one in (model, moved)))
