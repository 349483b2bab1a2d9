"""Cells from NumPy arrays, lists and anything else that converts to an array."""

import datetime as dt
import sys
from decimal import Decimal
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from ..cells import Cells, Coded, Moments, code_array, code_objects
from ..limits import MAX_EXACT_INTEGER


def as_array(data: Any) -> np.ndarray:
    """Any array-like as an ndarray. Numbers beside text stay numbers; masked cells are missing."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(data):
        raise TypeError("Sparse input is not supported; pass dense data, such as X.toarray().")
    masked = sys.modules.get("numpy.ma")
    if masked is not None and masked.is_masked(data):
        is_float = data.dtype.kind == "f"
        return np.where(data.mask, np.nan, data.data if is_float else data.data.astype(object))
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError("The rows differ in length; give each row one value a column.") from None
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported; pass real and imaginary parts as columns.")
    if array.dtype.kind in "US" and isinstance(data, list | tuple):
        objects = np.array(data, dtype=object)
        return array if set(map(type, objects.flat)) <= {str, np.str_, bytes} else objects
    return array


def as_matrix(data: Any) -> np.ndarray:
    """A 2-D array, or a structured one whose fields are the columns."""
    array = data if type(data) is np.ndarray and data.dtype.kind != "c" else as_array(data)
    if isinstance(data, list | tuple) and array.dtype.kind == "f" and beyond_float(array):
        array = np.array(data, dtype=object)  # large integers beside floats keep their digits
    if array.ndim != (1 if array.dtype.names else 2):
        got = type(data).__name__ if array.ndim == 0 else f"a {array.ndim}-D array"
        raise ValueError(
            f"X must be a 2-D array, a table or a path, not {got}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature or X.reshape(1, -1) if it is one row."
        )
    return array


def array_cells(array: np.ndarray) -> Cells:
    kind = array.dtype.kind
    if kind in "biuf":
        return array
    if kind in "Mm":
        return moment_cells(array)
    if kind == "U":
        values, codes = code_array(array)
        return Coded(codes, values.tolist())
    return object_cells(code_objects(as_array(array).tolist()))


def object_cells(coded: Coded) -> Coded:
    """Python objects reduced to str, int, float and bool, with every kind of null as missing."""
    all_text = set(map(type, coded.values)) <= {str}
    return coded if all_text else coded.recoded([_plain(value) for value in coded.values])


def with_missing(values: np.ndarray, missing: np.ndarray) -> Cells:
    """A nullable column of numbers or booleans, without losing its type or any digit."""
    if not missing.any():
        return values
    if values.dtype.kind == "b":
        return Coded(np.where(missing, -1, values).astype(np.int32), [False, True]).compacted()
    if has_huge_integers(values[~missing]):
        return object_cells(code_objects(np.where(missing, np.nan, values.astype(object)).tolist()))
    return np.where(missing, np.nan, values)


def beyond_float(values: np.ndarray) -> bool:
    """Whether any number is so large that float64 no longer holds all its whole neighbours."""
    return values.size > 0 and bool(
        np.fmax.reduce(values, axis=None) >= MAX_EXACT_INTEGER
        or np.fmin.reduce(values, axis=None).item() <= -MAX_EXACT_INTEGER
    )


def has_huge_integers(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.itemsize == 8 and beyond_float(values)


def moment_cells(array: np.ndarray) -> Moments:
    micros = array.astype(f"{array.dtype.kind}8[us]", copy=False)
    seconds = micros.view(np.int64) / 1e6
    seconds[np.isnat(micros)] = np.nan
    return Moments("datetime" if array.dtype.kind == "M" else "duration", seconds)


def _plain(value: Any) -> str | int | float | bool | None:
    if isinstance(value, np.generic):
        kind = value.dtype.kind
        value = (value.astype(f"{kind}8[us]") if kind in "Mm" else value).item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, Real | Decimal):
        return value if isinstance(value, int) else None if isnan(value) else float(value)
    if isinstance(value, complex):
        raise ValueError("Complex data not supported; pass real and imaginary parts as columns.")
    if isinstance(value, dt.timedelta):
        return f"{value.days} days {dt.timedelta(0, value.seconds, value.microseconds)}"
    return str(value)  # dates and times become ISO text, which is read like that of a file
