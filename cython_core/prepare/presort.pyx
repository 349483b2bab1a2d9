"""Sort every column once, into the lists that sorted_list.pxd describes."""

import numpy as np

from . import tuning

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, rint
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from common.base cimport atomic_add, data_of, falling_key, intp, prefetch, value_of_key
from common.columns cimport Column, copy_cells, count_rows, fill_missing, view_columns
from common.sorted_list cimport FIRST, LOWEST, SLOT, Span, sort_values
from common.sorting cimport Sorter, find_sorter
from threads.task_queue cimport TaskQueue, poll_interrupts, queue_of, run_tasks

cnp.import_array()

cdef enum:
    BLOCK_ROWS = 64        # rows transposed at a time
    COUNTING_RANGE = 16384  # whole numbers within this range are sorted by counting

cdef struct Range:
    double lowest
    double highest
    bint integer


cdef inline Range find_range(const double* values, intp count) noexcept nogil:
    """In integers and without an early exit, so that the loops vectorise."""
    cdef uint64_t key, top = falling_key(-INFINITY), bottom = falling_key(INFINITY), known
    cdef double rounder = 6755399441055744.0  # adding 1.5 * 2**52 drops the fraction
    cdef intp i, fractions = 0
    for i in range(count):
        key, known = falling_key(values[i]), -<uint64_t>(values[i] == values[i])
        top, bottom = min(top, key | ~known), max(bottom, key & known)
    cdef Range found = Range(value_of_key(bottom), value_of_key(top), False)
    if fabs(found.lowest) < 1e15 and found.highest - found.lowest < min(COUNTING_RANGE, count):
        for i in range(count if rint(found.lowest) == found.lowest else 0):
            fractions += fabs((values[i] + rounder) - rounder - values[i]) > 0
        found.integer = not fractions and rint(found.lowest) == found.lowest
    return found


cdef inline intp sort_by_counting(
    const double* values, intp count, Range extent, uint32_t* listed_rows, Span* span
) noexcept nogil:
    """Like sort_values, for whole numbers in a narrow range. Bucket 0 holds the missing rows."""
    cdef uint32_t[COUNTING_RANGE + 2] place
    cdef uint32_t* buckets = listed_rows + count
    cdef intp n_buckets = <intp>(extent.highest - extent.lowest) + 1
    cdef intp i, listed = 0, distinct = 0
    cdef uint32_t size, total = 0
    cdef double value
    memset(place, 0, (n_buckets + 1) * sizeof(uint32_t))
    for i in range(count):
        listed_rows[listed] = <uint32_t>i
        listed += values[i] != extent.lowest
    for i in range(listed):
        value = values[listed_rows[i]]
        buckets[i] = <uint32_t>(extent.highest - value + 1) if value == value else 0
        place[buckets[i]] += 1
    span.length, span.missing = <int32_t>listed, <int32_t>place[0]
    for i in range(n_buckets):
        size = place[i]
        place[i] = total
        total += size
    for i in range(listed):
        span.entries[place[buckets[i]]] = listed_rows[i]
        place[buckets[i]] += 1
    for i in range(1, n_buckets):
        if place[i] > place[i - 1]:
            span.entries[place[i - 1]] |= FIRST
            distinct += 1
    return distinct


cdef inline void look_ahead(
    const Column* first, const Column* last, intp start, intp stop
) noexcept nogil:
    cdef intp row
    for row in range(start, stop):
        prefetch(first.data + row * first.stride)
        prefetch(last.data + row * last.stride)


