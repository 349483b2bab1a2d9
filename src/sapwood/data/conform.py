"""Reading a column, at prediction, as the type that it had in training."""

from dataclasses import replace

import numpy as np

from .cells import SECONDS_PER_DAY, Coded, Column, Moments, gaps, native
from .dates import read_moments
from .feature import Feature
from .infer import BOOLEANS, filled_text, moment_noun, spread_all, spread_numbers
from .levels import LevelIndex, as_coded, is_empty, trimmed
from .notices import counted, listing
from .numerals import read_numbers, without_na_numbers
from .options import GAP_MARKS

_FLAGS = BOOLEANS | {"0": 0.0, "1": 1.0, "0.0": 0.0, "1.0": 1.0, "no": 0.0, "yes": 1.0}


def conform_levels(
    feature: Feature, index: LevelIndex, column: Column
) -> tuple[np.ndarray, str | None]:
    """The codes of a category or ordered column, and a description of any unseen levels."""
    coded = as_coded(column)
    codes = index.codes(coded.values)
    unseen = None
    if -1 in codes:
        new = [
            (value, count)
            for value, code, count in zip(coded.values, codes, coded.counts().tolist(), strict=True)
            if code < 0 and count and value not in GAP_MARKS
        ]
        if new:
            cells = counted(sum(count for _, count in new), "cell")
            unseen = f"{cells} in {feature.name!r} ({listing([value for value, _ in new], 3)})"
    if feature.kind == "category":
        return coded.spread(codes, -1, np.int32), unseen
    positions = [np.nan if code < 0 else code for code in codes]
    return coded.spread(positions, np.nan, np.float64), unseen


def conform_quantity(feature: Feature, column: Column) -> np.ndarray:
    """The values of a column of any kind that has no levels."""
    cells = column.cells
    if feature.kind not in ("number", "boolean"):
        seconds = _seconds(feature, column)
        return seconds / SECONDS_PER_DAY if feature.kind == "date" else seconds
    if isinstance(cells, np.ndarray):
        return native(without_na_numbers(column, cells))
    text = filled_text(trimmed(column, cells) if isinstance(cells, Coded) else as_coded(column))
    if feature.kind == "boolean" or all(value.lower() in BOOLEANS for value in text.values):
        flags = [_FLAGS.get(value.lower()) for value in text.values]
        return spread_all(column, text, flags, "true or false")
    numbers, _ = read_numbers(column, text, feature.decimal, feature.unit)
    return spread_numbers(column, text, numbers)


def _seconds(feature: Feature, column: Column) -> np.ndarray:
    cells, kind = column.cells, "datetime" if feature.kind == "date" else feature.kind
    if isinstance(cells, Moments) and cells.kind == kind:
        return cells.seconds
    if is_empty(cells):
        return np.full(len(gaps(cells)), np.nan)
    coded = as_coded(column)
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in coded.values]
    text = filled_text(replace(coded, values=values))
    reading = read_moments(column, text, kind, feature.date_format)
    return spread_all(column, text, reading.seconds, moment_noun(kind))
