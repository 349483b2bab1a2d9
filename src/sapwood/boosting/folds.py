"""Boosting on one fold's rows, from bins that all folds share."""

from collections.abc import Callable, Iterable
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
from ..tree.presort import Prepared, unsorted
from ..tree.structure import Tree
from ..tree.weights import product
from .additive import IN_FOLDS, ON_ALL_ROWS, additive_columns, sample_step
from .binning import BinnedColumns, bin_columns, bin_table
from .derived import SUM, Column, Derived
from .deriving import level_columns, sum_columns
from .losses import Loss
from .rounds import Booster, Scores, Shape, Sources, run_rounds
from .storing import filed, is_stored, listed, row_blocks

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
        verbose: object = False,
    ) -> "FoldBooster":
        """Sort and bin the columns."""
        used, n_levels = np.array(data.schema.used), data.schema.n_levels
        encoded = used[n_levels[used] >= _FEWEST_ENCODED].tolist()
        kept = np.flatnonzero(n_levels[used] <= _MOST_SUBSETS)
        weight = None if data.weight is None else data.weight / data.weight.mean()
        binned = bin_table(data, max_bins, weight, kept.tolist(), pool, verbose)[1]
        rows = LabelledData(data.columns, data.target, data.sample_weight, data.exposure)
        return cls(rows, data.schema, used[kept], binned, encoded, loss, max_bins, directions)

    def __call__(self, pool: ThreadPool) -> Callable[[Task], FoldFit]:
        return lambda task: self.fit(task, pool)

    def fit(self, task: Task, pool: ThreadPool, watch: Watch | None = None) -> FoldFit:
        return _FoldRun(self, task, pool).fit(watch)


