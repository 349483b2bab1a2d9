"""Conditions and predictions in the user's terms."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from .. import checks
from ..description import Description
from ..tree.rules import Term
from ..tree.structure import Tree
from .conditions import Condition, Fallback, Splits

_PUNCTUATION = re.compile(r"""[,{}\[\]]|^"|^missing$""")
_PART_OF_WORDS = "\u00a0\u200c\u200d\u3000"  # spaces and joiners that some scripts need


def printable(value: Any) -> str:
    """On one line, with control characters spelled out."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _PART_OF_WORDS else repr(c)[1:-1] for c in text)


def quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def shorten(text: str, most: int) -> str:
    """Without its middle if it is too long, since similar names often differ at the end."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 3
    return text[: most - 1 - tail] + "…" + text[len(text) - tail :]


def exact(number: float) -> str:
    """The shortest decimal that reads back as the same number."""
    return repr(number).removesuffix(".0")


def tidy(threshold: float) -> tuple[str, str, str]:
    """A threshold without the rounding error of a midpoint, and the signs for its two sides.

    The signs send the printed number itself as the model does, and no other number of up to 15
    digits lies between it and the threshold.
    """
    text = exact(threshold)
    if len(text) > 16 and ("999" in text or "000" in text) and abs(threshold) < 1e12:
        short = f"{threshold:.15g}"
        if len(short) < len(text) - 3:
            return (short, "<", ">=") if float(short) > threshold else (short, "<=", ">")
    return text, "<=", ">"


def rounded(number: float, digits: int) -> str:
    """To that many significant digits, but with the whole part in full."""
    return f"{number:.0f}" if 10**digits - 1 <= abs(number) < 1e15 else f"{number:.{digits}g}"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0.005 <= share < 0.995 or not 0 < share < 1 - 1e-12:
        return f"{share:.0%}"
    return "<1%" if share < 0.5 else ">99%"


def plural(count: int, one: str, many: str = "") -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def names_for(parameter: str, given: Any, own: Sequence[Any]) -> list[str]:
    if given is None or given is True:  # scikit-learn takes True for the model's own
        given = own
    if isinstance(given, str) or not isinstance(given, Collection) or len(given) != len(own):
        raise checks.refuse(parameter, given, f"a list of {plural(len(own), 'name')}")
    return [str(name) for name in given]


