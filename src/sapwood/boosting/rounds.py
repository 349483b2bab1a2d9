"""One round of boosting after another, on the grower that every model uses."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._core import kernels, prune, tuning
from .._core.bin_router import BinRouter
from .._core.sampling import draw_subset, spawn_seed
from .._core.smoothing import smooth_steps
from .._core.thread_pool import ThreadPool
from ..data import Columns, LabelledData
from ..progress import Watch
from ..tree.growth import core_settings, limits
from ..tree.monotonic import pooled
from ..tree.numbering import of_used, renumbered
from ..tree.plan import Plan, count_features
from ..tree.prediction import Predictor, make_predictor, route, route_in_parts
from ..tree.presort import Prepared
from ..tree.structure import Tree
from .binning import Bins
from .losses import Loss, Quantile
from .storing import listed

_STEPS_PER_ROW = 8  # about, of a row that is routed by its bins


class Scores:
    """The raw scores of some rows, and their loss after each round."""

    def __init__(
        self, data: LabelledData, loss: Loss, pool: ThreadPool, start: np.ndarray | None
    ) -> None:
        self.columns: Columns = data.columns
        self.target = np.require(data.target, np.int32 if loss.link.log_odds else float, ["C", "A"])
        self.weight, self.loss = data.weight, loss
        if self.weight is not None:  # to mean 1, which is what the L2 penalty is measured against
            self.weight = self.weight / self.weight.max()
            self.weight = None if self.weight.min() == 1 else self.weight / self.weight.mean()
        self.start = loss.start(self.target, self.weight) if start is None else start
        loss.set_rows(self.target, self.weight)
        self.gradients = kernels("gradients").Gradients(self.target, self.weight, self.start, pool)
        self.history: list[float] = []
        self.levels: list[float] = []  # of validation rows: see `level`

    def add(
        self, predictor: Predictor, output: int, threads: int, rows: np.ndarray | None = None
    ) -> None:
        raw = self.gradients.raw[output]
        if rows is None:
            route(predictor, self.columns, raw, threads)
        else:
            raw.put(rows, route(predictor, self.columns, raw.take(rows), threads, rows))

    def derive(self) -> float:
        return self.loss.derive(self.gradients, self.target)

    def refresh(self) -> float:
        """`derive` for training rows, to which the loss first adapts."""
        self.loss.adapt(self.gradients, self.target, self.weight)
        return self.derive()

    def record(self) -> float:
        """Note the loss of validation rows, and return its `level`."""
        self.history.append(self.derive())
        self.levels.append(self.level(self.history[-1]))
        return self.levels[-1]

    def level(self, score: float) -> float:
        """The current `score` less a constant: what early stopping compares between rounds."""
        change = self.loss.change(self.target, self.start[0], self.gradients.raw[0])
        return score if change is None else float(np.average(change, weights=self.weight))


class Shape(NamedTuple):
    """What each round does, checked."""

    plan: Plan
    max_features: Any  # as the user gives it, since derived columns add to the features
    rate: float
    l2: float
    subsample: float
    smoothing: float


class Sources(NamedTuple):
    """Where the training rows' values are. See BinRouter."""

    columns: list[np.ndarray]
    rows: np.ndarray | None
    of_features: list[int | np.ndarray]


