"""What the reader of either format gives for a block of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..cells import Cells


class Piece(NamedTuple):
    n_rows: int
    cells: dict[int, Cells]  # by the column's position in the file
    kept: list[Any]  # Arrow arrays
    where: Callable[[int], str]  # a row's place in the file
    done: float  # the share of the file that has been read; 1 only if nothing follows
