"""A boosting loss that the user gives as a function, and the search for its best constant."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .losses import Gradients, Loss, Tweedie

_MOST_TRIES = 200
_NOT_FOUND = (
    "The loss's best constant was not found: no raw score gave finite gradients that balance."
    " Check their sign, and that the target is in the loss's range."
)


class Custom(Loss):
    """A callable (y, raw) -> (gradient, hessian), in place of `usual`, the task's default loss.

    It gives no value, so the score is its change since the start: the gradient's integral along
    each round's step, by the trapezoid rule.
    """

    flat = False

    def __init__(self, function: Callable[..., Any], usual: Loss) -> None:
        self.function, self.usual, self.link = function, usual, usual.link
        self.last: tuple[np.ndarray, np.ndarray] | None = None  # raw scores, and gradients
        self.score, self.trains = 0.0, True

    def for_validation(self) -> "Custom":
        twin = Custom(self.function, self.usual)
        twin.trains = False
        return twin

    def _derivatives(self, target: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = raw[0].copy() if len(raw) == 1 else raw.T.copy()
        labels = target.astype(np.int64) if self.link.log_odds else target.copy()
        result = self.function(labels, scores)
        try:
            gradient, hessian = (
                np.broadcast_to(np.asarray(a, float), scores.shape) for a in result
            )
        except (TypeError, ValueError):
            raise ValueError(
                f"The loss must return (gradient, hessian), each of shape {scores.shape}."
            ) from None
        return gradient.T.reshape(raw.shape), hessian.T.reshape(raw.shape)

    def start(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        def means(scores: Any) -> np.ndarray:
            """Per output, the mean gradient, hessian and absolute gradient at constant scores."""
            raw = np.repeat(np.reshape(scores, (-1, 1)), len(target), axis=1)
            gradient, hessian = self._derivatives(target, raw)
            parts = gradient, hessian, np.abs(gradient)
            return np.array([np.average(one, axis=1, weights=weight) for one in parts])

        start = self.usual.start(target, weight)
        if self.link.log_odds and target.min() == target.max():
            return start  # with one class, no finite constant is best
        with np.errstate(all="ignore"):  # the search may try scores that overflow
            if len(start) > 1:
                return _newton(means, start)
            best = _balance(lambda score: means(score)[:, 0], start[0])
            if not self.link.log_odds and _is_exponential(lambda step: means(best + step)[2, 0]):
                self.largest_step = Tweedie.largest_step
                self.penalty_unit = float(means(best)[1, 0])
        return np.array([best])

    def derive(self, gradients: Gradients, target: np.ndarray) -> float:
        gradient, hessian = self._derivatives(target, gradients.raw)
        if not (np.isfinite(gradient).all() and 0 <= hessian.min() <= hessian.max() < np.inf):
            raise ValueError("The loss must return finite gradients, and hessians of at least 0.")
        if self.trains and not hessian.any():
            raise ValueError("The loss returned only zero hessians. Return ones instead.")
        negative_gradient = gradients.derivatives[:, :, 0]
        gradients.derivatives[:, :, 1] = hessian
        np.negative(gradient, out=negative_gradient)
        gradients.derive("given")
        if self.last is None:
            self.last = gradients.raw.copy(), negative_gradient.copy()
            return self.score
        raw, derivatives = self.last
        raw -= gradients.raw
        derivatives += negative_gradient
        derivatives *= raw
        self.score += float(derivatives.sum()) / 2 / len(target)
        raw[:], derivatives[:] = gradients.raw, negative_gradient
        return self.score


def _is_exponential(size: Callable[[float], float]) -> bool:
    """Whether gradients grow with the distance from the best constant as under a log link.

    From 4 away to 8, those of Poisson, Tweedie and gamma grow at least sevenfold on one side.
    """
    return any(size(2 * step) > 5 * size(step) > 0 for step in (4.0, -4.0))


def _newton(means: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    """Newton steps on several log odds, halved whenever they stop shrinking the gradient."""
    best, least, step = start, np.inf, np.zeros_like(start)
    for _ in range(30):
        gradient, hessian, _ = means(start)
        if (size := np.abs(gradient).sum()) < least:
            best, least, step = start, size, (-gradient / np.maximum(hessian, 1e-300)).clip(-3, 3)
        else:
            step /= 2
        start = best + step
        if np.allclose(start, best, rtol=1e-12, atol=0):
            break
    return best


def _is_usable(means: np.ndarray) -> bool:
    """Whether the loss's gradients neither overflowed nor all underflowed."""
    return bool(np.isfinite(means).all() and means.any())


def _balance(means: Callable[[float], np.ndarray], guess: float) -> float:
    """The score at which the mean gradient rises through 0.

    Steps grow until they pass it. Newton steps then close in, or bisection where those are slow.
    A score at which the loss fails, as when a link overflows, counts as past the answer.
    """
    for score in (guess, 0.0):
        if _is_usable(found := means(score)):
            break
    else:
        raise ValueError(_NOT_FOUND)
    sign, near, far, crossed = np.sign(found[0]), score, np.nan, False
    stride, moves = 0.0, [np.inf, np.inf]
    for _ in range(_MOST_TRIES):
        gradient, hessian, size = found
        usable = _is_usable(found)
        if usable and abs(gradient) <= 1e-12 * size:
            return score
        if usable and np.sign(gradient) == sign:
            near = score
        else:
            far, crossed = score, usable
        after = score - gradient / hessian if usable and hessian > 0 else np.nan
        if np.isnan(far):
            first = np.fmin(abs(after - score), max(abs(score), 1))
            stride = 4 * stride or max(first, 1e-13 * abs(score))
            after = score - sign * stride
        elif abs(far - near) <= 1e-13 * max(abs(near), abs(far), 1e-3 * stride):
            break
        elif not (min(near, far) < after < max(near, far) and abs(after - score) < moves[-2] / 4):
            # By order of magnitude first, as the ends may be 20 and a billion.
            wide = abs(far - near) > 4 * max(min(abs(near), abs(far)), 1)
            after = np.sinh(np.arcsinh([near, far]).mean()) if wide else near / 2 + far / 2
        moves.append(abs(after - score))
        score, found = after, means(after)
    if not crossed:
        raise ValueError(_NOT_FOUND)
    return near
