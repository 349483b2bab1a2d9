"""Gradient boosting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..boosting import losses
from ..boosting.binning import MAX_BINS
from ..boosting.custom_loss import Custom
from ..boosting.links import LINKS
from ..boosting.rounds import Booster, Scores
from ..data import LabelledData, TrainingData, labelled_data
from ..description import Curve, Description, Training
from ..description.prediction import predict_scores, staged_scores
from ..messages import message, setting
from ..parallel import count_threads
from ..progress import Watch, progress
from ..tree.folds import shuffle_by_class
from ..tree.plan import ShapeParameters, shape_plan
from ..tree.presort import prepare
from ..tree.structure import Tree
from ..tree.weights import class_factors, counted, resolve_factors, simplify, weigh_classes
from .base import Classifier, Model, Regressor, shares

B = TypeVar("B", bound="Boosting")

MAX_ROWS = 2**27 - 1  # a row count and a sum of hessians share 64 bits
# A rare level is ordered as if it had this many more rows, all average.
LEVEL_SMOOTHING = 10.0


def _weighing(weight: np.ndarray | None) -> np.ndarray | None:
    """The rows that have weight, unless all do."""
    rows = None if weight is None else simplify(weight, None, len(weight)).rows
    return None if rows is None else rows.astype(np.intp)


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(ShapeParameters, Model):
    loss: Any = "squared_error"
    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = 3
    subsample: float = 1.0
    l2_regularization: float = 1.0
    max_bins: int | None = 255
    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1
    tol: float = 0.0

    stored_attributes = (
        *Model.stored_attributes,
        "baseline_",
        "link_",
        "train_score_",
        "validation_score_",
    )

    def _make_loss(self, data: TrainingData) -> losses.Loss:
        raise NotImplementedError

    def fit(self: B, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = None) -> B:
        """Add trees round by round. `y` and `sample_weight` may be names of columns of `X`.

        `eval_set`, (X, y) or (X, y, sample_weight), is scored after each round, and is what
        `n_iter_no_change` watches in place of a share of the training rows.
        """
        rounds = checks.integer("n_estimators", self.n_estimators, 1)
        bins = (
            None
            if self.max_bins is None
            else checks.integer("max_bins", self.max_bins, 2, MAX_BINS)
        )
        rate = checks.number("learning_rate", self.learning_rate, 0, np.inf, "[)")
        l2 = checks.number("l2_regularization", self.l2_regularization, 0, 1e30)
        subsample = checks.number("subsample", self.subsample, 0, 1, "(]")
        data = self._read(X, y, sample_weight)
        if data.n_rows > MAX_ROWS:
            raise ValueError(f"X has {data.n_rows:,} rows; boosting takes up to {MAX_ROWS:,}.")
        n_features, loss = len(data.schema.used), self._make_loss(data)
        plan = shape_plan(self, n_features, shuffle=True, level_smoothing=LEVEL_SMOOTHING)
        draws = subsample < 1 or plan.max_features < n_features or self.n_iter_no_change
        seed = checks.seed(self.random_state) if draws or self.random_state is not None else 0
        data, held_out = self._divide_rows(data, eval_set, seed)
        threads = count_threads(self.n_jobs, data.n_rows * n_features)
        with progress("Boosting", self.verbose) as watch, ThreadPool(threads) as pool:
            training = Scores(
                LabelledData(data.columns, data.target, data.weight), loss, pool, None
            )
            validation = None
            if held_out:
                validation = Scores(held_out, loss.for_validation(), pool, training.start)
            booster = Booster(
                prepare(data, pool),
                training,
                plan,
                pool,
                max_bins=bins,
                rate=rate,
                l2=l2,
                subsample=subsample,
                seed=seed,
            )
            trees = self._run(booster, validation, rounds, watch)
        self._adopt_fit(data, trees)
        self.baseline_, self.link_ = training.start, loss.link.name
        self.train_score_ = np.array(training.history[: self.n_estimators_])
        self.validation_score_ = np.array(
            validation.history[: self.n_estimators_] if validation else []
        )
        return self

    def _divide_rows(
        self, data: TrainingData, eval_set: Any, seed: int
    ) -> tuple[TrainingData, LabelledData | None]:
        """The rows to train on, without those of no weight, and the rows to validate on."""
        factors = class_factors(getattr(self, "class_weight", None), data.classes)
        weighed = replace(data, weight=weigh_classes(factors, data.target, data.weight))
        rows, held_out = _weighing(weighed.weight), None
        share = checks.number("validation_fraction", self.validation_fraction, 0, 1, "()")
        if eval_set is not None:
            held_out = self._read_eval_set(data, eval_set, factors)
        elif self.n_iter_no_change is not None:
            rows, held_out = _hold_out(weighed, share, seed)
        return weighed if rows is None else weighed.of_rows(rows), held_out

    def _read_eval_set(self, data: TrainingData, given: Any, factors: Any) -> LabelledData:
        if isinstance(given, list) and len(given) == 1:  # as other boosters take it
            given = given[0]
        if not isinstance(given, tuple | list) or len(given) not in (2, 3):
            raise ValueError("eval_set must be (X, y) or (X, y, sample_weight).")
        found = labelled_data(data.schema, *given, classes=data.classes, owner=type(self).__name__)
        if data.classes is not None:
            unknown = (found.target < 0) & (True if found.weight is None else found.weight > 0)
            if unknown.any():
                row = unknown.argmax()
                raise ValueError(f"Row {row} of eval_set has a class that the training data lack.")
        if factors is not None:
            per_class = resolve_factors(factors, data.target, counted(data.weight))
            found.weight = weigh_classes(per_class, found.target, found.weight)
        if found.weight is not None and not found.weight.any():
            raise ValueError("Every row of eval_set has zero weight.")
        held = replace(data, columns=found.columns, target=found.target, weight=found.weight)
        held = held if (rows := _weighing(held.weight)) is None else held.of_rows(rows)
        return LabelledData(held.columns, held.target, held.weight)

    def _run(
        self, booster: Booster, validation: Scores | None, rounds: int, watch: Watch | None
    ) -> list[Tree]:
        """All the trees or, when stopping early, those up to the last round that helped."""
        patience, tol = self.n_iter_no_change, checks.number("tol", self.tol, 0, 1, "[)")
        if patience is not None:
            checks.integer("n_iter_no_change", patience, 1)
        trees: list[Tree] = []
        best, kept = 0, 0
        first = least = validation.level(validation.derive()) if validation else 0.0
        for index in range(rounds):
            grown = booster.run_round(index)
            trees += grown
            if watch:
                watch((index + 1) / rounds)
            if validation is None:
                continue
            for output, tree in enumerate(grown):
                validation.add(tree, output, booster.threads)
            validation.history.append(validation.derive())
            if patience is None:
                continue
            # Only differences of the loss count, so a constant added to it changes nothing.
            level = validation.level(validation.history[-1])
            if least - level > tol * max(first - least, 0) or not index:
                best, least, kept = index, level, len(trees)
            elif index - best >= patience:
                break
        return trees if patience is None else trees[:kept]

    @property
    def n_estimators_(self) -> int:
        self._require_fit()
        return len(self._trees) // len(self.baseline_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the gain of all splits."""
        self._require_fit()
        trees = (tree.scratch() for tree in self._trees)
        return shares(sum(tree.feature_gains() * tree.leaf_weights.sum() for tree in trees))

    def _describe(self) -> Description:
        return replace(
            super()._describe(),
            is_ensemble=True,
            aggregation="sum",
            baseline=self.baseline_,
            link=LINKS[self.link_],
        )

    def _training(self) -> Training:
        name = self.loss.replace("_", " ") if isinstance(self.loss, str) else "loss"
        name = "weighted " * (self.description_.class_weights is not None) + name
        rounds = np.arange(1, len(self.train_score_) + 1)
        held_out = self.validation_score_ if len(self.validation_score_) else None
        curve = Curve(rounds, "rounds", name, self.train_score_, held_out, "validation")
        return Training(curve=curve)

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        model = self.description_
        yield from staged_scores(model, model.encode(X), self.n_jobs)

    def _staged_outputs(self, X: Any) -> Iterator[np.ndarray]:
        return (self.description_.outputs(scores) for scores in self._staged_scores(X))

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, by round and, for a classifier, by output."""
        leaves = self._leaves(X)
        return leaves.reshape(len(leaves), self.n_estimators_, -1) if self._classifies else leaves


def _hold_out(data: TrainingData, share: float, seed: int) -> tuple[np.ndarray, LabelledData]:
    """The rows to train on, and a stratified share to validate on. All have weight."""
    rows = _weighing(data.weight)
    rows = np.arange(data.n_rows) if rows is None else rows
    classes = None if data.classes is None else data.target
    rows = shuffle_by_class(rows, classes, np.random.default_rng(seed))
    held = np.diff(np.floor(np.arange(len(rows) + 1) * share + 1e-9)) > 0
    if classes is not None:  # every class keeps a row to be learned from
        held &= np.diff(classes[rows], prepend=-1) == 0
    if not held.any():
        text = "{} sample(s) are too few to hold out {:.0%} for early stopping. "
        text += "Set {}, or pass eval_set."
        raise ValueError(message(text, len(rows), share, setting("n_iter_no_change", None)))
    part, rows = data.of_rows(np.sort(rows[held])), np.sort(rows[~held])
    return rows, LabelledData(part.columns, part.target, part.weight)


def validation_rows(model: Boosting, data: TrainingData) -> LabelledData | None:
    """The rows of `data` that early stopping watched, if it did and its seed tells which."""
    if model.n_iter_no_change is None or model.random_state is None:
        return None
    factors = class_factors(getattr(model, "class_weight", None), data.classes)
    weighed = replace(data, weight=weigh_classes(factors, data.target, data.weight))
    return _hold_out(weighed, model.validation_fraction, checks.seed(model.random_state))[1]


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Boosting, Classifier):
    """Boosted trees for two or more classes. See docs/ensembles.md."""

    loss: Any = "log_loss"
    class_weight: Any = None

    def _make_loss(self, data: TrainingData) -> losses.Loss:
        assert data.classes is not None
        usual = losses.LogLoss(len(data.classes))
        if callable(self.loss):
            return Custom(self.loss, usual)
        checks.one_of("loss", self.loss, ("log_loss",))
        return usual

    def decision_function(self, X: Any) -> np.ndarray:
        """Raw scores: the log odds of the second of two classes, or a column for each of more."""
        model = self.description_
        return _squeezed(predict_scores(model, model.encode(X), self.n_jobs))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        return map(_squeezed, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """The probabilities after each round."""
        return self._staged_outputs(X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The predictions after each round."""
        return (self.classes_[self.description_.decide(p)] for p in self.staged_predict_proba(X))


def _squeezed(raw: np.ndarray) -> np.ndarray:
    return raw[:, 0] if raw.shape[1] == 1 else raw


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(Boosting, Regressor):
    """Boosted trees for a quantity. See docs/ensembles.md."""

    alpha: float = 0.9

    def _make_loss(self, data: TrainingData) -> losses.Loss:
        if callable(self.loss):
            return Custom(self.loss, losses.Loss())
        alpha = checks.number("alpha", self.alpha, 0, 1, "()")
        known = losses.REGRESSION_LOSSES
        return known[checks.one_of("loss", self.loss, known)](alpha)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The predictions after each round."""
        return (outputs[:, 0] for outputs in self._staged_outputs(X))
