"""Cut a sorted list into bins of about equal size."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from base cimport intp
from columns cimport Column, cell, view_columns
from entries cimport FIRST, SLOT
from state cimport BIN_STRIDE, Bin

cnp.import_array()

BYTE_COLUMN_STRIDE = BIN_STRIDE


def fill_bins(
    values, const uint32_t[::1] entries, intp distinct, intp n_bins, intp first,
    Bin[::1] bins, double[:, ::1] edges, bint spill,
):
    """Give the listed rows, which hold `distinct` values, bins from `first` on.

    Writes each bin's lowest and highest value to `edges`, and returns the number of bins used.
    With `spill`, the rows of the last bin join those that are not listed, and it is not counted.
    """
    cdef list keep = []
    cdef Column* column = view_columns([values], 1, keep)
    cdef intp i, start = 0, stop = 0, end, used = 0, n = entries.shape[0]
    with nogil:
        while start < n:
            # Take one value, then more while that brings the bin nearer to its share of the rows
            # and leaves a value for each bin to come.
            while stop < n:
                end = stop + 1
                while end < n and not entries[end] & FIRST:
                    end += 1
                if stop > start and used + 1 < n_bins and (
                    distinct < n_bins - used
                    or (stop + end - 2 * start) * (n_bins - used) > 2 * (n - start)
                ):
                    break
                stop, distinct = end, distinct - 1
            for i in range(start, start if spill and stop == n else stop):
                bins[entries[i] & SLOT] = <Bin>(first + used)
            edges[used, 0] = cell(column, entries[stop - 1] & SLOT)
            edges[used, 1] = cell(column, entries[start] & SLOT)
            start, used = stop, used + 1
    return used - spill


def list_places(
    const Bin[:, ::1] columns, const int32_t[::1] starts, const uint8_t[::1] whole, intp total
):
    """Each row's places in a tally, end to end, and where each row's begin.

    Bin 0 is left out, except in the columns flagged `whole`. `total` is how many remain.
    """
    cdef uint32_t[::1] places = np.empty(total + 1, np.uint32)
    cdef int64_t[::1] row_starts = np.zeros(columns.shape[1] + 1, np.int64)
    cdef intp row, column, count = 0
    with nogil:
        for row in range(columns.shape[1]):
            for column in range(columns.shape[0]):
                places[count] = starts[column] + columns[column, row]
                count += whole[column] | (columns[column, row] != 0)
            row_starts[row + 1] = count
    return places.base, row_starts.base