class _FoldRun:
    """Trees split on the `features`: places among the schema's columns and then the derived ones.

    They are grown on bins, so the table's columns are not copied, and the derived ones are kept
    only as far as they will be read again.
    """

    def __init__(self, shared: FoldBooster, task: Task, pool: ThreadPool) -> None:
        self.shared, self.task, self.pool = shared, task, pool
        self.columns, n_rows = listed(shared.data.columns), len(shared.data.target)
        self.rows: np.ndarray | None = None  # those that it trains on, unless all
        self.labels, self.binned = replace(shared.data, columns=[]), shared.binned
        if task.fold is not None:
            times = task.fold.times_in_training(n_rows)
            rows = np.flatnonzero(times)
            if len(rows) < n_rows:
                self.labels, self.binned = shared.data.labels(rows), shared.binned.of_rows(rows)
                self.rows = rows
            if times.max() > 1:
                weight = product(self.labels.sample_weight, times[rows] * 1.0)
                self.labels = replace(self.labels, sample_weight=weight)
        self.n_rows = len(self.labels.target)
        self.stored = is_stored(self.n_rows * len(self.columns))
        self.features, self.derived = shared.own, list[Column]()
        self.samples: dict[int, np.ndarray] = {}  # of derived columns, for the additive rounds
        self.level_values: dict[int, np.ndarray] = {}  # to route rows that a round leaves out
        categories = shared.own[shared.schema.n_levels[shared.own] > 0].tolist()
        self.codes = {one: self._codes(one) for one in categories}

    def fit(self, watch: Watch | None) -> FoldFit:
        shared, task = self.shared, self.task
        if shared.encoded:
            self._add_levels(self._first_derivatives())
        if task.sums:
            self._add_sums()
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
        features, derivatives = self.features.tolist(), training.gradients.derivatives
        for places in additive_columns(features, self._sample, derivatives, passes):
            if validation:
                validation.record()
            booster = self._booster(training, shape, places)
            trees += booster.run_round(0, validation)
            self.pool.release(booster.core)
        return trees

    def _sample(self, feature: int, step: int) -> np.ndarray:
        """Of every step-th training row, the values as doubles."""
        if feature in self.samples:
            return self.samples[feature]
        rows = slice(None, None, step) if self.rows is None else self.rows[::step]
        return self.columns[feature][rows].astype(float, copy=False)

    def _codes(self, feature: int) -> np.ndarray:
        return np.nan_to_num(self._sample(feature, 1), nan=-1).astype(np.int32)

    def _source(self, feature: int) -> int | np.ndarray:
        if feature < len(self.columns):
            return feature
        column = self.derived[feature - len(self.columns)]
        return column.terms if column.feature == SUM else self.level_values[feature]

    def _scores(self) -> Scores:
        """Rows that lack a class, or have one target, have no best constant. All rows' serves."""
        loss, rows, whole = copy(self.shared.loss), self.labels, self.shared.data
        lacking = np.ptp(rows.target) == 0 or (
            loss.link.log_odds and len(np.unique(rows.target)) < len(np.unique(whole.target))
        )
        start = loss.start(whole.target.astype(float), whole.weight) if lacking else None
        return Scores(rows, loss, self.pool, start)

    def _first_derivatives(self) -> np.ndarray:
        scores = self._scores()
        scores.refresh()
        self.pool.release(scores.gradients)
        return scores.gradients.derivatives

    def _prepared(self, features: np.ndarray) -> Prepared:
        """Beside bins, the grower reads only the codes of categories."""
        n_levels = np.append(self.shared.schema.n_levels, np.zeros(len(self.derived), np.int32))
        blank = np.broadcast_to(np.nan, self.n_rows)
        prepared = unsorted([self.codes.get(one, blank) for one in features], n_levels[features])
        prepared.used = np.isin(self.features, features)
        return prepared

    def _booster(self, training: Scores, shape: Shape, places: list[int] | None = None) -> Booster:
        """One that splits on those `places` among the features, or on all."""
        directions = self.shared.directions
        if directions is not None:
            directions = np.append(directions, np.zeros(len(self.derived), np.int8))[self.features]
        features = self.features if places is None else self.features[places]
        sources, prepared, seed = None, self._prepared(features), self.task.seed
        if shape.subsample < 1:
            sources = Sources(self.columns, self.rows, list(map(self._source, features.tolist())))
        bins = (self.binned if places is None else self.binned.of_features(places)).laid_out()
        return Booster(prepared, bins, training, shape, directions, seed, self.pool, sources)

    def _add(self, batches: Iterable[list[tuple[Column, np.ndarray]]]) -> None:
        """Bin derived columns, which come a few at a time with their training values."""
        parts = []
        for batch in batches:
            for column, values in batch:
                feature = len(self.columns) + len(self.derived)
                self.derived, self.features = (
                    [*self.derived, column],
                    np.append(self.features, feature),
                )
                if self.task.additive:
                    self.samples[feature] = values[:: sample_step(self.n_rows)].copy()
                if self.task.shape.subsample < 1 and column.feature != SUM:
                    self.level_values[feature] = filed(values) if self.stored else values
            prepared = unsorted([values for _, values in batch], np.zeros(len(batch), np.int32))
            parts.append(bin_columns(prepared, self.shared.max_bins, pool=self.pool))
            del batch, values, prepared
        if parts:
            self.binned = self.binned.beside(*parts)

    def _add_levels(self, derivatives: np.ndarray) -> None:
        n_levels, seed = self.shared.schema.n_levels, self.task.seed
        self._add(
            level_columns(one, self._codes(one), n_levels[one], derivatives, spawn_seed(seed, one))
            for one in self.shared.encoded
        )

    def _ranked(self, features: list[int]) -> list[int]:
        """By their gains in a few quick rounds."""
        shape = self.task.shape._replace(rate=0.5, subsample=1.0, max_features=0.5)
        shape = shape._replace(plan=replace(shape.plan, max_depth=5))
        scores = self._scores()
        booster, rounds = self._booster(scores, shape), max(2, _RANKING_TREES // len(scores.start))
        gains = np.zeros(len(self.columns) + len(self.derived))
        gains[self.features] = summed_gains(run_rounds(booster, None, rounds, None, 0, None)[0])
        self.pool.release(booster.core)
        self.pool.release(scores.gradients)
        return sorted(features, key=lambda feature: -gains[feature])

    def _add_sums(self) -> None:
        shared = self.shared
        free = [
            feature
            for feature in shared.own.tolist()
            if shared.schema.features[feature].kind == "number"
            and (shared.directions is None or not shared.directions[feature])
        ]
        if len(free) < 2:
            return
        ranked = self._ranked(free) if len(free) > 3 else free
        sums = sum_columns(self._sample, ranked, self._first_derivatives()[:, :, 0])
        size = self.pool.threads if self.stored else max(len(sums), 1)
        self._add(self._summed(sums[at : at + size]) for at in range(0, len(sums), size))

    def _summed(self, sums: list[Column]) -> list[tuple[Column, np.ndarray]]:
        """With their training values, from the columns that they read, a block at a time."""
        sources = np.unique(np.concatenate([one.sources for one in sums]))
        derived = Derived.of(sums)  # on those columns alone
        terms = Column(SUM, derived.numbers).terms
        terms[:, 0] = np.searchsorted(sources, terms[:, 0])
        values = np.empty((len(sums), self.n_rows))
        for block in row_blocks(self.n_rows, len(self.columns) + len(sums)):
            rows = block if self.rows is None else self.rows[block]
            columns = [self.columns[one][rows] for one in sources]
            values[:, block] = derived.extend(columns).T[len(sources) :]
        return list(zip(sums, values, strict=True))
