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
from ..docstrings import choices, compose, entries
from ..messages import message, setting
from ..parallel import count_threads
from ..progress import progress
from ..tree.costs import cost_matrix
from ..tree.gains import feature_gains
from ..tree.monotonic import directions_for
from ..tree.plan import ShapeParameters, shape_plan
from ..tree.presort import prepare
from ..tree.weights import class_factors
from .base import Classifier, Model, Regressor, shares
from .shared_docs import COMMON, DATA, FITTED, NEW_ROWS

B = TypeVar("B", bound="Boosting")

MAX_ROWS = 2**27 - 1  # a row count and a sum of hessians share 64 bits
# A rare level is ordered as if it had this many more rows, all average.
LEVEL_SMOOTHING = 10.0

_BOOSTING = COMMON | entries("""
n_estimators : int
    The most rounds. Set it high, and let `n_iter_no_change` end the fit.
learning_rate : float
    The factor on each tree's steps. A lower one needs more rounds, and often predicts
    better.
n_iter_no_change : int or None
    Stop after this many rounds that did not help on the validation rows, and keep the
    rounds up to the last that did. None never stops early.
validation_fraction : float
    The share of the rows held out for `n_iter_no_change`, unless `fit` has an `eval_set`.
tol : float
    A round helps if it lowers the best validation loss by more than this share of what
    has been gained since the start.
subsample : float
    The share of the rows that each round draws. Below 1 it can curb overfitting.
l2_regularization : float
    Added to each leaf's sum of hessians, with weights scaled to mean 1 and, under a log
    link, times the mean hessian at the start. Raise it to trust small leaves less.
max_bins : int or None
    The most bins in a feature's histogram, up to 65,535. None gives exact splits.
min_weight_fraction_leaf : float
    The least share of the total hessian in a leaf, up to 0.5.
min_impurity_decrease : float
    The least gain of a split, per row of its round. With sums G of gradients and H of
    hessians, the gain is the children's G² / (H + l2_regularization) less the node's.
random_state : int, NumPy generator or None
    The seed for `subsample`, `max_features`, the validation rows and ties between
    features. None draws one from NumPy's global generator if any of the first three is used.
n_estimators_ : int
    The number of rounds that were kept.
train_score_ : ndarray of shape (n_estimators_,)
    The mean training loss after each round; for a callable loss, its change since the start.
validation_score_ : ndarray of shape (n_estimators_,)
    The same on the validation rows. Empty if there were none.
baseline_ : ndarray
    The best constant, at which the raw scores start: one for each tree of a round.
link_ : str
    The name of the function between raw scores and predictions.
""")

_REGRESSION_LOSS = choices(
    "loss",
    "What the rounds lower. A callable takes `(y, raw)` and returns `(gradient, hessian)`,\n"
    "and the model then predicts `raw`.",
    {name: loss.summary for name, loss in losses.REGRESSION_LOSSES.items()},
    other="callable",
)


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(ShapeParameters, Model):
    """What the two boosted models share."""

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

    @compose(DATA, FITTED)
    def fit(
        self: B,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        *,
        exposure: Any = None,
    ) -> B:
        """Start from the best constant, and add trees round by round.

        Parameters
        ----------
        {X, y, sample_weight}
        eval_set : tuple or None, default=None
            Validation rows, as (X, y), with any sample_weight and exposure after them. They are
            scored after each round, and `n_iter_no_change` watches them in place of a share of the
            training rows.
        {exposure}

        Returns
        -------
        {self}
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
        data = self._read(X, y, sample_weight, exposure=exposure)
        if data.n_rows > MAX_ROWS:
            raise ValueError(f"X has {data.n_rows:,} rows; boosting takes up to {MAX_ROWS:,}.")
        n_features, loss = len(data.schema.used), self._make_loss(data)
        if data.exposure is not None and not loss.takes_exposure:
            names = (setting("loss", name) for name in ("poisson", "tweedie"))
            raise ValueError(message("{exposure} needs {} or {}.", *names))
        directions = directions_for(self.monotonic_cst, data)
        cost_matrix(getattr(self, "costs", None), data.classes)  # refused before any long work
        plan = shape_plan(self, n_features, shuffle=True, level_smoothing=LEVEL_SMOOTHING)
        draws = subsample < 1 or plan.max_features < n_features or self.n_iter_no_change
        seed = checks.seed(self.random_state) if draws or self.random_state is not None else 0
        data, held_out = _hold_out(self, data, eval_set, seed)
        threads = count_threads(self.n_jobs, data.n_rows * n_features)
        with progress("Boosting", self.verbose) as watch, ThreadPool(threads) as pool:
            training = Scores(data, loss, pool, None)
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
                directions=directions,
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
        """The number of rounds that were kept: fewer than asked for, if it stopped early."""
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
            classes, and otherwise one for each class.
        """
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


@compose(_BOOSTING)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Boosting, Classifier):
    """Gradient-boosted trees for two or more classes.

    Each round fits a tree to the loss's gradients and hessians; three or more classes get a tree
    each. Categories need no encoding, and a missing value goes to the side that suited such
    rows in training.

    Parameters
    ----------
    loss : "log_loss" or callable, default="log_loss"
        What the rounds lower. A callable takes `(y, raw)`, the class numbers and the raw
        scores, and returns `(gradient, hessian)` in the shape of `raw`.
    {n_estimators, learning_rate, n_iter_no_change, validation_fraction, tol}
    {subsample, l2_regularization, max_bins}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {class_weight, costs, categorical_features, level_penalty, random_state, n_jobs, verbose}

    Attributes
    ----------
    {n_estimators_, train_score_, validation_score_, baseline_, link_}
    {classes_, class_weight_, costs_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> model = sapwood.GradientBoostingClassifier(
    ...     n_estimators=500, n_iter_no_change=10, tol=0.001, random_state=0
    ... ).fit(data, "species")
    >>> model.n_estimators_ < 500
    True
    >>> model.predict(data)[:2].tolist()
    ['Adelie', 'Adelie']
    """

    loss: Any = "log_loss"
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


@compose(_BOOSTING, _REGRESSION_LOSS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(Boosting, Regressor):
    """Gradient-boosted trees for a quantity.

    Each round fits a tree to the loss's gradients and hessians. Categories need no encoding, and
    a missing value goes to the side that suited such rows in training.

    Parameters
    ----------
    {loss}
    alpha : float, default=0.9
        The quantile that "quantile" predicts. For "huber", the quantile of the absolute
        residuals at which the loss turns linear.
    power : float, default=1.5
        For "tweedie", the power of the mean that the variance follows: from 1, which is
        Poisson's, to 2, which is gamma's.
    {n_estimators, learning_rate, n_iter_no_change, validation_fraction, tol}
    {subsample, l2_regularization, max_bins}
    {max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf}
    {min_weight_fraction_leaf, min_impurity_decrease, max_features, monotonic_cst}
    {categorical_features, level_penalty, random_state, n_jobs, verbose}

    Attributes
    ----------
    {n_estimators_, train_score_, validation_score_, baseline_, link_}
    {monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> model = sapwood.GradientBoostingRegressor().fit(data, "body_mass_g")
    >>> round(model.score(data, "body_mass_g"), 2)
    0.94
    """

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
