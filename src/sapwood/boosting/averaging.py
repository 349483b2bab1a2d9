"""Several boosters of the same rounds as one model."""

from dataclasses import replace

import numpy as np

from ..tree.rules import FEATURE
from ..tree.structure import Tree, joined_nodes
from .derived import Column, Derived
from .folds import FoldFit


def average(fits: list[FoldFit], n_features: int) -> tuple[list[Tree], Derived | None]:
    """The trees, round by round, and the derived columns that they use."""
    numbers: dict[tuple[int, bytes], int] = {}  # equal columns are kept once
    columns: list[Column] = []
    all_nodes = []
    for fit in fits:
        nodes = joined_nodes(fit.trees)
        is_split, places = nodes["skip"] >= 0, fit.features.astype(np.uint32)
        old = nodes["code"][is_split] & FEATURE
        for feature in np.flatnonzero(np.bincount(old)).tolist():
            if fit.features[feature] >= n_features:
                column = fit.derived[fit.features[feature] - n_features]
                key = column.feature, column.numbers.tobytes()
                columns += [column] * (key not in numbers)
                places[feature] = numbers.setdefault(key, n_features + len(numbers))
        nodes["code"][is_split] += places[old] - old
        all_nodes.append(np.split(nodes, np.cumsum([len(tree.nodes) for tree in fit.trees])))
    size, width = len(fits[0].baseline), n_features + len(columns)
    trees = [
        replace(tree, n_features=width, nodes=own[place], leaf_values=tree.leaf_values / len(fits))
        for first in range(0, len(fits[0].trees), size)
        for fit, own in zip(fits, all_nodes, strict=True)
        for place, tree in enumerate(fit.trees[first : first + size], first)
    ]
    return trees, Derived.of(columns) if columns else None
