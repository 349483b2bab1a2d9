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
from ..boosting.rounds import Booster, Scores, run_rounds
from ..boosting.validation import divide_rows, read_eval_set
from ..data import LabelledData, TrainingData
from ..description import Curve, Description, Training
from ..description.prediction import predict_scores, staged_scores
from ..parallel import count_threads
from ..progress import progress
from ..tree.gains import feature_gains
from ..tree.plan import ShapeParameters, shape_plan
from ..tree.presort import prepare
from ..tree.weights import class_factors
from .base import Classifier, Model, Regressor, shares

B = TypeVar("B", bound="Boosting")

MAX_ROWS = 2**27 - 1  # a row count and a sum of hessians share 64 bits
# A rare level is ordered as if it had this many more rows, all average.
LEVEL_SMOOTHING = 10.0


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
        patience, tol = self.n_iter_no_change, checks.number("tol", self.tol, 0, 1, "[)")
        if patience is not None:
            checks.integer("n_iter_no_change", patience, 1)
        data = self._read(X, y, sample_weight)
        if data.n_rows > MAX_ROWS:
            raise ValueError(f"X has {data.n_rows:,} rows; boosting takes up to {MAX_ROWS:,}.")
        n_features, loss = len(data.schema.used), self._make_loss(data)
        plan = shape_plan(self, n_features, shuffle=True, level_smoothing=LEVEL_SMOOTHING)
        draws = subsample < 1 or plan.max_features < n_features or self.n_iter_no_change
        seed = checks.seed(self.random_state) if draws or self.random_state is not None else 0
        data, held_out = _hold_out(self, data, eval_set, seed)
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
            trees = run_rounds(booster, validation, rounds, patience, tol, watch)
        self._adopt_fit(data, trees)
        self.baseline_, self.link_ = training.start, loss.link.name
        self.train_score_ = np.array(training.history[: self.n_estimators_])
        self.validation_score_ = np.array(
            validation.history[: self.n_estimators_] if validation else []
        )
        return self

    @property
    def n_estimators_(self) -> int:
        self._require_fit()
        return len(self._trees) // len(self.baseline_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the gain of all splits."""
        self._require_fit()
        trees = (tree.scratch() for tree in self._trees)
        return shares(sum(feature_gains(tree) * tree.leaf_weights.sum() for tree in trees))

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


def _hold_out(
    model: Boosting, data: TrainingData, eval_set: Any, seed: int
) -> tuple[TrainingData, LabelledData | None]:
    """The rows to train on, and any to validate on."""
    factors = class_factors(getattr(model, "class_weight", None), data.classes)
    share = checks.number("validation_fraction", model.validation_fraction, 0, 1, "()")
    if eval_set is None:
        return divide_rows(data, factors, None if model.n_iter_no_change is None else share, seed)
    training = divide_rows(data, factors, None, seed)[0]
    return training, read_eval_set(data, eval_set, factors, type(model).__name__)


def validation_rows(model: Boosting, data: TrainingData) -> LabelledData | None:
    """The rows of `data` that early stopping watched, if it did and its seed tells which."""
    if model.random_state is None:
        return None
    return _hold_out(model, data, None, checks.seed(model.random_state))[1]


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
