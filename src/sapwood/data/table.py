"""One face for every kind of input: named columns of cells."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .cells import IN_MEMORY, Cells, Column, Origin, take
from .containers.arrays import array_cells, as_matrix
from .containers.frames import as_frame
from .names import numbered, require
from .notices import counted, listing
from .options import TEXT_OPTIONS, ReadOptions, as_tuple


@dataclass(eq=False, repr=False)
class Table:
    """Columns read once, for many fits and predictions. Made by `read_table`.

    What each column is gets decided when the table is used: by its contents in training, and
    by the model at prediction.
    """

    names: list[str]
    n_rows: int
    cells: Callable[[int], Cells]
    origin: Origin = IN_MEMORY
    named: bool = True
    categorical: frozenset[str] = frozenset()
    reused: bool = True  # if not, a fit keeps nothing in `memo` and may use up its sorted lists
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # typed columns

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} × {counted(len(self.names), 'column')}"
        return f"<Table of {size}: {listing(self.names)}>"

    def column(self, index: int) -> Column:
        return Column(self.names[index], self.cells(index), self.origin)

    def of_rows(self, rows: np.ndarray) -> "Table":
        origin = self.origin.of_rows(rows)
        return Table(self.names, len(rows), lambda i: take(self.cells(i), rows), origin, self.named)

    def without(self, index: int) -> "Table":
        """The other columns."""
        names = self.names[:index] + self.names[index + 1 :]
        return replace(self, names=names, cells=lambda other: self.cells(other + (other >= index)))

    def position(self, name: str, purpose: str) -> int:
        """Where the column is that `name` means."""
        if not self.named:
            raise ValueError(f"{purpose} names the column {name!r}, but X has no column names.")
        return require([name], self.names, purpose)[0]


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool = True,
    skip_rows: int | None = None,
    na_values: Iterable[str | float] | str | float | None = None,
    date_format: str | None = None,
    categorical: Iterable[str] | str = (),
    drop: Iterable[str] | str = (),
    target: Iterable[str] | str | None = None,
) -> Table:
    """Read a CSV, TSV or Parquet file, to give it options or to fit many models on one read.

    Parameters
    ----------
    path : the file. Text may be compressed (.gz, .bz2, .xz, .zst, .lz4, .zip).
    sep : the separator; by default a comma, semicolon, tab or bar, whichever fits.
    encoding : the text's encoding, such as "cp1252" or "utf-16".
    decimal, thousands : the marks in numbers; needed only where two readings fit, as in 1,234.
    header : False if no line names the columns, which are then "column 1", "column 2" and so on.
    skip_rows : the number of lines above the header; by default the header is looked for.
    na_values : further values that mean "missing", in any column.
    date_format : a `strptime` format; needed only where two readings fit, as in 01/02/2024.
    categorical : columns to treat as categories whatever they hold.
    drop : columns to leave out.
    target : the name of the target column, which tells the header from title lines above it.
    """
    arguments = locals()
    options = ReadOptions().updated(**{name: arguments[name] for name in TEXT_OPTIONS})
    categorical, drop = ([str(name) for name in as_tuple(each)] for each in (categorical, drop))
    from .files.formats import load  # which imports Arrow

    return load(path, options, [*as_tuple(target), *categorical, *drop], categorical, drop)


def as_source(data: Any, asked: Sequence[str] = ()) -> Table | np.ndarray:
    """Any accepted input as a table, except that a matrix of numbers stays what it is."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, target=asked)
    if not isinstance(data, np.ndarray) and (frame := as_frame(data, asked)) is not None:
        labels, n_rows, cells = frame
        named = any(isinstance(label, str) for label in labels)
        names = list(map(str, labels)) if named else positional_names(len(labels))
        names, repeats = numbered(names)
        return Table(names, n_rows, cells, Origin(repeats=repeats) if repeats else IN_MEMORY, named)
    matrix = as_matrix(data)
    if fields := matrix.dtype.names:
        return Table([*fields], len(matrix), lambda index: array_cells(matrix[fields[index]]))
    return matrix if matrix.dtype.kind in "biuf" else as_table(matrix)


def as_table(source: Table | np.ndarray) -> Table:
    if isinstance(source, Table):
        return source
    names, origin = positional_names(source.shape[1]), Origin(untyped=source.dtype.kind in "OUST")
    return Table(names, len(source), lambda i: array_cells(source[:, i]), origin, named=False)


def positional_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]
