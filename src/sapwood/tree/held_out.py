"""What held-out rows lose in a tree's nodes."""

from typing import NamedTuple

import numpy as np

from .._core import node_arrays, prune
from .arrays import TreeArrays
from .pieces import Piece, by_piece
from .structure import Tree


class HeldOut(NamedTuple):
    """Rows that a tree was not grown on."""

    leaves: np.ndarray  # the node that each ends in
    target: np.ndarray  # as floats
    weight: np.ndarray
    exposure: np.ndarray  # over its mean. It is in `weight` too, but makes no row count as several

    @classmethod
    def of(
        cls,
        leaves: np.ndarray,
        target: np.ndarray,
        weight: np.ndarray | None,
        exposure: np.ndarray | None = None,
    ) -> "HeldOut":
        ones = np.ones(len(leaves))
        given = (ones if vector is None else vector for vector in (weight, exposure))
        return cls(leaves, target.astype(float, copy=False), *given)

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(vector[rows] for vector in self))


class Measure(NamedTuple):
    scoring: str  # a key of criteria.SCORINGS
    costs: np.ndarray | None = None  # by which classes are predicted
    unit: float = 1.0  # of a regression's errors


def _losses(
    tree: TreeArrays | None, values: np.ndarray, rows: HeldOut, measure: Measure
) -> np.ndarray:
    decisions = node_arrays.decisions(values, measure.costs)
    return prune.held_out_losses(tree, values, decisions, *rows, *measure)


def node_losses(tree: Tree, rows: HeldOut, measure: Measure) -> np.ndarray:
    """Per node, for the rows that pass it: Σ w·loss, Σ w·loss² and Σ w·wrong, as three rows."""

    def of_piece(piece: Piece) -> np.ndarray:
        inside = (rows.leaves >= piece.nodes[piece.run.start]) & (rows.leaves < piece.end)
        part = _ending_in(piece.nodes, rows.take(np.flatnonzero(inside)))
        return _losses(piece.tree, piece.tree.sums.value, part, measure)

    if tree.is_wide:
        return np.ascontiguousarray(by_piece(tree, of_piece).T)
    return np.ascontiguousarray(_losses(tree, tree.sums.value, rows, measure).T)


def subtree_losses(
    leaves: np.ndarray, values: np.ndarray, rows: HeldOut, measure: Measure
) -> np.ndarray:
    """The same three sums in all, if the tree ended in those rising `leaves` with those values."""
    return _losses(None, values, _ending_in(leaves, rows), measure).sum(axis=0)


def _ending_in(nodes: np.ndarray, rows: HeldOut) -> HeldOut:
    """The rows, each with the place of the last of the rising `nodes` that is not past its leaf."""
    return rows._replace(leaves=np.searchsorted(nodes, rows.leaves, side="right") - 1)
