"""A fitted tree's arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core import node_arrays
from .criteria import CRITERIA, Task

# The bits of a rule's `code`, as in cython_core/tree/nodes.pxd.
FEATURE = 0xFFFFFF
MISSING_LEFT, SUBSET, OBLIQUE, REVERSED = (1 << bit for bit in range(24, 28))
_NAN = np.uint64(0x7FF8 << 48)
_FEW_CLASSES = 16  # up to this many, all nodes' shares are held at once
_SHARES_AT_A_TIME = 2**18

A = TypeVar("A")


class Term(NamedTuple):
    feature: int
    weight: float
    fill: float  # what a missing value counts as; if NaN, the whole sum is missing


class Rule(NamedTuple):
    """One test. A row for which it has no answer, through a gap or an unseen level, is missing.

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


class _Sums(NamedTuple):
    rows: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    variance: np.ndarray


class Piece(NamedTuple):
    """A run of a tree's nodes, as a small tree in which they have the same statistics.

    Made-up splits at its top join the run's subtrees, and children beyond the run are its leaves.
    """

    tree: "Tree"
    nodes: np.ndarray  # its nodes' numbers in the whole tree, rising; -1 for a made-up one
    run: slice  # the places in `nodes` of the run
    end: int  # the node after the run's last descendant


def _leaf_thresholds(count: int) -> np.ndarray:
    return (np.arange(count, dtype=np.uint64) | _NAN).view(float)


def payloads(rules: np.ndarray) -> np.ndarray:
    """What rules without a threshold hold in its place."""
    return (rules["threshold"].view(np.uint64) & np.uint64(2**32 - 1)).astype(np.int64)


def _derived(find: Callable[[Any], A]) -> "cached_property[A]":
    """A cached array, or tuple of them. Prediction never reads it, so it cannot be written to."""

    @wraps(find)
    def read_only(tree: Any) -> A:
        found: Any = find(tree)
        for array in found if isinstance(found, tuple) else (found,):
            array.setflags(write=False)
        return found

    return cached_property(read_only)


