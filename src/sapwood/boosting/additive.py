"""Choosing the columns of a booster's first rounds: one at a time, and then pairs.

A tree that splits one column's effect differently in each of its branches makes up interactions,
which later trees must undo. Trees on one or two columns cannot, and cost a fraction of the time.
The model after these rounds is additive with pairwise terms (GA2M; Lou and others, 2013).
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .deriving import main_outputs

_SAMPLE = 100_000  # rows, on which columns are tested
_CELLS = 8  # that a column is cut into for its test
_LEAST_Z = 5
_MOST_PAIRED = 48  # columns
_FEWEST_PAIRS = 16  # that may be fitted; a wider table gets one for each column


class Steps(NamedTuple):
    rate: float
    passes: int  # over the columns, and then over the pairs; the most


IN_FOLDS, ON_ALL_ROWS = Steps(0.7, 5), Steps(0.45, 13)


def sample_step(n_rows: int) -> int:
    return -(-n_rows // _SAMPLE)


def additive_columns(
    columns: list[int],
    sample: Callable[[int, int], np.ndarray],
    derivatives: np.ndarray,
    n_passes: int,
) -> Iterator[list[int]]:
    """The places in `columns` for each round. The caller runs it, which changes `derivatives`.

    `sample(column, step)` gives a column's values in every step-th row.
    """
    step = sample_step(derivatives.shape[1])
    cells = [_coarse(sample(column, step)) for column in columns]
    gradients = derivatives[:, ::step, 0]
    outputs = main_outputs(gradients)

    def rank(groups: list[tuple[int, ...]]) -> dict[tuple[int, ...], float]:
        some = gradients[outputs]
        squares = some * some
        scores = {group: _z([cells[one] for one in group], some, squares) for group in groups}
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def passes(ranked: dict[tuple[int, ...], float]) -> Iterator[list[int]]:
        due = {group: 0 for group, z in ranked.items() if z > _LEAST_Z}
        due = dict(list(due.items())[: max(len(columns), _FEWEST_PAIRS)])
        for done in range(n_passes):
            for group in [group for group, last in due.items() if last >= done]:
                if rank([group])[group] > _LEAST_Z:
                    due[group] = 2 * done + 1  # trees go on finding what the test cannot
                if due[group]:
                    yield list(group)

    singles = rank([(column,) for column in range(len(columns))])
    yield from passes(singles)
    paired = sorted(column for (column,) in list(singles)[:_MOST_PAIRED])
    yield from passes(rank(list(combinations(paired, 2))))


def _coarse(values: np.ndarray) -> np.ndarray:
    """Cells of about equal size, and one more for missing values. Tied cuts keep a value apart."""
    known = np.sort(values[~np.isnan(values)])
    cuts = known[np.arange(1, _CELLS) * len(known) // _CELLS] if len(known) else known
    cells = np.searchsorted(cuts, values) + np.searchsorted(cuts, values, "right")
    return np.where(np.isnan(values), _CELLS, (cells + 1) // 2).astype(np.uint8)


def _z(cells: list[np.ndarray], gradients: np.ndarray, squares: np.ndarray) -> float:
    """How far the cells' sums of gradients are from 0: chi-squared, in standard deviations."""
    joint = (cells[0] if len(cells) == 1 else cells[0] * (_CELLS + 1) + cells[1]).astype(np.intp)
    sums, variances = (
        np.concatenate([np.bincount(joint, one) for one in values])
        for values in (gradients, squares)
    )
    used = variances > 0
    count = np.count_nonzero(used)
    return float(((sums[used] ** 2 / variances[used]).sum() - count) / np.sqrt(2 * count or 1))
