"""Columns as bytes, for boosting's tallies. BinRange in cython_core/state.pxd has the layout."""

from typing import NamedTuple

import numpy as np

from .._core.binning import fill_bins
from ..data.prepared import ROW, Prepared

BINS = 256
_COLUMNS_TRIED = 16  # the latest columns with room that a rare feature may join


class Bins(NamedTuple):
    matrix: np.ndarray  # (rows, columns)
    columns: np.ndarray  # the same, transposed
    ranges: np.ndarray  # per feature: column, first bin, bins, whether the first is for gaps
    edges: np.ndarray  # per feature and bin: the lowest and the highest value


def bin_columns(prepared: Prepared, max_bins: int) -> Bins:
    """A categorical feature with too many levels for a byte stays out, and is tallied by row."""
    n, width = prepared.n_rows, len(prepared.n_levels)
    columns = np.zeros((width, n), np.uint8)
    ranges, edges = np.zeros((width, 4), np.int32), np.zeros((width, BINS, 2))
    taken: list[int] = []  # per column, the bins in use
    shared: list[int] = []  # the columns that hold rare features
    for feature in range(width):
        if feature in prepared.codes:
            ranges[feature, 0] = len(taken) if prepared.n_levels[feature] < BINS else -1
            if ranges[feature, 0] >= 0:
                columns[len(taken)] = prepared.codes[feature] + 1
                taken.append(BINS)
            continue
        length, missing, distinct = prepared.sizes[feature].tolist()
        entries, has_gaps = prepared.order[feature, :length], int(missing > 0)
        listed = max(distinct - 1, 0)  # the lowest value is bin 0 of the column
        count = min(listed, max_bins - 1)
        spill = listed > count and (n - length) * max_bins < n - missing  # too few for a bin
        column = len(taken)
        if rare := 2 * length < n:
            rows = entries & ROW
            roomy = [c for c in shared if taken[c] + has_gaps + count <= BINS][-_COLUMNS_TRIED:]
            free = (c for c in roomy if not (columns[c, rows[:32]].any() or columns[c, rows].any()))
            column = next(free, column)
        if column == len(taken):
            taken.append(1)
            shared += [column] * rare
        first = taken[column]
        if missing:
            columns[column, entries[:missing]] = first
        count = has_gaps + fill_bins(
            prepared.column(feature),
            entries[missing:],
            listed,
            count + spill,
            first + has_gaps,
            columns[column],
            edges[feature, has_gaps:],
            spill,
        )
        if not spill:
            edges[feature, count] = prepared.lowest[feature]
        ranges[feature] = column, first, count, has_gaps
        taken[column] += count
    columns = columns[: max(len(taken), 1)]
    return Bins(np.ascontiguousarray(columns.T), columns, ranges, edges)
