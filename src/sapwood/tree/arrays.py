"""What a tree stores, and the shape and node statistics that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._core import node_arrays
from .criteria import CRITERIA

A = TypeVar("A")

_FEW_CLASSES = 16  # up to this many, all nodes' shares are held at once
SHARES_AT_A_TIME = 2**18


class derived(Generic[A]):
    """A cached array, or tuple of them. Prediction never reads it, so it cannot be written to."""

    def __init__(self, find: Callable[[Any], A]) -> None:
        self.find, self.__doc__ = find, find.__doc__

    def __get__(self, tree: Any, _: Any = None) -> A:
        if tree is None:
            return self  # type: ignore[return-value]
        found: Any = self.find(tree)
        for array in found if isinstance(found, tuple) else (found,):
            array.setflags(write=False)
        vars(tree)[self.find.__name__] = found
        return found


class NodeSums(NamedTuple):
    rows: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    impurity: np.ndarray  # empty for classes


_NOTHING = np.empty(0)
_NOTHING.setflags(write=False)


@dataclass(eq=False, repr=False, frozen=True)
class TreeArrays:
    """Nodes in preorder, with statistics for the leaves; docs/model-format.md has the layout."""

    criterion: str
    n_features: int
    nodes: np.ndarray
    leaf_rows: np.ndarray
    leaf_weights: np.ndarray
    leaf_values: np.ndarray
    leaf_variances: np.ndarray
    levels: np.ndarray
    terms: np.ndarray
    surrogates: np.ndarray
    surrogate_start: np.ndarray
    charges: np.ndarray
    # Per node: its value and impurity, for a regression in which those do not follow from the
    # leaves' as means do. Otherwise empty.
    node_values: np.ndarray = field(default_factory=lambda: _NOTHING)
    node_impurities: np.ndarray = field(default_factory=lambda: _NOTHING)

    @property
    def node_count(self) -> int:
        """The number of nodes, splits and leaves together."""
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.leaf_rows)

    @derived
    def is_split(self) -> np.ndarray:
        """Whether each node has children."""
        return self.nodes["skip"] >= 0

    @derived
    def children_left(self) -> np.ndarray:
        """Each node's left child; -1 for a leaf."""
        return np.where(self.is_split, np.arange(1, self.node_count + 1), -1)

    @derived
    def children_right(self) -> np.ndarray:
        """Each node's right child; -1 for a leaf."""
        return self.children_left + np.maximum(self.nodes["skip"], 0)

    @derived
    def _lineage(self) -> tuple[np.ndarray, np.ndarray]:
        return node_arrays.lineage(self)

    @property
    def parent(self) -> np.ndarray:
        """Each node's parent; -1 for the root."""
        return self._lineage[0]

    @property
    def depth(self) -> np.ndarray:
        """The number of splits above each node."""
        return self._lineage[1]

    @derived
    def sums(self) -> NodeSums:
        """Internal: each node's rows, weight, value and impurity."""
        sums = NodeSums(*node_arrays.add_up(self, CRITERIA[self.criterion].scoring))
        if len(self.node_values):
            return sums._replace(value=self.node_values[:, None], impurity=self.node_impurities)
        return sums

    @property
    def is_wide(self) -> bool:
        """Internal: whether all nodes' shares are so many that work goes piece by piece."""
        width = self.leaf_values.shape[1]
        return width > _FEW_CLASSES and self.node_count * width > SHARES_AT_A_TIME

    @derived
    def totals(self) -> NodeSums:
        """Internal: `sums`, of which a wide tree's values are left out."""
        if not self.is_wide:
            return self.sums
        return replace(self, leaf_values=np.zeros((self.n_leaves, 1))).sums
