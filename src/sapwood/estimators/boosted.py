"""What every boosted model does, however it was fitted."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .. import checks
from ..boosting import losses
from ..boosting.binning import MAX_BINS
from ..boosting.custom_loss import Custom
from ..boosting.links import LINKS
from ..boosting.rounds import Shape
from ..data import TrainingData
from ..description import Curve, Description, Training
from ..description.prediction import predict_scores, staged_scores
from ..docstrings import compose
from ..messages import message, setting
from ..tree.costs import cost_matrix
from ..tree.gains import summed_gains
from ..tree.monotonic import directions_for
from ..tree.plan import ShapeParameters, shape_plan
from .base import Classifier, Model, Regressor, shares
from .shared_docs import NEW_ROWS

# A rare level is ordered as if it had this many more rows, all average.
LEVEL_SMOOTHING = 10.0


@dataclass(kw_only=True, eq=False, repr=False)
class Boosted(ShapeParameters, Model):
    loss: Any = "squared_error"
    subsample: float = 1.0
    l2_regularization: float = 1.0
    path_smoothing: float = 0.0
    max_bins: int | None = 255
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

    def _objective(self, data: TrainingData) -> tuple[losses.Loss, np.ndarray | None]:
        """The loss and the monotone constraints. What does not suit `data` is refused."""
        loss = self._make_loss(data)
        if data.exposure is not None and not loss.takes_exposure:
            names = (setting("loss", name) for name in ("poisson", "tweedie"))
            raise ValueError(message("{exposure} needs {} or {}.", *names))
        cost_matrix(getattr(self, "costs", None), data.classes)
        return loss, directions_for(self.monotonic_cst, data)

    def _shape(self, n_features: int, rate: float, **chosen: Any) -> Shape:
        """From the parameters, with any that were `chosen` in their place."""
        own = {field.name: getattr(self, field.name) for field in fields(ShapeParameters)}
        given = ShapeParameters(**{name: chosen.get(name, own[name]) for name in own})
        return Shape(
            shape_plan(given, n_features, shuffle=True, level_smoothing=LEVEL_SMOOTHING),
            given.max_features,
            rate,
            checks.number("l2_regularization", self.l2_regularization, 0, 1e30),
            checks.number("subsample", self.subsample, 0, 1, "(]"),
            checks.number("path_smoothing", self.path_smoothing, 0, 1e30),
        )

    def _bins(self) -> int | None:
        bins = self.max_bins
        return None if bins is None else checks.integer("max_bins", bins, 2, MAX_BINS)

    def _tol(self) -> float:
        return checks.number("tol", self.tol, 0, 1, "[)")

    def _adopt_rounds(
        self, start: np.ndarray, loss: losses.Loss, training: Any, validation: Any
    ) -> None:
        self.baseline_, self.link_ = start, loss.link.name
        self.train_score_, self.validation_score_ = np.array(training), np.array(validation)

    @property
    def n_estimators_(self) -> int:
        """The number of rounds that were kept: fewer than asked for, if it stopped early."""
        self._require_fit()
        return len(self.train_score_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the gain of all splits."""
        self._require_fit()
        gains = summed_gains(tree.scratch() for tree in self._trees)
        return shares(self.description_.by_feature(gains))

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
        yield from staged_scores(model, model.encode(X), self.n_estimators_, self.n_jobs)

    def _staged_outputs(self, X: Any) -> Iterator[np.ndarray]:
        return (self.description_.outputs(scores) for scores in self._staged_scores(X))

    @compose(NEW_ROWS)
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_estimators_)
            Node numbers. A classifier's have a third axis for the trees of a round: one for two
            classes, and otherwise one for each class. A cross-validated model has a column for
            each round of each booster that it averages.
        """
        leaves = self._leaves(X)
        return leaves.reshape(len(leaves), -1, len(self.baseline_)) if self._classifies else leaves


@dataclass(kw_only=True, eq=False, repr=False)
class BoostedClassifier(Boosted, Classifier):
    class_weight: Any = None
    costs: Any = None

    def _make_loss(self, data: TrainingData) -> losses.Loss:
        assert data.classes is not None
        usual = losses.LogLoss(len(data.classes))
        if callable(self.loss):
            return Custom(self.loss, usual)
        checks.one_of("loss", self.loss, ("log_loss",))
        return usual

    @compose(NEW_ROWS)
    def decision_function(self, X: Any) -> np.ndarray:
        """The raw scores, from which the probabilities follow.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The log odds of the second of two classes, or a column for each of more.
        """
        model = self.description_
        return _squeezed(predict_scores(model, model.encode(X), self.n_jobs))

    @compose(NEW_ROWS)
    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """The raw scores after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            What `decision_function` would give with the rounds so far.
        """
        return map(_squeezed, self._staged_scores(X))

    @compose(NEW_ROWS)
    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """The probabilities after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_rows, n_classes)
            What `predict_proba` would give with the rounds so far.
        """
        return self._staged_outputs(X)

    @compose(NEW_ROWS)
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The predicted classes after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_rows,)
            What `predict` would give with the rounds so far.
        """
        return (self.classes_[self.description_.decide(p)] for p in self.staged_predict_proba(X))


def _squeezed(raw: np.ndarray) -> np.ndarray:
    return raw[:, 0] if raw.shape[1] == 1 else raw


@dataclass(kw_only=True, eq=False, repr=False)
class BoostedRegressor(Boosted, Regressor):
    alpha: float = 0.9
    power: float = 1.5

    def _make_loss(self, data: TrainingData) -> losses.Loss:
        return Custom(self.loss, losses.Loss()) if callable(self.loss) else self._named_loss()

    def _describe(self) -> Description:
        plain = super()._describe()
        if not isinstance(self.loss, str) or self.loss not in losses.REGRESSION_LOSSES:
            return plain
        loss = self._named_loss()
        return replace(
            plain, power=loss.power if loss.link is plain.link else None, quantile=loss.quantile
        )

    def _named_loss(self) -> losses.Loss:
        alpha = checks.number("alpha", self.alpha, 0, 1, "()")
        known = losses.REGRESSION_LOSSES
        return known[checks.one_of("loss", self.loss, known)].make(
            alpha, checks.number("power", self.power, 1, 2)
        )

    @compose(NEW_ROWS)
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The predictions after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_rows,)
            What `predict` would give with the rounds so far.
        """
        return (outputs[:, 0] for outputs in self._staged_outputs(X))
