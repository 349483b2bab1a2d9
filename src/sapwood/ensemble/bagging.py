"""The bags of a forest, and growing a tree on each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.crew import Crew
from .._core.sample import draw_bag, spawn_seed
from ..tree.growth import Problem, TreeGrower
from ..tree.structure import Tree
from ..tree.weights import Weighting, resolve_factors, simplify, weigh_classes


class Bags(NamedTuple):
    """Enough to draw any tree's bag again."""

    seed: int
    n_rows: int
    size: int  # of a bag; 0 without bootstrap
    weightless: np.ndarray  # rows that are never drawn

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """How often each row is in that tree's bag, and the rows that are."""
        population = self.n_rows - len(self.weightless)
        if self.size:
            counts, rows = draw_bag(spawn_seed(self.seed, 2 * index), population, self.size)
        else:
            counts, rows = np.ones(population, np.uint8), np.arange(population, dtype=np.uint32)
        if len(self.weightless):
            counts = np.insert(counts, self.weightless - np.arange(len(self.weightless)), 0)
            rows = np.flatnonzero(counts).astype(np.uint32)
        return counts, rows


class Grown(NamedTuple):
    tree: Tree
    members: np.ndarray | None  # for regression: the bag's rows, leaf by leaf
    draws: np.ndarray | None  # and how often each was drawn


@dataclass
class BagGrower:
    """Grows the tree at a given position in the forest."""

    problem: Problem
    bags: Bags

    def __call__(self, crew: Crew) -> Callable[[int], Grown]:
        grower, weight = TreeGrower(self.problem, crew), self.problem.weight()
        return lambda index: self._grow(grower, weight, index)

    def _grow(self, grower: TreeGrower, weight: np.ndarray | None, index: int) -> Grown:
        problem = self.problem
        counts, rows = self.bags.draw(index)
        if isinstance(problem.class_weight, str) and problem.class_weight == "balanced_subsample":
            factors = resolve_factors("balanced", problem.target, counts)
            weight = weigh_classes(factors, problem.target, problem.sample_weight)
        if weight is not None:
            weight = counts * weight
        if weight is None and self.bags.size > len(rows):
            weighting = Weighting(rows, counts.astype(float), 1.0, self.bags.size, whole=True)
        else:
            weighting = simplify(weight, rows, len(counts))
        tree = grower.grow(weighting, spawn_seed(self.bags.seed, 2 * index + 1))
        if problem.n_classes:
            return Grown(tree, None, None)
        members = grower.core.rows[: tree.leaf_rows.sum()].copy()
        # Indexing by uint32 goes through a buffer, and NumPy crashes if it cannot allocate that.
        return Grown(tree, members, counts.take(members))
