"""One exact tree."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import checks
from .._core import node_arrays
from .._core.thread_pool import ThreadPool
from ..data import Table, TrainingData
from ..description import Sizing, Training
from ..description.prediction import predict_leaves
from ..parallel import count_threads
from ..progress import progress
from ..tree import information, numbering
from ..tree.criteria import CRITERIA
from ..tree.growth import Problem, TreeGrower
from ..tree.plan import INFORMATION_CRITERIA, ClassParameters, GrowthParameters
from ..tree.pruning import Pruner, Results, reduce_error
from ..tree.structure import Tree
from .base import Classifier, Model, Regressor

T = TypeVar("T", bound="TreeModel")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeModel(GrowthParameters, Model):
    stored_attributes: ClassVar[tuple[str, ...]] = (
        *Model.stored_attributes,
        "_distinct",
        "fill_values_",
    )

    def fit(self: T, X: Any, y: Any, sample_weight: Any = None) -> T:
        """Grow the tree. `y` and `sample_weight` may be names of columns of `X`."""
        data = self._read(X, y, sample_weight)
        with (
            progress("Growing", self.verbose) as watch,
            ThreadPool(self._threads(data), watch) as pool,
        ):
            problem = Problem.from_data(self, data, pool)
            seed = self._seed(problem)
            reused = isinstance(X, Table) and X.reused
            tree, state = grow_on_all_rows(problem, seed, pool, consume=not reused)
        self._adopt_fit(data, [tree])
        vars(self).update(state)
        return self

    def _threads(self, data: TrainingData) -> int:
        return count_threads(self.n_jobs, data.n_rows * len(data.schema.features))

    def _seed(self, problem: Problem) -> int:
        draws = problem.plan.max_features < len(problem.prepared.n_levels)
        return checks.seed(self.random_state) if draws or self.random_state is not None else 0

    @property
    def tree_(self) -> Tree:
        self._require_fit()
        return self._trees[0].read_only()

    def _sizing(self) -> Sizing:
        tree = self.tree_
        scoring = CRITERIA[tree.criterion].scoring if tree.is_regression else "error"
        return Sizing(tree, self.ccp_risk, scoring)

    def _training(self) -> Training:
        return Training(sizing=self._sizing())

    @property
    def nll_(self) -> float:
        """The training negative log-likelihood, in nats."""
        return information.training_nll(self.tree_)

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def apply(self, X: Any) -> np.ndarray:
        """The node number of the leaf that each row ends in."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any) -> Any:
        """A SciPy CSR matrix of rows by nodes, with 1 where the row passes. Needs SciPy."""
        from scipy.sparse import csr_matrix

        leaves, tree = self.apply(X), self.tree_
        ends = np.cumsum(tree.depth[leaves] + 1)
        nodes = node_arrays.paths(tree.parent, leaves, ends)
        ones = np.ones(len(nodes), np.int64)
        return csr_matrix((ones, nodes, np.append(0, ends)), (len(leaves), tree.node_count))

    def _pruner(self) -> Pruner:
        risk = checks.one_of("ccp_risk", self.ccp_risk, ("impurity", "error"))
        return Pruner(self._sizing().grown, risk)

    def pruning_path(self) -> Results:
        """`ccp_alphas`, rising from 0, with the `impurities` and `n_leaves` of the tree at each."""
        return self._pruner().path()

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Results:
        """The pruning path of a tree grown on these data. This estimator is not changed."""
        unpruned = self.__sklearn_clone__()
        unpruned.ccp_alpha = 0.0  # a subclass need not have it as a parameter
        TreeModel.fit(unpruned, X, y, sample_weight)
        return TreeModel.pruning_path(unpruned)

    def prune(
        self: T,
        *,
        alpha: float | None = None,
        n_leaves: int | None = None,
        ic: str | None = None,
        validation: tuple[Any, ...] | None = None,
    ) -> T:
        """A new fitted model with a subtree, chosen in exactly one of these ways.

        alpha: the smallest subtree that minimises R(T) + alpha * leaves.
        n_leaves: the subtree of least R(T) with exactly that many leaves.
        ic: the subtree with the lowest "aic", "bic" or "mdl".
        validation: (X, y) or (X, y, sample_weight), for reduced-error pruning.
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
            tree = information.prune_by(tree, criterion, vars(self)["_distinct"])
        elif isinstance(validation, tuple | list) and len(validation) in (2, 3):
            data = self.description_.labelled(*validation)
            whole = replace(self.description_, trees=(tree,))
            leaves = predict_leaves(whole, data.columns, self.n_jobs)[:, 0]
            tree = reduce_error(tree, leaves, data.target, data.weight)
        else:
            raise ValueError("validation must be (X, y) or (X, y, sample_weight).")
        return self._with_tree(tree)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """A fitted tree draws itself in a notebook."""
        if not self.__sklearn_is_fitted__():
            return {}
        from ..plotting import notebook_html  # only on display, as it is slow to import

        return {"text/html": notebook_html(self)}

    def _with_tree(self: T, tree: Tree) -> T:
        return self.with_description(replace(self.description_, trees=(tree,)), self.n_jobs)


def grow_on_all_rows(
    problem: Problem, seed: int, pool: ThreadPool, consume: bool = False
) -> tuple[Tree, dict[str, Any]]:
    """The tree, and the fitted attributes that go with it."""
    filled, weighting = problem.imputed(None, pool), problem.weighting()
    state: dict[str, Any] = {"_distinct": numbering.count_distinct(filled.prepared, weighting.rows)}
    if filled is not problem:
        state["fill_values_"] = numbering.fill_values(filled.prepared)
    return TreeGrower(filled, pool, consume or filled is not problem).grow(weighting, seed), state


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(ClassParameters, TreeModel, Classifier):
    """An exact classification tree. docs/parameters.md describes the parameters."""


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(TreeModel, Regressor):
    """An exact regression tree. docs/parameters.md describes the parameters."""
