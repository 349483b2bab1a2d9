"""Quantile regression from a forest's leaves (Meinshausen's method, on each tree's bag)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .._core import kernels
from ..data import Columns, TrainingData
from ..tree.prediction import as_matrix, count_rows
from ..tree.rules import payloads
from ..tree.structure import Tree
from ..tree.weights import product
from .bagging import Bags, Grown

_LEAVES_AT_A_TIME = 4_000_000


class Members(NamedTuple):
    """The training rows in every leaf of every tree, end to end."""

    rows: np.ndarray
    draws: np.ndarray
    targets: np.ndarray  # per training row
    weights: np.ndarray  # per training row; empty if all are 1


def join_members(
    earlier: Members | None, grown: list[Grown], data: TrainingData, bags: Bags
) -> Members:
    """Those of the `earlier` trees, if any, and then those of the newly `grown`."""
    parts: list[Any] = [earlier[:2]] if earlier else []
    rows, draws = zip(*parts, *(one[1:] for one in grown), strict=True)
    weights = product(bags.weight_of_a_draw(data.sample_weight), data.exposure)
    weights = np.empty(0) if weights is None else weights.copy()
    return Members(np.concatenate(rows), np.concatenate(draws), data.target.copy(), weights)


def quantile_predictor(
    trees: list[Tree],
    members: Members,
    find_leaves: Callable[[Columns], np.ndarray],
    quantiles: Any,
) -> Callable[[Columns], np.ndarray]:
    """A function from encoded rows to their quantiles. Targets are sorted once for all calls."""
    wanted = np.array([checks.number("quantiles", q, 0, 1) for q in np.ravel(quantiles).tolist()])
    rising = np.argsort(wanted, kind="stable")
    targets, ranks = np.unique(members.targets + 0.0, return_inverse=True)  # -0.0 becomes 0.0
    weights = members.weights if len(members.weights) else np.ones(len(ranks))
    starts = np.cumsum(np.concatenate([[0], *(tree.leaf_rows for tree in trees)]), dtype=np.int64)
    firsts = np.cumsum([0, *(tree.n_leaves for tree in trees)])
    held = kernels("quantiles").LeafTargets(
        starts, members.rows, members.draws, ranks, weights, targets
    )
    step = max(1, _LEAVES_AT_A_TIME // len(trees))

    def predict(columns: Columns) -> np.ndarray:
        out = np.empty((count_rows(columns), len(wanted)))
        for start in range(0, len(out), step):
            rows = slice(start, start + step)
            leaves = find_leaves(as_matrix(columns, rows))
            for index, tree in enumerate(trees):
                leaves[:, index] = firsts[index] + payloads(tree.nodes[leaves[:, index]])
            out[rows, rising] = held.quantiles(leaves, wanted[rising])
        return out if np.ndim(quantiles) else out[:, 0]

    return predict
