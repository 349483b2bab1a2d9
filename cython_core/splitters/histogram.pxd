# Histograms of gradients, and the scan over a feature's bins.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport add_two, intp, midpoint, prefetch, rarely
from criteria.gains cimport accept, choose_missing_side, heavy_enough, moment_gain, no_split
from criteria.measure cimport count_of
from grower.state cimport (
    BIN_STRIDE, Bin, BinRange, Context, GradientPair, OpenNode, Split, Statistics,
)

cdef enum:
    BAND = 64  # columns counted in one pass: a cache line of bins, and sums that stay in cache


cdef inline void add_dense_rows(
    const Context* context, const Bin* bins, const uint32_t* rows, intp count, intp first,
    GradientPair* histogram,
) noexcept nogil:
    cdef intp width = min(context.n_bin_columns - first, BAND)
    cdef const int32_t* starts = context.bin_starts + first
    cdef const Bin* row_bins
    cdef const GradientPair* pairs = context.pairs
    cdef GradientPair* cells
    cdef intp i, j, _, ahead, stride = context.n_bin_columns
    cdef GradientPair pair
    bins += first
    for i in range(count):
        ahead = rows[min(i + 24, count - 1)]
        prefetch(bins + ahead * stride)
        prefetch(pairs + ahead)
        row_bins, pair, cells = bins + rows[i] * stride, pairs[rows[i]], histogram + starts[0]
        if Bin is uint8_t:  # the columns' bins lie a constant distance apart
            for _ in range(width >> 2):
                for j in range(4):
                    add_two(cells + row_bins[j], j * BIN_STRIDE * sizeof(GradientPair), &pair)
                row_bins, cells = row_bins + 4, cells + 4 * BIN_STRIDE
            for j in range(width & 3):
                add_two(cells + row_bins[j], j * BIN_STRIDE * sizeof(GradientPair), &pair)
        else:
            for j in range(width):
                add_two(histogram + (starts[j] + row_bins[j]), 0, &pair)


cdef inline void add_sparse_rows(
    const Context* context, const uint32_t* rows, intp count, GradientPair* histogram
) noexcept nogil:
    """No scan reads the bin of a feature's lowest value, so those cells need not be counted."""
    cdef const uint32_t* places = <const uint32_t*>context.bin_rows
    cdef const int64_t* starts = context.bin_row_starts
    cdef const GradientPair* pairs = context.pairs
    cdef intp i, j
    cdef GradientPair pair
    for i in range(count):
        prefetch(places + starts[rows[min(i + 8, count - 1)]])
        pair = pairs[rows[i]]
        for j in range(starts[rows[i]], starts[rows[i] + 1]):
            add_two(histogram + places[j], 0, &pair)


cdef inline void build_histogram(
    const Context* context, const uint32_t* rows, intp count, GradientPair* histogram
) noexcept nogil:
    cdef intp first = 0
    memset(histogram, 0, context.n_bins * sizeof(GradientPair))
    if context.bin_row_starts != NULL:
        add_sparse_rows(context, rows, count, histogram)
        return
    while first < context.n_bin_columns:
        if context.wide_bins:
            add_dense_rows(
                context, <const uint16_t*>context.bin_rows, rows, count, first, histogram
            )
        else:
            add_dense_rows(context, <const uint8_t*>context.bin_rows, rows, count, first, histogram)
        first += BAND


cdef inline void add_histogram(
    const Context* context, GradientPair* histogram, const GradientPair* other, bint subtract
) noexcept nogil:
    cdef int64_t* cells = <int64_t*>histogram
    cdef const int64_t* others = <const int64_t*>other
    cdef intp i
    for i in range(2 * context.n_bins):
        cells[i] += -others[i] if subtract else others[i]


cdef inline Split scan_bins(
    const Context* context, const Statistics* stats, const GradientPair* bins, intp count,
    intp last, double min_gain,
) noexcept nogil:
    """sorted_scan.scan_moments, a bin at a time. At most `last` rows may go right."""
    cdef double l2 = context.settings.l2_regularization, total_weight = stats.weight + 2 * l2
    cdef double mean = stats.sum / total_weight, reach = (min_gain - stats.tolerance) / total_weight
    cdef double weight, side, d
    cdef int64_t total = 0, packed = 0
    cdef int shift = context.count_bits
    cdef Split best = no_split()
    cdef intp i
    for i in range(count):
        total += bins[i].sum
        packed += bins[i].weight
        weight = <double>(packed >> shift)
        side = weight + l2
        d = <double>total - side * mean
        if rarely(not d * d < reach * side * (total_weight - side)) and bins[i].weight:
            if count_of(context, packed) > last:
                break
            if (
                count_of(context, packed) >= context.settings.min_samples_leaf
                and heavy_enough(context, stats, weight)
            ):
                d = moment_gain(context, stats, weight, <double>total)
                accept(&best, &min_gain, stats, d, i + 1, weight, <double>total)
                reach = (min_gain - stats.tolerance) / total_weight
    return best


cdef inline const GradientPair* bins_of(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    cdef BinRange extent = context.bin_ranges[feature]
    return node.histogram + context.bin_starts[extent.column] + extent.first


cdef inline intp missing_in_bins(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    if not context.bin_ranges[feature].missing:
        return 0
    return count_of(context, bins_of(context, node, feature).weight)


cdef inline Split best_binned_split(
    const Context* context, const OpenNode* node, intp feature, double min_gain
) noexcept nogil:
    cdef const Statistics* stats = &node.stats
    cdef const GradientPair* bins = bins_of(context, node, feature)
    cdef intp count = context.bin_ranges[feature].count
    cdef intp last = stats.n - context.settings.min_samples_leaf
    cdef intp missing = missing_in_bins(context, node, feature)
    cdef Split other, best = scan_bins(context, stats, bins, count, last, min_gain)
    if not missing:
        return best
    min_gain = max(min_gain, best.gain - stats.tolerance)
    other = scan_bins(
        context, stats, bins + 1, count - 1, min(last, stats.n - missing - 1), min_gain
    )
    return choose_missing_side(stats, best, other, 1)


cdef inline double bin_threshold(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    """Midway between the last bin that goes right and the next that holds rows of this node."""
    cdef BinRange extent = context.bin_ranges[feature]
    cdef const GradientPair* bins = bins_of(context, node, feature)
    cdef const double* edges = context.bin_edges + 2 * (bins - node.histogram)
    cdef intp below = node.best.position
    if below == extent.missing:
        return INFINITY
    while below < extent.count and not bins[below].weight:
        below += 1
    cdef double lower = (
        edges[2 * below + 1] if below < extent.count else context.bin_floors[feature]
    )
    return midpoint(lower, edges[2 * (node.best.position - 1)])
