"""The bytes of a model file: a JSON header, raw arrays and a checksum. See docs/model-format.md."""

import json
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from .._core.node_arrays import NODE, SURROGATE

FORMAT_VERSION = 2
_MAGIC = b"SAPWOOD\n"
_START = struct.Struct("<8sQQ")  # magic, format version, length of the header
_TYPES = {"node": NODE, "surrogate": SURROGATE} | {
    name: np.dtype(name).newbyteorder("<")
    for name in ("float64", "int64", "int32", "uint32", "int8", "uint8", "bool")
}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}


class Writer:
    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.size = 0

    def add(self, array: np.ndarray) -> list[Any]:
        """Queue an array, and return the entry by which the header finds it."""
        entry = [_NAMES[array.dtype], self.size, *array.shape]
        if array.size:
            self.parts += [np.ascontiguousarray(array).reshape(-1).view(np.uint8)]
            self.parts += [bytes(-array.nbytes % 8)]
            self.size += array.nbytes + -array.nbytes % 8
        return entry

    def write(self, header: dict[str, Any], file: BinaryIO) -> None:
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        checksum = 0
        for part in (_START.pack(_MAGIC, FORMAT_VERSION, len(text)), text, *self.parts):
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(checksum.to_bytes(4, "little"))


class Reader:
    """Arrays are read-only views of the file's bytes."""

    def __init__(self, file: BinaryIO) -> None:
        start = file.read(_START.size)
        if not start.startswith(_MAGIC) or len(start) < _START.size:
            raise ValueError("it is not a sapwood model file")
        _, version, length = _START.unpack(start)
        if not 1 <= version <= FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this sapwood reads up to {FORMAT_VERSION}. "
                "Upgrade sapwood"
            )
        # NumPy's own reading gets huge pages and is faster, but cannot take a pipe.
        body = (
            np.fromfile(file, np.uint8) if file.seekable() else np.frombuffer(file.read(), np.uint8)
        )
        body.flags.writeable = False
        checksum = zlib.crc32(body[:-4].data, zlib.crc32(start)).to_bytes(4, "little")
        if body[-4:].tobytes() != checksum or length % 8:
            raise ValueError("it is cut short or damaged")
        self.version = version
        self.header = json.loads(body[:length].tobytes())
        self.data = body[length:-4]

    def array(self, entry: list[Any]) -> np.ndarray:
        dtype, offset, shape = _TYPES[entry[0]], entry[1], entry[2:]
        size = dtype.itemsize
        for length in shape:
            if type(length) is not int or length < 0:
                raise ValueError("an array's shape is damaged")
            size *= length
        if type(offset) is not int or offset % 8 or not 0 <= offset <= len(self.data) - size:
            raise ValueError("an array's place is damaged")
        return np.ndarray(shape, dtype, self.data, offset)
