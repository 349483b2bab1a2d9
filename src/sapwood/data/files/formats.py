"""Reading a data file of either format."""

import lzma
import os
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa

from ...messages import message, parameter
from ...parallel.scratch import ScratchError
from ...writing import descriptor
from ..cells import Cells, Column, is_missing
from ..names import require
from ..options import ReadOptions
from ..table import Table
from ..types.levels import as_coded
from .delimited import DelimitedFile
from .parquet import ParquetFile
from .rows import UntidyError

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_DAMAGE = (
    OSError,
    EOFError,
    UntidyError,
    pa.ArrowException,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def naming_damage(path: str) -> Iterator[None]:
    """Within this, a damaged file is a one-line ValueError."""
    try:
        yield
    except (PermissionError, MemoryError, ScratchError):
        raise
    except _DAMAGE as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged or cut short; save it again ({reason})") from None


class ChangedError(ValueError):
    """A file is no longer the one that was opened."""


class Stamp:
    """A file's size and time of change when it was first seen. A pipe is read only once."""

    def __init__(self, path: str) -> None:
        self._path, self._first = path, self._look(path)
        self.size = self._first[0] if self._first else 0

    @staticmethod
    def _look(path: str) -> tuple[int, ...]:
        with suppress(OSError):
            if stat.S_ISREG((found := os.stat(path)).st_mode):
                return found.st_size, found.st_mtime_ns, found.st_ino
        return ()

    def check(self) -> None:
        if self._look(self._path) != self._first:
            remedy = "Wait until it is complete, or read a copy."
            raise ChangedError(f"{self._path} changed while it was being read. {remedy}") from None

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A change is an error, and the cause of any other error from within."""
        self.check()
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()


def identify(path: str | os.PathLike[str]) -> tuple[str, bool]:
    """The path in full, and whether the file is Parquet."""
    path = os.path.expanduser(os.fsdecode(path))
    if not os.path.exists(path) and descriptor(path) is None:
        raise FileNotFoundError(f"No such file: {path}. Check the path.")
    if path.lower().endswith(_SPREADSHEETS):
        raise ValueError(f"{path} is a spreadsheet; save the sheet as CSV.")
    # A pipe is not looked into, which would use up its start.
    with naming_damage(path), open(path if os.path.isfile(path) else os.devnull, "rb") as start:
        return path, start.read(5) == b"PAR1\x15" or path.lower().endswith((".parquet", ".pq"))


def choose_columns(
    path: str,
    names: list[str],
    asked: Sequence[str] | None,
    as_text: Sequence[str],
    drop: Sequence[str],
) -> tuple[list[int], set[int]]:
    """The positions of the columns to read, which are all if none are `asked`, and of the text."""
    dropped = set(require(drop, names, parameter("drop")))
    indices = [index for index in range(len(names)) if index not in dropped]
    if asked:
        indices = sorted(set(require(asked, names, "needed by the model")))
    text = set(require(as_text, names, parameter("categorical")))
    if not indices:
        raise ValueError(message("No column of {} is left to read; check {drop}.", path))
    return indices, text


def unnamed(names: list[str], indices: Iterable[int]) -> list[int]:
    """A separator at the end of each line makes such a column. It counts only if it has values."""
    return [index for index in indices if names[index] in ("", f"column {index + 1}")]


def is_void(cells: Cells) -> bool:
    return not as_coded(Column("", cells)).values


def no_rows(path: str) -> ValueError:
    return ValueError(message("{} has a header but no rows; check the file and {skip_rows}.", path))


def load(
    path: str | os.PathLike[str],
    options: ReadOptions,
    asked: Sequence[str],
    as_text: Sequence[str] = (),
    drop: Sequence[str] = (),
    only_asked: bool = False,
    usual_sep: str | None = None,
) -> Table:
    """The table in one file, which is read whole."""
    path, parquet = identify(path)
    with Stamp(path).unchanged(), naming_damage(path):
        file = (ParquetFile if parquet else DelimitedFile)(path, options, asked, usual_sep)
        only = asked if only_asked else None
        indices, text = choose_columns(path, file.names, only, as_text, drop)
        cells = file.read(indices, text)
    if not (n_rows := len(is_missing(cells[indices[0]]))):
        raise no_rows(path)
    void = {i for i in unnamed(file.names, indices) if not only_asked and is_void(cells[i])}
    kept = {file.names[index]: cells[index] for index in indices if index not in void}
    categorical = frozenset(file.names[index] for index in text)
    return Table([*kept], n_rows, [*kept.values()].__getitem__, file.origin, True, categorical)
