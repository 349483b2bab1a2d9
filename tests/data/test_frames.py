"""The container makes no difference."""

import datetime as dt
import json
import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from sapwood.data import DataWarning, Feature, Schema, labelled_data, training_data

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error::sapwood.data.DataWarning")

MOMENT = dt.datetime(2024, 3, 1, 10, 30, 0, 123456)
MIXED = {
    "number": [1.5, None, -3.0],
    "whole": [1, 2, None],
    "money": [Decimal("1.50"), Decimal("2.00"), None],
    "category": ["b", None, "a"],
    "boolean": [True, None, False],
    "date": [None, dt.date(2024, 3, 1), dt.date(1960, 1, 2)],
    "datetime": [MOMENT, None, dt.datetime(2020, 1, 1)],
    "zoned": [MOMENT.replace(tzinfo=dt.timezone(dt.timedelta(hours=2))), None, None],
    "time": [dt.time(9, 30), dt.time(23, 0, 1), None],
    "duration": [dt.timedelta(hours=26), None, dt.timedelta(seconds=-5)],
    "nothing": [None] * 3,
    "y": ["no", "yes", "no"],
}


def fit(source, **options):
    return training_data(source, "y", classify=True, **options)


def parquet(table, path):
    pq.write_table(table, path, row_group_size=50)
    return path


def polars(table, path):
    pl = pytest.importorskip("polars")
    zoned = pl.Series("zoned", table["zoned"].cast(pa.timestamp("us", "UTC")))
    return pl.from_arrow(table.drop(["zoned"])).insert_column(7, zoned)


CONTAINERS = {
    "arrow": lambda table, path: table,
    "chunks": lambda table, path: pa.concat_tables([table.slice(0, 1), table.slice(1)]),
    "slice": lambda table, path: pa.concat_tables([table[:1], table]).combine_chunks()[1:],
    "pandas": lambda table, path: table.to_pandas(),
    "objects": lambda table, path: table.to_pandas().astype(object),
    "nullable": lambda table, path: table.to_pandas().convert_dtypes(),
    "arrow dtypes": lambda table, path: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": polars,
    "parquet": parquet,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_same_as_csv(save, repeats, container):
    table = pa.table({name: values * repeats for name, values in MIXED.items()})
    path = save(table.to_pandas().to_csv(index=False))
    source = CONTAINERS[container](table, save(b"", ".parquet"))
    expected, data = fit(path), fit(source)
    assert data.schema == expected.schema
    assert data.classes.tolist() == ["no", "yes"]
    for columns in (data.columns, data.schema.encode(path), expected.schema.encode(source)):
        assert_array_equal(columns, expected.columns)
    for feature, column in zip(data.schema.features, data.columns, strict=True):
        if feature.name == feature.kind:
            assert [feature.decode(value) for value in column[:3]] == MIXED[feature.name]


def test_ordered_columns_keep_their_order(save):
    pl = pytest.importorskip("polars")
    levels, cells = ["low", "mid", "high"], ["high", None, "low"]
    ordered = pd.DataFrame({"x": pd.Categorical(cells, levels, ordered=True), "y": [0, 1, 0]})
    enum = pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(levels)), "y": [0, 1, 0]})
    for source in (ordered, pa.table(ordered), enum):
        data = fit(source)
        assert data.schema.features == (Feature("x", "ordered", tuple(levels)),)
        assert data.schema.n_levels.tolist() == [0]
        assert_array_equal(data.columns, [[2, np.nan, 0]])
        assert_array_equal(data.schema.encode(save("x\nmid\n")), [[1]])


def test_levels_do_not_depend_on_the_dictionary():
    pl = pytest.importorskip("polars")
    cells = {"x": ["c", "a", "c"], "y": [0, 1, 0]}
    for source in (
        pd.DataFrame(cells).astype({"x": pd.CategoricalDtype(["c", "b", "a"])}),
        pl.DataFrame(cells).cast({"x": pl.Categorical}),
    ):
        data = fit(source)
        assert data.schema.features[0].levels == ("a", "c")
        assert_array_equal(data.columns, [[1, 0, 1]])


