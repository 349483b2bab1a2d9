"""A fitted tree."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .._core import node_arrays
from . import pieces
from .arrays import TreeArrays, derived
from .criteria import CRITERIA, Task
from .rules import (
    FEATURE,
    MISSING_LEFT,
    OBLIQUE,
    SUBSET,
    Rule,
    leaf_thresholds,
    oblique_heads,
    read_rule,
)


@dataclass(eq=False, repr=False, frozen=True)
class Tree(TreeArrays):
    """A fitted tree, as an estimator's `tree_` holds it.

    Nodes are numbered in preorder from the root, 0. Each array below has an entry for each
    node, is read-only, and means what it does in scikit-learn, where that has it. Members that
    are marked "Internal", and the constructor's arguments, may change in any release.

    Attributes
    ----------
    node_count, n_leaves, max_depth : int
        The size of the tree.
    children_left, children_right, parent : ndarray of int
        Node numbers, or -1 where there is none.
    depth : ndarray of int
        The number of splits above the node.
    feature, threshold : ndarray
        At an ordinary split, a row goes left if its `feature` is at most `threshold`. Both
        are -2 for a leaf.
    is_split, is_categorical, is_oblique : ndarray of bool
        The kind of node. For the last two, `rule` gives the levels or the weights.
    missing_go_to_left : ndarray of bool
        Where a row goes if neither the split nor a surrogate can place it.
    value : ndarray of shape (node_count, 1, n_classes or 1)
        The class shares, or the predicted target.
    impurity : ndarray of float
        By the tree's criterion.
    n_node_samples, weighted_n_node_samples : ndarray
        The number and the weight of the training rows in the node.

    Examples
    --------
    >>> import sapwood
    >>> X, y = [[1], [2], [3], [4]], [10, 12, 30, 34]
    >>> tree = sapwood.DecisionTreeRegressor(max_depth=1).fit(X, y).tree_
    >>> tree.children_left.tolist(), tree.threshold.tolist()
    ([1, -1, -1], [2.5, -2.0, -2.0])
    >>> tree.value[:, 0, 0].tolist()
    [21.5, 11.0, 32.0]
    """

    n_outputs = 1

    def read_only(self) -> "Tree":
        """Internal: this tree, locked, as a write would leave what was derived from it stale."""
        for name in self.__dataclass_fields__:
            if isinstance(array := getattr(self, name), np.ndarray):
                array.setflags(write=False)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves:,} leaves>"

    def scratch(self) -> "Tree":
        """Internal: a twin to work on, so that no derived arrays stay behind in this tree."""
        return replace(self)

    @property
    def n_classes(self) -> np.ndarray:
        """The number of classes, or 1 in regression, as an array of one item."""
        return np.array(self.leaf_values.shape[1:])

    @property
    def task(self) -> Task:
        """Internal: "classification" or "regression"."""
        return CRITERIA[self.criterion].task

    @property
    def is_regression(self) -> bool:
        """Whether the tree predicts a quantity, and not a class."""
        return self.task == "regression"

    @property
    def max_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return int(self.depth.max())

    @derived
    def feature(self) -> np.ndarray:
        """The index of each split's feature (an oblique split's first); -2 for a leaf."""
        return np.where(self.is_split, (self.nodes["code"] & FEATURE).astype(np.intp), -2)

    @derived
    def threshold(self) -> np.ndarray:
        """Each split's threshold; NaN for a subset of levels, and -2 for a leaf."""
        threshold = np.where(self.is_split, self.nodes["threshold"], -2.0)
        threshold[self.is_categorical] = np.nan
        threshold[self.is_oblique] = oblique_heads(self.terms, self.nodes[self.is_oblique])[1]
        return threshold

    @derived
    def missing_go_to_left(self) -> np.ndarray:
        """Whether each split sends left a row that neither it nor a surrogate can place."""
        return self.nodes["code"] & MISSING_LEFT != 0

    @derived
    def is_categorical(self) -> np.ndarray:
        """Whether each node splits by subsets of levels."""
        return self.nodes["code"] & SUBSET != 0

    @derived
    def is_oblique(self) -> np.ndarray:
        """Whether each node splits on a weighted sum of features."""
        return self.nodes["code"] & OBLIQUE != 0

    @property
    def n_node_samples(self) -> np.ndarray:
        """The number of training rows in each node."""
        return self.totals.rows

    @property
    def weighted_n_node_samples(self) -> np.ndarray:
        """The weight of the training rows in each node, with their class weights."""
        return self.totals.weight

    @property
    def value(self) -> np.ndarray:
        """Each node's prediction or class shares, shaped (nodes, 1, classes) as in scikit-learn."""
        return self.sums.value[:, None, :]

    def values_at(self, nodes: np.ndarray) -> np.ndarray:
        """Internal: `value[nodes, 0]`, in no more memory than those rows take."""
        return pieces.values_at(self, nodes)

    @derived
    def majority(self) -> np.ndarray:
        """Each node's most probable class, as an index into the estimator's `classes_`."""
        return pieces.from_values(self, node_arrays.decisions)

    def decisions(self, costs: np.ndarray | None) -> np.ndarray:
        """Internal: the class that each node predicts."""
        if costs is None:
            return self.majority
        return pieces.from_values(self, lambda shares: node_arrays.decisions(shares, costs))

    @derived
    def impurity(self) -> np.ndarray:
        """Each node's impurity, by the tree's criterion. Entropy is in bits."""
        return self._impurity(self.criterion)

    def _impurity(self, criterion: str) -> np.ndarray:
        if self.is_regression:
            return self.sums.impurity
        return pieces.from_values(
            self, lambda shares: node_arrays.class_impurities(shares, criterion)
        )

    def risk(self, kind: str = "impurity", costs: np.ndarray | None = None) -> np.ndarray:
        """Internal: each node's "impurity", "error" or "entropy", times its share of the weight.

        With `costs`, an error counts as what it costs.
        """
        if kind == "impurity":
            impurity = self.impurity
        elif kind == "error" and costs is not None:
            impurity = pieces.from_values(self, lambda p: node_arrays.expected_costs(p, costs))
        else:
            impurity = self._impurity("misclassification" if kind == "error" else kind)
        return impurity * (self.totals.weight / self.totals.weight[0])

    def drop_at_splits(self, amount: np.ndarray) -> np.ndarray:
        """Internal: a per-node amount less that of the node's children; 0 for leaves."""
        return node_arrays.drops(self, amount)

    def rule(self, node: int) -> Rule:
        """The test at a split, whatever its kind.

        Parameters
        ----------
        node : int
            The number of a node that is a split.

        Returns
        -------
        Rule
            Its feature and threshold, its levels, or its weighted terms.
        """
        return read_rule(self.nodes[node : node + 1], self.levels, self.terms)

    def surrogate_rules(self, node: int) -> list[Rule]:
        """The tests that take the place of a split's own where its feature is missing.

        Parameters
        ----------
        node : int
            The number of a node that is a split.

        Returns
        -------
        list of Rule
            In the order in which they are tried. Empty unless `missing="surrogate"`.
        """
        if not len(self.surrogate_start):
            return []
        found = (self.surrogates[i : i + 1] for i in range(*self.surrogate_start[node : node + 2]))
        return [
            read_rule(one, self.levels, self.terms)._replace(
                agreement=one["agreement"].item(), adjusted=one["adjusted"].item()
            )
            for one in found
        ]

    def cut(self, splits: np.ndarray) -> "Tree":
        """Internal: the subtree in which only the nodes flagged in `splits` keep their children."""
        kept = np.flatnonzero(node_arrays.reachable(self, splits.view(np.uint8)))
        inner = (splits & self.is_split)[kept]
        leaves, nodes = kept[~inner], self.nodes[kept]
        right = np.searchsorted(kept, kept + 1 + nodes["skip"])
        nodes["skip"] = np.where(inner, right - np.arange(len(kept)) - 1, -1)
        nodes["code"][~inner] = 0
        nodes["threshold"][~inner] = leaf_thresholds(len(leaves))
        surrogates, start = self.surrogates, self.surrogate_start
        stays = np.zeros(self.node_count, bool)
        stays[kept[inner]] = True
        if len(start):
            counts = np.diff(start)
            surrogates = surrogates[np.repeat(stays, counts)]
            start = np.append(0, np.cumsum((counts * stays)[kept])).astype(np.int32)
        sums, stores = self.totals, len(self.node_values) > 0
        return replace(
            self,
            nodes=nodes,
            leaf_rows=sums.rows[leaves].astype(np.int32),
            leaf_weights=sums.weight[leaves],
            leaf_values=self.values_at(leaves),
            leaf_variances=sums.impurity[leaves] if self.is_regression else sums.impurity,
            surrogates=surrogates,
            surrogate_start=start,
            charges=self.charges[stays[self.is_categorical]],
            node_values=self.node_values[kept] if stores else self.node_values,
            node_impurities=self.node_impurities[kept] if stores else self.node_impurities,
        )


def joined_nodes(trees: Iterable[Tree]) -> np.ndarray:
    """A copy of their nodes, end to end."""
    return np.frombuffer(bytearray().join(tree.nodes.tobytes() for tree in trees), node_arrays.NODE)


def _unpickle(criterion: str, n_features: int, *arrays: np.ndarray) -> Tree:
    """Arrays that a pickle carried out of band, as Dask's do, may lie at any address."""
    return Tree(criterion, n_features, *(a.copy() if a.ctypes.data % 8 else a for a in arrays))
