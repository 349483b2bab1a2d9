# Turn a node's best offer into its rule, and into a side for each of its slots.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from common.base cimport bits_of, double_of, intp, midpoint, prefetch
from common.columns cimport Column, cell, fill_gaps
from common.sorted_list cimport LOWEST, SLOT, Span
from criteria.gains cimport left_is_heavier
from grower.state cimport UNREAD, Bin, BinRange, Job, Subset, Unread, Work, Worker, allocate
from splitters.categorical cimport offer_levels
from splitters.histogram cimport bin_threshold, missing_in_bins
from splitters.level_histogram cimport Tally, store_subset
from tree.nodes cimport (
    FEATURE, GOES_LEFT, GOES_RIGHT, MISSING_LEFT, SUBSET, UNDECIDED, Node, subset_side,
)


cdef inline void set_rule(
    Work* work, intp code, double threshold, bint missing_left
) noexcept nogil:
    work.sprout.rule = Node(threshold, 0, <uint32_t>(code | (MISSING_LEFT if missing_left else 0)))
    work.sprout.growth.branch.standins = NULL
    work.beside[0] = LOWEST


cdef inline double hold_address(const void* table) noexcept nogil:
    return double_of(<uint64_t><size_t>table)


cdef inline void* held_address(const Node* rule) noexcept nogil:
    return <void*><size_t>bits_of(rule.threshold)


cdef inline bint mark_span(const Job* job, const Work* work, const Span* span) noexcept nogil:
    """Returns whether missing rows go left."""
    cdef uint8_t* side = job.side + work.start
    cdef const uint32_t* entries = span.entries
    cdef bint decided = span.missing and not job.settings.surrogate
    cdef intp i
    memset(side, GOES_LEFT, work.totals.n)
    for i in range(span.missing, work.best.position):
        side[entries[i] & SLOT] = GOES_RIGHT
    for i in range(span.missing):
        side[entries[i] & SLOT] = (not work.best.missing_left) if decided else UNDECIDED
    return work.best.missing_left if decided else left_is_heavier(&work.best)


cdef inline void rows_beside(
    const Job* job, const Work* work, const Span* span, intp position, uint32_t* beside
) noexcept nogil:
    cdef const uint32_t* rows = job.rows + work.start
    beside[0] = rows[span.entries[position - 1] & SLOT]
    beside[1] = rows[span.entries[position] & SLOT] if position < span.length else LOWEST


cdef inline double threshold_between(
    const Job* job, intp feature, const uint32_t* beside
) noexcept nogil:
    cdef const Column* column = &job.columns[feature]
    cdef double[2] values = [
        cell(column, beside[0]),
        job.lowest[feature] if beside[1] == LOWEST else cell(column, beside[1]),
    ]
    if job.fill != NULL:
        fill_gaps(values, 2, job.fill[feature])
    return midpoint(values[1], values[0])


cdef inline void mark_sorted(
    const Job* job, Work* work, intp feature, const Span* span
) noexcept nogil:
    set_rule(work, feature, INFINITY, mark_span(job, work, span))
    if work.best.position > span.missing:
        rows_beside(job, work, span, work.best.position, work.beside)


cdef inline void read_thresholds(const Job* job, Worker* worker) noexcept nogil:
    """The cells lie far apart in memory. Read together, their cache misses overlap."""
    cdef const Column* column
    cdef Node* rule
    cdef intp i, j, feature
    for i in range(worker.n_unread):
        column = &job.columns[worker.unread[i].rule.code & FEATURE]
        for j in range(2 if worker.unread[i].beside[1] != LOWEST else 1):
            prefetch(column.data + worker.unread[i].beside[j] * column.stride)
    for i in range(worker.n_unread):
        rule = worker.unread[i].rule
        feature = rule.code & FEATURE
        rule.threshold = threshold_between(job, feature, worker.unread[i].beside)
        if job.fill != NULL:
            rule.code = <uint32_t>(
                feature | (0 if job.fill[feature] > rule.threshold else MISSING_LEFT)
            )
    worker.n_unread = 0


cdef inline void queue_threshold(
    const Job* job, Worker* worker, Node* rule, const uint32_t* beside
) noexcept nogil:
    if beside[0] == LOWEST:  # the rule is complete
        return
    cdef Unread* unread = &worker.unread[worker.n_unread]
    unread.rule, unread.beside[0], unread.beside[1] = rule, beside[0], beside[1]
    worker.n_unread += 1
    if worker.n_unread == UNREAD:
        read_thresholds(job, worker)


cdef inline void look_up_sides(
    const Job* job, const Work* work, const Bin* bins, const uint8_t* sides
) noexcept nogil:
    cdef const uint32_t* rows = job.rows + work.start
    cdef uint8_t* side = job.side + work.start
    cdef intp i
    for i in range(work.totals.n):
        side[i] = sides[bins[rows[i]]]


cdef inline void mark_by_bin(
    const Job* job, const Work* work, intp column, const uint8_t* sides
) noexcept nogil:
    if job.wide_bins:
        look_up_sides(job, work, <const uint16_t*>job.bin_columns + column * job.n_rows, sides)
    else:
        look_up_sides(job, work, <const uint8_t*>job.bin_columns + column * job.n_rows, sides)


cdef inline void mark_bins(const Job* job, Worker* worker, Work* work, intp feature) noexcept nogil:
    cdef BinRange extent = job.bin_ranges[feature]
    cdef uint8_t* sides = worker.sides
    cdef bint missing_left = work.best.missing_left
    memset(sides, GOES_LEFT, job.bin_starts[extent.column + 1] - job.bin_starts[extent.column])
    memset(sides + extent.first + missing_left, GOES_RIGHT, work.best.position - missing_left)
    mark_by_bin(job, work, extent.column, sides)
    if not missing_in_bins(job, work, feature):
        missing_left = left_is_heavier(&work.best)
    set_rule(work, feature, bin_threshold(job, work, feature), missing_left)


cdef inline int mark_subset(
    const Job* job, Worker* worker, Work* work, intp feature
) except -1 nogil:
    cdef const int32_t* codes = job.codes[feature]
    cdef const uint32_t* rows = job.rows + work.start
    cdef uint8_t* side = job.side + work.start
    cdef uint8_t* sides = worker.sides
    cdef intp i
    cdef double slack = 2 * work.totals.tolerance + 1e-14 * abs(work.best.gain)
    if worker.held_feature != feature:  # another offer came after it, or another thread made it
        work.best = offer_levels(job, worker, work, feature, work.best.gain - slack)
    cdef Tally tally = Tally(NULL, worker.held, worker.n_held, 0, NULL, NULL)
    sides[0] = UNDECIDED
    for i in range(tally.count):
        sides[tally.lines[i]] = i < work.best.position
    cdef int32_t* levels = store_subset(job, worker, &tally, sides)
    cdef Subset* subset = <Subset*>allocate(&worker.arena, sizeof(Subset))
    subset[0] = Subset(levels, work.best.charged)
    worker.n_subsets += 1
    if job.bin_columns != NULL and job.bin_ranges[feature].column >= 0:
        mark_by_bin(job, work, job.bin_ranges[feature].column, sides)
    else:
        for i in range(work.totals.n):
            side[i] = sides[codes[rows[i]] + 1]
    cdef int missing = sides[0] if job.fill == NULL else subset_side(levels, job.fill[feature])
    set_rule(
        work, feature | SUBSET, hold_address(subset),
        left_is_heavier(&work.best) if missing == UNDECIDED else missing == GOES_LEFT,
    )
    return 0
