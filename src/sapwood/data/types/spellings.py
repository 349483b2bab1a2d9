"""How a whole column is spelled, in a few of its cells.

Reading a column makes choices that rest on all its values: the decimal mark, the order of day and
month, whether it holds booleans, and whether it keeps to one unit. Values that are alike to each of
those choices have one signature. A block that is read together with examples of every signature in
the column is therefore read as the whole column would be.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ..cells import SECONDS_PER_DAY, Cells, Coded, Column, Moments, Origin
from ..options import NA_MARKS, ReadOptions
from .conform import BOOLEANS, conform_quantity, filled_text, spread
from .dates import date_signature
from .feature import Feature
from .levels import as_coded
from .numerals import is_number, number_signature

_EXAMPLES = 8  # of each signature, so that an error blames the rarer spelling
_SHAPE = str.maketrans("23456789", "11111111")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _lacks_order(feature: Feature, options: ReadOptions) -> bool:
    return feature.kind in ("date", "datetime") and not (feature.date_format or options.date_format)


def needs_whole_column(feature: Feature, cells: Cells, options: ReadOptions) -> bool:
    """Whether other cells of the column could change how these are read."""
    if isinstance(cells, Coded) and _lacks_order(feature, options):
        return not all(text in NA_MARKS or _ISO_DAY.match(text) for text in map(str, cells.values))
    if feature.levels:
        return isinstance(cells, Moments)
    return isinstance(cells, Coded) and feature.kind == "number"


def refuse_words(feature: Feature, column: Column) -> None:
    """Raise the error of a cell that no spelling makes a number, without waiting for the rest."""
    if feature.kind == "number" and isinstance(column.cells, Coded):
        text, thousands = filled_text(as_coded(column)), column.origin.options.thousands
        bare = (value.removesuffix(feature.unit or "").rstrip() for value in text.values)
        fits = [is_number(value, thousands) or value.lower() in BOOLEANS for value in bare]
        if not all(fits):
            spread(column, text, feature, [0.0 if fit else None for fit in fits])


class Spellings:
    """Examples of each way in which the cells of a `feature` are written."""

    def __init__(self, feature: Feature, options: ReadOptions) -> None:
        self._feature, self._options = feature, options
        self._dated = _lacks_order(feature, options)
        self._shapes: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._rows: dict[Any, int] = {}  # each example's first
        self._not_midnight = np.empty(0)

    @property
    def texts(self) -> list[str]:
        return list(map(str, self._rows))

    @property
    def rows(self) -> list[int]:
        """Where the examples were first seen."""
        return [*self._rows.values()]

    def add(self, cells: Cells, start: int) -> None:
        """Look at the block that begins with the row `start`."""
        if isinstance(cells, Moments) and not len(self._not_midnight):
            self._not_midnight = cells.seconds[cells.seconds % SECONDS_PER_DAY > 0][:1].copy()
        if not isinstance(cells, Coded):
            return
        firsts: dict[Hashable, int] = {}
        for code, value in enumerate(cells.values):
            firsts.setdefault(self._shape(str(value).strip()), code)
        for shape, code in firsts.items():
            shapes = self._shapes[self._signature(str(cells.values[code]).strip())]
            is_new = shape not in shapes and len(shapes) < _EXAMPLES
            if is_new and len(rows := np.flatnonzero(cells.codes == code)):
                shapes.add(shape)
                self._rows[cells.values[code]] = start + int(rows[0])

    def _shape(self, text: str) -> Hashable:
        """Quicker to find than the signature, which texts of one shape share."""
        if text in self._options.na_values:
            return text, None
        return text.translate(_SHAPE), self._dated and date_signature(text)

    def _signature(self, text: str) -> Hashable:
        if text in NA_MARKS or text in self._options.na_values:
            return text
        number = number_signature(text, self._options.thousands, self._feature.unit)
        return number, text.lower() in BOOLEANS, self._dated and date_signature(text)

    def check(self, name: str, origin: Origin) -> None:
        """Raise the error that the column would as a whole. `origin` places the file's rows."""
        if self._rows and (self._dated or self._feature.kind == "number"):
            cells = Coded(np.arange(len(self._rows)), [*self._rows])
            origin = origin.of_rows(np.array(self.rows))
            conform_quantity(self._feature, Column(name, cells, origin))

    def completed(self, cells: Cells) -> Cells:
        """A block's cells, with the examples among their values but in no row."""
        if isinstance(cells, Moments) and self._feature.levels and len(self._not_midnight):
            more = replace(cells, seconds=np.append(cells.seconds, self._not_midnight))
            coded = as_coded(Column("", more))
            return replace(coded, codes=coded.codes[:-1])
        if isinstance(cells, Coded) and (self._dated or self._feature.kind == "number"):
            return replace(cells, values=[*dict.fromkeys([*cells.values, *self._rows])])
        return cells
