"""Opening any accepted input: a path, a frame, an array or records."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..docstrings import READING, compose
from ..parallel.scratch import Bound
from .cells import IN_MEMORY, Origin
from .containers.arrays import array_cells, as_matrix
from .containers.frames import as_frame
from .files.paths import Paths, names_files
from .names import numbered
from .options import TEXT_OPTIONS, ReadOptions, as_tuple
from .records import as_records, records_table
from .table import Table


@compose(READING)
def read_table(
    path: Paths,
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
    memory: str | int | None = None,
    verbose: bool = False,
) -> Table:
    """Read CSV, TSV or Parquet files, to give them options or to fit many models on one read.

    Parameters
    ----------
    {path, sep, encoding, decimal, thousands, header, skip_rows, na_values, date_format}
    {categorical, drop, target}
    memory : str, int or None, default=None
        A bound on the process's memory, such as "2G" or "500M", or in bytes, for reading and for
        every fit on this table. What does not fit goes to scratch files. None is what the machine
        or container has free. It needs Linux.
    verbose : bool, default=False
        Show the progress of reading a large file or several files, with the time left.

    Returns
    -------
    Table
        The columns, which every estimator takes as `X`.

    Raises
    ------
    ValueError
        If the file is damaged or can be read in two ways. The message names a remedy.

    Examples
    --------
    >>> import sapwood
    >>> table = sapwood.read_table("examples/penguins.csv", categorical="year", drop="island")
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(table, "species")
    >>> tree.n_features_in_
    6
    """
    arguments = locals()
    options = ReadOptions().updated(**{name: arguments[name] for name in TEXT_OPTIONS})
    categorical, drop = ([str(name) for name in as_tuple(each)] for each in (categorical, drop))
    asked, bound = [*as_tuple(target), *categorical, *drop], Bound.of(memory)
    from .files.reading import read  # which imports Arrow

    return read(path, options, asked, categorical, drop, bound=bound, verbose=verbose)


def as_source(data: Any, asked: Sequence[str] = (), verbose: object = False) -> Table | np.ndarray:
    """Any accepted input as a table, except that a matrix of numbers stays what it is."""
    if isinstance(data, Table):
        return data
    if names_files(data):
        return read_table(data, target=asked, verbose=bool(verbose))
    if (records := as_records(data)) is not None:
        return records_table(records)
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
