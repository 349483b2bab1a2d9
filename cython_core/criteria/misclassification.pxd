# The weight of the rows that are not of the commonest class.

from common.base cimport intp
from criteria.classes cimport count_classes, difference_tolerance
from criteria.criterion cimport Criterion, new_criterion, residual_noise
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets
from splitters.sorted_scan cimport scan_every_cut
from splitters.split cimport Cuts, Split


cdef inline double impurity(
    const Targets* targets, const double* counts, intp n_present, double weight
) noexcept nogil:
    cdef double most = 0
    cdef intp k
    for k in range(n_present):
        most = max(most, counts[k])
    return weight - most


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    if not count_classes(targets, slots, stats, vectors):
        return False
    stats.impurity = impurity(targets, stats.counts, stats.n_present, stats.weight)
    stats.tolerance = difference_tolerance(targets, stats)
    return True


cdef inline double gain(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    cdef double one = 0, other = 0
    cdef intp k
    for k in range(stats.n_present):
        one = max(one, sums[k])
        other = max(other, stats.counts[k] - sums[k])
    return stats.impurity + one + other - stats.weight


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    return scan_every_cut(gain, targets, slots, stats, cuts, vectors, min_gain)


cdef inline Criterion misclassification() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, gain, scan, residual_noise)
    criterion.impurity, criterion.can_be_pure = impurity, True
    return criterion
