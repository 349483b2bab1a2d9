"""One face for every kind of input: named columns of cells."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .cells import IN_MEMORY, Cells, Column, Origin, take
from .names import require
from .notices import counted, listing


@dataclass(eq=False, repr=False)
class Table:
    """Columns read once, for many fits and predictions. Made by `read_table`.

    What each column is gets decided when the table is used: by its contents in training, and
    by the model at prediction.
    """

    names: list[str]
    n_rows: int
    cells: Callable[[int], Cells]
    origin: Origin = IN_MEMORY
    named: bool = True
    categorical: frozenset[str] = frozenset()
    reused: bool = True  # if not, a fit keeps nothing in `memo` and may use up its sorted lists
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # typed columns

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} × {counted(len(self.names), 'column')}"
        return f"<Table of {size}: {listing(self.names)}>"

    def column(self, index: int) -> Column:
        return Column(self.names[index], self.cells(index), self.origin)

    def of_rows(self, rows: np.ndarray) -> "Table":
        origin = self.origin.of_rows(rows)
        return Table(self.names, len(rows), lambda i: take(self.cells(i), rows), origin, self.named)

    def without(self, index: int) -> "Table":
        """The other columns."""
        names = self.names[:index] + self.names[index + 1 :]
        return replace(self, names=names, cells=lambda other: self.cells(other + (other >= index)))

    def position(self, name: str, purpose: str) -> int:
        """Where the column is that `name` means."""
        if not self.named:
            raise ValueError(f"{purpose} names the column {name!r}, but X has no column names.")
        return require([name], self.names, purpose)[0]
