"""The rows that boosting trains on, and those that it is validated on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import LabelledData, TrainingData, labelled_data
from ..messages import message, setting
from ..tree.folds import Fold, shuffle_by_class
from ..tree.weights import counted, resolve_factors, simplify, weigh_classes
from .storing import gathered


def _weighing(weight: np.ndarray | None) -> np.ndarray | None:
    """The rows that have weight, unless all do."""
    rows = None if weight is None else simplify(weight, None, len(weight)).rows
    return None if rows is None else rows.astype(np.intp)


def _weighed(data: TrainingData, factors: Any) -> TrainingData:
    return replace(data, sample_weight=weigh_classes(factors, data.target, data.sample_weight))


def _of_rows(data: TrainingData, rows: np.ndarray) -> TrainingData:
    return replace(replace(data, columns=[]).of_rows(rows), columns=gathered(data.columns, rows))


def divide_rows(
    data: TrainingData, factors: Any, share: float | None, seed: int
) -> tuple[TrainingData, LabelledData | None]:
    """The rows to train on, without those of no weight, and a `share` held out, if given."""
    weighed = _weighed(data, factors)
    rows, held_out = _weighing(weighed.weight), None
    if share is not None:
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
        held_out, rows = _of_rows(weighed, np.sort(rows[held])), np.sort(rows[~held])
    return weighed if rows is None else _of_rows(weighed, rows), held_out


def weighed_folds(
    data: TrainingData, factors: Any, make: Callable[[TrainingData], list[Fold]]
) -> tuple[TrainingData, list[Fold], np.ndarray]:
    """The rows that have weight, the folds that `make` gives among them, and their positions."""
    weighed = _weighed(data, factors)
    if not (folds := make(weighed)):
        raise ValueError("Cross-validation needs at least 2 rows, but there is 1 sample.")
    if (rows := _weighing(weighed.weight)) is None:
        return weighed, folds, np.arange(data.n_rows)

    def among(given: np.ndarray) -> np.ndarray:
        if not len(kept := given[np.isin(given, rows)]):
            raise ValueError("A fold in cv has no row with weight to train on, or to score.")
        return np.searchsorted(rows, kept)

    folds = [
        Fold(among(f.test), None if f.given_train is None else among(f.given_train)) for f in folds
    ]
    return _of_rows(weighed, rows), folds, rows


def read_eval_set(data: TrainingData, given: Any, factors: Any, owner: str) -> LabelledData:
    """The rows of a user's `eval_set` that have weight, with the class `factors` applied."""
    if isinstance(given, list) and len(given) == 1:  # as other boosters take it
        given = given[0]
    if not isinstance(given, tuple | list) or len(given) not in (2, 3, 4):
        raise ValueError("eval_set must be (X, y), with any sample_weight and exposure after them.")
    found = labelled_data(data.schema, *given, classes=data.classes, owner=owner)
    if data.classes is not None:
        unknown = (found.target < 0) & (True if found.weight is None else found.weight > 0)
        if unknown.any():
            row = unknown.argmax()
            raise ValueError(f"Row {row} of eval_set has a class that the training data lack.")
    if factors is not None:
        per_class = resolve_factors(factors, data.target, counted(data.weight))
        weight = weigh_classes(per_class, found.target, found.sample_weight)
        found = replace(found, sample_weight=weight)
    if found.weight is not None and not found.weight.any():
        raise ValueError("Every row of eval_set has zero weight.")
    return found if (rows := _weighing(found.weight)) is None else found.part(rows)
