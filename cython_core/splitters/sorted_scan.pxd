# The exact scan of one sorted list.
#
# Each loop keeps running sums and makes one cheap test, without division, of whether the cut
# after this entry could reach `min_gain`. Only then does it ask whether a cut is allowed there.

from libc.math cimport fabs
from libc.stdint cimport uint16_t, uint32_t

from common.base cimport intp, rarely
from common.sorted_list cimport FIRST, SLOT, Span
from criteria.gains cimport (
    accept, choose_missing_side, class_gain, fill_form, heavy_enough, moment_gain, no_split, xlogx,
)
from criteria.measure cimport without_slots
from grower.state cimport (
    ENTROPY, GINI, Context, OpenNode, Split, Statistics, ThreadScratch, Unit, Weight, weigh,
    weight_at, weights_of,
)

cdef struct Run:
    const uint32_t* entries
    intp length
    intp last  # at most this many entries may go right


cdef inline Run run_of(const Context* context, const Span* span, intp skip, intp n) noexcept nogil:
    """A list past its first `skip` entries, in a node where `n` rows are being divided."""
    return Run(
        span.entries + skip, span.length - skip,
        min(span.length - skip, n - context.settings.min_samples_leaf),
    )


cdef inline Run run_with_missing_left(
    const Context* context, const Span* span, intp n
) noexcept nogil:
    """Cutting off the missing rows alone is left to the scan that sends them right."""
    cdef Run run = run_of(context, span, span.missing, n)
    run.last = min(run.last, n - span.missing - 1)
    return run


cdef inline bint may_cut(
    const Context* context, const Statistics* stats, Run run, intp position, double weight
) noexcept nogil:
    return (
        (position == run.length or run.entries[position] & FIRST)
        and position >= context.settings.min_samples_leaf
        and heavy_enough(context, stats, weight)
    )


cdef inline Split scan_moments(
    const Context* context, const OpenNode* node, const Weight* weights, const Statistics* stats,
    Run run, double min_gain,
) noexcept nogil:
    cdef const double* residual = context.residuals + node.start
    cdef double l2 = context.settings.l2_regularization, total_weight = stats.weight + 2 * l2
    cdef double mean = stats.sum / total_weight, total = 0, weight = 0, side, d
    cdef double reach = (min_gain - stats.tolerance) / total_weight
    cdef Split best = no_split()
    cdef intp i, slot
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        total += residual[slot]
        weight += weigh(weights, slot)
        side = weight + l2
        d = total - side * mean
        if rarely(not d * d < reach * side * (total_weight - side)):
            if may_cut(context, stats, run, i + 1, weight):
                d = moment_gain(context, stats, weight, total)
                accept(&best, &min_gain, stats, d, i + 1, weight, total)
                reach = (min_gain - stats.tolerance) / total_weight
    return best


cdef inline Split scan_squares(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Weight* weights,
    const Statistics* stats, Run run, double min_gain,
) noexcept nogil:
    """Test by the quadratic form of fill_form, whose two sums change with one class at a time."""
    cdef const uint16_t* label = context.slot_labels + node.start
    cdef double* part = scratch.part
    cdef double* form = scratch.form
    cdef double* cross = scratch.terms
    cdef double total_weight = stats.weight, norm = 0, weight = 0, value = 0, step
    cdef Split best = no_split()
    cdef intp i, k, slot
    fill_form(context, stats, form)
    for k in range(stats.n_present):
        part[k] = 0
        cross[k] = 2 * form[k] * stats.counts[k] / total_weight
        norm += cross[k] * stats.counts[k] / (2 * total_weight)
    # Room for rounding.
    cdef double squares = 4e-16 * (stats.n + 16) * norm * total_weight * total_weight
    cdef double reach = (min_gain - stats.tolerance) / total_weight
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        k, step = label[slot], weigh(weights, slot)
        squares += form[k] * step * (2 * part[k] + step)
        part[k] += step
        value += cross[k] * step
        weight += step
        if rarely(not squares < weight * (value - weight * norm + reach * (total_weight - weight))):
            if may_cut(context, stats, run, i + 1, weight):
                accept(
                    &best, &min_gain, stats, class_gain(context, stats, weight, part), i + 1,
                    weight, 0,
                )
                reach = (min_gain - stats.tolerance) / total_weight
    return best


cdef inline Split scan_classes(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Statistics* stats,
    Run run, double min_gain,
) noexcept nogil:
    """Test by the running likelihood under entropy, and try every cut under misclassification."""
    cdef const uint16_t* label = context.slot_labels + node.start
    cdef const double* weights = weights_of(context, node)
    cdef double* part = scratch.part
    cdef double* terms = scratch.terms
    cdef bint entropy = context.settings.criterion == ENTROPY
    cdef double total_weight = stats.weight, weight = 0, step, term, score = 0
    cdef Split best = no_split()
    cdef intp i, k, slot
    for k in range(stats.n_present):
        part[k] = 0
        terms[k] = xlogx(context, stats.counts[k]) if entropy else 0
    if entropy:
        score = xlogx(context, total_weight)
        score += 4e-16 * (stats.n + 16) * (fabs(score) + total_weight) + stats.tolerance
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        k, step = label[slot], weight_at(weights, slot)
        part[k] += step
        weight += step
        if entropy:
            term = xlogx(context, part[k]) + xlogx(context, stats.counts[k] - part[k])
            score += term - terms[k]
            terms[k] = term
            if score - xlogx(context, weight) - xlogx(context, total_weight - weight) < min_gain:
                continue
        if may_cut(context, stats, run, i + 1, weight):
            accept(
                &best, &min_gain, stats, class_gain(context, stats, weight, part), i + 1, weight, 0
            )
    return best


cdef inline Split scan(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Statistics* stats,
    Run run, double min_gain,
) noexcept nogil:
    cdef const double* weights = weights_of(context, node)
    if run.last < context.settings.min_samples_leaf or not stats.weight > 0:
        return no_split()
    if stats.by_moments:
        if weights == NULL:
            return scan_moments(context, node, <Unit*>NULL, stats, run, min_gain)
        return scan_moments(context, node, weights, stats, run, min_gain)
    # Without a table of logarithms, chi-square is the cheaper test while the classes are few.
    if context.settings.criterion == GINI or (
        context.settings.criterion == ENTROPY and context.xlogx == NULL and stats.n_present <= 8
    ):
        if weights == NULL:
            return scan_squares(context, scratch, node, <Unit*>NULL, stats, run, min_gain)
        return scan_squares(context, scratch, node, weights, stats, run, min_gain)
    return scan_classes(context, scratch, node, stats, run, min_gain)


cdef inline Split best_sorted_split(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Span* span,
    double min_gain,
) noexcept nogil:
    """The best threshold whose gain reaches `min_gain`, with the best way for missing rows."""
    cdef const Statistics* stats = &node.stats
    cdef Statistics known
    cdef Split best, other
    if span.missing and context.settings.use_surrogates:
        known = without_slots(context, scratch, node, span.entries, span.missing)
        best = scan(
            context, scratch, node, &known, run_of(context, span, span.missing, known.n), min_gain
        )
        best.position += span.missing
        return best
    best = scan(context, scratch, node, stats, run_of(context, span, 0, stats.n), min_gain)
    if not span.missing:
        return best
    min_gain = max(min_gain, best.gain - stats.tolerance)
    other = scan(
        context, scratch, node, stats, run_with_missing_left(context, span, stats.n), min_gain
    )
    return choose_missing_side(stats, best, other, span.missing)
