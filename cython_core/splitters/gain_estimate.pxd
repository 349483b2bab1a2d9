# Estimate each feature's best gain sixteen cuts at a time, within a known error, so that only
# the features which could win need the exact scan.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport Span
from criteria.measure cimport is_packed, without_slots
from grower.state cimport (
    ENTROPY, GINI, MISCLASSIFICATION, NEWTON, Context, OpenNode, Statistics, ThreadScratch,
    weights_of,
)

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


cdef inline bint uses_class_bits(const Context* context, const OpenNode* node) noexcept nogil:
    """Whether this node's entries need their CLASS bit."""
    return (
        VECTOR
        and context.slot_weights == NULL
        and node.stats.n_present == 2
        and (context.settings.criterion == GINI or context.settings.criterion == ENTROPY)
    )


cdef inline double round_residuals(const Context* context, const OpenNode* node) noexcept nogil:
    """Round the running sum, not each residual, so that the rounded ones add up to zero too."""
    cdef const double* residual = context.residuals + node.start
    cdef const double* weight = weights_of(context, node)
    cdef int32_t* quantised = context.quantised + node.start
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
            context.quantised_weights[node.start + i] = <int32_t>weight[i]
    return unit


cdef inline void pack_classes(const Context* context, const OpenNode* node) noexcept nogil:
    cdef const double* weight = weights_of(context, node)
    cdef const uint16_t* label = context.slot_labels + node.start
    cdef int32_t* packed = context.quantised + node.start
    cdef intp i
    for i in range(node.stats.n):
        packed[i] = label[i] + (0 if weight == NULL else 2 * <int32_t>weight[i])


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
        not VECTOR or context.lists == NULL or not context.integer_weights or stats.n < 3
        or context.settings.gain_ratio or context.settings.oblique
        or stats.n_present > ESTIMATE_CLASSES or context.settings.criterion == NEWTON
        or context.settings.criterion == MISCLASSIFICATION
        or (context.settings.min_weight_leaf > 0 and context.slot_weights != NULL)
    ):
        return
    estimate.inputs.table = context.quantised + node.start
    estimate.inputs.weights = context.quantised_weights + node.start
    estimate.inputs.xlogx, estimate.inputs.n_slots = context.xlogx32, <int32_t>stats.n
    set_inputs(stats, &estimate.inputs)
    estimate.min_samples_leaf = max(
        context.settings.min_samples_leaf, <intp>ceil(context.settings.min_weight_leaf)
    )
    estimate.entropy, estimate.unit = context.settings.criterion == ENTROPY, 1
    if uses_class_bits(context, node):
        estimate.kind = BY_CLASS_BIT
    elif context.n_classes and (context.slot_weights == NULL or stats.by_moments):
        estimate.kind = BY_LABELS if context.slot_weights == NULL else BY_WEIGHTED_CLASS
        if not is_packed(context):
            pack_classes(context, node)
    elif stats.by_moments and stats.impurity > 1e-200:
        estimate.kind = BY_SUMS if context.slot_weights == NULL else BY_WEIGHTED_SUMS
        estimate.unit = round_residuals(context, node)


cdef inline double estimate_error(
    const Context* context, const OpenNode* node, const GainEstimate* estimate, double gain
) noexcept nogil:
    """How far an estimate of at most `gain` can lie from the truth."""
    cdef double drift = 4e-5  # how far the square root of a gain can
    if estimate.kind == NO_ESTIMATE:
        return 0
    if estimate.entropy:
        return 5e-7 * node.stats.n_present * (1 + context.xlogx[node.stats.n])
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


cdef inline double estimate_with_missing(
    const Context* context, ThreadScratch* scratch, const OpenNode* node,
    const GainEstimate* estimate, const Span* span,
) noexcept nogil:
    """The gain of best_sorted_split on a list that has missing rows, to within estimate_error."""
    cdef Span[2] spans = [Span(span.entries + span.missing, span.length - span.missing, 0), span[0]]
    cdef int32_t[2] which = [0, 1]
    cdef double[2] gains
    cdef Statistics known
    cdef GainEstimate narrowed
    if context.settings.use_surrogates:
        known = without_slots(context, scratch, node, span.entries, span.missing)
        if known.n < 2:
            return -INFINITY
        narrowed = estimate[0]
        set_inputs(&known, &narrowed.inputs)
        estimate_gains(&narrowed, &known, spans, which, 1, gains)
        return gains[0]
    # Cutting off the missing rows alone gains the same from either side.
    estimate_gains(estimate, &node.stats, spans, which, 2, gains)
    return max(gains[0], gains[1])
