"""What each column of a file is taken to be, in training and at prediction."""

import datetime as dt

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sapwood.data import DataWarning, Feature, read_table, suggests_classes, training_data

pytestmark = pytest.mark.filterwarnings("error::sapwood.data.DataWarning")

MARCH = [dt.date(2024, 3, 1), dt.date(2024, 3, 25)]


def fit(source):
    return training_data(source, "y", classify=True)


def decoded(feature, values):
    return [feature.decode(value) for value in values]


def read(path, **options):
    data = fit(read_table(path, **options))
    return data.schema.features[0].kind, decoded(data.schema.features[0], data.columns[0])


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "NA", "n/a", "?", "-", "#N/A", " NA ", ""], "number", [1] + [None] * 7),
        (["EU", "NA", "None", ""], "category", ["EU", "NA", "None", None]),
        (["1e3", "-inf", ".5", "+2"], "number", [1000, -np.inf, 0.5, 2]),
        (["1.234", "5.678"], "number", [1.234, 5.678]),
        (["1,5", "2"], "number", [1.5, 2]),
        (["1,234.5", "2"], "number", [1234.5, 2]),
        (["1.234,5", "2"], "number", [1234.5, 2]),
        (["1,234,567", "1,000"], "number", [1234567, 1000]),
        (["1 234,5", "−2"], "number", [1234.5, -2]),
        (["5%", "12.5 %", "0"], "number", [0.05, 0.125, 0]),
        (["$1,200.50", "($3.00)", "-$4"], "number", [1200.5, -3, -4]),
        (["02134", "90210", "NA"], "category", ["02134", "90210", None]),
        (["yes", "no"], "category", ["yes", "no"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["TRUE", "false", "NA"], "boolean", [True, False, None]),
        (["2024-03-01", "2024-03-25", "NA"], "date", [*MARCH, None]),
        (["01/03/2024", "25/03/2024"], "date", MARCH),
        (["3/1/24", "3/25/24"], "date", MARCH),
        (["01.03.2024", "25.03.2024"], "date", MARCH),
        (["1-Mar-24", "March 25, 2024"], "date", MARCH),
        (["2024-03-01 00:00:00", "2024-03-25 00:00:00"], "date", MARCH),
        (
            ["2024-03-01T10:00:00.25-02:30"] * 2,
            "datetime",
            [dt.datetime(2024, 3, 1, 12, 30, 0, 250000)] * 2,
        ),
        (["3/25/2024 1:05 PM"] * 2, "datetime", [dt.datetime(2024, 3, 25, 13, 5)] * 2),
        (["2024-03", "2024-04"], "date", [MARCH[0], dt.date(2024, 4, 1)]),
        (["9:30", "23:59:58"], "time", [dt.time(9, 30), dt.time(23, 59, 58)]),
        (["", ""], "number", [None, None]),
    ],
)
def test_column_types(column_file, repeats, cells, kind, values):
    path = column_file(cells)
    assert read(path) == (kind, values * repeats)
    data = fit(path)
    assert_array_equal(data.schema.encode(path), data.columns)
    assert_array_equal(data.schema.encode(read_table(path)), data.columns)


@pytest.mark.parametrize(
    ("cells", "sep", "option", "values"),
    [
        (["1,234", "5"], ",", {"decimal": ","}, [1.234, 5]),
        (["1,234", "5"], ",", {"decimal": "."}, [1234, 5]),
        (["1.234", "5"], ";", {"decimal": ","}, [1234, 5]),
        (
            ["01/03/2024", "02/03/2024"],
            ",",
            {"date_format": "%d/%m/%Y"},
            [MARCH[0], dt.date(2024, 3, 2)],
        ),
    ],
)
def test_two_readings_need_an_option(column_file, repeats, cells, sep, option, values):
    path = column_file(cells, sep)
    with pytest.raises(ValueError, match=f"Column 'x', line 2: .*{next(iter(option))}="):
        fit(path)
    assert read(path, **option)[1] == values * repeats
    data = fit(read_table(path, **option))
    assert_array_equal(data.schema.encode(path), data.columns)
    assert_array_equal(data.schema.encode(read_table(path)), data.columns)


def test_other_columns_settle_the_decimal_mark(save, repeats):
    data = fit(save("a;b;y\n" + "1.234;0,5;0\n2;1;1\n" * repeats))
    assert_array_equal(data.columns, [[1234, 2] * repeats, [0.5, 1] * repeats])


def test_options(column_file, repeats):
    for cells, option, values in [
        (["20240301", "20240325"], {"date_format": "%Y%m%d"}, MARCH),
        (["1,234", "5"], {"thousands": ","}, [1234, 5]),
        (["-999", "-999.0", "lost", "1"], {"na_values": [-999, "lost"]}, [None, None, None, 1]),
        (["1", "2", "3+"], {"categorical": "x"}, ["1", "2", "3+"]),
    ]:
        data = fit(read_table(column_file(cells), **option))
        assert decoded(data.schema.features[0], data.columns[0]) == values * repeats
        assert_array_equal(data.schema.encode(column_file(cells)), data.columns)


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["1", "2", "three"], "line 4: 'three' is not a number.*na_values.*categorical"),
        (["2024-03-01", "2024-03-02", "2024-02-30"], "line 4: '2024-02-30' is not a date"),
        (["5%", "6%", "7"], "line 4: '7' lacks the %"),
        ([2**53, 2**53 + 1], "Column 'x' has whole numbers too large"),
    ],
)
def test_strays(save, repeats, cells, problem):
    rows = [*cells, *cells[:2] * repeats]
    with pytest.raises(ValueError, match=problem):
        fit(save("x,y\n" + "".join(f"{cell},0\n" for cell in rows)))


