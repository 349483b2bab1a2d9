# Oblique splits: fit a direction on a sample of the node, project every row onto it, and put
# the projection through the same sort and scan as any feature.

from libc.math cimport INFINITY, NAN, fabs, isfinite, log, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from common.arena cimport allocate
from common.base cimport intp, midpoint
from common.columns cimport copy_cells, fill_missing
from common.sorted_list cimport SLOT, Span, sort_values
from criteria.statistics cimport weight_at
from grower.apply_split cimport mark_span, set_rule
from grower.state cimport Context, OpenNode, ThreadScratch
from splitters.numeric cimport best_sorted_split
from splitters.oblique_fit cimport CANDIDATES, SAMPLE, Direction, Sample, dot, fit_direction
from splitters.split cimport Split
from tree.nodes cimport GOES_RIGHT, OBLIQUE, Oblique, Term, oblique_size, term_value, terms_of

cdef enum:
    MIN_ROWS = 16

cdef struct Candidate:  # as it is stored
    Oblique oblique
    Term[CANDIDATES] terms


cdef inline intp choose_candidates(
    const Context* context, const int32_t* candidates, const double* axis_gains, intp count,
    double tolerance, intp* features,
) noexcept nogil:
    """The numeric features without a constraint whose own splits gain most."""
    cdef double[CANDIDATES] gains
    cdef intp candidate, place, kept = 0
    cdef double gain
    for candidate in range(count):
        gain = axis_gains[candidate]
        if gain == -INFINITY or not context.features.combinable[candidates[candidate]]:
            continue
        if context.features.directions[candidates[candidate]]:
            continue
        if kept == CANDIDATES and gain <= gains[kept - 1] + tolerance:
            continue
        kept = min(kept + 1, CANDIDATES)
        place = kept - 1
        while place and gains[place - 1] + tolerance < gain:
            gains[place], features[place] = gains[place - 1], features[place - 1]
            place -= 1
        gains[place], features[place] = gain, candidates[candidate]
    return kept


cdef inline void take_sample(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, Sample* sample,
    uint32_t* rows,
) noexcept nogil:
    """Evenly spaced rows, in two groups: above and below the mean, or the classes that the axis
    split sends more to the right and to the left."""
    cdef const double* weights = node.slots.weights
    cdef double* right = scratch.vectors.part
    cdef double share = 0, total = 0
    cdef intp i, k, slot, n = node.stats.n
    sample.n, sample.columns = min(n, SAMPLE), scratch.sample
    sample.group = sample.columns + (CANDIDATES + 1) * SAMPLE
    sample.weight, sample.scratch = sample.group + SAMPLE, sample.group + 2 * SAMPLE
    if context.targets.n_classes:
        for k in range(node.stats.n_present):
            right[k] = 0
        for i in range(n):
            if node.slots.sides[i] == GOES_RIGHT:
                right[node.slots.labels[i]] += weight_at(weights, i)
                share += weight_at(weights, i)
        share *= (1 + 1e-9) / node.stats.weight
    for i in range(sample.n):
        slot = i * n // sample.n
        rows[i] = node.slots.rows[slot]
        sample.weight[i] = weight_at(weights, slot)
        sample.columns[CANDIDATES * SAMPLE + i] = 1
        total += sample.weight[i]
        if context.targets.n_classes:
            k = node.slots.labels[slot]
            sample.group[i] = right[k] > share * node.stats.counts[k]
        else:
            sample.group[i] = node.slots.residuals[slot] > 0
    for i in range(sample.n):
        sample.weight[i] *= sample.n / total


