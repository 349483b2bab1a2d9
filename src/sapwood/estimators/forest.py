"""Bagging and random forests."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..data import Columns, TrainingData
from ..data.bounding import keeps_to_bound
from ..description import Curve, Description, Training
from ..description.metrics import r_squared
from ..description.prediction import predict_leaves
from ..docstrings import compose, entries
from ..forest.bagging import BagGrower, Bags, checksum_rows, forest_problem
from ..forest.out_of_bag import predict_out_of_bag
from ..forest.quantiles import join_members, quantile_predictor
from ..messages import message, setting
from ..parallel import count_threads, ordered_map
from ..progress import progress
from ..tree import numbering
from ..tree.criteria import CRITERIA, SCORINGS
from ..tree.growth import Problem
from ..tree.held_out import Measure
from ..tree.monotonic import directions_for
from ..tree.plan import ClassParameters, GrowthParameters
from .base import Classifier, Model, Regressor
from .shared_docs import DATA, FITTED, GROWTH, NEW_ROWS, criterion_entry
from .tree import DecisionTreeClassifier, DecisionTreeRegressor, TreeModel

F = TypeVar("F", bound="Forest")

_FOREST = GROWTH | entries("""
n_estimators : int
    The number of trees. More give steadier predictions, and cost time and memory.
bootstrap : bool
    Grow each tree on a bag of rows, drawn with replacement and in proportion to their
    weight. With False each tree has all rows, and weights enter the criterion.
max_samples : int, float or None
    The size of a bag: a number of rows or a share of them, at most all. None is all.
    Lower it to fit a large table faster. It needs `bootstrap`.
oob_score : bool
    Predict each training row from the trees that did not see it, which estimates the
    error without a test set. It needs `bootstrap`.
warm_start : bool
    Let `fit` keep the trees that there are, and add more up to `n_estimators`. Other
    rows, weights or order are refused.
class_weight : dict, {"balanced", "balanced_subsample"} or None
    A factor on the weight of each class's rows; a class that the dict omits has 1.
    "balanced" is inverse to each class's number of rows, and "balanced_subsample"
    balances each bag.
random_state : int, NumPy generator or None
    The seed for the bags, for `max_features` and for ties between features. One seed gives
    the same forest on any number of threads. None draws one from NumPy's global generator.
estimators_ : list of estimators
    Each tree as a fitted model of its own.
estimators_samples_ : list of ndarray
    The rows in each tree's bag.
oob_score_ : float
    The out-of-bag accuracy, or R² in regression. Only with `oob_score`.
oob_curve_ : ndarray of shape (n_estimators,)
    The out-of-bag loss with 1, 2, 3 ... trees: the error rate or mean cost for classes, and
    otherwise the criterion's. Only with `oob_score`.
""")


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(GrowthParameters, Model):
    """What the two forests share."""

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

    @keeps_to_bound
    @compose(DATA, FITTED)
    def fit(self: F, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> F:
        """Grow the trees or, with `warm_start`, those that are still lacking.

        Parameters
        ----------
        {X, y, sample_weight}
        {exposure}

        Returns
        -------
        {self}
        """
        count = checks.integer("n_estimators", self.n_estimators, 1, 10**7)
        if checks.flag("oob_score", self.oob_score) and not self.bootstrap:
            text = "{oob_score} needs {}; otherwise no row is out of the bag."
            raise ValueError(message(text, setting("bootstrap", True)))
        self._votes()
        data = self._read(X, y, sample_weight, exposure=exposure)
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
        if not np.array_equal(directions_for(self.monotonic_cst, data), self.monotonic_cst_):  # type: ignore[arg-type]
            raise ValueError("With warm_start, monotonic_cst must be that of the earlier fit.")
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
        model = self.description_
        measure = Measure("cost" if self._classifies else self._curve_scoring(), model.costs)
        found = predict_out_of_bag(model.predictor, len(self._trees), bags, data, measure, threads)
        weight = np.ones(data.n_rows) if data.weight is None else data.weight
        known = ~np.isnan(found.outputs[:, 0])
        if not known.all():
            warnings.warn(
                f"{np.count_nonzero(~known):,} of {len(known):,} rows were in every bag. Their "
                "out-of-bag predictions are NaN and are left out of the score; grow more trees.",
                stacklevel=3,
            )
        self.oob_curve_, self.oob_score_ = found.curve, float("nan")
        outputs, target, weight = found.outputs[known], data.target[known], weight[known]
        if weight.any() and self._classifies:
            self.oob_score_ = float(np.average(model.decide(outputs) == target, weights=weight))
        elif weight.any():
            self.oob_score_ = r_squared(outputs[:, 0], target, weight)
        self._keep_scores(outputs, data.labels(np.flatnonzero(known)))
        if self._classifies:
            self.oob_decision_function_ = found.outputs
        else:
            self.oob_prediction_ = found.outputs[:, 0]

    def _curve_scoring(self) -> str:
        if self._classifies:
            return "error" if self.costs_ is None else "cost"
        return CRITERIA[self._trees[0].criterion].scoring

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
            name = SCORINGS[self._curve_scoring()].title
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
        model.restore_fit(
            self.schema_, self._classes, [tree], self.fitted_state() | {"_scores": None}
        )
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

    @compose(NEW_ROWS)
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            Node numbers, which index the arrays of `estimators_[i].tree_`.
        """
        return self._leaves(X)


