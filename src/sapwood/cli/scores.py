"""The held-out scores of a model that was just fitted."""

from dataclasses import replace

import numpy as np

from ..data import TrainingData
from ..description.metrics import Comparison, compare, of_size
from ..estimators.sized_tree import SizedTreeModel
from ..estimators.tree import TreeModel
from ..tree.cross_validation import cross_val_predict
from ..tree.folds import DEFAULT_FOLDS, make_folds
from ..tree.weights import weigh_classes


def cross_validated(model: TreeModel, data: TrainingData, ic: str | None) -> Comparison | None:
    """None if there are too few rows for folds."""
    if not (folds := make_folds(DEFAULT_FOLDS, 1, data, model.random_state)):
        return None
    rows = data.labels(np.concatenate([fold.test for fold in folds]))
    return compare(model.description_, cross_val_predict(model, data, folds, ic), rows)


def at_chosen_size(model: SizedTreeModel, data: TrainingData) -> Comparison | None:
    """What cross-validation found, with the class weights that it had."""
    results = model.cv_results_
    if np.isnan(results["cv_loss"][0]):
        return None
    if (held_out := model.training_.held_out) is not None:
        description = model.description_
        weight = weigh_classes(description.class_weights, data.target, data.sample_weight)
        rows = replace(data, sample_weight=weight).labels(held_out.rows)
        return compare(description, held_out.outputs, rows)
    chosen = int(np.searchsorted(results["n_leaves"], model.n_leaves_))
    sizing = model.training_.sizing
    assert sizing is not None
    return Comparison(of_size(sizing, chosen), of_size(sizing, 0))
