"""One face for every kind of input: named columns of cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..parallel.scratch import Bound
from .cells import IN_MEMORY, Cells, Column, Origin, take
from .long_text import LongText
from .names import require
from .notices import counted, listing


@dataclass(eq=False, repr=False)
class Table:
    """Columns read once, for many fits and predictions. Made by `read_table`.

    What each column is gets decided when the table is used: by its contents in training, and
    by the model at prediction. Fits on one table share one sort. `len` gives the number of rows.

    Parameters
    ----------
    names : list of str
        The columns' names, in order.
    n_rows : int
        The number of rows.
    cells : callable
        Gives the values of the column at a position.
    origin : Origin, default=IN_MEMORY
        How the file was written, and which of its lines holds a row.
    named : bool, default=True
        False if the columns had no names of their own, and are matched by position.
    categorical : frozenset of str, default=frozenset()
        The columns to treat as categories, whatever they hold.
    reused : bool, default=True
        False spares a single fit the memory of keeping its typed and sorted columns for the next.
    bound : Bound or None, default=None
        If set, fits keep the process's memory within it, and put the rest in scratch files.

    Attributes
    ----------
    long_texts : dict
        By position, the text columns whose distinct values are too many to keep in memory.
    memo : dict
        What earlier fits have kept.

    Examples
    --------
    >>> import sapwood
    >>> table = sapwood.read_table("examples/penguins.csv")
    >>> len(table), table.names[:2]
    (344, ['species', 'island'])
    """

    names: list[str]
    n_rows: int
    cells: Callable[[int], Cells]
    origin: Origin = IN_MEMORY
    named: bool = True
    categorical: frozenset[str] = frozenset()
    reused: bool = True
    bound: Bound | None = None
    long_texts: dict[int, LongText] = field(default_factory=dict, init=False)
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} × {counted(len(self.names), 'column')}"
        return f"<Table of {size}: {listing(self.names)}>"


def column_at(table: Table, index: int) -> Column:
    return Column(table.names[index], table.cells(index), table.origin)


def take_rows(table: Table, rows: np.ndarray) -> Table:
    origin = table.origin.of_rows(rows)
    part = Table(table.names, len(rows), lambda i: take(table.cells(i), rows), origin, table.named)
    part.long_texts = {index: one.of_rows(rows) for index, one in table.long_texts.items()}
    return part


def position_of(table: Table, name: str, purpose: str) -> int:
    """Where the column is that `name` means."""
    if not table.named:
        raise ValueError(f"{purpose} names the column {name!r}, but X has no column names.")
    return require([name], table.names, purpose)[0]
