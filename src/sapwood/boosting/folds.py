"""Boosting on one fold's rows, from bins that all folds share."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core.sampling import spawn_seed
from .._core.thread_pool import ThreadPool
from ..data import Columns, LabelledData, Schema, TrainingData
from ..progress import Watch
from ..tree.folds import Fold
from ..tree.gains import summed_gains
from ..tree.presort import Prepared, prepare, unsorted
from ..tree.structure import Tree
from ..tree.weights import product
from .additive import IN_FOLDS, ON_ALL_ROWS, additive_columns
from .binning import BinnedColumns, bin_columns
from .derived import Column, Derived
from .deriving import level_columns, sum_columns
from .losses import Loss
from .rounds import Booster, Scores, Shape, run_rounds

_FEWEST_ENCODED = 10  # levels, of a category that gets derived columns
_MOST_SUBSETS = 40  # levels, of one that is also split by subsets
_RANKING_TREES = 5
_MOST_WATCHED = 100_000  # held-out rows, that are scored after each round


class Task(NamedTuple):
    fold: Fold | None  # None: all rows, and none to validate on
    shape: Shape
    sums: bool  # whether it derives weighted sums of columns
    additive: bool  # whether rounds on one or two columns come before the `rounds`
    rounds: int
    seed: int
    patience: int | None = None
    tol: float = 0.0


class FoldFit(NamedTuple):
    trees: list[Tree]
    features: np.ndarray  # what they split on: places among the schema's, then the derived columns
    derived: list[Column]
    baseline: np.ndarray
    additive_rounds: int
    train_scores: np.ndarray  # after each round
    additive_scores: np.ndarray  # the validation scores, before each additive round
    validation_scores: np.ndarray  # before each other round, and after the last
    validation_levels: np.ndarray  # see Scores.level
    validation_weight: float


def split_on(columns: Columns, derived: list[Column], features: np.ndarray) -> list[np.ndarray]:
    """Of held-out rows, the columns that a fold's trees read."""
    matrix = Derived.of(derived).extend(columns)
    return [matrix[:, feature] for feature in features]


@dataclass
class FoldBooster:
    """What the folds share, in a form that can be sent to another process."""

    data: LabelledData
    schema: Schema
    own: np.ndarray  # the features that trees split on themselves
    binned: BinnedColumns  # those
    encoded: list[int]  # the categories that get derived columns
    loss: Loss
    max_bins: int
    directions: np.ndarray | None

    @classmethod
    def of(
        cls,
        data: TrainingData,
        loss: Loss,
        max_bins: int,
        directions: np.ndarray | None,
        pool: ThreadPool,
    ) -> "FoldBooster":
        """Sort and bin the columns."""
        used, n_levels = np.array(data.schema.used), data.schema.n_levels
        encoded = used[n_levels[used] >= _FEWEST_ENCODED].tolist()
        kept = np.flatnonzero(n_levels[used] <= _MOST_SUBSETS)
        weight = None if data.weight is None else data.weight / data.weight.mean()
        binned = bin_columns(prepare(data, pool), max_bins, weight, kept.tolist())
        rows = LabelledData(data.columns, data.target, data.sample_weight, data.exposure)
        return cls(rows, data.schema, used[kept], binned, encoded, loss, max_bins, directions)

    def __call__(self, pool: ThreadPool) -> Callable[[Task], FoldFit]:
        return lambda task: self.fit(task, pool)

    def fit(self, task: Task, pool: ThreadPool, watch: Watch | None = None) -> FoldFit:
        return _FoldRun(self, task, pool).fit(watch)


