"""Cost-complexity pruning, the best subtree of each size, and reduced-error pruning."""

from functools import cached_property
from typing import Any

import numpy as np

from .._core import prune
from .criteria import CRITERIA
from .gains import level_charges, split_gains
from .held_out import HeldOut, Measure, node_losses
from .structure import Tree

_TIED = 1e-10  # alphas closer than this, relatively, differ only by rounding


class Results(dict[str, Any]):
    """A dict whose entries are also attributes, like scikit-learn's Bunch."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _stable_order(values: np.ndarray) -> np.ndarray:
    """A stable argsort of values from 0 up, after a quick integer sort has nearly made it."""
    if len(values) < 500:
        return values.argsort(kind="stable")
    low = np.uint64(2 ** len(values).bit_length() - 1)
    keys = np.sort(values.view(np.uint64) & ~low | np.arange(len(values), dtype=np.uint64))
    order = (keys & low).astype(np.intp)
    return order[np.argsort(values[order], kind="stable")]


class Pruner:
    """The subtrees of one tree under one risk, "impurity" or "error", the latter by any `costs`.

    They are compared by that risk plus what their subset splits were charged for their levels.
    """

    def __init__(self, tree: Tree, risk: str, costs: np.ndarray | None = None) -> None:
        self.tree = tree
        self.risk = tree.risk(risk, costs)

    @cached_property
    def gain(self) -> np.ndarray:
        return split_gains(self.tree, self.risk)

    @cached_property
    def charge(self) -> np.ndarray:
        return level_charges(self.tree, self.gain)

    @cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        """The splits from the weakest up, and the α that prunes each. Tied ones get the lowest."""
        splits = self.tree.is_split.nonzero()[0]
        gain = self.gain - self.charge if len(self.tree.charges) else self.gain
        alphas = prune.collapse_alphas(self.tree, gain)[splits]
        order = _stable_order(alphas)
        alphas = alphas[order]
        alphas[1:][alphas[1:] <= alphas[:-1] * (1 + _TIED)] = 0
        return splits[order], np.maximum.accumulate(alphas)

    def _count_pruned(self, alpha: Any) -> Any:
        return self._links[1].searchsorted(alpha * (1 + _TIED / 2), side="right")

    def splits_at(self, alpha: float) -> np.ndarray:
        return self._links[0][self._count_pruned(alpha) :]

    def keeping(self, splits: np.ndarray) -> Tree:
        flags = np.zeros(self.tree.node_count, bool)
        flags[splits] = True
        return self.tree.cut(flags)

    def at_alpha(self, alpha: float) -> Tree:
        return self.keeping(self.splits_at(alpha))

    def path(self) -> Results:
        """Each α at which the tree shrinks, rising from 0, with the tree's risk and leaves."""
        splits, alphas = self._links
        alphas = np.append(0.0, alphas)
        pruned = np.flatnonzero(np.append(alphas[1:] > alphas[:-1], True))
        grown = self.risk[~self.tree.is_split].sum()
        risks = np.cumsum(np.append(grown, self.gain[splits]))[pruned]
        return Results(
            ccp_alphas=alphas[pruned], impurities=risks, n_leaves=len(splits) + 1 - pruned
        )

    def leaf_sums(self, amounts: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Each row of per-node amounts, summed over the leaves of the subtree at each α."""
        splits, pruned, tree = self._links[0], self._count_pruned(alphas), self.tree
        # From the leaves up, so that a huge amount near the root cannot drown the small ones.
        changes, is_leaf = np.empty((len(amounts), len(splits) + 1)), ~tree.is_split
        for row, change in zip(amounts, changes, strict=True):
            change[0], change[1:] = row[is_leaf].sum(), tree.drop_at_splits(row)[splits]
        return changes.cumsum(axis=1)[:, pruned]

    def leaves_below(self, splits: np.ndarray) -> np.ndarray:
        """The leaves of the subtree that has those splits, rising."""
        nodes = np.sort(np.concatenate([[0], splits + 1, self.tree.children_right[splits]]))
        is_split = self.tree.is_split[nodes]
        is_split[:-1] &= nodes[1:] == nodes[:-1] + 1  # its left child is there
        is_split[-1] = False
        return nodes[~is_split]

    def knapsack(self, most: int) -> prune.Knapsack:
        return prune.Knapsack(self.tree, self.risk, self.charge, self.tree.depth, most)

    def with_leaves(self, n_leaves: int) -> Tree:
        return self.keeping(self.knapsack(n_leaves).splits(n_leaves))


def reduce_error(tree: Tree, rows: HeldOut, costs: np.ndarray | None) -> Tree:
    scoring = CRITERIA[tree.criterion].scoring if tree.is_regression else "cost"
    loss = node_losses(tree, rows, Measure(scoring, costs))[0]
    return tree.cut(prune.splits_worth_keeping(tree, loss, np.zeros(tree.node_count)))
