"""A file read in blocks of any size gives the columns, notices and errors of the whole file."""

import datetime as dt
import gzip
import random
import warnings
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sapwood.data import Feature, Schema
from sapwood.data.files import blocks, delimited_blocks, textfile
from sapwood.data.files.blocks import BlockFile
from sapwood.data.files.rows import RowParser
from sapwood.data.options import ReadOptions
from sapwood.data.streaming import EncodedFile

TOWN = Feature("town", "category", ("Aix", "Bonn", "a,b", "two\nlines", "NA"))
SIZES = (1, 30, 1 << 22)


def outcome(read):
    """The error, or the numbers with the notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            columns = np.array(read(), float)
        except ValueError as error:
            return str(error)
    return np.nan_to_num(columns, nan=-7e7).tolist(), sorted(str(one.message) for one in caught)


@pytest.fixture
def compare(monkeypatch):
    """Check blocks of each size against the whole file, and give that outcome."""
    # Little of a file is sampled, so that a short one can hold surprises.
    monkeypatch.setattr(textfile, "_HEAD_LINES", 6)
    monkeypatch.setattr(textfile.TextFile, "probes", lambda *_: [])
    monkeypatch.setattr(textfile, "_HELD_BYTES", 20)

    def compare(features, path, named=True, sizes=SIZES, **options):
        schema = Schema(tuple(features), named, options=ReadOptions(sep=","))
        whole = outcome(lambda: schema.encode_source(schema.source(path, **options), "the model"))
        for size in sizes:
            monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
            streamed = outcome(
                lambda: np.hstack([each for _, each in EncodedFile(schema, path, **options)])
            )
            assert streamed == whole, (size, path.read_bytes())
        return whole

    return compare


ODD_LINES = ["", ",,", " ", '5,"two\nlines",1', '5,Aix,"x\ny"', '5,"a,b",1', "NA,NA,", "5,Aix,1,"]
ODD_LINES += ["5,Zug,1", "5,\ufeffAix,1", ",,1", "5,Köln,1"]
BAD_LINES = ["5,Aix", "5,Aix,1,2", '5,"Aix,1', "Total,Aix,3", "five,Aix,1", "5,A\0x,1"]
ENDS = ["", "\n", "\n\n,,\n", "\n\nSource: a survey of towns\n", "\n\nNote: one\nNote: two\n\n"]


def test_untidy_files(compare, save):
    rng, failed = random.Random(0), 0
    for _ in range(30):
        rows = [f"{i}.5,{rng.choice(['Aix', 'Bonn'])},{i}" for i in range(12)]
        for line in rng.sample(ODD_LINES, 3) + rng.sample(BAD_LINES, rng.random() < 0.3):
            rows.insert(rng.randint(6, len(rows)), line)
        text = rng.choice(["", "Loans\n\n"]) + "x,town,z\n" + "\n".join(rows) + rng.choice(ENDS)
        encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
        data = text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode(encoding)
        path = save(gzip.compress(data), ".csv.gz") if rng.random() < 0.3 else save(data)
        failed += isinstance(compare([Feature("x"), TOWN], path, encoding=encoding), str)
    assert 2 < failed < 15


@pytest.mark.parametrize(
    "text",
    [
        "town x\n" + "Aix 1.5\nBonn 2\n" * 5,
        '"x","town"\n' + "".join(f'"{i}",{i},"Aix"\n"r{i}",NA,NA\n' for i in range(5)),
        "x, town\n" + '1, "a,b"\n2, "Aix"\n' * 5,
        "x,town,\n" + "1,Aix,\n2,Bonn,\n" * 5,
        "x,town\n" + ",Aix\n" * 9,
        "x,town\n" + ",\n,Aix\n" * 5 + "1,\n",
        "x,town\n",
        "x,town\n" + "2024,Aix\n" * 9 + "\n,\n",
        "town,x,z\n" + "Aix,1,2\n" * 9 + "Total,9,18\n",
        "town,x,z\n" + "Aix,1,2\n" * 9 + "\nTotal,7,18\n\nSource: a survey\n",
        "town,x,z\n" + "Aix,1,2\n" * 9 + "Total,7,3\n\nSource: a survey\n",
        "town;x;z\n" + "Aix;1;1.000\n" * 9 + "Aix;1;0,5\nTotal;;9000,5\n",
    ],
    ids=lambda text: text[:12] + text[-14:],
)
def test_layouts(compare, save, text):
    whole = compare([Feature("x"), TOWN], save(text))
    assert isinstance(whole, str) == (text == "x,town\n")


DAY = Feature("x", "date")


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(
    ("feature", "usual", "late"),
    [
        (Feature("x"), "1.234", ["1,5"]),
        (Feature("x"), "7", ["1.234", "8", "1,5"]),
        (Feature("x"), "1,234", ["1,5"]),
        (Feature("x"), "1,234", ["1.5"]),
        (Feature("x"), "1,234", []),
        (Feature("x", decimal=","), "1.234", []),
        (Feature("x"), "1.5", ["2.25", "1,5"]),
        (Feature("x"), "5", ["5%"]),
        (Feature("x"), "5%", ["0", "5"]),
        (Feature("x"), "$5", ["€5"]),
        (Feature("x", unit="mm"), "5 mm", ["5"]),
        (Feature("x"), "true", ["2"]),
        (Feature("x"), "true", ["NA", "FALSE"]),
        (Feature("x", "boolean"), "1", ["no", "true"]),
        (DAY, "01/02/2024", ["25/02/2024"]),
        (DAY, "01/02/2024", ["02/25/2024"]),
        (DAY, "01/02/2024", []),
        (DAY, "25/02/2024", ["01/02/2024"]),
        (DAY, "2024-01-02", ["01/02/2024", "13/02/2024"]),
        (DAY, "Jan-20", ["Jan-95"]),
        (DAY, "2024-01-02 10:00", ["2024-01-02", "2024-01-02T10:00Z", "2024-02-30"]),
    ],
)
def test_a_late_cell_decides_for_every_block(compare, save, sep, feature, usual, late):
    cells = [f'"{cell}"' if sep in cell else cell for cell in [usual] * 8 + late]
    compare([feature], save(f"x{sep}y\n" + "".join(f"{cell}{sep}a\n" for cell in cells)), sizes=[1])


def test_another_column_shows_the_decimal_mark_late(compare, save):
    path = save("x;z\n" + "1,234;1\n" * 9 + "1,234;1,5\n")
    columns, _ = compare([Feature("x"), Feature("z")], path)
    assert columns[0] == [1.234] * 10


def test_columns_by_position(compare, save):
    features = [Feature("x0"), Feature("x1", "category", (1, 2))]
    assert compare(features, save("a,b,\n" + "1,2,\n" * 9 + "3,1.0,\n"), named=False)[1] == []
    assert "3 features" in compare(features, save("a,b,\n" + "1,2,\n" * 9 + "3,1,4\n"), named=False)


def test_parquet(compare, tmp_path):
    midnight, path = dt.datetime(2024, 1, 2), tmp_path / "t.parquet"
    columns = {
        "x": [Decimal("1.234")] * 8 + [None, Decimal("1.5")],
        "town": ["Aix", "Zug"] * 4 + [None, "Ulm"],
        "flag": [True] * 9 + [None],
        "at": [midnight] * 9 + [midnight.replace(hour=5)],
        "day": ["01/02/2024"] * 9 + ["13/02/2024"],
    }
    pq.write_table(pa.table(columns), path, row_group_size=7)
    at = Feature("at", "category", (str(midnight),))
    features = [Feature("x", decimal=","), TOWN, Feature("flag"), at, Feature("day", "date")]
    assert "5 cells in 'town'" in compare(features, path, sizes=(1, 100))[1][0]
    assert "row 0" in compare([Feature("town")], path)


def test_every_pass_gives_the_same_blocks_and_ends_whole(save, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    monkeypatch.delattr(RowParser, "tidy")
    file = BlockFile(save("x,y\r\n" + '1,"a"\r\n' * 200), ReadOptions())
    first, second = ([(len(block.table), block.done) for block in file] for _ in range(2))
    sizes, done = zip(*first, strict=True)
    assert first == second and sum(sizes) == 200 and max(sizes) < 30
    assert [*done] == sorted(set(done)) and done[-1] == 1


def test_a_quote_left_open_does_not_swallow_the_file(save, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    monkeypatch.setattr(delimited_blocks, "_LONGEST_QUOTE", 100)
    path = save("x,y\n" + "1,a\n" * 300 + '1,"a\n' + "1,a\n" * 3000 + "\0")  # which is not reached
    with pytest.raises(ValueError, match="line 302: a quote"):
        [*BlockFile(path, ReadOptions())]


def test_a_word_among_numbers_is_refused_before_the_rest_is_read(save, monkeypatch):
    monkeypatch.setattr(textfile.TextFile, "probes", lambda *_: [])
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    path = save("x,y\n" + "1,a\n" * 300 + "low,a\n" + "1,a\n" * 3000 + "1,a,ragged\n")
    with pytest.raises(ValueError, match="line 302: 'low' is not a number"):
        [*EncodedFile(Schema((Feature("x"),), True), path)]


def test_a_temporary_folder_that_fails_is_named(save, monkeypatch, tmp_path):
    monkeypatch.setattr(textfile, "_HELD_BYTES", 20)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "gone"))
    with pytest.raises(OSError, match=r"scratch files in .*gone.*TMPDIR"):
        BlockFile(save(gzip.compress(b"x,y\n" + b"1,2\n" * 9), ".csv.gz"), ReadOptions())
