# Estimate each feature's best gain sixteen cuts at a time, within a known error, so that only
# the features which could win need the exact scan.

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t

from base cimport intp
from entries cimport Span
from measure cimport without_slots
from scan cimport Run, run_of, run_with_gaps_left
from state cimport ENTROPY, GINI, NEWTON, Job, Totals, Work, Worker, weights_of

cdef extern from "avx512.h" nogil:
    ctypedef struct Screen:
        const int32_t* sums
        const int32_t* weights
        const float* xlogx
        int32_t n_slots
        int32_t weight
        int32_t ones
    enum:
        BY_CLASS_GINI, BY_CLASS_ENTROPY, BY_SUMS, BY_WEIGHTED_SUMS
    const bint WIDE
    float peak_gain(
        const Screen* screen, int kind, const uint32_t* entries, int64_t length,
        int64_t first, int64_t last,
    )

cdef struct Sieve:
    bint active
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
    cdef int32_t* rough = job.rough_residual + work.start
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


cdef inline void set_sieve(const Job* job, const Work* work, Sieve* sieve) noexcept nogil:
    cdef const Totals* totals = &work.totals
    sieve.active = False
    if (
        not WIDE or job.lists == NULL or not job.whole or totals.n < 3
        or job.settings.gain_ratio or job.settings.oblique or job.settings.criterion == NEWTON
        or (job.settings.min_weight > 0 and job.weight != NULL)
    ):
        return
    sieve.screen = Screen(NULL, NULL, NULL, <int32_t>totals.n, <int32_t>totals.weight, 0)
    sieve.min_leaf = max(job.settings.min_leaf, <intp>ceil(job.settings.min_weight))
    if screens_by_class(job, work):
        sieve.active, sieve.unit = True, 1
        if job.settings.criterion == ENTROPY:
            sieve.screen.xlogx = job.xlogx32
    elif totals.by_moments and totals.impurity > 1e-200:
        sieve.active, sieve.unit = True, round_residuals(job, work)
        sieve.screen.sums = job.rough_residual + work.start
        if job.weight != NULL:
            sieve.screen.weights = job.rough_weight + work.start


cdef inline double sieve_error(
    const Job* job, const Work* work, const Sieve* sieve, double gain
) noexcept nogil:
    """How far an estimate of at most `gain` can lie from the truth."""
    if sieve.screen.xlogx != NULL:
        return 1e-6 * (1 + job.xlogx[work.totals.n])
    if sieve.screen.sums == NULL:
        return 2e-4 * gain + 1e-5
    # Each residual is off by under 2 units, which moves the root of a gain by under 2 sqrt(n).
    cdef double drift = 2 * sqrt(<double>work.totals.n) * sieve.unit
    return 2e-4 * gain + 3 * drift * (sqrt(gain) + drift)


cdef inline double peak(const Sieve* sieve, const Totals* totals, Run run) noexcept nogil:
    cdef Screen screen = sieve.screen
    cdef intp last = min(run.last, totals.n - sieve.min_leaf)
    if last < sieve.min_leaf:
        return -INFINITY
    cdef intp first = sieve.min_leaf
    cdef double score
    if screen.sums == NULL:
        screen.weight, screen.ones = <int32_t>totals.n, <int32_t>totals.counts[1]
        if screen.xlogx != NULL:
            score = peak_gain(&screen, BY_CLASS_ENTROPY, run.entries, run.length, first, last)
            return totals.impurity + score
        score = peak_gain(&screen, BY_CLASS_GINI, run.entries, run.length, first, last)
    elif screen.weights == NULL:
        score = peak_gain(&screen, BY_SUMS, run.entries, run.length, first, last)
    else:
        score = peak_gain(&screen, BY_WEIGHTED_SUMS, run.entries, run.length, first, last)
    return score * (totals.weight * sieve.unit * sieve.unit)


cdef inline bint can_estimate(const Job* job, const Sieve* sieve, const Span* span) noexcept nogil:
    """Leaving out missing rows would move the mean that the rounded residuals are centred on."""
    return sieve.active and not (
        span.missing and job.settings.surrogate and sieve.screen.sums != NULL
    )


cdef inline double estimate(
    const Job* job, Worker* worker, const Work* work, const Sieve* sieve, const Span* span
) noexcept nogil:
    """The gain of offer_sorted, to within sieve_error."""
    cdef const Totals* totals = &work.totals
    cdef Totals known
    if span.missing and job.settings.surrogate:
        known = without_slots(job, worker, work, span.entries, span.missing)
        return peak(sieve, &known, run_of(job, span, span.missing, known.n))
    cdef double gain = peak(sieve, totals, run_of(job, span, 0, totals.n))
    if span.missing:
        gain = max(gain, peak(sieve, totals, run_with_gaps_left(job, span, totals.n)))
    return gain
