"""Columns as bin numbers, for boosting. BinRange in cython_core/state.pxd has the layout."""

from typing import Any, NamedTuple

import numpy as np

from .._core import tuning
from .._core.binning import BYTE_COLUMN_STRIDE, fill_bins, list_places
from ..data.prepared import ROW, Prepared
from ..tree.plan import Plan

MAX_BINS = 65_535
_BYTE = 256
_COLUMNS_TRIED = 16  # the latest columns with room that a rare feature may join
_ROW_COST = 8  # what starting a row of a sparse tally costs, in cells
_ROWS_PER_LEVEL = 16  # with fewer, a categorical feature is tallied by row and gets no bins


class Bins(NamedTuple):
    columns: np.ndarray  # (columns, rows), of 8 or 16 bits
    rows: np.ndarray  # the same transposed or, with `row_starts`, as list_places gives them
    row_starts: np.ndarray | None
    starts: np.ndarray  # per column, and one more: where its bins begin in a tally
    ranges: np.ndarray  # per feature: column, first bin, bins, whether the first is for gaps
    edges: np.ndarray  # per bin: its lowest and highest value
    floors: np.ndarray  # per feature: the highest value in bin 0


def exact_bins_pay(prepared: Prepared, plan: Plan) -> bool:
    """Whether a bin for every value is faster than sorted lists. Both give the same trees."""
    depth = min(plan.max_depth, 16)
    nodes = min(2**depth, 2 * plan.max_leaves or np.inf)
    distinct, cells = prepared.sizes[:, 2], depth * prepared.order.size
    return distinct.max() <= MAX_BINS and distinct.sum() * nodes < tuning.bins_per_cell * cells


class _Packer:
    """Hands out columns. Features that are never above their lowest value together share one."""

    def __init__(self, n_rows: int, n_features: int, wide: bool) -> None:
        self.cells = np.zeros((n_features, n_rows), np.uint16 if wide else np.uint8)
        self.room = MAX_BINS + 1 if wide else _BYTE
        self.taken: list[int] = []  # per column, the bins in use
        self.shared: list[int] = []

    def place(self, count: int, rows: np.ndarray | None) -> tuple[int, int]:
        """The column and first bin for `count` bins, which hold only `rows` if those are given."""
        column = len(self.taken)
        if rows is not None:
            roomy = [c for c in self.shared if self.taken[c] + count <= self.room]
            free = (
                c
                for c in roomy[-_COLUMNS_TRIED:]
                if not (self.cells[c, rows[:32]].any() or self.cells[c, rows].any())
            )
            column = next(free, column)
        if column == len(self.taken):
            self.taken.append(1)
            self.shared += [] if rows is None else [column]
        self.taken[column] += count
        return column, self.taken[column] - count

    def finish(self, categorical: np.ndarray) -> tuple[Any, ...]:
        """The first four fields of Bins. In `categorical` columns, bin 0 counts like any other."""
        sizes = self.taken or [1]
        columns = self.cells[: len(sizes)]
        whole = np.isin(np.arange(len(sizes)), categorical)
        n = columns.shape[1]
        total = sum(
            n if keep else np.count_nonzero(c) for keep, c in zip(whole, columns, strict=True)
        )
        sparse = total + _ROW_COST * n < tuning.sparse_share * columns.size
        if not sparse and self.room == _BYTE:
            sizes = [BYTE_COLUMN_STRIDE] * len(sizes)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        if sparse:
            return columns, *list_places(columns, starts, whole.view(np.uint8), total), starts
        return columns, np.ascontiguousarray(columns.T), None, starts


def bin_columns(prepared: Prepared, max_bins: int) -> Bins:
    n, levels = prepared.n_rows, prepared.n_levels
    binned_levels = levels <= min(max(_BYTE - 1, n // _ROWS_PER_LEVEL), MAX_BINS)
    most = max(
        min(prepared.sizes[:, 2].max(), max_bins), levels.max(where=binned_levels, initial=0)
    )
    packer = _Packer(n, len(levels), wide=most >= _BYTE)
    ranges, floors = np.full((len(levels), 4), -1, np.int32), prepared.lowest.copy()
    all_edges = {}
    for feature in range(len(levels)):
        if feature in prepared.codes:
            if binned_levels[feature]:
                ranges[feature, 0], _ = packer.place(levels[feature], None)
                packer.cells[ranges[feature, 0]] = prepared.codes[feature] + 1
            continue
        length, missing, distinct = prepared.sizes[feature].tolist()
        entries, gaps = prepared.order[feature, :length], int(missing > 0)
        listed = max(distinct - 1, 0)  # the lowest value is bin 0 of the column
        count = min(listed, max_bins - 1)
        spill = listed > count and (n - length) * max_bins < n - missing  # too few for a bin
        column, first = packer.place(gaps + count, entries & ROW if 2 * length < n else None)
        cells, edges = packer.cells[column], np.zeros((count + 1, 2))
        cells[entries[:missing]] = first * gaps
        values = prepared.column(feature)
        count = fill_bins(
            values, entries[missing:], listed, count + spill, first + gaps, cells, edges, spill
        )
        floors[feature] = edges[count, 1] if spill else floors[feature]
        ranges[feature] = column, first, gaps + count, gaps
        all_edges[column, first + gaps] = edges[:count]
    columns, rows, row_starts, starts = packer.finish(ranges[(levels > 0) & binned_levels, 0])
    edges = np.zeros((starts[-1], 2))
    for (column, first), part in all_edges.items():
        edges[starts[column] + first :][: len(part)] = part
    return Bins(columns, rows, row_starts, starts, ranges, edges, floors)
