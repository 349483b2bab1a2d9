"""Predicting from a description, for columns that it has encoded."""

from collections.abc import Callable, Iterator

import numpy as np

from ..data import Columns
from ..tree.prediction import count_rows, make_predictor, route, slice_rows
from .record import Description

_OUTPUTS_AT_A_TIME = 2**20  # 8 MB
_BLOCK_ROWS = 512  # a block holds a multiple of these, as bitmaps do


def _extended(
    model: Description, columns: Columns, out: np.ndarray
) -> Iterator[tuple[Columns, np.ndarray]]:
    """Blocks of rows with any derived columns added, each with its part of `out`."""
    if model.derived is None:
        yield columns, out
        return
    step = _BLOCK_ROWS * max(1, _OUTPUTS_AT_A_TIME // _BLOCK_ROWS // model.trees[0].n_features)
    for start in range(0, len(out), step):
        rows = slice(start, start + step)
        yield model.derived.extend(slice_rows(columns, rows)), out[rows]


def predict_leaves(model: Description, columns: Columns, n_jobs: int | None) -> np.ndarray:
    """The node that each row ends in, with a column for each tree."""
    out = np.empty((count_rows(columns), len(model.trees)), np.int64)
    for block, part in _extended(model, columns, out):
        route(model.predictor, block, part, n_jobs)
    return out


def predict_scores(model: Description, columns: Columns, n_jobs: int | None) -> np.ndarray:
    """Each row's raw scores."""
    n_rows = count_rows(columns)
    if model.baseline is None:
        scores = route(model.predictor, columns, np.zeros((n_rows, model.n_scores)), n_jobs)
        if model.is_ensemble:
            scores /= model.divisor
        return scores
    scores = model.baseline[None].repeat(n_rows, axis=0)
    for block, part in _extended(model, columns, scores):
        model.summed.add(block, part, n_jobs)
    return scores


def staged_scores(
    model: Description, columns: Columns, rounds: int, n_jobs: int | None
) -> Iterator[np.ndarray]:
    """The raw scores of summed trees, after each of their `rounds`."""
    assert model.baseline is not None
    scores = model.baseline[None].repeat(count_rows(columns), axis=0)
    columns = columns if model.derived is None else model.derived.extend(columns)
    size = len(model.trees) // rounds
    for first in range(0, len(model.trees), size):
        predictor = make_predictor(list(model.trees[first : first + size]), model.n_scores)
        yield route(predictor, columns, scores, n_jobs).copy()


def predict_outputs(model: Description, columns: Columns, n_jobs: int | None) -> np.ndarray:
    """One row of class probabilities, or of one quantity, for each row."""
    return model.outputs(predict_scores(model, columns, n_jobs))


def reduce_outputs(
    model: Description,
    columns: Columns,
    n_jobs: int | None,
    reduce: Callable[[np.ndarray, slice], np.ndarray],
) -> np.ndarray:
    """`reduce(outputs, rows)` for each block of rows, end to end, in one block's memory."""
    n, step = count_rows(columns), max(1, _OUTPUTS_AT_A_TIME // model.n_outputs)
    if n <= step:
        return reduce(predict_outputs(model, columns, n_jobs), slice(0, n))
    blocks = (slice(start, start + step) for start in range(0, n, step))
    return np.concatenate(
        [reduce(predict_outputs(model, slice_rows(columns, rows), n_jobs), rows) for rows in blocks]
    )


def predict_codes(model: Description, columns: Columns, n_jobs: int | None) -> np.ndarray:
    """Each row's class, as its place in `classes`."""
    if count_rows(columns) * model.n_outputs <= _OUTPUTS_AT_A_TIME:  # spares a row's latency
        return model.decide(model.outputs(predict_scores(model, columns, n_jobs)))
    return reduce_outputs(model, columns, n_jobs, lambda outputs, _: model.decide(outputs))