def test_the_last_row_can_change_a_column(save):
    data = fit(save("x,zip,y\n" + "1,90210,0\n" * 100_000 + "1.5,02134,1\n"))
    assert data.columns[0][[0, -1]].tolist() == [1, 1.5]
    assert data.schema.features[1].levels == ("02134", "90210")


def test_identifiers_and_indexes_are_left_out(save):
    path = save(",name,x,y\n" + "".join(f"{i},row {i},{i},{i % 2}\n" for i in range(30)))
    with pytest.warns(DataWarning) as caught:
        assert fit(path).schema.features == (Feature("name", left_out=True), Feature("x"))
        assert fit(read_table(path, categorical="name", drop="x")).schema.names == ["name"]
    assert "index" in str(caught[0].message)
    assert "'name', which is different in almost every row" in str(caught[1].message)


def test_letter_case_of_levels(save):
    with pytest.warns(DataWarning, match=r"kept apart: 'Co', 'Co\.'"):
        fit(save("x,y\nCo,0\nCo.,1\n"))
    with pytest.warns(DataWarning, match="kept apart: 'Aa', 'aa'"):
        schema = fit(save("x,y\nAa,0\naa,1\nO'Hare,1\n")).schema
    with pytest.warns(DataWarning, match=r"2 cells in 'x' \('AA'\)") as caught:
        assert_array_equal(schema.encode(save("x\no’hare\naa\nAA\nAA\n")), [[1, 2, -1, -1]])
    assert len(caught) == 1


@pytest.mark.parametrize("opened", [str, read_table])
def test_prediction_uses_the_stored_types(save, repeats, opened):
    schema = fit(save("zip,day,n,y\n02134,25/03/2024,1,0\n90210,26/03/2024,2,1\n")).schema
    columns = schema.encode(opened(save("n,day,zip\n" + "1,01/03/2024,90210\n" * 2 * repeats)))
    values = [f.decode(column[0]) for f, column in zip(schema.features, columns, strict=True)]
    assert values == ["90210", MARCH[0], 1]
    with pytest.raises(ValueError, match="'n', line 2: 'many' is not a number"):
        schema.encode(opened(save("n,day,zip\nmany,01/03/2024,90210\n")))
    with pytest.raises(ValueError, match="'03/25/2024' is not a date"):
        schema.encode(opened(save("n,day,zip\n1,03/25/2024,90210\n")))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["01", "02"], ["01", "02"]),
        (["NA", "EU"], ["EU", "NA"]),
        (["10", "9"], [9, 10]),
        (["1.0", "0.0"], [0, 1]),
        (["True", "False"], [False, True]),
    ],
)
def test_labels_of_a_file(column_file, cells, classes, recwarn):
    found = training_data(column_file(cells), "x", classify=True).classes.tolist()
    assert repr(found) == repr(classes)
    assert ["class 'NA'" in str(each.message) for each in recwarn] == [True] * ("NA" in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b"], True),
        (["true", "false"], True),
        ([0, 1, 2, "NA"] * 3, True),
        (range(30), False),
        ([0.5, 1.5] * 3, False),
        (["0,5", "1,5"] * 3, False),
        ([f"${n}" for n in range(30)], False),
    ],
)
def test_suggested_task(column_file, cells, expected):
    assert suggests_classes(read_table(column_file(cells)), "x") is expected


def test_a_table_is_typed_once_for_many_fits(save):
    table = read_table(save("a,b,y\n1,1,0\n2,2,1\n"))
    assert (table.names, len(table)) == (["a", "b", "y"], 2)
    assert repr(table) == "<Table of 2 rows × 3 columns: 'a', 'b', 'y'>"
    first, again = fit(table), training_data(table, "Y", classify=False)
    assert again.cache is first.cache
    assert again.columns[0] is first.columns[0]
    assert training_data(table, "b", classify=True).cache is not first.cache
    other = training_data(table, "y", classify=True, categorical_features=["a"])
    assert other.cache is not first.cache


def test_a_late_point_among_semicolons_is_not_guessed(save):
    with pytest.raises(ValueError, match=r"line 302: '1\.234' can be read"):
        fit(save("x;y\n" + "1;0\n" * 300 + "1.234;1\n"))


def test_one_column_of_decimal_commas(save):
    schema = fit(save("x;y\n1,5;0\n2;1\n")).schema
    assert_array_equal(schema.encode(save("x\n1,5\n2,5\n")), [[1.5, 2.5]])
