# A criterion is a file that fills in a Criterion, and a line in registry.pxd.
#
# Four functions are required. The rest open shortcuts, and leaving one out costs only time.
# A criterion whose gain follows from no sums ranks its rows instead: it has no Gain, and gives
# `score_levels` and `work_a_row`. Its trees store the values of their inner nodes.

from libc.stdint cimport int32_t
from libc.string cimport memset

from common.base cimport intp
from criteria.statistics cimport ClassVectors, Slots, Statistics, Targets
from splitters.split cimport Cuts, Split

# Copy a node's targets to its slots and fill in its statistics, of which `n` is known. Returns
# whether the targets differ, so that a split could help.
ctypedef bint (*Measure)(
    const Targets* targets, const Slots* slots, Statistics* stats, ClassVectors* vectors
) noexcept nogil

# How much the impurity falls if a part of that weight and those sums is split off.
ctypedef double (*Gain)(
    const Targets* targets, const Statistics* stats, double weight, const double* sums
) noexcept nogil

# The best cut that gains at least `min_gain`. It calls a loop of splitters/sorted_scan.pxd with
# the criterion's Gain, which the compiler then inlines.
ctypedef Split (*Scan)(
    const Targets* targets, const Slots* slots, const Statistics* stats, const Cuts* cuts,
    ClassVectors* vectors, double min_gain,
) noexcept nogil

# What one needless parameter gains by chance, in a node whose best split gains `gain`.
ctypedef double (*Noise)(const Statistics* stats, double gain) noexcept nogil

# Of some class weights, which add up to `weight`.
ctypedef double (*Impurity)(
    const Targets* targets, const double* counts, intp n_present, double weight
) noexcept nogil

ctypedef void (*Prepare)(
    const Targets* targets, const Slots* slots, const Statistics* stats
) noexcept nogil

ctypedef void (*Finish)(
    const Targets* targets, const Slots* slots, Statistics* stats
) noexcept nogil

ctypedef void (*Form)(const Statistics* stats, double* form) noexcept nogil

ctypedef double (*LeafCost)(const Targets* targets, const Statistics* stats) noexcept nogil

# Scores by which the levels that are best sent right come first. `levels` numbers each slot's
# from 0, with -1 for a row that is set aside.
ctypedef void (*ScoreLevels)(
    const Slots* slots, const Statistics* stats, const int32_t* levels, intp n_levels,
    ClassVectors* vectors, double* scores,
) noexcept nogil

cdef enum:  # the formulas that splitters/gain_estimate.pxd knows
    NOT_ESTIMATED, ESTIMATE_SQUARES, ESTIMATE_ENTROPY
    ESTIMATE_POISSON, ESTIMATE_MEDIANS  # which give only upper bounds

cdef struct Criterion:
    Measure measure
    Gain gain
    Scan scan
    Noise noise
    Impurity impurity   # required too, if it has classes
    Prepare prepare     # fills the slots' residuals before a search, if `measure` did not
    Finish finish_leaf  # works out what `measure` left because only a leaf needs it
    Form fill_form      # weights for a bound on the gain: see sorted_scan.scan_squares
    LeafCost leaf_cost  # of one more leaf, which every gain leaves out and a split must repay
    ScoreLevels score_levels
    intp work_a_row     # bytes of each thread's scratch
    bint by_squares     # with `by_moments`, the gain is the fall in the sum of squares
    bint can_be_pure    # no gain exceeds the impurity, so one that reaches it ends the search
    int estimate


cdef inline Criterion new_criterion(
    Measure measure, Gain gain, Scan scan, Noise noise
) noexcept nogil:
    cdef Criterion criterion
    memset(&criterion, 0, sizeof(Criterion))
    criterion.measure, criterion.gain, criterion.scan, criterion.noise = measure, gain, scan, noise
    return criterion


cdef inline bint ranks_rows(const Criterion* criterion) noexcept nogil:
    return criterion.gain == NULL


cdef inline double residual_noise(const Statistics* stats, double gain) noexcept nogil:
    """The usual Noise: the impurity that the split leaves, per row."""
    return (stats.impurity - gain) / stats.n
