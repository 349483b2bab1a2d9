"""Conditions in SQL."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ... import checks
from ...data import Feature
from ...data.cells import SECONDS_PER_DAY
from ...tree.rules import Term
from ..conditions import Condition
from .dialects import DIALECTS, double
from .levels import LevelTests


class Syntax:
    """Conditions on the table's own columns, each of which is read anew wherever it is tested."""

    def __init__(self, features: Sequence[Feature], names: Sequence[str], dialect: str) -> None:
        self.features, self.names = features, names
        self.dialect = DIALECTS[checks.one_of("dialect", dialect, DIALECTS)]
        self._used: dict[bytes, int] = {}
        self._levels: dict[int, LevelTests] = {}

    def _column(self, feature: int) -> str:
        name = self.names[feature]
        other = self._used.setdefault(name.encode().lower(), feature)
        if other != feature:
            raise ValueError(
                f"SQL cannot tell the columns {self.names[other]!r} and {name!r} apart. "
                "Give other names with feature_names."
            )
        return self.dialect.name(name)

    def _value(self, feature: int) -> str:
        """A column as thresholds are compared with it."""
        column, kind = self._column(feature), self.features[feature].kind
        if kind == "duration":
            return self.dialect.seconds(column)
        if kind in ("date", "datetime"):
            return self.dialect.moment(column)
        return self.dialect.number(column) if kind == "number" else column

    def _term(self, term: Term) -> str:
        value = self._value(term.feature)
        if not math.isnan(term.fill):
            value = f"COALESCE({value}, {double(term.fill)})"
        return f"{double(term.weight)} * {value}"

    def _subject(self, condition: Condition) -> str:
        return self._sum(condition.terms) if condition.terms else self._value(condition.feature)

    def _sum(self, terms: Iterable[Term]) -> str:
        """Opposite infinities make a NaN of it, which is missing too."""
        return self.dialect.number(" + ".join(map(self._term, terms)))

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

    def _level_tests(self, index: int) -> LevelTests:
        if index not in self._levels:
            levels = self.features[index].levels
            self._levels[index] = LevelTests(levels, self._column(index), self.dialect)
        return self._levels[index]

    def _among(self, condition: Condition, codes: Iterable[int]) -> str:
        return self._level_tests(condition.feature).among(codes)

    def _after(self, column: str, feature: Feature, cut: float) -> str:
        if feature.kind == "time":
            return self.dialect.after_time(column, feature.decode(cut))
        days = feature.kind == "date"
        last = replace(feature, kind="datetime").decode(cut * SECONDS_PER_DAY if days else cut)
        if isinstance(last, float):
            raise ValueError(f"{feature.name!r} is split at a date outside SQL's years, 1 to 9999.")
        return self.dialect.after_moment(column, last, days)

    def _threshold(self, subject: str, cut: float) -> str:
        return double(cut)

    def _answer(self, condition: Condition) -> str:
        """One side of one test: TRUE, FALSE, or NULL where it has no answer."""
        if condition.levels is not None:
            yes, no = (self._among(condition, s) for s in (condition.levels, condition.rivals))
            return f"CASE WHEN {yes} THEN TRUE WHEN {no} THEN FALSE END"
        subject, feature = self._subject(condition), self.features[condition.feature]
        above, cut = (0, condition.high) if condition.low is None else (1, condition.low)
        assert cut is not None
        if cut == math.inf:
            return f"CASE WHEN {subject} IS NOT NULL THEN {self.dialect.literal(not above)} END"
        if cut == -math.inf:
            return f"{subject} {('<', '>=')[above]} {double(-sys.float_info.max)}"
        if condition.terms or feature.kind in ("number", "duration"):
            return f"{subject} {('<=', '>')[above]} {self._threshold(subject, cut)}"
        if feature.kind == "boolean":
            return f"{subject} = {self.dialect.literal(bool(above))}"
        after = self._after(subject, feature, cut)
        return after if above else f"NOT ({after})"

    def condition(self, condition: Condition) -> str:
        """True exactly for the rows that take one side of a split."""
        condition = self._as_levels(condition)
        if condition.fallbacks:
            surrogates, _, default = condition.fallbacks[0]
            answers = map(self._answer, (condition, *map(self._as_levels, surrogates)))
            return f"COALESCE({', '.join(answers)}, {self.dialect.literal(default)})"
        if condition.levels is not None:
            if not condition.missing:
                return self._among(condition, condition.levels)
            return f"({self._among(condition, condition.rivals)}) IS NOT TRUE"
        answer = self._answer(condition)
        return f"COALESCE({answer}, TRUE)" if condition.missing else answer
