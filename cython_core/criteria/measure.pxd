# Read a node's targets into its slots, and add them up.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport SLOT
from criteria.gains cimport class_impurity, class_tolerance
from grower.state cimport (
    GINI, NEWTON, Context, GradientPair, OpenNode, Statistics, ThreadScratch, weight_at, weights_of,
)


cdef inline bint is_packed(const Context* context) noexcept nogil:
    """Two classes with whole weights, as in a forest: twice the weight plus the class is one
    integer per row, which is all that a node has to fetch."""
    return context.n_classes == 2 and context.slot_weights != NULL and context.integer_weights


cdef inline void count_packed(const Context* context, OpenNode* node) noexcept nogil:
    cdef const uint32_t* rows = context.rows + node.start
    cdef const int32_t* by_row = context.packed
    cdef int32_t* packed = context.quantised + node.start
    cdef double* weight = context.slot_weights + node.start
    cdef uint16_t* label = context.slot_labels + node.start
    cdef int32_t total = 0, ones = 0
    cdef intp i, n = node.stats.n
    for i in range(n):
        packed[i] = by_row[rows[i]]
    for i in range(n):
        label[i], weight[i] = packed[i] & 1, packed[i] >> 1
        total += packed[i] >> 1
        ones += packed[i] >> 1 & -(packed[i] & 1)
    node.stats.counts[0], node.stats.counts[1] = total - ones, ones


cdef inline void count_two_classes(const Context* context, OpenNode* node) noexcept nogil:
    cdef const uint32_t* rows = context.rows + node.start
    cdef const int32_t* labels = context.row_labels
    cdef const double* weight = weights_of(context, node)
    cdef uint16_t* label = context.slot_labels + node.start
    cdef intp i, n = node.stats.n
    cdef double one = 0, zero = 0, share
    cdef int32_t ones = 0
    for i in range(n):
        label[i] = <uint16_t>labels[rows[i]]
    if weight == NULL:
        for i in range(n):
            ones += label[i]
        one, zero = ones, n - ones
    else:
        for i in range(n):
            share = weight[i] * label[i]
            one += share
            zero += weight[i] - share
    node.stats.counts[0], node.stats.counts[1] = zero, one


