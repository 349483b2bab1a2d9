"""Where boosting keeps arrays as large as the table: in scratch files, if the table is in them."""

import math
import os
from typing import Any

import numpy as np

from .._core import blocks, tuning
from ..data import Columns
from ..parallel.scratch import mapped, no_room, scratch_file

_FEWEST_ROWS = 512  # of a block


def is_stored(n_cells: int) -> bool:
    """Whether so many cells go to a scratch file: they are many, and such files are in use."""
    return n_cells >= tuning.streamed_cells and any(blocks.totals()[1:])


def zeros(n_columns: int, n_rows: int, dtype: Any) -> np.ndarray:
    """A matrix, columns by rows, to be written and read a column at a time."""
    shape = n_columns, n_rows
    return _in_file(shape, dtype) if is_stored(n_columns * n_rows) else np.zeros(shape, dtype)


def filed(values: np.ndarray) -> np.ndarray:
    """A copy in a scratch file."""
    copy = _in_file(values.shape, values.dtype)
    copy[:] = values
    return copy


def _in_file(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    with scratch_file() as file:
        try:
            os.posix_fallocate(file.fileno(), 0, math.prod(shape) * np.dtype(dtype).itemsize)
        except OSError as error:
            raise no_room(error.errno or 0) from None
        return mapped(file).view(dtype).reshape(shape)


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """The rows, in blocks that may be copied as doubles."""
    size = max(tuning.streamed_cells // 4 // width, _FEWEST_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def listed(columns: Columns) -> list[np.ndarray]:
    return list(columns.T) if isinstance(columns, np.ndarray) else columns


def gathered(columns: Columns, rows: np.ndarray) -> Columns:
    """A copy of some rows. A table in scratch files is read a column at a time."""
    every, rows = listed(columns), rows.astype(np.intp, copy=False)
    if not is_stored(len(every) * len(rows)):
        return columns[rows] if isinstance(columns, np.ndarray) else [one[rows] for one in every]
    copies = {}
    for dtype in {one.dtype for one in every}:  # a file for each type, since mappings are limited
        places = [place for place, one in enumerate(every) if one.dtype == dtype]
        for place, copy in zip(places, _in_file((len(places), len(rows)), dtype), strict=True):
            copy[:], copies[place] = every[place][rows], copy
    return [copies[place] for place in range(len(every))]
