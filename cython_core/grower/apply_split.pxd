# Turn a node's best split into its rule, and into a side for each of its slots.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.arena cimport allocate
from common.base cimport intp, midpoint, prefetch
from common.columns cimport Column, cell, fill_missing
from common.sorted_list cimport LOWEST, SLOT, Span
from grower.growing_tree cimport GrowingNode, Subset
from grower.remote cimport keep_sides
from grower.state cimport Context, Features, OpenNode, ThreadScratch, Unread
from prepare.bins cimport Bin, BinRange
from splitters.categorical cimport best_level_split
from splitters.histogram cimport bin_threshold, missing_in_bins
from splitters.level_histogram cimport LevelHistogram, store_subset
from splitters.split cimport left_is_heavier
from tree.nodes cimport FEATURE, GOES_LEFT, GOES_RIGHT, MISSING_LEFT, SUBSET, UNDECIDED, subset_side


cdef inline void set_rule(OpenNode* node, intp code, bint missing_left) noexcept nogil:
    """The caller sets the test."""
    node.growing.leaf_rows = 0
    node.growing.code = <uint32_t>(code | (MISSING_LEFT if missing_left else 0))
    node.growing.content.branch.surrogates = NULL
    node.beside[0] = LOWEST


cdef inline bint mark_span(
    const Context* context, const OpenNode* node, const Span* span
) noexcept nogil:
    """Returns whether missing rows go left."""
    cdef uint8_t* side = node.slots.sides
    cdef const uint32_t* entries = span.entries
    cdef bint decided = span.missing and not context.settings.use_surrogates
    cdef intp i
    memset(side, GOES_LEFT, node.stats.n)
    for i in range(span.missing, node.best.position):
        side[entries[i] & SLOT] = GOES_RIGHT
    for i in range(span.missing):
        side[entries[i] & SLOT] = (not node.best.missing_left) if decided else UNDECIDED
    return node.best.missing_left if decided else left_is_heavier(&node.best)


cdef inline void rows_beside(
    const OpenNode* node, const Span* span, intp position, uint32_t* beside
) noexcept nogil:
    cdef const uint32_t* rows = node.slots.rows
    beside[0] = rows[span.entries[position - 1] & SLOT]
    beside[1] = rows[span.entries[position] & SLOT] if position < span.length else LOWEST


cdef inline double threshold_between(
    const Features* features, intp feature, const uint32_t* beside
) noexcept nogil:
    cdef const Column* column = &features.columns[feature]
    cdef double[2] values = [
        cell(column, beside[0]),
        features.lowest[feature] if beside[1] == LOWEST else cell(column, beside[1]),
    ]
    if features.fill != NULL:
        fill_missing(values, 2, features.fill[feature])
    return midpoint(values[1], values[0])


cdef inline void mark_sorted(
    const Context* context, OpenNode* node, intp feature, const Span* span
) noexcept nogil:
    set_rule(node, feature, mark_span(context, node, span))
    node.growing.content.branch.test.threshold = INFINITY
    if node.best.position > span.missing:
        rows_beside(node, span, node.best.position, node.beside)


cdef inline Unread* fetch_cells(const Column* column, Unread* unread) noexcept nogil:
    """Returns the next."""
    if unread == NULL:
        return NULL
    prefetch(column.data + unread.beside[0] * column.stride)
    prefetch(column.data + unread.beside[unread.beside[1] != LOWEST] * column.stride)
    return unread.next


cdef inline void read_thresholds(const Context* context, ThreadScratch* scratch) noexcept nogil:
    """The cells lie far apart. Read together, their cache misses overlap; and read column by
    column, few pages of a table on disk are needed at a time."""
    cdef Unread* unread
    cdef Unread* ahead
    cdef const Features* features = &context.features
    cdef double threshold
    cdef intp _, feature
    for feature in range(features.count):
        unread = ahead = scratch.latest_unread[feature]
        if unread == NULL:
            continue
        context.queue.relieve()
        for _ in range(8):
            ahead = fetch_cells(&features.columns[feature], ahead)
        while unread != NULL:
            ahead = fetch_cells(&features.columns[feature], ahead)
            threshold = threshold_between(features, feature, unread.beside)
            unread.growing.content.branch.test.threshold = threshold
            if features.fill != NULL:
                unread.growing.code = <uint32_t>(
                    feature | (0 if features.fill[feature] > threshold else MISSING_LEFT)
                )
            unread = unread.next
        scratch.latest_unread[feature] = NULL
    scratch.n_unread = 0