cdef inline void count_classes(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    """Number the classes present from 0, so that a deep node pays only for those."""
    cdef const uint32_t* rows = context.rows + node.start
    cdef const double* weight = weights_of(context, node)
    cdef uint16_t* label = context.slot_labels + node.start
    cdef double* counts = node.stats.counts
    cdef int32_t* local = scratch.local
    cdef intp i, k, n_present = 0
    for i in range(node.stats.n):
        k = context.row_labels[rows[i]]
        if local[k] < 0:
            local[k], scratch.present[n_present] = <int32_t>n_present, <int32_t>k
            counts[n_present] = 0
            n_present += 1
        label[i] = <uint16_t>local[k]
        counts[local[k]] += weight_at(weight, i)
    node.stats.n_present, node.stats.weight = n_present, 0
    for k in range(n_present):
        local[scratch.present[k]] = -1
        node.stats.weight += counts[k]
    if n_present == 2 and scratch.present[0] > scratch.present[1]:  # row order must not show
        counts[0], counts[1] = counts[1], counts[0]
        for i in range(node.stats.n):
            label[i] ^= 1


cdef inline bint measure_classes(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    cdef Statistics* stats = &node.stats
    if context.n_classes == 2:
        if is_packed(context):
            count_packed(context, node)
        else:
            count_two_classes(context, node)
        stats.weight = stats.counts[0] + stats.counts[1]
        stats.n_present = (stats.counts[0] > 0) + (stats.counts[1] > 0)
    else:
        count_classes(context, scratch, node)
    if stats.n_present == 1:
        return False
    stats.impurity = class_impurity(context, stats.counts, stats.n_present, stats.weight)
    stats.tolerance = class_tolerance(context, stats)
    stats.by_moments = stats.n_present == 2 and context.settings.criterion == GINI
    stats.sum = 0
    return True


cdef inline void centre_labels(const Context* context, const OpenNode* node) noexcept nogil:
    """Two classes under Gini are a regression on the label."""
    cdef const uint16_t* label = context.slot_labels + node.start
    cdef const double* weight = weights_of(context, node)
    cdef double* residual = context.residuals + node.start
    cdef double zero = -node.stats.counts[1] / node.stats.weight
    cdef double one = node.stats.counts[0] / node.stats.weight
    cdef intp i
    for i in range(node.stats.n):
        residual[i] = (one * label[i] + zero * (1 - label[i])) * weight_at(weight, i)


cdef inline bint measure_targets(const Context* context, OpenNode* node) noexcept nogil:
    """Centre on the first target and then on the mean, so that an offset costs no precision."""
    cdef const uint32_t* rows = context.rows + node.start
    cdef const double* targets = context.targets
    cdef const double* weight = weights_of(context, node)
    cdef double* residual = context.residuals + node.start
    cdef double origin = targets[rows[0]], total = 0, total_weight = 0, squares = 0, size = 0, d
    cdef intp i
    for i in range(node.stats.n):
        d = targets[rows[i]] - origin
        residual[i] = d
        total += d * weight_at(weight, i)
        total_weight += weight_at(weight, i)
        size += fabs(d)
    cdef double mean = total / total_weight
    for i in range(node.stats.n):
        d = residual[i] - mean
        residual[i] = d * weight_at(weight, i)
        squares += d * residual[i]
    node.value = origin + mean
    node.stats.weight, node.stats.sum, node.stats.impurity = total_weight, 0, squares
    node.stats.tolerance = 1e-12 * squares
    return size > 0


cdef inline double hessian_of(const Context* context, int64_t weight) noexcept nogil:
    return <double>(weight >> context.count_bits)


cdef inline intp count_of(const Context* context, int64_t weight) noexcept nogil:
    return weight & ((<int64_t>1 << context.count_bits) - 1)


cdef inline void read_pairs(const Context* context, const OpenNode* node) noexcept nogil:
    cdef intp slot
    cdef GradientPair pair
    for slot in range(node.start, node.start + node.stats.n):
        pair = context.pairs[context.rows[slot]]
        context.residuals[slot] = <double>pair.sum
        if context.slot_weights != NULL:
            context.slot_weights[slot] = hessian_of(context, pair.weight)


cdef inline bint measure_pairs(const Context* context, OpenNode* node) noexcept nogil:
    """The sums are exact, so the parent's split has already supplied them."""
    cdef const uint32_t* rows = context.rows + node.start
    cdef GradientPair first = context.pairs[rows[0]]
    cdef intp i
    node.value = node.stats.sum / (node.stats.weight + context.settings.l2_regularization)
    node.stats.impurity = context.noise * node.stats.n
    node.stats.tolerance = 1e-12 * node.stats.impurity
    for i in range(1, node.stats.n):
        if context.pairs[rows[i]].sum != first.sum or context.pairs[rows[i]].weight != first.weight:
            return True
    return False


cdef inline void fetch_weights(
    const double* weights, const uint32_t* rows, intp n, double* by_slot
) noexcept nogil:
    cdef intp i
    for i in range(n):
        by_slot[i] = weights[rows[i]]


cdef inline bint measure(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    """Fill in node.stats, of which `n` is known. Returns whether the node may be split."""
    cdef intp n = node.stats.n
    cdef bint mixed
    node.stats.by_moments = True
    if context.settings.criterion == NEWTON:
        mixed = measure_pairs(context, node)
    else:
        if context.slot_weights != NULL and not is_packed(context):
            fetch_weights(
                context.row_weights, context.rows + node.start, n, context.slot_weights + node.start
            )
        if context.n_classes:
            mixed = measure_classes(context, scratch, node)
        else:
            mixed = measure_targets(context, node)
    return (
        mixed
        and node.depth < context.settings.max_depth
        and n >= context.settings.min_samples_split
        and node.stats.weight >= 2 * context.settings.min_weight_leaf
    )


cdef inline Statistics without_slots(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const uint32_t* entries,
    intp count,
) noexcept nogil:
    """The node's statistics less those of some entries: the rows that lack a feature."""
    cdef Statistics stats = node.stats
    cdef const double* weight = weights_of(context, node)
    cdef intp i, slot
    stats.n -= count
    if context.n_classes:
        stats.counts = scratch.counts
        for i in range(stats.n_present):
            stats.counts[i] = node.stats.counts[i]
    for i in range(count):
        slot = entries[i] & SLOT
        stats.weight -= weight_at(weight, slot)
        if stats.by_moments:
            stats.sum -= context.residuals[node.start + slot]
        if context.n_classes:
            stats.counts[context.slot_labels[node.start + slot]] -= weight_at(weight, slot)
    if not stats.by_moments:
        stats.impurity = class_impurity(context, stats.counts, stats.n_present, stats.weight)
    return stats
