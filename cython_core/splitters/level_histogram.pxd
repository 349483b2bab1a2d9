# A node's rows tallied by level, and the stored form of a subset rule.
#
# Line 0 of worker.table is for missing rows and line l + 1 for level l. worker.touched lists
# the lines in use, so a node pays for the levels that it has and not for those that exist.
# Where a weight for every level and class would not fit the table, the tally is sparse: each line
# lists only the classes that it has, which takes no more room than the rows do.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from common.base cimport intp, sort_keys
from criteria.gains cimport accept, class_gain, heavy_enough, moment_gain
from criteria.measure cimport count_of, hessian_of
from grower.state cimport Job, Offer, Pair, Totals, Work, Worker, allocate, weight_at, weights_of

cdef enum:  # the places in a line
    ROWS, WEIGHT
    SQUARES          # of the rows' weighted residuals
    SUMS             # one sum of those, or a weight per class
    START = 3        # in a sparse tally instead: the line's range of `labels` and `weights`
    STOP = 4
    SPARSE_STRIDE = 5

cdef struct Tally:
    double* table
    int32_t* lines
    intp count
    intp stride
    uint16_t* labels  # NULL unless sparse
    double* weights

cdef struct Sums:  # of one line
    const double* values
    const uint16_t* places  # NULL for 0, 1, 2 ...
    intp count


cdef inline double* line_of(const Tally* tally, intp j) noexcept nogil:
    return tally.table + tally.lines[j] * tally.stride


cdef inline Sums sums_of(const Tally* tally, intp j) noexcept nogil:
    cdef const double* cells = line_of(tally, j)
    if tally.labels == NULL:
        return Sums(cells + SUMS, NULL, tally.stride - SUMS)
    cdef intp start = <intp>cells[START]
    return Sums(tally.weights + start, tally.labels + start, <intp>cells[STOP] - start)


cdef inline void add_sums(Sums sums, double factor, double* vector) noexcept nogil:
    cdef intp k
    if sums.places == NULL:
        for k in range(sums.count):
            vector[k] += factor * sums.values[k]
    else:
        for k in range(sums.count):
            vector[sums.places[k]] += factor * sums.values[k]


cdef inline double dot(Sums sums, const double* vector) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(sums.count):
        total += vector[k if sums.places == NULL else sums.places[k]] * sums.values[k]
    return total


cdef inline double norm_of(const double* values, intp count) noexcept nogil:
    """The squared length of a vector."""
    return dot(Sums(values, NULL, count), values)


cdef inline double class_deviation(
    const Totals* totals, double norm, const Tally* tally, intp j
) noexcept nogil:
    """The squared distance of a line's class weights from its share of the node's.

    `norm` is that of the node's class weights.
    """
    cdef Sums sums = sums_of(tally, j)
    cdef double share = line_of(tally, j)[WEIGHT] / totals.weight
    return max(
        norm_of(sums.values, sums.count) - share * (2 * dot(sums, totals.counts) - share * norm), 0
    )


cdef inline double* open_line(Tally* tally, intp line) noexcept nogil:
    cdef double* cells = tally.table + line * tally.stride
    tally.lines[tally.count] = <int32_t>line
    tally.count += cells[ROWS] == 0
    return cells


cdef inline Tally empty_tally(Worker* worker, intp stride) noexcept nogil:
    return Tally(worker.table, worker.touched, 0, stride, NULL, NULL)


cdef inline void clear_line(const Tally* tally, intp j) noexcept nogil:
    cdef intp k
    for k in range(tally.stride):
        line_of(tally, j)[k] = 0


cdef inline void clear_tally(const Tally* tally) noexcept nogil:
    cdef intp j
    for j in range(tally.count):
        clear_line(tally, j)


cdef inline void add_rows(
    const Job* job, const Work* work, const int32_t* codes, const double* squares, Tally* tally,
    bint listing,
) noexcept nogil:
    """`squares` holds the squared residual of each class.

    Without `listing`, the caller finds the lines in use afterwards.
    """
    cdef const uint32_t* rows = job.rows + work.start
    cdef const double* weights = weights_of(job, work)
    cdef const double* residual = job.residual + work.start
    cdef const uint16_t* label = job.label + work.start
    cdef bint by_pairs = job.bin_columns != NULL, by_moments = work.totals.by_moments
    cdef Tally local = tally[0]
    cdef double* cells
    cdef double weight
    cdef intp i, line
    for i in range(work.totals.n):
        line = codes[rows[i]] + 1
        cells = open_line(&local, line) if listing else local.table + line * local.stride
        if by_pairs:
            add_pair(job, cells, job.pairs[rows[i]])
            continue
        weight = weight_at(weights, i)
        cells[ROWS] += 1
        cells[WEIGHT] += weight
        if by_moments:
            cells[SQUARES] += residual[i] * residual[i]
            cells[SUMS] += residual[i]
        else:
            cells[SQUARES] += weight * weight * squares[label[i]]
            if local.labels == NULL:
                cells[SUMS + label[i]] += weight
    tally.count = local.count


