# The absolute error about the weighted median, which a node predicts.
#
# No sums give its gain, so a node ranks its rows by their targets, and a scan follows each side's
# median through that order. The slots' residuals are only signs: they serve the level penalty and
# oblique splits, which outliers then cannot sway.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from common.base cimport bits_of, double_of, intp, rarely
from common.sorted_list cimport FIRST, SLOT, Span, sort_values
from criteria.criterion cimport ESTIMATE_MEDIANS, Criterion, new_criterion
from criteria.running_median cimport Link, Side, settle, take_out, whole_side
from criteria.statistics cimport (
    ClassVectors, Ranked, Ranking, Slots, Statistics, Targets, fetch_weights, ranking_of, weight_at,
)
from criteria.two_medians cimport LevelRow, prefer_upper
from simd.simd cimport inlined
from splitters.split cimport Cuts, Split, accept, breaks_order, is_cut, no_split

cdef enum:
    WORK_A_ROW = 136  # bytes: for a scan, 16, two Links and up to four Segments


cdef inline void rank_targets(
    const Targets* targets, const Slots* slots, Statistics* stats, double* values
) noexcept nogil:
    """Rank the rows, with their targets for residuals and their weights for weighted ones."""
    cdef intp i, slot, n = stats.n
    cdef Span span = Span(<uint32_t*>(values + 2 * n), 0, 0)
    cdef Ranking* ranking = ranking_of(stats)
    cdef double weight, total = 0
    fetch_weights(targets, slots, n)
    for i in range(n):
        values[i] = -targets.values[slots.rows[i]]
        total += weight_at(slots.weights, i)
    sort_values(NULL, values, n, -INFINITY, <uint64_t*>(values + n), &span)
    stats.weight = total
    ranking[0] = Ranking(n, 0, 0, 1)
    if slots.weights != NULL:  # the power of two that leaves the total under 2**60
        ranking.unit = double_of(((bits_of(total) >> 52) - 59) << 52)
    for i in range(n):
        slot = span.entries[i] & SLOT
        slots.ranks[slot], weight = <int32_t>(i + 1), weight_at(slots.weights, slot)
        slots.ranked[i + 1] = Ranked(-values[slot], weight, <int64_t>max(weight / ranking.unit, 1))
        ranking.balance += slots.ranked[i + 1].weight


cdef inline double find_median(const Ranked* ranked, Ranking* ranking) noexcept nogil:
    """Midway between two targets, if half of the weight lies on either side to within rounding."""
    cdef int64_t rounding = ranking.balance >> 40
    while ranking.balance > rounding:
        ranking.median += 1
        ranking.balance -= 2 * ranked[ranking.median].weight
    cdef double lower = ranked[ranking.median].residual
    if ranking.balance < -rounding:
        return lower
    return lower + (ranked[ranking.median + 1].residual - lower) / 2


