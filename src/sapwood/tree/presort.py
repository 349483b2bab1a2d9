"""Columns sorted once, for every tree, fold and round that is grown on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._core import kernels
from .._core.thread_pool import ThreadPool
from ..data.cells import Columns
from ..data.training import TrainingData
from ..progress import pool_progress

_QUICK_CELLS = 10_000_000  # whose sort needs no progress bar
ROW = 2**30 - 1  # the bits of an entry that hold its row; the top bit marks a new value


@dataclass
class Prepared:
    """See cython_core/common/sorted_list.pxd for the form of the sorted lists."""

    columns: Columns
    n_rows: int
    n_levels: np.ndarray
    combinable: np.ndarray  # per feature: whether an oblique split may use it
    codes: dict[int, np.ndarray]  # per categorical feature
    order: np.ndarray  # (features, rows): the sorted lists; None until they are sorted
    sizes: np.ndarray  # (features, 3): each list's length, its missing rows, its distinct values
    lowest: np.ndarray
    used: np.ndarray  # per feature of the schema: whether it is here; see tree/numbering.py
    fill: np.ndarray | None = None  # what missing values count as

    def column(self, feature: int) -> np.ndarray:
        return (self.columns.T if isinstance(self.columns, np.ndarray) else self.columns)[feature]

    def sort(self, chosen: np.ndarray, pool: ThreadPool) -> None:
        features, sort = chosen.nonzero()[0].astype(np.int32), kernels("presort").sort_columns
        sort(self.columns, features, self.order, self.sizes, self.lowest, self.fill, pool)

    def sorted(self, pool: ThreadPool) -> "Prepared":
        """This, with its numeric columns sorted."""
        self.order = np.empty((len(self.n_levels), self.n_rows), np.uint32)
        self.sort(self.n_levels == 0, pool)
        return self

    def lists(self, features: list[int], pool: ThreadPool, batch: int) -> Iterator[np.ndarray]:
        """The sorted list of each numeric feature in turn, good until the next is asked for.

        Without `order`, they are sorted `batch` at a time, which fills in `sizes` and `lowest`.
        """
        if self.order is not None:
            yield from (self.order[one, : self.sizes[one, 0]] for one in features)
            return
        order = np.empty((min(batch, len(features)), self.n_rows), np.uint32)
        sort, scratch = kernels("presort").sort_columns, list[np.ndarray]()
        for start in range(0, len(features), batch):
            some = features[start : start + batch]
            columns, count = [self.column(one) for one in some], len(some)
            sizes, lowest = self.sizes[some], self.lowest[some]
            every = np.arange(count, dtype=np.int32)
            sort(columns, every, order[:count], sizes, lowest, None, pool, scratch)
            self.sizes[some], self.lowest[some] = sizes, lowest
            yield from (order[place, : sizes[place, 0]] for place in range(count))

    def _listed(self, feature: int) -> np.ndarray:
        length, missing, _ = self.sizes[feature]
        return self.order[feature, missing:length]

    def _lowest_weight(self, feature: int, weight: np.ndarray, total: float) -> float:
        rest = total - weight.take(self.order[feature, : self.sizes[feature, 0]] & ROW).sum()
        return float(rest) if rest > 1e-12 * total else 0.0

    def count_distinct(self, rows: np.ndarray | None) -> np.ndarray:
        """The number of values that each numeric feature takes in `rows`."""
        counts = self.sizes[:, 2].copy()
        if rows is not None:
            included = np.zeros(self.n_rows, bool)
            included.put(rows, True)  # NumPy can crash in `[]` by uint32 when memory runs out
            for feature in np.flatnonzero(counts).tolist():
                listed = self._listed(feature)
                ranks = np.cumsum(listed >> 31)[included.take(listed & ROW)]
                counts[feature] = np.count_nonzero(np.diff(ranks, prepend=0))
                counts[feature] += self._lowest_weight(feature, included, len(rows)) > 0
        return counts

    def _median(self, feature: int, weight: np.ndarray, total: float) -> float:
        rows = self._listed(feature) & ROW
        rows = rows[weight.take(rows) > 0]
        above = np.cumsum(weight.take(rows))
        half = (above[-1:].sum() + self._lowest_weight(feature, weight, total)) / 2
        if not half:
            return np.nan
        places = np.searchsorted(above, [half * (1 - 1e-12), half * (1 + 1e-12)])
        upper, lower = (
            float(self.column(feature)[rows[place]] if place < len(rows) else self.lowest[feature])
            for place in places
        )
        middle = lower / 2 + upper / 2
        return middle if lower < middle < upper else lower

    def imputed(self, weight: np.ndarray, pool: ThreadPool) -> "Prepared":
        """A copy with the median or mode for missing values. `weight` is 0 for unseen rows."""
        fill = np.full(len(self.n_levels), np.nan)
        codes = dict(self.codes)
        total = weight.sum()
        for feature in range(len(fill)):
            if feature not in codes:
                fill[feature] = self._median(feature, weight, total)
                continue
            counts = np.bincount(codes[feature] + 1, weight, 2)[1:]
            if counts.any():
                fill[feature] = mode = np.argmax(counts >= counts.max() * (1 - 1e-12))
                codes[feature] = np.where(codes[feature] < 0, np.int32(mode), codes[feature])
        order, sizes, lowest = self.order.copy(), self.sizes.copy(), self.lowest.copy()
        twin = replace(self, codes=codes, order=order, sizes=sizes, lowest=lowest, fill=fill)
        twin.sort(sizes[:, 1] > 0, pool)
        return twin


def unsorted(columns: Columns, n_levels: np.ndarray) -> Prepared:
    """Enough to grow on, given bins. `n_levels` is 0 for a numeric column."""
    width = len(n_levels)
    prepared = Prepared(
        columns=columns,
        n_rows=len(columns if isinstance(columns, np.ndarray) else columns[0]),
        n_levels=n_levels,
        combinable=np.zeros(width, bool),
        codes={},
        order=None,  # type: ignore[arg-type]
        sizes=np.zeros((width, 3), np.int32),
        lowest=np.zeros(width),
        used=np.ones(width, bool),
    )
    for feature in n_levels.nonzero()[0].tolist():
        codes = prepared.column(feature)
        codes = np.nan_to_num(codes, nan=-1) if codes.dtype.kind == "f" else codes
        prepared.codes[feature] = np.ascontiguousarray(codes, np.int32)
    return prepared


def used_columns(data: TrainingData) -> Prepared:
    """Those that are not left out, unsorted."""
    features, used, columns = data.schema.features, data.schema.used, data.columns
    columns = columns if len(used) == len(features) else [columns[index] for index in used]
    prepared = unsorted(columns, data.schema.n_levels.take(used))
    prepared.combinable = np.array([features[index].kind == "number" for index in used])
    prepared.used = np.array([not feature.left_out for feature in features])
    return prepared


def is_slow_to_sort(data: TrainingData) -> bool:
    return data.n_rows * len(data.schema.used) > _QUICK_CELLS


def prepare(data: TrainingData, pool: ThreadPool, verbose: object = False) -> Prepared:
    """Sort the columns, unless an earlier fit on the same Table has."""
    if "prepared" not in data.cache:
        with pool_progress("Sorting", verbose and is_slow_to_sort(data), pool):
            data.cache["prepared"] = used_columns(data).sorted(pool)
    return data.cache["prepared"]


def complete_features(data: TrainingData) -> np.ndarray:
    """For each feature, whether every row has a value. The sort has counted the numbers' gaps."""
    if (prepared := data.cache.get("prepared") or data.cache.get("counted")) is None:
        if isinstance(data.columns, np.ndarray):
            return ~np.isnan(data.columns.min(axis=0))
        least = np.array([column.min() for column in data.columns], float)
        return np.where(data.schema.n_levels, least >= 0, ~np.isnan(least))
    complete, found = np.zeros(len(prepared.used), bool), prepared.sizes[:, 1] == 0
    for feature, codes in prepared.codes.items():
        found[feature] = codes.min() >= 0
    complete[prepared.used] = found
    return complete
