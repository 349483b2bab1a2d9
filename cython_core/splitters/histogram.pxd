# Histograms of gradients, and the scan over a feature's bins.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport add_two, intp, midpoint, prefetch, rarely
from criteria.squared_error cimport squares_gain
from criteria.statistics cimport GradientPair, Statistics, Targets, count_of
from grower.state cimport Context, OpenNode, ThreadScratch
from prepare.bins cimport BIN_STRIDE, Bin, BinRange, Bins
from splitters.numeric cimport Ordered, best_with_missing, order_of
from splitters.split cimport LeafLimits, Split, accept, breaks_order, is_allowed, no_split

cdef enum:
    BAND = 64  # columns counted in one pass: a cache line of bins, and sums that stay in cache


cdef inline void add_dense_rows(
    const Bins* layout, const GradientPair* pairs, const Bin* bins, const uint32_t* rows,
    intp count, intp first, GradientPair* histogram,
) noexcept nogil:
    cdef intp width = min(layout.n_columns - first, BAND)
    cdef const int32_t* starts = layout.starts + first
    cdef const Bin* row_bins
    cdef GradientPair* cells
    cdef intp i, j, _, ahead, stride = layout.n_columns
    cdef GradientPair pair
    bins += first
    for i in range(count):
        ahead = rows[min(i + 24, count - 1)]
        prefetch(bins + ahead * stride)
        prefetch(pairs + ahead)
        row_bins, pair, cells = bins + rows[i] * stride, pairs[rows[i]], histogram + starts[0]
        if Bin is uint8_t and layout.even:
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
    const Bins* layout, const GradientPair* pairs, const uint32_t* rows, intp count,
    GradientPair* histogram,
) noexcept nogil:
    """No scan reads the bin of a feature's lowest value, so those cells need not be counted."""
    cdef const uint32_t* places = <const uint32_t*>layout.rows
    cdef const int64_t* starts = layout.row_starts
    cdef intp i, j
    cdef GradientPair pair
    for i in range(count):
        prefetch(places + starts[rows[min(i + 8, count - 1)]])
        pair = pairs[rows[i]]
        for j in range(starts[rows[i]], starts[rows[i] + 1]):
            add_two(histogram + places[j], 0, &pair)


cdef inline void build_histogram(
    const Bins* layout, const GradientPair* pairs, const uint32_t* rows, intp count,
    GradientPair* histogram,
) noexcept nogil:
    cdef intp first = 0
    memset(histogram, 0, layout.count * sizeof(GradientPair))
    if layout.row_starts != NULL:
        add_sparse_rows(layout, pairs, rows, count, histogram)
        return
    while first < layout.n_columns:
        if layout.wide:
            add_dense_rows(
                layout, pairs, <const uint16_t*>layout.rows, rows, count, first, histogram
            )
        else:
            add_dense_rows(
                layout, pairs, <const uint8_t*>layout.rows, rows, count, first, histogram
            )
        first += BAND


cdef inline void add_histogram(
    const Bins* layout, GradientPair* histogram, const GradientPair* other, bint subtract
) noexcept nogil:
    cdef int64_t* cells = <int64_t*>histogram
    cdef const int64_t* others = <const int64_t*>other
    cdef intp i
    for i in range(2 * layout.count):
        cells[i] += -others[i] if subtract else others[i]


cdef inline Split scan_bins(
    const Ordered* ordered, const Statistics* stats, intp skip, intp last, double min_gain
) noexcept nogil:
    """A ScanItems for the Newton gain: sorted_scan.scan_moments, a bin at a time."""
    cdef const Targets* targets = &ordered.context.targets
    cdef const LeafLimits* limits = &ordered.context.settings.limits
    cdef const GradientPair* bins = <const GradientPair*>ordered.items + skip
    cdef double l2 = targets.l2_regularization, total_weight = stats.weight + 2 * l2
    cdef double mean = stats.sum / total_weight, reach = (min_gain - stats.tolerance) / total_weight
    cdef double weight, side, d, part
    cdef int64_t total = 0, packed = 0
    cdef int shift = targets.count_bits
    cdef Split best = no_split()
    cdef intp i
    for i in range(ordered.count - skip):
        total += bins[i].sum
        packed += bins[i].weight
        weight = <double>(packed >> shift)
        side = weight + l2
        d = <double>total - side * mean
        if rarely(not d * d < reach * side * (total_weight - side)) and bins[i].weight:
            if count_of(targets, packed) > last:
                break
            if breaks_order(order_of(ordered, skip), i + 1, d):
                continue
            if is_allowed(limits, stats, count_of(targets, packed), weight):
                part = <double>total
                d = squares_gain(targets, stats, weight, &part)
                accept(&best, &min_gain, stats, d, i + 1, weight, part)
                reach = (min_gain - stats.tolerance) / total_weight
    return best


cdef inline const GradientPair* bins_of(
    const Bins* layout, const OpenNode* node, intp feature
) noexcept nogil:
    cdef BinRange extent = layout.ranges[feature]
    return node.histogram + layout.starts[extent.column] + extent.first


cdef inline intp missing_in_bins(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    if not context.bins.ranges[feature].missing:
        return 0
    return count_of(&context.targets, bins_of(&context.bins, node, feature).weight)


cdef inline Split best_of_bins(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    const GradientPair* bins, intp count, intp missing, double min_gain,
) noexcept nogil:
    """The first bin holds the `missing` rows, if there are any."""
    cdef Ordered ordered = Ordered(
        context, scratch, node, bins, count, missing > 0, missing,
        context.features.directions[feature],
    )
    if missing:
        return best_with_missing(scan_bins, &ordered, min_gain)
    cdef intp last = node.stats.n - context.settings.limits.min_samples_leaf
    return scan_bins(&ordered, &node.stats, 0, last, min_gain)


cdef inline Split best_binned_split(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    double min_gain,
) noexcept nogil:
    return best_of_bins(
        context, scratch, node, feature, bins_of(&context.bins, node, feature),
        context.bins.ranges[feature].count, missing_in_bins(context, node, feature), min_gain,
    )


cdef inline double bin_threshold(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    """Midway between the last bin that goes right and the next that holds rows of this node."""
    cdef BinRange extent = context.bins.ranges[feature]
    cdef const GradientPair* bins = bins_of(&context.bins, node, feature)
    cdef const double* edges = context.bins.edges + 2 * (bins - node.histogram)
    cdef intp below = node.best.position
    if below == extent.missing:
        return INFINITY
    while below < extent.count and not bins[below].weight:
        below += 1
    cdef double lower = (
        edges[2 * below + 1] if below < extent.count else context.bins.floors[feature]
    )
    return midpoint(lower, edges[2 * (node.best.position - 1)])
