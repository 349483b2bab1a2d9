"""Columns that a model works out from a row's own: weighted sums, and numbers for levels."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from common.base cimport intp
from common.columns cimport Column, copy_cells, count_rows, view_columns
from tree.nodes cimport Term, term_value

cnp.import_array()

cdef enum:
    BLOCK = 256


def extend(columns, intp n_features, derived):
    """The columns as doubles, and then those of a boosting.derived.Derived; in column order."""
    cdef list keep = []
    cdef const Column* source = view_columns(columns, n_features, keep)
    cdef const int32_t[::1] features = derived.features
    cdef const int64_t[::1] starts = derived.starts
    cdef const double[::1] numbers = derived.numbers
    cdef intp n = count_rows(columns), column, count, start = 0
    cdef double[:, ::1] out = np.empty((n_features + len(features), n))
    with nogil:
        while start < n:
            count = min(BLOCK, n - start)
            for column in range(n_features):
                copy_cells(&source[column], start, NULL, count, &out[column, start], 1)
            for column in range(features.shape[0]):
                fill_column(
                    &out[0, start], n, count, features[column], &numbers[starts[column]],
                    starts[column + 1] - starts[column], &out[n_features + column, start],
                )
            start += count
    return out.base.T


cdef void fill_column(
    const double* cells, intp stride, intp count, intp feature, const double* numbers, intp size,
    double* out,
) noexcept nogil:
    """A sum is the same, and in the same order, as that of nodes.rule_side."""
    cdef Term term
    cdef const double* values
    cdef intp i, j
    if feature >= 0:
        values = cells + feature * stride
        for i in range(count):
            out[i] = numbers[<intp>values[i] + 1 if 0 <= values[i] < size - 1 else 0]
        return
    for i in range(count):
        out[i] = 0
    for j in range(size // 3):
        term = (<const Term*>numbers)[j]
        values = cells + <intp>term.feature * stride
        for i in range(count):
            out[i] += term_value(&term, values[i])
