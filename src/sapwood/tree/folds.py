"""Which rows each fold of a cross-validation trains on, and which it holds out."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .. import checks
from ..data import TrainingData
from ..messages import message, parameter, setting

DEFAULT_FOLDS = 10


@dataclass
class Fold:
    test: np.ndarray
    given_train: np.ndarray | None = None  # None: all the other rows

    def times_in_training(self, n_rows: int) -> np.ndarray:
        if self.given_train is not None:
            return np.bincount(self.given_train, minlength=n_rows)
        counts = np.ones(n_rows, bool)
        counts.put(self.test, False)
        return counts


def shuffle_by_class(
    rows: np.ndarray, classes: np.ndarray | None, rng: "np.random.Generator"
) -> np.ndarray:
    """`rows` shuffled and then sorted by class, so that every k-th is a stratified sample."""
    rows = rng.permutation(rows)
    if classes is not None:
        rows = rows[np.argsort(classes[rows].astype(np.uint16), kind="stable")]
    return rows


def _assign_groups(
    data: TrainingData, rows: np.ndarray, count: int, rng: "np.random.Generator"
) -> np.ndarray:
    """Each row's fold. Groups go out by main class and falling size, back and forth."""
    assert data.groups is not None
    _, groups, sizes = np.unique(data.groups[rows], return_inverse=True, return_counts=True)
    main = np.zeros(len(sizes), int)
    if data.classes is not None:
        cells, counts = np.unique(
            groups * len(data.classes) + data.target[rows], return_counts=True
        )
        cells = cells[np.argsort(counts, kind="stable")]
        main[cells // len(data.classes)] = cells % len(data.classes)
    order = np.lexsort((rng.permutation(len(sizes)), -sizes, main))
    turn = np.arange(len(sizes)) % (2 * count)
    folds = np.empty(len(sizes), int)
    folds[order] = np.minimum(turn, 2 * count - 1 - turn)
    return folds[groups]


def _weighing(data: TrainingData) -> np.ndarray:
    return np.arange(data.n_rows) if data.weight is None else np.flatnonzero(data.weight)


def _folds_in_time(data: TrainingData, times: np.ndarray, count: int) -> list[Fold]:
    """The later half of the rows in `count` periods, each trained on all rows before it.

    Rows of one time stay together, so there may be fewer periods.
    """
    rows = _weighing(data)
    rows = rows[np.argsort(times[rows], kind="stable")].astype(np.uint32)
    ordered = times[rows]
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if not len(changes):
        raise ValueError(message("{time} has one value, so no row is later than another."))
    wanted = len(rows) * (1 + np.arange(count) / count) / 2
    starts = np.unique([changes[np.abs(changes - one).argmin()] for one in wanted])
    periods = pairwise([*starts.tolist(), len(rows)])
    return [Fold(np.sort(rows[start:stop]), np.sort(rows[:start])) for start, stop in periods]


def _random_folds(
    data: TrainingData, count: int, repeats: int, seed: int, default: int
) -> list[Fold]:
    rows = _weighing(data)
    units = len(rows) if data.groups is None else len(np.unique(data.groups[rows]))
    noun = "rows" if data.groups is None else "groups"
    if units < 2 and data.groups is not None:
        raise ValueError("Cross-validation needs at least 2 groups, but there is only 1.")
    if units < count != default:
        text = "{} asks for more folds than the {} {}. Lower {cv}."
        raise ValueError(message(text, setting("cv", count), units, noun))
    count, rng, folds = min(count, units), np.random.default_rng(seed), []
    for _ in range(repeats if count > 1 else 0):
        if data.groups is None:
            shuffled = shuffle_by_class(rows, None if data.classes is None else data.target, rng)
            tests = [np.sort(shuffled[fold::count]) for fold in range(count)]
        else:
            fold_of = _assign_groups(data, rows, count, rng)
            tests = [rows[fold_of == fold] for fold in range(count)]
        folds += [Fold(test.astype(np.uint32)) for test in tests]
    return folds


def _indices(given: Any, n_rows: int, kept: np.ndarray | None) -> np.ndarray:
    """Positions in the training data, of row numbers that count the left-out rows too."""
    rows = np.asarray(given)
    if rows.dtype == bool and rows.ndim == 1:
        rows = np.flatnonzero(rows)
    if kept is not None and rows.dtype.kind in "iu":
        rows = np.searchsorted(kept, rows[np.isin(rows, kept)])
    if not (rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu"):
        raise ValueError("Each fold in cv must be two arrays of row numbers, neither empty.")
    if rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(f"A fold in cv names a row outside 0 to {n_rows - 1}.")
    return rows.astype(np.uint32)


def make_folds(
    cv: Any, n_repeats: Any, data: TrainingData, random_state: Any, default: int = DEFAULT_FOLDS
) -> list[Fold]:
    """The folds of all repeats. The `default` number shrinks to the rows; one row has no fold."""
    repeats = checks.integer("n_repeats", n_repeats, 1)
    if data.times is not None:
        clashes = {
            "groups": data.groups is not None,
            "n_repeats": repeats > 1,
            "cv": not checks.is_integer(cv),
        }
        if other := next((name for name in clashes if clashes[name]), None):
            text = "{time} decides which rows each fold holds, and so would this {}. Omit one."
            raise ValueError(message(text, parameter(other)))
        return _folds_in_time(data, data.times, checks.integer("cv", cv, 2))
    if checks.is_integer(cv):
        count = checks.integer("cv", cv, 2)
        return _random_folds(data, count, repeats, checks.seed(random_state), default)
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise checks.refuse("cv", cv, "a number of folds, a splitter, or (train, test) pairs")
    if repeats > 1:
        raise ValueError("n_repeats needs cv to be a number of folds; or use a repeated splitter.")
    n, kept = data.n_rows, data.kept_rows
    if hasattr(cv, "split"):
        cv, kept = cv.split(np.empty((n, 1)), data.target, data.groups), None
    pairs = list(cv)
    if not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in pairs):
        raise ValueError(
            "Each fold in cv must be a (train, test) pair. For fold labels, pass groups."
        )
    folds = [Fold(_indices(test, n, kept), _indices(train, n, kept)) for train, test in pairs]
    if not folds:
        raise ValueError("cv holds no folds. A generator can be used only once; pass a list.")
    return folds
