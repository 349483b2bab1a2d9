"""The parameters of growth, and what they come to for one table."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from .. import checks
from .criteria import CRITERIA, NEWTON, Criterion, criterion_named

INFORMATION_CRITERIA = ("aic", "bic", "mdl")
_UNLIMITED = 2**40
_AUTO_LEVEL_PENALTY = 2.0  # see cython_core/splitters/level_penalty.pxd


@dataclass(kw_only=True, eq=False, repr=False)
class ShapeParameters:
    """What every model's trees take. docs/parameters.md describes each parameter."""

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    max_features: int | float | str | None = None
    monotonic_cst: Any = None
    categorical_features: Any = "auto"
    level_penalty: float | str = "auto"
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class GrowthParameters(ShapeParameters):
    """What single trees and forests take."""

    criterion: str = "squared_error"
    splitter: str = "best"
    missing: str = "separate"
    max_surrogates: int = 5
    stop: str | None = None
    ccp_alpha: float = 0.0
    ccp_risk: str = "impurity"
    sized_by_cost: ClassVar[bool] = False  # whether `costs` steer growth and pruning too


@dataclass(kw_only=True, eq=False, repr=False)
class ClassParameters(GrowthParameters):
    """What classification trees and forests take."""

    criterion: str = "gini"
    class_weight: Any = None
    costs: Any = None


@dataclass(frozen=True)
class Plan:
    """Checked parameters."""

    max_depth: int
    min_samples_split: int | float  # a float is a share of the rows
    min_samples_leaf: int | float
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    max_leaf_nodes: int  # 0: no limit
    max_features: int
    level_penalty: float
    criterion: Criterion = NEWTON
    oblique: bool = False
    missing: str = "separate"
    max_surrogates: int = 0
    stop: str | None = None
    ccp_alpha: float = 0.0
    ccp_risk: str = "impurity"
    shuffle: bool = False  # ties between features go by the seed
    level_smoothing: float = 0.0  # see Settings in cython_core/grower/state.pxd


def count_features(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        rule = checks.one_of("max_features", value, ("sqrt", "log2"))
        return max(1, int(getattr(math, rule)(n_features)))
    if checks.is_integer(value):
        return min(checks.integer("max_features", value, 1), n_features)
    return max(1, int(checks.number("max_features", value, 0, 1, "(]") * n_features + 1e-9))


def _level_penalty(value: Any) -> float:
    if not isinstance(value, str):
        return checks.number("level_penalty", value, 0, math.inf, "[)")
    if value != "auto":
        raise checks.refuse("level_penalty", value, "'auto' or a number from 0 up")
    return _AUTO_LEVEL_PENALTY


def shape_plan(given: ShapeParameters, n_features: int, **rest: Any) -> Plan:
    depth, leaves = given.max_depth, given.max_leaf_nodes
    return Plan(
        max_depth=_UNLIMITED if depth is None else checks.integer("max_depth", depth, 1),
        min_samples_split=checks.count_or_share("min_samples_split", given.min_samples_split, 2),
        min_samples_leaf=checks.count_or_share("min_samples_leaf", given.min_samples_leaf, 1),
        min_weight_fraction_leaf=checks.number(
            "min_weight_fraction_leaf", given.min_weight_fraction_leaf, 0, 0.5
        ),
        min_impurity_decrease=checks.number(
            "min_impurity_decrease", given.min_impurity_decrease, 0
        ),
        max_leaf_nodes=0 if leaves is None else checks.integer("max_leaf_nodes", leaves, 2),
        max_features=count_features(given.max_features, n_features),
        level_penalty=_level_penalty(given.level_penalty),
        **rest,
    )


def pruning_risk(given: GrowthParameters) -> str:
    """`ccp_risk`, as "impurity" or "error"."""
    risk = checks.one_of("ccp_risk", given.ccp_risk, ("auto", "impurity", "error"))
    by_cost = given.sized_by_cost and getattr(given, "costs", None) is not None
    return risk if risk != "auto" else "error" if by_cost else "impurity"


def growth_plan(given: GrowthParameters, n_features: int) -> Plan:
    classify = isinstance(given, ClassParameters)
    criterion = criterion_named(given.criterion, "classification" if classify else "regression")
    stop = checks.one_of("stop", given.stop, (None, *INFORMATION_CRITERIA))
    # Forward search makes the split that lowers its criterion most, which is the likelihood's.
    return shape_plan(
        given,
        n_features,
        criterion=CRITERIA["entropy"] if classify and stop else criterion,
        oblique=checks.one_of("splitter", given.splitter, ("best", "oblique")) == "oblique",
        missing=checks.one_of("missing", given.missing, ("separate", "surrogate", "impute")),
        max_surrogates=checks.integer("max_surrogates", given.max_surrogates, 0),
        stop=stop,
        ccp_alpha=checks.number("ccp_alpha", given.ccp_alpha, 0),
        ccp_risk=pruning_risk(given),
    )