cdef inline void order_by_class(const Job* job, Worker* worker, const Work* work) noexcept nogil:
    """Put the node's slots in worker.spare, class by class."""
    cdef const uint16_t* label = job.label + work.start
    cdef int32_t* starts = worker.present
    cdef intp i, k
    for k in range(work.totals.n_present + 1):
        starts[k] = 0
    for i in range(work.totals.n):
        starts[label[i] + 1] += 1
    for k in range(work.totals.n_present):
        starts[k + 1] += starts[k]
    for i in range(work.totals.n):
        worker.spare[starts[label[i]]] = <uint32_t>(work.start + i)
        starts[label[i]] += 1


cdef inline void list_classes(
    const Job* job, Worker* worker, const Work* work, const int32_t* codes, const Tally* tally
) noexcept nogil:
    """List each line's classes in rising order, so that sums round as in a dense tally."""
    cdef double* cells
    cdef double start = 0
    cdef intp i, j, slot, last
    for j in range(tally.count):
        cells = line_of(tally, j)
        cells[START] = cells[STOP] = start
        start += cells[ROWS]
    order_by_class(job, worker, work)
    for i in range(work.totals.n):
        slot = worker.spare[i]
        cells = tally.table + (codes[job.rows[slot]] + 1) * tally.stride
        last = <intp>cells[STOP] - 1
        if cells[STOP] == cells[START] or tally.labels[last] != job.label[slot]:
            last += 1
            cells[STOP] += 1
            tally.labels[last], tally.weights[last] = job.label[slot], 0
        tally.weights[last] += weight_at(job.weight, slot)


cdef inline void square_class_residuals(const Totals* totals, double* squares) noexcept nogil:
    """For each class, the squared distance from its indicator vector to the node's shares."""
    cdef double norm = norm_of(totals.counts, totals.n_present) / totals.weight / totals.weight
    cdef intp k
    for k in range(totals.n_present):
        squares[k] = 1 - 2 * totals.counts[k] / totals.weight + norm


cdef inline Tally tally_levels(
    const Job* job, Worker* worker, const Work* work, intp feature
) noexcept nogil:
    cdef intp line, n_lines = job.n_levels[feature] + 1
    cdef Tally tally = empty_tally(worker, SUMS + 1)
    cdef const Pair* bins
    if not work.totals.by_moments:
        square_class_residuals(&work.totals, worker.form)
        tally.stride = SUMS + work.totals.n_present
        if n_lines * tally.stride > job.settings.dense_cells:
            tally.stride = SPARSE_STRIDE
            tally.labels, tally.weights = worker.listed_labels, worker.listed_weights
    if job.bin_columns != NULL and job.bin_ranges[feature].column >= 0:
        bins = work.tally + job.bin_starts[job.bin_ranges[feature].column]
        for line in range(n_lines):
            add_pair(job, tally.table + line * tally.stride, bins[line])
    elif work.totals.n < job.n_levels[feature]:
        add_rows(job, work, job.codes[feature], worker.form, &tally, True)
        n_lines = 0
    else:
        add_rows(job, work, job.codes[feature], worker.form, &tally, False)
    for line in range(n_lines):
        tally.lines[tally.count] = <int32_t>line
        tally.count += tally.table[line * tally.stride + ROWS] > 0
    if tally.labels != NULL:
        list_classes(job, worker, work, job.codes[feature], &tally)
    return tally


cdef inline void add_pair(const Job* job, double* cells, Pair pair) noexcept nogil:
    cells[ROWS] += count_of(job, pair.weight)
    cells[WEIGHT] += hessian_of(job, pair.weight)
    cells[SUMS] += <double>pair.sum


cdef inline void add_line(
    const Tally* tally, intp j, double sign, double* rows, double* weight, double* part
) noexcept nogil:
    cdef const double* cells = line_of(tally, j)
    rows[0] += sign * cells[ROWS]
    weight[0] += sign * cells[WEIGHT]
    add_sums(sums_of(tally, j), sign, part)


cdef inline void clear_sums(const Totals* totals, double* part) noexcept nogil:
    cdef intp k
    for k in range(1 if totals.by_moments else totals.n_present):
        part[k] = 0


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
