"""Growing trees: the one route from prepared columns to the core's grower."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core import kernels, tuning
from .._core.thread_pool import ThreadPool
from ..data import TrainingData
from ..data.limits import check_span
from ..messages import message, setting
from . import information, numbering
from .costs import class_emphasis, cost_matrix, without_emphasis
from .criteria import SCORINGS
from .monotonic import directions_for
from .plan import GrowthParameters, Plan, growth_plan
from .presort import Prepared, prepare
from .pruning import Pruner
from .structure import Tree
from .weights import Weighting, class_factors, product, simplify, weigh_classes


@dataclass
class Problem:
    """Everything that growing a tree needs, in a form that can be sent to another process."""

    prepared: Prepared
    plan: Plan
    target: np.ndarray
    n_classes: int  # 0 for regression
    sample_weight: np.ndarray | None
    class_weight: np.ndarray | str | None
    directions: np.ndarray | None  # of monotone constraints, per feature of the schema
    exposure: np.ndarray | None  # if set, the target is a rate
    costs: np.ndarray | None
    emphasis: np.ndarray | None  # per class, if trees are grown to lower the costs
    ranks: np.ndarray | None = None  # if set, lists are sorted on demand

    @classmethod
    def from_data(cls, given: GrowthParameters, data: TrainingData, pool: ThreadPool) -> "Problem":
        plan = growth_plan(given, len(data.schema.used))
        if data.exposure is not None and plan.criterion.power is None:
            text = "{exposure} is for counts, and needs a regression with {}."
            raise ValueError(message(text, setting("criterion", "poisson")))
        if plan.criterion.check_target:
            plan.criterion.check_target(
                data.target if data.weight is None else data.target[data.weight > 0]
            )
        costs = cost_matrix(getattr(given, "costs", None), data.classes)
        return cls(
            class_weight=class_factors(getattr(given, "class_weight", None), data.classes),
            directions=directions_for(given.monotonic_cst, data),
            costs=costs,
            emphasis=class_emphasis(costs) if costs is not None and given.sized_by_cost else None,
            prepared=prepare(data, pool, getattr(given, "verbose", False)),
            plan=plan,
            target=data.target,
            n_classes=0 if data.classes is None else len(data.classes),
            sample_weight=data.sample_weight,
            exposure=data.exposure,
        )

    @cached_property
    def mean_exposure(self) -> float:
        if self.exposure is None:
            return 1.0
        return float(np.average(self.exposure, weights=self.sample_weight))

    def weight(self, rows: np.ndarray | None = None) -> np.ndarray | None:
        """What each row counts as, by its own weight and its class's."""
        return weigh_classes(self.class_weight, self.target, self.sample_weight, rows)

    def weighting(self, rows: np.ndarray | None = None) -> Weighting:
        """The weights in the criterion."""
        weight = weigh_classes(self.emphasis, self.target, self.weight(rows))
        weighting = simplify(product(weight, self.exposure), rows, self.prepared.n_rows)
        return weighting._replace(by_class=self.sample_weight is None)

    def imputed(self, rows: np.ndarray | None, pool: ThreadPool) -> "Problem":
        """With missing="impute", the problem with its missing values filled from `rows`."""
        if self.plan.missing != "impute":
            return self
        weight = np.zeros(self.prepared.n_rows)
        weight.put(np.arange(len(weight)) if rows is None else rows, 1)
        if self.sample_weight is not None:
            weight *= self.sample_weight
        return replace(self, prepared=self.prepared.imputed(weight, pool))


def core_settings(plan: Plan, histogram_rows: int = 0) -> dict[str, Any]:
    """The Settings of cython_core/grower/state.pxd, less what `limits` gives for each tree."""
    return {
        "gain_ratio": plan.criterion.gain_ratio,
        "oblique": plan.oblique,
        "use_surrogates": plan.missing == "surrogate",
        "shuffle": plan.shuffle,
        "max_surrogates": plan.max_surrogates,
        "max_depth": plan.max_depth,
        "max_leaf_nodes": plan.max_leaf_nodes,
        "max_features": plan.max_features,
        "level_penalty": plan.level_penalty,
        "dense_cells": tuning.dense_cells,
        "level_smoothing": plan.level_smoothing,
        "histogram_rows": histogram_rows,
        "condensed_rows": tuning.condensed_rows,
        "shared_cells": tuning.shared_cells,
        "min_samples_split": 0,
        "limits": {"min_samples_leaf": 0, "min_weight_leaf": 0},
        "min_impurity_decrease": 0,
    }