cdef class Sorting:
    """What the threads of one sort share. A task is a batch of neighbouring features."""

    cdef TaskQueue* queue
    cdef Sorter sorter
    cdef Column* columns
    cdef intp n_rows, n_chosen, batch
    cdef const int32_t* chosen
    cdef uint32_t* order
    cdef int32_t* sizes
    cdef double* lowest
    cdef const double* fill
    cdef double* scratch
    cdef list keep

    cdef int sort_batch(self, intp index, int thread) except -1 nogil:
        cdef intp n = self.n_rows, first = index * self.batch
        cdef intp width = min(self.batch, self.n_chosen - first)
        cdef double* values = self.scratch + thread * (self.batch + 1) * (n + 8)
        cdef void* keys = values + self.batch * (n + 8)
        cdef intp j, feature, distinct, start = 0
        cdef Range extent
        cdef Span span
        while start < n:
            if width > 1:
                look_ahead(
                    &self.columns[self.chosen[first]],
                    &self.columns[self.chosen[first + width - 1]],
                    start + BLOCK_ROWS, min(start + 2 * BLOCK_ROWS, n),
                )
            for j in range(width):
                copy_cells(
                    &self.columns[self.chosen[first + j]], start, NULL,
                    min(BLOCK_ROWS, n - start), values + j * (n + 8) + start, 1,
                )
            start += BLOCK_ROWS
        for j in range(width):
            poll_interrupts(self.queue, thread)
            feature = self.chosen[first + j]
            span.entries = self.order + feature * n
            if self.fill != NULL:
                fill_missing(values, n, self.fill[feature])
            extent = find_range(values, n)
            if extent.integer:
                distinct = sort_by_counting(values, n, extent, <uint32_t*>keys, &span)
            else:
                distinct = sort_values(
                    self.sorter, values, n, extent.lowest, <uint64_t*>keys, &span
                )
            self.sizes[3 * feature] = span.length
            self.sizes[3 * feature + 1] = span.missing
            self.sizes[3 * feature + 2] = <int32_t>(distinct + (span.length < n))
            self.lowest[feature] = extent.lowest
            values += n + 8
            atomic_add(&self.queue.done, 1)
        return 0


cdef int sort_task(void* sorting, intp index, int thread) except -1 nogil:
    return (<Sorting>sorting).sort_batch(index, thread)


def sort_columns(
    columns, const int32_t[::1] chosen, order, sizes, lowest, fill, pool, list scratch=None
):
    """Fill `order`, `lowest` and `sizes` = (length, missing, distinct) for `chosen` features.

    `scratch`, a list that starts empty, keeps the working memory from one call to the next.
    """
    cdef Sorting sorting = Sorting()
    cdef intp n_features = len(order)
    if not len(chosen):
        return
    pool.hold(sorting)
    sorting.keep = [chosen, order, sizes, lowest, fill]
    sorting.queue = queue_of(pool)
    sorting.queue.done, sorting.queue.total = 0, len(chosen)
    sorting.sorter = find_sorter(tuning.numpy_sorts)
    sorting.columns = view_columns(columns, n_features, sorting.keep)
    sorting.n_rows, sorting.n_chosen, sorting.chosen = count_rows(columns), len(chosen), &chosen[0]
    sorting.order = <uint32_t*>data_of(order, cnp.NPY_UINT32, n_features * sorting.n_rows)
    sorting.sizes = <int32_t*>data_of(sizes, cnp.NPY_INT32, 3 * n_features)
    sorting.lowest = <double*>data_of(lowest, cnp.NPY_FLOAT64, n_features)
    sorting.fill = <double*>data_of(fill, cnp.NPY_FLOAT64, n_features)
    # A batch reads each cache line of a row-major matrix once. It takes at most 4 bytes a cell.
    sorting.batch = 1
    if sorting.columns[0].stride > 8:
        sorting.batch = max(1, min(8, sorting.n_chosen // (2 * sorting.queue.threads)))
    cdef intp size = sorting.queue.threads * (sorting.batch + 1) * (sorting.n_rows + 8)
    scratch = [] if scratch is None else scratch
    if not scratch or len(scratch[0]) < size:
        scratch[:] = [np.empty(size)]
    sorting.scratch = <double*>data_of(scratch[0], cnp.NPY_FLOAT64, size)
    sorting.keep.append(scratch[0])
    with nogil:
        run_tasks(
            sorting.queue, sort_task, <void*>sorting,
            (sorting.n_chosen + sorting.batch - 1) // sorting.batch,
        )
    pool.release(sorting)


def rank_rows(const uint32_t[:, ::1] order, const int32_t[:, ::1] sizes):
    """Each row's rank in each feature: 0 if missing, then 1 for the highest value and so on."""
    cdef uint32_t[:, ::1] ranks = np.empty_like(order)
    cdef intp feature, i
    cdef uint32_t rank
    with nogil:
        for feature in range(order.shape[0]):
            for i in range(order.shape[1]):
                ranks[feature, i] = LOWEST
            rank = 0
            for i in range(sizes[feature, 0]):
                rank += order[feature, i] >> 31
                ranks[feature, order[feature, i] & SLOT] = rank
    return ranks.base
