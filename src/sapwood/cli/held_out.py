"""Scores on rows that a model did not learn from, where its fit does not keep them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..data import Table
from ..estimators.boosting import Boosting
from ..estimators.tree import TreeModel
from ..tree.folds import DEFAULT_FOLDS, make_folds
from .scores import Scores, measure


def refitted(
    model: TreeModel, resize: Callable[[Any], Any], table: Table, target: str, weights: str | None
) -> Scores | None:
    """Cross-validate a tree. A fold's rows get no weight, so all fits share the types and sort."""
    data = model._read(table, target, weights)
    folds = make_folds(DEFAULT_FOLDS, 1, data, model.random_state)
    if not folds:
        return None
    if weights is not None:
        table = table.without(table.position(weights, "--weights"))
    places = np.arange(data.n_rows) if data.kept_rows is None else data.kept_rows
    outputs = []
    for fold in folds:
        weight = np.zeros(len(table))
        weight[places] = 1 if data.weight is None else data.weight
        weight[places.take(fold.test)] = 0
        tree = resize(model.__sklearn_clone__().fit(table, target, weight))
        outputs.append(tree._outputs(data.of_rows(fold.test.astype(np.intp)).columns))
    held = data.of_rows(np.concatenate([fold.test for fold in folds], dtype=np.intp))
    return measure(np.concatenate(outputs), held.target, held.weight, model._classifies)


def validation(model: Boosting, table: Table, target: str, weights: str | None) -> Scores | None:
    """The scores on the rows that early stopping watched."""
    if model.n_iter_no_change is None or model.random_state is None:
        return None
    data = model._read(table, target, weights)
    held = model._divide_rows(data, None, checks.seed(model.random_state))[1]
    assert held is not None
    return measure(model._outputs(held.columns), held.target, held.weight, model._classifies)
