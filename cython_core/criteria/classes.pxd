# What the criteria for classes share: counting a node's classes.

from libc.math cimport fabs, log
from libc.stdint cimport int32_t, uint16_t, uint32_t

from common.base cimport intp
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, fetch_weights, weight_at


cdef inline bint is_packed(const Targets* targets) noexcept nogil:
    """Two classes with integer weights, as in a forest: a row's weight and class are one integer,
    which is all that a node has to fetch."""
    return targets.n_classes == 2 and targets.weights != NULL and targets.integer_weights


cdef inline int32_t pack(double weight, int32_t label) noexcept nogil:
    return 2 * <int32_t>weight + label


cdef inline void pack_rows(const Targets* targets, const uint32_t* rows, intp n) noexcept nogil:
    cdef intp i
    for i in range(n if is_packed(targets) else 0):
        targets.packed[rows[i]] = pack(targets.weights[rows[i]], targets.labels[rows[i]])


cdef inline void count_packed(
    const Targets* targets, const Slots* slots, Statistics* stats
) noexcept nogil:
    cdef const uint32_t* rows = slots.rows
    cdef const int32_t* by_row = targets.packed
    cdef int32_t* packed = slots.quantised
    cdef double* weights = slots.weights
    cdef uint16_t* labels = slots.labels
    cdef int32_t total = 0, ones = 0
    cdef intp i, n = stats.n
    for i in range(n):
        packed[i] = by_row[rows[i]]
    for i in range(n):
        labels[i], weights[i] = packed[i] & 1, packed[i] >> 1
        total += packed[i] >> 1
        ones += packed[i] >> 1 & -(packed[i] & 1)
    stats.counts[0], stats.counts[1] = total - ones, ones


cdef inline void count_two_classes(
    const Targets* targets, const Slots* slots, Statistics* stats
) noexcept nogil:
    cdef const uint32_t* rows = slots.rows
    cdef const int32_t* by_row = targets.labels
    cdef const double* weights = slots.weights
    cdef uint16_t* labels = slots.labels
    cdef intp i, n = stats.n
    cdef double one = 0, zero = 0, share
    cdef int32_t ones = 0
    fetch_weights(targets, slots, n)
    for i in range(n):
        labels[i] = <uint16_t>by_row[rows[i]]
    if weights == NULL:
        for i in range(n):
            ones += labels[i]
        one, zero = ones, n - ones
    else:
        for i in range(n):
            share = weights[i] * labels[i]
            one += share
            zero += weights[i] - share
    stats.counts[0], stats.counts[1] = zero, one


cdef inline void count_many_classes(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """Number the classes present from 0, so that a deep node pays only for those."""
    cdef const uint32_t* rows = slots.rows
    cdef const double* weights = slots.weights
    cdef uint16_t* labels = slots.labels
    cdef double* counts = stats.counts
    cdef int32_t* local = vectors.local
    cdef int32_t* present = vectors.present
    cdef intp i, k, n = stats.n, n_present = 0
    fetch_weights(targets, slots, n)
    for i in range(n):
        k = targets.labels[rows[i]]
        if local[k] < 0:
            local[k], present[n_present] = <int32_t>n_present, <int32_t>k
            counts[n_present] = 0
            n_present += 1
        labels[i] = <uint16_t>local[k]
        counts[local[k]] += weight_at(weights, i)
    stats.n_present, stats.weight = n_present, 0
    for k in range(n_present):
        local[present[k]] = -1
        stats.weight += counts[k]
    if n_present == 2 and present[0] > present[1]:  # row order must not show
        counts[0], counts[1] = counts[1], counts[0]
        for i in range(n):
            labels[i] ^= 1


cdef inline bint count_classes(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """A Measure, but for the impurity and the tolerance."""
    if targets.n_classes == 2:
        if is_packed(targets):
            count_packed(targets, slots, stats)
        else:
            count_two_classes(targets, slots, stats)
        stats.weight = stats.counts[0] + stats.counts[1]
        stats.n_present = (stats.counts[0] > 0) + (stats.counts[1] > 0)
    else:
        count_many_classes(targets, slots, stats, vectors)
    stats.sum, stats.by_moments = 0, False
    return stats.n_present != 1


cdef inline double xlogx(const Targets* targets, double x) noexcept nogil:
    if targets.xlogx != NULL:
        return targets.xlogx[<intp>x]
    return x * log(x) if x > 0 else 0


cdef inline double difference_tolerance(
    const Targets* targets, const Statistics* stats
) noexcept nogil:
    """For gains that are differences of large terms, and round as those terms do."""
    return (
        1e-12 * fabs(stats.impurity) + 4e-15 * (stats.weight + fabs(xlogx(targets, stats.weight)))
    )