def test_prediction_matches_by_name():
    frame = pd.DataFrame({"n": [1.0, 2.0], "c": ["a", "b"], "y": [0, 1]})
    schema = fit(frame).schema
    assert_array_equal(schema.encode(frame[["y", "c", "n"]][1:]), [[2], [1]])
    assert_array_equal(schema.encode([[2, "b"]]), [[2], [1]])
    with pytest.raises(ValueError, match="No column 'n'"):
        schema.encode(frame[["c"]])
    with pytest.warns(DataWarning, match="numbered: 'n.1'"):
        assert_array_equal(schema.encode(frame[["n", "n", "c"]]), [[1, 2], [0, 1]])


def test_text_columns_of_a_frame():
    frame = pd.DataFrame({"code": ["1", "2", "3"], "size": ["1.5", "?", "2"], "y": [0, 1, 0]})
    assert [feature.kind for feature in fit(frame).schema.features] == ["category", "number"]
    with pytest.warns(DataWarning, match="used as categorical"):
        data = fit(frame.assign(code=["1", "2", "3+"]))
    assert data.schema.features[0].levels == ("1", "2", "3+")


def test_large_nullable_integers():
    table = pa.table({"x": [2**53, 2**53 + 1, None], "y": [0, 1, 0]})
    with pytest.raises(ValueError, match="'x' has whole numbers too large"):
        fit(table)
    assert fit(table, categorical_features=["x"]).schema.features[0].levels == (2**53, 2**53 + 1)


def test_vectors_by_name():
    frame = pd.DataFrame({"x": [1, 2, 3], "w": [1, 0, 2], "g": ["q", "p", "q"], "y": [5, 7, 5]})
    data = training_data(frame, "y", "w", "g", classify=True)
    assert data.schema.names == ["x"]
    assert (data.weight.tolist(), data.groups.tolist()) == ([1, 0, 2], [1, 0, 1])
    with pytest.warns(DataWarning, match="not seen in training: 6"):
        scored = labelled_data(
            data.schema, frame.assign(y=[7, 6, 5]), "y", "w", classes=data.classes
        )
    assert (scored.target.tolist(), scored.weight.tolist()) == ([1, -1, 0], [1, 0, 2])


def test_schema_round_trips():
    schema = fit(pa.table(MIXED)).schema
    for copy in (
        Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False))),
        pickle.loads(pickle.dumps(schema)),
    ):
        assert copy == schema
        assert copy.to_dict() == schema.to_dict()


@pytest.mark.parametrize(
    "change",
    [
        {"features": []},
        {"features": [3]},
        {"features": [{"name": "x", "kind": "colour"}]},
        {"features": [{"name": "x", "kind": "category", "levels": ["a", "a"]}]},
        {"features": [{"name": "x", "kind": "category", "levels": [["a"]]}]},
        {"named": None},
        {"encoding": 8},
    ],
)
def test_damaged_schema(change):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_dict(Schema((Feature("x"),)).to_dict() | change)


def test_thresholds_decode_to_the_value_below():
    assert Feature("x", "date").decode(19783.5) == dt.date(2024, 3, 1)
    assert Feature("x", "ordered", ("low", "high")).decode(0.5) == "low"
    assert Feature("x", "boolean").decode(0.5) is False


def test_classes_are_the_labels_that_occur():
    pl = pytest.importorskip("polars")
    y = pd.Series(pd.Categorical(["b", "a"], ["z", "b", "a"], ordered=True))
    assert training_data(np.eye(2), y, classify=True).classes.tolist() == ["a", "b"]
    with pytest.warns(DataWarning, match="Left out 1 row"):
        classes = fit(pl.DataFrame({"x": [1, 2, 3], "y": [1, None, 2]})).classes
    assert_array_equal(classes, np.array([1, 2], np.int64), strict=True)


def test_nested_columns_are_refused_by_name(save):
    path = parquet(pa.table({"tags": [[1], [2]], "y": [0, 1]}), save(b"", ".parquet"))
    with pytest.raises(ValueError, match="'tags' has the nested type"):
        fit(path)
