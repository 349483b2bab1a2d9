# Gradients tallied by bin, and the scan over a feature's bins.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport add_two, intp, midpoint, prefetch, rarely
from criteria.gains cimport accept, better_for_gaps, heavy_enough, moment_gain, no_offer
from criteria.measure cimport count_of
from grower.state cimport BIN_STRIDE, Bin, BinRange, Job, Offer, Pair, Totals, Work

cdef enum:
    BAND = 64  # columns tallied in one pass: a cache line of bins, and sums that stay in cache


cdef inline void tally_columns(
    const Job* job, const Bin* bins, const uint32_t* rows, intp count, intp first, Pair* tally
) noexcept nogil:
    cdef intp width = min(job.n_bin_columns - first, BAND)
    cdef const int32_t* starts = job.bin_starts + first
    cdef const Bin* line
    cdef const Pair* pairs = job.pairs
    cdef Pair* cells
    cdef intp i, j, _, ahead, stride = job.n_bin_columns
    cdef Pair pair
    bins += first
    for i in range(count):
        ahead = rows[min(i + 24, count - 1)]
        prefetch(bins + ahead * stride)
        prefetch(pairs + ahead)
        line, pair, cells = bins + rows[i] * stride, pairs[rows[i]], tally + starts[0]
        if Bin is uint8_t:  # the columns' bins lie a constant distance apart
            for _ in range(width >> 2):
                for j in range(4):
                    add_two(cells + line[j], j * BIN_STRIDE * sizeof(Pair), &pair)
                line, cells = line + 4, cells + 4 * BIN_STRIDE
            for j in range(width & 3):
                add_two(cells + line[j], j * BIN_STRIDE * sizeof(Pair), &pair)
        else:
            for j in range(width):
                add_two(tally + (starts[j] + line[j]), 0, &pair)


cdef inline void tally_sparse(
    const Job* job, const uint32_t* rows, intp count, Pair* tally
) noexcept nogil:
    """No scan reads the bin of a feature's lowest value, so those cells need not be counted."""
    cdef const uint32_t* places = <const uint32_t*>job.bin_rows
    cdef const int64_t* starts = job.bin_row_starts
    cdef const Pair* pairs = job.pairs
    cdef intp i, j
    cdef Pair pair
    for i in range(count):
        prefetch(places + starts[rows[min(i + 8, count - 1)]])
        pair = pairs[rows[i]]
        for j in range(starts[rows[i]], starts[rows[i] + 1]):
            add_two(tally + places[j], 0, &pair)


cdef inline void tally_rows(
    const Job* job, const uint32_t* rows, intp count, Pair* tally
) noexcept nogil:
    cdef intp first = 0
    memset(tally, 0, job.n_bins * sizeof(Pair))
    if job.bin_row_starts != NULL:
        tally_sparse(job, rows, count, tally)
        return
    while first < job.n_bin_columns:
        if job.wide_bins:
            tally_columns(job, <const uint16_t*>job.bin_rows, rows, count, first, tally)
        else:
            tally_columns(job, <const uint8_t*>job.bin_rows, rows, count, first, tally)
        first += BAND


cdef inline void add_tally(
    const Job* job, Pair* tally, const Pair* other, bint subtract
) noexcept nogil:
    cdef int64_t* cells = <int64_t*>tally
    cdef const int64_t* others = <const int64_t*>other
    cdef intp i
    for i in range(2 * job.n_bins):
        cells[i] += -others[i] if subtract else others[i]


cdef inline Offer scan_bins(
    const Job* job, const Totals* totals, const Pair* bins, intp count, intp last, double bar
) noexcept nogil:
    """scan.scan_moments, a bin at a time. At most `last` rows may go right."""
    cdef double l2 = job.settings.l2, whole = totals.weight + 2 * l2
    cdef double mean = totals.sum / whole, reach = (bar - totals.tolerance) / whole
    cdef double weight, side, d
    cdef int64_t total = 0, packed = 0
    cdef int shift = job.count_bits
    cdef Offer best = no_offer()
    cdef intp i
    for i in range(count):
        total += bins[i].sum
        packed += bins[i].weight
        weight = <double>(packed >> shift)
        side = weight + l2
        d = <double>total - side * mean
        if rarely(not d * d < reach * side * (whole - side)) and bins[i].weight:
            if count_of(job, packed) > last:
                break
            if count_of(job, packed) >= job.settings.min_leaf and heavy_enough(job, totals, weight):
                d = moment_gain(job, totals, weight, <double>total)
                accept(&best, &bar, totals, d, i + 1, weight, <double>total)
                reach = (bar - totals.tolerance) / whole
    return best


cdef inline const Pair* bins_of(const Job* job, const Work* work, intp feature) noexcept nogil:
    cdef BinRange extent = job.bin_ranges[feature]
    return work.tally + job.bin_starts[extent.column] + extent.first


cdef inline intp missing_in_bins(const Job* job, const Work* work, intp feature) noexcept nogil:
    if not job.bin_ranges[feature].missing:
        return 0
    return count_of(job, bins_of(job, work, feature).weight)


cdef inline Offer offer_binned(
    const Job* job, const Work* work, intp feature, double bar
) noexcept nogil:
    cdef const Totals* totals = &work.totals
    cdef const Pair* bins = bins_of(job, work, feature)
    cdef intp count = job.bin_ranges[feature].count, last = totals.n - job.settings.min_leaf
    cdef intp missing = missing_in_bins(job, work, feature)
    cdef Offer other, best = scan_bins(job, totals, bins, count, last, bar)
    if not missing:
        return best
    bar = max(bar, best.gain - totals.tolerance)
    other = scan_bins(job, totals, bins + 1, count - 1, min(last, totals.n - missing - 1), bar)
    return better_for_gaps(totals, best, other, 1)


cdef inline double bin_threshold(const Job* job, const Work* work, intp feature) noexcept nogil:
    """Midway between the last bin that goes right and the next that holds rows of this node."""
    cdef BinRange extent = job.bin_ranges[feature]
    cdef const Pair* bins = bins_of(job, work, feature)
    cdef const double* edges = job.bin_edges + 2 * (bins - work.tally)
    cdef intp below = work.best.position
    if below == extent.missing:
        return INFINITY
    while below < extent.count and not bins[below].weight:
        below += 1
    cdef double lower = edges[2 * below + 1] if below < extent.count else job.bin_floors[feature]
    return midpoint(lower, edges[2 * (work.best.position - 1)])
