"""The levels of a categorical column: found in training, matched at prediction."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..cells import SECONDS_PER_DAY, Cells, Coded, Column, Moments, code_array, is_missing
from ..names import fold
from ..options import NA_MARKS
from .feature import Feature
from .numerals import PADDED, PLAIN, WHOLE, without_na_numbers


def as_coded(column: Column) -> Coded:
    """A column of any form as trimmed distinct values, without the user's `na_values`."""
    cells, options = column.cells, column.origin.options
    if isinstance(cells, Coded):
        absent = {"", *options.na_values, *options.na_numbers}
        values = (value.strip() if isinstance(value, str) else value for value in cells.values)
        return cells.recoded([None if value in absent else value for value in values])
    if isinstance(cells, np.ndarray):
        return code_numbers(without_na_numbers(column, cells))
    feature, numbers = moments_feature(column.name, cells)
    coded = code_numbers(numbers)
    return coded.recoded([str(feature.decode(value)) for value in coded.values])


def code_numbers(array: np.ndarray) -> Coded:
    known = ~is_missing(array)
    values, found = code_array(array[known])
    codes = np.full(len(array), -1, np.int32)
    codes[known] = found
    if values.dtype == np.float32:  # the level is 0.1, as in a file, and not 0.10000000149
        values = values.astype(str).astype(np.float64)
    return Coded(codes, values.tolist())


def moments_feature(name: str, moments: Moments) -> tuple[Feature, np.ndarray]:
    """Points in time that all fall on midnight are dates, whatever their container says."""
    kind, values = moments.kind, moments.seconds
    if kind == "datetime":
        days = values / SECONDS_PER_DAY
        if not (days > np.floor(days)).any():
            kind, values = "date", days
    return Feature(name, kind), values


def is_empty(cells: Cells) -> bool:
    starts_filled = isinstance(cells, np.ndarray) and len(cells) and cells[0] == cells[0]
    return not starts_filled and bool(is_missing(cells).all())


def canonical(coded: Coded, untyped: bool) -> Coded:
    """Levels of one JSON type, sorted unless the user ordered them."""
    values = coded.values
    if untyped and all(isinstance(value, str) for value in values):
        values = _typed(values)
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    if any(isinstance(v, str) or (isinstance(v, float) and math.isinf(v)) for v in values):
        values = [None if value is None else str(value) for value in values]
    coded = coded.recoded(values)
    return coded if coded.ordered else sort_values(coded)


def sort_values(coded: Coded) -> Coded:
    """Sorted, and with one value for text that occurs with composed and decomposed accents.

    Other text stays as it is written, since that is what a database will compare it with.
    """
    if coded.values and isinstance(coded.values[0], str) and not "".join(coded.values).isascii():
        counts = Counter(map(_composed, coded.values))
        coded = coded.recoded([new if counts[new := _composed(v)] > 1 else v for v in coded.values])
    order = sorted(range(len(coded.values)), key=coded.values.__getitem__)
    return Coded(coded.spread(np.argsort(order), -1, np.int32), [coded.values[i] for i in order])


def _composed(value: Any) -> Any:
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _typed(texts: list[str]) -> list[Any]:
    """Text that is all numbers as numbers, unless that would change how any is written."""
    filled = [text for text in texts if text not in NA_MARKS]
    if not filled or not all(PLAIN["."].fullmatch(text) for text in filled):
        return texts
    numbers = {text: _number(text) for text in filled}
    if any(map(PADDED.fullmatch, filled)) or len(set(numbers.values())) < len(filled):
        return [text if text in numbers else None for text in texts]
    return [numbers.get(text) for text in texts]


def _number(text: str) -> int | float | None:
    if WHOLE.fullmatch(text) and len(text) < 300:
        return int(text)
    return float(text) if PLAIN["."].fullmatch(text) else None


class LevelIndex:
    """Finds a value among known levels or labels: as it is, or else if only one fits loosely."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self._levels = levels
        self._exact = {_composed(level): code for code, level in enumerate(levels)}
        self._exact |= {level: code for code, level in enumerate(levels)}

    def codes(self, values: list[Any]) -> list[int]:
        """The position of each value, or -1."""
        return [self._exact[v] if v in self._exact else self._loosely(v) for v in values]

    def _loosely(self, value: Any) -> int:
        if isinstance(value, str | bool):
            code = self._exact.get(_composed(value), self._loose.get(fold(str(value)), -1))
            number = _number(value.replace(",", ".")) if isinstance(value, str) else None
            return code if code >= 0 or number is None else self._exact.get(number, -1)
        return self._loose.get(value, -1)

    @cached_property
    def _loose(self) -> dict[Any, int]:
        """Levels by folded text, and text levels also by the number that they spell."""
        loose: dict[Any, int] = {}
        for code, level in enumerate(self._levels):
            for key in (fold(str(level)), _number(level) if isinstance(level, str) else None):
                if key is not None:
                    loose[key] = -1 if key in loose else code
        return loose
