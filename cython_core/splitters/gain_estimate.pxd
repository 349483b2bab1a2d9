# Estimate each feature's best gain a vector of cuts at a time, within a known error, so that
# only the features which could win need the exact scan.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport Span
from criteria.criterion cimport (
    ESTIMATE_ENTROPY, ESTIMATE_MEDIANS, ESTIMATE_POISSON, ESTIMATE_SQUARES,
)
from criteria.statistics cimport Statistics
from grower.state cimport Context, OpenNode, ThreadScratch
from simd.simd cimport LANES, inlined
from splitters.estimate_inputs cimport NO_ESTIMATE, GainEstimate, scale_weighted_classes, set_inputs
from splitters.estimate_scan cimport (
    BY_CLASS_BIT, BY_CLASS_WEIGHT, BY_LABELS, BY_SUMS, BY_WEIGHTED_CLASS, BY_WEIGHTED_LABELS,
    BY_WEIGHTED_SUMS, scan_estimates,
)
from splitters.numeric cimport Ordered, best_with_missing, ordered_list
from splitters.split cimport Split, no_split

cdef struct EstimatedList:
    Ordered ordered
    const GainEstimate* estimate


cdef inline double estimate_error(const GainEstimate* estimate, double gain) noexcept nogil:
    """How far an estimate of at most `gain` can lie from the truth, or from its bound."""
    if estimate.kind == NO_ESTIMATE:
        return 0
    cdef double drift = estimate.drift
    return estimate.absolute + estimate.relative * gain + 3 * drift * (sqrt(gain) + drift)


cdef inline bint is_only_a_bound(const GainEstimate* estimate, intp feature) noexcept nogil:
    """The best cut of a constrained feature may be one that it cannot take."""
    return estimate.formula >= ESTIMATE_POISSON or estimate.directions[feature]


cdef inline inlined estimate_lists(
    const GainEstimate* estimate, int kind, int formula, const Statistics* stats,
    const Span* spans, const int32_t* features, intp count, double* gains,
) noexcept nogil:
    cdef bint by_table = formula == ESTIMATE_ENTROPY and kind <= BY_LABELS
    cdef double score, least = -INFINITY
    cdef intp i, last, first = estimate.min_samples_leaf
    cdef Span span
    for i in range(count):
        span, score = spans[features[i]], least
        last = min(span.length, stats.n - first)
        if first <= last:
            scan_estimates(
                &estimate.inputs, kind, formula, span.entries, span.length, first, last, &score
            )
        gains[i] = stats.impurity + score if by_table else score * estimate.scale
        if formula == ESTIMATE_ENTROPY and not by_table and not estimate.directions[features[i]]:
            # What is lower than this cannot win, so the lists that follow need not tell it apart.
            score -= 3 * estimate_error(estimate, max(gains[i], 0)) / estimate.scale
            least = max(least, score)


cdef inline inlined estimate_classes(
    const GainEstimate* estimate, int formula, const Statistics* stats, const Span* spans,
    const int32_t* features, intp count, double* gains,
) noexcept nogil:
    if estimate.kind == BY_CLASS_BIT:
        estimate_lists(estimate, BY_CLASS_BIT, formula, stats, spans, features, count, gains)
    elif estimate.kind == BY_LABELS:
        estimate_lists(estimate, BY_LABELS, formula, stats, spans, features, count, gains)
    elif estimate.kind == BY_WEIGHTED_CLASS:
        estimate_lists(estimate, BY_WEIGHTED_CLASS, formula, stats, spans, features, count, gains)
    else:
        estimate_lists(estimate, BY_WEIGHTED_LABELS, formula, stats, spans, features, count, gains)


cdef inline inlined estimate_sums(
    const GainEstimate* estimate, int formula, const Statistics* stats, const Span* spans,
    const int32_t* features, intp count, double* gains,
) noexcept nogil:
    if estimate.kind == BY_SUMS:
        estimate_lists(estimate, BY_SUMS, formula, stats, spans, features, count, gains)
    else:
        estimate_lists(estimate, BY_WEIGHTED_SUMS, formula, stats, spans, features, count, gains)


cdef inline void estimate_gains(
    const GainEstimate* estimate, const Statistics* stats, const Span* spans,
    const int32_t* features, intp count, double* gains,
) noexcept nogil:
    """The estimated gains of some lists. The estimate's inputs must be set from `stats`.

    Each call has constants, so that it is compiled for that case alone.
    """
    if LANES == 1:
        pass
    elif estimate.formula == ESTIMATE_ENTROPY:
        estimate_classes(estimate, ESTIMATE_ENTROPY, stats, spans, features, count, gains)
    elif estimate.formula == ESTIMATE_POISSON:
        estimate_sums(estimate, ESTIMATE_POISSON, stats, spans, features, count, gains)
    elif estimate.formula == ESTIMATE_MEDIANS and estimate.kind == BY_LABELS:
        estimate_lists(estimate, BY_LABELS, ESTIMATE_MEDIANS, stats, spans, features, count, gains)
    elif estimate.formula == ESTIMATE_MEDIANS:
        estimate_lists(
            estimate, BY_WEIGHTED_LABELS, ESTIMATE_MEDIANS, stats, spans, features, count, gains
        )
    elif estimate.kind == BY_CLASS_WEIGHT:
        estimate_lists(
            estimate, BY_CLASS_WEIGHT, ESTIMATE_SQUARES, stats, spans, features, count, gains
        )
    elif estimate.kind < BY_SUMS:
        estimate_classes(estimate, ESTIMATE_SQUARES, stats, spans, features, count, gains)
    else:
        estimate_sums(estimate, ESTIMATE_SQUARES, stats, spans, features, count, gains)


cdef inline bint can_estimate(
    const Context* context, const GainEstimate* estimate, const Span* span
) noexcept nogil:
    """Leaving out missing rows would change the totals that rounded values add up to."""
    return estimate.kind != NO_ESTIMATE and not (
        span.missing and context.settings.use_surrogates
        and not (
            context.targets.n_classes and context.targets.integer_weights
            and estimate.kind != BY_CLASS_WEIGHT
        )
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
        narrowed.scale *= stats.weight / ordered.node.stats.weight
        if narrowed.kind >= BY_WEIGHTED_CLASS:
            scale_weighted_classes(&narrowed, 1)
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
        ordered_list(context, scratch, node, span, 0), estimate
    )
    return best_with_missing(estimate_items, &estimated.ordered, -INFINITY).gain
