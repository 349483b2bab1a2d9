"""The row of totals that a spreadsheet leaves under a table."""

import re

import numpy as np

from .cells import CellError, Coded, Column
from .conform import conform_quantity
from .feature import Feature
from .table import Table

_LABEL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|totale|totaal):?\s*", re.IGNORECASE)


def ends_in_totals(table: Table) -> bool:
    """Whether a text file's last row is called a total and adds up some column above it."""
    if table.origin.sep is None or len(table) < 3:
        return False
    columns = [table.column(index) for index in range(len(table.names))]
    return any(map(_ends_in_label, columns)) and any(map(_ends_in_sum, columns))


def _ends_in_label(column: Column) -> bool:
    cells = column.cells
    if not isinstance(cells, Coded) or (last := cells.codes[-1]) < 0:
        return False
    return bool(_LABEL.fullmatch(cells.values[last]) and cells.counts()[last] == 1)


def _ends_in_sum(column: Column) -> bool:
    try:
        values = conform_quantity(Feature(column.name), column)
    except CellError:
        return False
    return bool(values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0))
