"""The three forms in which a column's cells arrive, whatever held them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from ..messages import message
from .notices import quoted
from .options import ReadOptions

# A matrix, or one vector for each feature, in the dtypes of `NATIVE`.
Columns: TypeAlias = np.ndarray | list[np.ndarray]

NATIVE = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4", "i1", "u1", "?")))
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Coded:
    """Cells as positions in a list of Python values, with -1 for a missing value.

    Work on text is thus done once for each distinct value rather than once for each row.
    """

    codes: np.ndarray
    values: list[Any]
    declared: bool = False  # the container calls the column categorical
    ordered: bool = False

    def spread(self, results: Any, missing: Any, dtype: Any) -> np.ndarray:
        """For each row, the result that belongs to its value."""
        lookup = np.empty(len(self.values) + 1, dtype)
        lookup[:-1], lookup[-1] = results, missing
        return lookup.take(self.codes)

    def counts(self) -> np.ndarray:
        """How many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def recoded(self, new_values: list[Any]) -> "Coded":
        """Each value replaced by its new one; equal ones merge, and None means missing."""
        distinct = dict.fromkeys(new_values)
        distinct.pop(None, None)
        if len(distinct) == len(new_values):
            return Coded(self.codes, new_values, self.declared, self.ordered)
        position = {value: code for code, value in enumerate(distinct)}
        codes = self.spread([position.get(value, -1) for value in new_values], -1, np.int32)
        return Coded(codes, list(distinct), self.declared, self.ordered)

    def compacted(self) -> "Coded":
        """Without values that no row holds, unless they are steps of a declared order."""
        pairs = zip(self.values, self.counts().tolist(), strict=True)
        return self.recoded([value if n or self.ordered else None for value, n in pairs])


@dataclass(frozen=True)
class Moments:
    """Points in time ("datetime"), times of day ("time") or lengths of time ("duration")."""

    kind: str
    seconds: np.ndarray


Cells: TypeAlias = np.ndarray | Coded | Moments


@dataclass(frozen=True)
class Origin:
    """What is known about the place that cells came from."""

    options: ReadOptions = field(default_factory=ReadOptions)
    untyped: bool = False  # numbers arrive as text too, as in a CSV file
    sep: str | None = None
    decimal: str | None = None  # the mark that the file as a whole appears to use
    where: Callable[[int], str] = "row {}".format
    repeats: dict[str, str] = field(default_factory=dict)  # numbered names, and their originals

    def of_rows(self, rows: np.ndarray) -> "Origin":
        """For a selection of rows, so that errors still name their original places."""
        return replace(self, where=lambda row: self.where(int(rows[row])))


IN_MEMORY = Origin()


@dataclass(frozen=True)
class Column:
    name: str
    cells: Cells
    origin: Origin = IN_MEMORY

    def error(self, row: int, problem: str, remedy: str) -> "CellError":
        place = f"Column {self.name!r}, {self.origin.where(row)}"
        return CellError(message("{}: {}.", place, problem), message("{}.", remedy))

    def misfit(self, coded: Coded, flagged: Any, problem: str, remedy: str) -> "CellError":
        """An error at the first row whose value is among those flagged."""
        row = int(coded.spread(flagged, False, bool).argmax())
        problem = message("{} {}", quoted(coded.values[coded.codes[row]]), problem)
        return self.error(row, problem, remedy)


class CellError(ValueError):
    """A cell cannot be read the way its column is. The arguments are the problem and a remedy."""

    def __str__(self) -> str:
        return " ".join(self.args)


def take(cells: Cells, rows: np.ndarray) -> Cells:
    if isinstance(cells, Coded):
        return replace(cells, codes=cells.codes[rows]).compacted()
    return Moments(cells.kind, cells.seconds[rows]) if isinstance(cells, Moments) else cells[rows]


def is_missing(cells: Cells) -> np.ndarray:
    """Which rows have no value."""
    if isinstance(cells, Coded):
        return cells.codes < 0
    values = cells.seconds if isinstance(cells, Moments) else cells
    return values != values


def no_values(n_rows: int) -> np.ndarray:
    return np.ndarray(n_rows, float, np.float64("nan").tobytes(), strides=(0,))


def native(array: np.ndarray) -> np.ndarray:
    """A numeric array in a dtype that the core reads, copied only if it must be."""
    dtype = array.dtype
    if dtype in NATIVE:
        return array if array.flags.aligned else array.copy()
    if dtype.kind in "iu" and dtype.itemsize < 8:
        return array.astype(np.int32 if dtype.itemsize < 4 else np.int64)
    return array.astype(np.float32 if dtype.itemsize <= 4 else np.float64)


def code_objects(items: list[Any]) -> Coded:
    """Hash Python values into codes, in order of first appearance."""
    try:
        position = {value: code for code, value in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string, a number or a date ({error})."
        ) from None
    codes = np.fromiter(map(position.__getitem__, items), np.int32, len(items))
    return Coded(codes, list(position))


def code_array(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values of an array with none missing, and each row's int32 code."""
    if array.dtype.kind in "biuf" and len(array):
        low, high = array.min().item(), array.max().item()
        if low >= -(2**31) and high < 2**31 and high - low <= max(len(array), 1024) < 2**30:
            codes = array.astype(np.int32)
            if array.dtype.kind != "f" or (codes == array).all():
                low, span = int(low), int(high - low) + 1
                codes -= low
                present = np.ones(span, bool) if span <= 2 else np.bincount(codes) > 0
                if not present.all():
                    codes = (np.cumsum(present, dtype=np.int32) - 1).take(codes)
                return (np.flatnonzero(present) + low).astype(array.dtype), codes
    if array.dtype.kind in "US" and len(array) > 4096:
        # A sample usually holds every label, and then the rows need a search but no sort.
        values = np.unique(array[:: len(array) // 1024])
        found = np.searchsorted(values[:-1], array)
        if (values[found] == array).all():
            return values, found.astype(np.int32)
    values, found = np.unique(array, return_inverse=True)
    return values, found.astype(np.int32)
