"""Arrow arrays made from buffers, since `pyarrow.array` imports pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def numbers(values: np.ndarray, known: np.ndarray | None = None) -> Any:
    """With nulls where a value is not `known`."""
    import pyarrow as pa

    valid = None if known is None else pa.py_buffer(np.packbits(known, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def texts(values: Sequence[str]) -> Any:
    import pyarrow as pa

    encoded = [text.encode() for text in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def coded(codes: np.ndarray, values: Any) -> Any:
    """The Arrow `values` at the `codes`, as a dictionary array; null for a negative code."""
    import pyarrow as pa

    return pa.DictionaryArray.from_arrays(numbers(codes.astype(np.int32), codes >= 0), values)
