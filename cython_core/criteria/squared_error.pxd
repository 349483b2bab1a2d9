# Squared error. The impurity is the sum of squares about the mean, which a leaf predicts.
#
# With d = (the sum on one side) - (its weight) * (the node's mean), a split lowers it by
# d² W / (W_left W_right). An L2 penalty adds to each side's weight.

from libc.math cimport fabs
from libc.stdint cimport uint32_t

from common.base cimport intp
from criteria.criterion cimport ESTIMATE_SQUARES, Criterion, new_criterion, residual_noise
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, fetch_weights, weight_at
from splitters.sorted_scan cimport scan_moments
from splitters.split cimport Cuts, Split


cdef inline bint measure_squares(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """Centre on the first target and then on the mean, so that an offset costs no precision."""
    cdef const uint32_t* rows = slots.rows
    cdef const double* values = targets.values
    cdef const double* weights = slots.weights
    cdef double* residuals = slots.residuals
    cdef double origin = values[rows[0]], total = 0, weight = 0, squares = 0, size = 0, d
    cdef intp i, n = stats.n
    fetch_weights(targets, slots, n)
    for i in range(n):
        d = values[rows[i]] - origin
        residuals[i] = d
        total += d * weight_at(weights, i)
        weight += weight_at(weights, i)
        size += fabs(d)
    cdef double mean = total / weight
    for i in range(n):
        d = residuals[i] - mean
        residuals[i] = d * weight_at(weights, i)
        squares += d * residuals[i]
    stats.value, stats.weight, stats.sum, stats.by_moments = origin + mean, weight, 0, True
    stats.impurity, stats.squares, stats.tolerance = squares, squares, 1e-12 * squares
    return size > 0


cdef inline double weigh_square(double square, double side, double total_weight) noexcept nogil:
    """The floor on the other side's weight holds where subtraction has lost all of it."""
    return square * total_weight / (side * max(total_weight - side, total_weight * 1e-15))


cdef inline double squares_gain(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    cdef double total_weight = stats.weight + 2 * targets.l2_regularization
    cdef double side = weight + targets.l2_regularization
    cdef double d = sums[0] - side * (stats.sum / total_weight)
    return weigh_square(d * d, side, total_weight)


cdef inline Split squares_scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    return scan_moments(squares_gain, NULL, 1, targets, slots, stats, cuts, min_gain)


cdef inline Criterion squared_error() noexcept nogil:
    cdef Criterion criterion = new_criterion(
        measure_squares, squares_gain, squares_scan, residual_noise
    )
    criterion.by_squares, criterion.can_be_pure = True, True
    criterion.estimate = ESTIMATE_SQUARES
    return criterion
