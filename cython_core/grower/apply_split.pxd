# Turn a node's best split into its rule, and into a side for each of its slots.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from common.base cimport bits_of, double_of, intp, midpoint, prefetch
from common.columns cimport Column, cell, fill_missing
from common.sorted_list cimport LOWEST, SLOT, Span
from criteria.gains cimport left_is_heavier
from grower.state cimport (
    UNREAD, Bin, BinRange, Context, OpenNode, Subset, ThreadScratch, Unread, allocate,
)
from splitters.categorical cimport best_level_split
from splitters.histogram cimport bin_threshold, missing_in_bins
from splitters.level_histogram cimport LevelHistogram, store_subset
from tree.nodes cimport (
    FEATURE, GOES_LEFT, GOES_RIGHT, MISSING_LEFT, SUBSET, UNDECIDED, Node, subset_side,
)


cdef inline void set_rule(
    OpenNode* node, intp code, double threshold, bint missing_left
) noexcept nogil:
    node.growing.rule = Node(threshold, 0, <uint32_t>(code | (MISSING_LEFT if missing_left else 0)))
    node.growing.growth.branch.surrogates = NULL
    node.beside[0] = LOWEST


cdef inline double hold_address(const void* table) noexcept nogil:
    return double_of(<uint64_t><size_t>table)


cdef inline void* held_address(const Node* rule) noexcept nogil:
    return <void*><size_t>bits_of(rule.threshold)


cdef inline bint mark_span(
    const Context* context, const OpenNode* node, const Span* span
) noexcept nogil:
    """Returns whether missing rows go left."""
    cdef uint8_t* side = context.sides + node.start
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
    const Context* context, const OpenNode* node, const Span* span, intp position, uint32_t* beside
) noexcept nogil:
    cdef const uint32_t* rows = context.rows + node.start
    beside[0] = rows[span.entries[position - 1] & SLOT]
    beside[1] = rows[span.entries[position] & SLOT] if position < span.length else LOWEST


cdef inline double threshold_between(
    const Context* context, intp feature, const uint32_t* beside
) noexcept nogil:
    cdef const Column* column = &context.columns[feature]
    cdef double[2] values = [
        cell(column, beside[0]),
        context.lowest[feature] if beside[1] == LOWEST else cell(column, beside[1]),
    ]
    if context.fill != NULL:
        fill_missing(values, 2, context.fill[feature])
    return midpoint(values[1], values[0])


cdef inline void mark_sorted(
    const Context* context, OpenNode* node, intp feature, const Span* span
) noexcept nogil:
    set_rule(node, feature, INFINITY, mark_span(context, node, span))
    if node.best.position > span.missing:
        rows_beside(context, node, span, node.best.position, node.beside)


cdef inline void read_thresholds(const Context* context, ThreadScratch* scratch) noexcept nogil:
    """The cells lie far apart in memory. Read together, their cache misses overlap."""
    cdef const Column* column
    cdef Node* rule
    cdef intp i, j, feature
    for i in range(scratch.n_unread):
        column = &context.columns[scratch.unread[i].rule.code & FEATURE]
        for j in range(2 if scratch.unread[i].beside[1] != LOWEST else 1):
            prefetch(column.data + scratch.unread[i].beside[j] * column.stride)
    for i in range(scratch.n_unread):
        rule = scratch.unread[i].rule
        feature = rule.code & FEATURE
        rule.threshold = threshold_between(context, feature, scratch.unread[i].beside)
        if context.fill != NULL:
            rule.code = <uint32_t>(
                feature | (0 if context.fill[feature] > rule.threshold else MISSING_LEFT)
            )
    scratch.n_unread = 0


cdef inline void queue_threshold(
    const Context* context, ThreadScratch* scratch, Node* rule, const uint32_t* beside
) noexcept nogil:
    if beside[0] == LOWEST:  # the rule is complete
        return
    cdef Unread* unread = &scratch.unread[scratch.n_unread]
    unread.rule, unread.beside[0], unread.beside[1] = rule, beside[0], beside[1]
    scratch.n_unread += 1
    if scratch.n_unread == UNREAD:
        read_thresholds(context, scratch)


cdef inline void look_up_sides(
    const Context* context, const OpenNode* node, const Bin* bins, const uint8_t* sides
) noexcept nogil:
    cdef const uint32_t* rows = context.rows + node.start
    cdef uint8_t* side = context.sides + node.start
    cdef intp i
    for i in range(node.stats.n):
        side[i] = sides[bins[rows[i]]]


cdef inline void mark_by_bin(
    const Context* context, const OpenNode* node, intp column, const uint8_t* sides
) noexcept nogil:
    if context.wide_bins:
        look_up_sides(
            context, node, <const uint16_t*>context.bin_columns + column * context.n_rows, sides
        )
    else:
        look_up_sides(
            context, node, <const uint8_t*>context.bin_columns + column * context.n_rows, sides
        )


cdef inline void mark_bins(
    const Context* context, ThreadScratch* scratch, OpenNode* node, intp feature
) noexcept nogil:
    cdef BinRange extent = context.bin_ranges[feature]
    cdef uint8_t* sides = scratch.sides
    cdef bint missing_left = node.best.missing_left
    memset(
        sides, GOES_LEFT, context.bin_starts[extent.column + 1] - context.bin_starts[extent.column]
    )
    memset(sides + extent.first + missing_left, GOES_RIGHT, node.best.position - missing_left)
    mark_by_bin(context, node, extent.column, sides)
    if not missing_in_bins(context, node, feature):
        missing_left = left_is_heavier(&node.best)
    set_rule(node, feature, bin_threshold(context, node, feature), missing_left)


cdef inline int mark_subset(
    const Context* context, ThreadScratch* scratch, OpenNode* node, intp feature
) except -1 nogil:
    cdef const int32_t* codes = context.codes[feature]
    cdef const uint32_t* rows = context.rows + node.start
    cdef uint8_t* side = context.sides + node.start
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
    if context.bin_columns != NULL and context.bin_ranges[feature].column >= 0:
        mark_by_bin(context, node, context.bin_ranges[feature].column, sides)
    else:
        for i in range(node.stats.n):
            side[i] = sides[codes[rows[i]] + 1]
    cdef int missing = (
        sides[0] if context.fill == NULL else subset_side(levels, context.fill[feature])
    )
    set_rule(
        node, feature | SUBSET, hold_address(subset),
        left_is_heavier(&node.best) if missing == UNDECIDED else missing == GOES_LEFT,
    )
    return 0
