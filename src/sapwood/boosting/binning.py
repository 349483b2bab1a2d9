"""Columns as bin numbers, for boosting. BinRange in cython_core/prepare/bins.pxd has the layout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import tuning
from .._core.binning import BYTE_COLUMN_STRIDE, count_values, cut_evenly, fill_bins, list_places
from .._core.thread_pool import ThreadPool
from ..data import TrainingData
from ..progress import Watch, progress
from ..tree.plan import Plan
from ..tree.presort import ROW, Prepared, is_slow_to_sort, prepare, used_columns
from .storing import is_stored, zeros

MAX_BINS = 65_535
_BYTE = 256
_COLUMNS_TRIED = 16  # the latest columns with room that a rare feature may join
_ROW_COST = 8  # what starting a row of a sparse histogram costs, in cells
_STORED_SHARE = 0.25  # of cells, up to which their list takes no more memory than all bins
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
        cells = zeros(len(self.cells), len(rows), self.cells.dtype)
        self.cells.take(rows, axis=1, out=cells, mode="clip")  # which needs no buffer
        return self._replace(cells=cells)

    def of_features(self, features: list[int]) -> "BinnedColumns":
        ranges = self.ranges[features]
        kept, ranges[:, 0] = np.unique(ranges[:, 0], return_inverse=True)
        edges = [self.edges[column] for column in kept]
        return BinnedColumns(
            self.cells[kept], edges, self.categorical[kept], ranges, self.floors[features]
        )

    def beside(self, *others: "BinnedColumns") -> "BinnedColumns":
        """With the features of `others`, which must all be binned, after its own."""
        parts, edges, ranges = [self, *others], list[np.ndarray](), []
        for part in parts:
            ranges.append(part.ranges + np.array([len(edges), 0, 0, 0], np.int32))
            edges += part.edges
        columns, _, categorical, _, floors = zip(*parts, strict=True)
        cells = zeros(len(edges), self.cells.shape[1], np.result_type(*{c.dtype for c in columns}))
        np.concatenate(columns, out=cells)
        return BinnedColumns(
            cells, edges, np.concatenate(categorical), np.vstack(ranges), np.concatenate(floors)
        )

    def laid_out(self) -> Bins:
        columns, n = self.cells, self.cells.shape[1]
        counts = (
            n if keep else np.count_nonzero(c)
            for keep, c in zip(self.categorical, columns, strict=True)
        )
        share = min(tuning.sparse_share, _STORED_SHARE if is_stored(columns.size) else np.inf)
        sparse = (total := sum(counts)) + _ROW_COST * n < share * columns.size
        if not sparse:
            return self.dense(even=n >= tuning.even_rows)
        starts, edges = self._places(even=False)
        rows, row_starts = list_places(columns, starts, self.categorical.view(np.uint8), total)
        return Bins(columns, rows, row_starts, starts, self.ranges, edges, self.floors)

    def dense(self, even: bool) -> Bins:
        """With `even`, columns of bytes all take the same room in a histogram."""
        starts, edges = self._places(even and self.cells.itemsize == 1)
        rows = np.ascontiguousarray(self.cells.T)
        return Bins(self.cells, rows, None, starts, self.ranges, edges, self.floors)

    def _places(self, even: bool) -> tuple[np.ndarray, np.ndarray]:
        """The `starts` and `edges` of Bins."""
        sizes = [BYTE_COLUMN_STRIDE if even else len(part) for part in self.edges]
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        edges = np.zeros((starts[-1], 2))
        for start, part in zip(starts.tolist(), self.edges, strict=False):
            edges[start : start + len(part)] = part
        return starts, edges


def exact_bins_pay(prepared: Prepared, plan: Plan) -> bool:
    """Whether a bin for every value is faster than sorted lists. Both give the same trees."""
    depth = min(plan.max_depth, 16)
    nodes = min(2**depth, 2 * plan.max_leaf_nodes or np.inf)
    distinct, cells = prepared.sizes[:, 2], depth * prepared.order.size
    return distinct.max() <= MAX_BINS and distinct.sum() * nodes < tuning.bins_per_cell * cells


class _Packer:
    """Hands out columns. Features that are never above their lowest value together share one."""

    def __init__(self, n_rows: int, n_features: int, wide: bool) -> None:
        self.cells = zeros(n_features, n_rows, np.uint16 if wide else np.uint8)
        self.room = MAX_BINS + 1 if wide else _BYTE
        self.taken: list[int] = []  # per column, the bins in use
        self.shared: list[int] = []

    def widen(self) -> None:
        """Go on with 16 bits a cell."""
        if self.room == _BYTE:
            narrow, self.room = self.cells[: len(self.taken)], MAX_BINS + 1
            self.cells = zeros(len(self.cells), narrow.shape[1], np.uint16)
            self.cells[: len(narrow)] = narrow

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


def _batch(prepared: Prepared, threads: int) -> int:
    """How many columns to sort at once: more even out the threads, and share rows' cache lines."""
    if prepared.column(0).strides[0] > 8:
        return 16 * threads
    return threads if is_stored(prepared.n_rows * len(prepared.n_levels)) else 4 * threads


