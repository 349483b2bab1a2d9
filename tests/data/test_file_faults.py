"""Files and columns as people really have them: the right value, or an error with its cause."""

import csv
import datetime as dt
import gzip
import subprocess
import sys
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from sapwood import DecisionTreeClassifier, DecisionTreeRegressor, load
from sapwood import save as save_model
from sapwood.data import DataWarning, Schema, labelled_data, limits, read_table, training_data
from sapwood.storage import migration

pytestmark = pytest.mark.filterwarnings("error::sapwood.data.DataWarning")

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def fit(source, target="y"):
    return training_data(source, target, classify=True)


def values(data, index=0):
    return [data.schema.features[index].decode(value) for value in data.columns[index]]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


@pytest.fixture(params=["file", "frame"])
def holding(request, save):
    """A file or a frame with these columns of text, and a target y."""

    def holding(**columns):
        columns.setdefault("y", [row % 2 for row in range(len(next(iter(columns.values()))))])
        if request.param == "frame":
            return pa.table(columns)
        rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        return save(lines(",".join(columns), *rows))

    return holding


@pytest.mark.parametrize("place", [0, 150, 900])
@pytest.mark.parametrize("numbers", [range(100, 1100), [10 + i % 80 for i in range(1000)]])
def test_one_padded_cell_is_a_number(save, numbers, place):
    cells = [*numbers[:place], "07", *numbers[place:]]
    path = save(lines("x,y", *(f"{cell},{cell}" for cell in cells)))
    data = fit(path) if len(set(cells)) < 100 else training_data(path, "y", classify=False)
    target = data.target if data.classes is None else data.classes[data.target]
    assert values(data) == target.tolist() == [int(cell) for cell in cells]


@pytest.mark.parametrize("order", [1, -1])
def test_codes_of_one_width_are_codes_wherever_the_zeros_are(holding, order):
    cells = (["12", "11"] * 300 + ["01", "02"])[::order]
    assert values(fit(holding(x=cells))) == cells


def test_codes_of_several_widths_stay_apart(save):
    cells = ["01", "011", "0111", "11", "111"] * 4
    assert values(fit(save(lines("x,y", *(f"{cell},0" for cell in cells))))) == cells


@pytest.mark.parametrize(
    "levels",
    [["0", "1", "2", "3+"], ["2", "3", "4", "5more"], ["1 year", "2 years", "3 years", "4 years"]],
)
def test_a_word_that_repeats_among_few_numbers_is_a_level(holding, levels):
    assert values(fit(holding(x=levels * 5))) == levels * 5


@pytest.mark.parametrize("percent", [1, 45, 55, 95])
def test_words_among_measurements_are_one_error_at_any_share(holding, percent):
    def column(*words):
        return [words[i % len(words)] if i % 100 < percent else f"{i}.5" for i in range(1000)]

    source = holding(a=column("<LOD", "ND"), fine=["u"] * 1000, b=column("ND"))
    with pytest.raises(ValueError, match=r"'a'.*'<LOD' is not a number.*'b'.*'ND'") as caught:
        fit(source)
    assert str(caught.value).count("na_values") == 1
    if not isinstance(source, pa.Table):
        data = fit(read_table(source, na_values=["<LOD", "ND"]))
        assert np.isnan(data.columns[0]).sum() == 10 * percent


