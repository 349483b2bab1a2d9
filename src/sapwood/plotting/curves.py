"""Loss against size, and the features that matter: the numbers behind the charts."""

import math
from typing import Any

import numpy as np

from ..description import Curve, Description, FittedModel, Sizing
from ..export.shares import is_weighted
from ..export.wording import Wording
from ..tree.criteria import CRITERIA, SCORINGS
from ..tree.monotonic import constrained
from ..tree.pruning import Pruner
from ..tree.structure import Tree


class Subtrees:
    """The sizes that cross-validation compared, or else the pruning sequence, smallest first."""

    def __init__(self, model: Description, sizing: Sizing) -> None:
        self.model = model
        self.results, self.scoring = sizing.cv_results or {}, sizing.scoring
        self.pruner = Pruner(sizing.grown.scratch(), sizing.risk, sizing.costs)
        self.knapsack = None
        if self.results:
            self.sizes, self.alphas = self.results["n_leaves"], self.results["alpha"]
            if sizing.search == "leaves":
                self.knapsack = self.pruner.knapsack(len(self.sizes))
        else:
            path = self.pruner.path()
            self.sizes, self.alphas = path.n_leaves[::-1], path.ccp_alphas[::-1]

    def tree(self, place: int) -> Tree:
        if self.knapsack is None:
            tree = self.pruner.at_alpha(self.alphas[place])
        else:
            tree = self.pruner.keeping(self.knapsack.splits(self.sizes[place]))
        return constrained(tree, self.model.directions)

    def losses(self, tree: Tree) -> np.ndarray | None:
        """Each node's training loss as a leaf, in cross-validation's measure if it knows that."""
        if tree.is_regression and self.scoring != CRITERIA[tree.criterion].scoring:
            return None
        if self.scoring == "log_loss":
            return tree.risk("entropy") * math.log(2)
        if self.scoring == "cost":
            return tree.risk("error", self.model.costs)
        if self.scoring == "error" and self.model.costs is not None:
            return None
        return tree.risk({"brier": "gini", "error": "error"}.get(self.scoring, "impurity"))

    def _training_losses(self) -> np.ndarray | None:
        if (losses := self.losses(self.pruner.tree)) is None:
            return None
        if self.model.directions is not None and self.results:  # each size has its own values
            trees = map(self.tree, range(len(self.sizes)))
            return np.array([np.dot(self.losses(tree), ~tree.is_split) for tree in trees])  # type: ignore[arg-type]
        if self.knapsack is None:
            return self.pruner.leaf_sums(losses[None], self.alphas)[0].clip(0)
        leaves = (self.pruner.leaves_below(self.knapsack.splits(n)) for n in self.sizes)
        return np.array([losses[nodes].sum() for nodes in leaves]).clip(0)

    def curve(self) -> Curve:
        training = self._training_losses()
        held_out, errors = self.results.get("cv_loss"), self.results.get("cv_se")
        name = (
            "weighted " * is_weighted(self.pruner.tree, self.model) + SCORINGS[self.scoring].title
        )
        return Curve(self.sizes, "leaves", name, training, held_out, "cross-validation", errors)


def curve_of(model: FittedModel) -> Curve | None:
    """None for a forest that was not scored out of bag."""
    sizing = model.training_.sizing
    return model.training_.curve if sizing is None else Subtrees(model.description_, sizing).curve()


def one_error_limit(curve: Curve) -> float:
    """The lowest held-out loss plus its standard error; NaN if there is none."""
    if curve.held_out is None or curve.errors is None or np.isnan(curve.held_out).all():
        return math.nan
    best = np.nanargmin(curve.held_out)
    return float(curve.held_out[best] + curve.errors[best])


def loss_range(curve: Curve, chosen: int | None = None) -> tuple[float, float]:
    """The ends of an axis on which sizes can be told apart, with the `chosen` size's loss on it.

    The first few sizes are far worse than the rest, and the training loss falls far lower.
    """
    held_out = np.empty(0) if curve.held_out is None else curve.held_out
    if not (known := np.isfinite(held_out)).any():
        losses = np.zeros(1) if curve.training is None else curve.training
        losses = np.append(losses[np.isfinite(losses)], 0)
        return float(losses.min()), float(losses.max()) * 1.04
    losses = held_out[known]
    error = float(np.nan_to_num(one_error_limit(curve) - losses.min()))
    low, fall = float(losses.min()), float(np.ptp(losses))
    rise = max(min(fall, max(fall / 25, 6 * error) if error else fall / 4), 2 * error)
    if chosen is not None:
        rise = max(rise, float(np.interp(chosen, curve.sizes[known], losses)) - low + error)
    bottom = low - max(1.5 * error, rise / (10 if curve.training is None else 3))
    return max(bottom, 0) if low >= 0 else bottom, low + 1.05 * rise


def ranked(importances: Any, wording: Wording, most: int) -> tuple[np.ndarray, list[str]]:
    """The most important features, first to last, and their names."""
    order = np.argsort(-np.asarray(importances), kind="stable")
    order = order[[not wording.features[feature].left_out for feature in order]][:most]
    return order, [wording.names[feature] for feature in order]
