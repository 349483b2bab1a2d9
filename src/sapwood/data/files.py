"""Opening a data file of either format."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from .arrow import arrow_cells
from .cells import Cells, Origin
from .delimited import DelimitedFile
from .options import ReadOptions

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class ParquetFile:
    def __init__(self, path: str, options: ReadOptions) -> None:
        import pyarrow.parquet as pq

        self._path = path
        with pq.ParquetFile(path) as file:
            self.names: list[str] = file.schema_arrow.names
        self.origin = Origin(options)

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`, with only one at a time held twice."""
        import pyarrow.parquet as pq

        with pq.ParquetFile(self._path) as file:
            chosen = {index: self.names[index] for index in indices}
            return {i: arrow_cells(file.read([name]).column(0), name) for i, name in chosen.items()}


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
    import lzma
    import zipfile
    import zlib

    import pyarrow as pa

    try:
        if _is_parquet(path):
            yield ParquetFile(path, options)
        else:
            yield DelimitedFile(path, options, asked, usual_sep)
    except (PermissionError, MemoryError):
        raise
    except (
        OSError,
        EOFError,
        pa.ArrowException,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged or cut short; save it again ({reason})") from None


def _is_parquet(path: str) -> bool:
    if path.lower().endswith((".parquet", ".pq")):
        return True
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(5) == b"PAR1\x15"
