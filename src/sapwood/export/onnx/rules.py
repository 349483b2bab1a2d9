"""The splits and surrogates of all of a model's trees, as one table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core import node_arrays
from ...description import Description
from ...tree.rules import FEATURE, MISSING_LEFT, OBLIQUE, REVERSED, SUBSET, payloads
from ...tree.structure import Tree


class Rules(NamedTuple):
    """First the splits, in preorder, and then the surrogates.

    A row goes on to a rule by its index, or to leaf i by the number of rules plus i.
    """

    roots: np.ndarray
    code: np.ndarray
    threshold: np.ndarray
    start: np.ndarray  # of a subset in `levels`, or of an oblique rule in `terms`
    left: np.ndarray
    right: np.ndarray
    otherwise: np.ndarray  # where a row goes that the rule has no answer for
    levels: np.ndarray
    terms: np.ndarray

    @property
    def feature(self) -> np.ndarray:
        return (self.code & FEATURE).astype(np.intp)

    @property
    def is_subset(self) -> np.ndarray:
        return self.code & SUBSET != 0

    @property
    def is_oblique(self) -> np.ndarray:
        return self.code & OBLIQUE != 0

    def subsets(self, rules: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each level that some subset rules list: the rule's place in `rules`, the level,
        and whether it goes right."""
        owner, place = runs(self.levels[self.start[rules]])
        entries = self.levels[self.start[rules][owner] + 1 + place]
        return owner, entries >> 1, entries & 1 == 1


def runs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths, end to end: each item's run, and its place in that."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - _starts(counts)[owner]


def _starts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.cumsum(counts, dtype=np.int64) - counts


def read_rules(trees: Sequence[Tree]) -> Rules:
    def joined(field: str) -> np.ndarray:
        return np.concatenate([tree.nodes[field] for tree in trees])

    sizes, skip = [tree.node_count for tree in trees], joined("skip")
    splits = np.flatnonzero(skip >= 0)
    n_surrogates = [len(tree.surrogates) for tree in trees]
    n_rules = len(splits) + sum(n_surrogates)
    index = np.cumsum(skip < 0) + (n_rules - 1)
    index[splits] = np.arange(len(splits))
    records = np.empty(n_rules, [("threshold", float), ("code", np.uint32)])
    for field in ("threshold", "code"):
        surrogates = [tree.surrogates[field] for tree in trees if len(tree.surrogates)]
        records[field] = np.concatenate([joined(field)[splits], *surrogates])
    code, left, right = records["code"], index[splits + 1], index[splits + 1 + skip[splits]]
    otherwise = np.where(code[: len(splits)] & MISSING_LEFT, left, right)

    if any(n_surrogates):
        counts = np.concatenate(
            [
                np.diff(tree.surrogate_start) if len(tree.surrogates) else np.zeros(size, int)
                for tree, size in zip(trees, sizes, strict=True)
            ]
        )[splits]
        split, place = runs(counts)
        own = np.arange(len(splits), n_rules)
        turned = code[own] & (REVERSED | SUBSET | OBLIQUE) == REVERSED
        left, right, otherwise = (
            np.r_[left, np.where(turned, right[split], left[split])],
            np.r_[right, np.where(turned, left[split], right[split])],
            np.r_[otherwise, np.where(place + 1 < counts[split], own + 1, otherwise[split])],
        )
        otherwise[split[place == 0]] = own[place == 0]

    tree_of = np.repeat(np.tile(np.arange(len(trees)), 2), [s // 2 for s in sizes] + n_surrogates)
    levels, terms = [tree.levels for tree in trees], [tree.terms for tree in trees]
    in_levels, in_terms = (_starts(list(map(len, tables)))[tree_of] for tables in (levels, terms))
    return Rules(
        index[_starts(sizes)],
        code,
        records["threshold"],
        payloads(records) + np.where(code & SUBSET, in_levels, in_terms),
        left,
        right,
        otherwise,
        np.concatenate(levels),
        np.concatenate(terms),
    )


def leaf_table(model: Description, tree: Tree) -> np.ndarray:
    """What each leaf adds: to every raw score, or in a "sum" to its tree's own."""
    if model.aggregation == "vote":
        return (node_arrays.decisions(tree.leaf_values)[:, None] == np.arange(model.n_scores)) * 1.0
    return tree.leaf_values
