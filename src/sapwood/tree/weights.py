"""Row and class weights, in the form that the grower is fastest and safest with."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..data import TrainingData
from ..messages import message


class Weighting(NamedTuple):
    rows: np.ndarray | None  # those that count, if not all
    weight: np.ndarray | None  # per row of the table; None if the rows that count weigh the same
    scale: float  # the user's weight is this times ours
    total: float  # of ours
    integer: bool  # ours are whole numbers, with a total that fits 30 bits
    by_class: bool = False  # the rows of a class all weigh the same


def simplify(weight: np.ndarray | None, rows: np.ndarray | None, n_rows: int) -> Weighting:
    """Drop rows of no weight, and take out a common factor."""
    count = n_rows if rows is None else len(rows)
    if weight is None:
        return Weighting(rows, None, 1.0, count, True)
    used = weight if rows is None else weight.take(rows)
    highest = float(used.max())
    if not highest:
        raise ValueError("Every row that a tree was to be grown on has zero weight.")
    least = highest * 1e-150  # below this, products of weights would underflow
    if (lowest := used.min()) <= least:
        counted = np.flatnonzero(used > least)
        return simplify(
            weight, counted.astype(np.uint32) if rows is None else rows[counted], n_rows
        )
    if lowest == highest:
        return Weighting(rows, None, highest, count, True)
    if highest < 2**30 and (total := float(used.sum())) < 2**30 and (used == np.rint(used)).all():
        return Weighting(rows, weight, 1.0, total, True)
    scale = 2.0 ** (math.frexp(highest)[1] - 1)
    return Weighting(rows, weight / scale, scale, float((used / scale).sum()), False)


def product(one: np.ndarray | None, other: np.ndarray | None) -> np.ndarray | None:
    """Of two weights for each row, where None stands for all 1."""
    return other if one is None else one if other is None else one * other


def class_factors(class_weight: Any, classes: np.ndarray | None) -> np.ndarray | str | None:
    """Check `class_weight`, and turn a mapping into a weight for each class."""
    if class_weight is None or classes is None:
        return None
    if not isinstance(class_weight, Mapping):
        return checks.one_of("class_weight", class_weight, ("balanced", "balanced_subsample"))
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        text = "{class_weight} names {!r}, which is not a class of the target."
        raise ValueError(message(text, unknown[0]))
    weights = (class_weight.get(label, 1.0) for label in labels)
    return np.array([checks.number("class_weight", w, 0, math.inf, "[)") for w in weights])


def counted(weight: np.ndarray | None) -> np.ndarray | None:
    """Balancing counts rows whatever their weight, as scikit-learn does, unless they have none."""
    return None if weight is None else weight > 0


def resolve_factors(
    factors: np.ndarray | str,
    target: np.ndarray,
    counts: np.ndarray | None,
    rows: np.ndarray | None = None,
) -> np.ndarray:
    """Each class's weight. Balancing counts only `rows`, each as often as `counts` says."""
    if not isinstance(factors, str):
        return factors
    n_classes = target.max() + 1
    if rows is not None:
        target, counts = target.take(rows), None if counts is None else counts.take(rows)
    totals = np.bincount(target, counts, n_classes)
    mean = totals.sum() / max(np.count_nonzero(totals), 1)
    return np.divide(mean, totals, out=np.ones(len(totals)), where=totals > 0)


def fitted_factors(class_weight: Any, data: TrainingData) -> np.ndarray | None:
    """A classifier's `class_weight_`: what each class's rows were weighted by."""
    factors = class_factors(class_weight, data.classes)
    if factors is None or data.classes is None:
        return None
    found = resolve_factors(factors, data.target, counted(data.weight))
    return np.pad(found, (0, len(data.classes) - len(found)), constant_values=1.0)


def weigh_classes(
    factors: np.ndarray | str | None,
    target: np.ndarray,
    weight: np.ndarray | None,
    rows: np.ndarray | None = None,
) -> np.ndarray | None:
    """Each row's weight times its class's."""
    if factors is None:
        return weight
    return product(resolve_factors(factors, target, counted(weight), rows).take(target), weight)
