# A criterion is a file that fills in a Criterion, and a line in registry.pxd.
#
# Four functions are required. The rest open shortcuts, and leaving one out costs only time.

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

cdef enum:  # the formulas that splitters/gain_estimate.pxd knows
    NOT_ESTIMATED, ESTIMATE_SQUARES, ESTIMATE_ENTROPY, ESTIMATE_POISSON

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


cdef inline double residual_noise(const Statistics* stats, double gain) noexcept nogil:
    """The usual Noise: the impurity that the split leaves, per row."""
    return (stats.impurity - gain) / stats.n
