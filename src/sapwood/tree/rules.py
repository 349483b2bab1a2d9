"""The test at a split, and how a tree's arrays hold it: see cython_core/tree/nodes.pxd."""

from typing import NamedTuple

import numpy as np

# The bits of a rule's `code`.
FEATURE = 0xFFFFFF
MISSING_LEFT, SUBSET, OBLIQUE, REVERSED = (1 << bit for bit in range(24, 28))
_NAN = np.uint64(0x7FF8 << 48)
_OBLIQUE_HEAD = 2  # a count and a threshold, before an oblique rule's terms


class Term(NamedTuple):
    feature: int
    weight: float
    fill: float  # what a missing value counts as; if NaN, the whole sum is missing


class Rule(NamedTuple):
    """One test. A row for which it has no answer, such as an unseen level, is missing.

    With `left_levels` or `right_levels` (level codes) it is a subset rule. Otherwise
    `x <= threshold` goes left, or right if `reversed`; x is `feature` or, if there are `terms`,
    their weighted sum, added in order from zero.
    """

    feature: int
    threshold: float
    left_levels: tuple[int, ...] = ()
    right_levels: tuple[int, ...] = ()
    terms: tuple[Term, ...] = ()
    reversed: bool = False
    agreement: float = 1.0  # of a surrogate
    adjusted: float = 1.0


def leaf_thresholds(count: int) -> np.ndarray:
    """What leaves 0, 1, 2 ... hold in place of a threshold."""
    return (np.arange(count, dtype=np.uint64) | _NAN).view(float)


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


def read_rule(record: np.ndarray, levels: np.ndarray, terms: np.ndarray) -> Rule:
    """`record` holds one node or surrogate."""
    threshold, _, code = record.item()[:3]
    if not code & (SUBSET | OBLIQUE):
        return Rule(code & FEATURE, threshold, reversed=bool(code & REVERSED))
    start = payloads(record).item()
    if code & SUBSET:
        entries = levels[start + 1 : start + 1 + levels[start]].tolist()
        left, right = (tuple(e >> 1 for e in entries if e & 1 == side) for side in (0, 1))
        return Rule(code & FEATURE, np.nan, left, right)
    found = (Term(int(feature), *rest) for feature, *rest in oblique_terms(terms, start).tolist())
    return Rule(code & FEATURE, oblique_heads(terms, record)[1].item(), terms=tuple(found))