cdef inline void queue_threshold(
    const Context* context, ThreadScratch* scratch, const OpenNode* node
) noexcept nogil:
    if node.beside[0] == LOWEST:  # the rule is complete
        return
    cdef Unread* unread = &scratch.unread[scratch.n_unread]
    unread.growing = node.growing
    unread.beside[0], unread.beside[1] = node.beside[0], node.beside[1]
    cdef Unread** latest = &scratch.latest_unread[node.growing.code & FEATURE]
    unread.next, latest[0] = latest[0], unread
    scratch.n_unread += 1
    if scratch.n_unread == scratch.most_unread:
        read_thresholds(context, scratch)


cdef inline void look_up_sides(
    const OpenNode* node, const Bin* bins, const uint8_t* sides
) noexcept nogil:
    cdef const uint32_t* rows = node.slots.rows
    cdef uint8_t* side = node.slots.sides
    cdef intp i
    for i in range(node.stats.n):
        side[i] = sides[bins[rows[i]]]


cdef inline void mark_by_bin(
    const Context* context, OpenNode* node, intp column, const uint8_t* sides
) noexcept nogil:
    if context.store != NULL:
        keep_sides(context, node, column, sides)
    elif context.bins.wide:
        look_up_sides(
            node, <const uint16_t*>context.bins.columns + column * context.features.n_rows, sides
        )
    else:
        look_up_sides(
            node, <const uint8_t*>context.bins.columns + column * context.features.n_rows, sides
        )


cdef inline void mark_bins(
    const Context* context, ThreadScratch* scratch, OpenNode* node, intp feature
) noexcept nogil:
    cdef BinRange extent = context.bins.ranges[feature]
    cdef uint8_t* sides = scratch.sides
    cdef bint missing_left = node.best.missing_left
    memset(
        sides, GOES_LEFT,
        context.bins.starts[extent.column + 1] - context.bins.starts[extent.column],
    )
    memset(sides + extent.first + missing_left, GOES_RIGHT, node.best.position - missing_left)
    mark_by_bin(context, node, extent.column, sides)
    if not missing_in_bins(context, node, feature):
        missing_left = left_is_heavier(&node.best)
    set_rule(node, feature, missing_left)
    node.growing.content.branch.test.threshold = bin_threshold(context, node, feature)


cdef inline int mark_subset(
    const Context* context, ThreadScratch* scratch, OpenNode* node, intp feature
) except -1 nogil:
    cdef const int32_t* codes = context.features.codes[feature]
    cdef const uint32_t* rows = node.slots.rows
    cdef uint8_t* side = node.slots.sides
    cdef uint8_t* sides = scratch.sides
    cdef intp i
    cdef double slack = 2 * node.stats.tolerance + 1e-14 * abs(node.best.gain)
    if scratch.held_feature != feature:  # another split came after it, or another thread made it
        node.best = best_level_split(context, scratch, node, feature, node.best.gain - slack)
    cdef LevelHistogram histogram = LevelHistogram(
        NULL, scratch.held, scratch.n_held, 0, NULL, NULL
    )
    sides[0] = UNDECIDED
    for i in range(histogram.count):
        sides[histogram.bins[i]] = i < node.best.position
    cdef int32_t* levels = store_subset(context, scratch, &histogram, sides)
    cdef Subset* subset = <Subset*>allocate(&scratch.arena, sizeof(Subset))
    subset[0] = Subset(levels, node.best.charged)
    scratch.n_subsets += 1
    if context.bins.columns != NULL and context.bins.ranges[feature].column >= 0:
        mark_by_bin(context, node, context.bins.ranges[feature].column, sides)
    else:
        for i in range(node.stats.n):
            side[i] = sides[codes[rows[i]] + 1]
    cdef int missing = (
        sides[0] if context.features.fill == NULL
        else subset_side(levels, context.features.fill[feature])
    )
    set_rule(
        node, feature | SUBSET,
        left_is_heavier(&node.best) if missing == UNDECIDED else missing == GOES_LEFT,
    )
    node.growing.content.branch.test.subset = subset
    return 0
