"""What `scoring=` means: a mean loss over rows, or a scorer in scikit-learn's form."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .._core import node_arrays

Scorer = Callable[..., float]  # (estimator, X, y), and sample_weight if there are weights


# A loss by class takes the probabilities, the true classes and their probabilities. The last two
# have an entry for each row along their last axis.


def _brier(shares: np.ndarray, _: np.ndarray, right: np.ndarray) -> np.ndarray:
    losses = _squares(shares) + 1 - 2 * right
    return losses / 2 if shares.shape[1] == 2 else losses


def _squares(shares: np.ndarray) -> np.ndarray:
    if shares.shape[1] <= 4:  # NumPy is slow along a short axis
        return reduce(np.add, map(np.square, shares.T))
    return np.einsum("ij,ij->i", shares, shares)


def _log_loss(_: np.ndarray, __: np.ndarray, right: np.ndarray) -> np.ndarray:
    least = np.finfo(float).eps
    return -np.log(right.clip(least, 1 - least))


def _error(shares: np.ndarray, truth: np.ndarray, _: np.ndarray) -> np.ndarray:
    return 1.0 * (node_arrays.majorities(shares) != truth)


class RowLoss(NamedTuple):
    """A score that falls by as much as the rows' mean loss rises."""

    power: int = 0  # of the miss, for a quantity
    by_class: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    relative: bool = False  # to the target's variance

    def table(self, outputs: np.ndarray) -> np.ndarray:
        """Predicted quantities; or each row's loss under each class, and last an unknown class."""
        if self.by_class is None:
            return outputs
        right = np.vstack([outputs.T, np.zeros(len(outputs))])
        return self.by_class(outputs, np.arange(len(right))[:, None], right).T.copy()

    def of_rows(self, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Each row's loss."""
        if self.by_class is None:
            return np.abs(outputs[:, 0] - target) ** self.power
        right = outputs.take(np.arange(0, outputs.size, outputs.shape[1]) + target)
        right[target < 0] = 0
        return self.by_class(outputs, target, right)

    def unit(self, target: np.ndarray, weight: np.ndarray | None) -> float:
        """The rise in mean loss that lowers the score by 1."""
        if not self.relative:
            return 1.0
        spread = np.average((target - np.average(target, weights=weight)) ** 2, weights=weight)
        return float(spread) if np.ptp(target) and spread else 1.0


# The first of each is the default.
_FOR_CLASSES = {
    "neg_brier_score": RowLoss(by_class=_brier),
    "neg_log_loss": RowLoss(by_class=_log_loss),
    "accuracy": RowLoss(by_class=_error),
}
_FOR_QUANTITIES = {
    "r2": RowLoss(2, relative=True),
    "neg_mean_squared_error": RowLoss(2),
    "neg_mean_absolute_error": RowLoss(1),
}


def resolve_scoring(scoring: Any, classify: bool) -> RowLoss | Scorer:
    """A name that is not built in is looked up in scikit-learn."""
    own, other = (_FOR_CLASSES, _FOR_QUANTITIES) if classify else (_FOR_QUANTITIES, _FOR_CLASSES)
    if callable(scoring):
        return scoring
    if scoring is None:
        return next(iter(own.values()))
    wanted = f"{', '.join(map(repr, own))}, a callable, or a scikit-learn scorer's name"
    if not isinstance(scoring, str) or scoring in other:
        raise checks.refuse("scoring", scoring, wanted)
    if scoring in own:
        return own[scoring]
    try:
        from sklearn.metrics import get_scorer, get_scorer_names
    except ImportError:
        raise checks.refuse("scoring", scoring, f"{wanted} (install scikit-learn)") from None
    if scoring not in get_scorer_names():
        raise checks.refuse("scoring", scoring, wanted)
    return get_scorer(scoring)
