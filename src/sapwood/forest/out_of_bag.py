"""Predictions for each training row from the trees that never saw it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..data import TrainingData
from ..parallel import ordered_map
from ..tree.held_out import Measure
from ..tree.prediction import Predictor
from .bagging import Bags

_CHUNK = 16_384  # rows; the curve is summed chunk by chunk, so threads do not change it
_CELLS = 2**19  # with many classes a chunk has fewer rows, so that Ctrl-C is heard


class OutOfBag(NamedTuple):
    outputs: np.ndarray  # NaN for a row that was in every bag
    curve: np.ndarray  # the mean loss with 1, 2, 3 ... trees


def predict_out_of_bag(
    predictor: Predictor,
    n_trees: int,
    bags: Bags,
    data: TrainingData,
    measure: Measure,
    threads: int,
) -> OutOfBag:
    def bits(_: object) -> Callable[[int], np.ndarray]:
        return lambda index: np.packbits(bags.draw(index)[0] == 0, bitorder="little")

    n = data.n_rows
    out = np.array(ordered_map(bits, range(n_trees), threads))
    sums = np.zeros((n, 1 if data.classes is None else len(data.classes)))
    counts, target = np.zeros(n, np.int64), data.target.astype(float, copy=False)
    losses, step = np.zeros(n), min(_CHUNK, _CELLS // sums.shape[1])
    weight = np.ones(n) if data.weight is None else data.weight / data.weight.max()

    def chunks(_: object) -> Callable[[int], np.ndarray]:
        return lambda start: predictor.route_out_of_bag(
            data.columns,
            sums,
            counts,
            losses,
            start,
            min(start + step, n),
            out,
            target,
            weight,
            measure.scoring,
            measure.costs,
        )

    changes = np.sum(ordered_map(chunks, range(0, n, step), threads), axis=0)
    loss, covered = np.cumsum(changes, axis=0).T
    with np.errstate(invalid="ignore"):
        sums /= counts[:, None]
        return OutOfBag(sums, np.maximum(loss, 0) / covered)
