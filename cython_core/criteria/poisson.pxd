# Half the Poisson deviance about the mean, which a leaf predicts.
#
# As for squared error, a side is summed up by d, the excess of its sum over the sum e that the
# node's mean gives it. Its part of the gain is e times half_deviance(d / e). A side that sums to
# 0 would predict a rate of 0, and is not allowed.
#
# half_deviance(x) is at most x² / 2 above 0, and x² / (2 + x) below. So the gain is at most half
# the chi-square with the lower side's e reduced by |d| / 2. The vector estimate uses that too.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from common.base cimport bits_of, double_of, intp
from criteria.criterion cimport ESTIMATE_POISSON, Criterion, new_criterion
from criteria.row_loss cimport half_deviance
from criteria.squared_error cimport measure_squares
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, weight_at
from splitters.sorted_scan cimport scan_moments
from splitters.split cimport Cuts, Split

cdef enum:
    FEW_ROWS = 4   # more are seldom split into pure halves
    # The places in Statistics.extra:
    LEAST_SUM = 0  # tells a side of zeros from any other, through the rounding
    LOWEST = 1     # target


cdef inline void add_up_deviance(
    const Targets* targets, const Slots* slots, Statistics* stats
) noexcept nogil:
    cdef double mean = stats.value, inverse = 1 / mean, deviance = 0
    cdef intp i
    for i in range(stats.n if stats.impurity else 0):
        deviance += weight_at(slots.weights, i) * half_deviance(
            (targets.values[slots.rows[i]] - mean) * inverse
        )
    stats.impurity = mean * deviance


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    """The deviance takes a logarithm a row, so chi-square stands for it in all but small nodes."""
    if not measure_squares(targets, slots, stats, vectors):
        return False
    cdef const double* values = targets.values
    cdef uint64_t low = bits_of(INFINITY), least = low
    cdef intp i
    for i in range(stats.n):  # doubles from 0 up are ordered as their bits, and 0 - 1 is the last
        low = min(low, bits_of(values[slots.rows[i]] + 0.0))
        least = min(least, bits_of(values[slots.rows[i]] * weight_at(slots.weights, i) + 0.0) - 1)
    stats.extra[LOWEST] = double_of(low)
    stats.extra[LEAST_SUM] = max(
        double_of(least) / 2, 4e-16 * (stats.n + 16) * stats.value * stats.weight
    )
    stats.impurity /= stats.value
    stats.tolerance = 5e-13 * stats.impurity
    if stats.n <= FEW_ROWS:
        add_up_deviance(targets, slots, stats)
    return True


cdef inline void finish_leaf(
    const Targets* targets, const Slots* slots, Statistics* stats
) noexcept nogil:
    if stats.n > FEW_ROWS:
        add_up_deviance(targets, slots, stats)


cdef inline double noise(const Statistics* stats, double best_gain) noexcept nogil:
    """Half the dispersion that the split leaves, which chi-square estimates."""
    return max(stats.impurity / 2 - best_gain, 0) / stats.n


cdef inline double mean_of(const Statistics* stats) noexcept nogil:
    """The residuals are about the node's mean, from which that of some of its rows differs."""
    return stats.value + stats.sum / stats.weight


cdef inline double gain(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    cdef double d = sums[0] - weight * (stats.sum / stats.weight)
    cdef double right = weight * mean_of(stats), left = (stats.weight - weight) * mean_of(stats)
    if not (min(right + d, left - d) >= stats.extra[LEAST_SUM] and left > 0):
        return -INFINITY
    return right * half_deviance(d / right) + left * half_deviance(-d / left)


cdef inline double bound(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    cdef double d = sums[0] - weight * (stats.sum / stats.weight)
    cdef double right = weight * mean_of(stats) + min(d, 0) / 2
    cdef double left = (stats.weight - weight) * mean_of(stats) - max(d, 0) / 2
    return d * d * (right + left) / (2 * right * left) + stats.tolerance if left > 0 else INFINITY


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    """No side's mean is below the lowest target, which turns `bound` into one by squares."""
    cdef double ratio = mean_of(stats) + stats.extra[LOWEST]
    return scan_moments(gain, bound, ratio, targets, slots, stats, cuts, min_gain)


cdef inline Criterion poisson() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, gain, scan, noise)
    criterion.can_be_pure, criterion.estimate = True, ESTIMATE_POISSON
    criterion.finish_leaf = finish_leaf
    return criterion
