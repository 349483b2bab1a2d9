"""Deciding, in training, what each column is."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ...messages import joined
from ..cells import CellError, Coded, Column, Moments, is_missing, native
from ..containers.arrays import beyond_float, has_huge_integers
from ..limits import check_integers, check_levels
from ..names import fold
from ..notices import listing, notice
from ..options import ReadOptions
from .conform import are_booleans, filled_text, read_text, spread
from .dates import moment_kind
from .feature import Feature
from .levels import as_coded, canonical, is_empty, moments_feature
from .numerals import WHOLE, are_codes, is_number, usual_unit, without_na_numbers

Typed = tuple[Feature, np.ndarray]

_PROBES = 200  # distinct values, from all over a column, that suggest how to read the rest
_FEW_LEVELS = 20
_VALUE = re.compile(r"(?i)\W*(\d|inf|true|false)|q\d|[a-z]{3}[a-z\W]*\d")  # may not be a word
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id\W*|id[\W_].*|(user|customer|passenger|patient|order|row)id)"
    r"|.*[a-z]I[dD]|(?i:index|row[\W_]?(names?|number))"
)


def infer(column: Column, categorical: bool = False) -> Typed:
    """The column's feature, and its values as the core reads them."""
    name, cells = column.name, column.cells
    if is_empty(cells):
        return Feature(name, empty=True), np.full(len(is_missing(cells)), np.nan)
    if categorical or (isinstance(cells, Coded) and cells.declared):
        return _category(column, as_coded(column))
    if isinstance(cells, Moments):
        return moments_feature(name, cells)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "b":
            return Feature(name, "boolean"), cells
        if has_huge_integers(cells):
            check_integers(name, np.unique(cells).tolist())
        values = native(without_na_numbers(column, cells))
        return Feature(name, decimal=column.origin.decimal), values
    coded = as_coded(column)
    try:
        return _quantity(column, coded) or _category(column, coded)
    except CellError as error:
        if column.origin.untyped or len(coded.values) > _FEW_LEVELS:
            raise
        notice(joined([*error.args, "As the column holds text, it is used as categorical."], " "))
        return _category(column, coded)


def is_named_id(column: Column) -> bool:
    """Whether a column is named like an id, and its whole numbers or texts are all different."""
    if not _ID_NAME.fullmatch(column.name) or isinstance(cells := column.cells, Moments):
        return False
    values = (cells.codes if isinstance(cells, Coded) else cells)[~is_missing(cells)]
    values.sort()  # np.unique may fill a hash table, which no bound on memory covers
    whole = values.dtype.kind != "f" or (values == np.floor(values)).all()
    return bool(len(values) >= 10 and whole and (values[1:] != values[:-1]).all())


def nearly_all_differ(n_levels: int, codes: np.ndarray) -> bool:
    """Whether a text column is different in almost every row, so that nothing generalises."""
    return n_levels >= max(10, len(codes) // 3) and n_levels >= 0.9 * int(np.sum(codes >= 0))


def note_spellings(name: str, levels: list[str] | tuple[str, ...]) -> None:
    """Point out levels that differ only in case, spacing or typography."""
    folded = {level: fold(str(level)).rstrip(".") for level in levels}
    counts = Counter(folded.values())
    if alike := sorted((key, level) for level, key in folded.items() if counts[key] > 1):
        notice(
            f"Column {name!r} has levels that differ only in case, spacing or typography, "
            f"and they are kept apart: {listing([level for _, level in alike], 6)}."
        )


def text_kind(text: str, date_format: str | None = None, thousands: str | None = None) -> str:
    """What a text looks like: "word", "number", or a kind of moment."""
    return moment_kind(text, date_format) or ("number" if is_number(text, thousands) else "word")


def _category(column: Column, coded: Coded) -> Typed:
    check_levels(column.name, len(coded.values))
    coded = canonical(coded, column.origin.untyped)
    if not (levels := tuple(coded.values)):
        return infer(replace(column, cells=coded))
    if coded.ordered:
        positions = coded.spread(range(len(levels)), np.nan, np.float64)
        return Feature(column.name, "ordered", levels), positions
    return Feature(column.name, "category", levels), coded.codes


def _quantity(column: Column, coded: Coded) -> Typed | None:
    """The column as booleans, moments or numbers; None if it is a column of words or codes."""
    name, text, options = column.name, filled_text(coded), column.origin.options
    if not text.values:
        return infer(replace(column, cells=text))
    if not may_be_quantity(text.values[:: (step := probe_step(len(text.values)))], options):
        return None
    probes = sorted(text.values)[::step]  # the same for any order of the rows
    kind, unit, likely = guess_kind(probes, options)
    kind = "boolean" if are_booleans(text) else kind
    whole = kind == "number" and all(map(WHOLE.fullmatch, text.values))
    # A frame that holds whole numbers as text does so on purpose.
    on_purpose = whole and not column.origin.untyped and text.values == coded.values
    if kind == "number" and (not likely or on_purpose or are_codes(text)):
        return None
    feature, results = read_text(Feature(name, kind, unit=unit), column, text)
    if None in results:
        unread = np.array([result is None for result in results])
        if not are_strays(feature, text.counts(), unread):
            return None
    values = spread(column, text, feature, results)
    if whole and beyond_float(values):
        check_integers(name, (int(value) for value in text.values if len(value) < 300))
    if kind in ("number", "boolean"):
        return feature, values > 0 if kind == "boolean" and not is_missing(text).any() else values
    return as_moments(feature, values)


def probe_step(n_values: int) -> int:
    return n_values // _PROBES + 1


def may_be_quantity(some: list[str], options: ReadOptions) -> bool:
    return bool(options.date_format) or any(map(_VALUE.match, some))


def guess_kind(probes: list[str], options: ReadOptions) -> tuple[str, str | None, bool]:
    """The kind and the unit to try, and whether any of these texts is more than a word."""
    kinds = Counter(text_kind(probe, options.date_format, options.thousands) for probe in probes)
    unit = usual_unit(probes) if kinds.pop("word", 0) else None
    common = (kind for kind, n in kinds.most_common(1) if 3 * n >= len(probes))
    return next(common, "number"), unit, bool(kinds or unit)


def as_moments(feature: Feature, seconds: np.ndarray) -> Typed:
    found, values = moments_feature(feature.name, Moments(feature.kind, seconds))
    return replace(found, date_format=feature.date_format), values


def are_strays(feature: Feature, counts: np.ndarray, unread: np.ndarray) -> bool:
    """Whether the values that could not be read are faults, rather than the column's nature."""
    words = counts[unread]
    if (n_read := len(counts) - len(words)) <= _FEW_LEVELS:
        # Among a few values that repeat, as in 0, 1, 2, 3+, a word that repeats is one more.
        repeating = words.max() > 1 and counts.sum() - words.sum() >= 2 * n_read
        return not (repeating or feature.unit) and len(words) <= n_read
    if len(words) <= max(5, len(counts) // 10) or 10 * words.sum() <= counts.sum():
        return True
    notice(f"Column {feature.name!r} mixes numbers or dates with words; it is used as categorical.")
    return False
