"""One round of boosting after another, on the grower that every model uses."""

from itertools import pairwise

import numpy as np

from .._core import kernels, prune
from .._core.sampling import draw_subset, spawn_seed
from .._core.thread_pool import ThreadPool
from ..data import Columns, LabelledData
from ..progress import Watch
from ..tree.growth import core_settings, limits
from ..tree.monotonic import pooled
from ..tree.numbering import of_used, renumbered
from ..tree.plan import Plan
from ..tree.prediction import make_predictor, route
from ..tree.presort import Prepared
from ..tree.structure import Tree
from .binning import MAX_BINS, bin_columns, exact_bins_pay
from .losses import Loss, Quantile


class Scores:
    """The raw scores of some rows, and their loss after each round."""

    def __init__(
        self, data: LabelledData, loss: Loss, pool: ThreadPool, start: np.ndarray | None
    ) -> None:
        self.columns: Columns = data.columns
        self.target, self.weight, self.loss = data.target.astype(float), data.weight, loss
        if self.weight is not None:  # to mean 1, which is what the L2 penalty is measured against
            self.weight = self.weight / self.weight.max()
            self.weight = None if self.weight.min() == 1 else self.weight / self.weight.mean()
        self.start = loss.start(self.target, self.weight) if start is None else start
        loss.set_rows(self.target, self.weight)
        self.gradients = kernels("gradients").Gradients(self.target, self.weight, self.start, pool)
        self.history: list[float] = []

    def add(self, tree: Tree, output: int, threads: int, rows: np.ndarray | None = None) -> None:
        predictor, raw = make_predictor([tree]), self.gradients.raw[output]
        if rows is None:
            route(predictor, self.columns, raw, threads)
        else:
            raw.put(rows, route(predictor, self.columns, raw.take(rows), threads, rows))

    def derive(self) -> float:
        return self.loss.derive(self.gradients, self.target)

    def level(self, score: float) -> float:
        """The current `score` less a constant: what early stopping compares between rounds."""
        change = self.loss.change(self.target, self.start[0], self.gradients.raw[0])
        return score if change is None else float(np.average(change, weights=self.weight))


class Booster:
    def __init__(
        self,
        prepared: Prepared,
        training: Scores,
        plan: Plan,
        pool: ThreadPool,
        *,
        max_bins: int | None,
        rate: float,
        l2: float,
        subsample: float,
        seed: int,
        directions: np.ndarray | None,
    ) -> None:
        self.training, self.plan, self.threads = training, plan, pool.threads
        self.rate, self.l2, self.seed = rate, l2 * training.loss.penalty_unit, seed
        self.n_rows, self.used, self.directions = prepared.n_rows, prepared.used, directions
        self.size = max(1, int(subsample * self.n_rows))
        if max_bins is None and exact_bins_pay(prepared, plan):
            max_bins = MAX_BINS
        bins = None if max_bins is None else bin_columns(prepared, max_bins, training.weight)
        self.core = kernels("grower").Grower(
            prepared,
            plan.criterion.core,
            core_settings(plan),
            0,
            pool,
            bins=bins,
            directions=of_used(directions, prepared),
        )
        self._derive()

    def _derive(self) -> float:
        training = self.training
        training.loss.adapt(training.gradients, training.target, training.weight)
        return training.derive()

    def run_round(self, index: int) -> list[Tree]:
        """Grow a tree for each output, and move the training scores by it."""
        seed, rows, others = spawn_seed(self.seed, index), None, None
        if self.size < self.n_rows:
            rows, others = draw_subset(seed, self.n_rows, self.size)
        trees = []
        for output in range(len(self.training.start)):
            tree = self._grow(output, rows, spawn_seed(seed, output))
            steps = tree.leaf_values[:, 0]
            self.training.gradients.add_steps(output, self.core.rows, tree.leaf_rows, steps)
            if others is not None:
                self.training.add(tree, output, self.threads, others)
            trees.append(tree)
        self.training.history.append(self._derive())
        return trees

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
            steps[:] = (steps * gradient_unit / hessian_unit).clip(
                -loss.largest_step, loss.largest_step
            )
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
) -> list[Tree]:
    """All the trees or, when stopping early, those up to the last round that helped."""
    trees: list[Tree] = []
    best, kept = 0, 0
    first = least = validation.level(validation.derive()) if validation else 0.0
    for index in range(rounds):
        grown = booster.run_round(index)
        trees += grown
        if watch:
            watch((index + 1) / rounds)
        if validation is None:
            continue
        for output, tree in enumerate(grown):
            validation.add(tree, output, booster.threads)
        validation.history.append(validation.derive())
        if patience is None:
            continue
        # Only differences of the loss count, so a constant added to it changes nothing.
        level = validation.level(validation.history[-1])
        if least - level > tol * max(first - least, 0) or not index:
            best, least, kept = index, level, len(trees)
        elif index - best >= patience:
            break
    return trees if patience is None else trees[:kept]