def bin_columns(
    prepared: Prepared,
    max_bins: int,
    weight: np.ndarray | None = None,
    features: Sequence[int] | None = None,
    pool: ThreadPool | None = None,
    watch: Watch | None = None,
    all_levels: bool = False,
) -> BinnedColumns:
    """Of some `features`, or all. Bins count rows; `weight`, of mean 1, only marks heavy values.

    Columns that are not sorted yet are sorted on `pool`, a few at a time.
    With `all_levels`, a categorical feature gets bins however few rows its levels have.
    """
    features = range(len(prepared.n_levels)) if features is None else features
    n, levels = prepared.n_rows, prepared.n_levels[list(features)]
    room = MAX_BINS if all_levels else max(_BYTE - 1, n // _ROWS_PER_LEVEL)
    binned_levels = levels <= min(room, MAX_BINS)
    most = max(
        min(prepared.sizes[:, 2].max(), max_bins), levels.max(where=binned_levels, initial=0)
    )
    packer = _Packer(n, max(len(levels), 1), wide=most >= _BYTE)
    ranges, floors = np.full((len(levels), 4), -1, np.int32), np.zeros(len(levels))
    pool, numeric = pool or ThreadPool(), [one for one in features if one not in prepared.codes]
    lists, all_edges = prepared.lists(numeric, pool, _batch(prepared, pool.threads)), {}
    for place, feature in enumerate(features):
        if watch:
            watch(place / len(features))
        if feature in prepared.codes:
            if binned_levels[place]:
                ranges[place, 0], _ = packer.place(levels[place], None)
                packer.cells[ranges[place, 0]] = prepared.codes[feature] + 1
            continue
        entries = next(lists)
        length, missing, distinct = prepared.sizes[feature].tolist()
        floors[place], missing_bins = prepared.lowest[feature], int(missing > 0)
        if min(distinct, max_bins) >= _BYTE:
            packer.widen()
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


def bin_table(
    data: TrainingData,
    max_bins: int,
    weight: np.ndarray | None,
    features: list[int] | None,
    pool: ThreadPool,
    verbose: object,
) -> tuple[Prepared, BinnedColumns]:
    """The columns, and `bin_columns` of them.

    A large table's sorted lists are never held together. A reused Table keeps its latest bins.
    """
    if "prepared" in data.cache or data.n_rows * len(data.schema.used) < tuning.streamed_cells:
        prepared = prepare(data, pool)
        return prepared, bin_columns(prepared, max_bins, weight, features)
    settings, their_weight, binned = data.cache.get("bins", (None, None, None))
    if settings == (max_bins, features) and np.array_equal(their_weight, weight):  # type: ignore[arg-type]
        return data.cache["counted"], binned
    del their_weight, binned
    data.cache.pop("bins", None)
    prepared = used_columns(data)
    with progress("Binning", verbose and is_slow_to_sort(data)) as watch:
        binned = bin_columns(prepared, max_bins, weight, features, pool, watch)
    data.cache.update(counted=prepared, bins=((max_bins, features), weight, binned))
    return prepared, binned
