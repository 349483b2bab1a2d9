"""One exact tree."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import checks
from .._core import node_arrays
from .._core.thread_pool import ThreadPool
from ..data import Table, TrainingData
from ..data.bounding import keeps_to_bound
from ..description import Sizing, Training
from ..description.prediction import predict_leaves
from ..docstrings import compose
from ..parallel import count_threads
from ..progress import pool_progress
from ..tree import information, numbering
from ..tree.criteria import CRITERIA
from ..tree.growth import Problem, TreeGrower
from ..tree.held_out import HeldOut
from ..tree.monotonic import constrained
from ..tree.plan import INFORMATION_CRITERIA, ClassParameters, GrowthParameters, pruning_risk
from ..tree.pruning import Pruner, Results, reduce_error
from ..tree.structure import Tree
from .base import Classifier, Model, Regressor
from .shared_docs import DATA, FITTED, GROWTH, NEW_ROWS, criterion_entry

T = TypeVar("T", bound="TreeModel")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeModel(GrowthParameters, Model):
    """What the estimators with one tree share."""

    stored_attributes: ClassVar[tuple[str, ...]] = (
        *Model.stored_attributes,
        "_distinct",
        "_grown",
        "_mean_exposure",
        "fill_values_",
    )

    @keeps_to_bound
    @compose(DATA, FITTED)
    def fit(self: T, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> T:
        """Grow the tree, in place of any earlier one.

        Parameters
        ----------
        {X, y, sample_weight}
        {exposure}

        Returns
        -------
        {self}
        """
        data = self._read(X, y, sample_weight, exposure=exposure)
        with ThreadPool(self._threads(data)) as pool:
            problem = Problem.from_data(self, data, pool)
            seed, reused = self._seed(problem), isinstance(X, Table) and X.reused
            with pool_progress("Growing", self.verbose, pool):
                tree, state = grow_on_all_rows(problem, seed, pool, consume=not reused)
        self._adopt_fit(data, [constrained(tree, problem.directions)])
        vars(self).update(state)
        if problem.directions is not None:  # pruning goes by the leaves' own values
            vars(self)["_grown"] = tree
        return self

    def _threads(self, data: TrainingData) -> int:
        return count_threads(self.n_jobs, data.n_rows * len(data.schema.features))

    def _seed(self, problem: Problem) -> int:
        draws = problem.plan.max_features < len(problem.prepared.n_levels)
        return checks.seed(self.random_state) if draws or self.random_state is not None else 0

    @property
    def tree_(self) -> Tree:
        """The fitted tree's nodes, as read-only arrays. See `help(model.tree_)`."""
        self._require_fit()
        return self._trees[0].read_only()

    def _sizing(self) -> Sizing:
        tree = vars(self).get("_grown") or self.tree_
        scoring = CRITERIA[tree.criterion].scoring if tree.is_regression else "error"
        costs = self.description_.costs
        return Sizing(tree, pruning_risk(self), scoring if costs is None else "cost", costs)

    def _training(self) -> Training:
        return Training(sizing=self._sizing())

    @property
    def nll_(self) -> float:
        """The training negative log-likelihood, in nats.

        For the squared error it is the Gaussian's, at the variance of the residuals.
        """
        return information.training_nll(self.tree_)

    def _criterion_value(self, criterion: str) -> float:
        tree, exposure = self.tree_, vars(self).get("_mean_exposure", 1.0)
        return information.criterion_value(tree, criterion, vars(self)["_distinct"], exposure)

    @property
    def aic_(self) -> float:
        """`nll_` plus the number of free parameters: half of AIC as it is often written."""
        return self._criterion_value("aic")

    @property
    def bic_(self) -> float:
        """`nll_` plus half the log of the rows for each parameter: half of the usual BIC."""
        return self._criterion_value("bic")

    @property
    def mdl_(self) -> float:
        """`bic_` plus the nats that it takes to name each split's feature and threshold."""
        return self._criterion_value("mdl")

    def get_depth(self) -> int:
        """The depth of the tree.

        Returns
        -------
        int
            The most splits between the root and a leaf.
        """
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The size of the tree.

        Returns
        -------
        int
            The number of leaves.
        """
        return self.tree_.n_leaves

    @compose(NEW_ROWS)
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
            Node numbers, which index the arrays of `tree_`.
        """
        return self._leaves(X)[:, 0]

    @compose(NEW_ROWS)
    def decision_path(self, X: Any) -> Any:
        """The nodes that each row passes through. Needs SciPy.

        Parameters
        ----------
        {X}

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            1 where the row passes, from the root to its leaf.
        """
        from scipy.sparse import csr_matrix

        leaves, tree = self.apply(X), self.tree_
        ends = np.cumsum(tree.depth[leaves] + 1)
        nodes = node_arrays.paths(tree.parent, leaves, ends)
        ones = np.ones(len(nodes), np.int64)
        return csr_matrix((ones, nodes, np.append(0, ends)), (len(leaves), tree.node_count))

    def _pruner(self) -> Pruner:
        sizing = self._sizing()
        return Pruner(sizing.grown, sizing.risk, sizing.costs)

    def pruning_path(self) -> Results:
        """Each `alpha` at which pruning shrinks the fitted tree.

        A cross-validated model gives the path of its unpruned tree.

        Returns
        -------
        Results
            A dict whose entries are also attributes: the arrays `ccp_alphas`, rising from 0, and
            the `impurities` (by `ccp_risk`) and `n_leaves` of the subtree at each.

        Examples
        --------
        >>> import sapwood
        >>> tree = sapwood.DecisionTreeRegressor().fit([[1], [2], [3], [4]], [0, 2, 8, 8])
        >>> path = tree.pruning_path()
        >>> path.ccp_alphas.round(2).tolist(), path.n_leaves.tolist()
        ([0.0, 0.5, 12.25], [3, 2, 1])
        """
        return self._pruner().path()

    @compose(DATA)
    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None
    ) -> Results:
        """Grow a tree with `ccp_alpha=0` and give its path. This estimator is not changed.

        For a model that is already fitted, `pruning_path` grows nothing.

        Parameters
        ----------
        {X, y, sample_weight, exposure}

        Returns
        -------
        Results
            A dict whose entries are also attributes: the arrays `ccp_alphas`, rising from 0, and
            the `impurities` (by `ccp_risk`) and `n_leaves` of the subtree at each.
        """
        unpruned = self.__sklearn_clone__()
        unpruned.ccp_alpha = 0.0  # a subclass need not have it as a parameter
        TreeModel.fit(unpruned, X, y, sample_weight, exposure=exposure)
        return TreeModel.pruning_path(unpruned)

    def prune(
        self: T,
        *,
        alpha: float | None = None,
        n_leaves: int | None = None,
        ic: str | None = None,
        validation: tuple[Any, ...] | None = None,
    ) -> T:
        """A copy of this model with a subtree, chosen by exactly one of the parameters.

        Nothing is grown again. A cross-validated model starts from its unpruned tree, so the
        result may also be larger.

        Parameters
        ----------
        alpha : float or None, default=None
            Keep the smallest subtree that minimises its risk (see `ccp_risk`) plus `alpha`
            times its number of leaves. 0 drops the branches that gain nothing.
        n_leaves : int or None, default=None
            Keep the subtree of least risk with exactly this many leaves.
        ic : {"aic", "bic", "mdl"} or None, default=None
            Keep the subtree with the lowest information criterion. Only "mdl" pays for the
            search over splits; the other two overfit.
        validation : tuple or None, default=None
            Held-out rows, as (X, y), with any sample_weight and exposure after them. From the
            leaves up, a node is collapsed unless that raises their error, or their cost.

        Returns
        -------
        estimator
            A new fitted model of the same class. This one is not changed.

        Examples
        --------
        >>> import sapwood
        >>> data = "examples/penguins.csv"
        >>> tree = sapwood.DecisionTreeClassifier().fit(data, "species")
        >>> tree.get_n_leaves(), tree.prune(n_leaves=3).get_n_leaves()
        (15, 3)
        """
        tree = self._sizing().grown
        ways = {"alpha": alpha, "n_leaves": n_leaves, "ic": ic, "validation": validation}
        given = [name for name, value in ways.items() if value is not None]
        if len(given) != 1:
            got = " and ".join(given) or "none"
            raise ValueError(f"prune takes exactly one of {', '.join(ways)}; got {got}.")
        if alpha is not None:
            tree = self._pruner().at_alpha(checks.number("alpha", alpha, 0))
        elif n_leaves is not None:
            tree = self._pruner().with_leaves(
                checks.integer("n_leaves", n_leaves, 1, tree.n_leaves)
            )
        elif ic is not None:
            criterion = checks.one_of("ic", ic, INFORMATION_CRITERIA)
            exposure = vars(self).get("_mean_exposure", 1.0)
            tree = information.prune_by(tree, criterion, vars(self)["_distinct"], exposure)
        elif isinstance(validation, tuple | list) and len(validation) in (2, 3, 4):
            data = self.description_.labelled(*validation)
            whole = replace(self.description_, trees=(tree,))
            leaves = predict_leaves(whole, data.columns, self.n_jobs)[:, 0]
            tree = reduce_error(tree, HeldOut.of(leaves, data.target, data.weight), whole.costs)
        else:
            raise ValueError("validation must be (X, y), with any sample_weight and exposure.")
        return self._with_tree(tree)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """A fitted tree draws itself in a notebook."""
        if not self.__sklearn_is_fitted__():
            return {}
        from ..plotting import notebook_html  # only on display, as it is slow to import

        return {"text/html": notebook_html(self)}

    def _with_tree(self: T, tree: Tree) -> T:
        pruned = replace(self.description_, trees=(constrained(tree, self.monotonic_cst_),))
        twin = self.with_description(pruned, self.n_jobs)
        if self.monotonic_cst_ is not None and "cv_results_" not in vars(self):
            vars(twin)["_grown"] = tree
        return twin


