# What a criterion reads and writes: the targets by row, a node's copy of them, and its sums.
#
# A node owns a range of slots in every per-slot array. Rows move to new slots at each split and
# the sorted lists name slots, not rows, so a node reads only its own memory.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from common.base cimport intp

# A row's gradient and hessian as integers, so that sums are exact in any order. The low
# Targets.count_bits of `weight` count rows, so a sum of more rows than they hold must have its
# count kept apart: see histogram.pxd.
cdef struct GradientPair:
    int64_t sum
    int64_t weight

# Per row of the table. One of `labels`, `values` and `pairs` is set.
cdef struct Targets:
    const int32_t* labels
    intp n_classes
    const double* values       # a column of `n_rows` for each of the target's `n_columns`
    intp n_rows, n_columns
    const double* weights      # NULL: all 1
    bint integer_weights       # they are small whole numbers
    double[2] class_weights    # of two classes, if rows have no other weight; or else 0
    int32_t* packed            # see classes.is_packed
    const double* xlogx        # per whole number up to the total weight, or NULL
    const float* xlogx32
    const GradientPair* pairs
    int count_bits
    double noise               # the squared gradient per unit of hessian
    double l2_regularization

cdef struct Ranked:  # a row, in the order of its node's targets
    double residual
    double weighted  # residual
    int64_t weight   # in a unit of the node's, so that sums are exact

cdef struct Ranking:  # of a node's rows, from 1
    intp n
    intp median
    int64_t balance  # the weight after the median, less that up to it
    double unit      # of the weights

# The per-slot arrays, from a node's first slot on.
cdef struct Slots:
    uint32_t* rows
    uint16_t* labels           # among the classes that the node has
    double* residuals          # times the weight
    double* weights            # NULL: all 1
    uint8_t* sides
    uint32_t* moves            # see partition.pxd
    int32_t* quantised         # see estimate_inputs.pxd
    int32_t* quantised_weights
    int32_t* ranks             # the place in `ranked`; it shares `quantised_weights`
    Ranked* ranked             # two for each slot; NULL unless the criterion ranks its rows

# Of a node, or of its rows that have some feature. A part of it is summed up by its weight and,
# with `by_moments`, the sum of its residuals; or else by the weight of each class.
cdef struct Statistics:
    intp n
    double weight
    double sum        # of residuals
    double squares    # for regression, the weighted sum of their squares
    double value      # what the node predicts as a leaf, unless it has classes
    double impurity   # times weight, in the unit of the gains
    double tolerance  # gains closer than this are tied
    double[4] extra   # for the criterion's own use
    double* counts    # the weight of each class present
    intp n_present
    bint by_moments

# One thread's scratch, with an item for each class.
cdef struct ClassVectors:
    int32_t* local    # its number among those present; -1 between uses
    int32_t* present
    double* part      # the sums of one side of a cut
    double* form
    double* terms
    double* counts
    void* work        # and Criterion.work_a_row bytes for each row


cdef inline Slots slots_from(Slots slots, intp start) noexcept nogil:
    if slots.weights != NULL:
        slots.weights += start
    if slots.ranked != NULL:
        slots.ranked += 2 * start
    return Slots(
        slots.rows + start, slots.labels + start, slots.residuals + start, slots.weights,
        slots.sides + start, slots.moves + start, slots.quantised + start,
        slots.quantised_weights + start, slots.ranks + start, slots.ranked,
    )


cdef inline Ranking* ranking_of(const Statistics* stats) noexcept nogil:
    """It lies in `extra`, which rows that are set aside do not change."""
    return <Ranking*>&stats.extra[0]


cdef inline void fetch_weights(const Targets* targets, const Slots* slots, intp n) noexcept nogil:
    cdef const double* by_row = targets.weights
    cdef const uint32_t* rows = slots.rows
    cdef double* by_slot = slots.weights
    cdef intp i
    for i in range(0 if by_slot == NULL else n):
        by_slot[i] = by_row[rows[i]]


cdef inline void clear_sums(const Statistics* stats, double* part) noexcept nogil:
    cdef intp k
    for k in range(1 if stats.by_moments else stats.n_present):
        part[k] = 0


cdef inline double hessian_of(const Targets* targets, int64_t weight) noexcept nogil:
    return <double>(weight >> targets.count_bits)


cdef inline intp count_of(const Targets* targets, int64_t weight) noexcept nogil:
    return weight & ((<int64_t>1 << targets.count_bits) - 1)


cdef inline double weight_at(const double* weights, intp slot) noexcept nogil:
    return 1.0 if weights == NULL else weights[slot]


# A hot loop takes a pointer to Weight, and is compiled once for doubles and once for no weights.
cdef struct Unit:
    char nothing

ctypedef fused Weight:
    double
    Unit


cdef inline double weigh(const Weight* weights, intp slot) noexcept nogil:
    if Weight is Unit:
        return 1.0
    else:
        return weights[slot]