class Wording:
    """True to the model by default. Pictures round numbers to `digits`, and cut names to `longest`.

    Tests say where missing values go if their column had any in training, or with `show_missing`.
    """

    def __init__(
        self,
        model: Description,
        feature_names: Any = None,
        class_names: Any = None,
        *,
        max_levels: int | None = None,
        digits: int | None = None,
        longest: int = 2**31,
        show_missing: bool = False,
    ) -> None:
        self.features = model.schema.features
        self.says_missing: list[bool] = [True] * len(self.features)
        if not checks.flag("show_missing", show_missing) and model.complete is not None:
            self.says_missing = (~model.complete).tolist()
        self.digits = None if digits is None else checks.integer("digits", digits, 1, 17)
        self.longest = longest
        self.max_levels = (
            None if max_levels is None else checks.integer("max_levels", max_levels, 1)
        )
        names = names_for("feature_names", feature_names, model.schema.names)
        self.names = [self.label(name) for name in names]
        self.target = self.label(model.schema.target or "")
        self.classes: list[str] = []
        self.model = model
        if model.classes is not None:
            labels = names_for("class_names", class_names, list(model.classes))
            self.classes = [self.label(label) for label in labels]

    def label(self, value: Any) -> str:
        return shorten(printable(value), self.longest)

    def number(self, number: float) -> str:
        """When rounding, a number that is short but for the last bit, such as 2008.5, is kept."""
        if self.digits in (None, 17):
            return exact(number)
        if len((text := f"{number:.14g}").strip("-0.")) <= 8 or (2 * number).is_integer():
            return text
        return rounded(number, self.digits or 17)

    def threshold(self, number: float) -> tuple[str, str, str]:
        """A numeric column's threshold, and the signs for its lower and upper sides."""
        return tidy(number) if self.digits is None else (self.number(number), "<=", ">")

    def mentions_gaps(self, feature: int, terms: Sequence[Term] = ()) -> bool:
        """Whether a test of that column, or of those terms' sum, says where missing values go."""
        if not terms:
            return self.says_missing[feature]
        return any(self.says_missing[term.feature] for term in terms)

    def subject(self, condition: Condition) -> str:
        """The column's name, or the weighted sum."""
        if not condition.terms:
            return self.names[condition.feature]
        first, *rest = condition.terms
        return self._term(first, first.weight) + "".join(
            f" {'-' if t.weight < 0 else '+'} {self._term(t, abs(t.weight))}" for t in rest
        )

    def _term(self, term: Term, weight: float) -> str:
        name = self.names[term.feature]
        if not math.isnan(term.fill):
            name = f"({name}, or {self.number(term.fill)} if missing)"
        return name if weight == 1 else f"{self.number(weight)} * {name}"

    def _level(self, level: Any) -> str:
        text = self.label(level)
        return quoted(text, '"') if _PUNCTUATION.search(text) else text

    def levels(self, feature: int, codes: Iterable[int]) -> str:
        levels, ordered = self.features[feature].levels, sorted(codes)
        shown = [self._level(levels[code]) for code in ordered[: self.max_levels]]
        hidden = len(ordered) - len(shown)
        return ", ".join(shown) + (f" and {hidden:,} more" if hidden else "")

    def _set(self, condition: Condition, codes: Iterable[int]) -> str:
        return "{" + self.levels(condition.feature, codes) + "}"

    def _value(self, condition: Condition, threshold: float) -> tuple[str, str, str]:
        """As `threshold`, for a test of any kind."""
        feature = self.features[condition.feature]
        if condition.terms:
            return self.number(threshold), "<=", ">"
        if feature.kind == "number":
            return self.threshold(threshold)
        value = feature.decode(threshold)
        return self._level(value) if feature.levels else str(value), "<=", ">"

    def _membership(self, condition: Condition, closed: bool) -> str:
        """If `closed`, the levels that have no answer are known to go with missing values."""
        levels, rivals = condition.levels or frozenset(), condition.rivals
        count = len(self.features[condition.feature].levels)
        if closed and condition.missing:
            if 0 < len(rivals) < count - len(rivals):
                return f"not in {self._set(condition, rivals)}"
            levels = frozenset(range(count)) - rivals
        text = f"in {self._set(condition, levels)}"
        if not closed and len(levels) + len(rivals) < count:
            return f"{text}, not {self._set(condition, rivals)}"
        return text if levels else ""

    def parts(self, condition: Condition, closed: bool = True) -> tuple[str, str, str]:
        """The test without its fallbacks: what stands before the subject, the subject, the rest."""
        low, high, before = condition.low, condition.high, ""
        subject, closed = self.subject(condition), closed and not condition.fallbacks
        or_missing = condition.missing and closed
        if high == math.inf:
            high = None
        if condition.levels is not None:
            test = self._membership(condition, closed)
        elif low == math.inf or condition.is_empty:
            test = ""
        elif low is None and high is None:
            return "", subject, "is anything" if or_missing else "is not missing"
        elif self.features[condition.feature].kind == "boolean" and not condition.terms:
            test = "is false" if low is None else "is true"
        elif high is None:
            value, _, above = self._value(condition, low)  # type: ignore[arg-type]
            test = f"{above} {value}"
        else:
            value, below, _ = self._value(condition, high)
            test = f"{below} {value}"
            if low is not None:
                value, _, above = self._value(condition, low)
                before = f"{value} {above.replace('>', '<')} "
        if not test:
            return "", subject, "is missing"
        or_missing = or_missing and self.mentions_gaps(condition.feature, condition.terms)
        return before, subject, f"{test} or missing" if or_missing else test

    def test(self, condition: Condition, closed: bool = True) -> str:
        before, subject, rest = self.parts(condition, closed)
        return f"{before}{subject} {rest}"

    def condition(self, condition: Condition, among_others: bool = False) -> str:
        """The whole condition. One that is joined to others by "and" has its "or" in brackets."""
        text = self.test(condition)
        if among_others and condition.missing and text.endswith(" or missing"):
            return f"({text})"
        return text + "".join(map(self._fallback, condition.fallbacks))

    def _fallback(self, fallback: Fallback) -> str:
        tests = [self.test(surrogate, False) for surrogate in fallback.surrogates]
        return f" [if missing: {'; else '.join([*tests, 'yes' if fallback.default else 'no'])}]"

    def branches(self, splits: Splits, nodes: Iterable[int]) -> list[tuple[str, str]]:
        """For each node, the tests that lead to its two children, without fallbacks."""
        names, special, missing_left = self.names, splits.special, splits.missing_left
        features, thresholds = splits.features, splits.thresholds
        numeric = [feature.kind == "number" for feature in self.features]
        spelled = tidy if self.digits is None else self.threshold
        gaps = [" or missing" * says for says in self.says_missing]
        found = []
        for node in nodes:
            feature, threshold = features[node], thresholds[node]
            if special[node] or not numeric[feature] or threshold == math.inf:
                left, right = splits.sides(node)
                found.append((self.test(left), self.test(right)))
                continue
            name, gap = names[feature], gaps[feature]  # as `test` has it, but much faster
            value, below, above = spelled(threshold)
            if missing_left[node]:
                found.append((f"{name} {below} {value}{gap}", f"{name} {above} {value}"))
            else:
                found.append((f"{name} {below} {value}", f"{name} {above} {value}{gap}"))
        return found

    def predictions(self, tree: Tree, nodes: np.ndarray, decimals: int | None = None) -> list[str]:
        """Each node's class or mean. Means get enough digits to be told apart."""
        if not tree.is_regression:
            return [self.classes[code] for code in tree.decisions(self.model.costs)[nodes].tolist()]
        means = tree.value[nodes, 0, 0]
        if decimals is not None:
            return [f"{mean:.{decimals}f}" for mean in means.tolist()]
        digits = 6 if self.digits is None or self.digits > 6 else 3
        low, high = np.sort(means)[[len(means) // 4, -1 - len(means) // 4]].tolist()
        if low < high and math.isfinite(ratio := max(-low, high) / (high - low)):
            digits = min(digits + max(0, int(math.log10(ratio or 1))), 17)
        return [rounded(mean, digits) for mean in means.tolist()]
