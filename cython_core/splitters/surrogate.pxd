# Surrogates: other features' splits that best agree with a node's own, to route missing rows.
#
# scratch.signed_weights holds each slot's weight: positive if the split sends it right, negative
# if left, and zero if it cannot say. A cut's agreement then follows from one running sum.

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t

from common.arena cimport allocate
from common.base cimport intp, rarely
from common.columns cimport cell
from common.sorted_list cimport FIRST, SLOT, Span
from criteria.statistics cimport weight_at
from grower.apply_split cimport rows_beside, threshold_between
from grower.growing_tree cimport GrowingSurrogate
from grower.state cimport LARGE_NODE, Context, Match, OpenNode, ThreadScratch
from splitters.level_histogram cimport (
    ROWS, SUMS, WEIGHT, LevelHistogram, bin_of, clear_histogram, empty_histogram, open_bin,
    store_subset,
)
from threads.task_queue cimport poll_interrupts
from tree.nodes cimport FEATURE, MISSING_LEFT, OBLIQUE, REVERSED, SUBSET, UNDECIDED, Node, rule_side

cdef struct Sides:
    intp n          # rows that the split decides
    double weight
    double signed_weight     # right weight less left weight
    double tolerance


cdef inline Match match_sorted(
    const double* signed_weight, const Span* span, Sides sides, double min_agreeing
) noexcept nogil:
    """The cut that agrees on the most weight, if `min_agreeing` or more. Ties go to the lowest."""
    cdef Match best = Match(0, 0, False)
    cdef const uint32_t* entries = span.entries
    cdef intp i, seen = 0
    cdef double value, d, total = 0
    for i in range(span.missing):
        value = signed_weight[entries[i] & SLOT]
        sides.n -= value != 0
        sides.weight -= fabs(value)
        sides.signed_weight -= value
    # Sending the entries so far right agrees on weight / 2 + d, and left on weight / 2 - d.
    cdef double centre = sides.signed_weight / 2, reach = min_agreeing - sides.weight / 2
    if min_agreeing > sides.weight + sides.tolerance:
        return best
    for i in range(span.missing, span.length):
        value = signed_weight[entries[i] & SLOT]
        total += value
        seen += value != 0
        d = total - centre
        if rarely(fabs(d) >= reach):
            if (i + 1 == span.length or entries[i + 1] & FIRST) and 2 <= seen <= sides.n - 2:
                best = Match(sides.weight / 2 + fabs(d), i + 1, d < 0)
                reach = max(reach, fabs(d) - sides.tolerance)
    return best


cdef inline double match_levels(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    LevelHistogram* histogram, double tolerance,
) noexcept nogil:
    """Send each level the way most of its weight goes. Returns the weight that agrees."""
    cdef const int32_t* codes = context.features.codes[feature]
    cdef const uint32_t* rows = node.slots.rows
    cdef double[2] counts = [0, 0]
    cdef double agreeing = 0, signed_weight = 0
    cdef double* cells
    cdef intp i
    cdef uint8_t side
    histogram[0] = empty_histogram(scratch, SUMS + 1)
    for i in range(node.stats.n):
        if scratch.signed_weights[i] != 0 and codes[rows[i]] >= 0:
            cells = open_bin(histogram, codes[rows[i]] + 1)
            cells[ROWS] += 1
            cells[WEIGHT] += fabs(scratch.signed_weights[i])
            cells[SUMS] += scratch.signed_weights[i]
            signed_weight += scratch.signed_weights[i]
    for i in range(histogram.count):
        cells = bin_of(histogram, i)
        side = cells[SUMS] > 0 if fabs(cells[SUMS]) > tolerance else signed_weight >= -tolerance
        scratch.sides[histogram.bins[i]] = side
        counts[side] += cells[ROWS]
        agreeing += (cells[WEIGHT] + fabs(cells[SUMS])) / 2
    clear_histogram(histogram)
    return agreeing if min(counts[0], counts[1]) >= 2 else 0


