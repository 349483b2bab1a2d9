"""A delimited file line by line: for its first rows, and for finding faults."""

import csv
import io
import os
import re
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from .options import ReadOptions

_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_NOT_A_FILE = re.compile("/$|^__MACOSX/")  # in a zip archive
_LONGEST_CELL = 2**31 - 1

Record = tuple[int, list[str]]  # the line on which a row starts, from 1, and its cells


class TextFile:
    """A file that can be read more than once, decompressed according to its name."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self._piped: bytes | None = None
        if not os.path.isfile(path):
            with open(path, "rb") as pipe:
                self._piped = pipe.read()

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {problem}")

    def open(self) -> Any:
        import pyarrow as pa

        if self._piped is not None:
            return pa.BufferReader(self._piped)
        if self.path.lower().endswith(".xz"):
            import lzma

            return lzma.open(self.path)
        if self.path.lower().endswith(".zip"):
            import zipfile

            with zipfile.ZipFile(self.path) as archive:
                names = [n for n in archive.namelist() if not _NOT_A_FILE.search(n)]
                if len(names) != 1:
                    raise ValueError(f"{self.path} holds {len(names)} files; unzip one.")
                return archive.open(names[0])
        return pa.input_stream(self.path)

    def lines(self) -> Generator[str, None, None]:
        codec = "utf-8-sig" if self.options.codec == "utf-8" else self.options.codec
        number = 0
        with io.TextIOWrapper(self.open(), codec, "surrogateescape", newline="") as text:
            try:
                for number, line in enumerate(text, 1):
                    if found := _NOT_TEXT.search(line):
                        raise self._not_text(number, nul=found[0] == "\0")
                    yield line
            except UnicodeError:
                raise self._not_text(number + 1) from None

    def _not_text(self, line: int, nul: bool = False) -> ValueError:
        sign = " (it has a NUL)" if nul else ""
        return self.error(
            line,
            f"this is not {self.options.codec.upper()} text{sign}. Save it as CSV in UTF-8, or "
            "name its encoding, such as encoding='cp1252' or encoding='utf-16'.",
        )

    def records(self, sep: str, skip: int) -> Iterator[Record]:
        """Every row after the first `skip` lines, refusing a quote that is never closed."""
        pending: list[str] = []

        def remembered() -> Iterator[str]:
            for line in self.lines():
                pending.append(line)
                yield line

        for number, cells in split(remembered(), sep, skip, keep_blank=True):
            lines = pending[skip:] if number == skip + 1 else pending
            if any("\n" in cell or "\r" in cell for cell in cells):
                try:
                    next(csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True))
                except csv.Error:
                    problem = 'a quote (") opens and is not closed. Close it or remove it.'
                    raise self.error(number, problem) from None
            pending.clear()
            yield number, cells


def split(
    lines: Iterable[str], sep: str, skip: int = 0, keep_blank: bool = False
) -> Iterator[Record]:
    """Rows of trimmed cells, from the line after the first `skip`."""
    lines = iter(lines)
    for _ in range(skip):
        next(lines, None)
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    number = skip + 1
    for row in reader:
        cells = [cell.strip(" \t\xa0") for cell in row]
        if keep_blank or any(cells):
            yield number, cells
        number = skip + reader.line_num + 1
