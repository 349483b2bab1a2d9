"""A tree whose size is chosen by cross-validation."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..data.bounding import keeps_to_bound
from ..description import HeldOutOutputs, Sizing, Training
from ..docstrings import compose, entries
from ..parallel import count_threads, ordered_map
from ..progress import pool_progress, progress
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
from ..tree.held_out import Measure
from ..tree.monotonic import constrained
from ..tree.plan import ClassParameters
from ..tree.pruning import Pruner
from ..tree.structure import Tree
from .base import Classifier, Regressor
from .shared_docs import DATA, FITTED, GROWTH, criterion_entry, scoring_entry
from .tree import TreeModel, grow_on_all_rows

S = TypeVar("S", bound="SizedTreeModel")

_SIZING = GROWTH | entries("""
cv : int, splitter or iterable
    A number of folds, stratified for classes; a scikit-learn splitter; or (train, test)
    pairs of row numbers. With fewer than 10 rows or groups, 10 means one fold each.
n_repeats : int
    Draw the folds this many times and average, for a steadier choice on a small table.
    It needs `cv` to be a number.
search : {"alpha", "leaves"}
    The sizes to compare: those on the cost-complexity pruning path, or every number of
    leaves.
max_leaves : int or None
    The largest size to compare. None sets no limit for "alpha", and 100 for "leaves".
rule : {"min", "1se"}
    Keep the smallest tree with the least loss, or the smallest within one standard error
    of that. "1se" gives a simpler tree that predicts about as well.
random_state : int, NumPy generator or None
    The seed for the folds and for `max_features`. None draws one from NumPy's global
    generator, so that the same data may give another tree.
n_leaves_ : int
    The size that was chosen.
ccp_alpha_ : float
    The lowest alpha at which pruning leaves at most that many leaves.
cv_results_ : dict of ndarray
    For each size from the smallest up: "n_leaves", "alpha", "train_risk", the mean
    held-out loss "cv_loss", its standard error "cv_se" and, for classes, the held-out
    error rate "cv_error".
