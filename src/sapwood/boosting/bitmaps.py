"""Adding up boosted trees: by cython_core/inference/bitmaps.pyx where it pays, else by walking."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._core import kernels
from ..data import Columns
from ..tree.prediction import Predictor, make_predictor, route, route_in_parts
from ..tree.structure import Tree

_FEWEST_ROWS = 16
_FEWEST_TREES = 8  # fewer do not earn back the ranking of each row's values
_MOST_LEAVES = 2**16


class SummedTrees:
    """Tree t adds to score t mod `n_scores`."""

    def __init__(self, trees: Sequence[Tree], n_scores: int) -> None:
        self.trees, self.n_scores = list(trees), n_scores

    @cached_property
    def predictor(self) -> Predictor:
        return make_predictor(self.trees, self.n_scores)

    @cached_property
    def bitmaps(self) -> Any:
        """A BitmapPredictor of the core, or None if that cannot hold the trees."""
        if any(
            len(tree.terms) or len(tree.surrogates) or len(tree.nodes) >= 2 * _MOST_LEAVES
            for tree in self.trees
        ):
            return None
        return kernels("bitmaps").BitmapPredictor(self.trees, self.n_scores)

    @cached_property
    def _walking_cycles(self) -> float:
        """About what a row costs without bitmaps."""
        sizes = np.array([(len(tree.nodes), len(tree.levels)) for tree in self.trees])
        return float((np.log2(sizes[:, 0] + 1) * np.where(sizes[:, 1], 8, 4)).sum())

    def bitmaps_pay(self, n_rows: int) -> bool:
        return bool(
            n_rows >= _FEWEST_ROWS
            and len(self.trees) >= _FEWEST_TREES
            and self.bitmaps
            and self.bitmaps.cycles(n_rows) < self._walking_cycles
        )

    def add(self, columns: Columns, out: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Add each row's leaves to its row of `out`."""
        if not self.bitmaps_pay(len(out)):
            return route(self.predictor, columns, out, n_jobs)
        add, cycles = partial(self.bitmaps.add_leaves, columns, out), self.bitmaps.cycles(len(out))
        route_in_parts(add, len(out), int(cycles / 4), n_jobs)
        return out
