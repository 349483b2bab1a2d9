"""The criteria and the losses that trees are scored by: the one list of each that Python has.

The arithmetic is in cython_core/criteria/, under the same names.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import checks
from ..messages import message, setting

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Scoring:
    """A loss for each row."""

    task: Task
    label: str  # for its mean, in tables
    title: str  # the same in full, for plots and the report
    summary: str  # one line, for the docstring of `scoring`
    degree: int = 0  # multiplying the target by c multiplies the loss by c to this power


@dataclass(frozen=True)
class Criterion:
    task: Task
    core: str  # its name in the core, and in a fitted tree
    scoring: str  # what a sized tree is scored by; for regression its mean is also the impurity
    summary: str  # one line, for the docstring of `criterion`
    gain_unit: float = 1.0  # the core's gain, per unit of the impurity that users see
    gain_ratio: bool = False
    uses_logarithms: bool = False  # of sums of weights, which a table can supply
    # A regression's likelihood, for information criteria:
    nats_a_row: float = 0.5  # what the mean loss is worth, at the scale that fits it
    least_mean_loss: float = 0.0  # if the scale is fixed. Data that are more dispersed raise it
    nll_at_mean_loss: Callable[[float], float] | None = None  # a row's, if the scale is free
    statistic: str = "mean"  # what a regression's leaf predicts
    power: float | None = None  # of the Tweedie deviance, if it is one
    check_target: Callable[[np.ndarray], None] | None = None  # raises if it does not suit


def _check_counts(target: np.ndarray) -> None:
    if (least := target.min()) < 0 or not target.any():
        found = f"one is {least:g}" if least else "all are 0"
        wanted = "{} needs targets of 0 or more, and some above 0; {}."
        raise ValueError(message(wanted, setting("criterion", "poisson"), found))


def _gaussian_nll(variance: float) -> float:
    return (math.log(2 * math.pi * variance) + 1) / 2


def _laplace_nll(mean_error: float) -> float:
    return math.log(2 * mean_error) + 1


SCORINGS = {
    "brier": Scoring(
        "classification", "Brier", "Brier score", "the squared error of the probabilities."
    ),
    "error": Scoring(
        "classification",
        "error",
        "error rate",
        "the error rate. With a rare class it often leaves only the root.",
    ),
    "cost": Scoring("classification", "cost", "mean cost", "the mean cost of the mistakes."),
    "log_loss": Scoring(
        "classification",
        "log loss",
        "log loss",
        "the log loss, which punishes confident mistakes most.",
    ),
    "squared_error": Scoring(
        "regression", "MSE", "mean squared error", "the mean squared error.", degree=2
    ),
    "absolute_error": Scoring(
        "regression",
        "MAE",
        "mean absolute error",
        'the mean absolute error, with criterion="absolute_error".',
        degree=1,
    ),
    "poisson": Scoring(
        "regression",
        "half deviance",
        "half the Poisson deviance",
        'half the Poisson deviance, with criterion="poisson".',
        degree=1,
    ),
}

_ENTROPY: dict[str, Any] = {"gain_unit": math.log(2), "uses_logarithms": True}
CRITERIA = {
    "gini": Criterion(
        "classification",
        "gini",
        "brier",
        "1 less the sum of the squared class shares.",
        gain_unit=0.5,
    ),
    "entropy": Criterion(
        "classification",
        "entropy",
        "brier",
        "the entropy of the class shares, in bits.",
        **_ENTROPY,
    ),
    "log_loss": Criterion(
        "classification", "entropy", "brier", 'another name for "entropy".', **_ENTROPY
    ),
    "misclassification": Criterion(
        "classification",
        "misclassification",
        "brier",
        "the error rate, which overlooks splits that change no prediction.",
    ),
    "gain_ratio": Criterion(
        "classification",
        "entropy",
        "brier",
        "the entropy gain over the entropy of the split itself, as in C4.5.",
        gain_ratio=True,
        **_ENTROPY,
    ),
    "squared_error": Criterion(
        "regression",
        "squared_error",
        "squared_error",
        "the variance. A leaf predicts its mean.",
        nll_at_mean_loss=_gaussian_nll,
    ),
    "absolute_error": Criterion(
        "regression",
        "absolute_error",
        "absolute_error",
        "the mean distance from the median, which a leaf predicts. It resists outliers.",
        nats_a_row=1,
        nll_at_mean_loss=_laplace_nll,
        statistic="median",
    ),
    "poisson": Criterion(
        "regression",
        "poisson",
        "poisson",
        "half the Poisson deviance, for counts and rates. No leaf predicts 0.",
        least_mean_loss=0.5,
        power=1,
        check_target=_check_counts,
    ),
}
# Boosting's, which users do not choose. Its trees are stored as least-squares trees of its steps.
NEWTON = Criterion("regression", "newton", "squared_error", "the loss, to second order.")

_NAMES = {
    task: tuple(name for name, criterion in CRITERIA.items() if criterion.task == task)
    for task in ("classification", "regression")
}


def criterion_named(name: Any, task: Task) -> Criterion:
    return CRITERIA[checks.one_of("criterion", name, _NAMES[task])]


def scoring_named(name: Any, criterion: Criterion, has_costs: bool = False) -> str:
    """The name of a loss that suits the criterion; "auto" is its own, or the cost.

    Another regression criterion's loss may not be defined for this one's targets and predictions.
    """
    if isinstance(name, str) and name == "auto":
        return "cost" if has_costs else criterion.scoring
    names = [name for name, scoring in SCORINGS.items() if scoring.task == criterion.task]
    if criterion.task == "regression":
        names = list(dict.fromkeys([criterion.scoring, "squared_error"]))
    return checks.one_of("scoring", name, names)
