"""Which tree of a model to show, and how much of it."""

from typing import NamedTuple

import numpy as np

from .. import checks
from .._core import node_arrays
from ..description import Description
from ..messages import message, setting
from ..tree.pruning import Pruner
from ..tree.structure import Tree


def one_tree(model: Description, index: int | None) -> Tree:
    trees = model.trees
    if index is None and model.is_ensemble:
        text = "This {} has {:,} trees, and this output shows one. Choose it with {} to {}."
        ends = setting("tree", 0), setting("tree", len(trees) - 1)
        raise ValueError(message(text, model.name, len(trees), *ends))
    index = checks.integer("tree", 0 if index is None else index, 0, len(trees) - 1)
    return model.tree(index).scratch()


class View(NamedTuple):
    """The top of a tree, in preorder."""

    tree: Tree
    nodes: np.ndarray
    opened: np.ndarray  # for each of `nodes`, whether its children are shown
    folded: np.ndarray  # and how many leaves it stands for, if it is a split whose children are not


def view(tree: Tree, max_depth: int | None = None, max_leaves: int | None = None) -> View:
    """Within `max_leaves`, the splits that together lower the impurity most are shown."""
    shown = tree.is_split.copy()
    if max_depth is not None:
        shown &= tree.depth < checks.integer("max_depth", max_depth, 0)
    most = None if max_leaves is None else checks.integer("max_leaves", max_leaves, 1)
    if most is not None and most <= np.count_nonzero(shown):
        splits = np.flatnonzero(shown)
        top = tree if max_depth is None else tree.cut(shown)
        chosen = Pruner(top, "impurity").knapsack(most).splits(most)
        shown[:] = False
        shown[splits[np.searchsorted(np.flatnonzero(top.is_split), chosen)]] = True
    nodes = np.flatnonzero(node_arrays.reachable(tree, shown.view(np.uint8)))
    below = np.diff(nodes, append=tree.node_count)
    return View(tree, nodes, shown[nodes], np.where(below > 1, (below + 1) // 2, 0))