class Booster:
    """Grows on `bins` or, without those, on the sorted lists.

    `sources` are needed only if `prepared` has blanks for its numeric columns.
    """

    def __init__(
        self,
        prepared: Prepared,
        bins: Bins | None,
        training: Scores,
        shape: Shape,
        directions: np.ndarray | None,
        seed: int,
        pool: ThreadPool,
        sources: Sources | None = None,
    ) -> None:
        width = len(prepared.n_levels)
        self.plan = plan = replace(
            shape.plan, max_features=count_features(shape.max_features, width)
        )
        self.training, self.threads, self.seed = training, pool.threads, seed
        self.rate, self.l2 = shape.rate, shape.l2 * training.loss.penalty_unit
        self.n_rows, self.used, self.directions = prepared.n_rows, prepared.used, directions
        self.size, self.smoothing = max(1, int(shape.subsample * self.n_rows)), shape.smoothing
        bins_per_drawn = 0 if bins is None else bins.ranges[:, 2].clip(0).sum() / plan.max_features
        settings = core_settings(plan, int(tuning.rows_per_bin * bins_per_drawn))
        self.core = kernels("grower").Grower(
            prepared,
            plan.criterion.core,
            settings,
            0,
            pool,
            bins=bins,
            directions=of_used(directions, prepared),
        )
        self.prepared, self.bins, self.sources = prepared, bins, sources
        if not training.history:  # a round leaves the derivatives ready for the next
            training.refresh()

    def run_round(self, index: int, validation: Scores | None) -> list[Tree]:
        """Grow a tree for each output, and move the training and validation scores by it."""
        seed, rows, others = spawn_seed(self.seed, index), None, None
        if self.size < self.n_rows:
            rows, others = draw_subset(seed, self.n_rows, self.size)
        trees = []
        for output in range(len(self.training.start)):
            tree = self._grow(output, rows, spawn_seed(seed, output))
            steps = tree.leaf_values[:, 0]
            self.training.gradients.add_steps(output, self.core.rows, tree.leaf_rows, steps)
            if others is not None:
                self._move_others(tree, output, others)
            if validation is not None:
                validation.add(make_predictor([tree]), output, self.threads)
            trees.append(tree)
        self.training.history.append(self.training.refresh())
        return trees

    @cached_property
    def _router(self) -> BinRouter:
        columns = listed(self.prepared.columns)
        sources = self.sources or Sources(columns, None, list(range(len(columns))))
        return BinRouter(self.prepared, self.bins, *sources)

    def _move_others(self, tree: Tree, output: int, rows: np.ndarray) -> None:
        if self.bins is None:
            return self.training.add(make_predictor([tree]), output, self.threads, rows)
        part = partial(self._router.add_steps, tree, self.training.gradients.raw[output], rows)
        route_in_parts(part, len(rows), _STEPS_PER_ROW, self.threads)

    def _grow(self, output: int, rows: np.ndarray | None, seed: int) -> Tree:
        gradients, loss = self.training.gradients, self.training.loss
        flat = loss.flat and self.training.weight is None
        pairs, gradient_unit, hessian_unit, total, noise = gradients.round_to_pairs(output, flat)
        self.core.set_gradients(pairs, gradients.count_bits, flat, noise, self.l2 / hessian_unit)
        gain = (
            self.plan.min_impurity_decrease
            * self.size
            * hessian_unit
            / gradient_unit
            / gradient_unit
        )
        least = limits(self.plan, self.size, total * self.size / self.n_rows)
        tree = renumbered("squared_error", self.core.grow(rows, seed, *least, gain), self.used)
        if self.training.weight is not None:
            tree = self._join_equal_leaves(tree, self.l2 / hessian_unit)
        steps = tree.leaf_values[:, 0]
        if isinstance(loss, Quantile):
            residuals, weight = self.training.target - gradients.raw[0], self.training.weight
            steps[:] = loss.refit(residuals, weight, self._leaf_members(tree))
        else:
            if self.smoothing:
                smooth_steps(
                    tree, steps, tree.leaf_weights, self.l2 / hessian_unit, self.smoothing * noise
                )
            steps[:] = steps * gradient_unit / hessian_unit
            if loss.largest_step < np.inf:
                np.minimum(np.maximum(steps, -loss.largest_step), loss.largest_step, out=steps)
        if self.directions is not None:
            leaves = np.flatnonzero(tree.nodes["skip"] < 0)
            hessians = tree.leaf_weights + self.l2 / hessian_unit
            tree.leaf_values[:] = pooled(tree, leaves, tree.leaf_values, hessians, self.directions)
        steps *= self.rate
        tree.leaf_weights[:] *= hessian_unit
        return tree

    def _join_equal_leaves(self, tree: Tree, l2: float) -> Tree:
        """Undo the splits of pure nodes, which look mixed to the grower if weights differ."""
        leaves = tree.leaf_values[:, 0], tree.leaf_weights, tree.leaf_rows
        differs = kernels("gradients").steps_differ(*leaves, l2)
        if all(differs):
            return tree
        gain = np.zeros(tree.node_count)
        last_on_left = np.cumsum(~tree.is_split)[tree.children_right[tree.is_split] - 1] - 1
        gain[tree.is_split] = np.array(differs)[last_on_left]
        tree.leaf_values[:, 0] *= 1 + l2 / tree.leaf_weights
        tree = tree.cut(prune.collapse_alphas(tree, gain) > 0)
        tree.leaf_values[:, 0] /= 1 + l2 / tree.leaf_weights
        for rows in self._leaf_members(tree):
            rows.sort(kind="stable")  # as add_steps needs them
        return tree

    def _leaf_members(self, tree: Tree) -> list[np.ndarray]:
        rows, stops = self.core.rows, np.cumsum(tree.leaf_rows).tolist()
        return [rows[start:stop] for start, stop in pairwise([0, *stops])]


def run_rounds(
    booster: Booster,
    validation: Scores | None,
    rounds: int,
    patience: int | None,
    tol: float,
    watch: Watch | None,
) -> tuple[list[Tree], int]:
    """The trees, and how many of them are of rounds up to the last that helped."""
    trees: list[Tree] = []
    best, kept = 0, 0
    first = least = validation.record() if validation else 0.0
    for index in range(rounds):
        trees += booster.run_round(index, validation)
        if watch:
            watch((index + 1) / rounds)
        if validation is None:
            continue
        level = validation.record()
        if patience is None:
            continue
        if least - level > tol * max(first - least, 0) or not index:
            best, least, kept = index, level, len(trees)
        elif index - best >= patience:
            break
    return trees, len(trees) if patience is None else kept