@pytest.mark.parametrize("unit", [" mm", "kg", " °C", " km/h", " µg/L", " m2", " sq ft"])
def test_one_unit_in_every_cell(holding, unit, tmp_path):
    numbers = [row / 2 - 3 for row in range(30)]
    cells = [f"{number}{unit}" for number in numbers]
    source = holding(x=cells, y=cells)
    save_model(DecisionTreeRegressor().fit(source, "y"), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict(source).tolist() == numbers
    assert model.predict([[2.5]]).tolist() == [2.5]
    with pytest.raises(ValueError, match="'3 ft' is not a number"):
        model.predict(holding(x=["3 ft"]))
    for odd in ("3 ft", "500"):
        with pytest.raises(ValueError, match=f"'{odd}'"):
            fit(holding(x=[*cells, odd]))


@pytest.mark.parametrize(
    "spelling",
    ["%b %Y", "%b-%Y", "%B %Y", "%b%Y", "%Y %b", "%m/%Y", "%Y/%m", "%b-%y", "%b '%y", "%YM%m"],
)
def test_months(holding, spelling):
    months = [dt.date(1995 + row // 12, row % 12 + 1, 1) for row in range(120)]
    cells = [month.strftime(spelling) for month in months]
    data = fit(holding(x=cells))
    assert values(data) == months
    assert_array_equal(data.schema.encode(holding(x=cells[-1:]))[0], data.columns[0][-1:])


@pytest.mark.parametrize("cells", [["Q1-1985", "Q4 1986"], ["1985Q1", "1986-Q4"]])
def test_quarters(holding, cells):
    assert values(fit(holding(x=cells))) == [dt.date(1985, 1, 1), dt.date(1986, 10, 1)]


def test_a_year_that_could_be_a_day_is_not_guessed(save):
    path = save("x,y\nJan-20,0\nFeb-21,1\n")
    with pytest.raises(ValueError, match="date_format='%b-%y' or date_format='%b-%d'"):
        fit(path)
    assert values(fit(read_table(path, date_format="%b-%y")))[1] == dt.date(2021, 2, 1)


@pytest.mark.parametrize("end", ["", ",,\n"])
def test_bare_na_among_quoted_text_is_missing(save, repeats, end):
    rows = ['"EU",1,"yes"', '"NA",2,"no"'] * repeats + ['NA,NA,"no"', '"EU",4,NA']
    path = save(lines('"x","n","y"', *rows) + end)
    with pytest.warns(DataWarning, match="Left out 1 row with no value"):
        data = fit(path)
    assert data.classes.tolist() == ["no", "yes"]
    assert values(data)[-3:] == ["EU", "NA", None]
    assert data.schema.encode(path)[0][-4:].tolist() == [0, 1, -1, 0]
    # A model saved when a bare NA was a level still finds that level.
    saved = data.schema.to_dict()
    del saved["bare_na"], saved["header"]
    assert Schema.from_dict(migration.schema(saved)).encode(path)[0][-4:].tolist() == [0, 1, 1, 0]


def test_a_late_bare_na_where_every_column_is_text(save):
    with pytest.warns(DataWarning, match="Left out"):
        data = fit(save(lines('"","x","y"', *(f'"{i}","a","b"' for i in range(300)), '"0","a",NA')))
    assert data.classes.tolist() == ["b"]


def test_composed_and_decomposed_accents_are_one_level(holding):
    cells = [DECOMPOSED, COMPOSED, "tea"]
    source = holding(x=cells, y=cells)
    data = fit(source)
    assert values(data) == data.classes[data.target].tolist() == [COMPOSED, COMPOSED, "tea"]
    scored = labelled_data(data.schema, source, "y", classes=data.classes)
    assert scored.columns[0].tolist() == scored.target.tolist() == [0, 0, 1]
    model = DecisionTreeClassifier().fit(np.array([cells]).T, np.array(cells))
    assert model.classes_.tolist() == [COMPOSED, "tea"]


def test_accents_keep_their_only_spelling_and_saved_levels_stay_apart(holding):
    schema = fit(holding(x=[DECOMPOSED, "tea"])).schema
    assert schema.features[0].levels == (DECOMPOSED, "tea")
    both = holding(x=[COMPOSED, DECOMPOSED])
    assert schema.encode(both)[0].tolist() == [0, 0]
    saved = schema.to_dict()
    saved["features"][0]["levels"] = [DECOMPOSED, COMPOSED]
    assert Schema.from_dict(saved).encode(both)[0].tolist() == [1, 0]


@pytest.mark.parametrize("name", ["id", "ID#", "PassengerId", "customer_id", "userid", "Row ID"])
@pytest.mark.parametrize("first", [1, 2**60])
def test_numeric_ids_are_left_out(holding, name, first):
    source = holding(**{name: [first + row for row in range(30)], "x": [0, 1, 2] * 10})
    with pytest.warns(DataWarning, match=f"Left out column '{name}'"):
        assert [feature.left_out for feature in fit(source).schema.features] == [True, False]


def test_numbers_that_are_not_ids_stay(holding):
    source = holding(paid=list(range(30)), shop_id=[1, 2, 3] * 10, id=np.arange(30) / 4)
    assert not any(feature.left_out for feature in fit(source).schema.features)


def test_an_unnamed_column_predicts(save):
    path = save("x,,y\n1,5,0\n1,6,1\n")
    model = DecisionTreeClassifier().fit(path, "y")
    assert model.feature_names_in_.tolist() == ["x", "column 2"]
    assert model.predict(path).tolist() == [0, 1]
    assert len(model.predict(save("x,,y\n1,,0\n"))) == 1


@pytest.mark.parametrize("target", [None, "y"])
@pytest.mark.parametrize("sep", "\t, ")
def test_a_header_one_cell_short(save, repeats, sep, target):
    rows = [f'"r{row}",{row / 2},"{"ab"[row % 2]}"' for row in range(4 * repeats)]
    path = save(lines('"x","y"', *rows).replace(",", sep))
    with pytest.warns(DataWarning, match="taken for an index"):
        data = fit(read_table(path, target=target))
    assert data.schema.names == ["x"]
    assert values(data) == [row / 2 for row in range(4 * repeats)]
    assert_array_equal(data.schema.encode(path), data.columns)


@pytest.mark.parametrize(
    "rows",
    [
        ["0.5,0,0", "1.5,0,1"],
        ["5.1,3.5,setosa", "4.9,3.0,setosa"],
        ["1,2,3", "4,5,6"],
        ["red,big,yes", "red,small,no", "blue,big,yes"],
        ["2024-03-01,?,a", "2024-03-02,2,b"],
    ],
)
def test_no_header(save, repeats, rows):
    path = save(lines(*rows * repeats))
    for target in (None, "y", rows[0].split(",")[-1])[: 2 if "?" in rows[0] else 3]:
        with pytest.raises(ValueError, match=r"line 1: .*header=False"):
            read_table(path, target=target)
    table = read_table(path, header=False)
    assert (table.names, len(table)) == (["column 1", "column 2", "column 3"], len(rows) * repeats)
    data = fit(table, "column 3")
    assert_array_equal(Schema.from_dict(data.schema.to_dict()).encode(path), data.columns)


@pytest.mark.parametrize("header", ["0,1,2", "town,2019,2020", "n,5,1"])
def test_numbers_can_be_names(save, header):
    first = "Bern" if "town" in header else "7"
    table = read_table(save(lines(header, *[f"{first},1.5,1"] * 3)))
    assert (table.names, len(table)) == (header.split(","), 3)


def test_no_header_on_the_command_line(save, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "sapwood", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    path, model = save(lines(*(f"{row}.5,{row // 20}" for row in range(40)))), tmp_path / "model"
    assert "use --no-header" in run("fit", path, "--target", "column 2").stderr
    assert "40 rows" in run("fit", path, "--target", "column 2", "--no-header", "-o", model).stdout
    for flags in ([], ["--no-header"]):
        assert len(run("predict", model, path, *flags).stdout.splitlines()) == 41
        assert "40 rows" in run("evaluate", model, path, *flags).stdout


def test_repeated_names_are_numbered(save):
    path = save("x,x,x.1,y,y\n1,2,3,0,5\n4,5,6,1,5\n")
    frame = pa.table([[1, 4], [2, 5], [3, 6], [0, 1], [5, 5]], ["x", "x", "x.1", "y", "y"])
    with pytest.warns(DataWarning, match="numbered: 'x.2', 'y.1'"):
        data = fit(read_table(path, drop="y.1"))
        assert data.schema.names == ["x", "x.2", "x.1"]
        for source in (path, frame):
            assert_array_equal(data.schema.encode(source), [[1, 4], [2, 5], [3, 6]])
            with pytest.raises(ValueError, match="Two columns are named 'y'"):
                fit(source)


@pytest.mark.parametrize(
    "notes",
    [
        "\n\nSum lent: 5000\nSum lost: 0\n",
        "Source: a survey, 2024\n",
        "(2 rows)",
        "Source: a survey, Bern, 2024\n",
        ",,\nPreliminary,,\n",
        "* Estimated,,\nSee the appendix,,\n",
        "\nMade by the office, in Bern, in May\n",
    ],
)
@pytest.mark.parametrize("first", ["1", "Bern"])
def test_notes_below_the_table(save, repeats, first, notes):
    path = save(lines("x,n,y", *[f"{first},1,a", f"{first},2,b"] * repeats) + notes)
    with pytest.warns(DataWarning, match="below the table"):
        data = fit(path)
        assert_array_equal(data.schema.encode(path), data.columns)
    assert values(data, 1) == [1, 2] * repeats


@pytest.mark.parametrize("last", ["Bern,1", "Ber", "New York"])
def test_a_last_row_cut_short_is_not_a_note(save, repeats, last):
    with pytest.raises(ValueError, match=f"line {repeats + 2}: .* where the header has 3"):
        fit(save(lines("x,n,y", *["Bern,1,a"] * repeats) + last))


@pytest.mark.parametrize("cells", ["{},1", "a{},b"])
def test_an_unnamed_last_column_that_starts_empty(save, cells):
    rows = [
        f"{cells.format(row % 3 if cells[0] == '{' else row)},{'' if row < 5 else 'note'}"
        for row in range(105)
    ]
    table = read_table(save(lines("x,y,", *rows)))
    assert (table.names, len(table)) == (["x", "y", "column 3"], 105)


@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"big', '12"')])
@pytest.mark.parametrize("drop", [(), "n"])
def test_stray_quotes_do_not_swallow_rows(save, opening, closing, drop):
    rows = [f"{row}\t{ {300: opening, 700: closing}.get(row, 1) }\ta" for row in range(1000)]
    with pytest.raises(ValueError, match="line 302: a quote"):
        read_table(save(lines("x\tn\ty", *rows)), drop=drop)


@pytest.mark.parametrize(
    ("end", "problem"),
    [('3,"Lyo', "a quote"), ("3,Ly" + "\0" * 99, "NUL"), ("\0" * 5000, "NUL")],
    ids=["quote", "NULs in a cell", "NULs"],
)
def test_a_damaged_end(save, repeats, end, problem):
    with pytest.raises(ValueError, match=f"line {2 * repeats + 2}: .*{problem}"):
        fit(save(lines("x,y", *['1,"Lyon"', '2,"Nice"'] * repeats) + end))


def test_a_suffix_in_capitals(save):
    assert values(fit(save(gzip.compress(b"x,y\n1,a\n2,b\n"), ".CSV.GZ"))) == [1, 2]


@pytest.mark.parametrize("place", [0, 500])
def test_a_long_cell_changes_no_global_limit(save, place):
    before, cells = csv.field_size_limit(), ["a"] * 500
    cells.insert(place, "word " * 2_000_000 + "end")
    assert values(fit(save(lines("x,y", *(f"{cell},1" for cell in cells))))) == cells
    assert csv.field_size_limit() == before < 10**7


def test_a_wide_file(save):
    matrix = np.random.default_rng(0).integers(0, 9, (30, 3000)).astype(str)
    matrix[-1, 5] = "?"
    names = [f"g{index}" for index in range(2999)]
    data = fit(save(lines(",".join([*names, "y"]), *map(",".join, matrix))))
    assert_array_equal(data.columns, np.where(matrix == "?", "nan", matrix).astype(float).T[:-1])


def test_text_that_expands_without_end_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "FREE_TEXT_BYTES", 1 << 20)
    with pytest.raises(ValueError, match=r"expands past the limit.*decompress it first"):
        read_table(save(gzip.compress(b"x,y\n" + b"1,0\n" * 2_000_000), ".csv.gz"))
    rows = lines("x,y", *(f"{row},0" for row in range(200_000)))
    assert len(read_table(save(gzip.compress(rows.encode()), ".csv.gz"))) == 200_000
