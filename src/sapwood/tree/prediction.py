"""Routing rows through trees, on as many threads as pay."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import kernels
from ..data import Columns
from ..parallel import count_threads, ordered_map
from .structure import Tree

Router = Any  # of sapwood._core.predict, in either build
_STEPS_PER_CALL = 20_000_000  # a few hundredths of a second, so that Ctrl-C is heard


def make_router(trees: list[Tree], groups: int = 1, vote: bool = False) -> Router:
    return kernels("predict").Router(trees, trees[0].n_features, groups, vote)


def count_rows(columns: Columns) -> int:
    return len(columns) if isinstance(columns, np.ndarray) else len(columns[0])


def as_matrix(columns: Columns, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """A copy of some rows, as the row-major doubles that routing reads in place."""
    if isinstance(columns, np.ndarray):
        return np.array(columns[rows], float, order="C")
    return np.stack([column[rows] for column in columns], axis=1, dtype=float)


def route(
    router: Router, columns: Columns, out: np.ndarray, n_jobs: Any, rows: np.ndarray | None = None
) -> np.ndarray:
    """Fill `out` as Router.route does, for every row or for `rows`."""
    n, steps = len(out), router.steps
    if n * steps < 400_000:
        router.route(columns, out, 0, n, rows)
        return out
    threads = count_threads(n_jobs, n * steps / 4)
    calls = threads * -(-n * steps // (threads * _STEPS_PER_CALL))

    def start(_: object) -> Callable[[int], None]:
        return lambda i: router.route(columns, out, n * i // calls, n * (i + 1) // calls, rows)

    ordered_map(start, range(calls), threads)
    return out
