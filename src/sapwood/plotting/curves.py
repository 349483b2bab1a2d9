"""Loss against size, and the features that matter: the numbers behind the charts."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..estimators.base import Model
from ..estimators.boosting import Boosting
from ..estimators.tree import TreeModel
from ..export.shares import is_weighted
from ..export.wording import Wording
from ..tree.pruning import Pruner
from ..tree.structure import Tree

_LOSSES = {
    "brier": "Brier score",
    "error": "error rate",
    "log_loss": "log loss",
    "squared_error": "mean squared error",
}


class Curve(NamedTuple):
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


class Subtrees:
    """The sizes that cross-validation compared, or else the pruning sequence, smallest first."""

    def __init__(self, model: TreeModel) -> None:
        self.model, self.results = model, vars(model).get("cv_results_", {})
        self.pruner = Pruner(model._prunable.scratch(), model.ccp_risk)
        usual = "error" if model._classifies else "squared_error"
        self.scoring = getattr(model, "scoring", usual)
        self.knapsack = None
        if self.results:
            self.sizes, self.alphas = self.results["n_leaves"], self.results["alpha"]
            if vars(model)["search"] == "leaves":
                self.knapsack = self.pruner.knapsack(len(self.sizes))
        else:
            path = self.pruner.path()
            self.sizes, self.alphas = path.n_leaves[::-1], path.ccp_alphas[::-1]

    def tree(self, place: int) -> Tree:
        if self.knapsack is None:
            return self.pruner.at_alpha(self.alphas[place])
        return self.pruner.keeping(self.knapsack.splits(self.sizes[place]))

    def losses(self, tree: Tree) -> np.ndarray:
        """Each node's training loss as a leaf, in the measure that cross-validation uses."""
        if self.scoring == "log_loss":
            return tree.risk("entropy") * math.log(2)
        return tree.risk({"brier": "gini", "error": "error"}.get(self.scoring, "impurity"))

    def curve(self) -> Curve:
        losses = self.losses(self.pruner.tree)
        if self.knapsack is None:
            training = self.pruner.leaf_sums(losses[None], self.alphas)[0]
        else:
            drops = self.pruner.tree.drop_at_splits(losses)
            training = losses[0] - np.array(
                [drops[self.knapsack.splits(n)].sum() for n in self.sizes]
            )
        held_out, errors = self.results.get("cv_loss"), self.results.get("cv_se")
        name = "weighted " * is_weighted(self.pruner.tree) + _LOSSES[self.scoring]
        return Curve(
            self.sizes, "leaves", name, training.clip(0), held_out, "cross-validation", errors
        )


def curve_of(model: Model) -> Curve | None:
    """None for a forest that was not scored out of bag."""
    state = vars(model)
    if isinstance(model, TreeModel):
        return Subtrees(model).curve()
    if isinstance(model, Boosting):
        training, held_out = model.train_score_, model.validation_score_
        loss = model.loss.replace("_", " ") if isinstance(model.loss, str) else "loss"
        loss = "weighted " * (state.get("class_weight_") is not None) + loss
        rounds = np.arange(1, len(training) + 1)
        return Curve(
            rounds, "rounds", loss, training, held_out if len(held_out) else None, "validation"
        )
    if "oob_curve_" not in state:
        return None
    loss, curve = _LOSSES["error" if model._classifies else "squared_error"], state["oob_curve_"]
    return Curve(np.arange(1, len(curve) + 1), "trees", loss, None, curve, "out of bag")


def ranked(importances: Any, wording: Wording, most: int) -> tuple[np.ndarray, list[str]]:
    """The most important features, first to last, and their names."""
    order = np.argsort(-np.asarray(importances), kind="stable")
    order = order[[not wording.features[feature].left_out for feature in order]][:most]
    return order, [wording.names[feature] for feature in order]
