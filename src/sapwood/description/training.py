"""What a fit found out beside the model itself. Prediction reads none of it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..forest.bagging import Bags
from ..tree.structure import Tree


class Curve(NamedTuple):
    """Loss against the model's size."""

    sizes: np.ndarray
    unit: str  # what `sizes` counts
    loss: str
    training: np.ndarray | None
    held_out: np.ndarray | None
    held_out_name: str
    errors: np.ndarray | None = None  # standard errors of `held_out`

    @property
    def logarithmic(self) -> bool:
        return self.unit == "leaves" and self.sizes[-1] > 40

    def spaced(self, most: int) -> np.ndarray:
        """At most that many places on the curve, with both ends, spread along its axis."""
        if len(self.sizes) <= most:
            return np.arange(len(self.sizes))
        spread = np.geomspace if self.logarithmic else np.linspace
        wanted = spread(self.sizes[0], self.sizes[-1], most).round()
        return np.unique(np.searchsorted(self.sizes, wanted))


class Sizing(NamedTuple):
    """The subtrees that a single tree was, or can be, chosen among."""

    grown: Tree  # the largest
    risk: str  # as `ccp_risk`
    scoring: str  # a key of criteria.SCORINGS
    costs: np.ndarray | None
    search: str = "alpha"  # or "leaves"
    cv_results: Mapping[str, np.ndarray] | None = None


class HeldOutOutputs(NamedTuple):
    """What the folds' models gave for the rows that they were not fitted on."""

    rows: np.ndarray
    outputs: np.ndarray


class Training(NamedTuple):
    """Each is None for a model that has no such thing."""

    sizing: Sizing | None = None  # a single tree's
    curve: Curve | None = None  # an ensemble's: by round, or out of bag
    bags: Bags | None = None
    held_out: HeldOutOutputs | None = None
    # An ensemble's on held-out rows, by name, and then a constant's: see metrics.Comparison.
    scores: tuple[dict[str, float], ...] | None = None
