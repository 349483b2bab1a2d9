# Impurities and gains, each times the node's weight.
#
# With d = (sum on one side) - (its weight) * (the node's mean), a split lowers the sum of
# squares by d² W / (W_left W_right). Half the Gini gain is that same quantity for two classes,
# and half its sum over classes for more. A Newton step with an L2 penalty adds the penalty to
# each side's weight. So one formula serves regression, boosting and Gini.

from libc.math cimport INFINITY, fabs, log

from common.base cimport intp
from grower.state cimport ENTROPY, GINI, Job, Offer, Totals


cdef inline Offer no_offer() noexcept nogil:
    return Offer(-INFINITY, 0, 0, 0, 0, 0, 0, False)


cdef inline double xlogx(const Job* job, double x) noexcept nogil:
    if job.xlogx != NULL:
        return job.xlogx[<intp>x]
    return x * log(x) if x > 0 else 0


cdef inline double weigh_square(double square, double side, double whole) noexcept nogil:
    """The floor on the other side's weight holds where subtraction has lost all of it."""
    return square * whole / (side * max(whole - side, whole * 1e-15))


cdef inline double moment_gain(
    const Job* job, const Totals* totals, double weight, double total
) noexcept nogil:
    cdef double whole = totals.weight + 2 * job.settings.l2, side = weight + job.settings.l2
    cdef double d = total - side * (totals.sum / whole)
    return weigh_square(d * d, side, whole)


cdef inline double penalty_cost(const Job* job, const Totals* totals) noexcept nogil:
    """What moment_gain leaves out: the L2 penalty for one more leaf, the same for all splits."""
    cdef double l2 = job.settings.l2
    return totals.sum * totals.sum * l2 / ((totals.weight + l2) * (totals.weight + 2 * l2))


cdef inline double class_gain(
    const Job* job, const Totals* totals, double weight, const double* part
) noexcept nogil:
    cdef double d, total = 0, one = 0, other = 0, share = weight / totals.weight
    cdef intp k
    if job.settings.criterion == GINI:
        for k in range(totals.n_present):
            d = part[k] - share * totals.counts[k]
            total += d * d
        return weigh_square(total / 2, weight, totals.weight)
    if job.settings.criterion == ENTROPY:
        for k in range(totals.n_present):
            total += xlogx(job, part[k]) + xlogx(job, totals.counts[k] - part[k])
        return totals.impurity + total - xlogx(job, weight) - xlogx(job, totals.weight - weight)
    for k in range(totals.n_present):
        one = max(one, part[k])
        other = max(other, totals.counts[k] - part[k])
    return totals.impurity + one + other - totals.weight


cdef inline double class_impurity(
    const Job* job, const double* counts, intp n_present, double weight
) noexcept nogil:
    cdef double total = 0, before = 0
    cdef intp k
    if job.settings.criterion == GINI:
        for k in range(n_present):  # a sum over pairs of classes, which cannot cancel
            total += counts[k] * before
            before += counts[k]
        return total / weight
    if job.settings.criterion == ENTROPY:
        for k in range(n_present):
            total += xlogx(job, counts[k])
        return xlogx(job, weight) - total
    for k in range(n_present):
        total = max(total, counts[k])
    return weight - total


cdef inline double class_tolerance(const Job* job, const Totals* totals) noexcept nogil:
    """Entropy and error are differences of large terms, and round as those terms do."""
    cdef double tolerance = 1e-12 * fabs(totals.impurity)
    if job.settings.criterion == GINI:
        return tolerance
    return tolerance + 4e-15 * (totals.weight + fabs(xlogx(job, totals.weight)))


cdef inline void fill_form(const Job* job, const Totals* totals, double* form) noexcept nogil:
    """Weights a for which weigh_square(sum of a d²) is the Gini gain, or at least the entropy's.

    The second is Pearson's chi-square, which bounds the likelihood ratio.
    """
    cdef intp k
    for k in range(totals.n_present):
        if job.settings.criterion == GINI:
            form[k] = 0.5
        else:
            form[k] = totals.weight / totals.counts[k] if totals.counts[k] > 0 else 0


cdef inline bint heavy_enough(const Job* job, const Totals* totals, double weight) noexcept nogil:
    return job.settings.min_weight == 0 or (
        min(weight, totals.weight - weight) >= job.settings.min_weight
    )


cdef inline bint left_is_heavier(const Offer* offer) noexcept nogil:
    return offer.rest > offer.weight * (1 + 1e-12)


cdef inline void accept(
    Offer* best, double* bar, const Totals* totals,
    double gain, intp position, double weight, double total,
) noexcept nogil:
    """Keep a cut that reaches the bar. Cuts come from the highest threshold down, so a later
    one wins a tie."""
    if gain >= bar[0]:
        best.gain = max(gain, best.gain)
        best.position, best.weight, best.sum = position, weight, total
        best.rest = totals.weight - weight
        bar[0] = best.gain - totals.tolerance


cdef inline Offer better_for_gaps(
    const Totals* totals, Offer right, Offer left, intp missing
) noexcept nogil:
    """Choose between the best cuts with the missing rows on the right and on the left.

    `left` was scanned without them, and only if it reached `right`'s gain is it an offer.
    """
    if left.gain == -INFINITY:
        return right
    left.position += missing
    left.missing_left = True
    if left.gain > right.gain + totals.tolerance or left.position > right.position:
        return left
    if left.position == right.position and right.rest > left.weight * (1 + 1e-12):
        return left
    return right
