"""What a fitted model computes, whichever estimator made it."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .._core import node_arrays
from ..boosting.bitmaps import SummedTrees
from ..boosting.derived import Derived
from ..boosting.links import IDENTITY, Link
from ..data import Columns, LabelledData, Schema, labelled_data
from ..tree.prediction import Predictor, make_predictor
from ..tree.structure import Tree

TIE = 1e-12  # probabilities this close, relatively, tie; as `majority` in the core's decision.pxd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Description:
    """A row becomes a prediction in four steps.

    1. `schema` encodes it, any `derived` columns are added, and it ends in a leaf of each tree.
    2. The `aggregation` makes raw scores of those leaves. "mean" averages their values, and "vote"
       their majorities. "sum" adds tree t to score t mod `n_scores` of the `baseline`.
    3. The `link` makes outputs of the scores: each class's probability, or one quantity.
    4. For classes, `decide` chooses one from the outputs.
    """

    name: str  # of the estimator's class, for messages
    schema: Schema
    classes: np.ndarray | None  # None for a quantity
    trees: tuple[Tree, ...]
    derived: Derived | None = None  # columns that the trees split on beside the schema's
    is_ensemble: bool = False  # even if it has one tree
    aggregation: Literal["mean", "vote", "sum"] = "mean"
    baseline: np.ndarray | None = None  # with "sum", and only then
    link: Link = IDENTITY
    class_weights: np.ndarray | None = None  # those that are in the leaves' weights
    directions: np.ndarray | None = None  # the monotone constraints that the trees keep
    costs: np.ndarray | None = None  # of mistakes, by true class and predicted class
    complete: np.ndarray | None = None  # per feature: it had no gaps in training; None if unknown
    imputed: bool = False  # missing values go as each feature's median or mode does
    power: float | None = None  # of the Tweedie deviance that it lowers, if it does; 1 is Poisson
    quantile: float | None = None  # that it predicts, if it does, and not the median

    @property
    def is_classifier(self) -> bool:
        return self.classes is not None

    @cached_property
    def n_scores(self) -> int:
        return self.trees[0].leaf_values.shape[1] if self.baseline is None else len(self.baseline)

    @cached_property
    def n_outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    @cached_property
    def divisor(self) -> int:
        """A raw score is its `baseline`, if any, plus its `terms`, divided by this."""
        return 1 if self.aggregation == "sum" else len(self.trees)

    def tree(self, index: int) -> Tree:
        """A tree with rules on the schema's own features, as every export shows it."""
        return self._written_out(self.trees[index])

    def _written_out(self, tree: Tree) -> Tree:
        return tree if self.derived is None else self.derived.written_out(tree)

    def by_feature(self, amounts: np.ndarray) -> np.ndarray:
        """From an amount for each column that the trees read, one for each of the schema's."""
        return amounts if self.derived is None else self.derived.spread(amounts)

    def leaf_terms(self, score: int) -> list[tuple[Tree, np.ndarray]]:
        """The trees that add to one raw score, each with what each of its leaves adds."""
        if self.aggregation == "sum":
            return [(tree, tree.leaf_values[:, 0]) for tree in self.trees[score :: self.n_scores]]
        if self.aggregation == "vote":
            return [
                (tree, (node_arrays.decisions(tree.leaf_values) == score) * 1.0)
                for tree in self.trees
            ]
        return [(tree, tree.leaf_values[:, score]) for tree in self.trees]

    def terms(self, score: int) -> list[tuple[Tree, np.ndarray]]:
        """`leaf_terms`, with rules on the schema's own features."""
        return [(self._written_out(tree), values) for tree, values in self.leaf_terms(score)]

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Rows of outputs from rows of raw scores. An only class is certain, whatever its score."""
        if self.link is IDENTITY:  # spares a row's latency
            return scores
        if self.link.log_odds and self.n_outputs == 1:
            return np.ones_like(scores)
        return self.link.inverse(scores)

    @cached_property
    def constant(self) -> np.ndarray:
        """The outputs that the model would give without any split."""
        if self.baseline is not None:
            return self.outputs(self.baseline[None])[0]
        return np.mean(
            [tree.scratch().values_at(np.zeros(1, int))[0] for tree in self.trees], axis=0
        )

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """For each row, the place in `classes` of the most probable, or by `costs` the cheapest.

        A tie goes to the first.
        """
        return node_arrays.decisions(outputs, self.costs)

    def encode(self, X: Any) -> Columns:
        """The columns of `X` as prediction reads them."""
        return self.schema.encode(X, self.name)

    def labelled(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None
    ) -> LabelledData:
        """Rows to score the model on. A class that it lacks has the code -1."""
        return labelled_data(
            self.schema, X, y, sample_weight, exposure, classes=self.classes, owner=self.name
        )

    def with_schema(self, schema: Schema) -> "Description":
        """The same model for columns that are written in another way. It shares the predictor."""
        twin = copy.copy(self)
        vars(twin).update(schema=schema, predictor=self.predictor, summed=self.summed)
        return twin

    @cached_property
    def predictor(self) -> Predictor:
        """The trees as the core walks them."""
        if self.aggregation == "sum":
            return self.summed.predictor
        return make_predictor(list(self.trees), vote=self.aggregation == "vote")

    @cached_property
    def summed(self) -> SummedTrees:
        """The trees of a "sum", ready to be added up."""
        return SummedTrees(self.trees, self.n_scores)
