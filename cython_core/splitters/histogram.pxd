# Histograms of gradients, and the scan over a feature's bins.
#
# A histogram is a GradientPair for each bin. In a large table the pairs have too few bits to count
# all rows, so rows are added a chunk at a time, and after each chunk the counts move to an array
# of 64-bit integers behind the pairs. Either way, histograms add and subtract as plain integers.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport add_two, intp, midpoint, prefetch, rarely
from criteria.squared_error cimport squares_gain
from criteria.statistics cimport GradientPair, Statistics, Targets, count_of
from grower.state cimport Context, OpenNode, ThreadScratch, has_histogram
from prepare.bins cimport BIN_STRIDE, Bin, BinRange, Bins
from splitters.numeric cimport Ordered, best_with_missing, order_of
from splitters.split cimport LeafLimits, Split, accept, breaks_order, is_allowed, no_split

cdef enum:
    BAND = 64  # columns counted in one pass: a cache line of bins, and sums that stay in cache
    SPILLED_ROWS = 512  # between looks at memory, since each may bring in 64 kB of a scratch file

cdef struct BinSums:  # of one feature
    const GradientPair* pairs
    const int64_t* counts  # NULL if the pairs hold them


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


cdef inline void add_chunk(
    const Bins* layout, const GradientPair* pairs, const uint32_t* rows, intp count,
    GradientPair* histogram,
) noexcept nogil:
    cdef intp first = 0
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


cdef inline void build_histogram(
    const Bins* layout, const GradientPair* pairs, const uint32_t* rows, intp count,
    GradientPair* histogram,
) noexcept nogil:
    cdef int64_t* counts = <int64_t*>(histogram + layout.count)
    cdef int64_t mask = layout.chunk_rows
    cdef intp i, chunk, part, n_apart = layout.count if mask else 0
    memset(histogram, 0, layout.size * sizeof(GradientPair))
    while count:
        chunk = min(count, layout.chunk_rows) if mask else count
        i = 0
        while i < chunk:
            part = min(chunk - i, SPILLED_ROWS) if layout.relieve() else chunk - i
            add_chunk(layout, pairs, rows + i, part, histogram)
            i += part
        for i in range(n_apart):
            counts[i] += histogram[i].weight & mask
            histogram[i].weight &= ~mask
        rows, count = rows + chunk, count - chunk


cdef inline void add_histogram(
    const Bins* layout, GradientPair* histogram, const GradientPair* other, bint subtract
) noexcept nogil:
    cdef int64_t* cells = <int64_t*>histogram
    cdef const int64_t* others = <const int64_t*>other
    cdef intp i
    for i in range(2 * layout.size):
        cells[i] += -others[i] if subtract else others[i]


cdef inline Split scan_bins(
    const Ordered* ordered, const Statistics* stats, intp skip, intp last, double min_gain
) noexcept nogil:
    """A ScanItems for the Newton gain: sorted_scan.scan_moments, a bin at a time."""
    cdef const Targets* targets = &ordered.context.targets
    cdef const LeafLimits* limits = &ordered.context.settings.limits
    cdef const BinSums* sums = <const BinSums*>ordered.items
    cdef const GradientPair* bins = sums.pairs + skip
    cdef double l2 = targets.l2_regularization, total_weight = stats.weight + 2 * l2
    cdef double mean = stats.sum / total_weight, reach = (min_gain - stats.tolerance) / total_weight
    cdef double weight, side, d, part
    cdef int64_t total = 0, packed = 0
    cdef int shift = targets.count_bits
    cdef Split best = no_split()
    cdef intp i, rows, counted = 0, apart = 0
    for i in range(ordered.count - skip):
        total += bins[i].sum
        packed += bins[i].weight
        weight = <double>(packed >> shift)
        side = weight + l2
        d = <double>total - side * mean
        if rarely(not d * d < reach * side * (total_weight - side)) and bins[i].weight:
            while sums.counts != NULL and counted <= i:
                apart, counted = apart + sums.counts[skip + counted], counted + 1
            rows = count_of(targets, packed) + apart
            if rows > last:
                break
            if breaks_order(order_of(ordered, skip), i + 1, d):
                continue
            if is_allowed(limits, stats, rows, weight):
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


cdef inline const int64_t* counts_of(
    const Context* context, const OpenNode* node, const GradientPair* bins
) noexcept nogil:
    """The rows in the node's bins from `bins` on, or NULL if their pairs count them."""
    if not context.bins.chunk_rows or not has_histogram(context, node):
        return NULL
    return <const int64_t*>(node.histogram + context.bins.count) + (bins - node.histogram)


cdef inline intp missing_in_bins(
    const Context* context, const OpenNode* node, intp feature
) noexcept nogil:
    if not context.bins.ranges[feature].missing:
        return 0
    cdef const GradientPair* bins = bins_of(&context.bins, node, feature)
    cdef const int64_t* counts = counts_of(context, node, bins)
    return count_of(&context.targets, bins.weight) if counts == NULL else counts[0]


cdef inline Split best_of_bins(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    const GradientPair* bins, intp count, intp missing, double min_gain,
) noexcept nogil:
    """The first bin holds the `missing` rows, if there are any."""
    cdef BinSums sums = BinSums(bins, counts_of(context, node, bins))
    cdef Ordered ordered = Ordered(
        context, scratch, node, &sums, count, missing > 0, missing,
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
