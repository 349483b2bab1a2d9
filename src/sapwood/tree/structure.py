"""A fitted tree."""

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
    """The arrays that scikit-learn's `tree_` has are worked out when first asked for."""

    n_outputs = 1

    def read_only(self) -> "Tree":
        """This tree, for handing to a user: a write would leave what was derived from it stale."""
        for name in self.__dataclass_fields__:
            if isinstance(array := getattr(self, name), np.ndarray):
                array.setflags(write=False)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves:,} leaves>"

    def scratch(self) -> "Tree":
        """The same tree, to work on without leaving derived arrays behind in this one."""
        return replace(self)

    @property
    def n_classes(self) -> np.ndarray:
        return np.array(self.leaf_values.shape[1:])

    @property
    def task(self) -> Task:
        return CRITERIA[self.criterion].task

    @property
    def is_regression(self) -> bool:
        return self.task == "regression"

    @property
    def max_depth(self) -> int:
        return int(self.depth.max())

    @derived
    def feature(self) -> np.ndarray:
        """For an oblique split, its first term's."""
        return np.where(self.is_split, (self.nodes["code"] & FEATURE).astype(np.intp), -2)

    @derived
    def threshold(self) -> np.ndarray:
        """NaN for a subset split."""
        threshold = np.where(self.is_split, self.nodes["threshold"], -2.0)
        threshold[self.is_categorical] = np.nan
        threshold[self.is_oblique] = oblique_heads(self.terms, self.nodes[self.is_oblique])[1]
        return threshold

    @derived
    def missing_go_to_left(self) -> np.ndarray:
        return self.nodes["code"] & MISSING_LEFT != 0

    @derived
    def is_categorical(self) -> np.ndarray:
        return self.nodes["code"] & SUBSET != 0

    @derived
    def is_oblique(self) -> np.ndarray:
        return self.nodes["code"] & OBLIQUE != 0

    @property
    def n_node_samples(self) -> np.ndarray:
        return self.totals.rows

    @property
    def weighted_n_node_samples(self) -> np.ndarray:
        return self.totals.weight

    @property
    def value(self) -> np.ndarray:
        """Each node's mean or class shares, shaped (nodes, 1, classes) as in scikit-learn."""
        return self.sums.value[:, None, :]

    def values_at(self, nodes: np.ndarray) -> np.ndarray:
        """`value[nodes, 0]`, in no more memory than those rows take."""
        return pieces.values_at(self, nodes)

    @derived
    def majority(self) -> np.ndarray:
        """The class that each node predicts."""
        return pieces.from_values(self, node_arrays.majorities)

    @derived
    def impurity(self) -> np.ndarray:
        return self._impurity(self.criterion)

    def _impurity(self, criterion: str) -> np.ndarray:
        if self.is_regression:
            return self.sums.impurity
        return pieces.from_values(
            self, lambda shares: node_arrays.class_impurities(shares, criterion)
        )

    def risk(self, kind: str = "impurity") -> np.ndarray:
        """Each node's "impurity", "error" or "entropy" as a leaf, per unit of training weight."""
        other = "misclassification" if kind == "error" else kind
        impurity = self.impurity if kind == "impurity" else self._impurity(other)
        return impurity * (self.totals.weight / self.totals.weight[0])

    def drop_at_splits(self, amount: np.ndarray) -> np.ndarray:
        """A per-node amount less that of the node's children; 0 for leaves."""
        return node_arrays.drops(self, amount)

    def rule(self, node: int) -> Rule:
        """The test at a split."""
        return read_rule(self.nodes[node : node + 1], self.levels, self.terms)

    def surrogate_rules(self, node: int) -> list[Rule]:
        """The tests that take the place of a split's own, from the first to be tried."""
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
        """The subtree in which only the nodes flagged in `splits` keep their children."""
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


def _unpickle(criterion: str, n_features: int, *arrays: np.ndarray) -> Tree:
    """Arrays that a pickle carried out of band, as Dask's do, may lie at any address."""
    return Tree(criterion, n_features, *(a.copy() if a.ctypes.data % 8 else a for a in arrays))
