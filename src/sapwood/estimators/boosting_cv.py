"""Gradient boosting whose settings are chosen by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..boosting import search
from ..boosting.averaging import average
from ..boosting.binning import MAX_BINS
from ..boosting.derived import Derived
from ..boosting.folds import FoldBooster
from ..boosting.running import TaskRunner
from ..boosting.validation import weighed_folds
from ..data.bounding import keeps_to_bound
from ..data.limits import check_span
from ..description import Curve, Description, Training
from ..docstrings import compose, entries
from ..parallel import count_threads
from ..progress import progress
from ..tree.folds import make_folds
from ..tree.weights import class_factors
from .boosted import Boosted, BoostedClassifier, BoostedRegressor
from .boosting_docs import BOOSTING, CLASS_LOSS, REGRESSION_LOSS
from .shared_docs import DATA, FITTED, GROWTH

C = TypeVar("C", bound="BoostingCV")

_SEARCH = (
    {"executor": GROWTH["executor"]}
    | BOOSTING
    | entries("""
cv : int, "auto", splitter or iterable
    A number of folds, stratified for classes; a scikit-learn splitter; or (train, test)
    pairs of row numbers. "auto" is 3, or 2 from 300,000 rows.
n_estimators : int or "auto"
    The rounds. A number is kept exactly, unless `n_iter_no_change` is a number too; it is
    then the most.
learning_rate : float or "auto"
    The factor on each tree's steps. With a number, the folds use it too, which takes longer.
n_iter_no_change : int, "auto" or None
    A fold stops after this many rounds that did not help on its held-out rows.
max_depth : int, "auto" or None
    The most splits between the root and a leaf. None sets no limit.
min_samples_leaf : int, float or "auto"
    The fewest rows in a leaf. A float is a share of all rows.
max_features : int, float, {"auto", "sqrt", "log2"} or None
    How many columns are drawn at each split: a count, a share, or that function of their
    number. None takes all. The derived columns count among them.
splitter : {"auto", "best", "oblique"}
    "oblique" also splits on some weighted sums of numeric columns, and "best" never does.
    "auto" tries both.
random_state : int, NumPy generator or None
    The seed for the folds and for what each round draws. None draws one from NumPy's global
    generator.
best_params_ : dict
    The rounds, and the rate and shape of the booster that did best in the folds.
cv_results_ : dict of list
    For each shape that was tried: its parameters, the "learning_rate" that it needs on all
    rows, the "additive_rounds" on one or two columns that it began with in the folds, its
    held-out "cv_loss", and its "share" of the model.
oof_prediction_ : ndarray of shape (n_rows,) or (n_rows, n_classes)
    Each training row's prediction, or class probabilities, from boosters that were not fitted
    on it; NaN if it was never held out. Those had fewer rows and larger steps than the
    model, which usually does a little better.
train_score_ : ndarray of shape (n_estimators_,)
    The training loss after each round, averaged over the boosters.
validation_score_ : ndarray of shape (n_estimators_,)
    The best shape's loss in the folds, at the same share of the way to its best round.
