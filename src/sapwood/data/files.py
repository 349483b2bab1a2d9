"""Opening a data file of either format."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from .arrow import arrow_cells, arrow_columns, interval_cells
from .cells import Cells, Origin
from .delimited import DelimitedFile
from .options import ReadOptions

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class ParquetFile:
    def __init__(self, path: str, options: ReadOptions, asked: Sequence[str]) -> None:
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


@contextmanager
def open_file(
    path: str, options: ReadOptions, asked: Sequence[str], usual_sep: str | None = None
) -> Iterator[DelimitedFile | ParquetFile]:
    """The file's reader. Within the block, a damaged file is a one-line ValueError."""
    if not os.path.exists(path):
        raise FileNotFoundError(f"No such file: {path}. Check the path.")
    if os.path.isdir(path):
        raise ValueError(f"{path} is a folder; name a CSV or Parquet file in it.")
    if path.lower().endswith(_SPREADSHEETS):
        raise ValueError(f"{path} is a spreadsheet; save the sheet as CSV.")
    damage = (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
    try:
        with open(path if os.path.isfile(path) else os.devnull, "rb") as file:  # spares a pipe
            start = file.read(5)
        if start == b"PAR1\x15" or path.lower().endswith((".parquet", ".pq")):
            yield ParquetFile(path, options, asked)
        else:
            yield DelimitedFile(path, options, asked, usual_sep)
    except (PermissionError, MemoryError):
        raise
    except damage as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged or cut short; save it again ({reason})") from None
