"""Prediction with many small trees, by testing every split on a whole vector of rows at once.

Each value is first replaced by its rank among the thresholds of its feature, in 16 bits. Then a
split costs a few instructions for 32 rows, where walking costs a dozen for each.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, uint16_t

from common.base cimport intp, keep_loops_apart
from common.columns cimport Column, copy_cells, view_columns

cnp.import_array()

cdef enum:
    BLOCK = 128
    MISSING = 65535

cdef packed struct Split:
    int32_t column   # among the features in use
    uint16_t node
    uint16_t right   # the right child
    uint16_t first   # the ranks from `first` on, `width` in number, go right
    uint16_t width


cdef inline void rank_values(
    const double* values, const double* thresholds, intp count, uint16_t* ranks
) noexcept nogil:
    """The number of thresholds below each value, by eight binary searches abreast."""
    cdef const double* place[8]
    cdef intp i, j, half, left
    for i in range(0, BLOCK, 8):
        for j in range(8):
            place[j] = thresholds
        left = count
        while left > 1:
            half = left >> 1
            for j in range(8):
                place[j] += half & -<intp>(place[j][half] < values[i + j])
            left -= half
        for j in range(8):
            ranks[i + j] = <uint16_t>(place[j] - thresholds + (place[j][0] < values[i + j]))
    for i in range(BLOCK):
        ranks[i] = MISSING if values[i] != values[i] else ranks[i]


cdef inline void add_tree(
    const Split* splits, intp count, const uint16_t* ranks, const double* values, double* sums
) noexcept nogil:
    cdef uint16_t[BLOCK] at
    cdef const uint16_t* column
    cdef uint16_t node, left, right, first, width, child, here
    cdef intp i, j
    for j in range(BLOCK):
        at[j] = 0
    for i in range(count):  # in preorder, so a row reaches a split before that is tested
        keep_loops_apart()
        node, left, right = splits[i].node, splits[i].node + 1, splits[i].right
        column, first, width = ranks + splits[i].column * BLOCK, splits[i].first, splits[i].width
        for j in range(BLOCK):
            child = right if <uint16_t>(column[j] - first) < width else left
            here = at[j]
            at[j] = child if here == node else here
    for j in range(BLOCK):
        sums[j] += values[at[j]]


def add_leaves(layout, columns, double[:, ::1] out, intp start, intp stop):
    """As Predictor.route with a float64 `out`. `layout` is a boosting.small_trees.Layout."""
    cdef list keep = []
    cdef const Column* source = view_columns(columns, layout.n_features, keep)
    cdef const Split[::1] splits = layout.splits
    cdef const intp[::1] features = layout.features, first_threshold = layout.first_threshold
    cdef const intp[::1] first_split = layout.first_split
    cdef const double[::1] thresholds = layout.thresholds, values = layout.values
    cdef intp i, j, count, tree, groups = out.shape[1]
    cdef uint16_t[:, ::1] ranks = np.empty((len(features), BLOCK), np.uint16)
    cdef double[:, ::1] sums = np.zeros((groups, BLOCK))
    cdef double[::1] cells = np.zeros(BLOCK)
    with nogil:
        while start < stop:
            count = min(BLOCK, stop - start)
            for i in range(features.shape[0]):
                copy_cells(&source[features[i]], start, NULL, count, &cells[0], 1)
                rank_values(
                    &cells[0], &thresholds[first_threshold[i]],
                    first_threshold[i + 1] - first_threshold[i], &ranks[i, 0],
                )
            for j in range(count):
                for i in range(groups):
                    sums[i, j] = out[start + j, i]
            for tree in range(first_split.shape[0] - 1):
                add_tree(
                    &splits[0] + first_split[tree], first_split[tree + 1] - first_split[tree],
                    &ranks[0, 0], &values[2 * first_split[tree] + tree], &sums[tree % groups, 0],
                )
            for j in range(count):
                for i in range(groups):
                    out[start + j, i] = sums[i, j]
            start += count
