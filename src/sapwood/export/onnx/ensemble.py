"""Trees as the standard TreeEnsemble operator, in which a leaf adds to just one score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...description import Description
from ...tree.rules import oblique_terms
from ...tree.structure import Tree
from .blocks import Blocks
from .columns import FIRST_LEVEL, ColumnWriter
from .graph import ML, Ints, Value, check_size
from .rules import Rules, leaf_table, runs

_AT_MOST, _MEMBER = 0, 6  # the operator's numbers for its tests
_SPLIT_BYTES, _LEAF_BYTES = 21, 10  # at the least
_FEW_CLASSES = 1.5  # in a leaf; with more, it is quicker to find leaves and look their shares up
_LEAVES_AT_A_TIME = 2**17


class _Entries(NamedTuple):
    """What leaves add to the scores, in the order of the leaves."""

    leaf: np.ndarray
    score: np.ndarray
    weight: np.ndarray


def oblique_sums(rules: Rules) -> list[np.ndarray]:
    """The terms of each oblique split. The operator reads their sums as the last columns."""
    return [oblique_terms(rules.terms, start) for start in rules.start[rules.is_oblique].tolist()]


def summed_leaves(model: Description, rules: Rules, columns: ColumnWriter) -> Value:
    """The sum over the trees of what a row's leaves add, as [rows, scores]."""
    graph, trees = columns.graph, model.trees
    if not len(rules.code):
        shape = graph.op("Concat", columns.n_rows(), [1], axis=0)
        return graph.op("Expand", _of_roots(rules, _entries(model), model.n_scores)[1], shape)
    feature, oblique = rules.feature, rules.is_oblique
    n_columns = len(columns.schema.features) + len(columns.derived)
    feature[oblique] = np.arange(n_columns - oblique.sum(), n_columns)
    matrix, column = columns.matrix(feature)

    def find_leaves(block: Value) -> Value:
        tree, _ = runs(np.array([tree.n_leaves for tree in trees]))
        numbers = _Entries(np.arange(len(tree)), tree, np.arange(len(tree), dtype=float))
        return _operator(rules, block, column, numbers, len(trees)).astype(np.int64).reshape(-1)

    if len(trees) == 1 and model.n_scores > 1:
        return find_leaves(matrix).pick(leaf_table(model, trees[0]))
    if model.aggregation == "mean" and model.n_scores == 2 and model.costs is None:
        second = _operator(rules, matrix, column, _entries(model, slice(1, 2)), 1)
        return graph.op("Concat", len(trees) - second, second, axis=1)
    if model.aggregation == "mean" and _classes_per_leaf(trees[0]) > _FEW_CLASSES:
        return Blocks(model, matrix, _LEAVES_AT_A_TIME).summed(find_leaves)
    return _operator(rules, matrix, column, _entries(model), model.n_scores)


def _classes_per_leaf(tree: Tree) -> float:
    """In the leaf of an average training row."""
    return float(np.average(np.count_nonzero(tree.leaf_values, axis=1), weights=tree.leaf_rows))


def _entries(model: Description, scores: slice = slice(None)) -> _Entries:
    found, n_leaves, n_entries = [], 0, 0
    for index, tree in enumerate(model.trees):
        table = leaf_table(model, tree)[:, scores]
        # Of several scores, a leaf has an entry only for those that it changes.
        leaf, score = np.nonzero((table != 0) | (table.shape[1] == 1))
        own = index % model.n_scores if model.aggregation == "sum" else 0
        found.append((leaf + n_leaves, score + own, table[leaf, score]))
        n_leaves, n_entries = n_leaves + len(table), n_entries + len(leaf)
        check_size(n_entries * (_SPLIT_BYTES + _LEAF_BYTES))
    return _Entries(*map(np.concatenate, zip(*found, strict=True)))


def _of_roots(rules: Rules, entries: _Entries, n_scores: int) -> tuple[np.ndarray, np.ndarray]:
    """Which entries are of trees that are only a root, and what those add to each score.

    Runtimes misread the operator's own form for such a tree.
    """
    fixed = np.isin(entries.leaf, rules.roots - len(rules.code))
    return fixed, np.bincount(entries.score[fixed], entries.weight[fixed], n_scores).astype(float)


