"""Boosting's losses: where each starts, and how it sets a leaf. Gradients are in the core."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from .._core import kernels
from .._core.thread_pool import ThreadPool
from ..messages import message, setting
from .links import IDENTITY, LOG, link_for_classes

Gradients = Any  # of sapwood._core.gradients, in either build

_FENCE = 30  # a residual this many times the typical one at the start is an outlier's
_ENOUGH_OUTLIERS = 30  # so many in one leaf are always followed
_MOST_OUTLIERS = 0.2  # as a share of the rows; more than that are no outliers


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
        # Whole numbers add up alike in any order, so ties need no stable sort, which is slower.
        order = np.argsort(values)
        below = np.cumsum((weight * (2.0**62 / weight.sum())).astype(np.int64)[order])
        wanted = share * below[-1] * np.array([1 - 1e-12, 1 + 1e-12])
        places = np.searchsorted(below, wanted.astype(np.int64))
        low, high = values[order[places.clip(0, len(values) - 1)]]
    return float(low + (high - low) / 2)


class Loss:
    """The squared error, and what the other losses change of it."""

    link = IDENTITY
    flat = True  # every hessian is 1
    largest_step = np.inf  # a Newton step is trusted this far
    takes_exposure = False
    power: float | None = None  # if it is a deviance
    quantile: float | None = None  # if it is the pinball loss, other than the median's
    penalty_unit = 1.0  # a typical row's hessian, where that depends on the target's unit

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """The best constant: one raw score for each tree of a round."""
        return np.array([target[0] + np.average(target - target[0], weights=weight)])

    def adapt(self, gradients: Gradients, target: np.ndarray, weight: np.ndarray | None) -> None:
        """Take what the loss needs from the training residuals, before each `derive`."""

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        """Fill in the gradients and hessians, and return the mean loss."""
        return gradients.derive("huber", np.inf)

    def for_validation(self) -> "Loss":
        """The same loss, to score other rows by, once `start` has seen the training rows."""
        return copy(self)

    def set_rows(self, target: np.ndarray, weight: np.ndarray | None) -> None:
        """Take what the loss needs from the rows that it will score, once."""

    def change(self, target: np.ndarray, start: float, raw: np.ndarray) -> np.ndarray | None:
        """Each row's loss at `raw` less that at `start`, if outliers add a constant to the loss.

        The constant is never formed, so it cannot round the change away, however large it is.
        """
        return None


def _rise(floor: np.ndarray, start: float, raw: np.ndarray) -> np.ndarray:
    """The part of the way from `start` to `raw` that lies above `floor`."""
    return np.maximum(raw, floor) - np.maximum(start, floor)


def _typical(sizes: np.ndarray, weight: np.ndarray | None) -> float:
    """The median of the sizes that are not 0, if there are any."""
    kept = sizes > 0
    if not kept.any():
        return 0.0
    return weighted_quantile(sizes[kept], None if weight is None else weight[kept], 0.5)


def _met_by_chance(far: np.ndarray, share: float, n_rows: int) -> bool:
    """Whether a search over splits could gather a leaf's `far` rows from a random `share`."""
    count = int(far.sum())
    if not 0 < count < _ENOUGH_OUTLIERS or share > _MOST_OUTLIERS:
        return False
    return bool(math.comb(len(far), count) * share**count > n_rows**-2)


class Quantile(Loss):
    """The pinball loss. A Newton step cannot set its leaves, so `refit` does."""

    def __init__(self, share: float, factor: float = 1) -> None:
        self.share, self.factor, self.fence = share, factor, np.inf
        self.quantile = None if share == 0.5 else share

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        start = weighted_quantile(target, weight, self.share)
        self.fence = _FENCE * _typical(np.abs(target - start), weight)
        return np.array([start])

    def _step(self, residuals: np.ndarray, weight: np.ndarray | None) -> float:
        return weighted_quantile(residuals, weight, self.share)

    def refit(
        self, residuals: np.ndarray, weight: np.ndarray | None, leaves: list[np.ndarray]
    ) -> np.ndarray:
        """The step of each leaf, given as its rows.

        In a small leaf a few outliers can be the quantile. Following them would throw every new
        row that lands there as far, and no later round would bring the validation loss back.
        """

        def step(rows: np.ndarray) -> float:
            return self._step(residuals.take(rows), None if weight is None else weight.take(rows))

        steps = np.array([step(rows) for rows in leaves])
        if np.abs(steps).max() <= self.fence:
            return steps
        for side in (1, -1):
            outliers = side * residuals > self.fence
            share = outliers.mean()
            for leaf in np.flatnonzero(side * steps > self.fence).tolist():
                far = outliers.take(leaves[leaf])
                if _met_by_chance(far, share, len(residuals)):
                    steps[leaf] = 0 if far.all() else step(leaves[leaf][~far])
        return steps

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return self.factor * gradients.derive("pinball", self.share)

    def change(self, target: np.ndarray, start: float, raw: np.ndarray) -> np.ndarray:
        return self.factor * (_rise(target, start, raw) - self.share * (raw - start))


