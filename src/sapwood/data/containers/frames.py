"""Cells from pandas, Polars and Arrow, none of which is imported to recognise its objects."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..cells import Cells, Coded
from .arrays import array_cells, as_matrix, object_cells, with_missing
from .arrow import arrow_cells, arrow_columns

# The labels, the number of rows, and a function that converts a column when it is asked for.
Frame = tuple[list[Any], int, Callable[[int], Cells]]


def as_frame(data: Any, asked: Sequence[str] = ()) -> Frame | None:
    """`data` as a frame, or None if it is not a kind of table that has column labels."""
    if _is(data, "pandas", "DataFrame"):
        # Building a Series costs twenty times as much as this accessor, which is private.
        get = getattr(type(data), "_get_column_array", lambda _, i: data.iloc[:, i].array)
        return data.columns.tolist(), len(data), lambda index: _pandas_cells(get(data, index))
    if _is(data, "polars", "DataFrame", "LazyFrame"):
        data = data.collect() if hasattr(type(data), "collect") else data
        return data.columns, data.height, lambda index: _polars_cells(data.to_series(index))
    if _is(data, "pyarrow", "Table", "RecordBatch"):
        found = [(data.column(i), *rest) for i, *rest in arrow_columns(data.schema, asked)]
        return [one[1] for one in found], len(data), lambda index: arrow_cells(*found[index])
    if hasattr(data, "__arrow_c_stream__") and series_cells(data) is None:
        import pyarrow as pa

        return as_frame(pa.RecordBatchReader.from_stream(data).read_all(), asked)
    labels = getattr(data, "columns", getattr(data, "column_names", None))
    for method in () if labels is None else ("compute", "to_pandas"):
        if hasattr(type(data), method):
            return as_frame(getattr(data, method)(), asked)
    if hasattr(data, "__dataframe__"):
        from pyarrow.interchange import from_dataframe

        return as_frame(from_dataframe(data), asked)
    if labels is None or (matrix := as_matrix(data)).dtype.names:
        return None
    return list(labels), len(matrix), lambda index: array_cells(matrix[:, index])


def series_cells(data: Any) -> Cells | None:
    """The cells of a library's one-column container, or None for anything else."""
    if _is(data, "polars", "Series"):
        return _polars_cells(data)
    if _is(data, "pyarrow", "Array", "ChunkedArray"):
        return arrow_cells(data)
    is_pandas = _is(data, "pandas", "Series", "Index", "Categorical")
    return _pandas_cells(getattr(data, "array", data)) if is_pandas else None


def _is(data: Any, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(data, getattr(loaded, c, ())) for c in classes)


def _pandas_cells(array: Any) -> Cells:
    if isinstance(array, np.ndarray):
        return array_cells(array)
    dtype = array.dtype
    if isinstance(dtype, sys.modules["pandas"].CategoricalDtype):
        values = array.categories.tolist()
        coded = Coded(array.codes.astype(np.int32), values, True, bool(array.ordered))
        return object_cells(coded).compacted()
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return arrow_cells(array.__arrow_array__())
    if dtype.kind in "biuf" and hasattr(array, "__arrow_array__"):  # the nullable dtypes
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return with_missing(values, np.asarray(array.isna()))
    return array_cells(np.asarray(array.tz_convert(None) if getattr(dtype, "tz", None) else array))


def _polars_cells(series: Any) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float() or (dtype == polars.Int64 and not series.null_count()):
        return series.to_numpy()
    if dtype == polars.Object or str(dtype).endswith("Int128"):
        return array_cells(np.fromiter(series.to_list(), object, len(series)))
    if dtype == polars.Enum:
        codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
        return Coded(codes, dtype.categories.to_list(), declared=True, ordered=True)
    return arrow_cells(series.to_arrow(), series.name)
