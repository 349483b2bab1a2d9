# The exact scan of one sorted list. A criterion picks the loop that suits its gain.
#
# scan_every_cut serves any. The others make one cheap test, without division, of whether the cut
# after an entry could reach `min_gain`, and only then ask whether it is allowed and what it gains.

from libc.stdint cimport uint16_t, uint32_t

from common.base cimport intp, rarely
from common.sorted_list cimport SLOT
from criteria.criterion cimport Gain
from criteria.statistics cimport (
    ClassVectors, Slots, Statistics, Targets, Unit, Weight, clear_sums, weigh, weight_at,
)
from splitters.split cimport Cuts, Split, accept, may_cut, no_split


cdef inline Split scan_every_cut(
    Gain gain, const Targets* targets, const Slots* slots, const Statistics* stats,
    const Cuts* cuts, ClassVectors* vectors, double min_gain,
) noexcept nogil:
    cdef double* part = vectors.part
    cdef double weight = 0
    cdef Split best = no_split()
    cdef intp i, slot
    clear_sums(stats, part)
    for i in range(cuts.last):
        slot = cuts.entries[i] & SLOT
        weight += weight_at(slots.weights, slot)
        if stats.by_moments:
            part[0] += slots.residuals[slot]
        else:
            part[slots.labels[slot]] += weight_at(slots.weights, slot)
        if may_cut(targets, cuts, stats, i + 1, weight, part):
            accept(
                &best, &min_gain, stats, gain(targets, stats, weight, part), i + 1, weight, part[0]
            )
    return best


cdef inline Split moments_loop(
    Gain gain, Gain bound, double ratio, const Targets* targets, const Slots* slots,
    const Weight* weights, const Statistics* stats, const Cuts* cuts, double min_gain,
) noexcept nogil:
    cdef const uint32_t* entries = cuts.entries
    cdef const double* residuals = slots.residuals
    cdef double l2 = targets.l2_regularization, total_weight = stats.weight + 2 * l2
    cdef double mean = stats.sum / total_weight, total = 0, weight = 0, side, d, part
    cdef double reach = ratio * (min_gain - stats.tolerance) / total_weight
    cdef Split best = no_split()
    cdef intp i, slot
    for i in range(cuts.last):
        slot = entries[i] & SLOT
        total += residuals[slot]
        weight += weigh(weights, slot)
        side = weight + l2
        d = total - side * mean
        if rarely(not d * d < reach * side * (total_weight - side)):
            part = total
            if may_cut(targets, cuts, stats, i + 1, weight, &part):
                if bound != NULL and bound(targets, stats, weight, &part) < min_gain:
                    continue
                d = gain(targets, stats, weight, &part)
                accept(&best, &min_gain, stats, d, i + 1, weight, total)
                reach = ratio * (min_gain - stats.tolerance) / total_weight
    return best


cdef inline Split scan_moments(
    Gain gain, Gain bound, double ratio, const Targets* targets, const Slots* slots,
    const Statistics* stats, const Cuts* cuts, double min_gain,
) noexcept nogil:
    """For a gain of which the fall in the sum of squares is at least `ratio` times.

    `bound`, unless NULL, is a tighter bound on the gain that is still cheaper than the gain.
    """
    if slots.weights == NULL:
        return moments_loop(gain, bound, ratio, targets, slots, <Unit*>NULL, stats, cuts, min_gain)
    return moments_loop(gain, bound, ratio, targets, slots, slots.weights, stats, cuts, min_gain)


cdef inline Split squares_loop(
    Gain gain, Gain bound, const Targets* targets, const Slots* slots, const Weight* weights,
    const Statistics* stats, const Cuts* cuts, ClassVectors* vectors, double min_gain,
) noexcept nogil:
    cdef const uint32_t* entries = cuts.entries
    cdef const uint16_t* labels = slots.labels
    cdef const double* form = vectors.form
    cdef double* part = vectors.part
    cdef double* cross = vectors.terms
    cdef double total_weight = stats.weight, norm = 0, weight = 0, value = 0, step
    cdef Split best = no_split()
    cdef intp i, k, slot
    for k in range(stats.n_present):
        part[k] = 0
        cross[k] = 2 * form[k] * stats.counts[k] / total_weight
        norm += cross[k] * stats.counts[k] / (2 * total_weight)
    # Room for rounding.
    cdef double squares = 4e-16 * (stats.n + 16) * norm * total_weight * total_weight
    cdef double reach = (min_gain - stats.tolerance) / total_weight
    for i in range(cuts.last):
        slot = entries[i] & SLOT
        k, step = labels[slot], weigh(weights, slot)
        squares += form[k] * step * (2 * part[k] + step)
        part[k] += step
        value += cross[k] * step
        weight += step
        if rarely(not squares < weight * (value - weight * norm + reach * (total_weight - weight))):
            if may_cut(targets, cuts, stats, i + 1, weight, part):
                if bound != NULL and bound(targets, stats, weight, part) < min_gain:
                    continue
                accept(
                    &best, &min_gain, stats, gain(targets, stats, weight, part), i + 1, weight, 0
                )
                reach = (min_gain - stats.tolerance) / total_weight
    return best


cdef inline Split scan_squares(
    Gain gain, Gain bound, const Targets* targets, const Slots* slots, const Statistics* stats,
    const Cuts* cuts, ClassVectors* vectors, double min_gain,
) noexcept nogil:
    """For a gain of at most Σ form · d² · W / (W_left W_right), with `vectors.form` filled in.

    d is a class's weight on one side less its share. The sum changes with one class at a time.
    `bound` is as in scan_moments.
    """
    cdef const Unit* ones = NULL
    if slots.weights == NULL:
        return squares_loop(gain, bound, targets, slots, ones, stats, cuts, vectors, min_gain)
    return squares_loop(gain, bound, targets, slots, slots.weights, stats, cuts, vectors, min_gain)
