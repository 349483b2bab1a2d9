# The best division of a node's levels into two sets.
#
# Every search leaves the levels that go right at the front of histogram.bins.

from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t

from common.base cimport intp
from common.sorted_list cimport FIRST
from common.sorting cimport sort_keys, sort_narrow
from criteria.criterion cimport ranks_rows
from criteria.statistics cimport Statistics, clear_sums
from grower.state cimport (
    MAX_SUBSET_LEVELS, Context, OpenNode, ThreadScratch, copy_statistics, update_impurity,
)
from splitters.level_histogram cimport (
    ROWS, SQUARES, SUMS, WEIGHT, LevelHistogram, Sums, add_bin, add_sums, bin_for, bin_of,
    build_level_histogram, class_deviation, clear_bin, clear_histogram, consider, dot, norm_of,
    sums_of,
)
from splitters.level_penalty cimport charged_share
from splitters.split cimport Cuts, Order, Split, no_split
from splitters.subsets cimport try_subsets


cdef inline void find_component(
    const Statistics* stats, const LevelHistogram* histogram, double* direction, double* following
) noexcept nogil:
    """The first principal component of the levels' class shares, by power iteration."""
    cdef intp j, k, _, first = 0, n = stats.n_present
    cdef double along, norm, change, centre, farthest = -1
    cdef double node_norm = norm_of(stats.counts, n)
    for j in range(histogram.count):  # start from the level that contributes most
        norm = class_deviation(stats, node_norm, histogram, j) / bin_of(histogram, j)[WEIGHT]
        if norm > farthest * (1 + 1e-9):
            first, farthest = j, norm
    for k in range(n):
        direction[k] = -stats.counts[k] / stats.weight
    add_sums(sums_of(histogram, first), 1 / bin_of(histogram, first)[WEIGHT], direction)
    for _ in range(12):
        centre = change = 0
        for k in range(n):
            centre += direction[k] * stats.counts[k] / stats.weight
            following[k] = 0
        for j in range(histogram.count):
            along = dot(sums_of(histogram, j), direction) / bin_of(histogram, j)[WEIGHT] - centre
            add_sums(sums_of(histogram, j), along, following)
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
    const Context* context, ThreadScratch* scratch, const Statistics* stats,
    LevelHistogram* histogram,
) noexcept nogil:
    """Sort by falling mean, or by class shares along one direction. Ties go by level."""
    cdef double* direction = scratch.vectors.form
    cdef double smoothing = context.settings.level_smoothing * stats.weight / stats.n
    cdef double centre = stats.sum / stats.weight, score
    cdef double* scores = <double*>scratch.keys
    cdef const double* cells
    cdef intp j, k
    if stats.by_moments:
        direction[0] = 1
    else:
        direction[0], direction[1], centre = 0, 1, 0
        if stats.n_present > 2:
            sort_narrow(<uint32_t*>histogram.bins, histogram.count)
            find_component(stats, histogram, direction, scratch.vectors.terms)
        for k in range(stats.n_present):
            centre += direction[k] * stats.counts[k] / stats.weight
    for j in range(histogram.count):
        cells, score = bin_of(histogram, j), dot(sums_of(histogram, j), direction)
        scores[j] = (score - centre * cells[WEIGHT]) / (cells[WEIGHT] + smoothing)
    sort_levels(context, scratch, histogram)


cdef inline void sort_levels(
    const Context* context, ThreadScratch* scratch, LevelHistogram* histogram
) noexcept nogil:
    """By the falling scores that scratch.keys holds as doubles."""
    cdef const double* scores = <double*>scratch.keys
    cdef uint64_t low = (<uint64_t>1 << 25) - 1
    cdef double largest = 0
    cdef intp j
    for j in range(histogram.count):
        largest = max(largest, fabs(scores[j]))
    # On a grid of 2**-36 of the largest, means that differ only by rounding are equal.
    cdef double scale = (<uint64_t>1 << 36) / largest if largest > 1e-290 else 0
    for j in range(histogram.count):
        scratch.keys[j] = (
            <uint64_t>((<uint64_t>1 << 37) + 0.37 - scores[j] * scale) << 25
            | <uint64_t>histogram.bins[j]
        )
    sort_keys(context.sorter, scratch.keys, histogram.count)
    for j in range(histogram.count):
        histogram.bins[j] = <int32_t>(scratch.keys[j] & low)


cdef inline Split scan_rows_by_level(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Statistics* stats,
    const int32_t* codes, LevelHistogram* histogram, double min_gain,
) noexcept nogil:
    """For a criterion that ranks its rows: let it order the levels, and scan them as a sorted list.

    A bin's SQUARES are no longer needed, and hold first its number and then its place in the list.
    """
    cdef int32_t* levels = <int32_t*>scratch.spare
    cdef uint32_t* entries = <uint32_t*>scratch.keys
    cdef intp i, j, aside = 0, start = node.stats.n - stats.n
    cdef double* cells
    for j in range(histogram.count):
        bin_of(histogram, j)[SQUARES] = j + 1
    for i in range(node.stats.n):
        levels[i] = <int32_t>bin_for(histogram, codes[node.slots.rows[i]], False)[SQUARES] - 1
    context.criterion.score_levels(
        &node.slots, stats, levels, histogram.count, &scratch.vectors, <double*>scratch.keys
    )
    sort_levels(context, scratch, histogram)
    for j in range(histogram.count):
        start += <intp>bin_of(histogram, j)[ROWS]
        bin_of(histogram, j)[SQUARES] = start
    for i in range(node.stats.n):
        if levels[i] < 0:
            entries[aside], aside = <uint32_t>i, aside + 1
        else:
            cells = bin_for(histogram, codes[node.slots.rows[i]], False)
            cells[SQUARES] -= 1
            entries[<intp>cells[SQUARES]] = <uint32_t>i
    for j in range(histogram.count):
        entries[<intp>bin_of(histogram, j)[SQUARES]] |= FIRST
    cdef Cuts cuts = Cuts(
        entries + aside, stats.n, stats.n - 1, &context.settings.limits, Order(0, 0)
    )
    cdef Split best = context.criterion.scan(
        &context.targets, &node.slots, stats, &cuts, &scratch.vectors, min_gain
    )
    start, best.position = aside + best.position, 0
    while bin_of(histogram, best.position)[SQUARES] < start:
        best.position += 1
    return best


