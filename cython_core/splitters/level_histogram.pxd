# A node's histogram by level, and the stored form of a subset rule.
#
# Bin 0 of scratch.table is for missing rows and bin l + 1 for level l. scratch.touched lists
# the bins in use, so a node pays for the levels that it has and not for those that exist.
# Where a weight for every level and class would not fit the table, the histogram is sparse:
# each bin lists only the classes that it has, which takes no more room than the rows do.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from common.arena cimport allocate
from common.base cimport add_doubles, intp
from common.sorting cimport sort_narrow
from criteria.statistics cimport (
    GradientPair, Statistics, Targets, Unit, Weight, count_of, hessian_of, weigh, weight_at,
)
from grower.state cimport Context, OpenNode, ThreadScratch, has_histogram
from splitters.histogram cimport counts_of
from splitters.split cimport Split, accept, is_allowed

cdef enum:  # the places in a bin
    ROWS, WEIGHT
    SQUARES          # of the rows' weighted residuals
    SUMS             # one sum of those, or a weight per class
    START = 3        # in a sparse histogram instead: the bin's range of `labels` and `weights`
    STOP = 4
    SPARSE_STRIDE = 5

cdef struct LevelHistogram:
    double* table
    int32_t* bins
    intp count
    intp stride
    uint16_t* labels  # NULL unless sparse
    double* weights

cdef struct Sums:  # of one bin
    const double* values
    const uint16_t* places  # NULL for 0, 1, 2 ...
    intp count


cdef inline double* bin_of(const LevelHistogram* histogram, intp j) noexcept nogil:
    return histogram.table + histogram.bins[j] * histogram.stride


cdef inline Sums sums_of(const LevelHistogram* histogram, intp j) noexcept nogil:
    cdef const double* cells = bin_of(histogram, j)
    if histogram.labels == NULL:
        return Sums(cells + SUMS, NULL, histogram.stride - SUMS)
    cdef intp start = <intp>cells[START]
    return Sums(histogram.weights + start, histogram.labels + start, <intp>cells[STOP] - start)


cdef inline void add_sums(Sums sums, double factor, double* vector) noexcept nogil:
    cdef intp k
    if sums.places == NULL:
        for k in range(sums.count):
            vector[k] += factor * sums.values[k]
    else:
        for k in range(sums.count):
            vector[sums.places[k]] += factor * sums.values[k]


cdef inline double dot(Sums sums, const double* vector) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(sums.count):
        total += vector[k if sums.places == NULL else sums.places[k]] * sums.values[k]
    return total


cdef inline double norm_of(const double* values, intp count) noexcept nogil:
    """The squared length of a vector."""
    return dot(Sums(values, NULL, count), values)


cdef inline double class_deviation(
    const Statistics* stats, double norm, const LevelHistogram* histogram, intp j
) noexcept nogil:
    """The squared distance of a bin's class weights from its share of the node's.

    `norm` is that of the node's class weights.
    """
    cdef Sums sums = sums_of(histogram, j)
    cdef double share = bin_of(histogram, j)[WEIGHT] / stats.weight
    return max(
        norm_of(sums.values, sums.count) - share * (2 * dot(sums, stats.counts) - share * norm), 0
    )


cdef inline double* open_bin(LevelHistogram* histogram, intp bin) noexcept nogil:
    cdef double* cells = histogram.table + bin * histogram.stride
    histogram.bins[histogram.count] = <int32_t>bin
    histogram.count += cells[ROWS] == 0
    return cells


cdef inline LevelHistogram empty_histogram(ThreadScratch* scratch, intp stride) noexcept nogil:
    return LevelHistogram(scratch.table, scratch.touched, 0, stride, NULL, NULL)


cdef inline void clear_bin(const LevelHistogram* histogram, intp j) noexcept nogil:
    cdef intp k
    for k in range(histogram.stride):
        bin_of(histogram, j)[k] = 0


cdef inline void clear_histogram(const LevelHistogram* histogram) noexcept nogil:
    """The usual stride is a constant here, which spares each bin a call to memset."""
    cdef double* cells
    cdef intp j
    for j in range(histogram.count):
        if histogram.stride == SUMS + 1:
            cells = bin_of(histogram, j)
            cells[ROWS] = cells[WEIGHT] = cells[SQUARES] = cells[SUMS] = 0
        else:
            clear_bin(histogram, j)


