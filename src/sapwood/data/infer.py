"""Deciding, in training, what each column is."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import beyond_float
from .cells import CellError, Coded, Column, Moments, gaps, native
from .dates import moment_kind, read_moments
from .feature import Feature
from .levels import as_coded, canonical, is_empty, moments_feature, trimmed
from .limits import check_levels
from .names import fold
from .notices import listing, notice
from .numerals import (
    WHOLE,
    are_codes,
    check_integers,
    check_one_unit,
    is_number,
    read_numbers,
    usual_unit,
    without_na_numbers,
)
from .options import GAP_MARKS

Typed = tuple[Feature, np.ndarray]

BOOLEANS = {"false": 0.0, "true": 1.0}
_PROBES = 200  # distinct values looked at before a column of words is taken for just that
_FEW_WORDS = 5
_FEW_LEVELS = 20
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id\W*|id[\W_].*|(user|customer|passenger|patient|order|row)id)"
    r"|.*[a-z]I[dD]|(?i:index|row[\W_]?(names?|number))"
)


def infer(column: Column, categorical: bool = False) -> Typed:
    """The column's feature, and its values as the core reads them."""
    cells = column.cells
    if is_empty(cells):
        return _empty(column)
    if categorical or (isinstance(cells, Coded) and cells.declared):
        return _category(column, as_coded(column))
    if isinstance(cells, Moments):
        return moments_feature(column.name, cells)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "b":
            return Feature(column.name, "boolean"), cells
        check_integer_array(column.name, cells)
        feature = Feature(column.name, decimal=column.origin.decimal)
        return feature, native(without_na_numbers(column, cells))
    coded = trimmed(column, cells)
    try:
        typed = _quantity(column, coded)
    except CellError as error:
        if column.origin.untyped or len(coded.values) > _FEW_LEVELS:
            raise
        notice(f"{error} As the column holds text, it is used as categorical.")
        typed = None
    return typed or _category(column, coded)


def check_integer_array(name: str, values: np.ndarray) -> None:
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8 and beyond_float(values):
        check_integers(name, np.unique(values).tolist())


def is_named_id(column: Column) -> bool:
    """Whether a column is named like an id, and its whole numbers or texts are all different."""
    cells = column.cells
    if not _ID_NAME.fullmatch(column.name) or isinstance(cells, Moments):
        return False
    values = cells.codes if isinstance(cells, Coded) else cells
    values = values[~gaps(cells)]
    return len(values) >= 10 and len(np.unique(values)) == len(values) and not (values % 1).any()


