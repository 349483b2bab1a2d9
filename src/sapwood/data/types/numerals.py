"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 5%, $12, (3)."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from typing import Any

import numpy as np

from ..cells import Coded, Column, Origin
from ..notices import say_which
from ..options import NA_MARKS

WHOLE = re.compile(r"[-+]?[0-9]+")
PADDED = re.compile(r"0[0-9]+")  # a code, such as the zip code 02134, rather than a quantity
PLAIN = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)",
        re.IGNORECASE | re.ASCII,
    )
    for mark in ".,"
}
_CURRENCY = "[$€£¥₹]"
# 12A, 4G and 5th are labels.
_WITH_UNIT = re.compile(
    r"([-+−]?\d[\d.,]*(?:\s\d{3}[\d.,]*)*)(?!(?:[A-Z]|st|nd|rd|th|[eE]\d)$)\s?"
    r"(°\s?[CF]?|(?:sq|cu|fl)\.? \w+\.?|[^\W\d_]{1,12}(?:\^?[23]|/\w+|\.)?)"
)


@cache
def _dressed(decimal: str, thousands: str | None) -> re.Pattern[str]:
    marks = re.escape(thousands or ("," if decimal == "." else ".") + " '’\xa0\u202f")
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in marks else ""
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−]?)(?:{_CURRENCY}\s?(?P<late_sign>[-−]?))?"
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+{lakhs}|[0-9]*)"
        rf"(?:[{decimal}](?P<fraction>[0-9]+))?"
        rf"(?:\s?(?:(?P<percent>%)|{_CURRENCY}))?(?(open)\))"
    )


def parse_number(text: str, decimal: str = ".", thousands: str | None = None) -> float | None:
    """The number that `text` spells with this decimal mark, if any."""
    if PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    match = _dressed(decimal, thousands).fullmatch(text)
    if match is None or not (match["whole"] or match["fraction"]):
        return None
    digits = re.sub(r"\D", "", match["whole"])
    number = float(f"{digits}.{match['fraction'] or 0}e{-2 if match['percent'] else 0}")
    negative = match["open"] or match["late_sign"] or match["sign"] in ("-", "−")
    return -number if negative else number


def is_number(text: str, thousands: str | None = None) -> bool:
    return any(parse_number(text, mark, thousands) is not None for mark in ".,")


def are_codes(text: Coded) -> bool:
    """Whether digits are padded with zeros to one width, or often start with one.

    A single short cell such as 07 is a slip of the hand.
    """
    padded = [PADDED.fullmatch(value) is not None for value in text.values]
    if not any(padded) or set(".,") & set("".join(text.values)):
        return False
    width, *others = {len(value) for value in text.values if value.isdigit()}
    n_padded = text.counts()[padded].sum()
    return bool(n_padded > max(1, len(text.codes) / 5) if others else n_padded > 1 or width > 4)


def usual_unit(texts: list[str]) -> str | None:
    """The unit, such as mm, that is commonest, if most of these texts are a number and a unit."""
    units = Counter(match[2] for match in map(_WITH_UNIT.fullmatch, texts) if match)
    return units.most_common(1)[0][0] if 2 * units.total() > max(2, len(texts)) else None


def shown_decimal(columns: Iterable[list[str]]) -> str | None:
    """The decimal mark of a file, if some columns fit only that mark and none only the other."""
    marked = ({*map(str.strip, ts)} - NA_MARKS for ts in columns if re.search("[.,]", "".join(ts)))
    odd = ({m: filterfalse(PLAIN[m].fullmatch, ts) for m in ".,"} for ts in marked)
    fits = ([m for m in ts if None not in (parse_number(t, m) for t in ts[m])] for ts in odd)
    shown = {marks[0] for marks in fits if len(marks) == 1}
    return shown.pop() if len(shown) == 1 else None


def with_shown_decimal(origin: Origin, columns: Iterable[list[str]]) -> Origin:
    """A text file's origin, with the mark that its text columns show if its sample showed none."""
    if origin.decimal or not origin.untyped:
        return origin
    return replace(origin, decimal=shown_decimal(columns))


def read_numbers(
    column: Column, coded: Coded, stored: str | None = None, unit: str | None = None
) -> tuple[list[float | None], str | None]:
    """Each distinct text as a number, or None where it is not one, and the decimal mark used.

    The mark is the user's; else the one that fits more cells; else that of the rest of the
    file; else the one `stored` with the model.
    """
    origin, texts = column.origin, coded.values
    texts = [text.removesuffix(unit).rstrip() for text in texts] if unit else texts

    def reading(mark: str) -> list[float | None]:
        return [parse_number(text, mark, origin.options.thousands) for text in texts]

    if given := origin.options.decimal_mark:
        return reading(given), given
    joined, point = "".join(texts), reading(".")
    if "," not in joined and "." not in joined:
        return point, origin.decimal
    comma = reading(",")
    if point.count(None) != comma.count(None):
        return (point, ".") if point.count(None) < comma.count(None) else (comma, ",")
    # 1.234 is a plain number except among semicolons, which suggest a decimal comma.
    plain = "," not in joined and origin.sep != ";"
    mark = origin.decimal or stored or ("." if plain else None)
    if mark is None and point != comma and 2 * point.count(None) <= len(point):
        differ = [a != b for a, b in zip(point, comma, strict=True)]
        problem = "can be read with a decimal point or a decimal comma"
        raise column.misfit(coded, differ, problem, say_which("decimal", ".", ","))
    return (comma if mark == "," else point), mark


def number_signature(text: str, thousands: str | None, unit: str | None) -> Hashable:
    """All that `shown_decimal`, `read_numbers` and `check_one_unit` choose by, of one text."""
    bare = text.removesuffix(unit).rstrip() if unit else text
    point, comma = (parse_number(bare, mark, thousands) for mark in ".,")
    fits = point is None, comma is None, *(parse_number(text, mark) is None for mark in ".,")
    signs = frozenset(re.findall(f"[.,%]|{_CURRENCY}", text))
    return fits, point == comma, bool(point or comma), signs, bool(unit and unit in text)


def check_one_unit(column: Column, coded: Coded, numbers: list[Any], unit: str | None) -> None:
    """Refuse a column in which only some cells have the `unit` or a %, or currencies differ."""
    joined = "".join(coded.values)
    units = set(re.findall(f"%|{_CURRENCY}", joined))
    if unit := min(units) if "%" in units or len(units) > 1 else unit:
        odd = [bool(n) and unit not in text for text, n in zip(coded.values, numbers, strict=True)]
        if any(odd) and unit in joined:
            problem = f"lacks the {unit} that other cells have"
            raise column.misfit(coded, odd, problem, "Write the whole column in one unit")


def without_na_numbers(column: Column, values: np.ndarray) -> np.ndarray:
    """`values` with NaN for the numbers that the user named in `na_values`."""
    marks = column.origin.options.na_numbers
    if marks and (missing := np.isin(values, marks)).any():
        return np.where(missing, np.nan, values)
    return values
