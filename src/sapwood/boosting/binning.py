"""Columns as bin numbers, for boosting. BinRange in cython_core/prepare/bins.pxd has the layout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import tuning
from .._core.binning import BYTE_COLUMN_STRIDE, count_values, cut_evenly, fill_bins, list_places
from ..tree.plan import Plan
from ..tree.presort import ROW, Prepared

MAX_BINS = 65_535
_BYTE = 256
_COLUMNS_TRIED = 16  # the latest columns with room that a rare feature may join
_ROW_COST = 8  # what starting a row of a sparse histogram costs, in cells
_ROWS_PER_LEVEL = 16  # with fewer, a categorical feature is summed by row and gets no bins
_HEAVY_ROWS = 16  # to be heavy by its weight, a value must outweigh this many average rows


class Bins(NamedTuple):
    columns: np.ndarray  # (columns, rows), of 8 or 16 bits
    rows: np.ndarray  # the same transposed or, with `row_starts`, as list_places gives them
    row_starts: np.ndarray | None
    starts: np.ndarray  # per column, and one more: where its bins begin in a histogram
    ranges: np.ndarray  # per feature: column, first bin, bins, 1 if the first is for missing values
    edges: np.ndarray  # per bin: its lowest and highest value
    floors: np.ndarray  # per feature: the highest value in bin 0


class BinnedColumns(NamedTuple):
    """Bins before they are laid out for some rows."""

    cells: np.ndarray  # (columns, rows)
    edges: list[np.ndarray]  # per column: each bin's lowest and highest value
    categorical: np.ndarray  # per column: whether bin 0 counts like any other
    ranges: np.ndarray  # as in Bins
    floors: np.ndarray

    def of_rows(self, rows: np.ndarray) -> "BinnedColumns":
        return self._replace(cells=self.cells.take(rows, axis=1))

    def of_features(self, features: list[int]) -> "BinnedColumns":
        ranges = self.ranges[features]
        kept, ranges[:, 0] = np.unique(ranges[:, 0], return_inverse=True)
        edges = [self.edges[column] for column in kept]
        return BinnedColumns(
            self.cells[kept], edges, self.categorical[kept], ranges, self.floors[features]
        )

    def beside(self, other: "BinnedColumns") -> "BinnedColumns":
        """With the features of `other`, which must all be binned, after its own."""
        return BinnedColumns(
            np.vstack([self.cells, other.cells]),
            self.edges + other.edges,
            np.append(self.categorical, other.categorical),
            np.vstack([self.ranges, other.ranges + np.array([len(self.cells), 0, 0, 0], np.int32)]),
            np.append(self.floors, other.floors),
        )

    def laid_out(self) -> Bins:
        columns, n = self.cells, self.cells.shape[1]
        sizes = list(map(len, self.edges))
        counts = (
            n if keep else np.count_nonzero(c)
            for keep, c in zip(self.categorical, columns, strict=True)
        )
        sparse = (total := sum(counts)) + _ROW_COST * n < tuning.sparse_share * columns.size
        if not sparse and columns.itemsize == 1 and n >= tuning.even_rows:
            sizes = [BYTE_COLUMN_STRIDE] * len(sizes)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        edges = np.zeros((starts[-1], 2))
        for start, part in zip(starts.tolist(), self.edges, strict=False):
            edges[start : start + len(part)] = part
        if sparse:
            rows, row_starts = list_places(columns, starts, self.categorical.view(np.uint8), total)
        else:
            rows, row_starts = np.ascontiguousarray(columns.T), None
        return Bins(columns, rows, row_starts, starts, self.ranges, edges, self.floors)


def exact_bins_pay(prepared: Prepared, plan: Plan) -> bool:
    """Whether a bin for every value is faster than sorted lists. Both give the same trees."""
    depth = min(plan.max_depth, 16)
    nodes = min(2**depth, 2 * plan.max_leaf_nodes or np.inf)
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


def cut(sizes: np.ndarray, max_bins: int) -> np.ndarray:
    """Where each bin stops, among values of these sizes.

    A value that would fill a bin is heavy. It counts as one bin, however large it is, and the
    others share the rest evenly.
    """
    if len(sizes) <= max_bins:
        return np.arange(1, len(sizes) + 1)
    if int(sizes.max()) * max_bins < (total := sizes.sum()):
        return cut_evenly(sizes, np.array([len(sizes)]), np.array([max_bins]))
    largest = np.sort(sizes[sizes > 1])[::-1][: max_bins - 1]
    rest = total - np.append(0, np.cumsum(largest))
    full = (rest / (max_bins - np.arange(len(rest)))).min()
    # A bin apart may cost a second, for the values on its other side, so only a third get one.
    heavy = np.flatnonzero(sizes >= full)
    apart = heavy[np.argsort(-sizes[heavy], kind="stable")[: max_bins // 3]]
    bounds = np.unique(np.concatenate([[0, len(sizes)], apart, apart + 1]))
    sizes = np.minimum(sizes, full)
    # Each run between bounds gets a bin, and more in proportion to what that cannot hold.
    excess = np.cumsum((np.add.reduceat(sizes, bounds[:-1]) - full).clip(0))
    more = np.rint(excess * ((max_bins - len(excess)) / (excess[-1] or 1))).astype(np.intp)
    return cut_evenly(sizes, bounds[1:], 1 + np.diff(more, prepend=0))


def _with_weights(
    counts: np.ndarray, listed: np.ndarray, weight: np.ndarray, present: float, max_bins: int
) -> np.ndarray:
    """`counts`, raised for the values that are heavy by their share of the weight `present`."""
    least = max(present / max_bins, _HEAVY_ROWS)
    if len(counts) <= max_bins or counts.max() * weight.max() <= least:
        return counts
    held = np.add.reduceat(weight.take(listed & ROW), np.cumsum(counts[:-1]) - counts[:-1])
    held = np.append(held, present - held.sum())
    return np.where(held > least, len(weight) + held, counts)


def bin_columns(
    prepared: Prepared,
    max_bins: int,
    weight: np.ndarray | None = None,
    features: Sequence[int] | None = None,
) -> BinnedColumns:
    """Of some `features`, or all. Bins count rows; `weight`, of mean 1, only marks heavy values."""
    features = range(len(prepared.n_levels)) if features is None else features
    n, levels = prepared.n_rows, prepared.n_levels[list(features)]
    binned_levels = levels <= min(max(_BYTE - 1, n // _ROWS_PER_LEVEL), MAX_BINS)
    most = max(
        min(prepared.sizes[:, 2].max(), max_bins), levels.max(where=binned_levels, initial=0)
    )
    packer = _Packer(n, max(len(levels), 1), wide=most >= _BYTE)
    ranges, floors = np.full((len(levels), 4), -1, np.int32), prepared.lowest[list(features)]
    all_edges = {}
    for place, feature in enumerate(features):
        if feature in prepared.codes:
            if binned_levels[place]:
                ranges[place, 0], _ = packer.place(levels[place], None)
                packer.cells[ranges[place, 0]] = prepared.codes[feature] + 1
            continue
        length, missing, distinct = prepared.sizes[feature].tolist()
        entries, missing_bins = prepared.order[feature, :length], int(missing > 0)
        absent, listed = entries[:missing].astype(np.intp), entries[missing:]
        counts = sizes = count_values(listed, max(distinct, 1), n - length)
        if weight is not None:
            sizes = _with_weights(counts, listed, weight, n - weight[absent].sum(), max_bins)
        stops = cut(sizes, max_bins)
        count = len(stops) - 1  # the last is bin 0 of the column
        rare = (entries & ROW).astype(np.intp) if 2 * length < n else None
        column, first = packer.place(missing_bins + count, rare)
        cells, edges = packer.cells[column], np.full((count + 1, 2), floors[place])
        cells[absent] = first
        fill_bins(
            prepared.column(feature), listed, counts, stops, first + missing_bins, cells, edges
        )
        floors[place] = edges[count, 1]
        ranges[place] = column, first, missing_bins + count, missing_bins
        all_edges[column, first + missing_bins] = edges[:count]
    by_column = [np.zeros((size, 2)) for size in packer.taken or [1]]
    for (column, first), part in all_edges.items():
        by_column[column][first:][: len(part)] = part
    categorical = np.zeros(len(by_column), bool)
    categorical[ranges[(levels > 0) & binned_levels, 0]] = True
    return BinnedColumns(packer.cells[: len(by_column)], by_column, categorical, ranges, floors)
