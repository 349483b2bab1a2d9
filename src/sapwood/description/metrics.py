"""The scores that suit a model's job, for its predictions and for a constant one."""

from typing import NamedTuple

import numpy as np

from .._core.scores import class_losses, quantity_losses
from ..boosting.losses import mean_deviance
from ..data import LabelledData
from ..tree.criteria import CRITERIA, SCORINGS
from .model import FittedModel
from .prediction import predict_outputs, reduce_outputs
from .record import Description
from .training import Sizing

Scores = dict[str, float]
_MANY_CLASSES = 12  # past this, all rows' probabilities are not held at once


class Comparison(NamedTuple):
    """The same scores of a model, and of the constant that it starts from."""

    model: Scores
    constant: Scores


def r_squared(predicted: np.ndarray, target: np.ndarray, weight: np.ndarray | None) -> float:
    unit = np.abs(target - target[0]).max() or 1.0
    missed = np.average(((target - predicted) / unit) ** 2, weights=weight)
    shifted = (target - target[0]) / unit
    spread = np.average((shifted - np.average(shifted, weights=weight)) ** 2, weights=weight)
    return float(1 - missed / spread if spread else missed == 0)


def area_under_curve(
    probability: np.ndarray, target: np.ndarray, weight: np.ndarray | None
) -> Scores:
    """Nothing, unless both classes occur. Ties count as half."""
    ranks = np.unique(probability, return_inverse=True)[1]
    weight = np.ones(len(target)) if weight is None else weight / weight.max()
    low, high = (np.bincount(ranks, weight * (target == code)) for code in (0, 1))
    pairs = low.sum() * high.sum()
    return {"AUC": float((high * (np.cumsum(low) - low / 2)).sum() / pairs)} if pairs else {}


def _of_quantities(model: Description, predicted: np.ndarray, rows: LabelledData) -> Scores:
    target, weight, scores = rows.target, rows.weight, {}
    if model.power is not None and (target > 0 if model.power == 2 else target >= 0).all():
        scores["deviance"] = mean_deviance(target, predicted, weight, model.power)
    if model.quantile is not None:
        above = target - predicted
        pinball = np.maximum(model.quantile * above, (model.quantile - 1) * above)
        scores["pinball loss"] = float(np.average(pinball, weights=weight))
    if rows.exposure is not None:  # the errors of single rows' rates say little
        if actual := np.average(target, weights=weight):
            scores["predicted / actual"] = float(np.average(predicted, weights=weight) / actual)
        return scores
    misses = quantity_losses("absolute_error", predicted, target)
    return scores | {
        "R²": r_squared(predicted, target, weight),
        "RMSE": float(np.sqrt(np.average(misses**2, weights=weight))),
        "MAE": float(np.average(misses, weights=weight)),
    }


def _class_losses(model: Description, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    codes, names = (
        target.astype(np.intp),
        ["error", "log_loss"] + ["cost"] * (model.costs is not None),
    )
    return np.column_stack([class_losses(name, outputs, codes, model.costs) for name in names])


def _of_classes(by_row: np.ndarray, weight: np.ndarray | None) -> Scores:
    error, log_loss, *cost = (float(np.average(one, weights=weight)) for one in by_row.T)
    return dict.fromkeys(["mean cost"] * len(cost), *cost) | {
        "accuracy": 1 - error,
        "log loss": log_loss,
    }


def _of_constant(model: Description, rows: LabelledData) -> Scores:
    if not model.is_classifier:
        return _of_quantities(model, np.repeat(model.constant, len(rows.target)), rows)
    codes, places = np.unique(rows.target, return_inverse=True)
    weight = np.bincount(places, rows.weight).astype(float)
    by_class = [_class_losses(model, model.constant[None], code) for code in codes[:, None]]
    return _of_classes(np.vstack(by_class), weight) | {"AUC": 0.5}


def _beside_constant(model: Description, scores: Scores, rows: LabelledData) -> Comparison:
    constant = _of_constant(model, rows)
    return Comparison(scores, {name: constant[name] for name in scores})


def compare(model: Description, outputs: np.ndarray, rows: LabelledData) -> Comparison:
    """For rows whose `outputs` are known. A class that the model lacks has the code -1."""
    if not model.is_classifier:
        return _beside_constant(model, _of_quantities(model, outputs[:, 0], rows), rows)
    scores = _of_classes(_class_losses(model, outputs, rows.target), rows.weight)
    if outputs.shape[1] == 2:
        scores |= area_under_curve(outputs[:, 1], rows.target, rows.weight)
    return _beside_constant(model, scores, rows)


def evaluate(
    model: Description, rows: LabelledData, n_jobs: int | None
) -> tuple[Comparison, np.ndarray | None]:
    """Predict the rows and score them. Gives their outputs too, unless the classes are many."""
    if model.n_outputs <= _MANY_CLASSES:
        outputs = predict_outputs(model, rows.columns, n_jobs)
        return compare(model, outputs, rows), outputs

    def score(outputs: np.ndarray, part: slice) -> np.ndarray:
        return _class_losses(model, outputs, rows.target[part])

    scores = _of_classes(reduce_outputs(model, rows.columns, n_jobs, score), rows.weight)
    return _beside_constant(model, scores, rows), None


def confusion(model: Description, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rows counted by true class and predicted class. The last row is for unknown classes."""
    count = outputs.shape[1]
    cells = target % (count + 1) * count + model.decide(outputs)
    return np.bincount(cells, minlength=(count + 1) * count).reshape(-1, count)


def kept_scores(model: FittedModel) -> Comparison | None:
    """An ensemble's, out of bag, out of fold or on its validation rows."""
    scores = model.training_.scores
    return None if scores is None else Comparison(*scores)


def of_size(sizing: Sizing, row: int) -> Scores:
    """What cross-validation found for one row of its results. Row 0 is a constant's."""
    results, scoring = sizing.cv_results, sizing.scoring
    assert results is not None
    loss = float(results["cv_loss"][row])
    if scoring == "poisson":
        return {"deviance": 2 * loss}
    if scoring == CRITERIA[sizing.grown.criterion].scoring == "squared_error":
        variance = results["train_risk"][0]
        return {"R²": 1 - loss / variance if variance else 1.0, "RMSE": loss**0.5}
    scores = {"accuracy": 1 - results["cv_error"][row]} if "cv_error" in results else {}
    own = {} if scoring == "error" else {SCORINGS[scoring].label: loss}
    return {"mean cost": loss} | scores if scoring == "cost" else scores | own


def figure(value: float) -> str:
    """Four significant digits, and all of those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")


def in_words(scores: Scores) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())
