"""Tables split into training and held-out rows, cached on disk and served in each input form."""

import getpass
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from . import shapes, workloads
from .shapes import Rows

TARGET = "y"
FILE_FORMS = ("csv", "parquet")
MOST_HELD_OUT = 250_000


@cache
def root() -> Path:
    """The cache. Its name changes with the code that makes the tables; it may be deleted."""
    digest = hashlib.sha256()
    for source in (workloads.__file__, shapes.__file__, __file__):
        digest.update(Path(source).read_bytes())
    name = f"sapwood-benchmarks-{getpass.getuser()}-{digest.hexdigest()[:8]}"
    path = Path(tempfile.gettempdir(), name)
    path.mkdir(mode=0o700, exist_ok=True)
    if path.stat().st_uid != os.getuid():  # it holds pickles
        raise PermissionError(f"{path} belongs to another user")
    return path


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Give a name to write under, so that an interrupted run leaves no partial `path`."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    yield draft
    draft.replace(path)


def split(table: str, n: int) -> tuple[Rows, Rows]:
    """Up to `n` training rows and a quarter as many held out, each in the table's own order."""
    rows = shapes.TABLES[table](n + min(n // 4, MOST_HELD_OUT))
    held = min(n // 4, MOST_HELD_OUT, len(rows.y) // 5)
    order = np.random.default_rng(0).permutation(len(rows.y))
    train, test = rows.take(np.sort(order[held : held + n])), rows.take(np.sort(order[:held]))
    if not rows.has_classes:
        return train, test
    # A small sample may miss a class, and some peers need labels with none skipped.
    seen = np.unique(train.y)
    test = test.take(np.isin(test.y, seen))
    train, test = (part._replace(y=np.searchsorted(seen, part.y)) for part in (train, test))
    return train, test


def folder(table: str, n: int) -> Path:
    """The folder with the arrays of a table, made on first use."""
    path = root() / f"{table}-{n}"
    if not path.exists():
        parts = dict(zip(("train", "test"), split(table, n), strict=True))
        with staged(path) as draft:
            draft.mkdir()
            (draft / "text.json").write_text(json.dumps(parts["train"].text))
            for part, rows in parts.items():
                for field in ("X", "y", "weight"):
                    if (array := getattr(rows, field)) is not None:
                        np.save(draft / f"{part}-{field}.npy", np.ascontiguousarray(array))
    return path


def load(table: str, n: int, part: str, *, mapped: bool = False) -> Rows:
    """The "train" or "test" rows. `mapped` leaves them on disk until they are touched."""
    path = folder(table, n)
    files = (path / f"{part}-{field}.npy" for field in ("X", "y", "weight"))
    X, y, weight = (np.load(f, "r" if mapped else None) if f.exists() else None for f in files)
    return Rows(X, y, weight, tuple(json.loads((path / "text.json").read_text())))


def columns(rows: Rows) -> dict[str, Any]:
    """Named Arrow columns, with words in place of level codes."""
    import pyarrow as pa

    named = {}
    for j, values in enumerate(rows.X.T):
        column = pa.array(np.ascontiguousarray(values), from_pandas=True)
        if j in rows.text:
            words = pa.array([f"level{k}" for k in range(int(np.nanmax(values, initial=0)) + 1)])
            column = words.take(column.cast(pa.int64()))
        named[f"x{j}"] = column
    return named


def file(table: str, n: int, form: str) -> Path:
    """The training rows and their target as a CSV or Parquet file, made on first use."""
    path = folder(table, n) / f"train.{form}"
    if not path.exists():
        from pyarrow import csv, parquet
        from pyarrow import table as arrow_table

        rows = load(table, n, "train")
        bare = csv.WriteOptions(quoting_header="none")  # LightGBM refuses quotes in a name
        write = partial(csv.write_csv, write_options=bare) if form == "csv" else parquet.write_table
        with staged(path) as draft:
            write(arrow_table({**columns(rows), TARGET: rows.y}), draft)
    return path


def features(rows: Rows, form: str) -> Any:
    """`rows.X` in memory: an array, a Polars table, or for every other form a pandas one."""
    if form == "array":
        return rows.X
    import pyarrow as pa

    table = pa.table(columns(rows))
    if form == "polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pandas()
