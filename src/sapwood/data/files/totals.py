"""Telling a row of sums below a table from a record that is called Total."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..cells import CellError, Cells, Column, Origin, code_objects, is_missing
from ..types.conform import conform_quantity
from ..types.feature import Feature
from .layout import Layout, is_total


class Totals:
    """The rows below a table that are labelled as totals, and the `columns` that they fill."""

    def __init__(self, layout: Layout) -> None:
        self._rows = [row.cells[: layout.width] for row in layout.below if is_total(row.cells)]
        self.columns = sorted({i for row in self._rows for i, cell in enumerate(row) if cell})

    def add_up(self, blocks: Iterable[dict[int, Cells]], origin: Origin) -> bool:
        """Whether one holds the sums of more cells than could add up by chance."""
        origin = replace(origin, where=str)

        def numbers(cells: Cells) -> np.ndarray:
            return conform_quantity(Feature(""), Column("", cells, origin))

        n_rows, sums = 0, {index: np.zeros(2) for index in self.columns}  # the sum, and its terms
        for cells in blocks:
            n_rows += len(is_missing(next(iter(cells.values()))))
            for index in [*sums]:
                try:
                    values = numbers(cells[index])
                    sums[index] += np.nansum(values), np.sum(abs(values) > 0)
                except (CellError, KeyError):
                    del sums[index]
        for row in self._rows:
            terms = 0
            for index, text in enumerate(row):
                with suppress(CellError, KeyError):
                    (found, count), (total,) = sums[index], numbers(code_objects([text]))
                    if total and abs(found - total) <= 1e-3 * abs(total):
                        terms += int(count) - 1
            if 0 < 2 * terms >= min(n_rows, 20):
                return True
        return False
