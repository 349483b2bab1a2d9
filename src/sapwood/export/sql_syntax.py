"""Names, values and conditions in SQL."""

import datetime as dt
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from .. import checks
from ..data import Feature
from ..tree.structure import Term
from .conditions import Condition
from .wording import quoted

DIALECTS = ("standard", "sqlite", "duckdb")


def double(number: float) -> str:
    """A literal that engines read as this very double.

    Without an exponent it would be a DECIMAL. SQLite rounds twice when it reads a number, so
    a decimal that lies almost halfway between two doubles is given more digits.
    """
    if not math.isfinite(number):
        raise ValueError(f"The model holds the number {number}, which SQL cannot write.")
    text = repr(number)
    if abs(float(Decimal(text) - Decimal(number))) > 0.47 * math.ulp(number):
        text = f"{number:.18g}"
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which SQL cannot write.")
    return quoted(text, mark)


def literal(value: Any) -> str:
    """A level or a class."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return double(value)
    return str(value) if isinstance(value, int) else _quoted(str(value), "'")


def _moment_after(feature: Feature, threshold: float) -> str:
    """The first day or microsecond above a threshold, spelled so that it also sorts as text."""
    last, tick = feature.decode(threshold), dt.timedelta(microseconds=1)
    if feature.kind == "date":
        return f"'{last + dt.timedelta(days=1)}'"
    if last == dt.time.max:
        return "'24:00:00'"
    if feature.kind == "time":
        text = str((dt.datetime.combine(dt.date.min, last) + tick).time())
    else:
        text = str(last + tick)
    return literal(text.rstrip("0") if "." in text else text)


class Syntax:
    def __init__(self, features: Sequence[Feature], names: Sequence[str], dialect: str) -> None:
        self.features, self.names = features, names
        self.dialect = checks.one_of("dialect", dialect, DIALECTS)
        self._used: dict[bytes, int] = {}

    def _column(self, feature: int) -> str:
        name = self.names[feature]
        other = self._used.setdefault(name.encode().lower(), feature)
        if other != feature:
            raise ValueError(
                f"SQL cannot tell the columns {self.names[other]!r} and {name!r} apart. "
                "Give other names with feature_names."
            )
        # SQLite takes an unknown name in double quotes for a string, and would give no error.
        return _quoted(name, "`" if self.dialect == "sqlite" else '"')

    def _term(self, term: Term) -> str:
        value = self._column(term.feature)
        if not math.isnan(term.fill):
            value = f"COALESCE({self._without_nan(value)}, {double(term.fill)})"
        return f"{double(term.weight)} * {value}"

    def _without_nan(self, value: str) -> str:
        return f"NULLIF({value}, 'NaN'::DOUBLE)" if self.dialect == "duckdb" else value

    def _subject(self, condition: Condition) -> str:
        if condition.terms:
            return self._without_nan(" + ".join(map(self._term, condition.terms)))
        column, kind = self._column(condition.feature), self.features[condition.feature].kind
        if kind == "datetime" and self.dialect == "sqlite":
            return f"REPLACE({column}, 'T', ' ')"
        if kind == "duration" and self.dialect == "duckdb":
            return f"EPOCH({column})"
        return self._without_nan(column) if kind == "number" else column

    def _as_levels(self, condition: Condition) -> Condition:
        """A cut of ordered levels as two lists, since SQL does not know their order."""
        count = len(self.features[condition.feature].levels)
        if condition.levels is not None or condition.terms or not count:
            return condition
        cut = condition.high if condition.low is None else condition.low
        lower = frozenset(code for code in range(count) if code <= cut)  # type: ignore[operator]
        upper = frozenset(range(count)) - lower
        levels, rivals = (lower, upper) if condition.low is None else (upper, lower)
        return condition._replace(levels=levels, rivals=rivals)

    def _among(self, condition: Condition, codes: Iterable[int]) -> str:
        levels = self.features[condition.feature].levels
        listed = ", ".join(literal(levels[code]) for code in sorted(codes))
        return f"{self._column(condition.feature)} IN ({listed})" if listed else "FALSE"

    def _answer(self, condition: Condition) -> str:
        """One side of one test: TRUE, FALSE, or NULL where it has no answer."""
        if condition.levels is not None:
            yes, no = (self._among(condition, s) for s in (condition.levels, condition.rivals))
            return f"CASE WHEN {yes} THEN TRUE WHEN {no} THEN FALSE END"
        subject, feature = self._subject(condition), self.features[condition.feature]
        above, cut = (0, condition.high) if condition.low is None else (1, condition.low)
        assert cut is not None
        if cut == math.inf:
            return f"CASE WHEN {subject} IS NOT NULL THEN {literal(not above)} END"
        if cut == -math.inf:
            return f"{subject} {('<', '>=')[above]} {double(-sys.float_info.max)}"
        if condition.terms or feature.kind in ("number", "duration"):
            return f"{subject} {('<=', '>')[above]} {double(cut)}"
        if feature.kind == "boolean":
            return f"{subject} = {literal(bool(above))}"
        return f"{subject} {('<', '>=')[above]} {_moment_after(feature, cut)}"

    def condition(self, condition: Condition) -> str:
        """True exactly for the rows that take one side of a split."""
        condition = self._as_levels(condition)
        if condition.fallbacks:
            surrogates, _, default = condition.fallbacks[0]
            answers = map(self._answer, (condition, *map(self._as_levels, surrogates)))
            return f"COALESCE({', '.join(answers)}, {literal(default)})"
        if condition.levels is not None:
            if not condition.missing:
                return self._among(condition, condition.levels)
            return f"COALESCE(NOT {self._among(condition, condition.rivals)}, TRUE)"
        answer = self._answer(condition)
        return f"COALESCE({answer}, TRUE)" if condition.missing else answer
