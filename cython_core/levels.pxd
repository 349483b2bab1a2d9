# A node's rows tallied by level, and the stored form of a subset rule.
#
# Line 0 of worker.table is for missing rows and line l + 1 for level l. worker.touched lists
# the lines in use, so a node pays for the levels that it has and not for those that exist.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from base cimport intp, sort_keys
from criteria cimport accept, class_gain, heavy_enough, moment_gain
from measure cimport count_of, hessian_of
from state cimport Job, Offer, Pair, Totals, Work, Worker, allocate, weight_at, weights_of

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


cdef inline void add_rows(
    const Job* job, const Work* work, const int32_t* codes, Tally* tally, bint listing
) noexcept nogil:
    """Without `listing`, the caller finds the lines in use afterwards."""
    cdef const uint32_t* rows = job.rows + work.start
    cdef const double* weights = weights_of(job, work)
    cdef const double* residual = job.residual + work.start
    cdef const uint16_t* label = job.label + work.start
    cdef bint by_pairs = job.bin_columns != NULL, by_moments = work.totals.by_moments
    cdef Tally local = tally[0]
    cdef double* cells
    cdef intp i, line
    for i in range(work.totals.n):
        line = codes[rows[i]] + 1
        cells = open_line(&local, line) if listing else local.table + line * local.stride
        if by_pairs:
            add_pair(job, cells, job.pairs[rows[i]])
            continue
        cells[ROWS] += 1
        cells[WEIGHT] += weight_at(weights, i)
        if by_moments:
            cells[SUMS] += residual[i]
        else:
            cells[SUMS + label[i]] += weight_at(weights, i)
    tally.count = local.count


cdef inline Tally tally_levels(
    const Job* job, Worker* worker, const Work* work, intp feature
) noexcept nogil:
    cdef intp line, sums = 1 if work.totals.by_moments else work.totals.n_present
    cdef Tally tally = empty_tally(worker, SUMS + sums)
    cdef const Pair* bins
    if job.bin_columns != NULL and job.bin_ranges[feature].column >= 0:
        bins = work.tally + job.bin_starts[job.bin_ranges[feature].column]
        for line in range(job.n_levels[feature] + 1):
            add_pair(job, tally.table + line * tally.stride, bins[line])
    elif work.totals.n < job.n_levels[feature]:
        add_rows(job, work, job.codes[feature], &tally, True)
        return tally
    else:
        add_rows(job, work, job.codes[feature], &tally, False)
    for line in range(job.n_levels[feature] + 1):
        tally.lines[tally.count] = <int32_t>line
        tally.count += tally.table[line * tally.stride + ROWS] > 0
    return tally


cdef inline void add_pair(const Job* job, double* cells, Pair pair) noexcept nogil:
    cells[ROWS] += count_of(job, pair.weight)
    cells[WEIGHT] += hessian_of(job, pair.weight)
    cells[SUMS] += <double>pair.sum


cdef inline void add_line(
    const Tally* tally, intp j, double sign, double* rows, double* weight, double* part
) noexcept nogil:
    cdef const double* cells = line_of(tally, j)
    cdef intp k
    rows[0] += sign * cells[ROWS]
    weight[0] += sign * cells[WEIGHT]
    for k in range(tally.stride - SUMS):
        part[k] += sign * cells[SUMS + k]


cdef inline void consider(
    const Job* job, const Totals* totals, Offer* best, double* bar, intp position,
    double rows, double weight, const double* part,
) noexcept nogil:
    """Offer the split that sends some added-up lines right."""
    cdef double gain
    if min(rows, totals.n - rows) >= job.settings.min_leaf and heavy_enough(job, totals, weight):
        if totals.by_moments:
            gain = moment_gain(job, totals, weight, part[0])
        else:
            gain = class_gain(job, totals, weight, part)
        accept(best, bar, totals, gain, position, weight, part[0])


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
