"""A dict, or a list of them, is read as the same rows in a data frame are."""

import datetime as dt
import json
from collections import defaultdict
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sapwood
from sapwood.data import records
from sapwood.tree.prediction import as_matrix

N = 60
STEPS = np.arange(N)
FRAME = pd.DataFrame(
    {
        "id": [f"customer-{row}" for row in STEPS],
        "amount": np.sin(STEPS),
        "town": np.array(["Oslo", "Ås", "NA"])[STEPS % 3],
        "code": pd.Categorical(STEPS % 4),
        "size": pd.Categorical.from_codes(STEPS % 2, ["small", "large"], ordered=True),
        "member": STEPS % 5 == 0,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "D"),
        "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS * 5000.5, "s"),
        "paid": [f"{day % 28 + 1}/03/2024" for day in STEPS],
        "opens": [f"{hour % 24}:30" for hour in STEPS],
    }
)
Y = np.cos(STEPS)
USUAL = json.loads(FRAME.drop(columns="id")[:1].to_json(orient="records", date_format="iso"))[0]
ZONE = dt.timezone(dt.timedelta(hours=-5, minutes=-30))
MOMENTS = [
    *("2024-02-29", "2024-02-03T04:05:06", "2024-02-03 04:05:06.789", "3 Feb 2024"),
    *("1900-02-03T04:05:06.000001Z", "2024-02-03T04:05:06+02:00", dt.date(2024, 2, 3)),
    *(dt.datetime(2024, 2, 3, 4, 5, 6, 7), dt.datetime(2024, 2, 3, 4, tzinfo=ZONE)),
    *(pd.Timestamp("2024-02-03"), np.datetime64("2024-02-03"), pd.NaT),
]
VALUES = {
    "amount": [0.25, -3, 10**30, np.inf, np.float32(0.1), Decimal("1.5"), "1.5", "NA", True],
    "town": ["Oslo", "NA", " oslo ", "A\u030as", "Bergen", 3],
    "code": [1, 2.0, "3", np.int8(1), 9],
    "size": ["large", "Large", "huge"],
    "member": [True, False, 0, 1.0, "yes", "FALSE", np.True_],
    "day": MOMENTS,
    "seen": MOMENTS,
    "paid": ["02/03/2024", "2024-03-02", dt.date(2024, 3, 2)],
    "opens": ["9:15", dt.time(9, 15)],
}

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


@pytest.fixture(scope="module")
def model():
    fitted = sapwood.RandomForestRegressor(n_estimators=5, random_state=0).fit(FRAME, Y)
    assert fitted.schema_.features[0].left_out
    return fitted


@pytest.mark.parametrize("name", VALUES)
def test_each_value_is_read_as_in_a_frame(model, name):
    rows = [USUAL | {name: value} for value in (*VALUES[name], None, np.nan, "", pd.NA)]
    expected = [as_matrix(model.schema_.encode(pd.DataFrame([row], dtype=object))) for row in rows]
    assert_array_equal([model.schema_.encode(row) for row in rows], expected)
    if name != "amount":  # where True is a number only among its like
        assert_array_equal(model.schema_.encode(rows), np.vstack(expected))


def test_usual_records_build_no_table(model, monkeypatch):
    monkeypatch.setattr(records, "Table", None)
    row = USUAL | {"paid": "2024-03-01", "opens": None}
    assert_array_equal(model.predict(row), model.predict([row, MappingProxyType(row)])[1:])


def test_records_fit_predict_score_and_explain_as_their_frame_does(model):
    rows = FRAME.to_dict("records")
    assert_array_equal(model.predict(rows), model.predict(FRAME))
    assert model.score(rows, Y) == model.score(FRAME, Y)
    assert_array_equal(
        sapwood.shap_values(model, rows[3]).values, sapwood.shap_values(model, FRAME[3:4]).values
    )
    plain = FRAME.drop(columns=["code", "size"]).assign(y=Y)
    one, other = (
        sapwood.DecisionTreeRegressor().fit(X, "y") for X in (plain, plain.to_dict("records"))
    )
    assert sapwood.export_text(one) == sapwood.export_text(other)


def test_the_order_case_and_extra_keys_do_not_matter(model):
    other = {key.upper(): value for key, value in reversed(USUAL.items())} | {"note": [1], 5: 6}
    assert model.predict(other) == model.predict(USUAL)


def test_the_missing_values_of_training_hold(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,1\n2,2\n3,3\n-999,9\n")
    tree = sapwood.DecisionTreeRegressor().fit(
        sapwood.read_table(tmp_path / "t.csv", na_values=-999), "y"
    )
    assert [tree.predict({"x": x})[0] for x in (-999, -999.0, None, -998)] == [9, 9, 9, 1]


def test_an_unseen_level_is_noticed_every_time(model):
    for _ in range(2):
        with pytest.warns(sapwood.DataWarning, match="'town'.*'Bergen'"):
            model.predict(USUAL | {"town": "Bergen"})


def test_a_column_without_a_name_is_never_matched_by_position():
    tree = sapwood.DecisionTreeRegressor().fit([[0, 0], [0, 1]], [0, 1])
    assert tree.predict({"x1": 1, "x0": 0}) == 1
    with pytest.raises(ValueError, match="no key 'x0', 'x1'"):
        tree.predict({"a": 1, "b": 0})


LACKING = {key: value for key, value in USUAL.items() if key != "amount"}


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        (LACKING, ValueError, "Record 0 has no key 'amount'. For a missing value, give None"),
        (defaultdict(float, LACKING), ValueError, "no key 'amount'"),
        (LACKING | {"amuont": 1}, ValueError, "no key 'amount'. Is 'amuont' misspelt"),
        ([USUAL, USUAL, LACKING], ValueError, "Record 2 has no key 'amount'"),
        (
            [USUAL, USUAL | {"amount": "much"}],
            ValueError,
            "'amount', record 1: 'much' is not a number",
        ),
        (USUAL | {"day": "2024-02-30"}, ValueError, "'day', record 0"),
        (USUAL | {"member": 2}, ValueError, "'member', record 0"),
        (USUAL | {"town": ["Oslo"]}, TypeError, "'town' holds a list"),
        (USUAL | {"amount": [1, 2]}, TypeError, "'amount' holds a list"),
        ([USUAL, [1, 2]], TypeError, "Record 1 is a list"),
    ],
)
def test_mistakes_are_named(model, given, error, words):
    with pytest.raises(error, match=words):
        model.predict(given)
