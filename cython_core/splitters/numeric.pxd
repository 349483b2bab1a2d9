# A numeric feature's best threshold, with the best way for the rows that lack it.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from common.base cimport intp
from common.sorted_list cimport SLOT, Span
from criteria.statistics cimport Statistics, weight_at
from grower.state cimport Context, OpenNode, ThreadScratch, copy_statistics, update_impurity
from splitters.split cimport Cuts, Order, Split, no_split

# A feature's values in one node, from the highest down, after the missing ones.
cdef struct Ordered:
    const Context* context
    ThreadScratch* scratch
    const OpenNode* node
    const void* items  # a list's entries, or a histogram's bins
    intp count
    intp missing_items
    intp missing_rows
    int direction      # of the feature's monotone constraint

# The best cut among the items past the first `skip`, that sends at most `last` rows right.
ctypedef Split (*ScanItems)(
    const Ordered* ordered, const Statistics* stats, intp skip, intp last, double min_gain
) noexcept nogil


cdef inline Statistics without_missing(const Ordered* ordered) noexcept nogil:
    """The statistics of a list's node, less the rows that lack its feature."""
    cdef const OpenNode* node = ordered.node
    cdef Statistics stats = copy_statistics(node, ordered.scratch)
    cdef intp i, slot
    stats.n -= ordered.missing_rows
    for i in range(ordered.missing_rows):
        slot = (<const uint32_t*>ordered.items)[i] & SLOT
        stats.weight -= weight_at(node.slots.weights, slot)
        if stats.by_moments:
            stats.sum -= node.slots.residuals[slot]
        if stats.n_present:
            stats.counts[node.slots.labels[slot]] -= weight_at(node.slots.weights, slot)
    update_impurity(ordered.context, &stats)
    return stats


cdef inline Split choose_missing_side(
    const Statistics* stats, Split right, Split left
) noexcept nogil:
    """`left` is the best cut with the missing rows on the left, if that reached `right`'s gain."""
    if left.gain == -INFINITY:
        return right
    if left.gain > right.gain + stats.tolerance or left.position > right.position:
        return left
    if left.position == right.position and right.rest > left.weight * (1 + 1e-12):
        return left
    return right


cdef inline Split best_with_missing(
    ScanItems scan, const Ordered* ordered, double min_gain
) noexcept nogil:
    """Leave the missing rows to the surrogates, or else try them on the right and on the left."""
    cdef const Statistics* stats = &ordered.node.stats
    cdef intp least = ordered.context.settings.limits.min_samples_leaf
    cdef Statistics known
    cdef Split right, left
    if ordered.context.settings.use_surrogates:
        known = without_missing(ordered)
        right = scan(ordered, &known, ordered.missing_items, known.n - least, min_gain)
        right.position += ordered.missing_items
        return right
    right = scan(ordered, stats, 0, stats.n - least, min_gain)
    # Cutting off the missing rows alone is left to the scan that sends them right.
    left = scan(
        ordered, stats, ordered.missing_items, stats.n - max(least, ordered.missing_rows + 1),
        max(min_gain, right.gain - stats.tolerance),
    )
    left.position += ordered.missing_items
    left.missing_left = True
    return choose_missing_side(stats, right, left)


cdef inline Ordered ordered_list(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Span* span,
    int direction,
) noexcept nogil:
    return Ordered(
        context, scratch, node, span.entries, span.length, span.missing, span.missing, direction
    )


cdef inline Order order_of(const Ordered* ordered, intp skip) noexcept nogil:
    return Order(ordered.direction, ordered.missing_items - skip)


cdef inline Cuts cuts_of(const Ordered* ordered, intp skip, intp last) noexcept nogil:
    return Cuts(
        <const uint32_t*>ordered.items + skip, ordered.count - skip,
        min(ordered.count - skip, last), &ordered.context.settings.limits, order_of(ordered, skip),
    )


cdef inline Split scan_list(
    const Ordered* ordered, const Statistics* stats, intp skip, intp last, double min_gain
) noexcept nogil:
    cdef const Context* context = ordered.context
    cdef Cuts cuts = cuts_of(ordered, skip, last)
    if cuts.last < cuts.limits.min_samples_leaf or not stats.weight > 0:
        return no_split()
    return context.criterion.scan(
        &context.targets, &ordered.node.slots, stats, &cuts, &ordered.scratch.vectors, min_gain
    )


cdef inline Split best_sorted_split(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Span* span,
    int direction, double min_gain,
) noexcept nogil:
    """The best threshold of a sorted list whose gain reaches `min_gain`."""
    cdef Ordered ordered = ordered_list(context, scratch, node, span, direction)
    if span.missing:
        return best_with_missing(scan_list, &ordered, min_gain)
    cdef intp last = node.stats.n - context.settings.limits.min_samples_leaf
    return scan_list(&ordered, &node.stats, 0, last, min_gain)
