"""Held-out loss at every size, from one tree for each fold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..data import TrainingData
from ..parallel import count_threads, ordered_map
from .criteria import CRITERIA, SCORINGS
from .folds import Fold
from .growth import Problem, TreeGrower
from .held_out import HeldOut, Measure, node_losses, subtree_losses
from .information import prune_by
from .monotonic import constrained, pooled
from .numbering import all_columns, count_distinct
from .plan import GrowthParameters
from .prediction import make_predictor, route
from .pruning import Pruner
from .structure import Tree
from .weights import product

# With constraints, a fold scores sizes up to this many times its best, or up to this many leaves.
_PAST_THE_BEST, _ALWAYS_SCORED = 3, 100


@dataclass
class Sizes:
    """The candidates, from the smallest tree up."""

    n_leaves: np.ndarray
    alpha: np.ndarray
    train_risk: np.ndarray
    tested_at: np.ndarray | None  # the α at which folds are pruned; None to go by leaf count

    def spaced(self) -> "Sizes":
        """Of sizes on the pruning path, the small ones and then steps of about a third."""
        if self.tested_at is None:
            return self
        kept = np.unique(np.floor(np.log(self.n_leaves) / 0.3), return_index=True)[1]
        kept = np.union1d(kept, [*np.flatnonzero(self.n_leaves <= 10), len(self.alpha) - 1])
        return Sizes(*(array[kept] for array in vars(self).values()))


def alpha_for(pruner: Pruner, n_leaves: np.ndarray | int) -> np.ndarray:
    """The lowest α whose tree has at most that many leaves."""
    path = pruner.path()
    return path.ccp_alphas[np.searchsorted(-path.n_leaves, -n_leaves)]


def target_unit(pruner: Pruner) -> float:
    """A power of two near the target's spread, in which the square of a loss stays in range."""
    degree = SCORINGS[CRITERIA[pruner.tree.criterion].scoring].degree
    return 2.0 ** math.frexp(pruner.risk[0] ** (1 / degree))[1] if degree else 1.0


def list_sizes(pruner: Pruner, search: str, max_leaves: int | None) -> Sizes:
    if search == "leaves":
        knapsack = pruner.knapsack(max_leaves or 100)
        n_leaves = np.arange(1, len(knapsack.risks) + 1)
        risks = np.array(
            [pruner.risk[pruner.leaves_below(knapsack.splits(n))].sum() for n in n_leaves.tolist()]
        )
        return Sizes(n_leaves, alpha_for(pruner, n_leaves), risks, None)
    path = pruner.path()
    alphas, n_leaves, risks = path.ccp_alphas[::-1], path.n_leaves[::-1], path.impurities[::-1]
    between = np.append(np.inf, np.sqrt(alphas[1:]) * np.sqrt(alphas[:-1]))
    count = np.searchsorted(n_leaves, max_leaves or n_leaves[-1], side="right")
    return Sizes(n_leaves[:count], alphas[:count], risks[:count], between[:count])


def fold_grower(
    on_all_rows: Problem, seed: int, pool: ThreadPool
) -> Callable[[Fold], tuple[Tree, Problem]]:
    """A function that grows a fold's tree, and also gives the problem that it was grown on."""
    shared = None if on_all_rows.plan.missing == "impute" else TreeGrower(on_all_rows, pool)

    def grow(fold: Fold) -> tuple[Tree, Problem]:
        problem, times = on_all_rows, fold.times_in_training(on_all_rows.prepared.n_rows)
        rows = np.flatnonzero(times).astype(np.uint32)
        if times.max() > 1:
            weight = times * (1.0 if problem.sample_weight is None else problem.sample_weight)
            problem = replace(problem, sample_weight=weight)
        grower = shared or TreeGrower(problem.imputed(rows, pool), pool, consume=True)
        return grower.grow(problem.weighting(rows), seed), grower.problem

    return grow


def cross_val_predict(
    given: GrowthParameters, data: TrainingData, folds: list[Fold], ic: str | None = None
) -> np.ndarray:
    """The leaf values of each fold's held-out rows, end to end. `ic` prunes each fold's tree."""
    cells, seed = data.n_rows * len(data.schema.features), checks.seed(given.random_state)
    with ThreadPool(count_threads(given.n_jobs, cells)) as pool:
        problem = Problem.from_data(given, data, pool)

    def start(pool: ThreadPool) -> Callable[[Fold], np.ndarray]:
        grow = fold_grower(problem, seed, pool)

        def predict(fold: Fold) -> np.ndarray:
            tree, filled = grow(fold)
            if ic is not None:
                rows = np.flatnonzero(fold.times_in_training(data.n_rows)).astype(np.uint32)
                distinct = count_distinct(filled.prepared, problem.weighting(rows).rows)
                tree = prune_by(tree, ic, distinct, problem.mean_exposure)
            tree = constrained(tree, problem.directions)
            values = np.zeros((len(fold.test), tree.leaf_values.shape[1]))
            return route(make_predictor([tree]), data.columns, values, 1, fold.test)

        return predict

    threads = count_threads(given.n_jobs, cells * len(folds))
    return np.concatenate(ordered_map(start, folds, threads))


class ScoredFold(NamedTuple):
    sums: np.ndarray  # Σ w·loss, Σ w·loss², Σ w·wrong and Σ w, at each size
    tree: Tree | None  # if it is kept
    leaves: np.ndarray | None  # and those that the fold's rows end in


