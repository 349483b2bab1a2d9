# Try every subset of a few levels, which three or more classes call for.

from libc.stdint cimport uint32_t

from common.base cimport intp, lowest_bit
from common.sorting cimport sort_narrow
from criteria.statistics cimport Statistics, clear_sums
from grower.state cimport Context, ThreadScratch
from splitters.level_histogram cimport (
    WEIGHT, LevelHistogram, add_bin, add_sums, bin_of, consider, dot, sums_of,
)
from splitters.split cimport Split, no_split


cdef inline void bound_subsets(
    const Context* context, ThreadScratch* scratch, const Statistics* stats,
    const LevelHistogram* histogram, double* squares, double* weights, double* cross,
) noexcept nogil:
    """The weight and the quadratic form (see scan_squares) of every subset without the last level.

    Adding level j to a subset S adds j's own square and twice its products with S's levels,
    so each table doubles from its first half.
    """
    cdef double* form = scratch.vectors.form
    cdef double* scaled = scratch.vectors.terms
    cdef double product, centre, weight
    cdef intp i, j, k, subset, size
    context.criterion.fill_form(stats, form)
    squares[0] = weights[0] = cross[0] = 0
    for j in range(histogram.count - 1):
        weight, centre = bin_of(histogram, j)[WEIGHT], 0
        for k in range(stats.n_present):
            scaled[k] = -weight / stats.weight * stats.counts[k]
        add_sums(sums_of(histogram, j), 1, scaled)
        for k in range(stats.n_present):
            scaled[k] *= form[k]
            centre += scaled[k] * stats.counts[k] / stats.weight
        for i in range(j + 1):
            size = 1 << i
            product = dot(sums_of(histogram, i), scaled) - centre * bin_of(histogram, i)[WEIGHT]
            if i < j:
                for subset in range(size):
                    cross[size + subset] = cross[subset] + 2 * product
            else:
                for subset in range(size):
                    squares[size + subset] = squares[subset] + cross[subset] + product
                    weights[size + subset] = weights[subset] + weight


cdef inline Split try_subsets(
    const Context* context, ThreadScratch* scratch, const Statistics* stats,
    LevelHistogram* histogram, double min_gain,
) noexcept nogil:
    cdef intp j, subset, n_subsets = 1 << (histogram.count - 1), held = 0, changed
    cdef double* squares = scratch.subsets
    cdef double* weights = squares + n_subsets
    cdef double* part = scratch.vectors.part
    cdef double rows = 0, weight = 0, total_weight = stats.weight, reach
    cdef bint bounded = not stats.by_moments and context.criterion.fill_form != NULL
    cdef Split best = no_split()
    sort_narrow(<uint32_t*>histogram.bins, histogram.count)
    if bounded:
        bound_subsets(context, scratch, stats, histogram, squares, weights, weights + n_subsets)
    clear_sums(stats, part)
    reach = (min_gain - 1e3 * stats.tolerance) / total_weight
    for subset in range(1, n_subsets):
        if bounded and squares[subset] < reach * weights[subset] * (total_weight - weights[subset]):
            continue
        changed, held = held ^ subset, subset
        while changed:
            j = lowest_bit(changed)
            add_bin(histogram, j, 1 if subset >> j & 1 else -1, &rows, &weight, part)
            changed &= changed - 1
        consider(context, stats, &best, &min_gain, subset, rows, weight, part)
        reach = (min_gain - 1e3 * stats.tolerance) / total_weight
    subset, best.position = best.position, 0
    for j in range(histogram.count):
        if subset >> j & 1:
            histogram.bins[best.position], histogram.bins[j] = (
                histogram.bins[j], histogram.bins[best.position]
            )
            best.position += 1
    return best