cdef inline void clip_outliers(const Sample* sample, double* column) noexcept nogil:
    """Clip far outliers, one of which would otherwise decide a least-squares fit.

    Of nine evenly spaced values, all but the lowest and the highest stand for the bulk.
    """
    cdef double[2] low = [INFINITY, INFINITY]
    cdef double[2] high = [-INFINITY, -INFINITY]
    cdef double value
    cdef intp i
    for i in range(9):
        value = column[i * sample.n // 9]
        if isfinite(value):
            low[0], low[1] = min(low[0], value), min(low[1], max(low[0], value))
            high[0], high[1] = max(high[0], value), max(high[1], min(high[0], value))
    cdef double reach = 20 * (high[1] - low[1])
    for i in range(sample.n if reach > 0 else 0):
        if isfinite(column[i]):
            column[i] = min(max(column[i], low[1] - reach), high[1] + reach)


cdef inline double standardise(const Sample* sample, double* column) noexcept nogil:
    """Returns the scale. A missing value or an infinity counts as the mean."""
    cdef double total = 0, weight = 0, largest = 0
    cdef intp i
    clip_outliers(sample, column)
    for i in range(sample.n):
        if isfinite(column[i]):
            total += sample.weight[i] * column[i]
            weight += sample.weight[i]
            largest = max(largest, fabs(column[i]))
    total /= weight
    for i in range(sample.n):
        column[i] = (column[i] - total) * (1 / largest) if isfinite(column[i]) else 0
        sample.scratch[i] = column[i] * sample.weight[i]
    cdef double spread = sqrt(dot(column, sample.scratch, sample.n) / sample.n)
    for i in range(sample.n):
        column[i] = column[i] * (1 / spread) if spread > 1e-13 else 0
    return spread * largest


cdef inline void project(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, const Oblique* oblique,
    double* projection,
) noexcept nogil:
    """The same sum, in the same order, as nodes.rule_side."""
    cdef double* values = <double*>scratch.keys
    cdef const Term* term
    cdef intp i, j, n = node.stats.n
    for i in range(n):
        projection[i] = 0
    for j in range(<intp>oblique.count):
        term = &terms_of(oblique)[j]
        copy_cells(&context.features.columns[<intp>term.feature], 0, node.slots.rows, n, values, 1)
        for i in range(n):
            projection[i] += term_value(term, values[i])


cdef inline int try_oblique(
    const Context* context, ThreadScratch* scratch, OpenNode* node,
    const int32_t* candidates, const double* axis_gains, intp count,
) except -1 nogil:
    """Replace the node's marked axis split if a direction gains enough more to pay for itself."""
    cdef intp[CANDIDATES] features
    cdef double[CANDIDATES] scales
    cdef Candidate found
    cdef Sample sample
    cdef Direction direction
    cdef intp j, column, n = node.stats.n
    sample.width = choose_candidates(
        context, candidates, axis_gains, count, node.stats.tolerance, features
    )
    if n < MIN_ROWS or sample.width < 2:
        return 0
    take_sample(context, scratch, node, &sample, scratch.spare)
    for j in range(sample.width):
        copy_cells(
            &context.features.columns[features[j]], 0, scratch.spare, sample.n,
            sample.columns + j * SAMPLE, 1,
        )
        if context.features.fill != NULL:
            fill_missing(sample.columns + j * SAMPLE, sample.n, context.features.fill[features[j]])
        scales[j] = standardise(&sample, sample.columns + j * SAMPLE)
    if not fit_direction(&sample, &direction):
        return 0
    found.oblique.count = direction.count
    for j in range(direction.count):  # in the user's units, with the first weight 1
        column = direction.columns[j]
        found.terms[j].feature = features[column]
        found.terms[j].weight = (
            direction.weights[j] / direction.weights[0]
            * (scales[direction.columns[0]] / scales[column])
        )
        found.terms[j].fill = (
            NAN if context.features.fill == NULL else context.features.fill[features[column]]
        )
        if not isfinite(found.terms[j].weight):
            return 0
    cdef double* projection = scratch.projection
    cdef Span span = Span(scratch.spare, 0, 0)
    project(context, scratch, node, &found.oblique, projection)
    sort_values(context.sorter, projection, n, -INFINITY, scratch.keys, &span)
    # Each further weight pays what BIC charges, in units of the noise left by the axis split.
    cdef double noise = context.criterion.noise(&node.stats, node.best.gain)
    cdef double price = (direction.count - 1) * log(<double>n) * noise
    cdef Split split = best_sorted_split(
        context, scratch, node, &span, 0,
        min(node.best.gain + price, node.stats.impurity - 2 * node.stats.tolerance),
    )
    if split.gain <= node.best.gain + node.stats.tolerance or split.position <= span.missing:
        return 0
    found.oblique.threshold = midpoint(
        projection[span.entries[split.position] & SLOT] if split.position < span.length
        else -INFINITY,
        projection[span.entries[split.position - 1] & SLOT],
    )
    cdef intp size = oblique_size(&found.oblique)
    cdef Oblique* stored = <Oblique*>allocate(&scratch.arena, size * sizeof(double))
    memcpy(stored, &found, size * sizeof(double))
    scratch.n_terms += size
    node.best = split
    set_rule(node, <intp>found.terms[0].feature | OBLIQUE, mark_span(context, node, &span))
    node.growing.content.branch.test.oblique = stored
    return 1
