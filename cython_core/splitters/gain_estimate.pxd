# Estimate each feature's best gain sixteen cuts at a time, within a known error, so that only
# the features which could win need the exact scan.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport Span
from criteria.measure cimport is_packed, without_slots
from grower.state cimport (
    ENTROPY, GINI, MISCLASSIFICATION, NEWTON, Job, Totals, Work, Worker, weights_of,
)

cdef extern from "simd/avx512.h" nogil:
    enum:
        BY_CLASS_BIT, BY_LABELS, BY_WEIGHTED_CLASS, BY_SUMS, BY_WEIGHTED_SUMS, SCREEN_CLASSES
    ctypedef struct Screen:
        const int32_t* table
        const int32_t* weights
        const float* xlogx
        int32_t n_slots, weight, n_classes
        int32_t[16] counts
        double[16] shares
    const bint WIDE
    float peak_gain(
        const Screen* screen, int kind, bint entropy, const uint32_t* entries, int64_t length,
        int64_t first, int64_t last,
    )

cdef enum:
    NO_SCREEN = -1

cdef struct Sieve:
    int kind
    bint entropy
    Screen screen
    double unit  # of the rounded residuals
    intp min_leaf


cdef inline bint screens_by_class(const Job* job, const Work* work) noexcept nogil:
    """Whether this node's entries need their CLASS bit."""
    return (
        WIDE
        and job.weight == NULL
        and work.totals.n_present == 2
        and (job.settings.criterion == GINI or job.settings.criterion == ENTROPY)
    )


cdef inline double round_residuals(const Job* job, const Work* work) noexcept nogil:
    """Round the running sum, not each residual, so that the rounded ones add up to zero too."""
    cdef const double* residual = job.residual + work.start
    cdef const double* weight = weights_of(job, work)
    cdef int32_t* rough = job.rough + work.start
    cdef double unit = sqrt(work.totals.weight * work.totals.impurity) / (1 << 30)
    cdef double scale = 1 / unit, total = 0
    cdef int32_t before = 0
    cdef intp i
    for i in range(work.totals.n):
        total += residual[i]
        rough[i] = <int32_t>(total * scale) - before
        before += rough[i]
    if weight != NULL:
        for i in range(work.totals.n):
            job.rough_weight[work.start + i] = <int32_t>weight[i]
    return unit


cdef inline void pack_classes(const Job* job, const Work* work) noexcept nogil:
    cdef const double* weight = weights_of(job, work)
    cdef const uint16_t* label = job.label + work.start
    cdef int32_t* packed = job.rough + work.start
    cdef intp i
    for i in range(work.totals.n):
        packed[i] = label[i] + (0 if weight == NULL else 2 * <int32_t>weight[i])


cdef inline void aim_screen(const Totals* totals, Screen* screen) noexcept nogil:
    cdef intp k
    screen.weight, screen.n_classes = <int32_t>totals.weight, <int32_t>totals.n_present
    for k in range(totals.n_present):
        screen.counts[k] = <int32_t>totals.counts[k]
        screen.shares[k] = totals.counts[k] / totals.weight


cdef inline void set_sieve(const Job* job, const Work* work, Sieve* sieve) noexcept nogil:
    cdef const Totals* totals = &work.totals
    sieve.kind = NO_SCREEN
    if (
        not WIDE or job.lists == NULL or not job.whole or totals.n < 3
        or job.settings.gain_ratio or job.settings.oblique or totals.n_present > SCREEN_CLASSES
        or job.settings.criterion == NEWTON or job.settings.criterion == MISCLASSIFICATION
        or (job.settings.min_weight > 0 and job.weight != NULL)
    ):
        return
    sieve.screen.table = job.rough + work.start
    sieve.screen.weights = job.rough_weight + work.start
    sieve.screen.xlogx, sieve.screen.n_slots = job.xlogx32, <int32_t>totals.n
    aim_screen(totals, &sieve.screen)
    sieve.min_leaf = max(job.settings.min_leaf, <intp>ceil(job.settings.min_weight))
    sieve.entropy, sieve.unit = job.settings.criterion == ENTROPY, 1
    if screens_by_class(job, work):
        sieve.kind = BY_CLASS_BIT
    elif job.n_classes and (job.weight == NULL or totals.by_moments):
        sieve.kind = BY_LABELS if job.weight == NULL else BY_WEIGHTED_CLASS
        if not is_packed(job):
            pack_classes(job, work)
    elif totals.by_moments and totals.impurity > 1e-200:
        sieve.kind = BY_SUMS if job.weight == NULL else BY_WEIGHTED_SUMS
        sieve.unit = round_residuals(job, work)


