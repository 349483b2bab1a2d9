"""However a table is saved, it reads as the clean file or is refused with the cause."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sapwood.data import DataWarning, labelled_data, read_table, training_data

pytestmark = pytest.mark.filterwarnings(
    "error::sapwood.data.DataWarning", "ignore:Skipped . lines? above the table"
)

HEADER = "size,town,count,label"
ROWS = ["1.5,Zürich,3,yes", "-2.25,New York,,no", ",Zürich,12,no"]


def fit(source, target="label"):
    return training_data(source, target, classify=True)


def text_of(header, rows, end="\n"):
    return "".join(line + end for line in [header, *rows])


def assert_clean(data, repeats):
    assert [(f.name, f.kind, f.levels) for f in data.schema.features] == [
        ("size", "number", ()),
        ("town", "category", ("New York", "Zürich")),
        ("count", "number", ()),
    ]
    expected = np.tile([[1.5, -2.25, np.nan], [1, 0, 1], [3, np.nan, 12]], repeats)
    assert_array_equal(data.columns, expected)
    assert data.classes[data.target].tolist() == ["yes", "no", "no"] * repeats


def quoted(line, sep=","):
    return sep.join(f'"{cell}"' for cell in line.split(","))


WAYS = {
    "clean": text_of,
    "semicolons": lambda h, r: text_of(h, r).replace(",", ";"),
    "decimal commas": lambda h, r: text_of(h, r).replace(",", ";").replace(".", ","),
    "tabs": lambda h, r: text_of(h, r).replace(",", "\t"),
    "bars": lambda h, r: text_of(h, r).replace(",", "|"),
    "bom": lambda h, r: "\ufeff" + text_of(h, r),
    "crlf": lambda h, r: text_of(h, r, "\r\n"),
    "cr": lambda h, r: text_of(h, r, "\r"),
    "no last newline": lambda h, r: text_of(h, r)[:-1],
    "blank lines": lambda h, r: "\n" + text_of(h, r, "\n\n"),
    "lines of spaces": lambda h, r: text_of(h, r, "\n  \n"),
    "separator rows": lambda h, r: text_of(h, [*r, ",,,", ",,,"]),
    "spaces": lambda h, r: text_of(h, r).replace(",", " , "),
    "quotes": lambda h, r: text_of(quoted(h), map(quoted, r)),
    "spaced quotes": lambda h, r: text_of(quoted(h, ", "), [quoted(row, ", ") for row in r]),
    "trailing separator": lambda h, r: text_of(h, r, ",\n"),
    "trailing in rows": lambda h, r: text_of(h, [row + "," for row in r]),
    "trailing in header": lambda h, r: text_of(h + ",", r),
    "trailing once": lambda h, r: text_of(h, [*r[:-1], r[-1] + ","]),
    "title": lambda h, r: "Towns; a survey\nSaved in May, 2024\n\n" + text_of(h, r),
    "padded title": lambda h, r: "Towns,,,\nlabel,,,\n,,,\n" + text_of(h, r, "\r\n"),
    "sep line": lambda h, r: "sep=;\n" + text_of(h, r).replace(",", ";"),
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_of_saving(save, repeats, way):
    path = save(WAYS[way](HEADER, ROWS * repeats))
    data = fit(path)
    assert_clean(data, repeats)
    assert_clean(fit(read_table(path)), repeats)
    clean = fit(save(text_of(HEADER, ROWS)))
    assert_array_equal(clean.schema.encode(path), data.columns)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_compressed(save, repeats, suffix):
    raw = text_of(HEADER, ROWS * repeats).encode()
    compress = {".gz": gzip.compress, ".bz2": bz2.compress}.get(suffix, lzma.compress)
    path = save(compress(raw), ".csv" + suffix)
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("table.csv", raw)
    assert_clean(fit(path), repeats)
    with pytest.raises(ValueError, match="damaged or cut short"):
        fit(save(path.read_bytes()[:40], ".csv" + suffix))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_is_named_and_remembered(save, repeats, encoding):
    path = save(text_of(HEADER, ROWS * repeats).encode(encoding))
    with pytest.raises(ValueError, match=r"line \d: this is not UTF-8.*encoding="):
        fit(path)
    data = fit(read_table(path, encoding=encoding))
    assert_clean(data, repeats)
    assert_array_equal(data.schema.encode(path), data.columns)


def test_options_override_the_search(save, repeats):
    text = "a:b:c:d\n" + text_of(HEADER, ROWS * repeats).replace(",", ":")
    data = fit(read_table(save(text), sep=":", skip_rows=1))
    assert_clean(data, repeats)
    assert_array_equal(data.schema.encode(save(text)), data.columns)


def test_header_is_the_line_with_the_target(save, repeats):
    with pytest.warns(DataWarning, match="Skipped 1 line above the table"):
        assert_clean(fit(save("a,b,c,d\n" + text_of(HEADER, ROWS * repeats))), repeats)


def test_other_separators_inside_cells(save):
    data = fit(read_table(save("tags,label\na;b,yes\nc;d,no\na;b,no\n")))
    assert data.schema.features[0].levels == ("a;b", "c;d")


def test_line_breaks_inside_quotes(save, repeats):
    data = fit(save('"the\nnote",label\n' + '"a\nb",yes\nc,no\n' * repeats))
    assert data.schema.features[0].levels == ("a\nb", "c")
    assert data.n_rows == 2 * repeats


def test_separator_rows_between_rows_are_counted(save, repeats):
    with pytest.warns(DataWarning, match="Skipped 1 row with nothing but separators"):
        assert_clean(fit(save(text_of(HEADER, [",,,", *ROWS * repeats]))), repeats)


def test_names_match_loosely_only_if_one_fits(save):
    data = fit(save(text_of(HEADER, ROWS)), " Label")
    assert data.schema.target == "label"
    assert_array_equal(data.schema.encode(save(text_of(HEADER.upper(), ROWS))), data.columns)
    with pytest.raises(ValueError, match="No column 'label'"):
        fit(save("x,Label,LABEL\n1,a,b\n"))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"1,Bern,3", "3 cells where the header has 4"),
        (b"1,Bern,3,no,4", "5 cells where the header has 4"),
        (b'1,"Bern,3,no', "a quote .* is not closed"),
        (b'1,Bern,3,"no', "a quote .* is not closed"),
        (b"1,Z\xfcrich,3,no", "this is not UTF-8"),
        (b"about 1,Bern,3,no", "'about 1' is not a number"),
    ],
)
def test_faults_name_their_line(save, repeats, line, problem):
    above = ("Title\n\n" + text_of(HEADER, ROWS * repeats)).encode()
    path = save(above + line + b"\n" + text_of(ROWS[0], ROWS).encode())
    with pytest.raises(ValueError, match=f"line {3 * repeats + 4}: {problem}"):
        fit(path)


def test_unclosed_quote_in_a_column_that_is_not_needed(save, repeats):
    schema = fit(save("x,label\n1,a\n2,b\n")).schema
    with pytest.raises(ValueError, match=r"line 2: a quote .* is not closed"):
        schema.encode(save('x,note\n1,"oops\n' + "2,fine\n3,fine\n" * repeats))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no header and no rows"),
        ("x,label\n", "header but no rows"),
        ("x,y\n1,2\n", "No column 'label'.*'x', 'y'"),
        ("x,label\n1,\n2,\n", "has no values"),
        ("x,label\n7,1,a\n7,2,b\n", "line 2: 3 cells where the header has 2"),
    ],
)
def test_refusals(save, text, problem):
    with pytest.raises(ValueError, match=problem):
        fit(save(text))


def test_paths_that_are_not_tables(tmp_path, save):
    with pytest.raises(FileNotFoundError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    (tmp_path / "void").mkdir()
    for path, problem in [
        (tmp_path / "void", "is a folder with no"),
        (save(b"PK", ".xlsx"), "save the sheet as CSV"),
        (save(b"PAR1", ".parquet"), "damaged"),
    ]:
        with pytest.raises(ValueError, match=problem):
            read_table(path)


@pytest.mark.parametrize(
    "option",
    [{"sep": ";;"}, {"decimal": "x"}, {"skip_rows": -1}, {"encoding": "klingon"}, {"drop": "z"}],
)
def test_bad_options_are_named(save, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        read_table(save(text_of(HEADER, ROWS)), **option)


def test_one_output_row_for_each_input_row(save, repeats):
    schema = fit(save("x,label\n1,a\n2,b\n")).schema
    columns = schema.encode(save("id,x\n" + "a,1\nb,\n,NA\n" * repeats))
    assert_array_equal(columns, [[1, np.nan, np.nan] * repeats])
    assert_array_equal(schema.encode(save('x\n1\n""\n2\n')), [[1, np.nan, 2]])


def test_rows_without_a_target_are_left_out(save, repeats):
    path = save(text_of(HEADER, [*ROWS, "9,Bern,9,"] * repeats))
    with pytest.warns(DataWarning, match=f"Left out {repeats} rows? with no value for 'label'"):
        data = fit(path)
        scored = labelled_data(fit(path).schema, path, "label", classes=data.classes)
    assert_clean(data, repeats)
    assert_array_equal(scored.columns, data.columns)
    assert_array_equal(scored.target, data.target)


def test_a_model_without_names_takes_a_file_by_position(save):
    schema = training_data(np.eye(2), [0, 1], classify=True).schema
    assert_array_equal(schema.encode(save("a,b\n1,2\n")), [[1], [2]])
    with pytest.raises(ValueError, match="header=False"):
        schema.encode(save("1,2\n3,4\n"))


def test_slow_libraries_are_not_imported(save):
    path = save(text_of(HEADER, [*ROWS * 100, ",,,"]))
    program = (
        "import sys, sapwood.data as d; assert 'pyarrow' not in sys.modules;"
        "d.training_data(sys.argv[1], 'label', classify=True).schema.encode(sys.argv[1]);"
        "print(sorted({'pandas', 'polars', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "[]\n"


def test_a_row_of_totals_is_not_data(save, repeats):
    rows = "town,sales\n" + "Bern,1.5\nBasel,2\n" * repeats
    with pytest.warns(DataWarning, match="below the table.*'Total,"):
        data = training_data(save(f"{rows}Total,{3.5 * repeats}\n"), "sales", classify=False)
    assert data.target.tolist() == [1.5, 2] * repeats
    assert data.schema.features[0].levels == ("Basel", "Bern")
    level = save(rows + "Total,3\nBern,1\nTotal,1\n")  # a label that recurs is a level
    assert training_data(level, "sales", classify=False).target[-3:].tolist() == [3, 1, 1]


def test_the_target_tells_the_header_from_a_title_as_wide_as_the_table(save):
    with pytest.warns(DataWarning, match="Skipped 1 line above the table"):
        table = read_table(save("Report,Monday\nx,y\n1,2\n3,4\n"), target="y")
    assert (table.names, len(table)) == (["x", "y"], 2)
