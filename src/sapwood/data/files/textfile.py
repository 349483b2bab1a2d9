"""A delimited file as bytes, lines and records."""

import codecs
import importlib.util
import io
import lzma
import math
import os
import re
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...messages import message, setting
from ...parallel.scratch import scratch_file, write_at
from ...writing import descriptor, open_input
from ..limits import check_expansion
from ..options import ReadOptions

# The limit on a cell's length belongs to the module, so ours is an instance of its own.
_spec: Any = importlib.util.find_spec("_csv")
csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}
_CHUNK_BYTES = 1 << 18
_HEAD_LINES = 200
_HELD_BYTES = 1 << 24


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


class _Cursor(io.RawIOBase):
    """A position of its own in a file that others read too. Closing it leaves the file open."""

    def __init__(self, file: Any) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        self._position += (count := self._file.readinto(buffer))
        return count


def is_compressed(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in (*_CODECS, ".zip")


class TextFile:
    """A file that can be read more than once, decompressed according to its name.

    The text of a pipe or of a compressed file is held in memory. With `spill`, a long one goes to
    a scratch file, which has no name and so ends with the process.
    """

    def __init__(self, path: str, options: ReadOptions, spill: bool = False) -> None:
        self.path, self.options = path, options
        self.held: bytearray | None = None
        self._spill = spill
        self._scratch: Any = None
        self._number = number = descriptor(path)
        # Only a regular file that is wanted from its start can be opened again by name.
        self.regular = os.path.isfile(path) and (number is None or not os.lseek(number, 0, 1))
        self._suffix = os.path.splitext(path)[1].lower()

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(message("{}, line {}: {}", self.path, line, problem))

    def open(self) -> Any:
        if self.held is None and self._scratch is None:
            if self.regular and not is_compressed(self.path):
                return pa.OSFile(self.path)
            self._copy()
        if self._scratch is None:
            return pa.BufferReader(self.held)
        return pa.PythonFile(_Cursor(self._scratch), "r")

    def _copy(self) -> None:
        text, size = bytearray(), 0
        source = self.path if self.regular or self._number is None else self._number
        with open_input(source) as f, self._unpacked(f) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                text += chunk
                size += len(chunk)
                if self.regular:
                    check_expansion(self.path, size, os.path.getsize(self.path))
                if self._spill and size > _HELD_BYTES:
                    self._move_to_scratch(text)
        self.held = text

    def _move_to_scratch(self, text: bytearray) -> None:
        if self._scratch is None:
            self._scratch = scratch_file()
            weakref.finalize(self, self._scratch.close)
        write_at(self._scratch, bytes(text), self._scratch.tell())
        text.clear()

    def _unpacked(self, file: Any) -> Any:
        if self._suffix == ".zip":
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
            if len(names) != 1:
                raise ValueError(f"{self.path} holds {len(names)} files; unzip one.")
            return archive.open(names[0])
        codec = _CODECS.get(self._suffix)
        return lzma.open(file) if codec == "xz" else pa.input_stream(file, codec) if codec else file

    def scan(self, head: list[str]) -> tuple[int, set[str], list[bytes]]:
        """The number of lines, whether quotes and NULs occur, and lines to past the last value."""
        breaks, marks, tail, newline = 0, set(), [b""], 13 if head[0][-1] == "\r" else 10
        with self.open() as stream:
            while chunk := stream.read(max(_CHUNK_BYTES, 3 * max(map(len, head)))):
                breaks += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == newline))
                marks |= {mark for mark in '"\0' if ord(mark) in chunk}
                tail = [*tail[-1 if chunk.rstrip(b",;|\t\r\n ") else 0 :], chunk]
        return breaks + (tail[-1][-1] != newline), marks, b"".join(tail).splitlines(True)

    def probes(self, head: list[str]) -> list[str]:
        """Lines from even steps through the rest of the file, so that its order matters little."""
        start, window = sum(map(len, head)) & -2, 4 * max(map(len, head))
        with self.open() as stream:
            step = max(window, stream.size() * max(window, 1 << 13) >> 21) & -2  # 256 at most
            found = [stream.read_at(window, at) for at in range(start, stream.size(), step)]
        texts = (each.decode(self.options.codec, "replace") for each in found)
        return [f"{s}\n" for t in texts for s in t.splitlines()[1:-1][:1] if s.count('"') % 2 == 0]

    def head(self) -> list[str]:
        """The first lines; fewer if they are long."""
        lines, size = self.lines(), 0
        head = list(islice(lines, self.options.skip_rows or 0))
        for count, line in enumerate(islice(lines, _HEAD_LINES), 1):
            head.append(line)
            if count * (size := size + len(line)) > 1 << 23 and count > 4:
                break
        return head

    def pieces(self, above: list[str], size: int) -> Iterator[bytes]:
        """What follows the lines `above`, in UTF-8, as about `size` bytes of whole lines each."""
        rest = b""
        for piece in self._utf_8(above, size):
            end = piece.rfind(b"\n") + 1
            if end := piece.rfind(b"\r", end, -1) + 1 or end:  # a last one may be half a break
                yield rest + memoryview(piece)[:end]
                rest = b""
            rest += piece[end:]
        if rest:
            yield rest

    def _utf_8(self, above: list[str], size: int) -> Iterator[bytes]:
        with self.open() as stream:
            if self.options.codec == "utf-8":
                stream.seek(3 * (stream.read(3) == codecs.BOM_UTF8) + len("".join(above).encode()))
                yield from iter(lambda: stream.read(size), b"")
                return
            try:
                text = io.TextIOWrapper(stream, self.options.codec, newline="")
                text.read(sum(map(len, above)))
                yield from iter(lambda: text.read(size).encode(), b"")
            except UnicodeError:
                all(self.lines())  # which names the line
                raise

    def lines(self) -> Iterator[str]:
        codec = "utf-8-sig" if self.options.codec == "utf-8" else self.options.codec
        yield from self.decoded(self.open(), codec)

    def decoded(self, stream: Any, codec: str = "utf-8", skip: int = 0) -> Iterator[str]:
        """The lines in a stream of this file's bytes, which has `skip` lines above it."""
        number = skip + 1
        with io.TextIOWrapper(stream, codec, "surrogateescape", newline="") as text:
            try:
                for line in text:
                    if "\0" in line or not (line.isascii() or line.encode()):  # fails if escaped
                        raise UnicodeError
                    yield line
                    number += 1
            except UnicodeError:
                problem = message(
                    "this is not {} text, or has the NULs of a damaged file. Save it again as CSV "
                    "in UTF-8, or name its encoding, such as {} or {}.",
                    self.options.codec.upper(),
                    *(setting("encoding", name) for name in ("cp1252", "utf-16")),
                )
                raise self.error(number, problem) from None


def records(
    lines: Iterable[str], sep: str, skip: int = 0, longest: float = math.inf
) -> Iterator[Record]:
    """The rows of lines that have `skip` above them.

    An open quote runs over several, but the text ends where it passes `longest` characters.
    """
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        size = 0
        for line in chain(lines, "\n"):
            if (size := size + len(line) if pending else 0) > longest:
                return
            pending.append(line)
            yield line

    for cells in csv.reader(remembered(), delimiter=sep, skipinitialspace=True):
        yield Record(skip + 1, cells, pending)
        skip += len(pending)
        pending = []
