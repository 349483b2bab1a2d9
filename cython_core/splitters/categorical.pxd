# The best division of a node's levels into two sets.
#
# Every search leaves the levels that go right at the front of tally.lines.

from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t

from common.base cimport intp, sort_keys
from criteria.gains cimport class_impurity, no_offer
from grower.state cimport MAX_SUBSET_LEVELS, Job, Offer, Totals, Work, Worker
from splitters.level_histogram cimport (
    ROWS, SUMS, WEIGHT, Sums, Tally, add_line, add_sums, class_deviation, clear_line, clear_sums,
    clear_tally, consider, dot, line_of, norm_of, sums_of, tally_levels,
)
from splitters.level_penalty cimport charged_share
from splitters.subsets cimport try_subsets


cdef inline void find_component(
    const Totals* totals, const Tally* tally, double* direction, double* following
) noexcept nogil:
    """The first principal component of the levels' class shares, by power iteration."""
    cdef intp j, k, _, first = 0, n = totals.n_present
    cdef double along, norm, change, centre, farthest = -1
    cdef double whole_norm = norm_of(totals.counts, n)
    for j in range(tally.count):  # start from the level that contributes most
        norm = class_deviation(totals, whole_norm, tally, j) / line_of(tally, j)[WEIGHT]
        if norm > farthest * (1 + 1e-9):
            first, farthest = j, norm
    for k in range(n):
        direction[k] = -totals.counts[k] / totals.weight
    add_sums(sums_of(tally, first), 1 / line_of(tally, first)[WEIGHT], direction)
    for _ in range(12):
        centre = change = 0
        for k in range(n):
            centre += direction[k] * totals.counts[k] / totals.weight
            following[k] = 0
        for j in range(tally.count):
            along = dot(sums_of(tally, j), direction) / line_of(tally, j)[WEIGHT] - centre
            add_sums(sums_of(tally, j), along, following)
        norm = norm_of(following, n)
        if not norm > 0:
            return
        norm = 1 / sqrt(norm)
        for k in range(n):
            change += fabs(following[k] * norm - direction[k])
            direction[k] = following[k] * norm
        if change < 1e-3:
            return


cdef inline void order_levels(
    const Job* job, Worker* worker, const Totals* totals, Tally* tally
) noexcept nogil:
    """Sort by falling mean, or by class shares along one direction. Ties go by level."""
    cdef double* direction = worker.form
    cdef double smoothing = job.settings.level_smoothing * totals.weight / totals.n
    cdef double centre = totals.sum / totals.weight, score, largest = 0
    cdef double* scores = <double*>worker.keys
    cdef uint64_t low = (<uint64_t>1 << 25) - 1
    cdef const double* cells
    cdef intp j, k
    if totals.by_moments:
        direction[0] = 1
    else:
        direction[0], direction[1], centre = 0, 1, 0
        if totals.n_present > 2:
            sort_keys(&job.sorters, <uint32_t*>tally.lines, tally.count)
            find_component(totals, tally, direction, worker.terms)
        for k in range(totals.n_present):
            centre += direction[k] * totals.counts[k] / totals.weight
    for j in range(tally.count):
        cells, score = line_of(tally, j), dot(sums_of(tally, j), direction)
        scores[j] = (score - centre * cells[WEIGHT]) / (cells[WEIGHT] + smoothing)
        largest = max(largest, fabs(scores[j]))
    # On a grid of 2**-36 of the largest, means that differ only by rounding are equal.
    score = (<uint64_t>1 << 36) / largest if largest > 1e-290 else 0
    for j in range(tally.count):
        worker.keys[j] = (
            <uint64_t>((<uint64_t>1 << 37) + 0.37 - scores[j] * score) << 25
            | <uint64_t>tally.lines[j]
        )
    sort_keys(&job.sorters, worker.keys, tally.count)
    for j in range(tally.count):
        tally.lines[j] = <int32_t>(worker.keys[j] & low)