cdef inline double* bin_for(LevelHistogram* histogram, intp code, bint listing) noexcept nogil:
    """Without `listing`, the caller finds the bins in use afterwards."""
    if listing:
        return open_bin(histogram, code + 1)
    return histogram.table + (code + 1) * histogram.stride


cdef inline void add_residuals(
    const OpenNode* node, const Weight* weights, const int32_t* codes, LevelHistogram* histogram,
    bint listing,
) noexcept nogil:
    cdef const uint32_t* rows = node.slots.rows
    cdef const double* residuals = node.slots.residuals
    cdef LevelHistogram local = histogram[0]
    cdef double* cells
    cdef double residual, weight
    cdef intp i
    local.stride = SUMS + 1  # as it is already, but now the compiler knows
    for i in range(node.stats.n):
        residual, weight = residuals[i], weigh(weights, i)
        cells = bin_for(&local, codes[rows[i]], listing)
        add_doubles(cells + ROWS, 1, weight)
        add_doubles(cells + SQUARES, residual * residual, residual)
    histogram.count = local.count


cdef inline void add_rows(
    const Context* context, const OpenNode* node, const int32_t* codes, const double* squares,
    LevelHistogram* histogram, bint listing,
) noexcept nogil:
    """`squares` holds the squared residual of each class."""
    cdef const uint32_t* rows = node.slots.rows
    cdef const double* weights = node.slots.weights
    cdef const uint16_t* labels = node.slots.labels
    cdef LevelHistogram local = histogram[0]
    cdef double* cells
    cdef double weight
    cdef intp i
    if context.bins.columns != NULL:
        for i in range(node.stats.n):
            cells = bin_for(&local, codes[rows[i]], listing)
            add_pair(&context.targets, cells, context.targets.pairs[rows[i]])
    elif not node.stats.by_moments:
        for i in range(node.stats.n):
            cells, weight = bin_for(&local, codes[rows[i]], listing), weight_at(weights, i)
            cells[ROWS] += 1
            cells[WEIGHT] += weight
            cells[SQUARES] += weight * weight * squares[labels[i]]
            if local.labels == NULL:
                cells[SUMS + labels[i]] += weight
    elif weights == NULL:
        add_residuals(node, <Unit*>NULL, codes, &local, listing)
    else:
        add_residuals(node, weights, codes, &local, listing)
    histogram.count = local.count


cdef inline void order_by_class(ThreadScratch* scratch, const OpenNode* node) noexcept nogil:
    """Put the node's slots in scratch.spare, class by class."""
    cdef const uint16_t* label = node.slots.labels
    cdef int32_t* starts = scratch.vectors.present
    cdef intp i, k
    for k in range(node.stats.n_present + 1):
        starts[k] = 0
    for i in range(node.stats.n):
        starts[label[i] + 1] += 1
    for k in range(node.stats.n_present):
        starts[k + 1] += starts[k]
    for i in range(node.stats.n):
        scratch.spare[starts[label[i]]] = <uint32_t>i
        starts[label[i]] += 1


cdef inline void list_classes(
    ThreadScratch* scratch, const OpenNode* node, const int32_t* codes,
    const LevelHistogram* histogram,
) noexcept nogil:
    """List each bin's classes in rising order, so that sums round as in a dense histogram."""
    cdef double* cells
    cdef double start = 0
    cdef intp i, j, slot, last
    for j in range(histogram.count):
        cells = bin_of(histogram, j)
        cells[START] = cells[STOP] = start
        start += cells[ROWS]
    order_by_class(scratch, node)
    for i in range(node.stats.n):
        slot = scratch.spare[i]
        cells = histogram.table + (codes[node.slots.rows[slot]] + 1) * histogram.stride
        last = <intp>cells[STOP] - 1
        if cells[STOP] == cells[START] or histogram.labels[last] != node.slots.labels[slot]:
            last += 1
            cells[STOP] += 1
            histogram.labels[last], histogram.weights[last] = node.slots.labels[slot], 0
        histogram.weights[last] += weight_at(node.slots.weights, slot)


