# Half the Poisson deviance about the mean, which a leaf predicts.
#
# As for squared error, a side is summed up by d, the excess of its sum over the sum e that the
# node's mean gives it. Its part of the gain is e times half_deviance(d / e). A side that sums to
# 0 would predict a rate of 0, and is not allowed.

from libc.math cimport INFINITY

from common.base cimport intp
from criteria.criterion cimport Criterion, new_criterion, residual_noise
from criteria.row_loss cimport half_deviance
from criteria.squared_error cimport measure_squares
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, weight_at
from splitters.sorted_scan cimport scan_moments
from splitters.split cimport Cuts, Split


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """`extra` becomes a sum that tells a side of zeros from any other, through the rounding."""
    if not measure_squares(targets, slots, stats, vectors):
        return False
    cdef double mean = stats.value, inverse = 1 / mean, deviance = 0, least = INFINITY
    cdef double count, weight
    cdef intp i
    for i in range(stats.n):
        count, weight = targets.values[slots.rows[i]], weight_at(slots.weights, i)
        deviance += weight * half_deviance((count - mean) * inverse)
        least = min(least, count * weight if count > 0 else INFINITY)
    stats.impurity = mean * deviance
    stats.tolerance = 1e-12 * stats.impurity
    stats.extra = max(least / 2, 4e-16 * (stats.n + 16) * mean * stats.weight)
    return True


cdef inline double mean_of(const Statistics* stats) noexcept nogil:
    """The residuals are about the node's mean, from which that of some of its rows differs."""
    return stats.value + stats.sum / stats.weight


cdef inline double gain(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    cdef double d = sums[0] - weight * (stats.sum / stats.weight)
    cdef double right = weight * mean_of(stats), left = (stats.weight - weight) * mean_of(stats)
    if not (min(right + d, left - d) >= stats.extra and left > 0):
        return -INFINITY
    return right * half_deviance(d / right) + left * half_deviance(-d / left)


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    """The gain is at most Pearson's chi-square, which is the squares over the mean."""
    return scan_moments(gain, mean_of(stats), targets, slots, stats, cuts, min_gain)


cdef inline Criterion poisson() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, gain, scan, residual_noise)
    criterion.can_be_pure = True
    return criterion
