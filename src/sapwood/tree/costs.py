"""The costs of a classifier's mistakes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from ..data.notices import listing
from ..messages import message
from .structure import Tree

MAX_CLASSES = 1000  # a decision takes a step for each pair of them


def _code(label: Any, labels: list[Any]) -> int:
    if label not in labels:
        text = "{costs} names {!r}, which is not a class of the target. The classes are {}."
        raise ValueError(message(text, label, listing(labels)))
    return labels.index(label)


def _cost(value: Any) -> float:
    return checks.number("costs", value, 0, math.inf, "[)")


def _by_label(given: Any, labels: list[Any]) -> np.ndarray:
    costs = 1 - np.eye(len(labels))
    for label, entry in given.items():
        true = _code(label, labels)
        if not hasattr(entry, "items"):
            costs[true] *= _cost(entry)
            continue
        for predicted, cost in entry.items():
            costs[true, _code(predicted, labels)] = _cost(cost)
    return costs


def cost_matrix(given: Any, classes: np.ndarray | None) -> np.ndarray | None:
    """`costs` as a matrix, with a row for each true class and a column for each predicted one."""
    if given is None or classes is None:
        return None
    labels = classes.tolist()
    if len(labels) > MAX_CLASSES:
        text = "{costs} is for up to {:,} classes, and the target has {:,}."
        raise ValueError(message(text, MAX_CLASSES, len(labels)))
    if hasattr(given, "items"):
        costs = _by_label(given.T if hasattr(given, "columns") else given, labels)
    elif (cells := np.array(given, object)).shape == (len(labels),) * 2:
        costs = np.reshape(list(map(_cost, cells.flat)), cells.shape)
    else:
        wanted = f"a dict by class, or a square matrix for the classes {listing(labels)}"
        raise checks.refuse("costs", given, wanted)
    for code, label in enumerate(labels):
        if costs[code, code]:
            text = "{costs} gives {:g} for predicting {!r} rightly. Subtract that from its row."
            raise ValueError(message(text, costs[code, code], label))
        if len(labels) > 1 and not costs[code].any():
            text = "{costs} lets every mistake on a true {!r} cost 0. Give one a cost above 0."
            raise ValueError(message(text, label))
    return costs


def class_emphasis(costs: np.ndarray) -> np.ndarray:
    """What growth weights each class by to lower the cost: CART's altered priors."""
    sums = costs.sum(axis=1)
    return sums / sums.min() if sums.any() else sums + 1


def without_emphasis(tree: Tree, emphasis: np.ndarray) -> Tree:
    """A tree that was grown with `class_emphasis`, with its leaves' observed weights and shares."""
    counts = tree.leaf_values * (tree.leaf_weights[:, None] / emphasis)
    whole = np.rint(counts)
    counts = np.where(np.abs(counts - whole) < 1e-12 * whole, whole, counts)
    weights = counts.sum(axis=1)
    return replace(tree, leaf_weights=weights, leaf_values=counts / weights[:, None])
