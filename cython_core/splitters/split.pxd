# A candidate split, which cuts are allowed, and how one replaces another.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from common.base cimport intp
from common.sorted_list cimport FIRST
from criteria.statistics cimport Statistics, Targets

# A feature's best split: the first `position` entries, bins or ordered levels go right.
cdef struct Split:
    double gain       # in the unit of Statistics.impurity; -inf if there is none
    double weight     # of the right side
    double sum
    double rest       # the weight of the left side
    double spread     # for gain ratio: the entropy of a categorical feature's level sizes
    double charged    # the share of a subset's gain that its levels cost; `gain` is the rest
    intp position
    bint missing_left

cdef struct LeafLimits:
    intp min_samples_leaf
    double min_weight_leaf

# A monotone constraint on the feature that is scanned.
cdef struct Order:
    int direction  # +1 if the right side may not be the lower, -1 if not the higher, or 0
    intp exempt    # the cut that sets only the missing rows apart

# The cuts of a sorted list, after each of its first `last` entries.
cdef struct Cuts:
    const uint32_t* entries
    intp length
    intp last
    const LeafLimits* limits
    Order order


cdef inline Split no_split() noexcept nogil:
    return Split(-INFINITY, 0, 0, 0, 0, 0, 0, False)


cdef inline bint is_allowed(
    const LeafLimits* limits, const Statistics* stats, intp rows, double weight
) noexcept nogil:
    """Whether a side of that size, and the rest, may both be leaves."""
    return min(rows, stats.n - rows) >= limits.min_samples_leaf and (
        limits.min_weight_leaf == 0 or min(weight, stats.weight - weight) >= limits.min_weight_leaf
    )


cdef inline bint breaks_order(Order order, intp position, double rise) noexcept nogil:
    """`rise` has the sign of the right side's value less the left's."""
    return order.direction * rise < 0 and position != order.exempt


cdef inline double rise_of(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    """How far a side's sum, or its second class, is above its share; 0 if only by rounding."""
    cdef double l2 = targets.l2_regularization, d
    if stats.by_moments:
        d = sums[0] - (weight + l2) * (stats.sum / (stats.weight + 2 * l2))
    else:
        d = sums[1] - weight * (stats.counts[1] / stats.weight)
    return d if d * d > 1e-6 * stats.tolerance * weight else 0


cdef inline bint is_cut(
    const Cuts* cuts, const Statistics* stats, intp position, double weight
) noexcept nogil:
    return (position == cuts.length or cuts.entries[position] & FIRST) and is_allowed(
        cuts.limits, stats, position, weight
    )


cdef inline bint may_cut(
    const Targets* targets, const Cuts* cuts, const Statistics* stats, intp position, double weight,
    const double* sums,
) noexcept nogil:
    return is_cut(cuts, stats, position, weight) and not (
        cuts.order.direction
        and breaks_order(cuts.order, position, rise_of(targets, stats, weight, sums))
    )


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


cdef inline bint left_is_heavier(const Split* split) noexcept nogil:
    return split.rest > split.weight * (1 + 1e-12)