cdef inline double sieve_error(
    const Job* job, const Work* work, const Sieve* sieve, double gain
) noexcept nogil:
    """How far an estimate of at most `gain` can lie from the truth."""
    cdef double drift = 4e-5  # how far the square root of a gain can
    if sieve.kind == NO_SCREEN:
        return 0
    if sieve.entropy:
        return 5e-7 * work.totals.n_present * (1 + job.xlogx[work.totals.n])
    if sieve.kind == BY_WEIGHTED_CLASS:
        drift = 5e-7 * work.totals.weight
    elif sieve.kind >= BY_SUMS:  # each rounded residual is off by under 2 units
        drift = 2 * sqrt(<double>work.totals.n) * sieve.unit
    return 2e-4 * gain + 3 * drift * (sqrt(gain) + drift)


cdef inline void peaks(
    const Sieve* sieve, const Totals* totals, const Span* spans, const int32_t* features,
    intp count, double* gains,
) noexcept nogil:
    """The estimated gains of some lists. The sieve's screen must be aimed at `totals`."""
    cdef const Screen* screen = &sieve.screen
    cdef int kind = sieve.kind
    cdef double score
    cdef double scale = totals.weight * (0.5 if kind == BY_LABELS else sieve.unit * sieve.unit)
    cdef intp i, last, length, first = sieve.min_leaf
    cdef const uint32_t* entries
    for i in range(count):
        entries, length = spans[features[i]].entries, spans[features[i]].length
        last = min(length, totals.n - first)
        if last < first:
            score = -INFINITY
        elif sieve.entropy and kind == BY_CLASS_BIT:
            score = peak_gain(screen, BY_CLASS_BIT, True, entries, length, first, last)
        elif sieve.entropy:
            score = peak_gain(screen, BY_LABELS, True, entries, length, first, last)
        elif kind == BY_CLASS_BIT:
            score = peak_gain(screen, BY_CLASS_BIT, False, entries, length, first, last)
        elif kind == BY_SUMS:
            score = peak_gain(screen, BY_SUMS, False, entries, length, first, last)
        elif kind == BY_LABELS:
            score = peak_gain(screen, BY_LABELS, False, entries, length, first, last)
        elif kind == BY_WEIGHTED_CLASS:
            score = peak_gain(screen, BY_WEIGHTED_CLASS, False, entries, length, first, last)
        else:
            score = peak_gain(screen, BY_WEIGHTED_SUMS, False, entries, length, first, last)
        gains[i] = totals.impurity + score if sieve.entropy else score * scale


cdef inline bint can_estimate(const Job* job, const Sieve* sieve, const Span* span) noexcept nogil:
    """Leaving out missing rows would move the mean that the rounded residuals are centred on."""
    return sieve.kind != NO_SCREEN and not (
        span.missing and job.settings.surrogate and sieve.kind >= BY_SUMS
    )


cdef inline double estimate_with_gaps(
    const Job* job, Worker* worker, const Work* work, const Sieve* sieve, const Span* span
) noexcept nogil:
    """The gain of offer_sorted on a list that has missing rows, to within sieve_error."""
    cdef Span[2] spans = [Span(span.entries + span.missing, span.length - span.missing, 0), span[0]]
    cdef int32_t[2] which = [0, 1]
    cdef double[2] gains
    cdef Totals known
    cdef Sieve narrowed
    if job.settings.surrogate:
        known = without_slots(job, worker, work, span.entries, span.missing)
        if known.n < 2:
            return -INFINITY
        narrowed = sieve[0]
        aim_screen(&known, &narrowed.screen)
        peaks(&narrowed, &known, spans, which, 1, gains)
        return gains[0]
    # Cutting off the missing rows alone gains the same from either side.
    peaks(sieve, &work.totals, spans, which, 2, gains)
    return max(gains[0], gains[1])
