# Half the Gini impurity, which is half the squared error of the classes' indicators. A node of
# two classes is searched as a regression on its label.

from libc.math cimport fabs
from libc.stdint cimport uint16_t

from common.base cimport intp
from criteria.classes cimport count_classes
from criteria.criterion cimport ESTIMATE_SQUARES, Criterion, new_criterion, residual_noise
from criteria.squared_error cimport squares_gain, squares_scan, weigh_square
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, weight_at
from splitters.sorted_scan cimport scan_squares
from splitters.split cimport Cuts, Split


cdef inline double impurity(
    const Targets* targets, const double* counts, intp n_present, double weight
) noexcept nogil:
    cdef double total = 0, before = 0
    cdef intp k
    for k in range(n_present):  # a sum over pairs of classes, which cannot cancel
        total += counts[k] * before
        before += counts[k]
    return total / weight


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    if not count_classes(targets, slots, stats, vectors):
        return False
    stats.impurity = impurity(targets, stats.counts, stats.n_present, stats.weight)
    stats.tolerance, stats.by_moments = 1e-12 * fabs(stats.impurity), stats.n_present == 2
    return True


cdef inline void centre_labels(
    const Targets* targets, const Slots* slots, const Statistics* stats
) noexcept nogil:
    if not stats.by_moments:
        return
    cdef const uint16_t* labels = slots.labels
    cdef const double* weights = slots.weights
    cdef double* residuals = slots.residuals
    cdef double zero = -stats.counts[1] / stats.weight, one = stats.counts[0] / stats.weight
    cdef intp i
    for i in range(stats.n):
        residuals[i] = (one * labels[i] + zero * (1 - labels[i])) * weight_at(weights, i)


cdef inline double gain(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    if stats.by_moments:
        return squares_gain(targets, stats, weight, sums)
    cdef double d, total = 0, share = weight / stats.weight
    cdef intp k
    for k in range(stats.n_present):
        d = sums[k] - share * stats.counts[k]
        total += d * d
    return weigh_square(total / 2, weight, stats.weight)


cdef inline void fill_form(const Statistics* stats, double* form) noexcept nogil:
    """With these, the bound is the gain itself."""
    cdef intp k
    for k in range(stats.n_present):
        form[k] = 0.5


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    if stats.by_moments:
        return squares_scan(targets, slots, stats, cuts, vectors, min_gain)
    fill_form(stats, vectors.form)
    return scan_squares(gain, NULL, targets, slots, stats, cuts, vectors, min_gain)


cdef inline Criterion gini() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, gain, scan, residual_noise)
    criterion.impurity, criterion.prepare, criterion.fill_form = impurity, centre_labels, fill_form
    criterion.by_squares, criterion.can_be_pure = True, True
    criterion.estimate = ESTIMATE_SQUARES
    return criterion