""")
)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingCV(Boosted):
    """What the two cross-validated boosters share."""

    cv: Any = "auto"
    n_estimators: int | str = "auto"
    learning_rate: float | str = "auto"
    n_iter_no_change: int | str | None = "auto"
    max_depth: Any = "auto"
    min_samples_leaf: Any = "auto"
    max_features: Any = "auto"
    splitter: str = "auto"
    subsample: float = 0.8
    l2_regularization: float = 2.0
    path_smoothing: float = 14.0
    random_state: Any = 0
    executor: Any = None

    stored_attributes = (
        *Boosted.stored_attributes,
        "_derived",
        "best_params_",
        "cv_results_",
        "oof_prediction_",
    )

    def _schedule(self, effort: search.Effort) -> search.Schedule:
        rate, rounds, patience = None, None, self.n_iter_no_change
        if not _is_auto(self.learning_rate):
            rate = checks.number("learning_rate", self.learning_rate, 0, np.inf, "()")
        if not _is_auto(self.n_estimators):
            rounds = checks.integer("n_estimators", self.n_estimators, 1)
        schedule = search.Schedule(effort, rate, rounds, None, None, self._tol())
        if _is_auto(patience):
            return schedule._replace(patience=schedule.usual_patience)
        if patience is None:
            return schedule
        idle = checks.integer("n_iter_no_change", patience, 1)
        return schedule._replace(rounds=None, most_rounds=rounds, patience=idle)

    def _candidates(self, effort: search.Effort, n_features: int) -> list[search.Candidate]:
        checks.one_of("splitter", self.splitter, ("auto", "best", "oblique"))
        given = {name: getattr(self, name) for name in search.SHAPE_NAMES}
        free = all(map(_is_auto, (self.n_estimators, self.learning_rate, self.max_features)))
        found: list[search.Candidate] = []
        for values in effort.shapes:
            params = {
                name: value if _is_auto(given[name]) else given[name]
                for name, value in zip(given, values, strict=True)
            }
            shape = self._shape(n_features, 0, **params)
            additive = effort.additive and free and values == effort.shapes[-1]
            if (params, additive) not in ((one.params, one.additive) for one in found):
                found.append(search.Candidate(params, shape, additive))
        return found

    @keeps_to_bound
    @compose(DATA, FITTED)
    def fit(
        self: C,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        time: Any = None,
    ) -> C:
        """Try some tree shapes in folds, then boost the best on all rows and average them.

        Parameters
        ----------
        {X, y, sample_weight, groups, exposure, time}

        Returns
        -------
        {self}
        """
        given = self._read(X, y, sample_weight, groups, exposure, time)
        effort, bins = search.effort_for(given.n_rows), self._bins() or MAX_BINS
        schedule, cv = self._schedule(effort), effort.folds if _is_auto(self.cv) else self.cv
        candidates = self._candidates(effort, len(given.schema.used))
        loss, directions = self._objective(given)
        seed = checks.seed(self.random_state)
        factors = class_factors(getattr(self, "class_weight", None), given.classes)
        data, folds, rows = weighed_folds(
            given, factors, lambda weighed: make_folds(cv, 1, weighed, seed, effort.folds)
        )
        check_span(float(np.ptp(data.target)))
        searcher = search.Search(data, loss, folds, schedule, seed)
        cells = data.n_rows * len(data.schema.used)
        with ThreadPool(count_threads(self.n_jobs, cells)) as pool:
            shared = FoldBooster.of(data, loss, bins, directions, pool, self.verbose)
        with progress("Boosting", self.verbose) as watch:
            outcome = searcher.run(
                candidates, TaskRunner(shared, self.n_jobs, self.executor, watch)
            )
        trees, derived = average(outcome.fits, len(data.schema.features))
        self._adopt_fit(data, trees)
        self._derived: Derived | None = derived
        training = np.mean([fit.train_scores for fit in outcome.fits], axis=0)
        self._adopt_rounds(outcome.fits[0].baseline, loss, training, outcome.curve())
        self.cv_results_, self.best_params_ = outcome.results(), outcome.best_params()
        held_out = rows[np.concatenate([fold.test for fold in folds])]
        self.oof_prediction_ = self._by_row(held_out, outcome.raw, given.n_rows)
        scored = np.flatnonzero(np.bincount(held_out, minlength=given.n_rows)[rows])
        outputs = self.oof_prediction_.reshape(given.n_rows, -1)[rows[scored]]
        self._keep_scores(outputs, data.labels(scored))
        return self

    def _by_row(self, rows: np.ndarray, raw: np.ndarray, n_rows: int) -> np.ndarray:
        """Outputs for all rows. One that was held out several times gets its mean."""
        counts, outputs = np.bincount(rows, minlength=n_rows), self.description_.outputs(raw)
        with np.errstate(invalid="ignore"):
            means = np.column_stack([np.bincount(rows, one, n_rows) / counts for one in outputs.T])
        return means if self._classifies else means[:, 0]

    def _describe(self) -> Description:
        return replace(super()._describe(), derived=self._derived)

    def _training(self) -> Training:
        curve = super()._training().curve
        assert isinstance(curve, Curve)
        return Training(curve=curve._replace(held_out_name="cross-validation"))


@compose(_SEARCH, CLASS_LOSS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifierCV(BoostingCV, BoostedClassifier):
    """Boosted trees for classes, with rounds, rate and shape chosen by cross-validation.

    The result is one boosted model: the average of a few boosters of the shapes that did best,
    each fitted on all rows. A parameter that is not "auto" is kept as it is given.

    Parameters
    ----------
    {loss, cv, n_estimators, learning_rate, n_iter_no_change, tol}
    {max_depth, min_samples_leaf, max_features, splitter}
    {subsample, l2_regularization, path_smoothing, max_bins}
    {max_leaf_nodes, min_samples_split, min_weight_fraction_leaf, min_impurity_decrease}
    {monotonic_cst, class_weight, costs, categorical_features, level_penalty}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {best_params_, cv_results_, oof_prediction_}
    {n_estimators_, train_score_, validation_score_, baseline_, link_}
    {classes_, class_weight_, costs_, monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> model = sapwood.GradientBoostingClassifierCV().fit(data, "species")
    >>> model.predict(data)[:2].tolist()
    ['Adelie', 'Adelie']
    >>> model.oof_prediction_.shape
    (344, 3)
    """

    loss: Any = "log_loss"


@compose(_SEARCH, REGRESSION_LOSS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressorCV(BoostingCV, BoostedRegressor):
    """Boosted trees for a quantity, with rounds, rate and shape chosen by cross-validation.

    The result is one boosted model: the average of a few boosters of the shapes that did best,
    each fitted on all rows. A parameter that is not "auto" is kept as it is given.

    Parameters
    ----------
    {loss, alpha, power, cv, n_estimators, learning_rate, n_iter_no_change, tol}
    {max_depth, min_samples_leaf, max_features, splitter}
    {subsample, l2_regularization, path_smoothing, max_bins}
    {max_leaf_nodes, min_samples_split, min_weight_fraction_leaf, min_impurity_decrease}
    {monotonic_cst, categorical_features, level_penalty}
    {random_state, n_jobs, executor, verbose}

    Attributes
    ----------
    {best_params_, cv_results_, oof_prediction_}
    {n_estimators_, train_score_, validation_score_, baseline_, link_, monotonic_cst_}
    {feature_importances_, n_features_in_, feature_names_in_, schema_}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> model = sapwood.GradientBoostingRegressorCV(max_depth=4).fit(data, "body_mass_g")
    >>> model.best_params_["max_depth"]
    4
    >>> round(model.score(data, "body_mass_g"), 1)
    0.9
    """
