"""A folder, a glob or a list of files is the table that one file of their rows would be."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sapwood import DataWarning, DecisionTreeRegressor, load, read_table
from sapwood.cli import main
from sapwood.data import training_data


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def typed(X):
    data = training_data(X, "y", classify=False)
    columns = np.nan_to_num(np.array(data.columns, float), nan=-7e7)
    return data.schema.to_dict(), columns.tolist(), data.target.tolist()


PARTS = {
    "part-2.csv": "x,town,y\n1,Aix,1\n2,Bonn,2\n",
    "part-3.csv": "x,town,y\n",
    "part-4.csv": "",
    "part-10.csv.gz": gzip.compress(b'y,x,town\n3,"$1,234.5",Zug\n4,,Aix\n'),
    "_SUCCESS": "done",
    ".part-2.csv.crc": b"\0",
    "_temporary/part-1.csv": "other\n1\n",
}
WHOLE = 'x,town,y\n1,Aix,1\n2,Bonn,2\n"$1,234.5",Zug,3\n,Aix,4\n'


def test_a_folder_a_glob_and_a_list(tmp_path, save):
    folder, expected = write(tmp_path / "a[1]", PARTS), typed(save(WHOLE))
    listed = [folder / "part-2.csv", str(folder / "part-10.csv.gz")]
    for X in folder, f"{folder}/*", f"{folder}/**/part-*.csv*", listed, read_table(folder):
        assert typed(X) == expected
    tree = DecisionTreeRegressor().fit(folder, "y")
    assert tree.predict(listed[::-1]).tolist() == [3, 4, 1, 2]
    assert tree.score(f"{folder}/part*", "y") == 1


def test_the_command_line(tmp_path, capfd):
    folder, model = write(tmp_path / "parts", PARTS), str(tmp_path / "model")
    expanded = sorted(map(str, [*folder.glob("part*"), folder / "_SUCCESS"]))
    assert (
        main(
            [
                "fit",
                *expanded,
                "--target",
                "y",
                "--task",
                "regression",
                "--size",
                "none",
                "-o",
                model,
            ]
        )
        == 0
    )
    assert "Read 4 rows and 3 columns from 3 files" in capfd.readouterr().out
    assert load(model).predict(folder).tolist() == [1, 2, 3, 4]
    assert main(["predict", model, f"{folder}/part*", "--keep", "town"]) == 0
    rows = [line.split(",") for line in capfd.readouterr().out.replace('"', "").split()[1:]]
    assert [(a, float(b)) for a, b in rows] == [("Aix", 1), ("Bonn", 2), ("Zug", 3), ("Aix", 4)]
    assert main(["evaluate", model, str(folder)]) == 0
    assert "Scored 4 rows" in capfd.readouterr().out
    assert main(["predict", model, str(folder), "-o", str(folder / "part-2.csv")]) == 2
    assert "would overwrite the data" in capfd.readouterr().err


def test_names_that_are_no_patterns_and_lists_that_are_no_paths(tmp_path):
    write(tmp_path, {"a[1].csv": "x,y\n1,2\n", "a1.csv": "x,y\n3,4\n"})
    assert typed(tmp_path / "a[1].csv")[2] == [2]
    tree = DecisionTreeRegressor().fit([["a.csv"], ["b.csv"]], [0, 1])
    assert tree.predict([["b.csv"]]) == 1
    with pytest.raises(ValueError, match="2-D array"):
        tree.predict(["red", "blue"])


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ("x,z,y\n1,2,3\n", r"columns differ: beside .*1\.csv, .*2\.csv adds 'z'"),
        ("z,y\n1,2\n", r"2\.csv lacks 'x' and adds 'z'"),
        ("x,y\n1,2\n3,4\n5\n6,7\n", r"2\.csv, line 4: 1 cell"),
        ("x,y\n1,2\nlow,4\n", r"Column 'x', line 3 of .*2\.csv: 'low'"),
        ("x;y\n1,5;2\n", r"1\.csv has the decimal mark '\.' and .*2\.csv has ','"),
        ({"x": [1], "y": [2]}, r"2\.csv is Parquet and .*1\.csv is text"),
    ],
)
def test_errors_name_the_file(tmp_path, second, problem):
    with pytest.raises(ValueError, match=problem):
        typed(write(tmp_path, {"1.csv": "x,y\n1.5,2\n2.5,3\n", "2.csv": second}))


def test_nothing_to_read(tmp_path):
    with pytest.raises(FileNotFoundError, match="none that matches"):
        read_table(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="folder with no CSV"):
        read_table(write(tmp_path, {"_SUCCESS": ""}))
    with pytest.raises(ValueError, match="no rows"):
        read_table(write(tmp_path, {"1.csv": "x,y\n", "2.csv": "x,y\n"}))
    with pytest.raises(ValueError, match="Delta table"):
        read_table(write(tmp_path, {"_delta_log/0.json": "{}"}))


def test_notices_name_the_file(tmp_path):
    files = {"1.csv": "x,y\n1,2\n", "2.csv": "A title\nx,y\n$3,4\n", "README.md": "Hello"}
    with pytest.warns(DataWarning) as caught:
        assert len(read_table(write(tmp_path, files))) == 2
    first, second = (str(one.message) for one in caught)
    assert "'README.md'" in first
    assert "2.csv: Skipped 1 line above" in second


def test_columns_that_are_not_read_may_differ(tmp_path):
    write(tmp_path, {"1.csv": "x,y\n1,2\n", "2.csv": "z,x,y,\n0,3,4,\n"})
    tree = DecisionTreeRegressor().fit(read_table(tmp_path, drop="z"), "y")
    assert tree.predict(tmp_path).tolist() == [2, 4]
    with pytest.raises(ValueError, match="No column 'w'"):
        read_table(tmp_path, drop=["z", "w"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_folders_named_by_key_and_value_are_columns(tmp_path, suffix):
    names = "year=9/town=A%2Fx", "year=10/town=Bonn", "year=10/town=__HIVE_DEFAULT_PARTITION__"
    rows = ({"x": [0], "y": [y]} if suffix == "parquet" else f"x,y\n0,{y}\n" for y in (1, 2, 3))
    folder = write(
        tmp_path / "run=1", {f"{n}/0.{suffix}": r for n, r in zip(names, rows, strict=True)}
    )
    schema, columns, _ = typed(folder)
    assert [one["name"] for one in schema["features"]] == ["x", "year", "town"]
    assert schema["features"][2]["levels"] == ["A/x", "Bonn"]
    assert columns[1:] == [[9, 10, 10], [0, 1, -1]]
    assert DecisionTreeRegressor().fit(folder, "y").predict(folder / names[1]) == 2
    with pytest.raises(ValueError, match="'run' from the name of a folder"):
        read_table(
            [
                folder / names[0],
                write(
                    tmp_path / "b",
                    {f"0.{suffix}": (folder / names[0] / f"0.{suffix}").read_bytes()},
                ),
            ]
        )


def test_parquet_types_are_those_of_all_the_files(tmp_path):
    parts = [
        {"n": [1, 2], "flag": [True, False], "town": [None, None], "big": [2**60, 5], "y": [1, 2]},
        {"n": [0.5, None], "flag": [None, True], "town": ["b", "a"], "big": [None, 7], "y": [3, 4]},
    ]
    whole = {name: parts[0][name] + parts[1][name] for name in parts[0]}
    write(tmp_path, {"all.parquet": whole, "p/1.parquet": parts[0], "p/2.parquet": parts[1]})
    assert typed(tmp_path / "p") == typed(tmp_path / "all.parquet")
    write(tmp_path, {"p/3.parquet": parts[0] | {"n": pa.array([1, 2], pa.timestamp("s"))}})
    with pytest.raises(ValueError, match=r"'n', row 0 of .*3\.parquet.*datetime and number"):
        read_table(tmp_path / "p")
