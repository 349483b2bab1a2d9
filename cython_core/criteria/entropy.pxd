# Entropy, in nats: the negative log-likelihood of a leaf's class shares.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport SLOT
from criteria.classes cimport count_classes, difference_tolerance, xlogx
from criteria.criterion cimport ESTIMATE_ENTROPY, Criterion, new_criterion
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets, weight_at
from splitters.sorted_scan cimport scan_squares
from splitters.split cimport Cuts, Split, accept, may_cut, no_split


cdef inline double impurity(
    const Targets* targets, const double* counts, intp n_present, double weight
) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(n_present):
        total += xlogx(targets, counts[k])
    return xlogx(targets, weight) - total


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
    cdef double total = 0
    cdef intp k
    for k in range(stats.n_present):
        total += xlogx(targets, sums[k]) + xlogx(targets, stats.counts[k] - sums[k])
    return stats.impurity + total - xlogx(targets, weight) - xlogx(targets, stats.weight - weight)


cdef inline double bound(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil:
    """A class that has e + d on a side, where its share is e, adds (e + d) ln(1 + d / e) - d to the
    gain. That is at most d² (3e + d) / (e (6e + 4d)), which takes no logarithm."""
    cdef double total = stats.tolerance, share = weight / stats.weight, right, left, d
    cdef intp k
    for k in range(stats.n_present):
        right = share * stats.counts[k]
        left, d = stats.counts[k] - right, sums[k] - right
        if not min(right, left) > 1e-9 * stats.weight:  # lost in the rounding
            return INFINITY
        total += d * d * (3 * right + d) / (right * (6 * right + 4 * d))
        total += d * d * (3 * left - d) / (left * (6 * left - 4 * d))
    return total


cdef inline double noise(const Statistics* stats, double best_gain) noexcept nogil:
    """Half a nat, at the rows' mean weight."""
    return stats.weight / stats.n / 2


cdef inline void fill_form(const Statistics* stats, double* form) noexcept nogil:
    """Pearson's chi-square, which bounds the likelihood ratio."""
    cdef intp k
    for k in range(stats.n_present):
        form[k] = stats.weight / stats.counts[k] if stats.counts[k] > 0 else 0


cdef inline Split scan_likelihood(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    """Test each cut by a running likelihood, in which one class's term changes at a time."""
    cdef const uint32_t* entries = cuts.entries
    cdef const uint16_t* labels = slots.labels
    cdef const double* weights = slots.weights
    cdef double* part = vectors.part
    cdef double* terms = vectors.terms
    cdef double total_weight = stats.weight, weight = 0, step, term
    cdef Split best = no_split()
    cdef intp i, k, slot
    for k in range(stats.n_present):
        part[k], terms[k] = 0, xlogx(targets, stats.counts[k])
    cdef double score = xlogx(targets, total_weight)
    score += 4e-16 * (stats.n + 16) * (fabs(score) + total_weight) + stats.tolerance
    for i in range(cuts.last):
        slot = entries[i] & SLOT
        k, step = labels[slot], weight_at(weights, slot)
        part[k] += step
        weight += step
        term = xlogx(targets, part[k]) + xlogx(targets, stats.counts[k] - part[k])
        score += term - terms[k]
        terms[k] = term
        if score - xlogx(targets, weight) - xlogx(targets, total_weight - weight) < min_gain:
            continue
        if may_cut(targets, cuts, stats, i + 1, weight, part):
            accept(&best, &min_gain, stats, gain(targets, stats, weight, part), i + 1, weight, 0)
    return best


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    """Without a table of logarithms, chi-square is the cheaper test while the classes are few."""
    if targets.xlogx != NULL or stats.n_present > 8:
        return scan_likelihood(targets, slots, stats, cuts, vectors, min_gain)
    fill_form(stats, vectors.form)
    return scan_squares(gain, bound, targets, slots, stats, cuts, vectors, min_gain)


cdef inline Criterion entropy() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, gain, scan, noise)
    criterion.impurity, criterion.fill_form, criterion.can_be_pure = impurity, fill_form, True
    criterion.estimate = ESTIMATE_ENTROPY
    return criterion
