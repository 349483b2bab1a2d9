"""A tree as a CASE expression."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...messages import message
from ...tree.rules import payloads
from ...tree.structure import Tree
from ..conditions import Splits
from .conditions import Syntax

_Speller = Callable[[Any], str]


class CaseWriter:
    """Writes a model's `trees`, and stops as soon as their text passes `max_length`.

    `remedy` is what the error then advises, beside a smaller model.
    """

    def __init__(
        self, trees: Sequence[Tree], syntax: Syntax, max_length: int | None, remedy: str = ""
    ) -> None:
        self.trees, self.syntax, self.max_length, self.length = trees, syntax, max_length, 0
        self.remedy = remedy

    def counted(self, text: str) -> str:
        """The text, which is added to the length so far."""
        self.length += len(text) + 1
        if self.max_length is not None and self.length > self.max_length:
            leaves = sum(tree.n_leaves for tree in self.trees)
            text = (
                "The model is too large for SQL: its {:,} leaves need more than {:,} characters, "
                "which engines refuse or take very long to plan. {}"
                "Fewer or smaller trees would fit, or raise {max_length}."
            )
            raise ValueError(message(text, leaves, self.max_length, self.remedy))
        return text

    def case(
        self, tree: Tree, leaf_values: np.ndarray, spell: _Speller, last: _Speller | None = None
    ) -> str:
        """A tree as CASE. The bushier side of each split goes on as further WHENs, so nesting
        grows with the logarithm of the number of leaves, whatever the depth.

        `spell` writes a leaf's value, and `last`, if given, that of the final ELSE.
        """
        tree, last = tree.scratch(), last or spell
        splits, right_of = Splits(tree), tree.children_right.tolist()
        values, nesting = _simplify(tree, leaf_values)
        if not nesting[0]:
            return last(values[0])
        if (most := self.syntax.dialect.max_nesting) is not None and nesting[0] > most:
            text = (
                "The model is too deep for SQL: a tree of {:,} leaves needs {} nested CASEs, "
                "and SQLite parses about {}. Prune the tree, limit {max_leaf_nodes}, or for "
                "another database give its own {dialect}."
            )
            raise ValueError(message(text, tree.n_leaves, nesting[0], most))
        lines, waiting = ["CASE"], [(0, "  ")]
        while waiting:
            node, indent = waiting.pop()
            if not nesting[node]:
                value = (spell if waiting else last)(values[node])
                lines.append(self.counted(f"{indent}ELSE {value} END"))
                continue
            children = node + 1, right_of[node]
            one, other = nesting[node + 1], nesting[children[1]]
            side = splits.missing_left[node] if one == other else other < one
            inner, test = children[side], self.syntax.condition(splits.sides(node)[side])
            result = "CASE" if nesting[inner] else spell(values[inner])
            lines.append(self.counted(f"{indent}WHEN {test} THEN {result}"))
            waiting.append((children[not side], indent))
            if nesting[inner]:
                waiting.append((inner, indent + "  "))
        return "\n".join(lines)


def _simplify(tree: Tree, leaf_values: np.ndarray) -> tuple[list[Any], list[int]]:
    """For each node, how deep its CASEs nest, and its value if that is 0: its leaves all agree."""
    spread = np.zeros(tree.node_count, leaf_values.dtype)
    spread[~tree.is_split] = leaf_values[payloads(tree.nodes[~tree.is_split])]
    values, nesting, right_of = spread.tolist(), [0] * tree.node_count, tree.children_right.tolist()
    for node in np.flatnonzero(tree.is_split)[::-1].tolist():
        one, other = nesting[node + 1], nesting[right_of[node]]
        if not one and not other and values[node + 1] == values[right_of[node]]:
            values[node] = values[node + 1]
        else:
            nesting[node] = max(one, other) + (one == other)
    return values, nesting