def is_identifier(feature: Feature, codes: np.ndarray) -> bool:
    """Whether a text column is different in almost every row, so that nothing generalises."""
    n_levels = len(feature.levels)
    if n_levels < max(10, len(codes) // 3):
        return False
    return n_levels >= 0.9 * int(np.count_nonzero(codes >= 0))


def filled_text(coded: Coded) -> Coded:
    """The values as text, with gaps for the marks that mean "missing" outside text columns."""
    return coded.recoded([None if text in GAP_MARKS else text for text in map(str, coded.values)])


def spread_all(column: Column, coded: Coded, results: Sequence[Any], noun: str) -> np.ndarray:
    """Each row's result, or an error at the first cell that has none."""
    if None in results:
        misfits = [result is None for result in results]
        raise column.misfit(coded, misfits, f"is not {noun}", "Correct it, or list it in na_values")
    return coded.spread(results, np.nan, np.float64)


def spread_numbers(
    column: Column, coded: Coded, numbers: list[float | None], unit: str | None = None
) -> np.ndarray:
    values = spread_all(column, coded, numbers, "a number")
    check_one_unit(column, coded, numbers, unit)
    return without_na_numbers(column, values)


def _empty(column: Column) -> Typed:
    cells = column.cells
    if isinstance(cells, np.ndarray):
        return Feature(column.name, empty=True), native(cells)
    n_rows = len(cells.codes if isinstance(cells, Coded) else cells.seconds)
    return Feature(column.name, empty=True), np.full(n_rows, np.nan)


def _category(column: Column, coded: Coded) -> Typed:
    check_levels(column.name, len(coded.values))
    coded = canonical(coded, column.origin.untyped)
    levels = tuple(coded.values)
    if not levels:
        return _empty(column)
    if coded.ordered:
        positions = coded.spread(range(len(levels)), np.nan, np.float64)
        return Feature(column.name, "ordered", levels), positions
    return Feature(column.name, "category", levels), coded.codes


def note_spellings(feature: Feature) -> None:
    """Point out levels that differ only in case, spacing or typography."""
    folded = [fold(str(level)) for level in feature.levels]
    if len(set(folded)) < len(folded):
        counts = Counter(folded)
        pairs = sorted(zip(folded, feature.levels, strict=True))
        alike = [level for key, level in pairs if counts[key] > 1]
        notice(
            f"Column {feature.name!r} has levels that differ only in case, spacing or typography, "
            f"and they are kept apart: {listing(alike, 6)}."
        )


def _quantity(column: Column, coded: Coded) -> Typed | None:
    """The column as booleans, moments or numbers; None if it is a column of words or codes."""
    text = filled_text(coded)
    if not text.values:
        return _empty(column)
    if len(text.values) <= 6 and all(value.lower() in BOOLEANS for value in text.values):
        flags = [BOOLEANS[value.lower()] for value in text.values]
        values = text.spread(flags, np.nan, np.float64)
        return Feature(column.name, "boolean"), values if gaps(text).any() else values > 0
    options = column.origin.options
    probes = text.values[:: len(text.values) // _PROBES + 1]
    kinds = Counter(moment_kind(probe, options.date_format) for probe in probes)
    kind = max(filter(None, kinds), key=kinds.__getitem__, default=None)
    if kind is not None and 3 * kinds[kind] >= len(probes):
        reading = read_moments(column, text, kind)
        if _mostly(column, text, reading.seconds):
            seconds = spread_all(column, text, reading.seconds, moment_noun(kind))
            return moments_feature(column.name, Moments(kind, seconds), reading.date_format)
    unit = usual_unit(probes)
    if not unit and not any(is_number(probe, options.thousands) for probe in probes):
        return None
    whole = all(map(WHOLE.fullmatch, text.values))
    # A frame that holds whole numbers as text does so on purpose.
    if are_codes(text) or (whole and not column.origin.untyped and text.values == coded.values):
        return None
    numbers, decimal = read_numbers(column, text, unit=unit)
    # A few labels such as "1 year", "2 years" and "10+ years" are no measurements.
    labels = unit and None in numbers and len(numbers) <= _FEW_LEVELS
    if labels or not _mostly(column, text, numbers):
        return None
    values = spread_numbers(column, text, numbers, unit)
    if whole and beyond_float(values):
        check_integers(column.name, (int(value) for value in text.values if len(value) < 300))
    return Feature(column.name, decimal=decimal, unit=unit), values


def moment_noun(kind: str) -> str:
    return "a date in the expected date_format" if kind.startswith("date") else f"a {kind}"


def _mostly(column: Column, text: Coded, results: list[float | None]) -> bool:
    """Whether the cells that could not be read are strays, rather than the column's nature."""
    if None not in results:
        return True
    counts = text.counts()
    misfits = counts[[result is None for result in results]]
    if len(results) - len(misfits) <= _FEW_LEVELS:
        # Among a few values that repeat, as in 0, 1, 2, 3+, a word that repeats is one more.
        repeating = misfits.max() > 1 and counts.sum() >= 2 * len(results)
        return not repeating and 2 * len(misfits) <= len(results)
    if len(misfits) <= max(_FEW_WORDS, len(results) // 10) or 10 * misfits.sum() <= counts.sum():
        return True
    notice(f"Column {column.name!r} mixes numbers or dates with words; it is used as categorical.")
    return False