def _operator(
    rules: Rules, matrix: Value, column: np.ndarray, entries: _Entries, n_scores: int
) -> Value:
    """`column` has, for each split, the column of `matrix` that it tests."""
    n_splits, (fixed, constant) = len(rules.code), _of_roots(rules, entries, n_scores)
    threshold, oblique = rules.threshold.copy(), rules.is_oblique
    threshold[oblique] = rules.terms[rules.start[oblique] + 1]
    # A set lists the levels that do not go as gaps do, so unseen levels need no mention.
    is_subset, gaps_left = rules.is_subset, rules.otherwise == rules.left
    turned = is_subset & gaps_left
    true = np.where(turned, rules.right, rules.left)
    false = np.where(turned, rules.left, rules.right)
    rank = _preorder(rules, turned)

    splits, roots, sides, n_nodes = [], [], [], 0
    for kept, chosen in _copies(rules, entries, ~fixed):
        kept = kept[np.argsort(rank[kept], kind="stable")]
        # What has no entry in this copy leads to one more leaf, which adds nothing.
        place = np.full(n_splits + entries.leaf[-1] + 1, ~len(entries.leaf))
        place[kept] = n_nodes + np.arange(len(kept))
        place[n_splits + entries.leaf[chosen]] = ~chosen
        tops = place[rules.roots[rules.roots < n_splits]]
        splits.append(kept)
        roots.append(tops[tops >= 0])
        sides.append((place[true[kept]], place[false[kept]]))
        n_nodes += len(kept)
        check_size(n_nodes * _SPLIT_BYTES + len(entries.leaf) * _LEAF_BYTES)
    split = np.concatenate(splits)
    true, false = map(np.concatenate, zip(*sides, strict=True))

    in_set = is_subset[split]
    members = {"membership_values": _members(rules, split[in_set], turned)} if in_set.any() else {}
    total = matrix.graph.op(
        f"{ML}.TreeEnsemble",
        matrix,
        n_targets=n_scores,
        tree_roots=Ints(np.concatenate(roots)),
        nodes_modes=np.where(in_set, _MEMBER, _AT_MOST).astype(np.uint8),
        nodes_featureids=Ints(column[split]),
        nodes_splits=np.where(in_set, 0.0, threshold[split]),
        nodes_missing_value_tracks_true=Ints(gaps_left[split] & ~in_set),
        nodes_trueleafs=Ints(true < 0),
        nodes_truenodeids=Ints(np.maximum(true, ~true)),
        nodes_falseleafs=Ints(false < 0),
        nodes_falsenodeids=Ints(np.maximum(false, ~false)),
        leaf_targetids=Ints(np.r_[entries.score, 0]),
        leaf_weights=np.r_[entries.weight, 0.0],
        **members,
    )
    return total + constant if constant.any() else total


def _copies(
    rules: Rules, entries: _Entries, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The splits and entries of each copy of the trees.

    Copy j has each leaf's entry j, and only the splits that lead to one. So pure leaves, which
    are most of a forest's, are reached once however many classes there are.
    """
    n_splits = len(rules.code)
    is_last = np.diff(entries.leaf, append=-1) != 0
    chosen = np.flatnonzero(np.r_[True, is_last[:-1]] & wanted)
    yield np.arange(n_splits), chosen
    parent = np.full(n_splits + entries.leaf[-1] + 1, n_splits)
    parent[rules.left] = parent[rules.right] = np.arange(n_splits)
    while len(chosen := chosen[~is_last[chosen]] + 1):
        seen = np.arange(n_splits + 1) == n_splits  # the last stands above the roots
        above = parent[n_splits + entries.leaf[chosen]]
        while len(above := above[~seen[above]]):
            seen[above] = True
            above = parent[above]
        yield np.flatnonzero(seen[:-1]), chosen


def _preorder(rules: Rules, turned: np.ndarray) -> np.ndarray:
    """Each split's place once the `turned` ones have their right branch first.

    ONNX's reference evaluator hands out the sets in that order, whatever the order of the nodes.
    """
    n_splits = len(turned)
    rank = np.arange(n_splits)
    both = np.flatnonzero(turned & (rules.left < n_splits) & (rules.right < n_splits))
    if not len(both):
        return rank
    last = np.where(rules.left < n_splits, rules.left, rank)  # in the end, of each one's subtree
    last = np.where(rules.right < n_splits, rules.right, last)
    while not np.array_equal(further := last[last], last):
        last = further
    start, middle, end = both + 1, rules.right[both], last[both] + 1
    steps = np.r_[end - middle, start - end, middle - start]
    shifts = np.bincount(np.r_[start, middle, end], steps, n_splits + 1)
    return rank + np.cumsum(shifts[:-1]).astype(np.intp)


def _members(rules: Rules, subsets: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """The levels that take each one's true branch, with a NaN after each set."""
    owner, level, goes_right = rules.subsets(subsets)
    listed = goes_right == turned[subsets][owner]
    members = np.full(listed.sum() + len(subsets), np.nan)
    members[np.arange(listed.sum()) + owner[listed]] = level[listed] + FIRST_LEVEL
    return members
