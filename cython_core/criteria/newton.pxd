# Boosting's second-order gain: squared error, with gradients for residuals and hessians for
# weights. A leaf predicts the Newton step. The impurity is only the scale of the gains' noise.

from libc.stdint cimport uint32_t

from common.base cimport intp
from criteria.criterion cimport Criterion, new_criterion, residual_noise
from criteria.squared_error cimport squares_gain, squares_scan
from criteria.statistics cimport ClassVectors, GradientPair, Slots, Statistics, Targets, hessian_of


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """The sums are exact, so the parent's split has already supplied them."""
    cdef const uint32_t* rows = slots.rows
    cdef const GradientPair* pairs = targets.pairs
    cdef intp i
    stats.value, stats.by_moments = stats.sum / (stats.weight + targets.l2_regularization), True
    stats.impurity = targets.noise * stats.n
    stats.tolerance = 1e-12 * stats.impurity
    if rows == NULL:  # they lie elsewhere, and are compared there
        return True
    cdef GradientPair first = pairs[rows[0]]
    for i in range(1, stats.n):
        if pairs[rows[i]].sum != first.sum or pairs[rows[i]].weight != first.weight:
            return True
    return False


cdef inline void read_pairs(
    const Targets* targets, const Slots* slots, const Statistics* stats
) noexcept nogil:
    cdef GradientPair pair
    cdef intp i
    for i in range(stats.n):
        pair = targets.pairs[slots.rows[i]]
        slots.residuals[i] = <double>pair.sum
        if slots.weights != NULL:
            slots.weights[i] = hessian_of(targets, pair.weight)


cdef inline double l2_cost(const Targets* targets, const Statistics* stats) noexcept nogil:
    cdef double l2 = targets.l2_regularization
    return stats.sum * stats.sum * l2 / ((stats.weight + l2) * (stats.weight + 2 * l2))


cdef inline Criterion newton() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, squares_gain, squares_scan, residual_noise)
    criterion.prepare, criterion.leaf_cost, criterion.by_squares = read_pairs, l2_cost, True
    return criterion
