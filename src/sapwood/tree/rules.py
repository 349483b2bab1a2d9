"""The test at a split, and how a tree's arrays hold it: see cython_core/tree/nodes.pxd."""

from typing import NamedTuple

import numpy as np

# The bits of a rule's `code`.
FEATURE = 0xFFFFFF
MISSING_LEFT, SUBSET, OBLIQUE, REVERSED = (1 << bit for bit in range(24, 28))
_NAN = np.uint64(0x7FF8 << 48)
_OBLIQUE_HEAD = 2  # a count and a threshold, before an oblique rule's terms


class Term(NamedTuple):
    """One feature's part in the weighted sum that an oblique split tests.

    Attributes
    ----------
    feature : int
        The feature's index.
    weight : float
        Its factor, in the feature's own units.
    fill : float
        What a missing value counts as. If NaN, the whole sum is then missing.

    Examples
    --------
    >>> import sapwood
    >>> X = [[a, b] for a in range(10) for b in range(10)]
    >>> y = [a + b > 9 for a, b in X]
    >>> model = sapwood.DecisionTreeClassifier(splitter="oblique").fit(X, y)
    >>> sorted(term.feature for term in model.tree_.rule(0).terms)
    [0, 1]
    """

    feature: int
    weight: float
    fill: float


class Rule(NamedTuple):
    """The test at a split, or a surrogate for it, as `Tree.rule` gives it.

    A row for which it has no answer, such as one with an unseen level, counts as missing.

    Attributes
    ----------
    feature : int
        The index of the feature that is tested; of the first, if there are `terms`.
    threshold : float
        `x <= threshold` goes left. NaN if the rule has levels.
    left_levels, right_levels : tuple of int
        For a category, the levels that go each way, as indices into the estimator's
        `schema_.features[feature].levels`. Otherwise empty.
    terms : tuple of Term
        For an oblique split, x is their weighted sum, added in order from zero. Otherwise
        empty, and x is the feature.
    reversed : bool
        Whether `x <= threshold` goes right instead, as a surrogate's may.
    agreement : float
        For a surrogate, the share of the weight that it sends the same way as the split.
    adjusted : float
        The same, rescaled so that sending every row to the majority side scores 0.

    Examples
    --------
    >>> import sapwood
    >>> X, y = [["red"], ["green"], ["blue"]], [1, 0, 1]
    >>> model = sapwood.DecisionTreeClassifier(level_penalty=0).fit(X, y)
    >>> rule = model.tree_.rule(0)
    >>> [model.schema_.features[rule.feature].levels[code] for code in rule.left_levels]
    ['green']
    """

    feature: int
    threshold: float
    left_levels: tuple[int, ...] = ()
    right_levels: tuple[int, ...] = ()
    terms: tuple[Term, ...] = ()
    reversed: bool = False
    agreement: float = 1.0
    adjusted: float = 1.0


def as_payloads(numbers: np.ndarray | int) -> np.ndarray:
    """What holds those numbers in place of thresholds."""
    return (np.asarray(numbers, np.uint64) | _NAN).view(float)


def leaf_thresholds(count: int) -> np.ndarray:
    """What leaves 0, 1, 2 ... hold in place of a threshold."""
    return as_payloads(np.arange(count))


def payloads(rules: np.ndarray) -> np.ndarray:
    """What rules without a threshold hold in its place."""
    return (rules["threshold"].view(np.uint64) & np.uint64(2**32 - 1)).astype(np.int64)


def oblique_heads(terms: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """The number of terms and the threshold of each of some oblique rules, as two rows."""
    return terms[payloads(rules) + np.arange(_OBLIQUE_HEAD)[:, None]]


def oblique_terms(terms: np.ndarray, start: int) -> np.ndarray:
    """A view of one oblique rule's terms, with a row for each and a column for each of Term's."""
    width = len(Term._fields)
    return terms[start + _OBLIQUE_HEAD :][: width * int(terms[start])].reshape(-1, width)


def subset_rule(feature: int, entries: list[int]) -> Rule:
    """Each entry is 2 * level + side."""
    left, right = (tuple(e >> 1 for e in entries if e & 1 == side) for side in (0, 1))
    return Rule(feature, np.nan, left, right)


def read_rule(record: np.ndarray, levels: np.ndarray, terms: np.ndarray) -> Rule:
    """`record` holds one node or surrogate."""
    threshold, _, code = record.item()[:3]
    if not code & (SUBSET | OBLIQUE):
        return Rule(code & FEATURE, threshold, reversed=bool(code & REVERSED))
    start = payloads(record).item()
    if code & SUBSET:
        return subset_rule(code & FEATURE, levels[start + 1 : start + 1 + levels[start]].tolist())
    found = (Term(int(feature), *rest) for feature, *rest in oblique_terms(terms, start).tolist())
    return Rule(code & FEATURE, oblique_heads(terms, record)[1].item(), terms=tuple(found))
