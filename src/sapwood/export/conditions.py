"""What a row must satisfy to take one side of a split. Every output starts from this."""

from typing import NamedTuple

from ..tree.rules import Rule, Term
from ..tree.structure import Tree


class Condition(NamedTuple):
    """A test of one column, or of the weighted sum of `terms`, in the core's numbers.

    A quantity passes if `low < x <= high`, where None is no limit. A level passes if it is in
    `levels` and fails if it is in `rivals`. A missing value or any other level leaves the test
    without an answer. Such a row passes if `missing` is set and all of the `fallbacks` pass it.
    """

    feature: int
    low: float | None = None
    high: float | None = None
    missing: bool = False
    levels: frozenset[int] | None = None
    rivals: frozenset[int] = frozenset()
    terms: tuple[Term, ...] = ()
    fallbacks: tuple["Fallback", ...] = ()

    @property
    def key(self) -> object:
        """Conditions with equal keys can be merged."""
        if self.levels is not None and self.fallbacks:  # each leaves other levels to its fallback
            return self
        return self.terms or self.feature

    @property
    def is_empty(self) -> bool:
        return self.low is not None and self.high is not None and self.low >= self.high

    def admits(self, level: int) -> bool:
        assert self.levels is not None
        return level in self.levels or (self.missing and level not in self.rivals)

    def merged(self, other: "Condition") -> "Condition":
        """The condition that holds where both do."""
        missing = self.missing and other.missing
        fallbacks = _joined(self.fallbacks, other.fallbacks) if missing else ()
        if self.levels is not None and other.levels is not None:
            listed = self.levels | other.levels
            levels = frozenset(filter(other.admits, filter(self.admits, listed)))
            rivals = self.rivals | other.rivals
            return Condition(self.feature, None, None, missing, levels, rivals, (), fallbacks)
        low, high = self.low, self.high
        if other.low is not None and (low is None or other.low > low):
            low = other.low
        if other.high is not None and (high is None or other.high < high):
            high = other.high
        return Condition(self.feature, low, high, missing, None, self.rivals, self.terms, fallbacks)


class Fallback(NamedTuple):
    """A split's surrogates. The first that has an answer decides, and if none has, `default`."""

    surrogates: tuple[Condition, ...]
    agreements: tuple[float, ...]
    default: bool


def _joined(earlier: tuple[Fallback, ...], later: tuple[Fallback, ...]) -> tuple[Fallback, ...]:
    """Fallbacks that cut the same columns in the same order become one."""
    if earlier and len(later) == 1:
        old, new = earlier[-1], later[0]
        same = [one.feature for one in old.surrogates] == [one.feature for one in new.surrogates]
        if same and all(one.levels is None for one in new.surrogates):
            both = tuple(map(Condition.merged, old.surrogates, new.surrogates))
            if not any(one.is_empty for one in both):
                return (*earlier[:-1], Fallback(both, (), old.default and new.default))
    return earlier + later


def condition_of(rule: Rule, left: bool, missing: bool = False) -> Condition:
    """The test for one side of a rule. `missing` says whether a row without an answer passes."""
    if rule.left_levels or rule.right_levels:
        sides = frozenset(rule.left_levels), frozenset(rule.right_levels)
        return Condition(rule.feature, None, None, missing, sides[not left], sides[left])
    if left != rule.reversed:
        return Condition(rule.feature, None, rule.threshold, missing, terms=rule.terms)
    return Condition(rule.feature, rule.threshold, None, missing, terms=rule.terms)


class Splits:
    """The conditions of a tree's splits. Without `surrogates`, only the default side counts."""

    def __init__(self, tree: Tree, surrogates: bool = True) -> None:
        self.tree = tree
        self.features: list[int] = tree.feature.tolist()
        self.thresholds: list[float] = tree.threshold.tolist()
        self.missing_left: list[bool] = tree.missing_go_to_left.tolist()
        self._surrogates = surrogates and len(tree.surrogates) > 0
        special = tree.is_categorical | tree.is_oblique
        if self._surrogates:
            special |= tree.surrogate_start[1:] > tree.surrogate_start[:-1]
        self.special: list[bool] = special.tolist()  # more than a threshold on one column

    def sides(self, node: int) -> tuple[Condition, Condition]:
        """The conditions for going left and for going right."""
        missing_left = self.missing_left[node]
        if not self.special[node]:
            feature, threshold = self.features[node], self.thresholds[node]
            return (
                Condition(feature, None, threshold, missing_left),
                Condition(feature, threshold, None, not missing_left),
            )
        rule = self.tree.rule(node)
        others = self.tree.surrogate_rules(node) if self._surrogates else []
        agreements = tuple(other.agreement for other in others)

        def side(left: bool) -> Condition:
            if not others:
                return condition_of(rule, left, missing_left == left)
            surrogates = tuple(condition_of(other, left) for other in others)
            fallback = Fallback(surrogates, agreements, missing_left == left)
            return condition_of(rule, left, True)._replace(fallbacks=(fallback,))

        return side(True), side(False)
