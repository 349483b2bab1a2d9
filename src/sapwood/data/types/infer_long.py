"""Typing and reading a column of very many distinct texts as usual, but a chunk at a time."""

from bisect import bisect_right
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..cells import Coded, Column, Origin
from ..containers.arrays import beyond_float
from ..limits import MAX_EXACT_INTEGER, check_integers
from ..long_text import LongText
from ..options import NA_MARKS
from .conform import conform_quantity, read_text, spread
from .feature import Feature
from .infer import (
    Typed,
    are_strays,
    as_moments,
    guess_kind,
    infer,
    may_be_quantity,
    nearly_all_differ,
    probe_step,
)
from .numerals import PADDED, PLAIN, WHOLE, are_codes, parse_number, without_na_numbers
from .spellings import Spellings

_FEW = 50  # distinct texts, which could be the spellings of true and false
_BUCKETS = 50_000  # into which texts are put, so that only a few of them need sorting


def infer_long(name: str, cells: LongText, origin: Origin) -> Typed | None:
    """The column's feature and values, or None if it is text that differs in almost every row."""
    coded, text = _cleaned(cells, origin)
    if len(text) <= _FEW:
        return infer(Column(name, cells.in_memory(name), origin))
    if found := _quantity(name, text, origin, as_written=len(text) == len(coded)):
        return found
    plain = origin.untyped and all(map(PLAIN["."].fullmatch, text.values()))
    levels = text if plain else coded  # among codes, NA is missing
    if nearly_all_differ(len(levels), levels.codes):
        return None
    return infer(Column(name, cells.in_memory(name), origin), categorical=True)


def long_quantity(name: str, cells: LongText, origin: Origin) -> Typed | None:
    """The column as numbers or moments, if it is those."""
    _, text = _cleaned(cells, origin)
    return _quantity(name, text, origin, as_written=False) if len(text) > _FEW else None


def conform_long(feature: Feature, name: str, cells: LongText, origin: Origin) -> np.ndarray:
    """As `conform_quantity`."""
    spellings, origin = _spellings(feature, cells, origin), _first_rows(cells, origin)
    spellings.check(name, origin)
    places = iter(range(len(cells)))

    def read(chunk: list[Any]) -> np.ndarray:
        here = origin.of_rows(np.fromiter(places, np.intp, len(chunk)))
        return conform_quantity(feature, Column(name, spellings.completed(_listed(chunk)), here))

    return cells.spread(cells.by_chunk(read, np.float64), np.nan)


def decimal_examples(cells: LongText) -> list[str]:
    """A few values that show the decimal mark just as the whole column does."""
    found: dict[str, str] = {}
    for value in replace(cells, trimmed=True).values():
        if value not in NA_MARKS:
            if "." in value or "," in value:
                found.setdefault("marked", value)
            found |= {m: value for m in ".," if m not in found and parse_number(value, m) is None}
            if "." in found and "," in found:
                break
    return [*found.values()]


def _cleaned(cells: LongText, origin: Origin) -> tuple[LongText, LongText]:
    """What `as_coded` and then `filled_text` give."""
    coded, absent = replace(cells, trimmed=True), {"", *origin.options.na_values}
    if any(str(value).strip() != value for value in cells.values()):
        coded = coded.merged()
    coded = coded.only(~coded.each(absent.__contains__, bool))
    return coded, coded.only(~coded.each(NA_MARKS.__contains__, bool))


