"""Cells from Arrow arrays.

Buffers are viewed directly, because `to_numpy` and `pyarrow.array` import pandas.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..cells import SECONDS_PER_DAY, Cells, Coded, Moments, code_objects
from .arrays import array_cells, moment_cells, object_cells, with_missing

_FEW_ROWS = 64  # up to here, hashing in Python beats the fixed cost of an Arrow kernel


def arrow_columns(schema: Any, asked: Sequence[str]) -> list[tuple[int, str, Any]]:
    """Each column's position, name and pandas metadata. An index counts only if `asked` for."""
    notes = schema.pandas_metadata or {}
    index = [name for name in notes.get("index_columns", ()) if name not in asked]
    kept = {note.get("field_name"): note for note in notes.get("columns", ())}
    return [(i, name, kept.get(name)) for i, name in enumerate(schema.names) if name not in index]


def arrow_cells(array: Any, name: str = "", pandas: Any = None) -> Cells:
    """The cells of an Arrow array or chunked array, with the type that `pandas` noted for it."""
    import pyarrow as pa

    types, kind, pandas = pa.types, array.type, pandas or {}
    if len(array) == 0 or types.is_null(kind):
        return np.full(len(array), np.nan)
    if str(pandas.get("numpy_type")).startswith(("period[", "interval[")):
        return _pandas_objects(array, name, pandas["numpy_type"])
    if pandas.get("pandas_type") == "categorical" and not types.is_dictionary(kind):
        from pyarrow.compute import index_in  # Parquet keeps the dictionaries of text alone

        levels, ordered = array.unique().drop_null().sort(), pandas["metadata"]["ordered"]
        codes = _one_chunk(index_in(array, levels))
        return _coded(pa.DictionaryArray.from_arrays(codes, levels, ordered=ordered), True)
    if types.is_interval(kind):
        return interval_cells(array, "i4,i4,i8", 10**9)
    if types.is_nested(kind):
        raise ValueError(f"Column {name!r} has the nested type {kind}; flatten or drop it.")
    if types.is_dictionary(kind):
        return _coded(_one_chunk(array), declared=True)
    if types.is_primitive(kind):
        array = _one_chunk(array)
        if types.is_temporal(kind):
            return _moments(array)
        values = _bits(array, 1) if types.is_boolean(kind) else _view(array)
        return with_missing(values, _nulls(array)) if array.null_count else values
    if len(array) <= _FEW_ROWS or not (types.is_string(kind) or types.is_large_string(kind)):
        return object_cells(code_objects(array.to_pylist()))
    return _coded(_one_chunk(array.dictionary_encode()), declared=False)


def interval_cells(array: Any, layout: str, ticks_per_second: int) -> Moments:
    """Months, days and ticks as durations. A month is 30 days, as when SQL compares intervals."""
    array = _one_chunk(array)
    parts = np.frombuffer(array.buffers()[1], layout, array.offset + len(array))[array.offset :]
    whole = (30.0 * parts["f0"] + parts["f1"]) * SECONDS_PER_DAY
    micros = whole * 1e6 + np.rint(parts["f2"] * (1e6 / ticks_per_second))
    return Moments("duration", np.where(_nulls(array), np.nan, micros / 1e6))


def _pandas_objects(array: Any, name: str, dtype: str) -> Cells:
    try:
        from pandas.api.types import pandas_dtype
    except ImportError:
        raise ValueError(f"Column {name!r} is a {dtype}; install pandas, or drop it.") from None
    return array_cells(np.asarray(pandas_dtype(dtype).__from_arrow__(array)))


def _one_chunk(array: Any) -> Any:
    chunks = getattr(array, "chunks", [array])
    return chunks[0] if len(chunks) == 1 else array.combine_chunks()


def _view(array: Any, dtype: str | None = None) -> np.ndarray:
    size = array.type.bit_width // 8
    dtype = dtype or {"i": "i", "u": "u"}.get(str(array.type)[0], "f")
    return np.frombuffer(array.buffers()[1], f"{dtype}{size}", len(array), array.offset * size)


def _bits(array: Any, buffer: int) -> np.ndarray:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def _nulls(array: Any) -> np.ndarray:
    return ~_bits(array, 0) if array.null_count else np.zeros(len(array), bool)


def _coded(array: Any, declared: bool) -> Coded:
    codes = _view(array.indices).astype(np.int32, copy=False)
    codes = np.where(_nulls(array), np.int32(-1), codes) if array.null_count else codes
    coded = object_cells(Coded(codes, array.dictionary.to_pylist(), declared, array.type.ordered))
    return coded.compacted() if declared else coded


def _moments(array: Any) -> Cells:
    name = str(array.type)
    unit = {"date32[day]": "D", "date64[ms]": "ms"}.get(name) or array.type.unit
    ticks = _view(array, "i").astype(np.int64)
    ticks[_nulls(array)] = np.iinfo(np.int64).min  # NumPy's NaT
    is_point = name.startswith(("date", "timestamp"))
    cells = moment_cells(ticks.view(f"{'M' if is_point else 'm'}8[{unit}]"))
    return Moments("time", cells.seconds) if name.startswith(("time32", "time64")) else cells
