"""Working on a tree of many classes a run of nodes at a time, in little memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from . import arrays
from .arrays import TreeArrays
from .rules import leaf_thresholds, payloads


class Piece(NamedTuple):
    """A run of a tree's nodes, as a small tree in which they have the same statistics.

    Made-up splits at its top join the run's subtrees, and children beyond the run are its leaves.
    """

    tree: TreeArrays
    nodes: np.ndarray  # its nodes' numbers in the tree, rising; -1 for a made-up one
    run: slice  # the places in `nodes` of the run
    end: int  # the node after the run's last descendant


def _pieces(tree: TreeArrays) -> Iterator[Piece]:
    """From the last run to the first, so that children come before their parents."""
    step = max(1, arrays.SHARES_AT_A_TIME // tree.leaf_values.shape[1])
    waiting: dict[int, np.ndarray] = {}  # shares of nodes whose parents are to come, last first
    for stop in range(tree.node_count, 0, -step):
        run = np.arange(max(stop - step, 0), stop)
        roots = run[tree.parent[run] < run[0]]
        children = np.append(tree.children_left[run], tree.children_right[run])
        beyond = np.sort(children[children >= stop])
        top = len(roots) - 1
        numbers = np.concatenate([np.full(top, -1), run, beyond])
        right = np.concatenate([roots[:0:-1], tree.children_right[run], -np.ones_like(beyond)])
        inner, nodes = right >= 0, np.zeros(len(numbers), tree.nodes.dtype)
        leaves, skips = numbers[~inner], np.searchsorted(numbers, right) - np.arange(len(nodes))
        nodes["skip"] = np.where(inner, skips - 1, -1)
        nodes["threshold"][~inner] = leaf_thresholds(len(leaves))
        own = tree.leaf_values[payloads(tree.nodes[leaves[leaves < stop]])]
        part = replace(
            tree,
            nodes=nodes,
            leaf_rows=tree.totals.rows[leaves].astype(np.int32),
            leaf_weights=tree.totals.weight[leaves],
            leaf_values=np.vstack([own, *map(waiting.pop, beyond.tolist())]),
        )
        end = next(reversed(waiting), tree.node_count)
        for root in roots[::-1].tolist():
            waiting[root] = part.sums.value[top + root - run[0]].copy()
        yield Piece(part, numbers, slice(top, top + len(run)), end)


def by_piece(tree: TreeArrays, find: Callable[[Piece], np.ndarray]) -> np.ndarray:
    """An array with an entry for each node, from the same for each piece's tree."""
    return np.concatenate([find(piece)[piece.run] for piece in _pieces(tree)][::-1])


def from_values(tree: TreeArrays, find: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`find(all nodes' values)`, where it treats each node alone."""
    if not tree.is_wide:
        return find(tree.sums.value)
    return by_piece(tree, lambda piece: find(piece.tree.sums.value))


def values_at(tree: TreeArrays, nodes: np.ndarray) -> np.ndarray:
    """Some nodes' values, in no more memory than those take."""
    if not tree.is_wide:
        return tree.sums.value[nodes]
    values = np.empty((len(nodes), tree.leaf_values.shape[1]))
    for part, numbers, run, _ in _pieces(tree):
        places = nodes - numbers[run.start]
        here = (places >= 0) & (places < run.stop - run.start)
        values[here] = part.sums.value[run][places[here]]
    return values
