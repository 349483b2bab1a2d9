"""Types do not depend on the order of rows, and no record is lost at the end of a file."""

import os
import random
import socket
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sapwood.data import DataWarning, read_table, training_data
from sapwood.data.files.rows import RowParser

N = 3000
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def fit(source):
    return training_data(source, "y", classify=False)


@pytest.mark.parametrize(
    ("sep", "rows", "kind"),
    [
        (",", [f"{i % 120},1" for i in range(N)] + ["011,1"] * N, "category"),
        (",", [f"{i % 120},1" for i in range(N)] + ["07,1"], "number"),
        (",", ["12345,1"] * N + ["02134,1"], "category"),
        (",", ["NA,1"] * N + [f"{i} mm,1" for i in range(N)], "number"),
        (",", ["NA,1"] * N + ['"a",1', '"b",1'] * N, "category"),
        (",", ["01/02/2024,1"] * N + ["25/02/2024,1"], "date"),
        (",", ["2024-01-02 00:00,1"] * N + ["2024-01-02 10:00,1"], "datetime"),
        ("\t", ["1.234\t1"] * N + ["1.234\t1,5"], "number"),
        (";", ["1,234;1"] * N + ["1,234;1,5"], "number"),
    ],
)
def test_the_order_of_rows_changes_no_type(save, sep, rows, kind):
    found = []
    for order in (rows, rows[::-1], random.Random(0).sample(rows, len(rows))):
        data = fit(save("\n".join([f"x{sep}y", *order])))
        found.append((data.schema.features, np.sort(data.columns[0])))
    for features, values in found:
        assert features == found[0][0] and features[0].kind == kind
        assert_array_equal(values, found[0][1])


@pytest.mark.parametrize(
    "last",
    [
        "Total,7,3",
        "Total,,3",
        "\nTotal,7,3",
        "\nBank of New York,1,3",
        "Note: call back,1,3",
        '\n"Note: Smith, John",1,3',
        "Bank of New York,,",
        "\nBern,,",
    ],
)
def test_a_last_record_is_kept(save, repeats, last):
    path = save("name,n,y\n" + "Bern,1,1.5\nBasel,2,2\n" * repeats + last + "\n")
    assert len(read_table(path)) == 2 * repeats + 1


def test_one_equal_cell_is_not_a_sum(save):
    assert len(read_table(save("name,flag,y\na,1,5\nb,0,6\nc,0,7\nTotal,1,4\n"))) == 4


def test_a_total_is_told_by_columns_that_the_model_does_not_need(save, repeats):
    schema = fit(save("year,y\n1,1\n2,2\n")).schema
    path = save("year,y\n" + "1,1.5\n2,2\n" * repeats + f"Total,{3.5 * repeats}\n")
    with pytest.warns(DataWarning, match="below the table"):
        assert schema.encode(path)[0].tolist() == [1, 2] * repeats


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "end", ["", ",,\n" * 100_000, "\nSource: a survey\n,,\n", "Total,,6000"], ids=len
)
def test_ordinary_files_are_not_rewritten(save, monkeypatch, newline, end):
    monkeypatch.delattr(RowParser, "tidy")
    rows = '"a",,1\n,2,1\n' * (N // 2)
    path = save(f"x,n,y\n{rows},,\n\n{rows}{end}".replace("\n", newline))
    with pytest.warns(DataWarning, match="Skipped"):
        assert len(read_table(path)) == len(read_table(path, drop=["n", "y"])) == 2 * N


def test_a_column_that_was_empty_in_training_may_be_empty():
    X = np.array([[np.nan, 1], [np.nan, 2]])
    schema = training_data(X, [0, 1], classify=True).schema
    with pytest.warns(DataWarning, match="Column 'x1' is empty"):
        schema.encode(X * np.nan)


@on_posix
def test_a_socket_is_read_and_left_open():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"x,y\n1,2\n3,4\n")
        theirs.shutdown(socket.SHUT_WR)
        assert fit(f"/dev/fd/{ours.fileno()}").target.tolist() == [2, 4]
        assert ours.recv(1) == b""


@on_posix
def test_a_descriptor_is_read_from_where_it_stands(save):
    with open(save("a,b\nx,y\n1,2\n3,4\n"), "rb", buffering=0) as file:
        file.seek(4)
        assert read_table(f"/dev/fd/{file.fileno()}").names == ["x", "y"]


@on_posix
def test_a_socket_that_does_not_block_is_waited_for():
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    theirs.sendall(b"x,y\n1,2\n")
    later = threading.Timer(0.1, lambda: (theirs.sendall(b"3,4\n"), theirs.close()))
    later.start()
    with ours:
        assert fit(f"/dev/fd/{ours.fileno()}").target.tolist() == [2, 4]


def test_a_wide_file_is_read_in_batches(save):
    values = np.arange(3 * 5000).reshape(3, -1)
    lines = [[f"c{i}" for i in range(4999)] + ["y"], *values.astype(str)]
    data = fit(save("\n".join(map(",".join, lines))))
    assert_array_equal(np.column_stack([*data.columns, data.target]), values)