""")


@dataclass(kw_only=True, eq=False, repr=False)
class SizedTreeModel(TreeModel):
    """What the two cross-validated trees share."""

    cv: Any = DEFAULT_FOLDS
    n_repeats: int = 1
    search: str = "alpha"
    max_leaves: int | None = None
    scoring: str = "auto"
    rule: str = "min"
    random_state: Any = 0
    executor: Any = None

    stored_attributes = (*TreeModel.stored_attributes, "cv_results_", "ccp_alpha_")
    keeps_held_out = False  # Internal: whether `training_` gets the folds' outputs, for more scores

    @keeps_to_bound
    @compose(DATA, FITTED)
    def fit(
        self: S,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        time: Any = None,
    ) -> S:
        """Grow a tree on all rows and one for each fold, and keep the size that does best.

        Parameters
        ----------
        {X, y, sample_weight, groups, exposure, time}

        Returns
        -------
        {self}
        """
        task: Task = "classification" if self._classifies else "regression"
        scoring = scoring_named(
            self.scoring,
            criterion_named(self.criterion, task),
            getattr(self, "costs", None) is not None,
        )
        search = checks.one_of("search", self.search, ("alpha", "leaves"))
        rule = checks.one_of("rule", self.rule, ("min", "1se"))
        most = None if self.max_leaves is None else checks.integer("max_leaves", self.max_leaves, 1)
        data = self._read(X, y, sample_weight, groups, exposure, time)
        folds = make_folds(self.cv, self.n_repeats, data, self.random_state)
        with ThreadPool(self._threads(data)) as pool:
            problem = Problem.from_data(self, data, pool)
            seed = self._seed(problem)
            with pool_progress("Growing", self.verbose, pool):
                grown, state = grow_on_all_rows(problem, seed, pool)
        pruner = Pruner(grown.scratch(), problem.plan.ccp_risk, problem.costs)
        sizes, weight = list_sizes(pruner, search, most), problem.weight()
        sizes = sizes if problem.directions is None else sizes.spaced()
        measure = Measure(scoring, problem.costs, target_unit(pruner))
        scorer = FoldScorer(problem, sizes, measure, seed, weight, self.keeps_held_out)
        threads = count_threads(self.n_jobs, problem.prepared.order.size * len(folds))
        with progress("Cross-validating", self.verbose) as watch:
            scored = ordered_map(scorer, folds, threads, watch, self.executor) if folds else []
        held_out = np.zeros(data.n_rows, bool)
        for fold in folds:
            held_out.put(fold.test, True)
        results = summarise(scorer, scored, int(held_out.sum(where=weight is None or weight > 0)))
        row = choose(results, rule)
        if search == "alpha":
            tree = pruner.at_alpha(sizes.alpha[row])
        else:
            tree = pruner.with_leaves(sizes.n_leaves[row])
        self._adopt_fit(data, [constrained(tree, problem.directions)])
        self.cv_results_, self.ccp_alpha_ = results, float(sizes.alpha[row])
        vars(self).update(state, _grown=grown)
        if self.keeps_held_out and folds:
            outputs = np.concatenate([scorer.outputs(fold, row) for fold in scored])
            self.held_out_ = HeldOutOutputs(np.concatenate([fold.test for fold in folds]), outputs)
        return self

    @property
    def n_leaves_(self) -> int:
        """The number of leaves of the tree that was kept."""
        return self.tree_.n_leaves

    def _sizing(self) -> Sizing:
        plain, results = super()._sizing(), vars(self).get("cv_results_")
        scoring = scoring_named(
            self.scoring, CRITERIA[plain.grown.criterion], plain.costs is not None
        )
        return plain._replace(scoring=scoring, search=self.search, cv_results=results)

    def _training(self) -> Training:
        return super()._training()._replace(held_out=vars(self).get("held_out_"))

    def _with_tree(self: S, tree: Tree) -> S:
        twin = super()._with_tree(tree)
        twin.ccp_alpha_ = float(alpha_for(self._pruner(), tree.n_leaves))
        return twin


@compose(_SIZING, criterion_entry("classification"), scoring_entry("classification"))
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifierCV(ClassParameters, SizedTreeModel, Classifier):
    """A classification tree whose size is chosen by cross-validation.

    One tree is grown for each fold and one on all rows, however many sizes are compared. The
    result is the last of those, pruned; `prune` moves it to another size. With `costs`, trees are
    grown, pruned and compared so as to lower the cost.

    Parameters
    ----------
    {cv, n_repeats, scoring, rule, search, max_leaves}
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {class_weight, costs, categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {n_leaves_, ccp_alpha_, cv_results_, tree_, nll_, aic_, bic_, mdl_}
    {classes_, class_weight_, costs_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifierCV(rule="1se").fit(data, "species")
    >>> tree.n_leaves_
    7
    >>> tree.cv_results_["cv_error"][:3].round(2).tolist()
    [0.56, 0.21, 0.06]
    """

    ccp_risk: str = "auto"
    random_state: Any = 0

    sized_by_cost = True


@compose(_SIZING, criterion_entry("regression"), scoring_entry("regression"))
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressorCV(SizedTreeModel, Regressor):
    """A regression tree whose size is chosen by cross-validation.

    One tree is grown for each fold and one on all rows, however many sizes are compared. The
    result is the last of those, pruned; `prune` moves it to another size.

    Parameters
    ----------
    {cv, n_repeats, scoring, rule, search, max_leaves}
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {n_leaves_, ccp_alpha_, cv_results_, tree_, nll_, aic_, bic_, mdl_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeRegressorCV(rule="1se").fit(data, "body_mass_g")
    >>> tree.n_leaves_
    4
    >>> round(tree.score(data, "body_mass_g"), 2)
    0.85
    """
