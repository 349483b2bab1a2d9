"""Gradient boosting with the settings that it is given."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..boosting.binning import MAX_BINS, bin_table, exact_bins_pay
from ..boosting.distributed.choosing import read_on_cluster
from ..boosting.rounds import Booster, Scores, run_rounds
from ..boosting.validation import divide_rows, read_eval_set
from ..data import LabelledData, TrainingData
from ..data.bounding import keeps_to_bound
from ..description.prediction import predict_outputs
from ..docstrings import compose
from ..parallel import count_threads
from ..progress import progress
from ..tree.presort import prepare
from ..tree.weights import class_factors
from .boosted import Boosted, BoostedClassifier, BoostedRegressor
from .boosting_docs import BOOSTING, CLASS_LOSS, REGRESSION_LOSS
from .shared_docs import DATA, FITTED

B = TypeVar("B", bound="Boosting")


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(Boosted):
    """What the two plain boosters share."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = 3
    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1

    @keeps_to_bound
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
        rate = checks.number("learning_rate", self.learning_rate, 0, np.inf, "[)")
        patience, tol = self.n_iter_no_change, self._tol()
        if patience is not None:
            checks.integer("n_iter_no_change", patience, 1)
        spread = read_on_cluster(self, X, [y, sample_weight, exposure], self._classifies)
        data = spread.outline if spread else self._read(X, y, sample_weight, exposure=exposure)
        n_features, (loss, directions) = len(data.schema.used), self._objective(data)
        shape, bins = self._shape(n_features, rate), self._bins()
        draws = shape.subsample < 1 or shape.plan.max_features < n_features or self.n_iter_no_change
        seed = checks.seed(self.random_state) if draws or self.random_state is not None else 0
        if spread:
            from ..boosting.distributed.fitting import fit_on_cluster

            with progress("Boosting", self.verbose) as watch:
                run = partial(run_rounds, rounds=rounds, patience=patience, tol=tol, watch=watch)
                fit = fit_on_cluster(self, spread, eval_set, loss, shape, directions, seed, run)
            self._adopt_fit(fit.outline, fit.trees)
            self._adopt_rounds(fit.start, loss, fit.training, fit.validation)
            if self._classifies:
                self.class_weight_ = fit.factors
            return self._scored_on(fit.held_out)
        data, held_out = _hold_out(self, data, eval_set, seed)
        threads = count_threads(self.n_jobs, data.n_rows * n_features)
        with ThreadPool(threads) as pool:
            training = Scores(data, loss, pool, None)
            validation = None
            if held_out:
                validation = Scores(held_out, loss.for_validation(), pool, training.start)
            binned = None
            if bins is None:
                prepared = prepare(data, pool, self.verbose)
                bins = MAX_BINS if exact_bins_pay(prepared, shape.plan) else None
            if bins is not None:
                prepared, found = bin_table(data, bins, training.weight, None, pool, self.verbose)
                binned = found.laid_out()
            booster = Booster(prepared, binned, training, shape, directions, seed, pool)
            with progress("Boosting", self.verbose) as watch:
                trees, kept = run_rounds(booster, validation, rounds, patience, tol, watch)
        rounds = kept // len(training.start)
        self._adopt_fit(data, trees[:kept])
        watched = validation.history[1 : rounds + 1] if validation else []
        self._adopt_rounds(training.start, loss, training.history[:rounds], watched)
        return self._scored_on(held_out)

    def _scored_on(self: B, rows: LabelledData | None) -> B:
        if rows:
            self._keep_scores(predict_outputs(self.description_, rows.columns, self.n_jobs), rows)
        return self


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


@compose(BOOSTING, CLASS_LOSS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Boosting, BoostedClassifier):
    """Gradient-boosted trees for two or more classes.

    Each round fits a tree to the loss's gradients and hessians; three or more classes get a tree
    each. Categories need no encoding, and a missing value goes to the side that suited such
    rows in training.

    Parameters
    ----------
    {loss}
    {n_estimators, learning_rate, n_iter_no_change, validation_fraction, tol}
    {subsample, l2_regularization, path_smoothing, max_bins}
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


@compose(BOOSTING, REGRESSION_LOSS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(Boosting, BoostedRegressor):
    """Gradient-boosted trees for a quantity.

    Each round fits a tree to the loss's gradients and hessians. Categories need no encoding, and
    a missing value goes to the side that suited such rows in training.

    Parameters
    ----------
    {loss, alpha, power}
    {n_estimators, learning_rate, n_iter_no_change, validation_fraction, tol}
    {subsample, l2_regularization, path_smoothing, max_bins}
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