class Huber(Quantile):
    """Squared up to the `alpha` quantile of the absolute residuals, and linear beyond.

    Gradients turn at `delta`, that quantile in the current round. Scores keep `first_delta`, its
    value at the start, so that those of different rounds can be compared.
    """

    def __init__(self, alpha: float) -> None:
        super().__init__(0.5)
        self.alpha = alpha
        self.delta = self.first_delta = np.inf

    def _set_delta(self, residuals: np.ndarray, weight: np.ndarray | None) -> None:
        sizes = np.abs(residuals)
        self.delta = weighted_quantile(sizes, weight, self.alpha)
        if not self.delta:  # most rows are fitted exactly, and 0 would flatten every gradient
            self.delta = _typical(sizes, weight) * float(np.average(sizes > 0, weights=weight))

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        start = super().start(target, weight)
        self._set_delta(target - start, weight)
        self.first_delta = self.delta
        return start

    def adapt(self, gradients: Gradients, target: np.ndarray, weight: np.ndarray | None) -> None:
        self._set_delta(target - gradients.raw[0], weight)

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        score = gradients.derive("huber", self.first_delta) / 2
        if self.delta != self.first_delta:
            gradients.derive("huber", self.delta)
        return score

    def change(self, target: np.ndarray, start: float, raw: np.ndarray) -> np.ndarray:
        delta = self.first_delta
        before, after = ((target - score).clip(-delta, delta) for score in (start, raw))
        beyond = (
            _rise(target - delta, start, raw) + _rise(target + delta, start, raw) - (raw - start)
        )
        return (after**2 - before**2) / 2 + delta * beyond

    def _step(self, residuals: np.ndarray, weight: np.ndarray | None) -> float:
        median = weighted_quantile(residuals, weight, 0.5)
        rest = (residuals - median).clip(-self.delta, self.delta)
        return median + float(np.average(rest, weights=weight))


class Tweedie(Loss):
    """Half the deviance of a target whose variance is its mean to a `power` from 1 to 2."""

    link, flat, largest_step = LOG, False, 3.0
    power: float

    def __init__(self, name: str, power: float) -> None:
        self.name, self.power, self.takes_exposure = name, power, name != "gamma"
        self.constant = 0.0  # the part of the mean loss that the core leaves out

    def _check(self, target: np.ndarray) -> None:
        if (least := target.min()) < 0 or (least == 0 and self.power == 2):
            wanted = "above 0" if self.power == 2 else "of 0 or more"
            text = "{} needs targets {}, with no negative value; one is {:g}."
            raise ValueError(message(text, setting("loss", self.name), wanted, least))

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        self._check(target)
        if not (mean := float(np.average(target, weights=weight))):
            text = "{} needs a target that is not all zero."
            raise ValueError(message(text, setting("loss", self.name)))
        self.penalty_unit = mean ** (2 - self.power)
        if self.power > 1:  # zeros say little, so count as many rows as hold one amount above 0
            self.penalty_unit /= float(np.average(target > 0, weights=weight))
        return self.link.forward(np.array([mean]))

    def set_rows(self, target: np.ndarray, weight: np.ndarray | None) -> None:
        self._check(target)
        self.constant = float(np.average(_target_terms(target, self.power), weights=weight))

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        if self.power == 1:
            return gradients.derive("poisson")
        return gradients.derive("tweedie", self.power) + self.constant


def _target_terms(target: np.ndarray, power: float) -> np.ndarray:
    if power == 1:
        return np.zeros(len(target))
    return -np.log(target) - 1 if power == 2 else target ** (2 - power) / (1 - power) / (2 - power)


def mean_deviance(
    target: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None, power: float
) -> float:
    """Twice the Tweedie loss of that `power`, for predictions above 0."""
    loss = Tweedie("tweedie", power)
    loss.set_rows(target, weight)
    with ThreadPool() as pool:
        weight = None if weight is None else weight / weight.mean()
        gradients = kernels("gradients").Gradients(target, weight, [0.0], pool)
        gradients.raw[0] = np.log(predicted)
        return 2 * loss.derive(gradients, target)


class LogLoss(Loss):
    flat, largest_step = False, 10.0

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self.link = link_for_classes(n_classes)

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        counts = np.bincount(target.astype(int), weight, max(self.n_classes, 2))
        return self.link.forward(counts / counts.sum())

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        return gradients.derive(self.link.name)


class NamedLoss(NamedTuple):
    make: Callable[[float, float], Loss]  # from `alpha` and `power`
    summary: str  # one line, for the docstring of `loss`


# By the name that `loss=` takes.
REGRESSION_LOSSES = {
    "squared_error": NamedLoss(lambda *_: Loss(), "predicts the mean."),
    "absolute_error": NamedLoss(
        lambda *_: Quantile(0.5, factor=2), "predicts the median, and so resists outliers."
    ),
    "huber": NamedLoss(
        lambda alpha, _: Huber(alpha), "squared for small residuals, and linear for large ones."
    ),
    "quantile": NamedLoss(lambda alpha, _: Quantile(alpha), "predicts the `alpha` quantile."),
    "poisson": NamedLoss(
        lambda *_: Tweedie("poisson", 1), "for counts, with a log link. No target may be negative."
    ),
    "tweedie": NamedLoss(
        lambda _, power: Tweedie("tweedie", power),
        "for amounts that are often 0, such as a policy's claims, with a log link.",
    ),
    "gamma": NamedLoss(
        lambda *_: Tweedie("gamma", 2), "for skewed amounts above 0, with a log link."
    ),
}
