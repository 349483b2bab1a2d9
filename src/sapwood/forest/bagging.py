"""The bags of a forest, and growing a tree on each."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core import kernels, tuning
from .._core.sampling import draw_bag, spawn_seed
from .._core.thread_pool import ThreadPool
from ..data import Columns
from ..tree.growth import Problem, TreeGrower
from ..tree.monotonic import constrained
from ..tree.prediction import as_matrix, count_rows, slice_rows
from ..tree.structure import Tree
from ..tree.weights import Weighting, product, resolve_factors, simplify

MOST_DRAWS = 8  # that a row may expect; past this, each of its draws counts several times
# A row that expects more than two draws might never be out of bag by chance, so it is kept out of
# one bag in twenty.
_HEAVY, _TURNS = 2, 20
_CELLS_AT_A_TIME = 2**17


class Bags(NamedTuple):
    """Enough to draw any tree's bag again."""

    seed: int
    n_rows: int
    size: int  # the draws for a bag; 0 without bootstrap
    weightless: np.ndarray  # rows that are never drawn
    odds: np.ndarray  # of each other row, beside the likeliest; empty if all are equal
    repeats: np.ndarray  # per row: how many draws one counts as; empty if there are no odds
    heavy: np.ndarray  # places in `odds` of the rows that are kept out in turn
    checksum: int | None  # of the training rows, and without bootstrap their weights; if known

    @classmethod
    def plan(
        cls, seed: int, n_rows: int, size: int, weight: np.ndarray | None, checksum: int
    ) -> "Bags":
        """Bags of about `size` rows, in which a row comes up in proportion to its weight."""
        weightless = np.flatnonzero([] if weight is None else weight == 0)
        odds, repeats, heavy = np.empty(0), np.empty(0), np.empty(0, np.int64)
        if not size and weight is not None and weight.min() < weight.max():
            checksum = zlib.crc32((weight / weight.max()).astype(np.float32).data, checksum)
        if size and weight is not None:
            counted = weight > 0
            shares = weight[counted] / weight.max()
            if shares.min() < 1 or size > len(shares):
                expected = shares * (size / shares.sum())
                repeats = np.ones(n_rows)
                repeats[counted] = np.maximum(np.ceil(expected / MOST_DRAWS - 1e-9), 1)
                odds, heavy = expected / repeats[counted], np.flatnonzero(expected > _HEAVY)
                size, odds = max(1, round(odds.sum())), odds / odds.max()
        return cls(seed, n_rows, size, weightless, odds, repeats, heavy, checksum)

    def draws_like(self, other: "Bags") -> bool:
        """Whether `other` draws the same rows, as often, but for its seed."""
        return (
            (self.checksum, self.size) == (other.checksum, other.size)
            and self.odds.shape == other.odds.shape
            and np.allclose(self.odds, other.odds, 1e-9, 0)
        )

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """How often each row is drawn for that tree, and the rows that are."""
        population = self.n_rows - len(self.weightless)
        if self.size:
            seed = spawn_seed(self.seed, 2 * index)
            counts, rows = draw_bag(seed, population, self.size, self.odds)
            kept_out = self.heavy[index % _TURNS :: _TURNS]
            if len(kept_out) and np.count_nonzero(counts[kept_out]) < len(rows):
                counts[kept_out] = 0
                rows = np.flatnonzero(counts).astype(np.uint32)
        else:
            counts, rows = np.ones(population, np.uint8), np.arange(population, dtype=np.uint32)
        if len(self.weightless):
            counts = np.insert(counts, self.weightless - np.arange(len(self.weightless)), 0)
            rows = np.flatnonzero(counts).astype(np.uint32)
        return counts, rows

    def sample(self, index: int) -> np.ndarray:
        """The rows in that tree's bag, each as often as it counts there."""
        counts = self.draw(index)[0].astype(np.intp)
        if len(self.repeats):
            counts *= self.repeats.astype(np.intp)
        rows = np.repeat(np.arange(self.n_rows, dtype=np.int32), counts)
        rows.flags.writeable = False
        return rows

    def weight_of_a_draw(self, weight: np.ndarray | None) -> np.ndarray | None:
        """What is left of the rows' weights when the draw has had its share."""
        return self.repeats if len(self.repeats) else weight


def checksum_rows(columns: Columns, target: np.ndarray) -> int:
    """A number that changes with any cell, and with the order of the rows."""
    checksum = zlib.crc32(np.ascontiguousarray(target, float).data)
    step = max(1, _CELLS_AT_A_TIME // as_matrix(columns, slice(1)).size)
    for start in range(0, count_rows(columns), step):
        cells = slice_rows(columns, slice(start, start + step))
        cells = cells if isinstance(cells, np.ndarray) else as_matrix(cells)
        checksum = zlib.crc32(np.ascontiguousarray(cells, float).data, checksum)
    return checksum


def forest_problem(problem: Problem, pool: ThreadPool) -> Problem:
    """A single tree's problem, made ready for many trees that each draw their features."""
    problem = problem.imputed(None, pool)
    prepared, plan = problem.prepared, replace(problem.plan, shuffle=True)
    n_features = len(prepared.n_levels)
    on_demand = n_features > tuning.carry_ratio * plan.max_features
    if on_demand and plan.missing != "surrogate":  # surrogates need every feature's list
        return replace(
            problem,
            plan=plan,
            ranks=kernels("presort").rank_rows(prepared.order, prepared.sizes),
        )
    return replace(problem, plan=plan)


class Grown(NamedTuple):
    tree: Tree
    members: np.ndarray | None  # for regression: the bag's rows, leaf by leaf
    draws: np.ndarray | None  # and how often each was drawn


@dataclass
class BagGrower:
    """Grows the tree at a given position in the forest."""

    problem: Problem
    bags: Bags

    def __call__(self, pool: ThreadPool) -> Callable[[int], Grown]:
        grower = TreeGrower(self.problem, pool)
        weight = self.bags.weight_of_a_draw(self.problem.weight())
        return lambda index: self._grow(grower, weight, index)

    def _grow(self, grower: TreeGrower, weight: np.ndarray | None, index: int) -> Grown:
        problem = self.problem
        counts, rows = self.bags.draw(index)
        times = counts.astype(float)
        if weight is None and problem.exposure is None and self.bags.size > len(rows):
            weighting = Weighting(rows, times, 1.0, self.bags.size, integer=True)
        else:
            times = times if weight is None else times * weight
            if self.bags.size and str(problem.class_weight) == "balanced_subsample":
                times *= resolve_factors("balanced", problem.target, times).take(problem.target)
            weighting = simplify(product(times, problem.exposure), rows, len(counts))
        tree = grower.grow(weighting, spawn_seed(self.bags.seed, 2 * index + 1))
        tree = constrained(tree, problem.directions)
        if problem.n_classes:
            return Grown(tree, None, None)
        members = grower.core.rows[: tree.leaf_rows.sum()].copy()
        # Indexing by uint32 goes through a buffer, and NumPy crashes if it cannot allocate that.
        return Grown(tree, members, counts.take(members))
