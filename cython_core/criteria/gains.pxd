# Impurities and gains, each times the node's weight.
#
# With d = (sum on one side) - (its weight) * (the node's mean), a split lowers the sum of
# squares by d² W / (W_left W_right). Half the Gini gain is that same quantity for two classes,
# and half its sum over classes for more. A Newton step with an L2 penalty adds the penalty to
# each side's weight. So one formula serves regression, boosting and Gini.

from libc.math cimport INFINITY, fabs, log

from common.base cimport intp
from grower.state cimport ENTROPY, GINI, Context, Split, Statistics


cdef inline Split no_split() noexcept nogil:
    return Split(-INFINITY, 0, 0, 0, 0, 0, 0, False)


cdef inline double xlogx(const Context* context, double x) noexcept nogil:
    if context.xlogx != NULL:
        return context.xlogx[<intp>x]
    return x * log(x) if x > 0 else 0


cdef inline double weigh_square(double square, double side, double total_weight) noexcept nogil:
    """The floor on the other side's weight holds where subtraction has lost all of it."""
    return square * total_weight / (side * max(total_weight - side, total_weight * 1e-15))


cdef inline double moment_gain(
    const Context* context, const Statistics* stats, double weight, double total
) noexcept nogil:
    cdef double total_weight = stats.weight + 2 * context.settings.l2_regularization
    cdef double side = weight + context.settings.l2_regularization
    cdef double d = total - side * (stats.sum / total_weight)
    return weigh_square(d * d, side, total_weight)


cdef inline double penalty_cost(const Context* context, const Statistics* stats) noexcept nogil:
    """What moment_gain leaves out: the L2 penalty for one more leaf, the same for all splits."""
    cdef double l2 = context.settings.l2_regularization
    return stats.sum * stats.sum * l2 / ((stats.weight + l2) * (stats.weight + 2 * l2))


cdef inline double class_gain(
    const Context* context, const Statistics* stats, double weight, const double* part
) noexcept nogil:
    cdef double d, total = 0, one = 0, other = 0, share = weight / stats.weight
    cdef intp k
    if context.settings.criterion == GINI:
        for k in range(stats.n_present):
            d = part[k] - share * stats.counts[k]
            total += d * d
        return weigh_square(total / 2, weight, stats.weight)
    if context.settings.criterion == ENTROPY:
        for k in range(stats.n_present):
            total += xlogx(context, part[k]) + xlogx(context, stats.counts[k] - part[k])
        return (
            stats.impurity + total - xlogx(context, weight) - xlogx(context, stats.weight - weight)
        )
    for k in range(stats.n_present):
        one = max(one, part[k])
        other = max(other, stats.counts[k] - part[k])
    return stats.impurity + one + other - stats.weight


cdef inline double class_impurity(
    const Context* context, const double* counts, intp n_present, double weight
) noexcept nogil:
    cdef double total = 0, before = 0
    cdef intp k
    if context.settings.criterion == GINI:
        for k in range(n_present):  # a sum over pairs of classes, which cannot cancel
            total += counts[k] * before
            before += counts[k]
        return total / weight
    if context.settings.criterion == ENTROPY:
        for k in range(n_present):
            total += xlogx(context, counts[k])
        return xlogx(context, weight) - total
    for k in range(n_present):
        total = max(total, counts[k])
    return weight - total


cdef inline double class_tolerance(const Context* context, const Statistics* stats) noexcept nogil:
    """Entropy and error are differences of large terms, and round as those terms do."""
    cdef double tolerance = 1e-12 * fabs(stats.impurity)
    if context.settings.criterion == GINI:
        return tolerance
    return tolerance + 4e-15 * (stats.weight + fabs(xlogx(context, stats.weight)))


cdef inline void fill_form(
    const Context* context, const Statistics* stats, double* form
) noexcept nogil:
    """Weights a for which weigh_square(sum of a d²) is the Gini gain, or at least the entropy's.

    The second is Pearson's chi-square, which bounds the likelihood ratio.
    """
    cdef intp k
    for k in range(stats.n_present):
        if context.settings.criterion == GINI:
            form[k] = 0.5
        else:
            form[k] = stats.weight / stats.counts[k] if stats.counts[k] > 0 else 0


cdef inline bint heavy_enough(
    const Context* context, const Statistics* stats, double weight
) noexcept nogil:
    return context.settings.min_weight_leaf == 0 or (
        min(weight, stats.weight - weight) >= context.settings.min_weight_leaf
    )


cdef inline bint left_is_heavier(const Split* split) noexcept nogil:
    return split.rest > split.weight * (1 + 1e-12)


cdef inline void accept(
    Split* best, double* min_gain, const Statistics* stats,
    double gain, intp position, double weight, double total,
) noexcept nogil:
    """Keep a cut that reaches `min_gain`. Cuts come from the highest threshold down, so a later
    one wins a tie."""
    if gain >= min_gain[0]:
        best.gain = max(gain, best.gain)
        best.position, best.weight, best.sum = position, weight, total
        best.rest = stats.weight - weight
        min_gain[0] = best.gain - stats.tolerance


cdef inline Split choose_missing_side(
    const Statistics* stats, Split right, Split left, intp missing
) noexcept nogil:
    """Choose between the best cuts with the missing rows on the right and on the left.

    `left` was scanned without them, and only if it reached `right`'s gain is it a split.
    """
    if left.gain == -INFINITY:
        return right
    left.position += missing
    left.missing_left = True
    if left.gain > right.gain + stats.tolerance or left.position > right.position:
        return left
    if left.position == right.position and right.rest > left.weight * (1 + 1e-12):
        return left
    return right
