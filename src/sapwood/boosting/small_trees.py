"""Boosted trees laid out for cython_core/inference/small_trees.pyx, which suits large batches."""

from typing import NamedTuple

import numpy as np

from .._core import kernels, tuning
from ..data import Columns
from ..tree.prediction import Predictor, route_in_parts
from ..tree.rules import FEATURE, MISSING_LEFT, OBLIQUE, SUBSET
from ..tree.structure import Tree

_SPLIT = np.dtype(
    [("column", "i4"), *((name, "u2") for name in ("node", "right", "first", "width"))]
)
_MISSING = 65_535  # the rank of a missing value
_MOST_LEAVES = 160  # per tree, on average; walking is faster beyond
_FEWEST_ROWS = 64


class Layout(NamedTuple):
    n_features: int
    features: np.ndarray  # those in use
    thresholds: np.ndarray  # rising within each of them
    first_threshold: np.ndarray
    splits: np.ndarray
    first_split: np.ndarray  # per tree, and one more
    values: np.ndarray  # per node


def lay_out(trees: list[Tree]) -> Layout | None:
    """None if the trees are too large for it, or have splits that are not thresholds."""
    sizes = np.array([tree.node_count for tree in trees])
    if not 1 < sizes.mean() < 2 * _MOST_LEAVES or sizes.max() >= _MISSING:
        return None
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    is_split = nodes["skip"] >= 0
    numbers = (np.arange(len(nodes)) - np.repeat(np.cumsum(sizes) - sizes, sizes))[is_split]
    threshold, skip, code = (nodes[name][is_split] for name in ("threshold", "skip", "code"))
    features, columns = np.unique(code & FEATURE, return_inverse=True)
    distinct, ranks = np.unique(threshold, return_inverse=True)
    pairs, places = np.unique(columns * len(distinct) + ranks, return_inverse=True)
    starts = np.searchsorted(pairs, np.arange(len(features) + 1) * len(distinct))
    if (code & (SUBSET | OBLIQUE)).any() or np.diff(starts).max() >= _MISSING:
        return None
    splits = np.empty(len(code), _SPLIT)
    first = places - starts[columns] + 1
    splits["column"], splits["node"], splits["right"] = columns, numbers, numbers + 1 + skip
    splits["first"], splits["width"] = first, _MISSING - first + (code & MISSING_LEFT == 0)
    values = np.zeros(len(nodes))
    values[~is_split] = np.concatenate([tree.leaf_values[:, 0] for tree in trees])
    return Layout(
        trees[0].n_features,
        features.astype(np.intp),
        distinct[pairs % len(distinct)],
        starts,
        splits,
        np.append(0, np.cumsum(sizes // 2)),
        values,
    )


def pays(predictor: Predictor, n_rows: int) -> bool:
    """Ranking a row's values costs about six steps each, and needs wide vectors to earn it back."""
    return (
        tuning.simd != "baseline"
        and n_rows >= _FEWEST_ROWS
        and predictor.steps > 6 * sum(predictor.features_used)
    )


def add_leaves(layout: Layout, columns: Columns, out: np.ndarray, n_jobs: int | None) -> np.ndarray:
    add = kernels("small_trees").add_leaves
    steps = 2 * len(layout.first_split)
    route_in_parts(
        lambda start, stop: add(layout, columns, out, start, stop), len(out), steps, n_jobs
    )
    return out