@dataclass
class FoldScorer:
    """Grows a fold's tree, and scores each size of it."""

    problem: Problem
    sizes: Sizes
    measure: Measure
    seed: int
    weight: np.ndarray | None  # of held-out rows, without their exposure
    keeps_trees: bool = False

    def __call__(self, pool: ThreadPool) -> Callable[[Fold], ScoredFold]:
        grow, columns = (
            fold_grower(self.problem, self.seed, pool),
            all_columns(self.problem.prepared),
        )

        def score(fold: Fold) -> ScoredFold:
            tree, leaves = grow(fold)[0], np.empty(len(fold.test), np.int64)
            route(make_predictor([tree]), columns, leaves, 1, fold.test)
            kept = (tree.scratch(), leaves) if self.keeps_trees else (None, None)
            return ScoredFold(self._score(tree, leaves, fold.test), *kept)

        return score

    def outputs(self, fold: ScoredFold, place: int) -> np.ndarray:
        """What a fold's tree, which was kept, gives its rows at one of the sizes."""
        assert fold.tree is not None and fold.leaves is not None
        pruner = Pruner(fold.tree.scratch(), self.problem.plan.ccp_risk, self.problem.costs)
        (ends,) = self._subtrees(pruner, slice(place, place + 1))
        return self._values(pruner.tree, ends)[np.searchsorted(ends, fold.leaves, "right") - 1]

    def _values(self, tree: Tree, ends: np.ndarray) -> np.ndarray:
        values, directions = tree.values_at(ends), self.problem.directions
        if directions is None:
            return values
        return pooled(tree, ends, values, tree.weighted_n_node_samples[ends], directions)

    def _score(self, tree: Tree, leaves: np.ndarray, test: np.ndarray) -> np.ndarray:
        problem, sizes = self.problem, self.sizes
        weight, exposure = (
            v if v is None else v.take(test) for v in (self.weight, problem.exposure)
        )
        relative = None if exposure is None else exposure / problem.mean_exposure
        rows = HeldOut.of(leaves, problem.target.take(test), product(weight, relative), relative)
        pruner = Pruner(tree, problem.plan.ccp_risk, problem.costs)
        sums = np.full((4, len(sizes.n_leaves)), rows.weight.sum())
        if problem.directions is not None:
            sums[:3] = self._score_constrained(pruner, rows)
        elif sizes.tested_at is not None:
            losses = node_losses(tree, rows, self.measure)
            sums[:3] = pruner.leaf_sums(losses, sizes.tested_at)
        else:
            losses = node_losses(tree, rows, self.measure)
            for place, ends in enumerate(self._subtrees(pruner)):
                sums[:3, place] = losses[:, ends].sum(axis=1)
        return np.maximum(sums, 0)

    def _subtrees(self, pruner: Pruner, places: slice = slice(None)) -> Iterator[np.ndarray]:
        """The leaves of a fold's tree at each size."""
        if self.sizes.tested_at is not None:
            return map(pruner.leaves_below, map(pruner.splits_at, self.sizes.tested_at[places]))
        knapsack = pruner.knapsack(len(self.sizes.n_leaves))
        return map(pruner.leaves_below, map(knapsack.splits, self.sizes.n_leaves[places]))

    def _score_constrained(self, pruner: Pruner, rows: HeldOut) -> np.ndarray:
        """Each size has leaf values of its own. Those far past the fold's best are left as NaN."""
        tree, n_leaves, best = pruner.tree, self.sizes.n_leaves, 0
        sums, rows = (
            np.full((3, len(n_leaves)), np.nan),
            rows.take(rows.leaves.argsort(kind="stable")),
        )
        for place, ends in enumerate(self._subtrees(pruner)):
            sums[:, place] = subtree_losses(ends, self._values(tree, ends), rows, self.measure)
            best = place if sums[0, place] < sums[0, best] else best
            if n_leaves[place] > max(_PAST_THE_BEST * n_leaves[best], _ALWAYS_SCORED):
                break
        return sums


def summarise(
    scorer: FoldScorer, folds: list[ScoredFold], rows_held_out: int
) -> dict[str, np.ndarray]:
    """`cv_results_`. The standard error is that of a mean over `rows_held_out` different rows."""
    sizes, unit = scorer.sizes, scorer.measure.unit ** SCORINGS[scorer.measure.scoring].degree
    loss, square, wrong, weight = sum(
        (fold.sums for fold in folds), np.zeros((4, len(sizes.n_leaves)))
    )
    with np.errstate(invalid="ignore"):
        mean, error = loss / weight, wrong / weight
        spread = np.sqrt(np.maximum(square / weight - mean**2, 0) / rows_held_out)
    results = {
        "n_leaves": sizes.n_leaves.copy(),
        "alpha": sizes.alpha.copy(),
        "train_risk": sizes.train_risk.copy(),
        "cv_loss": mean * unit,
        "cv_se": spread * unit,
    }
    results |= {"cv_error": error} if scorer.problem.n_classes else {}
    scored = np.count_nonzero(~np.isnan(loss))
    return {name: column[:scored] for name, column in results.items()}


def choose(results: dict[str, np.ndarray], rule: str) -> int:
    """The row of the smallest tree that has the least loss, or is within one standard error."""
    loss = results["cv_loss"]
    rounding = 1e-12 * loss.min()
    best = np.argmax(loss <= loss.min() + rounding)
    slack = results["cv_se"][best] if rule == "1se" else 0
    return int(np.argmax(loss <= loss[best] + slack + rounding))
