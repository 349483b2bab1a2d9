"""What `scoring=` means: a mean loss over rows, or a scorer in scikit-learn's form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .._core import scores
from ..description import Description

Scorer = Callable[..., float]  # (estimator, X, y), and sample_weight if there are weights


class RowLoss(NamedTuple):
    """A score that falls by as much as the rows' mean loss rises."""

    name: str  # in cython_core/criteria/row_loss.pxd
    by_class: bool = False
    relative: bool = False  # to the target's variance
    costs: np.ndarray | None = None  # by which the model decides

    def table(self, outputs: np.ndarray) -> np.ndarray:
        """Predicted quantities; or each row's loss under each class, and last an unknown class."""
        if not self.by_class:
            return outputs
        return self._as_scored(scores.losses_by_class(self.name, outputs, self.costs), outputs)

    def of_rows(self, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Each row's loss."""
        if not self.by_class:
            return scores.quantity_losses(self.name, outputs[:, 0], target)
        losses = scores.class_losses(self.name, outputs, target.astype(np.intp), self.costs)
        return self._as_scored(losses, outputs)

    def _as_scored(self, losses: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """scikit-learn's Brier score of two classes counts only one of them."""
        if self.name == "brier" and shares.shape[1] == 2:
            losses /= 2
        return losses

    def unit(self, target: np.ndarray, weight: np.ndarray | None) -> float:
        """The rise in mean loss that lowers the score by 1."""
        if not self.relative:
            return 1.0
        spread = np.average((target - np.average(target, weights=weight)) ** 2, weights=weight)
        return float(spread) if np.ptp(target) and spread else 1.0


# The first of each is the default.
_FOR_CLASSES = {
    "neg_brier_score": RowLoss("brier", by_class=True),
    "neg_log_loss": RowLoss("log_loss", by_class=True),
    "accuracy": RowLoss("error", by_class=True),
    "neg_cost": RowLoss("cost", by_class=True),
}
_FOR_QUANTITIES = {
    "r2": RowLoss("squared_error", relative=True),
    "neg_mean_squared_error": RowLoss("squared_error"),
    "neg_mean_absolute_error": RowLoss("absolute_error"),
}


def resolve_scoring(scoring: Any, model: Description) -> RowLoss | Scorer:
    """A name that is not built in is looked up in scikit-learn."""
    classify = model.is_classifier
    own, other = (_FOR_CLASSES, _FOR_QUANTITIES) if classify else (_FOR_QUANTITIES, _FOR_CLASSES)
    if callable(scoring):
        return scoring
    if scoring is None:
        return next(iter(own.values()))
    wanted = f"{', '.join(map(repr, own))}, a callable, or a scikit-learn scorer's name"
    if not isinstance(scoring, str) or scoring in other:
        raise checks.refuse("scoring", scoring, wanted)
    if scoring in own:
        return own[scoring]._replace(costs=model.costs)
    try:
        from sklearn.metrics import get_scorer, get_scorer_names
    except ImportError:
        raise checks.refuse("scoring", scoring, f"{wanted} (install scikit-learn)") from None
    if scoring not in get_scorer_names():
        raise checks.refuse("scoring", scoring, wanted)
    return get_scorer(scoring)
