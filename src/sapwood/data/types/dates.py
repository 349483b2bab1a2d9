"""Dates, times of day and durations as people write them."""

import datetime as dt
import re
from collections.abc import Hashable
from functools import lru_cache

from ..cells import SECONDS_PER_DAY, Coded, Column
from ..notices import say_which

EPOCH = dt.datetime(1970, 1, 1)

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?:\s?(?:Z|UTC|GMT|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?))?"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_YEAR = r"(?:1[6-9]|20)\d\d"
_DAY = (
    r"\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d{4}\.\d\d?\.\d\d?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|{_YEAR}(?:[-/M](?:0[1-9]|1[0-2])|[- ]?(?:{_MONTH}|Q[1-4]))|{_MONTH}(?:-| ?'| )\d\d"
    rf"|(?:(?:0?[1-9]|1[0-2])[-/]|(?:{_MONTH}|Q[1-4]),?[- /]?){_YEAR}"
    r"|(?:[A-Za-z]{3,9},? )?"
    r"(?:\d\d?\.?[- /]?[A-Za-z]{3,9}\.?,?[- /]?|[A-Za-z]{3,9}\.?[- ]\d\d?,?[- ])\d\d(?:\d\d)?"
)
_THREE_PAIRS = re.compile(r"\d\d-\d\d-\d\d")
_PATTERNS = {
    "datetime": rf"(?P<day>{_DAY})(?:(?:T|,? +){_CLOCK})?",
    "time": _CLOCK,
    "duration": rf"(?P<days>-?\d+) days?(?:,? \+?{_CLOCK})?",
}
_pattern = lru_cache(lambda kind: re.compile(_PATTERNS[kind], re.ASCII))

# Formats for a day whose punctuation has been replaced by spaces. A month means its first day.
_MONTH_FORMATS = ("%b %Y", "%B %Y", "%Y %b", "%Y %B")
_NUMERIC_FORMATS = ("%Y %m %d", "%Y %m", "%m %Y")
_NAMED_FORMATS = tuple(
    f"{weekday}{order} {year}"
    for weekday in ("", "%a ", "%A ")
    for order in ("%d %b", "%b %d", "%d %B", "%B %d")
    for year in ("%Y", "%y")
)
_ORDERS = {
    "%d/%m/%Y": ("%d %m %Y", "%d %m %y"),
    "%m/%d/%Y": ("%m %d %Y", "%m %d %y"),
    "%y-%m-%d": ("%y %m %d",),
    "%b-%y": ("%b %y", "%B %y"),
}

# The seconds of each distinct text, or None; and the format, if its order had to be settled.
Reading = tuple[list[float | None], str | None]


def moment_kind(text: str, date_format: str | None = None) -> str | None:
    """The kind of moment that `text` looks like, if any."""
    if date_format and _by_format(text, date_format) is not None:
        return "datetime" if re.search("%[dmyYbBjcx]", date_format) else "time"
    return next((kind for kind in _PATTERNS if _pattern(kind).fullmatch(text)), None)


def read_moments(column: Column, coded: Coded, kind: str, stored: str | None = None) -> Reading:
    """Read text in the user's format, else the `stored` one, else the only one that fits."""
    texts = coded.values
    matches = list(map(_pattern(kind).fullmatch, texts))

    def reading(date_format: str | None) -> Reading:
        seconds = [_seconds(match, kind, date_format) if match else None for match in matches]
        if date_format and date_format not in _ORDERS:
            exact = [_by_format(text, date_format, kind) for text in texts]
            seconds = [b if a is None else a for a, b in zip(exact, seconds, strict=True)]
        return seconds, date_format

    if given := column.origin.options.date_format or stored:
        return reading(given)
    clear = reading(None)
    if kind != "datetime" or None not in clear[0]:
        return clear
    orders = list(_ORDERS)
    if not any(match and _THREE_PAIRS.fullmatch(match["day"]) for match in matches):
        orders.remove("%y-%m-%d")
    (best, order), (rival, other), *_ = sorted(map(reading, orders), key=lambda r: r[0].count(None))
    if order == "%b-%y" and all(map(_may_end_in_a_day, texts)):
        rival, other = [0.0] * len(texts), f"%b{texts[0][-3:-2]}%d"  # each year could be a day
    if best != rival and best.count(None) >= rival.count(None):
        differ = [a != b for a, b in zip(best, rival, strict=True)]
        remedy = say_which("date_format", order, other)
        raise column.misfit(coded, differ, "can be read as two dates", remedy)
    return best, None if best == rival else order


def date_signature(text: str) -> Hashable:
    """All that `read_moments` chooses an order by, of one text."""
    match = _pattern("datetime").fullmatch(text)
    return match and (_day_signature(match["day"]), _may_end_in_a_day(text))


@lru_cache(maxsize=1 << 14)
def _day_signature(day: str) -> Hashable:
    """Which orders fit, and which of them agree."""
    days = [None, *(_days(day, order) for order in (None, *_ORDERS))]
    return tuple(map(days.index, days)), bool(_THREE_PAIRS.fullmatch(day))


def _may_end_in_a_day(text: str) -> bool:
    return "01" <= text[-2:] <= "31" and "'" not in text


def _seconds(match: re.Match[str], kind: str, date_format: str | None) -> float | None:
    part = match.groupdict("0")
    days = _days(part["day"], date_format) if kind == "datetime" else int(part.get("days", 0))
    hour, minute, second = int(part["hour"]), int(part["minute"]), int(part["second"])
    if days is None or hour > (12 if match["half"] else 24):
        return None
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "Pp" else 0)
    if zone := match["zone"]:
        hour, minute = hour - int(zone), minute - int(zone[0] + part["zone_minute"])
    whole = days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second
    return (whole * 10**6 + int(part["fraction"].ljust(6, "0")[:6])) / 1e6


@lru_cache(maxsize=1 << 14)
def _days(text: str, date_format: str | None) -> int | None:
    """Days since 1970. A `date_format` lends its order to any punctuation."""
    text = re.sub("Q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", text)
    spaced = " ".join(re.findall(r"\d+|[A-Za-z]{2,}", text)).replace("Sept ", "Sep ")
    own = " ".join(re.findall("%[dmyY]", date_format or ""))
    formats = _ORDERS.get(date_format or "", (own,) if len(own) == len("%d %m %Y") else ())
    clear = _MONTH_FORMATS + _NAMED_FORMATS if re.search("[A-Za-z]", spaced) else _NUMERIC_FORMATS
    for each in (*formats, *clear):
        if (seconds := _by_format(spaced, each)) is not None:
            return int(seconds // SECONDS_PER_DAY)
    return None


def _by_format(text: str, date_format: str, kind: str = "datetime") -> float | None:
    try:
        moment = dt.datetime.strptime(text, date_format)
    except (ValueError, re.error):
        return None
    # strptime takes 2024 for 2 February '24 under %y%m%d, so bare digits must fill the format.
    if text.isdigit() and len(text) != len(moment.strftime(date_format)):
        return None
    since = moment.replace(tzinfo=None) - (moment.utcoffset() or dt.timedelta()) - EPOCH
    return since.total_seconds() % SECONDS_PER_DAY if kind == "time" else since.total_seconds()
