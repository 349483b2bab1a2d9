"""A file read block by block into scratch files gives what reading it whole does."""

import datetime as dt
import os
import pickle
import random
import warnings
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sapwood
from sapwood import read_table
from sapwood.cli import main
from sapwood.data import long_text, training_data
from sapwood.data.files import blocks, delimited, gathering, reading, textfile, vectors
from sapwood.parallel.scratch import HAS_SCRATCH, Bound

pytestmark = pytest.mark.skipif(not HAS_SCRATCH, reason="scratch files need Linux")
N = 400


@pytest.fixture
def in_blocks(monkeypatch):
    """Calling it makes every file large, and every text column long."""
    monkeypatch.setattr(textfile, "_HEAD_LINES", 20)  # so that a short file can hold surprises
    monkeypatch.setattr(textfile.TextFile, "probes", lambda *_: [])

    def in_blocks(most_texts=30):
        monkeypatch.setattr(reading, "LARGE_BYTES", 0)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
        monkeypatch.setattr(gathering, "MOST_TEXTS", most_texts)
        monkeypatch.setattr(long_text, "CHUNK_VALUES", 70)
        monkeypatch.setattr(vectors, "_MOST_FILES", 2)

    return in_blocks


def outcome(path, target="y", roles=(), **options):
    """The error, or the schema and the bits of the values; and the notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            data = training_data(read_table(path, **options), target, **dict(roles), classify=False)
            arrays = [*data.columns, data.target, data.times, data.groups, data.sample_weight]
            found = data.schema.to_dict(), [np.asarray(one, float).tobytes() for one in arrays]
        except ValueError as error:
            found = str(error)
    return found, [str(one.message) for one in caught]


def day(i, form):
    return (dt.datetime(2020, 1, 1) + dt.timedelta(days=i // 3, seconds=37 * i)).strftime(form)


def late(usual, odd):
    return lambda i: odd if i == N - 9 else usual(i)


COLUMNS = {
    "small, then wider": lambda i: str(i**4) if i > 99 else str(i % 9),
    "minus zero": late(str, "-0"),
    "late fraction": late(str, "0.1"),
    "late gap": late(str, ""),
    "late spelling": late(lambda i: f"{i}.5", "1,234.5"),
    "late word": late(lambda i: f"{i}.5", "low"),
    "money": lambda i: f" ${i * 997.25:,.2f}" if i % 7 else "NA",
    "two currencies": late(lambda i: f"${i}", "€5"),
    "comma shown late": late(lambda i: f"{i + 1},123", "1,5"),
    "comma never shown": lambda i: f"{i + 1},123",
    "a point among commas": late(lambda i: f"{i},5", "1.5"),
    "unit": lambda i: f"{i}.5 mm",
    "unit lacking": late(lambda i: f"{i} mm", "7"),
    "dates": lambda i: day(i, "%d/%m/%Y"),
    "open dates": lambda i: f"{i % 12 + 1}/{i % 11 + 1}/{1990 + i // 12}",
    "times": lambda i: day(i, "%m/%d/%Y %I:%M:%S %p"),
    "late zone": late(lambda i: day(i, "%Y-%m-%d %H:%M:%S"), "2020-01-01T00:00+02:00"),
    "bad hour": late(lambda i: day(i, "%H:%M:%S"), "77:00"),
    "names": lambda i: f"user {i}",
    "hexadecimal": lambda i: f"{i * 2654435761 % 16**5:x}",
    "levels": lambda i: f"Town {i % 90}" + " " * (i % 7 == 0),
    "numbers and words": lambda i: f"{i % 150}" if i % 3 else f"PC {i % 150}",
    "codes": lambda i: f"{i % 120:05}",
    "codes that differ": lambda i: f"{i:05}" if i % 4 else "NA",
    "padded among wider": lambda i: str(10 + i) if i < 200 else f"{i % 10:02}",
    "padded late": lambda i: str(10 + i % 80) if i < 200 else f"{i % 10:02}",
    "huge": lambda i: str(2**60 + 4096 * i),
    "huge and close": lambda i: str(2**60 + i),
    "flags": lambda i: ["true", "False", ""][i % 3],
    "empty": lambda i: "",
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_typed_by_all_its_cells(kind, save, in_blocks):
    rows = (f'"{COLUMNS[kind](i)}",{i % 2},{i if i % 11 else ""}\n' for i in range(N))
    text = "".join(rows)
    names = ["x", "row_id"] if kind in ("late gap", "names", "levels", "huge") else ["x"]
    paths = [save(f"{name},z,y\n{text}") for name in names]
    expected = [outcome(path) for path in paths]
    in_blocks()
    assert [outcome(path) for path in paths] == expected


def test_columns_beside_the_features_and_options(save, in_blocks):
    rows = (f'"${i * 97.5:,}",{day(i, "%d/%m/%Y")},c{i % 99},{i},u{i}\n' for i in range(N))
    path = save("A title\ny,t,g,n,u\n" + "".join(rows) + "\nSource: a survey\n")
    ways = [{"roles": {"time": "t", "groups": "g"}}, {"categorical": ["n", "u"], "drop": "t"}]
    ways += [{"na_values": [5, "c7", "$195.0"], "date_format": "%d/%m/%Y"}]
    expected = [outcome(path, **way) for way in ways]
    in_blocks()
    with pytest.warns(sapwood.DataWarning):
        table = read_table(path)
    assert (set(table.long_texts), table.bound) == ({0, 1, 2, 4}, Bound())
    assert [outcome(path, **way) for way in ways] == expected


def test_scoring_on_long_texts_holds_none_in_memory(save, in_blocks, monkeypatch):
    rows = [f'"${i * 97.5:,}",{day(i, "%d/%m/%Y")},{f"{i}%" if i % 9 else ""}\n' for i in range(N)]
    path, faulty = (save("x,t,y\n" + "".join(rows) + end) for end in ("", "$1,never,1%\n"))
    with pytest.warns(sapwood.DataWarning, match="Left out"):
        tree = sapwood.DecisionTreeRegressor(max_depth=4).fit(path, "y")
        expected = tree.score(path, "y")
        in_blocks()
        monkeypatch.delattr(long_text.LongText, "in_memory")
        assert tree.score(path, "y") == expected
    with pytest.raises(ValueError, match="'t', line 402: 'never' is not a date"):
        tree.predict(faulty)


def test_parquet(tmp_path, in_blocks):
    pd = pytest.importorskip("pandas")
    gap = [*range(N - 1), None]
    frame = pd.DataFrame({"step": pd.Categorical([-(i // 50) for i in range(N)], ordered=True)})
    frame["size"] = pd.Categorical(["S", "L"] * (N // 2), ["S", "M", "L"], ordered=True)
    table = pa.Table.from_pandas(frame)
    columns = {
        "y": range(N),
        "count": gap,
        "flag": [None if i is None else i % 2 == 0 for i in gap],
        "late flag": [i % 2 == 0 if i > 300 else None for i in range(N)],
        "huge": [i and 2**60 + 4096 * i for i in gap],
        "money": [Decimal(i) / 4 for i in range(N)],
        "digits": [str(i % 100) for i in range(N)],
        "name": [f"n{i}" for i in range(N)],
        "day": [dt.date(2020, 1, 1 + i % 9) for i in range(N)],
        "void": [None] * N,
        "short": pa.array(range(N), pa.float32()),
    }
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, path := tmp_path / "table.parquet", row_group_size=90)
    expected = outcome(path)
    assert not isinstance(expected[0], str)
    in_blocks()
    assert outcome(path) == expected


@pytest.fixture
def plain(save):
    rng = random.Random(0)
    rows = ((rng.random(), i % 99, rng.randrange(10**6) * (i % 2), i % 70) for i in range(N))
    return save("y,a,b,c\n" + "".join("{},{},{},c{}\n".format(*row) for row in rows))


@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeRegressor(splitter="oblique", max_depth=4),
        sapwood.RandomForestRegressor(n_estimators=3, random_state=0),
        sapwood.GradientBoostingRegressor(n_estimators=5),
    ],
)
def test_the_model_is_the_same(model, plain, in_blocks, tmp_path):
    sapwood.save(model.fit(plain, "y"), tmp_path / "whole")
    expected = model.predict(plain)
    in_blocks()
    table = pickle.loads(pickle.dumps(read_table(plain)))
    assert [table.cells(i).dtype for i in range(3)] == [np.float64, np.int8, np.int32]
    sapwood.save(model.fit(table, "y"), tmp_path / "blocks")
    assert (tmp_path / "blocks").read_bytes() == (tmp_path / "whole").read_bytes()
    assert model.predict(plain).tolist() == expected.tolist()


def test_a_small_file_gets_only_a_bound_that_is_given(plain):
    assert read_table(plain).bound is None
    assert read_table(plain, memory="64G").bound == Bound(64 << 30)
    with pytest.raises(ValueError, match="too small"):
        read_table(plain, memory="10M")


def test_the_flag(plain, in_blocks, tmp_path, capfd):
    model = str(tmp_path / "model")
    in_blocks()
    assert main(["fit", str(plain), "--target", "y", "--memory", "64G", "-o", model]) == 0
    assert main(["evaluate", model, str(plain), "--memory", "64G"]) == 0
    assert main(["fit", str(plain), "--target", "y", "--memory", "lots"]) == 2
    assert "--memory" in capfd.readouterr().err


def test_levels_that_do_not_fit(plain, in_blocks, monkeypatch):
    in_blocks()
    monkeypatch.setattr(long_text, "_LEVEL_BYTES", 10**9)
    assert "'c' has 70 different values" in (error := outcome(plain, memory="64GB")[0])
    assert "the bound is 64,000 MB" in error


def test_many_columns_share_few_files(save, in_blocks, monkeypatch):
    rows = (",".join(str(i * j % 300 / 2) for j in range(1, 61)) for i in range(40))
    path = save("\n".join(["y," + ",".join(f"x{j}" for j in range(59)), *rows]))
    expected, before = outcome(path), len(os.listdir("/proc/self/fd"))
    in_blocks()
    table = read_table(path)
    assert len(os.listdir("/proc/self/fd")) <= before
    assert table.bound
    assert outcome(path) == expected


def test_a_full_disk(plain, in_blocks):
    import resource

    expected, limits = outcome(plain), resource.getrlimit(resource.RLIMIT_FSIZE)
    in_blocks()
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write scratch files in .*too large.*TMPDIR"):
            read_table(plain, memory="64G")
        found = outcome(plain)  # with room in memory, and no bound given
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert found == expected


@pytest.mark.parametrize("change", ["9,9,9,c9\n", "ragged\n9,9,9,c9\n"])
@pytest.mark.parametrize("when", ["whole", "within a pass", "between passes", "another part"])
def test_a_file_that_changes(when, change, plain, save, in_blocks, monkeypatch):
    plain.write_text(plain.read_text() + "1,$2,3,c\n")  # which takes a second pass
    owner, name = {
        "whole": (delimited.DelimitedFile, "_find_end"),
        "between passes": (blocks.BlockFile, "read_as_text"),
    }.get(when, (gathering.Gatherer, "add"))
    usual = getattr(owner, name)

    def changing(self, *arguments):
        if name != "read_as_text" or arguments[0]:
            with open(plain, "a") as file:
                file.write(change)
        return usual(self, *arguments)

    monkeypatch.setattr(owner, name, changing)
    if when != "whole":
        in_blocks()
    with pytest.raises(ValueError, match=f"{plain.name} changed while it was being read"):
        read_table([save("y,a,b,c\n1,2,3,c\n"), plain] if when == "another part" else plain)


def test_progress(plain, in_blocks, capfd):
    in_blocks()
    read_table(plain)
    assert not capfd.readouterr().err
    sapwood.DecisionTreeRegressor(verbose=True).fit(plain, "y")
    assert "Reading" in capfd.readouterr().err
