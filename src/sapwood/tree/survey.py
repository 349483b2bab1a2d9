"""What else could have been done at a grown tree's splits, found by the grower's own searches."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import kernels, node_arrays
from .._core.thread_pool import ThreadPool
from .growth import Problem, TreeGrower, limits
from .presort import unsorted
from .rules import FEATURE, MISSING_LEFT, OBLIQUE, REVERSED, Rule, subset_rule
from .structure import Tree
from .weights import product

_UNDECIDED = 2  # after left and right, as in cython_core/tree/nodes.pxd


class Candidate(NamedTuple):
    rule: Rule
    missing_left: bool
    gain: float  # the fall in impurity times weight, less any charge for levels
    n_missing: int


class Survey(NamedTuple):
    """Of one split."""

    own: Candidate
    others: list[Candidate]  # from the highest gain down
    surrogates: list[Rule]
    impurity: float  # of the node, in the unit of the gains


def was_grown_on(tree: Tree, leaves: np.ndarray, problem: Problem) -> bool:
    """Whether rows that end in those `leaves` give every leaf its size, weight and value."""
    weight = product(problem.weight(), problem.exposure)
    weight = np.ones(len(leaves)) if weight is None else weight
    target, count = problem.target, tree.n_leaves
    places = (np.cumsum(~tree.is_split) - 1).take(leaves)
    rows = np.bincount(places[weight > 1e-150 * weight.max()], minlength=count)
    if (rows != tree.leaf_rows).any():
        return False
    weights = np.bincount(places, weight, count)
    if not np.allclose(weights, tree.leaf_weights, 1e-6, 0):
        return False
    if not tree.is_regression:
        found = np.bincount(places * problem.n_classes + target, weight, tree.leaf_values.size)
        return np.allclose(found / weights.repeat(problem.n_classes), tree.leaf_values.ravel())
    residuals, expected = target - tree.leaf_values[places, 0], np.zeros(count)
    if problem.plan.criterion.statistic == "median":
        residuals, expected = np.abs(residuals), tree.leaf_variances
    counted = target[weight > 0]
    slack = 1e-9 * np.ptp(counted) + 1e-12 * np.abs(counted).max()
    return np.allclose(np.bincount(places, weight * residuals, count) / weights, expected, 0, slack)


def for_survey(problem: Problem, pool: ThreadPool) -> Problem:
    """The problem as the grower saw it, but with every feature searched, and for surrogates too."""
    filled = problem.imputed(None, pool)
    prepared = filled.prepared
    plan = replace(
        problem.plan, missing="surrogate", oblique=False, max_features=len(prepared.n_levels)
    )
    ranks = kernels("presort").rank_rows(prepared.order, prepared.sizes)
    return replace(filled, plan=plan, ranks=ranks)


class Surveyor:
    """Surveys the splits of a tree whose training rows end in `leaves`. One thread uses it.

    `problem` is from `for_survey`, and `missing` is what the tree was grown with.
    """

    def __init__(
        self, problem: Problem, missing: str, tree: Tree, leaves: np.ndarray, pool: ThreadPool
    ) -> None:
        self.problem, self.missing, self.tree, self.pool = problem, missing, tree, pool
        self.weighting = weighting = problem.weighting()
        self.grower = TreeGrower(problem, pool)
        self.grower.set_targets(weighting)
        rows = np.arange(len(leaves)) if weighting.rows is None else weighting.rows.astype(np.intp)
        self.leaves, self.rows = leaves, rows[np.argsort(leaves[rows], kind="stable")]
        self.starts = np.searchsorted(leaves[self.rows], np.arange(tree.node_count))
        self.limits = limits(problem.plan, len(rows), weighting.total)[1:]
        self.places = np.flatnonzero(problem.prepared.used).tolist()
        self.core_places = {place: index for index, place in enumerate(self.places)}
        # Costs alter the classes' weights, and leave the total as it was.
        self.weight_unit = tree.weighted_n_node_samples[0] / weighting.total
        self.gain_unit = self.weight_unit / problem.plan.criterion.gain_unit
        self.has_gaps = [
            problem.prepared.sizes[index, 1] > 0 or problem.prepared.n_levels[index] > 0
            for index in range(len(self.places))
        ]

    def survey(self, node: int, most: int | None) -> Survey:
        """With at most that many other candidates."""
        tree, start = self.tree, self.starts[node]
        rows = np.sort(self.rows[start : start + tree.n_node_samples[node]])
        rule, lacking = tree.rule(node), np.zeros(len(rows), bool)
        for feature, _, fill in rule.terms or [(rule.feature, 1, math.nan)]:
            lacking |= self._lacks(feature, rows) & math.isnan(fill)
        sides = (self.leaves[rows] >= tree.children_right[node]).view(np.uint8)
        decided = np.where(lacking, np.uint8(_UNDECIDED), sides)
        if (decided == 0).sum() * (decided == 1).sum() == 0:  # it only sets the missing rows apart
            decided = sides
        code = self.core_places[rule.feature] | OBLIQUE * bool(rule.terms)
        found, surrogates = self.grower.core.survey(
            rows.astype(np.uint32), *self.limits, self.missing == "surrogate", code, decided
        )
        unit = self.gain_unit * self.grower.impurity_unit
        gain = sum(one[3] for one in found if one[1] & FEATURE == code) * unit
        if rule.terms:
            gain = self._gain_of(rows, decided if self.missing == "surrogate" else sides)
        others = [one for one in found if one[1] & FEATURE != code and one[3] > 0]
        others.sort(key=lambda one: -float(f"{one[3]:.11e}"))  # ties go to the earlier column
        return Survey(
            Candidate(rule, bool(tree.missing_go_to_left[node]), gain, int(lacking.sum())),
            [
                Candidate(
                    other := self._rule(*one[:3]),
                    bool(one[1] & MISSING_LEFT),
                    one[3] * unit,
                    int(np.count_nonzero(self._lacks(other.feature, rows))),
                )
                for one in others[:most]
            ],
            [
                self._rule(*one[:3])._replace(agreement=one[3], adjusted=one[4])
                for one in surrogates
            ],
            self._impurity(node, rows),
        )

    def _lacks(self, feature: int, rows: np.ndarray) -> np.ndarray:
        prepared, index = self.problem.prepared, self.core_places[feature]
        if not self.has_gaps[index]:
            return np.zeros(len(rows), bool)
        if index in prepared.codes:
            return prepared.codes[index][rows] < 0
        return np.isnan(prepared.column(index)[rows])

    def _rule(self, threshold: float, code: int, entries: list[int]) -> Rule:
        feature = self.places[code & FEATURE]
        if not entries:
            return Rule(feature, threshold, reversed=bool(code & REVERSED))
        return subset_rule(feature, entries)

    def _impurity(self, node: int, rows: np.ndarray) -> float:
        tree, weight = self.tree, self.weighting.weight
        if tree.is_regression:
            return float(tree.impurity[node] * tree.weighted_n_node_samples[node])
        sums = np.bincount(self.problem.target[rows], None if weight is None else weight[rows])
        impurity = node_arrays.class_impurities(sums[None] / sums.sum(), tree.criterion)[0]
        return float(impurity * sums.sum() * self.weight_unit)

    def _gain_of(self, rows: np.ndarray, sides: np.ndarray) -> float:
        """That of any split is the gain of a column that holds each row's side."""
        column = np.where(sides == _UNDECIDED, np.nan, sides)
        prepared = unsorted([column], np.zeros(1, np.int32)).sorted(self.pool)
        weight = self.weighting.weight
        part = replace(
            self.problem,
            prepared=prepared,
            target=self.problem.target[rows],
            directions=None,
            ranks=kernels("presort").rank_rows(prepared.order, prepared.sizes),
        )
        grower = TreeGrower(part, self.pool)
        weight = None if weight is None else weight[rows]
        total = len(rows) if weight is None else weight.sum()
        grower.set_targets(self.weighting._replace(rows=None, weight=weight, total=total))
        found, _ = grower.core.survey(None, 1, 0, True, 0, sides)
        return float(sum(one[3] for one in found) * self.gain_unit * grower.impurity_unit)
