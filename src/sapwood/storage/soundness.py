"""What a loaded model must satisfy before the core's unchecked loops may see it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.node_arrays import NODE, SURROGATE
from .._core.validate import is_sound
from ..boosting.derived import SUM, Derived
from ..boosting.links import link_for_classes
from ..data.limits import MAX_ROWS
from ..description import Description
from ..forest.bagging import MOST_DRAWS, Bags
from ..forest.quantiles import Members
from ..tree.criteria import CRITERIA
from ..tree.rules import SUBSET, Term
from ..tree.structure import Tree

_CRITERIA = {criterion.core for criterion in CRITERIA.values()}
State = dict[str, Any]  # a model's stored attributes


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


def _has_sound_charges(tree: Tree) -> bool:
    """One for each subset split. Without levels, `is_sound` lets no such split pass."""
    if not len(tree.levels):
        return _is_array(tree.charges, float, 0)
    count = int(np.count_nonzero(tree.nodes["code"] & SUBSET))
    charges = tree.charges
    return _is_array(charges, float, count) and bool(((charges >= 0) & (charges < 1)).all())


def _check_tree(tree: Any, model: Description) -> None:
    by_class = model.is_classifier and model.aggregation != "sum"
    leaves, n_levels = len(tree.leaf_rows), model.schema.n_levels
    if model.derived is not None:
        _require(not len(tree.terms) and not len(tree.surrogates), "tree")
        n_levels = np.append(n_levels, np.zeros_like(model.derived.features))
    _require(
        isinstance(tree, Tree)
        and tree.criterion in _CRITERIA
        and tree.is_regression != by_class
        and type(tree.n_features) is int
        and tree.n_features == len(n_levels)
        and _is_array(tree.nodes, NODE, 2 * leaves - 1)
        and _is_array(tree.leaf_rows, np.int32, leaves)
        and _is_array(tree.leaf_weights, float, leaves)
        and _is_array(tree.leaf_values, float, leaves, model.n_outputs if by_class else 1)
        and _is_array(tree.leaf_variances, float, 0 if by_class else leaves)
        and _is_array(tree.levels, np.int32)
        and _is_array(tree.terms, float)
        and _is_array(tree.surrogates, SURROGATE)
        and _is_array(tree.surrogate_start, np.int32, 2 * leaves * bool(len(tree.surrogate_start)))
        and _has_sound_charges(tree)
        and _is_array(tree.node_values, float, stored := len(tree.node_values))
        and _is_array(tree.node_impurities, float, stored)
        and stored in (0, 0 if by_class else len(tree.nodes))
        and tree.leaf_rows.min() > 0
        and is_sound(tree, n_levels),
        "tree",
    )


def _check_derived(derived: Any, n_levels: np.ndarray) -> None:
    what = "list of derived columns"
    _require(
        isinstance(derived, Derived)
        and _is_array(derived.features, np.int32)
        and _is_array(derived.starts, np.int64, len(derived.features) + 1)
        and _is_array(derived.numbers, float, derived.starts[-1])
        and derived.starts[0] == 0
        and (derived.starts[1:] > derived.starts[:-1]).all()
        and np.isfinite(derived.numbers).all(),
        what,
    )
    numeric = np.flatnonzero(n_levels == 0)
    for feature, numbers in map(derived.column, range(len(derived.features))):
        if feature == SUM:
            _require(np.isin(numbers.reshape(-1, len(Term._fields))[:, 0], numeric).all(), what)
        else:
            _require(feature >= 0 and len(numbers) - 1 == n_levels[feature] > 0, what)


def _check_bags(state: State, model: Description) -> None:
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
    if model.is_classifier:
        return
    members, total = state["_members"], sum(int(tree.leaf_rows.sum()) for tree in model.trees)
    _require(
        isinstance(members, Members)
        and _is_array(members.rows, np.uint32, total)
        and _is_array(members.draws, np.uint8, total)
        and _is_array(members.targets, float, bags.n_rows)
        and _is_array(members.weights, float, bags.n_rows * bool(len(members.weights)))
        and members.rows.max() < bags.n_rows,
        "record of the leaves' rows",
    )


def _check_class_weights(state: State, model: Description) -> None:
    if (weights := state.get("class_weight_")) is not None:
        _require(
            model.is_classifier and _is_array(weights, float, model.n_outputs),
            "list of class weights",
        )


def _check_rounds(state: State, model: Description) -> None:
    n_scores, link = model.n_outputs if model.n_outputs > 2 else 1, model.link
    _require(
        _is_array(model.baseline, float, n_scores)
        and _is_array(state["train_score_"], float)
        and len(model.trees) % (n_scores * len(state["train_score_"])) == 0
        and (
            link is link_for_classes(model.n_outputs) if model.is_classifier else not link.log_odds
        )
        and _is_array(state["validation_score_"], float),
        "record of the rounds",
    )


def _check_search(state: State, model: Description) -> None:
    outputs = state["oof_prediction_"]
    shape = (len(outputs), model.n_outputs) if model.is_classifier else (len(outputs),)
    _require(
        _is_array(outputs, float, *shape) and len(outputs) and type(state["best_params_"]) is dict,
        "record of the search",
    )


def _check_distinct(state: State, model: Description) -> None:
    _require(_is_array(state["_distinct"], np.int32, len(model.schema.features)), "count of values")


def _check_complete(state: State, model: Description) -> None:
    if model.complete is not None:
        _require(_is_array(model.complete, bool, len(model.schema.features)), "record of the gaps")


def _check_scores(state: State, model: Description) -> None:
    if (scores := state.get("_scores")) is not None:
        own, constant = scores
        _require(
            own.keys() == constant.keys()
            and all(type(name) is str for name in own)
            and all(type(value) is float for value in (*own.values(), *constant.values())),
            "record of the scores",
        )


def _check_directions(state: State, model: Description) -> None:
    if (directions := model.directions) is not None:
        _require(
            _is_array(directions, np.int8, len(model.schema.features))
            and not directions[model.schema.n_levels > 0].any()
            and model.n_outputs <= 2,
            "list of constraints",
        )


def _check_costs(state: State, model: Description) -> None:
    if (costs := state.get("costs_")) is not None:
        _require(
            model.is_classifier
            and _is_array(costs, float, model.n_outputs, model.n_outputs)
            and ((costs >= 0) & (costs < np.inf)).all(),
            "matrix of costs",
        )


def _check_grown(state: State, model: Description) -> None:
    if "_grown" in state or "cv_results_" in state:
        _check_tree(state["_grown"], model)


def _check_sizes(state: State, model: Description) -> None:
    results = state["cv_results_"]
    sizes = (len(results["cv_loss" if model.is_ensemble else "n_leaves"]),)
    _require(all(np.shape(column) == sizes for column in results.values()), "table of sizes")


# Each runs for the estimators that store the attribute, whether or not the file has it.
_CHECKS: dict[str, Callable[[State, Description], None]] = {
    "class_weight_": _check_class_weights,
    "baseline_": _check_rounds,
    "best_params_": _check_search,
    "_distinct": _check_distinct,
    "_complete": _check_complete,
    "_scores": _check_scores,
    "_bags": _check_bags,
    "monotonic_cst_": _check_directions,
    "costs_": _check_costs,
    "_grown": _check_grown,
    "cv_results_": _check_sizes,
}


def check_model(model: Description, state: State, stored: Sequence[str]) -> None:
    """`stored` names the attributes that its estimator keeps in a file."""
    _require(model.trees and (model.is_ensemble or len(model.trees) == 1), "list of trees")
    if model.derived is not None:
        _check_derived(model.derived, model.schema.n_levels)
    for tree in model.trees:
        _check_tree(tree, model)
    for name, check in _CHECKS.items():
        if name in stored:
            check(state, model)
