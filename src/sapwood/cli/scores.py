"""Measures of predictions against the truth."""

import numpy as np

from .._core.scores import class_losses, quantity_losses
from ..data import LabelledData, TrainingData
from ..description import Description
from ..description.prediction import predict_outputs, reduce_outputs
from ..estimators.base import Model, score_outputs
from ..estimators.tree import TreeModel
from ..tree.cross_validation import cross_val_predict
from ..tree.folds import DEFAULT_FOLDS, make_folds

Scores = dict[str, float]


def measure(model: Description, outputs: np.ndarray, rows: LabelledData) -> Scores:
    """The target holds quantities or class codes, with -1 for a class that the model lacks."""
    target, weight = rows.target, rows.weight
    if not model.is_classifier:
        misses = quantity_losses("absolute_error", outputs[:, 0], target)
        return {
            "R²": score_outputs(model, outputs, target, weight),
            "RMSE": float(np.sqrt(np.average(misses**2, weights=weight))),
            "MAE": float(np.average(misses, weights=weight)),
        }
    scores = _mean_scores(_row_scores(model, outputs, target), weight)
    if outputs.shape[1] == 2:
        scores |= _area_under_curve(outputs[:, 1], target, weight)
    return scores


def of_rows(model: Model, rows: LabelledData) -> Scores:
    description = model.description_
    return measure(description, predict_outputs(description, rows.columns, model.n_jobs), rows)


def cross_validated(model: TreeModel, data: TrainingData, ic: str | None) -> Scores | None:
    """None if there are too few rows for folds."""
    if not (folds := make_folds(DEFAULT_FOLDS, 1, data, model.random_state)):
        return None
    rows = data.of_rows(np.concatenate([fold.test for fold in folds]))
    return measure(model.description_, cross_val_predict(model, data, folds, ic), rows)


def measure_in_blocks(model: Model, data: LabelledData) -> Scores:
    """For many classes, whose probabilities for every row would not fit in memory."""
    description = model.description_

    def score(outputs: np.ndarray, rows: slice) -> np.ndarray:
        return _row_scores(description, outputs, data.target[rows])

    return _mean_scores(reduce_outputs(description, data.columns, model.n_jobs, score), data.weight)


def _row_scores(model: Description, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each row, whether it is predicted rightly, and its log loss."""
    log_loss = class_losses("log_loss", outputs, target.astype(np.intp))
    return np.column_stack([model.decide(outputs) == target, log_loss])


def _mean_scores(by_row: np.ndarray, weight: np.ndarray | None) -> Scores:
    accuracy, loss = (float(np.average(one, weights=weight)) for one in by_row.T)
    return {"accuracy": accuracy, "log loss": loss}


def _area_under_curve(
    probability: np.ndarray, target: np.ndarray, weight: np.ndarray | None
) -> Scores:
    """Nothing, unless both classes occur. Ties count as half."""
    ranks = np.unique(probability, return_inverse=True)[1]
    weight = np.ones(len(target)) if weight is None else weight / weight.max()
    low, high = (np.bincount(ranks, weight * (target == code)) for code in (0, 1))
    pairs = low.sum() * high.sum()
    return {"AUC": float((high * (np.cumsum(low) - low / 2)).sum() / pairs)} if pairs else {}


def confusion(model: Description, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rows counted by true class and predicted class. The last row is for unknown classes."""
    count = outputs.shape[1]
    cells = target % (count + 1) * count + model.decide(outputs)
    return np.bincount(cells, minlength=(count + 1) * count).reshape(-1, count)


def figure(value: float) -> str:
    """Four significant digits, and all of those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")


def in_words(scores: Scores) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())
