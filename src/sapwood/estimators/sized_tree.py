"""A tree whose size is chosen by cross-validation."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..description import Sizing
from ..parallel import count_threads, ordered_map
from ..progress import progress
from ..tree.criteria import CRITERIA, Task, criterion_named, scoring_named
from ..tree.cross_validation import (
    FoldScorer,
    alpha_for,
    choose,
    list_sizes,
    summarise,
    target_unit,
)
from ..tree.folds import DEFAULT_FOLDS, make_folds
from ..tree.growth import Problem
from ..tree.plan import ClassParameters
from ..tree.pruning import Pruner
from ..tree.structure import Tree
from .base import Classifier, Regressor
from .tree import TreeModel, grow_on_all_rows

S = TypeVar("S", bound="SizedTreeModel")


@dataclass(kw_only=True, eq=False, repr=False)
class SizedTreeModel(TreeModel):
    cv: Any = DEFAULT_FOLDS
    n_repeats: int = 1
    search: str = "alpha"
    max_leaves: int | None = None
    scoring: str = "auto"
    rule: str = "min"
    random_state: Any = 0
    executor: Any = None

    stored_attributes = (*TreeModel.stored_attributes, "_grown", "cv_results_", "ccp_alpha_")

    def fit(self: S, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> S:
        """Grow a tree on all rows and one for each fold, and keep the size that does best.

        Rows with the same value of `groups` are held out together. `y`, `sample_weight` and
        `groups` may be names of columns of `X`.
        """
        task: Task = "classification" if self._classifies else "regression"
        scoring = scoring_named(self.scoring, criterion_named(self.criterion, task))
        search = checks.one_of("search", self.search, ("alpha", "leaves"))
        rule = checks.one_of("rule", self.rule, ("min", "1se"))
        most = None if self.max_leaves is None else checks.integer("max_leaves", self.max_leaves, 1)
        data = self._read(X, y, sample_weight, groups)
        folds = make_folds(self.cv, self.n_repeats, data, self.random_state)
        with progress("Cross-validating", self.verbose) as watch:
            with ThreadPool(self._threads(data)) as pool:
                problem = Problem.from_data(self, data, pool)
                seed = self._seed(problem)
                grown, state = grow_on_all_rows(problem, seed, pool)
            pruner = Pruner(grown.scratch(), problem.plan.ccp_risk)
            sizes, weight = list_sizes(pruner, search, most), problem.weight()
            scorer = FoldScorer(problem, sizes, scoring, seed, weight, target_unit(pruner))
            threads = count_threads(self.n_jobs, problem.prepared.order.size * len(folds))
            sums = ordered_map(scorer, folds, threads, watch, self.executor) if folds else []
        held_out = np.zeros(data.n_rows, bool)
        for fold in folds:
            held_out.put(fold.test, True)
        results = summarise(scorer, sums, int(held_out.sum(where=weight is None or weight > 0)))
        row = choose(results, rule)
        if search == "alpha":
            tree = pruner.at_alpha(sizes.alpha[row])
        else:
            tree = pruner.with_leaves(sizes.n_leaves[row])
        self._adopt_fit(data, [tree])
        self.cv_results_, self.ccp_alpha_ = results, float(sizes.alpha[row])
        vars(self).update(state, _grown=grown)
        return self

    @property
    def n_leaves_(self) -> int:
        return self.tree_.n_leaves

    def _sizing(self) -> Sizing:
        grown, results = vars(self).get("_grown", self.tree_), vars(self).get("cv_results_")
        scoring = scoring_named(self.scoring, CRITERIA[grown.criterion])
        return Sizing(grown, self.ccp_risk, scoring, self.search, results)

    def _with_tree(self: S, tree: Tree) -> S:
        twin = super()._with_tree(tree)
        twin.ccp_alpha_ = float(alpha_for(self._pruner(), tree.n_leaves))
        return twin


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifierCV(ClassParameters, SizedTreeModel, Classifier):
    """A classification tree sized by cross-validation. See docs/sizing.md."""

    scoring: str = "brier"
    random_state: Any = 0


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressorCV(SizedTreeModel, Regressor):
    """A regression tree sized by cross-validation. See docs/sizing.md."""
