"""Who the players of a model's game are, and how their values become its features'.

A derived sum is one player. As far as its value is linear in the sum, each term gets its own part
of that, which is what its Shapley value would be. The rest goes by the sizes of the parts.
"""

from typing import NamedTuple

import numpy as np

from ..boosting.derived import SUM
from ..description import Description
from ..tree.rules import FEATURE
from ..tree.structure import joined_nodes

_PROBE_ROWS = 128


class Sum(NamedTuple):
    column: int
    player: int
    terms: np.ndarray  # a row for each, and a column for each of Term's
    reach: float  # between its outermost thresholds, beyond which the model is flat

    @property
    def features(self) -> np.ndarray:
        return self.terms[:, 0].astype(np.intp)

    def parts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's part in the sum's distance from the medians, and its share by size."""
        with np.errstate(over="ignore"):
            parts = self.terms[:, 1] * (rows[:, self.features] - self.terms[:, 2])
        parts = np.nan_to_num(parts).clip(-self.reach, self.reach)
        sizes = np.abs(parts) + ~parts.any(axis=1, keepdims=True)
        return parts, sizes / sizes.sum(axis=1, keepdims=True)


class Players:
    """One for each feature, with the columns derived from its levels, and one for each sum."""

    def __init__(self, model: Description) -> None:
        self.derived, self.n_features = model.derived, len(model.schema.features)
        self.of_column, self.sums = np.arange(self.n_features, dtype=np.int32), list[Sum]()
        if self.derived is not None:
            self.of_column = np.append(self.of_column, self.derived.features)
            self.probe = _probe(model)
            for column in np.flatnonzero(self.of_column == SUM).tolist():
                self.of_column[column] = player = self.count
                terms = self.derived.column(column - self.n_features).terms
                self.sums.append(Sum(column, player, terms, np.ptp(self.probe[:, column])))

    @property
    def count(self) -> int:
        return self.n_features + len(self.sums)

    def extend(self, rows: np.ndarray) -> np.ndarray:
        """The columns that the trees read, row by row."""
        return rows if self.derived is None else np.ascontiguousarray(self.derived.extend(rows))

    def slopes(self, values: np.ndarray) -> list[float]:
        """Of each sum's value against the sum, from the players' `values` in the `probe`."""
        slopes = []
        for one in self.sums:
            x = (self.probe[:, one.column] - self.probe[:, one.column].mean()) / (one.reach or 1)
            slopes.append(
                one.reach and (x * values[:, one.player]).sum() / (x * x).sum() / one.reach
            )
        return slopes

    def by_feature(self, rows: np.ndarray, credits: np.ndarray, slopes: list[float]) -> np.ndarray:
        """Values or interactions of the features, from what the core credited to the players."""
        pairs, own = credits.ndim == 3, slice(self.n_features)
        if pairs:
            each = np.arange(self.count)
            values = credits[:, each, each]
            credits[:, each, each] = 0
            credits = credits + credits.swapaxes(1, 2)
            credits[:, each, each] = values - credits.sum(axis=2)
        for one, slope in zip(self.sums, slopes, strict=True):
            features, (parts, shares) = one.features, one.parts(rows)
            linear = slope * (parts - shares * parts.sum(axis=1, keepdims=True))
            if pairs:
                for view in (credits, credits.swapaxes(1, 2)):
                    view[:, features] += shares[:, :, None] * view[:, one.player, None]
                credits[:, features, features] += linear
            else:
                credits[:, features] += shares * credits[:, one.player, None] + linear
        return credits[:, own, own] if pairs else credits[:, own]


def _probe(model: Description) -> np.ndarray:
    """Made-up rows that are spread as the model's thresholds are, and so about as its data were."""
    nodes = joined_nodes(model.trees)
    nodes = nodes[np.isfinite(nodes["threshold"])]
    columns, rng = nodes["code"] & FEATURE, np.random.default_rng(0)
    probe = np.zeros((_PROBE_ROWS, model.trees[0].n_features))
    for column in np.unique(columns).tolist():
        cuts = np.sort(nodes["threshold"][columns == column])
        probe[:, column] = cuts[
            (rng.permutation(_PROBE_ROWS) * 2 + 1) * len(cuts) // (2 * _PROBE_ROWS)
        ]
    return probe