def limits(plan: Plan, n_rows: int, weight: float) -> tuple[int, int, float]:
    """The fewest rows in a split and in a leaf, and the least weight in a leaf."""
    split, leaf = (
        limit if isinstance(limit, int) else math.ceil(limit * n_rows)
        for limit in (plan.min_samples_split, plan.min_samples_leaf)
    )
    return max(split, 2 * leaf), leaf, plan.min_weight_fraction_leaf * weight * (1 - 1e-12)


class TreeGrower:
    """Grows trees on one problem, one at a time, in the same memory.

    With `consume` the one tree is grown inside the sorted lists, which it destroys.
    """

    def __init__(self, problem: Problem, pool: ThreadPool, consume: bool = False) -> None:
        self.problem = problem
        self.core = kernels("grower").Grower(
            problem.prepared,
            problem.plan.criterion.core,
            core_settings(problem.plan),
            problem.n_classes,
            pool,
            ranks=problem.ranks,
            directions=numbering.of_used(problem.directions, problem.prepared),
            consume=consume,
        )
        self.target, self.unit = problem.target, 1.0
        self.logs: tuple[np.ndarray, ...] = ()
        if not problem.n_classes:
            low, high = self.target.min(), self.target.max()
            check_span(high - low)
            largest = max(-low, high)
            if low < high and not 1e-50 < largest < 1e50:  # squares would underflow or overflow
                self.unit = 2.0 ** math.frexp(largest)[1]
                self.target = self.target / self.unit
        self.impurity_unit = self.unit ** SCORINGS[problem.plan.criterion.scoring].degree

    def _log_tables(self, weighting: Weighting) -> tuple[np.ndarray, ...]:
        """n·ln n for each whole number up to the total weight, where that pays."""
        total = int(weighting.total)
        pays = weighting.integer and total <= 4 * len(self.target) + 1000
        if not (self.problem.plan.criterion.uses_logarithms and pays):
            return ()
        if not self.logs or len(self.logs[0]) <= total:
            table = np.arange(total + 1.0)
            table[1:] *= np.log(table[1:])
            padded = np.zeros(total + 33, np.float32)
            padded[16:-16] = table
            self.logs = table, padded
        return self.logs

    def _class_weights(self, weighting: Weighting) -> list[float]:
        """Those of two classes, if rows have no others and they are not too far apart; or 0s."""
        if weighting.weight is None or not weighting.by_class or self.problem.n_classes != 2:
            return [0.0, 0.0]
        weights = weighting.weight[[self.target.argmin(), self.target.argmax()]]
        return weights.tolist() if weights.min() > 1e-5 * weights.max() else [0.0, 0.0]

    def set_targets(self, weighting: Weighting) -> None:
        by_class, logs = self._class_weights(weighting), self._log_tables(weighting)
        self.core.set_targets(self.target, weighting.weight, weighting.integer, by_class, *logs)

    def grow(self, weighting: Weighting, seed: int) -> Tree:
        """Its leaves have their rows' own values; `monotonic.constrained` is still to follow."""
        plan, prepared = self.problem.plan, self.problem.prepared
        rows, _, scale, total, *_ = weighting
        n_rows = prepared.n_rows if rows is None else len(rows)
        distinct = numbering.count_distinct(prepared, rows if plan.stop == "mdl" else None)
        gain = plan.min_impurity_decrease * total * plan.criterion.gain_unit / self.impurity_unit
        if plan.stop and self.problem.n_classes:  # no split that gains less will be kept
            price = information.leaf_price(plan.stop, n_rows, self.problem.n_classes)
            gain = max(gain, price * total / n_rows)
        self.set_targets(weighting)
        arrays = self.core.grow(rows, seed, *limits(plan, n_rows, total), gain)
        tree = numbering.renumbered(plan.criterion.core, arrays, prepared.used)
        if scale != 1:
            tree.leaf_weights[:] *= scale
        if self.unit != 1:
            tree.leaf_values[:] *= self.unit
            tree.leaf_variances[:] *= self.impurity_unit
        if self.unit != 1 and len(tree.node_values):
            tree.node_values[:] *= self.unit
            tree.node_impurities[:] *= self.impurity_unit
        if self.problem.emphasis is not None:
            tree = without_emphasis(tree, self.problem.emphasis)
        if plan.stop:
            tree = information.search_forward(tree, plan.stop, distinct, self.problem.mean_exposure)
        if plan.ccp_alpha:
            tree = Pruner(tree, plan.ccp_risk, self.problem.costs).at_alpha(plan.ccp_alpha)
        return tree