def grow_on_all_rows(
    problem: Problem, seed: int, pool: ThreadPool, consume: bool = False
) -> tuple[Tree, dict[str, Any]]:
    """The tree, and the fitted attributes that go with it."""
    filled, weighting = problem.imputed(None, pool), problem.weighting()
    state: dict[str, Any] = {"_distinct": numbering.count_distinct(filled.prepared, weighting.rows)}
    if problem.exposure is not None:
        state["_mean_exposure"] = problem.mean_exposure
    if filled is not problem:
        state["fill_values_"] = numbering.fill_values(filled.prepared)
    return TreeGrower(filled, pool, consume or filled is not problem).grow(weighting, seed), state


@compose(GROWTH, criterion_entry("classification"))
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(ClassParameters, TreeModel, Classifier):
    """An exact classification tree.

    Every threshold is tried, and categories and missing values need no encoding. By default
    the tree is grown in full, and so fits noise: limit it, `prune` it, or let
    `DecisionTreeClassifierCV` choose its size.

    Parameters
    ----------
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {class_weight, costs, categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, verbose}

    Attributes
    ----------
    {tree_, nll_, aic_, bic_, mdl_}
    {classes_, class_weight_, costs_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> tree.predict(data)[:2].tolist()
    ['Adelie', 'Adelie']
    >>> round(tree.score(data, "species"), 2)
    0.96
    """


@compose(GROWTH, criterion_entry("regression"))
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(TreeModel, Regressor):
    """An exact regression tree.

    Every threshold is tried, and categories and missing values need no encoding. By default
    the tree is grown in full, and so fits noise: limit it, `prune` it, or let
    `DecisionTreeRegressorCV` choose its size.

    Parameters
    ----------
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, verbose}

    Attributes
    ----------
    {tree_, nll_, aic_, bic_, mdl_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> X, y = [[1], [2], [3], [4]], [10, 12, 30, 34]
    >>> tree = sapwood.DecisionTreeRegressor(max_depth=1).fit(X, y)
    >>> tree.predict([[2.4], [2.6]]).tolist()
    [11.0, 32.0]
    """
