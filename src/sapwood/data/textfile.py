"""A delimited file as bytes, lines and records."""

import importlib.util
import io
import lzma
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .limits import check_expansion
from .options import ReadOptions

# The limit on a cell's length belongs to the module, so ours is an instance of its own.
_spec: Any = importlib.util.find_spec("_csv")
csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_CHUNK_BYTES = 1 << 18
_HEAD_LINES = 200


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    lines: list[str]  # as written

    def has_stray_quote(self, sep: str, width: int) -> bool:
        """Whether a quote is never closed, or only by another stray one, whole rows later."""
        try:
            next(csv.reader(self.lines, delimiter=sep, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
        lines = [line.strip("\r\n").split(sep) for line in self.lines if line.strip()]
        rows = sum(len(cells) == width > 1 for cells in lines)
        return rows > 0.8 * len(lines) and ('"' in lines[0] or rows * (width - 1) >= 10)


class TextFile:
    """A file that can be read more than once, decompressed according to its name."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.held: bytearray | None = None  # the text of a pipe or of a compressed file
        self.regular = os.path.isfile(path)  # and so can be opened again
        self._suffix = os.path.splitext(path)[1].lower()

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {problem}")

    def open(self) -> Any:
        if self.held is None:
            if self.regular and self._suffix not in (*_CODECS, ".xz", ".zip"):
                return pa.OSFile(self.path)
            text = bytearray()
            with open(self.path, "rb") as file, self._decompressed(file) as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    text += chunk
                    if self.regular:
                        check_expansion(self.path, len(text), os.path.getsize(self.path))
            self.held = text
        return pa.BufferReader(self.held)

    def _decompressed(self, file: Any) -> Any:
        if self._suffix == ".zip":
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
            if len(names) != 1:
                raise ValueError(f"{self.path} holds {len(names)} files; unzip one.")
            return archive.open(names[0])
        if self._suffix == ".xz":
            return lzma.open(file)
        return pa.input_stream(file, _CODECS.get(self._suffix))

    def scan(self) -> tuple[int, set[str], str]:
        """The number of lines, whether quotes and NULs occur, and the last line with a value."""
        breaks, marks, before, last = 0, set(), b"", b""
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                breaks += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                marks |= {mark for mark in '"\0' if ord(mark) in chunk}
                before, last = last, chunk
        tail = (before + last).decode(self.options.codec, "replace")
        end = len(tail.rstrip("\r\n"))
        start = max(tail.rfind(mark, 0, end) for mark in "\r\n") + 1
        return breaks + 1 - tail.count("\n", end), marks, tail[start:end]

    def head(self) -> list[str]:
        """The first lines; fewer if they are long."""
        lines, size = self.lines(), 0
        head = list(islice(lines, self.options.skip_rows or 0))
        for count, line in enumerate(islice(lines, _HEAD_LINES)):
            if count > 4 and count * size > 1 << 23:
                break
            head.append(line)
            size += len(line)
        return head

    def lines(self) -> Iterator[str]:
        codec = "utf-8-sig" if self.options.codec == "utf-8" else self.options.codec
        number = 1
        with io.TextIOWrapper(self.open(), codec, "surrogateescape", newline="") as text:
            try:
                for line in text:
                    if b"\0" in line.encode():  # which fails on the bytes that were escaped
                        raise UnicodeError
                    yield line
                    number += 1
            except UnicodeError:
                raise self.error(
                    number,
                    f"this is not {self.options.codec.upper()} text, or has the NULs of a damaged "
                    "file. Save it again as CSV in UTF-8, or name its encoding, such as "
                    "encoding='cp1252' or encoding='utf-16'.",
                ) from None


def records(lines: Iterable[str], sep: str, skip: int = 0) -> Iterator[Record]:
    """The rows after the first `skip` lines. An open quote always runs over several lines."""
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        for line in chain(islice(lines, skip, None), "\n"):
            pending.append(line)
            yield line

    for cells in csv.reader(remembered(), delimiter=sep, skipinitialspace=True):
        yield Record(skip + 1, cells, pending)
        skip += len(pending)
        pending = []