class _FoldRun:
    """`columns` are the schema's and then the derived ones; trees split on the `features`."""

    def __init__(self, shared: FoldBooster, task: Task, pool: ThreadPool) -> None:
        self.shared, self.task, self.pool = shared, task, pool
        n_rows = len(shared.data.target)
        times = np.ones(n_rows, int) if task.fold is None else task.fold.times_in_training(n_rows)
        rows = np.flatnonzero(times)
        self.rows, self.binned = shared.data, shared.binned
        if len(rows) < n_rows:
            self.rows, self.binned = shared.data.part(rows), shared.binned.of_rows(rows)
        if times.max() > 1:
            self.rows = replace(
                self.rows, sample_weight=product(self.rows.sample_weight, times[rows] * 1.0)
            )
        self.columns = Derived.of([]).extend(self.rows.columns)
        self.features, self.derived = shared.own, list[Column]()

    def fit(self, watch: Watch | None) -> FoldFit:
        shared, task = self.shared, self.task
        training = self._scores()
        training.refresh()
        derivatives = training.gradients.derivatives
        self._add_levels(derivatives)
        if task.sums:
            self._add_sums(derivatives[:, :, 0])
        training, validation, weight = self._scores(), None, 0.0
        if task.fold is not None:
            rows, weights = task.fold.test, shared.data.weight
            weight = len(rows) if weights is None else weights[rows].sum()
            if len(rows) > _MOST_WATCHED:
                rows = np.sort(np.random.default_rng(task.seed).choice(rows, _MOST_WATCHED, False))
            test = shared.data.part(rows)
            test = replace(test, columns=split_on(test.columns, self.derived, self.features))
            validation = Scores(test, training.loss.for_validation(), self.pool, training.start)
        trees = self._additive_rounds(training, validation) if task.additive else []
        first, booster = len(training.history), self._booster(training, task.shape)
        trees += run_rounds(booster, validation, task.rounds, task.patience, task.tol, watch)[0]
        scores = np.array(validation.history if validation else [])
        return FoldFit(
            trees,
            self.features,
            self.derived,
            training.start,
            first,
            np.array(training.history),
            scores[:first],
            scores[first:],
            np.array(validation.levels[first:] if validation else []),
            float(weight),
        )

    def _additive_rounds(self, training: Scores, validation: Scores | None) -> list[Tree]:
        rate, passes = IN_FOLDS if validation else ON_ALL_ROWS
        shape = self.task.shape._replace(rate=rate, subsample=1.0, max_features=None)
        training.refresh()
        trees = []
        for places in additive_columns(self._picked(), training.gradients.derivatives, passes):
            if validation:
                validation.record()
            trees += self._booster(training, shape, places).run_round(0, validation)
        return trees

    def _picked(self) -> list[np.ndarray]:
        return [self.columns[:, feature] for feature in self.features]

    def _scores(self) -> Scores:
        """Rows that lack a class, or have one target, have no best constant. All rows' serves."""
        loss, rows, whole = copy(self.shared.loss), self.rows, self.shared.data
        lacking = np.ptp(rows.target) == 0 or (
            loss.link.log_odds and len(np.unique(rows.target)) < len(np.unique(whole.target))
        )
        start = loss.start(whole.target.astype(float), whole.weight) if lacking else None
        return Scores(replace(rows, columns=self._picked()), loss, self.pool, start)

    def _prepared(self, columns: list[np.ndarray], features: np.ndarray) -> Prepared:
        n_levels = np.append(self.shared.schema.n_levels, np.zeros(len(self.derived), np.int32))
        return unsorted(columns, n_levels[features])

    def _booster(self, training: Scores, shape: Shape, places: list[int] | None = None) -> Booster:
        """One that splits on those `places` among the features, or on all."""
        directions = self.shared.directions
        if directions is not None:
            directions = np.append(directions, np.zeros(len(self.derived), np.int8))[self.features]
        features = self.features if places is None else self.features[places]
        prepared = self._prepared([self.columns[:, one] for one in features], features)
        prepared.used = np.isin(self.features, features)
        bins = (self.binned if places is None else self.binned.of_features(places)).laid_out()
        return Booster(prepared, bins, training, shape, directions, self.task.seed, self.pool)

    def _add(self, derived: list[Column], values: list[np.ndarray]) -> None:
        if not derived:
            return
        added = np.arange(len(derived)) + self.columns.shape[1]
        self.derived, self.features = self.derived + derived, np.append(self.features, added)
        self.columns = np.vstack([self.columns.T, values]).T
        prepared = self._prepared(values, added).sorted(self.pool)
        self.binned = self.binned.beside(bin_columns(prepared, self.shared.max_bins))

    def _add_levels(self, derivatives: np.ndarray) -> None:
        n_levels, found = self.shared.schema.n_levels, []
        for feature in self.shared.encoded:
            codes = np.nan_to_num(self.columns[:, feature], nan=-1)
            seed = spawn_seed(self.task.seed, feature)
            found += level_columns(feature, codes, n_levels[feature], derivatives, seed)
        self._add([column for column, _ in found], [values for _, values in found])

    def _add_sums(self, gradients: np.ndarray) -> None:
        """A few quick rounds rank the columns."""
        shared, width = self.shared, len(self.shared.schema.features)
        free = [
            feature
            for feature in shared.own.tolist()
            if shared.schema.features[feature].kind == "number"
            and (shared.directions is None or not shared.directions[feature])
        ]
        if len(free) < 2:
            return
        if len(free) > 3:
            shape = self.task.shape._replace(rate=0.5, subsample=1.0, max_features=0.5)
            shape = shape._replace(plan=replace(shape.plan, max_depth=5))
            rounds = max(2, _RANKING_TREES // len(gradients))
            trees = run_rounds(self._booster(self._scores(), shape), None, rounds, None, 0, None)[0]
            gains = np.zeros(self.columns.shape[1])
            gains[self.features] = summed_gains(trees)
            free.sort(key=lambda feature: -gains[feature])
        sums = sum_columns(self.columns, free, gradients)
        self._add(sums, list(Derived.of(sums).extend(self.columns[:, :width]).T[width:]))
