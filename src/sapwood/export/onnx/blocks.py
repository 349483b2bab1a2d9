"""Adding up leaves from a table, in blocks of rows so that memory does not grow with the trees."""

from collections.abc import Callable

import numpy as np

from ...description import Description
from .graph import Value, check_size
from .rules import leaf_table

_SCORES_AT_A_TIME = 2**20


class Blocks:
    """A matrix in blocks of `size` rows, for each of which about `n_leaves` leaves are found."""

    def __init__(self, model: Description, matrix: Value, n_leaves: int) -> None:
        check_size(sum(tree.leaf_values.nbytes for tree in model.trees))
        self.model, self.graph = model, matrix.graph
        n_leaves = min(n_leaves, _SCORES_AT_A_TIME // model.trees[0].leaf_values.shape[1])
        self._n_rows = matrix.shape(end=1)
        # Rows of zeros fill up the last block. There is at least one, so that none is empty.
        n_blocks = self._n_rows // max(1, n_leaves // len(model.trees)) + 1
        self.size: Value = self._n_rows // n_blocks + 1
        padding = self.graph.op("Concat", [0, 0], n_blocks * self.size - self._n_rows, [0], axis=0)
        self._blocks = self.graph.op("Pad", matrix, padding).reshape(n_blocks, self.size, -1)

    def summed(self, find_leaves: Callable[[Value], Value]) -> Value:
        """As [rows, scores]. `find_leaves` gives a block's leaves, by row and then by tree."""
        model, graph = self.model, self.graph
        table = np.concatenate([leaf_table(model, tree) for tree in model.trees])

        def score(block: Value) -> list[Value]:
            return [find_leaves(block).pick(table).reshape(self.size, -1, model.n_scores).sum(1)]

        scores = graph.op(
            "Scan", self._blocks, body=graph.body(score, (float, 2)), num_scan_inputs=1
        )
        return graph.op("Slice", scores.reshape(-1, model.n_scores), [0], self._n_rows)
