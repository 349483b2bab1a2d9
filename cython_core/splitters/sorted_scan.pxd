# The exact scan of one sorted list.
#
# Each loop keeps running sums and makes one cheap test, without division, of whether the cut
# after this entry could reach the bar. Only then does it ask whether a cut is allowed there.

from libc.math cimport fabs
from libc.stdint cimport uint16_t, uint32_t

from common.base cimport intp, rarely
from common.sorted_list cimport FIRST, SLOT, Span
from criteria.gains cimport (
    accept, better_for_gaps, class_gain, fill_form, heavy_enough, moment_gain, no_offer, xlogx,
)
from criteria.measure cimport without_slots
from grower.state cimport (
    ENTROPY, GINI, Job, Offer, Totals, Unit, Weight, Work, Worker, weigh, weight_at, weights_of,
)

cdef struct Run:
    const uint32_t* entries
    intp length
    intp last  # at most this many entries may go right


cdef inline Run run_of(const Job* job, const Span* span, intp skip, intp n) noexcept nogil:
    """A list past its first `skip` entries, in a node where `n` rows are being divided."""
    return Run(
        span.entries + skip, span.length - skip, min(span.length - skip, n - job.settings.min_leaf)
    )


cdef inline Run run_with_gaps_left(const Job* job, const Span* span, intp n) noexcept nogil:
    """Cutting off the missing rows alone is left to the scan that sends them right."""
    cdef Run run = run_of(job, span, span.missing, n)
    run.last = min(run.last, n - span.missing - 1)
    return run


cdef inline bint may_cut(
    const Job* job, const Totals* totals, Run run, intp position, double weight
) noexcept nogil:
    return (
        (position == run.length or run.entries[position] & FIRST)
        and position >= job.settings.min_leaf
        and heavy_enough(job, totals, weight)
    )


cdef inline Offer scan_moments(
    const Job* job, const Work* work, const Weight* weights, const Totals* totals, Run run,
    double bar,
) noexcept nogil:
    cdef const double* residual = job.residual + work.start
    cdef double l2 = job.settings.l2, whole = totals.weight + 2 * l2
    cdef double mean = totals.sum / whole, total = 0, weight = 0, side, d
    cdef double reach = (bar - totals.tolerance) / whole
    cdef Offer best = no_offer()
    cdef intp i, slot
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        total += residual[slot]
        weight += weigh(weights, slot)
        side = weight + l2
        d = total - side * mean
        if rarely(not d * d < reach * side * (whole - side)):
            if may_cut(job, totals, run, i + 1, weight):
                d = moment_gain(job, totals, weight, total)
                accept(&best, &bar, totals, d, i + 1, weight, total)
                reach = (bar - totals.tolerance) / whole
    return best


cdef inline Offer scan_squares(
    const Job* job, Worker* worker, const Work* work, const Weight* weights,
    const Totals* totals, Run run, double bar,
) noexcept nogil:
    """Test by the quadratic form of fill_form, whose two sums change with one class at a time."""
    cdef const uint16_t* label = job.label + work.start
    cdef double* part = worker.part
    cdef double* form = worker.form
    cdef double* cross = worker.terms
    cdef double whole = totals.weight, norm = 0, weight = 0, value = 0, step
    cdef Offer best = no_offer()
    cdef intp i, k, slot
    fill_form(job, totals, form)
    for k in range(totals.n_present):
        part[k] = 0
        cross[k] = 2 * form[k] * totals.counts[k] / whole
        norm += cross[k] * totals.counts[k] / (2 * whole)
    cdef double squares = 4e-16 * (totals.n + 16) * norm * whole * whole  # room for rounding
    cdef double reach = (bar - totals.tolerance) / whole
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        k, step = label[slot], weigh(weights, slot)
        squares += form[k] * step * (2 * part[k] + step)
        part[k] += step
        value += cross[k] * step
        weight += step
        if rarely(not squares < weight * (value - weight * norm + reach * (whole - weight))):
            if may_cut(job, totals, run, i + 1, weight):
                accept(&best, &bar, totals, class_gain(job, totals, weight, part), i + 1, weight, 0)
                reach = (bar - totals.tolerance) / whole
    return best


cdef inline Offer scan_classes(
    const Job* job, Worker* worker, const Work* work, const Totals* totals, Run run, double bar
) noexcept nogil:
    """Test by the running likelihood under entropy, and try every cut under misclassification."""
    cdef const uint16_t* label = job.label + work.start
    cdef const double* weights = weights_of(job, work)
    cdef double* part = worker.part
    cdef double* terms = worker.terms
    cdef bint entropy = job.settings.criterion == ENTROPY
    cdef double whole = totals.weight, weight = 0, step, term, score = 0
    cdef Offer best = no_offer()
    cdef intp i, k, slot
    for k in range(totals.n_present):
        part[k] = 0
        terms[k] = xlogx(job, totals.counts[k]) if entropy else 0
    if entropy:
        score = xlogx(job, whole)
        score += 4e-16 * (totals.n + 16) * (fabs(score) + whole) + totals.tolerance
    for i in range(run.last):
        slot = run.entries[i] & SLOT
        k, step = label[slot], weight_at(weights, slot)
        part[k] += step
        weight += step
        if entropy:
            term = xlogx(job, part[k]) + xlogx(job, totals.counts[k] - part[k])
            score += term - terms[k]
            terms[k] = term
            if score - xlogx(job, weight) - xlogx(job, whole - weight) < bar:
                continue
        if may_cut(job, totals, run, i + 1, weight):
            accept(&best, &bar, totals, class_gain(job, totals, weight, part), i + 1, weight, 0)
    return best


cdef inline Offer scan(
    const Job* job, Worker* worker, const Work* work, const Totals* totals, Run run, double bar
) noexcept nogil:
    cdef const double* weights = weights_of(job, work)
    if run.last < job.settings.min_leaf or not totals.weight > 0:
        return no_offer()
    if totals.by_moments:
        if weights == NULL:
            return scan_moments(job, work, <Unit*>NULL, totals, run, bar)
        return scan_moments(job, work, weights, totals, run, bar)
    # Without a table of logarithms, chi-square is the cheaper test while the classes are few.
    if job.settings.criterion == GINI or (
        job.settings.criterion == ENTROPY and job.xlogx == NULL and totals.n_present <= 8
    ):
        if weights == NULL:
            return scan_squares(job, worker, work, <Unit*>NULL, totals, run, bar)
        return scan_squares(job, worker, work, weights, totals, run, bar)
    return scan_classes(job, worker, work, totals, run, bar)


cdef inline Offer offer_sorted(
    const Job* job, Worker* worker, const Work* work, const Span* span, double bar
) noexcept nogil:
    """The best threshold whose gain reaches `bar`, with the best way for missing rows."""
    cdef const Totals* totals = &work.totals
    cdef Totals known
    cdef Offer best, other
    if span.missing and job.settings.surrogate:
        known = without_slots(job, worker, work, span.entries, span.missing)
        best = scan(job, worker, work, &known, run_of(job, span, span.missing, known.n), bar)
        best.position += span.missing
        return best
    best = scan(job, worker, work, totals, run_of(job, span, 0, totals.n), bar)
    if not span.missing:
        return best
    bar = max(bar, best.gain - totals.tolerance)
    other = scan(job, worker, work, totals, run_with_gaps_left(job, span, totals.n), bar)
    return better_for_gaps(totals, best, other, span.missing)
