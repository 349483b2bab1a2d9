# Estimate each feature's best gain sixteen cuts at a time, within a known error, so that only
# the features which could win need the exact scan.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport Span
from criteria.classes cimport is_packed, pack
from criteria.criterion cimport ESTIMATE_ENTROPY, NOT_ESTIMATED
from criteria.statistics cimport Statistics
from grower.state cimport Context, OpenNode, ThreadScratch
from splitters.numeric cimport Ordered, best_with_missing, ordered_list
from splitters.split cimport Split, no_split

cdef extern from "simd/avx512.h" nogil:
    enum:
        BY_CLASS_BIT, BY_LABELS, BY_WEIGHTED_CLASS, BY_SUMS, BY_WEIGHTED_SUMS, ESTIMATE_CLASSES
    ctypedef struct EstimateInputs:
        const int32_t* table
        const int32_t* weights
        const float* xlogx
        int32_t n_slots, weight, n_classes
        int32_t[16] counts
        double[16] shares
    const bint VECTOR
    float max_gain(
        const EstimateInputs* inputs, int kind, bint entropy, const uint32_t* entries,
        int64_t length, int64_t first, int64_t last,
    )

cdef enum:
    NO_ESTIMATE = -1

cdef struct GainEstimate:
    int kind
    bint entropy
    EstimateInputs inputs
    double unit  # of the rounded residuals
    intp min_samples_leaf

cdef struct EstimatedList:
    Ordered ordered
    const GainEstimate* estimate


cdef inline bint uses_class_bits(const Context* context, const OpenNode* node) noexcept nogil:
    """Whether this node's entries need their CLASS bit."""
    return (
        VECTOR
        and context.slots.weights == NULL
        and node.stats.n_present == 2
        and context.criterion.estimate != NOT_ESTIMATED
    )


cdef inline double round_residuals(const OpenNode* node) noexcept nogil:
    """Round the running sum, not each residual, so that the rounded ones add up to zero too."""
    cdef const double* residual = node.slots.residuals
    cdef const double* weight = node.slots.weights
    cdef int32_t* quantised = node.slots.quantised
    cdef double unit = sqrt(node.stats.weight * node.stats.impurity) / (1 << 30)
    cdef double scale = 1 / unit, total = 0
    cdef int32_t before = 0
    cdef intp i
    for i in range(node.stats.n):
        total += residual[i]
        quantised[i] = <int32_t>(total * scale) - before
        before += quantised[i]
    if weight != NULL:
        for i in range(node.stats.n):
            node.slots.quantised_weights[i] = <int32_t>weight[i]
    return unit


cdef inline void pack_classes(const OpenNode* node) noexcept nogil:
    cdef const double* weight = node.slots.weights
    cdef const uint16_t* label = node.slots.labels
    cdef int32_t* packed = node.slots.quantised
    cdef intp i
    for i in range(node.stats.n):
        packed[i] = label[i] if weight == NULL else pack(weight[i], label[i])


cdef inline void set_inputs(const Statistics* stats, EstimateInputs* inputs) noexcept nogil:
    cdef intp k
    inputs.weight, inputs.n_classes = <int32_t>stats.weight, <int32_t>stats.n_present
    for k in range(stats.n_present):
        inputs.counts[k] = <int32_t>stats.counts[k]
        inputs.shares[k] = stats.counts[k] / stats.weight


cdef inline void prepare_estimate(
    const Context* context, const OpenNode* node, GainEstimate* estimate
) noexcept nogil:
    cdef const Statistics* stats = &node.stats
    estimate.kind = NO_ESTIMATE
    if (
        not VECTOR or context.features.lists == NULL or not context.targets.integer_weights
        or stats.n < 3 or context.settings.gain_ratio or context.settings.oblique
        or stats.n_present > ESTIMATE_CLASSES or context.criterion.estimate == NOT_ESTIMATED
        or (context.settings.limits.min_weight_leaf > 0 and context.slots.weights != NULL)
    ):
        return
    estimate.inputs.table = node.slots.quantised
    estimate.inputs.weights = node.slots.quantised_weights
    estimate.inputs.xlogx, estimate.inputs.n_slots = context.targets.xlogx32, <int32_t>stats.n
    set_inputs(stats, &estimate.inputs)
    estimate.min_samples_leaf = max(
        context.settings.limits.min_samples_leaf,
        <intp>ceil(context.settings.limits.min_weight_leaf),
    )
    estimate.entropy, estimate.unit = context.criterion.estimate == ESTIMATE_ENTROPY, 1
    if uses_class_bits(context, node):
        estimate.kind = BY_CLASS_BIT
    elif context.targets.n_classes and (context.slots.weights == NULL or stats.by_moments):
        estimate.kind = BY_LABELS if context.slots.weights == NULL else BY_WEIGHTED_CLASS
        if not is_packed(&context.targets):
            pack_classes(node)
    elif stats.by_moments and stats.impurity > 1e-200:
        estimate.kind = BY_SUMS if context.slots.weights == NULL else BY_WEIGHTED_SUMS
        estimate.unit = round_residuals(node)


