"""Routing rows through trees, on as many threads as pay."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core import kernels
from ..data import Columns
from ..parallel import count_threads, ordered_map
from .structure import Tree

Predictor = Any  # of sapwood._core.predictor, in either build
_STEPS_PER_CALL = 50_000_000  # about a tenth of a second, so that Ctrl-C is heard


def make_predictor(trees: list[Tree], groups: int = 1, vote: bool = False) -> Predictor:
    return kernels("predictor").Predictor(trees, trees[0].n_features, groups, vote)


def count_rows(columns: Columns) -> int:
    return len(columns) if isinstance(columns, np.ndarray) else len(columns[0])


def slice_rows(columns: Columns, rows: slice) -> Columns:
    return columns[rows] if isinstance(columns, np.ndarray) else [one[rows] for one in columns]


def as_matrix(columns: Columns, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """A copy of some rows, as the row-major doubles that routing reads in place."""
    rows = rows if isinstance(rows, slice) else rows.astype(np.intp, copy=False)
    if isinstance(columns, np.ndarray):
        return np.array(columns[rows], float, order="C")
    return np.stack([column[rows] for column in columns], axis=1, dtype=float)


def route(
    predictor: Predictor,
    columns: Columns,
    out: np.ndarray,
    n_jobs: Any,
    rows: np.ndarray | None = None,
) -> np.ndarray:
    """Fill `out` as Predictor.route does, for every row or for `rows`."""
    part = partial(predictor.route, columns, out, rows=rows)
    route_in_parts(part, len(out), predictor.steps, n_jobs)
    return out


def route_in_parts(part: Callable[[int, int], None], n: int, steps: int, n_jobs: Any) -> None:
    """Call part(start, stop) over n rows that take about `steps` each."""
    if n * steps < 400_000:
        return part(0, n)
    threads = count_threads(n_jobs, n * steps / 4)
    calls = threads * -(-n * steps // (threads * _STEPS_PER_CALL))
    ordered_map(
        lambda _: lambda i: part(n * i // calls, n * (i + 1) // calls), range(calls), threads
    )
