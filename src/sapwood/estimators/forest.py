"""Bagging and random forests."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..data import TrainingData
from ..description import Curve, Description, Training
from ..description.prediction import predict_leaves
from ..forest.bagging import BagGrower, Bags, checksum_rows, forest_problem
from ..forest.out_of_bag import predict_out_of_bag
from ..forest.quantiles import join_members, predict_quantiles
from ..messages import message, setting
from ..parallel import count_threads, ordered_map
from ..progress import progress
from ..tree import numbering
from ..tree.criteria import SCORINGS
from ..tree.growth import Problem
from ..tree.plan import ClassParameters, GrowthParameters
from .base import Classifier, Model, Regressor, score_outputs
from .tree import DecisionTreeClassifier, DecisionTreeRegressor, TreeModel

F = TypeVar("F", bound="Forest")


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(GrowthParameters, Model):
    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    warm_start: bool = False
    executor: Any = None

    stored_attributes = (
        *Model.stored_attributes,
        "_bags",
        "_members",
        "_distinct",
        "fill_values_",
        "oob_score_",
        "oob_curve_",
        "oob_prediction_",
        "oob_decision_function_",
    )

    def fit(self: F, X: Any, y: Any, sample_weight: Any = None) -> F:
        """Grow the trees. `y` and `sample_weight` may be names of columns of `X`."""
        count = checks.integer("n_estimators", self.n_estimators, 1, 10**7)
        if checks.flag("oob_score", self.oob_score) and not self.bootstrap:
            text = "{oob_score} needs {}; otherwise no row is out of the bag."
            raise ValueError(message(text, setting("bootstrap", True)))
        self._votes()
        data = self._read(X, y, sample_weight)
        cells = data.n_rows * len(data.schema.features)
        with ThreadPool(count_threads(self.n_jobs, cells)) as pool:
            problem = forest_problem(Problem.from_data(self, data, pool), pool)
        bags = self._plan_bags(problem, checksum_rows(data.columns, data.target))
        trees = []
        if checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__():
            bags, trees = self._resume(data, bags, count), self._trees
        members = vars(self).get("_members") if trees else None
        threads = count_threads(self.n_jobs, 4 * cells * count)
        with progress("Growing trees", self.verbose) as watch:
            positions = range(len(trees), count)
            grown = ordered_map(BagGrower(problem, bags), positions, threads, watch, self.executor)
        self._adopt_fit(data, trees + [one.tree for one in grown])
        vars(self).update(_bags=bags, _distinct=numbering.count_distinct(problem.prepared, None))
        if problem.prepared.fill is not None:
            self.fill_values_ = numbering.fill_values(problem.prepared)
        if not self._classifies:
            vars(self)["_members"] = join_members(members, grown, data, bags)
        if self.oob_score:
            self._score_out_of_bag(data, bags, threads)
        return self

    def _plan_bags(self, problem: Problem, checksum: int) -> Bags:
        weight, n = problem.weight(), problem.prepared.n_rows
        size = population = n if weight is None else int(np.count_nonzero(weight))
        if not checks.flag("bootstrap", self.bootstrap):
            if self.max_samples is not None:
                raise ValueError(message("{max_samples} needs {}.", setting("bootstrap", True)))
            size = 0
        elif checks.is_integer(self.max_samples):
            size = checks.integer("max_samples", self.max_samples, 1, n)
        elif self.max_samples is not None:
            size = max(1, round(size * checks.number("max_samples", self.max_samples, 0, 1, "(]")))
        if not population:
            raise ValueError(message("{class_weight} leaves every row with zero weight."))
        return Bags.plan(checks.seed(self.random_state), n, size, weight, checksum)

    def _resume(self, data: TrainingData, bags: Bags, count: int) -> Bags:
        """The bags of the trees that are kept, which the new ones continue."""
        old, members = vars(self)["_bags"], vars(self).get("_members")
        if count < len(self._trees):
            raise ValueError(
                f"With warm_start, n_estimators={count} must be at least the "
                f"{len(self._trees)} trees already grown."
            )
        if old.checksum is None and self.oob_score and self._classifies:
            raise ValueError(
                "This forest's file does not record the order of its rows, which oob_score with "
                "warm_start must check. Fit it again."
            )
        if not (
            (old.checksum is None or old.draws_like(bags))
            and data.schema.features == self.schema_.features
            and old.n_rows == bags.n_rows
            and np.array_equal(old.weightless, bags.weightless)
            and np.array_equal(self._classes, data.classes)  # type: ignore[arg-type]
            and (members is None or np.array_equal(members.targets, data.target))
        ):
            raise ValueError(
                "warm_start needs the same data, in the same order, with the same weights and "
                "bag size as the earlier fit."
            )
        return old

    def _score_out_of_bag(self, data: TrainingData, bags: Bags, threads: int) -> None:
        found = predict_out_of_bag(
            self.description_.predictor, len(self._trees), bags, data, threads
        )
        weight = np.ones(data.n_rows) if data.weight is None else data.weight
        known = ~np.isnan(found.outputs[:, 0])
        if not known.all():
            warnings.warn(
                f"{np.count_nonzero(~known):,} of {len(known):,} rows were in every bag. Their "
                "out-of-bag predictions are NaN and are left out of the score; grow more trees.",
                stacklevel=3,
            )
        self.oob_curve_, self.oob_score_ = found.curve, float("nan")
        if weight[known].any():
            self.oob_score_ = score_outputs(
                found.outputs, data.target, weight, self._classifies, known
            )
        if self._classifies:
            self.oob_decision_function_ = found.outputs
        else:
            self.oob_prediction_ = found.outputs[:, 0]

    def _votes(self) -> bool:
        return checks.one_of("voting", getattr(self, "voting", "soft"), ("soft", "hard")) == "hard"

    def _describe(self) -> Description:
        plain = super()._describe()
        return replace(
            plain,
            is_ensemble=True,
            aggregation="vote" if self._votes() else "mean",
            # With a bootstrap, class weights went into the draw, and leaves hold numbers of draws.
            class_weights=None if vars(self)["_bags"].size else plain.class_weights,
        )

    def _training(self) -> Training:
        curve = None
        if (losses := vars(self).get("oob_curve_")) is not None:
            name = SCORINGS["error" if self._classifies else "squared_error"].title
            curve = Curve(np.arange(1, len(losses) + 1), "trees", name, None, losses, "out of bag")
        return Training(curve=curve, bags=vars(self)["_bags"])

    @property
    def estimators_(self) -> list[TreeModel]:
        """Each tree as a fitted model of its own."""
        return self._for_each_tree("estimators", self._estimator)

    def _estimator(self, index: int) -> TreeModel:
        kind = DecisionTreeClassifier if self._classifies else DecisionTreeRegressor
        model = kind(
            **{parameter.name: getattr(self, parameter.name) for parameter in fields(kind)}
        )
        tree = self._trees[index].scratch()
        model.restore_fit(self.schema_, self._classes, [tree], self.fitted_state())
        if self._classifies:
            model.class_weight_ = self.description_.class_weights
        return model

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows in each tree's bag, each as often as it counts there."""
        return self._for_each_tree("samples", lambda index: vars(self)["_bags"].sample(index))

    def _for_each_tree(self, name: str, make: Callable[[int], Any]) -> list[Any]:
        """Kept until the forest changes, so that indexing it in a loop does not make it again."""
        notes = self.description_.predictor.notes
        if name not in notes:
            notes[name] = [make(index) for index in range(len(self._trees))]
        return list(notes[name])

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, in each tree."""
        return self._leaves(X)


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(ClassParameters, Forest, Classifier):
    """Exact classification trees on bootstrap samples. See docs/ensembles.md."""

    max_features: int | float | str | None = "sqrt"
    voting: str = "soft"


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(Forest, Regressor):
    """Exact regression trees on bootstrap samples. See docs/ensembles.md."""

    max_features: int | float | str | None = 1 / 3

    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Quantiles of the target given each row: a column for each of `quantiles`."""
        model = self.description_
        leaves = partial(predict_leaves, model, n_jobs=self.n_jobs)
        members = vars(self)["_members"]
        return predict_quantiles(self._trees, members, model.encode(X), leaves, quantiles)