@dataclass(eq=False, repr=False, frozen=True)
class Tree:
    """Nodes in preorder, with statistics for the leaves only; docs/model-format.md has the layout.

    The arrays that scikit-learn's `tree_` has are worked out when first asked for.
    """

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
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_rows)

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

    @_derived
    def is_split(self) -> np.ndarray:
        return self.nodes["skip"] >= 0

    @_derived
    def children_left(self) -> np.ndarray:
        return np.where(self.is_split, np.arange(1, self.node_count + 1), -1)

    @_derived
    def children_right(self) -> np.ndarray:
        return self.children_left + np.maximum(self.nodes["skip"], 0)

    @_derived
    def feature(self) -> np.ndarray:
        """For an oblique split, its first term's."""
        return np.where(self.is_split, (self.nodes["code"] & FEATURE).astype(np.intp), -2)

    @_derived
    def threshold(self) -> np.ndarray:
        """NaN for a subset split."""
        threshold = np.where(self.is_split, self.nodes["threshold"], -2.0)
        threshold[self.is_categorical] = np.nan
        threshold[self.is_oblique] = self.terms[payloads(self.nodes[self.is_oblique]) + 1]
        return threshold

    @_derived
    def missing_go_to_left(self) -> np.ndarray:
        return self.nodes["code"] & MISSING_LEFT != 0

    @_derived
    def is_categorical(self) -> np.ndarray:
        return self.nodes["code"] & SUBSET != 0

    @_derived
    def is_oblique(self) -> np.ndarray:
        return self.nodes["code"] & OBLIQUE != 0

    @_derived
    def _lineage(self) -> tuple[np.ndarray, np.ndarray]:
        return node_arrays.lineage(self)

    @property
    def parent(self) -> np.ndarray:
        return self._lineage[0]

    @property
    def depth(self) -> np.ndarray:
        return self._lineage[1]

    @_derived
    def _sums(self) -> _Sums:
        return _Sums(*node_arrays.add_up(self, CRITERIA[self.criterion].scoring))

    @property
    def _is_wide(self) -> bool:
        """Whether to work in pieces, since all nodes' shares would be much to hold and wait for."""
        width = self.leaf_values.shape[1]
        return width > _FEW_CLASSES and self.node_count * width > _SHARES_AT_A_TIME

    @cached_property
    def _totals(self) -> _Sums:
        """For the rows and weights alone."""
        if not self._is_wide:
            return self._sums
        return replace(self, leaf_values=np.zeros((self.n_leaves, 1)))._sums

    def _pieces(self) -> Iterator[Piece]:
        """From the last run to the first, so that children come before their parents."""
        step = max(1, _SHARES_AT_A_TIME // self.leaf_values.shape[1])
        waiting: dict[int, np.ndarray] = {}  # shares of nodes whose parents are to come, last first
        for stop in range(self.node_count, 0, -step):
            run = np.arange(max(stop - step, 0), stop)
            roots = run[self.parent[run] < run[0]]
            children = np.append(self.children_left[run], self.children_right[run])
            beyond = np.sort(children[children >= stop])
            top = len(roots) - 1
            numbers = np.concatenate([np.full(top, -1), run, beyond])
            right = np.concatenate([roots[:0:-1], self.children_right[run], -np.ones_like(beyond)])
            inner, nodes = right >= 0, np.zeros(len(numbers), self.nodes.dtype)
            leaves, skips = numbers[~inner], np.searchsorted(numbers, right) - np.arange(len(nodes))
            nodes["skip"] = np.where(inner, skips - 1, -1)
            nodes["threshold"][~inner] = _leaf_thresholds(len(leaves))
            own = self.leaf_values[payloads(self.nodes[leaves[leaves < stop]])]
            tree = replace(
                self,
                nodes=nodes,
                leaf_rows=self.n_node_samples[leaves].astype(np.int32),
                leaf_weights=self.weighted_n_node_samples[leaves],
                leaf_values=np.vstack([own, *map(waiting.pop, beyond.tolist())]),
            )
            end = next(reversed(waiting), self.node_count)
            for root in roots[::-1].tolist():
                waiting[root] = tree._sums.value[top + root - run[0]].copy()
            yield Piece(tree, numbers, slice(top, top + len(run)), end)

    def by_piece(self, find: Callable[[Piece], np.ndarray]) -> np.ndarray:
        """An array with an entry for each node, from the same for each piece's tree."""
        if not self._is_wide:
            return find(Piece(self, np.arange(self.node_count), slice(None), self.node_count))
        return np.concatenate([find(piece)[piece.run] for piece in self._pieces()][::-1])

    def values_at(self, nodes: np.ndarray) -> np.ndarray:
        """`value[nodes, 0]`, in no more memory than those rows take."""
        if not self._is_wide:
            return self._sums.value[nodes]
        values = np.empty((len(nodes), self.leaf_values.shape[1]))
        for tree, numbers, run, _ in self._pieces():
            places = nodes - numbers[run.start]
            here = (places >= 0) & (places < run.stop - run.start)
            values[here] = tree._sums.value[run][places[here]]
        return values

    @property
    def n_node_samples(self) -> np.ndarray:
        return self._totals.rows

    @property
    def weighted_n_node_samples(self) -> np.ndarray:
        return self._totals.weight

    @property
    def value(self) -> np.ndarray:
        """Each node's mean or class shares, shaped (nodes, 1, classes) as in scikit-learn."""
        return self._sums.value[:, None, :]

    @_derived
    def majority(self) -> np.ndarray:
        """The class that each node predicts."""
        return self.by_piece(lambda piece: node_arrays.majorities(piece.tree._sums.value))

    @_derived
    def impurity(self) -> np.ndarray:
        return self._impurity(self.criterion)

    def _impurity(self, criterion: str) -> np.ndarray:
        if self.is_regression:
            return self._sums.variance
        return self.by_piece(
            lambda one: node_arrays.class_impurities(one.tree._sums.value, criterion)
        )

    def risk(self, kind: str = "impurity") -> np.ndarray:
        """Each node's "impurity", "error" or "entropy" as a leaf, per unit of training weight."""
        other = "misclassification" if kind == "error" else kind
        impurity = self.impurity if kind == "impurity" else self._impurity(other)
        return impurity * (self._totals.weight / self._totals.weight[0])

    def drop_at_splits(self, amount: np.ndarray) -> np.ndarray:
        """A per-node amount less that of the node's children; 0 for leaves."""
        return node_arrays.drops(self, amount)

    def gains(self, risk: np.ndarray) -> np.ndarray:
        """What each split lowers a risk by, with what is only rounding set to 0."""
        gain = self.drop_at_splits(risk)
        gain[gain <= 1e-12 * risk] = 0
        return gain

    def level_charges(self, risk: np.ndarray) -> np.ndarray:
        """The part of each split's fall in a risk that `level_penalty` puts down to noise."""
        charges = np.zeros(self.node_count)
        if self.charges.any():
            charges[self.is_categorical] = self.charges * self.gains(risk)[self.is_categorical]
        return charges

    def feature_gains(self) -> np.ndarray:
        """The impurity that each feature removes. An oblique split's terms share it equally."""
        gain = self.gains(self.risk())
        plain = self.is_split & ~self.is_oblique
        totals = np.bincount(self.feature[plain], gain[plain], self.n_features).astype(float)
        for node in np.flatnonzero(self.is_oblique).tolist():
            features = [term.feature for term in self.rule(node).terms]
            totals[features] += gain[node] / len(features)
        return totals

    def rule(self, node: int) -> Rule:
        """The test at a split."""
        return self._rule(self.nodes[node : node + 1])

    def surrogate_rules(self, node: int) -> list[Rule]:
        """The tests that stand in for a split's own, from the first to be tried."""
        if not len(self.surrogate_start):
            return []
        found = (self.surrogates[i : i + 1] for i in range(*self.surrogate_start[node : node + 2]))
        return [
            self._rule(one)._replace(
                agreement=one["agreement"].item(), adjusted=one["adjusted"].item()
            )
            for one in found
        ]

    def _rule(self, record: np.ndarray) -> Rule:
        threshold, _, code = record.item()[:3]
        if not code & (SUBSET | OBLIQUE):
            return Rule(code & FEATURE, threshold, reversed=bool(code & REVERSED))
        start = payloads(record).item()
        if code & SUBSET:
            entries = self.levels[start + 1 : start + 1 + self.levels[start]].tolist()
            left, right = (tuple(e >> 1 for e in entries if e & 1 == side) for side in (0, 1))
            return Rule(code & FEATURE, np.nan, left, right)
        triples = self.terms[start + 2 : start + 2 + 3 * int(self.terms[start])].reshape(-1, 3)
        terms = tuple(Term(int(feature), *rest) for feature, *rest in triples.tolist())
        return Rule(code & FEATURE, float(self.terms[start + 1]), terms=terms)

    def cut(self, splits: np.ndarray) -> "Tree":
        """The subtree in which only the nodes flagged in `splits` keep their children."""
        kept = np.flatnonzero(node_arrays.reachable(self, splits.view(np.uint8)))
        inner = (splits & self.is_split)[kept]
        leaves, nodes = kept[~inner], self.nodes[kept]
        right = np.searchsorted(kept, kept + 1 + nodes["skip"])
        nodes["skip"] = np.where(inner, right - np.arange(len(kept)) - 1, -1)
        nodes["code"][~inner] = 0
        nodes["threshold"][~inner] = _leaf_thresholds(len(leaves))
        surrogates, start = self.surrogates, self.surrogate_start
        stays = np.zeros(self.node_count, bool)
        stays[kept[inner]] = True
        if len(start):
            counts = np.diff(start)
            surrogates = surrogates[np.repeat(stays, counts)]
            start = np.append(0, np.cumsum((counts * stays)[kept])).astype(np.int32)
        sums = self._totals
        return replace(
            self,
            nodes=nodes,
            leaf_rows=sums.rows[leaves].astype(np.int32),
            leaf_weights=sums.weight[leaves],
            leaf_values=self.values_at(leaves),
            leaf_variances=sums.variance[leaves] if self.is_regression else sums.variance,
            surrogates=surrogates,
            surrogate_start=start,
            charges=self.charges[stays[self.is_categorical]],
        )


def _unpickle(criterion: str, n_features: int, *arrays: np.ndarray) -> Tree:
    """Arrays that a pickle carried out of band, as Dask's do, may lie at any address."""
    return Tree(criterion, n_features, *(a.copy() if a.ctypes.data % 8 else a for a in arrays))
