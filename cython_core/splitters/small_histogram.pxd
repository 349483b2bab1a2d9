# A node of few rows keeps no histogram. Most of its bins would be empty, so each feature that it
# draws is counted when it is needed, and only the bins in use are scanned and cleared.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport add_two, intp
from criteria.statistics cimport GradientPair, count_of
from grower.state cimport Context, OpenNode, ThreadScratch
from prepare.bins cimport Bin, BinRange
from simd.simd cimport LANES, compress, count_bits, lane_numbers, nonzero_bits, spread, store
from splitters.histogram cimport best_of_bins, bins_of
from splitters.split cimport Split


cdef inline void add_column(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Bin* bins,
    BinRange extent,
) noexcept nogil:
    """Rows that are in none of the feature's bins go to the one after them."""
    cdef const uint32_t* rows = node.slots.rows
    cdef const GradientPair* pairs = context.targets.pairs
    cdef GradientPair* cells = scratch.column_pairs
    cdef uint8_t* used = scratch.column_used
    cdef uint32_t place
    cdef intp i
    bins += extent.column * context.features.n_rows
    for i in range(node.stats.n):
        place = min(<uint32_t>(bins[rows[i]] - extent.first), <uint32_t>extent.count)
        add_two(cells + place, 0, pairs + rows[i])
        used[place] = 1
    cells[extent.count], used[extent.count] = GradientPair(0, 0), 0


cdef inline intp list_bins(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature
) noexcept nogil:
    """Put the bins in use in scratch.listed_bins and .listed_pairs. Returns their number."""
    cdef BinRange extent = context.bins.ranges[feature]
    cdef GradientPair* cells = scratch.column_pairs
    cdef GradientPair* pairs = scratch.listed_pairs
    cdef uint8_t* used = scratch.column_used
    cdef int32_t* places = scratch.listed_bins
    cdef intp i = 0, count = 0
    cdef unsigned bits
    if context.bins.wide:
        add_column(context, scratch, node, <const uint16_t*>context.bins.columns, extent)
    else:
        add_column(context, scratch, node, <const uint8_t*>context.bins.columns, extent)
    while i < extent.count:
        bits = nonzero_bits(used + i, LANES)
        store(places + count, compress(lane_numbers() + spread(i), bits))
        i, count = i + LANES, count + count_bits(bits)
    for i in range(count):
        pairs[i] = cells[places[i]]
        cells[places[i]], used[places[i]] = GradientPair(0, 0), 0
    return count


cdef inline Split best_listed_split(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    double min_gain,
) noexcept nogil:
    """As best_binned_split."""
    cdef intp missing = 0, count = list_bins(context, scratch, node, feature)
    if count and context.bins.ranges[feature].missing and not scratch.listed_bins[0]:
        missing = count_of(&context.targets, scratch.listed_pairs[0].weight)
    cdef Split split = best_of_bins(
        context, scratch, node, feature, scratch.listed_pairs, count, missing, min_gain
    )
    if split.gain > -INFINITY:
        split.position = scratch.listed_bins[split.position - 1] + 1
    return split


cdef inline void fill_feature(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature
) noexcept nogil:
    """Write one feature's part of the node's histogram, to make its rule from."""
    cdef GradientPair* cells = <GradientPair*>bins_of(&context.bins, node, feature)
    cdef intp i
    memset(cells, 0, context.bins.ranges[feature].count * sizeof(GradientPair))
    for i in range(list_bins(context, scratch, node, feature)):
        cells[scratch.listed_bins[i]] = scratch.listed_pairs[i]
