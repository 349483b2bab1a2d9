"""What a loaded model must satisfy before the core's unchecked loops may see it."""

from typing import Any

import numpy as np

from .._core.node_arrays import NODE, SURROGATE
from .._core.validate import is_sound
from ..data.limits import MAX_ROWS
from ..estimators.base import Model
from ..estimators.boosting import Boosting
from ..estimators.forest import Forest
from ..estimators.sized_tree import SizedTreeModel
from ..forest.bagging import MOST_DRAWS, Bags
from ..forest.quantiles import Members
from ..tree.structure import SUBSET, Tree


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} is damaged")


def _is_array(value: Any, dtype: Any, *shape: int) -> bool:
    """Of that type and shape; with no shape, a vector of any length."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and (value.shape == shape if shape else value.ndim == 1)
    )


def _check_tree(tree: Any, model: Model) -> None:
    by_class = model._classifies and not isinstance(model, Boosting)
    criteria = ("gini", "entropy", "misclassification") if by_class else ("squared_error",)
    leaves = len(tree.leaf_rows)
    _require(
        isinstance(tree, Tree)
        and tree.criterion in criteria
        and type(tree.n_features) is int
        and tree.n_features == model.n_features_in_
        and _is_array(tree.nodes, NODE, 2 * leaves - 1)
        and _is_array(tree.leaf_rows, np.int32, leaves)
        and _is_array(tree.leaf_weights, float, leaves)
        and _is_array(tree.leaf_values, float, leaves, len(model.classes_) if by_class else 1)
        and _is_array(tree.leaf_variances, float, 0 if by_class else leaves)
        and _is_array(tree.levels, np.int32)
        and _is_array(tree.terms, float)
        and _is_array(tree.surrogates, SURROGATE)
        and _is_array(tree.surrogate_start, np.int32, 2 * leaves * bool(len(tree.surrogate_start)))
        and _is_array(tree.charges, float, int(np.count_nonzero(tree.nodes["code"] & SUBSET)))
        and ((tree.charges >= 0) & (tree.charges < 1)).all()
        and tree.leaf_rows.min() > 0
        and is_sound(tree, model.schema_.n_levels),
        "tree",
    )


def _check_forest(state: dict[str, Any], model: Model) -> None:
    bags = state["_bags"]
    _require(
        isinstance(bags, Bags)
        and all(type(number) is int and number >= 0 for number in bags[:3])
        and _is_array(bags.weightless, np.int64)
        and (np.diff(bags.weightless, prepend=-1, append=bags.n_rows) > 0).all()
        and 1 <= (population := bags.n_rows - len(bags.weightless)) <= MAX_ROWS
        and _is_array(bags.odds, float, population * bool(len(bags.odds)))
        and _is_array(bags.repeats, float, bags.n_rows * bool(len(bags.odds)))
        and _is_array(bags.heavy, np.int64)
        and ((bags.heavy >= 0) & (bags.heavy < len(bags.odds))).all()
        and ((bags.odds >= 0) & (bags.odds <= 1)).all()
        and ((bags.repeats >= 1) & (bags.repeats <= bags.n_rows)).all()
        and bags.size <= (2 * MOST_DRAWS * bags.odds.sum() if len(bags.odds) else population),
        "record of the bags",
    )
    if model._classifies:
        return
    members, total = state["_members"], sum(int(tree.leaf_rows.sum()) for tree in model._trees)
    _require(
        isinstance(members, Members)
        and _is_array(members.rows, np.uint32, total)
        and _is_array(members.draws, np.uint8, total)
        and _is_array(members.targets, float, bags.n_rows)
        and _is_array(members.weights, float, bags.n_rows * bool(len(members.weights)))
        and members.rows.max() < bags.n_rows,
        "record of the leaves' rows",
    )


def check_model(model: Model) -> None:
    state = vars(model)
    _require(isinstance(model._trees, list) and model._trees, "list of trees")
    for tree in model._trees:
        _check_tree(tree, model)
    if state.get("class_weight_") is not None:
        _require(
            _is_array(model.class_weight_, float, len(model.classes_)), "list of class weights"
        )
    if isinstance(model, Boosting):
        classes = len(model.classes_) if model._classifies else 0
        links = ("softmax" if classes > 2 else "logistic",) if classes else ("identity", "log")
        _require(
            _is_array(model.baseline_, float, classes if classes > 2 else 1)
            and len(model._trees) % len(model.baseline_) == 0
            and model.link_ in links
            and _is_array(model.train_score_, float, model.n_estimators_)
            and _is_array(model.validation_score_, float),
            "record of the rounds",
        )
        return
    _require(_is_array(state["_distinct"], np.int32, model.n_features_in_), "count of values")
    if isinstance(model, Forest):
        _check_forest(state, model)
        return
    _require(len(model._trees) == 1, "list of trees")
    if isinstance(model, SizedTreeModel):
        _check_tree(state["_grown"], model)
        sizes = (len(model.cv_results_["n_leaves"]),)
        _require(all(a.shape == sizes for a in model.cv_results_.values()), "table of sizes")