cdef inline Split scan_levels(
    const Context* context, ThreadScratch* scratch, const Statistics* stats,
    const LevelHistogram* histogram, double min_gain,
) noexcept nogil:
    cdef Split best = no_split()
    cdef double rows = 0, weight = 0
    cdef double* part = scratch.vectors.part
    cdef intp j
    clear_sums(stats, part)
    for j in range(histogram.count - 1):
        add_bin(histogram, j, 1, &rows, &weight, part)
        consider(context, stats, &best, &min_gain, j + 1, rows, weight, part)
    return best


cdef inline Statistics set_aside_missing(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, LevelHistogram* histogram
) noexcept nogil:
    """Take the missing bin out of the histogram, and return the statistics of what is left."""
    cdef Statistics stats = copy_statistics(node, scratch)
    cdef double rows = stats.n
    cdef intp j = 0
    while histogram.bins[j]:
        j += 1
    add_bin(
        histogram, j, -1, &rows, &stats.weight, &stats.sum if stats.by_moments else stats.counts
    )
    update_impurity(context, &stats)
    stats.n = <intp>rows
    clear_bin(histogram, j)
    histogram.count -= 1
    histogram.bins[j] = histogram.bins[histogram.count]
    return stats


cdef inline double ceiling(
    const Context* context, const Statistics* stats, const LevelHistogram* histogram
) noexcept nogil:
    """The gain of giving each level a leaf of its own, which no subset can exceed."""
    cdef double gain = 0, d
    cdef Sums sums
    cdef const double* cells
    cdef intp j
    if stats.by_moments and (context.targets.l2_regularization or not context.criterion.by_squares):
        return INFINITY
    for j in range(histogram.count):
        cells = bin_of(histogram, j)
        if stats.by_moments:
            d = cells[SUMS] - cells[WEIGHT] * (stats.sum / stats.weight)
            gain += d * d / cells[WEIGHT]
        else:
            sums = sums_of(histogram, j)
            gain -= context.criterion.impurity(
                &context.targets, sums.values, sums.count, cells[WEIGHT]
            )
    return gain if stats.by_moments else gain + stats.impurity


cdef inline Split best_subset(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    LevelHistogram* histogram, double min_gain,
) noexcept nogil:
    """The best subset whose gain, less the share that its levels cost, reaches `min_gain`."""
    cdef Statistics stats = node.stats
    cdef Split best
    cdef double share
    cdef intp j
    if context.settings.use_surrogates and histogram.table[ROWS]:
        stats = set_aside_missing(context, scratch, node, histogram)
    if histogram.count < 2 or not stats.weight > 0:
        return no_split()
    cdef double charged = charged_share(context, &node.stats, &stats, histogram)
    if not charged < 1:
        return no_split()
    min_gain /= 1 - charged
    if ceiling(context, &stats, histogram) + 1e3 * stats.tolerance < min_gain:
        return no_split()
    if ranks_rows(&context.criterion):
        best = scan_rows_by_level(
            context, scratch, node, &stats, context.features.codes[feature], histogram, min_gain
        )
    # Ordering finds the best subset of two classes only while no leaf size rules that one out.
    elif (
        context.targets.n_classes > 2 and histogram.count <= MAX_SUBSET_LEVELS
        and (
            stats.n_present > 2 or context.settings.limits.min_samples_leaf > 1
            or context.settings.limits.min_weight_leaf > 0
        )
    ):
        best = try_subsets(context, scratch, &stats, histogram, min_gain)
    else:
        order_levels(context, scratch, &stats, histogram)
        best = scan_levels(context, scratch, &stats, histogram, min_gain)
    best.gain, best.charged = best.gain * (1 - charged), charged
    if context.settings.gain_ratio:
        for j in range(histogram.count):
            share = bin_of(histogram, j)[WEIGHT] / stats.weight
            best.spread -= share * log(share)
    return best


cdef inline Split best_level_split(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    double min_gain,
) noexcept nogil:
    """A feature's split. If there is one, scratch.held keeps its bins in case it wins."""
    cdef LevelHistogram histogram = build_level_histogram(context, scratch, node, feature)
    cdef Split split = best_subset(context, scratch, node, feature, &histogram, min_gain)
    clear_histogram(&histogram)
    scratch.effort += histogram.count * node.stats.n_present
    if split.gain > -INFINITY:
        scratch.held, scratch.touched = scratch.touched, scratch.held
        scratch.n_held, scratch.held_feature = histogram.count, feature
    return split