cdef inline Sides set_signed_weights(ThreadScratch* scratch, const OpenNode* node) noexcept nogil:
    cdef double[3] sign = [-1, 1, 0]
    cdef const uint8_t* side = node.slots.sides
    cdef const double* weights = node.slots.weights
    cdef Sides sides = Sides(0, 0, 0, 0)
    cdef intp i
    for i in range(node.stats.n):
        scratch.signed_weights[i] = sign[side[i]] * weight_at(weights, i)
        sides.n += side[i] != UNDECIDED
        sides.weight += fabs(scratch.signed_weights[i])
        sides.signed_weight += scratch.signed_weights[i]
    sides.tolerance = 1e-11 * sides.weight
    return sides


cdef inline GrowingSurrogate* find_surrogates(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, Sides sides
) except? NULL nogil:
    """Rank the features first, and build rules only for those that are kept."""
    cdef uint32_t own = node.growing.code
    cdef double majority = (sides.weight + fabs(sides.signed_weight)) / 2
    cdef double min_agreeing = majority + 10 * sides.tolerance
    cdef intp place, feature, kept = 0, limit = context.settings.max_surrogates
    cdef Match* matches = scratch.matches
    cdef int32_t* features = scratch.candidates
    cdef uint32_t[2] beside
    cdef GrowingSurrogate* first = NULL
    cdef GrowingSurrogate* surrogate
    cdef Match match = Match(0, 0, False)
    cdef LevelHistogram histogram
    for feature in range(context.features.count if limit else 0):
        if feature == own & FEATURE and not own & OBLIQUE:
            continue
        if context.features.directions[feature]:  # it could send a row the wrong way
            continue
        if node.stats.n > LARGE_NODE:
            poll_interrupts(context.queue, scratch.thread)
        if context.features.n_levels[feature]:
            match.agreeing = match_levels(
                context, scratch, node, feature, &histogram, sides.tolerance
            )
        else:
            match = match_sorted(scratch.signed_weights, &node.spans[feature], sides, min_agreeing)
        if match.agreeing < min_agreeing:
            continue
        kept = min(kept + 1, limit)
        place = kept - 1
        while place and matches[place - 1].agreeing + sides.tolerance < match.agreeing:
            matches[place], features[place] = matches[place - 1], features[place - 1]
            place -= 1
        matches[place], features[place] = match, <int32_t>feature
        if kept == limit:
            min_agreeing = matches[limit - 1].agreeing + 2 * sides.tolerance
    for place in range(kept - 1, -1, -1):
        match, feature = matches[place], features[place]
        surrogate = <GrowingSurrogate*>allocate(&scratch.arena, sizeof(GrowingSurrogate))
        surrogate.agreement = match.agreeing / sides.weight
        surrogate.adjusted = (match.agreeing - majority) / (sides.weight - majority)
        surrogate.rule, surrogate.levels = Node(NAN, 0, <uint32_t>feature), NULL
        if context.features.n_levels[feature]:
            match_levels(context, scratch, node, feature, &histogram, sides.tolerance)
            surrogate.levels = store_subset(context, scratch, &histogram, scratch.sides)
            surrogate.rule.code |= SUBSET
        else:
            rows_beside(node, &node.spans[feature], match.position, beside)
            surrogate.rule.threshold = threshold_between(&context.features, feature, beside)
            surrogate.rule.code |= REVERSED if match.reversed else 0
        surrogate.next, first = first, surrogate
    scratch.n_surrogates += kept
    return first


cdef inline int route_by_surrogates(
    const Context* context, ThreadScratch* scratch, const OpenNode* node
) except -1 nogil:
    """Store the node's surrogates, and give a side to the slots that its split left undecided."""
    cdef Sides sides = set_signed_weights(scratch, node)
    cdef uint8_t* side = node.slots.sides
    cdef const GrowingSurrogate* surrogate
    cdef intp i, feature
    if sides.n >= 4:
        node.growing.content.branch.surrogates = find_surrogates(context, scratch, node, sides)
    for i in range(node.stats.n if sides.n < node.stats.n else 0):
        surrogate = node.growing.content.branch.surrogates
        while side[i] == UNDECIDED and surrogate != NULL:
            feature = surrogate.rule.code & FEATURE
            scratch.cells[feature] = cell(&context.features.columns[feature], node.slots.rows[i])
            side[i] = <uint8_t>rule_side(&surrogate.rule, surrogate.levels, scratch.cells)
            surrogate = surrogate.next
        if side[i] == UNDECIDED:
            side[i] = not node.growing.code & MISSING_LEFT
    return 0
