"""Reading a column as a given type: the one guessed in training, or the one that a model has."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...messages import message
from ..cells import SECONDS_PER_DAY, Coded, Column, Moments, native
from ..options import NA_MARKS
from .dates import read_moments
from .feature import Feature
from .levels import LevelIndex, as_coded
from .numerals import check_one_unit, read_numbers, without_na_numbers

BOOLEANS = {"false": 0.0, "true": 1.0}
_FLAGS = BOOLEANS | {"0": 0.0, "1": 1.0, "0.0": 0.0, "1.0": 1.0, "no": 0.0, "yes": 1.0}
_NOUNS = {"boolean": "true or false", "datetime": "a date in the expected {date_format}"}
_REMEDY = message("Correct it, or list it in {na_values}")

Results = list[float | None]  # for each distinct text; None where it does not fit


def conform_levels(
    feature: Feature, index: LevelIndex, column: Column
) -> tuple[np.ndarray, dict[Any, int]]:
    """The codes of a category or ordered column, and the number of cells of each unseen level."""
    coded = as_coded(column)
    codes, unseen = index.codes(coded.values), {}
    if -1 in codes:
        found = zip(coded.values, codes, coded.counts().tolist(), strict=True)
        unseen = {value: n for value, code, n in found if code < 0 < n and value not in NA_MARKS}
    if feature.kind == "category":
        return coded.spread(codes, -1, np.int32), unseen
    return coded.spread([np.nan if c < 0 else c for c in codes], np.nan, np.float64), unseen


def conform_quantity(feature: Feature, column: Column) -> np.ndarray:
    """The values of a column of any kind that has no levels."""
    cells, kind = column.cells, feature.kind
    if kind == "date":
        return conform_quantity(replace(feature, kind="datetime"), column) / SECONDS_PER_DAY
    if isinstance(cells, np.ndarray) and kind in ("number", "boolean"):
        return native(without_na_numbers(column, cells))
    if isinstance(cells, Moments) and cells.kind == kind:
        return cells.seconds
    text = filled_text(as_coded(column))
    if kind == "number" and are_booleans(text):
        feature = replace(feature, kind="boolean")
    elif kind not in ("number", "boolean"):  # a date such as 20240301 may arrive as a float
        text = text.recoded([value.removesuffix(".0") for value in text.values])
    return spread(column, text, *read_text(feature, column, text))


def filled_text(coded: Coded) -> Coded:
    """The values as text, without the marks that mean "missing" outside text columns."""
    return coded.recoded([None if text in NA_MARKS else text for text in map(str, coded.values)])


def are_booleans(text: Coded) -> bool:
    return all(value.lower() in BOOLEANS for value in text.values)


def read_text(feature: Feature, column: Column, text: Coded) -> tuple[Feature, Results]:
    """The feature with the spelling that fitted, and the distinct texts read as its kind."""
    if feature.kind == "boolean":
        return feature, [_FLAGS.get(value.lower()) for value in text.values]
    if feature.kind == "number":
        numbers, decimal = read_numbers(column, text, feature.decimal, feature.unit)
        return replace(feature, decimal=decimal), numbers
    seconds, date_format = read_moments(column, text, feature.kind, feature.date_format)
    return replace(feature, date_format=date_format), seconds


def spread(column: Column, text: Coded, feature: Feature, results: Results) -> np.ndarray:
    """Each row's result, or an error at the first cell that has none."""
    if None in results:
        problem = message("is not " + _NOUNS.get(feature.kind, "a {}"), feature.kind)
        misfits = [result is None for result in results]
        raise column.misfit(text, misfits, problem, _REMEDY)
    if feature.kind == "number":
        check_one_unit(column, text, results, feature.unit)
    values = text.spread(results, np.nan, np.float64)
    return without_na_numbers(column, values) if feature.kind == "number" else values
