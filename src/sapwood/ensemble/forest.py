"""Bagging and random forests."""

import warnings
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core import kernels, tuning
from .._core.crew import Crew
from ..data import TrainingData
from ..model import Classifier, Model, Regressor, score_outputs
from ..parallel import count_threads, ordered_map
from ..progress import progress
from ..tree import numbering
from ..tree.estimators import DecisionTreeClassifier, DecisionTreeRegressor, TreeModel
from ..tree.growth import Problem
from ..tree.plan import ClassParameters, GrowthParameters
from ..tree.prediction import Router, make_router
from .bagging import BagGrower, Bags, Grown
from .oob import predict_out_of_bag
from .quantiles import Members, predict_quantiles

F = TypeVar("F", bound="Forest")

# Searching subsets lets a feature of many levels fit noise, and so crowd out better features.
LEVEL_PENALTY = 2.0


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(GrowthParameters, Model):
    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    warm_start: bool = False
    executor: Any = None

    _stored = (
        *Model._stored,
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
        count = checks.whole("n_estimators", self.n_estimators, 1, 10**7)
        if checks.flag("oob_score", self.oob_score) and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True; otherwise no row is out of the bag.")
        self._votes()
        data = self._read(X, y, sample_weight)
        cells = data.n_rows * len(data.schema.features)
        with Crew(count_threads(self.n_jobs, cells)) as crew:
            problem = self._pose(data, crew)
        bags = self._plan_bags(problem)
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
            vars(self)["_members"] = _join_members(members, grown, data)
        if self.oob_score:
            self._score_out_of_bag(data, bags, threads)
        return self

    def _pose(self, data: TrainingData, crew: Crew) -> Problem:
        problem = Problem.pose(self, data, crew).imputed(None, crew)
        prepared, plan = problem.prepared, replace(problem.plan, shuffle=True)
        n_features = len(prepared.n_levels)
        if self.bootstrap or plan.max_features < n_features:
            plan = replace(plan, level_penalty=LEVEL_PENALTY)
        on_demand = n_features > tuning.carry_ratio * plan.max_features
        if on_demand and plan.missing != "surrogate":  # surrogates need every feature's list
            return replace(
                problem, plan=plan, ranks=kernels("order").rank_rows(prepared.order, prepared.sizes)
            )
        return replace(problem, plan=plan)

    def _plan_bags(self, problem: Problem) -> Bags:
        weight, n = problem.weight(), problem.prepared.n_rows
        weightless = np.flatnonzero([] if weight is None else weight == 0)
        size = population = n - len(weightless)
        if not checks.flag("bootstrap", self.bootstrap):
            if self.max_samples is not None:
                raise ValueError("max_samples needs bootstrap=True.")
            size = 0
        elif checks.is_whole(self.max_samples):
            size = checks.whole("max_samples", self.max_samples, 1, population)
        elif self.max_samples is not None:
            size = max(1, round(size * checks.number("max_samples", self.max_samples, 0, 1, "(]")))
        if not population:
            raise ValueError("class_weight leaves every row with zero weight.")
        return Bags(checks.seed(self.random_state), n, size, weightless)

    def _resume(self, data: TrainingData, bags: Bags, count: int) -> Bags:
        """The bags of the trees that are kept, which the new ones continue."""
        old, members = vars(self)["_bags"], vars(self).get("_members")
        if count < len(self._trees):
            raise ValueError(
                f"With warm_start, n_estimators={count} must be at least the "
                f"{len(self._trees)} trees already grown."
            )
        if not (
            data.schema.features == self.schema_.features
            and (old.n_rows, old.size) == (bags.n_rows, bags.size)
            and np.array_equal(old.weightless, bags.weightless)
            and np.array_equal(self._classes, data.classes)  # type: ignore[arg-type]
            and (members is None or np.array_equal(members.targets, data.target))
        ):
            raise ValueError("warm_start needs the same data and bag size as the earlier fit.")
        return old

    def _score_out_of_bag(self, data: TrainingData, bags: Bags, threads: int) -> None:
        found = predict_out_of_bag(self._router, len(self._trees), bags, data, threads)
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
            scored = found.outputs[known], data.target[known], weight[known]
            self.oob_score_ = score_outputs(*scored, self._classifies)
        if self._classifies:
            self.oob_decision_function_ = found.outputs
        else:
            self.oob_prediction_ = found.outputs[:, 0]

    def _votes(self) -> bool:
        return checks.one_of("voting", getattr(self, "voting", "soft"), ("soft", "hard")) == "hard"

    def _make_router(self) -> Router:
        return make_router(self._trees, vote=self._votes())

    @property
    def estimators_(self) -> list[TreeModel]:
        """Each tree as a fitted model of its own."""
        self._require_fit()
        kind = DecisionTreeClassifier if self._classifies else DecisionTreeRegressor
        params = {parameter.name: getattr(self, parameter.name) for parameter in fields(kind)}
        models: list[TreeModel] = [kind(**params) for _ in self._trees]
        for model, tree in zip(models, self._trees, strict=True):
            model._adopt(self.schema_, self._classes, [tree.scratch()])
            vars(model).update({key: vars(self)[key] for key in model._stored if key in vars(self)})
        return models

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows in each tree's bag, each as often as it was drawn."""
        self._require_fit()
        bags = vars(self)["_bags"]
        return [np.repeat(np.arange(bags.n_rows), bags.draw(i)[0]) for i in range(len(self._trees))]

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, in each tree."""
        return self._leaves(self._encode(X))


def _join_members(earlier: Members | None, grown: list[Grown], data: TrainingData) -> Members:
    parts: list[Any] = [earlier[:2]] if earlier else []
    rows, draws = zip(*parts, *(one[1:] for one in grown), strict=True)
    weights = np.empty(0) if data.weight is None else data.weight.copy()
    return Members(np.concatenate(rows), np.concatenate(draws), data.target.copy(), weights)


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
        columns = self._encode(X)
        return predict_quantiles(
            self._trees, vars(self)["_members"], columns, self._leaves, quantiles
        )