cdef inline double estimate_error(
    const Context* context, const OpenNode* node, const GainEstimate* estimate, double gain
) noexcept nogil:
    """How far an estimate of at most `gain` can lie from the truth."""
    cdef double drift = 4e-5  # how far the square root of a gain can
    if estimate.kind == NO_ESTIMATE:
        return 0
    if estimate.entropy:
        return 5e-7 * node.stats.n_present * (1 + context.targets.xlogx[node.stats.n])
    if estimate.kind == BY_WEIGHTED_CLASS:
        drift = 5e-7 * node.stats.weight
    elif estimate.kind >= BY_SUMS:  # each rounded residual is off by under 2 units
        drift = 2 * sqrt(<double>node.stats.n) * estimate.unit
    return 2e-4 * gain + 3 * drift * (sqrt(gain) + drift)


cdef inline void estimate_gains(
    const GainEstimate* estimate, const Statistics* stats, const Span* spans,
    const int32_t* features, intp count, double* gains,
) noexcept nogil:
    """The estimated gains of some lists. The estimate's inputs must be set from `stats`."""
    cdef const EstimateInputs* inputs = &estimate.inputs
    cdef int kind = estimate.kind
    cdef double score
    cdef double scale = stats.weight * (0.5 if kind == BY_LABELS else estimate.unit * estimate.unit)
    cdef intp i, last, length, first = estimate.min_samples_leaf
    cdef const uint32_t* entries
    for i in range(count):
        entries, length = spans[features[i]].entries, spans[features[i]].length
        last = min(length, stats.n - first)
        if last < first:
            score = -INFINITY
        elif estimate.entropy and kind == BY_CLASS_BIT:
            score = max_gain(inputs, BY_CLASS_BIT, True, entries, length, first, last)
        elif estimate.entropy:
            score = max_gain(inputs, BY_LABELS, True, entries, length, first, last)
        elif kind == BY_CLASS_BIT:
            score = max_gain(inputs, BY_CLASS_BIT, False, entries, length, first, last)
        elif kind == BY_SUMS:
            score = max_gain(inputs, BY_SUMS, False, entries, length, first, last)
        elif kind == BY_LABELS:
            score = max_gain(inputs, BY_LABELS, False, entries, length, first, last)
        elif kind == BY_WEIGHTED_CLASS:
            score = max_gain(inputs, BY_WEIGHTED_CLASS, False, entries, length, first, last)
        else:
            score = max_gain(inputs, BY_WEIGHTED_SUMS, False, entries, length, first, last)
        gains[i] = stats.impurity + score if estimate.entropy else score * scale


cdef inline bint can_estimate(
    const Context* context, const GainEstimate* estimate, const Span* span
) noexcept nogil:
    """Leaving out missing rows would move the mean that the rounded residuals are centred on."""
    return estimate.kind != NO_ESTIMATE and not (
        span.missing and context.settings.use_surrogates and estimate.kind >= BY_SUMS
    )


cdef inline Split estimate_items(
    const Ordered* ordered, const Statistics* stats, intp skip, intp last, double min_gain
) noexcept nogil:
    """A ScanItems that finds only the gain, roughly. `ordered` begins an EstimatedList."""
    cdef const GainEstimate* estimate = (<const EstimatedList*>ordered).estimate
    cdef Span span = Span(<uint32_t*>ordered.items + skip, <int32_t>(ordered.count - skip), 0)
    cdef int32_t first = 0
    cdef GainEstimate narrowed
    cdef Split split = no_split()
    cdef double gain = -INFINITY
    if stats.n < ordered.node.stats.n:
        narrowed, estimate = estimate[0], &narrowed
        set_inputs(stats, &narrowed.inputs)
    if stats.n >= 2:
        estimate_gains(estimate, stats, &span, &first, 1, &gain)
    split.gain = gain if gain >= min_gain else -INFINITY
    return split


cdef inline double estimate_with_missing(
    const Context* context, ThreadScratch* scratch, const OpenNode* node,
    const GainEstimate* estimate, const Span* span,
) noexcept nogil:
    """The gain of best_sorted_split on a list that has missing rows, to within estimate_error."""
    cdef EstimatedList estimated = EstimatedList(
        ordered_list(context, scratch, node, span), estimate
    )
    return best_with_missing(estimate_items, &estimated.ordered, -INFINITY).gain
