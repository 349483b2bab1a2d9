"""Monotone constraints: checking them, and giving a grown tree leaf values that keep them.

Growth only refuses a split whose two sides are in the wrong order. The leaves' values are set
afterwards, and again after any pruning, by cython_core/tree/monotonic.pyx.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from .._core import monotonic, scores
from ..data import Schema, TrainingData
from ..data.names import find
from ..data.notices import listing
from ..messages import message
from .criteria import CRITERIA
from .structure import Tree

BLOCK_LEAVES = 1024  # that are pooled together


def _place(key: Any, schema: Schema) -> int:
    if checks.is_integer(key) and 0 <= key < len(schema.names):
        return int(key)
    (place,) = find([key], schema.names) if isinstance(key, str) else [None]
    if place is None:
        text = "{monotonic_cst} names {!r}, which is not a feature. The features are {}."
        raise ValueError(message(text, key, listing(schema.names)))
    return place


def directions_for(given: Any, data: TrainingData) -> np.ndarray | None:
    """`monotonic_cst` as +1, 0 or -1 for each feature, or None if it constrains none."""
    if given is None:
        return None
    schema, count = data.schema, len(data.schema.names)
    if not hasattr(given, "items") and np.shape(given) != (count,):
        wanted = f"a dict by name, or a list with an item for each of the {count} features"
        raise checks.refuse("monotonic_cst", given, wanted)
    directions = np.zeros(count, np.int8)
    for key, direction in given.items() if hasattr(given, "items") else enumerate(given):
        feature = schema.features[place := _place(key, schema)]
        if direction not in (1, 0, -1):
            raise checks.refuse("monotonic_cst", direction, f"1, 0 or -1 for {feature.name!r}")
        if direction and feature.kind == "category":
            text = "{monotonic_cst} constrains {!r}, a category, whose levels have no order. "
            raise ValueError(message(text + "Give it as numbers, or leave it free.", feature.name))
        directions[place] = direction
    if directions.any() and data.classes is not None and len(data.classes) > 2:
        text = "{monotonic_cst} needs a quantity or two classes, and the target has {:,} classes."
        raise ValueError(message(text, len(data.classes)))
    return directions if directions.any() else None


def pooled(
    tree: Tree, leaves: np.ndarray, values: np.ndarray, weights: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """The `values` of a subtree's rising `leaves`, made monotone: in the last of their columns."""
    last = np.ascontiguousarray(values[:, -1])
    found = monotonic.pool_violators(tree, leaves, last, weights, directions, BLOCK_LEAVES)
    return np.column_stack([1 - found, found]) if values.shape[1] == 2 else found[:, None]


def constrained(tree: Tree, directions: np.ndarray | None) -> Tree:
    """The tree with leaf values that keep the constraints, if there are any."""
    if directions is None:
        return tree
    leaves, own = np.flatnonzero(tree.nodes["skip"] < 0), tree.leaf_values
    values = pooled(tree, leaves, own, tree.leaf_weights, directions)
    if not tree.is_regression:
        return replace(tree, leaf_values=values)
    if len(tree.node_values):
        node_values = tree.node_values.copy()
        node_values[leaves] = values[:, 0]
        return replace(tree, leaf_values=values, node_values=node_values)
    moved = scores.quantity_losses(CRITERIA[tree.criterion].scoring, values[:, 0], own[:, 0])
    return replace(tree, leaf_values=values, leaf_variances=tree.leaf_variances + moved)
