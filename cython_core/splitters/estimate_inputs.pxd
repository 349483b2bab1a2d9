# Round a node's targets and weights to the integers that an estimate of its gains reads, and work
# out how far that can take the estimate from the truth.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint16_t

from common.base cimport bits_of, double_of, intp
from criteria.classes cimport is_packed
from criteria.criterion cimport (
    ESTIMATE_ENTROPY, ESTIMATE_MEDIANS, ESTIMATE_POISSON, ESTIMATE_SQUARES, NOT_ESTIMATED,
)
from criteria.statistics cimport Statistics, Targets, ranking_of
from grower.state cimport Context, OpenNode
from simd.simd cimport LANES
from splitters.estimate_scan cimport (
    BY_CLASS_BIT, BY_CLASS_WEIGHT, BY_LABELS, BY_SUMS, BY_WEIGHTED_CLASS, BY_WEIGHTED_LABELS,
    BY_WEIGHTED_SUMS, ESTIMATE_CLASSES, LABEL_BITS, EstimateInputs,
)
from splitters.median_bound cimport bin_ranks

cdef enum:
    NO_ESTIMATE = -1

cdef struct GainEstimate:
    int kind
    int formula
    EstimateInputs inputs
    double scale     # from a score to a gain per unit of weight
    double drift     # how far rounding can move the square root of a gain
    double relative  # and, beside that, a gain itself
    double absolute  # and any gain, whatever its size
    intp min_samples_leaf
    const int8_t* directions
    bint has_bounds  # see is_only_a_bound


cdef inline bint is_weighted_by_class(const Context* context) noexcept nogil:
    return context.targets.class_weights[0] > 0 and context.criterion.estimate == ESTIMATE_SQUARES


cdef inline bint uses_class_bits(const Context* context, const OpenNode* node) noexcept nogil:
    """Whether this node's entries need their CLASS bit."""
    return (
        LANES > 1
        and node.stats.n_present == 2
        and context.criterion.estimate != NOT_ESTIMATED
        and (context.slots.weights == NULL or is_weighted_by_class(context))
    )


cdef inline double least_of(const double* weights, intp n) noexcept nogil:
    """Positive doubles are ordered as their bits are, and integers vectorise."""
    cdef int64_t least = <int64_t>bits_of(INFINITY)
    cdef intp i
    for i in range(n):
        least = min(least, <int64_t>bits_of(weights[i]))
    return double_of(least)


cdef inline int32_t quantise(
    const double* values, intp n, double unit, int32_t* quantised
) noexcept nogil:
    """Round the running sum, not each value, so that the total is right too. Returns that."""
    cdef double scale = 1 / unit, total = 0
    cdef int32_t before = 0
    cdef intp i
    for i in range(n):
        total += values[i]
        quantised[i] = <int32_t>(total * scale) - before
        before += quantised[i]
    return before


cdef inline int quantise_sums(
    const Targets* targets, const OpenNode* node, GainEstimate* estimate
) noexcept nogil:
    """Round the residuals, and any fractional weights. Returns the kind of estimate.

    Each rounded residual is off by under 2 units, and each weight by under 1.
    """
    cdef const Statistics* stats = &node.stats
    cdef const double* weights = node.slots.weights
    cdef double lightest = 1, weight_unit = 1, factor = 1
    cdef intp i, n = stats.n
    if weights != NULL and not targets.integer_weights:
        lightest, weight_unit = least_of(weights, n), stats.weight / (1 << 30)
        estimate.relative += 3 * weight_unit / lightest
    if estimate.formula == ESTIMATE_POISSON:
        factor = 0.5 / stats.value
    cdef double unit = sqrt(stats.weight * stats.squares) / (1 << 30)
    estimate.drift = 2 * sqrt(n * factor / lightest) * unit
    if estimate.formula == ESTIMATE_POISSON:  # whose sides count as little as half their weight
        estimate.inputs.softening = <float>(factor * unit / weight_unit)
        estimate.relative += 12 * factor * unit / lightest
        estimate.drift *= 2
    if not (estimate.relative < 0.1 and unit > 1e-100):
        return NO_ESTIMATE
    estimate.scale *= factor * (unit / weight_unit) * (unit / weight_unit)
    quantise(node.slots.residuals, n, unit, node.slots.quantised)
    if weights == NULL:
        return BY_SUMS
    if targets.integer_weights:
        for i in range(n):
            node.slots.quantised_weights[i] = <int32_t>weights[i]
    else:
        estimate.inputs.weight = quantise(weights, n, weight_unit, node.slots.quantised_weights)
    return BY_WEIGHTED_SUMS


