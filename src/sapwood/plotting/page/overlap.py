"""Whether some rows are those that a model was fitted on.

A model keeps no rows, but each leaf counts its own. The training table puts at least that many in
every leaf, and a part of it at most that many. Other rows rarely do either.
"""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from ...data import Columns
from ...description import Description
from ...description.prediction import predict_leaves
from ...tree.prediction import count_rows

_TREES = 12
_UNLIKELY = math.log(0.001)


def _log_chance(slack: np.ndarray, expected: np.ndarray) -> float:
    """That new rows stay on one side of a limit in every leaf, if counts are about normal."""
    scores = ((slack + 0.5) / np.sqrt(2 * expected)).tolist()
    return sum(math.log(max(math.erfc(-score) / 2, 1e-300)) for score in scores)


def judge_overlap(
    model: Description, columns: Columns, n_training: int | None, n_jobs: int | None
) -> Literal["training", "other", "unknown"]:
    """A part of the training rows, or a table that holds them among others, is "training" too."""
    n, count = count_rows(columns), len(model.trees)
    chances = {1: 0.0, -1: 0.0}  # of what still fits the counts: all training rows, or a part
    for index in np.unique(np.linspace(0, count - 1, _TREES).astype(int)).tolist():
        tree = model.tree(index).scratch()
        alone = replace(model, trees=(tree,), derived=None, aggregation="mean", baseline=None)
        reached = predict_leaves(alone, columns, n_jobs)[:, 0]
        counts = np.bincount(reached, minlength=tree.node_count)[~tree.is_split]
        own = tree.leaf_rows.astype(float)
        expected = np.maximum(own * n / own.sum(), 1e-9)
        for sign in list(chances):
            if (sign * (counts - own) < 0).any():
                del chances[sign]
            elif tree.n_leaves > 1:
                chances[sign] = min(chances[sign], _log_chance(sign * (expected - own), expected))
        if not chances:
            return "other"
    if min(chances.values()) < _UNLIKELY or (n == n_training and 1 in chances):
        return "training"
    return "unknown"