cdef inline void square_class_residuals(const Statistics* stats, double* squares) noexcept nogil:
    """For each class, the squared distance from its indicator vector to the node's shares."""
    cdef double norm = norm_of(stats.counts, stats.n_present) / stats.weight / stats.weight
    cdef intp k
    for k in range(stats.n_present):
        squares[k] = 1 - 2 * stats.counts[k] / stats.weight + norm


cdef inline LevelHistogram build_level_histogram(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature
) noexcept nogil:
    cdef intp bin, n_bins = context.features.n_levels[feature] + 1
    cdef LevelHistogram histogram = empty_histogram(scratch, SUMS + 1)
    cdef const GradientPair* pairs
    cdef const int64_t* counts
    if not node.stats.by_moments:
        square_class_residuals(&node.stats, scratch.vectors.form)
        histogram.stride = SUMS + node.stats.n_present
        if n_bins * histogram.stride > context.settings.dense_cells:
            histogram.stride = SPARSE_STRIDE
            histogram.labels, histogram.weights = scratch.listed_labels, scratch.listed_weights
    if has_histogram(context, node) and context.bins.ranges[feature].column >= 0:
        pairs = node.histogram + context.bins.starts[context.bins.ranges[feature].column]
        for bin in range(n_bins):
            add_pair(&context.targets, histogram.table + bin * histogram.stride, pairs[bin])
        counts = counts_of(context, node, pairs)
        for bin in range(0 if counts == NULL else n_bins):
            histogram.table[bin * histogram.stride + ROWS] = counts[bin]
    elif node.stats.n < context.features.n_levels[feature]:
        add_rows(
            context, node, context.features.codes[feature], scratch.vectors.form, &histogram, True
        )
        n_bins = 0
    else:
        add_rows(
            context, node, context.features.codes[feature], scratch.vectors.form, &histogram, False
        )
    for bin in range(n_bins):
        histogram.bins[histogram.count] = <int32_t>bin
        histogram.count += histogram.table[bin * histogram.stride + ROWS] > 0
    if histogram.labels != NULL:
        list_classes(scratch, node, context.features.codes[feature], &histogram)
    return histogram


cdef inline void add_pair(const Targets* targets, double* cells, GradientPair pair) noexcept nogil:
    cells[ROWS] += count_of(targets, pair.weight)
    cells[WEIGHT] += hessian_of(targets, pair.weight)
    cells[SUMS] += <double>pair.sum


cdef inline void add_bin(
    const LevelHistogram* histogram, intp j, double sign, double* rows, double* weight, double* part
) noexcept nogil:
    cdef const double* cells = bin_of(histogram, j)
    rows[0] += sign * cells[ROWS]
    weight[0] += sign * cells[WEIGHT]
    add_sums(sums_of(histogram, j), sign, part)


cdef inline void consider(
    const Context* context, const Statistics* stats, Split* best, double* min_gain, intp position,
    double rows, double weight, const double* part,
) noexcept nogil:
    """Try the split that sends some added-up bins right."""
    cdef double gain
    if is_allowed(&context.settings.limits, stats, <intp>rows, weight):
        gain = context.criterion.gain(&context.targets, stats, weight, part)
        accept(best, min_gain, stats, gain, position, weight, part[0])


cdef inline int32_t* store_subset(
    const Context* context, ThreadScratch* scratch, const LevelHistogram* histogram,
    const uint8_t* sides,
) except NULL nogil:
    """The table that nodes.subset_side reads, from a side for each bin in use."""
    cdef int32_t* levels = <int32_t*>allocate(
        &scratch.arena, (histogram.count + 1) * sizeof(int32_t)
    )
    cdef intp j
    levels[0] = 0
    for j in range(histogram.count):
        if histogram.bins[j]:
            levels[0] += 1
            levels[levels[0]] = 2 * (histogram.bins[j] - 1) + sides[histogram.bins[j]]
    sort_narrow(<uint32_t*>levels + 1, levels[0])
    scratch.n_levels += 1 + levels[0]
    return levels
