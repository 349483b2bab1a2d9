"""What a model remembers about one column."""

import datetime as dt
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..cells import SECONDS_PER_DAY
from ..limits import MAX_LEVELS
from .dates import EPOCH

KINDS = ("number", "category", "ordered", "boolean", "date", "datetime", "time", "duration")


@dataclass(frozen=True)
class Feature:
    """A column's name and type. The core sees each kind as a number:

    number     itself
    category   the position in `levels`, which are sorted; -1 when missing
    ordered    the position in `levels`, which keep their declared order
    boolean    0 or 1
    date       days since 1970-01-01
    datetime   seconds since 1970-01-01 00:00, in UTC if the data had a time zone
    time       seconds since midnight
    duration   seconds

    `decimal`, `date_format` and `unit` record how the training text was spelled, to settle cells
    such as 1,234, 01/02/2024 and 5 mm at prediction. An `empty` column had no value in training.
    One that is `left_out`, such as an id, only holds its place; prediction does not need it.
    """

    name: str
    kind: str = "number"
    levels: tuple[Any, ...] = ()
    decimal: str | None = field(default=None, compare=False)
    date_format: str | None = field(default=None, compare=False)
    empty: bool = False
    left_out: bool = False
    unit: str | None = field(default=None, compare=False)

    def decode(self, number: float) -> Any:
        """The user's value for a stored number, or None for a missing one.

        A threshold between two values gives the greatest value at or below it, so `x <= t`
        and `x <= decode(t)` send the same rows left. Numbers, infinite thresholds and moments
        beyond the range of `datetime` are returned as they are.
        """
        number = float(number)
        if self.kind == "number" or not math.isfinite(number):
            return None if math.isnan(number) else number
        if self.kind in ("category", "ordered"):
            return self.levels[min(int(number), len(self.levels) - 1)] if number >= 0 else None
        if self.kind == "boolean":
            return number >= 1
        try:
            if self.kind == "date":
                return EPOCH.date() + dt.timedelta(days=math.floor(number))
            micros = round(number * 1e6)
            span = dt.timedelta(microseconds=micros - (micros / 1e6 > number))
            if self.kind == "time":
                return dt.time.max if number >= SECONDS_PER_DAY else (EPOCH + span).time()
            return span if self.kind == "duration" else EPOCH + span
        except OverflowError:
            return number

    def to_dict(self) -> dict[str, Any]:
        """The fields that are set, as plain JSON."""
        entries = asdict(self) | {"levels": list(self.levels)}
        return {key: value for key, value in entries.items() if value or key == "name"}

    @classmethod
    def from_dict(cls, entries: dict[str, Any]) -> "Feature":
        levels = entries.get("levels", [])
        feature = replace(cls(**entries), levels=tuple(levels))
        if not (
            isinstance(feature.name, str)
            and feature.kind in KINDS
            and isinstance(levels, list)
            and bool(levels) == (feature.kind in ("category", "ordered"))
            and all(isinstance(level, str | int | float) for level in levels)
            and len(set(levels)) == len(levels) <= MAX_LEVELS
            and feature.decimal in (None, ".", ",")
            and all(isinstance(text, str | None) for text in (feature.date_format, feature.unit))
            and type(feature.empty) is type(feature.left_out) is bool
        ):
            raise ValueError(f"feature {feature.name!r} is not valid")
        return feature
