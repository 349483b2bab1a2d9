# A node's rows tallied by level, and the stored form of a subset rule.
#
# Line 0 of worker.table is for missing rows and line l + 1 for level l. worker.touched lists
# the lines in use, so a node pays for the levels that it has and not for those that exist.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from base cimport intp, sort_keys
from measure cimport count_of, hessian_of
from state cimport BINS, Job, Pair, Work, Worker, allocate, weight_at, weights_of

cdef enum:
    ROWS, WEIGHT, SUMS  # the places in a line; SUMS is one sum, or a weight per class

cdef struct Tally:
    double* table
    int32_t* lines
    intp count
    intp stride


cdef inline double* line_of(const Tally* tally, intp j) noexcept nogil:
    return tally.table + tally.lines[j] * tally.stride


cdef inline double* open_line(Tally* tally, intp line) noexcept nogil:
    cdef double* cells = tally.table + line * tally.stride
    tally.lines[tally.count] = <int32_t>line
    tally.count += cells[ROWS] == 0
    return cells


cdef inline Tally empty_tally(Worker* worker, intp stride) noexcept nogil:
    return Tally(worker.table, worker.touched, 0, stride)


cdef inline void clear_line(const Tally* tally, intp j) noexcept nogil:
    cdef intp k
    for k in range(tally.stride):
        line_of(tally, j)[k] = 0


cdef inline void clear_tally(const Tally* tally) noexcept nogil:
    cdef intp j
    for j in range(tally.count):
        clear_line(tally, j)


cdef inline Tally tally_levels(
    const Job* job, Worker* worker, const Work* work, intp feature
) noexcept nogil:
    cdef bint by_moments = work.totals.by_moments
    cdef Tally tally = empty_tally(worker, SUMS + (1 if by_moments else work.totals.n_present))
    cdef const int32_t* codes = job.codes[feature]
    cdef const uint32_t* rows = job.rows + work.start
    cdef const double* weights = weights_of(job, work)
    cdef const double* residual
    cdef const uint16_t* label
    cdef double* cells
    cdef Pair pair
    cdef intp i
    if job.bins != NULL and job.bin_ranges[feature].column >= 0:
        for i in range(job.n_levels[feature] + 1):
            pair = work.tally[job.bin_ranges[feature].column * BINS + i]
            if pair.weight:
                add_pair(job, open_line(&tally, i), pair)
    elif job.bins != NULL:
        for i in range(work.totals.n):
            add_pair(job, open_line(&tally, codes[rows[i]] + 1), job.pairs[rows[i]])
    elif by_moments:
        residual = job.residual + work.start
        for i in range(work.totals.n):
            cells = open_line(&tally, codes[rows[i]] + 1)
            cells[ROWS] += 1
            cells[WEIGHT] += weight_at(weights, i)
            cells[SUMS] += residual[i]
    else:
        label = job.label + work.start
        for i in range(work.totals.n):
            cells = open_line(&tally, codes[rows[i]] + 1)
            cells[ROWS] += 1
            cells[WEIGHT] += weight_at(weights, i)
            cells[SUMS + label[i]] += weight_at(weights, i)
    return tally


cdef inline void add_pair(const Job* job, double* cells, Pair pair) noexcept nogil:
    cells[ROWS] += count_of(job, pair.weight)
    cells[WEIGHT] += hessian_of(job, pair.weight)
    cells[SUMS] += <double>pair.sum


cdef inline int32_t* store_subset(
    const Job* job, Worker* worker, const Tally* tally, const uint8_t* sides
) except NULL nogil:
    """The table that nodes.subset_side reads, from a side for each line in use."""
    cdef int32_t* levels = <int32_t*>allocate(&worker.arena, (tally.count + 1) * sizeof(int32_t))
    cdef intp j
    levels[0] = 0
    for j in range(tally.count):
        if tally.lines[j]:
            levels[0] += 1
            levels[levels[0]] = 2 * (tally.lines[j] - 1) + sides[tally.lines[j]]
    sort_keys(&job.sorters, <uint32_t*>levels + 1, levels[0])
    worker.n_levels += 1 + levels[0]
    return levels