cdef inline Offer scan_levels(
    const Job* job, Worker* worker, const Totals* totals, const Tally* tally, double bar
) noexcept nogil:
    cdef Offer best = no_offer()
    cdef double rows = 0, weight = 0
    cdef double* part = worker.part
    cdef intp j
    clear_sums(totals, part)
    for j in range(tally.count - 1):
        add_line(tally, j, 1, &rows, &weight, part)
        consider(job, totals, &best, &bar, j + 1, rows, weight, part)
    return best


cdef inline Totals set_aside_missing(
    const Job* job, Worker* worker, const Work* work, Tally* tally
) noexcept nogil:
    """Take the missing line out of the tally, and return the totals of what is left."""
    cdef Totals totals = work.totals
    cdef double rows = totals.n
    cdef intp j = 0, k
    while tally.lines[j]:
        j += 1
    if totals.by_moments:
        add_line(tally, j, -1, &rows, &totals.weight, &totals.sum)
    else:
        totals.counts = worker.counts
        for k in range(totals.n_present):
            totals.counts[k] = work.totals.counts[k]
        add_line(tally, j, -1, &rows, &totals.weight, totals.counts)
        totals.impurity = class_impurity(job, totals.counts, totals.n_present, totals.weight)
    totals.n = <intp>rows
    clear_line(tally, j)
    tally.count -= 1
    tally.lines[j] = tally.lines[tally.count]
    return totals


cdef inline double ceiling(const Job* job, const Totals* totals, const Tally* tally) noexcept nogil:
    """The gain of giving each level a leaf of its own, which no subset can exceed."""
    cdef double gain = 0, d
    cdef Sums sums
    cdef const double* cells
    cdef intp j
    if job.settings.l2 > 0:
        return INFINITY
    for j in range(tally.count):
        cells = line_of(tally, j)
        if totals.by_moments:
            d = cells[SUMS] - cells[WEIGHT] * (totals.sum / totals.weight)
            gain += d * d / cells[WEIGHT]
        else:
            sums = sums_of(tally, j)
            gain -= class_impurity(job, sums.values, sums.count, cells[WEIGHT])
    return gain if totals.by_moments else gain + totals.impurity


cdef inline Offer offer_subset(
    const Job* job, Worker* worker, const Work* work, Tally* tally, double bar
) noexcept nogil:
    """The best subset whose gain, less the share that its levels are charged, reaches `bar`."""
    cdef Totals totals = work.totals
    cdef Offer best
    cdef double share
    cdef intp j
    if job.settings.surrogate and tally.table[ROWS]:
        totals = set_aside_missing(job, worker, work, tally)
    if tally.count < 2 or not totals.weight > 0:
        return no_offer()
    cdef double charged = charged_share(job, &work.totals, &totals, tally)
    if not charged < 1:
        return no_offer()
    bar /= 1 - charged
    if ceiling(job, &totals, tally) + 1e3 * totals.tolerance < bar:
        return no_offer()
    # Ordering finds the best subset of two classes only while no leaf size rules that one out.
    if job.n_classes > 2 and tally.count <= MAX_SUBSET_LEVELS and (
        totals.n_present > 2 or job.settings.min_leaf > 1 or job.settings.min_weight > 0
    ):
        best = try_subsets(job, worker, &totals, tally, bar)
    else:
        order_levels(job, worker, &totals, tally)
        best = scan_levels(job, worker, &totals, tally, bar)
    best.gain, best.charged = best.gain * (1 - charged), charged
    if job.settings.gain_ratio:
        for j in range(tally.count):
            share = line_of(tally, j)[WEIGHT] / totals.weight
            best.spread -= share * log(share)
    return best


cdef inline Offer offer_levels(
    const Job* job, Worker* worker, const Work* work, intp feature, double bar
) noexcept nogil:
    """A feature's offer. If there is one, worker.held keeps its lines in case it wins."""
    cdef Tally tally = tally_levels(job, worker, work, feature)
    cdef Offer offer = offer_subset(job, worker, work, &tally, bar)
    clear_tally(&tally)
    worker.effort += tally.count * work.totals.n_present
    if offer.gain > -INFINITY:
        worker.held, worker.touched = worker.touched, worker.held
        worker.n_held, worker.held_feature = tally.count, feature
    return offer