@compose(_FOREST, criterion_entry("classification"))
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(ClassParameters, Forest, Classifier):
    """A random forest: exact classification trees on bootstrap samples, averaged.

    It predicts well with no tuning. A lower `max_features` makes the trees less alike, and None
    is plain bagging.

    Parameters
    ----------
    {n_estimators, bootstrap, max_samples, oob_score, warm_start}
    voting : {"soft", "hard"}, default="soft"
        Average the leaves' class shares, or count the trees that vote for each class.
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {class_weight, costs, categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {estimators_, estimators_samples_, oob_score_, oob_curve_}
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        Each training row's out-of-bag probabilities; NaN if it was in every bag.
        Only with `oob_score`.
    {classes_, class_weight_, costs_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> forest = sapwood.RandomForestClassifier(oob_score=True, random_state=0)
    >>> round(forest.fit(data, "species").oob_score_, 2)
    0.99
    """

    max_features: int | float | str | None = "sqrt"
    voting: str = "soft"


@compose(_FOREST, criterion_entry("regression"))
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(Forest, Regressor):
    """A random forest: exact regression trees on bootstrap samples, averaged.

    It predicts well with no tuning. A lower `max_features` makes the trees less alike, and None
    is plain bagging.

    Parameters
    ----------
    {n_estimators, bootstrap, max_samples, oob_score, warm_start}
    {criterion, splitter}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {categorical_features, level_penalty, missing, max_surrogates}
    {stop, ccp_alpha, ccp_risk}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {estimators_, estimators_samples_, oob_score_, oob_curve_}
    oob_prediction_ : ndarray of shape (n_rows,)
        Each training row's out-of-bag prediction; NaN if it was in every bag.
        Only with `oob_score`.
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_, fill_values_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> forest = sapwood.RandomForestRegressor(oob_score=True, random_state=0)
    >>> round(forest.fit(data, "body_mass_g").oob_score_, 2)
    0.86
    """

    max_features: int | float | str | None = 1 / 3

    @compose(NEW_ROWS)
    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Quantiles of the target given each row, as for a prediction interval.

        They are those of the training targets that share the row's leaves, with the same weight
        for each tree. Larger leaves (`min_samples_leaf`) make them steadier.

        Parameters
        ----------
        {X}
        quantiles : float or sequence of float
            Each from 0 to 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
            A column for each quantile, or shape (n_rows,) for a single float.

        Examples
        --------
        >>> import sapwood
        >>> data = "examples/penguins.csv"
        >>> forest = sapwood.RandomForestRegressor(min_samples_leaf=5, random_state=0)
        >>> forest.fit(data, "body_mass_g").predict_quantiles(data, [0.05, 0.95])[0].tolist()
        [3300.0, 4450.0]
        """
        columns = self.description_.encode(X)
        return self.quantile_predictor(quantiles)(columns)

    def quantile_predictor(self, quantiles: Any) -> Callable[[Columns], np.ndarray]:
        """Internal: `predict_quantiles` for any number of blocks of encoded rows."""
        leaves = partial(predict_leaves, self.description_, n_jobs=self.n_jobs)
        return quantile_predictor(self._trees, vars(self)["_members"], leaves, quantiles)
