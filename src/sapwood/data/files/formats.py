"""Reading a data file of either format."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Collection, Sequence

import pyarrow as pa

from ...messages import message, parameter
from ...writing import descriptor
from ..cells import Cells, Column, Origin, is_missing
from ..containers.arrow import arrow_cells, arrow_columns, interval_cells
from ..names import require
from ..options import ReadOptions
from ..table import Table
from ..types.levels import as_coded
from .delimited import DelimitedFile

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_NO_ROWS = "{} has a header but no rows; check the file and {skip_rows}."


class ParquetFile:
    def __init__(self, path: str, options: ReadOptions, asked: Sequence[str], _: object) -> None:
        import pyarrow.parquet as pq

        # In nanoseconds, INT96 times after the year 2262 would wrap around.
        self._file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
        self._columns = arrow_columns(self._file.schema_arrow, asked)
        self._intervals = {c.path for c in self._file.schema if c.converted_type == "INTERVAL"}
        self.names, self.origin = [name for _, name, _ in self._columns], Origin(options)

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`, with only one at a time held twice."""
        with self._file:
            return {index: self._cells(*self._columns[index][1:]) for index in indices}

    def _cells(self, name: str, pandas: object) -> Cells:
        array = self._file.read([name]).column(0)
        if name in self._intervals and len(array):
            return interval_cells(array, "u4,u4,u4", 1000)
        return arrow_cells(array, name, pandas)


def load(
    path: str | os.PathLike[str],
    options: ReadOptions,
    asked: Sequence[str],
    as_text: Sequence[str] = (),
    drop: Sequence[str] = (),
    only_asked: bool = False,
    usual_sep: str | None = None,
) -> Table:
    """The table in a file. A damaged file is a one-line ValueError."""
    path = os.path.expanduser(os.fsdecode(path))
    if not os.path.exists(path) and descriptor(path) is None:
        raise FileNotFoundError(f"No such file: {path}. Check the path.")
    if os.path.isdir(path):
        raise ValueError(f"{path} is a folder; name a CSV or Parquet file in it.")
    if path.lower().endswith(_SPREADSHEETS):
        raise ValueError(f"{path} is a spreadsheet; save the sheet as CSV.")
    damage = (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
    try:
        with open(path if os.path.isfile(path) else os.devnull, "rb") as start:  # spares a pipe
            parquet = start.read(5) == b"PAR1\x15" or path.lower().endswith((".parquet", ".pq"))
        file = (ParquetFile if parquet else DelimitedFile)(path, options, asked, usual_sep)
        dropped = set(require(drop, file.names, parameter("drop")))
        indices = [index for index in range(len(file.names)) if index not in dropped]
        if only_asked:
            indices = sorted(set(require(asked, file.names, "needed by the model")))
        text = set(require(as_text, file.names, parameter("categorical")))
        if not indices:
            raise ValueError(message("No column of {} is left to read; check {drop}.", path))
        cells = file.read(indices, text)
    except (PermissionError, MemoryError):
        raise
    except damage as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged or cut short; save it again ({reason})") from None
    if not (n_rows := len(is_missing(cells[indices[0]]))):
        raise ValueError(message(_NO_ROWS, path))
    # A separator at the end of each line makes a column with neither name nor values.
    unnamed = [i for i in indices if file.names[i] in ("", f"column {i + 1}") and not only_asked]
    void = {i for i in unnamed if not as_coded(Column("", cells[i])).values}
    kept = {file.names[index]: cells[index] for index in indices if index not in void}
    categorical = frozenset(file.names[index] for index in text)
    return Table([*kept], n_rows, [*kept.values()].__getitem__, file.origin, True, categorical)