def _quantity(name: str, text: LongText, origin: Origin, as_written: bool) -> Typed | None:
    picked = np.zeros(len(text), bool)
    picked[:: (step := probe_step(len(text)))] = True
    if not may_be_quantity([*text.values(picked)], origin.options):
        return None
    kind, unit, likely = guess_kind(_in_order(text, step), origin.options)
    whole = kind == "number" and all(map(WHOLE.fullmatch, text.values()))
    are_text = (isinstance(value, str) for value in replace(text, trimmed=False).values())
    if whole and as_written and not origin.untyped and all(are_text):
        return None
    if kind == "number" and (not likely or _are_codes(text)):
        return None

    feature = Feature(name, kind, unit=unit)
    picked[_spellings(feature, text, origin).rows] = (
        True  # so each spelling is among them, and in about its share
    )
    column, examples = _picked(name, text, picked, origin)
    feature, _ = read_text(feature, column, examples)
    results = text.by_chunk(partial(_read, feature, origin, examples.values), np.float64)
    if (unread := np.isnan(results)).any():
        if not are_strays(feature, text.counts(), unread):
            return None
        picked[unread.argmax()] = True
    column, examples = _picked(name, text, picked, origin)
    found = [None if result != result else result for result in results[picked].tolist()]
    spread(column, examples, feature, found)  # for its errors
    values = text.spread(results, np.nan)
    if kind != "number":
        return as_moments(feature, values)
    if whole and beyond_float(values := without_na_numbers(column, values)):
        large = np.sort(results[np.abs(results) >= MAX_EXACT_INTEGER])
        twins = np.isin(results, large[1:][large[1:] == large[:-1]][:_FEW])
        check_integers(name, (int(value) for value in text.values(twins) if len(value) < 300))
    return feature, without_na_numbers(column, values)


def _spellings(feature: Feature, text: LongText, origin: Origin) -> Spellings:
    """In which each value counts as a row."""
    spellings, start = Spellings(feature, origin.options), 0
    for chunk in text.chunks():
        spellings.add(_listed(chunk), start)
        start += len(chunk)
    return spellings


def _first_rows(text: LongText, origin: Origin) -> Origin:
    """For a column of the values, whose errors name the first row that has one."""
    return replace(origin, where=lambda code: origin.where(int((text.codes == code).argmax())))


def _listed(values: list[str]) -> Coded:
    return Coded(np.arange(len(values)), values)


def _picked(name: str, text: LongText, which: np.ndarray, origin: Origin) -> tuple[Column, Coded]:
    """Some values as a column of their own."""
    places, cells = np.flatnonzero(which), _listed([*text.values(which)])
    return Column(name, cells, _first_rows(text, origin).of_rows(places)), cells


def _read(feature: Feature, origin: Origin, examples: list[str], chunk: list[str]) -> list[float]:
    """Texts in the spelling that the examples have settled; NaN for one that does not fit."""
    if feature.kind == "number":
        origin = replace(origin, options=origin.options.updated(decimal=feature.decimal or "."))
    cells = _listed(chunk + examples)
    _, results = read_text(feature, Column(feature.name, cells, origin), cells)
    return [np.nan if result is None else result for result in results[: len(chunk)]]


def _in_order(text: LongText, step: int) -> list[str]:
    """`sorted(values)[::step]`, with few of the values in memory."""
    picked = np.zeros(len(text), bool)
    picked[:: len(text) // _BUCKETS + 8] = True
    buckets = text.each(partial(bisect_right, sorted(text.values(picked))), np.int32)
    sizes, ranks = np.bincount(buckets), np.arange(0, len(text), step)
    holders = np.searchsorted(np.cumsum(sizes), ranks, "right")
    wanted = np.bincount(holders, minlength=len(sizes)) > 0
    found, passed_over = sorted(text.values(wanted[buckets])), np.cumsum(sizes * ~wanted)
    return [found[place] for place in (ranks - passed_over[holders]).tolist()]


def _are_codes(text: LongText) -> bool:
    if not any(map(PADDED.fullmatch, text.values())):
        return False
    shapes: dict[str, int] = {}

    def shape(value: str) -> int:
        """All that `are_codes` looks at."""
        other = "." if "." in value or "," in value else "x"
        digits = "01"[not PADDED.fullmatch(value)].ljust(len(value), "1")
        return shapes.setdefault(digits if value.isdigit() else other, len(shapes))

    codes = text.spread(text.each(shape, np.int32), -1)
    return are_codes(Coded(codes, [*shapes]))