cdef inline double quantise_classes(
    const OpenNode* node, int bits, GainEstimate* estimate
) noexcept nogil:
    """Round fractional weights up to whole units, and pack them. Returns the unit.

    By the Cauchy-Schwarz inequality, that moves the square root of a gain by at most a constant
    times √(unit · Σ 1 / rounded weight).
    """
    cdef const double* weights = node.slots.weights
    cdef const uint16_t* labels = node.slots.labels
    cdef int32_t* packed = node.slots.quantised
    cdef EstimateInputs* inputs = &estimate.inputs
    cdef double unit = node.stats.weight / (1 << 30 - bits), scale = 1 / unit
    cdef int32_t rounded, total = 0, inverses = 0, lightest = 1 << 30
    cdef intp i, k, n = node.stats.n
    cdef float one = <float>((1 << 29) // n + 1)
    for i in range(n):
        rounded = <int32_t>(weights[i] * scale) + 1
        packed[i] = rounded << bits | labels[i]
        total, lightest = total + rounded, min(lightest, rounded)
        inverses += <int32_t>(one / <float>rounded)
    inputs.weight = inputs.counts[0] = total
    for k in range(1, inputs.n_classes):
        total = 0
        for i in range(n):
            total += packed[i] >> bits & -<int32_t>(packed[i] & ((1 << bits) - 1) == k)
        inputs.counts[k] = total
        inputs.counts[0] -= total
    estimate.drift /= sqrt(unit * lightest)  # that of single precision, which is for weights of 1
    estimate.drift += (5 if estimate.formula == ESTIMATE_ENTROPY else 2) * sqrt(
        unit * (inverses + n) / one
    )
    return unit


cdef inline void pack_classes(const OpenNode* node, int bits) noexcept nogil:
    cdef const double* weight = node.slots.weights
    cdef const uint16_t* label = node.slots.labels
    cdef int32_t* packed = node.slots.quantised
    cdef intp i
    for i in range(node.stats.n):
        packed[i] = label[i] if weight == NULL else <int32_t>weight[i] << bits | label[i]


cdef inline void set_inputs(const Statistics* stats, EstimateInputs* inputs) noexcept nogil:
    cdef intp k
    inputs.weight, inputs.n_classes = <int32_t>stats.weight, <int32_t>stats.n_present
    for k in range(stats.n_present):
        inputs.counts[k] = <int32_t>stats.counts[k]
        inputs.shares[k] = stats.counts[k] / stats.weight


cdef inline void scale_weighted_classes(GainEstimate* estimate, double unit) noexcept nogil:
    """Set what follows from the classes' weights, which are in `unit`."""
    cdef EstimateInputs* inputs = &estimate.inputs
    cdef double weight = inputs.weight
    cdef intp k
    for k in range(inputs.n_classes):
        inputs.shares[k] = inputs.counts[k] / weight
    if estimate.formula != ESTIMATE_ENTROPY:
        estimate.scale = unit * weight * (1 if estimate.kind == BY_WEIGHTED_CLASS else 0.5)
        return
    estimate.scale = unit
    for k in range(inputs.n_classes):
        inputs.inverses[k] = <float>(weight / max(inputs.counts[k], 1))


cdef inline void prepare_weighted_classes(
    const Targets* targets, const OpenNode* node, GainEstimate* estimate
) noexcept nogil:
    cdef bint two = node.stats.n_present == 2
    cdef int bits = 1 if two else LABEL_BITS
    cdef double unit = 1, weight = node.stats.weight
    estimate.kind, estimate.drift = BY_WEIGHTED_CLASS if two else BY_WEIGHTED_LABELS, 5e-7 * weight
    if not targets.integer_weights:
        unit = quantise_classes(node, bits, estimate)
    elif not weight < 1 << 31 - bits:
        estimate.kind = NO_ESTIMATE
    elif not is_packed(targets):
        pack_classes(node, bits)
    scale_weighted_classes(estimate, unit)
    if estimate.formula == ESTIMATE_ENTROPY:  # the logarithms' error
        estimate.drift, estimate.absolute = estimate.drift + 4e-6 * sqrt(weight), 1e-6 * weight


cdef inline void prepare_class_weights(
    const Targets* targets, const Statistics* stats, GainEstimate* estimate
) noexcept nogil:
    """The estimate counts rows. The weighted d is then a constant times theirs."""
    cdef EstimateInputs* inputs = &estimate.inputs
    cdef double zero = targets.class_weights[0], one = targets.class_weights[1]
    cdef double factor = zero * one * stats.n / stats.weight
    estimate.kind, estimate.scale = BY_CLASS_WEIGHT, factor * factor * stats.weight
    estimate.drift *= factor / sqrt(min(zero, one))
    inputs.class_weights[0], inputs.class_weights[1] = <float>zero, <float>one
    inputs.weight, inputs.counts[1] = <int32_t>stats.n, <int32_t>(stats.counts[1] / one + 0.5)
    inputs.shares[1] = inputs.counts[1] / <double>stats.n


cdef inline void prepare_medians(const OpenNode* node, GainEstimate* estimate) noexcept nogil:
    cdef EstimateInputs* inputs = &estimate.inputs
    cdef uint16_t* bins = <uint16_t*>node.slots.quantised
    cdef double[ESTIMATE_CLASSES] lengths
    cdef intp i, n = node.stats.n
    cdef double unit = 1, extent = node.slots.ranked[n].residual - node.slots.ranked[1].residual
    inputs.n_classes = <int32_t>bin_ranks(
        node.slots.ranked, n, ranking_of(&node.stats).median, bins, lengths
    )
    for i in range(inputs.n_classes):
        inputs.counts[i] = 0
    for i in range(n):
        node.slots.labels[i] = bins[node.slots.ranks[i] - 1]
        inputs.counts[node.slots.labels[i]] += 1
    estimate.kind, estimate.absolute = BY_LABELS, 1e-30 * extent * node.stats.weight
    if node.slots.weights == NULL:
        pack_classes(node, 0)
    else:
        estimate.kind, unit = BY_WEIGHTED_LABELS, quantise_classes(node, LABEL_BITS, estimate)
        estimate.absolute += n * unit * extent
    estimate.drift, estimate.scale = 0, unit * extent
    for i in range(inputs.n_classes - 1):
        inputs.lengths[i] = <float>(lengths[i] / extent)


cdef inline intp most_classes(const Context* context) noexcept nogil:
    """An estimate takes time for each class. The exact scan of Gini does not, and soon wins."""
    if context.criterion.estimate == ESTIMATE_ENTROPY:
        return ESTIMATE_CLASSES
    return LANES if context.slots.weights == NULL else LANES // 2


cdef inline void prepare_estimate(
    const Context* context, const OpenNode* node, GainEstimate* estimate
) noexcept nogil:
    cdef const Statistics* stats = &node.stats
    estimate.kind, estimate.directions = NO_ESTIMATE, context.features.directions
    estimate.has_bounds = (
        context.features.constrained or context.criterion.estimate >= ESTIMATE_POISSON
    )
    if (
        LANES == 1 or context.features.lists == NULL
        or stats.n < 3 or context.settings.gain_ratio or context.settings.oblique
        or context.criterion.estimate == NOT_ESTIMATED or stats.n_present > most_classes(context)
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
    estimate.formula, estimate.scale = context.criterion.estimate, stats.weight
    estimate.drift, estimate.relative, estimate.absolute = 4e-5, 2e-4, 0
    if estimate.formula == ESTIMATE_MEDIANS:
        prepare_medians(node, estimate)
    elif not context.targets.n_classes:
        estimate.kind = quantise_sums(&context.targets, node, estimate)
    elif context.slots.weights != NULL and is_weighted_by_class(context):
        prepare_class_weights(&context.targets, stats, estimate)
    elif context.slots.weights != NULL:
        prepare_weighted_classes(&context.targets, node, estimate)
    else:
        estimate.kind = BY_CLASS_BIT
        if not uses_class_bits(context, node):
            estimate.kind, estimate.scale = BY_LABELS, stats.weight / 2
            pack_classes(node, 0)
        if estimate.formula == ESTIMATE_ENTROPY:
            estimate.drift = estimate.relative = 0
            estimate.absolute = 5e-7 * stats.n_present * (1 + context.targets.xlogx[stats.n])
