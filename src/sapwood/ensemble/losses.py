"""Boosting's losses: where each starts, and how it sets a leaf. Slopes are in the core."""

from collections.abc import Callable
from typing import Any

import numpy as np

Gradients = Any  # of sapwood._core.gradients, in either build


def weighted_quantile(values: np.ndarray, weight: np.ndarray | None, share: float) -> float:
    """The value at which the weight reaches `share`; midway, if it does so between two."""
    if weight is None:
        exact = share * len(values)
        places = np.ceil([exact * (1 - 1e-12), exact * (1 + 1e-12)]).astype(int) - 1
        places = places.clip(0, len(values) - 1)
        ordered = np.partition(values, places[1])
        high = ordered[places[1]]
        low = high if places[0] == places[1] else ordered[: places[1]].max()
    else:
        order = np.argsort(values)
        below = np.cumsum(weight[order])
        places = np.searchsorted(below, share * below[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
        low, high = values[order[places.clip(0, len(values) - 1)]]
    return float(low + (high - low) / 2)


class Loss:
    """The squared error, and what the other losses change of it."""

    link = "identity"  # from raw scores to predictions
    flat = True  # every hessian is 1
    largest_step = np.inf  # a Newton step is trusted this far
    penalty_unit = 1.0  # a typical row's hessian, where that depends on the target's unit
    # Sets a leaf from its rows' residuals and weights, where a Newton step cannot.
    refit: Callable[[np.ndarray, np.ndarray | None], float] | None = None

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """The best constant: one raw score for each tree of a round."""
        return np.array([target[0] + np.average(target - target[0], weights=weight)])

    def adapt(self, gradients: Gradients, target: np.ndarray, weight: np.ndarray | None) -> None:
        """Take what the loss needs from the training residuals, before each `derive`."""

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        """Fill in the slopes, and return the mean loss."""
        return gradients.derive("huber", np.inf)


class Quantile(Loss):
    def __init__(self, share: float, factor: float = 1) -> None:
        self.share, self.factor = share, factor
        self.refit = lambda residuals, weight: weighted_quantile(residuals, weight, share)

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        return np.array([weighted_quantile(target, weight, self.share)])

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return self.factor * gradients.derive("pinball", self.share)


class Huber(Quantile):
    """Squared up to the `alpha` quantile of the absolute residuals, and linear beyond."""

    def __init__(self, alpha: float) -> None:
        self.share, self.alpha, self.delta, self.refit = 0.5, alpha, np.inf, self._step

    def adapt(self, gradients: Gradients, target: np.ndarray, weight: np.ndarray | None) -> None:
        sizes = np.abs(target - gradients.raw[0])
        # When most rows are fitted exactly, the quantile is 0 and would flatten every gradient.
        self.delta = weighted_quantile(sizes, weight, self.alpha) or float(sizes.mean())

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return gradients.derive("huber", self.delta) / 2

    def _step(self, residuals: np.ndarray, weight: np.ndarray | None) -> float:
        median = weighted_quantile(residuals, weight, 0.5)
        rest = (residuals - median).clip(-self.delta, self.delta)
        return median + float(np.average(rest, weights=weight))


class Poisson(Loss):
    link, flat, largest_step = "log", False, 3.0

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        self.penalty_unit = float(np.average(target, weights=weight))
        if target.min() < 0 or not self.penalty_unit:
            raise ValueError("loss='poisson' needs a target with no negative value, not all zero.")
        return np.log([self.penalty_unit])

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return gradients.derive("poisson")


class LogLoss(Loss):
    flat, largest_step = False, 10.0

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self.link = "softmax" if n_classes > 2 else "logistic"

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        counts = np.bincount(target.astype(int), weight, max(self.n_classes, 2))
        logs = np.log(np.maximum(counts / counts.sum(), 1e-15))
        return logs - logs.mean() if self.n_classes > 2 else logs[1:] - logs[0]

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return gradients.derive(self.link)


class Custom(Loss):
    """A callable (y, raw) -> (gradient, hessian).

    It gives no value to report, so scores are those of `usual`, the task's default loss.
    """

    flat = False

    def __init__(self, function: Callable[..., Any], usual: Loss) -> None:
        self.function, self.usual, self.link = function, usual, usual.link

    def _slopes(self, target: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = raw[0].copy() if len(raw) == 1 else raw.T.copy()
        labels = target.copy() if self.link == "identity" else target.astype(np.int64)
        result = self.function(labels, scores)
        try:
            gradient, hessian = (
                np.broadcast_to(np.asarray(a, float), scores.shape) for a in result
            )
        except (TypeError, ValueError):
            raise ValueError(
                f"The loss must return (gradient, hessian), each of shape {scores.shape}."
            ) from None
        if not (np.isfinite(gradient).all() and 0 <= hessian.min() <= hessian.max() < np.inf):
            raise ValueError("The loss must return finite gradients, and hessians of at least 0.")
        if not hessian.any():
            raise ValueError("The loss returned only zero hessians. Return ones instead.")
        return gradient.T.reshape(raw.shape), hessian.T.reshape(raw.shape)

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Newton steps from the usual start, halved whenever they stop shrinking the gradient."""
        best = start = self.usual.start(target, weight)
        least, step = np.inf, np.zeros_like(start)
        for _ in range(30):
            slopes = self._slopes(target, np.repeat(start[:, None], len(target), axis=1))
            gradient, hessian = (np.average(one, axis=1, weights=weight) for one in slopes)
            if (size := np.abs(gradient).sum()) < least:
                best, least, step = start, size, -gradient / np.maximum(hessian, 1e-300)
            else:
                step /= 2
            start = best + step
            if np.allclose(start, best, rtol=1e-12, atol=0):
                break
        return best

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        score = self.usual.derive(gradients, target)
        gradient, gradients.slopes[:, :, 1] = self._slopes(target, gradients.raw)
        gradients.slopes[:, :, 0] = -gradient
        gradients.derive("given")
        return score
