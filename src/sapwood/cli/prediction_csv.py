"""Predictions as CSV. Arrays are made from buffers, since `pyarrow.array` imports pandas."""

import re
from typing import Any

import numpy as np

from ..data.types.numerals import parse_number
from ..description import Description

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]|^$')


def inert(label: str) -> str:
    """The label, behind an apostrophe if a spreadsheet would run it as a formula."""
    if not _FORMULA.match(label) or label in ("+", "-"):
        return label
    is_number = label[0] in "+-" and any(parse_number(label, mark) is not None for mark in ".,")
    return label if is_number else "'" + label


def _numbers(values: np.ndarray) -> Any:
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _texts(texts: list[str]) -> Any:
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


class PredictionCsv:
    """`prediction` and, with classes, `p_<class>` for each. Quoted only if a label needs it."""

    def __init__(self, model: Description) -> None:
        self._decide, classes = model.decide, model.classes
        labels = [] if classes is None else classes.astype(str).tolist()
        self.names = [inert(name) for name in ("prediction", *(f"p_{one}" for one in labels))]
        self._labels = _texts([inert(label) for label in labels])
        self._quoting = "needed" if any(map(_NEEDS_QUOTES.search, labels)) else "none"

    def header(self) -> bytes:
        return self._lines([_texts([name]) for name in self.names])

    def rows(self, outputs: np.ndarray) -> bytes:
        import pyarrow as pa

        columns = [_numbers(column) for column in outputs.T]
        if len(self._labels):
            codes = _numbers(self._decide(outputs))
            columns.insert(0, pa.DictionaryArray.from_arrays(codes, self._labels))
        return self._lines(columns)

    def _lines(self, columns: list[Any]) -> bytes:
        import pyarrow as pa
        import pyarrow.csv

        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=self._quoting)
        pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(columns, self.names), sink, options)
        return sink.getvalue().to_pybytes()
