"""Vectors that grow at their end, in scratch files or in memory."""

import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ...parallel.scratch import mapped, scratch_file, write_at

_MOST_FILES = 64  # that are open at once; more vectors share them
_COPIED_BYTES = 1 << 22
_ALIGNMENT = 64


class _File:
    def __init__(self) -> None:
        self.file: IO[bytes] = scratch_file()
        self.end = 0  # of the room that has been given out
        self.bytes: np.ndarray | None = None


class Store:
    """Makes vectors. None may grow once any has been asked for its `array`."""

    def __init__(self, on_disk: bool) -> None:
        self.on_disk = on_disk
        self.expected_rows = 0  # the room to leave; on disk, what is never written takes none
        self._files: list[_File] = []
        self._count = 0

    def vector(self) -> "Vector":
        if not self.on_disk:
            return Vector()
        if len(self._files) < _MOST_FILES:
            self._files.append(_File())
        self._count += 1
        return _VectorOnDisk(self, self._files[(self._count - 1) % _MOST_FILES])

    def close(self) -> None:
        """The arrays stay valid."""
        for one in self._files:
            one.file.close()


class Vector:
    """Its dtype is the narrowest that holds those of all its parts."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []

    def append(self, values: np.ndarray) -> None:
        self._parts.append(values)

    def parts(self) -> Iterator[np.ndarray]:
        """What it holds so far."""
        return iter(self._parts)

    def array(self) -> np.ndarray:
        self._parts = [np.concatenate(self._parts)]
        return self._parts[0]


class _VectorOnDisk(Vector):
    """A stretch of a file. It moves to the file's end to grow past its room, or to widen."""

    def __init__(self, store: Store, file: _File) -> None:
        self._store, self._file = store, file
        self._dtype: Any = None
        self._start = self._size = self._room = 0  # in bytes

    def append(self, values: np.ndarray) -> None:
        dtype = values.dtype if self._dtype is None else np.result_type(self._dtype, values.dtype)
        same = self._dtype is not None and dtype == self._dtype
        if not same or self._size + len(values) * dtype.itemsize > self._room:
            count = len(values) + (self._size and self._size // self._dtype.itemsize)
            room = max(2 * count, self._store.expected_rows) * dtype.itemsize
            room += -room % _ALIGNMENT
            if not (same and self._start + self._room == self._file.end):
                earlier = self.parts()
                self._start, self._size, self._dtype = self._file.end, 0, dtype
                for part in earlier:
                    self._write(part)
            self._room, self._file.end = room, self._start + room
        self._write(values)

    def _write(self, values: np.ndarray) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        write_at(self._file.file, values.view(np.uint8).data, self._start + self._size)
        self._size += values.nbytes

    def parts(self) -> Iterator[np.ndarray]:
        number, dtype, end = self._file.file.fileno(), self._dtype, self._start + self._size
        starts = range(self._start, end, _COPIED_BYTES)
        texts = (os.pread(number, min(_COPIED_BYTES, end - at), at) for at in starts)
        return (np.frombuffer(text, dtype) for text in texts)

    def array(self) -> np.ndarray:
        if self._file.bytes is None:
            self._file.bytes = mapped(self._file.file)
        return self._file.bytes[self._start : self._start + self._size].view(self._dtype)