cdef inline bint measure(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil:
    cdef Ranked* ranked = slots.ranked
    cdef intp i, n = stats.n
    cdef double error = 0, typical = 0, signs = 0, weight
    rank_targets(targets, slots, stats, <double*>vectors.work)
    cdef double median = find_median(ranked, ranking_of(stats))
    cdef double far = 1e3 * (ranked[n - n // 4].residual - ranked[1 + n // 4].residual) or INFINITY
    for i in range(1, n + 1):
        ranked[i].residual -= median
        weight, ranked[i].weighted = ranked[i].weighted, ranked[i].weighted * ranked[i].residual
        error += fabs(ranked[i].weighted)
        typical += weight * min(fabs(ranked[i].residual), far)
        signs += weight * sign_of(ranked[i].residual)
    stats.value, stats.sum, stats.by_moments = median, 0, True
    stats.impurity, stats.tolerance, stats.squares = error, 1e-12 * typical, signs / stats.weight
    if n > 1:
        ranked[0] = ranked[n + 1] = Ranked(0, 0, 0)
    return ranked[1].residual < ranked[n].residual


cdef inline double sign_of(double value) noexcept nogil:
    return (value > 0) - (value < 0)


cdef inline void set_signs(
    const Targets* targets, const Slots* slots, const Statistics* stats
) noexcept nogil:
    """About their mean, which `measure` left in `squares`."""
    cdef intp i
    for i in range(stats.n):
        slots.residuals[i] = weight_at(slots.weights, i) * (
            sign_of(slots.ranked[slots.ranks[i]].residual) - stats.squares
        )


cdef inline double noise(const Statistics* stats, double best_gain) noexcept nogil:
    """Half a nat of the Laplace likelihood, at the scale that the split leaves."""
    return (stats.impurity - best_gain) / stats.n / 2


cdef inline bint ends_value(const Cuts* cuts, intp i) noexcept nogil:
    return i + 1 == cuts.length or cuts.entries[i + 1] & FIRST


cdef inline inlined gain_by_cut(
    const Slots* slots, const Statistics* stats, const Cuts* cuts, double* gains, double* rises,
    Link* links, bint equal, double* best,
) noexcept nogil:
    """Shrink the left side from the first cut, and then the right from the last.

    Fills in what each gains and how far the right's median is the higher, and the highest
    gain. Rows that are set aside lie just before the cuts' entries.
    """
    cdef const uint32_t* entries = cuts.entries
    cdef const int32_t* ranks = slots.ranks
    cdef const Ranked* ranked = slots.ranked
    cdef Ranking ranking = ranking_of(stats)[0]
    cdef Cuts range_of = cuts[0]
    cdef intp i, rest, n = ranking.n
    cdef double gain = 0, unsplit = 0, highest = -INFINITY
    cdef Side side = whole_side(ranked, n, ranking.median, ranking.balance, links + n + 2)
    for i in range(stats.n - n, 0):
        take_out(&side, ranks[entries[i] & SLOT], equal)
    settle(&side, ranking.unit, equal, &unsplit)
    for i in range(range_of.last):
        take_out(&side, ranks[entries[i] & SLOT], equal)
        gains[i] = -INFINITY
        if ends_value(&range_of, i):
            settle(&side, ranking.unit, equal, &gain)
            gains[i], rises[i] = gain - unsplit, -ranked[side.median].residual
    cdef const Link* left = side.links
    side = whole_side(ranked, n, ranking.median, ranking.balance, links)
    for i in range(stats.n - n, 0):
        take_out(&side, ranks[entries[i] & SLOT], equal)
    rest = left[0].next
    while rest != side.end:
        take_out(&side, rest, equal)
        rest = left[rest].next
    for i in range(range_of.last - 1, -1, -1):
        if ends_value(&range_of, i):
            settle(&side, ranking.unit, equal, &gain)
            gains[i] += gain
            rises[i] += ranked[side.median].residual
            highest = max(highest, gains[i])
        take_out(&side, ranks[entries[i] & SLOT], equal)
    best[0] = highest


cdef inline Split scan(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil:
    cdef intp i, n = ranking_of(stats).n
    cdef double* gains = <double*>vectors.work
    cdef double* rises = gains + n
    cdef double highest, weight = 0
    cdef Split best = no_split()
    if slots.weights == NULL:
        gain_by_cut(slots, stats, cuts, gains, rises, <Link*>(rises + n), True, &highest)
    else:
        gain_by_cut(slots, stats, cuts, gains, rises, <Link*>(rises + n), False, &highest)
    for i in range(cuts.last if highest >= min_gain else 0):
        weight += weight_at(slots.weights, cuts.entries[i] & SLOT)
        if rarely(gains[i] >= min_gain) and is_cut(cuts, stats, i + 1, weight):
            if gains[i] <= stats.tolerance or not breaks_order(cuts.order, i + 1, rises[i]):
                accept(&best, &min_gain, stats, gains[i], i + 1, weight, 0)
    return best


cdef inline void score_levels(
    const Slots* slots, const Statistics* stats, const int32_t* levels, intp n_levels,
    ClassVectors* vectors, double* scores,
) noexcept nogil:
    cdef LevelRow* rows = <LevelRow*>vectors.work
    cdef intp i, kept = 0, n = ranking_of(stats).n
    for i in range(n):
        rows[slots.ranks[i] - 1] = LevelRow(
            slots.ranked[slots.ranks[i]].residual, weight_at(slots.weights, i), levels[i]
        )
    for i in range(n):
        rows[kept] = rows[i]
        kept += rows[kept].level >= 0
    prefer_upper(rows, kept, n_levels, <double*>(rows + n), scores)


cdef inline Criterion absolute_error() noexcept nogil:
    cdef Criterion criterion = new_criterion(measure, NULL, scan, noise)
    criterion.prepare, criterion.score_levels = set_signs, score_levels
    criterion.work_a_row, criterion.can_be_pure = WORK_A_ROW, True
    criterion.estimate = ESTIMATE_MEDIANS
    return criterion
