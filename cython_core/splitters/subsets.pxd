# Try every subset of a few levels, which three or more classes call for.

from libc.stdint cimport uint32_t

from common.base cimport intp, lowest_bit, sort_keys
from criteria.gains cimport fill_form, no_offer
from grower.state cimport MISCLASSIFICATION, Job, Offer, Totals, Worker
from splitters.level_histogram cimport (
    WEIGHT, Tally, add_line, add_sums, clear_sums, consider, dot, line_of, sums_of,
)


cdef inline void bound_subsets(
    const Job* job, Worker* worker, const Totals* totals, const Tally* tally,
    double* squares, double* weights, double* cross,
) noexcept nogil:
    """The weight and the quadratic form (see fill_form) of every subset without the last level.

    Adding level j to a subset S adds j's own square and twice its products with S's levels,
    so each table doubles from its first half.
    """
    cdef double* form = worker.form
    cdef double* scaled = worker.terms
    cdef double product, centre, weight
    cdef intp i, j, k, subset, size
    fill_form(job, totals, form)
    squares[0] = weights[0] = cross[0] = 0
    for j in range(tally.count - 1):
        weight, centre = line_of(tally, j)[WEIGHT], 0
        for k in range(totals.n_present):
            scaled[k] = -weight / totals.weight * totals.counts[k]
        add_sums(sums_of(tally, j), 1, scaled)
        for k in range(totals.n_present):
            scaled[k] *= form[k]
            centre += scaled[k] * totals.counts[k] / totals.weight
        for i in range(j + 1):
            size = 1 << i
            product = dot(sums_of(tally, i), scaled) - centre * line_of(tally, i)[WEIGHT]
            if i < j:
                for subset in range(size):
                    cross[size + subset] = cross[subset] + 2 * product
            else:
                for subset in range(size):
                    squares[size + subset] = squares[subset] + cross[subset] + product
                    weights[size + subset] = weights[subset] + weight


cdef inline Offer try_subsets(
    const Job* job, Worker* worker, const Totals* totals, Tally* tally, double bar
) noexcept nogil:
    cdef intp j, subset, n_subsets = 1 << (tally.count - 1), held = 0, changed
    cdef double* squares = worker.subsets
    cdef double* weights = squares + n_subsets
    cdef double* part = worker.part
    cdef double rows = 0, weight = 0, whole = totals.weight, reach
    cdef bint bounded = not totals.by_moments and job.settings.criterion != MISCLASSIFICATION
    cdef Offer best = no_offer()
    sort_keys(&job.sorters, <uint32_t*>tally.lines, tally.count)
    if bounded:
        bound_subsets(job, worker, totals, tally, squares, weights, weights + n_subsets)
    clear_sums(totals, part)
    reach = (bar - 1e3 * totals.tolerance) / whole
    for subset in range(1, n_subsets):
        if bounded and squares[subset] < reach * weights[subset] * (whole - weights[subset]):
            continue
        changed, held = held ^ subset, subset
        while changed:
            j = lowest_bit(changed)
            add_line(tally, j, 1 if subset >> j & 1 else -1, &rows, &weight, part)
            changed &= changed - 1
        consider(job, totals, &best, &bar, subset, rows, weight, part)
        reach = (bar - 1e3 * totals.tolerance) / whole
    subset, best.position = best.position, 0
    for j in range(tally.count):
        if subset >> j & 1:
            tally.lines[best.position], tally.lines[j] = tally.lines[j], tally.lines[best.position]
            best.position += 1
    return best
