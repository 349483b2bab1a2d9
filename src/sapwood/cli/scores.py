"""Measures of predictions against the truth."""

import numpy as np

from .._core import node_arrays
from ..data import LabelledData
from ..estimators.base import Model, score_outputs

Scores = dict[str, float]

_LEAST_PROBABILITY = 1e-15


def measure(
    outputs: np.ndarray, target: np.ndarray, weight: np.ndarray | None, classify: bool
) -> Scores:
    """`target` holds quantities or class codes, with -1 for a class that the model lacks."""
    if not classify:
        misses = np.abs(target - outputs[:, 0])
        return {
            "R²": score_outputs(outputs, target, weight, classify),
            "RMSE": float(np.sqrt(np.average(misses**2, weights=weight))),
            "MAE": float(np.average(misses, weights=weight)),
        }
    scores = _mean_marks(_marks(outputs, target), weight)
    if outputs.shape[1] == 2:
        scores |= _area_under_curve(outputs[:, 1], target, weight)
    return scores


def measure_in_blocks(model: Model, data: LabelledData) -> Scores:
    """For many classes, whose probabilities for every row would not fit in memory."""
    marks = model._reduce_outputs(data.columns, lambda out, rows: _marks(out, data.target[rows]))
    return _mean_marks(marks, data.weight)


def _marks(outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each row, whether it is predicted rightly, and its log loss."""
    right = np.where(target >= 0, outputs[np.arange(len(target)), target.astype(np.intp)], 0)
    surprise = np.abs(np.log(np.maximum(right, _LEAST_PROBABILITY)))
    return np.column_stack([node_arrays.majorities(outputs) == target, surprise])


def _mean_marks(marks: np.ndarray, weight: np.ndarray | None) -> Scores:
    accuracy, loss = (float(np.average(one, weights=weight)) for one in marks.T)
    return {"accuracy": accuracy, "log loss": loss}


def _area_under_curve(chance: np.ndarray, target: np.ndarray, weight: np.ndarray | None) -> Scores:
    """Nothing, unless both classes occur. Ties count as half."""
    ranks = np.unique(chance, return_inverse=True)[1]
    weight = np.ones(len(target)) if weight is None else weight / weight.max()
    low, high = (np.bincount(ranks, weight * (target == code)) for code in (0, 1))
    pairs = low.sum() * high.sum()
    return {"AUC": float((high * (np.cumsum(low) - low / 2)).sum() / pairs)} if pairs else {}


def confusion(outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rows counted by true class and predicted class. The last row is for unknown classes."""
    count = outputs.shape[1]
    cells = target % (count + 1) * count + node_arrays.majorities(outputs)
    return np.bincount(cells, minlength=(count + 1) * count).reshape(-1, count)


def figure(value: float) -> str:
    """Four significant digits, and all of those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")


def in_words(scores: Scores) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())
