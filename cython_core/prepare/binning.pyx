"""Cut a sorted list into bins of about equal size."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from common.base cimport intp
from common.columns cimport Column, cell, view_columns
from common.sorted_list cimport FIRST, SLOT
from prepare.bins cimport BIN_STRIDE, Bin

cnp.import_array()

BYTE_COLUMN_STRIDE = BIN_STRIDE

ctypedef fused Size:
    int32_t
    double


def count_values(const uint32_t[::1] entries, intp distinct, intp n_lowest):
    """The rows of each of `distinct` values, from the highest down. The lowest is not listed."""
    cdef int32_t[::1] counts = np.empty(distinct, np.int32)
    cdef intp i, value = -1
    cdef int32_t count = 0, is_first
    with nogil:
        for i in range(entries.shape[0]):
            is_first = (entries[i] & FIRST) != 0
            value, count = value + is_first, (count & (is_first - 1)) + 1
            counts[value] = count
        counts[distinct - 1] = <int32_t>n_lowest
    return counts.base


def cut_evenly(const Size[::1] sizes, const intp[::1] ends, const intp[::1] n_bins):
    """Where each bin stops, when the run of values up to each of `ends` gets its `n_bins`."""
    cdef intp[::1] stops = np.empty(np.sum(n_bins), np.intp)
    cdef intp i, run, left, end, stop = 0, used = 0
    cdef double rest, held
    with nogil:
        for run in range(ends.shape[0]):
            end, left, rest = ends[run], n_bins[run], 0
            for i in range(stop, end):
                rest += sizes[i]
            while stop < end:
                # Take one value, then more while that brings the bin nearer to its share of the
                # rest and leaves a value for each bin to come.
                held = sizes[stop]
                stop = end if left == 1 else stop + 1
                while stop <= end - left and (2 * held + sizes[stop]) * left <= 2 * rest:
                    held += sizes[stop]
                    stop += 1
                stops[used] = stop
                used, left, rest = used + 1, left - 1, rest - held
    return stops.base[:used]


def fill_bins(
    values, const uint32_t[::1] entries, const int32_t[::1] counts, const intp[::1] stops,
    intp first, Bin[::1] bins, double[:, ::1] edges,
):
    """Give the listed rows bins from `first` on, and write each bin's lowest and highest value.

    The rows of the last bin stay in bin 0 with those that are not listed. Its highest value is
    written if any of them is listed.
    """
    cdef list keep = []
    cdef Column* column = view_columns([values], 1, keep)
    cdef intp i, used, start = 0, stop = 0, last = stops.shape[0] - 1
    with nogil:
        for used in range(last):
            for i in range(stops[used - 1] if used else 0, stops[used]):
                stop += counts[i]
            for i in range(start, stop):
                bins[entries[i] & SLOT] = <Bin>(first + used)
            edges[used, 0] = cell(column, entries[stop - 1] & SLOT)
            edges[used, 1] = cell(column, entries[start] & SLOT)
            start = stop
        if start < entries.shape[0]:
            edges[last, 1] = cell(column, entries[start] & SLOT)


def list_places(
    const Bin[:, ::1] columns, const int32_t[::1] starts, const uint8_t[::1] keep_zero, intp total
):
    """Each row's places in a histogram, end to end, and where each row's begin.

    Bin 0 is left out, except in the columns flagged `keep_zero`. `total` is how many remain.
    """
    cdef uint32_t[::1] places = np.empty(total + 1, np.uint32)
    cdef int64_t[::1] row_starts = np.zeros(columns.shape[1] + 1, np.int64)
    cdef intp row, column, count = 0
    with nogil:
        for row in range(columns.shape[1]):
            for column in range(columns.shape[0]):
                places[count] = starts[column] + columns[column, row]
                count += keep_zero[column] | (columns[column, row] != 0)
            row_starts[row + 1] = count
    return places.base, row_starts.base
