"""The held-out scores of a model that was just fitted, and scores as text."""

from dataclasses import replace

import numpy as np

from ..data import TrainingData
from ..description.metrics import Comparison, Scores, compare
from ..estimators.base import Model
from ..estimators.forest import Forest
from ..estimators.sized_tree import SizedTreeModel
from ..estimators.tree import TreeModel
from ..tree.criteria import CRITERIA, SCORINGS
from ..tree.cross_validation import cross_val_predict
from ..tree.folds import DEFAULT_FOLDS, make_folds
from ..tree.weights import weigh_classes


def cross_validated(model: TreeModel, data: TrainingData, ic: str | None) -> Comparison | None:
    """None if there are too few rows for folds."""
    if not (folds := make_folds(DEFAULT_FOLDS, 1, data, model.random_state)):
        return None
    rows = data.labels(np.concatenate([fold.test for fold in folds]))
    return compare(model.description_, cross_val_predict(model, data, folds, ic), rows)


def out_of_fold(model: Model, data: TrainingData) -> Comparison:
    """Of the outputs that cross-validation kept, with the class weights that it had."""
    description, held_out = model.description_, model.training_.held_out
    assert held_out is not None
    weight = weigh_classes(description.class_weights, data.target, data.sample_weight)
    rows = replace(data, sample_weight=weight).labels(held_out.rows)
    return compare(description, held_out.outputs, rows)


def at_chosen_size(model: SizedTreeModel, data: TrainingData) -> Comparison | None:
    """What cross-validation found, with the class weights that it had."""
    results = model.cv_results_
    if np.isnan(results["cv_loss"][0]):
        return None
    if model.training_.held_out is not None:
        return out_of_fold(model, data)
    chosen = int(np.searchsorted(results["n_leaves"], model.n_leaves_))
    return Comparison(_of_size(model, chosen), _of_size(model, 0))


def _of_size(model: SizedTreeModel, row: int) -> Scores:
    results, sizing = model.cv_results_, model.training_.sizing
    assert sizing is not None
    loss, scoring = float(results["cv_loss"][row]), sizing.scoring
    if scoring == "poisson":
        return {"deviance": 2 * loss}
    if scoring == CRITERIA[model.criterion].scoring == "squared_error":  # the risk is a variance
        variance = results["train_risk"][0]
        return {"R²": 1 - loss / variance if variance else 1.0, "RMSE": loss**0.5}
    scores = {"accuracy": 1 - results["cv_error"][row]} if "cv_error" in results else {}
    own = {} if scoring == "error" else {SCORINGS[scoring].label: loss}
    return {"mean cost": loss} | scores if scoring == "cost" else scores | own


def out_of_bag(model: Forest, data: TrainingData) -> Comparison | None:
    if not model.oob_score or np.isnan(model.oob_score_):
        return None
    classifies = model.description_.is_classifier
    outputs = model.oob_decision_function_ if classifies else model.oob_prediction_[:, None]
    known = np.flatnonzero(~np.isnan(outputs[:, 0]))
    return compare(model.description_, outputs[known], data.labels(known))


def figure(value: float) -> str:
    """Four significant digits, and all of those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")


def in_words(scores: Scores) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())
